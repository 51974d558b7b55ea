"""The results of agents as arrays and plots. They are written here, so that their values are known."""

import pickle

import numpy as np
import pytest
from matplotlib.figure import Figure
from world import DT, swarm

import pairlaw

pytestmark = pytest.mark.filterwarnings("ignore::pairlaw.Warning")


@pytest.fixture(scope="module")
def plain():
    return pairlaw.fit(swarm(), dt=DT)


@pytest.fixture(scope="module")
def flock(plain):
    band = {"low": [None, 1, -1], "high": [None, 3, 1], "rho": [0, 1, 0], "observed": [False, True, True]}
    cell = {"value": 2, "sd": 0.5}
    results = {
        "alignment": [{"between": None, "r": [0, 1, 2], "psi": [None, 2, 0], **band}],
        "propulsion": {"speed": [0, 2, 4], "value": [None, 2, 0], **band},
        "drive": {"speed": cell, "persistence": {"value": 3, "sd": 1}, "fixed_length": True},
        "force_map": {"ahead": [-1, 0, 1], "aside": [0, 1], "speeding": [], "turning": [[None], [cell]]},
        "compared": [{"options": "--alignment", "error": 0.25, "behind": 0, "chosen": True}],
    }
    return pickle.loads(pickle.dumps(pairlaw.Fit(plain.to_dict() | results)))


def test_the_results_are_typed(flock):
    np.testing.assert_array_equal(flock.psi([0.5, 1.5, 3]), [np.nan, 1, np.nan])
    assert (flock.propulsion(3), flock.propulsion.band(3), flock.alignment[0].band(1)) == (1, (0, 2), (1, 3))
    assert flock.drive == pairlaw.Drive(pairlaw.Estimate(2, 0.5), pairlaw.Estimate(3, 1), True)
    assert flock.compared == [pairlaw.Compared("--alignment", 0.25, 0, True)]
    np.testing.assert_array_equal(flock.force_map.turning_sd, [[np.nan], [0.5]])
    np.testing.assert_array_equal(flock.force_map.speeding, [[np.nan], [np.nan]])


def test_each_term_has_its_plot(flock):
    for term, across in [("alignment", [0, 1, 2]), ("propulsion", [0, 2, 4])]:
        np.testing.assert_array_equal(
            flock.plot(Figure().subplots(), term).lines[-1].get_data(), [across, [np.nan, 2, 0]]
        )
    left, right = flock.plot(Figure().subplots(), "turning").collections
    assert (left.get_coordinates()[-1, -1].tolist(), right.get_array().tolist()) == ([-1, 1], [[None], [2]])
    with pytest.raises(pairlaw.Error, match="no map of the speeding"):
        flock.plot(Figure().subplots(), "speeding")


def test_a_fit_of_particles_has_none_of_them(plain):
    assert plain.alignment == plain.compared == []
    assert plain.propulsion is plain.drive is plain.force_map is plain.centre is None
    for term, words in [("alignment", "no alignment"), ("turning", "no force map"), ("other", "Name one of")]:
        with pytest.raises(pairlaw.Error, match=words):
            plain.plot(term=term)
    with pytest.raises(pairlaw.Error, match="alignment=True"):
        plain.psi(1)


def test_a_centre_is_a_point():
    for centre in [(1, 2), np.array([1, 2]), "1,2"]:
        assert pairlaw.fit(swarm(), dt=DT, confinement="radial", centre=centre).centre.tolist() == [1, 2]
    with pytest.raises(pairlaw.Error, match="invalid value .* for '--centre'"):
        pairlaw.fit(swarm(), confinement="radial", centre=[[1, 2]])


def test_the_results_are_tables(flock):
    np.testing.assert_array_equal(flock.to_arrays("alignment")["psi"], [np.nan, 2, 0])
    assert flock.to_pandas("propulsion").query("observed")["speed"].tolist() == [2, 4]
    assert flock.to_pandas("force_map").dropna(subset="turning")[["ahead", "aside", "turning"]].values.tolist() == [
        [0.5, 0.5, 2]
    ]
    assert flock.to_pandas("constants").set_index("name").loc["drive persistence"].tolist() == [3, 1]
    assert flock.to_pandas("compared")["options"].tolist() == ["--alignment"]
