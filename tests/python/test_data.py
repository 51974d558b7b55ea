"""Each kind of data gives what the command gives for the same data in a file."""

import tracemalloc

import anndata
import h5py
import mesa
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray
from scipy import sparse
from scipy.io import loadmat, savemat
from world import DT, ROOT, command, findings, swarm, table

import pairlaw

pytestmark = pytest.mark.filterwarnings("ignore::pairlaw.Warning")
X = swarm()


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    """So that every input comes in many, which do not end where the frames do."""
    monkeypatch.setattr(pairlaw._data, "CHUNK", 250)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("arrays") / "x.npy"

    def fit(x):
        np.save(path, x)
        return findings(command("fit", path, "--dt", DT))

    return fit


@pytest.fixture(scope="module")
def expected(saved):
    return saved(X)


def fitted(*data, **options):
    return findings(pairlaw.fit(*data, dt=DT, **options))


SAME = {
    "array": lambda: X,
    "Fortran order": lambda: np.asfortranarray(X),
    "strided": lambda: np.repeat(X, 2, axis=1)[:, ::2],
    "reversed": lambda: X[::-1].copy()[::-1],
    "big-endian": lambda: X.astype(">f8"),
    "unaligned": lambda: np.frombuffer(b"\0" + X.tobytes(), offset=1).reshape(X.shape),
    "one run": lambda: X[None],
    "frames": lambda: list(X),
    "lists": X.tolist,
    "dict": lambda: {"positions": X},
    "dict of columns": lambda: table(X).to_dict("list"),
    "pandas": lambda: table(X),
    "shuffled": lambda: table(X).sample(frac=1, random_state=0),
    "index": lambda: table(X).set_index(["step", "id"]),
    "index and column": lambda: table(X).set_index("step", drop=False),
    "nullable": lambda: table(X).convert_dtypes(),
    "categories": lambda: table(X).astype({"id": "category", "step": "category"}),
    "tuples": lambda: table(X)[["step", "id"]].assign(pos=list(map(tuple, X.reshape(-1, 2)))),
    "arrays in cells": lambda: table(X)[["step", "id"]].assign(pos=list(X.reshape(-1, 2))),
    "records": lambda: table(X).to_records(index=False),
    "Polars": lambda: polars(X),
    "Polars list": lambda: polars(X).select("step", "id", pos=pl.concat_list("x", "y")),
    "Polars array": lambda: polars(X).select("step", "id", pos=pl.concat_arr("x", "y")),
    "Polars struct": lambda: polars(X).select("step", "id", pos=pl.struct("x", "y")),
}


def polars(x):
    return pl.DataFrame(table(x).to_dict("list"))


@pytest.mark.parametrize("form", SAME)
def test_the_form_of_the_data_does_not_matter(form, expected):
    assert fitted(SAME[form]()) == expected


@pytest.mark.parametrize("x", [X.astype("f4"), (1000 * X).astype("i2")], ids=["float32", "int16"])
def test_narrow_numbers_are_widened(x, saved):
    assert fitted(x) == saved(x.astype(float))


def test_masks_and_missing_values_are_particles_that_were_not_seen(saved):
    hidden = np.broadcast_to(np.random.default_rng(0).random((60, 40, 1)) < 0.1, X.shape)
    masked, gaps = np.ma.array(np.where(hidden, 99, X), mask=hidden), np.where(hidden, np.nan, X)
    expected = saved(gaps)
    for data in [
        masked,
        list(masked),
        {"pos": list(masked)},
        table(gaps).convert_dtypes(),
        polars(gaps).fill_nan(None),
    ]:
        assert fitted(data) == expected


def test_ids_too_large_for_a_float_stay_apart(tmp_path):
    rows = table(X).assign(id=lambda rows: rows["id"] + 2**60)
    rows.to_csv(tmp_path / "rows.csv", index=False)
    assert fitted(rows) == findings(command("fit", tmp_path / "rows.csv", "--dt", DT))


def test_missing_ids_are_particles_seen_once(tmp_path):
    rows = table(X).astype({"id": "Int64"})
    rows.loc[rows["id"] < 2, "id"] = None
    rows.to_csv(tmp_path / "rows.csv", index=False)
    expected = findings(command("fit", tmp_path / "rows.csv", "--dt", DT))
    for data in [rows, rows.astype({"id": "string"}), pl.read_csv(tmp_path / "rows.csv")]:
        assert fitted(data) == expected


