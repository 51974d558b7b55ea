"""`simulate` and `check` give what the command gives."""

import json
import subprocess

import numpy as np
import pandas as pd
import pytest
from world import COMMAND, DT, command, findings, swarm

import pairlaw

pytestmark = pytest.mark.filterwarnings("ignore::pairlaw.Warning")
X = swarm(frames=30, particles=20)


@pytest.fixture(scope="module")
def fit():
    return pairlaw.fit(X, dt=DT)


def written(path, *words):
    subprocess.run([COMMAND, "simulate", *map(str, words), "-o", path], check=True)
    return path


def test_two_particles_on_a_spring_close_their_gap():
    run = pairlaw.simulate(phi="r", nu=0, start=[[0.0], [1.0]], frames=11, dt=0.1)
    assert run.positions.shape == (11, 2, 1) and run.box is run.species is run.velocities is None
    np.testing.assert_allclose(np.diff(run.positions[..., 0])[:, 0], np.exp(-run.times), rtol=2e-3)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (
            {"phi": {("A", "A"): "r", ("A", "B"): "-r", ("B", "A"): "0", ("B", "B"): "1"}, "species": {"A": 3, "B": 2}},
            "--phi A,A:r --phi A,B:-r --phi B,A:0 --phi B,B:1 --species A=3,B=2",
        ),
        (
            {
                "phi": "r",
                "order": 2,
                "particles": 9,
                "runs": 2,
                "missed": 0.2,
                "walls": [(None, 3), (-3, 3)],
                "seed": 4,
            },
            "--phi r --order 2 --particles 9 --runs 2 --missed 0.2 --walls :3,-3:3 --seed 4",
        ),
        (
            {"phi": "r", "independent": True, "particles": 9, "clump": [((-1, 0), 0.5), "1,1:2"], "window": (-1, 1)},
            "--phi r --independent --particles 9 --clump -1,0:0.5 --clump 1,1:2 --window -1:1",
        ),
        (
            {"drive": (2, 0.5), "fixed_length": True, "discrete": False, "particles": 4, "dimension": 4},
            "--drive 2,0.5 --fixed-length --particles 4 --dimension 4",
        ),
    ],
)
def test_the_frames_are_those_of_the_command(options, words, tmp_path):
    path = written(tmp_path / "theirs.csv", *words.split(), "--frames", 5)
    ours = pairlaw.simulate(frames=5, **options).to_pandas()
    pd.testing.assert_frame_equal(ours, pd.read_csv(path), check_dtype=False, rtol=1e-12)
    assert pairlaw.simulate(frames=5, output=tmp_path / "ours.csv", **options) is None
    assert (tmp_path / "ours.csv").read_bytes() == path.read_bytes()


def test_a_trajectory_is_fitted_with_its_box_and_its_runs(tmp_path):
    words = "--phi r-2 --cutoff 2 --box 6,5 --tilt 1 --particles 30 --frames 12 --runs 2 --dt 0.125 --missed 0.1"
    options = {"cutoff": 2, "box": (6, 5), "tilt": 1, "particles": 30, "frames": 12, "runs": 2, "dt": 0.125}
    run = pairlaw.simulate(phi="r-2", missed=0.1, **options)
    assert run.positions.shape == (2, 12, 30, 2) and run.box.tolist() == [6, 5]
    expected = command("fit", written(tmp_path / "run.xyz", *words.split()), "--cutoff", 2)
    assert findings(pairlaw.fit(run, cutoff=2)) == findings(expected)


def test_a_fit_runs_from_the_first_frame_of_its_data(fit, tmp_path):
    (saved := tmp_path / "fit.json").write_text(json.dumps(fit.to_dict()))
    np.save(data := tmp_path / "x.npy", X)
    expected = pd.read_csv(written(tmp_path / "again.csv", saved, "--start", data))[["x", "y"]]
    for run in [fit.simulate(start=X), fit.simulate(start=X[0]), pairlaw.simulate(saved, start=data)]:
        np.testing.assert_array_equal(run.positions[0], X[0])
        np.testing.assert_allclose(run.positions.reshape(-1, 2), expected, rtol=1e-12)
    with pytest.warns(pairlaw.Warning, match="does not hold the first frame") as caught:
        fit.simulate(frames=2)
    assert caught[0].filename == __file__


def test_a_check_is_that_of_the_command(fit, tmp_path):
    (saved := tmp_path / "fit.json").write_text(json.dumps(fit.to_dict()))
    np.save(data := tmp_path / "x.npy", X)
    check = fit.check(X, dt=DT, repeats=8, seed=2)
    assert check.to_dict() == command("check", saved, data, "--dt", DT, "--repeats", 8, "--seed", 2)
    assert check.verdict == "agrees" and "agrees" in str(check)
    assert check.comparisons["distance"].found < check.comparisons["distance"].limit
    assert check.to_pandas()["distance"].tolist() == [stage["distance"] for stage in check.to_dict()["stages"]]
    with pytest.warns(pairlaw.Warning, match="the verdict is differs"):
        pairlaw.check(saved, X[::-1], dt=DT, repeats=8)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: pairlaw.simulate(phi="r", nu=-1), pairlaw.Error, "^invalid value '-1' for '--nu <V>': give zero.*5$"),
        (lambda: pairlaw.simulate("cubik"), pairlaw.Error, "neither a file nor an example"),
        (lambda: pairlaw.simulate(X), TypeError, "is no model"),
        (lambda: pairlaw.simulate(phy="r"), TypeError, "Is it 'phi'"),
        (lambda: pairlaw.simulate(phi="r", start=X, particles=3), pairlaw.Error, "gives the particles"),
        (lambda: pairlaw.simulate(phi="r", frames=10**8), pairlaw.Error, "output="),
        (lambda: pairlaw.check("fit.json", X, repeats=2), pairlaw.Error, "from 8 to 1000"),
    ],
)
def test_refusals(call, error, message):
    with pytest.raises(error, match=message):
        call()
