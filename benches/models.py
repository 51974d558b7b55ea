"""Simulates each kind of model, fits it, and scores the worst kernel: medians of five seeds."""

import json
import subprocess
from collections.abc import Callable
from typing import Any

import numpy as np
from systems import COMMAND, Array, scores

Force = Callable[[Array], Array]
SWARM = "--phi 2*r*exp(-r/2)-4*r*exp(-r^2) --particles 200 --nu 1e-4 --dt 0.5 --frames 16 --runs 2 --discrete"
SOFT = "-30*r*(1-r)^2"
DISCS = "--cutoff 1 --nu 0.3 --frames 600 --warmup 20"
TORUS = f"--phi {SOFT} {DISCS} --box 11"
NEAR = "--coupling neighbours --cutoff 0.3"
CHASE = {("A", "A"): 1.0, ("A", "B"): -0.5, ("B", "A"): 0.7, ("B", "B"): 1.0}
HUNT = " ".join(f"--phi {a},{b}:{factor}*({SOFT})" for (a, b), factor in CHASE.items())


def swarm(r: Array) -> Array:
    return np.asarray(2 * r * np.exp(-r / 2) - 4 * r * np.exp(-r * r))


def soft(r: Array) -> Array:
    return np.asarray(-30 * r * np.maximum(1 - r, 0) ** 2)


# The force, and the options of simulate and of fit.
CASES: dict[str, tuple[Force, str, str]] = {
    "stepped swarm": (swarm, SWARM, ""),
    "the same, as continuous": (swarm, SWARM, "--continuous"),
    "stepped discs": (soft, f"{TORUS} --dt 0.01 --discrete", "--cutoff 1"),
    "the same, no identities": (soft, f"{TORUS} --dt 0.01 --discrete", "--cutoff 1 --no-ids"),
    "bounded confidence": (
        lambda r: 0.3 * r,
        f"--phi 0.3*r {NEAR} --counts-self --dimension 1 --nu 1e-6 --dt 1 --frames 16 --runs 4 --discrete",
        f"{NEAR} --dt 1",
    ),
    "chase, two species": (soft, f"{HUNT} {DISCS} --dt 0.01 --box 11", "--cutoff 1"),
    "inertial discs": (soft, f"{TORUS} --friction 1 --dt 0.05", "--cutoff 1 --order 2"),
    "discs between walls": (soft, f"--phi {SOFT} {DISCS} --dt 0.01 --walls 0:11", "--cutoff 1 --walls 0:11"),
    "a quarter in view": (
        soft,
        f"--phi {SOFT} {DISCS} --dt 0.01 --particles 800 --box 22 --window 5.5:16.5",
        "--cutoff 1 --window 5.5:16.5",
    ),
    "blurred, 10% missed": (soft, f"{TORUS} --dt 0.01 --localisation 0.0548 --missed 0.1", "--cutoff 1"),
}


def trial(force: Force, simulate: str, options: str, seed: int) -> list[float]:
    frames = subprocess.check_output([COMMAND, "simulate", *simulate.split(), f"--seed={seed}"])
    fit = json.loads(subprocess.check_output([COMMAND, "fit", "-", *options.split(), "--json=-"], input=frames))

    def score(kernel: dict[str, Any]) -> tuple[float, float]:
        a, b = kernel["between"] or "AA"
        return scores(kernel, CHASE[a, b] * force(np.array(kernel["r"])))

    errors, covered = np.transpose([score(kernel) for kernel in fit["kernels"]])
    nu = float(simulate.split("--nu ")[1].split()[0])
    return [errors.max(), covered.mean(), abs(fit["nu"]["value"] / nu - 1)]


def main() -> None:
    print(f"{'':26}    error  covered    ν off")
    for name, case in CASES.items():
        medians = np.median([trial(*case, seed) for seed in range(1, 6)], axis=0)
        print(f"{name:26}" + "".join(f"{value:9.1%}" for value in medians), flush=True)


if __name__ == "__main__":
    main()
