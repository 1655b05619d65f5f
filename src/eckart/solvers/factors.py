"""The steps of EM for probabilistic PCA, on columns of ordinary size.

The model is that of the correlation matrix, and each column keeps its own variance, so it does not
depend on the units of the columns.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np

from eckart.numerics.algebra import eigenpairs
from eckart.numerics.arrays import FLOAT64, Array
from eckart.numerics.threads import map_blocks
from eckart.solvers.filling import LEAST_NOISE, Factors, Posterior, completed, over_runs, zeroed
from eckart.solvers.plan import solve
from eckart.solvers.problem import Request
from eckart.sources.dense import Dense

# Change is measured against the variance in each direction, plus this share of the columns' own.
LEAST_VARIANCE = 1e-5
# Up to this many columns, a step on the p x p matrix is the cheaper one.
EXACT_COLUMNS = 128
# Above this tolerance, float32 is good enough for the conditional covariance.
ROUGH = 1e-5


class Step(Protocol):
    """One iteration of EM."""

    def __call__(self, factors: Factors) -> tuple[Factors, float]:
        """The next model, and the relative change of the expected scatter since the last call."""


def leading_factors(
    mean: Array, variances: Array, values: Array, vectors: Array, n: float
) -> Factors:
    """The model from these leading eigenpairs of the correlation matrix of n rows.

    With an infinite n, it is taken at its word.
    """
    shares, (k, p) = vectors * vectors, vectors.shape
    # Components that were fitted to few rows have gathered noise from all the other directions.
    gathering = 1 + (p - k) / max(n - 1, k + 1)
    noise = np.maximum(1 - values @ shares, 0) * (p / (p - k))
    # A component's signal is its eigenvalue, less the noise of the columns that it draws on.
    for _ in range(3):
        signal = np.maximum(values - gathering * (shares @ noise), 0)
        noise = np.maximum(1 - signal @ shares, LEAST_NOISE)
    return Factors(mean, vectors.T * np.sqrt(np.outer(variances, signal)), noise * variances)


@dataclass(frozen=True)
class Sums:
    """The weight of some rows, their sum, and the sum of their products."""

    weight: float
    sums: Array
    products: Array

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(
            self.weight + other.weight, self.sums + other.sums, self.products + other.products
        )


def expected_sums(rows: Array, weights: Array, factors: Factors, rough: bool = False) -> Sums:
    def add_up(run: slice) -> Sums:
        filled, uncertainty = completed(rows[run], factors, weights[run], rough=rough)
        roots = np.sqrt(weights[run])
        filled *= roots[:, None]
        return Sums(float(roots @ roots), roots @ filled, filled.T @ filled + uncertainty)

    return over_runs(add_up, *rows.shape)


def pairwise_sums(rows: Array, weights: Array) -> Array:
    """For each pair of columns, over the rows that have both: their products, and one's squares."""

    def add_up(run: slice) -> Array:
        missing, values = np.isnan(rows[run]), zeroed(rows[run] * np.sqrt(weights[run, None]))
        return np.array([values.T @ values, (values * values).T @ (1.0 - missing)])

    return over_runs(add_up, *rows.shape)


def pairwise_factors(products: Array, squares: Array, rank: int) -> Factors:
    """A model of standardised columns to start from, by their pairwise correlations."""
    p = len(products)
    norms = np.sqrt(squares * squares.T)
    correlation = np.divide(products, norms, out=np.eye(p), where=norms > 0)
    values, vectors = eigenpairs(correlation, p)
    # Such a matrix may have negative eigenvalues, whose size shows how far to trust the others.
    doubt = max(-values[-1], 0.01)
    values = np.maximum(values, doubt)
    return leading_factors(
        np.zeros(p), np.ones(p), values[:rank] / values.mean(), vectors[:rank], np.inf
    )


