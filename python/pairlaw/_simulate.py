"""Running a model: `simulate`, and `check`, which compares that with the data."""

import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Unpack, overload

import numpy as np

from . import _native
from ._data import Floats, is_array
from ._inputs import inputs
from ._options import CheckOptions, File, SimulateOptions, checked, spelt_out
from ._tables import to_pandas
from ._trajectory import Trajectory
from ._warning import warn

if TYPE_CHECKING:
    import pandas

    from ._fit import Fit

# What messages call a fit that has no file.
HELD = "<fit>"


@overload
def simulate(
    model: "Fit | File" = None, /, *, output: None = None, **options: Unpack[SimulateOptions]
) -> Trajectory: ...
@overload
def simulate(
    model: "Fit | File" = None, /, *, output: str | os.PathLike[str], **options: Unpack[SimulateOptions]
) -> None: ...
@spelt_out
def simulate(
    model: "Fit | File" = None, /, *, output: File = None, **options: Unpack[SimulateOptions]
) -> Trajectory | None:
    """Runs a model: a `Fit` or its JSON file, an example such as `"cubic"`, or a formula such as `phi="r - 1/r"`.

    The options are those of `pairlaw simulate --help`. `start` may also be an array [particle, axis], or any data that
    `fit` takes, whose first frame is used. With `output`, the frames go to that file as they come, and none is kept.
    """
    start = options.get("start")
    is_held = not isinstance(start, str | os.PathLike | None)
    plain = checked("simulate", SimulateOptions, {**options, "start": "<start>" if is_held else start})
    threads = {"threads": plain.pop("threads", None)}
    if output == "-":
        raise _native.Error("- stands for the terminal. Name a file, or use the result.")
    words = [word for name, value in plain.items() for word in _words(name, value)]
    words += [] if output is None else [f"--output={os.fsdecode(output)}"]
    path, held = (None, None) if model is None else held_or_saved(model)
    given = inputs([_as_run(start)])[:1] if is_held else []
    found, warnings = _native.simulate(words + (["--", path] if path else []), held, given, threads)
    warn(warnings)
    return None if found is None else Trajectory._of(found, options.get("runs") is not None)


class Comparison(NamedTuple):
    """How far the data lie from the mean of the simulations."""

    found: float
    typical: float
    """The median for data that the fitted model made."""
    limit: float
    """The most that counts as agreement."""


@dataclass(frozen=True, repr=False)
class Check:
    """Simulations of a fit, beside the data. Print it for the command's text."""

    _json: str
    _text: str

    @property
    def verdict(self) -> Literal["agrees", "inconclusive", "differs"]:
        """`inconclusive` if they differ, but the data were made in a way that cannot be simulated in full."""
        verdict: Literal["agrees", "inconclusive", "differs"] = self.to_dict()["verdict"]
        return verdict

    @property
    def comparisons(self) -> dict[str, Comparison]:
        """`distance` and `free_energy`; and where they apply, `strength`, `polarisation` and `speed`."""
        found = self.to_dict().items()
        return {name: Comparison(**own) for name, own in found if isinstance(own, dict) and own["found"] is not None}

    @property
    def warnings(self) -> list[str]:
        """What was left out or assumed."""
        return list(self.to_dict()["warnings"])

    def to_arrays(self) -> dict[str, Floats]:
        """A row for each stretch of time. A name that begins with `repeat_` is of the simulations.

        For a time course, a row for each time that was left out, with the Wasserstein distances of its predictions.
        """
        stages = self.to_dict()["stages"] or self.to_dict()["held_out"]
        columns: dict[str, Floats] = {}
        for name, first in stages[0].items() if stages else ():
            values = np.array([stage[name] for stage in stages], float)
            if isinstance(first, list):
                columns |= {name: values[:, 0], f"repeat_{name}": values[:, 1]}
            elif first is not None:
                columns[name] = values
        return columns

    def to_pandas(self) -> "pandas.DataFrame":
        """The same as a table."""
        return to_pandas(self.to_arrays())

    def to_dict(self) -> dict[str, Any]:
        """What `pairlaw check --json` writes."""
        return dict(json.loads(self._json))

    def __repr__(self) -> str:
        return self._text


@spelt_out
def check(fit: "Fit | str | os.PathLike[str]", /, *data: object, **options: Unpack[CheckOptions]) -> Check:
    """Simulates a fit from the first frame of the data, and compares the two. Read the data as for the fit."""
    found, text, warnings = _native.check(*held_or_saved(fit), inputs(data), checked("check", CheckOptions, options))
    result = Check(found, text)
    warn(warnings + [f"the verdict is {result.verdict}"] * (result.verdict != "agrees"))
    return result


def held_or_saved(model: object) -> tuple[str, _native.Fit | None]:
    """Its path or name, and the fit if that is at hand."""
    if isinstance(model, str | os.PathLike):
        return os.fsdecode(model), None
    if not hasattr(model, "_fit"):
        raise TypeError(f"a {type(model).__name__} is no model. Give a Fit, or the path of its JSON.")
    return HELD, model._fit


def _as_run(start: Any) -> Any:
    """A bare frame is a run of one."""
    is_listed = isinstance(start, list | tuple) and all(np.ndim(row) == 1 for row in start)
    return [start] if is_listed or (is_array(start) and len(start.shape) == 2) else start


def _words(name: str, value: Any) -> Iterator[str]:
    """An option as the command spells it."""
    option = "--" + name.replace("_", "-")
    if isinstance(value, bool):
        yield from [option] * value
    elif value is not None:
        yield from (f"{option}={text}" for text in _texts(name, value))


def _texts(name: str, value: Any) -> list[str]:
    def joined(parts: Any, mark: str = ",") -> str:
        if isinstance(parts, list | tuple):
            return mark.join("" if part is None else str(part) for part in parts)
        return str(parts)

    if isinstance(value, Mapping):
        return [f"{joined(key)}{'=' if name == 'species' else ':'}{own}" for key, own in value.items()]
    if not isinstance(value, list):
        return [str(value)]
    if name in ("walls", "window"):
        return [joined([joined(ends, ":") for ends in (value if isinstance(value[0], list) else [value])])]
    if name == "clump":
        return [own if isinstance(own, str) else ":".join(map(joined, own)) for own in value]
    return list(map(str, value)) if name in ("phi", "alignment") else [joined(value)]
