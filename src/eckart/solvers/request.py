"""Checks on the arguments that say what to fit."""

from numbers import Integral, Real
from typing import Any

import numpy as np

from eckart.numerics.arrays import FLOAT32
from eckart.solvers.rules import RULES


def check_k(k: Any, least: int = 1) -> int | float | str | None:
    """A count as an int, a share as a float, a rule's name, or None."""
    if k is None or (type(k) is int and k >= least) or (isinstance(k, str) and k in RULES):
        return k
    if isinstance(k, Integral) and not isinstance(k, bool) and int(k) >= least:
        return int(k)
    if isinstance(k, Real) and 0 < float(k) < 1:
        return float(k)
    raise ValueError(
        f"k (n_components) cannot be {k!r}: give a whole number from {least}, a share between "
        f"0 and 1 such as 0.85, None for all, or a rule ({', '.join(RULES)})"
    )


def check_choice(name: str, value: Any, choices: tuple[Any, ...]) -> None:
    if value not in choices:
        raise ValueError(f"{name} cannot be {value!r}: choose from {', '.join(map(repr, choices))}")


def check_not_negative(name: str, value: Any) -> None:
    if not (isinstance(value, int | float | np.number) and 0 <= value < np.inf):
        raise ValueError(f"{name} cannot be {value!r}: give a number that is 0 or more")


def default_tol(dtype: np.dtype[Any]) -> float:
    return 1e-4 if dtype == FLOAT32 else 1e-8
