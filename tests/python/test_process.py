"""A call is a guest in its process: other threads run, Ctrl-C raises, and nothing is left changed."""

import multiprocessing
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from world import COMMAND, DT, findings, swarm, table

import pairlaw

X = swarm()
TEXT = table(X).to_csv(index=False)
# Seconds after which a test that hangs fails.
PATIENCE = 120

INTERRUPTED = """
import sys, pairlaw
from world import DT, swarm
pairlaw.fit(swarm(), dt=DT)
try:
    pairlaw.fit(sys.argv[1], dt=DT, json=sys.argv[2])
except KeyboardInterrupt:
    print(pairlaw.fit(swarm(), dt=DT).verdict)
"""


def fitted(data):
    return findings(pairlaw.fit(data, dt=DT))


@pytest.fixture
def pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    return tmp_path / "pipe"


def test_python_runs_while_a_fit_does(pipe):
    """The fit cannot end unless another thread writes its input."""
    with ThreadPoolExecutor() as threads:
        threads.submit(pipe.write_text, TEXT)
        assert fitted(pipe) == fitted(X)


def test_threads_may_fit_at_once():
    runs = [swarm(seed) for seed in range(3)]
    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(fitted, runs)) == list(map(fitted, runs))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_fork_can_fit():
    expected = fitted(X)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(fitted, [X]).get(PATIENCE) == expected


def test_ctrl_c_raises_and_writes_nothing(pipe, tmp_path):
    call = [sys.executable, "-c", INTERRUPTED, pipe, tmp_path / "fit.json"]
    with subprocess.Popen(call, stdout=subprocess.PIPE, cwd=os.path.dirname(__file__)) as child, pipe.open("w") as feed:
        # The pipe opens once the fit reads it, and stays open.
        feed.write(TEXT)
        feed.flush()
        child.send_signal(signal.SIGINT)
        assert (child.communicate(timeout=PATIENCE)[0], child.returncode) == (b"good\n", 0)
    assert not (tmp_path / "fit.json").exists()


@pytest.mark.parametrize("words", ["fit - --dt 0.01", "fit missing.csv", "fit - --kt 1", "--help", "completions bash"])
def test_the_package_has_the_command(words):
    ours, theirs = (
        subprocess.run([*program, *words.split()], input=TEXT, capture_output=True, text=True, check=False)
        for program in ([sys.executable, "-m", "pairlaw"], [COMMAND])
    )
    assert (ours.returncode, ours.stdout, ours.stderr) == (theirs.returncode, theirs.stdout, theirs.stderr)
