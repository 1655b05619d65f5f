"""A sample sheet, joined to the rows by their labels."""

import os
from collections import Counter
from collections.abc import Hashable, Mapping
from itertools import takewhile
from typing import Any

import numpy as np

from eckart.arrays import Array
from eckart.files.layout.numerals import any_number_in
from eckart.files.options import ReadOptions
from eckart.labels import RowLabels
from eckart.messages import Remark, argument, for_caller, listed, quoted
from eckart.names import Names
from eckart.remarks import remark
from eckart.sources.containers import is_frame

# A missing cell in a column of objects.
NOTHING = np.array(None)


def joined_sheet(
    meta: Any, labels: RowLabels | None, n_rows: int, headings: Names
) -> tuple[dict[Hashable, Array], tuple[Remark, ...]]:
    """The columns of a frame or a file in the order of the rows, and which rows did not match.

    The sheet's index, or whichever of its columns names most of the rows, is what is matched.
    A row that it lacks gets missing cells. `headings` are those of the table itself.
    """
    columns, index = _sheet(meta)
    if labels is None:
        if index is None or not index.only_count_rows or len(index) != n_rows:
            raise ValueError(
                f"{argument('meta')} is joined by label, and the rows have no labels: "
                + for_caller(python="give the table an index", command="name them with --label")
            )
        labels = index
    wanted, keys = labels.texts, _keys(columns, index, labels)
    key = max(keys, key=lambda names: len(set(wanted).intersection(keys[names])))
    offered = keys[key]
    places = {text: place for place, text in enumerate(offered)}
    positions = np.array([places.get(text, -1) for text in wanted], np.intp)
    if (positions < 0).all():
        raise _no_match(wanted, keys, headings)
    counts = Counter(offered)
    if twice := [text for text in wanted if counts[text] > 1]:
        raise ValueError(f"{argument('meta')} has the label {quoted(twice[0])} twice: keep one row")
    unmatched = {
        "meta-lacks-rows": tuple(wanted[i] for i in np.flatnonzero(positions < 0)),
        "meta-extra-rows": tuple(sorted(places.keys() - set(wanted), key=places.__getitem__)),
    }
    joined: dict[Hashable, Array] = {
        f"{name} (meta)" if name in headings else name: _taken(cells, positions)
        for name, cells in columns.items()
        if name not in key
    }
    return joined, tuple(remark(code, rows, len(rows)) for code, rows in unmatched.items() if rows)


def read_sheet(path: Any) -> dict[Hashable, Array]:
    """Every column of a file, as it was typed."""
    from eckart.files.reading import read_file

    table = read_file(path, ReadOptions(as_text=True))
    first: Any = {} if table.labels is None else {table.label_name: np.asarray(table.labels)}
    return {**first, **table.others}


def as_numbers(cells: Array) -> Array:
    """Text that is all numbers or blank, as numbers. Anything else is left as it is."""
    if cells.dtype.kind in "fiu":
        return cells
    numbers = (any_number_in(cell) if isinstance(cell, str) else None for cell in cells.tolist())
    found = list(takewhile(lambda number: number is not None, numbers))
    return np.array(found) if len(found) == len(cells) else cells


def frame_columns(frame: Any) -> dict[Hashable, Array]:
    """Copies of a frame's columns: numbers as floats, and the rest as objects."""
    import narwhals.stable.v2 as nw

    frame = nw.from_native(frame).lazy().collect()
    return {
        column.name: np.array(column.cast(nw.Float64).to_numpy(), float)
        if column.dtype.is_numeric()
        else np.where(column.is_null().to_numpy(), NOTHING, np.fromiter(column.to_list(), object))
        for column in frame.iter_columns()
    }


def _sheet(meta: Any) -> tuple[Mapping[Hashable, Array], RowLabels | None]:
    """All of a sheet's columns, and its index if it has one."""
    if isinstance(meta, str | os.PathLike):
        return read_sheet(meta), None
    if hasattr(meta, "to_frame") and not is_frame(meta):
        meta = meta.to_frame()
    if not is_frame(meta):
        raise ValueError(f"{argument('meta')} must be a frame or a file's path")
    return frame_columns(meta), RowLabels.of(meta.index) if hasattr(meta, "iloc") else None


def _keys(
    columns: Mapping[Hashable, Array], index: RowLabels | None, labels: RowLabels
) -> dict[Names, list[str]]:
    """Each way to name the sheet's rows, by the columns that it takes."""
    keys: dict[Names, list[str]] = {} if index is None else {(): index.texts}
    choices: list[Names] = [(name,) for name in columns]
    if len(labels.headings) > 1:
        choices = [labels.headings, tuple(columns)[: len(labels.headings)]]
    for names in choices:
        if all(name in columns for name in names):
            cells = zip(*(columns[name].tolist() for name in names), strict=True)
            keys[names] = [" ".join(map(cell_text, row)) for row in cells]
    return keys


def cell_text(cell: Any) -> str:
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell).strip()


def _taken(cells: Array, positions: Array) -> Array:
    cells = as_numbers(cells)[positions]
    return np.where(positions < 0, np.nan if cells.dtype.kind in "fiu" else NOTHING, cells)


def _no_match(wanted: list[str], keys: dict[Names, list[str]], headings: Names) -> ValueError:
    names = set(map(str, headings))
    cure = "give it a column of the same labels"
    if any(names.intersection(texts) for key, texts in keys.items() if key):
        cure = "it names the table's columns, so " + for_caller(
            python="transpose the table", command="give --transpose"
        )
    return ValueError(f"{argument('meta')} has none of the rows {listed(wanted, 3)}: {cure}")
