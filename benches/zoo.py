"""Data sets for `verdicts.py`: right models, dirty records of right models, and wrong models."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from fluids import Fluid
from numpy.typing import NDArray
from systems import Array

Rng = np.random.Generator
AnyArray = NDArray[Any]


@dataclass(frozen=True)
class Record:
    """What a user has: positions [frame, particle, axis] or [run, …], and the options that they would type."""

    fluid: Fluid
    positions: Array
    options: list[object] = field(default_factory=list)
    arrays: dict[str, AnyArray] = field(default_factory=dict)


Make = Callable[[int], Record]
Spoil = Callable[[Array, Rng], Array]

DISCS = Fluid(lambda r: -24 * r * (1 - r) ** 2, 1.0, (9, 9))
SLOW = replace(DISCS, dt=0.06, substeps=4, frames=400)
STICKY = Fluid(lambda r: 6 * r * (r - 0.6) * (1.4 - r), 1.4, (5.5, 5.5, 5.5), nu=0.4)
RODS = Fluid(lambda r: -8 * r * (1 - r), 1.0, (90,))
CLOUD = Fluid(lambda r: 2 * r * np.exp(-r / 2) - 4 * r * np.exp(-r * r), np.inf, (1, 1), space="open", warmup=0)
SWARM = replace(CLOUD, nu=0.02, dt=0.04, frames=80)
COLLOID = Fluid(lambda r: -7.2 * r**-25, 1.5, (16, 16), nu=0.3, dt=0.002, substeps=6, frames=400)
YUKAWA = Fluid(lambda r: -3 * np.exp(-2 * r) * (1 + 2 * r) / (r + 0.1) ** 2 * (1 - (r / 3) ** 4), 3, (14, 14), dt=0.01)
INERTIAL = replace(DISCS, friction=1.5, dt=0.04, substeps=10)
FREE = replace(DISCS, phi=lambda r: 0 * r)
ARENA = replace(SLOW, space="walls", sides=(24, 3))
WIDE = replace(SLOW, sides=(14, 14), particles=290, frames=250)
HALVES = np.arange(DISCS.particles) % 2


def record(fluid: Fluid, *options: object, spoil: Spoil = lambda x, rng: x, **arrays: AnyArray) -> Make:
    """The box or the walls are declared, and an equilibrium has its kT."""
    sides = ",".join(f"0:{side}" if fluid.space == "walls" else str(side) for side in fluid.sides)
    worlds = {"periodic": ["--box", sides], "walls": ["--walls", sides, "--coupling", "sum"], "open": []}
    world = worlds[fluid.space]
    if "--window" in options or "--box" in options:
        world = []
    more = ["--kt", fluid.nu] if "--equilibrium" in options else []

    def make(seed: int) -> Record:
        x = spoil(fluid.run(seed).copy(), np.random.default_rng([seed, 1]))
        wrapped = x % fluid.sides if fluid.space == "periodic" and "--box" in world else x
        return Record(fluid, wrapped, [*options, *world, *more], arrays)

    return make


def put(value: float | tuple[float, ...], share: float | AnyArray) -> Spoil:
    """Replaces a share of the positions."""
    return lambda x, rng: np.where((rng.random(x.shape[:2]) < share)[..., None], value, x)


def in_view(x: Array, rng: Rng) -> Array:
    x = x % 14
    return np.where(((x < 1) | (x > 13)).any(axis=2, keepdims=True), np.nan, x)


def swapped(x: Array, rng: Rng) -> Array:
    x = x % DISCS.sides
    for frame in rng.choice(len(x), 8):
        pair = rng.choice(x.shape[1], 2, replace=False)
        x[frame:, pair] = x[frame:, pair[::-1]]
    return x


def strays(x: Array, rng: Rng) -> Array:
    return np.where(rng.random((*x.shape[:2], 1)) < 0.005, 9 * rng.random(x.shape), x)


def dirt(x: Array, rng: Rng) -> Array:
    return np.concatenate([x, 9 * rng.random((20, 2)) + 0.01 * rng.standard_normal((len(x), 20, 2))], axis=1)


def filled(x: Array, rng: Rng) -> Array:
    for frame, particle in zip(rng.integers(len(x) - 5, size=1200), rng.integers(x.shape[1], size=1200), strict=True):
        x[frame : frame + 4, particle] = np.linspace(x[frame, particle], x[frame + 3, particle], 4)
    return x.round(4)


def long_gaps(x: Array, rng: Rng) -> Array:
    return np.where(np.repeat(rng.random((len(x) // 5, x.shape[1], 1)) < 0.1, 5, axis=0), np.nan, x)


def repeated(x: Array, rng: Rng) -> Array:
    x[5::5] = x[4:-1:5]
    return x


def smoothed(x: Array, rng: Rng) -> Array:
    return np.asarray((x[2:] + x[1:-1] + x[:-2]) / 3)


def two_runs(other: Fluid, *options: object) -> Make:
    def make(seed: int) -> Record:
        first, second = record(DISCS, *options)(seed), record(other)(seed + 100)
        return replace(first, positions=np.stack([first.positions, second.positions]))

    return make


def fresh(species: bool) -> Make:
    """Samples of 300 from 1,500, whose two names mean nothing."""
    fluid = replace(SWARM, particles=1500, dt=0.2, substeps=2, frames=10, nu=0.05)

    def make(seed: int) -> Record:
        rng = np.random.default_rng([seed, 1])
        x = np.array([frame[rng.choice(1500, 300, replace=False)] for frame in fluid.run(seed)])
        arrays = {"species": rng.integers(2, size=x.shape[:2])} if species else {}
        return Record(fluid, x, ["--independent", "--nu", fluid.nu], arrays)

    return make


def shrinking(seed: int) -> Record:
    fluid = replace(DISCS, shrink=0.02)
    boxes = np.outer((1 - fluid.shrink) ** (np.arange(fluid.frames) / fluid.frames), fluid.sides)
    return Record(fluid, fluid.run(seed) % boxes[:, None], arrays={"box": boxes})


def bursts(seed: int) -> Record:
    long = replace(DISCS, frames=750)
    kept = np.flatnonzero(np.arange(long.frames) % 30 < 8)
    return record(long, spoil=lambda x, rng: x[kept], times=kept * long.dt)(seed)


ANONYMOUS = ("--no-ids", "--continuous")
RIGHT: dict[str, Make] = {
    "discs": record(DISCS),
    "discs, no ids": record(DISCS, *ANONYMOUS),
    "discs, equilibrium": record(SLOW, "--equilibrium"),
    "discs, coarse frames": record(SLOW),
    "discs, stepped": record(replace(DISCS, stepped=True, dt=0.03)),
    "discs, stepped, no ids": record(replace(DISCS, stepped=True, dt=0.03), "--no-ids"),
    "discs, inertial": record(INERTIAL, "--order", 2),
    "discs, Tikhonov": record(DISCS, "--method", "tikhonov"),
    "discs, two runs": two_runs(DISCS),
    "discs, two runs, no ids": two_runs(DISCS, *ANONYMOUS),
    "discs, four frames": record(DISCS, spoil=lambda x, rng: x[:4]),
    "discs, equilibrium, one frame": record(WIDE, "--equilibrium", spoil=lambda x, rng: x[-1:]),
    "discs, equilibrium, two frames": record(WIDE, "--equilibrium", spoil=lambda x, rng: x[::125]),
    "discs, a shrinking box": shrinking,
    "sticky spheres": record(STICKY),
    "sticky spheres, no ids": record(STICKY, *ANONYMOUS),
    "rods on a ring": record(RODS),
    "a swarm": record(SWARM),
    "a swarm, no ids": record(SWARM, *ANONYMOUS),
    "a swarm without noise": record(replace(SWARM, nu=0)),
    "a noisy swarm, briefly": record(replace(CLOUD, nu=1, frames=20)),
    "fresh samples": fresh(False),
    "fresh samples, species": fresh(True),
    "colloids": record(COLLOID),
    "Yukawa": record(YUKAWA),
    "a narrow arena": record(replace(ARENA, dt=0.015, substeps=2)),
    "a narrow arena, equilibrium": record(ARENA, "--equilibrium"),
    "a window": record(WIDE, "--window", "1:13", "--cutoff", 1.2, spoil=in_view),
    "a window, species, equilibrium": record(
        WIDE, "--window", "1:13", "--equilibrium", spoil=in_view, species=np.arange(290) % 2
    ),
    "free particles": record(FREE),
    "free particles, no ids": record(FREE, *ANONYMOUS),
}
DIRTY: dict[str, Make] = {
    "swapped identities": record(DISCS, spoil=swapped),
    "stray positions": record(DISCS, spoil=strays),
    "-1 for not seen": record(SWARM, spoil=put(-1, 0.03)),
    "0 for not seen, no ids": record(SLOW, "--no-ids", "--equilibrium", spoil=put(0, 0.03)),
    "tracks listed twice": record(DISCS, spoil=lambda x, rng: np.concatenate([x, x[:, :9]], axis=1)),
    "dirt": record(DISCS, spoil=dirt),
    "gaps filled in": record(DISCS, spoil=filled),
    "repeated frames": record(DISCS, spoil=repeated),
    "pixels": record(DISCS, spoil=lambda x, rng: np.round(x / 0.06) * 0.06),
    "pixels, no ids": record(DISCS, *ANONYMOUS, spoil=lambda x, rng: np.round(x / 0.06) * 0.06),
    "bursts": bursts,
    "errors of measurement": record(DISCS, spoil=lambda x, rng: x + 0.04 * rng.standard_normal(x.shape)),
    "missed": record(DISCS, spoil=put(np.nan, 0.1)),
    "missed for a while, equilibrium": record(SLOW, "--equilibrium", spoil=long_gaps),
    "missed, no ids": record(DISCS, *ANONYMOUS, spoil=put(np.nan, 0.05)),
    "missed, equilibrium": record(SLOW, "--equilibrium", spoil=put(np.nan, 0.15)),
    "missed, inertial": record(INERTIAL, "--order", 2, spoil=put(np.nan, 0.05)),
    "missed, walls": record(replace(ARENA, dt=0.015, substeps=2), spoil=put(np.nan, 0.1)),
    "missed, walls, equilibrium": record(ARENA, "--equilibrium", spoil=put(np.nan, 0.1)),
    "missed, window": record(
        WIDE, "--window", "1:13", "--cutoff", 1.2, spoil=lambda x, rng: put(np.nan, 0.1)(in_view(x, rng), rng)
    ),
    "one species missed": record(DISCS, spoil=put(np.nan, 0.25 * HALVES), species=HALVES),
    "one species missed, equilibrium": record(SLOW, "--equilibrium", spoil=put(np.nan, 0.25 * HALVES), species=HALVES),
}
CHANGING = replace(DISCS, strength=lambda x, late: 1.0 if late < 0.5 else 0.2)
WRONG: dict[str, Make] = {
    "no box": record(DISCS, "--box", "inf", spoil=lambda x, rng: x % 9),
    "a box wrapped now and then": record(
        DISCS, "--box", "inf", *ANONYMOUS, spoil=lambda x, rng: x - 9 * (x[np.arange(len(x)) // 20 * 20] // 9)
    ),
    "a short cutoff": record(DISCS, "--cutoff", 0.5),
    "inertia at order 1": record(INERTIAL),
    "no inertia at order 2": record(DISCS, "--order", 2),
    "unequal axes": record(DISCS, "--box", "9,6.3", spoil=lambda x, rng: x * (1, 0.7)),
    "a force that changes": record(CHANGING),
    "a force that changes, no ids": record(CHANGING, *ANONYMOUS),
    "runs of two forces": two_runs(replace(DISCS, strength=lambda x, late: 0.3)),
    "runs of two forces, no ids": two_runs(replace(DISCS, strength=lambda x, late: 0.3), *ANONYMOUS),
    "two kinds without names": record(replace(DISCS, noise=lambda x, late: 1 + 3.0 * HALVES[:, None])),
    "obstacles without a name": record(replace(DISCS, pinned=25)),
    "smoothed tracks": record(DISCS, spoil=smoothed),
    "swimmers": record(replace(DISCS, drive=lambda x, heading: 1.5 * heading)),
    "a trap": record(replace(SWARM, drive=lambda x, heading: -0.5 * x * (1, 0))),
}
