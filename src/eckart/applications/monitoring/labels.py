"""What names a checked row. An alarm is of little use without its time."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from eckart.files.layout.numerals import are_dates
from eckart.labels import RowLabels, naming
from eckart.sources.containers import is_frame
from eckart.sources.dense import Dense
from eckart.sources.frames import text_columns
from eckart.sources.opening import in_memory

# So many of a column's cells tell whether it holds times.
JUDGED_CELLS = 20


def labels_of(rows: Any, block: Dense, usual: tuple[str, ...]) -> RowLabels | None:
    """The labels of the `block` that `rows` gave, joined by the times that stand beside it.

    The rules for a file's columns are not applied again: a wild reading must raise an alarm, and
    not an error. So the columns that named the normal rows, the `usual` ones, name these too.
    """
    if hasattr(rows, "iloc") and rows.ndim == 1 and rows.name is not None:
        names = rows.name if isinstance(rows.name, tuple) else (rows.name,)
        cells = tuple(np.array([name], object) for name in names)
        return RowLabels(columns=cells, headings=("",) * len(cells))
    own = naming(block.labels)
    found = {
        str(name): cells
        for name, cells in _beside(rows, block, usual).items()
        if own is None or str(name) not in own.headings
        if str(name) in usual or are_dates([str(cell) for cell in cells[:JUDGED_CELLS] if cell])
    }
    if not found:
        return block.labels
    columns, headings = ((), ()) if own is None else (own.columns, own.headings)
    return RowLabels(columns=(*columns, *found.values()), headings=(*headings, *found))


def _beside(rows: Any, block: Dense, usual: tuple[str, ...]) -> Mapping[Any, Any]:
    """The columns that are no sensors and may be labels."""
    if not is_frame(rows):
        return getattr(getattr(block, "table", rows), "others", {})
    if getattr(rows, "shape", None) == block.values.shape:
        return {}
    headings, text = text_columns(rows)
    return {
        name: text[name] if name in text else in_memory(rows, (name,)).values[:, 0]
        for name in headings
        if name in text or (str(name) in usual and name not in (block.columns or ()))
    }
