"""What a job reads: paths, data in memory, and sketches."""

import os
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from . import _native
from ._atoms import is_atoms, is_selection
from ._data import Lent, is_array, lend
from ._frames import Frames, stream
from ._trajectory import Trajectory

# The indices of one run: frame, particle and axis.
RUN = 3

# A path; or the name that messages give to something in memory, and that thing.
Input = str | tuple[str, Lent | Frames | _native.Sketch]


def inputs(data: Iterable[Any]) -> list[Input]:
    given = list(separate(data))
    if not given:
        raise TypeError("there is no data. Give at least one input.")
    return [_input(item, f" {number}" if len(given) > 1 else "") for number, item in enumerate(given, 1)]


def _input(item: Any, number: str) -> Input:
    if isinstance(item, str | os.PathLike):
        return os.fsdecode(item)
    if hasattr(item, "_finished"):
        return f"<sketch{number}>", item._finished()
    lent: Lent | Frames | None
    if isinstance(item, Trajectory):
        lent = item._stream()
    elif is_selection(item) or is_atoms(item) or (isinstance(item, list | tuple) and any(map(is_atoms, item[:1]))):
        lent = stream(item)
    elif (lent := lend(item)) is None:
        if not isinstance(item, Iterable):
            raise TypeError(
                f"a {type(item).__name__} cannot be read. Give an array, a table, a list or a generator of frames, or a "
                "path. help(pairlaw.fit) lists all kinds."
            )
        lent = stream(item)
    return f"<{lent.kind}{number}>", lent


def separate(data: Iterable[Any]) -> Iterator[Any]:
    """A list of frames is one input, and a list of anything larger is several."""
    for item in data:
        if isinstance(item, list | tuple) and _depth(item) > RUN:
            yield from separate(item)
        else:
            yield item


def _depth(item: Any) -> int:
    if isinstance(item, list | tuple):
        return 1 + next((_depth(inner) for inner in item if not isinstance(inner, list | tuple) or inner), 0)
    if item is None or isinstance(item, int | float):
        return 0
    if is_atoms(item):
        return RUN - 1
    if isinstance(item, np.ndarray) and item.dtype == object and item.ndim == 1:
        return _depth(list(item))
    return len(item.shape) if is_array(item) else RUN
