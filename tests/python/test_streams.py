"""Generators of frames, and the atoms of MDAnalysis and of ASE, give what the command gives for a file."""

import itertools
import tracemalloc

import ase
import ase.io
import MDAnalysis
import numpy as np
import pytest
from ase.calculators.lj import LennardJones
from matplotlib.figure import Figure
from world import DT, ROOT, command, distance, findings, swarm

import pairlaw
from pairlaw import _atoms

pytestmark = [pytest.mark.filterwarnings("ignore::pairlaw.Warning"), pytest.mark.filterwarnings("ignore:::MDAnalysis")]
X = swarm()
LIQUID = ROOT / "fixtures/liquid.lammpstrj"


def test_a_generator_may_reuse_its_arrays():
    def frames():
        x, weights = np.empty_like(X[0]), np.empty(40)
        for k, x[:] in enumerate(X):
            weights[:] = 1 + (np.arange(40) + k) % 2
            yield {"positions": x, "time": k / 8, "weights": weights}

    weights = 1 + (np.arange(40) + np.arange(60)[:, None]) % 2
    expected = pairlaw.fit({"positions": X, "times": np.arange(60) / 8, "weights": weights})
    assert findings(pairlaw.fit(frames())) == findings(expected)
    assert findings(pairlaw.fit(iter(X), dt=DT)) == findings(pairlaw.fit(X, dt=DT))


