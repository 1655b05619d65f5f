"""Rows joined to those before them, for data that follows its past."""

import numpy as np

from eckart.arrays import Array


def lagged(rows: Array, lags: int, past: Array | None = None) -> Array:
    """Each row followed by the `lags` rows before it, which are NaN where `past` lacks them."""
    if not lags:
        return rows
    history = np.full((lags + len(rows), rows.shape[1]), np.nan)
    history[lags:] = rows
    if past is not None and len(past):
        history[max(lags - len(past), 0) : lags] = past[-lags:]
    return np.hstack([history[lags - lag : len(history) - lag] for lag in range(lags + 1)])
