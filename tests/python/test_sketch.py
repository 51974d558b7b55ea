"""Sketches: pushed, merged, saved and pickled."""

import lzma
import pickle

import numpy as np
import pandas as pd
import pytest
from world import DT, ROOT, command, distance, findings, swarm

import pairlaw

X, OTHER = swarm(), swarm(1)


def assert_same(ours, theirs):
    """A look at a sketch ends a batch of frames, which changes the rounding."""
    assert all(ours.to_dict()[name] == theirs.to_dict()[name] for name in ["data", "model", "verdict"])
    assert distance(ours, theirs) < 1e-5


def pushed(*runs, **options):
    sketch = pairlaw.Sketch(dt=DT, **options)
    for run in runs:
        reused = np.empty_like(run[0], order="F")
        for frame in run:
            reused[:] = frame
            sketch.push(reused)
        sketch.end_run()
    return sketch


@pytest.mark.filterwarnings("ignore::pairlaw.Warning")
@pytest.mark.parametrize("options", [{}, {"no_ids": True}, {"box": 20, "cutoff": 5}, {"frames": "::2"}])
def test_pushed_frames_give_the_fit_of_the_array(options):
    assert_same(pairlaw.fit(pushed(X, OTHER, **options)), pairlaw.fit(X, OTHER, dt=DT, **options))


@pytest.mark.filterwarnings("ignore::pairlaw.Warning")
def test_a_simulator_gives_times_ids_a_box_and_a_flat_axis():
    sketch, rng = pairlaw.Sketch(timestep=DT / 4, cutoff=5), np.random.default_rng(0)
    for k, frame in enumerate(X):
        order = rng.permutation(40)
        sketch.push(np.pad(frame[order], [(0, 0), (0, 1)]), 4 * k, ids=order, corners=[[-10, -9, -1], [10, 9, 1]])
    assert_same(pairlaw.fit(sketch), pairlaw.fit(X, dt=DT, box=(20, 18), cutoff=5))


def test_ids_and_species_may_be_text():
    sketch, names = pairlaw.Sketch(dt=DT), pd.Series([f"fish {k}" for k in range(40)])
    for frame in X:
        sketch.push(frame, ids=names, species=["pike"] * 40)
    assert distance(pairlaw.fit(sketch), pairlaw.fit(X, dt=DT)) < 0.01


def test_species_and_velocities_reach_the_fit():
    """Two kinds on undamped springs, which are twice as stiff within the first kind."""
    rng, kinds = np.random.default_rng(0), np.arange(40) % 2
    (x, v), stiffness, frames = rng.standard_normal((2, 40, 2)), 1.0 + np.outer(kinds == 0, kinds == 0), []
    sketch = pairlaw.Sketch(dt=0.1, order=2)
    for _ in range(80):
        sketch.push(x, species=kinds, velocities=v)
        frames.append((x, v))
        v = v + 0.1 * (stiffness @ x - stiffness.sum(axis=1)[:, None] * x) / 40
        x = x + 0.1 * v
    positions, velocities = np.swapaxes(frames, 0, 1)
    fit = pairlaw.fit(sketch)
    whole = pairlaw.fit({"positions": positions, "velocities": velocities, "species": kinds}, dt=0.1, order=2)
    assert all(
        one.phi == pytest.approx(other.phi, nan_ok=True) for one, other in zip(fit.kernels, whole.kernels, strict=True)
    )
    assert (fit.stepping, fit.friction) == ("discrete", pytest.approx(0, abs=1e-3))
    assert [fit(1.5, pair) for pair in [("0", "0"), ("0", "1")]] == pytest.approx([3, 1.5], rel=0.01)


def test_a_sketch_can_be_fitted_as_it_grows():
    sketch = pairlaw.Sketch(dt=DT)
    for k, frame in enumerate(X):
        sketch.push(frame)
        if k == 39:
            assert_same(pairlaw.fit(sketch), pairlaw.fit(X[:40], dt=DT))
    assert distance(pairlaw.fit(sketch), pairlaw.fit(X, dt=DT)) < 0.01


def test_merged_runs_and_slices_give_the_fit_of_the_whole():
    parts = [pushed(OTHER), pairlaw.sketch(X, dt=DT, frames=":25"), pairlaw.sketch(X, dt=DT, frames="25:")]
    merged, whole = pairlaw.fit(pairlaw.merge(parts)), pairlaw.fit(OTHER, X, dt=DT)
    assert [findings(merged)["data"][name] for name in ["runs", "frames", "pairs"]] == [2, 120, 120 * 780]
    assert distance(merged, whole) < 0.01
    assert pairlaw.inspect(parts[0]).data["frames"] == 60


