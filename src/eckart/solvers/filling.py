"""What a low-rank normal model expects of the missing cells of a row, given its other cells."""

from collections.abc import Callable
from functools import reduce
from operator import add
from typing import Any, NamedTuple

import numpy as np

from eckart.numerics.arrays import FLOAT32, FLOAT64, Array, slices
from eckart.numerics.threads import map_ranges

# Noise is at least this share of a column's variance, so that every system can be solved.
LEAST_NOISE = 1e-10
# The values in the arrays of one run of rows.
RUN_VALUES = 2**18
# With this much noise in every column, float32's rounding is lost in it.
AMPLE_NOISE = 1e-3
# With less than this in some column, a system that only noise keeps regular loses half its digits.
SLIGHT_NOISE = 1e-8


class Factors(NamedTuple):
    """row = mean + loadings @ (independent standard normals) + noise.

    Attributes:
        mean: (p,)
        loadings: (p, k)
        noise: (p,) its variance in each column, above zero.
    """

    mean: Array
    loadings: Array
    noise: Array


def filled_rows(
    rows: Array,
    mean: Array,
    scale: Array,
    components: Array,
    deviations: Array,
    noise_deviation: float,
) -> Array:
    """A copy of `rows`, with each NaN replaced by its expectation under probabilistic PCA.

    (rows - mean) / scale has `deviations` along the `components`, and `noise_deviation` across.
    """
    filled = np.array(rows, rows.dtype if rows.dtype.kind == "f" else FLOAT64)
    incomplete = np.flatnonzero(np.isnan(filled).any(axis=1))
    if not incomplete.size:
        return filled
    signal = np.sqrt(np.maximum(deviations - noise_deviation, 0))
    signal *= np.sqrt(deviations + noise_deviation)
    loadings = components[signal > 0].T * signal[signal > 0]
    # Counting each column in its own deviation keeps the digits of those in small units.
    spread = np.hypot(np.hypot.reduce(loadings, axis=1, initial=0), noise_deviation)
    divisor = np.where(spread > 0, spread, np.inf)
    noise = np.maximum((noise_deviation / divisor) ** 2, LEAST_NOISE)
    factors = Factors(np.zeros(len(mean)), loadings / divisor[:, None], noise)
    given = filled[incomplete]
    standardised = (given - mean) / scale / divisor
    expected = np.vstack(
        over_runs(lambda run: [completed(standardised[run], factors)[0]], *given.shape)
    )
    filled[incomplete] = np.where(np.isnan(given), expected * spread * scale + mean, given)
    return filled


def zeroed(values: Array) -> Array:
    """The same array, with 0 in place of NaN. A mask would branch on each cell, and be slower."""
    negative = np.fmin(values, 0.0)
    np.fmax(values, 0.0, out=values)
    values += negative
    return values


def completed(
    rows: Array, factors: Factors, weights: Array | None = None, *, rough: bool = False
) -> tuple[Array, Array]:
    """The rows with their expectations in place of NaN, and what stays uncertain about those.

    The second is the p x p sum of the rows' conditional covariances, times `weights`. Without
    weights it is not computed, and with `rough` it need only be good to float32.
    """
    missing = np.isnan(rows)
    centred = zeroed(rows - factors.mean)
    if _suits_cells(missing.sum(axis=1, dtype=np.int32), factors, weights is not None):
        uncertainty = _through_cells(centred, missing, factors, weights)
    else:
        uncertainty = _through_factors(centred, missing, factors, weights, rough)
    centred += factors.mean
    return centred, uncertainty


def _suits_cells(gaps: Array, factors: Factors, covariance: bool) -> bool:
    p, k = factors.loadings.shape
    if factors.noise.min(initial=1) < SLIGHT_NOISE and k * len(gaps) > np.sum(p - gaps):
        # The system for the factors is then nearly singular, with fewer cells than unknowns.
        return True
    by_cells, by_factors = operation_counts(gaps, 1, p, k, covariance)
    return by_cells < by_factors


def operation_counts(
    gaps: Array, repeats: int, p: int, k: int, covariance: bool
) -> tuple[float, float]:
    """The work to complete rows with so many `gaps`: solving for those, or for the k factors."""
    sizes, count = gaps.astype(FLOAT64), float(len(gaps) * repeats)
    by_cells = 20.0 * p**3 + 2 * count * p * p + repeats * float(sizes**2 @ (10 * sizes + 1000))
    by_factors = count * k * (2.0 * p * k + k * (10 * k + 200) + covariance * p * (p + 100))
    return by_cells, by_factors


