"""Every step, on every kind of data, against its formula."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from stepped import by_formula, counts, eigenvalues, spectra

import eckart
from eckart.steps import applying, learning

SPECTRA, COUNTS = spectra(), counts()
CHAINS = [
    (SPECTRA, chain)
    for chain in ("log", "clr", "snv", "msc", "savgol:7,2", "snv savgol:11,2,1 top:20", "log msc")
] + [
    (COUNTS, chain)
    for chain in (
        "sqrt",
        "total",
        "total:100 log1p",
        "unit",
        "log1p top:30 sqrt",
        "total log1p top:50 clip:3",
        "clip:2 top:40",
        "clip:4 clip:2 snv",
    )
]
KINDS = {
    "array": lambda rows: rows,
    "by column": np.asfortranarray,
    "frame": pd.DataFrame,
    "sparse": sparse.csr_array,
    "batches": lambda rows: np.array_split(rows, 4),
    "sparse batches": lambda rows: list(map(sparse.csr_array, np.array_split(rows, 3))),
    "dask": lambda rows: da.from_array(rows, (len(rows) // 3 + 1, -1)),
}


@pytest.fixture(params=["whole", "in parts", "streamed"])
def size(request, monkeypatch):
    """Small data on the paths that large data takes."""
    if request.param != "whole":
        monkeypatch.setattr(applying, "DENSE_PART", 700)
        monkeypatch.setattr(applying, "SPARSE_PART", 4000)
    if request.param == "streamed":
        monkeypatch.setattr(learning, "BLOCK_VALUES", 5000)
        monkeypatch.setattr(learning, "HELD_BYTES", 0)
        monkeypatch.setattr(learning._Stepped, "_fits", lambda self, block: False)


def check(rows, chain, kind):
    steps, new = chain.split(), rows[::2] * 1.25
    data = KINDS[kind](rows)
    model, expected = eckart.pca(data, 3, steps=steps), by_formula(steps, rows)
    assert list(map(str, model.steps)) == steps
    assert model.n_rows == len(rows)
    assert_allclose(model.eigenvalues, eigenvalues(expected, 3), rtol=1e-8)
    scores = model.transform(KINDS[kind](new))
    assert_allclose(
        np.vstack(scores) if "batches" in kind else scores,
        (by_formula(steps, rows, new) - expected.mean(axis=0)) @ model.components.T,
        atol=1e-9,
    )


@pytest.mark.parametrize("kind", ["array", "sparse", "sparse batches"])
@pytest.mark.parametrize(("rows", "chain"), CHAINS, ids=[chain for _, chain in CHAINS])
def test_steps_follow_their_formulas(rows, chain, kind, size):
    check(rows, chain, kind)


@pytest.mark.parametrize("kind", ["by column", "frame", "batches", "dask"])
def test_every_kind_of_data_takes_steps(kind):
    check(SPECTRA, "msc savgol:5,2 top:20", kind)
    check(COUNTS, "total log1p clip:3", kind)


@pytest.mark.parametrize("kind", ["array", "sparse"])
@pytest.mark.parametrize(("rows", "chain"), CHAINS, ids=[chain for _, chain in CHAINS])
def test_float32_stays_and_the_input_is_not_changed(rows, chain, kind):
    data = KINDS[kind](rows.astype(np.float32))
    model = eckart.pca(data, 2, steps=chain.split())
    assert model.components.dtype == model.transform(data).dtype == np.float32
    assert_allclose(model.eigenvalues, eigenvalues(by_formula(chain.split(), rows), 2), rtol=2e-4)
    assert_array_equal(sparse.csr_array(data).toarray(), rows.astype(np.float32))


@pytest.mark.parametrize(("rows", "chain"), CHAINS, ids=[chain for _, chain in CHAINS])
def test_steps_are_saved_and_shown(rows, chain, tmp_path):
    model = eckart.pca(rows, 2, steps=chain.split())
    model.save(tmp_path / "model.npz")
    loaded = eckart.load(tmp_path / "model.npz")
    assert_array_equal(loaded.transform(rows), model.transform(rows))
    assert f"Steps: {chain.replace(' ', ', then ')}." in str(loaded)


@pytest.mark.parametrize("chain", ["total log1p top:30 clip:2", "msc"])
def test_weights_count_as_repeated_rows(chain, size):
    weights = np.random.default_rng(0).integers(0, 4, len(COUNTS))
    model = eckart.pca(COUNTS, 3, steps=chain.split(), weights=weights)
    expected = by_formula(chain.split(), np.repeat(COUNTS, weights, axis=0))
    assert_allclose(model.eigenvalues, eigenvalues(expected, 3), rtol=1e-8)


def test_batches_that_can_be_read_once_are_refused_only_by_steps_that_learn():
    steps = ["total:5", "log", "snv", "savgol:5,2", "unit"]
    model = eckart.pca(iter(np.split(SPECTRA, 3)), 2, steps=steps)
    assert_allclose(model.eigenvalues, eigenvalues(by_formula(steps, SPECTRA), 2), rtol=1e-8)
    for step in "total", "msc", "top:3", "hvg:3", "clip:3":
        with pytest.raises(ValueError, match=f"the step {step} learns .* read only once"):
            eckart.pca(iter(np.split(SPECTRA, 3)), 2, steps=[step])


@pytest.mark.parametrize("kind", ["array", "sparse", "batches"])
@pytest.mark.parametrize("missing", ["drop", "fit"])
@pytest.mark.parametrize(
    ("step", "cell", "words"),
    [
        ("log", 0, "column 7 has 0, whose logarithm .* at row index 41: use log1p"),
        ("sqrt", -2, "column 7 has -2, which is negative.* at row index 41"),
        ("log1p", -1, "column 7 has -1, .* at row index 41"),
        ("total", -1e3, "needs a positive sum, and finds none at row index 41"),
        ("snv", np.inf, "column 7 has an infinity at row index 41"),
    ],
)
def test_a_bad_value_is_found_among_all_the_rows(step, cell, words, missing, kind, size):
    rows = SPECTRA.copy()
    rows[[3, 35], 2], rows[41, 7] = np.nan, cell
    with pytest.raises(ValueError, match=words):
        eckart.pca(KINDS[kind](rows), 2, steps=[step], missing=missing)
