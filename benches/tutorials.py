"""Draws the pictures of the tutorials on agents and on simulations, from the commands on their pages."""

import json
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from systems import COMMAND, Array

PAGES = Path("docs/tutorials")


def follow(page: str, result: str) -> dict[str, Any]:
    """Runs the commands of a page, and reads the fit that they write."""
    script = "".join(re.findall(r"```sh\n(.*?)```", (PAGES / page).read_text(), re.DOTALL))
    command = Path(shutil.which(COMMAND) or COMMAND).absolute()
    with tempfile.TemporaryDirectory() as name:
        (Path(name) / "fixtures").symlink_to(Path("fixtures").absolute())
        call = ["bash", "-ec", 'pairlaw() { "$0" "$@"; }\n' + script, str(command)]
        subprocess.run(call, cwd=name, stdout=subprocess.DEVNULL, check=True)
        return dict(json.loads((Path(name) / result).read_text()))


def draw(axes: Axes, table: dict[str, Any], names: tuple[str, str], truth: Callable[[Array], Array]) -> None:
    """A curve with its band and the truth, above a strip that shows where the data lie."""
    x, value, low, high, rho = (np.array(table[name], dtype=float) for name in (*names, "low", "high", "rho"))
    seen = np.array(table["observed"])
    axes.fill_between(x, 0, 0.15 * rho / rho.max(), color="0.85", lw=0, transform=axes.get_xaxis_transform())
    axes.axhline(0, color="0.6", lw=0.6)
    axes.fill_between(x[seen], low[seen], high[seen], color="C0", alpha=0.25, lw=0, label="95% band")
    axes.plot(x[seen], value[seen], color="C0", label="fit")
    axes.plot(x[seen], truth(x[seen]), "k--", lw=1, label="truth")
    axes.spines[["top", "right"]].set_visible(False)


def agents() -> None:
    fit = follow("agents.md", "fish.json")
    figure, (phi, psi, control) = plt.subplots(1, 3, figsize=(9, 2.9), layout="constrained")
    draw(phi, fit["kernels"][0], ("r", "phi"), lambda r: 2 * (r - 1))
    draw(psi, fit["alignment"][0], ("r", "psi"), lambda r: 2 * np.exp(-r))
    draw(control, fit["propulsion"], ("speed", "value"), lambda v: 2 * (1 - v))
    phi.set(title="Attraction φ", xlabel="distance r", xlim=(0, 4), ylim=(-4, 7))
    psi.set(title="Alignment ψ", xlabel="distance r", xlim=(0, 4), ylim=(-0.7, 2.5))
    control.set(title="Control of speed f", xlabel="speed", xlim=(0, 2.2), ylim=(-3.5, 2.5))
    phi.legend(frameon=False)
    figure.savefig(PAGES / "agents.png", dpi=90)


def simulation() -> None:
    kernel = follow("simulation.md", "liquid.json")["kernels"][0]
    figure, (core, well) = plt.subplots(1, 2, figsize=(9, 2.9), width_ratios=(1, 2), layout="constrained")
    for axes in (core, well):
        draw(axes, kernel, ("r", "phi"), lambda r: (24 / r**7 - 48 / r**13) * (r < 2.5))
    core.set(title="The core", xlabel="distance r", ylabel="force φ", xlim=(0.8, 1.2), ylim=(-180, 10))
    well.set(title="The attraction", xlabel="distance r", xlim=(0.8, 3.5), ylim=(-1.5, 3.2))
    well.legend(frameon=False)
    figure.savefig(PAGES / "simulation.png", dpi=90)


if __name__ == "__main__":
    agents()
    simulation()
