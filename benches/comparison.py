"""The twelve systems on which pairlaw is compared with other tools. It needs NumPy and Numba.

    python benches/comparison.py [--seeds N...] [--save FOLDER] [WORD...]

Each cell has the median error of the force in percent, the mean coverage of its band, its mean strength over the true
one, and the median error of ν.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numba
import numpy as np
from accuracy import BLOBS, swarm
from systems import COMMAND, PAPER, Array, fit, scores_at

Curve = Callable[[Array], Array]
Clumps = list[tuple[list[float], float]]
# The force is tabulated at this many distances, and the error is taken over this many pairs.
ROWS, PAIRS = 40_001, 400_000


@numba.njit(fastmath=True)  # type: ignore[untyped-decorator]
def pair_forces(x: Array, table: Array, reach: float, box: float) -> Array:
    """The sum over the partners, for positions [run, particle, axis]."""
    runs, count, axes = x.shape
    forces, gap, per_length = np.zeros_like(x), np.empty(axes), (len(table) - 1) / reach
    for run in range(runs):
        for i in range(count):
            for j in range(i):
                square = 0.0
                for axis in range(axes):
                    gap[axis] = x[run, j, axis] - x[run, i, axis]
                    if box:
                        gap[axis] -= box * np.rint(gap[axis] / box)
                    square += gap[axis] ** 2
                place = np.sqrt(square) * per_length
                if 0 < place < len(table) - 1:
                    row = int(place)
                    pull = (table[row] + (place - row) * (table[row + 1] - table[row])) * per_length / place
                    for axis in range(axes):
                        forces[run, i, axis] += pull * gap[axis]
                        forces[run, j, axis] -= pull * gap[axis]
    return forces


@dataclass(frozen=True)
class Case:
    """In a periodic `box` the start is uniform and the forces add up. In open space they are a mean."""

    phi: Curve
    clumps: Clumps
    nu: float
    dt: float
    frames: int
    substeps: int
    particles: int = 1000
    runs: int = 1
    reach: float = 20
    box: float = 0
    #: The pull towards the origin, by the distance from it.
    well: Curve | None = None
    #: The size of the fresh sample that each frame holds, if it is one.
    sample: int = 0

    def start(self, rng: np.random.Generator) -> Array:
        if self.box:
            return self.box * rng.random((self.particles, 2))
        centres, widths = (np.array([clump[part] for clump in self.clumps], dtype=float) for part in (0, 1))
        chosen = rng.integers(len(widths), size=self.particles)
        return np.asarray(centres[chosen] + widths[chosen, None] * rng.standard_normal(centres[chosen].shape))

    def run(self, rng: np.random.Generator) -> Array:
        """Positions [run, frame, particle, axis], by Euler-Maruyama steps."""
        x, step, frames = np.stack([self.start(rng) for _ in range(self.runs)]), self.dt / self.substeps, []
        table = self.phi(np.linspace(0, self.reach, ROWS)) / (1 if self.box else self.particles)
        for frame in range(self.frames):
            for _ in range(self.substeps if frame else 0):
                drift = pair_forces(x, table, float(self.reach), float(self.box))
                if self.well:
                    r = np.linalg.norm(x, axis=2, keepdims=True)
                    drift -= self.well(r) * x / r
                kick = rng.standard_normal(x.mT.shape).mT
                x = np.ascontiguousarray(x + step * drift + np.sqrt(2 * self.nu * step) * kick)
            seen = x[:, rng.permutation(self.particles)[: self.sample]] if self.sample else x
            frames.append(seen % self.box if self.box else seen)
        return np.stack(frames, axis=1)

    def distances(self, x: Array) -> Array:
        """Those of random pairs that are within reach."""
        rng, found = np.random.default_rng(0), np.empty(0)
        while len(found) < PAIRS:
            run, frame, i = (rng.integers(size, size=PAIRS) for size in x.shape[:3])
            gaps = x[run, frame, i] - x[run, frame, i - rng.integers(1, x.shape[2], size=PAIRS)]
            r = np.linalg.norm(gaps - self.box * np.rint(gaps / self.box) if self.box else gaps, axis=1)
            found = np.append(found, r[r < self.reach])
        return found

    def options(self) -> list[object]:
        space = ["--box", self.box, "--cutoff", self.reach] if self.box else ["--coupling", "mean"]
        sampling = ["--independent", "--confinement", "none"] if self.sample else []
        return ["--dt", self.dt, *space, *sampling, *(["--confinement", "radial"] if self.well else [])]

    def score(self, found: dict[str, Any], r: Array) -> list[float]:
        nu_error = abs(found["nu"]["value"] / self.nu - 1) if self.nu else 0
        return [*scores_at(found["kernels"][0], r, self.phi(r)), nu_error]


def paper(name: str, substeps: int) -> Case:
    own = PAPER[name]
    return Case(own.phi, own.clumps, own.nu, own.dt, own.frames, substeps)


def on_axes(dimension: int, *clumps: tuple[float, float]) -> Clumps:
    return [(list(offset * np.eye(dimension)[axis]), width) for axis, (offset, width) in enumerate(clumps)]


def bumps(r: Array) -> Array:
    """The slope of a Gaussian well at 0.75 and a Gaussian hill at 1.5."""
    near, far = (r - 0.75) / 0.125, (r - 1.5) / 0.25
    return np.asarray(24 * near * np.exp(-(near**2) / 2) - 8 * far * np.exp(-(far**2) / 2))


def morse(r: Array) -> Array:
    return np.asarray(2 * (np.exp(1.6 - 2 * r) - np.exp(3.2 - 4 * r)))


def discs(r: Array) -> Array:
    return np.asarray(-12 * np.sin(np.pi * r / 1.5) * np.cos(np.pi * r / 2) * np.maximum(1.5 - r, 0))


SWARM = Case(swarm, BLOBS, 0.05, 0.02, 101, 20)
TORUS = Case(discs, [], 1, 0.02, 1001, 40, particles=400, reach=1.5, box=20)
# Models E and D of Wei and Lu, arXiv:2604.02581.
WELL = Case(bumps, [([0, 0], 0.5)], 0.5, 0.01, 101, 100, particles=10, runs=2000, well=lambda r: 4 * r - 0.5)
# A name is part of the seed.
CASES = {
    "cubic-1d": paper("cubic", 20),
    "opinion-1d": paper("opinion", 10),
    "repulsion-1d": paper("attraction-repulsion", 20),
    "swarm-2d": SWARM,
    "swarm-2d-coarse": replace(SWARM, dt=0.2, frames=11, substeps=200),
    "swarm-2d-noiseless": replace(SWARM, nu=0, particles=500, substeps=100),
    "swarm-2d-resampled": replace(SWARM, dt=0.05, frames=41, substeps=10, particles=6000, sample=1000),
    "clusters-10d": Case(
        lambda r: np.tanh(2 * r - 4) * r * np.exp(-r / 4), on_axes(10, (3, 0.2), (2, 0.5), (4, 0.8)), 0.05, 0.02, 101,
        10),
    "clusters-50d": Case(
        lambda r: np.tanh(r - 4) * r * np.exp(-r / 6), on_axes(50, (4, 0.15), (3, 0.4), (5, 0.7)), 0.02, 0.02, 101, 10,
        particles=500),
    "soft-torus-2d": TORUS,
    "bumps-well-2d": WELL,
    "morse-well-2d": replace(WELL, phi=morse, well=lambda r: r**3 - r),
}  # fmt: skip
ANONYMOUS = ["--no-ids", "--continuous"]


def trial(name: str, seed: int, folder: Path | None) -> dict[str, list[float]]:
    case = CASES[name]
    x = case.run(np.random.default_rng([seed, zlib.crc32(name.encode())]))
    if folder:
        np.save(folder / f"{name}-{seed}.npy", x)
    ways: dict[str, list[Any]] = {"ν given": [*ANONYMOUS, "--nu", case.nu]}
    if not case.sample:
        ways |= {"ν estimated": ANONYMOUS, "with identities": []}
    r = case.distances(x)
    return {way: case.score(fit(x, *case.options(), *options), r) for way, options in ways.items()}


def torus_by_heun(seed: int) -> dict[str, list[float]]:
    """The same torus from `pairlaw simulate`, whose steps lack the bias of Euler's."""
    system = "--phi=-12*sin(pi*r/1.5)*cos(pi*r/2)*(1.5-r) --cutoff 1.5 --box 20 --particles 400 --nu 1 --frames 1001"
    lines = subprocess.check_output([COMMAND, "simulate", *system.split(), f"--seed={seed}"])
    call = [COMMAND, "fit", "-", "--cutoff=1.5", "--nu=1", *ANONYMOUS, "--json=-"]
    found = json.loads(subprocess.check_output(call, input=lines))
    r, rho = (np.array(found["kernels"][0][name]) for name in ("r", "rho"))
    shares = rho * np.gradient(r)
    return {"ν given": TORUS.score(found, np.random.default_rng(0).choice(r, PAIRS, p=shares / shares.sum()))}


def show(name: str, trials: list[dict[str, list[float]]]) -> None:
    for way in trials[0]:
        errors, covered, strengths, nu_errors = np.transpose([own[way] for own in trials])
        print(
            f"{name:20}{way:16} error {100 * np.median(errors):5.2f}, covers {covered.mean():4.0%},"
            f" strength {strengths.mean():.3f}, ν off by {np.median(nu_errors):.1%}",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", metavar="WORD", help="only the systems whose name has one of these")
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3, 4, 5])
    parser.add_argument("--save", type=Path, metavar="FOLDER", help="keep the positions there, for other tools")
    call = parser.parse_args()
    if call.save:
        call.save.mkdir(parents=True, exist_ok=True)
    for name in [*CASES, "heun-torus-2d"]:
        if not call.words or any(word in name for word in call.words):
            show(name, [trial(name, seed, call.save) if name in CASES else torus_by_heun(seed) for seed in call.seeds])


if __name__ == "__main__":
    main()
