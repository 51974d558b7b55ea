"""The atoms of MDAnalysis and of ASE, as the keywords of `Sketch.push`."""

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from ._data import is_of

Keywords = dict[str, Any]


def is_selection(data: object) -> bool:
    return is_of(data, "MDAnalysis", "Universe") or is_of(data, "MDAnalysis", "AtomGroup")


def is_atoms(data: object) -> bool:
    return is_of(data, "ase", "Atoms")


def units(atoms: Any) -> str | None:
    """MDAnalysis converts only what comes in a format that has units."""
    if is_selection(atoms):
        reader = atoms.universe.trajectory
        return "mdanalysis" if reader.units.get("length") and getattr(reader, "convert_units", False) else None
    return "metal" if is_atoms(atoms) else None


def trajectory(selection: Any) -> Iterator[Keywords]:
    """Every frame of a universe, or of some of its atoms."""
    atoms = selection.atoms if is_of(selection, "MDAnalysis", "Universe") else selection
    changes = is_of(atoms, "MDAnalysis.core.groups", "UpdatingAtomGroup")
    topology = {} if changes else _topology(atoms)
    for _ in atoms.universe.trajectory:
        yield of_selection(atoms) if changes else _motion(atoms) | topology


def of_selection(selection: Any) -> Keywords:
    """Its current frame."""
    atoms = selection.atoms
    return _motion(atoms) | _topology(atoms) | {"ids": atoms.ix}


def _motion(atoms: Any) -> Keywords:
    step = atoms.universe.trajectory.ts
    return {
        "positions": atoms.positions,
        # Where the file has no time, MDAnalysis makes one up.
        "time": float(step.time) if step.data.keys() & {"time", "dt"} else None,
        "velocities": atoms.velocities if step.has_velocities else None,
        "forces": atoms.forces if step.has_forces else None,
        "lattice": None if step.dimensions is None else _lattice(step.triclinic_dimensions, [True] * 3),
    }


def _topology(atoms: Any) -> Keywords:
    if hasattr(atoms, "molnums"):
        molecules = atoms.molnums
    elif len(getattr(atoms.universe, "bonds", ())):
        molecules = atoms.fragindices
    else:
        # A format without residues puts all atoms into one.
        molecules = atoms.resindices if len(atoms.universe.residues) > 1 else None
    return {
        "species": atoms.types.tolist() if hasattr(atoms, "types") else None,
        "molecules": None if molecules is None else molecules + 1,
        "charges": getattr(atoms, "charges", None),
        "masses": getattr(atoms, "masses", None),
    }


def of_atoms(atoms: Any) -> Keywords:
    """In Å, ps and eV. A calculator is asked for what it already has, and is never run."""
    calculator = atoms.calc
    known = dict(atoms.arrays)
    if hasattr(calculator, "check_state") and not calculator.check_state(atoms):
        known |= calculator.results
    picosecond = 1000 * sys.modules["ase.units"].fs
    return {
        "positions": atoms.positions,
        "species": atoms.get_chemical_symbols(),
        "velocities": atoms.get_velocities() * picosecond if "momenta" in known else None,
        "forces": known.get("forces"),
        "charges": known.get("charges", known.get("initial_charges")),
        "molecules": known.get("mol-id", known.get("residuenumbers")),
        "masses": atoms.get_masses(),
        "lattice": _lattice(atoms.cell.array, atoms.pbc),
    }


def _lattice(edges: Any, periodic: Any) -> tuple[list[list[float]], list[bool]] | None:
    """An edge of no length does not repeat."""
    repeats = np.any(edges, axis=1) & periodic
    return (edges.tolist(), repeats.tolist()) if repeats.any() else None
