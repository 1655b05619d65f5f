"""Seeded inputs, and their exact eigenvalues."""

from typing import Any

import numpy as np

from eckart.arrays import Array, slices


def dense(n: int, p: int, dtype: Any = np.float64, seed: int = 0) -> Array:
    """A rank-250 signal with deviations 25/√i, unit noise, and column offsets within ±4."""
    rng = np.random.default_rng(seed)
    rank = min(250, n, p)
    axes = np.linalg.qr(rng.standard_normal((p, rank)))[0].T
    axes *= 25 / np.sqrt(np.arange(1, rank + 1))[:, None]
    offsets = rng.uniform(-4, 4, p)
    data = np.empty((n, p), dtype)
    for rows in slices(0, n, max(2**22 // p, 1)):
        count = rows.stop - rows.start
        signal = rng.standard_normal((count, rank), np.float32) @ axes
        data[rows] = signal + rng.standard_normal((count, p), np.float32) + offsets
    return data


def log_counts(n: int, p: int, nonzeros: int, seed: int = 0) -> Any:
    """Sparse float32 log counts of rows that fall in 30 clusters."""
    from scipy import sparse

    rng = np.random.default_rng(seed)
    rates = rng.lognormal(0, 1, p) * rng.lognormal(0, 0.7, (30, p))
    rates /= rates.sum(axis=1, keepdims=True)
    draws = nonzeros / n
    for _ in range(20):
        draws *= nonzeros / n / -np.expm1(-draws * rates).sum(axis=1).mean()
    clusters = []
    for shares, rows in zip(rates, np.array_split(np.arange(n), 30), strict=True):
        starts = np.r_[0, np.cumsum(rng.poisson(draws, len(rows)))].astype(np.int32)
        columns = rng.choice(p, starts[-1], p=shares).astype(np.int32)
        ones = np.ones(len(columns), np.float32)
        clusters.append(sparse.csr_array((ones, columns, starts), (len(rows), p)))
    matrix = sparse.vstack(clusters, format="csr")[rng.permutation(n)]
    matrix.sum_duplicates()
    return matrix.log1p()


def patches(n: int, width: int, seed: int = 0, colour: bool = False) -> Array:
    """n patches of scikit-learn's china.jpg, as rows of values from 0 to 1."""
    from sklearn.datasets import load_sample_image

    image = load_sample_image("china.jpg")
    image = (image if colour else image.mean(axis=2)) / 255
    windows = np.lib.stride_tricks.sliding_window_view(image, (width, width), axis=(0, 1))
    rows, columns = np.random.default_rng(seed).integers(windows.shape[:2], size=(n, 2)).T
    return windows[rows, columns].reshape(n, -1)


def exact_eigenvalues(data: Any, k: int | None = None, scale: bool = False) -> Array:
    """By plain float64 LAPACK, or by ARPACK for sparse data."""
    n, p = data.shape
    if hasattr(data, "tocsr"):
        from scipy.sparse.linalg import LinearOperator, eigsh

        matrix = data.astype(np.float64)
        mean = np.asarray(matrix.sum(axis=0)).ravel() / n
        scatter = LinearOperator((p, p), lambda v: matrix.T @ (matrix @ v - mean @ v), dtype=float)
        return eigsh(scatter, k, tol=1e-7, return_eigenvectors=False, which="LA")[::-1] / (n - 1)
    centred = data - data.mean(axis=0, dtype=np.float64)
    if scale:
        centred /= np.sqrt(np.einsum("ij,ij->j", centred, centred) / (n - 1))
    gram = centred.T @ centred if n > p else centred @ centred.T
    return np.linalg.eigvalsh(gram)[::-1][: min(k or n, n - 1)] / (n - 1)


def eigenvalue_error(found: Any, exact: Array) -> float:
    """The largest relative error among the eigenvalues that both hold."""
    count = min(len(found), len(exact))
    return float(np.abs(np.asarray(found, np.float64)[:count] / exact[:count] - 1).max())
