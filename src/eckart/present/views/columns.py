"""Values for each row of a plot: a column of the data by its name, or a Series by its labels."""

import os
from collections.abc import Callable, Mapping
from datetime import date, datetime
from functools import partial
from typing import Any

import numpy as np

from eckart.arrays import Array
from eckart.files.table import Table
from eckart.labels import RowLabels, aligned
from eckart.sources.tables import Rows, open_rows

# Each option with a value for each row, and the option that titles its legend.
PER_ROW = {"groups": "group_name", "shapes": "shape_name", "labels": None}
# Day and month may stand either way round: the first form that puts the rows in order is taken.
DATE_FORMS = ("%d/%m/%Y", "%m/%d/%Y", "%Y/%m/%d", "%Y/%m")
CLOCK_FORMS = ("", " %H:%M", " %H:%M:%S")


def with_named_groups(options: dict[str, Any], data: Any) -> dict[str, Any]:
    """The options of `scores_view`, with `groups`, `shapes` and `labels` in the order of `data`."""
    options = dict(options)
    wanted = [
        o for o in PER_ROW if isinstance(options.get(o), str) or hasattr(options.get(o), "iloc")
    ]
    if not wanted:
        return options
    columns, align = _beside(data, [options[o] for o in wanted if isinstance(options[o], str)])
    for option in wanted:
        if isinstance(name := options[option], str):
            try:
                options[option] = np.asarray(columns[name])
            except (LookupError, TypeError, ValueError):
                raise ValueError(
                    f"the data has no column {name!r}: name one of its columns, or pass a value "
                    "for each row"
                ) from None
        else:
            options[option], name = align(name, option), getattr(name, "name", None)
        if title := PER_ROW[option]:
            options.setdefault(title, name)
    return options


def times_of(labels: RowLabels | None) -> Array | None:
    """The rows' labels as datetime64, if they are distinct dates, times or years."""
    if labels is None or len(labels.columns) > 1 or len(labels) < 3:
        return None
    cells = labels.array
    if isinstance(cells[0], date):
        # A time is shown as its own clock has it.
        cells = np.array([str(cell)[:19] for cell in cells])
    times = cells if cells.dtype.kind == "M" else _parsed(np.array(RowLabels.of(cells).texts))
    if times is None or np.isnat(times).any() or len(np.unique(times)) < len(times):
        return None
    return times.astype("M8[ms]")


def _parsed(texts: Array) -> Array | None:
    first = str(texts[0])
    if not first[:1].isdigit():
        return None
    try:
        times = texts.astype("M8[s]")
    except ValueError:
        slashed = [text.replace(".", "/").replace("-", "/") for text in texts.tolist()]
        forms = (day + clock for day in DATE_FORMS for clock in CLOCK_FORMS)
        return next((t for form in forms if (t := _ordered(slashed, form)) is not None), None)
    years, steps = times.astype("M8[Y]").astype(int) + 1970, np.diff(times).astype(float)
    # Bare numbers are years only if they are in order.
    in_order = not first.isdigit() or (steps > 0).all() or (steps < 0).all()
    return times if in_order and years.min() >= 1500 and years.max() <= 2200 else None


def _ordered(texts: list[str], form: str) -> Array | None:
    try:
        times = np.array([datetime.strptime(text, form) for text in texts], "M8[s]")
    except ValueError:
        return None
    steps = np.diff(times).astype(float)
    return times if (steps > 0).all() or (steps < 0).all() else None


def _beside(data: Any, names: list[str]) -> tuple[Mapping[str, Any], Callable[[Any, str], Any]]:
    """The columns of any kind of data by name, and what puts a Series in the order of its rows."""
    if isinstance(data, str | os.PathLike | Table):
        data = open_rows(data, missing="fit", keep=names)
    if isinstance(data, Rows):
        known = (*data.names, *data.origin.others)
        return {str(name): data.column(name) for name in known if str(name) in names}, data.aligned
    frame = getattr(data, "obs", data)
    labels = RowLabels.of(frame.index) if hasattr(frame, "iloc") else None
    return frame, partial(_aligned, labels)


def _aligned(labels: RowLabels | None, values: Any, name: str) -> Any:
    return aligned(values, labels, name)
