"""What rounding does to eigenvalues. These are estimates, calibrated on prescribed spectra.

Errors here are absolute, in the unit of the eigenvalues, unless they are called relative.
"""

from typing import NamedTuple

import numpy as np

from eckart.arrays import CACHED_VALUES, EPS64, Array, slices

# A block's sum of 512 equal terms drifts one way by about this many unit roundoffs, and by four
# times as many at worst. Only an eigenvalue that is one such sum meets the worst case.
DRIFT = 128
# An int16 column has norm 32,000 in a block of 512 rows, and rounding adds 1/4 to each square.
INT16_BIAS = 1.3e-7
# Stochastic rounding errs by more than this many standard deviations once in 1e9.
INT16_DEVIATIONS = 6


class Rounding(NamedTuple):
    """The rounding in a Gram matrix.

    Attributes:
        squares: its diagonal as it was summed, before any correction for the mean.
        relative: the error of an entry, relative to the entry.
        steps: each column's largest quantisation step, where products ran in int16.
    """

    squares: Array
    relative: float
    steps: Array | None = None

    @classmethod
    def of_sums(
        cls, squares: Array, n_terms: int, unit_roundoff: float, steps: Array | None = None
    ) -> "Rounding":
        # The blocks' sums are added up in float64, where they drift in their turn.
        drift = DRIFT if steps is None else 4  # sums of integers are exact
        return cls(squares, drift * unit_roundoff + n_terms / 2048 * EPS64, steps)

    def merged(self, other: "Rounding") -> "Rounding":
        steps = [steps for steps in (self.steps, other.steps) if steps is not None]
        return Rounding(
            self.squares + other.squares,
            max(self.relative, other.relative) + EPS64 / 4,
            np.hypot.reduce(steps) if steps else None,
        )

    def plus_products(self, squares: Array) -> "Rounding":
        """After adding, in float64, the products of a few rows with these columns' squares."""
        return self._replace(squares=self.squares + squares * min(4 * EPS64 / self.relative, 1))

    def scaled(self, factor: Array) -> "Rounding":
        steps = None if self.steps is None else self.steps * factor
        return Rounding(self.squares * factor * factor, self.relative, steps)

    def value_errors(self, values: Array, vectors: Array) -> Array:
        """How far each eigenvalue is moved.

        The entries' errors are independent, so an eigenvalue takes those of the columns that its
        vector draws on. That is why columns in small units keep their digits beside large ones.
        """
        level = mean_along(vectors, self.squares)
        errors = self.relative * (level + 3 * values)
        if self.steps is not None:
            deviation = np.sqrt(values * mean_along(vectors, self.steps**2))
            errors += INT16_DEVIATIONS * deviation + INT16_BIAS * level
        if self.steps is not None or self.relative > 1e-9:
            errors *= 1 + _neighbours(values, errors) / 8
        return errors

    def residuals(self, values: Array, vectors: Array) -> Array:
        """The norm of (exact matrix - computed matrix) @ vector, for each eigenvector."""
        level = mean_along(vectors, self.squares)
        norms = self.relative / 2 * np.sqrt(level) * np.sqrt(max(values[0], self.squares.max()))
        if self.steps is not None:
            steps = self.steps**2
            norms += np.sqrt(values * steps.sum() + self.squares.sum() * mean_along(vectors, steps))
            norms += INT16_BIAS * level
        return norms


def mean_along(vectors: Array, amounts: Array) -> Array:
    """Each vector's mean of the columns' amounts, weighted by its squared entries."""
    if vectors.size <= CACHED_VALUES:
        return (vectors * vectors) @ amounts
    runs = slices(0, len(vectors), CACHED_VALUES // len(amounts) + 1)
    return np.concatenate([np.square(vectors[run]) @ amounts for run in runs])


def _neighbours(values: Array, errors: Array) -> Array:
    """How many other eigenvalues lie within each one's error: a cluster spreads further."""
    ascending = values[::-1]
    above = np.searchsorted(ascending, values + errors, side="right")
    return np.maximum(above - np.searchsorted(ascending, values - errors) - 1, 0)


def column_drift(n_rows: int) -> float:
    """The relative error of a column's plain sum, when its terms are equal and so round alike."""
    # Longer data comes in blocks, whose sums start anew.
    return min(n_rows, 2**23) * EPS64 / 8


def eigensolver_error(largest: float, size: int) -> float:
    """A symmetric eigensolver errs by a few roundings of the largest eigenvalue."""
    # The last term is for matrices of equal entries, whose sums round alike.
    return (8 + size**0.5 / 2 + size / 32) * EPS64 * largest


def singular_value_errors(values: Array, reach: Array | float) -> Array:
    """The errors of eigenvalues found as squared singular values.

    `reach` is the size of the numbers that each singular value was computed from.
    """
    roots = np.sqrt(values)
    error = EPS64 * (8 * reach + 16 * roots)
    return error * (2 * roots + error)


def rotation_sines(deviations: Array, errors: Array, following: float, *, complete: bool) -> Array:
    """How far eigenvectors turn under a perturbation that gives their values relative `errors`.

    To first order that is the perturbation over the gap to a neighbour.

    Args:
        following: the deviation along the next vector.
        complete: whether there is none.
    """
    # Each pair of neighbours is counted in units of the larger, so that no square overflows.
    lower = np.append(deviations[1:], following)
    ratios = np.square(lower / np.maximum(deviations, np.maximum(lower, np.finfo(float).tiny)))
    gaps = np.where(deviations > 0, 1 - ratios, 0)

    def sines(sizes: Array, gaps: Array) -> Array:
        sizes = 2 * sizes + EPS64
        return sizes / np.maximum(gaps - sizes, sizes)

    downward, upward = sines(errors, gaps), np.zeros(len(errors))
    upward[1:] = sines(np.maximum(errors[:-1], errors[1:] * ratios[:-1]), gaps[:-1])
    if complete and not deviations[-1:].any():
        # A lone direction without variance is fixed by all the others.
        downward[-1:] = errors[-1:]
    return np.maximum(downward, upward)
