"""Every part of a fit as arrays and as a table."""

import numpy as np
import pandas as pd
import pytest
from world import DT, swarm

import pairlaw

pytestmark = pytest.mark.filterwarnings("ignore::pairlaw.Warning")
X = swarm(frames=30, particles=20)
MIXTURE = {"positions": X, "species": np.array(["A", "B"] * 10)}


def test_the_force_is_that_of_the_csv(tmp_path):
    fit = pairlaw.fit(MIXTURE, dt=DT, csv=tmp_path / "fit.csv")
    table = pd.read_csv(tmp_path / "fit.csv")
    pd.testing.assert_frame_equal(fit.to_pandas()[table.columns], table)
    assert fit.to_pandas("constants").set_index("name").loc["nu", "value"] == fit.nu
    with pytest.raises(pairlaw.Error, match="no part 'alignment'.*'force'"):
        fit.to_arrays("alignment")


@pytest.mark.parametrize(
    ("data", "options", "expected"),
    [
        (
            MIXTURE,
            {"at": [[1.0, 0.0]], "hypothesis": "r"},
            {"at": ["partner", "x", "fy_low"], "hypothesis": ["species"]},
        ),
        (X, {"method": "tikhonov"}, {"l_curve": ["lambda"], "spectrum": ["noise"], "eigenfunctions": ["r", "value"]}),
        (X, {"confinement": "drift"}, {"confinement": ["fx", "fy_high"], "residuals": ["mode", "frame"]}),
        (X, {"confinement": "radial", "centre": (0, 0)}, {"confinement": ["r", "phi", "low"]}),
        (X, {"confinement": "general"}, {"confinement": ["x", "fx_low"]}),
        (X, {"kernel": "general"}, {"at": ["y", "fx"], "eigenfunctions": ["y", "fy"]}),
    ],
)
def test_each_part_is_a_table(data, options, expected):
    fit = pairlaw.fit(data, dt=DT, **options)
    tables = {part: fit.to_pandas(part) for part in fit.parts}
    assert all(map(len, tables.values()))
    for part, columns in expected.items():
        assert set(columns) <= set(tables[part].columns)
    if "at" in options:
        row = tables["at"].query("species == 'A' and partner == 'B'").iloc[0]
        assert row["fx"] == pytest.approx(fit(1.0, ("A", "B")), rel=1e-3) and row["fy"] == 0
