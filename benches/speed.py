"""Times whole fits beside tools that only histogram the same pairs, then on two threads, and times simulations.

python benches/speed.py [WORD...]      only the parts whose name has one of these words
"""

import resource
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import freud
import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist
from systems import Array, run

NEIGHBOURS, BINS = 30, 48
Clock = Callable[[], float]


def walks(runs: int, frames: int, particles: int, dimension: int) -> Array:
    """Free particles that start all over the unit cube."""
    rng = np.random.default_rng(0)
    start = rng.random((runs, 1, particles, dimension))
    return np.asarray(start + 2e-4 * rng.standard_normal((runs, frames, particles, dimension)).cumsum(axis=1))


def processor() -> float:
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def seconds(work: Callable[[], object], clock: Clock = processor) -> float:
    """The best of three, since other jobs only ever add time."""

    def once() -> float:
        start = clock()
        work()
        return clock() - start

    return min(once() for _ in range(3))


def fitting(x: Array, *options: object, threads: int = 1, clock: Clock = processor) -> float:
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := Path(folder) / "positions.npy", x)
        return seconds(partial(run, "fit", path, "--dt", 1, "--threads", threads, *options), clock)


def histograms(x: Array) -> None:
    """One call for each time: a call for each of many tiny runs would time Python, and flatter us."""
    runs, frames, particles, dimension = x.shape
    one, other = np.triu_indices(particles if runs > 1 else 0, 1)
    for k in range(frames):
        gaps = np.linalg.norm(x[:, k, one] - x[:, k, other], axis=-1) if runs > 1 else pdist(x[0, k])
        np.histogram(gaps, BINS, (0, dimension**0.5))


def rdf(x: Array, cutoff: float) -> None:
    dimension = x.shape[-1]
    box, found = freud.box.Box.from_box([1] * dimension), freud.density.RDF(BINS, cutoff)
    for frame in x[0]:
        found.compute((box, np.pad(frame - 0.5, [(0, 0), (0, 3 - dimension)])), reset=False)


def compare(x: Array, peer: str, work: Callable[[], object], *options: object) -> None:
    theirs = seconds(work)
    known, unknown = (theirs / fitting(x, *options, *ids) for ids in ([], ["--no-ids"]))
    print(f"{x.shape}: {known:.2f} x {peer} with identities, {unknown:.2f} x without", flush=True)


def scaling() -> None:
    small, large = (fitting(walks(1, 3, particles, 2)) for particles in (100_000, 1_000_000))
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e3
    print(f"random partners: {small:.2f} s for 100,000, {large:.2f} s for a million; no fit took over {peak:.0f} MB")


def all_pairs() -> None:
    for shape in [(1, 50, 4000, 2), (1, 50, 4000, 3), (1, 40, 2000, 50), (2000, 101, 10, 2)]:
        x = walks(*shape)
        compare(x, "SciPy", partial(histograms, x), "--partners", "all")


def cutoff() -> None:
    freud.parallel.set_num_threads(1)
    for dimension, ball in [(2, np.pi), (3, 4 * np.pi / 3)]:
        x, reach = walks(1, 12, 100_000, dimension) % 1, (NEIGHBOURS / 100_000 / ball) ** (1 / dimension)
        compare(x, "freud", partial(rdf, x, reach), "--box", 1, "--cutoff", reach)


def million() -> None:
    x = walks(1, 12, 1_000_000, 3)
    compare(x, "building k-d trees", lambda: [KDTree(frame, leafsize=16) for frame in x[0]])


def fresh() -> None:
    x = walks(10_000, 20, 10, 2)
    print(f"{x.shape}: {fitting(x, '--independent'):.2f} s with --independent, {fitting(x):.2f} s without", flush=True)


def threads() -> None:
    for shape in [(1, 3, 25_000, 2), (4000, 100, 12, 2), (20_000, 100, 12, 2)]:
        one, two = (fitting(walks(*shape), "--partners=all", threads=own, clock=time.perf_counter) for own in (1, 2))
        print(f"{shape}: two threads give {one / two:.2f} x one", flush=True)


def sketch() -> None:
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := Path(folder) / "positions.npy", walks(1, 100, 1000, 2))
        run("sketch", path, "--dt", 0.01, "-o", saved := Path(folder) / "run.sketch")
        print(f"a saved sketch is solved in {seconds(partial(run, 'fit', saved, '--threads', 1)):.3f} s", flush=True)


def simulate() -> None:
    for count in (10, 1000, 10_000, 100_000):
        system = f"--phi=-4*r*(1.5-r) --cutoff 1.5 --box {count**0.5} --particles {count} --frames 11 --threads 1"
        print(
            f"{count} particles are simulated in {seconds(partial(run, 'simulate', *system.split())):.3f} s", flush=True
        )


if __name__ == "__main__":
    # Scaling comes first, because the peak memory of a child counts that of this process.
    for part in (scaling, all_pairs, cutoff, million, fresh, threads, sketch, simulate):
        if not sys.argv[1:] or any(word in part.__name__ for word in sys.argv[1:]):
            part()
