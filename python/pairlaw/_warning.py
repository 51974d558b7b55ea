"""Warnings, which point at the user's own line."""

import sys
import warnings
from collections.abc import Iterable


class Warning(UserWarning):
    """Something was left out or assumed, or the verdict is not `good`."""


def warn(lines: Iterable[str]) -> None:
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    for line in lines:
        warnings.warn(line, Warning, stacklevel=level)
