"""Options, and what can be done with a result."""

import copy
import html
import json
import pickle
import re

import numpy as np
import pytest
from matplotlib.figure import Figure
from world import DT, NU, command, findings, swarm, table

import pairlaw

X = swarm()


@pytest.fixture(scope="module")
def fit():
    return pairlaw.fit(X, dt=DT)


def test_the_fit_is_the_force():
    fit = pairlaw.fit([swarm(seed, particles=100) for seed in range(30)], dt=DT)
    r = np.array([[0.5, 1], [1.5, 2]])
    low, high = fit.kernel().band(r)
    assert fit(r) == pytest.approx(r, rel=0.15)
    assert (low < r).all() and (r < high).all()
    assert (fit.nu, fit.verdict, fit.reasons) == (pytest.approx(NU, rel=0.05), "good", [])
    assert isinstance(fit(1.0), float) and fit(1.0) == fit(r)[0, 1]
    assert np.isnan(fit([-1, 100])).all()


def test_the_arrays_are_those_of_the_json(fit):
    (table,) = fit.to_dict()["kernels"]
    for name in ["r", "phi", "low", "high"]:
        np.testing.assert_array_equal(getattr(fit, name), np.array(table[name], float))
    np.testing.assert_array_equal(fit(fit.r), fit.phi)
    assert fit.kernel().observed.tolist() == table["observed"]


def test_each_pair_of_species_has_its_kernel(fit):
    content = fit.to_dict()
    (one,) = content["kernels"]
    pairs = [["1", "1"], ["1", "b"], ["b", "1"], ["b", "b"]]
    content["kernels"] = [one | {"between": pair, "phi": [k] * len(one["r"])} for k, pair in enumerate(pairs)]
    mixed = pairlaw.Fit(content)
    assert (mixed(1.0, (1, "b")), mixed(1.0, between=("b", "1"))) == (1, 2)
    assert mixed.plot(Figure().subplots()).get_legend_handles_labels()[1][1] == "on 1 from b"
    for between in [None, ("b", "c")]:
        with pytest.raises(pairlaw.Error, match=r"Name one of \[\('1', '1'\)"):
            mixed(1.0, between)
    with pytest.raises(pairlaw.Error, match="one kernel for all"):
        fit(1.0, ("a", "b"))


def test_the_plot_shows_what_was_observed(fit):
    axes, kernel = fit.plot(Figure().subplots()), fit.kernel()
    np.testing.assert_array_equal(axes.lines[-1].get_ydata(), np.where(kernel.observed, kernel.phi, np.nan))
    assert len(axes.collections) == 1 and axes.get_xlabel() == "distance r"


def test_a_notebook_gets_the_report_in_a_frame(fit):
    (page,) = re.fullmatch(r'<iframe sandbox [^<>]* srcdoc="([^"<>]*)"></iframe>', fit._repr_html_()).groups()
    assert html.unescape(page) == fit.to_html()
    assert "pairlaw.fit(&lt;array&gt;, dt=0.01)" in fit.to_html()
    assert "<array> (array): 60 frames × 40 particles × 2 axes" in repr(fit)


def test_a_fit_can_be_kept(fit):
    for kept in [pickle.loads(pickle.dumps(fit)), copy.deepcopy(fit), pairlaw.Fit(fit.to_dict())]:
        assert kept.to_dict() == fit.to_dict() and kept(1.0) == fit(1.0) and "good" in repr(kept)


@pytest.mark.filterwarnings("ignore::pairlaw.Warning")
@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"no_ids": True, "nu": np.float64(NU), "cutoff": None, "independent": False}, f"--no-ids --nu {NU}"),
        ({"box": (20, np.inf), "cutoff": 4}, "--box 20,inf --cutoff 4"),
        ({"walls": (-9, 9), "window": [(None, None), (-8, 8)], "cutoff": 4}, "--walls -9:9 --window :,-8:8 --cutoff 4"),
        ({"frames": slice(10, None, 2), "threads": 1}, "--frames 10::2"),
        ({"columns": {"time": "step", "pos": ["y"]}}, "--columns time=step,pos=y"),
        (
            {"method": "tikhonov", "lambda_": 1e-5, "hypothesis": "-r"},
            "--method tikhonov --lambda 1e-5 --hypothesis -r",
        ),
    ],
)
def test_keywords_are_the_options_of_the_command(options, words, tmp_path):
    table(X).to_csv(path := tmp_path / "x.csv", index=False)
    assert pairlaw.fit(path, dt=DT, **options).to_dict() == command("fit", path, "--dt", DT, *words.split())


