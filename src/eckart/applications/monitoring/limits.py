"""Hotelling's T² and the squared residual Q of rows, and their limits under normal operation."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from eckart.arrays import CACHED_VALUES, EPS64, Array
from eckart.results.model import Model
from eckart.system.threads import map_blocks

# However alike its rows are, a run is taken to be worth this many independent ones.
FEWEST_ROWS = 5
# A normal row is wild past this many times the limit that the lowest 95% of them give.
WILD, TAME_SHARE = 6.0, 0.95


class Stretch(NamedTuple):
    """Rows that are `held` out of a fit, and those `skipped` with them since they resemble them."""

    held: slice
    skipped: slice


class RowStatistics(NamedTuple):
    """Rows as scores in standard deviations and as residuals, and the sums of their squares."""

    scores: Array
    residuals: Array
    t2: Array
    q: Array


class ChartStatistics:
    """Computes T² and Q under a model."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.constant = np.flatnonzero(model.std == 0)
        # With a component for every column that varies, a residual could only be rounding.
        self.spans_all = len(model.components) + len(self.constant) >= len(model.std)
        self._step = max(CACHED_VALUES // len(model.mean), 128)
        self._split = replace(model.projection, deviations=model.deviations).split_rows

    def of_complete(self, rows: Array) -> RowStatistics:
        """A missing cell makes its row's T² NaN."""
        if len(rows) <= self._step:
            return self._computed(rows)
        n, (k, p) = len(rows), self.model.components.shape
        whole = RowStatistics(np.empty((n, k)), np.empty((n, p)), np.empty(n), np.empty(n))
        map_blocks(lambda run: self._computed(rows[run], *(a[run] for a in whole)), n, self._step)
        return whole

    def of(self, rows: Array) -> RowStatistics:
        """With missing cells at their expected values, which leave no residual."""
        gaps = np.isnan(rows)
        if not gaps.any():
            return self.of_complete(rows)
        found = self.of_complete(self.model.fill(rows))
        found.residuals[gaps] = 0
        return found._replace(q=np.vecdot(found.residuals, found.residuals))

    def _computed(
        self, rows: Array, scores: Any = None, residuals: Any = None, t2: Any = None, q: Any = None
    ) -> RowStatistics:
        """Into the arrays that are given, or else into new ones."""
        scores, residuals = self._split(rows, scores, residuals)
        if self.spans_all:
            residuals *= self.model.std == 0
        t2, q = np.vecdot(scores, scores, t2), np.vecdot(residuals, residuals, q)
        return RowStatistics(scores, residuals, t2, q)


def rounding_q(model: Model) -> float:
    """The most Q that arithmetic alone can cause, as where sensors obey an exact balance."""
    sizes = ((np.abs(model.mean) + model.std) / model.scale)[model.std > 0]
    return float((1e3 * EPS64) ** 2 * (sizes @ sizes))


def t2_limit(n: float, k: int, confidence: float) -> float:
    """For a new row, independent of the n that were fitted."""
    from scipy.special import fdtri

    return float(k * (n * n - 1) / (n * (n - k)) * fdtri(k, n - k, confidence))


def training_t2_limit(n: float, k: int, confidence: float) -> float:
    """For one of the n rows that were fitted."""
    from scipy.special import betaincinv

    return float((n - 1) ** 2 / n * betaincinv(k / 2, (n - k - 1) / 2, confidence))


def jackson_mudholkar(residuals: Array, weights: Array, confidence: float) -> float:
    """The classical limit of Q, which takes the training residuals' covariance for the truth."""
    from scipy.special import ndtri

    rows = residuals * np.sqrt(weights / (weights.sum() - 1))[:, None]
    gram = rows.T @ rows if len(rows) > rows.shape[1] else rows @ rows.T
    total = gram.trace()
    if not total:
        return 0.0
    gram /= total
    second, third = np.vdot(gram, gram), np.vdot(gram @ gram, gram)
    # One dominant eigenvalue makes the exponent negative, where the formula would flip its tail.
    h = max(1 - 2 * third / (3 * second**2), 1e-3)
    base = ndtri(confidence) * h * np.sqrt(2 * second) + 1 + second * h * (h - 1)
    return float(total * base ** (1 / h))


def stretches_of(n: int, lags: int, alike: float) -> list[Stretch]:
    """The folds of n rows, whose neighbours have the correlation `alike`."""
    gap = max(lags, min(lags + int(2 * alike / (1 - alike)), n // 4))
    runs = [(int(run[0]), int(run[-1]) + 1) for run in np.array_split(np.arange(n), fold_count(n))]
    return [Stretch(slice(a, b), slice(max(a - gap, 0), min(b + gap, n))) for a, b in runs]


def held_out_statistics(folds: Iterable[tuple[Model, Array]]) -> tuple[Array, Array]:
    """T² and Q of the rows of some folds, each under the model that did not see them."""
    t2, q = zip(*(_as_if_complete(ChartStatistics(m), rows) for m, rows in folds), strict=True)
    return np.concatenate(t2), np.concatenate(q)


def fold_count(n: int) -> int:
    """A fold's model is a little worse than the whole one, which matters only in a short run."""
    return min(n, 10) if n <= 5000 else 4


def autocorrelation(standard: Array) -> float:
    """The correlation between neighbouring centred rows, pooled over the columns."""
    rows = np.nan_to_num(standard) if np.isnan(standard).any() else standard
    found = np.vdot(rows[1:], rows[:-1]) / (np.vdot(rows, rows) or 1)
    # A short run understates it by about this much.
    return float(np.clip(found + (1 + 4 * found) / len(rows), 0, 0.999))


def memory_of(series: Array) -> float:
    """How many successive values are worth one independent value: their autocorrelation time."""
    n = len(series)
    # Ranks keep a few wild values from hiding how the rest follow each other.
    ranks = np.empty(n)
    ranks[np.argsort(series)] = np.arange(n) - (n - 1) / 2
    size = 2 ** (2 * n).bit_length()
    products = np.fft.irfft(np.abs(np.fft.rfft(ranks, size)) ** 2)[:n]
    correlations = products[1:] / products[0]
    # The sum stops at the first correlation that is within chance of zero.
    return float(1 + 2 * correlations[: np.argmax(correlations < 2 / n**0.5)].sum())


def tame_limit(
    values: Array, weights: Array, independent: float, confidence: float
) -> tuple[float, Array]:
    """`fitted_limit` without the wild values, whose variance would blind it; and which they are."""
    highest_tame = np.sort(np.nan_to_num(values))[int(TAME_SHARE * len(values))]
    lowest = np.where(values > highest_tame, np.nan, values)
    wild = values > (WILD * fitted_limit(lowest, weights, independent, 0.99) or np.inf)
    return fitted_limit(np.where(wild, np.nan, values), weights, independent, confidence), wild


def fitted_limit(values: Array, weights: Array, independent: float, confidence: float) -> float:
    """The quantile of g χ²(h) with the values' mean and variance, widened for their small number.

    `independent` is how many independent values they are worth. NaN values are left out.
    """
    from scipy.special import fdtri, ndtr, stdtrit

    known = ~np.isnan(values)
    values, weights = values[known], weights[known]
    if not values.any():
        return 0.0
    n = max(independent * known.mean(), FEWEST_ROWS)
    mean = np.average(values, weights=weights)
    variance = np.average((values / mean - 1) ** 2, weights=weights) * n / (n - 1)
    h = 2 / max(variance, 1e-12)
    # A new value over an estimated mean follows F, and an estimated h adds the tails of t.
    level = min(ndtr(stdtrit(n - 1, confidence)), 1 - EPS64)
    return float(mean * fdtri(h, h * n, level))


def _as_if_complete(statistics: ChartStatistics, rows: Array) -> tuple[Array, Array]:
    """T² and Q, with Q made up for missing cells; NaN where too few cells are left to tell."""
    scores, _, t2, q = statistics.of(rows)
    gaps = np.isnan(rows).sum(axis=1)
    if gaps.any() and not statistics.spans_all:
        dimensions = rows.shape[1] - len(statistics.constant) - scores.shape[1]
        q *= dimensions / np.where(gaps < dimensions, dimensions - gaps, np.nan)
    return t2, q
