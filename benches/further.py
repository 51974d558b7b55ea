"""Faults of real data that no repair or test was made for. They show what the general cross-checks catch unaided."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from systems import Array
from zoo import ANONYMOUS, DISCS, HALVES, STICKY, SWARM, AnyArray, Make, Rng, record


def close_pairs(x: Array, within: float) -> tuple[AnyArray, ...]:
    gaps = (x[:, None] - x + 4.5) % 9 - 4.5
    return tuple(np.nonzero(np.triu(np.linalg.norm(gaps, axis=2) < within, 1)))


def merged(x: Array, rng: Rng) -> Array:
    for frame in x:
        frame[close_pairs(frame, 0.5)[1]] = np.nan
    return x


def confused(x: Array, rng: Rng) -> Array:
    for number in range(len(x)):
        for pair in np.transpose(close_pairs(x[number], 0.45)):
            if rng.random() < 0.3:
                x[number:, pair] = x[number:, pair[::-1]]
    return x


def ghosts(x: Array, rng: Rng) -> Array:
    return np.concatenate([x, 9 * rng.random((len(x), 6, 2))], axis=1)


def barrel(x: Array, rng: Rng) -> Array:
    return np.asarray(x / (1 + 0.06 * (x * x).sum(axis=2, keepdims=True)))


SIZES = np.linspace(0.2, 1.8, DISCS.particles)
FURTHER: dict[str, Make] = {
    "a camera that shakes": record(DISCS, spoil=lambda x, rng: x + 0.1 * rng.standard_normal((len(x), 1, 2))),
    "a lens that distorts": record(SWARM, spoil=barrel),
    "frames dropped unnoticed": record(DISCS, spoil=lambda x, rng: x[rng.random(len(x)) > 0.3]),
    "close particles merged": record(DISCS, spoil=merged),
    "close particles confused": record(DISCS, spoil=confused),
    "false detections, no ids": record(DISCS, *ANONYMOUS, spoil=ghosts),
    "three dimensions seen in two": record(STICKY, "--box", 5.5, spoil=lambda x, rng: x[..., :2] % 5.5),
    "half of the tracks lag": record(DISCS, spoil=lambda x, rng: np.where(HALVES[:, None], x[3:], x[:-3])),
    "a shear flow": record(replace(DISCS, drive=lambda x, heading: 1.5 * np.sin(x[:, 1:] * np.pi / 4.5) * (1, 0))),
    "particles of many strengths": record(replace(DISCS, strength=lambda x, late: np.outer(SIZES, SIZES))),
}
