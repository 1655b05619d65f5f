import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from reference import expected, reference_file
from scipy import sparse
from scipy.stats import chi2_contingency

import eckart

RNG = np.random.default_rng(0)
COUNTS = RNG.poisson(20 * RNG.random((9, 5)) + 3)
FRAME = pd.DataFrame(COUNTS, [f"r{i}" for i in range(9)], list("abcde"))


def by_svd(counts, k):
    """The eigenvalues, and the rows' and the columns' principal coordinates, by the textbook."""
    shares = counts / counts.sum()
    r, c = shares.sum(axis=1), shares.sum(axis=0)
    u, s, vt = np.linalg.svd((shares - np.outer(r, c)) / np.sqrt(np.outer(r, c)), False)
    return s[:k] ** 2, u[:, :k] * s[:k] / r[:, None] ** 0.5, vt[:k].T * s[:k] / c[:, None] ** 0.5


def codes(result):
    return [remark.code for remark in result.remarks]


@pytest.mark.parametrize("read", [str, pd.read_csv, pl.read_csv, eckart.read_table])
def test_children_as_in_factominer(read):
    known, found = expected("children"), eckart.correspondence(read(reference_file("children")), 3)
    assert_allclose(found.spectrum, known["eigenvalues"], rtol=1e-9)
    signs = np.sign(found.scores[0] * known["rows"]["coord"][0])
    for cloud, own in (found.rows, known["rows"]), (found.variables, known["columns"]):
        assert list(cloud.names) == own["names"]
        assert_allclose(cloud.coordinates * signs, own["coord"], atol=1e-9)
        assert_allclose(cloud.cos2, own["cos2"], atol=1e-9)
        assert_allclose(cloud.contribution, own["contrib"], atol=1e-8)


@pytest.mark.parametrize("shape", [(2, 2), (4, 30), (60, 7), (300, 150), (120, 400)])
@pytest.mark.parametrize("kind", [np.asarray, np.float32, sparse.csr_array, sparse.coo_matrix])
def test_any_shape_agrees_with_the_svd(shape, kind):
    rng, k = np.random.default_rng(1), min(3, min(shape) - 1)
    counts = rng.poisson(
        np.exp(rng.normal(size=(shape[0], 3)) @ rng.normal(size=(3, shape[1])) / 2)
    )
    counts[0] += 1
    counts[:, 0] += 1
    found, (values, rows, columns) = eckart.correspondence(kind(counts), k), by_svd(counts, k)
    signs = np.sign((found.scores * rows).sum(axis=0))
    assert_allclose(found.eigenvalues, values, rtol=1e-9)
    assert_allclose(found.scores * signs, rows, atol=1e-6)
    assert_allclose(found.variables.coordinates * signs, columns, atol=1e-6)
    assert_allclose(found.transform(kind(counts)), found.scores, atol=1e-12)
    test = chi2_contingency(counts, correction=False)
    assert_allclose([found.test.chi2, found.test.df], [test.statistic, test.dof], rtol=1e-9)
    assert found.thin_share == pytest.approx((test.expected_freq < 5).mean())


def test_a_table_too_large_to_be_dense():
    n = 200_000
    rows, columns = np.arange(2 * n) // 2, np.random.default_rng(0).integers(0, 25_000, 2 * n)
    groups = 25_000 * (rows % 2)
    blocks = sparse.coo_array((np.ones(2 * n), (rows, columns + groups)), (n, 50_002)).tocsr()
    shared = sparse.coo_array((np.full(n, 2.0), (rows[::2], 50_000 + rows[::2] % 2)), blocks.shape)
    found = eckart.correspondence(blocks + shared, 1)
    assert found.eigenvalues[0] == pytest.approx(1)
    assert "separate-blocks" in codes(found)


def test_supplementary_copies_land_on_their_originals():
    table = FRAME.assign(twice=2 * FRAME["b"] + 0)
    table.loc["copy"] = 3 * table.loc["r2"]
    found = eckart.correspondence(table, supplementary="twice", supplementary_rows="copy")
    assert_allclose(found.eigenvalues, by_svd(COUNTS, 4)[0])
    assert_allclose(found.scores[-1], found.scores[2])
    assert_allclose(found.rows.cos2.sum(axis=1), 1)
    assert (found.n_rows, found.rows.contribution[-1].any()) == (9, False)
    assert_allclose(found.supplementary.coordinates[0], found.variables.coordinates[1])
    assert_allclose(found.supplementary.cos2[0], found.variables.cos2[1])
    assert_allclose(found.transform(table.iloc[:, ::-1]), found.scores)
    assert_allclose(found.transform(FRAME.iloc[0]), found.scores[0])


