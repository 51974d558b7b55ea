"""Two worker processes give the fit of one machine."""

import os
import signal
from pathlib import Path

import dask
import numpy as np
import pytest
from distributed import Client, LocalCluster, WorkerPlugin
from world import DT, distance, findings, swarm, table

import pairlaw
import pairlaw.dask


@pytest.fixture(scope="module")
def client():
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with cluster, Client(cluster) as client:
        yield client


def check(sketch, *data, **options):
    ours, whole = pairlaw.fit(sketch), pairlaw.fit(pairlaw.sketch(*data, dt=DT, **options))
    for name in ["runs", "frames", "pairs", "duration"]:
        assert findings(ours)["data"][name] == pytest.approx(findings(whole)["data"][name])
    assert distance(ours, whole) < 0.01
    assert ours.nu == pytest.approx(whole.nu, rel=1e-3)


def test_runs_of_every_kind(client, tmp_path):
    runs = [swarm(seed) for seed in range(10)]
    np.save(tmp_path / "run.npy", runs[0])
    kinds = [
        tmp_path / "run.npy",
        table(runs[1]),
        list(runs[2]),
        dask.delayed(np.copy)(runs[3]),
        client.scatter(runs[4]),
    ]
    sketch = pairlaw.dask.sketch(kinds + runs[5:], dt=DT)
    here = [pairlaw.sketch(run, dt=DT) for run in runs]
    assert findings(pairlaw.fit(sketch)) == findings(pairlaw.fit(pairlaw.merge(here[:8]), pairlaw.merge(here[8:])))
    # Each run lays out its own grid, so the fit of one pass differs a little.
    assert distance(pairlaw.fit(sketch), pairlaw.fit(runs, dt=DT)) < 0.1


@pytest.mark.filterwarnings("ignore:the verdict is weak")
@pytest.mark.parametrize(("slices", "frames"), [(3, None), (4, slice(5, 50, 2)), (20, "10:20")])
def test_slices_of_one_run(client, slices, frames):
    check(pairlaw.dask.sketch(swarm(), slices=slices, dt=DT, frames=frames), swarm(), frames=frames)


class Kill(WorkerPlugin):
    """The first worker that holds two sketches dies with them."""

    def __init__(self, mark):
        self.mark = mark

    def setup(self, worker):
        self.worker = worker

    def transition(self, key, start, finish, **_):
        held = [value for value in self.worker.data.values() if isinstance(value, pairlaw.Sketch)]
        if finish == "memory" and len(held) >= 2:
            try:
                Path(self.mark).touch(exist_ok=False)
            except FileExistsError:
                return
            os.kill(os.getpid(), signal.SIGKILL)


def test_a_killed_worker_changes_nothing(client, tmp_path):
    np.save(path := tmp_path / "long.npy", swarm(frames=120))
    calm = pairlaw.dask.sketch(path, slices=6, dt=DT)
    before = set(client.run(os.getpid).values())
    client.register_plugin(Kill(tmp_path / "killed"), "kill")
    sketch = pairlaw.dask.sketch(path, slices=6, dt=DT)
    client.wait_for_workers(2)
    assert len(before - set(client.run(os.getpid).values())) == 1
    assert pairlaw.fit(sketch).to_dict() == pairlaw.fit(calm).to_dict()
    check(sketch, path)


def test_errors_come_back(client):
    with pytest.raises(pairlaw.Error, match="missing.npy: cannot be read"):
        pairlaw.dask.sketch("missing.npy")
    with pytest.raises(TypeError, match="Give it to fit"):
        pairlaw.dask.sketch(swarm(), nu=1)


def test_a_list_of_delayed_runs(client):
    runs = [swarm(seed, frames=20) for seed in range(2)]
    sketch = pairlaw.dask.sketch([dask.delayed(np.copy)(run) for run in runs], dt=DT)
    assert findings(pairlaw.fit(sketch)) == findings(pairlaw.fit([pairlaw.sketch(run, dt=DT) for run in runs]))
