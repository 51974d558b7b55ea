"""Coarse-grains SPC/E water: an all-atom run, a table for the centres of its molecules, and g(r) of both.

python benches/water.py [FOLDER]

It needs `lmp`. With a folder, the files stay there, and an all-atom run that is already in it is used again.
"""

import subprocess
import sys
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
from systems import COMMAND, Array

# 216 molecules at 0.997 g/cm³.
ROWS, SIDE, CUTOFF = 6, 18.644, 9.0
MASSES = np.array([15.9994, 1.008, 1.008])
EDGES = np.linspace(0, CUTOFF, 91)
MIDDLES = (EDGES[1:] + EDGES[:-1]) / 2
KNOTS = np.linspace(2.2, CUTOFF, 137)
ATOMS = f"""
units real
atom_style full
read_data water.data
pair_style lj/cut/coul/long {CUTOFF}
pair_coeff 1 1 0.1553 3.166
pair_coeff * 2 0 0
kspace_style pppm 1e-4
bond_style harmonic
bond_coeff 1 1000 1.0
angle_style harmonic
angle_coeff 1 100 109.47
fix 1 all nvt temp 300 300 200
fix 2 all shake 1e-5 50 0 b 1 a 1
velocity all create 300 4711
timestep 2
run 5000
dump 1 all custom 50 water.lammpstrj id mol type mass x y z fx fy fz
dump_modify 1 sort id units yes
run 25000
"""
BEADS = f"""
units real
lattice sc {SIDE / ROWS}
region box block 0 {ROWS} 0 {ROWS} 0 {ROWS}
create_box 1 box
create_atoms 1 box
mass 1 {MASSES.sum()}
pair_style table linear 2000
pair_coeff * * water.table PAIR
fix 1 all nvt temp 300 300 500
velocity all create 300 4711
timestep 5
run 2000
dump 1 all custom 20 beads.lammpstrj id x y z
run 20000
"""
FITS = {
    "stored forces": [],
    "positions alone": ["--no-forces", "--equilibrium", "--temperature", "300"],
}


def lattice() -> str:
    """A data file of molecules on a cubic lattice."""
    angle = np.radians(109.47)
    shape = np.array([[0, 0, 0], [1, 0, 0], [np.cos(angle), np.sin(angle), 0]])
    atoms, bonds, angles = [], [], []
    for molecule, site in enumerate(product(range(ROWS), repeat=3)):
        first = 3 * molecule + 1
        for atom, (x, y, z) in enumerate((np.array(site) + 0.5) * SIDE / ROWS + shape):
            kind = "2 0.4238" if atom else "1 -0.8476"
            atoms.append(f"{first + atom} {molecule + 1} {kind} {x:.5f} {y:.5f} {z:.5f}")
        bonds += [f"{2 * molecule + hydrogen} 1 {first} {first + hydrogen}" for hydrogen in (1, 2)]
        angles.append(f"{molecule + 1} 1 {first + 1} {first} {first + 2}")
    head = [f"{len(atoms)} atoms", f"{len(bonds)} bonds", f"{len(angles)} angles"]
    head += ["2 atom types", "1 bond types", "1 angle types", *(f"0 {SIDE} {axis}lo {axis}hi" for axis in "xyz")]
    masses = [f"1 {MASSES[0]}", f"2 {MASSES[1]}"]
    sections = [["SPC/E"], head, ["Masses"], masses, ["Atoms # full"], atoms, ["Bonds"], bonds, ["Angles"], angles]
    return "\n\n".join(map("\n".join, sections)) + "\n"


def lammps(script: str, folder: Path) -> None:
    subprocess.run(["lmp", "-log", "none", "-screen", "none"], input=script, text=True, cwd=folder, check=True)


def vectors(dump: Path, first: int) -> Array:
    """As [frame, atom, axis], from the three columns that start at `first`."""
    frames = dump.read_text().split("ITEM: TIMESTEP\n")[1:]
    return np.array([np.loadtxt(frame.splitlines()[8:])[:, first : first + 3] for frame in frames])


