"""Flocks, swimmers and opinions, simulated in NumPy and fitted with --auto. With `speed`, the times of such fits."""

import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from systems import Array, fit, run, scores

Curve = Callable[[Array], Array]


@dataclass(frozen=True)
class Flock:
    """The mean over the `nearest`, or over those within a `reach` and the agent itself, or else a sum."""

    shape: tuple[int, int, int]
    dt: float
    nu: float
    phi: Curve | None = None
    psi: Curve | None = None
    control: Curve = np.zeros_like
    order: int = 2
    substeps: int = 6  # zero for a stepped model
    box: float = 0
    reach: float = np.inf
    nearest: int = 0
    speed: float = 0  # constant at order 2, and that of a drive at order 1
    blur: float = 0
    units: tuple[float, float] = (1, 1)  # of length and time, in which it is recorded

    def force(self, x: Array, v: Array) -> Array:
        gaps = x[None] - x[:, None]
        gaps -= self.box * np.rint(gaps / self.box) if self.box else 0
        r = np.linalg.norm(gaps, axis=-1) + 1e3 * np.eye(len(x))
        felt = (r <= np.sort(r)[:, self.nearest - 1, None]) if self.nearest else (r < min(self.reach, 999))
        w = felt / (self.nearest or (felt.sum(1, keepdims=True) + 1 if np.isfinite(self.reach) else 1))
        pull = np.einsum("ij,ija->ia", w * self.phi(r) / r, gaps) if self.phi else 0
        match = w * self.psi(r) if self.psi else 0 * w
        own = v if self.order == 1 else self.control(np.linalg.norm(v, axis=1, keepdims=True)) * along(v, 1)
        return np.asarray(pull + match @ v - match.sum(1, keepdims=True) * v + own)

    def run(self, seed: int) -> Array:
        rng, size, h = np.random.default_rng(seed), self.shape[1:], self.dt / max(self.substeps, 1)
        x = rng.uniform(0, self.box, size) if self.box else 1.5 * rng.standard_normal(size)
        v, frames = along(rng.standard_normal(size), self.speed if self.speed or self.order == 1 else 1), []
        for _ in range(self.shape[0]):
            frames.append(x + self.blur * rng.standard_normal(size))
            for _ in range(max(self.substeps, 1)):
                push, kick = h * self.force(x, v), np.sqrt(2 * self.nu * h) * rng.standard_normal(size)
                if self.order == 1:
                    x, v = x + push + kick, along(v + self.speed * np.sqrt(h) * rng.standard_normal(size), self.speed)
                    continue
                later = along(along(v + push, self.speed) + kick, self.speed) if self.speed else v + push + kick
                x, v = x + h * ((v + later) / 2 if self.substeps else later), later
        return self.units[0] * np.array(frames)


def along(v: Array, length: float) -> Array:
    return np.asarray(length * v / np.maximum(np.linalg.norm(v, axis=1, keepdims=True), 1e-300))


def hump(r: Array, at: float, width: float) -> Array:
    return np.asarray(np.exp(-(((r - at) / width) ** 2)))


FLOCKS = {
    "a swarm in 3-D, in mm and ms": Flock(
        (600, 50, 3), 0.1, 0.05, lambda r: 0.03 * np.tanh(r - 1.5), lambda r: 0.1 * hump(r, 1, 1),
        lambda s: -0.3 * s, units=(1e3, 1e3)),
    "swimmers, measured with error": Flock(
        (1200, 40, 2), 0.05, 0.1, lambda r: 1.5 * (r - 0.8) * hump(r, 0, 1.2), lambda r: 0.5 * hump(r, 0, 1.5),
        lambda s: 1.5 * (1 - s), box=12, blur=0.002),
    "seven nearest birds in 3-D": Flock(
        (400, 80, 3), 0.1, 0.02, lambda r: 0.5 * np.log(r / 0.8), lambda r: 1.5 / (1 + r), lambda s: s * (1 - s * s),
        nearest=7),
    "Vicsek in 3-D, in metres": Flock(
        (150, 120, 3), 1, 0.003, None, np.ones_like, substeps=0, box=6, reach=1.2, speed=0.2, units=(1e-6, 0.1)),
    "continuous turns, with zones": Flock(
        (500, 60, 2), 0.05, 0.05, lambda r: np.where(r < 0.6, -3.0, 1.0), lambda r: 2 * hump(r, 1, 0.8), box=12,
        reach=2, speed=1),
    "active spheres in 3-D": Flock(
        (600, 70, 3), 0.02, 0.05, lambda r: -12 * hump(r, 0, 0.6), order=1, box=6, speed=1.5),
    "opinions in 2-D": Flock(
        (60, 150, 2), 1, 0.002, lambda r: 0.4 * r, order=1, substeps=0, reach=0.7),
}  # fmt: skip


