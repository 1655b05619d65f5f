import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import spearmanr
from sklearn.datasets import make_s_curve, make_swiss_roll

import eckart
from eckart.variants.elastic import grid as elastic_grid
from eckart.variants.elastic.surface import Surface


def curve(name, n, noise, seed=0):
    """Noisy rows, and where each lies along the curve."""
    rng = np.random.default_rng(seed)
    t = rng.random(n)
    if name == "s":
        angle = 3 * np.pi * (t - 0.5)
        points = np.sin(angle) + 1j * np.sign(angle) * (np.cos(angle) - 1)
    elif name == "spiral":
        points = (0.3 + 3 * t) * np.exp(6j * np.pi * t)
    else:
        points = np.exp(1j * np.pi * t)
    return np.column_stack([points.real, points.imag]) + rng.normal(0, noise, (n, 2)), t


def order_kept(scores, t):
    return max(abs(spearmanr(column, t)[0]) for column in scores.T)


@pytest.fixture(scope="module")
def sheet():
    return make_s_curve(800, noise=0.03, random_state=0)[0]


@pytest.fixture(scope="module")
def model(sheet):
    return eckart.elastic_map(sheet, (16, 8))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("name", "n", "noise", "nodes"),
    [
        ("arc", 50, 0.03, 20),
        ("arc", 1000, 0.1, 100),
        ("s", 500, 0.08, 30),
        ("spiral", 1500, 0.06, 100),
    ],
)
def test_follows_a_curve_that_plain_pca_cannot(name, n, noise, nodes, seed):
    rows, t = curve(name, n, noise, seed)
    model = eckart.elastic_map(rows, (nodes,))
    assert order_kept(model.transform(rows), t) > 0.99
    assert model.reconstruction_error(rows).mean() < 1.3 * noise**2
    assert eckart.pca(rows, 1).reconstruction_error(rows).mean() > 8 * noise**2


def test_a_curve_of_many_nodes_does_not_zigzag_through_the_noise():
    nodes = eckart.elastic_map(curve("arc", 2000, 0.2)[0], 200).nodes
    assert np.linalg.norm(np.diff(nodes, axis=0), axis=1).sum() == pytest.approx(np.pi, rel=0.15)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("make", [make_s_curve, make_swiss_roll])
def test_unrolls_a_sheet(make, seed):
    rows, t = make(1500, noise=0.05, random_state=seed)
    scores = eckart.elastic_map(rows).transform(rows)
    assert order_kept(scores, t) > 0.99
    assert order_kept(scores, rows[:, 1]) > 0.9


def test_a_curve_among_more_columns_than_rows():
    flat, t = curve("s", 150, 0.02)
    rng = np.random.default_rng(1)
    rows = flat @ np.linalg.qr(rng.standard_normal((400, 2)))[0].T + rng.normal(0, 0.01, (150, 400))
    assert order_kept(eckart.elastic_map(rows, 25).transform(rows), t) > 0.99


def test_many_rows():
    rows, t = curve("spiral", 300_000, 0.05)
    model = eckart.elastic_map(rows, 80)
    assert model.counts.sum() == model.n_rows == 300_000
    assert order_kept(model.transform(rows[:5000]), t[:5000]) > 0.999


@pytest.mark.parametrize("shape", [(60,), (20, 20)])
def test_a_rigid_map_is_plain_pca(shape):
    rows = np.random.default_rng(0).standard_normal((3000, 5)) * [8, 4, 2, 0.5, 0.3] + 7
    model, linear = eckart.elastic_map(rows, shape, stiffness=100), eckart.pca(rows, len(shape))
    assert model.explained.sum() == pytest.approx(linear.explained.sum(), abs=1e-4)
    assert_allclose(model.explained, linear.explained, atol=5e-3)
    assert_allclose(model.linear_explained, linear.explained, rtol=1e-4)
    for ours, plain in zip(model.transform(rows).T, linear.transform(rows).T, strict=True):
        assert np.corrcoef(ours, plain)[0, 1] > 0.995


