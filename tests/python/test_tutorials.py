"""The shell commands of every tutorial run as written from a checkout."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from world import COMMAND, ROOT

TUTORIALS = sorted((ROOT / "docs/tutorials").glob("*.md"))


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


@pytest.mark.parametrize("page", TUTORIALS, ids=lambda page: page.stem)
def test_a_tutorial_runs_and_gives_the_verdicts_that_it_shows(page, tmp_path):
    shutil.copytree(ROOT / "fixtures", tmp_path / "fixtures")
    script = 'pairlaw() { "$0" "$@"; }\n' + "".join(blocks(page, "sh"))
    call = ["bash", "-eo", "pipefail", "-c", script, Path(shutil.which(COMMAND)).absolute()]
    printed = subprocess.run(call, cwd=tmp_path, stdout=subprocess.PIPE, text=True, check=True).stdout

    def verdicts(text):
        return re.findall(r"^(?:verdict +|hypothesis .*?: )(\w+)", text, re.MULTILINE)

    assert verdicts(printed)
    remaining = iter(verdicts(printed))
    assert all(shown in remaining for shown in verdicts("".join(blocks(page, "text")))), printed
