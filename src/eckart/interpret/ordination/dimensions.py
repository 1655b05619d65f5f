"""How many dimensions a map keeps, and the remarks that its methods make."""

from typing import Any

import numpy as np

from eckart.arrays import FLOAT64, Array
from eckart.checks import check_k
from eckart.messages import Remark, argument, counted, for_caller
from eckart.solvers.problem import count_for_share

# Up to this size, all the eigenvalues cost no more than the first few.
SMALL = 100
# The rule "auto" adds a third dimension where two hold less than this share.
ENOUGH = 0.85
# A scree plot is worth this many eigenvalues.
SCREE = 10

ENGLISH = {
    "no-counts-rows": "Rows left out, since they have no counts: {count:,} ({names}).",
    "no-counts-columns": "Columns left out, since they have no counts: {count:,} ({names}).",
    "margins": "Left out, since they are the totals of the other rows or columns: {names}.",
    "zeros-filled": "Missing cells taken as counts of zero: {count:,}.",
    "not-counts": "the cells are not whole counts",
    "no-association": "Every row has the same profile, so there is nothing to map.",
    "separate-blocks": (
        "The table falls into blocks that share no row or column. The first dimension only tells "
        "them apart: analyse each block by itself."
    ),
    "identifiers": (
        "Left out, since they tell the rows apart and do not group them: {names}. "
        "{@columns} brings them back."
    ),
    "one-answer": "Left out, since every row has the same answer: {names}.",
    "measurements": (
        "Made supplementary, since they hold measurements and not categories: {names}. "
        "{@columns} brings them back."
    ),
    "few-dimensions": "Dimensions that have a positive eigenvalue: only {count:,}.",
    "shares-of-trace": (
        "With over {count:,} rows, not every eigenvalue is found. The shares are of the sum of "
        "them all, negative ones included, which makes them larger."
    ),
}


def map_remark(code: str, names: Any = (), count: int | None = None) -> Remark:
    """The remark with this code in `ENGLISH`. `count` is that of the `names` unless given."""
    names = tuple(names)
    return Remark(code, ENGLISH[code], names=names[:50], count=count or len(names))


def check_dimensions(k: Any) -> int | float | str | None:
    """A count, a share, "auto", or None for all."""
    if not isinstance(k, str):
        return check_k(k)
    if k != "auto":
        raise ValueError(
            f"{argument('k')} cannot be {k!r} for a map: give a count, a share such as 0.85, or "
            + for_caller(python='None for all, or "auto"', command="all")
        )
    return k


def to_find(k: int | float | str | None, most: int, size: int) -> int:
    """How many eigenvalues to find, of the `most` that a matrix of this size can have."""
    if isinstance(k, int) and k > most:
        raise ValueError(
            f"{argument('k')} cannot be {k}: this table has at most {counted(most, 'dimension')}"
        )
    if size <= SMALL or k is None or isinstance(k, float):
        return most
    return k if isinstance(k, int) else min(SCREE, most)


def to_keep(k: int | float | str | None, eigenvalues: Array, shares: Array) -> int:
    """How many of the dimensions that were found to keep."""
    if isinstance(k, int):
        return k
    if isinstance(k, float):
        # Adjusted shares may never reach it.
        return min(max(int(np.count_nonzero(shares > 0)), 1), count_for_share(shares, k, FLOAT64))
    count = max(int(np.count_nonzero(eigenvalues > 0)), 1)
    return count if k is None else min(count, 2 if shares[:2].sum() >= ENOUGH else 3)
