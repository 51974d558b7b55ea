"""The result of a fit."""

import html
import json
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar, Unpack, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _course, _native
from ._agents import Compared, Drive, Estimate, ForceMap
from ._course import Landscape, Prediction, predict
from ._curves import Alignment, Curve, Kernel, Propulsion, draw, read
from ._data import Floats
from ._options import CheckOptions, PredictOptions, SimulateOptions, spelt_out
from ._simulate import Check, check, simulate
from ._tables import PARTS, to_pandas
from ._trajectory import Trajectory

if TYPE_CHECKING:
    import pandas
    from matplotlib.axes import Axes

Term = Literal["force", "potential", "alignment", "propulsion", "speeding", "turning", "landscape", "growth"]
Paired = TypeVar("Paired", Kernel, Alignment)


class Fit:
    """A pair force with its band and a verdict. Call it for φ(r), print it for the command's text."""

    def __init__(self, content: dict[str, Any]) -> None:
        """From `to_dict()`, or from what `pairlaw fit --json` wrote."""
        if not isinstance(content, dict):
            raise TypeError("a fit is made from a dict. Read a file with json.load.")
        self.__setstate__({"json": json.dumps(content), "text": None, "call": ""})

    def __call__(self, r: ArrayLike, between: tuple[object, object] | None = None) -> Floats:
        """φ at any distances; NaN outside those seen. With several species, what `between[1]` does to `between[0]`."""
        return self.kernel(between)(r)

    def kernel(self, between: tuple[object, object] | None = None) -> Kernel:
        """The one kernel, or that of a pair of species."""
        return _of_pair(self.kernels, between)

    def psi(self, r: ArrayLike, between: tuple[object, object] | None = None) -> Floats:
        """The alignment ψ at any distances, like φ."""
        if not self.alignment:
            raise _native.Error("this fit has no alignment. Fit with alignment=True.")
        return _of_pair(self.alignment, between)(r)

    @cached_property
    def kernels(self) -> list[Kernel]:
        """One, or one for each ordered pair of species."""
        return [read(Kernel, table) for table in self._content["kernels"]]

    @cached_property
    def alignment(self) -> list[Alignment]:
        """ψ for each of the kernels; empty if it was not fitted."""
        return [read(Alignment, table) for table in self._content["alignment"]]

    @cached_property
    def propulsion(self) -> Propulsion | None:
        """The control of speed f at order 2, if it was fitted."""
        return read(Propulsion, table) if (table := self._content["propulsion"]) else None

    @property
    def drive(self) -> Drive | None:
        """The velocity that each particle has of its own at order 1, if one was fitted."""
        return Drive.of(drive) if (drive := self._content["drive"]) else None

    @cached_property
    def force_map(self) -> ForceMap | None:
        """The pair force in the agent's own frame, for agents that have a heading."""
        return ForceMap.of(table) if (table := self._content["force_map"]) else None

    @cached_property
    def landscapes(self) -> list[Landscape]:
        """For a time course, the landscape and the growth of each species; otherwise empty."""
        return [Landscape.of(own) for own in (self._content["course"] or {}).get("landscapes", [])]

    @property
    def compared(self) -> list[Compared]:
        """The models that `auto=True` compared, the best first."""
        return [Compared(**model) for model in self._content["compared"]]

    @property
    def model(self) -> dict[str, Any]:
        """What was fitted, with every default settled: `order`, `cutoff`, `nearest`, `view`, `speed`, `options`, …"""
        return dict(self.to_dict()["model"])

    @property
    def centre(self) -> Floats | None:
        """That of a radial confinement, as given or as found."""
        outside = self._content["confinement"]
        if not outside or outside["kind"] != "radial":
            return None
        return np.array(outside["centre"] or [0] * self._content["data"]["dimension"], float)

    @property
    def r(self) -> Floats:
        """The distances of the one kernel. `kernel()` has the rest of its table."""
        return self.kernel().r

    @property
    def phi(self) -> Floats:
        """The force at `r`."""
        return self.kernel().phi

    @property
    def low(self) -> Floats:
        """The lower edge of the 95% band at `r`."""
        return self.kernel().low

    @property
    def high(self) -> Floats:
        """Its upper edge."""
        return self.kernel().high

    @property
    def nu(self) -> float | None:
        """The diffusion constant; `None` in an equilibrium, and where only φ/ν is known."""
        value: float | None = self._content["nu"]["value"]
        return value

    @property
    def coulomb(self) -> Estimate | None:
        """The strength s of Coulomb's force −s q q′/r², if the particles have charges. The kernels include that force."""
        return Estimate(**own["strength"]) if (own := self._content["coulomb"]) else None

    @property
    def units(self) -> dict[str, str] | None:
        """The names of the units of `r`, `phi` and `potential`; `None` if those of the data are reduced or not known."""
        names = self._fit.unit_names()
        return dict(zip(("r", "phi", "potential"), names, strict=True)) if names else None

    @property
    def temperature(self) -> float | None:
        """kT in kelvin, as given or as stored forces show it, if the units are known."""
        return self._fit.kelvin()

    @property
    def band_share(self) -> float:
        """The width of the band as a share of the force, both as root mean squares over the pairs. `until` goes by it."""
        return self._fit.band_share()

    @property
    def friction(self) -> float | None:
        """γ at order 2."""
        return (self._content["friction"] or {}).get("value")

    @property
    def stepping(self) -> Literal["continuous", "discrete", "either"]:
        """What happens between two frames."""
        stepping: Literal["continuous", "discrete", "either"] = self._content["model"]["stepping"]
        return stepping

    @property
    def verdict(self) -> Literal["good", "weak", "misfit"]:
        """`weak` is too little information, and `misfit` the wrong model."""
        status: Literal["good", "weak", "misfit"] = self._content["verdict"]["status"]
        return status

    @property
    def interaction(self) -> dict[str, float | None] | None:
        """`p_value`, the chance of these data without a pair force; and if none was found, the size `ruled_out`.

        If `shifted`, "without" stands for the same tracks, each shifted in time.
        """
        return self.to_dict().get("interaction")

    @property
    def explained(self) -> dict[str, Any] | None:
        """With identities: the `total` share of held-out motion that the fit explains, and what the `pairs` add.

        For agents of order 2, `longer` has the same over a longer `time`.
        """
        return self.to_dict().get("explained")

    @property
    def reasons(self) -> list[str]:
        """What speaks against the fit, and what to try."""
        return list(self._content["verdict"]["reasons"])

    @property
    def warnings(self) -> list[str]:
        """What was left out or assumed."""
        return list(self._content["warnings"])

    @property
    def parts(self) -> list[str]:
        """The names that `to_arrays` and `to_pandas` take for this fit."""
        return [name for name, columns in PARTS.items() if columns(self._content)]

    def to_arrays(self, part: str = "force") -> dict[str, NDArray[Any]]:
        """One of the `parts`, as columns of one length. With species, each row says what a `partner` does to one."""
        if part not in PARTS or not (columns := PARTS[part](self._content)):
            raise _native.Error(f"this fit has no part '{part}'. Name one of {self.parts}.")
        return columns

    def to_pandas(self, part: str = "force") -> "pandas.DataFrame":
        """The same as a table."""
        return to_pandas(self.to_arrays(part))

    @spelt_out
    def simulate(self, **options: Unpack[SimulateOptions]) -> Trajectory:
        """Runs the fitted model, like `pairlaw.simulate`. Give `start=data` to begin at the first frame of the data."""
        return simulate(self, **options)

    @spelt_out
    def check(self, *data: object, **options: Unpack[CheckOptions]) -> Check:
        """Compares simulations of the fit with the data, like `pairlaw.check`."""
        return check(self, *data, **options)

    @spelt_out
    def predict(self, *data: object, start: float, to: float, **options: Unpack[PredictOptions]) -> Prediction:
        """Carries the frame of the data at the time `start` to the time `to`, like `pairlaw.predict`."""
        return predict(self, *data, start=start, to=to, **options)

    def to_dict(self) -> dict[str, Any]:
        """What `pairlaw fit --json` writes."""
        return dict(json.loads(self._fit.to_json()))

    def to_html(self) -> str:
        """What `pairlaw fit --report` writes."""
        return self._fit.to_html(self._call)

    def plot(self, ax: "Axes | None" = None, term: Term = "force") -> "Axes":
        """Draws a term: each of its curves with its band, where it was observed, or a map. Needs Matplotlib."""
        if term not in get_args(Term):
            raise _native.Error(f"there is no term '{term}'. Name one of {list(get_args(Term))}.")
        curves: dict[str, Sequence[Curve]] = {
            "force": self.kernels,
            "potential": [kernel._potential() for kernel in self.kernels],
            "alignment": self.alignment,
            "propulsion": [self.propulsion] if self.propulsion else [],
        }
        is_force_map = term in ("speeding", "turning")
        if not curves.get(term, self.force_map if is_force_map else self.landscapes):
            raise _native.Error(f"this fit has no {'force map' if is_force_map else term}. See its equation.")
        if ax is None:
            from matplotlib import pyplot

            ax = pyplot.gca()
        if term in curves:
            draw(curves[term], ax, self.units)
        elif term == "landscape" or term == "growth":
            _course.draw(self.landscapes, term, self._content["data"]["dimension"], ax)
        elif self.force_map:
            self.force_map.draw(term, ax)
        ax.set(title=f"verdict: {self.verdict}")
        return ax

    def __repr__(self) -> str:
        return self._text or str(self._fit)

    def _repr_html_(self) -> str:
        # In a frame of its own, the page and the notebook keep their styles apart.
        style = "width: 100%; height: 45rem; border: 0; resize: vertical"
        return (
            f'<iframe sandbox title="pairlaw report" style="{style}" srcdoc="{html.escape(self.to_html())}"></iframe>'
        )

    @classmethod
    def _of(cls, native: _native.Fit, text: str | None, call: str) -> Self:
        fit = cls.__new__(cls)
        fit._fit, fit._text, fit._call = native, text, call
        return fit

    @cached_property
    def _content(self) -> dict[str, Any]:
        return self.to_dict()

    def __getstate__(self) -> dict[str, Any]:
        return {"json": self._fit.to_json(), "text": self._text, "call": self._call}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._fit: _native.Fit = _native.Fit(state["json"])
        self._text: str | None = state["text"]
        self._call: str = state["call"]


def _of_pair(curves: list[Paired], between: tuple[object, object] | None) -> Paired:
    if between is None and len(curves) == 1:
        return curves[0]
    pairs = {curve.between: curve for curve in curves}
    if between is not None and (found := pairs.get((str(between[0]), str(between[1])))):
        return found
    if None in pairs:
        raise _native.Error("this fit has one kernel for all particles. Name no species.")
    raise _native.Error(f"this fit has a kernel for each pair of species. Name one of {list(pairs)}.")
