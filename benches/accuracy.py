"""The error of the force in L2 of the pair distances, and the coverage of its band: medians of five seeds."""

import numpy as np
from systems import PAPER, Array, System, distances, fit, scores_at

BLOBS: list[tuple[list[float], float]] = [([-1.5, 0], 0.5), ([1.5, 0.5], 0.8), ([0, 2], 0.3)]


def swarm(r: Array) -> Array:
    return np.asarray(3 * r * np.exp(-r / 1.5) - 8 * r * np.exp(-2 * r * r))


SYSTEMS = PAPER | {
    "swarm": System(swarm, BLOBS, 0.05, 0.02, 101, 10),
    "swarm, 11 frames": System(swarm, BLOBS, 0.05, 0.2, 11, 100),
}


def trial(system: System, seed: int) -> list[float]:
    positions = system.run(seed)
    found: list[float] = []
    r = np.concatenate([distances(x)[np.triu_indices(len(x), 1)][::50] for x in positions])
    truth = system.phi(r)
    for given in (["--no-ids", "--continuous", "--nu", system.nu], ["--no-ids", "--continuous"]):
        kernel = fit(positions, "--dt", system.dt, *given)["kernels"][0]
        found += scores_at(kernel, r, truth)[:2]
    return found


def main() -> None:
    print(f"{'':22}{'ν given':>18}{'ν estimated':>18}\n{'':22}" + "    error  covered" * 2)
    for name, system in SYSTEMS.items():
        medians = np.median([trial(system, seed) for seed in range(1, 6)], axis=0)
        print(f"{name:22}" + "".join(f"{value:9.1%}" for value in medians), flush=True)


if __name__ == "__main__":
    main()
