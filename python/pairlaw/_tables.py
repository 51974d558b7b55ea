"""Each part of a fit as columns of one length. A new part is a function of the fit's JSON, and a line in `PARTS`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ._agents import ForceMap
from ._trajectory import named

if TYPE_CHECKING:
    import pandas

Content = dict[str, Any]
Columns = dict[str, NDArray[Any]]


def to_pandas(columns: Mapping[str, NDArray[Any]]) -> pandas.DataFrame:
    import pandas

    return pandas.DataFrame(columns)


def _column(values: list[Any]) -> NDArray[Any]:
    """A number that is not known is NaN."""
    return np.array(values, float if None in values else None)


def _stacked(tables: Iterable[Columns]) -> Columns:
    filled = [table for table in tables if table]
    return {name: np.concatenate([table[name] for table in filled]) for name in (filled[0] if filled else ())}


def _pair(between: list[str] | None, rows: int) -> Columns:
    """What a `partner` does to a `species`."""
    return {"species": np.full(rows, between[0]), "partner": np.full(rows, between[1])} if between else {}


def _curve(table: Content | None) -> Columns:
    if not table:
        return {}
    rows = len(table["rho"])
    lists = {name: own for name, own in table.items() if name not in ("between", "centre") and isinstance(own, list)}
    columns = {name: _column(own) for name, own in lists.items() if len(own) == rows}
    return _pair(table.get("between"), rows) | columns


def _records(records: list[Content]) -> Columns:
    return {name: _column([record[name] for record in records]) for name in (records[0] if records else ())}


def _vectors(value: Any, low: Any, high: Any) -> Columns:
    """A force at some places, with its band."""
    parts = [("", value), ("_low", low), ("_high", high)]
    return {name + end: own for end, part in parts for name, own in named(np.array(part, float), "f").items()}


def _curves(name: str, fit: Content) -> Columns:
    return _stacked(map(_curve, fit[name]))


def _constants(fit: Content) -> Columns:
    estimates = {name: own for name, own in fit.items() if isinstance(own, dict) and own.keys() >= {"value", "sd"}}
    estimates |= {f"nu of {own['species']}": own for own in fit["nu_by_species"]}
    estimates |= {f"drive {name}": fit["drive"][name] for name in ("speed", "persistence") if fit["drive"]}
    estimates |= {name: {"value": fit["model"][name], "sd": None} for name in ("kt", "cutoff", "speed")}
    estimates |= {"coulomb": fit["coulomb"]["strength"]} if fit["coulomb"] else {}
    known = {name: own for name, own in estimates.items() if own["value"] is not None}
    return _records([{"name": name, "value": own["value"], "sd": own["sd"]} for name, own in known.items()])


def _charges(fit: Content) -> Columns:
    charges = fit["coulomb"]["charges"] if fit["coulomb"] else []
    return _records([{name: value for name, value in own.items() if value is not None} for own in charges])


def _confinement(fit: Content) -> Columns:
    match fit["confinement"]:
        case {"kind": "drift", "velocity": velocity}:
            return _vectors(*([velocity[part]] for part in ("value", "low", "high")))
        case {"kind": "general", "points": points, "force": force}:
            bands = ([own[part] for own in force] for part in ("value", "low", "high"))
            return named(np.array(points, float)) | _vectors(*bands)
        case radial:
            return _curve(radial)


def _landscape(own: Content) -> Columns:
    banded = {"potential": own["potential"], "growth": own["growth"], "fx": own["force"][0], "fy": own["force"][1]}
    ends = {"value": "", "low": "_low", "high": "_high"}
    columns = {name + end: np.array(part[edge], float) for name, part in banded.items() for edge, end in ends.items()}
    species = {"species": np.full(len(own["times"]), own["species"])} if own["species"] else {}
    return species | {"time": np.array(own["times"], float)} | named(np.array(own["points"], float)) | columns


def _at(fit: Content) -> Columns:
    if not (at := fit["at"]) or not at["points"]:
        return {}
    pairs = _stacked(_pair(between, 1) for between in at["between"])
    forces = _vectors(at["force"], at["low"], at["high"])
    return pairs | named(np.array(at["points"], float)) | forces | {"observed": np.array(at["observed"])}


def _force_map(fit: Content) -> Columns:
    if not fit["force_map"]:
        return {}
    own = ForceMap.of(fit["force_map"])
    ahead, aside = np.meshgrid(*((edges[1:] + edges[:-1]) / 2 for edges in (own.ahead, own.aside)), indexing="ij")
    grids = {name: getattr(own, name) for name in ("speeding", "speeding_sd", "turning", "turning_sd")}
    return {name: grid.ravel() for name, grid in ({"ahead": ahead, "aside": aside} | grids).items()}


def _spectrum(fit: Content) -> Columns:
    own = fit["spectrum"]
    lists = {"weighted": own["weighted"], "unweighted": own["unweighted"], "noise": own["noise"]}
    lists |= {"picard_weighted": own["picard"][0], "picard_unweighted": own["picard"][1]}
    rows = max(map(len, lists.values()))
    return {name: _column(own + [None] * (rows - len(own))) for name, own in lists.items() if rows}


def _eigenfunctions(fit: Content) -> Columns:
    points, tables = np.array(fit["diagnostics"]["points"], float), []
    for mode, values in enumerate(np.array(own, float) for own in fit["diagnostics"]["eigenfunctions"]):
        general = named(points) | named(values, "f")
        radial = {"r": points[:, 0], "value": values[:, 0]}
        tables.append({"mode": np.full(len(points), mode)} | (general if fit["model"]["general"] else radial))
    return _stacked(tables)


def _residuals(fit: Content) -> Columns:
    frames, modes = fit["diagnostics"]["frames"], enumerate(fit["diagnostics"]["residuals"])
    rows = ((mode, frame, value) for mode, own in modes for frame, value in zip(frames, own, strict=True))
    return _records([dict(zip(("mode", "frame", "residual"), row, strict=True)) for row in rows])


def _l_curve(fit: Content) -> Columns:
    names = ("rank" if fit["solver"]["method"] == "tsvd" else "lambda", "residual", "norm")
    return _records([dict(zip(names, point, strict=True)) for point in fit["solver"]["l_curve"]])


def _hypothesis(fit: Content) -> Columns:
    tests = (whole["kernels"] or [whole]) if (whole := fit["hypothesis"]) else []
    plain = ({name: value for name, value in own.items() if name not in ("between", "kernels")} for own in tests)
    return _stacked(_pair(own["between"], 1) | _records([record]) for own, record in zip(tests, plain, strict=True))


PARTS: dict[str, Callable[[Content], Columns]] = {
    "force": partial(_curves, "kernels"),
    "alignment": partial(_curves, "alignment"),
    "propulsion": lambda fit: _curve(fit["propulsion"]),
    "force_map": _force_map,
    "confinement": _confinement,
    "landscape": lambda fit: _stacked(map(_landscape, fit["course"]["landscapes"] if fit["course"] else [])),
    "experiments": lambda fit: _records(fit["course"]["experiments"] if fit["course"] else []),
    "constants": _constants,
    "charges": _charges,
    "at": _at,
    "compared": lambda fit: _records(fit["compared"]),
    "allowances": lambda fit: _records(fit["allowances"]),
    "hypothesis": _hypothesis,
    "spectrum": _spectrum,
    "eigenfunctions": _eigenfunctions,
    "residuals": _residuals,
    "l_curve": _l_curve,
}
