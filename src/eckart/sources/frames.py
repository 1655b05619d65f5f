"""pandas, polars and Arrow frames, with their labels."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from typing import Any

import numpy as np

from eckart.arrays import FLOAT32, FLOAT64, Array
from eckart.labels import RowLabels
from eckart.messages import at_row
from eckart.names import Names, column_names, positions_of
from eckart.numerics.integers import exact_difference, large_origin
from eckart.sources.batches import BLOCK_VALUES, sliced, stacked
from eckart.sources.block import OutputWrapper
from eckart.sources.dense import TALL, Dense, RoundedIntegers
from eckart.sources.errors import check_shape
from eckart.sources.source import Source
from eckart.system.extras import require


def open_frame(data: Any, wanted: Names | None) -> Source:
    """A frame's numbers: in place where they lie as one array, and in slices if they are many."""
    rows = _Numbers(data, wanted)
    n_rows, n_columns = rows.shape
    large = n_rows * n_columns > 4 * BLOCK_VALUES and n_rows >= TALL * n_columns
    if not large or np.may_share_memory(rows.values(slice(2)), rows.values(slice(2))):
        return rows.whole()
    return sliced(
        lambda part: rows.with_digits(
            Dense(rows.values(part), None, rows.columns, rows.labels and rows.labels[part]), part
        ),
        rows.shape,
        lambda results, names: rows.wrap_output(stacked(results, names), names),
    )


def frame_block(data: Any, wanted: Names | None) -> Dense:
    return _Numbers(data, wanted).whole()


def text_columns(data: Any) -> tuple[Names, dict[Hashable, Array]]:
    """A frame's headings, and copies of its columns that hold no numbers, with None in gaps."""
    if hasattr(data, "iloc"):
        headings, types = tuple(data.columns.tolist()), data.dtypes.tolist()
        unusual = [(j, _pandas_column(data, j)) for j, t in enumerate(types) if not _is_plain(t)]
    else:
        frame, headings = _neutral(data)
        unusual = list(enumerate(frame.iter_columns()))
    found = {headings[j]: _text_cells(column) for j, column in unusual}
    return headings, {name: cells for name, cells in found.items() if cells is not None}


def _pandas_column(data: Any, position: int) -> Any:
    # Finding a column by its name takes a third as long.
    return data[data.columns[position]] if data.columns.is_unique else data.iloc[:, position]


def _text_cells(column: Any) -> Array | None:
    """None for a column of numbers or of vectors. Codes such as "007" are text, and stay so."""
    import narwhals.stable.v2 as nw

    if hasattr(column, "iloc"):
        from pandas.api.types import infer_dtype

        cells = column.to_numpy(object, copy=True)
        # A column of strings without a gap is the usual case, and is quick to recognise.
        if infer_dtype(cells, skipna=False) == "string":
            return cells
        column = nw.from_native(column.rename(""), series_only=True)
    if _holds_numbers(column, _is_number) or _holds_vectors(column):
        return None
    cells = np.fromiter(column.to_list(), object, len(column))
    cells[column.is_null().to_numpy()] = None
    return cells


