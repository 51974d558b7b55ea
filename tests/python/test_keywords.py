"""The keywords are real, and are the options of the command."""

import inspect
import re
import subprocess
from typing import Literal, get_args, get_origin

import numpy as np
import pytest
from world import COMMAND, DT, command, findings, swarm, table

import pairlaw
import pairlaw.dask

pytestmark = pytest.mark.filterwarnings("ignore::pairlaw.Warning")
X = swarm()


def keywords(function):
    parameters = inspect.signature(function).parameters.values()
    assert all(one.kind != one.VAR_KEYWORD for one in parameters)
    return {one.name: one.annotation for one in parameters if one.kind == one.KEYWORD_ONLY}


def options(name):
    """Whether each long option of a command takes a value, by its name in Python."""
    text = subprocess.run([COMMAND, name, "-h"], capture_output=True, text=True, check=True).stdout
    found = re.findall(r"^  (?:-\w,|   ) --([\w-]+)( <)?", text, re.MULTILINE)
    return {{"lambda": "lambda_"}.get(name, name.replace("-", "_")): bool(value) for name, value in found}


@pytest.mark.parametrize(
    ("function", "name", "left_out", "added"),
    [
        (pairlaw.fit, "fit", [], {"watch": True}),
        (pairlaw.inspect, "inspect", [], {}),
        (pairlaw.sketch, "sketch", [], {}),
        (pairlaw.merge, "merge", [], {}),
        (pairlaw.simulate, "simulate", [], {}),
        (pairlaw.Fit.simulate, "simulate", ["output"], {}),
        (pairlaw.check, "check", [], {}),
        (pairlaw.Fit.check, "check", [], {}),
        (pairlaw.Sketch, "sketch", ["output", "force"], {}),
        (pairlaw.dask.sketch, "sketch", ["output", "force"], {"slices": True}),
    ],
)
def test_the_keywords_agree_with_the_command(function, name, left_out, added):
    theirs = {option: takes for option, takes in options(name).items() if option not in ["help", *left_out]}
    assert {keyword: kind != bool | None for keyword, kind in keywords(function).items()} == theirs | added


def test_every_keyword_reaches_its_job():
    """The extension refuses a keyword that it does not take, even at its default."""
    for function, data in [
        (pairlaw.fit, [X]),
        (pairlaw.inspect, [X]),
        (pairlaw.sketch, [X]),
        (pairlaw.merge, [pairlaw.sketch(X)]),
        (pairlaw.Sketch, []),
        (pairlaw.simulate, ["cubic"]),
        (pairlaw.check, [pairlaw.fit(X), X]),
    ]:
        function(*data, **dict.fromkeys(keywords(function)))
    with pytest.raises(TypeError, match="no option 'nu'"):
        pairlaw._native.Recorder({"nu": None})


def test_the_choices_in_the_types_are_those_that_are_accepted():
    kinds = {keyword: get_args(kind)[0] for keyword, kind in keywords(pairlaw.fit).items()}
    named = {keyword: set(get_args(kind)) for keyword, kind in kinds.items() if get_origin(kind) is Literal}
    assert "coupling" in named
    for keyword in named.keys() - {"order", "degree"}:
        with pytest.raises(pairlaw.Error) as refusal:
            pairlaw.fit(X, **{keyword: "other"})
        accepted = set(re.findall(r"\w+", str(refusal.value).split("possible values:")[1]))
        assert accepted - {"neighbors"} == named[keyword]


def test_push_shows_every_attribute():
    assert keywords(pairlaw.Sketch.push).keys() == {"ids", "species", "corners", "tilt", *pairlaw._native.attributes()}


def test_a_column_may_have_any_name():
    names = {"step": "t=0, 1, …", "id": "--id", "x": "CD4+", "y": "CD8+"}
    rows = table(X).rename(columns=names).assign(**{"a=b,c+": "one"})
    columns = {"time": names["step"], "id": names["id"], "pos": ["CD4+", "CD8+"]}
    fit = pairlaw.fit(rows, dt=DT, columns=columns, species="a=b,c+")
    assert findings(fit) == findings(pairlaw.fit(X, dt=DT))
    assert pairlaw.inspect(rows, columns=columns | {"pos": "CD4+"}).data["dimension"] == 1


def test_a_file_may_be_named_like_data_in_memory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table(swarm(1, frames=7)).to_csv("<array 1>", index=False)
    assert pairlaw.inspect(X, "<array 1>").data["frames"] == 67


def test_any_value_may_be_the_text_of_the_command(tmp_path):
    table(X).to_csv(path := tmp_path / "x.csv", index=False)
    np.save(points := tmp_path / "at.npy", [[1.0, 0.5]])
    texts = {
        "dt": "0.01",
        "frames": "5::2",
        "columns": "time=step,pos=x+y",
        "species": "none",
        "box": "30,inf",
        "walls": ":,-9:9",
        "coupling": "mean",
        "cutoff": "5",
        "order": "1",
        "partners": "all",
        "seed": "3",
        "nu": "5e-2",
        "method": "tsvd",
        "norm": "l2",
        "rank": "3",
        "basis": "spline",
        "degree": "2",
        "size": "8",
        "knots": "uniform",
        "at": str(points),
    }
    expected = command("fit", path, *(f"--{name}={text}" for name, text in texts.items()))
    assert pairlaw.fit(path, **texts).to_dict() == expected
    assert pairlaw.fit(path, **texts | {"at": np.load(points), "box": np.array([30, np.inf])}).to_dict() == expected


def test_known_parts_add_up():
    assert findings(pairlaw.fit(X, dt=DT, known=["r/4", "r/4"])) == findings(pairlaw.fit(X, dt=DT, known="r/2"))
