"""The examples of the manual run as written."""

import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from world import ROOT

# Where Debian's python3-lammps puts its module, which any Python can load.
LAMMPS = "/usr/lib/python3/dist-packages/lammps"


@pytest.mark.parametrize("page", ["python.md", "cluster.md", "examples.md", "../README.md"])
def test_the_examples_run(page, tmp_path):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    (tmp_path / "page.py").write_text("\n".join(blocks))
    (tmp_path / "lammps").symlink_to(LAMMPS)
    shutil.copytree(ROOT / "fixtures", tmp_path / "fixtures")
    call = [sys.executable, "page.py"]
    done = subprocess.run(call, cwd=tmp_path, stdout=subprocess.PIPE, text=True, check=True)
    assert "good" in done.stdout and "misfit" not in done.stdout


def test_the_liquid_goes_there_and_back(tmp_path):
    (script,) = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/examples.md").read_text(), re.DOTALL)
    call = ["bash", "-ec", 'pairlaw() { "$PAIRLAW" "$@"; }\n' + script]
    done = subprocess.run(call, cwd=tmp_path, stdout=subprocess.PIPE, text=True, check=True)
    _, original, fitted = np.loadtxt(done.stdout.splitlines()[-60:]).T
    assert "agrees" in done.stdout.lower()
    assert np.linalg.norm(fitted - original) < 0.02 * np.linalg.norm(original)