def judged(flock: Flock, seed: int) -> tuple[dict[str, Any], dict[str, tuple[float, float]]]:
    length, clock = flock.units
    box = ["--box", length * flock.box] if flock.box else []
    found, marks = fit(flock.run(seed), "--auto", "--dt", clock * flock.dt, *box), {}
    scale = flock.shape[1] if found["model"]["coupling"] == "mean" else 1
    terms = (("phi", "kernels", flock.phi, length / clock**flock.order), ("psi", "alignment", flock.psi, 1 / clock))
    for name, key, law, unit in terms:
        if law and found[key]:
            table = found[key][0] | {"phi": found[key][0][name]}
            marks[name] = scores(table, scale * unit * law(np.maximum(np.array(table["r"]) / length, 1e-3)))
        elif law:
            marks[name] = (1, 0)
    return found, marks


def accuracy(seeds: int) -> None:
    for name, flock in FLOCKS.items():
        fits, marks = zip(*(judged(flock, seed) for seed in range(seeds)), strict=True)
        means = {term: np.mean([own[term] for own in marks], axis=0) for term in marks[0]}
        print(f"{name}:", *(f"{term} off by {error:.1%}, covered {held:.0%};" for term, (error, held) in means.items()))
        for found in fits:
            print(f"    {found['verdict']['status']:7}{found['model']['options']}", flush=True)


def seconds(law: str, shape: tuple[int, int], dt: float, box: int, *calls: str) -> list[float]:
    """The time of each call on a simulation, as the best of two. An empty call repeats the choice of --auto."""
    with tempfile.TemporaryDirectory() as folder:
        text, path, (frames, count) = Path(folder) / "flock.csv", Path(folder) / "flock.npy", shape
        run("simulate", *law.split(), "--particles", count, "--frames", frames, "--dt", dt, "--box", box, "-o", text)
        table = np.loadtxt(text, delimiter=",", skiprows=1, usecols=(3, 4))
        np.save(path, table.reshape(frames, count, 2))

        def once(call: str) -> float:
            start = time.perf_counter()
            run("fit", path, "--dt", dt, "--box", box, *call.split())
            return time.perf_counter() - start

        def chosen() -> str:
            return str(fit(np.load(path), "--dt", dt, "--box", box, "--auto")["model"]["options"])

        return [min(once(call), once(call)) for call in (own or chosen() for own in calls)]


def speed() -> None:
    boids = "--phi 0.03*r --alignment 0.06 --constant-speed 1 --discrete --coupling neighbours --cutoff 10 --nu 1e-3"
    discs = "--phi (r-1)*exp(-r^2) --order 2 --friction 0.5 --cutoff 3"
    for frames, count in ((200, 1000), (20, 100_000)):
        said = "--alignment --coupling neighbours --cutoff 10"
        times = seconds(boids, (frames, count), 1, round(6 * count**0.5), said, "", "--auto")
        print(f"{count} boids:", "{:.2f} s with the reach given, {:.2f} s without, {:.2f} s with --auto".format(*times))
        times = seconds(
            discs, (frames, count), 0.05, round(count**0.5), "--order 2 --cutoff 3", "--alignment --cutoff 3"
        )
        print(f"{count} discs:", "{:.2f} s at order 2, {:.2f} s with alignment".format(*times), flush=True)


if __name__ == "__main__":
    speed() if sys.argv[1:] == ["speed"] else accuracy(int(sys.argv[1]) if sys.argv[1:] else 5)
