"""The convex split of a matrix into a low-rank part and a few corrupt cells.

Column means belong to the low-rank part, and go unpenalised.
"""

from typing import NamedTuple

import numpy as np

from eckart.arrays import CACHED_VALUES, Array
from eckart.system.threads import map_blocks
from eckart.variants.pursuit.low_rank import LowRank, Tracker

# The residual at which a split is exact, relative to the low-rank part.
TOLERANCE = 1e-8
# The thresholds shrink by this factor in each step.
SHRINK = 0.7
# With more free numbers than this for each cell, an exact split has begun to fit noise.
CROWDED = 0.75
# In an exact split, a cell is corrupt once it is this many times the tolerance off.
EXACT_MARGIN = 100
MOST_STEPS = 1000


class Normalised(NamedTuple):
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


class Separation(NamedTuple):
    """For each column: the noise's deviation, and how far off a cell must be to be corrupt."""

    low_rank: LowRank
    noise: Array
    limit: Array
    steps: int
    converged: bool


def convex_split(cells: Normalised, penalty: float, stop_at_noise: bool) -> Separation:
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
        return float(np.vdot(gap, gap)), int(np.count_nonzero(after != wanted))

    for step in range(1, MOST_STEPS + 1):
        squares, corrupt = np.sum(map_blocks(update, n, max(CACHED_VALUES // p, 8)), axis=0)
        size = max(float(np.linalg.norm(low.left[:, 1:])), 1.0)
        exact = max(TOLERANCE * size / count**0.5, cells.rounding)
        if squares <= exact**2 * count:
            return Separation(low, np.zeros(p), np.full(p, EXACT_MARGIN * exact), step, True)
        if stop_at_noise and corrupt + low.n_parameters > CROWDED * count:
            break
        low = tracker.above(target, threshold, shrink=True, most=p)
        threshold *= SHRINK
    return Separation(low, np.zeros(p), np.full(p, penalty * threshold), step, False)


def is_determined(cells: Normalised, split: Separation) -> bool:
    """Whether each row and column agrees with the low-rank part in more cells than any would."""
    agreeing = np.abs(cells.values - split.low_rank.rows()) <= split.limit
    if cells.observed is not None:
        agreeing &= cells.observed
    fewest = min(np.count_nonzero(agreeing, axis=axis).min() for axis in (0, 1))
    return bool(fewest > split.low_rank.rank + 1)


def corruption(rows: Array, low_rank: Array, limits: Array) -> Array:
    """The error in each cell that is past its column's limit, and zero in the others."""
    errors = rows - low_rank
    return np.where(np.abs(errors) > limits, errors, errors.dtype.type(0))
