"""The error with the default random partners and with all pairs, for 20,000 particles without identities."""

import numpy as np
from systems import Array, fit, scores

PARTICLES, FRAMES, SUBSTEPS, DT, NU = 20_000, 16, 100, 0.05, 0.05
CENTRES, WIDTHS = np.array([[-1.5, 0], [1.5, 0.5], [0, 2]]), np.array([0.5, 0.8, 0.3])
# φ(r) = a·r + b·r³, whose mean over all particles follows from their moments.
FORCES = {"linear": (1.0, 0.0), "cubic": (-1.0, 0.3)}


def run(a: float, b: float, seed: int) -> Array:
    rng, step = np.random.default_rng(seed), DT / SUBSTEPS
    clumps = rng.integers(3, size=PARTICLES)
    x = CENTRES[clumps] + WIDTHS[clumps, None] * rng.standard_normal((PARTICLES, 2))
    frames = [x]
    for _ in range(FRAMES - 1):
        for _ in range(SUBSTEPS):
            y = x - x.mean(axis=0)
            squares = (y * y).sum(axis=1, keepdims=True)
            cubic = y * (squares + squares.mean()) + 2 * y @ (y.T @ y) / PARTICLES - (y * squares).mean(axis=0)
            x = x - step * (a * y + b * cubic) + np.sqrt(2 * NU * step) * rng.standard_normal(x.shape)
        frames.append(x)
    return np.stack(frames)


def trial(a: float, b: float, seed: int) -> list[tuple[float, float]]:
    x, found = run(a, b, seed), []
    for partners in ([], ["--partners", "all"]):
        kernel = fit(x, "--dt", DT, "--nu", NU, "--no-ids", "--continuous", *partners)["kernels"][0]
        r = np.array(kernel["r"])
        found.append(scores(kernel, a * r + b * r**3))
    return found


if __name__ == "__main__":
    for name, force in FORCES.items():
        results = np.array([trial(*force, seed) for seed in range(1, 6)])
        (some, covered), (every, _) = results.mean(axis=0)
        worst = (results[:, 0, 0] / results[:, 1, 0]).max()
        print(
            f"{name}: {some:.2%} against {every:.2%}, at worst {worst:.2f} x; the band covers {covered:.0%}", flush=True
        )
