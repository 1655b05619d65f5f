"""Steps and then PCA: spectra beside SciPy with scikit-learn, and raw counts beside scanpy.

The error is the largest relative difference from the eigenvalues of an exact fit to the rows as
the peer prepares them.
"""

from functools import cache, partial
from typing import Any

import numpy as np
from scipy import sparse

import eckart
from benchmarks.harness import Contest, Side, Workload
from eckart.arrays import Array, slices

SPECTRAL_STEPS = ["snv", "savgol:11,2,1"]
KINDS_OF_CELL = 40


def eigenvalue_error(exact: Array, found: Array) -> float:
    return float(np.abs(found / exact[: len(found)] - 1).max())


def exact_eigenvalues(rows: Any) -> Array:
    """From the covariance in float64, a few dense rows at a time."""
    (n, p), mean = rows.shape, np.asarray(rows.mean(axis=0, dtype=float)).ravel()
    scatter = np.zeros((p, p))
    for run in slices(0, n, 4096):
        part = (rows[run].toarray() if sparse.issparse(rows) else rows[run]) - mean
        scatter += part.T @ part
    return np.linalg.eigvalsh(scatter / (n - 1))[::-1]


def spectra(n: int, p: int, dtype: str, k: int = 10) -> Contest:
    from scipy.signal import savgol_filter
    from sklearn.decomposition import PCA

    random = np.random.default_rng(0)
    bands = np.exp(-(((np.arange(p) / p - random.random((20, 1))) / 0.03) ** 2))
    rows = random.random((n, 20)) * np.geomspace(1, 0.05, 20) @ bands + 0.002 * random.random(
        (n, p)
    )
    rows = (rows * random.uniform(0.7, 1.4, (n, 1)) + random.random((n, 1))).astype(dtype)

    def prepared(x: Array) -> Array:
        x = (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, ddof=1, keepdims=True)
        return savgol_filter(x, 11, 2, 1)

    def peer(**options: Any) -> Array:
        return PCA(k, **options).fit(prepared(rows)).explained_variance_

    error = partial(eigenvalue_error, exact_eigenvalues(prepared(rows.astype(float))))
    quick = {"svd_solver": "randomized", "iterated_power": 2, "random_state": 0}
    estimator = eckart.PCA(k, steps=SPECTRAL_STEPS)
    return Contest(
        [
            Side("function", lambda: eckart.pca(rows, k, steps=SPECTRAL_STEPS).eigenvalues, error),
            Side("estimator", lambda: estimator.fit(rows).explained_variance_, error),
        ],
        [
            Side("SciPy, covariance_eigh", partial(peer, svd_solver="covariance_eigh"), error),
            Side("SciPy, randomised", partial(peer, **quick), error),
            Side("SciPy, ARPACK", partial(peer, svd_solver="arpack", tol=0.1), error),
        ],
    )


@cache
def counts(n: int, p: int = 20_000, molecules: int = 2600) -> Any:
    """Cells of several kinds, each of which draws its molecules from its kind's genes."""
    random = np.random.default_rng(0)
    usual, parts = random.lognormal(0, 1.4, p), []
    for cells in slices(0, n, -(-n // KINDS_OF_CELL)):
        rates = usual * random.lognormal(0, 1.2 * (random.random(p) < 0.05))
        pool = np.repeat(np.arange(p, dtype=np.int32), (2**20 * rates / rates.sum()).astype(int))
        drawn = pool[
            random.integers(len(pool), size=(cells.stop - cells.start, 3 * molecules // 2))
        ]
        # A cell's depth is the share of these that it keeps.
        is_kept = np.arange(drawn.shape[1]) < random.uniform(0.5, 1.5, (len(drawn), 1)) * molecules
        drawn = np.sort(np.where(is_kept, drawn, p), axis=1)
        starts = np.append(0, np.cumsum(is_kept.sum(axis=1))).astype(np.int32)
        part = sparse.csr_matrix(
            (np.ones(starts[-1], "f4"), drawn[is_kept], starts), (len(drawn), p)
        )
        part.sum_duplicates()
        parts.append(part)
    return sparse.vstack(parts, "csr")[random.permutation(n)]


def cells(n: int, more: tuple[str, ...] = (), k: int = 50) -> Contest:
    """scanpy works in place, so the copy that each of its runs needs is timed with it."""
    import anndata
    import scanpy as sc

    raw, steps = anndata.AnnData(counts(n)), ["total", "log1p", "hvg:2000", *more]
    raw.obs["depth"] = np.asarray(raw.X.sum(axis=1)).ravel()

    def prepared() -> Any:
        data = raw.copy()
        sc.pp.normalize_total(data)
        sc.pp.log1p(data)
        sc.pp.highly_variable_genes(data, n_top_genes=2000, subset=True)
        if "regress:depth" in more:
            sc.pp.regress_out(data, "depth")
        if "clip:10" in more:
            sc.pp.scale(data, max_value=10)
        return data

    def peer(solver: str) -> Array:
        sc.pp.pca(data := prepared(), k, svd_solver=solver)
        return data.uns["pca"]["variance"]

    def in_place() -> Array:
        eckart.pp.pca(raw, k, steps=steps)
        return raw.uns["pca"]["variance"]

    def by_function() -> Array:
        model = eckart.pca(raw, k, steps=steps)
        model.transform(raw)
        return model.eigenvalues

    error = partial(eigenvalue_error, exact_eigenvalues(prepared().X))
    return Contest(
        [Side("pp.pca", in_place, error), Side("pca and transform", by_function, error)],
        [Side(f"scanpy, {s}", partial(peer, s), error) for s in ("arpack", "covariance_eigh")],
    )


WORKLOADS = [
    Workload("spectra-small", "200 x 700, k 10", 3, partial(spectra, 200, 700, "f8")),
    Workload("spectra", "20,000 x 700, k 10", 3, partial(spectra, 20_000, 700, "f8")),
    Workload("spectra-float32", "40,000 x 700, k 10", 3, partial(spectra, 40_000, 700, "f4")),
    Workload("spectra-wide", "2,000 x 4,000, k 10", 3, partial(spectra, 2000, 4000, "f8")),
    Workload("counts-small", "3,000 x 20,000, k 50", 5, partial(cells, 3000)),
    Workload("counts", "50,000 x 20,000, k 50", 5, partial(cells, 50_000)),
    Workload("counts-clip", "the same, clipped", 5, partial(cells, 50_000, ("clip:10",))),
    Workload(
        "counts-regress",
        "the same, regressed and clipped",
        5,
        partial(cells, 50_000, ("regress:depth", "clip:10")),
    ),
]
