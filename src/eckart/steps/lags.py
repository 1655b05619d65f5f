"""Rows joined to those before them, for data that follows its past."""

import numpy as np

from eckart.arrays import Array


def windows(rows: Array, lags: int) -> Array:
    """(n - lags, lags + 1, p) a view of each row that has a full past, then of the rows before."""
    return np.lib.stride_tricks.sliding_window_view(rows, lags + 1, axis=0).mT[:, ::-1]


def lagged(rows: Array, lags: int, past: Array | None = None) -> Array:
    """Each row followed by the `lags` rows before it, which are NaN where `past` lacks them."""
    if not lags:
        return rows
    history = np.full((lags + len(rows), rows.shape[1]), np.nan)
    history[lags:] = rows
    if past is not None and len(past):
        history[max(lags - len(past), 0) : lags] = past[-lags:]
    return np.hstack([history[lags - lag : len(history) - lag] for lag in range(lags + 1)])