class TallStep:
    """EM on the expected p x p covariance matrix, whose best model has a closed form.

    Args:
        watch: gives the directions whose variances must settle. By default, all must.
    """

    def __init__(
        self,
        expect: Callable[[Factors], Sums],
        rank: int,
        n: float,
        watch: Callable[[Array], Array] | None = None,
    ) -> None:
        self.expect, self.rank, self.n, self.watch = expect, rank, n, watch
        self.last: Array | None = None
        self.watched: list[Array] = []

    def __call__(self, factors: Factors) -> tuple[Factors, float]:
        total = self.expect(factors)
        mean = total.sums / total.weight
        covariance = total.products / total.weight - np.outer(mean, mean)
        variances = np.maximum(covariance.diagonal(), LEAST_NOISE)
        norms = np.sqrt(np.outer(variances, variances))
        values, vectors = eigenpairs(covariance / norms, len(mean))
        last, self.last, kept = self.last, covariance, slice(self.rank)
        following = leading_factors(mean, variances, values[kept], vectors[kept], self.n)
        if last is None:
            return following, np.inf
        whitening = vectors / np.sqrt(np.outer(np.abs(values) + LEAST_VARIANCE, variances))
        change = np.linalg.norm(whitening @ (covariance - last) @ whitening.T)
        if self.watch is not None:
            # The directions move slowly, so each set serves for two steps.
            self.watched = self.watched or [self.watch(covariance)] * 2
            watched = self.watched.pop()
            moved = np.vecdot(watched @ (covariance - last), watched)
            sizes = np.vecdot(watched @ (covariance + LEAST_VARIANCE * np.diag(variances)), watched)
            # A few variances may stand still for a step by chance, so all count for a little.
            change = max(np.max(np.abs(moved) / sizes), change / len(mean))
        return following, float(change)


class Completion(NamedTuple):
    """Filled rows, and their summed conditional covariance as doubtsᵀdoubts + diag(noise)."""

    rows: Array
    doubts: Array
    noise: Array

    def sums(self, weights: Array) -> Sums:
        root = np.vstack([self.rows * np.sqrt(weights)[:, None], self.doubts])
        return Sums(weights.sum(), weights @ self.rows, root.T @ root + np.diag(self.noise))


def wide_completion(rows: Array, weights: Array, factors: Factors) -> Completion:
    """As `completed`, without a p x p matrix.

    Many columns leave little doubt about a row's factors, so that part of the covariance is taken
    as if the row's gaps were spread evenly over the columns.
    """
    posterior, filled = Posterior(factors), np.empty_like(rows)

    def fill(run: slice) -> tuple[Array, Array]:
        missing = np.isnan(rows[run])
        scores, roots = posterior.given(zeroed(rows[run] - factors.mean), missing)
        filled[run] = np.where(missing, scores @ factors.loadings.T + factors.mean, rows[run])
        roots *= (missing.mean(axis=1) * np.sqrt(weights[run]))[:, None, None]
        return np.tensordot(roots, roots, ((0, 1), (0, 1))), weights[run] @ missing

    covariances, gaps = zip(*map_blocks(fill, len(rows), posterior.run_length), strict=True)
    values, vectors = np.linalg.eigh(np.sum(covariances, axis=0))
    doubts = (factors.loadings @ (vectors * np.sqrt(np.abs(values)))).T
    return Completion(filled, doubts, np.sum(gaps, axis=0) * factors.noise)


class WideStep:
    """EM on the filled rows themselves."""

    def __init__(self, rows: Array, weights: Array, rank: int, n: float, tol: float) -> None:
        self.rows, self.weights, self.n = rows, weights / weights.sum(), n
        self.request = Request(rank, False, False, 0, tol, FLOAT64)
        self.last: Completion | None = None

    def __call__(self, factors: Factors) -> tuple[Factors, float]:
        found = wide_completion(self.rows, self.weights, factors)
        mean = self.weights @ found.rows
        root = np.vstack([(found.rows - mean) * np.sqrt(self.weights)[:, None], found.doubts])
        variances = np.maximum(np.einsum("ij,ij->j", root, root) + found.noise, LEAST_NOISE)
        values, vectors = np.empty(0), np.empty((0, len(mean)))
        if self.request.k:
            root /= np.sqrt(variances)
            spectrum = solve(Dense(root), self.request).spectrum
            vectors = spectrum.vectors[: spectrum.count]
            values = spectrum.values[: spectrum.count] + vectors**2 @ (found.noise / variances)
        following = leading_factors(mean, variances, values, vectors, self.n)
        change = np.inf
        if self.last is not None:
            least = following.noise + LEAST_VARIANCE * variances
            moved = self.weights @ (found.rows - self.last.rows) ** 2
            change = 2 * np.sqrt(np.max(moved / least))
            change += np.max(np.abs(found.noise - self.last.noise) / least)
        self.last = found
        return following, float(change)


def step_for(rows: Array, weights: Array, rank: int, n: float, tol: float) -> Step:
    """The step for rows in memory: the exact one, where they are short."""
    if rows.shape[1] <= EXACT_COLUMNS:
        return TallStep(partial(expected_sums, rows, weights, rough=tol > ROUGH), rank, n)
    return WideStep(rows, weights, rank, n, min(tol**2, 1e-8))
