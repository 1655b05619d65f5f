"""A matrix of distances: square, one triangle or condensed, from any kind of data."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from eckart.arrays import FLOAT64, Array
from eckart.files.atomic import PathLike
from eckart.files.options import ReadOptions
from eckart.files.table import Table
from eckart.interpret.ordination.cells import cell_name, refuse_negative
from eckart.interpret.ordination.tables import chosen_names, frame_numbers, table_file
from eckart.labels import RowLabels, naming
from eckart.messages import Remark, for_caller, listed
from eckart.names import Names, column_names
from eckart.sources.containers import numbers
from eckart.sources.dense import Dense
from eckart.sources.opening import in_memory
from eckart.system.memory import require_memory
from eckart.variants.kernel.matrix import Triangle

# Distances are printed rounded, and are often computed in single precision.
ASYMMETRY = 1e-5
# What the reader says of a triangle's blanks and of the rows' names is no news here.
_EXPECTED = ("missing-cells", "empty-columns", "empty-rows-skipped", "no-header")


def read_distances(path: PathLike, reading: ReadOptions) -> Table:
    """The square of a file, with the rows that `columns` and `exclude` choose."""
    from eckart.files.reading import open_table, read_file

    codes = reading.na or "none"
    every = replace(
        reading, holds="distances", matrix=True, columns=":", exclude=reading.label, na=codes
    )
    if file := table_file(path):
        table = open_table(file, every).read(unsaid=_EXPECTED)
    else:
        table = read_file(path, reading)
    block = _as_square(Dense(numbers(table.values), None, table.columns, table.row_labels))
    names = list(map(str, column_names(block.columns, block.n_rows)))
    place = {name: at for at, name in enumerate(names)}
    chosen = [place[name] for name in chosen_names(table.name, names, reading)]
    is_same = table.labels is not None and table.labels.tolist() == names
    return replace(
        table,
        values=block.values[np.ix_(chosen, chosen)],
        columns=tuple(names[at] for at in chosen),
        labels=np.array(names, object)[chosen],
        label_columns=(),
        others={name: cells[chosen] for name, cells in table.others.items()} if is_same else {},
    )


def open_distances(data: Any) -> tuple[Dense, str, tuple[Remark, ...]]:
    """A square whose rows are in the order of its columns; the file's name; what was skipped."""
    if file := table_file(data):
        data = read_distances(file, ReadOptions())
    if isinstance(data, Table):
        block = Dense(numbers(data.values), None, data.columns, data.row_labels)
        return _as_square(block), data.name, data.remarks
    if hasattr(data, "condensed_form"):  # scikit-bio's DistanceMatrix
        ids = tuple(data.ids)
        return Dense(data.redundant_form(), None, ids, RowLabels.of(np.array(ids, object))), "", ()
    if hasattr(data, "tocsr"):
        raise ValueError("a sparse matrix lacks most of the distances: give them all, as an array")
    if type(data) is not np.ndarray and (frame := frame_numbers(data)) is not None:
        return _as_square(frame[0]), "", ()
    if isinstance(data, list | tuple) and data and np.ndim(data[0]) == 1:
        data = _padded(data)
    if not isinstance(data, str) and np.ndim(data) == 1:
        return Dense(_from_condensed(numbers(np.asarray(data)[None])[0])), "", ()
    return _as_square(in_memory(data)), "", ()


def inner_products(block: Dense, weights: Array) -> tuple[Triangle, Array]:
    """-d²/2 among the rows that have a weight, and from each of the other rows to those.

    Once centred, these are the inner products of points that have the distances d (Gower).
    """
    size, fitted = block.n_rows, weights > 0
    job, cure = f"the distances of {size:,} rows", "analyse a sample of them"
    require_memory(4.4 * size**2, job, cure)
    # A symmetric matrix is its own transpose, and a frame's lies in memory as that.
    values = block.values.T if block.values.flags.f_contiguous else block.values
    if fitted.all() and (matrix := _if_sound(values, weights)):
        return matrix, np.empty((0, size))
    require_memory(40.0 * size**2, job, cure)
    values = _mended(block)[:, fitted]
    if not values.max() < 1e145 or not (matrix := _if_sound(values[fitted], weights[fitted])):
        raise ValueError("the distances are too large to square: divide them by a power of ten")
    return matrix, values[~fitted] ** 2 / -2


@np.errstate(all="ignore")
def _if_sound(values: Array, weights: Array) -> Triangle | None:
    """One pass that squares the cells, and sees if they are symmetric, finite and not negative.

    Reading a matrix across is slow. So a tile is compared with its mirror image through their
    products with one vector of irregular numbers.
    """
    probe = 2 + np.sin(np.arange(len(values), dtype=float) ** 2)

    def tile(columns: slice, rows: slice) -> Array:
        cells = np.array(values[rows, columns], FLOAT64)
        own, mirrored = cells @ probe[columns], probe[columns] @ values[columns, rows]
        is_sound = cells.min() >= 0 and (abs(own - mirrored) <= 1e-12 * own).all()
        cells *= cells
        cells *= -0.5 if is_sound else np.nan
        return cells

    matrix = Triangle(lambda columns: partial(tile, columns), len(values), True, FLOAT64, weights)
    return matrix if matrix.means.min() > -1e290 and not values.diagonal().any() else None


