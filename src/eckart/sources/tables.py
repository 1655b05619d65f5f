"""The one way in for a method that needs all of a table's rows in memory: `open_rows`."""

import os
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from eckart.arrays import FLOAT64, Array
from eckart.checks import check_missing
from eckart.files.options import ReadOptions
from eckart.files.table import Table
from eckart.labels import naming
from eckart.messages import argument, listed, log
from eckart.names import column_names, find_columns, one_or_many, positions_of
from eckart.scatter import Moments
from eckart.sources.containers import as_frame, is_paths, table_block
from eckart.sources.dense import Dense
from eckart.sources.errors import no_rows, no_rows_to_weigh
from eckart.sources.frames import row_labels, text_columns
from eckart.sources.matrices import matrix_moments
from eckart.sources.opening import in_memory, open_source
from eckart.sources.rows import Origin, Rows, looks_numeric
from eckart.sources.source import Source

__all__ = ["Origin", "Rows", "including", "open_rows", "open_rows_or_matrix"]


def open_rows(
    data: Any,
    *,
    weights: Any = None,
    missing: str = "refuse",
    interpret: bool = False,
    columns: Any = None,
    meta: Any = None,
    keep: Sequence[str] = (),
    advice: str = "",
) -> Rows:
    """The rows of any kind of data.

    Args:
        interpret: choose a frame's variables as a file's are chosen, and give them in float64.
            Otherwise every column of a frame must hold numbers, which keep their type.
        columns: the variables, by name or position, in place of those that the rules would choose.
        meta: a sample sheet, as a frame or a file's path. AnnData's `obs` is one.
        keep: columns that have a role of their own, so that a file need have no others.
        advice: see `Rows`.
    """
    rows = open_rows_or_matrix(
        data,
        weights=weights,
        missing=missing,
        interpret=interpret,
        columns=columns,
        meta=meta,
        keep=keep,
    )[0]
    if isinstance(rows, Moments):
        raise ValueError("this needs the rows themselves, not a summary or a matrix of them")
    return replace(rows, advice=advice) if advice else rows


def open_rows_or_matrix(
    data: Any,
    *,
    weights: Any = None,
    missing: str = "refuse",
    interpret: bool = False,
    columns: Any = None,
    meta: Any = None,
    keep: Sequence[str] = (),
) -> tuple[Rows | Moments, Origin]:
    """As `open_rows`, for a method that also takes a summary, or a file that holds a matrix."""
    check_missing(missing)
    if isinstance(data, str | os.PathLike) or is_paths(data):
        data, columns = _opened(data, columns, weights, keep if meta is None else ())
    if isinstance(data, Moments):
        summary, origin = data, Origin()
    else:
        rows = _from_any(data, interpret, chosen=columns is not None, keep=keep)
        if not rows.block.n_rows:
            raise no_rows()
        if not rows.block.is_matrix:
            rows = rows if meta is None else rows.with_meta(meta)
            rows = rows if columns is None else _with_variables(rows, columns)
            if interpret and rows.block.values.dtype != FLOAT64:
                rows = rows.with_values(rows.values, rows.columns)
            rows = replace(rows, missing=missing).weighed(weights)
            return rows, rows.origin
        summary = matrix_moments(rows.block, None, None, None)
        origin = Origin(rows.origin.name, reader_remarks=rows.origin.reader_remarks)
    if columns is not None:
        names = column_names(summary.columns, len(summary.mean))
        summary = summary.select([names.index(n) for n in find_columns(columns, names, "columns")])
    if weights is not None:
        raise no_rows_to_weigh()
    if meta is not None:
        raise ValueError(f"{argument('meta')} is joined to rows, and a matrix has none")
    return summary, origin


def including(columns: Any, name: Any) -> Any:
    """A choice of columns with one more, if `name` is a name. None leaves it to the reader."""
    if columns is None or not isinstance(name, str):
        return columns
    return f"{columns},{name}" if isinstance(columns, str) else [*one_or_many(columns), name]