def nearest(gaps: Array) -> Array:
    return np.asarray(gaps - SIDE * np.rint(gaps / SIDE))


def centres(atoms: Array) -> Array:
    molecules = atoms.reshape(len(atoms), -1, 3, 3)
    return np.asarray(molecules[:, :, 0] + MASSES @ nearest(molecules - molecules[:, :, :1]) / MASSES.sum())


def pair_correlation(frames: Array) -> Array:
    i, j = np.triu_indices(frames.shape[1], 1)
    counts = np.mean([np.histogram(np.linalg.norm(nearest(x[i] - x[j]), axis=1), EDGES)[0] for x in frames], axis=0)
    return np.asarray(counts / (len(i) * 4 / 3 * np.pi * np.diff(EDGES**3) / SIDE**3))


def matched(frames: Array, forces: Array) -> Array:
    """The repulsion at `KNOTS`, and linear between them, that fits the forces best by plain least squares."""
    normal, right = np.zeros((len(KNOTS), len(KNOTS))), np.zeros(len(KNOTS))
    for x, force in zip(frames, forces, strict=True):
        gaps = nearest(x[:, None] - x)
        r = np.linalg.norm(gaps, axis=2)
        i, j = np.nonzero((r > KNOTS[0]) & (r < KNOTS[-1]))
        share, knot = np.modf((r[i, j] - KNOTS[0]) / (KNOTS[1] - KNOTS[0]))
        design = np.zeros((len(x), len(KNOTS), 3))
        for side, weight in enumerate([1 - share, share]):
            np.add.at(design, (i, knot.astype(int) + side), (weight / r[i, j])[:, None] * gaps[i, j])
        rows = design.transpose(0, 2, 1).reshape(-1, len(KNOTS))
        normal, right = normal + rows.T @ rows, right + rows.T @ force.ravel()
    return np.asarray(np.linalg.lstsq(normal, right)[0])


def gap(ours: Array, theirs: Array) -> str:
    return f"{np.linalg.norm(ours - theirs) / np.linalg.norm(theirs):.1%}"


def shells(g: Array) -> str:
    return ", ".join(f"{np.interp(r, MIDDLES, g):.2f} at {r} Å" for r in (2.75, 3.35, 4.55))


def compare(folder: Path) -> None:
    dump = folder / "water.lammpstrj"
    if not dump.exists():
        (folder / "water.data").write_text(lattice())
        lammps(ATOMS, folder)
    frames = centres(vectors(dump, 4))
    original, halves = pair_correlation(frames), map(pair_correlation, np.array_split(frames, 2))
    print(f"{'all atoms':<16} g is {shells(original)}; its halves differ by {gap(*halves)} in L2")
    reference = np.interp(MIDDLES, KNOTS, matched(frames, vectors(dump, 7).reshape(len(frames), -1, 3, 3).sum(axis=2)))
    # Each distance counts as often as pairs have it.
    weights = MIDDLES * np.sqrt(original)
    for name, options in FITS.items():
        fit = ["fit", dump.name, "--centres", *options, "--lammps-table", "water.table", "--force"]
        subprocess.run([Path(COMMAND).resolve(), *fit], stdout=subprocess.PIPE, cwd=folder, check=True)
        _, r, _, force = np.loadtxt((folder / "water.table").read_text().splitlines()[-2000:]).T
        lammps(BEADS, folder)
        g = pair_correlation(vectors(folder / "beads.lammpstrj", 1))
        print(f"{name:<16} g is {shells(g)}; it is off by {gap(g, original)}", end=", ")
        print(f"and the force by {gap(weights * np.interp(MIDDLES, r, force), weights * reference)}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        compare(Path(sys.argv[1] if len(sys.argv) > 1 else scratch))
