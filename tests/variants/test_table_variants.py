"""What sparse, robust and kernel PCA and pursuit all promise."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import eckart
from eckart.schema import record
from eckart.steps.step import Step

METHODS = {
    "sparse": partial(eckart.sparse_pca, k=3),
    "sparse by counts": partial(eckart.sparse_pca, k=3, nonzeros=4),
    "robust": partial(eckart.robust_pca, k=3),
    "pursuit": eckart.low_rank_plus_sparse,
    "kernel": partial(eckart.kernel_pca, k=3, gamma="scale"),
    "landmarks": partial(eckart.kernel_pca, k=3, gamma="scale", landmarks=40),
}


@pytest.fixture(params=METHODS)
def method(request):
    return METHODS[request.param]


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    axes = np.linalg.qr(rng.standard_normal((14, 3)))[0].T
    signal = rng.standard_normal((120, 3)) * [9, 6, 4] @ axes
    return signal + 0.3 * rng.standard_normal((120, 14)) + 1


@pytest.fixture
def frame(rows):
    return pd.DataFrame(rows, [f"row {i}" for i in range(120)], list("abcdefghijklmn"))


def test_labels_are_kept_and_columns_matched_by_name(method, frame):
    model = method(frame)
    scores = model.transform(frame.iloc[:7, ::-1].assign(note="text"))
    assert list(scores.columns) == list(model.names) == ["PC1", "PC2", "PC3"]
    assert list(scores.index) == list(frame.index[:7])
    assert_allclose(scores, model.transform(frame.to_numpy())[:7], atol=1e-9)
    back = model.inverse_transform(scores.iloc[:, ::-1])
    assert list(back.columns) == list(model.columns) == list(frame.columns)
    assert np.square(back - frame[:7]).sum().sum() < 0.35 * np.square(frame[:7]).sum().sum()
    assert isinstance(model.transform(pl.from_pandas(frame)), pl.DataFrame)
    with pytest.raises(ValueError, match="lacks the column 'c'"):
        model.transform(frame.drop(columns="c"))


def test_one_row_and_no_rows(method, rows):
    model = method(rows)
    assert_allclose(model.transform(rows[3]), model.transform(rows)[3], atol=1e-9)
    assert model.inverse_transform(model.transform(rows[3])).shape == (14,)
    assert model.transform(rows[:0]).shape == (0, 3)
    with pytest.raises(ValueError, match="13 features"):
        model.transform(rows[:, 1:])


@pytest.mark.parametrize(
    ("unit", "offset"), [(1e-8, 0), (1e8, 0), (1, 1e8), (1e-120, 0), (1e120, 0)]
)
def test_units_and_offsets_change_nothing(method, rows, unit, offset):
    model, moved = method(rows), method(rows * unit + offset)
    assert_allclose(moved.explained, model.explained, rtol=1e-5)
    scores = [model.transform(rows), moved.transform(rows * unit + offset)]
    assert_allclose(*(side / np.abs(side).max() for side in scores), atol=1e-5)


def test_scaling_forgets_each_columns_unit(method, rows):
    units = np.logspace(-8, 8, 14)
    model, moved = method(rows, scale=True), method(rows * units, scale=True)
    scores = model.transform(rows)
    assert_allclose(moved.transform(rows * units), scores, atol=1e-6)
    assert_allclose(
        moved.inverse_transform(scores) / units, model.inverse_transform(scores), atol=1e-4
    )


def test_the_input_is_unchanged_and_fits_repeat(method, rows):
    data = np.asfortranarray(rows)
    first, second = method(data), method(data)
    assert_array_equal(first.transform(data), second.transform(data))
    assert_array_equal(data, rows)
    assert data.flags.writeable


def test_saving_and_printing(method, frame, tmp_path):
    model = method(frame, scale=True)
    model.save(tmp_path / "model.npz")
    scores = model.transform(frame)
    rows = model.inverse_transform(scores)
    for copy in (eckart.load(tmp_path / "model.npz"), pickle.loads(pickle.dumps(model))):
        assert type(copy) is type(model)
        assert str(copy) == str(model)
        assert_allclose(copy.transform(frame), scores, atol=1e-12)
        assert_allclose(copy.inverse_transform(scores), rows, atol=1e-9)
    assert "120 rows" in str(model)
    assert "columns standardised" in model._repr_html_()


def test_missing_cells(method, rows):
    holed = rows.copy()
    holed[np.arange(0, 120, 6), np.arange(20) % 14] = np.nan
    with pytest.raises(ValueError, match="column 0 has a missing value"):
        method(holed, missing="refuse")
    dropped, complete = method(holed, missing="drop"), ~np.isnan(holed).any(axis=1)
    assert dropped.n_rows == 100
    assert_allclose(dropped.eigenvalues, method(holed[complete]).eigenvalues)
    assert_array_equal(np.isfinite(dropped.transform(holed)).all(axis=1), complete)
    fitted = method(holed, missing="fit")
    assert fitted.n_rows == 120
    assert_allclose(fitted.eigenvalues, method(rows).eigenvalues, rtol=0.05)
    scores = fitted.transform(rows)
    assert_allclose(fitted.transform(holed), scores, atol=0.1 * np.abs(scores).max())


def test_float32_and_integers(method, rows):
    whole = np.rint(rows * 100)
    exact, single = method(whole), method(whole.astype(np.float32))
    assert single.transform(whole.astype(np.float32)).dtype == np.float32
    assert_allclose(single.explained, exact.explained, rtol=1e-3)
    assert_allclose(method(whole.astype(np.int16)).explained, exact.explained, rtol=1e-6)


@pytest.mark.parametrize("scale", [False, True])
def test_constant_data_explains_nothing(method, scale):
    data = np.full((50, 6), 0.1)
    model = method(data, scale=scale)
    assert not model.explained.any()
    assert_allclose(model.inverse_transform(model.transform(data)), data, atol=1e-12)
    assert "50 rows" in str(model)


def test_bad_data_is_refused(method, rows):
    spoilt = rows.copy()
    spoilt[5, 2] = np.inf
    with pytest.raises(ValueError, match="column 2 has an infinity at row index 5"):
        method(spoilt)
    with pytest.raises(ValueError, match="1 sample"):
        method(rows[:1])
    with pytest.raises(ValueError, match="0 rows"):
        method(rows[:0])
    with pytest.raises(ValueError, match="missing cannot be"):
        method(rows, missing="skip")


def test_dropped_rows_are_a_remark(method, frame):
    holed = frame.copy()
    holed.iloc[[3, 9], 2] = np.nan
    model = method(holed, missing="drop")
    (remark,) = model.remarks
    assert remark.code in ("rows-dropped", "incomplete-rows")
    assert remark.values["count"] == 2
    assert remark in str(model)


def test_a_fit_can_treat_new_missing_cells_in_another_way(method, rows):
    model, holed = method(rows, missing="fit"), rows[:3].copy()
    holed[1, 4] = np.nan
    dropped = model.with_missing("drop").transform(holed)
    assert np.isnan(dropped).all(axis=1).tolist() == [False, True, False]
    assert_allclose(dropped[::2], model.transform(rows[:3:2]), atol=1e-9)
    with pytest.raises(ValueError, match="column 4 has a missing value"):
        model.with_missing("refuse").transform(holed)


@record
class Reversed(Step):
    """Drops the first column, and turns the others round."""

    name = "reversed"

    def apply(self, block):
        return block.select(list(range(block.n_columns - 1, 0, -1)))

    def undo(self, rows):
        return np.column_stack([np.zeros(len(rows)), rows[:, ::-1]])


@pytest.mark.parametrize("name", ["robust", "pursuit", "kernel", "elastic"])
def test_steps_that_are_learnt_with_the_rows_are_applied_to_new_ones(name, frame):
    method = METHODS.get(name, partial(eckart.elastic_map, shape=6))
    plain = method(frame.iloc[:, :0:-1], scale=True)
    stepped = method(frame, steps=[Reversed()], scale=True)
    assert (stepped.columns, stepped.inputs.columns) == (plain.columns, tuple(frame.columns))
    scores = plain.transform(frame)
    assert_allclose(stepped.transform(frame), scores, atol=1e-9)
    back = stepped.inverse_transform(scores)[list(plain.columns)]
    assert_allclose(back, plain.inverse_transform(scores), atol=1e-6)


EVERY = METHODS | {"elastic": partial(eckart.elastic_map, shape=(6, 6))}


@pytest.mark.parametrize("name", ["sparse", "kernel", "landmarks", "elastic"])
def test_weights_may_be_numbers_a_column_or_a_series_in_any_order(name, frame):
    method, weights = EVERY[name], np.arange(120) % 4
    model = method(frame, weights=weights)
    assert model.n_rows == 90
    assert_allclose(model.mean, np.average(frame, axis=0, weights=weights))
    by_column = method(frame.assign(w=weights), weights="w")
    by_label = method(frame, weights=pd.Series(weights, frame.index)[::-1])
    for other in by_column, by_label:
        assert other.columns == tuple(frame.columns)
        assert_allclose(other.transform(frame), model.transform(frame), atol=1e-6)


def test_sparse_weights_count_as_repeated_rows(rows):
    weights = np.arange(120) % 4
    model = eckart.sparse_pca(rows, 3, alpha=3, weights=weights)
    repeated = eckart.sparse_pca(np.repeat(rows, weights, axis=0), 3, alpha=3)
    assert_allclose(model.components, repeated.components, atol=1e-4)


@pytest.mark.parametrize("name", ["robust", "pursuit"])
def test_the_resistant_fits_refuse_weights(name, rows):
    with pytest.raises(ValueError, match="takes no weights"):
        METHODS[name](rows, weights=np.ones(120))


@pytest.mark.parametrize("name", ["sparse", "robust", "pursuit"])
def test_the_sign_rule(name):
    rng = np.random.default_rng(0)
    data = np.outer(rng.standard_normal(200), [4, *[-3] * 11]) + 0.1 * rng.standard_normal(
        (200, 12)
    )
    by_peak, by_sum = (METHODS[name](data, sign=rule) for rule in ("max", "sum"))
    assert by_peak.components[0].sum() < 0 < by_peak.components[0, 0]
    assert_allclose(by_sum.components[0], -by_peak.components[0])
    with pytest.raises(ValueError, match="sign cannot be"):
        METHODS[name](data, sign="first")


@pytest.mark.parametrize("name", EVERY)
def test_a_word_is_no_switch(name, rows):
    with pytest.raises(ValueError, match="scale cannot be 'none'"):
        EVERY[name](rows, scale="none")


@pytest.mark.parametrize("name", EVERY)
def test_empty_rows_and_constant_columns_are_remarks(name, frame):
    frame = frame.assign(level=3.0)
    model = EVERY[name](frame.reindex([*frame.index, *range(60)]), missing="fit")
    remarks = {remark.code: remark for remark in model.remarks}
    assert (remarks["empty-rows"].values["count"], remarks["constant"].names) == (60, ("level",))
    assert model.n_rows == 120
    assert_allclose(model.explained, EVERY[name](frame).explained, rtol=1e-4)


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("name", EVERY)
def test_a_fit_to_complete_rows_can_estimate_new_missing_cells(name, scale, rows):
    model, holed = EVERY[name](rows, scale=scale), rows.copy()
    holed[np.arange(120), np.arange(120) % 14] = np.nan
    scores = model.transform(rows)
    errors = model.with_missing("fit").transform(holed) - scores
    assert errors.std() < 0.1 * scores.std()


def test_each_method_that_gives_rows_keeps_their_labels(frame):
    frame.index = pd.MultiIndex.from_product([["north", "south"], range(60)])
    pursuit, robust = eckart.low_rank_plus_sparse(frame), eckart.robust_pca(frame, 3)
    fills = (model.fill(frame) for model in (pursuit, robust, eckart.sparse_pca(frame, 3)))
    for found in (*fills, *pursuit.split(frame)):
        assert found.index.equals(frame.index)
        assert found.columns.equals(frame.columns)
    assert robust.labels[61] == "south 1"


@pytest.mark.parametrize(
    "name", ["sparse_pca", "robust_pca", "kernel_pca", "elastic_map", "low_rank_plus_sparse"]
)
def test_a_sheet_gives_the_columns_to_regress_out(name):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(80, 2)) @ rng.normal(size=(2, 8))).add_prefix("x")
    table = (table + 0.1 * rng.normal(size=table.shape)).rename(index="r{}".format)
    sheet = pd.DataFrame({"dose": rng.normal(size=80)}, table.index)
    fit, steps = getattr(eckart, name), ["regress:dose"]
    joined, apart = fit(table.join(sheet), steps=steps), fit(table, steps=steps, meta=sheet[::-1])
    assert_allclose(apart.transform(table, meta=sheet), joined.transform(table.join(sheet)))
