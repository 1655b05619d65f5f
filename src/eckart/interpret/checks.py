"""Checks on arguments and on convergence, worded alike for every method."""

import warnings
from numbers import Integral, Real
from typing import Any, get_args

from eckart.decompose import Missing
from eckart.numerics.arrays import Array
from eckart.solvers.request import check_choice
from eckart.sources.source import check_weights, wrong_weight_count


def is_whole(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def check_count(
    name: str, value: Any, least: int, most: int | None = None, remark: str = ""
) -> int:
    """A whole number within bounds, as an int. The `remark` ends the message."""
    if not (is_whole(value) and least <= value and (most is None or value <= most)):
        bounds = f"from {least:,}" if most is None else f"from {least:,} to {most:,}"
        raise ValueError(f"{name} cannot be {value!r}: give a whole number {bounds}{remark}")
    return int(value)


def check_confidence(confidence: Any) -> None:
    if not (isinstance(confidence, Real) and 0.5 <= float(confidence) < 1):
        raise ValueError(
            f"confidence cannot be {confidence!r}: give a share from 0.5 to below 1, such as 0.99"
        )


def check_missing(missing: Any) -> None:
    check_choice("missing", missing, get_args(Missing))


def row_weights(weights: Any, n_rows: int) -> Array:
    """A copy of one weight for each row."""
    if isinstance(weights, str):
        raise ValueError(f"weights cannot be {weights!r} here: give a number for each row")
    checked = check_weights(weights).copy()
    if len(checked) != n_rows:
        raise wrong_weight_count(checked, n_rows)
    return checked


def warn_unconverged(what: str, detail: str = "") -> None:
    """Warn whoever called the public function that calls this."""
    warnings.warn(f"{what} did not converge {detail}".strip(), RuntimeWarning, stacklevel=3)
