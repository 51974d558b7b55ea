"""Times the Python package beside the command, in processor time on one thread. Both must be release builds."""

import resource
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from systems import COMMAND, Array

import pairlaw

# Runs, frames, particles and axes.
SHAPES = [(1, 50, 100, 2), (1, 40, 4000, 3), (1500, 100, 12, 2)]
ROUNDS = 9


def seconds(work: Callable[[], object]) -> float:
    def used() -> float:
        return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))

    start = used()
    work()
    return used() - start


def compare(name: str, path: Path, /, **ways: Callable[[], object]) -> None:
    """The best of several rounds in turn, since other jobs only ever add time."""
    call = [COMMAND, "fit", str(path), "--dt", "0.01", "--threads", "1"]
    works: list[Callable[[], object]] = [partial(subprocess.run, call, capture_output=True, check=True), *ways.values()]
    command, *ours = np.min([[seconds(work) for work in works] for _ in range(ROUNDS)], axis=0)
    ratios = ", ".join(f"{way} {time / command:.2f}" for way, time in zip(ways, ours, strict=True))
    print(f"{name} as {path.suffix}: the command takes {command:.3f} s; in units of that, {ratios}", flush=True)


def fit(data: object) -> pairlaw.Fit:
    return pairlaw.fit(data, dt=0.01, threads=1)


def push(x: Array) -> pairlaw.Fit:
    sketch = pairlaw.Sketch(dt=0.01, threads=1)
    for run in x:
        for frame in run:
            sketch.push(frame)
        sketch.end_run()
    return pairlaw.fit(sketch, threads=1)


def main(folder: Path) -> None:
    rng = np.random.default_rng(0)
    for shape in SHAPES:
        x = rng.standard_normal((shape[0], 1, *shape[2:])) + 0.02 * rng.standard_normal(shape).cumsum(axis=1)
        np.save(path := folder / "x.npy", x)
        compare(str(shape), path, path=partial(fit, path), array=partial(fit, x), push=partial(push, x))
        columns = [*np.indices(shape[:3]).reshape(3, -1), *x.reshape(-1, shape[3]).T]
        table = pd.DataFrame(dict(zip(["run", "step", "id", "x", "y", "z"], columns, strict=False)))
        table.to_csv(path := folder / "x.csv", index=False)
        compare(str(shape), path, table=partial(fit, table))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
