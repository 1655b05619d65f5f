"""PCA of dense and sparse arrays in memory."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

import eckart
from benchmarks.data import dense, eigenvalue_error, exact_eigenvalues, log_counts, patches
from benchmarks.harness import Contest, Side, Workload
from benchmarks.tuned_peers import tuned_peers
from eckart.arrays import Array
from eckart.solvers.costs import expected_products

# name: rows, columns, type, k, target
DENSE = {
    "small": (150, 4, "float64", 2, 1),
    "tall": (1_000_000, 100, "float64", 10, 2),
    "narrow": (5_000_000, 16, "float64", 3, 2),
    "embeddings": (200_000, 768, "float32", 64, 2),
    "long-embeddings": (150_000, 896, "float32", 48, 1.8),
    "pixels": (70_000, 784, "float64", 50, 1.5),
    "square": (8_000, 5_000, "float64", 40, 5),
    "wide": (1_500, 30_000, "float32", 25, 2.5),
    "faces": (400, 10_304, "float64", None, 2),
    "share": (8_000, 2_000, "float64", 0.9, 2),
}
# name: rows, columns, stored entries, k, target
SPARSE = {
    "cells": (80_000, 3_000, 18_000_000, 50, 8),
    "genes": (50_000, 20_000, 21_000_000, 50, 6),
}


def fit_contest(data: Any, k: Any, scale: bool = False, operations: float = 0.0) -> Contest:
    exact = exact_eigenvalues(data, k if isinstance(k, int) else None, scale)
    error = partial(eigenvalue_error, exact=exact[exact > 1e-9 * exact[0]])
    ours = [Side("function", lambda: eckart.pca(data, k, scale=scale).eigenvalues, error)]
    size = data.data.nbytes * 2 if hasattr(data, "nnz") else data.nbytes
    return Contest(ours, tuned_peers(data, k, scale, error), operations=operations, bytes_read=size)


def with_estimator(data: Any, k: Any, operations: float = 0.0) -> Contest:
    contest, estimator = fit_contest(data, k, operations=operations), eckart.PCA(k)
    side = Side("estimator", lambda: estimator.fit(data).explained_variance_, contest.ours[0].error)
    return replace(contest, ours=[*contest.ours, side])


def dense_contest(n: int, p: int, dtype: str, k: Any) -> Contest:
    # The limit is one triangle of the smaller Gram matrix in the data's own type, or Lanczos.
    depth = min(n, p, 2 * expected_products(k) if isinstance(k, int) else np.inf)
    return with_estimator(dense(n, p, dtype), k, n * p * depth * np.dtype(dtype).itemsize / 8)


def sparse_contest(n: int, p: int, nonzeros: int, k: int) -> Contest:
    return with_estimator(log_counts(n, p, nonzeros), k)


def patches_contest() -> Contest:
    return with_estimator(patches(40_000, 24, colour=True).astype(np.float32), 40)


def transform_contest(make: Callable[[], Any], k: int, n_rows: int | None = None) -> Contest:
    """Each side's scores, against its own components applied in float64 to some of the rows."""
    from sklearn.decomposition import PCA

    data = make()
    new, first = data[:n_rows], data[:2000]
    model, estimator, theirs = eckart.pca(first, k), eckart.PCA(k).fit(first), PCA(k).fit(first)
    some = slice(None, None, new.shape[0] // 500 + 1)

    def side(name: str, transform: Callable[[Any], Any], mean: Array, axes: Array) -> Side:
        exact = np.asarray(new[some] - mean.astype(np.float64)) @ axes.T
        return Side(
            name, partial(transform, new), lambda s: abs(s[some] - exact).max() / abs(exact).max()
        )

    matrix = np.ascontiguousarray(theirs.components_.T)
    bias = theirs.mean_ @ matrix

    def by_numpy(rows: Any) -> Array:
        scores = rows @ matrix
        scores -= bias
        return scores

    ours = [
        side("function", model.transform, model.mean, model.components),
        side("estimator", estimator.transform, estimator.mean_, estimator.components_),
    ]
    peers = [side("scikit-learn", theirs.transform, theirs.mean_, theirs.components_)]
    # Nobody waits for the microsecond of a bare product with one row.
    if n_rows is None:
        peers.append(side("NumPy", by_numpy, theirs.mean_, theirs.components_))
    return Contest(
        ours, peers, operations=2 * new.size * k, bytes_read=new.size * new.dtype.itemsize
    )


WORKLOADS = [
    *(
        Workload(
            name,
            f"{n:,} x {p:,} {dtype}, k {k or 'all'}",
            target,
            partial(dense_contest, n, p, dtype, k),
        )
        for name, (n, p, dtype, k, target) in DENSE.items()
    ),
    Workload("patches", "40,000 x 1,728 float32, k 40", 3, patches_contest),
    *(
        Workload(
            name,
            f"{n:,} x {p:,}, {stored // 10**6}M nonzeros, k {k}",
            target,
            partial(sparse_contest, n, p, stored, k),
        )
        for name, (n, p, stored, k, target) in SPARSE.items()
    ),
    *(
        Workload(
            f"transform{name}",
            f"{size}, k {k}",
            target,
            partial(transform_contest, make, k, n_rows),
        )
        for name, size, make, k, n_rows, target in [
            ("", "1,000,000 x 100", partial(dense, 10**6, 100), 10, None, 2),
            ("-row", "1 x 100", partial(dense, 2000, 100), 10, 1, 5),
            (
                "-cells",
                "80,000 x 3,000 sparse",
                partial(log_counts, *SPARSE["cells"][:3]),
                50,
                None,
                2,
            ),
            (
                "-counts",
                "20,000 x 5,000 sparse",
                partial(log_counts, 20_000, 5000, 10**6),
                10,
                None,
                2,
            ),
        ]
    ),
]
