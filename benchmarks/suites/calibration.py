"""Principal component regression, cross-validated in 10 folds for up to 50 components.

The peer fits one PCA in each fold, and sums its slopes to get every smaller count. The error is the
largest relative difference of the curve from one that full SVDs give.
"""

from functools import partial

import numpy as np

import eckart
from benchmarks.harness import Contest, Side, Workload
from eckart.arrays import Array

FOLDS, COUNT = 10, 50


def spectra(n: int, p: int) -> tuple[Array, Array]:
    """Mixtures of 12 bands with noise, and the amount of one."""
    random = np.random.default_rng(0)
    bands = np.exp(-(((np.linspace(0, 1, p) - random.random((12, 1))) / 0.05) ** 2))
    amounts = random.random((n, 12))
    return amounts @ bands + 0.01 * random.standard_normal((n, p)), amounts[:, 0]


def with_scikit_learn(x: Array, y: Array, solver: str) -> Array:
    from sklearn.decomposition import PCA

    squares, folds = np.zeros(COUNT), np.arange(len(y)) % FOLDS
    for fold in range(FOLDS):
        held, pca = folds == fold, PCA(COUNT, svd_solver=solver, random_state=0)
        scores, known = pca.fit_transform(x[~held]), y[~held]
        slopes = (known - known.mean()) @ scores / np.sum(scores**2, axis=0)
        predicted = known.mean() + np.cumsum(pca.transform(x[held]) * slopes, axis=1)
        squares += np.sum((predicted - y[held, None]) ** 2, axis=0)
    return np.sqrt(squares / len(y))


def contest(n: int, p: int, solvers: tuple[str, ...]) -> Contest:
    x, y = spectra(n, p)
    exact = with_scikit_learn(x, y, "full")

    def error(curve: Array) -> float:
        return float(np.abs(curve / exact - 1).max())

    return Contest(
        [Side("function", lambda: eckart.pcr(x, y).rmsecv, error)],
        [Side(f"scikit-learn {s}", partial(with_scikit_learn, x, y, s), error) for s in solvers],
    )


WORKLOADS = [
    Workload("small", "60 × 401", 3, partial(contest, 60, 401, ("full", "randomized"))),
    Workload("wide", "400 × 2,000", 3, partial(contest, 400, 2000, ("full", "randomized"))),
    Workload("tall", "20,000 × 300", 3, partial(contest, 20_000, 300, ("covariance_eigh",))),
]
