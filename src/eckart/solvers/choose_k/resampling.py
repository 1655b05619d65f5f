"""Rules for the number of components that simulate or leave out data. All are seeded."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import TypeAlias

import numpy as np

from eckart.arrays import FLOAT64, Array
from eckart.numerics.algebra import eigenpairs
from eckart.solvers.missing.em_step import leading_factors, step_for
from eckart.solvers.missing.iterate import run_em
from eckart.solvers.missing.posterior import Factors, MaskedRows, Posterior
from eckart.sources.block import Block, scattered
from eckart.system.blas import single_threaded_blas

# The first eigenvalue must pass this percentile of those by chance. The later ones have
# less variance left to share than random data has, which makes their test stricter than it looks.
FIRST_PERCENTILE = 95
LATER_PERCENTILE = 90
# Random matrices are simulated with at most this many eigenvalues.
SIMULATED_SIZE = 200
# Cross-validation takes at most this many rows, and fewer of them where they are long.
SAMPLE_ROWS = 2000
SAMPLE_VALUES = 2**21
# Where each rank needs a run of EM, it also takes at most this many columns.
SAMPLE_COLUMNS = 300
# More folds are used until so many cells have been predicted.
ENOUGH_CELLS = 10_000

# From the positions of a fold's rows to all the rows, after steps that were learnt without those.
Relearnt: TypeAlias = Callable[[Array], Array]


def parallel_analysis(
    shares: Array, n_rows: int, n_columns: int, deviations: Array | None = None
) -> int:
    """Horn's rule: the leading shares that pass those that independent columns have by chance.

    `deviations` are those of the columns, or None for a correlation matrix.
    """
    limits = chance_shares(n_rows, n_columns, deviations)[: len(shares)]
    return int(np.logical_and.accumulate(shares[: len(limits)] > limits).sum())


def chance_shares(n_rows: int, n_columns: int, deviations: Array | None = None) -> Array:
    """The share that each component must pass in `parallel_analysis`."""
    if deviations is not None:
        deviations = deviations[deviations > 0] / (deviations.max() or 1)
        n_columns = len(deviations)
    if min(n_rows - 1, n_columns) < 2:
        return np.empty(0)
    with single_threaded_blas():
        return _simulated_shares(n_rows - 1, n_columns, deviations)


def _simulated_shares(dof: int, p: int, deviations: Array | None) -> Array:
    """The percentile of each eigenvalue's share, where the columns are independent."""
    size = min(dof, p)
    shrink = min(SIMULATED_SIZE / size, (2**19 / (size * p)) ** 0.5, 1.0)
    small_dof, small_p = max(round(dof * shrink), 2), max(round(p * shrink), 2)
    variances = np.ones(p) if deviations is None else np.sort(deviations)[::-1] ** 2
    variances /= variances.sum()
    typical = variances[((np.arange(small_p) + 0.5) * (p / small_p)).astype(int)]
    count = int(np.clip(2e8 / (min(small_dof, small_p) ** 2 * small_p), 20, 500))
    random = np.random.default_rng(0)
    values = np.vstack(
        [
            _wishart_eigenvalues(random, min(count - done, 20), small_dof, typical)
            for done in range(0, count, 20)
        ]
    )
    middle, high, first = np.percentile(values, [50, LATER_PERCENTILE, FIRST_PERCENTILE], axis=0)
    high[0] = first[0]
    if shrink == 1:
        return high
    # A matrix of the same proportions has the same law of eigenvalues, which scatter less as it
    # grows. Beyond its first, they run on to the edge of that law.
    profile = middle + (high - middle) * shrink ** (2 / 3)
    edge = high[0] + (middle[0] - middle[1]) * (1 - shrink ** (2 / 3))
    places = (np.arange(len(middle)) + 0.5) / len(middle)
    limits = np.interp((np.arange(size) + 0.5) / size, np.r_[0, places], np.r_[edge, profile])
    # The few columns with far more variance than the rest are eigenvectors of their own.
    alone = variances[:size] + 1 / dof * (1 - np.cumsum(variances[:size]))
    return np.maximum(limits, alone * (1 + 2 / dof))


