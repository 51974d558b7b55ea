"""Particles under a pair force of finite range, simulated in NumPy in the ways that real systems differ."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from systems import Array


@dataclass(frozen=True)
class Fluid:
    """In a periodic box or between walls the forces add up. In open space they are a mean, and the start is Gaussian."""

    phi: Callable[[Array], Array]
    reach: float
    sides: tuple[float, ...]
    particles: int = 120
    nu: float = 0.25
    dt: float = 0.015
    frames: int = 250
    substeps: int = 2
    space: str = "periodic"
    stepped: bool = False
    friction: float | None = None
    warmup: int = 30
    #: Multiplies φ for each pair, and ν for each coordinate, given the positions and the share of the run that is over.
    strength: Callable[[Array, float], Array | float] = lambda x, late: 1.0
    noise: Callable[[Array, float], Array | float] = lambda x, late: 1.0
    #: Any other velocity, given the positions and a unit vector for each particle that turns slowly.
    drive: Callable[[Array, Array], Array | float] = lambda x, heading: 0.0
    #: The share by which the box shrinks during the run.
    shrink: float = 0.0
    #: So many of the first particles never move.
    pinned: int = 0

    def drift(self, x: Array, sides: Array, late: float) -> Array:
        gaps = [x[:, None, axis] - x[:, axis] for axis in range(len(sides))]
        if self.space == "periodic":
            gaps = [gap - side * np.rint(gap / side) for gap, side in zip(gaps, sides, strict=True)]
        squares = np.sum([gap * gap for gap in gaps], axis=0)
        i, j = np.nonzero((squares > 0) & (squares < self.reach**2))
        r, strength = np.sqrt(squares[i, j]), self.strength(x, late)
        pulls = self.phi(r) / r * (np.broadcast_to(strength, squares.shape)[i, j] if np.ndim(strength) else strength)
        forces = -np.stack([np.bincount(i, pulls * gap[i, j], len(x)) for gap in gaps], axis=1)
        return forces / (len(x) if self.space == "open" else 1)

    @functools.cache  # noqa: B019
    def run(self, seed: int) -> Array:
        """Positions [frame, particle, axis] that are not wrapped, by Heun's rule unless it is stepped or inertial."""
        rng, sides = np.random.default_rng(seed), np.array(self.sides, dtype=float)
        shape, h = (self.particles, len(sides)), self.dt / (1 if self.stepped else self.substeps)
        x = sides * (rng.standard_normal(shape) if self.space == "open" else lattice(rng, sides, self.particles))
        v, heading, frames = np.zeros(shape), rng.standard_normal(shape), []
        for frame in range(-self.warmup, self.frames):
            late = max(frame, 0) / self.frames
            frames.append(x)
            for _ in range(round(self.dt / h)):
                heading += 0.05 * rng.standard_normal(shape)
                heading /= np.linalg.norm(heading, axis=1, keepdims=True)
                kick = np.sqrt(2 * self.nu * h * self.noise(x, late)) * rng.standard_normal(shape)
                held = x[: self.pinned]
                first = self.drift(x, sides, late) + self.drive(x, heading)
                if self.friction is not None:
                    v = v + h * (first - self.friction * v) + kick
                    x = x + h * v
                elif self.stepped:
                    x = x + h * first + kick
                else:
                    guess = x + h * first + kick
                    x = x + h * (first + self.drift(guess, sides, late) + self.drive(guess, heading)) / 2 + kick
                x[: self.pinned] = held
                if self.space == "walls":
                    x = sides - np.abs(sides - np.abs(x))
            scale = (1 - self.shrink) ** (1 / self.frames) if frame >= 0 else 1
            x, sides = x * scale, sides * scale
        return np.array(frames[self.warmup :])


def lattice(rng: np.random.Generator, sides: Array, count: int) -> Array:
    """Random sites of a grid, as shares of the sides, so that no steep cores overlap."""
    rows = np.ceil(sides * (count / sides.prod()) ** (1 / len(sides))).astype(int)
    sites = np.unravel_index(rng.choice(rows.prod(), count, replace=False), tuple(rows))
    return np.asarray((np.stack(sites, axis=1) + 0.5) / rows)
