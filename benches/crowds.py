"""How the error and the band fall as a cloud grows to a million particles, and what sampling its pairs costs."""

import numpy as np
from systems import Array, fit, scores

SIZES, SEEDS = (4_000, 16_000, 250_000, 1_000_000), range(1, 4)
FRAMES, SUBSTEPS, DT, NU = 16, 4, 0.03, 0.05
# φ(r) = a·r³ + b·r, whose mean over all particles follows from their moments.
A, B = 0.15, -0.6


def drift(x: Array) -> Array:
    y = x - x.mean(axis=0)
    squares = (y * y).sum(axis=1)
    cubic = y * (squares + squares.mean())[:, None] + (2 * y @ (y.T @ y) - squares @ y) / len(y)
    return np.asarray(-A * cubic - B * y)


def run(particles: int, dimension: int, seed: int) -> Array:
    """By Heun's steps, from a narrow clump and a wide one beside it."""
    rng, step = np.random.default_rng(seed), DT / SUBSTEPS
    wide = rng.integers(2, size=(particles, 1))
    x = wide * np.eye(dimension)[0] + (0.25 + 0.45 * wide) * rng.standard_normal((particles, dimension))
    frames = [x.astype("f4")]
    for _ in range(FRAMES - 1):
        for _ in range(SUBSTEPS):
            first, noisy = drift(x), x + np.sqrt(2 * NU * step) * rng.standard_normal(x.shape)
            x = noisy + step * (first + drift(noisy + step * first)) / 2
        frames.append(x.astype("f4"))
    return np.stack(frames)


def trial(x: Array, *options: str) -> tuple[float, float, float]:
    """The error, the band's half-width and its coverage."""
    kernel = fit(x, "--dt", DT, *options)["kernels"][0]
    r, low, high = (np.array(kernel[name], dtype=float) for name in ("r", "low", "high"))
    truth = A * r**3 + B * r
    error, covered = scores(kernel, truth)
    return error, scores({**kernel, "phi": truth + (high - low) / 2}, truth)[0], covered


if __name__ == "__main__":
    for dimension in (1, 3):
        for size, options in [*((size, []) for size in SIZES), (SIZES[1], ["--partners", "all"])]:
            error, band, covered = np.mean([trial(run(size, dimension, seed), *options) for seed in SEEDS], axis=0)
            print(f"{dimension}-D, {size:,}", *options, f": error {error:.1%}, band {band:.1%}, covers {covered:.0%}")
