"""What a low-rank normal model expects of the missing cells of a row, given its other cells."""

from collections.abc import Callable
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from eckart.arrays import FLOAT64, SHARED_CACHE_VALUES, Array, slices
from eckart.solvers.missing.posterior import Factors, MaskedRows, Posterior, suits_kernel
from eckart.system.threads import map_ranges

# Noise is at least this share of a column's variance, so that every system can be solved.
LEAST_NOISE = 1e-10
# With less than this in some column, a system that only noise keeps regular loses half its digits.
SLIGHT_NOISE = 1e-8
# The kernel solves for the factors about this many times faster than NumPy.
KERNEL_GAIN = 8
# Solving for so few factors is quick, however few cells are missing.
FEW_FACTORS = 10
# A cell costs about this many times what it does in a plain pass over the data.
CELL_WORK = 4


class PcaFiller:
    """Replaces each NaN of standardised rows by its expectation under probabilistic PCA.

    The rows have `deviations` along the `components`, and the deviation `noise` across them.
    """

    def __init__(self, components: Array, deviations: Array, noise: float) -> None:
        signal = np.sqrt(np.maximum(deviations - noise, 0)) * np.sqrt(deviations + noise)
        loadings = components[signal > 0].T * signal[signal > 0]
        # Counting each column in its own deviation keeps the digits of those in small units.
        self.std = np.hypot(np.hypot.reduce(loadings, axis=1, initial=0), noise)
        self.divisor = np.where(self.std > 0, self.std, np.inf)
        variances = np.maximum((noise / self.divisor) ** 2, LEAST_NOISE)
        self.factors = Factors(np.zeros(len(self.std)), loadings / self.divisor[:, None], variances)

    def __call__(self, rows: Array) -> Array:
        return completed(rows / self.divisor, self.factors) * self.std


def completed(rows: Array, factors: Factors) -> Array:
    """Rows with their expectations in place of NaN. The rows that are given may be overwritten."""
    masked = MaskedRows.from_nan(rows)
    if _suits_cells(masked.missing, factors, False):
        _ = factors.precision  # found before the threads start, and kept for later rows
        over_shares(lambda share: _through_cells(share, factors, False), masked)
    else:
        over_shares(Posterior(factors).fill, masked)
    return masked.values


def fill(rows: MaskedRows, factors: Factors, *, covariance: bool) -> Array:
    """Put each missing cell's expectation in its place.

    With `covariance`, gives the weighted p x p sum of the rows' conditional covariances.
    """
    if _suits_cells(rows.missing, factors, covariance):
        return _through_cells(rows, factors, covariance)
    return Posterior(factors).fill(rows, "cells" if covariance else None)


def _suits_cells(missing: Array, factors: Factors, covariance: bool) -> bool:
    p, k = factors.loadings.shape
    slight = factors.noise.min(initial=1) < SLIGHT_NOISE
    if k <= FEW_FACTORS and not slight:
        return False
    gaps = missing.sum(axis=1)
    if slight and k * len(gaps) > np.sum(p - gaps):
        # The system for the factors is then nearly singular, with fewer cells than unknowns.
        return True
    by_cells, by_factors = operation_counts(gaps, 1, p, k, covariance)
    if "precision" in vars(factors):
        by_cells -= 20.0 * p**3
    return by_cells < by_factors / (KERNEL_GAIN if suits_kernel(missing.size, p, k) else 1)


def operation_counts(
    gaps: Array, repeats: int, p: int, k: int, covariance: bool
) -> tuple[float, float]:
    """The work to complete rows with so many `gaps`: solving for those, or for the k factors."""
    sizes, count = gaps.astype(FLOAT64), float(len(gaps) * repeats)
    by_cells = 20.0 * p**3 + 2 * count * p * p + repeats * float(sizes**2 @ (10 * sizes + 1000))
    summing = p * (p + 100) if covariance else 0
    return by_cells, count * k * (2.0 * p * k + k * (10 * k + 200) + summing)


def over_shares(work: Callable[[MaskedRows], Any], rows: MaskedRows) -> Any:
    """The sum of `work` over each thread's share of the rows."""
    n, p = rows.values.shape
    return reduce(add, map_ranges(lambda share: work(rows.take(share)), n, CELL_WORK * p))


def _through_cells(rows: MaskedRows, factors: Factors, covariance: bool) -> Array:
    """Fill the rows by an m x m system for each that has m missing cells."""
    values, missing, weights = rows
    mean, precision, p = factors.mean, factors.precision, len(factors.mean)
    gaps, total = missing.sum(axis=1), np.zeros(p * p if covariance else 0)
    for m in np.unique(gaps[gaps > 0]).tolist():
        alike = np.flatnonzero(gaps == m)
        for run in slices(0, len(alike), max(SHARED_CACHE_VALUES // max(m * m, p), 1)):
            chosen = alike[run]
            cells = missing[chosen].nonzero()[1].reshape(-1, m)
            places = cells[:, :, None] * p + cells[:, None]
            pulls = ((values[chosen] - mean) * ~missing[chosen]) @ precision
            systems, pull = precision.take(places), np.take_along_axis(pulls, cells, 1)[:, :, None]
            values[chosen[:, None], cells] = mean[cells] - np.linalg.solve(systems, pull)[:, :, 0]
            if covariance:
                covariances = np.linalg.inv(systems) * weights[chosen, None, None]
                np.add.at(total, places.ravel(), covariances.ravel())
    total = total.reshape(p, p) if covariance else np.zeros((0, 0))
    return (total + total.T) / 2
