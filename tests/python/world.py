"""Particles on springs, φ(r) = r, and the command to compare with. PAIRLAW names it."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd

ROOT = Path(__file__).resolve().parents[2]
COMMAND = os.environ.get("PAIRLAW", "pairlaw")
DT, NU = 0.01, 0.05


def swarm(seed=0, frames=60, particles=40):
    """Positions [frame, particle, axis]."""
    rng = np.random.default_rng(seed)
    x = [rng.standard_normal((particles, 2))]
    for _ in range(frames - 1):
        x.append(x[-1] - DT * (x[-1] - x[-1].mean(0)) + np.sqrt(2 * NU * DT) * rng.standard_normal(x[0].shape))
    return np.stack(x)


def table(x):
    step, particle = np.indices(x.shape[:2]).reshape(2, -1)
    return pd.DataFrame({"step": step, "id": particle, "x": x[..., 0].ravel(), "y": x[..., 1].ravel()})


def command(*words):
    """The JSON of a call."""
    call = [COMMAND, *map(str, words), "--json", "-"]
    return json.loads(subprocess.run(call, stdout=subprocess.PIPE, check=True).stdout)


def findings(fit):
    """All but the warnings, which name the input."""
    return (fit if isinstance(fit, dict) else fit.to_dict()) | {"warnings": None}


def distance(fit, whole):
    """The largest difference between two fits, in half-widths of the band of the second."""
    kernel = whole.kernel()
    # The two tables need not end at the same distance.
    r = kernel.r[kernel.observed][1:-1]
    low, high = kernel.band(r)
    return np.max(np.abs(fit(r) - whole(r)) / (high - low) * 2)
