"""The two halves of a step of k-means: each row's nearest centre, and each centre's sum."""

import numpy as np

from eckart.arrays import CORE_CACHE_VALUES, FLOAT32, Array, slices
from eckart.system.threads import map_ranges

# So few columns, or values, are added up sooner than a sparse matrix is set up.
_BINCOUNT_COLUMNS = 3
_BINCOUNT_VALUES = 10_000


def nearest_centres(rows: Array, centres: Array, dtype: np.dtype[np.generic] = FLOAT32) -> Array:
    """The index of the centre nearest to each row. Both lie near zero, and are of moderate size."""
    # |x - y|² = |x|² - 2 (x·y - |y|²/2), and a column of ones takes the last term along.
    targets = np.empty((centres.shape[1] + 1, len(centres)), dtype)
    targets[:-1], targets[-1] = centres.T, np.vecdot(centres, centres) / -2
    step = max(CORE_CACHE_VALUES // len(centres), 64)
    owners = np.empty(len(rows), np.intp)

    def search(share: slice) -> None:
        padded = np.ones((min(step, len(rows)), len(targets)), dtype)
        for run in slices(share.start, share.stop, step):
            part = padded[: run.stop - run.start]
            part[:, :-1] = rows[run]
            (part @ targets).argmax(axis=1, out=owners[run])

    map_ranges(search, len(rows), len(centres) // 2)
    return owners


def sums_by_owner(rows: Array, owners: Array, count: int) -> Array:
    """(count, p) the sum of the rows that each centre owns."""
    n, p = rows.shape
    if p <= _BINCOUNT_COLUMNS:
        return np.column_stack([np.bincount(owners, column, count) for column in rows.T])
    if n * p < _BINCOUNT_VALUES:
        cells = owners[:, None] * p + np.arange(p)
        return np.bincount(cells.ravel(), rows.ravel(), count * p).reshape(count, p)
    from scipy import sparse

    return sparse.csc_array((np.ones(n), owners, np.arange(n + 1)), shape=(count, n)) @ rows
