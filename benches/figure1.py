"""Redraws Figure 1 of Lang and Lu from particles, as docs/figure1.png."""

import matplotlib.pyplot as plt
import numpy as np
from systems import PAPER, fit

SPACE = ["--basis", "constant", "--knots", "uniform", "--size", 30]


def main() -> None:
    figure, axes = plt.subplots(2, len(PAPER), figsize=(11, 6), sharex=True, layout="constrained")
    for (name, system), (top, bottom) in zip(PAPER.items(), axes.T, strict=True):
        spectrum = fit(system.run(1), "--dt", system.dt, "--nu", system.nu, "--no-ids", *SPACE)["spectrum"]
        # The paper's unweighted eigenvalues are those of the matrix itself, which has one more factor of the cell width.
        width = np.ptp(spectrum["support"]) / len(spectrum["unweighted"])
        for kind, (label, scale) in enumerate([("R", 1.0), ("G", width)]):
            values = scale * np.array(spectrum[["weighted", "unweighted"][kind]])
            projections, modes = np.sqrt(scale) * np.array(spectrum["picard"][kind]), 1 + np.arange(len(values))
            top.semilogy(modes, values, "o-", color=f"C{kind}", markersize=3, label=f"{label}: eigenvalue")
            top.semilogy(modes, projections, "x:", color=f"C{kind}", markersize=4, label=f"{label}: b-projection")
            bottom.semilogy(modes, projections / values, "o-", color=f"C{kind}", markersize=3, label=f"{label}: ratio")
        top.semilogy(1 + np.arange(len(spectrum["noise"])), spectrum["noise"], color="0.6", label="R: noise of b")
        top.set_title(f"{name}\n{spectrum['identifiable']} modes above the noise")
        bottom.set_xlabel("mode")
    for row in axes:
        row[0].legend(fontsize=8)
    figure.savefig("docs/figure1.png", dpi=80)


if __name__ == "__main__":
    main()
