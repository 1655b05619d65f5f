"""Every kind of data, through every route and in both precisions, against a plain SVD."""

from functools import cache

import anndata
import array_api_strict
import dask.array as da
import dask.dataframe as dd
import h5py
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import zarr
from scipy import sparse

import eckart
from eckart.solvers import plan
from eckart.solvers.routes import dual_route, gram_route, krylov_route
from eckart.sources import anndata as annotated
from eckart.sources import opening
from eckart.sources.device import Device

K = 4
SHAPES = {"gram": (150, 12), "qr": (150, 12), "dual": (30, 70), "krylov": (250, 230)}
# The reference's own rounding.
FLOOR = 1e-13
OPTIONS = {
    "plain": {},
    "scaled": {"scale": True},
    "weighted": {"weights": True, "scale": True},
    "uncentred": {"center": False},
}


@cache
def rows(shape, dtype):
    """Well-separated components, in columns of unlike means and sizes, with many zeros."""
    rng = np.random.default_rng(0)
    n, p = shape
    signal = rng.standard_normal((n, 6)) * 0.6 ** np.arange(6) @ rng.standard_normal((6, p))
    values = np.maximum(signal + 0.05 * rng.standard_normal(shape), 0) * rng.uniform(1, 3, p)
    values[:, 0] += 20
    values = values.astype(dtype)
    values.setflags(write=False)
    return values


def truth(values, scale=False, center=True, weights=None):
    repeated = np.repeat(values, 1 if weights is None else weights, axis=0).astype(np.float64)
    mean = repeated.mean(axis=0) * center
    divisor = repeated.std(axis=0, ddof=1) if scale else 1.0
    _, singular, vectors = np.linalg.svd((repeated - mean) / divisor, full_matrices=False)
    vectors = vectors[:K] * np.sign(vectors[range(K), np.abs(vectors[:K]).argmax(axis=1)])[:, None]
    return singular**2 / (len(repeated) - 1), vectors, (values - mean) / divisor @ vectors.T


def frame(values):
    columns = [f"c{j}" for j in range(values.shape[1])]
    return pd.DataFrame(values, [f"r{i:03}" for i in range(len(values))], columns)


