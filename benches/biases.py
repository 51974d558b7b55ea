"""How large the biases are that the manual warns of: means of three seeds, or of as many as the argument says."""

import json
import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from flocks import Flock
from fluids import Fluid
from systems import Array, fit, run, scores, strength
from zoo import DISCS, SLOW


def cohesion(r: Array) -> Array:
    return 0.2 * r - 0.3 * (1 - r) ** 2


BOIDS = Flock((200, 100, 2), 1, 1e-3, cohesion, order=1, substeps=0, box=8, reach=1)
DENSE = replace(SLOW, particles=200)
SCHOOL = "--phi 2*(r-1) --alignment 2*exp(-r) --propulsion 2*(1-v) --nearest 6 --nu 0.05 --particles 60 --dt 0.05"


def against(found: dict[str, Any], phi: Callable[[Array], Array]) -> tuple[dict[str, Any], Array]:
    kernel = found["kernels"][0]
    return kernel, phi(np.array(kernel["r"]))


def on_torus(fluid: Fluid, x: Array, *options: object) -> tuple[dict[str, Any], Array]:
    box = ",".join(map(str, fluid.sides))
    return against(fit(x % fluid.sides, "--dt", fluid.dt, "--box", box, "--cutoff", fluid.reach, *options), fluid.phi)


def missed(seed: int) -> list[float]:
    """A count that never changes hides that particles are missed, so nothing is made up for."""
    rng, x = np.random.default_rng(seed), DENSE.run(seed)
    hidden = np.array([rng.permutation(frame)[: 9 * len(frame) // 10] for frame in x])
    shown = np.where(rng.random((*x.shape[:2], 1)) < 0.1, np.nan, x)
    options = ("--equilibrium", "--kt", DENSE.nu)
    return [strength(*on_torus(DENSE, hidden, "--no-ids", *options)), strength(*on_torus(DENSE, shown, *options))]


def gaps(seed: int) -> list[float]:
    x = BOIDS.run(seed) % BOIDS.box
    x[np.random.default_rng(seed).random(x.shape[:2]) < 0.02] = np.nan
    found = fit(x, "--dt", 1, "--box", BOIDS.box, "--coupling", "neighbours", "--cutoff", BOIDS.reach, "--discrete")
    return [strength(*against(found, cohesion))]


def steps(seed: int) -> list[float]:
    stepped = replace(DISCS, stepped=True, dt=0.03, frames=1000)
    rules = ("--continuous", "--discrete")
    return [scores(*on_torus(stepped, stepped.run(seed), "--no-ids", rule))[0] for rule in rules]


def turns(seed: int) -> list[float]:
    """A fit of large turns is simulated and fitted again."""
    options = ("--alignment", "--coupling", "neighbours", "--cutoff", 1, "--json")
    with tempfile.TemporaryDirectory() as name:
        data, again, first = (Path(name) / own for own in ("data.xyz", "again.xyz", "fit.json"))
        run("simulate", "vicsek", "--seed", seed, "-o", data)
        run("fit", data, *options, first)
        run("simulate", first, "--start", data, "--seed", seed, "-o", again)
        return [
            json.loads(run("fit", again, *options, "-"))["nu"]["value"] / json.loads(first.read_text())["nu"]["value"]
        ]


def school(seed: int) -> list[float]:
    with tempfile.TemporaryDirectory() as name:
        data, path = Path(name) / "school.csv", Path(name) / "fit.json"
        run("simulate", *SCHOOL.split(), "--frames", 400, "--seed", seed, "-o", data)
        found = json.loads(run("fit", data, "--alignment", "--propulsion", "--nearest", 6, "--json", "-"))
        found["alignment"][0]["psi"] = [psi and psi / 3 for psi in found["alignment"][0]["psi"]]
        path.write_text(json.dumps(found))
        return [json.loads(run("check", path, data, "--json", "-"))["verdict"] == "agrees"]


BIASES: dict[str, Callable[[int], list[float]]] = {
    "A dense liquid, a tenth missed: strength {:.2f} if left alone, {:.2f} if made up for": missed,
    "An average over the neighbours, 2% missed: strength {:.2f}": gaps,
    "Steps without identities: off by {:.1%} with --continuous, {:.1%} with --discrete": steps,
    "Large turns at constant speed: ν of the simulated fit is {:.2f} times that of the data": turns,
    "A school with a third of its ψ: the check agrees in {:.0%}": school,
}

if __name__ == "__main__":
    seeds = range(1, 1 + (int(sys.argv[1]) if sys.argv[1:] else 3))
    for line, trial in BIASES.items():
        print(line.format(*np.mean([trial(seed) for seed in seeds], axis=0)), flush=True)