def test_files_are_written_and_nothing_is_printed(tmp_path, capfd):
    fit = pairlaw.fit(X, dt=DT, json=tmp_path / "fit.json", report=tmp_path / "fit.html", at=[[1, 0], [0, -2]])
    assert json.loads((tmp_path / "fit.json").read_text()) == fit.to_dict()
    assert (tmp_path / "fit.html").read_text() == fit.to_html()
    assert np.ravel(findings(fit)["at"]["force"]) == pytest.approx([fit(1), 0, 0, -fit(2)], rel=1e-3)
    assert capfd.readouterr() == ("", "")


def test_only_an_earlier_output_is_replaced_unless_forced(tmp_path):
    (path := tmp_path / "notes.json").write_text('{"fish": 40}')
    with pytest.raises(pairlaw.Error, match="not an earlier output of fit --json"):
        pairlaw.fit(X, dt=DT, json=path)
    assert path.read_text() == '{"fish": 40}'
    for force in [True, False]:
        assert pairlaw.fit(X, dt=DT, json=path, force=force).to_dict() == json.loads(path.read_text())


@pytest.mark.parametrize(
    ("options", "kind", "message"),
    [
        ({"cutof": 1}, TypeError, "no option 'cutof'. Is it 'cutoff'?"),
        ({"ids": False}, TypeError, "Is it 'no_ids'?"),
        ({"watch": print}, TypeError, "watch needs every or until"),
        ({"until": 5}, pairlaw.Error, "0.05 for 5%"),
        ({"no_ids": "no"}, TypeError, "no_ids takes True or False"),
        ({"species": False}, TypeError, "species takes a value"),
        ({"species": np.arange(40) % 2}, TypeError, "Give labels with the data"),
        ({"dt": -1}, pairlaw.Error, r"^--dt is -1\. Give a finite time greater than zero\.$"),
        ({"kt": 1}, pairlaw.Error, r"^--kt needs --equilibrium\. Add it, or give --nu\.$"),
        ({"coupling": "all"}, pairlaw.Error, "possible values: mean, sum"),
        ({"dt": "soon"}, pairlaw.Error, "invalid value 'soon' for '--dt'"),
        ({"nu": -1}, pairlaw.Error, "--nu is out of range"),
        ({"nu": 1, "equilibrium": True}, pairlaw.Error, "--nu cannot be used with --equilibrium"),
        ({"discrete": True, "continuous": True}, pairlaw.Error, "--discrete cannot be used with --continuous"),
        ({"order": 3}, pairlaw.Error, "Give 1 or 2"),
        ({"degree": 0}, pairlaw.Error, "Give 1, 2 or 3"),
        ({"cutoff": 0}, pairlaw.Error, "the cutoff is 0"),
        ({"partners": 1}, pairlaw.Error, "from 2 on"),
        ({"threads": 0}, pairlaw.Error, "--threads"),
        ({"box": (5, -1)}, pairlaw.Error, "side of -1"),
        ({"frames": slice(-5, None)}, pairlaw.Error, "counted from 0"),
        ({"frames": slice(5, 5)}, pairlaw.Error, "not a range of frames"),
        ({"walls": (1, 2, 3)}, pairlaw.Error, r"give \(low, high\)"),
        ({"walls": (2, 1)}, pairlaw.Error, "not a rectangle"),
        ({"columns": ["x", "y"]}, pairlaw.Error, "give a dict of roles"),
        ({"columns": {"size": "m"}}, pairlaw.Error, "'size=m' does not give a column a new role"),
        ({"at": [[1, np.nan]]}, pairlaw.Error, "--at: .*NaN"),
        ({"at": [[1, 2, 3]]}, pairlaw.Error, "--at has 3 axes"),
        ({"at": np.empty((0, 2))}, pairlaw.Error, "--at has no points"),
        ({"json": ""}, pairlaw.Error, "give the name of a file"),
        ({"json": "-"}, pairlaw.Error, "Name a file"),
    ],
)
def test_a_wrong_call_is_an_exception(options, kind, message):
    with pytest.raises(kind, match=message):
        pairlaw.fit(X, **options)


def test_warnings_and_doubts_point_at_the_call():
    with pytest.warns(pairlaw.Warning, match="time is counted in frames") as caught:
        fit = pairlaw.fit(X)
    assert [(str(one.message), one.filename) for one in caught] == [(line, __file__) for line in fit.warnings]
    with pytest.warns(pairlaw.Warning, match="the verdict is misfit: .*ν"):
        pairlaw.fit(X, dt=DT, nu=10 * NU)
