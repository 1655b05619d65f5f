"""Arrow's arrays as NumPy's, without the pandas that `to_numpy` would load."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from eckart.arrays import Array
from eckart.files.layout.numerals import number_in
from eckart.files.readers.reader import texts
from eckart.messages import quoted

_LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)


@dataclass
class BadCell(Exception):
    row: int
    column: str
    fault: str


def is_plain(kind: Any) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind)


def holds_numbers(kind: Any) -> bool:
    return is_plain(kind) or pa.types.is_decimal(kind)


def holds_lists(kind: Any) -> bool:
    kind = getattr(kind, "storage_type", kind)
    return isinstance(kind, _LISTS) and holds_numbers(kind.value_type)


def is_single(kind: Any) -> bool:
    """Whether these numbers, or lists of them, have single precision at most."""
    return getattr(kind, "value_type", kind) in (pa.float32(), pa.float16())


def pandas_index(schema: Any) -> list[str]:
    try:
        return [name for name in schema.pandas_metadata["index_columns"] if isinstance(name, str)]
    except (TypeError, KeyError, ValueError):  # Another program wrote the file.
        return []


def as_text(cells: Any) -> Array:
    if pa.types.is_temporal(cells.type) and getattr(cells.type, "unit", "") == "ns":
        cells = cells.cast(pa.string())  # Python's own times stop at microseconds.
    if cells.type in (pa.string(), pa.large_string()) and not cells.null_count:
        return np.array(cells.to_pylist(), object)
    return texts(cells.to_pylist())


def as_numbers(cells: Any, dtype: np.dtype[Any] | None = None) -> Array:
    """With NaN for null. Integers without a null among them stay integers."""
    if not is_plain(cells.type) or cells.type == pa.float16():
        cells = cells.cast(pa.float64())
    tensor = pa.RecordBatch.from_arrays([cells], ["x"]).to_tensor(null_to_nan=cells.null_count > 0)
    return np.asarray(tensor.to_numpy()[:, 0], dtype)


def block(batch: Any, dtype: np.dtype[Any]) -> Array:
    """Columns side by side. Those of text must spell numbers."""
    kind, *others = set(batch.schema.types)
    if not others and is_plain(kind) and kind != pa.float16():
        tensor = batch.to_tensor(null_to_nan=True, row_major=False)
        return tensor.to_numpy().astype(dtype, copy=False)
    values = np.empty((batch.num_rows, batch.num_columns), dtype, order="F")
    for at, (name, cells) in enumerate(zip(batch.schema.names, batch.columns, strict=True)):
        if holds_numbers(cells.type) or pa.types.is_boolean(cells.type):
            values[:, at] = as_numbers(cells, dtype)
            continue
        text = as_text(cells)
        numbers = [None if "," in cell else number_in(cell, ".") for cell in text]
        if None in numbers:
            row = numbers.index(None)
            raise BadCell(row, name, f"{quoted(text[row])} is not a number; leave the column out")
        values[:, at] = numbers
    return values


def list_block(batch: Any, field: str, width: int, dtype: np.dtype[Any]) -> Array:
    """Lists as rows. A null list is a row of missing cells."""
    lists = batch.column(field)
    lists = getattr(lists, "storage", lists)
    if not holds_lists(lists.type):
        raise BadCell(0, field, "it holds no list of numbers, as it does in the other files")
    lengths = as_numbers(lists.value_lengths(), np.dtype(float))
    known = ~np.isnan(lengths)
    if len(odd := np.flatnonzero(known & (lengths != width))):
        fault = f"the list has {lengths[odd[0]]:,.0f} numbers where the first has {width:,}"
        raise BadCell(odd[0], field, f"{fault}; mend it, or make it null")
    flat = lists.flatten()
    # Embeddings have no nulls, and are then used where they lie.
    is_ready = is_plain(flat.type) and not flat.null_count
    rows = np.asarray(np.from_dlpack(flat) if is_ready else as_numbers(flat), dtype).reshape(
        -1, width
    )
    if known.all():
        return rows
    values = np.full((len(lists), width), np.nan, dtype)
    values[known] = rows
    return values
