"""Stored forces, as LAMMPS itself writes them."""

import subprocess

import numpy as np
import pytest

import pairlaw

pytestmark = pytest.mark.filterwarnings("ignore::pairlaw.Warning")


def lennard_jones(r):
    return 24 / r * (r**-6 - 2 * r**-12)


def dump(folder, thermostat, frames, seed=1):
    script = f"""
        lattice fcc 0.7
        region box block 0 5 0 5 0 5
        create_box 1 box
        create_atoms 1 box
        mass 1 1
        pair_style lj/cut 2.5
        pair_coeff 1 1 1 1
        velocity all create 1.2 {seed}
        {thermostat}
        run 1000
        dump 1 all custom 4 liquid.lammpstrj id x y z fx fy fz
        run {4 * (frames - 1)}
    """
    subprocess.run(["lmp", "-log", "none", "-screen", "none"], input=script, text=True, cwd=folder, check=True)
    return folder / "liquid.lammpstrj"


def strength(fit):
    """Of the repulsive wall, over the true one."""
    wall = (fit.r > 0.97) & (fit.r < 1.06)
    truth = lennard_jones(fit.r[wall])
    return fit.phi[wall] @ truth / (truth @ truth)


def test_one_frame_gives_the_force_by_file_by_arrays_and_by_push(tmp_path):
    path = dump(tmp_path, "fix 1 all nvt temp 1.2 1.2 0.5", 1)
    rows, options = np.loadtxt(path, skiprows=9), {"box": 5 * (4 / 0.7) ** (1 / 3), "cutoff": 2.5}
    sketch = pairlaw.Sketch(**options)
    sketch.push(rows[:, 1:4], forces=rows[:, 4:])
    arrays = {"positions": rows[None, :, 1:4], "forces": rows[None, :, 4:]}
    for fit in [pairlaw.fit(path, cutoff=2.5), pairlaw.fit(arrays, **options), pairlaw.fit(sketch)]:
        assert strength(fit) == pytest.approx(1, abs=3e-3)
    with pytest.raises(pairlaw.Error, match="single frame"):
        pairlaw.fit(path, no_forces=True)


def test_a_strong_langevin_thermostat_does_not_bias_it(tmp_path):
    """Its drag alone would add 2.5%, and its noise is four times the force."""
    thermostats = {seed: f"fix 1 all nve\nfix 2 all langevin 1.2 1.2 0.1 {seed}" for seed in (1, 2, 3)}
    fits = [pairlaw.fit(dump(tmp_path, own, 1000, seed), cutoff=2.5) for seed, own in thermostats.items()]
    assert np.mean([strength(fit) for fit in fits]) == pytest.approx(1, abs=0.012)
    assert all(fit.to_dict()["verdict"]["status"] == "good" for fit in fits)
