"""Parquet, written a row group for each batch."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from eckart.arrays import Array
from eckart.files.writers.columns import Columns, has_gaps, is_text
from eckart.system.extras import require

pa, pq = require("pyarrow", "parquet"), require("pyarrow.parquet", "parquet")


def write_parquet(path: Path, batches: Iterator[Columns]) -> None:
    tables = map(_arrow_table, batches)
    first = next(tables)
    # Scores never repeat, so a dictionary of them would only take time.
    texts = [field.name for field in first.schema if field.type == pa.large_string()]
    with path.open("wb") as file, pq.ParquetWriter(file, first.schema, use_dictionary=texts) as out:
        for table in chain([first], tables):
            out.write_table(table if table.schema == first.schema else table.cast(first.schema))


def _arrow_table(batch: Columns) -> Any:
    names = [name or "label" for name in batch.names]
    return pa.Table.from_arrays([_arrow_array(cells) for cells in batch.arrays], names)


def _arrow_array(cells: Array) -> Any:
    """NaN and None become null. `pyarrow.array` does the same, but first imports pandas."""
    if is_text(cells):
        encoded = [(cell or "").encode() for cell in cells.tolist()]
        kind, known = pa.large_string(), cells != None  # noqa: E711
        contents = [np.cumsum([0, *map(len, encoded)], dtype=np.int64), b"".join(encoded)]
    else:
        kind, known = pa.from_numpy_dtype(cells.dtype), cells == cells
        known = np.ma.filled(known, False) if has_gaps(cells) else known
        contents = [_bits(cells) if cells.dtype == bool else np.ascontiguousarray(cells)]
    return pa.Array.from_buffers(kind, len(cells), [*map(pa.py_buffer, [_bits(known), *contents])])


def _bits(flags: Array) -> Array:
    return np.packbits(flags, bitorder="little")
