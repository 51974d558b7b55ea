"""Liquids with molecules and charges, as LAMMPS writes them: the error of each fit, and its time. It needs `lmp`.

    python molecules.py [liquids] [speed]

Give a folder in DUMPS to keep the runs.
"""

from __future__ import annotations

import json
import os
import resource
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

import numpy as np
from systems import COMMAND, Array, run, scores

Atom = tuple[int, float, tuple[float, float, float]]  # its type, its charge, and its place in the molecule
HYDROGEN = 0.4238


@dataclass(frozen=True)
class Liquid:
    """Molecules on a cubic lattice, of each shape in turn, with Lennard-Jones's force between some types."""

    shapes: list[list[Atom]]
    side: int
    spacing: float
    commands: str
    pairs: dict[tuple[int, int], tuple[float, float]]  # the depth and the size
    reach: float
    temperature: float
    units: str = "lj"
    bonds: list[tuple[int, int]] = field(default_factory=list)

    @property
    def kt(self) -> float:
        return self.temperature * (0.0019872067 if self.units == "real" else 1.0)

    @property
    def strength(self) -> float:
        return 332.06371 if self.units == "real" else 1.0

    def force(self, a: int, b: int, r: Array) -> Array:
        charges = {kind: charge for shape in self.shapes for kind, charge, _ in shape}
        depth, size = self.pairs.get((a, b), (0.0, 1.0))
        short = np.where(r < self.reach, 24 * depth / r * ((size / r) ** 6 - 2 * (size / r) ** 12), 0)
        return np.asarray(short - self.strength * charges[a] * charges[b] / r**2)

    def data(self) -> str:
        atoms: list[str] = []
        bonds: list[str] = []
        for molecule, site in enumerate(product(range(self.side), repeat=3)):
            shape, first = self.shapes[sum(site) % len(self.shapes)], len(atoms) + 1
            for kind, charge, offset in shape:
                place = " ".join(f"{self.spacing * (at + 0.3) + by:.4f}" for at, by in zip(site, offset, strict=True))
                atoms.append(f"{len(atoms) + 1} {molecule + 1} {kind} {charge} {place}")
            for a, b in (bond for bond in self.bonds if max(bond) < len(shape)):
                bonds.append(f"{len(bonds) + 1} 1 {first + a} {first + b}")
        types = max(kind for shape in self.shapes for kind, _, _ in shape)
        head = [f"{len(atoms)} atoms", f"{len(bonds)} bonds", f"{types} atom types", "1 bond types"]
        head += [f"0 {self.side * self.spacing:.4f} {axis}lo {axis}hi" for axis in "xyz"]
        sections = [["start"], head, ["Atoms # full"], atoms, ["Bonds"], bonds]
        return "\n\n".join(map("\n".join, sections)) + "\n"

    def dump(self, path: Path, frames: int = 151) -> Path:
        if path.exists():
            return path
        (start := path.with_suffix(".data")).write_text(self.data())
        pairs = [f"pair_coeff {a} {b} {depth} {size}" for (a, b), (depth, size) in self.pairs.items()]
        lines = [f"units {self.units}", "atom_style full", f"read_data {start}", "special_bonds lj/coul 0 1 1"]
        lines += [self.commands.format(reach=self.reach, t=self.temperature), *pairs]
        lines += [f"velocity all create {self.temperature} 5", "run 4000"]
        lines += [f"dump 1 all custom 100 {path} id mol type q x y z fx fy fz", f"run {100 * (frames - 1)}"]
        subprocess.run(["lmp", "-log", "none", "-screen", "none"], input="\n".join(lines), text=True, check=True)
        return path


EWALD = "pair_style lj/cut/coul/long {reach}\npair_coeff * * 0 1\nkspace_style pppm 1e-4\n"
SPRINGS = "mass * 1\nbond_style harmonic\nbond_coeff 1 200 0.6\ntimestep 0.004\nfix 1 all nvt temp {t} {t} 0.4\n"
RIGID = """mass 1 16\nmass 2 1\nbond_style zero\nbond_coeff *\nneigh_modify exclude molecule/intra all\ntimestep 2
fix 1 all rigid/nvt/small molecule temp {t} {t} 100\n"""
SPCE: list[Atom] = [(1, -2 * HYDROGEN, (0, 0, 0)), (2, HYDROGEN, (1, 0, 0)), (2, HYDROGEN, (-0.3333, 0.9428, 0))]
LIQUIDS = {
    "water": Liquid(
        [SPCE], 6, 3.106, EWALD + RIGID, {(1, 1): (0.1553, 3.166)}, 9.0, 300, "real", [(0, 1), (0, 2), (1, 2)]
    ),
    "ionic liquid": Liquid(
        [[(1, 4.0, (0, 0, 0)), (2, 0.0, (0.35, 0.35, 0.35))], [(3, -4.0, (0, 0, 0))]],
        8,
        1.28,
        EWALD + SPRINGS,
        {(a, b): (1.0, 0.9 + 0.05 * (a + b - 2)) for a in (1, 2, 3) for b in (1, 2, 3) if a <= b},
        3.0,
        2.0,
        bonds=[(0, 1)],
    ),
}


