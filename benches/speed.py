"""Times whole fits: beside tools that only histogram the same pairs, on two threads, and at ten times the size."""

import resource
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import freud
import numpy as np
from scipy.spatial.distance import pdist
from systems import Array, run

NEIGHBOURS = 30


def walks(runs: int, frames: int, particles: int, dimension: int, boxed: bool = False) -> Array:
    """Free particles, from a Gaussian cloud or spread over the unit box."""
    rng, shape = np.random.default_rng(0), (runs, 1, particles, dimension)
    steps = rng.standard_normal((runs, frames, particles, dimension)).cumsum(axis=1)
    return np.asarray((rng.random(shape) + 1e-3 * steps) % 1 if boxed else rng.standard_normal(shape) + 0.02 * steps)


def seconds(work: Callable[[], object]) -> float:
    """The best of three, since other jobs only ever add time."""

    def once() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return min(once() for _ in range(3))


def fitting(x: Array, *options: object, threads: int = 1) -> float:
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := Path(folder) / "positions.npy", x)
        return seconds(partial(run, "fit", path, "--dt", 0.01, "--threads", threads, *options))


def histograms(x: Array) -> None:
    """One call for each time: a call for each of many tiny runs would time Python, and flatter us."""
    runs, frames, particles, _ = x.shape
    one, other = np.triu_indices(particles if runs > 1 else 0, 1)
    for k in range(frames):
        gaps = np.sqrt(((x[:, k, one] - x[:, k, other]) ** 2).sum(axis=-1)) if runs > 1 else pdist(x[0, k])
        np.histogram(gaps, 100, (0, 20))


def rdf(x: Array, cutoff: float) -> None:
    dimension = x.shape[-1]
    box, found = freud.box.Box.from_box([1] * dimension), freud.density.RDF(100, cutoff)
    for frame in x[0]:
        found.compute((box, np.pad(frame - 0.5, [(0, 0), (0, 3 - dimension)])), reset=False)


def compare(x: Array, peer: str, work: Callable[[], object], *options: object) -> None:
    theirs = seconds(work)
    known, unknown = (theirs / fitting(x, *options, *ids) for ids in ([], ["--no-ids"]))
    print(f"{x.shape}: {known:.2f} x {peer} with identities, {unknown:.2f} x without", flush=True)


def main() -> None:
    # First, because the peak of a child counts that of this process.
    small, large = (fitting(walks(1, 3, particles, 2), threads=2) for particles in (100_000, 1_000_000))
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e3
    print(f"random partners: {small:.2f} s for 100,000, {large:.2f} s for a million; no fit took over {peak:.0f} MB")
    freud.parallel.set_num_threads(1)
    for shape in [(1, 40, 5000, 2), (1, 40, 5000, 3), (1, 30, 2500, 50), (1500, 100, 12, 2)]:
        x = walks(*shape)
        compare(x, "SciPy", partial(histograms, x), "--partners", "all")
    for dimension, ball in [(2, np.pi), (3, 4 * np.pi / 3)]:
        x = walks(1, 10, 100_000, dimension, boxed=True)
        cutoff = (NEIGHBOURS / 100_000 / ball) ** (1 / dimension)
        compare(x, "freud", partial(rdf, x, cutoff), "--box", 1, "--cutoff", cutoff)
    for shape in [(1, 3, 25_000, 2), (4000, 100, 12, 2), (20_000, 100, 12, 2)]:
        one, two = (fitting(walks(*shape), "--partners", "all", threads=threads) for threads in (1, 2))
        print(f"{shape}: two threads give {one / two:.2f} x one", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := Path(folder) / "positions.npy", walks(1, 100, 1000, 2))
        run("sketch", path, "--dt", 0.01, "-o", sketch := Path(folder) / "run.sketch")
        print(f"a saved sketch is solved in {seconds(partial(run, 'fit', sketch, '--threads', 1)):.3f} s", flush=True)


if __name__ == "__main__":
    main()
