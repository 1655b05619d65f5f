"""Checks on arguments and on convergence, worded alike for every method."""

import warnings
from numbers import Integral, Real
from typing import Any, Literal, TypeAlias, get_args

import numpy as np

from eckart.arrays import FLOAT32, Array
from eckart.device_arrays import fetched
from eckart.messages import argument, at_row, for_caller

RULES = ("kaiser", "parallel", "broken-stick", "mle", "gavish-donoho", "cv")
Missing: TypeAlias = Literal["refuse", "drop", "fit"]
# Built once, since a small fit feels the time that a union takes to make.
_WHOLE, _NUMBER = (int, np.integer, np.bool_), (int, float, np.number)
_MISSING = get_args(Missing)


def check_k(k: Any, least: int = 1) -> int | float | str | None:
    """A count as an int, a share as a float, a rule's name, or None."""
    if k is None or (type(k) is int and k >= least) or (isinstance(k, str) and k in RULES):
        return k
    if is_whole(k) and int(k) >= least:
        return int(k)
    if isinstance(k, Real) and 0 < float(k) < 1:
        return float(k)
    if getattr(k, "ndim", 0) == 2 or hasattr(k, "columns"):
        raise ValueError("k (n_components) cannot be a table: give one table, and then k")
    raise ValueError(
        f"{k_name()} cannot be {k!r}: give a whole number from {least}, a share between 0 and 1 "
        f"such as 0.85, {for_caller(python='None for all', command='all')}, "
        f"or a rule ({', '.join(RULES)})"
    )


def k_name() -> str:
    """What messages call k. The estimators share them, and have scikit-learn's name for it."""
    return for_caller(python="k (n_components)", command="-k")


def check_choice(name: str, value: Any, choices: tuple[Any, ...]) -> None:
    if value not in choices:
        raise ValueError(
            f"{argument(name)} cannot be {value!r}: choose from {', '.join(map(repr, choices))}"
        )


def check_switches(**switches: Any) -> None:
    """Refuse a word for a switch: scale="none" would otherwise count as true."""
    for name, value in switches.items():
        if not (isinstance(value, _WHOLE) and value in (False, True)):
            raise ValueError(f"{argument(name)} cannot be {value!r}: give True or False")


def check_not_negative(name: str, value: Any) -> None:
    if not (isinstance(value, _NUMBER) and 0 <= value < np.inf):
        raise ValueError(f"{argument(name)} cannot be {value!r}: give a number that is 0 or more")


def default_tol(dtype: np.dtype[Any]) -> float:
    return 1e-4 if dtype == FLOAT32 else 1e-8


def is_whole(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def check_count(
    name: str, value: Any, least: int, most: int | None = None, remark: str = ""
) -> int:
    """A whole number within bounds, as an int. The `remark` ends the message."""
    if not (is_whole(value) and least <= value and (most is None or value <= most)):
        bounds = f"from {least:,}" if most is None else f"from {least:,} to {most:,}"
        raise ValueError(
            f"{argument(name)} cannot be {value!r}: give a whole number {bounds}{remark}"
        )
    return int(value)


def check_confidence(confidence: Any) -> None:
    if not (isinstance(confidence, Real) and 0.5 <= float(confidence) < 1):
        raise ValueError(
            f"{argument('confidence')} cannot be {confidence!r}: "
            "give a share from 0.5 to below 1, such as 0.99"
        )


def check_missing(missing: Any) -> None:
    check_choice("missing", missing, _MISSING)


def check_weights(weights: Any, *, all_rows: bool = True) -> Array:
    """The weights in float64. Those of one batch, unlike those of `all_rows`, may all be zero."""
    weights = np.asarray(fetched(weights), np.float64)
    if weights.ndim != 1:
        raise ValueError(f"weights need one number for each row, not shape {weights.shape}")
    if (bad := np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))).size:
        raise ValueError(
            f"the weight {at_row(bad[0])} is {weights[bad[0]]}: "
            "weights are counts, so they must be finite and not negative"
        )
    if all_rows and weights.size and not weights.any():
        raise ValueError("all the weights are zero: give at least one row a non-zero weight")
    return weights


def wrong_weight_count(weights: Array, n_rows: int | str) -> ValueError:
    return ValueError(f"there are {len(weights)} weights for {n_rows} rows: give one for each row")


def row_weights(weights: Any, n_rows: int) -> Array:
    """A copy of one weight for each row."""
    checked = check_weights(weights).copy()
    if len(checked) != n_rows:
        raise wrong_weight_count(checked, n_rows)
    return checked


def warn_unconverged(what: str, detail: str = "") -> None:
    """Warn whoever called the public function that calls this."""
    warnings.warn(f"{what} did not converge {detail}".strip(), RuntimeWarning, stacklevel=3)
