"""Embeddings and batches in the containers that they come in."""

import anndata
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import eckart

ROWS = np.random.default_rng(0).standard_normal((50, 4)) * [4, 3, 2, 1] + 10
FRAME = pd.DataFrame(ROWS, columns=list("abcd"))
VECTORS = pd.DataFrame({"emb": list(ROWS)})


def truth(rows):
    return np.linalg.eigvalsh(np.cov(np.asarray(rows, np.float64).T))[::-1]


def loader(*targets):
    torch = pytest.importorskip("torch")
    tensors = [torch.from_numpy(array) for array in (ROWS, *targets)]
    return torch.utils.data.DataLoader(torch.utils.data.TensorDataset(*tensors), 16)


def samples():
    cells = anndata.AnnData(FRAME.set_axis([f"c{i}" for i in range(50)]))
    return [cells[:20].copy(), cells[20:, ::-1].copy()]


CONTAINERS = {
    "pandas vectors": lambda: VECTORS,
    "pandas series": lambda: VECTORS["emb"],
    "polars lists": lambda: pl.DataFrame({"emb": ROWS.tolist()}),
    "polars arrays": lambda: pl.DataFrame({"emb": ROWS}),
    "polars series": lambda: pl.Series(ROWS.tolist()),
    "arrow lists": lambda: pa.table({"emb": ROWS.tolist()}),
    "arrow column": lambda: pa.table({"emb": ROWS.tolist()})["emb"],
    "vectors beside a number": lambda: pd.DataFrame({"emb": list(ROWS[:, :3]), "d": ROWS[:, 3]}),
    "arrow with an index": lambda: pa.Table.from_pandas(FRAME.set_axis(np.arange(50) ** 2)),
    "arrow reader": lambda: pa.Table.from_pandas(FRAME).to_reader(16),
    "duckdb": lambda: pytest.importorskip("duckdb").from_df(FRAME),
    "duckdb vectors": lambda: pytest.importorskip("duckdb").from_arrow(
        pa.table({"emb": ROWS.tolist()})
    ),
    "loader": loader,
    "loader with targets": lambda: loader(np.arange(50)),
    "samples of cells": samples,
    "opened samples of cells": lambda: [eckart.cells(sample) for sample in samples()],
}


@pytest.mark.parametrize("make", CONTAINERS.values(), ids=list(CONTAINERS))
def test_each_container_gives_the_fit_of_its_rows(make):
    assert_allclose(eckart.pca(make()).eigenvalues, truth(ROWS))


@pytest.mark.parametrize("name", ["bfloat16", "float8_e4m3fn", "float8_e5m2"])
def test_narrow_floats_from_outside_numpy(name):
    rows = ROWS.astype(getattr(pytest.importorskip("ml_dtypes"), name))
    assert_allclose(eckart.pca(rows).eigenvalues, truth(rows), rtol=1e-4)


def test_a_model_of_a_file_of_vectors_scores_a_frame_that_has_other_columns(tmp_path):
    VECTORS.to_parquet(tmp_path / "vectors.parquet")
    model = eckart.pca(tmp_path / "vectors.parquet", 2)
    assert_allclose(model.transform(VECTORS.assign(text="a")), model.transform(ROWS))


def test_a_query_is_run_again_for_its_scores():
    query = pytest.importorskip("duckdb").from_df(FRAME)
    model = eckart.pca(query, 2)
    assert_allclose(model.transform(query).to_pandas(), model.transform(ROWS))


def test_vectors_of_two_lengths_are_refused_by_row():
    with pytest.raises(ValueError, match="'emb', at row index 1: the list has 1 number"):
        eckart.pca(pl.DataFrame({"emb": [[1.0, 2], [3.0], [4.0, 5]]}))


def test_a_loader_of_two_matrices_is_refused():
    with pytest.raises(ValueError, match="several matrices"):
        eckart.pca(loader(ROWS))


@pytest.mark.parametrize("name", ["chunks", "tocsr", "iloc"])
def test_a_column_may_be_named_as_an_attribute_is(name):
    import dask.dataframe as dd

    frame = dd.from_pandas(FRAME.rename(columns={"a": name}), 2)
    assert_allclose(eckart.pca(frame).eigenvalues, truth(ROWS))
