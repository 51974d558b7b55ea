"""Time courses of cells, from AnnData to a picture and a prediction."""

import pickle

import anndata
import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure
from world import ROOT

import pairlaw

matplotlib.use("Agg")
COLUMNS = {"run": "mixture"}
pytestmark = pytest.mark.filterwarnings("ignore::pairlaw.Warning")


@pytest.fixture(scope="module")
def cells():
    return anndata.read_h5ad(ROOT / "fixtures/cells.h5ad")


@pytest.fixture(scope="module")
def fit(cells):
    return pairlaw.fit(cells, independent=True, confinement="general", growth=True, columns=COLUMNS)


def test_the_landscape_and_the_growth_are_drawn_on_the_leading_axes(fit):
    (own,) = pickle.loads(pickle.dumps(fit)).landscapes
    assert fit.verdict == "good" and own.force.value.shape == own.points.shape == (len(own.times), 2)
    # The file was made with rates from −0.29 to 0.29 a day.
    assert 0.4 < np.ptp(np.quantile(own.growth.value, [0.05, 0.95])) < 0.8
    for term, values in ("landscape", own.potential), ("growth", own.growth):
        ax = fit.plot(Figure().subplots(), term)
        assert ax.get_xlabel() == "principal axis 1" and np.array_equal(ax.collections[0].get_array(), values.value)
    assert np.array_equal(fit.to_pandas("landscape")["growth_low"], own.growth.low)


def test_a_prediction_is_nearer_to_the_next_frame_than_its_start(fit, cells, tmp_path):
    one = cells[cells.obs["mixture"] == "even"]
    start, end = (one.obsm["X_pca"][one.obs["time"] == label] for label in ("1d", "2d"))
    leant, alone = (
        fit.predict(one, start=1, to=2, model_only=only, output=tmp_path / "a.npz") for only in (False, True)
    )
    assert leant.interpolated[0] > 0 == alone.interpolated[0] and "interpolation" in repr(leant)
    assert np.array_equal(np.load(tmp_path / "a.npz")["positions"], alone.positions)
    for own in leant, alone:
        missed = np.linalg.norm(own.weights @ own.positions - end.mean(0))
        assert own.positions.shape == start.shape and missed < 0.4 * np.linalg.norm(start.mean(0) - end.mean(0))


def test_the_check_leaves_out_each_inner_time(fit, cells):
    check = fit.check(cells[cells.obs["mixture"] == "even"], repeats=8)
    table = check.to_pandas()
    assert check.verdict == "agrees" and list(check.comparisons) == ["distance"]
    assert list(table["time"]) == [0.5, 1, 2] and (table["predicted"] < table["no_change"]).all()