def test_the_file_is_that_of_the_command(tmp_path):
    sketch = pushed(X)
    sketch.save(path := tmp_path / "run.sketch")
    assert command("fit", path) == pairlaw.fit(sketch).to_dict() == pairlaw.fit(pairlaw.merge(path)).to_dict()
    np.save(path := tmp_path / "x.npy", X)
    with pytest.raises(pairlaw.Error, match="x.npy: this file is not an earlier output of sketch"):
        sketch.save(path)
    np.testing.assert_array_equal(np.load(path), X)
    sketch.save(path, force=True)
    sketch.save(path)
    assert pairlaw.inspect(path).data["frames"] == 60


def test_a_pickle_keeps_the_sums_and_the_options():
    sketch = pickle.loads(pickle.dumps(pairlaw.Sketch(dt=DT)))
    for run in [X, OTHER]:
        for frame in run:
            sketch.push(frame)
        sketch = pickle.loads(pickle.dumps(sketch))
    assert_same(pairlaw.fit(sketch), pairlaw.fit(pushed(X), pushed(OTHER)))


def test_a_pickle_of_the_first_release_opens(tmp_path):
    """It is these bytes around a sketch file, whose earlier formats are tested in Rust. They must never change."""
    pushed(X).save(tmp_path / "file")
    file = (tmp_path / "file").read_bytes()
    start, end = b"\x80\x03cpairlaw\nSketch\n)\x81}(Vfile\nB", b"Vwords\n(V--dt=0.01\nV--\nV-\nlub."
    sketch = pickle.loads(start + len(file).to_bytes(4, "little") + file + end)
    for frame in OTHER:
        sketch.push(frame)
    assert_same(pairlaw.fit(sketch), pairlaw.fit(pushed(X), pushed(OTHER)))


@pytest.mark.filterwarnings("ignore::pairlaw.Warning")
@pytest.mark.parametrize("name", ["pickle-2", "pickle-3"])
def test_saved_pickles_open_whole_and_take_more_frames(name):
    """The first has its options as a command line, and the second as keywords. Never make these fixtures again."""
    kept = pickle.loads(lzma.decompress((ROOT / f"fixtures/formats/{name}.xz").read_bytes()))
    content, now = kept["content"], pairlaw.fit(kept["pushed"])
    assert holds(kept["fit"].to_dict(), content) and repr(kept["fit"]) == kept["text"]
    assert "pairlaw.fit(&lt;sketch&gt;)" in kept["fit"].to_html()
    assert holds(now.to_dict()["data"], content["data"])
    assert now.nu == pytest.approx(content["nu"]["value"], abs=content["nu"]["sd"])
    assert pairlaw.inspect(kept["finished"]).data["frames"] == 5
    with pytest.raises(pairlaw.Error, match="is finished"):
        kept["finished"].push(X[0])

    options = {"frames": "1:", "columns": "pos=1+2", "box": "20,inf", "walls": ":,-9:9", "cutoff": 3}
    anew = pairlaw.Sketch(dt=DT, coupling="mean", continuous=True, **options)
    earlier = pairlaw.merge(kept["pushed"])
    for frame in OTHER:
        kept["empty"].push(frame)
        for sketch in [kept["pushed"], anew]:
            sketch.push(np.column_stack([frame, frame[:, 0] ** 2]))
    assert_same(pairlaw.fit(pickle.loads(pickle.dumps(kept["pushed"]))), pairlaw.fit(earlier, anew))
    assert_same(pairlaw.fit(kept["empty"]), pairlaw.fit(pushed(OTHER, no_ids=True)))


def holds(now, saved):
    """Later releases add fields, and lose or change none."""
    if isinstance(saved, dict):
        return all(holds(now[name], field) for name, field in saved.items())
    if isinstance(saved, list):
        return len(now) == len(saved) and all(map(holds, now, saved))
    return now == saved


def test_a_sketch_keeps_its_own_copy_of_the_options():
    sides = np.array([20.0, 20.0])
    sketch = pairlaw.Sketch(dt=np.float64(DT), box=sides, cutoff=5, frames=slice(np.int64(1), None))
    sides[:] = 1
    saved = pickle.dumps(sketch)
    sketch = pickle.loads(saved)
    for frame in X[:3]:
        sketch.push(frame)
    assert b"numpy" not in saved and pairlaw.inspect(sketch).data["box"] == [20, 20]


