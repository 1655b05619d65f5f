"""The step regress, against least squares on dense rows."""

import anndata
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from stepped import by_formula, counts, eigenvalues

import eckart
from eckart.steps import applying, learning

COUNTS = counts(240, 60)
GENES = [f"g{j}" for j in range(60)]
OBS = pd.DataFrame(
    {
        "depth": COUNTS.sum(axis=1),
        "time": 1.7e9 + np.random.default_rng(0).standard_exponential(240) ** 3,
        "batch": np.random.default_rng(1).choice(["a", "b", "c"], 240),
    },
    [f"c{i}" for i in range(240)],
)
TABLE = pd.DataFrame(COUNTS, OBS.index, GENES).join(OBS)


def residuals(rows, names, obs=OBS):
    design = pd.get_dummies(obs[names.split(",")]).to_numpy(float)
    design = design - design.mean(axis=0)
    rows = rows - rows.mean(axis=0)
    return rows - design @ np.linalg.lstsq(design, rows, rcond=1e-10)[0]


def expected(chain):
    rows = COUNTS
    for step in chain.split():
        is_regress = step.startswith("regress")
        rows = residuals(rows, step[8:]) if is_regress else by_formula([step], rows)
    return rows


def cells(matrix):
    return anndata.AnnData(matrix, OBS, pd.DataFrame(index=GENES))


@pytest.mark.parametrize("in_parts", [False, True])
@pytest.mark.parametrize("kind", [np.array, sparse.csr_matrix])
@pytest.mark.parametrize(
    "chain",
    [
        "regress:depth",
        "total log1p regress:depth,time,batch",
        "log1p top:30 regress:time,batch clip:2",
        "clip:3 regress:batch top:20 regress:depth",
    ],
)
def test_columns_lose_what_the_covariates_predict(chain, kind, in_parts, monkeypatch, tmp_path):
    if in_parts:
        monkeypatch.setattr(applying, "DENSE_PART", 700)
        monkeypatch.setattr(applying, "SPARSE_PART", 1500)
        monkeypatch.setattr(learning, "BLOCK_VALUES", 2000)
        monkeypatch.setattr(learning._Stepped, "_fits", lambda self, block: False)
    data, rows = cells(kind(COUNTS)), expected(chain)
    model = eckart.pca(data, 4, steps=chain.split())
    assert_allclose(model.eigenvalues, eigenvalues(rows, 4), rtol=1e-8)
    model.save(tmp_path / "model.npz")
    scores = eckart.load(tmp_path / "model.npz").transform(data[100:].copy())
    assert_allclose(scores, (rows - rows.mean(axis=0))[100:] @ model.components.T, atol=1e-8)


def as_file(path):
    TABLE.to_csv(path / "table.csv", index_label="cell")
    return path / "table.csv"


@pytest.mark.parametrize(
    ("make", "meta"),
    [
        (lambda path: TABLE, None),
        (as_file, None),
        (lambda path: TABLE[GENES], OBS[::-1]),
        (lambda path: [TABLE[GENES][:90], TABLE[GENES][90:]], OBS[::-1]),
        (lambda path: COUNTS, OBS.reset_index(drop=True)),
        (lambda path: cells(da.from_array(COUNTS, (100, -1))), None),
        (lambda path: dd.from_pandas(TABLE[[*GENES, "depth"]], 2, sort=False), OBS[["batch"]]),
    ],
)
def test_covariates_come_from_the_table_or_the_sheet(make, meta, tmp_path):
    chain = "log1p regress:depth,batch,time"
    if isinstance(data := make(tmp_path), dd.DataFrame):
        chain = chain.removesuffix(",time")
    model = eckart.pca(data, 3, steps=chain.split(), meta=meta)
    assert_allclose(model.eigenvalues, eigenvalues(expected(chain), 3), rtol=1e-8)
    scores = model.transform(data, meta=meta)
    scores = np.vstack(scores) if isinstance(data, list) else getattr(scores, "values", scores)
    assert_allclose(np.asarray(scores), expected(chain) @ model.components.T, atol=1e-8)


def test_a_column_of_a_bare_array_is_named_by_its_place():
    rows = np.column_stack([OBS["depth"], COUNTS])
    model = eckart.pca(rows, 2, steps=["regress:V1"])
    assert_allclose(
        model.transform(rows), expected("regress:depth") @ model.components.T, atol=1e-9
    )


@pytest.mark.parametrize("kind", [np.array, sparse.csr_matrix])
def test_a_column_that_is_wholly_explained_is_not_scaled_up(kind):
    rows = COUNTS.astype(np.float32)
    rows[:, 0], rows[:, 1] = np.where(OBS["batch"] == "a", 0.3, 0), 7.1
    model = eckart.pca(cells(kind(rows)), 3, steps=["regress:batch", "clip:5"])
    rest = by_formula(["clip:5"], residuals(COUNTS[:, 2:], "batch"))
    assert not model.std[:2].any()
    assert_allclose(model.eigenvalues, eigenvalues(rest, 3), rtol=1e-4)


def test_weights_and_dropped_rows_keep_their_covariates():
    table, weights = TABLE.drop(columns="time"), np.arange(240) % 3
    table.iloc[4, 2], table.loc["c7", "depth"], table.loc["c8", "batch"] = np.nan, np.nan, None
    model = eckart.pca(table, 3, steps=["regress:depth,batch"], weights=weights, missing="drop")
    weights[[4, 7, 8]] = 0
    used = np.repeat(np.arange(240), weights)
    rows = residuals(COUNTS[used], "depth,batch", OBS.iloc[used])
    assert_allclose(model.eigenvalues, eigenvalues(rows, 3), rtol=1e-8)
    assert np.flatnonzero(model.transform(table)["PC1"].isna()).tolist() == [4, 7, 8]


def test_a_column_with_gaps_is_regressed_on_its_observed_cells():
    table = TABLE[[*GENES[:5], "depth"]].copy()
    table.loc[table["depth"] > table["depth"].median(), "g2"] = np.nan
    (step,) = eckart.pca(table, 1, steps=["regress:depth"], missing="fit").steps
    slope = np.polyfit(*table.dropna()[["depth", "g2"]].to_numpy().T, 1)[0]
    assert_allclose(step.coefficients[0, 2] / step.terms[0].std, slope)


@pytest.mark.parametrize(
    ("new", "words"),
    [
        (TABLE[GENES], "needs the column 'batch'.* meta"),
        (TABLE.assign(batch="z"), "'batch' has the new category 'z' at row index 0"),
        (TABLE.assign(depth=np.nan), "'depth' has a missing value"),
        (TABLE.assign(depth="deep"), "'depth' has the text 'deep'"),
    ],
)
def test_new_rows_need_usable_covariates(new, words):
    model = eckart.pca(TABLE.drop(columns="time"), 2, steps=["regress:batch,depth"])
    with pytest.raises(ValueError, match=words):
        model.transform(new)


def test_a_column_of_ids_is_refused():
    with pytest.raises(ValueError, match="240 categories in 240 rows"):
        eckart.pca(TABLE[GENES].assign(id=OBS.index), 2, steps=["regress:id"])
