"""Arrow's arrays as NumPy's, without the pandas that `to_numpy` would load."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np

from eckart.arrays import Array
from eckart.files.layout.numerals import number_in
from eckart.files.readers.reader import texts
from eckart.messages import quoted
from eckart.system.extras import require

pa = require("pyarrow", "parquet")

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


def storage_of(cells: Any) -> Any:
    """What an extension type, such as that of tensors, is stored as."""
    return getattr(cells, "storage", cells)


def holds_lists(kind: Any) -> bool:
    kind = getattr(kind, "storage_type", kind)
    return isinstance(kind, _LISTS) and holds_numbers(kind.value_type)


def is_single(kind: Any) -> bool:
    """Whether these numbers, or lists of them, have single precision at most."""
    kind = getattr(kind, "storage_type", kind)
    return getattr(kind, "value_type", kind) in (pa.float32(), pa.float16())


def _index_entries(schema: Any) -> list[Any]:
    try:
        return list(schema.pandas_metadata["index_columns"])
    except (TypeError, KeyError, ValueError):  # Another program wrote the file.
        return []


def pandas_index(schema: Any) -> list[str]:
    """The fields that hold the levels of a pandas index."""
    return [name for name in _index_entries(schema) if isinstance(name, str)]


def pandas_range(schema: Any, n_rows: int) -> tuple[str, range] | None:
    """The name and the labels of an index that is only described, unless it counts from 0."""
    match _index_entries(schema):
        case [{"name": name, "start": int(start), "stop": int(stop), "step": int(step)}] if step:
            labels = range(start, stop, step)
            if stop == start + n_rows * step and (name or labels != range(n_rows)):
                return str(name or ""), labels
    return None


def with_periods_as_text(batch: Any) -> Any:
    """pandas stores a period as a count of its months, weeks or the like since 1970."""
    for at, field in enumerate(batch.schema):
        if frequency := period_frequency(field):
            pandas, counts = require("pandas", "fields"), storage_of(batch.column(at))
            ordinals = counts.fill_null(pandas.NaT.value).to_numpy()
            periods = pandas.PeriodIndex.from_ordinals(ordinals, freq=frequency)
            cells = pa.array(list(map(str, periods)), mask=periods.isna())
            batch = batch.set_column(at, field.name, cells)
    return batch


def period_frequency(field: Any) -> str | None:
    # The type is an extension's only once pandas has registered it.
    if getattr(field.type, "extension_name", "") == "pandas.period":
        return field.type.freq
    notes = field.metadata or {}
    if notes.get(b"ARROW:extension:name") == b"pandas.period":
        return json.loads(notes[b"ARROW:extension:metadata"])["freq"]
    return None


def as_text(cells: Any) -> Array:
    if pa.types.is_temporal(cells.type) and getattr(cells.type, "unit", "") == "ns":
        cells = cells.cast(pa.string())  # Python's own times stop at microseconds.
    if cells.type in (pa.string(), pa.large_string()) and not cells.null_count:
        return np.array(cells.to_pylist(), object)
    try:
        return texts(cells.to_pylist())
    except (OverflowError, ValueError):  # Python's years run from 1 to 9999.
        if not pa.types.is_temporal(cells.type):
            raise
        return texts(cells.cast(pa.string()).to_pylist())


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
    lists = storage_of(batch.column(field))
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
