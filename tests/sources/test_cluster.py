import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from scipy import sparse

import eckart

ROWS = np.random.default_rng(0).standard_normal((200, 6)) * np.arange(1, 7) + 50
FRAME = pd.DataFrame(ROWS, pd.Index(np.arange(200) * 2, name="id"), list("abcdef"))


def eigenvalues(rows):
    return np.linalg.eigvalsh(np.cov(rows.T))[::-1]


def spoiled(value):
    rows = ROWS.copy()
    rows[137, 2] = value
    return rows


def test_worker_processes_fit_and_transform():
    settings = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **settings) as cluster, Client(cluster):
        array = da.from_array(ROWS, (20, 4)).persist()
        model = eckart.pca(array)
        np.testing.assert_allclose(model.eigenvalues, eigenvalues(ROWS), rtol=1e-10)
        np.testing.assert_allclose(model.transform(array).compute(), model.transform(ROWS))
        holed = da.from_array(spoiled(np.nan), (20, -1))
        with pytest.raises(ValueError, match=r"column 2 has a missing .* row index 137"):
            eckart.pca(holed)
        local = eckart.pca(spoiled(np.nan), 2, missing="fit")
        np.testing.assert_allclose(eckart.pca(holed, 2, missing="fit").loadings, local.loadings)


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array, sparse.coo_matrix])
@pytest.mark.parametrize("chunks", [(200, 6), (3, 6), (200, 1), ((0, 90, 0, 1, 109), (2, 4))])
def test_any_chunking(chunks, kind):
    array = da.from_array(ROWS, chunks).map_blocks(kind)
    model = eckart.pca(array)
    np.testing.assert_allclose(model.eigenvalues, eigenvalues(ROWS), rtol=1e-10)
    np.testing.assert_allclose(model.transform(array).compute(), model.transform(ROWS), atol=1e-10)


def test_unknown_chunk_sizes():
    array = da.from_array(ROWS, (7, 4))
    array, kept = array[array[:, 0] > 50.5], ROWS[ROWS[:, 0] > 50.5]
    model = eckart.pca(array)
    assert model.n_rows == len(kept)
    np.testing.assert_allclose(model.eigenvalues, eigenvalues(kept), rtol=1e-10)
    np.testing.assert_allclose(model.inverse_transform(model.transform(array)).compute(), kept)
    weights = np.arange(len(kept)) % 3
    weighted = eckart.pca(array, weights=weights)
    np.testing.assert_allclose(weighted.eigenvalues, eigenvalues(kept.repeat(weights, axis=0)))
    with pytest.raises(ValueError, match=f"3 weights for {len(kept)} rows"):
        eckart.pca(array, weights=[1, 2, 3])


def test_a_fit_is_one_pass_and_scores_are_lazy():
    reads = []

    def read(start):
        reads.append(start)
        return FRAME.iloc[start : start + 50]

    frame = dd.from_map(read, range(0, 200, 50), meta=FRAME.iloc[:0])
    model = eckart.pca(frame, 2)
    scores = model.transform(frame[list("fedcba")].assign(note="text"))
    assert sorted(reads) == [0, 50, 100, 150]
    pd.testing.assert_frame_equal(scores.compute(), model.transform(FRAME))


def test_answers_are_added_in_a_tree_and_hold_no_rows():
    results = []
    with dask.callbacks.Callback(posttask=lambda key, result, *_: results.append((key, result))):
        eckart.pca(da.from_array(np.tile(ROWS, (100, 1)), (1000, -1)), 2)
    merged = [result.total for key, result in results if "merged" in str(key)]
    assert sorted(moments.n_rows for moments in merged) == [4000, 8000, 8000, 20_000]
    assert max(sum(map(len, moments.roots)) for moments in merged) < 100


def test_empty_partitions_and_dropped_rows():
    frame = dd.from_pandas(FRAME.assign(c=spoiled(np.nan)[:, 2]), npartitions=5).query("id >= 100")
    model = eckart.pca(frame, missing="drop")
    np.testing.assert_allclose(model.eigenvalues, eigenvalues(np.delete(ROWS, 137, 0)[50:]))
    scores = model.transform(frame).compute()
    assert scores.index.equals(FRAME.index[50:])
    assert scores.index[scores.isna().any(axis=1)].tolist() == [274]


def test_bad_cells_are_placed():
    array = da.from_array(spoiled(np.inf), (10, 3))
    with pytest.raises(ValueError, match="column 2 has an infinity at row index 137"):
        eckart.pca(array)
    with pytest.raises(ValueError, match="column 2 has an infinity at row index 137"):
        eckart.pca(ROWS).transform(array).compute()
    with pytest.raises(ValueError, match="column 2 has a missing value"):
        eckart.pca(da.ma.masked_invalid(array))
    frame = dd.from_pandas(FRAME.assign(c=spoiled(np.nan)[:, 2]), npartitions=2)
    with pytest.raises(ValueError, match=r"partition 1, column 'c' has a missing .* index 37"):
        eckart.pca(FRAME).transform(frame).compute()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: da.ones(5), "2-D"),
        (lambda: da.ones((5, 2), dtype=complex), "Complex"),
        (lambda: da.ones((0, 2)), "0 rows"),
        (lambda: dd.from_pandas(FRAME["a"]), "2-D"),
        (lambda: dd.from_pandas(FRAME.assign(name="x")), "'name' holds text"),
    ],
)
def test_refusals(make, message):
    with pytest.raises(ValueError, match=message):
        eckart.pca(make())
