"""The curves of a fit, each as a table and as a function. What is not known is NaN."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._data import Floats, floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, kw_only=True)
class Curve(ABC):
    LABELS: ClassVar[tuple[str, str, str]]
    """Its symbol, and the labels of the two axes."""

    low: Floats = field(repr=False)
    """With `high`, the pointwise 95% band."""
    high: Floats = field(repr=False)
    rho: Floats = field(repr=False)
    """The density of the pair distances, or of the speeds."""
    observed: NDArray[np.bool_] = field(repr=False)
    """False where too few of them lie to say anything."""

    def __call__(self, r: ArrayLike) -> Floats:
        """Its value at any distances, or speeds; NaN outside those seen."""
        return self._interpolate(self._table()[1], r)

    def band(self, r: ArrayLike) -> tuple[Floats, Floats]:
        """The lower and the upper edge of the 95% band at any distances, or speeds."""
        return self._interpolate(self.low, r), self._interpolate(self.high, r)

    @abstractmethod
    def _table(self) -> tuple[Floats, Floats]: ...

    def _interpolate(self, values: Floats, r: ArrayLike) -> Floats:
        return np.interp(floats(r), self._table()[0], values, left=np.nan, right=np.nan)


@dataclass(frozen=True, eq=False)
class Kernel(Curve):
    """φ(r) as a table, and as a function. Positive attracts."""

    LABELS = "φ", "distance r", "φ(r), positive attracts"

    between: tuple[str, str] | None
    """`(A, B)` is what a B does to an A."""
    r: Floats = field(repr=False)
    phi: Floats = field(repr=False)
    potential: Floats = field(repr=False)
    """The integral of φ that is zero at the last distance."""
    potential_low: Floats = field(repr=False)
    """With `potential_high`, its 95% band."""
    potential_high: Floats = field(repr=False)

    def _table(self) -> tuple[Floats, Floats]:
        return self.r, self.phi

    def _potential(self) -> Potential:
        band = {"low": self.potential_low, "high": self.potential_high, "rho": self.rho}
        return Potential(self.between, self.r, self.potential, observed=self.observed, **band)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A pickle of an earlier release has no band on the potential."""
        self.__dict__.update(dict.fromkeys(["potential_low", "potential_high"], state["r"] * np.nan) | state)


@dataclass(frozen=True, eq=False)
class Potential(Curve):
    """That of a kernel, to be drawn."""

    LABELS = "Ψ", "distance r", "potential Ψ(r)"

    between: tuple[str, str] | None
    r: Floats
    potential: Floats

    def _table(self) -> tuple[Floats, Floats]:
        return self.r, self.potential


@dataclass(frozen=True, eq=False)
class Alignment(Curve):
    """ψ(r), in the term w Σ ψ(r)(v_j − v_i). It is a rate, and positive makes the velocities alike."""

    LABELS = "ψ", "distance r", "ψ(r), positive aligns"

    between: tuple[str, str] | None
    """`(A, B)` is what a B does to an A."""
    r: Floats = field(repr=False)
    psi: Floats = field(repr=False)

    def _table(self) -> tuple[Floats, Floats]:
        return self.r, self.psi


@dataclass(frozen=True, eq=False)
class Propulsion(Curve):
    """f(|v|), the acceleration along the velocity. Positive speeds up."""

    LABELS = "f", "speed |v|", "f(|v|), positive speeds up"

    speed: Floats = field(repr=False)
    value: Floats = field(repr=False)

    def _table(self) -> tuple[Floats, Floats]:
        return self.speed, self.value


Kind = TypeVar("Kind", bound=Curve)


def read(kind: type[Kind], table: dict[str, Any]) -> Kind:
    """From its part of the JSON."""

    def column(name: str) -> Any:
        if name == "between":
            return table[name] and tuple(table[name])
        # The fits of earlier releases have no band on the potential.
        return np.array(table[name] or [None] * len(table["rho"]), bool if name == "observed" else float)

    return kind(**{own.name: column(own.name) for own in fields(kind)})


def draw(curves: Sequence[Curve], ax: Axes, units: dict[str, str] | None) -> None:
    """Curves of one kind, each with its band, where it was observed."""
    symbol, across, up = curves[0].LABELS
    if units and (unit := {"φ": "phi", "Ψ": "potential"}.get(symbol)):
        across, up = f"{across} in {units['r']}", up.replace("(r)", f"(r) in {units[unit]}")
    ax.axhline(0, color="grey", linewidth=0.5)
    for curve in curves:
        (x, values), between = curve._table(), getattr(curve, "between", None)
        values, low, high = np.where(curve.observed, [values, curve.low, curve.high], np.nan)
        (line,) = ax.plot(x, values, label="on {} from {}".format(*between).replace("$", r"\$") if between else symbol)
        ax.fill_between(x, low, high, color=line.get_color(), alpha=0.25, linewidth=0)
    ax.set(xlabel=across, ylabel=up)
    if len(curves) > 1:
        ax.legend()
