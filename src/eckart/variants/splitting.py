"""Splitting a matrix into a low-rank part, a few corrupt cells and noise.

Column means belong to the low-rank part, and go unpenalised.
"""

from typing import NamedTuple

import numpy as np

from eckart.numerics.arrays import EPS64, Array
from eckart.numerics.threads import map_blocks
from eckart.sources.block import scattered
from eckart.variants.low_rank import LowRank, Tracker
from eckart.variants.tabular import NORMAL_MAD, medians

# The residual at which a split is exact, relative to the low-rank part.
TOLERANCE = 1e-8
# The thresholds shrink by this factor in each step.
SHRINK = 0.7
# With more free numbers than this for each cell, an exact split has begun to fit noise.
CROWDED = 0.75
# In deviations of the noise: where a cell's pull stops growing, and where it counts as corrupt.
HUBER, CORRUPT = 1.5, 4.0
# A singular value is signal once it is this many times the largest that noise gives.
CLEAR_OF_NOISE = 1.2
MOST_STEPS = 1000
# The steps that the noise's deviation waits, at most, for a row or column on its way.
PATIENCE = 12
REGRESSION_STEPS = 16
PROBES = 20_000
CACHED_VALUES = 2**15


class Cells(NamedTuple):
    """A matrix without large offsets, in a unit in which its ordinary cells are near 1.

    Attributes:
        values: zero in the missing cells.
        observed: a mask of the others; None if there are no missing ones.
        rounding: the error that a cell may have from the way it was stored.
    """

    values: Array
    observed: Array | None
    rounding: float

    @property
    def count(self) -> int:  # type: ignore[override]
        return self.values.size if self.observed is None else int(self.observed.sum())

    def residual(self, fitted: Array, rows: slice = slice(None)) -> Array:
        residual = self.values[rows] - fitted
        if self.observed is not None:
            residual *= self.observed[rows]
        return residual


class Split(NamedTuple):
    """`noise` is its standard deviation, and cells further off than `limit` are corrupt."""

    low_rank: LowRank
    noise: float
    limit: float
    steps: int
    converged: bool