def test_weights_count_rows():
    weights = np.arange(9) % 3
    found = eckart.correspondence(FRAME.assign(w=weights), 2, weights="w")
    assert_allclose(found.eigenvalues, by_svd(np.repeat(COUNTS, weights, axis=0), 2)[0])


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
def test_empty_rows_and_columns_are_named_and_left_out(kind):
    found = eckart.correspondence(kind(np.pad(COUNTS, ((1, 0), (0, 1)))))
    assert_allclose(found.eigenvalues, by_svd(COUNTS, 4)[0])
    assert [(each.code, each.names) for each in found.remarks] == [
        ("no-counts-rows", ("1",)),
        ("no-counts-columns", ("V6",)),
    ]
    assert np.isnan([*found.scores[0], *found.variables.coordinates[-1]]).all()
    assert found.test.df == 32
    assert_allclose(found.rows.contribution.sum(axis=0), 100)


def test_missing_cells():
    gappy, zeroed = FRAME.astype(float), COUNTS.copy()
    gappy.iloc[1, 2], zeroed[1, 2] = np.nan, 0
    with pytest.raises(ValueError, match="row 'r1', column 'c' is missing"):
        eckart.correspondence(gappy)
    assert_allclose(eckart.correspondence(gappy, missing="zero").eigenvalues, by_svd(zeroed, 4)[0])
    dropped = eckart.correspondence(gappy, missing="drop")
    assert_allclose(dropped.eigenvalues, by_svd(np.delete(COUNTS, 1, axis=0), 4)[0])
    assert codes(dropped) == ["incomplete-rows"]
    assert np.isnan(gappy.iloc[1, 2])


@pytest.mark.parametrize(
    ("table", "k", "message"),
    [
        (FRAME.assign(c=-1), 2, "row 'r0', column 'c' is -1, and a count cannot be negative"),
        (sparse.csr_array([[1, 2], [3, -4]]), 1, "row index 1 in column 'V2' is -4"),
        (FRAME.assign(c=np.inf), 2, "infinity"),
        (COUNTS[:1], 1, "two rows and two columns"),
        (0 * COUNTS, 1, "two rows and two columns"),
        (COUNTS, 5, "at most 4 dimensions"),
        (COUNTS, "kaiser", "for a map"),
    ],
)
def test_bad_input(table, k, message):
    with pytest.raises(ValueError, match=message):
        eckart.correspondence(table, k)


def test_independence_and_fractions_are_told():
    found = eckart.correspondence(np.outer([1, 3, 7], [2, 5, 11]))
    assert (codes(found), found.test.p_value, found.scores.any()) == (["no-association"], 1, False)
    assert eckart.correspondence(COUNTS / 7).test.undefined.code == "not-counts"


def test_margins_are_left_out(tmp_path):
    table = FRAME.assign(All=FRAME.sum(axis=1))
    table.loc["All"] = table.sum()
    table.rename(index={"All": "Total"}, columns={"All": "Total"}).to_csv(tmp_path / "t.csv")
    for data in table, tmp_path / "t.csv":
        found = eckart.correspondence(data)
        assert_allclose(found.eigenvalues, by_svd(COUNTS, 4)[0])
        assert "margins" in codes(found)


@pytest.mark.parametrize("read", [str, pd.read_csv])
def test_counts_are_not_taken_for_ids_nor_ids_for_counts(tmp_path, read):
    counts = FRAME.set_axis(["No", "Yes", "code", "date", "run"], axis=1).assign(run=range(1, 10))
    counts.assign(year=2020, id=range(501, 510)).to_csv(tmp_path / "t.csv", index_label="group")
    found = eckart.correspondence(read(tmp_path / "t.csv"))
    assert (found.columns, found.rows.names) == (tuple(counts), tuple(counts.index))
    assert_allclose(found.eigenvalues, by_svd(counts.to_numpy(), 4)[0])


@pytest.mark.parametrize("diagonal", [0, 50])
def test_a_square_of_counts_is_no_matrix(tmp_path, diagonal):
    square = COUNTS[:5] + COUNTS[:5].T
    np.fill_diagonal(square, diagonal)
    pd.DataFrame(square, list("abcde"), list("abcde")).to_csv(tmp_path / "t.csv")
    found = eckart.correspondence(tmp_path / "t.csv")
    assert_allclose(found.eigenvalues, by_svd(square, 4)[0])
    assert_allclose(found.transform(tmp_path / "t.csv"), found.scores)
