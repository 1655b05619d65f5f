"""pandas, polars and Arrow frames, with their labels."""

from collections import Counter
from typing import Any

import numpy as np

from eckart.arrays import FLOAT64, Array
from eckart.labels import RowLabels
from eckart.names import Names, column_names, positions_of
from eckart.sources.batches import BLOCK_VALUES, sliced, stacked
from eckart.sources.block import OutputWrapper
from eckart.sources.dense import TALL, Dense
from eckart.sources.errors import check_shape
from eckart.sources.source import Source


def open_frame(data: Any, wanted: Names | None) -> Source:
    """A frame's numbers: in place where they lie as one array, and in slices if they are many."""
    rows = _Rows(data, wanted)
    n_rows, n_columns = rows.shape
    large = n_rows * n_columns > 4 * BLOCK_VALUES and n_rows >= TALL * n_columns
    if not large or np.may_share_memory(rows.values(slice(2)), rows.values(slice(2))):
        return rows.whole()
    return sliced(
        lambda part: Dense(
            rows.values(part), None, rows.columns, rows.labels and rows.labels[part]
        ),
        rows.shape,
        lambda results, names: rows.wrap_output(stacked(results, names), names),
    )


def frame_block(data: Any, wanted: Names | None) -> Dense:
    return _Rows(data, wanted).whole()


class _Rows:
    """The wanted columns of a frame, checked to hold numbers."""

    def __init__(self, data: Any, wanted: Names | None) -> None:
        self.index = getattr(data, "index", None) if hasattr(data, "iloc") else None
        self.labels = None if self.index is None else RowLabels.of(self.index)
        self.native = data
        self.frame: Any = _neutral(data) if self.index is None else None
        self.columns = tuple(data.columns.tolist() if self.frame is None else self.frame.columns)
        if len(set(self.columns)) < len(self.columns):
            twice = next(name for name, count in Counter(self.columns).items() if count > 1)
            raise ValueError(f"two columns are named {twice!r}: give each its own name")
        if wanted is not None and wanted != self.columns:
            positions = positions_of(wanted, self.columns)
            self.columns = wanted
            if self.frame is None:
                self.native = data.iloc[:, positions]
            else:
                self.frame = self.frame[:, positions]
        self.shape = len(data if self.frame is None else self.frame), len(self.columns)
        check_shape(self.shape)
        # pandas hands over plain numbers far faster than a column at a time.
        types = set(self.native.dtypes.tolist()) if self.frame is None else {None}
        self.plain = None
        if all(isinstance(dtype, np.dtype) and dtype.kind in "fiub" for dtype in types):
            self.plain = np.result_type(*types)
        else:
            self.frame = _numeric(self._by_position(), self.columns)

    def _by_position(self) -> Any:
        if self.frame is not None:
            return self.frame
        return _neutral(self.native.set_axis([str(j) for j in range(self.shape[1])], axis=1))

    def values(self, part: slice | None = None) -> Array:
        if self.frame is None:
            return (self.native if part is None else self.native.iloc[part]).to_numpy(self.plain)
        frame = self.frame if part is None else self.frame[part]
        if self.index is None:
            return frame.to_numpy()
        # Unless told the type, pandas gives Python objects for columns that Arrow holds.
        return frame.to_native().to_numpy(str(frame.schema.dtypes()[0]).lower(), na_value=np.nan)

    def whole(self) -> Dense:
        return Dense(self.values(), None, self.columns, self.labels, self.wrap_output)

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


def _neutral(data: Any) -> Any:
    import narwhals.stable.v2 as nw

    if type(data).__name__ == "RecordBatch":
        return nw.from_arrow(data, backend="pyarrow")
    frame = nw.from_native(data)
    return frame.collect() if isinstance(frame, nw.LazyFrame) else frame


def _numeric(frame: Any, columns: Names) -> Any:
    """The frame with every column in one type of float, so that nulls become NaN."""
    import narwhals.stable.v2 as nw

    types = frame.schema.dtypes()
    for j, dtype in enumerate(types):
        if not (dtype.is_numeric() or dtype == nw.Boolean or _holds_numbers(frame[:, j])):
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
        return _neutral(type(table).from_arrays(floats, table.column_names))
    return frame.select(nw.all().cast(nw.Float64))


def _holds_numbers(column: Any) -> bool:
    """Whether a column of Python objects, or of nothing but nulls, can be read as numbers."""
    import narwhals.stable.v2 as nw

    if column.dtype not in (nw.Object, nw.Unknown):
        return False
    try:
        np.asarray(column.drop_nulls().to_list(), FLOAT64)
    except (TypeError, ValueError):
        return False
    return True


def _kind_of(dtype: Any) -> str:
    name = type(dtype).__name__
    return {"String": "text", "Object": "text", "Categorical": "categories"}.get(
        name, f"{name} values"
    )
