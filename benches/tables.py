"""Gives a salt's fitted tables to LAMMPS, GROMACS and HOOMD-blue, and compares their forces with the original ones.

It needs `lmp`, the `gmx` of GROMACS 2019, and in HOOMD_PYTHON a Python that has HOOMD-blue.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from systems import COMMAND, Array

PAIRLAW = os.path.abspath(shutil.which(COMMAND) or COMMAND)
TARGET = 0.01
SIDE, CHARGE, KILOJOULES = 28.0, 0.2, 4.184
START = f"""
units real
atom_style charge
lattice fcc {SIDE / 5}
region box block 0 5 0 5 0 5
create_box 2 box
create_atoms 1 box
set group all type/ratio 2 0.5 1
set type 1 charge {CHARGE}
set type 2 charge {-CHARGE}
mass * 40
"""
ORIGINAL = """
pair_style hybrid/overlay lj/smooth/linear 9 coul/long 9
pair_coeff * * lj/smooth/linear 0.28 3.5
pair_coeff 1 1 lj/smooth/linear 0.24 3.4
pair_coeff 2 2 lj/smooth/linear 0.33 3.6
pair_coeff * * coul/long
kspace_style pppm 1e-5
dielectric 2
velocity all create 200 1
timestep 5
fix 1 all nvt temp 144 144 500
run 1000
reset_timestep 0
dump 1 all custom 100 mixture.dump id type x y z fx fy fz q
dump_modify 1 sort id units yes
run 1000
"""
HOOMD = f"""
import json, hoomd, numpy as np
FILE, atoms, snapshot = "table.json", np.loadtxt("atoms.txt"), hoomd.Snapshot()
snapshot.configuration.box, snapshot.particles.N, snapshot.particles.types = [{SIDE}] * 3 + [0] * 3, len(atoms), ["1", "2"]
snapshot.particles.position[:], snapshot.particles.typeid[:] = atoms[:, 2:5] % {SIDE} - {SIDE / 2}, atoms[:, 1] - 1
snapshot.particles.charge[:] = atoms[:, 8] * json.load(open(FILE))["charge_factor"]
simulation, nlist = hoomd.Simulation(hoomd.device.CPU(), 1), hoomd.md.nlist.Cell(0.4)
simulation.create_state_from_snapshot(snapshot)
exec("\\n".join(json.load(open(FILE))["use"]))
coulomb = hoomd.md.long_range.pppm.make_pppm_coulomb_forces(nlist, (32, 32, 32), 6, 9)
simulation.operations.integrator = hoomd.md.Integrator(0, forces=[table, *coulomb])
simulation.run(0)
np.savetxt("hoomd.txt", sum(force.forces for force in [table, *coulomb]))
"""


def run(*call: str, given: str = "") -> None:
    done = subprocess.run(call, input=given, text=True, capture_output=True, check=False)
    if done.returncode:
        sys.exit(done.stdout + done.stderr)


def advice(table: str) -> str:
    """The lines that a table's head says to use."""
    return "\n".join(re.findall(r"^#   (.*)", Path(table).read_text(), re.MULTILINE)).replace("FILE", table) + "\n"


def lammps(atoms: Array) -> Array:
    last = "read_dump mixture.dump 1000 x y z\nrun 0\nwrite_dump all custom lammps.txt id fx fy fz modify sort id"
    run("lmp", given=START + advice("table.lammps") + last)
    return np.loadtxt("lammps.txt", skiprows=9)[:, 1:]


def gromacs(atoms: Array) -> Array:
    rows = "".join(
        f"{k:5}A    A    {k:5}{x:12.7f}{y:12.7f}{z:12.7f}\n" for k, (x, y, z) in enumerate(atoms[:, 2:5] / 10, 1)
    )
    Path("conf.gro").write_text(f"mixture\n{len(atoms)}\n{rows}{f' {SIDE / 10}' * 3}\n")
    groups = {"System": atoms[:, 0]} | {str(kind): atoms[atoms[:, 1] == kind, 0] for kind in (1, 2)}
    Path("index.ndx").write_text(
        "".join(f"[ {name} ]\n" + "".join(f"{k:.0f}\n" for k in own) for name, own in groups.items())
    )
    kinds = [f"[moleculetype]\nM{kind} 1\n[atoms]\n1 A 1 A A 1 {q}" for kind, q in [(1, CHARGE), (2, -CHARGE)]]
    head, molecules = "[defaults]\n1 1\n[atomtypes]\nA 40 0 A 0 1", [f"M{kind:.0f} 1" for kind in atoms[:, 1]]
    Path("topol.top").write_text("\n".join([head, *kinds, "[system]\nmixture\n[molecules]", *molecules, ""]))
    Path("grompp.mdp").write_text(
        advice("table.xvg") + "rlist = 0.9\nrcoulomb = 0.9\nnstfout = 1\nnstlist = 1\npme-order = 6\n"
    )
    run("gmx", "grompp", "-n", "index.ndx")
    run("gmx", "mdrun", "-nt", "1", "-table", "table.xvg")
    run("gmx", "traj", "-f", "traj.trr", "-of", "force.xvg", "-xvg", "none", "-fp", given="0\n")
    return np.loadtxt("force.xvg")[1:].reshape(-1, 3) / (10 * KILOJOULES)


def hoomd(atoms: Array) -> Array:
    np.savetxt("atoms.txt", atoms)
    run(os.environ["HOOMD_PYTHON"], "-c", HOOMD)
    return np.loadtxt("hoomd.txt")


def main() -> None:
    run("lmp", given=START + ORIGINAL)
    tables = ["--lammps-table", "table.lammps", "--gromacs-table", "table.xvg", "--hoomd-table", "table.json"]
    run(PAIRLAW, "fit", "mixture.dump", "--cutoff", "9", *tables)
    atoms = np.loadtxt(Path("mixture.dump").read_text().splitlines()[-500:])
    errors = {
        own.__name__: np.std(own(atoms) - atoms[:, 5:8]) / np.std(atoms[:, 5:8]) for own in (lammps, gromacs, hoomd)
    }
    for name, error in errors.items():
        print(f"{name}: the forces are off by {error:.3%}; the target is {TARGET:.0%}")
    sys.exit(not all(error <= TARGET for error in errors.values()))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
