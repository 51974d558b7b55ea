"""Particle systems with known kernels, simulated in NumPy, and a way to fit them with the built command."""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
COMMAND = os.environ.get("PAIRLAW", "target/release/pairlaw")


@dataclass(frozen=True)
class System:
    """Mean-field particles in open space that start in equal Gaussian clumps of (centre, standard deviation)."""

    phi: Callable[[Array], Array]
    clumps: list[tuple[list[float], float]]
    nu: float
    dt: float
    frames: int
    substeps: int
    particles: int = 500

    def run(self, seed: int) -> Array:
        """Positions [frame, particle, axis], by Euler-Maruyama steps."""
        rng, step = np.random.default_rng(seed), self.dt / self.substeps
        centres, widths = (np.array([clump[part] for clump in self.clumps], dtype=float) for part in (0, 1))
        chosen = rng.integers(len(widths), size=self.particles)
        x = centres[chosen] + widths[chosen, None] * rng.standard_normal((self.particles, centres.shape[1]))
        frames = [x]
        for _ in range(self.frames - 1):
            for _ in range(self.substeps):
                r = np.maximum(distances(x), 1e-9)
                pulls = self.phi(r) / r
                np.fill_diagonal(pulls, 0)
                drift = (pulls @ x - pulls.sum(axis=1, keepdims=True) * x) / self.particles
                x = x + step * drift + np.sqrt(2 * self.nu * step) * rng.standard_normal(x.shape)
            frames.append(x)
        return np.stack(frames)


def distances(x: Array) -> Array:
    squares = (x * x).sum(axis=1)
    return np.asarray(np.sqrt(np.maximum(squares[:, None] + squares - 2 * x @ x.T, 0)))


def run(*words: object) -> str:
    return subprocess.run([COMMAND, *map(str, words)], capture_output=True, text=True, check=True).stdout


def fit(positions: Array, *options: object) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := Path(folder) / "positions.npy", positions)
        call = [COMMAND, "fit", str(path), *map(str, options), "--json", "-"]
        return dict(json.loads(subprocess.run(call, stdout=subprocess.PIPE, check=True).stdout))


def scores_at(kernel: dict[str, Any], r: Array, truth: Array) -> tuple[float, float, float]:
    """The relative error, the coverage and the strength, over a sample of the data's own pair distances."""
    grid, *columns = (np.array(kernel[name], dtype=float) for name in ("r", "phi", "low", "high"))
    known = np.isfinite(columns[0])
    phi, low, high = (np.interp(r, grid[known], column[known]) for column in columns)
    error, covered = np.linalg.norm(phi - truth) / np.linalg.norm(truth), np.mean((low <= truth) & (truth <= high))
    return float(error), float(covered), float(phi @ truth / (truth @ truth))


def _shares(kernel: dict[str, Any]) -> Array:
    """Of the pairs, at each distance of the table."""
    r, phi, rho = (np.array(kernel[name], dtype=float) for name in ("r", "phi", "rho"))
    return np.where(np.isfinite(phi), rho * np.gradient(r), 0)


def strength(kernel: dict[str, Any], truth: Array) -> float:
    """The multiple of the truth that is nearest to the fit."""
    weights = _shares(kernel)
    return float(weights @ np.nan_to_num(np.array(kernel["phi"], dtype=float) * truth) / (weights @ truth**2))


def scores(kernel: dict[str, Any], truth: Array) -> tuple[float, float]:
    """The relative error over the pair distances, and the share of them at which the band holds the truth."""
    phi, low, high = (np.array(kernel[name], dtype=float) for name in ("phi", "low", "high"))
    weights = _shares(kernel)
    error = np.sqrt(weights @ np.nan_to_num(phi - truth) ** 2 / (weights @ truth**2))
    return float(error), float(np.average((low <= truth) & (truth <= high), weights=weights))


def _opinion(r: Array) -> Array:
    return np.where(r <= 3, -r, np.where(r <= 4, 2 * r, 0.0))


def _repulsion(r: Array) -> Array:
    """r - r^-1.5, and a straight line to the origin below 0.05."""
    held = np.maximum(r, 0.05)
    return np.asarray(r * (1 - held**-2.5))


PAPER = {
    "cubic": System(lambda r: 3 * r * r, [([-1], 0.5), ([1], 0.5)], 1.0, 0.005, 201, 5),
    "opinion": System(_opinion, [([-2], 1), ([-4], 0.5), ([2], 1)], 0.1, 0.005, 201, 5),
    "attraction-repulsion": System(_repulsion, [([2], 0.5), ([-3], 1)], 0.01, 0.005, 201, 10),
}
