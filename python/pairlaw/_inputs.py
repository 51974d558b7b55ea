"""What a command reads: paths as they are, and everything else under a name that stands for it."""

import os
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from . import _native
from ._data import Lent, is_array, lend

# The indices of one run: frame, particle and axis.
RUN = 3


def inputs(data: Iterable[Any]) -> tuple[list[str], dict[str, Lent | _native.Sketch]]:
    """The names, and what stands behind those that are no paths."""
    names, held, given = [], {}, list(separate(data))
    if not given:
        raise TypeError("there is no data. Give at least one input.")
    for number, item in enumerate(given, 1):
        if isinstance(item, str | os.PathLike):
            names.append(os.fsdecode(item))
            continue
        item = item._finished() if hasattr(item, "_finished") else item
        behind = item if isinstance(item, _native.Sketch) else lend(item)
        kind = behind.kind if isinstance(behind, Lent) else "sketch"
        names.append(f"<{kind} {number}>" if len(given) > 1 else f"<{kind}>")
        held[names[-1]] = behind
    return names, held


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
    if isinstance(item, np.ndarray) and item.dtype == object and item.ndim == 1:
        return _depth(list(item))
    return len(item.shape) if is_array(item) else RUN
