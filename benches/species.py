"""What species cost, beside one kernel for the same frames, and how well their kernels are found."""

import json
import os
import string
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from models import SOFT, Force, soft, swarm
from systems import COMMAND, scores

CLOUD = "--nu 0.01 --dt 0.05 --frames 100"
DISCS = "--cutoff 1 --nu 0.3 --dt 0.01 --frames 600 --warmup 20"
SWARM = "2*r*exp(-r/2)-4*r*exp(-r^2)"
# The force and its formula, the options of simulate, and those of fit.
CASES: dict[str, tuple[Force, str, str, str]] = {
    "cloud": (swarm, SWARM, CLOUD, ""),
    "cloud, no identities": (swarm, SWARM, CLOUD, "--no-ids"),
    "cloud, little noise": (swarm, SWARM, "--nu 1e-6 --dt 0.05 --frames 40 --runs 3", ""),
    "discs": (soft, SOFT, f"{DISCS} --box 14", "--cutoff 1"),
    "discs, equilibrium": (soft, SOFT, f"{DISCS} --box 14", "--cutoff 1 --equilibrium --kt 0.3"),
    "discs in a window": (soft, SOFT, f"{DISCS} --box 14 --window 1:13", "--window 1:13"),
}


def strength(a: str, b: str) -> float:
    """Reciprocal, and between a half and three halves."""
    return 0.5 + (3 * (ord(a) + ord(b)) % 7) / 6


def timed(*words: object) -> tuple[dict[str, Any], float, float]:
    """The fit, its seconds and its gigabytes."""
    start = time.perf_counter()
    call = [COMMAND, "fit", *map(str, words), "--json=-"]
    with subprocess.Popen(call, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as child:
        assert child.stdout
        fit, usage = json.load(child.stdout), os.wait4(child.pid, 0)[2]
    return fit, time.perf_counter() - start, usage.ru_maxrss / 2**20


def trial(name: str, count: int, seed: int) -> list[float]:
    force, formula, system, options = CASES[name]
    names = string.ascii_uppercase[:count]
    kernels = [f"--phi={a},{b}:{strength(a, b)}*({formula})" for a in names for b in names]
    species = ",".join(f"{own}={300 // count}" for own in names)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "frames.xyz" if "--box" in system else Path(folder) / "frames.csv"
        simulate = [COMMAND, "simulate", *kernels, "--species", species, *system.split(), f"--seed={seed}", "-o", path]
        subprocess.run(list(map(str, simulate)), check=True, capture_output=True)
        fit, seconds, memory = timed(path, *options.split())
        pooled = timed(path, *options.split(), "--species=none")[1]
    found = [scores(own, strength(*own["between"]) * force(np.array(own["r"]))) for own in fit["kernels"]]
    return [seconds, seconds / pooled, memory, *np.mean(found, axis=0)]


if __name__ == "__main__":
    for name in CASES:
        for count in [int(word) for word in sys.argv[1:]] or [2, 3, 6, 10]:
            seconds, ratio, memory, error, coverage = np.mean([trial(name, count, seed) for seed in (1, 2, 3)], axis=0)
            print(
                f"{name}, {count} species: {seconds:.1f} s, {ratio:.1f} times one kernel, {memory:.2f} GB;"
                f" off by {error:.1%}, and the band covers {coverage:.0%}",
                flush=True,
            )
