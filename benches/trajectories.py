"""Times `pairlaw inspect` beside MDAnalysis on the same trajectories, each on one thread.

python benches/trajectories.py [path of pairlaw]
"""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path

import MDAnalysis
import numpy as np
from numpy.typing import NDArray
from reading import seconds

FRAMES, MOLECULES, SIDE, REPEATS = 300, 10_000, 67.0, 5
ATOMS = 3 * MOLECULES


def water(random: np.random.Generator) -> NDArray[np.float64]:
    """Molecules of three atoms at the density of water, in Å. XTC packs their near atoms more tightly."""
    bonds = random.normal(size=(MOLECULES, 3, 3))
    bonds /= np.linalg.norm(bonds, axis=2, keepdims=True)
    bonds[:, 0] = 0
    return (random.uniform(0, SIDE, size=(MOLECULES, 1, 3)) + bonds).reshape(-1, 3)


def atoms(random: np.random.Generator) -> NDArray[np.float64]:
    return random.uniform(0, SIDE, size=(ATOMS, 3))


def write(path: Path, frame: Callable[[np.random.Generator], NDArray[np.float64]]) -> None:
    universe, random = MDAnalysis.Universe.empty(ATOMS, trajectory=True), np.random.default_rng(1)
    universe.dimensions = [SIDE, SIDE, SIDE, 90, 90, 90]
    with MDAnalysis.Writer(str(path), ATOMS) as writer:
        for step in range(FRAMES):
            universe.atoms.positions = frame(random)
            universe.trajectory.ts.frame = universe.trajectory.ts.time = step
            writer.write(universe.atoms)


def ours(program: str, path: Path) -> list[list[float]]:
    done = subprocess.run([program, "inspect", path, "--json", "-"], capture_output=True, check=True)
    found = json.loads(done.stdout)
    assert (found["data"]["frames"], found["data"]["particles"]["min"]) == (FRAMES, ATOMS)
    return list(found["extent"]["bounds"])


def theirs(path: Path) -> None:
    """The bare reader, without a topology, and without converting the units."""
    with MDAnalysis.coordinates.core.reader(str(path), convert_units=False) as reader:
        assert sum(len(frame.positions) for frame in reader) == FRAMES * ATOMS


def compare(program: str, name: str, path: Path) -> None:
    with MDAnalysis.coordinates.core.reader(str(path), convert_units=False) as reader:
        positions = reader.timeseries(order="fac")
    bounds = np.stack([positions.min(axis=(0, 1)), positions.max(axis=(0, 1))], axis=1)
    assert np.allclose(ours(program, path), bounds, atol=1e-5)
    # With one frame selected, all are still read and unpacked, but not surveyed.
    bare = [program, "inspect", str(path), "--frames", ":1"]
    works: list[Callable[[], object]] = [
        lambda: subprocess.run(bare, capture_output=True, check=True),
        lambda: ours(program, path),
        lambda: theirs(path),
    ]
    times = np.min([[seconds(work) for work in works] for _ in range(REPEATS)], axis=0)
    print(f"{name:<20}{path.stat().st_size / 1e6:>6.0f}" + "".join(f"{time:>14.3f}" for time in times))


def main() -> None:
    program = sys.argv[1] if len(sys.argv) > 1 else "target/release/pairlaw"
    warnings.simplefilter("ignore")
    print(f"{FRAMES} frames of {ATOMS:,} atoms, best of {REPEATS}, MDAnalysis {MDAnalysis.__version__}")
    print(f"{'':<20}{'MB':>6}{'reading/s':>14}{'inspect/s':>14}{'MDAnalysis/s':>14}")
    for kind, frame in [("xtc", water), ("xtc", atoms), ("trr", water), ("dcd", water)]:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, f"run.{kind}")
            write(path, frame)
            compare(program, f"{kind.upper()} of {frame.__name__}", path)


if __name__ == "__main__":
    main()