def convex_split(cells: Cells, penalty: float, stop_at_noise: bool) -> Split:
    """The least |L|* + penalty |S|₁ with L + S = the matrix (Candès, Li, Ma and Wright).

    The method is the inexact augmented Lagrangian of Lin, Chen and Ma. With `stop_at_noise` it
    gives up, unconverged, once the split holds nearly as many numbers as the matrix.
    """
    (n, p), count = cells.values.shape, cells.count
    tracker, low = Tracker(p), LowRank(np.ones((n, 1)), np.zeros((1, p)))
    # `pull` is the multiplier times the threshold: the part of a residual that S does not take.
    pull, target = np.zeros((n, p)), np.empty((n, p))
    threshold = (n * p) ** 0.5 / 2

    def update(rows: slice) -> tuple[float, int]:
        fitted, before = low.rows(rows), pull[rows] * SHRINK
        wanted = cells.residual(fitted, rows)
        wanted += before
        after = wanted.clip(-penalty * threshold, penalty * threshold, out=pull[rows])
        gap = np.subtract(after, before, out=before)
        fitted += after
        np.add(fitted, gap, out=target[rows])
        return float(np.vdot(gap, gap)), np.count_nonzero(after != wanted)

    for step in range(1, MOST_STEPS + 1):
        squares, corrupt = np.sum(map_blocks(update, n, max(CACHED_VALUES // p, 8)), axis=0)
        size = max(float(np.linalg.norm(low.left[:, 1:])), 1.0)
        exact = max(TOLERANCE * size / count**0.5, cells.rounding)
        if squares <= exact**2 * count:
            return Split(low, 0.0, 100 * exact, step, True)
        if stop_at_noise and corrupt + low.freedom > CROWDED * count:
            break
        low = tracker.above(target, threshold, shrink=True, most=p)
        threshold *= SHRINK
    return Split(low, 0.0, penalty * threshold, step, False)


def is_determined(cells: Cells, split: Split) -> bool:
    """Whether each row and column agrees with the low-rank part in more cells than any would."""
    agreeing = np.abs(cells.values - split.low_rank.rows()) <= split.limit
    if cells.observed is not None:
        agreeing &= cells.observed
    fewest = min(np.count_nonzero(agreeing, axis=axis).min() for axis in (0, 1))
    return bool(fewest > split.low_rank.rank + 1)


def refitted_split(cells: Cells, start: Split, noise: float | None) -> Split:
    """The components that stand clear of the noise, fitted to the cells that are not corrupt.

    Nothing is shrunk. Cells first pull with a bounded force, after Huber, and then those far out
    not at all. The noise's deviation comes down to its estimate, or to what was given.
    """
    (n, p), low = cells.values.shape, start.low_rank
    tracker, fitted = Tracker(p, low.right[1:]), low.rows()
    probes = scattered(n * p, PROBES) if n * p > PROBES else np.arange(n * p)
    probes = probes if cells.observed is None else probes[cells.observed.ravel()[probes]]
    floor, count = max(TOLERANCE, cells.rounding), cells.count
    # The largest singular value of unit noise in the observed cells.
    edge = (count / p) ** 0.5 + (count / n) ** 0.5
    deviation, rejecting, waited = max(8 * start.limit, 0.03, noise or 0.0), False, 0
    for step in range(start.steps + 1, start.steps + MOST_STEPS + 1):
        pull = cells.residual(fitted)
        level = noise or _noise_level(np.abs(pull.ravel()[probes]), deviation, low.freedom / count)
        if rejecting:
            pull *= np.abs(pull) <= CORRUPT * deviation
        else:
            pull.clip(-HUBER * deviation, HUBER * deviation, out=pull)
        pull += fitted
        low = tracker.above(
            pull, CLEAR_OF_NOISE * edge * deviation, shrink=False, most=max(min(n, p) // 2, 1)
        )
        moves, fitted = fitted, low.rows()
        moves -= fitted
        squares = np.square(moves, out=moves)
        paces = np.sqrt(np.concatenate([squares.mean(axis=0), squares.mean(axis=1)])) / deviation
        waited += 1
        if paces.max() > 0.1 and waited < PATIENCE:
            continue
        before, deviation = deviation, max(level, 0.4 * deviation, floor)
        if deviation < 0.98 * before:
            waited = 0
        elif not rejecting:
            rejecting, waited = True, 0
        elif paces.mean() <= 0.003:
            limit = CORRUPT * deviation if deviation > floor else 100 * floor
            return Split(low, deviation * (deviation > floor), limit, step, True)
    return Split(low, deviation, CORRUPT * deviation, step, False)


def resistant_scores(rows: Array, axes: Array, limit: float) -> Array:
    """Each centred row's regression on orthonormal axes, without its corrupt and missing cells.

    Cauchy's weights tighten with the row's median residual, and the last fit is least squares on
    the cells that are within the `limit`, or no further off than most of their row.
    """

    def regress(share: slice) -> Array:
        observed = ~np.isnan(spoilt[share])
        cells, residual = np.where(observed, spoilt[share], 0.0), np.abs(spoilt[share])
        spread = np.full((len(cells), 1), np.inf)
        for _ in range(REGRESSION_STEPS):
            spread = np.clip(medians(residual.T)[:, None] / NORMAL_MAD, limit / CORRUPT, spread)
            weights = np.where(observed, 1 / (1 + np.square(residual / (2 * spread))), 0.0)
            residual = np.abs(spoilt[share] - _weighted_fit(cells, weights, axes) @ axes)
        return _weighted_fit(cells, residual <= CORRUPT * spread, axes)

    scores = rows @ axes.T
    clean = (np.abs(rows - scores @ axes) <= limit).all(axis=1)
    spoilt = rows[~clean]
    if len(spoilt):
        with np.errstate(over="ignore"):
            parts = map_blocks(regress, len(spoilt), max(2**17 // axes.size, 1))
        scores[~clean] = np.concatenate(parts)
    return scores


def _weighted_fit(cells: Array, weights: Array, axes: Array) -> Array:
    weighted = weights[:, None, :] * axes
    normal = (weighted.reshape(-1, axes.shape[1]) @ axes.T).reshape(
        len(cells), len(axes), len(axes)
    )
    # A direction that a row's cells say nothing of gets a score of zero.
    normal += 1e4 * EPS64 * np.eye(len(axes))
    return np.linalg.solve(normal, ((cells * weights) @ axes.T)[..., None])[..., 0]


def _noise_level(sizes: Array, deviation: float, spent: float) -> float:
    """The noise's deviation, from residuals of which the fit has used up the share `spent`."""
    ordinary = sizes[sizes <= CORRUPT * deviation]
    ordinary = ordinary if 2 * len(ordinary) > len(sizes) else sizes
    free = max(1 - spent * len(sizes) / len(ordinary), 0.2)
    return float(np.median(ordinary)) / NORMAL_MAD / free**0.5