def _wishart_eigenvalues(
    random: np.random.Generator, count: int, dof: int, variances: Array
) -> Array:
    """The spectra of `count` sample covariance matrices with this diagonal."""
    p = len(variances)
    size = min(dof, p)
    # Bartlett's decomposition gives the triangular factor of the rows without drawing them.
    factors = np.triu(random.standard_normal((count, size, p)))
    diagonal = np.arange(size)
    factors[:, diagonal, diagonal] = np.sqrt(random.chisquare(dof - diagonal, (count, size)))
    factors *= np.sqrt(variances / np.einsum("cij,cij->cj", factors, factors))[:, None]
    return np.linalg.eigvalsh(factors @ factors.mT)[:, ::-1]


@dataclass(frozen=True)
class RowSample:
    """The rows with the smallest random keys, in their order. Two add up to a sample of both."""

    keys: Array
    rows: Array

    @classmethod
    def of(cls, block: Block) -> "RowSample":
        first = block.take(slice(1)).to_numpy().astype(FLOAT64)
        keys = np.random.default_rng(zlib.crc32(first.tobytes())).random(block.n_rows)
        chosen = cls._smallest(keys, block.n_columns)
        return cls(keys[chosen], block.take(chosen).to_numpy())

    def __add__(self, other: "RowSample") -> "RowSample":
        keys = np.concatenate([self.keys, other.keys])
        chosen = self._smallest(keys, self.rows.shape[1])
        own, others = np.split(chosen, [np.searchsorted(chosen, len(self.keys))])
        return RowSample(
            keys[chosen], np.vstack([self.rows[own], other.rows[others - len(self.keys)]])
        )

    @staticmethod
    def _smallest(keys: Array, n_columns: int) -> Array:
        count = min(max(SAMPLE_VALUES // n_columns, 200), SAMPLE_ROWS, len(keys))
        return np.sort(np.argpartition(keys, count - 1)[:count])


def predictive_rank(rows: Array, relearnt: Relearnt | None = None) -> int:
    """The number of components that best predicts each cell from the rest of its row.

    The rows are centred, and may hold NaN. The predictions come from models of other rows.
    """
    with single_threaded_blas():
        errors, most = _left_out_errors(rows, relearnt)
        return most if errors is None else _best_rank(errors, most)


def predicted_shares(rows: Array, count: int, relearnt: Relearnt | None = None) -> Array:
    """Q² of `predictive_rank`'s predictions, for 1, 2, ... components: `count` at most."""
    with single_threaded_blas():
        errors, most = _left_out_errors(rows, relearnt)
        if errors is None:
            return np.empty(0)
        press = np.array([errors(rank).sum() for rank in range(min(count, most) + 1)])
    return 1 - press[1:] / press[0]


def _left_out_errors(
    rows: Array, relearnt: Relearnt | None
) -> tuple[Callable[[int], Array] | None, int]:
    """Each tested row's squared error under a rank, if there are rows enough; and the top rank."""
    rows, peaks = _varied_columns(rows)
    observed = np.count_nonzero(rows == rows, axis=1)
    # A cell that is alone in its row cannot be predicted by any rank.
    used, complete = observed > 1, observed == len(peaks)
    if complete.sum() >= min(max(0.6 * used.sum(), 5 * len(peaks)), 0.9 * used.sum()):
        used = complete
    rows, peaks = _used_part(rows, peaks, used)
    n, p = rows.shape
    if n < 4 or p < 2:
        return None, min(p, 1)
    order = np.random.default_rng(0).permutation(n)
    count = 5 if np.isnan(rows).any() else max(10, 2**12 // (n * p // 8 + p))
    tests = np.array_split(order, min(n, count))
    tests = tests[: -(-ENOUGH_CELLS // (len(tests[0]) * p))]

    def fold(test: Array) -> tuple[Callable[[int], Factors], Array, Array]:
        own, sizes = rows, peaks
        if relearnt is not None:
            own, sizes = _used_part(*_varied_columns(relearnt(np.flatnonzero(used)[test])), used)
        fitter = _incomplete_fitter if np.isnan(own).any() else _complete_fitter
        return fitter(np.delete(own, test, axis=0)), own[test], (sizes / peaks.max()) ** 2

    folds = list(map(fold, tests))

    @cache
    def errors(rank: int) -> Array:
        return np.concatenate(
            [_left_out_residuals(test, fit(rank)) ** 2 @ weights for fit, test, weights in folds]
        )

    narrowest = min(test.shape[1] for _, test, _ in folds)
    return errors, min(narrowest - 1, n - len(tests[0]) - 2)


def _varied_columns(rows: Array) -> tuple[Array, Array]:
    """The columns that vary, each over its largest magnitude; and those magnitudes."""
    peaks = np.fmax.reduce(np.abs(rows), initial=0)
    varied = np.fmax.reduce(rows, initial=-np.inf) > np.fmin.reduce(rows, initial=np.inf)
    return rows[:, varied] / peaks[varied], peaks[varied]


def _used_part(rows: Array, peaks: Array, used: Array) -> tuple[Array, Array]:
    """The `used` rows, with as many columns as can be afforded; and those columns' peaks."""
    if not used.all():
        # Such rows may lie far from the mean of all, as do the years that a late series covers.
        rows = rows[used]
        rows -= np.nansum(rows, axis=0) / np.maximum(np.count_nonzero(rows == rows, axis=0), 1)
    if len(peaks) <= SAMPLE_COLUMNS or not np.isnan(rows).any():
        return rows, peaks
    columns = scattered(len(peaks), SAMPLE_COLUMNS)
    return rows[:, columns], peaks[columns]


def _best_rank(errors: Callable[[int], Array], most: int) -> int:
    """The least rank whose rows' errors are not clearly worse than the best rank's."""
    tried, best = [0], 0
    while tried[-1] < most and len(tried) - tried.index(best) <= 3:
        tried.append(min(tried[-1] + 1 + tried[-1] // 4, most))
        if errors(tried[-1]).mean() < 0.995 * errors(best).mean() - 1e-9 * errors(0).mean():
            best = tried[-1]

    def is_enough(rank: int) -> bool:
        return bool(errors(rank).mean() <= 1.02 * errors(best).mean() + 1e-9 * errors(0).mean())

    high = next(rank for rank in tried if is_enough(rank))
    low = tried[max(tried.index(high) - 1, 0)]
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if is_enough(middle) else (middle, high)
    return high


def _complete_fitter(rows: Array) -> Callable[[int], Factors]:
    """Models of every rank, from one decomposition."""
    n, p = rows.shape
    variances = np.einsum("ij,ij->j", rows, rows) / n
    variances[variances == 0] = 1
    root = rows / np.sqrt(variances * n)
    values, vectors = eigenpairs(root.T @ root if n > p else root @ root.T, min(n, p))
    if n <= p:
        vectors = vectors @ root / np.sqrt(np.maximum(values, 1e-12))[:, None]
    return lambda rank: leading_factors(
        np.zeros(p), variances, values[:rank], vectors[:rank], np.inf
    )


def _incomplete_fitter(rows: Array) -> Callable[[int], Factors]:
    """Models of every rank by a few steps of EM, each begun from the one before."""
    masked = MaskedRows.from_nan(rows)
    observed = np.maximum((~masked.missing).sum(axis=0), 1)
    variances = np.einsum("ij,ij->j", masked.values, masked.values) / observed
    models = {0: Factors.independent(np.where(variances > 0, variances, 1))}

    def fit(rank: int) -> Factors:
        if rank not in models:
            start = models[max(known for known in models if known < rank)]
            step = step_for(masked, rank, n=np.inf, tol=0.01)
            models[rank] = run_em(step, start, tol=0.3, most_steps=10).factors
        return models[rank]

    return fit


def _left_out_residuals(rows: Array, factors: Factors) -> Array:
    """How far each observed cell is from what the others of its row predict; 0 where missing."""
    values, missing, _ = MaskedRows.from_nan(rows.copy())
    # Complete rows share one system.
    scores, roots = Posterior(factors).given(values, missing if missing.any() else missing[:1])
    roots = np.ascontiguousarray(roots.transpose(2, 0, 1))
    leverages = np.array([np.square(root @ factors.loadings.T).sum(axis=0) for root in roots])
    # A ridge regression's residual, over 1 - leverage, is what it would be without that cell.
    residuals = (values - factors.mean - scores @ factors.loadings.T) * ~missing
    return residuals / np.maximum(1 - leverages / factors.noise, 1e-12)
