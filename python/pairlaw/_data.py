"""Arrays and tables as chunks of numbers or of plain values. What they mean is for the Rust readers to say."""

import math
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._native import Error

Floats = NDArray[np.float64]
Chunk = Floats | list[object]

# About this many elements are converted at a time, so that no array is copied whole.
CHUNK = 1 << 14


@dataclass(frozen=True)
class Array:
    name: str
    shape: tuple[int, ...]
    is_text: bool
    chunks: Callable[[], Iterator[Chunk]]
    indices: Sequence[str] = ()
    unit: str = ""
    is_date: bool = False


@dataclass(frozen=True)
class Lent:
    kind: str
    arrays: list[Array]
    counts: Sequence[int] = ()


def is_of(value: object, module: str, name: str) -> bool:
    """`isinstance`, without importing what the user has not."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def is_array(value: Any) -> bool:
    """Of NumPy, or of a library like it, such as h5py or Zarr; but not a table."""
    # A delayed object of Dask has every attribute, and each is delayed too.
    has_shape = isinstance(getattr(value, "shape", None), tuple)
    return has_shape and hasattr(value, "dtype") and not getattr(value.dtype, "names", None)


def lend(data: Any) -> Lent | None:
    """`None` if it is neither an array nor a table."""
    if is_of(data, "mesa", "Model") or is_of(data, "mesa", "DataCollector"):
        data = _collected(getattr(data, "datacollector", data))
    if is_of(data, "xarray", "DataArray"):
        data = data.to_dataset(name="positions" if data.name is None else data.name)
    if is_of(data, "xarray", "Dataset"):
        return Lent("xarray", [_variable(str(name), variable) for name, variable in data.variables.items()])
    if is_of(data, "pandas", "DataFrame"):
        # Mesa keeps the step and the agent in the index.
        levels = [(name, data.index.get_level_values(k)) for k, name in enumerate(data.index.names)]
        columns = [(name, level) for name, level in levels if name is not None and name not in data.columns]
        return Lent("table", [_column(str(name), column.array) for name, column in [*columns, *data.items()]])
    if is_of(data, "polars", "DataFrame"):
        return Lent("table", [leaf for series in data.get_columns() for leaf in _leaves(series.name, series)])
    if is_of(data, "anndata", "AnnData"):
        parts = [_column(f"obs/{name}", column.array) for name, column in data.obs.items()]
        parts += [_array(f"obsm/{name}", matrix) for name, matrix in data.obsm.items()]
        # The X of a view is a copy, made when it is asked for.
        if data.n_vars > 0 and (data.is_view or data.X is not None):
            parts.append(Array("X", data.shape, False, lambda: _chunks(data.X)))
        return Lent("AnnData", sorted(parts, key=lambda part: part.name))
    if isinstance(data, Mapping):
        if "__header__" in data:
            data = {name: _from_matlab(array) for name, array in data.items() if not name.startswith("__")}
        return Lent("arrays", [_array(str(name), array) for name, array in data.items()])
    if isinstance(data, np.ndarray) and data.dtype.names:
        return Lent("table", [_array(name, data[name]) for name in data.dtype.names])
    if isinstance(data, list | tuple) or (isinstance(data, np.ndarray) and data.dtype == object and data.ndim == 1):
        return _frames(data)
    return Lent("array", [_array("positions", data)]) if is_array(data) else None


def _collected(collector: Any) -> Any:
    """What Mesa has recorded of the agents. If it did so by their classes, those are the species."""
    if getattr(collector, "agent_reporters", None):
        return collector.get_agent_vars_dataframe()
    if not getattr(collector, "agenttype_reporters", None):
        raise Error(
            "nothing was collected of the agents. Give a DataCollector whose agent_reporters have their positions."
        )
    tables = {kind.__name__: collector.get_agenttype_vars_dataframe(kind) for kind in collector.agenttype_reporters}
    return sys.modules["pandas"].concat(tables, names=["species"]).sort_index(level="Step")


def _variable(name: str, variable: Any) -> Array:
    indices, unit = [str(index) for index in variable.dims], str(variable.attrs.get("units", ""))
    return replace(_array(name, variable), indices=indices, unit=unit, is_date=variable.dtype.kind in "Mm")


def _from_matlab(array: Any) -> Any:
    """MATLAB has neither numbers nor vectors, only matrices, and each of its texts is an array."""
    if not isinstance(array, np.ndarray) or array.ndim != 2 or 1 not in array.shape:
        return array
    if array.dtype == object and all(np.size(cell) == 1 for cell in array.flat):
        array = np.array([cell.item() for cell in array.flat])
    return array.squeeze()


def frame(positions: Any, what: str = "a frame") -> Floats:
    """The vectors of one frame."""
    return floats(_frame(positions, what))


def floats(array: Any) -> Floats:
    """The array itself if it is of 64-bit floats in this machine's byte order. Masked elements become NaN."""
    if hasattr(array, "toarray"):
        array = array.toarray()
    if np.iscomplexobj(array):
        raise Error("complex numbers are no coordinates. Give numpy.stack([z.real, z.imag], -1).")
    if isinstance(array, np.ma.MaskedArray):
        array = np.ma.filled(array.astype(np.float64), np.nan)
    return np.asarray(array, np.float64)


