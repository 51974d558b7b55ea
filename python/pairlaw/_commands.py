"""The commands as functions."""

import json
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from . import _native
from ._call import Options, warn, words
from ._data import frame
from ._fit import Fit
from ._inputs import inputs
from ._sketch import Sketch


def fit(*data: object, **options: object) -> Fit:
    """Estimates the pair force φ(r).

    Each input has its own runs, and is one of these, or a list of them:

    - an array [frame, particle, axis] or [run, frame, particle, axis], with NaN or a mask where a particle is not seen
    - a list of frames [particle, axis], which may differ in length
    - a dict of arrays, such as `{"positions": x, "times": t, "species": kinds}`
    - a pandas or Polars DataFrame, or an AnnData object
    - a path, or a `Sketch`

    The options are those of `pairlaw fit --help`: `dt=0.1`, `no_ids=True`, `box=(10, 10)`, `frames=slice(100, None)`,
    `columns={"pos": ["u", "v"]}`, `lambda_=0.1`, `report="fit.html"`.
    """
    names, held = inputs(data)
    call = _call(names, held, options)
    with ExitStack() as stack:
        if not isinstance(points := options.get("at"), str | PathLike | None):
            options["at"] = path = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "at.npy"
            np.save(path, frame(points, "at"))
        result = Fit._of(*_native.fit([*words("fit", options), "--", *names], held, call), call)
    doubts = [f"the verdict is {result.verdict}: {' '.join(result.reasons)}"] if result.verdict != "good" else []
    warn(result.warnings + doubts)
    return result


@dataclass(frozen=True, repr=False)
class Inspection:
    """How data was understood. `data` and `warnings` are those of `pairlaw inspect --json`."""

    text: str
    data: dict[str, Any]
    warnings: list[str]

    def __repr__(self) -> str:
        return self.text + "".join(f"warning: {line}\n" for line in self.warnings)


def inspect(*data: object, **options: object) -> Inspection:
    """Says what `fit` would read, and how it understands that."""
    names, held = inputs(data)
    found, text = _native.inspect([*words("inspect", options), "--", *names], held)
    return Inspection(text, **json.loads(found))


def sketch(*data: object, **options: object) -> Sketch:
    """Only gathers the sums, to `merge` or `fit` later. With `frames`, it is a slice that joins its neighbours."""
    names, held = inputs(data)
    return Sketch._of(_native.sketch([*words("sketch", options), "--", *names], held))


def merge(*sketches: object) -> Sketch:
    """Joins sketches or their files, of separate runs or of slices of one run, into a new one."""
    names, held = inputs(sketches)
    if not all(isinstance(item, _native.Sketch) for item in held.values()):
        raise TypeError("only sketches can be merged. Make them with pairlaw.sketch.")
    return Sketch._of(_native.merge(names, held))


def _call(names: list[str], held: Mapping[str, object], options: Options) -> str:
    """As the report shows it."""
    shown = [name if name in held else repr(name) for name in names[:3]] + ["…"] * (len(names) > 3)
    return f"pairlaw.fit({', '.join(shown + [f'{keyword}={value!r}' for keyword, value in options.items()])})"
