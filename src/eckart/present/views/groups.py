"""What a column of groups or numbers means for the colours of points."""

from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from eckart.arrays import Array
from eckart.present.language import Wording

MOST_GROUPS = 16
MOST_SHAPES = 8


class Grouping(NamedTuple):
    """Each row's position in `names`. The first `distinct` are real groups; any after are grey."""

    codes: Array
    names: list[str]
    distinct: int


def colouring(groups: Any, n_rows: int, lang: str) -> Grouping | Array | None:
    """Groups, or floats for a colour scale if they are numbers of many different values."""
    if groups is None or isinstance(groups, Grouping):
        return groups
    values = np.asarray(groups)
    if values.shape != (n_rows,):
        raise ValueError(f"groups has the shape {values.shape}: give one for each of {n_rows} rows")
    return values.astype(float) if is_measurement(values) else grouped(values, Wording(lang))


def shaping(groups: Any, n_rows: int, lang: str) -> Grouping | None:
    """Groups that are few enough to differ by their markers."""
    found = colouring(groups, n_rows, lang)
    if found is None or (isinstance(found, Grouping) and len(found.names) <= MOST_SHAPES):
        return found
    raise ValueError(f"only {MOST_SHAPES} shapes can be told apart: colour by this column instead")


def grouped(values: Array, say: Wording) -> Grouping:
    """Groups in sorted order. The smallest of very many are merged, and the missing come last."""
    codes, seen = _numbered(values)
    counts = np.bincount(codes)
    present = [value for value in seen if str(value) not in ("", "None", "nan", "NaT", "<NA>")]
    kept = present
    if len(present) > MOST_GROUPS:
        kept = sorted(present, key=lambda value: -counts[seen[value]])[: MOST_GROUPS - 1]
    numeric = all(isinstance(value, Real) for value in kept)
    kept = sorted(kept, key=float if numeric else str)
    names = [f"{value:.10g}" if isinstance(value, float) else str(value) for value in kept]
    if len(kept) < len(present):
        names.append(say("{count:,} others", count=len(present) - len(kept)))
    position = np.full(len(seen), len(names))
    position[[seen[value] for value in present]] = len(kept)
    position[[seen[value] for value in kept]] = range(len(kept))
    if len(present) < len(seen):
        names.append(say("(missing)"))
    return Grouping(position[codes], names, len(kept))


def is_measurement(values: Array) -> bool:
    """Whether these are numbers of too many different values to be groups."""
    return values.dtype.kind in "fiu" and any(
        len(np.unique(part)) > MOST_GROUPS for part in (values[:1000], values)
    )


def _numbered(values: Array) -> tuple[Array, dict[Any, int]]:
    """A number for each cell, and the number of each distinct value."""
    if values.dtype.kind in "fiub":
        distinct = np.unique(values)
        return np.searchsorted(distinct, values), {v: i for i, v in enumerate(distinct.tolist())}
    cells = values.astype(str).tolist() if values.dtype.kind in "Mm" else values.tolist()
    seen = {cell: i for i, cell in enumerate(dict.fromkeys(cells))}
    return np.fromiter(map(seen.__getitem__, cells), np.intp, len(cells)), seen