def labels(items: Any) -> list[object]:
    """Ids or species, one for each particle."""
    if isinstance(items, str):
        raise TypeError(f"{items!r} is one label. Give one for each particle.")
    items = _plain(_sliceable(items)) if is_array(items) else items
    return _listed(items) if isinstance(items, np.ndarray) else list(items)


def _listed(array: NDArray[Any]) -> list[object]:
    return list(array.ravel().tolist())


def _sliceable(array: Any) -> Any:
    """Arrays on disk, and sparse ones, are left as they are."""
    if is_of(array, "pandas", "Series") or is_of(array, "pandas", "Index"):
        return array.array
    if is_array(array):
        return array
    try:
        return np.ma.stack(array) if _holds_masks(array) else np.asarray(array)
    except ValueError as error:
        raise Error(f"the lists in an array differ in length ({error}). Fill them with NaN, or give a table.") from None


def _holds_masks(items: object) -> bool:
    return isinstance(items, list | tuple) and any(isinstance(item, np.ma.MaskedArray) for item in items)


def _frame(positions: Any, what: str) -> Any:
    array = _sliceable(positions)
    if tuple(array.shape) == (0,):
        return np.empty((0, 0))
    if len(array.shape) != 2:
        raise Error(f"{what} has the shape {array.shape}. Give [particle, axis]; on a line, x[:, None].")
    return array


def _frames(items: Any) -> Lent:
    frames = [_frame(item, f"frame {k}") for k, item in enumerate(items)]
    filled = [frame for frame in frames if frame.shape[0]]
    axes = sorted({frame.shape[1] for frame in filled})
    if len(axes) > 1:
        raise Error(f"some frames have {axes[0]} axes, and others {axes[1]}. Give each the shape [particle, axis].")

    def chunks() -> Iterator[Chunk]:
        step = _step(max((math.prod(frame.shape) for frame in filled), default=0))
        for start in range(0, len(filled), step):
            batch = [floats(frame) for frame in filled[start : start + step]]
            yield np.concatenate(batch) if step > 1 else batch[0]

    counts = [frame.shape[0] for frame in frames]
    return Lent("frames", [Array("positions", (sum(counts), *axes), False, chunks)], counts)


def _leaves(name: str, series: Any) -> Iterator[Array]:
    if is_of(series.dtype, "polars", "Struct"):
        for field in series.struct.unnest().get_columns():
            yield from _leaves(f"{name}.{field.name}", field)
    else:
        yield _column(name, series)


def _column(name: str, column: Any) -> Array:
    return Array(name, (len(column),), False, partial(_chunks, column))


def _array(name: str, array: Any) -> Array:
    array = _sliceable(array)
    if is_of(array, "polars", "Series"):
        is_text = not array.dtype.is_numeric()
    else:
        is_text = getattr(array.dtype, "kind", "f") in "OSUTb"
    return Array(name, tuple(array.shape), is_text, partial(_chunks, array))


def _step(size: int) -> int:
    return max(1, CHUNK // max(1, size))


def _chunks(array: Any) -> Iterator[Chunk]:
    if not array.shape:
        yield _plain(np.reshape(array, 1))
        return
    # Other sparse formats give their rows slowly, or not at all.
    array = array.tocsr() if hasattr(array, "tocsr") else array
    count, size = array.shape[0], math.prod(array.shape[1:])
    if len(array.shape) > 3 and size > CHUNK:
        step = _step(math.prod(array.shape[2:]))
        parts = (array[run, k : k + step] for run in range(count) for k in range(0, array.shape[1], step))
    else:
        parts = (array[k : k + _step(size)] for k in range(0, count, _step(size)))
    yield from map(_plain, parts)


def _plain(part: Any) -> Chunk:
    """Floats where nothing is lost by that, and otherwise Python's values, with `None` for those that are missing."""
    if is_of(part, "polars", "Series"):
        if part.dtype.is_nested() or (part.dtype.is_integer() and part.null_count()):
            return list(part.to_list())
        part = part.to_numpy()
    elif is_of(part, "pandas.api.extensions", "ExtensionArray"):
        if part.dtype.kind in "Mm":
            part = part.to_numpy(f"{part.dtype.kind}8[ns]")
        elif part.dtype.kind == "f":
            part = part.to_numpy(np.float64, na_value=np.nan)
        else:
            missing = np.asarray(part.isna())
            part = np.ma.array(np.asarray(part.astype(object)), mask=missing) if missing.any() else np.asarray(part)
    elif hasattr(part, "toarray"):
        part = part.toarray()
    part = np.asanyarray(part)
    if part.dtype.kind in "Mm":
        part = (part - np.zeros((), part.dtype) if part.dtype.kind == "M" else part) / np.timedelta64(1, "s")
    # Beyond 2⁵³, ids would share a float.
    is_exact = (
        part.dtype.kind in "iu" and part.size and -(2**53) < np.asarray(part).min() <= np.asarray(part).max() < 2**53
    )
    return floats(part) if part.dtype.kind in "fc" or is_exact else _listed(part)
