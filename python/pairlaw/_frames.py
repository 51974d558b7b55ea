"""Single frames, as the extension takes them: pushed into a sketch, or streamed to a job."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from time import monotonic
from typing import Any, NamedTuple

from . import _atoms, _native
from ._data import CHUNK, Floats, floats, frame, is_of, labels
from ._options import no_option

IS_VECTOR = _native.attributes()
# The frames of a slow simulation are passed on after so many seconds, however few they are.
PATIENCE = 0.1


class Details(NamedTuple):
    """All that a frame may have beside its positions and its time."""

    ids: list[object] | None
    species: list[object] | None
    attributes: list[tuple[str, Floats]]
    region: tuple[list[list[float]], list[float]] | None
    lattice: tuple[list[list[float]], list[bool]] | None


# The positions, their dimension, the time and the rest.
Packed = tuple[bytes, int, float | None, Details | None]


@dataclass(frozen=True)
class Frames:
    kind: str
    batches: Callable[[], Iterator[list[tuple[int, Packed]]]]
    units: str | None = None
    is_timed: bool = False


def keywords(item: Any) -> Mapping[str, Any]:
    """Those of `Sketch.push`, from anything that stands for one frame."""
    if isinstance(item, Mapping):
        if "positions" not in item:
            raise TypeError(f"a frame has the keys {list(item)}. Give its coordinates as 'positions'.")
        return item
    if is_of(item, "MDAnalysis.coordinates.timestep", "Timestep"):
        raise TypeError("a Timestep has no types or molecules. Give the Universe or a selection, with frames=slice(…).")
    if _atoms.is_selection(item):
        return _atoms.of_selection(item)
    return _atoms.of_atoms(item) if _atoms.is_atoms(item) else {"positions": item}


def pack(
    positions: Any,
    time: float | None = None,
    ids: Any = None,
    species: Any = None,
    corners: Any = None,
    tilt: Any = None,
    lattice: Any = None,
    **attributes: Any,
) -> Packed:
    """A copy, so that a simulation may reuse its arrays."""
    if corners is None and tilt is not None:
        raise TypeError("tilt needs corners.")
    for name in attributes.keys() - IS_VECTOR.keys():
        raise no_option("a frame", name, [*IS_VECTOR, "time", "ids", "species", "corners", "tilt"])
    given = {name: values for name, values in attributes.items() if values is not None}
    tilts = [0, 0, 0] if tilt is None else floats(tilt).tolist()
    details = Details(
        None if ids is None else labels(ids),
        None if species is None else labels(species),
        [(name, (frame(own, name) if IS_VECTOR[name] else floats(own)).copy()) for name, own in given.items()],
        None if corners is None else (frame(corners, "corners").tolist(), tilts),
        lattice,
    )
    coordinates = frame(positions)
    return coordinates.tobytes(), coordinates.shape[1], time, details


def batched(frames: Iterable[tuple[int, Mapping[str, Any]]]) -> Iterator[list[tuple[int, Packed]]]:
    """From frames with the numbers of their runs."""
    batch, size, since = [], 0, monotonic()
    for run, given in frames:
        batch.append((run, packed := pack(**given)))
        size += len(packed[0]) // 8 + 1
        if size >= CHUNK or monotonic() > since + PATIENCE:
            yield batch
            batch, size, since = [], 0, monotonic()
    yield batch


def stream(data: Any) -> Frames:
    """One run: the trajectory of MDAnalysis, the atoms of ASE, or whatever gives frames one after another."""
    if _atoms.is_selection(data):
        units = _atoms.units(data)
        return Frames("Universe", lambda: batched((0, own) for own in _atoms.trajectory(data)), units, bool(units))
    items = iter([data] if _atoms.is_atoms(data) else data)
    first = next(items, None)
    if first is None:
        raise _native.Error("there are no frames. A generator gives its own only once, so make it anew.")
    units = _atoms.units(first)
    return Frames("frames", lambda: batched((0, keywords(own)) for own in chain([first], items)), units, bool(units))
