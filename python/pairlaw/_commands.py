"""The commands as functions."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Unpack

from . import _native
from ._fit import Fit
from ._inputs import Input, inputs
from ._options import FitOptions, InspectOptions, MergeOptions, SketchOptions, checked, spelt_out
from ._sketch import Sketch
from ._warning import warn

# The report names no more inputs than these.
NAMED = 3


@spelt_out
def fit(*data: object, watch: Callable[[Fit], object] | None = None, **options: Unpack[FitOptions]) -> Fit:
    """Estimates the pair force φ(r).

    Each input has its own runs, and is one of these, or a list of them:

    - an array [frame, particle, axis] or [run, frame, particle, axis], with NaN or a mask where a particle is not seen
    - a list of frames [particle, axis], which may differ in length
    - a dict of arrays, such as `{"positions": x, "times": t, "species": kinds}`
    - a pandas or Polars DataFrame, an AnnData or xarray object, or Mesa's DataCollector
    - an MDAnalysis Universe or selection, or ASE's Atoms or a list of them
    - a generator of frames, each an array or a dict with the keywords of `Sketch.push`
    - a path, a `Sketch` or a `Trajectory`

    The options are those of `pairlaw fit --help`: `dt=0.1`, `no_ids=True`, `box=(10, 10)`, `frames=slice(100, None)`,
    `columns={"pos": ["u", "v"]}`, `lambda_=0.1`, `report="fit.html"`.

    With `every` or `until`, fits are made while the frames are read, and `watch` is called with each.
    """
    plain = checked("fit", FitOptions, options)
    if watch is not None and plain.get("every") is None and plain.get("until") is None:
        raise TypeError("watch needs every or until, which say when to look.")
    given = inputs(data)
    call = _call(given, options)
    result = Fit._of(*_native.fit(given, plain, call, lambda own: watch and watch(Fit._of(own, None, call))), call)
    doubts = [f"the verdict is {result.verdict}: {' '.join(result.reasons)}"] if result.verdict != "good" else []
    warn(result.warnings + doubts)
    return result


@dataclass(frozen=True, repr=False)
class Inspection:
    """How data was understood. `data`, `extent` and `warnings` are those of `pairlaw inspect --json`."""

    text: str
    data: dict[str, Any]
    warnings: list[str]
    extent: dict[str, Any] | None

    def __repr__(self) -> str:
        return self.text + "".join(f"warning: {line}\n" for line in self.warnings)


@spelt_out
def inspect(*data: object, **options: Unpack[InspectOptions]) -> Inspection:
    """Says what `fit` would read, and how it understands that."""
    found, text = _native.inspect(inputs(data), checked("inspect", InspectOptions, options))
    return Inspection(text, **json.loads(found))


@spelt_out
def sketch(*data: object, **options: Unpack[SketchOptions]) -> Sketch:
    """Only gathers the sums, to `merge` or `fit` later. With `frames`, it is a slice that joins its neighbours."""
    return Sketch._of(_native.sketch(inputs(data), checked("sketch", SketchOptions, options)))


@spelt_out
def merge(*sketches: object, **options: Unpack[MergeOptions]) -> Sketch:
    """Joins sketches or their files, of separate runs or of slices of one run, into a new one."""
    given = inputs(sketches)
    if any(isinstance(item, tuple) and not isinstance(item[1], _native.Sketch) for item in given):
        raise TypeError("only sketches can be merged. Make them with pairlaw.sketch.")
    return Sketch._of(_native.merge(given, checked("merge", MergeOptions, options)))


def _call(given: list[Input], options: Mapping[str, object]) -> str:
    """As the report shows it."""
    shown = [repr(item) if isinstance(item, str) else item[0] for item in given[:NAMED]] + ["…"] * (len(given) > NAMED)
    return f"pairlaw.fit({', '.join(shown + [f'{keyword}={value!r}' for keyword, value in options.items()])})"
