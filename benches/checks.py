"""How often `pairlaw check` passes a fit: on its own data, on another run, and with the force scaled."""

import json
import tempfile
from pathlib import Path
from typing import Any

from systems import run

SEEDS = range(10)
SCALES = (0.9, 0.7)
DISCS = "--phi -12*r*(1-r) --cutoff 1 --box 12 --nu 0.5"
# The options of simulate, and of fit.
SYSTEMS = {
    "swarm": ("swarm --particles 200 --frames 41 --dt 0.05", ""),
    "swarm, no noise": ("swarm --particles 100 --frames 41 --dt 0.05 --nu 0", ""),
    "swarm, fresh samples": ("swarm --particles 200 --frames 21 --dt 0.1 --independent", "--independent --nu 0.05"),
    "discs on a torus": (f"{DISCS} --frames 51", "--cutoff 1"),
    "discs in equilibrium": (f"{DISCS} --order 2 --dt 0.5 --warmup 10", "--cutoff 1 --equilibrium"),
}


def agrees(fit: dict[str, Any], scale: float, data: Path) -> bool:
    kernel, path = fit["kernels"][0], data.with_suffix(".json")
    scaled = kernel | {"phi": [value and scale * value for value in kernel["phi"]]}
    path.write_text(json.dumps(fit | {"kernels": [scaled]}))
    return bool(json.loads(run("check", path, data, "--json", "-"))["verdict"] == "agrees")


def trial(simulate: str, options: str, seed: int) -> list[bool]:
    with tempfile.TemporaryDirectory() as folder:
        own, other = Path(folder) / "own", Path(folder) / "other"
        for path, number in ((own, 2 * seed), (other, 2 * seed + 1)):
            run("simulate", *simulate.split(), "--seed", number, "-o", path)
        fit = json.loads(run("fit", own, *options.split(), "--json", "-"))
        return [agrees(fit, 1, own), agrees(fit, 1, other), *(agrees(fit, scale, own) for scale in SCALES)]


def main() -> None:
    heads = ["own data", "other run", *(f"φ × {scale}" for scale in SCALES)]
    print(f"{f'passed, of {len(SEEDS)}':22}" + "".join(f"{head:>11}" for head in heads))
    for name, (simulate, options) in SYSTEMS.items():
        counts = map(sum, zip(*(trial(simulate, options, seed) for seed in SEEDS), strict=True))
        print(f"{name:22}" + "".join(f"{count:11}" for count in counts), flush=True)


if __name__ == "__main__":
    main()