def _opened(path: Any, columns: Any, weights: Any, keep: Sequence[str]) -> tuple[Any, Any]:
    """A file's table, and the `columns` that are yet to be chosen from it."""
    from eckart.files.cells.limits import refuse_many_cells
    from eckart.files.formats import format_of
    from eckart.files.reading import read_file
    from eckart.files.stored import rereadable

    stored = rereadable(path)
    if format_of(stored).gives_source:
        # Left to its source, a bare matrix keeps its columns nameless.
        source = open_source(stored)
        if "layer" in format_of(stored).options:
            refuse_many_cells(stored, source)
        return source, columns
    if columns is None or not all(isinstance(name, str) for name in one_or_many(columns)):
        return read_file(stored, ReadOptions(keep=keep)), columns
    return read_file(stored, ReadOptions(columns=including(columns, weights), keep=keep)), None


def _with_variables(rows: Rows, columns: Any) -> Rows:
    """These columns as the numbers, in this order, and the rest beside them."""
    chosen = find_columns(columns, rows.headings, "columns")
    if text := [name for name in chosen if name not in rows.names]:
        raise ValueError(f"{argument('columns')} names {listed(text)}, which hold no numbers")
    rows = rows.without(name for name in rows.names if name not in chosen)
    if chosen != rows.names:
        rows = rows.with_values(rows.block.values[:, positions_of(chosen, rows.names)], chosen)
    return replace(rows, unreported=())


def _from_any(data: Any, interpret: bool, *, chosen: bool, keep: Sequence[str]) -> Rows:
    if isinstance(data, Rows):
        return data
    if isinstance(data, Table):
        return _from_table(data)
    frame = as_frame(data) if interpret or chosen else None
    if frame is None:
        return _from_memory(data, interpret or chosen)
    return _from_frame(frame, chosen, keep)


def _from_table(table: Table) -> Rows:
    others: dict[Hashable, Array] = {
        name: np.array(cells) for name, cells in table.others.items() if name not in table.columns
    }
    block = table_block(table)
    origin = Origin(
        table.name, block.labels and block.labels.copy(), others, table.remarks, table.meta
    )
    origin = replace(origin, descriptions=table.descriptions, value_labels=table.value_labels)
    return Rows(block, origin, (*table.columns, *others), block.dtype)


def _from_frame(frame: Any, chosen: bool, keep: Sequence[str]) -> Rows:
    """A frame's variables and labels, by the rules for a file, unless the caller has `chosen`."""
    from eckart.files.in_memory import judge_columns

    headings, others = text_columns(frame)
    numeric = tuple(name for name in headings if name not in others)
    if others and not numeric:
        block = Dense(np.empty((len(others[headings[0]]), 0)), None, numeric, row_labels(frame))
    else:
        block = in_memory(frame, numeric if others else None)
    if not block.n_rows:
        raise no_rows()
    if block.n_columns != len(numeric):
        # A column of vectors has become many, which the rules for a table's columns do not suit.
        return Rows(block, Origin("", naming(block.labels), others), (), block.dtype, tuple(others))
    found = judge_columns(
        headings, block.values, others, naming(block.labels), labels_only=chosen, keep=keep
    )
    for each in found.remarks:
        log(each)
    if found.matrix is not None:
        return _from_table(replace(found.matrix, name="", remarks=found.remarks))
    labels = found.row_labels and found.row_labels.copy()
    naming_rows = () if labels is None else labels.headings
    unreported = tuple(
        name for name in others if str(name) not in naming_rows or looks_numeric(others[name])
    )
    origin = Origin("", labels, others, found.remarks)
    return Rows(block, origin, headings, block.dtype, unreported).without(found.left_out)


def _from_memory(data: Any, interpret: bool) -> Rows:
    if hasattr(type(data), "obs_names"):
        data = open_source(data)
    obs = data.others if interpret and isinstance(data, Source) else {}
    block = in_memory(data)
    sheet: Any = {
        f"{n} (meta)" if n in (block.columns or ()) else n: cells for n, cells in obs.items()
    }
    headings = (*column_names(block.columns, block.n_columns), *sheet) if sheet else ()
    labels = naming(block.labels)
    origin = Origin("", labels and labels.copy(), sheet, meta=tuple(sheet))
    return Rows(block, origin, headings, block.dtype)
