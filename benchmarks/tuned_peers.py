"""Other ways to find principal components, each at its fastest setting that is right."""

import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
from scipy import linalg

from benchmarks.harness import RIGHT, Side
from eckart.arrays import Array

# A peer's settings, from the fastest to the most careful: a name, and a function of the rows that
# gives the eigenvalues.
Settings = list[tuple[str, Callable[[Any], Array]]]
# A peer this many times slower than another is left out of the race.
HOPELESS = 3


def tuned_peers(data: Any, k: Any, scale: bool, error: Callable[[Array], float]) -> list[Side]:
    """The contenders among all the peers. If none is right, the one that comes nearest."""
    right: list[tuple[float, Side]] = []
    wrong: list[tuple[float, Side]] = []
    for settings in _peers(data, k, scale):
        for name, fit in settings:
            side = Side(name, partial(fit, data), error)
            seconds, missed_by = _tried(side)
            if missed_by <= RIGHT:
                right.append((seconds, side))
                break
            wrong.append((missed_by, side))
            if any(seconds > HOPELESS * other for other, _ in right):
                break
    if not right:
        return [min(wrong, key=lambda tried: tried[0])[1]]
    fastest = min(seconds for seconds, _ in right)
    return [side for seconds, side in right if seconds <= HOPELESS * fastest]


def _tried(side: Side) -> tuple[float, float]:
    """The time, best of up to three, and the error."""
    times: list[float] = []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        while len(times) < 3 and sum(times) < 0.3:
            began = time.perf_counter()
            values = side.run()
            times.append(time.perf_counter() - began)
    return min(times), np.nan_to_num(side.error(values), nan=np.inf)


def _peers(data: Any, k: Any, scale: bool) -> Iterator[Settings]:
    from sklearn.decomposition import PCA

    def by_scikit_learn(solver: str, option: str = "", values: tuple[Any, ...] = ()) -> Settings:
        choices = [{option: value} for value in values] or [{}]
        return [
            (
                " ".join([f"scikit-learn {solver}", *(f"{a}={b}" for a, b in options.items())]),
                partial(_estimator, PCA(k, svd_solver=solver, random_state=0, **options), scale),
            )
            for options in choices
        ]

    (n, p), is_dense = data.shape, isinstance(data, np.ndarray)
    few = isinstance(k, int) and k < min(n, p)
    if few and min(n, p) > 20:
        yield by_scikit_learn("arpack", "tol", (1, 0.3, 0.1, 0.01, 0))
    # Beyond these sizes a whole eigenproblem or SVD takes many times as long as the others.
    if min(n, p) <= 4000 or not few:
        types = ["float64"] if data.dtype == np.float64 else ["float32", "float64"]
        for only_k in (True, False) if few and min(n, p) <= 1000 else (few,):
            pairs = "k pairs" if only_k else "all pairs"
            yield [
                (
                    f"NumPy {dtype}, means {'first' if first else 'last'}, {pairs}",
                    partial(_numpy, k=k, scale=scale, dtype=dtype, first=first, only_k=only_k),
                )
                for dtype in (types if is_dense else [])
                for first in (False, True)
            ]
    if p <= min(4000, 4 * n):
        yield by_scikit_learn("covariance_eigh")
        if is_dense and find_spec("sklearnex"):
            from sklearnex.decomposition import PCA as IntelPCA

            intel = IntelPCA(k, svd_solver="covariance_eigh")
            yield [("scikit-learn-intelex", partial(_estimator, intel, scale))]
    if is_dense and n * p * min(n, p) < 1e9:
        yield by_scikit_learn("full")
    if is_dense and few and k + 10 < min(n, p):
        yield by_scikit_learn("randomized", "iterated_power", (0, 1, 2, 3, 4, 6, 9, 14))
        if find_spec("torch"):
            yield [
                (f"torch.pca_lowrank niter={rounds}", partial(_torch, k, scale, rounds))
                for rounds in (0, 1, 2, 3, 4, 6, 9, 14)
            ]


def _numpy(rows: Array, k: Any, scale: bool, dtype: str, first: bool, only_k: bool) -> Array:
    """The smaller Gram matrix, with the means taken out `first` or afterwards, and LAPACK."""
    (n, p), rows = rows.shape, rows.astype(dtype, copy=False)
    mean = np.ones(n, dtype) @ rows / n
    if first or (scale and n < p):
        rows, mean = _standardised(rows) if scale else rows - mean, 0 * mean
    if n >= p:
        gram = rows.T @ rows - n * np.outer(mean, mean)
        if scale:
            deviations = np.sqrt(gram.diagonal() / (n - 1))
            gram /= np.outer(deviations, deviations)
    else:
        along = rows @ mean - mean @ mean / 2
        gram = rows @ rows.T - along - along[:, None]
    if only_k:
        values, vectors = linalg.eigh(gram, subset_by_index=[len(gram) - k, len(gram) - 1])
    else:
        values, vectors = np.linalg.eigh(gram)
    values, vectors = values[::-1], vectors.T[::-1]
    count = np.searchsorted(values.cumsum(), k * values.sum()) + 1 if isinstance(k, float) else k
    if n < p:
        components = np.ascontiguousarray(vectors[:count]) @ rows
        components /= np.sqrt(abs(values[:count, None]))
    return values[:count] / (n - 1)


def _standardised(rows: Array) -> Array:
    centred = rows - rows.mean(axis=0)
    centred /= np.sqrt(np.einsum("ij,ij->j", centred, centred) / (len(rows) - 1))
    return centred


def _estimator(estimator: Any, scale: bool, rows: Any) -> Array:
    return estimator.fit(_standardised(rows) if scale else rows).explained_variance_


def _torch(k: int, scale: bool, rounds: int, rows: Array) -> Array:
    import torch

    torch.manual_seed(0)
    tensor = torch.from_numpy(_standardised(rows) if scale else rows)
    tensor = tensor if tensor.is_floating_point() else tensor.float()
    return torch.pca_lowrank(tensor, k + 10, niter=rounds)[1][:k].numpy() ** 2 / (len(rows) - 1)
