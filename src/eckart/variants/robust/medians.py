"""Centres and spreads of columns that outliers do not move."""

import numpy as np

from eckart.arrays import FLOAT64, Array

# The median of |z| for a standard normal z.
NORMAL_MAD = 0.6744897501960817


def medians(values: Array) -> Array:
    """Each column's median, without its missing cells; 0 if it has no others."""
    ordered = np.array(values.T, FLOAT64, order="C")
    ordered.sort()
    count, columns = np.full(len(ordered), len(values)), np.arange(len(ordered))
    if np.isnan(ordered[:, -1]).any():
        count = np.count_nonzero(ordered == ordered, axis=1)
    middle = ordered[columns, (count - 1) // 2] / 2 + ordered[columns, count // 2] / 2
    return np.where(count > 0, middle, 0.0)


def resistant_spreads(centred: Array) -> Array:
    """Each column's standard deviation, judged from its median distance from zero.

    Where over half of a column is zero, the others' median and their share serve. Only a constant
    column has 0.
    """
    sizes = np.abs(centred)
    spreads = medians(sizes) / NORMAL_MAD
    tied = sizes[:, spreads == 0]
    spreads[spreads == 0] = typical_departures(tied) * np.sqrt(np.mean(tied > 0, axis=0))
    return spreads


def typical_departures(sizes: Array) -> Array:
    """The median of each column's values above zero."""
    return medians(np.where(sizes > 0, sizes, np.nan))