def pieces(values, kind=np.asarray):
    return [kind(part) for part in np.split(values, [1, 1, 11, len(values) // 2])]


def mapped(values, folder):
    np.save(folder / "rows.npy", values)
    return np.load(folder / "rows.npy", mmap_mode="r")


def cells(values, kind):
    table = frame(values)
    return anndata.AnnData(kind(values), table[[]], pd.DataFrame(index=table.columns))


def h5ad(values, folder, kind):
    cells(values, kind).write_h5ad(folder / "cells.h5ad")
    return folder / "cells.h5ad"


def tensor(values):
    return pytest.importorskip("torch").tensor(values)


def strict(values, device):
    return array_api_strict.asarray(values.copy(), device=array_api_strict.Device(device))


ARRAY, LIST, FRAME = "numpy.ndarray", "builtins.list", "pandas.DataFrame"
LAZY = "builtins.generator"
# name: how to make it, and the kind of container that its scores come in
SOURCES = {
    "dense": (lambda x, _: x, ARRAY),
    "fortran": (lambda x, _: np.asfortranarray(x), ARRAY),
    "pandas": (lambda x, _: frame(x), FRAME),
    "polars": (lambda x, _: pl.from_pandas(frame(x)), "polars.DataFrame"),
    "arrow": (lambda x, _: pa.Table.from_pandas(frame(x), preserve_index=False), "pyarrow.Table"),
    **{
        name: (lambda x, _, name=name: getattr(sparse, name)(x), ARRAY)
        for name in ["csr_matrix", *(f"{f}_array" for f in ("csr", "csc", "coo", "bsr"))]
    },
    **{
        name: (lambda x, _, name=name: sparse.csr_array(x).asformat(name), ARRAY)
        for name in ("lil", "dok", "dia")
    },
    "memory map": (mapped, ARRAY),
    "h5py": (lambda x, at: h5py.File(at / "rows.h5", "w").create_dataset("x", data=x), ARRAY),
    "zarr": (lambda x, _: zarr.array(x, chunks=(len(x) // 2, x.shape[1])), ARRAY),
    "list": (lambda x, _: pieces(x), LIST),
    "sparse list": (lambda x, _: pieces(x, sparse.csr_array), LIST),
    "function": (lambda x, _: lambda: iter(pieces(x)), LAZY),
    "sparse function": (lambda x, _: lambda: iter(pieces(x, sparse.csc_array)), LAZY),
    "generator": (lambda x, _: iter(pieces(x)), LAZY),
    "sparse generator": (lambda x, _: iter(pieces(x, sparse.csr_array)), LAZY),
    "dask": (lambda x, _: da.from_array(x, (len(x) // 2 + 1, x.shape[1] - 3)), "dask.Array"),
    "sparse dask": (
        lambda x, _: da.from_array(x, (len(x) // 2 + 1, -1)).map_blocks(sparse.csr_array),
        "dask.Array",
    ),
    "dask frame": (lambda x, _: dd.from_pandas(frame(x), npartitions=2), "dask.DataFrame"),
    "anndata": (lambda x, _: cells(x, np.array), FRAME),
    "sparse anndata": (lambda x, _: cells(x, sparse.csr_matrix), FRAME),
    "h5ad": (lambda x, at: h5ad(x, at, sparse.csr_matrix), FRAME),
    "torch": (lambda x, _: tensor(x), "torch.Tensor"),
    "torch as a device": (lambda x, _: Device(tensor(x)), "torch.Tensor"),
    "strict": (lambda x, _: strict(x, "CPU_DEVICE"), "array_api_strict.Array"),
    "strict as a device": (lambda x, _: Device(strict(x, "device1")), "array_api_strict.Array"),
    "no float64": (lambda x, _: Device(strict(x, "no_float64")), "array_api_strict.Array"),
}
ONCE = ("generator", "sparse generator")
STREAMED = ("memory map", "h5py", "zarr", "list", "function", "generator", "dask", "h5ad")


def is_possible(name, route, dtype):
    if name == "no float64" and dtype == "float64":
        return False
    if route == "dual":
        return not any(word in name for word in STREAMED)
    return name not in ONCE or route != "krylov"


def forced(route, dtype):
    return {
        "gram": [gram_route(dtype, "forced")],
        "qr": [gram_route("qr", "forced")],
        "dual": [dual_route(dtype)],
        "krylov": [krylov_route(dtype=np.dtype(dtype))],
    }[route]


def as_array(scores):
    if isinstance(scores, list) or hasattr(scores, "__next__"):
        return np.concatenate(list(scores))
    if hasattr(scores, "dask"):
        scores = scores.compute()
    return np.from_dlpack(scores) if hasattr(scores, "to_device") else np.asarray(scores)


@pytest.fixture(autouse=True)
def _streaming(monkeypatch):
    """Arrays on disk are read in blocks, however small they are."""
    monkeypatch.setattr(opening, "ALWAYS_THERE", 0)
    monkeypatch.setattr(annotated, "HELD_VALUES", 0)
    monkeypatch.setattr(annotated, "BLOCK_VALUES", 1000 * 20)


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
@pytest.mark.parametrize(
    ("name", "route", "dtype"),
    [
        (name, route, dtype)
        for name in SOURCES
        for route in SHAPES
        for dtype in ("float64", "float32")
        if is_possible(name, route, dtype)
    ],
)
def test_every_source_and_route_gives_the_dense_answer(name, route, dtype, tmp_path, monkeypatch):
    if name not in ONCE or route == "qr":
        monkeypatch.setattr(plan, "plan", lambda problem: iter(forced(route, dtype)))
    make, container = SOURCES[name]
    values = rows(SHAPES[route], dtype)
    data = make(values, tmp_path)
    tol = {"float64": 1e-8, "float32": 1e-4}[dtype]
    # The slowest route takes the options that reach the most code.
    for options in (OPTIONS["weighted"],) if route == "krylov" else OPTIONS.values():
        if "weights" in options:
            options = {**options, "weights": np.arange(len(values)) % 3}
        eigenvalues, components, scores = truth(values, **options)
        model = eckart.pca(make(values, tmp_path) if name in ONCE else data, K, **options)
        error = np.abs(model.eigenvalues / eigenvalues[:K] - 1)
        assert error.max() <= tol, model.solver
        assert (error <= model.error + FLOOR).all(), model.solver
        assert model.components.dtype == dtype
        np.testing.assert_allclose(model.explained, eigenvalues[:K] / eigenvalues.sum(), 2 * tol)
        np.testing.assert_allclose(model.components, components, atol=tol**0.5)

    found = model.transform(make(values, tmp_path) if name in ONCE else data)
    assert f"{type(found).__module__.partition('.')[0]}.{type(found).__name__}" == container
    if container == FRAME:
        assert found.index.equals(frame(values).index)
    found = as_array(found)
    assert found.dtype == dtype
    np.testing.assert_allclose(found, scores, atol=tol**0.5 * np.abs(scores).max())


@pytest.mark.parametrize("name", ["dense", "fortran", "csr_array"])
@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("options", OPTIONS.values(), ids=OPTIONS)
def test_lanczos_on_the_rows_side_gives_the_dense_answer(name, dtype, options, monkeypatch):
    route = krylov_route(dtype=np.dtype(dtype), dual=True)
    monkeypatch.setattr(plan, "plan", lambda problem: iter([route]))
    values = rows((420, 700), dtype)
    if "weights" in options:
        options = {**options, "weights": np.arange(len(values)) % 3}
    eigenvalues, components, _ = truth(values, **options)
    model = eckart.pca(SOURCES[name][0](values, None), K, **options)
    assert model.solver.startswith("dual block Lanczos")
    assert (np.abs(model.eigenvalues / eigenvalues[:K] - 1) <= model.error + FLOOR).all()
    tol = {"float64": 1e-8, "float32": 1e-4}[dtype]
    assert model.error.max() <= tol
    np.testing.assert_allclose(model.components, components, atol=tol**0.5)
