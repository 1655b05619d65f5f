"""Kernels for the two passes that the steps make over all of a large matrix of counts."""

import numpy as np

from eckart.arrays import Array
from eckart.numerics.kernels.export import exported
from eckart.numerics.kernels.vectors import item

_ROWS = "{data}:1 i4:1 i4:1"
_DATA = [{"data": "f4"}, {"data": "f8"}]


@exported(_ROWS + " f8:1 f8:1 f8:2", _DATA)
def add_scaled_sums(
    data: Array, indices: Array, starts: Array, factors: Array, weights: Array, totals: Array
) -> None:
    """Add w y and w y² to the two columns of `totals`, where y is a row times its factor."""
    for row in range(len(starts) - 1):
        factor, weight = factors[row], weights[row]
        for entry in range(starts[row], starts[row + 1]):
            value, column = factor * item(data, entry), np.uint64(item(indices, entry))
            totals[column, 0] += weight * value
            totals[column, 1] += weight * value * value


@exported(f"{_ROWS} i4:1 {_ROWS}", _DATA)
def select(
    data: Array,
    indices: Array,
    starts: Array,
    places: Array,
    kept_data: Array,
    kept_indices: Array,
    kept_starts: Array,
) -> None:
    """Copy the entries whose columns have a new place other than -1. There is room for all."""
    count = np.uint64(0)
    kept_starts[0] = 0
    for row in range(len(starts) - 1):
        for entry in range(starts[row], starts[row + 1]):
            # Each is written, and overwritten unless it is kept: a branch would be mispredicted.
            place = places[np.uint64(item(indices, entry))]
            kept_data[count], kept_indices[count] = item(data, entry), place
            count += np.uint64(place >= 0)
        kept_starts[row + 1] = count
