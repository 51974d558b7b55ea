"""The result of a fit."""

from __future__ import annotations

import html
import json
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._data import Floats, floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False)
class Kernel:
    """φ(r) as a table, and as a function. Positive attracts. What is not known is NaN."""

    between: tuple[str, str] | None
    """`(A, B)` is what a B does to an A."""
    r: Floats = field(repr=False)
    phi: Floats = field(repr=False)
    low: Floats = field(repr=False)
    """With `high`, the pointwise 95% band."""
    high: Floats = field(repr=False)
    potential: Floats = field(repr=False)
    rho: Floats = field(repr=False)
    """The density of the pair distances."""
    observed: NDArray[np.bool_] = field(repr=False)
    """False where too few pairs lie to say anything."""

    def __call__(self, r: ArrayLike) -> Floats:
        """φ at any distances; NaN outside those seen."""
        return self._interpolate(self.phi, r)

    def band(self, r: ArrayLike) -> tuple[Floats, Floats]:
        """The lower and the upper edge of the 95% band at any distances."""
        return self._interpolate(self.low, r), self._interpolate(self.high, r)

    def _interpolate(self, values: Floats, r: ArrayLike) -> Floats:
        return np.interp(floats(r), self.r, values, left=np.nan, right=np.nan)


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
        if between is None and len(self.kernels) == 1:
            return self.kernels[0]
        pairs = {kernel.between: kernel for kernel in self.kernels}
        if between is not None and (found := pairs.get((str(between[0]), str(between[1])))):
            return found
        if None in pairs:
            raise _native.Error("this fit has one kernel for all particles. Name no species.")
        raise _native.Error(f"this fit has a kernel for each pair of species. Name one of {list(pairs)}.")

    @cached_property
    def kernels(self) -> list[Kernel]:
        """One, or one for each ordered pair of species."""
        return [
            Kernel(
                between=table["between"] and tuple(table["between"]),
                observed=np.array(table["observed"], bool),
                **{name: np.array(table[name], float) for name in ("r", "phi", "low", "high", "potential", "rho")},
            )
            for table in self._content["kernels"]
        ]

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
        """`p_value`, the chance of these data without a pair force; and if none was found, the size `ruled_out`."""
        return self.to_dict().get("interaction")

    @property
    def explained(self) -> dict[str, float] | None:
        """With identities: the `total` share of held-out motion that the fit explains, and what the `pairs` add."""
        return self.to_dict().get("explained")

    @property
    def reasons(self) -> list[str]:
        """What speaks against the fit, and what to try."""
        return list(self._content["verdict"]["reasons"])

    @property
    def warnings(self) -> list[str]:
        """What was left out or assumed."""
        return list(self._content["warnings"])

    def to_dict(self) -> dict[str, Any]:
        """What `pairlaw fit --json` writes."""
        return dict(json.loads(self._fit.to_json()))

    def to_html(self) -> str:
        """What `pairlaw fit --report` writes."""
        return self._fit.to_html(self._call)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draws each kernel with its band, where it was observed. Needs Matplotlib."""
        if ax is None:
            from matplotlib import pyplot

            ax = pyplot.gca()
        ax.axhline(0, color="grey", linewidth=0.5)
        for kernel in self.kernels:
            phi, low, high = np.where(kernel.observed, [kernel.phi, kernel.low, kernel.high], np.nan)
            label = "on {} from {}".format(*kernel.between).replace("$", r"\$") if kernel.between else "φ"
            (line,) = ax.plot(kernel.r, phi, label=label)
            ax.fill_between(kernel.r, low, high, color=line.get_color(), alpha=0.25, linewidth=0)
        ax.set(xlabel="distance r", ylabel="φ(r), positive attracts", title=f"verdict: {self.verdict}")
        if len(self.kernels) > 1:
            ax.legend()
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
    def _of(cls, native: _native.Fit, text: str, call: str) -> Self:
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
