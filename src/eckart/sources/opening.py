"""From whatever the user passed to a source. No library is imported to recognise its types."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from operator import methodcaller
from typing import Any, TypeVar, cast

import numpy as np

from eckart.arrays import FLOAT32, FLOAT64, Array, precision_of
from eckart.files.table import Table
from eckart.labels import RowLabels
from eckart.messages import at_row
from eckart.names import Names, column_names, positions_of
from eckart.sources.batches import Batches, lazily, sliced
from eckart.sources.block import Block
from eckart.sources.dense import Dense
from eckart.sources.errors import check_shape, complex_data
from eckart.sources.frames import frame_block, open_frame
from eckart.sources.source import Source
from eckart.system.memory import ALWAYS_THERE, require_memory

S = TypeVar("S", bound=Source)

FRAME_LIBRARIES = {"pandas", "geopandas", "polars", "pyarrow", "narwhals"}
# What `dtype.isbuiltin` is for a type that another library has added to NumPy.
USER_DEFINED = 2
DEVICE_LIBRARIES = {"torch", "cupy", "jax", "jaxlib", "array_api_strict"}


def open_source(data: Any, wanted: Names | None = None) -> Source:
    """Any kind of data as a source. Data with column names gives the `wanted` ones, in order."""
    if type(data) is np.ndarray:
        return Dense(numbers(data))
    if isinstance(data, Source):
        return _with_columns(data, wanted)
    if isinstance(data, str | os.PathLike):
        from eckart.sources.files import open_file

        return open_file(data, wanted)
    libraries = _libraries_of(data)
    if libraries & {"dask", "dask_expr"}:
        from eckart.sources.dask import open_dask

        return open_dask(data, wanted)
    if "anndata" in libraries:
        from eckart.sources.anndata import open_anndata

        return open_anndata(data, wanted)
    if is_frame(data):
        return open_frame(data, wanted)
    if libraries & {"h5py", "zarr"} or isinstance(data, np.memmap):
        return _open_stored(data)
    if hasattr(type(data), "__arrow_c_stream__") and not hasattr(type(data), "__array__"):
        return _open_arrow_stream(data, wanted)
    if _is_batches(data):
        return _open_batches(data, wanted)
    return open_block(data, wanted)


def open_block(data: Any, wanted: Names | None = None) -> Block:
    """Data that lies in memory, or one batch of data that does not."""
    libraries = _libraries_of(data)
    if isinstance(data, Block):
        return _with_columns(data, wanted)
    if isinstance(data, Table):
        return table_block(data, wanted)
    if is_frame(data):
        return frame_block(data, wanted)
    if "scipy" in libraries and hasattr(data, "tocsr"):
        from eckart.sources.sparse import Sparse

        return Sparse.of(data)
    if libraries & DEVICE_LIBRARIES:
        from eckart.sources.device import open_device

        return open_device(data)
    return Dense(numbers(data))


def in_memory(data: Any, wanted: Names | None = None) -> Dense:
    """Any kind of data as one dense block, for the methods that need all of it at hand.

    The values may share the input's memory, keep its type, and hold NaN or infinities:
    see `Block.check_cells`.
    """
    if is_frame(data):
        return frame_block(data, wanted)
    source = open_source(data, wanted)
    if isinstance(source, Dense):
        return source
    size = 16.0 * (source.n_rows or 0) * source.n_columns
    require_memory(size, "holding this data as a dense array", "pass a sample of its rows")
    parts = source.reduce(lambda block: [(block.to_numpy().copy(), block.labels)])
    values, labels = zip(*parts, strict=True)
    joined = None if labels[0] is None else RowLabels.joined(labels)
    return Dense(np.concatenate(values), None, source.columns, joined)


def table_block(table: Table, wanted: Names | None = None) -> Dense:
    values, columns = table.values, table.columns

    def as_table(rows: Array, names: Names | None) -> Table:
        headings = tuple(map(str, column_names(names, rows.shape[1])))
        return replace(table, values=rows, columns=headings, is_matrix=False, remarks=())

    if wanted is not None and wanted != columns:
        return Dense(
            values[:, positions_of(wanted, columns)], None, wanted, table.row_labels, as_table
        )
    block = Dense(numbers(values), None, columns, table.row_labels, as_table)
    block.is_matrix = table.is_matrix
    return block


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
    if hasattr(data, "mask") and isinstance(data, np.ma.MaskedArray) and data.mask.any():
        return np.where(data.mask, precision_of(data.dtype).type(np.nan), data.data)
    try:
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


def _with_columns(source: S, wanted: Names | None) -> S:
    """An open source's wanted columns, in order, if it has names to match."""
    if not (wanted and source.columns) or wanted == source.columns:
        return source
    positions = positions_of(wanted, source.columns)
    if positions == list(range(source.n_columns)):
        return source
    return cast(S, source.mapped(methodcaller("select", positions)))


