"""The sums that frames leave behind."""

from collections.abc import Iterable
from os import PathLike
from typing import Any, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._frames import keywords, pack
from ._options import Attributes, GatherOptions, MergeOptions, checked, spelt_out

FLOAT = np.dtype(np.float64)


class Sketch:
    """Takes the frames of a running simulation, in memory that does not grow. Give it to `fit` or `merge` at any time.

    The options are those of `pairlaw sketch --help`. A sketch from `sketch` or `merge` is finished, and takes no
    frames. A copy or a pickle keeps the sums, and its next frame starts a new run.
    """

    @spelt_out
    def __init__(self, **options: Unpack[GatherOptions]) -> None:
        self._start(None, checked("Sketch", GatherOptions, options))

    @spelt_out
    def push(
        self,
        positions: ArrayLike,
        time: float | None = None,
        *,
        ids: Iterable[object] | None = None,
        species: Iterable[object] | None = None,
        corners: ArrayLike | None = None,
        tilt: ArrayLike | None = None,
        **attributes: Unpack[Attributes],
    ) -> None:
        """Adds the next frame, of the shape [particle, axis]. It is copied, so the simulation may reuse its array.

        Without `time`, frames are `dt` apart. Without `ids`, the row is the identity. `corners` is `(low, high)` of a
        periodic box that may change, and `tilt` its `(xy, xz, yz)`. A frame that is refused is left out. ASE's atoms
        and MDAnalysis's selections bring all that they know.
        """
        recorder = self._recorder or self._open()
        is_bare = ids is None and species is None and corners is None and tilt is None and not attributes
        # For tiny frames, even one more call would show.
        if (
            is_bare
            and type(positions) is np.ndarray
            and positions.dtype is FLOAT
            and len(shape := positions.shape) == 2
        ):
            return recorder.push(positions.tobytes(), shape[1], time)
        given: dict[str, Any] = {
            "time": time,
            "ids": ids,
            "species": species,
            "corners": corners,
            "tilt": tilt,
            **attributes,
        }
        return recorder.push(
            *pack(**given | {name: own for name, own in keywords(positions).items() if given.get(name) is None})
        )

    def end_run(self) -> None:
        """The next frame begins another run: the same law, from another start."""
        self._open().end_run()

    def save(self, path: str | PathLike[str], *, force: bool = False) -> None:
        """Writes the file that `pairlaw sketch` writes. `fit` and `merge` take its path.

        It replaces only an empty file or an earlier sketch, unless `force` is given.
        """
        _native.merge([("<sketch>", self._finished())], checked("save", MergeOptions, {"output": path, "force": force}))

    @classmethod
    def _of(cls, sums: _native.Sketch) -> Self:
        sketch = cls.__new__(cls)
        sketch._start(sums, None)
        return sketch

    def _start(self, earlier: _native.Sketch | None, options: dict[str, Any] | None) -> None:
        self._earlier, self._options = earlier, options
        self._recorder = None if options is None else _native.Recorder(options)

    def _open(self) -> _native.Recorder:
        if self._recorder is None:
            raise _native.Error("this sketch is finished. Push into a new Sketch, and merge the two.")
        return self._recorder

    def _sums(self) -> _native.Sketch | None:
        pushed = self._recorder.sketch() if self._recorder else None
        if self._earlier is None or pushed is None:
            return self._earlier or pushed
        return _native.merge([("<earlier frames>", self._earlier), ("<new frames>", pushed)], {})

    def _finished(self) -> _native.Sketch:
        if (sums := self._sums()) is None:
            raise _native.Error("the sketch has no frames yet. Push some.")
        return sums

    # Both parts are in forms that every later release reads: a sketch file, and the keywords as plain values.
    def __getstate__(self) -> dict[str, Any]:
        sums = self._sums()
        return {"file": sums and sums.to_bytes(), "options": self._options}

    def __setstate__(self, state: dict[str, Any]) -> None:
        options = state["options"] if "options" in state else _from_words(state["words"])
        self._start(state["file"] and _native.Sketch(state["file"]), options)


def _from_words(words: list[str] | None) -> dict[str, Any] | None:
    """A pickle of the first release has its options as `["--dt=0.1", "--no-ids", "--", "-"]`."""
    if words is None:
        return None
    parts = (word.removeprefix("--").partition("=") for word in words[: words.index("--")])
    return {name.replace("-", "_"): text if has_value else True for name, has_value, text in parts}