def test_ragged_frames_are_read_as_an_xyz_file_is(tmp_path):
    frames = [frame[: 40 - k // 20] for k, frame in enumerate(X)]
    lines = (f"{len(frame)}\n\n" + "".join(f"H {x} {y} 0\n" for x, y in frame) for frame in frames)
    (tmp_path / "run.xyz").write_text("".join(lines))
    fit = pairlaw.fit(frames, dt=DT)
    assert fit.to_dict()["data"]["particles"] == {"min": 38, "max": 40}
    assert findings(fit)["kernels"] == command("fit", tmp_path / "run.xyz", "--dt", DT)["kernels"]


def test_an_empty_frame_keeps_its_time():
    data = pairlaw.inspect([*X[:10], [], *X[11:]], dt=DT).data
    assert (data["frames"], data["duration"]) == (59, pytest.approx(59 * DT))


def test_several_inputs_are_separate_runs(saved, tmp_path):
    other = swarm(1)
    np.save(tmp_path / "other.npy", other)
    expected = saved(np.stack([X, other]))
    assert expected["data"]["runs"] == 2
    assert fitted(np.stack([X, other])) == fitted([X, other]) == fitted([list(X), other.tolist()]) == expected
    assert fitted(table(X), tmp_path / "other.npy") == expected
    assert fitted(pd.concat([table(X).assign(run="a"), table(other).assign(run="b")])) == expected


def test_dates_and_durations_are_seconds():
    rows = table(X)
    elapsed = pd.to_timedelta(rows.pop("step") * 500, "ms")
    for times in [elapsed, pd.Timestamp("2020-01-01") + elapsed, pd.Timestamp("2020-01-01", tz="UTC") + elapsed]:
        assert pairlaw.inspect(rows.assign(time=times)).data["duration"] == 29.5
    timed = polars(X).with_columns(time=pl.duration(milliseconds=500 * pl.col("step")))
    assert pairlaw.inspect(timed).data["duration"] == 29.5


def test_species_come_from_a_column_or_an_array():
    kinds = np.array(["wolf", "sheep"] * 20)
    rows = table(X).assign(breed=pd.Categorical(np.tile(kinds, 60)))
    for data in [{"positions": X, "breed": kinds}, rows]:
        assert "species=breed (sheep, wolf)" in pairlaw.inspect(data).text
        assert "species=" not in pairlaw.inspect(data, species="none").text


@pytest.mark.parametrize("columns", [None, "pos=X"])
def test_anndata_is_read_as_its_file_is(columns, tmp_path):
    days = pd.DataFrame({"day": pd.Categorical([f"day {k}" for k in table(X)["step"]])}, map(str, range(2400)))
    x = X.reshape(-1, 2)
    cells = anndata.AnnData(sparse.csr_matrix(2 * x), days.astype(object), obsm={"X_umap": x**3, "X_pca": x})
    cells.write_h5ad(path := tmp_path / "cells.h5ad")
    expected = findings(command("fit", path, "--dt", DT, *(["--columns", columns] if columns else [])))
    for data in [cells, cells[:], anndata.read_h5ad(path, backed="r")]:
        assert fitted(data, columns=columns) == expected


def test_an_array_on_disk_is_read_in_pieces(tmp_path, expected):
    with h5py.File(tmp_path / "x.h5", "w") as file:
        assert fitted(file.create_dataset("x", data=X)) == expected


def test_a_path_is_read_by_the_same_code():
    path = ROOT / "fixtures/liquid.lammpstrj"
    assert pairlaw.fit(path, equilibrium=True, kt=1.2).to_dict() == command("fit", path, "--equilibrium", "--kt", 1.2)


def test_no_array_is_copied_whole():
    x = np.asfortranarray(np.random.default_rng(0).random((2, 500, 500, 2), "f4"))
    tracemalloc.start()
    assert pairlaw.inspect(x).data["frames"] == 1000
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < x.nbytes / 20


@pytest.mark.parametrize(
    ("data", "kind", "message"),
    [
        (X[0], pairlaw.Error, r"<array>: the shape \[40, 2\] could be"),
        (X[:0], pairlaw.Error, "holds no positions"),
        ([], pairlaw.Error, "holds no positions"),
        (X + 0j, pairlaw.Error, "complex numbers"),
        (X.astype(str), pairlaw.Error, "is not a number"),
        ([X[0], X[1, :, :1]], pairlaw.Error, "some frames have 1 axes, and others 2"),
        (list(X[..., 0]), pairlaw.Error, r"frame 0 has the shape \(40,\)"),
        ({"positions": [X[0], X[1, :5]]}, pairlaw.Error, "differ in length"),
        (table(X).rename(columns={"x": "u", "y": "w"}), pairlaw.Error, "--columns"),
        ("no such file", pairlaw.Error, "no such file: cannot be read"),
        (polars(X).lazy(), TypeError, "a LazyFrame cannot be read"),
    ],
)
def test_unusable_data_is_refused_with_a_reason(data, kind, message):
    with pytest.raises(kind, match=message):
        pairlaw.fit(data, dt=DT)


def test_an_exception_of_the_data_reaches_the_caller():
    class Broken:
        shape, dtype = X.shape, X.dtype

        def __getitem__(self, rows):
            if rows.start > 30:
                raise OSError("the disk is gone")
            return X[rows]

    with pytest.raises(OSError, match="the disk is gone"):
        pairlaw.fit(Broken(), dt=DT)


def unaligned(x):
    return np.frombuffer(b"." + x.tobytes(), offset=1).reshape(x.shape)


@pytest.mark.parametrize(
    "laid_out",
    [
        lambda x: x.astype(x.dtype.newbyteorder("<")),
        lambda x: x.astype(x.dtype.newbyteorder(">")),
        lambda x: x[::-1].copy()[::-1],
        np.asfortranarray,
        unaligned,
    ],
)
def test_any_layout_in_memory_is_read(laid_out, expected):
    assert findings(pairlaw.fit(laid_out(X), dt=DT)) == expected
    sketch = pairlaw.Sketch(dt=DT)
    for frame in X:
        sketch.push(laid_out(frame), weights=laid_out(np.ones(40)))
    assert pairlaw.inspect(sketch).data["frames"] == len(X)
    assert pairlaw.inspect([laid_out(X[0]), laid_out(X[1, :0]), laid_out(X[2])]).data["frames"] == 2


def test_what_matlab_and_h5py_give(tmp_path, expected):
    arrays = {"positions": X, "t": DT * np.arange(len(X)), "species": np.array(["A", "BB"] * 20, object)}
    savemat(tmp_path / "run.mat", arrays)
    loaded = loadmat(tmp_path / "run.mat")
    assert findings(pairlaw.fit(loaded["positions"], dt=DT)) == expected
    assert findings(pairlaw.fit(loaded)) == findings(pairlaw.fit(arrays))
    with h5py.File(tmp_path / "run.h5", "w") as file:
        file["x"] = X
        assert findings(pairlaw.fit(file["x"][:], dt=DT)) == expected
        assert findings(pairlaw.fit([file["x"][k] for k in range(len(X))], dt=DT)) == expected


@pytest.mark.parametrize("form", [sparse.csc_matrix, sparse.csc_array, sparse.coo_array, sparse.lil_matrix])
def test_any_sparse_matrix_is_read(form, expected):
    rows = table(X)
    arrays = {"step": rows["step"], "id": rows["id"], "pos": form(X.reshape(-1, 2))}
    assert findings(pairlaw.fit(arrays, dt=DT)) == expected
    assert findings(pairlaw.fit([form(frame) for frame in X], dt=DT)) == expected


def test_xarray_is_read_by_the_names_of_its_dimensions(expected):
    array = xarray.DataArray(X, dims=["time", "agent", "space"], coords={"space": ["x", "y"]})
    for data in [array, array.transpose("space", "agent", "time"), array.to_dataset("space").transpose()]:
        assert findings(pairlaw.fit(data, dt=DT)) == expected
    dated = array.assign_coords(time=pd.date_range("2024-01-01", periods=len(X), freq="2min"))
    found = pairlaw.inspect(dated.assign_coords(species=("agent", ["A", "B"] * 20)))
    assert found.data["spacing"] == [120, 120] and not found.warnings and "A, B" in found.text


class Sheep(mesa.Agent):
    @property
    def place(self):
        return X[self.model.steps - 1, self.unique_id - 1]


class Wolf(Sheep):
    pass


class Goat(Sheep):
    pass


def test_the_collectors_of_mesa():
    model = mesa.Model()
    Wolf.create_agents(model, 20)
    Goat.create_agents(model, 20)
    model.datacollector = mesa.DataCollector(agent_reporters={"pos": "place"})
    by_class = mesa.DataCollector(agenttype_reporters={Wolf: {"pos": "place"}, Goat: {"pos": "place"}})
    for _ in X:
        model.step()
        model.datacollector.collect(model)
        by_class.collect(model)
    plain = pairlaw.fit(model.datacollector.get_agent_vars_dataframe(), dt=DT)
    assert findings(pairlaw.fit(model, dt=DT)) == findings(pairlaw.fit(model.datacollector, dt=DT)) == findings(plain)
    assert findings(pairlaw.fit(by_class, dt=DT, species="none")) == findings(plain)
    assert ("Wolf", "Goat") in [kernel.between for kernel in pairlaw.fit(by_class, dt=DT).kernels]
    with pytest.raises(pairlaw.Error, match="agent_reporters"):
        pairlaw.fit(mesa.DataCollector())
