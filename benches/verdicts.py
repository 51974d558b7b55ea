"""Whether `good` means right: the verdicts on a zoo of right models, dirty records and wrong models.

    python benches/verdicts.py [--seeds N] [--reasons] [WORD...]

Each cell has the verdict, the fitted force over the true one, and the share of the pairs on which the force acts at
which the band holds it. A good fit is wrong if that share is below 70%.
"""

from __future__ import annotations

import argparse
import json
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from further import FURTHER
from systems import run
from zoo import DIRTY, RIGHT, WRONG, Make, Record


class Trial(NamedTuple):
    status: str
    scale: float
    covered: float
    fit: dict[str, Any]


def write_dump(path: Path, record: Record) -> None:
    """For a box that changes, which an array cannot hold."""
    with path.open("w") as file:
        for number, (x, sides) in enumerate(zip(record.positions, record.arrays["box"], strict=True)):
            file.write(f"ITEM: TIMESTEP\n{10 * number}\nITEM: NUMBER OF ATOMS\n{len(x)}\nITEM: BOX BOUNDS pp pp pp\n")
            file.write(f"0 {sides[0]}\n0 {sides[1]}\n-0.5 0.5\nITEM: ATOMS id x y z\n")
            file.writelines(f"{row + 1} {a} {b} 0\n" for row, (a, b) in enumerate(x))


def trial(record: Record) -> Trial:
    with tempfile.TemporaryDirectory() as folder:
        if "box" in record.arrays:
            write_dump(path := Path(folder) / "data.lammpstrj", record)
        else:
            np.savez(path := Path(folder) / "data.npz", allow_pickle=False, positions=record.positions, **record.arrays)
        timing = [] if "times" in record.arrays else ["--dt", record.fluid.dt]
        fit = json.loads(run("fit", path, *timing, *record.options, "--json", "-"))
    scores = []
    for kernel in fit["kernels"]:
        r, phi, low, high, rho = (
            np.array(kernel[name], dtype=float)[1:] for name in ("r", "phi", "low", "high", "rho")
        )
        truth = np.where(r < record.fluid.reach, record.fluid.phi(r), 0)
        weights = np.where(np.isfinite(phi), rho * np.gradient(r), 0)
        weights *= np.abs(truth) >= 0.3 * np.sqrt(np.average(truth**2, weights=weights * (r < record.fluid.reach)))
        scale = weights @ np.nan_to_num(phi * truth) / (weights @ truth**2) if truth.any() else 1
        scores.append([scale, np.average((low <= truth) & (truth <= high), weights=weights)])
    scale, covered = np.mean(scores, axis=0)
    return Trial(fit["verdict"]["status"], scale, covered, fit)


def show(cases: dict[str, Make], seeds: int, words: list[str], reasons: bool) -> list[Trial]:
    trials = []
    for name, make in cases.items():
        if words and not any(word in name for word in words):
            continue
        own = [trial(make(seed)) for seed in range(1, seeds + 1)]
        print(
            f"{name:32}", " | ".join(f"{status:6} x{scale:<5.2f} {covered:4.0%}" for status, scale, covered, _ in own)
        )
        for reason in next((one.fit["verdict"]["reasons"] for one in own if one.status != "good" and reasons), []):
            print(f"    {reason}")
        sys.stdout.flush()
        trials += own
    return trials


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", metavar="WORD", help="only the cases whose name has one of these")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--reasons", action="store_true")
    call = parser.parse_args()
    right, dirty, wrong = (show(cases, call.seeds, call.words, call.reasons) for cases in (RIGHT, DIRTY, WRONG))
    good = [one.covered >= 0.7 for one in right + dirty + wrong if one.status == "good"]
    alarms, missed = ([one.status == status for one in some] for status, some in (("misfit", right), ("good", wrong)))
    print(f"good fits that hold the truth: {sum(good)} of {len(good)}; the target is 95%")
    print(f"false alarms on right models: {sum(alarms)} of {len(alarms)}; the target is below 5%")
    print(f"wrong models that are called good: {sum(missed)} of {len(missed)}")
    further = show(FURTHER, call.seeds, call.words, call.reasons)
    fooled = [one.status == "good" and one.covered < 0.7 for one in further]
    print(f"fits of further faults that are good and wrong: {sum(fooled)} of {len(fooled)}")
    return sum(good) >= 0.95 * len(good) and sum(alarms) <= 0.05 * len(alarms)


if __name__ == "__main__":
    sys.exit(not main())
