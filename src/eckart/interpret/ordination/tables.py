"""What the openers of counts, answers and distances have in common."""

import os
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from eckart.arrays import Array
from eckart.checks import row_weights
from eckart.files.atomic import PathLike
from eckart.files.options import ReadOptions
from eckart.files.table import Table
from eckart.labels import RowLabels, aligned, naming
from eckart.names import Names
from eckart.sources.containers import as_frame
from eckart.sources.dense import Dense
from eckart.sources.frames import frame_block, text_columns


def table_file(data: Any) -> Any:
    """The file, if this is the path of a table with headings. None for a bare matrix too."""
    if not isinstance(data, str | os.PathLike):
        return None
    from eckart.files.formats import format_of
    from eckart.files.stored import rereadable

    stored = rereadable(data)
    return None if format_of(stored).gives_source else stored


def read_numbers(path: PathLike, reading: ReadOptions, **overrides: Any) -> Table:
    """A file's table, read in a method's own way. A bare matrix has only one way."""
    from eckart.files.reading import read_file

    file = table_file(path)
    return read_file(file, replace(reading, **overrides)) if file else read_file(path, reading)


def read_counts(path: PathLike, reading: ReadOptions, columns: Names | None = None) -> Table:
    """A square of counts is no matrix of covariances, even if its rows are named as its columns."""
    chosen = tuple(map(str, columns)) if columns else reading.columns
    return read_numbers(path, reading, columns=chosen, matrix=False, holds="counts")


def read_new(data: Any, columns: Names | None) -> Any:
    """New rows for `transform`. A square of them is still rows, however symmetric."""
    if file := table_file(data):
        return read_counts(file, ReadOptions(), columns)
    return replace(data, is_distances=False) if isinstance(data, Table) else data


def frame_numbers(data: Any) -> tuple[Dense, dict[Hashable, Array]] | None:
    """A frame's numbers, and its other columns; None for anything but a frame.

    A first column of text names the rows, unless an index does.
    """
    if (frame := as_frame(data)) is None:
        return None
    headings, others = text_columns(frame)
    if others and len(others) == len(headings):
        raise ValueError("the table has no column of numbers")
    block = frame_block(frame, tuple(n for n in headings if n not in others) if others else None)
    if others and naming(block.labels) is None and headings[0] in others:
        block.labels = RowLabels.of(others.pop(headings[0]), str(headings[0]))
    return block, others


def chosen_names(file: str, names: Sequence[str], reading: ReadOptions) -> list[str]:
    """The names that the options `columns` and `exclude` leave, ranges included."""
    from eckart.files.layout.columns import Column, Kind
    from eckart.files.layout.roles import ColumnFinder

    finder = ColumnFinder(file, [Column(name, Kind.TEXT) for name in names])
    chosen = range(len(names)) if reading.columns is None else finder.select(reading.columns)
    excluded = finder.select(reading.exclude)
    return [names[at] for at in chosen if at not in excluded]


def fitted_weights(
    weights: Any, supplementary_rows: Any, n_rows: int, labels: RowLabels | None
) -> Array:
    """Each row's weight, which is 0 for a supplementary one."""
    given = aligned(weights, labels, "weights")
    weights = np.ones(n_rows) if weights is None else row_weights(given, n_rows)
    if supplementary_rows is None:
        return weights
    from eckart.interpret.analysis.supplementary import find_rows

    if getattr(getattr(supplementary_rows, "dtype", None), "kind", "") == "b":
        supplementary_rows = aligned(supplementary_rows, labels, "supplementary_rows")
    weights[find_rows(supplementary_rows, n_rows, labels)] = 0
    if not weights.any():
        raise ValueError("every row is supplementary: leave some to be analysed")
    return weights
