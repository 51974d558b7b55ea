"""The results that only agents have, other than curves."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from ._data import Floats
from ._native import Error

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Estimate(NamedTuple):
    """A constant that came from the data, and its standard deviation."""

    value: float
    sd: float


@dataclass(frozen=True)
class Drive:
    """The velocity U that each particle has of its own: ⟨U(t)·U(0)⟩ = speed² exp(−t/persistence)."""

    speed: Estimate
    persistence: Estimate
    fixed_length: bool
    """Whether only its direction changes, as in active Brownian particles."""

    @classmethod
    def of(cls, content: dict[str, Any]) -> Self:
        """From its part of the JSON."""
        return cls(Estimate(**content["speed"]), Estimate(**content["persistence"]), content["fixed_length"])


@dataclass(frozen=True)
class Compared:
    """One of the models that `auto=True` compared."""

    options: str
    """The command's options that ask for it."""
    error: float
    """The share of the held-out motion that it fails to predict."""
    behind: float
    """How much worse than the best it predicts, in standard errors."""
    chosen: bool


@dataclass(frozen=True, eq=False)
class ForceMap:
    """What one neighbour does to an agent, as arrays [ahead, aside]. NaN where too few neighbours were seen."""

    ahead: Floats = field(repr=False)
    """The edges of the cells along the heading, from behind to ahead."""
    aside: Floats = field(repr=False)
    """Their edges across it, from zero on. Left and right are mirror images."""
    speeding: Floats = field(repr=False)
    """The force along the heading; positive speeds up. All NaN at constant speed."""
    speeding_sd: Floats = field(repr=False)
    turning: Floats = field(repr=False)
    """The force across it; positive turns towards the neighbour."""
    turning_sd: Floats = field(repr=False)

    @classmethod
    def of(cls, content: dict[str, Any]) -> Self:
        """From its part of the JSON."""
        ahead, aside = np.array(content["ahead"], float), np.array(content["aside"], float)

        def grid(name: str, part: str) -> Floats:
            rows = [[cell and cell[part] for cell in row] for row in content[name]]
            return np.array(rows, float) if rows else np.full((len(ahead) - 1, len(aside) - 1), np.nan)

        return cls(ahead, aside, *(grid(name, part) for name in ("speeding", "turning") for part in ("value", "sd")))

    def draw(self, name: str, ax: Axes) -> None:
        """`speeding` or `turning` as a heat map, about an agent that heads up the page."""
        values, sign = (self.speeding, "speeds up") if name == "speeding" else (self.turning, "turns towards")
        if np.isnan(values).all():
            raise Error(f"this fit has no map of the {name}. Agents of constant speed only turn.")
        # A steep core would leave all other cells pale.
        full = np.nanquantile(np.abs(values), 0.9)
        for side in (-1, 1):
            mesh = ax.pcolormesh(side * self.aside, self.ahead, values, cmap="RdBu_r", vmin=-full, vmax=full)
        ax.plot(0, 0, "k^")
        ax.set(xlabel="aside", ylabel="ahead", aspect="equal")
        ax.figure.colorbar(mesh, ax=ax, extend="both", label=f"{name} force, positive {sign}")
