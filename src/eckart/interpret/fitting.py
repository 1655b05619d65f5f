"""The fit that every interpretation starts from: all the components, and which rows gave them."""

from typing import Any

import numpy as np

from eckart.arrays import Array
from eckart.decompose import Options, fit
from eckart.messages import Remark, argument
from eckart.results.model import Model
from eckart.scatter import Moments
from eckart.sources.dense import Dense
from eckart.system.memory import require_memory


def spectrum_remarks(spectrum: Model) -> tuple[Remark, ...]:
    """Those of a model's remarks that hold whichever components are kept, and that rows lack."""
    if spectrum.converged and spectrum.std.all():
        return ()  # The usual case, which need not look for ties.
    codes = "constant", "cells-not-converged"
    return tuple(remark for remark in spectrum.remarks if remark.code in codes)


def fit_all(data: Dense | Moments, options: Options) -> tuple[Model, Moments | None]:
    """The model of all the components, and its summary where that took no more room than it."""
    spectrum, moments = fit(data, options._replace(k=None))
    if not spectrum.std.any():
        raise ValueError("no column varies, so there is nothing to analyse: add rows that differ")
    if not 1e-140 < spectrum.deviations[0] < 1e140:
        raise ValueError(
            "the variances are beyond the range of floating-point numbers: "
            f"change the columns' unit, or pass {argument('scale', True)}"
        )
    return spectrum, data if isinstance(data, Moments) else moments


def correlation_of(spectrum: Model, moments: Moments | None) -> Array:
    """(p, p), with zeros throughout for a constant column."""
    n_columns = len(spectrum.std)
    job = f"the correlation matrix of {n_columns:,} columns"
    require_memory(32.0 * n_columns**2, job, "use the loadings instead")
    if moments is not None:
        return moments.correlation
    loadings = spectrum.loadings * (spectrum.std > 0)[:, None]
    unit_rows = ratio(loadings, np.linalg.norm(loadings, axis=1, keepdims=True))
    correlation = np.clip(unit_rows @ unit_rows.T, -1, 1)
    np.fill_diagonal(correlation, spectrum.std > 0)
    return correlation


def ratio(top: Any, bottom: Any) -> Array:
    """top / bottom for a bottom that is never negative, and 0 where it is 0."""
    return top / np.where(bottom == 0, np.inf, bottom)