def over_runs(work: Callable[[slice], Any], n: int, p: int) -> Any:
    """The sum of `work` over runs of n rows: short for the cache, yet long beside a p x p sum."""
    step = max(RUN_VALUES // (2 * p + 1), 8 * p)

    def add_up(share: slice) -> Any:
        return reduce(add, map(work, slices(share.start, share.stop, step) or [share]))

    return reduce(add, map_ranges(add_up, n, p))


class Posterior:
    """The distribution of the factors behind incomplete rows."""

    def __init__(self, factors: Factors) -> None:
        self.loadings = factors.loadings
        self.weighted = factors.loadings / factors.noise[:, None]
        p, k = self.loadings.shape
        self.outers = None
        if p * k * k <= 8 * RUN_VALUES:
            self.outers = (self.weighted[:, :, None] * self.loadings[:, None]).reshape(p, k * k)
        width = p * k if self.outers is None else max(p, k * k, 1)
        self.run_length = max(2 * RUN_VALUES // width, 1)

    def given(self, centred: Array, missing: Array) -> tuple[Array, Array]:
        """Each row's mean, and a matrix R whose RᵀR is its covariance. Missing cells hold zero."""
        k = self.loadings.shape[1]
        observed = 1.0 - missing
        if self.outers is None:
            precisions = (self.weighted.T * observed[:, None]) @ self.loadings
        else:
            precisions = (observed @ self.outers).reshape(len(observed), k, k)
        precisions[:, range(k), range(k)] += 1
        roots = _inverse_roots(precisions)
        evidence = centred @ self.weighted
        return np.einsum("...i,...ij->...j", np.vecdot(roots, evidence[:, None]), roots), roots


def _through_factors(
    centred: Array, missing: Array, factors: Factors, weights: Array | None, rough: bool
) -> Array:
    """Fill `centred` by a k x k system for each row."""
    posterior, p = Posterior(factors), len(factors.noise)
    dtype = FLOAT32 if rough and factors.noise.min(initial=1) >= AMPLE_NOISE else FLOAT64
    axes = np.ascontiguousarray(factors.loadings.T, dtype)
    total = np.zeros((0, 0) if weights is None else (p, p))
    for run in slices(0, len(centred), posterior.run_length):
        scores, roots = posterior.given(centred[run], missing[run])
        centred[run] += (scores @ factors.loadings.T) * missing[run]
        if weights is not None:
            heaviest = weights[run].max()
            roots *= np.sqrt(weights[run] / heaviest)[:, None, None]
            total += heaviest * _masked_products(roots.astype(dtype), axes, missing[run])
            total.flat[:: p + 1] += weights[run] @ missing[run] * factors.noise
    return total


def _masked_products(roots: Array, axes: Array, missing: Array) -> Array:
    """The sum over the rows of DᵀD, where D is root @ axes in the row's missing columns."""
    k, p = axes.shape
    total, masks = np.zeros((p, p)), missing.astype(axes.dtype)
    for run in slices(0, len(roots) if k else 0, 1 + 1024 // (k + 1)):
        doubts = roots[run].reshape(-1, k) @ axes
        doubts.reshape(-1, k, p)[...] *= masks[run, None]
        total += doubts.T @ doubts
    return total


def _through_cells(
    centred: Array, missing: Array, factors: Factors, weights: Array | None
) -> Array:
    """Fill `centred` by an m x m system for each row with m missing cells."""
    p = len(factors.noise)
    values, vectors = np.linalg.eigh(factors.loadings @ factors.loadings.T + np.diag(factors.noise))
    whitening = vectors / np.sqrt(np.maximum(values, factors.noise.min()))
    precision = whitening @ whitening.T
    pulls, gaps, total = centred @ precision, missing.sum(axis=1), np.zeros(p * p)
    for m in np.unique(gaps[gaps > 0]).tolist():
        alike = np.flatnonzero(gaps == m)
        for run in slices(0, len(alike), max(RUN_VALUES // (m * m), 1)):
            rows = alike[run]
            cells = missing[rows].nonzero()[1].reshape(-1, m)
            places = cells[:, :, None] * p + cells[:, None]
            systems, pull = precision.take(places), pulls[rows[:, None], cells, None]
            centred[rows[:, None], cells] = -np.linalg.solve(systems, pull)[:, :, 0]
            if weights is not None:
                covariances = np.linalg.inv(systems) * weights[rows, None, None]
                np.add.at(total, places.ravel(), covariances.ravel())
    return (total.reshape(p, p) + total.reshape(p, p).T) / 2


def _inverse_roots(matrices: Array) -> Array:
    """The inverse of each matrix's lower Cholesky factor."""
    count, k, _ = matrices.shape
    if count < 4 * k or k > 32:
        return np.linalg.inv(np.linalg.cholesky(matrices))
    # LAPACK spends longer entering a small matrix than solving it, so all advance together.
    lower = np.ascontiguousarray(matrices.transpose(1, 2, 0))
    inverse = np.zeros_like(lower)
    for j in range(k):
        column = lower[j:, j]
        column -= np.einsum("ikn,kn->in", lower[j:, :j], lower[j, :j])
        column /= np.sqrt(column[0])
        inverse[j, j] = 1 / column[0]
        inverse[j, :j] = np.einsum("kn,kin->in", lower[j, :j], inverse[:j, :j]) * -inverse[j, j]
    return np.ascontiguousarray(inverse.transpose(2, 0, 1))