def _mended(block: Dense) -> Array:
    """The matrix with an empty triangle filled in, and rounding evened out. Faults are refused."""
    block.check_cells(allow_missing=True)
    values = np.array(block.values, np.float64)
    diagonal, largest = np.nan_to_num(values.diagonal()), np.fmax.reduce(values, None, initial=0)
    if (wrong := np.flatnonzero(abs(diagonal) > 1e-6 * largest)).size:
        raise ValueError(
            f"the cell {cell_name(block, wrong[0], wrong[0])} is {diagonal[wrong[0]]:g}, but a "
            "row's distance to itself is 0: if these are similarities, turn them into distances"
        )
    np.fill_diagonal(values, 0)
    values[(values < 0) & (values > -1e-7 * largest)] = 0
    refuse_negative(block, values, "distance")
    above = ~np.tri(len(values), dtype=bool)
    for half in above, above.T:
        if not np.nan_to_num(values[half]).any():
            values[half] = values.T[half]
            break
    values = np.where(np.isnan(values), values.T, values)
    for row, column in np.argwhere(np.isnan(values))[:1]:
        raise ValueError(
            f"the distance {cell_name(block, row, column)} is missing: fill it in, or leave out "
            "one of the two"
        )
    differs = abs(values - values.T) > ASYMMETRY * np.maximum(values, 0.01 * largest)
    for row, column in np.argwhere(differs)[:1]:
        raise ValueError(
            f"the distances are not symmetric: {values[row, column]:g} "
            f"{cell_name(block, row, column)}, but {values[column, row]:g} the other way. Correct "
            "it, or average the two directions"
            + for_caller(python=", as in (d + d.T) / 2", command="")
        )
    return values / 2 + values.T / 2


def _as_square(block: Dense) -> Dense:
    """Rows and columns are matched by name where they share names, and otherwise by position."""
    labels, columns, values = naming(block.labels), block.columns, block.values
    if labels is None and columns and block.n_columns == block.n_rows + 1 and values[0, 0] != 0:
        # The rows are named by numbers, which stand in the first column.
        names = np.array([f"{number:.15g}" for number in values[:, 0].tolist()], object)
        if set(names) & set(map(str, columns)):
            labels, columns, values = RowLabels.of(names), columns[1:], values[:, 1:]
    rows, headings = labels.texts if labels else [], list(map(str, columns or ()))
    if len(set(rows)) < len(rows):
        raise ValueError("two rows of the distances have the same name: give each its own")
    if rows and rows != headings and 2 * len(set(rows) & set(headings)) >= len(rows):
        return _by_name(values, rows, headings)
    if rows == headings and rows:
        return Dense(values, None, columns, labels)
    values = _with_diagonal(values)
    if len(rows) == len(values):
        return Dense(values, None, tuple(rows), labels)
    is_numbered = headings in (list(column_names(None, len(headings))), _counting(len(headings)))
    if len(headings) != len(values) or is_numbered:
        return Dense(values)
    return Dense(values, None, columns, RowLabels.of(np.array(headings, object)))


def _counting(count: int) -> list[str]:
    return list(map(str, range(count)))


def _by_name(values: Array, rows: list[str], headings: list[str]) -> Dense:
    """A triangle without its diagonal lacks one of the names on each side."""
    only_rows, only_columns = sorted(set(rows) - set(headings)), sorted(set(headings) - set(rows))
    if max(len(only_rows), len(only_columns)) > 1:
        raise ValueError(
            "the rows and the columns of the distances must have the same names, and only one "
            f"side has {listed([*only_rows, *only_columns], 4)}"
        )
    names: Names = (*only_rows, *headings) if rows[:1] == only_rows else (*headings, *only_rows)
    place, square = {name: at for at, name in enumerate(names)}, np.full((len(names),) * 2, np.nan)
    square[np.ix_([place[name] for name in rows], [place[name] for name in headings])] = values
    return Dense(square, None, names, RowLabels.of(np.array(names, object)))


def _with_diagonal(values: Array) -> Array:
    """A square. A triangle that came without its diagonal lacks a row, a column or both."""
    n_rows, n_columns = values.shape
    if n_rows == n_columns and not (abs(values.diagonal()) > 0).all():
        return values
    gaps = np.isnan(values)
    size = max(n_rows, n_columns) + (1 if n_rows == n_columns else 0)
    if abs(n_rows - n_columns) <= 1 and gaps.any():
        # The lower triangle lacks its first row or last column, and the upper one the opposite.
        rows, columns = size - n_rows, size - n_columns
        for margins, half in (
            (((rows, 0), (0, columns)), np.tril),
            (((0, rows), (columns, 0)), np.triu),
        ):
            square = np.pad(values, margins, constant_values=np.nan)
            expected = half(~np.eye(size, dtype=bool))
            if np.array_equal(~np.isnan(square), expected) and not (values.diagonal() == 1).all():
                return square
    if n_rows != n_columns:
        raise ValueError(
            f"the distances have {n_rows:,} rows and {n_columns:,} columns: give a square or a "
            "triangle of the distances between the rows, and not the rows themselves"
        )
    return values


def _padded(rows: Any) -> Array:
    """Lists that grow or shrink, as a triangle with NaN in its other half."""
    width, is_lower = max(map(len, rows)), len(rows[0]) <= len(rows[-1])
    square = np.full((len(rows), width), np.nan)
    for cells, row in zip(square, rows, strict=True):
        cells[slice(len(row)) if is_lower else slice(width - len(row), None)] = row
    return square


def _from_condensed(distances: Array) -> Array:
    from scipy.spatial.distance import squareform

    size = (1 + math.isqrt(1 + 8 * len(distances))) // 2
    if size * (size - 1) // 2 != len(distances):
        raise ValueError(
            f"{len(distances):,} distances are not one for each pair of some rows: give SciPy's "
            "condensed form, or a square"
        )
    return squareform(distances, checks=False)