def accuracy(folder: Path) -> None:
    for (name, liquid), options in product(LIQUIDS.items(), (["--no-forces"], ["--frames", ":3"])):
        path = liquid.dump(folder / f"{name.replace(' ', '-')}.lammpstrj")
        fit = json.loads(run("fit", path, "--equilibrium", "--kt", liquid.kt, *options, "--json", "-"))
        kernels = {tuple(sorted(map(int, kernel["between"]))): kernel for kernel in fit["kernels"]}
        found = [scores(own, liquid.force(a, b, np.maximum(own["r"], 0.1))) for (a, b), own in kernels.items()]
        errors, covered = zip(*found, strict=True)
        value, sd = (fit["coulomb"]["strength"][part] / liquid.strength for part in ("value", "sd"))
        print(
            f"{name:13} {' '.join(options):12} off by {min(errors):.2%} to {max(errors):.2%}; the band covers "
            f"{np.mean(covered):.0%}; s is {value:.4f} ± {sd:.4f} of the true one; {fit['verdict']['status']}"
        )


def seconds(*words: object) -> float:
    """The processor time of the fastest of three runs."""
    times = []
    for _ in range(3):
        before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
        subprocess.run([COMMAND, *map(str, words)], capture_output=True, check=True)
        times.append(resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before)
    return min(times)


def jittered(path: Path, side: int, frames: int, columns: str, length: int) -> Path:
    """Two species on a shaken lattice, in molecules of this length. The pass takes as long as for a liquid."""
    rng, count = np.random.default_rng(1), side**3
    sites = np.stack(np.unravel_index(np.arange(count), (side,) * 3), axis=1)
    kind = sites.sum(axis=1) % 2
    known = {"id": 1 + np.arange(count), "type": 1 + kind, "mol": 1 + np.arange(count) // length, "q": 1 - 2 * kind}
    with path.open("w") as file:
        for frame in range(frames):
            file.write(f"ITEM: TIMESTEP\n{frame}\nITEM: NUMBER OF ATOMS\n{count}\nITEM: BOX BOUNDS pp pp pp\n")
            file.write(f"0 {side}\n" * 3 + f"ITEM: ATOMS {columns} x y z\n")
            rows = np.column_stack([*(known[name] for name in columns.split()), sites + rng.random((count, 3)) * 0.6])
            np.savetxt(file, rows, "%.6g")
    return path


def speed(folder: Path) -> bool:
    cases = {"atoms": ("id type", 1), "dimers": ("id type mol", 2), "chains of ten": ("id type mol", 10)}
    cases |= {"charges": ("id type q", 1), "both": ("id type mol q", 2)}
    limits, passed = {"dimers": 1.3, "chains of ten": 1.3, "charges": 2.0, "both": 2.0}, True
    for side, frames in ((10, 200), (30, 8), (70, 1)):
        times = {}
        for name, (columns, length) in cases.items():
            path = jittered(folder / "speed.lammpstrj", side, frames, columns, length)
            times[name] = seconds("sketch", path, "--equilibrium", "--threads", 1, "-o", folder / "speed.sketch")
        ratios = {name: times[name] / times["atoms"] for name in limits}
        each = 1e6 * times["atoms"] / frames / side**3
        print(
            f"{side**3:7} atoms, {each:.1f} µs each; " + ", ".join(f"{name} ×{own:.2f}" for name, own in ratios.items())
        )
        passed &= all(ratios[name] <= limit for name, limit in limits.items())
    return passed


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        wanted, place = sys.argv[1:] or ["liquids", "speed"], Path(os.environ.get("DUMPS", temporary))
        if "liquids" in wanted:
            accuracy(place)
        sys.exit("speed" in wanted and not speed(place))
