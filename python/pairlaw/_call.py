"""A call in Python as the words of a command line, so that the command's own parser checks the options."""

import difflib
import os
import warnings
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

import numpy as np

from . import _native

Options = Mapping[str, object]


class Warning(UserWarning):
    """Something was left out or assumed, or the verdict is not `good`."""


def warn(lines: Iterable[str]) -> None:
    """For a public function, to warn at its caller."""
    for line in lines:
        warnings.warn(line, Warning, stacklevel=3)


def words(command: str, options: Options) -> list[str]:
    known, found = keywords(command), []
    for keyword, value in options.items():
        if keyword not in known:
            raise TypeError(f"{command} has no option '{keyword}'. {_hint(keyword, known)}")
        option, takes_value = known[keyword]
        if value is None:
            continue
        if takes_value == isinstance(value, bool | np.bool_):
            raise TypeError(f"{keyword} takes {'a value, not ' if takes_value else ''}True or False.")
        if keyword == "species" and not isinstance(value, str | int):
            raise TypeError('species names a column. Give labels with the data: {"positions": x, "species": labels}.')
        if takes_value:
            spelt = text(value)
            # One pair of ends stands for all axes.
            is_pair = keyword in ("walls", "window") and ":" not in spelt
            found.append(f"{option}={spelt.replace(',', ':') if is_pair else spelt}")
        elif value:
            found.append(option)
    if any(word.endswith("=-") for word in found):
        raise _native.Error("- stands for the terminal. Name a file, or use the result.")
    return found


@cache
def keywords(command: str) -> dict[str, tuple[str, bool]]:
    options = _native.options(command)
    # It prints to the terminal. A Sketch gives the fit so far.
    options.pop("every", None)
    spelt = {"lambda": "lambda_"}
    return {spelt.get(name, name).replace("-", "_"): (f"--{name}", takes) for name, takes in options.items()}


def _hint(keyword: str, known: Iterable[str]) -> str:
    if keyword in keywords("fit"):
        return "Give it to fit."
    close = difflib.get_close_matches(keyword, known, 1)
    return f"Is it '{close[0]}'?" if close else f"There are {', '.join(sorted(known))}."


def text(value: Any, separators: str = ",:") -> str:
    """`[1, 2]` is `1,2`; `[(0, 1), (0, 2)]` is `0:1,0:2`; `{"pos": ["x", "y"]}` is `pos=x+y`."""
    if isinstance(value, slice):
        return text([value.start, value.stop, value.step], ":")
    if isinstance(value, Mapping):
        return ",".join(f"{role}={text(names, '+')}" for role, names in value.items())
    if isinstance(value, np.ndarray):
        return text(value.tolist(), separators)
    if isinstance(value, list | tuple) and separators:
        return separators[0].join(text(item, separators[1:]) for item in value)
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    return "" if value is None else str(value)