def test_sketch_and_merge_write_a_file_but_keep_one_that_they_read(tmp_path):
    whole, new = tmp_path / "all.sketch", pairlaw.sketch(OTHER, dt=DT)
    for _ in range(2):
        pairlaw.sketch(X, dt=DT, output=whole)
    with pytest.raises(pairlaw.Error, match="this call reads this file"):
        pairlaw.merge(whole, new, output=whole)
    pairlaw.merge(whole, new, output=whole, force=True)
    assert pairlaw.inspect(whole).data["runs"] == 2


@pytest.mark.parametrize(
    ("positions", "more", "message"),
    [
        (X[0, :, 0], {}, r"a frame has the shape \(40,\)"),
        (X[0, :, :1], {}, "differs from the first"),
        (X[0], {"time": 3}, "differs from the first"),
        (X[0], {"ids": range(40)}, "differs from the first"),
        (X[0], {"velocities": X[0, :39]}, "78 components of velocities were given for 40 particles"),
        (X[0], {"velocities": X[0, :, 0]}, r"velocities has the shape \(40,\)"),
        (X[0], {"corners": [[0], [1]]}, "are no box"),
    ],
)
def test_a_refused_frame_leaves_the_sketch_whole(positions, more, message):
    sketch = pairlaw.Sketch(dt=DT)
    sketch.push(X[0])
    with pytest.raises(pairlaw.Error, match=message):
        sketch.push(positions, **more)
    for frame in X[1:]:
        sketch.push(frame)
    assert_same(pairlaw.fit(sketch), pairlaw.fit(X, dt=DT))


def test_wrong_uses_are_refused():
    sketch = pairlaw.sketch(X, dt=DT)
    for use, kind, message in [
        (lambda: pairlaw.fit(pairlaw.Sketch()), pairlaw.Error, "no frames yet"),
        (lambda: pairlaw.merge(sketch, sketch), pairlaw.Error, "count twice"),
        (lambda: pairlaw.merge(sketch, pushed(OTHER, cutoff=1)), pairlaw.Error, "the sketches differ"),
        (lambda: pairlaw.merge(sketch, OTHER), TypeError, "only sketches"),
        (lambda: pairlaw.fit(sketch, dt=1), pairlaw.Error, "a sketch keeps the frames"),
        (lambda: sketch.push(X[0]), pairlaw.Error, "is finished"),
        (lambda: pairlaw.Sketch().push(X[0], velocity=X[0]), TypeError, "Is it 'velocities'"),
        (lambda: pairlaw.Sketch().push(X[0], ids=range(39)), pairlaw.Error, "39 ids were given for 40 particles"),
        (lambda: pairlaw.Sketch(dt=0), pairlaw.Error, "--dt is 0"),
        (lambda: pairlaw.Sketch(checkpoint="saved"), pairlaw.Error, "Save the sketch instead"),
        (lambda: pairlaw.Sketch(nu=1), TypeError, "Give it to fit"),
    ]:
        with pytest.raises(kind, match=message):
            use()


def test_frames_without_a_time_draw_a_warning():
    sketch = pairlaw.Sketch()
    for frame in X:
        sketch.push(frame)
    with pytest.warns(pairlaw.Warning, match="time is counted in frames"):
        pairlaw.fit(sketch)


def test_weights_can_be_pushed_or_given_as_an_array():
    weights = np.full(X.shape[1], 3.0)
    sketch = pairlaw.Sketch(dt=DT, coupling="sum")
    for frame in X:
        sketch.push(frame, weights=weights)
    heavy = pairlaw.fit({"positions": X, "weights": weights}, dt=DT, coupling="sum")
    assert_same(pairlaw.fit(sketch), heavy)
    plain = pairlaw.fit(X, dt=DT, coupling="sum").to_dict()["kernels"][0]["phi"]
    assert 3 * heavy.to_dict()["kernels"][0]["phi"][100] == pytest.approx(plain[100], rel=0.02)


def test_a_density_of_springs():
    x, t = np.linspace(-5, 5, 200), 0.05 * np.arange(9)[:, None]
    variance = 0.1 + 0.2 * np.exp(-2 * t)
    u = sum(np.exp(-((x - side * np.exp(-t)) ** 2) / (2 * variance)) / np.sqrt(variance) for side in (-1, 1))
    kernel = pairlaw.fit(u, density=x[1] - x[0], dt=0.05, nu=0.1).to_dict()["kernels"][0]
    assert np.interp([0.5, 2], kernel["r"], np.array(kernel["phi"], float)) == pytest.approx([0.5, 2], rel=0.01)