class _Numbers:
    """The wanted columns of a frame, checked to hold numbers."""

    def __init__(self, data: Any, wanted: Names | None) -> None:
        self.index = data.index if hasattr(type(data), "iloc") else None
        self.labels = row_labels(data)
        if self.index is None:
            data, self.columns = _neutral(data)
        else:
            self.columns = tuple(data.columns.tolist())
        if len(set(self.columns)) < len(self.columns):
            twice = next(name for name, count in Counter(self.columns).items() if count > 1)
            raise ValueError(f"two columns are named {twice!r}: give each its own name")
        place = {name: j for j, name in enumerate(self.columns)}
        # The items of a column of vectors may be wanted too, which no heading names.
        if wanted is not None and wanted != self.columns and all(map(place.__contains__, wanted)):
            data, self.columns = _selected(data, [place[name] for name in wanted]), wanted
        self.spread, self.dtype = None, _plain_type(data)
        if self.dtype is None and (spread := _spread_vectors(data, self.columns, wanted)):
            self.frame, (self.spread, self.columns) = data, spread
            self.shape = self.spread.shape
            return
        if wanted is not None and wanted != self.columns:
            data, self.columns = _selected(data, positions_of(wanted, self.columns)), wanted
            self.dtype = _plain_type(data)
        self.shape = len(data), len(self.columns)
        check_shape(self.shape)
        self.given = self.frame = data
        self.gaps = {"na_value": np.nan} if self.dtype is None else {}
        if self.dtype is None:
            self.frame = _numeric(_neutral(data)[0], self.columns)
            if self.index is not None:
                # Unless told the type, pandas gives Python objects for columns that Arrow holds.
                self.dtype = np.dtype(str(self.frame.schema.dtypes()[0]).lower())
                self.frame = self.frame.to_native()

    def values(self, part: slice | None = None) -> Array:
        if self.spread is not None:
            return self.spread[part or slice(None)]
        frame = self.frame if part is None else getattr(self.frame, "iloc", self.frame)[part]
        if self.index is None:
            return frame.to_numpy()
        return frame.to_numpy(self.dtype, **self.gaps)

    def whole(self) -> Dense:
        block = Dense(self.values(), None, self.columns, self.labels, self.wrap_output)
        return self.with_digits(block, slice(None))

    def with_digits(self, block: Dense, part: slice) -> Dense:
        """The block, with what its columns of large integers lost in becoming floats."""
        values = block.values
        # One row is quick to look at. A gap in it compares as false, so the others are asked.
        if self.spread is not None or values.dtype != FLOAT64 or (abs(values[:1]) < 2**52).all():
            return block
        if (origin := large_origin(values)) is None:
            return block
        frame, lost = _neutral(self.given)[0][part], np.zeros(values.shape, FLOAT32)
        for j in np.flatnonzero(origin).tolist():
            if (column := frame[:, j]).dtype.is_integer():
                lost[:, j] = exact_difference(column.fill_null(0).to_numpy(), values[:, j])
        return RoundedIntegers.of(block, lost) if lost.any() else block

    @property
    def wrap_output(self) -> OutputWrapper:
        def as_frame(values: Array, names: Names | None) -> Any:
            if self.index is not None:
                import pandas

                columns = None if names is None else list(names)
                return pandas.DataFrame(values, index=self.index, columns=columns, copy=False)
            import narwhals.stable.v2 as nw

            headings = [str(name) for name in column_names(names, values.shape[1])]
            series = dict(zip(headings, values.T, strict=True))
            return nw.from_dict(series, backend=nw.get_native_namespace(self.frame)).to_native()

        return as_frame


def _selected(frame: Any, positions: list[int]) -> Any:
    return frame.take(positions, axis=1) if hasattr(frame, "iloc") else frame[:, positions]


def row_labels(data: Any) -> RowLabels | None:
    """A pandas frame's index, or the one that an Arrow table kept from a pandas frame."""
    if hasattr(type(data), "iloc"):
        return RowLabels.of(data.index)
    if not (names := _stored_index(data)):
        return None
    return RowLabels(
        columns=tuple(np.asarray(data[name]) for name in names),
        headings=tuple("" if name.startswith("__index_level_") else name for name in names),
    )


def _stored_index(data: Any) -> list[str]:
    if not type(data).__module__.startswith("pyarrow"):
        return []
    from eckart.files.readers.arrow import pandas_index

    return [name for name in pandas_index(data.schema) if name in data.schema.names]


def _spread_vectors(data: Any, headings: Names, wanted: Names | None) -> tuple[Array, Names] | None:
    """The numbers of a frame that has a column of vectors, whose items are columns of their own.

    They are named as in a Parquet file: emb_0, emb_1, and so on. None for any other frame.
    """
    frame = _neutral(data)[0]
    vectors = [j for j, column in _unusual_columns(data, frame) if _holds_vectors(column)]
    if not vectors:
        return None
    asked = (
        None
        if wanted is None
        else {part for name in map(str, wanted) for part in (name, name.rpartition("_")[0])}
    )
    parts: list[Array] = []
    names: list[Hashable] = []
    for j, heading in enumerate(headings):
        if asked is not None and str(heading) not in asked:
            continue
        if j in vectors:
            parts.append(_vector_rows(frame[:, j], str(heading)))
            names += [f"{heading}_{item}" for item in range(parts[-1].shape[1])]
        else:
            parts.append(_numeric(frame[:, [j]], (heading,)).to_numpy())
            names.append(heading)
    positions = positions_of(wanted or tuple(names), tuple(names))
    values = parts[0] if len(parts) == 1 else np.hstack(parts)
    in_order = positions == list(range(len(names)))
    return values if in_order else values[:, positions], wanted or tuple(names)


