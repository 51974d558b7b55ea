"""The three forces of a two-species Lennard-Jones liquid, from the positions that LAMMPS writes. It needs `lmp`."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from systems import COMMAND, Array, scores

KT = 1.2
# The depth and the size in the Kob-Andersen mixture, and the largest error that passes.
PAIRS = {("1", "1"): (1.0, 1.0, 0.03), ("1", "2"): (1.5, 0.8, 0.04), ("2", "2"): (0.5, 0.88, 0.15)}
COEFFICIENTS = "\n".join(f"pair_coeff {a} {b} {depth} {size}" for (a, b), (depth, size, _) in PAIRS.items())
SCRIPT = f"""
units lj
lattice fcc 0.9
region box block 0 6 0 6 0 6
create_box 2 box
create_atoms 1 box
set type 1 type/ratio 2 0.2 ${{seed}}
mass * 1.0
velocity all create {KT} ${{seed}}
pair_style lj/cut 3.0
{COEFFICIENTS}
fix 1 all nvt temp {KT} {KT} 0.5
run 3000
dump 1 all custom 100 mixture.lammpstrj id type x y z
run 20000
"""


def lennard_jones(depth: float, size: float, r: Array) -> Array:
    return np.where(r < 3, 24 * depth / r * ((size / r) ** 6 - 2 * (size / r) ** 12), 0)


def trial(seed: int) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        lammps = ["lmp", "-var", "seed", str(seed), "-log", "none", "-screen", "none"]
        subprocess.run(lammps, input=SCRIPT, text=True, cwd=folder, check=True)
        dump = str(Path(folder) / "mixture.lammpstrj")
        fit = json.loads(subprocess.check_output([COMMAND, "fit", dump, "--equilibrium", f"--kt={KT}", "--json=-"]))
    kernels, passed = {tuple(kernel["between"]): kernel for kernel in fit["kernels"]}, True
    for pair, (depth, size, limit) in PAIRS.items():
        error, covered = scores(kernels[pair], lennard_jones(depth, size, np.maximum(kernels[pair]["r"], 0.1)))
        print(f"seed {seed}, {'-'.join(pair)}: off by {error:.1%}, limit {limit:.0%}; the band covers {covered:.0%}")
        passed &= error <= limit
    return passed


if __name__ == "__main__":
    sys.exit(sum(not trial(seed) for seed in (1, 2, 3)))
