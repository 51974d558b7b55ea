"""The keywords of the public functions. They are the command's options, and `pairlaw fit --help` says what each means.

A value may also be the command's text for it, and `None` is the default. `python/src/keywords.rs` puts each in its job.
"""

import difflib
import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypedDict, TypeVar, get_args

import numpy as np
from numpy.typing import ArrayLike

from ._data import frame

Flag = bool | None
Number = float | str | None
Count = int | str | None
File = str | os.PathLike[str] | None
Column = str | int
Ends = Sequence[float | None]
Numbers = Sequence[float] | Number
# One formula, or one for each pair of species.
Laws = str | Sequence[str] | Mapping[tuple[object, object], str] | None
Rectangle = Ends | Sequence[Ends] | str | None


class InputOptions(TypedDict, total=False):
    dt: Number
    timestep: Number
    frames: slice | str | None
    columns: Mapping[str, Column | Sequence[Column]] | str | None
    species: Column | None
    no_ids: Flag
    box: Numbers
    density: Numbers
    topology: File
    centres: Flag
    equilibrium: Flag


class GatherOptions(InputOptions, total=False):
    no_forces: Flag
    independent: Flag
    growth: Flag
    kernel: Literal["radial", "general"] | None
    confinement: Literal["none", "drift", "radial", "general"] | None
    coupling: Literal["mean", "sum", "neighbours"] | None
    cutoff: Number
    order: Literal[1, 2] | None
    discrete: Flag
    continuous: Flag
    walls: Rectangle
    window: Rectangle
    centre: Numbers
    auto: Flag
    alignment: Flag
    propulsion: Flag
    nearest: Count
    view: Number
    partners: Count
    seed: Count
    checkpoint: File
    threads: Count


class FitOptions(GatherOptions, total=False):
    nu: Number
    kt: Number
    temperature: Number
    units: Literal["lj", "real", "metal", "si", "cgs", "electron", "micro", "nano", "gromacs", "mdanalysis"] | None
    every: Count
    until: Number
    method: Literal["auto", "lstsq", "tikhonov", "tsvd"] | None
    norm: Literal["l2", "weighted", "h1", "rkhs"] | None
    lambda_: Number
    rank: Count
    basis: Literal["spline", "constant", "polynomial", "eigen"] | None
    degree: Literal[1, 2, 3] | None
    size: Count
    knots: Literal["uniform", "quantile"] | None
    hypothesis: str | None
    known: Sequence[str | os.PathLike[str]] | File
    at: ArrayLike | File
    arrays: File
    json: File
    csv: File
    report: File
    lammps_table: File
    gromacs_table: File
    hoomd_table: File
    force: Flag


class InspectOptions(InputOptions, total=False):
    json: File
    force: Flag


class MergeOptions(TypedDict, total=False):
    output: File
    force: Flag


class SketchOptions(GatherOptions, MergeOptions, total=False):
    pass


class CheckOptions(InspectOptions, total=False):
    repeats: Count
    seed: Count
    threads: Count


class PredictOptions(InputOptions, MergeOptions, total=False):
    model_only: Flag
    seed: Count
    threads: Count


class SimulateOptions(TypedDict, total=False):
    phi: Laws
    nu: Number
    coupling: Literal["mean", "sum", "neighbours"] | None
    counts_self: Flag
    cutoff: Number
    drift: Numbers
    confinement: str | None
    centre: Numbers
    order: Literal[1, 2] | None
    friction: Number
    discrete: Flag
    continuous: Flag
    walls: Rectangle
    alignment: Laws
    propulsion: str | None
    constant_speed: Number
    drive: tuple[float, float] | str | None
    fixed_length: Flag
    nearest: Count
    view: Number
    particles: Count
    dimension: Count
    species: Mapping[str, int] | str | None
    box: Numbers
    tilt: Numbers
    start: object
    clump: Sequence[tuple[Sequence[float], float] | str] | str | None
    speed: Number
    dt: Number
    frames: Count
    runs: Count
    warmup: Count
    substeps: Count
    independent: Flag
    population: Count
    window: Rectangle
    localisation: Number
    missed: Number
    format: Literal["csv", "xyz"] | None
    force: Flag
    seed: Count
    threads: Count


class Attributes(TypedDict, total=False):
    """What `Sketch.push` takes for each particle. At run time, the library's own table decides."""

    velocities: ArrayLike | None
    forces: ArrayLike | None
    weights: ArrayLike | None
    charges: ArrayLike | None
    molecules: ArrayLike | None
    masses: ArrayLike | None


Function = TypeVar("Function", bound=Callable[..., Any])


def spelt_out(function: Function) -> Function:
    """Lets `help`, notebooks and `inspect.signature` show each keyword of `**options: Unpack[…]`, as editors do."""
    signature = inspect.signature(function)
    *others, options = signature.parameters.values()
    (table,) = get_args(options.annotation)
    keywords = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in table.__annotations__.items()
    ]
    function.__dict__["__signature__"] = signature.replace(parameters=others + keywords)
    return function


def checked(command: str, table: type, options: Mapping[str, object]) -> dict[str, Any]:
    """The options as plain values, which later changes to the caller's own do not reach and any release can unpickle."""
    known, found = table.__annotations__, {}
    for keyword, value in options.items():
        if keyword not in known:
            raise no_option(command, keyword, list(known))
        is_flag = known[keyword] == Flag
        if value is not None and is_flag != isinstance(value, bool | np.bool_):
            raise TypeError(f"{keyword} takes {'' if is_flag else 'a value, not '}True or False.")
        if keyword == "species" and table is not SimulateOptions and not isinstance(value, Column | None):
            raise TypeError('species names a column. Give labels with the data: {"positions": x, "species": labels}.')
        is_points = keyword == "at" and not isinstance(value, str | os.PathLike | None)
        found[keyword] = frame(value, "at") if is_points else _plain(value)
    return found


def no_option(command: str, keyword: str, known: list[str]) -> TypeError:
    close = difflib.get_close_matches(keyword, known, 1)
    hint = f"Is it '{close[0]}'?" if close else f"There are {', '.join(sorted(known))}."
    is_for_fit = keyword in FitOptions.__annotations__ and keyword not in SketchOptions.__annotations__
    return TypeError(f"{command} has no option '{keyword}'. {'Give it to fit.' if is_for_fit else hint}")


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, slice):
        return slice(*map(_plain, (value.start, value.stop, value.step)))
    if isinstance(value, Mapping):
        return {key if isinstance(key, tuple) else str(key): _plain(own) for key, own in value.items()}
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, Sequence) and not isinstance(value, str | bytes):
        return [_plain(item) for item in value]
    return value if value is None or type(value) in (bool, int, float) else str(value)