def _libraries_of(data: Any) -> set[str]:
    return {kind.__module__.partition(".")[0] for kind in type(data).__mro__}


def is_frame(data: Any) -> bool:
    names = {kind.__name__ for kind in type(data).__mro__}
    tabular = names & {"DataFrame", "LazyFrame", "Table", "RecordBatch"}
    return bool(tabular and _libraries_of(data) & FRAME_LIBRARIES)


def _is_batches(data: Any) -> bool:
    if isinstance(data, Sequence):
        first = data[0] if len(data) else None
        return isinstance(first, Source) or len(getattr(first, "shape", ())) == 2
    if hasattr(data, "shape") or hasattr(data, "__array__") or isinstance(data, dict):
        return False
    return callable(data) or isinstance(data, Iterable)


def _open_stored(array: Any) -> Source:
    """An h5py, Zarr or mapped array."""
    check_shape(array.shape)
    if array.dtype.itemsize * array.shape[0] * array.shape[1] <= ALWAYS_THERE:
        return Dense(numbers(array[:]))
    stored_rows = (getattr(array, "chunks", None) or (1,))[0]
    return sliced(lambda rows: Dense(numbers(array[rows])), array.shape, multiple=stored_rows)


def _open_batches(data: Any, wanted: Names | None) -> Batches:
    def read() -> Iterator[Block]:
        columns = wanted
        for batch in data() if callable(data) else data:
            for block in _blocks_of(batch, columns):
                columns = columns or block.columns
                yield block

    if isinstance(data, Sequence):
        counts = [item.n_rows if isinstance(item, Source) else item.shape[0] for item in data]
        n_rows = None if None in counts else sum(cast(list[int], counts))
        return Batches(read, lambda results, _: list(results), n_rows=n_rows, read_cost=0)
    return Batches(read, lazily, rereadable=not isinstance(data, Iterator))


def _blocks_of(batch: Any, wanted: Names | None) -> Iterable[Block]:
    if isinstance(batch, list | tuple) and batch and getattr(batch[0], "ndim", 0) == 2:
        # A PyTorch loader gives [rows] or [rows, targets].
        if any(getattr(item, "ndim", 1) > 1 for item in batch[1:]):
            raise ValueError("each batch holds several matrices: give batches of the rows alone")
        batch = batch[0]
    if isinstance(batch, Source) or "anndata" in _libraries_of(batch):
        source = open_source(batch, wanted)
        return (
            source.blocks()
            if isinstance(source, Batches)
            else [source if isinstance(source, Block) else in_memory(source)]
        )
    return [open_block(batch, wanted)]


def _open_arrow_stream(data: Any, wanted: Names | None) -> Batches:
    """A query, such as DuckDB's, is run again for each pass. A reader can be read only once."""
    import pyarrow as pa

    def read() -> Iterator[Block]:
        return (frame_block(batch, wanted) for batch in pa.RecordBatchReader.from_stream(data))

    return Batches(
        read,
        lambda results, _: pa.concat_tables(results),
        rereadable=not isinstance(data, pa.RecordBatchReader | Iterator),
    )
