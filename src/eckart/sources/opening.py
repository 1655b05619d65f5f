"""From whatever the user passed to a source."""

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, cast

import numpy as np

from eckart.labels import RowLabels
from eckart.names import Names
from eckart.sources.batches import Batches, lazily, sliced
from eckart.sources.block import Block, joined_covariates
from eckart.sources.containers import (
    is_arrow_stream,
    is_frame,
    is_paths,
    libraries_of,
    numbers,
    open_block,
    with_columns,
)
from eckart.sources.dense import Dense
from eckart.sources.errors import check_shape
from eckart.sources.frames import frame_block, open_frame
from eckart.sources.source import Source
from eckart.system.extras import require
from eckart.system.memory import ALWAYS_THERE, require_memory


def open_source(data: Any, wanted: Names | None = None, layer: str | None = None) -> Source:
    """Any kind of data as a source. Data with column names gives the `wanted` ones, in order.

    AnnData, and a file that has layers, give the `layer` in place of X.
    """
    if type(data) is np.ndarray:
        return Dense(numbers(data))
    if isinstance(data, Source):
        return with_columns(data, wanted)
    if isinstance(data, str | os.PathLike) or is_paths(data):
        from eckart.sources.files import open_file

        return open_file(data, wanted, layer=layer_if_any(data, layer))
    libraries = libraries_of(data)
    if libraries & {"dask", "dask_expr"}:
        from eckart.sources.dask import open_dask

        return open_dask(data, wanted)
    if "anndata" in libraries:
        from eckart.sources.anndata import open_anndata

        return open_anndata(data, wanted, layer)
    if is_frame(data):
        return open_frame(data, wanted)
    if libraries & {"h5py", "netCDF4", "zarr"} or isinstance(data, np.memmap):
        return _open_stored(data)
    if is_arrow_stream(data):
        return _open_arrow_stream(data, wanted)
    if _is_batches(data):
        return _open_batches(data, wanted, layer)
    return open_block(data, wanted)


def layer_if_any(path: Any, layer: str | None) -> str | None:
    """A model's layer, if the file is of a format that has layers."""
    from eckart.files.formats import format_of
    from eckart.files.stored import rereadable

    if not layer:
        return None
    # A pipe must not be read to find out.
    is_there = not is_paths(path) and os.path.exists(path)
    is_pipe = path == "-" or (is_there and not (os.path.isfile(path) or os.path.isdir(path)))
    has_layers = not is_pipe and "layer" in format_of(rereadable(path)).options
    return layer if has_layers else None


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
    parts = source.reduce(lambda block: [(block.to_numpy().copy(), block.labels, block.covariates)])
    values, labels, covariates = zip(*parts, strict=True)
    joined = None if labels[0] is None else RowLabels.joined(labels)
    block = Dense(np.concatenate(values), None, source.columns, joined)
    block.layer = source.layer
    return block.with_covariates(joined_covariates(covariates))


def _is_batches(data: Any) -> bool:
    if isinstance(data, Sequence):
        first = data[0] if len(data) else None
        return isinstance(first, Source) or len(getattr(first, "shape", ())) == 2
    if hasattr(data, "shape") or hasattr(data, "__array__") or isinstance(data, dict):
        return False
    return callable(data) or isinstance(data, Iterable)


def _open_stored(array: Any) -> Source:
    """An h5py, netCDF, Zarr or mapped array."""
    check_shape(array.shape)
    if array.dtype.itemsize * array.shape[0] * array.shape[1] <= ALWAYS_THERE:
        return Dense(numbers(array[:]))
    stored_rows = (getattr(array, "chunks", None) or (1,))[0]
    return sliced(lambda rows: Dense(numbers(array[rows])), array.shape, multiple=stored_rows)


def _open_batches(data: Any, wanted: Names | None, layer: str | None) -> Batches:
    def read() -> Iterator[Block]:
        columns = wanted
        for batch in data() if callable(data) else data:
            for block in _blocks_of(batch, columns, layer):
                columns = columns or block.columns
                yield block

    if isinstance(data, Sequence):
        counts = [item.n_rows if isinstance(item, Source) else item.shape[0] for item in data]
        n_rows = None if None in counts else sum(cast(list[int], counts))
        return Batches(read, lambda results, _: list(results), n_rows=n_rows, read_cost=0)
    return Batches(read, lazily, rereadable=not isinstance(data, Iterator))


def _blocks_of(batch: Any, wanted: Names | None, layer: str | None) -> Iterable[Block]:
    if isinstance(batch, list | tuple) and batch and getattr(batch[0], "ndim", 0) == 2:
        # A PyTorch loader gives [rows] or [rows, targets].
        if any(getattr(item, "ndim", 1) > 1 for item in batch[1:]):
            raise ValueError("each batch holds several matrices: give batches of the rows alone")
        batch = batch[0]
    if isinstance(batch, Source) or "anndata" in libraries_of(batch):
        source = open_source(batch, wanted, layer)
        return (
            source.blocks()
            if isinstance(source, Batches)
            else [source if isinstance(source, Block) else in_memory(source)]
        )
    return [open_block(batch, wanted)]


def _open_arrow_stream(data: Any, wanted: Names | None) -> Batches:
    """A query, such as DuckDB's, is run again for each pass. A reader can be read only once."""
    pa = require("pyarrow", "parquet")

    def read() -> Iterator[Block]:
        return (frame_block(batch, wanted) for batch in pa.RecordBatchReader.from_stream(data))

    return Batches(
        read,
        lambda results, _: pa.concat_tables(results),
        rereadable=not isinstance(data, pa.RecordBatchReader | Iterator),
    )
