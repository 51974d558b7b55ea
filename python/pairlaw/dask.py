"""Sketches on the workers of a Dask cluster."""

from functools import partial
from itertools import pairwise
from typing import Any, Unpack

from dask.delayed import Delayed, delayed
from distributed import Future

import pairlaw

from ._inputs import separate
from ._options import GatherOptions, InputOptions, checked, spelt_out

# Sketches that one task merges.
FAN = 8


@spelt_out
def sketch(*data: object, slices: int = 1, **options: Unpack[GatherOptions]) -> pairlaw.Sketch:
    """Does what `pairlaw.sketch` does, as a task for each input, or for each of its `slices` of time.

    An input may also be a `dask.delayed` or a future that gives one, and is then never seen here. Workers must be able
    to open the paths. The current client does the work, on one thread a task unless `threads` is given.
    """
    plain: dict[str, Any] = {"threads": 1} | checked("sketch", GatherOptions, options)
    if slices < 1:
        raise pairlaw.Error(f"slices is {slices}. Give 1 or more.")
    if options.get("checkpoint") is not None:
        raise pairlaw.Error("the tasks cannot share a checkpoint. Leave it out: Dask repeats a task that is lost.")
    # Left to itself, Dask would search every list and dict for tasks.
    given = [item if isinstance(item, Delayed | Future) else delayed(_Kept(item).get)() for item in separate(data)]
    if not given:
        raise TypeError("there is no data. Give at least one input.")
    cuts = [[plain.get("frames")]] * len(given)
    if slices > 1:
        cuts = delayed([delayed(partial(_cut, slices, plain))(item) for item in given]).compute()
    task = partial(pairlaw.sketch, **plain)
    parts = [
        delayed(partial(task, frames=frames))(item) for item, own in zip(given, cuts, strict=True) for frames in own
    ]
    # The tree is fixed, so the result does not depend on which worker is first.
    while len(parts) > 1:
        parts = [delayed(pairlaw.merge)(*parts[k : k + FAN]) for k in range(0, len(parts), FAN)]
    result: pairlaw.Sketch = parts[0].compute()
    return result


class _Kept:
    def __init__(self, data: object) -> None:
        self.data = data

    def get(self) -> object:
        return self.data


def _cut(slices: int, options: dict[str, Any], data: object) -> list[slice]:
    """Adjoining ranges that share out the selected frames of a run."""
    reading = {keyword: value for keyword, value in options.items() if keyword in InputOptions.__annotations__}
    found = pairlaw.inspect(data, **reading).data
    count = found["frames"] // found["runs"]
    # A slice of one frame would show no motion.
    slices = max(1, min(slices, count // 2))
    whole = options.get("frames") or slice(None)
    if isinstance(whole, str):
        whole = slice(*(int(part) if part.strip() else None for part in whole.split(":")))
    edges = sorted({(whole.start or 0) + (whole.step or 1) * (k * count // slices) for k in range(slices)})
    return [slice(first, end, whole.step) for first, end in pairwise([*edges, whole.stop])]
