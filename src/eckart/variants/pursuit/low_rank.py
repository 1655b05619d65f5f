"""The low-rank part of a matrix that changes little from one step of an iteration to the next."""

from typing import NamedTuple

import numpy as np

from eckart.arrays import CACHED_VALUES, EPS64, Array, slices
from eckart.numerics.algebra import eigenpairs, orthonormal_rows, singular_pairs
from eckart.numerics.lanczos import spare_count
from eckart.system.threads import map_ranges
from eckart.variants.vectors import unit_rows


class LowRank(NamedTuple):
    """The matrix `left @ right`. The first column of `left` is ones, for the column means."""

    left: Array
    right: Array

    @classmethod
    def of(cls, mean: Array, scores: Array, axes: Array) -> "LowRank":
        return cls(np.column_stack([np.ones(len(scores)), scores]), np.vstack([mean, axes]))

    @property
    def rank(self) -> int:
        return len(self.right) - 1

    @property
    def n_parameters(self) -> int:
        """How many numbers it takes to specify such a matrix."""
        n, p = len(self.left), self.right.shape[1]
        return self.rank * (n - 1 + p - self.rank) + p

    def rows(self, which: slice = slice(None)) -> Array:
        return self.left[which] @ self.right


class Tracker:
    """Partial SVDs, each by one step of subspace iteration from the vectors of the last."""

    def __init__(self, n_columns: int, axes: Array | None = None) -> None:
        self.random = np.random.default_rng(0)
        spares = self.random.standard_normal((spare_count(0), n_columns))
        self.axes = spares if axes is None else np.vstack([axes, spares])

    def above(self, matrix: Array, threshold: float, shrink: bool, most: int) -> LowRank:
        """The mean, and up to `most` components whose singular values pass the threshold.

        With `shrink`, the threshold is taken off each of those.
        """
        mean = np.ones(len(matrix)) @ matrix / len(matrix)
        values, axes = self._singular_pairs(matrix, mean, threshold)
        rank = min(int(np.count_nonzero(values > threshold)), most)
        self.axes = axes[: rank + spare_count(rank)]
        scores = _scores(matrix, mean, axes[:rank])
        if shrink:
            scores *= 1 - threshold / values[:rank]
        return LowRank.of(mean, scores, axes[:rank])

    def _singular_pairs(self, matrix: Array, mean: Array, threshold: float) -> tuple[Array, Array]:
        while 3 * len(self.axes) < min(matrix.shape):
            # Scores on last step's axes are nearly at right angles, which makes this cheap.
            basis = orthonormal_rows(unit_rows(_scores(matrix, mean, self.axes).T))
            values, axes = singular_pairs(_combined(basis, matrix, mean))
            if values[-2] <= threshold:
                return values, axes
            self.axes = np.vstack([axes, self.random.standard_normal(axes.shape)])
        return _all_pairs(matrix - mean, threshold)


def weighted_fit(cells: Array, weights: Array, axes: Array) -> Array:
    """Each row's coordinates on orthonormal axes, by least squares with its cells' own weights."""
    (k, p), weights = axes.shape, np.asarray(weights, cells.dtype)
    # A direction that a row's cells say nothing of gets a coordinate of zero.
    normal = np.tile(1e4 * EPS64 * np.eye(k), (len(cells), 1, 1))
    for run in slices(0, p, max(CACHED_VALUES // (k * min(k, len(cells))), 64)):
        part = np.ascontiguousarray(axes[:, run])
        if len(cells) > k:
            pairs = (part[:, None] * part).reshape(k * k, -1)
            normal += (weights[:, run] @ pairs.T).reshape(-1, k, k)
        else:
            normal += (weights[:, None, run] * part) @ part.T
    return np.linalg.solve(normal, ((cells * weights) @ axes.T)[..., None])[..., 0]


def fitted_together(k: int, p: int) -> int:
    """How many rows to give `weighted_fit` at a time: enough to share its products of the axes."""
    return max(min(max(2 * CACHED_VALUES // p, 4 * k), 2**21 // k**2, 2**23 // p), 1)


def _scores(matrix: Array, mean: Array, axes: Array) -> Array:
    columns = np.ascontiguousarray(axes.T)
    parts = map_ranges(lambda share: matrix[share] @ columns, *matrix.shape)
    return np.concatenate(parts) - mean @ columns


def _combined(basis: Array, matrix: Array, mean: Array) -> Array:
    parts = map_ranges(lambda share: basis[:, share] @ matrix[share], *matrix.shape)
    return np.sum(parts, axis=0) - np.outer(basis.sum(axis=1), mean)


def _all_pairs(centred: Array, threshold: float) -> tuple[Array, Array]:
    """By the smaller Gram matrix, unless squaring would lose values near the threshold."""
    if threshold < 1e-6 * np.linalg.norm(centred):
        return singular_pairs(centred)
    tall = len(centred) >= centred.shape[1]
    gram = centred.T @ centred if tall else centred @ centred.T
    squares, vectors = eigenpairs(gram, len(gram))
    values = np.sqrt(np.maximum(squares, 1e-4 * threshold**2))
    return values, vectors if tall else vectors @ centred / values[:, None]