def test_a_rigid_solid_spans_the_first_three_components():
    rows = np.random.default_rng(0).standard_normal((1000, 5)) * [8, 4, 2, 0.5, 0.3]
    model, linear = eckart.elastic_map(rows, (6, 6, 6), stiffness=100), eckart.pca(rows, 3)
    assert model.explained.sum() == pytest.approx(linear.explained.sum(), abs=1e-4)


def test_coordinates_count_nodes_and_come_back(model):
    assert model.nodes.shape == (16, 8, 3)
    assert_allclose(model.inverse_transform([3, 5]), model.nodes[3, 5])
    coordinates = np.random.default_rng(0).random((500, 2)) * [15, 7]
    assert_allclose(model.transform(model.inverse_transform(coordinates)), coordinates, atol=1e-8)


def test_projection_finds_the_nearest_point_of_a_skewed_surface():
    rng = np.random.default_rng(0)
    u, v = np.meshgrid(np.arange(7.0), np.arange(6.0), indexing="ij")
    surface = Surface(np.stack([u + 1.5 * v, 0.4 * v, 0.05 * (u - 3) ** 2], axis=-1))
    fine = surface.points(np.mgrid[0:6:241j, 0:5:201j].reshape(2, -1).T)
    rows = fine[rng.integers(len(fine), size=100)] + rng.normal(0, 0.1, (100, 3))
    coordinates, squares = surface.project(rows)
    assert_allclose(np.square(surface.points(coordinates) - rows).sum(axis=1), squares, atol=1e-10)
    assert (squares <= [np.square(fine - row).sum(axis=1).min() + 1e-4 for row in rows]).all()


def test_rows_past_the_end_keep_their_order():
    line = np.linspace(0, 1, 100)[:, None] * [1, 2]
    model, far = eckart.elastic_map(line, 10), np.array([[-3.0], [-1], [2], [5]]) * [1, 2]
    scores = model.transform(far)
    assert (np.diff(scores[:, 0]) > 0).all()
    assert_allclose(model.inverse_transform(scores), far, atol=1e-6)


def test_explained_is_what_the_reconstruction_keeps(model, sheet):
    left = np.square(model.inverse_transform(model.transform(sheet)) - sheet).sum(axis=1)
    assert_allclose(model.reconstruction_error(sheet), left, atol=1e-12)
    assert model.explained.sum() == pytest.approx(1 - left.mean() / sheet.var(axis=0).sum())


@pytest.mark.parametrize(
    ("unit", "offset"), [(1e-8, 0), (1e8, 0), (1e-200, 0), (1e200, 0), (1, 1e8)]
)
def test_units_and_offsets_change_nothing(model, sheet, unit, offset):
    moved = eckart.elastic_map(sheet * unit + offset, (16, 8))
    assert_allclose((moved.nodes - offset) / unit, model.nodes, atol=1e-5)
    assert_allclose(moved.transform(sheet * unit + offset), model.transform(sheet), atol=1e-3)
    assert_allclose(moved.explained, model.explained, atol=1e-6)


def test_scale_removes_the_units_of_each_column(sheet):
    units = np.array([1e6, 1, 1e-6])
    plain, mixed = (eckart.elastic_map(sheet * u, (8, 8), scale=True) for u in (1, units))
    assert_allclose(mixed.nodes / units, plain.nodes, atol=1e-6)


def test_repeats_and_leaves_its_input_alone(model, sheet):
    rows = sheet.copy()
    rows.setflags(write=False)
    assert_array_equal(eckart.elastic_map(rows, (16, 8)).nodes, model.nodes)


def test_tables_keep_labels_and_match_columns(model, sheet, tmp_path):
    frame = pd.DataFrame(sheet, [f"r{i}" for i in range(800)], list("xyz"))
    eckart.elastic_map(frame, (16, 8)).save(tmp_path / "map.npz")
    loaded = eckart.load(tmp_path / "map.npz")
    scores = loaded.transform(frame.iloc[:5, ::-1].assign(note="text"))
    assert (list(scores.index), list(scores.columns)) == (list(frame.index[:5]), ["EM1", "EM2"])
    assert_allclose(scores, model.transform(sheet[:5]), atol=1e-9)
    back = loaded.inverse_transform(scores.iloc[:, ::-1])
    assert_allclose(back[list("xyz")], sheet[:5], atol=0.15)
    assert isinstance(loaded.transform(pl.from_pandas(frame)), pl.DataFrame)
    assert "16 x 8 nodes (columns not scaled): 800 rows" in repr(loaded)
    with pytest.raises(ValueError, match="'y'"):
        loaded.transform(frame.drop(columns="y"))


