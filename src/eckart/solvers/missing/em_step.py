"""The steps of EM for probabilistic PCA, on columns of ordinary size.

The model is that of the correlation matrix, and each column keeps its own variance, so it does not
depend on the units of the columns. A step's `expect` completes the data, and gives the relative
change of its scatter; `maximise` gives the model of that data. `least_rate` is a lower bound on
the linear rate of convergence.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from eckart.arrays import CORE_CACHE_VALUES, EPS64, Array, slices
from eckart.numerics.algebra import eigenpairs
from eckart.solvers.missing.filling import LEAST_NOISE, fill, over_shares
from eckart.solvers.missing.posterior import Factors, MaskedRows, Posterior
from eckart.solvers.plan import solve
from eckart.solvers.problem import Request
from eckart.sources.dense import Dense

# Change is measured against the variance in each direction, plus this share of the columns' own.
LEAST_VARIANCE = 1e-5
# Up to this many columns, a step on the p x p matrix is the cheaper one.
EXACT_COLUMNS = 128


def leading_factors(
    mean: Array, variances: Array, values: Array, vectors: Array, n: float
) -> Factors:
    """The model from these leading eigenpairs of the correlation matrix of n rows.

    An infinite n means no correction for sampling. Otherwise each eigenvalue holds noise that its
    component has gathered by being fitted. Filling cells from it would copy that noise into them
    and count it again, so the fill is shrunk until the eigenvalue is what complete rows give.
    """
    k, p = vectors.shape
    ratio, values = (p - k) / max(n - 1, k + 1), np.maximum(values, LEAST_NOISE)[:, None]
    whitened, root = vectors / np.sqrt(values), vectors * np.sqrt(values)
    # To begin with, each component holds the mean of the eigenvalues that are left.
    noise = np.maximum(1 - (values[:, 0] - (p - values.sum()) / (p - k)) @ vectors**2, LEAST_NOISE)
    for _ in range(2):
        # The share of noise in each axis. Eigenvectors would jump where their values cross.
        shares, rotation = np.linalg.eigh(whitened * noise @ whitened.T)
        axes, shares = rotation.T @ root, np.maximum(shares, EPS64)
        # A ridge of 1 is plain EM. The next two terms cancel the excess of a spiked covariance to
        # first and second order; the second is held level where the spike meets the noise.
        ridge = 1 + ratio / 2 + ratio / np.maximum(1 / shares - (1 + ratio), 3 * ratio**0.5 or 1)
        kept = np.maximum(1 - ridge * shares, 0)
        # An axis adds to a filled cell's variance by its conditional mean and its variance.
        noise = np.maximum(1 - kept * (kept + shares) @ (axes * axes), LEAST_NOISE)
    return Factors(mean, axes.T * np.sqrt(variances[:, None] * (kept / ridge)), noise * variances)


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


def expected_sums(rows: MaskedRows, factors: Factors) -> Sums:
    def add_up(share: MaskedRows) -> Sums:
        products = fill(share, factors, covariance=True)
        for weighted, _ in _runs(share):
            products += weighted.T @ weighted
        return Sums(float(share.weights.sum()), share.weights @ share.values, products)

    return over_shares(add_up, rows)


def pairwise_sums(rows: MaskedRows) -> Array:
    """For each pair of columns, over the rows that have both: their products, and one's squares.

    The rows must not have been filled yet.
    """

    def add_up(share: MaskedRows) -> Array:
        p = share.values.shape[1]
        total = np.zeros((2, p, p))
        for weighted, missing in _runs(share):
            total[0] += weighted.T @ weighted
            total[1] += np.square(weighted).T @ (1.0 - missing)
        return total

    return over_shares(add_up, rows)


def _runs(rows: MaskedRows) -> Iterator[tuple[Array, Array]]:
    """Rows times the roots of their weights, and their gaps, in runs long beside a p x p sum."""
    n, p = rows.values.shape
    for run in slices(0, n, max(CORE_CACHE_VALUES // (p + 1), 4 * p)):
        values, missing, weights = rows.take(run)
        yield values if (weights == 1).all() else values * np.sqrt(weights)[:, None], missing


def pairwise_correlation(products: Array, squares: Array) -> Array:
    norms = np.sqrt(squares * squares.T)
    return np.divide(products, norms, out=np.eye(len(products)), where=norms > 0)


def pairwise_factors(values: Array, vectors: Array, n: float = np.inf) -> Factors:
    """A model of standardised columns to start from, by eigenpairs of pairwise correlations."""
    rank, p = vectors.shape
    # Such a matrix may have negative eigenvalues, and leading ones that leave nothing for noise.
    values = np.maximum(values, 0)
    values *= min(1, (p - 0.01 * (p - rank)) / (values.sum() or 1))
    start = leading_factors(np.zeros(p), np.ones(p), values, vectors, n)
    return replace(start, noise=np.maximum(start.noise, 0.01))


def usual_rate(missing_share: float) -> float:
    """EM's linear rate of convergence where the eigenvalues lie far apart.

    It is the share of the products that have a gap in them, with a margin:
    weak components converge more slowly.
    """
    return 1.1 * (1 - (1 - missing_share) ** 2)


class EarlyStop(NamedTuple):
    """For an early stop: the directions whose variances must converge, and the share of gaps."""

    directions: Callable[[Array], Array]
    missing_share: float

    def rotation_rate(self, model: Factors, variances: Array, values: Array, pair: Array) -> float:
        """The rate of convergence of a rotation between the model's last eigenvector and the next.

        It is the higher, the less their values differ beside the variances that the model gives
        them. Faster changes hide this one during the first steps.
        """
        pair = pair / np.sqrt(variances)
        modelled = np.square(pair @ model.loadings).sum(axis=1) + pair**2 @ model.noise
        leverage = (modelled[0] - modelled[1]) / max(values[0] - values[1], EPS64)
        return usual_rate(self.missing_share) * max(float(leverage), 1.0)


class TallStep:
    """EM on the expected p x p covariance matrix, whose best model has a closed form.

    Args:
        total: gives the sums that a model expects.
        early_stop: what must converge. By default, the whole matrix must.
    """

    def __init__(
        self,
        total: Callable[[Factors], Sums],
        rank: int,
        n: float,
        early_stop: EarlyStop | None = None,
    ) -> None:
        self.total, self.rank, self.n, self.early_stop = total, rank, n, early_stop
        self.mean = self.covariance = self.axes = self.wanted = np.empty(0)
        self.steps, self.least_rate = 0, 0.0

    def expect(self, factors: Factors) -> float:
        total, last = self.total(factors), self.covariance
        self.steps += 1
        self.mean = total.sums / total.weight
        self.covariance = total.products / total.weight - self.mean[:, None] * self.mean
        if self.steps == 1:
            return np.inf
        moved = self.covariance - last
        if self.early_stop is None:
            return float(np.linalg.norm(self.axes @ moved @ self.axes.T))
        if self.steps in (2, 8) or self.steps % 32 == 0:
            # The directions move ever less, so each set serves longer than the last.
            self.wanted = self.early_stop.directions(self.covariance)
        # The model's own axes are never out of date, and so show a component that is replaced.
        watched, variances = np.vstack([self.wanted, self.axes[: self.rank]]), self._variances()
        sizes = np.vecdot(watched @ self.covariance + LEAST_VARIANCE * variances * watched, watched)
        change = np.max(np.abs(np.vecdot(watched @ moved, watched)) / sizes)
        # A few variances may stand still for a step by chance, so all count for a little.
        overall = np.sqrt(1 / variances @ moved**2 @ (1 / variances)) / len(variances)
        return float(max(change, overall))

    def maximise(self) -> Factors:
        variances, rank = self._variances(), self.rank
        deviations, count = np.sqrt(variances), rank + 1 if self.early_stop else len(variances)
        correlation = self.covariance / deviations / deviations[:, None]
        values, vectors = eigenpairs(correlation, count)
        model = leading_factors(self.mean, variances, values[:rank], vectors[:rank], self.n)
        self.axes = vectors / deviations / np.sqrt(abs(values) + LEAST_VARIANCE)[:, None]
        if self.early_stop and rank:
            edge = slice(rank - 1, rank + 1)
            self.least_rate = self.early_stop.rotation_rate(
                model, variances, values[edge], vectors[edge]
            )
        return model

    def _variances(self) -> Array:
        return np.maximum(self.covariance.diagonal(), LEAST_NOISE)


class Completion(NamedTuple):
    """Filled rows, and their conditional covariance, rootᵀroot + diag(noise)."""

    rows: Array
    root: Array
    noise: Array

    def sums(self, weights: Array) -> Sums:
        stack = np.vstack([self.rows * np.sqrt(weights)[:, None], self.root])
        return Sums(weights.sum(), weights @ self.rows, stack.T @ stack + np.diag(self.noise))


def wide_completion(rows: MaskedRows, factors: Factors) -> Completion:
    """Fill the rows, without a p x p matrix.

    Many columns leave little uncertainty about a row's factors, so that part of the covariance is
    taken as if the row's gaps were spread evenly over the columns.
    """
    posterior, p = Posterior(factors), len(factors.noise)
    shares = np.count_nonzero(rows.missing, axis=1) / max(p, 1)
    spread = rows._replace(weights=rows.weights * shares**2)
    values, vectors = np.linalg.eigh(
        over_shares(partial(posterior.fill, covariance="factors"), spread)
    )
    cov_root = (factors.loadings @ (vectors * np.sqrt(np.abs(values)))).T
    gaps = np.einsum("i,ij->j", rows.weights, rows.missing)
    return Completion(rows.values, cov_root, gaps * factors.noise)


class WideStep:
    """EM on the filled rows themselves."""

    def __init__(self, rows: MaskedRows, rank: int, n: float, tol: float) -> None:
        self.rows, self.n = rows._replace(weights=rows.weights / rows.weights.sum()), n
        self.request = Request(k=rank, center=False, tol=tol)
        self.places = np.flatnonzero(rows.missing)
        self.least_rate = usual_rate(len(self.places) / rows.values.size)
        down, self.columns = np.divmod(self.places, rows.values.shape[1])
        self.counts = self.rows.weights[down]
        self.root = np.empty((len(rows.values) + rank, rows.values.shape[1]))
        self.found: Completion | None = None

    def expect(self, factors: Factors) -> float:
        last, before = self.found, self.rows.values.take(self.places)
        self.found = found = wide_completion(self.rows, factors)
        if last is None:
            return np.inf
        squares = self.counts * (found.rows.take(self.places) - before) ** 2
        moved = np.bincount(self.columns, squares, len(factors.noise))
        signal = np.vecdot(factors.loadings, factors.loadings)
        least = factors.noise + LEAST_VARIANCE * (signal + factors.noise)
        return 2 * np.sqrt(np.max(moved / least)) + np.max(np.abs(found.noise - last.noise) / least)

    def maximise(self) -> Factors:
        assert self.found is not None
        (rows, cov_root, noise), weights = self.found, self.rows.weights
        mean, root = weights @ rows, self.root[: len(rows) + len(cov_root)]
        centred = np.subtract(rows, mean, out=root[: len(rows)])
        centred *= np.sqrt(weights)[:, None]
        root[len(rows) :] = cov_root
        variances = np.maximum(np.einsum("ij,ij->j", root, root) + noise, LEAST_NOISE)
        values, vectors = np.empty(0), np.empty((0, len(mean)))
        if self.request.k:
            root *= variances**-0.5
            spectrum = solve(Dense(root), self.request).spectrum
            vectors = spectrum.vectors[: spectrum.count]
            values = spectrum.values[: spectrum.count] + vectors**2 @ (noise / variances)
        return leading_factors(mean, variances, values, vectors, self.n)


def step_for(rows: MaskedRows, rank: int, n: float, tol: float) -> TallStep | WideStep:
    """The step for rows in memory: the exact one, where they are short."""
    if rows.values.shape[1] <= EXACT_COLUMNS:
        return TallStep(partial(expected_sums, rows), rank, n)
    return WideStep(rows, rank, n, min(tol**2, 1e-8))