def test_a_generator_is_never_held_whole():
    frames = (np.random.default_rng(k).random((2000, 3)) for k in range(400))
    tracemalloc.start()
    found = pairlaw.inspect(frames, equilibrium=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.data["frames"] == 400 and peak < 400 * 2000 * 3 * 8 / 10


def test_what_is_wrong_with_a_generator_is_said():
    pairlaw.inspect(frames := iter(X))
    with pytest.raises(pairlaw.Error, match="only once"):
        pairlaw.inspect(frames)
    with pytest.raises(pairlaw.Error, match="frame 3.*differs from the first"):
        pairlaw.inspect(itertools.chain(X[:3], [np.ones((4, 3))]))
    with pytest.raises(ZeroDivisionError):
        pairlaw.inspect(X[k] + 1 / (5 - k) for k in range(9))
    with pytest.raises(TypeError, match="as 'positions'"):
        pairlaw.inspect({"pos": x} for x in X)


def test_a_universe_is_read_like_its_dump():
    universe = MDAnalysis.Universe(LIQUID, format="LAMMPSDUMP")
    options = {"equilibrium": True, "cutoff": 2.5, "frames": slice(20)}
    fit, expected = pairlaw.fit(universe, **options), pairlaw.fit(LIQUID, **options)
    # MDAnalysis keeps single precision.
    assert distance(fit, expected) < 0.02 and fit.model["units"] is None
    assert pairlaw.inspect(universe.atoms[:50]).data["particles"] == {"min": 50, "max": 50}
    slab = pairlaw.inspect(universe.select_atoms("prop z < 3", updating=True)).data["particles"]
    counts = [np.sum(step.positions[:, 2] < 3) for step in universe.trajectory]
    assert slab == {"min": min(counts), "max": max(counts)}
    with pytest.raises(TypeError, match="Give the Universe"):
        pairlaw.inspect(universe.trajectory[::2])


def test_a_universe_brings_its_topology_its_forces_and_its_units(tmp_path):
    made = MDAnalysis.Universe.empty(6, 3, atom_resindex=[0, 0, 1, 1, 2, 2], trajectory=True, forces=True)
    for name, values in [("types", list("OHOHOH")), ("charges", [-1, 1] * 3), ("masses", [16, 1] * 3)]:
        made.add_TopologyAttr(name, values)
    made.dimensions, rng = [20, 20, 20, 90, 90, 60], np.random.default_rng(0)
    with MDAnalysis.Writer(str(tmp_path / "run.trr"), 6) as writer:
        for k in range(4):
            made.atoms.positions, made.atoms.forces, made.trajectory.ts.time = *rng.random((2, 6, 3)), 2 * k
            writer.write(made.atoms)
    made.load_new(tmp_path / "run.trr")
    found = pairlaw.inspect(made)
    assert found.data["spacing"] == [2, 2] and not any("whole numbers" in line for line in found.warnings)
    assert found.data["box"] == pytest.approx([20, 10 * 3**0.5, 20])
    assert all(word in found.text for word in ["charges", "molecules", "H", "O"])
    assert pairlaw.inspect(made, centres=True).data["particles"] == {"min": 3, "max": 3}
    assert _atoms.units(made) == "mdanalysis"
    np.testing.assert_allclose(_atoms.of_selection(made)["forces"], made.atoms.forces)
    # Bonds overrule residues, which may be the links of a chain.
    made.add_bonds([(0, 1), (1, 2), (2, 3), (4, 5)])
    assert _atoms.of_selection(made)["molecules"].tolist() == [1, 1, 1, 1, 2, 2]


@pytest.fixture(scope="module")
def argon():
    """Disordered crystals with their forces, in a cell that points anywhere."""
    frames = []
    for seed in range(12):
        atoms = ase.Atoms("Ar", cell=3.9 * np.array([[0, 1, 1], [1, 0, 1], [1, 1, 0]]) / 2**0.5, pbc=True) * 4
        atoms.rattle(0.2, seed)
        atoms.calc = LennardJones(sigma=3.4, epsilon=0.0104, rc=6)
        atoms.get_forces()
        frames.append(atoms)
    return frames


def test_the_atoms_of_ase_give_their_force(argon, tmp_path):
    fit, r = pairlaw.fit(argon, equilibrium=True, cutoff=6), np.linspace(3.4, 4.4, 6)
    exact = 24 * 0.0104 / r * ((3.4 / r) ** 6 - 2 * (3.4 / r) ** 12)
    assert fit.model["stored_forces"]
    np.testing.assert_allclose(fit(r), exact, atol=0.01 * np.abs(exact).max())
    ase.io.write(path := tmp_path / "argon.extxyz", argon)
    expected = pairlaw.Fit(command("fit", path, "--equilibrium", "--cutoff", 6))
    pushed = pairlaw.Sketch(equilibrium=True, cutoff=6)
    for atoms in argon:
        pushed.push(atoms)
    for other in [pairlaw.fit(ase.io.iread(path), equilibrium=True, cutoff=6), pairlaw.fit(pushed), expected]:
        np.testing.assert_allclose(other(r), fit(r), atol=1e-3 * np.abs(exact).max())
    assert pairlaw.inspect(argon[0]).data["frames"] == 1
    assert pairlaw.inspect([argon[:3], argon[3:]]).data["runs"] == 2


def test_stale_forces_are_not_used(argon):
    atoms = argon[0].copy()
    atoms.calc = argon[1].calc
    assert _atoms.of_atoms(atoms)["forces"] is None


def test_the_units_of_atoms_are_known(argon):
    fit = pairlaw.fit(argon, equilibrium=True, cutoff=6, temperature=90, no_forces=True)
    assert fit.units == {"r": "Å", "phi": "eV/Å", "potential": "eV"} and fit.temperature == pytest.approx(90)
    assert fit.model["kt"] == pytest.approx(90 * ase.units.kB, rel=1e-5)
    assert fit.plot(Figure().subplots(), "potential").get_ylabel() == "potential Ψ(r) in eV"
    with pytest.raises(pairlaw.Error, match="--temperature 90"):
        pairlaw.fit(argon, equilibrium=True, kt=90)


def test_an_endless_run_is_watched_until_the_band_is_narrow(tmp_path):
    def runs():
        for seed in itertools.count():
            yield from ({"positions": x, "time": k * DT} for k, x in enumerate(swarm(seed, frames=30)))

    seen = []
    with pytest.warns(pairlaw.Warning, match="--until stopped the reading"):
        fit = pairlaw.fit(runs(), every=40, until=0.3, watch=seen.append, report=tmp_path / "live.html")
    assert [own.to_dict()["data"]["frames"] for own in seen] == [40 * (k + 1) for k in range(len(seen))]
    assert fit.band_share == seen[-1].band_share < 0.3 < seen[-2].band_share and "verdict" in str(fit)
    assert "refresh" not in (tmp_path / "live.html").read_text()
    with pytest.raises(ZeroDivisionError):
        pairlaw.fit(runs(), every=10, watch=lambda _: 1 / 0)


def test_pushed_forces_can_be_ignored():
    sketch = pairlaw.Sketch(dt=DT, no_forces=True)
    for x in X[:8]:
        sketch.push(x, forces=-x)
    assert not pairlaw.fit(sketch).model["stored_forces"]
