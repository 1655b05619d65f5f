"""`pca` over shapes, types, layouts and spectra between the main workloads, and on real data."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import eckart
from benchmarks import corpus
from benchmarks.data import dense, eigenvalue_error, exact_eigenvalues, log_counts, patches
from benchmarks.harness import Contest, Side, Workload
from eckart.arrays import Array

SHAPES = [
    (30, 8),
    (1_000, 30),
    (50, 3_000),
    (20_000, 50),
    (600, 500),
    (500_000, 6),
    (5_000, 400),
    (300, 30_000),
    (60_000, 250),
    (3_000, 1_500),
    (1_500, 7_000),
    (25_000, 1_200),
]
KS = [2, 25, 0.8, None]
TYPES = ["float64", "float32", "uint8"]
SPECTRA = ["signal", "flat", "steep"]


def with_spectrum(n: int, p: int, spectrum: str) -> Array:
    if spectrum == "signal":
        return dense(n, p)
    rng = np.random.default_rng(0)
    noise = rng.standard_normal((n, p))
    if spectrum == "flat":
        return noise
    rank = min(n, p, 200)
    axes = rng.standard_normal((rank, p)) / np.arange(1, rank + 1)[:, None] ** 1.5
    return rng.standard_normal((n, rank)) @ axes + 0.01 * noise


def cell(n: int, p: int, spectrum: str, dtype: str, order: str) -> Array:
    data = with_spectrum(n, p, spectrum)
    if dtype == "uint8":
        data = np.rint((data - data.min()) / np.ptp(data) * 255)
    return np.asarray(data, dtype, order=order)


def contest(make: Callable[[], Any], k: Any, scale: bool = False) -> Contest:
    """Beside scikit-learn's default, and each of its solvers that can be the fastest right one."""
    from sklearn.decomposition import PCA
    from sklearn.preprocessing import scale as standardised

    data = make()
    n, p = data.shape
    exact = exact_eigenvalues(data, k if isinstance(k, int) else None, scale)
    solvers = ["auto"]
    if not hasattr(data, "nnz"):
        solvers += ["covariance_eigh"] * (p <= 2 * n and p <= 3_000) + ["full"] * (n * p < 10**6)
        solvers += ["arpack"] * (isinstance(k, int) and min(n, p) > 100)

    def theirs(solver: str) -> Array:
        rows = standardised(data) if scale else data
        values = PCA(k, svd_solver=solver, random_state=0).fit(rows).explained_variance_
        return values * (n - 1) / n if scale else values

    error = partial(eigenvalue_error, exact=exact[exact > 1e-9 * exact[0]])
    ours = Side("function", lambda: eckart.pca(data, k, scale=scale).eigenvalues, error)
    return Contest(
        [ours], [Side(f"scikit-learn {name}", partial(theirs, name), error) for name in solvers]
    )


def grid() -> list[Workload]:
    """Every shape with every k; the other factors take turns, so that each meets each."""
    workloads = []
    for i, (n, p) in enumerate(SHAPES):
        for j, k in enumerate(KS):
            k = min(k, p - 1) if isinstance(k, int) else k
            dtype, spectrum = TYPES[(i + j) % 3], SPECTRA[(i // 3 + i + 2 * j) % 3]
            order, scale = "CF"[(i // 2 + j) % 2], (i + 2 * j) % 5 == 0
            size = f"{dtype}, {order} order, {spectrum}" + ", scaled" * scale
            make = partial(cell, n, p, spectrum, dtype, order)
            workloads.append(
                Workload(f"{n}x{p}-k{k or 'all'}", size, 1, partial(contest, make, k, scale))
            )
    return workloads


REAL = [
    ("patches", "100,000 x 256, k 30", partial(patches, 100_000, 16), 30),
    ("large-patches", "8,000 x 2,304, k 40", partial(patches, 8_000, 48), 40),
    ("sentences", "12,000 x 384 float32, k 64", partial(corpus.sentence_embeddings, 12_000), 64),
    (
        "sentences-share",
        "12,000 x 384 float32, k 0.9",
        partial(corpus.sentence_embeddings, 12_000),
        0.9,
    ),
    ("tf-idf", "docstrings, words and pairs, k 100", corpus.tf_idf, 100),
    ("few-counts", "3,000 x 600 sparse, k 10", partial(log_counts, 3_000, 600, 90_000), 10),
    (
        "wide-counts",
        "4,000 x 60,000 sparse, k 20",
        partial(log_counts, 4_000, 60_000, 2 * 10**6),
        20,
    ),
]
WORKLOADS = [
    *grid(),
    *(Workload(name, size, 1, partial(contest, make, k)) for name, size, make, k in REAL),
]
