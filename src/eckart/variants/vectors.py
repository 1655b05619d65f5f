"""Small operations on vectors that are held as the rows of an array."""

import numpy as np

from eckart.arrays import FLOAT64, Array


def lengths_of(rows: Array) -> Array:
    return np.sqrt(np.einsum("...i,...i->...", rows, rows))


def unit_rows(rows: Array) -> Array:
    """The rows at unit length. A row of zeros stays zero."""
    lengths = lengths_of(rows)[..., None]
    return rows / np.where(lengths > 0, lengths, 1.0)


def directions(rows: Array) -> Array:
    """As `unit_rows`, in float64, for a user's rows, whose squares may overflow."""
    peaks = np.abs(rows, dtype=FLOAT64).max(axis=1, keepdims=True)
    rows = rows / np.where(peaks == 0, 1.0, peaks)
    rows /= np.maximum(np.sqrt(np.vecdot(rows, rows)), 1.0)[:, None]
    return rows


def padded(rows: Array, count: int) -> Array:
    """The first `count` rows, with zeros for any that are lacking."""
    result = np.zeros((count, *rows.shape[1:]))
    result[: len(rows)] = rows[:count]
    return result
