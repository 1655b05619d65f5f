"""Data in memory as one block, whatever holds it. No library is imported to recognise its types."""

import os
from dataclasses import replace
from operator import methodcaller
from typing import Any, TypeVar, cast

import numpy as np

from eckart.arrays import FLOAT32, FLOAT64, Array, precision_of
from eckart.device_arrays import device_library
from eckart.files.table import Table
from eckart.messages import at_row
from eckart.names import Names, column_names, positions_of
from eckart.sources.block import Block
from eckart.sources.dense import Dense, RoundedIntegers
from eckart.sources.errors import check_shape, complex_data
from eckart.sources.frames import frame_block
from eckart.sources.source import Source
from eckart.system.extras import require

S = TypeVar("S", bound=Source)

FRAME_LIBRARIES = {"pandas", "geopandas", "polars", "pyarrow", "narwhals"}
# What `dtype.isbuiltin` is for a type that another library has added to NumPy.
USER_DEFINED = 2


def open_block(data: Any, wanted: Names | None = None) -> Block:
    """Data that lies in memory, or one batch of data that does not."""
    libraries = libraries_of(data)
    if isinstance(data, Block):
        return with_columns(data, wanted)
    if isinstance(data, Table):
        return table_block(data, wanted)
    if is_frame(data):
        return frame_block(data, wanted)
    if "scipy" in libraries and hasattr(data, "tocsr"):
        from eckart.sources.sparse import Sparse

        return Sparse.of(data)
    if device_library(data):
        from eckart.sources.device import open_device

        return open_device(data)
    return Dense(numbers(data))


def table_block(table: Table, wanted: Names | None = None) -> Dense:
    table.refuse_distances()
    values = table.values
    columns: Names = table.columns

    def as_table(rows: Array, names: Names | None) -> Table:
        headings = tuple(map(str, column_names(names, rows.shape[1])))
        return replace(table, values=rows, columns=headings, is_matrix=False, remarks=(), lost=None)

    # A table that was made of another by dropping columns has no use for its digits.
    lost = None if table.lost is None or table.lost.shape != values.shape else table.lost
    is_matrix = table.is_matrix
    if wanted is not None and wanted != columns:
        positions, columns, is_matrix = positions_of(wanted, columns), wanted, False
        values, lost = values[:, positions], None if lost is None else lost[:, positions]
    block = Dense(numbers(values) if columns else values, None, columns, table.row_labels, as_table)
    block.is_matrix = is_matrix
    return block if lost is None else RoundedIntegers.of(block, lost)


def numbers(data: Any) -> Array:
    """A 2-D array of real numbers, with NaN in masked cells."""
    if isinstance(data, dict):
        raise ValueError("a dict is not a table: make a frame of it, with pandas.DataFrame(data)")
    if type(data) is not np.ndarray:
        data = _unmasked(data)
    check_shape(data.shape)
    if data.dtype.isbuiltin == USER_DEFINED and np.can_cast(data.dtype, FLOAT32):
        # bfloat16 and its kin.
        data = data.astype(FLOAT32)
    if data.dtype.kind in "fiub":
        return data if data.dtype.itemsize <= 8 else data.astype(FLOAT64)
    if data.dtype.kind == "c":
        raise complex_data()
    if data.dtype.kind in "mMV":
        raise ValueError(f"the data holds {data.dtype} values, not numbers: convert them first")
    try:
        return data.astype(FLOAT64)
    except ValueError:
        (row, column), cell = next(item for item in np.ndenumerate(data) if _is_text(item[1]))
        raise ValueError(
            f"column {column} holds the text {str(cell)!r} {at_row(row)}, not a number: "
            "leave the column out, or convert it to numbers"
        ) from None


def _unmasked(data: Any) -> Array:
    try:
        # What is no masked array may still give one, as a netCDF variable does.
        data = np.asanyarray(data)
        if hasattr(data, "mask") and isinstance(data, np.ma.MaskedArray) and data.mask.any():
            return np.where(data.mask, precision_of(data.dtype).type(np.nan), data.data)
        array = np.asarray(data)
        is_column_of_vectors = (
            array.dtype == object and array.ndim == 1 and np.ndim(array[:1].tolist()) == 2
        )
        return np.stack(array.tolist()) if is_column_of_vectors else array
    except ValueError:
        raise ValueError("the rows differ in length: give every row the same columns") from None


def _is_text(cell: Any) -> bool:
    try:
        np.array([cell], object).astype(FLOAT64).item()
    except ValueError:
        return True
    return False


def with_columns(source: S, wanted: Names | None) -> S:
    """An open source's wanted columns, in order, if it has names to match."""
    if not (wanted and source.columns) or wanted == source.columns:
        return source
    positions = positions_of(wanted, source.columns)
    if positions == list(range(source.n_columns)):
        return source
    return cast(S, source.mapped(methodcaller("select", positions)))


def libraries_of(data: Any) -> set[str]:
    return {kind.__module__.partition(".")[0] for kind in type(data).__mro__}


def is_frame(data: Any) -> bool:
    names = {kind.__name__ for kind in type(data).__mro__}
    tabular = names & {"DataFrame", "LazyFrame", "Table", "RecordBatch"}
    return bool(tabular and libraries_of(data) & FRAME_LIBRARIES)


def is_paths(data: Any) -> bool:
    """Whether it is a list of paths."""
    is_list = isinstance(data, list | tuple) and len(data) > 0
    return is_list and all(isinstance(item, str | os.PathLike) for item in data)


def is_arrow_stream(data: Any) -> bool:
    """A column offers a stream too, but is also an array."""
    return hasattr(type(data), "__arrow_c_stream__") and not hasattr(type(data), "__array__")


def as_frame(data: Any) -> Any:
    """A frame as it is, or an Arrow stream read into a table. None for anything else."""
    if is_frame(data):
        return data
    if not is_arrow_stream(data):
        return None
    return require("pyarrow", "parquet").RecordBatchReader.from_stream(data).read_all()
