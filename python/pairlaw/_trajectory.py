"""The frames of a simulation."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from ._data import Floats
from ._frames import Frames, batched

if TYPE_CHECKING:
    import pandas


@dataclass(frozen=True, eq=False, repr=False)
class Trajectory:
    """Simulated frames. `fit`, `check` and the others take it as it is, with its times, species and box.

    If `runs` was given, each array but `times` has the run as its first index.
    """

    positions: Floats
    """[frame, particle, axis], with NaN where a particle was not seen."""
    times: Floats
    velocities: Floats | None
    """Like the positions, at order 2."""
    species: NDArray[np.str_] | None
    """[frame, particle], with an empty name where a particle was not seen."""
    box: Floats | None
    """The periodic sides; inf is an open axis."""
    tilt: Floats | None
    """The box's (xy, xz, yz)."""
    has_ids: bool
    """Whether a particle keeps its row. In fresh samples it does not."""

    def to_pandas(self) -> pandas.DataFrame:
        """A row for each particle that was seen, with the columns of the command's CSV."""
        import pandas

        seen = ~np.isnan(self._by_run(self.positions)[..., 0])
        run, frame, particle = np.nonzero(seen)
        columns: dict[str, Any] = {"run": run, "time": self.times[frame]} | ({"id": particle} if self.has_ids else {})
        if self.species is not None:
            columns["species"] = self._by_run(self.species)[seen]
        for prefix, vectors in [("", self.positions), ("v", self.velocities)]:
            if vectors is not None:
                columns |= named(self._by_run(vectors)[seen], prefix)
        return pandas.DataFrame(columns)

    def __repr__(self) -> str:
        return (
            f"Trajectory(positions of the shape {self.positions.shape}, from t = {self.times[0]} to {self.times[-1]})"
        )

    @classmethod
    def _of(cls, found: dict[str, Any], has_runs: bool) -> Self:
        """From a row for each particle in each frame."""
        runs, counts, dimension = found["runs"], np.array(found["counts"]), found["dimension"]
        frames = np.repeat(np.arange(len(counts)), counts)
        if found["ids"]:
            rows = np.unique(np.frombuffer(found["ids"], np.uint64), return_inverse=True)[1]
        else:
            rows = np.arange(len(frames)) - np.repeat(np.cumsum(counts) - counts, counts)

        def spread(values: NDArray[Any], gap: object) -> NDArray[Any]:
            shape = (rows.max(initial=-1) + 1, *values.shape[1:])
            array = np.full((len(counts), *shape), gap, values.dtype)
            array[frames, rows] = values
            return array.reshape(runs, len(counts) // runs, *shape) if has_runs else array

        def vectors(name: str) -> Floats:
            return spread(np.frombuffer(found[name]).reshape(-1, dimension), np.nan)

        box, tilt = map(np.array, found["cell"]) if found["cell"] else (None, None)
        return cls(
            vectors("positions"),
            np.array(found["times"][: len(counts) // runs]),
            vectors("velocities") if found["velocities"] else None,
            spread(np.array(found["names"])[np.frombuffer(found["kinds"], np.uint8)], "") if found["names"] else None,
            box,
            tilt,
            bool(found["ids"]),
        )

    def _by_run(self, array: NDArray[Any]) -> NDArray[Any]:
        return array if self.positions.ndim == 4 else array[None]

    def _stream(self) -> Frames:
        return Frames("trajectory", lambda: batched(self._frames()), is_timed=True)

    def _frames(self) -> Iterator[tuple[int, dict[str, Any]]]:
        positions, lattice = self._by_run(self.positions), self._lattice()
        # As in an XYZ file, a box has three axes, and the reader drops those that are constant.
        padding = [(0, 0), (0, 3 - positions.shape[-1] if lattice else 0)]
        for at in np.ndindex(positions.shape[:2]):
            seen = ~np.isnan(positions[at][:, 0])
            frame = {"time": self.times[at[1]], "ids": np.flatnonzero(seen) if self.has_ids else None}
            for name in ("positions", "velocities", "species"):
                if (array := getattr(self, name)) is not None:
                    values = self._by_run(array)[at][seen]
                    frame[name] = np.pad(values, padding) if lattice and name != "species" else values
            yield at[0], frame | {"lattice": lattice}

    def _lattice(self) -> tuple[list[list[float]], list[bool]] | None:
        if self.box is None or self.tilt is None or len(self.box) > 3:
            return None
        sides = np.pad(np.where(np.isfinite(self.box), self.box, 0), (0, 3 - len(self.box)))
        edges = np.diag(sides)
        edges[[1, 2, 2], [0, 0, 1]] = self.tilt
        return edges.tolist(), (sides > 0).tolist()


def named(vectors: Floats, prefix: str = "") -> dict[str, Floats]:
    """The columns of an array [row, axis]: x, y and z, or x0, x1, … if there are more."""
    count = vectors.shape[1]
    names = [prefix + axis for axis in "xyz"[:count]] if count <= 3 else [f"{prefix or 'x'}{k}" for k in range(count)]
    return dict(zip(names, vectors.T, strict=True))
