"""The steps of EM for probabilistic PCA, on columns of ordinary size.

The model is that of the correlation matrix, and each column keeps its own variance, so it does not
depend on the units of the columns.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from eckart.numerics.algebra import eigenpairs
from eckart.numerics.arrays import FLOAT64, Array
from eckart.numerics.threads import map_blocks
from eckart.solvers.filling import LEAST_NOISE, Factors, Posterior, completed
from eckart.solvers.plan import solve
from eckart.solvers.problem import Request
from eckart.sources.dense import Dense

# Change is measured against the variance in each direction, plus this share of the columns' own.
LEAST_VARIANCE = 1e-5


class Step(Protocol):
    """One iteration of EM."""

    def __call__(self, factors: Factors) -> tuple[Factors, float]:
        """The next model, and the relative change of the expected scatter since the last call."""


def leading_factors(mean: Array, variances: Array, values: Array, vectors: Array) -> Factors:
    """The model from these leading eigenpairs of the correlation matrix."""
    shares = vectors * vectors
    felt = np.full(len(values), (len(mean) - values.sum()) / (len(mean) - len(values)))
    # A component's signal is its eigenvalue, less the noise of the columns that it draws on.
    for _ in range(3):
        signal = np.maximum(values - felt, 0)
        noise = np.maximum(1 - signal @ shares, LEAST_NOISE)
        felt = shares @ noise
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


def expected_sums(rows: Array, weights: Array, factors: Factors) -> Sums:
    filled, uncertainty = completed(rows, factors, weights)
    roots = np.sqrt(weights)
    filled *= roots[:, None]
    return Sums(float(weights.sum()), roots @ filled, filled.T @ filled + uncertainty)


class TallStep:
    """EM on the expected p x p covariance matrix, whose best model has a closed form."""

    def __init__(self, expect: Callable[[Factors], Sums], rank: int) -> None:
        self.expect, self.rank = expect, rank
        self.last: Array | None = None

    def __call__(self, factors: Factors) -> tuple[Factors, float]:
        total = self.expect(factors)
        mean = total.sums / total.weight
        covariance = total.products / total.weight - np.outer(mean, mean)
        variances = np.maximum(covariance.diagonal(), LEAST_NOISE)
        norms = np.sqrt(np.outer(variances, variances))
        values, vectors = eigenpairs(covariance / norms, len(mean))
        change = np.inf
        if self.last is not None:
            whitening = vectors / np.sqrt(np.abs(values[:, None]) + LEAST_VARIANCE)
            change = np.linalg.norm(whitening @ ((covariance - self.last) / norms) @ whitening.T)
        self.last = covariance
        kept = slice(self.rank)
        return leading_factors(mean, variances, values[kept], vectors[kept]), float(change)


class Completion(NamedTuple):
    """Filled rows, and their summed conditional covariance as doubtsᵀdoubts + diag(noise)."""

    rows: Array
    doubts: Array
    noise: Array


def wide_completion(rows: Array, weights: Array, factors: Factors) -> Completion:
    """As `completed`, without a p x p matrix.

    Many columns leave little doubt about a row's factors, so that part of the covariance is taken
    as if the row's gaps were spread evenly over the columns.
    """
    posterior, filled = Posterior(factors), np.empty_like(rows)

    def fill(run: slice) -> tuple[Array, Array]:
        missing = np.isnan(rows[run])
        scores, roots = posterior.given(np.where(missing, 0, rows[run] - factors.mean), missing)
        filled[run] = np.where(missing, scores @ factors.loadings.T + factors.mean, rows[run])
        roots *= (missing.mean(axis=1) * np.sqrt(weights[run]))[:, None, None]
        return np.tensordot(roots, roots, ((0, 1), (0, 1))), weights[run] @ missing

    covariances, gaps = zip(*map_blocks(fill, len(rows), posterior.run_length), strict=True)
    values, vectors = np.linalg.eigh(np.sum(covariances, axis=0))
    doubts = (factors.loadings @ (vectors * np.sqrt(np.abs(values)))).T
    return Completion(filled, doubts, np.sum(gaps, axis=0) * factors.noise)


class WideStep:
    """EM on the filled rows themselves."""

    def __init__(self, rows: Array, weights: Array, rank: int, tol: float) -> None:
        self.rows, self.weights = rows, weights / weights.sum()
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
        following = leading_factors(mean, variances, values, vectors)
        change = np.inf
        if self.last is not None:
            least = following.noise + LEAST_VARIANCE * variances
            moved = self.weights @ (found.rows - self.last.rows) ** 2
            change = 2 * np.sqrt(np.max(moved / least))
            change += np.max(np.abs(found.noise - self.last.noise) / least)
        self.last = found
        return following, float(change)