def test_one_row_no_rows_and_float32(model, sheet):
    assert_allclose(model.transform(sheet[4]), model.transform(sheet)[4])
    assert model.transform(sheet[:0]).shape == (0, 2)
    assert model.transform(sheet.astype(np.float32)).dtype == np.float32


def test_missing_cells(sheet):
    holed = sheet.copy()
    holed[3, 1] = np.nan
    with pytest.raises(ValueError, match="row index 3"):
        eckart.elastic_map(holed, 10)
    dropped = eckart.elastic_map(holed, 10, missing="drop")
    assert dropped.n_rows == 799
    assert np.flatnonzero(np.isnan(dropped.transform(holed))).tolist() == [3]
    assert np.isfinite(eckart.elastic_map(holed, 10, missing="fit").transform(holed)).all()


@pytest.mark.parametrize("shape", [(2,), (7,), (2, 2), (20, 20), (3, 2, 4)])
@pytest.mark.parametrize(
    "rows",
    [
        np.ones((30, 3)),
        np.eye(2),
        np.arange(40)[:, None],
        np.arange(40)[:, None] * [1, 2, 0],
        np.tile(np.eye(2), (30, 1)),
        np.tile(np.eye(3), (30, 1)),
    ],
    ids=["constant", "two rows", "one column", "a line", "two points", "three points"],
)
def test_flat_data_is_kept_whole(rows, shape):
    model = eckart.elastic_map(rows, shape)
    back = model.inverse_transform(model.transform(rows))
    assert np.isfinite(back).all()
    if len(shape) > 1 or np.linalg.matrix_rank(rows - rows[0]) < 2:
        assert_allclose(back, rows, atol=0.02)


@pytest.mark.parametrize(
    "options",
    [{"shape": ()}, {"shape": (1, 5)}, {"shape": 2.5}, {"shape": (3,) * 4}, {"stiffness": 0}],
)
def test_bad_arguments(sheet, options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} cannot be"):
        eckart.elastic_map(sheet, **options)


def test_a_grid_too_large_for_memory_is_refused(sheet):
    with pytest.raises(ValueError, match="400,000,000 nodes"):
        eckart.elastic_map(sheet, (20_000, 20_000))


def test_says_when_it_does_not_converge(sheet, monkeypatch):
    monkeypatch.setattr(elastic_grid, "MOST_STEPS", 1)
    with pytest.warns(RuntimeWarning, match="did not converge"):
        assert "did not converge" in repr(eckart.elastic_map(sheet, 10))


def test_weights_count_as_repeated_rows():
    rng = np.random.default_rng(0)
    x, counts = rng.uniform(-1, 1, 400), np.tile([9, 1], 200)
    # Two parallel arcs, of which the lower has nine tenths of the weight.
    data = np.column_stack([x, x**2 / 2 + 0.1 * (counts == 1)])
    model = eckart.elastic_map(data, 20, weights=counts, stiffness=0.05)
    inner = model.nodes[4:-4]
    assert np.mean(inner[:, 1] - inner[:, 0] ** 2 / 2) == pytest.approx(0.01, abs=0.005)
    repeated = eckart.elastic_map(np.repeat(data, counts, axis=0), 20, stiffness=0.05)
    assert_allclose(model.explained, repeated.explained, rtol=1e-3)
    assert_allclose(model.mean, repeated.mean)


def test_more_nodes_than_rows_is_a_remark():
    noise = np.random.default_rng(0).standard_normal((30, 8))
    assert [r.code for r in eckart.elastic_map(noise, (6, 6)).remarks] == ["more-nodes-than-rows"]
    assert not eckart.elastic_map(noise, 6).remarks
