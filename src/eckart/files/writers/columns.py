"""Anything that can be written, as named columns."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from eckart.arrays import Array
from eckart.files.table import Table, native
from eckart.labels import RowLabels
from eckart.names import column_names


class Columns(NamedTuple):
    """Rows to write. An array that does not hold numbers or booleans holds text, or None.

    Whole numbers with gaps among them are a masked array, since floats would round them.

    Attributes:
        values: the numbers alone as one array, where they came as one.
    """

    names: list[str]
    arrays: list[Array]
    values: Array | None = None

    @property
    def n_rows(self) -> int:
        return len(self.arrays[0])

    def numbers(self) -> Array:
        if self.values is not None:
            return self.values
        numeric = [_with_nan(array) for array in self.arrays if not is_text(array)]
        if not numeric:
            raise ValueError("the table has no numbers, and this format holds nothing else")
        return np.column_stack(numeric)


def is_text(array: Array) -> bool:
    return array.dtype.kind not in "fiub"


def has_gaps(array: Array) -> bool:
    return isinstance(array, np.ndarray) and hasattr(array, "mask")


def _with_nan(array: Any) -> Array:
    return array.astype(float).filled(np.nan) if has_gaps(array) else array


def _with_gaps(filled: Array, is_gap: Array) -> Array:
    return np.ma.masked_array(filled, is_gap) if is_gap.any() else filled


def columns_of(table: Any) -> Columns:
    """A `Table`, a frame, a mapping from names to columns, or an array. Labels come first."""
    if isinstance(table, Table):
        labels = [] if table.labels is None else [(table.label_name, table.labels)]
        others = sorted(table.others.items(), key=lambda item: item[0] not in table.label_columns)
        numbers = zip(table.columns, np.asarray(table.values).T, strict=True)
        return _checked([*labels, *others, *numbers], np.asarray(table.values))
    if isinstance(table, Mapping):
        return _checked(list(table.items()))
    if hasattr(table, "iloc"):
        return _of_pandas(table.to_frame() if table.ndim == 1 else table)
    if hasattr(table, "schema"):
        import narwhals.stable.v2 as nw

        frame = nw.from_native(table, eager_only=True)
        return _checked([(column.name, _of_narwhals(column)) for column in frame.iter_columns()])
    values = np.asarray(table)
    if values.ndim not in (1, 2) or is_text(values):
        raise ValueError("a table is a Table, a frame, a dict of columns or a 2-D array of numbers")
    values = values if values.ndim == 2 else values[:, None]
    return _checked(list(zip(column_names(None, values.shape[1]), values.T, strict=True)), values)


def _of_narwhals(column: Any) -> Array:
    if column.dtype.is_integer():
        return _with_gaps(column.fill_null(0).to_numpy(), column.is_null().to_numpy())
    return column.to_numpy()


def _of_pandas(frame: Any) -> Columns:
    def plain(column: Any) -> Array:
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "fiub":
            return column.to_numpy()
        if column.dtype.kind in "iu":
            return _with_gaps(
                column.fillna(0).to_numpy(f"{column.dtype.kind}8"), column.isna().to_numpy()
            )
        if column.dtype.kind == "f":
            return column.to_numpy(float, na_value=np.nan)
        return column.astype(object).where(column.notna(), None).to_numpy()

    index, labels = RowLabels.of(frame.index), []
    if index.heading or not index.only_count_rows:
        for level, (name, cells) in enumerate(zip(index.headings, index.columns, strict=True)):
            labels.append((name or (f"level_{level}" if level else ""), plain(cells.to_series())))
    body = _checked([(name, plain(column)) for name, column in frame.items()])
    values = body.numbers() if labels and not all(map(is_text, body.arrays)) else None
    return _checked([*labels, *zip(body.names, body.arrays, strict=True)], values)


def _checked(pairs: list[tuple[Any, Any]], values: Array | None = None) -> Columns:
    names = [str(name) for name, _ in pairs]
    arrays = [_column(cells) for _, cells in pairs]
    if not names:
        raise ValueError("the table has no columns")
    if len(set(names)) < len(names):
        twice = Counter(names).most_common(1)[0][0]
        raise ValueError(f"two columns would be named {twice!r}: rename one, or leave it out")
    if len({array.shape for array in arrays}) > 1 or arrays[0].ndim != 1:
        raise ValueError("the columns differ in length: give each one cell for every row")
    return Columns(names, arrays, values)


def _column(cells: Any) -> Array:
    if has_gaps(cells) and cells.dtype.kind in "iu":
        return cells
    array = np.asarray(cells)
    if not is_text(array) or array.ndim != 1:
        return native(array)
    items = array.astype(str).tolist() if array.dtype.kind in "mMS" else array.tolist()
    if array.dtype == object and set(map(type, items)) <= {str, type(None)}:
        return array
    return np.array([None if item is None or item != item else str(item) for item in items], object)