def _holds_vectors(column: Any) -> bool:
    import narwhals.stable.v2 as nw

    if column.dtype in (nw.List, nw.Array):
        return column.dtype.inner.is_numeric()
    if column.dtype != nw.Object:
        return False
    first = np.asarray(column.drop_nulls()[:1].to_list(), object)
    return first.ndim == 2 and first.size > 0 and all(map(_is_number, first[0]))


def _vector_rows(column: Any, heading: str) -> Array:
    pa, lists = require("pyarrow", "parquet"), column.to_arrow()
    from eckart.files.readers import arrow

    width = next((len(cell) for cell in lists if cell.is_valid), 0)
    dtype = FLOAT32 if arrow.is_single(lists.type) else FLOAT64
    try:
        return arrow.list_block(pa.record_batch([lists], [heading]), heading, width, dtype)
    except arrow.BadCell as bad:
        raise ValueError(f"column {heading!r}, {at_row(bad.row)}: {bad.fault}") from None


def _plain_type(data: Any) -> np.dtype[Any] | None:
    """The common type of a pandas frame of plain numbers, which pandas hands over at once."""
    if not hasattr(data, "iloc"):
        return None
    types = set(data.dtypes.tolist())
    return np.result_type(*types) if types and all(map(_is_plain, types)) else None


def _is_plain(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "fiub"


def _unusual_columns(data: Any, frame: Any) -> Iterable[tuple[int, Any]]:
    """The neutral frame's columns and positions, but for those that pandas has as plain numbers."""
    if not hasattr(data, "iloc"):
        return enumerate(frame.iter_columns())
    types = enumerate(data.dtypes.tolist())
    return ((j, frame.get_column(str(j))) for j, dtype in types if not _is_plain(dtype))


def _neutral(data: Any) -> tuple[Any, Names]:
    """Any library's frame as narwhals's, and its headings, which in pandas need not be text."""
    import narwhals.stable.v2 as nw

    if hasattr(data, "iloc"):
        numbered = data.set_axis([str(j) for j in range(data.shape[1])], axis=1)
        return nw.from_native(numbered), tuple(data.columns.tolist())
    if type(data).__name__ == "RecordBatch":
        data = nw.from_arrow(data, backend="pyarrow")
    frame = nw.from_native(data)
    frame = frame.collect() if isinstance(frame, nw.LazyFrame) else frame
    if index := _stored_index(frame.to_native()):
        frame = frame.drop(index)
    return frame, tuple(frame.columns)


def _numeric(frame: Any, columns: Names) -> Any:
    """The frame with every column in one type of float, so that nulls become NaN."""
    import narwhals.stable.v2 as nw

    types = frame.schema.dtypes()
    for j, dtype in enumerate(types):
        if not (dtype.is_numeric() or _holds_numbers(frame[:, j], _spells_number)):
            raise ValueError(
                f"column {columns[j]!r} holds {_kind_of(dtype)}, not numbers: "
                "leave it out, or convert it to numbers"
            )
    if set(types) in ({nw.Float32()}, {nw.Float64()}):
        return frame
    if frame.implementation.is_pyarrow():
        # Arrow would refuse integers past 2**53, which NumPy and the others round.
        table = frame.to_native()
        floats = [column.cast("float64", safe=False) for column in table.columns]
        return _neutral(type(table).from_arrays(floats, table.column_names))[0]
    return frame.select(nw.all().cast(nw.Float64))


def _holds_numbers(column: Any, accepts: Callable[[Any], bool]) -> bool:
    """Python objects, or nothing but nulls, count as numbers if `accepts` takes them all."""
    import narwhals.stable.v2 as nw

    if column.dtype not in (nw.Object, nw.Unknown):
        return column.dtype.is_numeric() or column.dtype == nw.Boolean
    return all(map(accepts, column.drop_nulls().to_list()))


def _is_number(cell: Any) -> bool:
    return hasattr(cell, "__float__") and not isinstance(cell, str)


def _spells_number(cell: Any) -> bool:
    try:
        float(cell)
    except (TypeError, ValueError):
        return False
    return True


def _kind_of(dtype: Any) -> str:
    name = type(dtype).__name__
    return {"String": "text", "Object": "text", "Categorical": "categories"}.get(
        name, f"{name} values"
    )
