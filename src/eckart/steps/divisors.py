"""The choices of `scale`: none, the deviations, Pareto's roots of them, or given divisors."""

from typing import Any, Literal, TypeAlias

import numpy as np

from eckart.arrays import FLOAT64, Array
from eckart.device_arrays import fetched
from eckart.messages import argument, for_caller, listed, quoted
from eckart.names import Names, column_names

# True, False, "pareto", or a divisor for each column: a sequence, a dict or a Series.
Scale: TypeAlias = Any
ScaledBy: TypeAlias = Literal["std", "pareto", "given"]


def is_switch(scale: Scale) -> bool:
    """Whether `scale` is True or False, and not Pareto's or given divisors. Else it is refused."""
    if isinstance(scale, int | np.integer | np.bool_) and scale in (False, True):
        return True
    if scale == "pareto" if isinstance(scale, str) else hasattr(scale, "__len__"):
        return False
    raise ValueError(
        f'{argument("scale")} cannot be {scale!r}: give True, False, "pareto", '
        "or a divisor for each column"
    )


def rule_for(scale: Scale, rows: Any, given: Any = None) -> bool | str | Array:
    """True, False, "pareto", or the (p,) divisors of some rows or of a summary.

    `given` are the rows before their steps. Divisors may be listed for all the columns of those.
    """
    if is_switch(scale):
        return bool(scale)
    if isinstance(scale, str):
        return scale
    width = rows.n_columns if hasattr(rows, "n_columns") else len(rows.mean)
    if given and not _is_named(scale) and len(scale) == given.n_columns != width:
        scale = dict(
            zip(column_names(given.columns, given.n_columns), _numbers(scale), strict=True)
        )
    return _given_divisors(scale, rows.columns, width)


def name_of(rule: bool | str | Array) -> ScaledBy:
    return "std" if isinstance(rule, bool) else "pareto" if isinstance(rule, str) else "given"


def divisors_by(rule: bool | str | Array, deviations: Array) -> Array:
    """What a rule divides columns by, given their positive deviations."""
    if isinstance(rule, bool):
        return deviations if rule else np.ones(len(deviations))
    return np.sqrt(deviations) if isinstance(rule, str) else rule


def _given_divisors(scale: Any, columns: Names | None, width: int) -> Array:
    """(p,) from a sequence in the columns' order, or from a dict or a Series by their names."""
    names, option = column_names(columns, width), for_caller(python="scale", command="--scale-by")
    if _is_named(scale) and (columns is not None or "V1" in scale or isinstance(scale, dict)):
        by_text = {str(name): divisor for name, divisor in scale.items()}
        if absent := [name for name in names if str(name) not in by_text]:
            raise ValueError(
                f"{option} has no divisor for {listed(absent)}: give one for each column"
            )
        scale = [by_text[str(name)] for name in names]
    divisors = _numbers(scale)
    if divisors.shape != (width,):
        raise ValueError(
            f"{option} has {divisors.size} divisors for {width} columns: give one for each"
        )
    for j in np.flatnonzero(~((divisors > 0) & np.isfinite(divisors)))[:1]:
        raise ValueError(
            f"{option} gives the column {quoted(names[j])} the divisor {divisors[j]:g}: "
            "a divisor must be positive and finite, so give 1 to leave a column as it is"
        )
    return divisors


def _is_named(scale: Any) -> bool:
    """A Series whose index only counts is taken in order."""
    return hasattr(scale, "items") and not hasattr(getattr(scale, "index", None), "step")


def _numbers(scale: Any) -> Array:
    try:
        return np.array(fetched(scale), FLOAT64)
    except (TypeError, ValueError):
        raise ValueError(f"{argument('scale')} must hold a number for each column") from None
