"""Time courses of cells: their landscapes, and `predict`."""

import io
import os
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self, Unpack

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._data import Floats
from ._inputs import inputs
from ._options import PredictOptions, checked, spelt_out
from ._simulate import held_or_saved
from ._warning import warn

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ._fit import Fit

# The most arrows of a picture.
ARROWS = 80


class Banded(NamedTuple):
    """Values with their 95% band."""

    value: Floats
    low: Floats
    high: Floats

    @classmethod
    def of(cls, *parts: dict[str, list[float]]) -> Self:
        """From its part of the JSON. Several parts become columns."""
        return cls(*(np.squeeze(np.array([part[name] for part in parts], float).T) for name in cls._fields))


@dataclass(frozen=True, eq=False)
class Landscape:
    """The landscape V and the rate of growth g at a sample of the cells of one species, each less its mean."""

    species: str | None
    points: Floats = field(repr=False)
    """[cell, 2]: along the two leading principal axes, or in up to two dimensions the cell's own coordinates."""
    times: Floats = field(repr=False)
    potential: Banded = field(repr=False)
    force: Banded = field(repr=False)
    """[cell, 2]: −∇V along the directions of `points`."""
    growth: Banded = field(repr=False)

    @classmethod
    def of(cls, content: dict[str, Any]) -> Self:
        """From its part of the JSON."""
        points, times = np.array(content["points"], float), np.array(content["times"], float)
        potential, growth = Banded.of(content["potential"]), Banded.of(content["growth"])
        return cls(content["species"], points, times, potential, Banded.of(*content["force"]), growth)


def draw(landscapes: list[Landscape], term: Literal["landscape", "growth"], dimension: int, ax: "Axes") -> None:
    """The cells of every species in the colour of V or g, with arrows for the outside force. On a line, curves."""
    label = "landscape V" if term == "landscape" else "growth g"
    shown = [(own, own.potential if term == "landscape" else own.growth) for own in landscapes]
    full = max(np.abs(banded.value).max(initial=0) for _, banded in shown)
    for (own, (value, low, high)), marker in zip(shown, "o^sDvP*Xph", strict=False):
        (x, y), name = own.points.T, own.species and own.species.replace("$", r"\$")
        if dimension == 1:
            order = np.argsort(x)
            (line,) = ax.plot(x[order], value[order], label=name)
            ax.fill_between(x[order], low[order], high[order], color=line.get_color(), alpha=0.25, linewidth=0)
            continue
        dots = ax.scatter(x, y, 14, value, marker=marker, cmap="coolwarm", vmin=-full, vmax=full, label=name)
        if term == "landscape":
            some = slice(None, None, 1 + len(x) * len(shown) // ARROWS)
            ax.quiver(x[some], y[some], *own.force.value[some].T, angles="xy", width=0.003)
    if dimension == 1:
        ax.set(xlabel="x", ylabel=label)
    else:
        across, up = ("x₁", "x₂") if dimension == 2 else ("principal axis 1", "principal axis 2")
        ax.set(xlabel=across, ylabel=up, aspect="equal")
        ax.figure.colorbar(dots, ax=ax, label=label)
    if len(shown) > 1:
        ax.legend()


@dataclass(frozen=True, eq=False, repr=False)
class Prediction:
    """A frame at another time: the same particles in the same order, and one run after another."""

    positions: Floats
    weights: Floats
    """How much each has multiplied. Those of a run add up to one."""
    runs: NDArray[np.int_]
    modelled: Floats
    """For each run, how far the model moved its particles, as a root mean square."""
    interpolated: Floats
    """The same for the correction by a later frame; zero where there was none."""
    _text: str

    def __repr__(self) -> str:
        return self._text


@spelt_out
def predict(
    fit: "Fit | str | os.PathLike[str]", /, *data: object, start: float, to: float, **options: Unpack[PredictOptions]
) -> Prediction:
    """Carries the frame at the time `start` to the time `to`. Read the data as for the fit.

    A time course leans on the next frame beyond `to`, if the data have one, unless `model_only=True`.
    """
    plain = checked("predict", PredictOptions, options)
    packed, text, warnings = _native.predict(*held_or_saved(fit), inputs(data), (start, to), plain)
    warn(warnings)
    with np.load(io.BytesIO(packed)) as arrays:
        return Prediction(**{**arrays, "runs": arrays["runs"].astype(int)}, _text=text)
