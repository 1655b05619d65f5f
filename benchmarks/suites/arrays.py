"""PCA of dense and sparse arrays in memory."""

import importlib.util
from functools import partial
from typing import Any

import numpy as np

import eckart
from benchmarks.data import dense, eigenvalue_error, exact_eigenvalues, log_counts
from benchmarks.harness import Contest, Side, Workload
from eckart.solvers.costs import expected_products

# name: rows, columns, type, k, target, and the peers that can be the fastest right one
DENSE = {
    "small": (150, 4, "float64", 2, 2, ["auto", "full", "intelex"]),
    "tall": (1_000_000, 100, "float64", 10, 3.5, ["auto", "intelex"]),
    "narrow": (5_000_000, 16, "float64", 3, 5, ["auto", "intelex"]),
    "embeddings": (200_000, 768, "float32", 64, 2, ["auto", "intelex"]),
    "pixels": (70_000, 784, "float64", 50, 1.5, ["auto", "intelex"]),
    "square": (10_000, 4_000, "float64", 50, 6, ["auto", "arpack"]),
    "wide": (1_000, 50_000, "float32", 20, 2.5, ["auto", "arpack"]),
    "faces": (400, 10_304, "float64", None, 6, ["auto"]),
    "share": (8_000, 2_000, "float64", 0.9, 2, ["covariance_eigh", "intelex"]),
}
SPARSE = {
    "cells": (100_000, 2_000, 16_000_000, 50, 6, ["arpack", "covariance_eigh"]),
    "genes": (50_000, 20_000, 21_000_000, 50, 6, ["arpack"]),
}


def peer(solver: str, k: Any) -> Any:
    if solver == "intelex":
        from sklearnex.decomposition import PCA as IntelPCA

        return IntelPCA(k, svd_solver="covariance_eigh")
    from sklearn.decomposition import PCA

    return PCA(k, svd_solver=solver, random_state=0)


def fit_contest(data: Any, k: Any, solvers: list[str], operations: float = 0.0) -> Contest:
    exact = exact_eigenvalues(data, k if isinstance(k, int) else None)

    def side(name: str, estimator: Any) -> Side:
        return Side(
            name,
            partial(estimator.fit, data),
            lambda fitted: eigenvalue_error(fitted.explained_variance_, exact),
        )

    function = Side(
        "function", lambda: eckart.pca(data, k), lambda m: eigenvalue_error(m.eigenvalues, exact)
    )
    if importlib.util.find_spec("sklearnex") is None:
        solvers = [solver for solver in solvers if solver != "intelex"]
    peers = [side(f"scikit-learn {solver}", peer(solver, k)) for solver in solvers]
    size = data.data.nbytes * 2 if hasattr(data, "nnz") else data.nbytes
    return Contest(
        [function, side("estimator", eckart.PCA(k))], peers, operations=operations, bytes_read=size
    )


def dense_contest(n: int, p: int, dtype: str, k: Any, solvers: list[str]) -> Contest:
    # The limit is one triangle of the smaller Gram matrix in the data's own type, or Lanczos.
    depth = min(n, p, 2 * expected_products(k) if isinstance(k, int) else np.inf)
    return fit_contest(dense(n, p, dtype), k, solvers, n * p * depth * np.dtype(dtype).itemsize / 8)


def sparse_contest(n: int, p: int, nonzeros: int, k: int, solvers: list[str]) -> Contest:
    return fit_contest(log_counts(n, p, nonzeros), k, solvers)


def transform_contest(rows: int) -> Contest:
    n, p, dtype, k = DENSE["tall"][:4]
    data = dense(n, p, dtype)
    model, estimator, theirs = (
        eckart.pca(data, k),
        eckart.PCA(k).fit(data),
        peer("auto", k).fit(data),
    )
    new = data[:rows]
    exact = (new - model.mean) @ model.components.T

    def side(name: str, fitted: Any) -> Side:
        return Side(
            name,
            partial(fitted.transform, new),
            lambda s: np.abs(s - exact).max() / model.deviations[0],
        )

    ours = [side("function", model), side("estimator", estimator)]
    return Contest(
        ours, [side("scikit-learn", theirs)], operations=2 * new.size * k, bytes_read=new.nbytes
    )


WORKLOADS = [
    *(
        Workload(
            name,
            f"{n:,} x {p:,} {dtype}, k {k or 'all'}",
            target,
            partial(dense_contest, n, p, dtype, k, solvers),
        )
        for name, (n, p, dtype, k, target, solvers) in DENSE.items()
    ),
    *(
        Workload(
            name,
            f"{n:,} x {p:,}, {stored // 10**6}M nonzeros, k {k}",
            target,
            partial(sparse_contest, n, p, stored, k, solvers),
        )
        for name, (n, p, stored, k, target, solvers) in SPARSE.items()
    ),
    Workload("transform", "1,000,000 x 100, k 10", 2, partial(transform_contest, 10**6)),
    Workload("transform-row", "1 x 100, k 10", 5, partial(transform_contest, 1)),
]
