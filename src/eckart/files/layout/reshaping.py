"""Tables that must be seen whole: those with their variables in rows, and matrices."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from eckart.files.layout.columns import (
    Column,
    ColumnFinder,
    ColumnRoles,
    Kind,
    assign_roles,
    clean_name,
    first_label,
    unique_names,
)
from eckart.files.layout.matrices import as_matrix, may_start_matrix
from eckart.files.options import ReadOptions, option
from eckart.files.readers.reader import ArrayReader, Reader, gathered, texts
from eckart.files.remarks import Say
from eckart.files.table import Table
from eckart.names import column_names

# A look at this many rows and columns shows that most tables are no matrix.
_FIRST_LOOK = 20


def transposed(reader: Reader, options: ReadOptions, say: Say) -> tuple[Reader, ReadOptions]:
    """A reader of the file's rows as columns, and the options that are left for it.

    `label` names a column of the file. `exclude` may name its columns, as well as its rows.
    """
    names = ColumnFinder(reader.name, reader.columns)
    excluded, exclude = names.divide(options.exclude)
    label = options.label
    if label is None and reader.columns[0].kind is Kind.TEXT:
        label = reader.columns[0].name  # Variables that share a name are numbered.
    before = ReadOptions(label=label, exclude=[reader.columns[at].name for at in excluded])
    roles = replace(assign_roles(reader.name, reader.columns, before, say), others=())
    table = gathered(reader.name, reader.tables(roles, say))

    headings = unique_names([""] * len(table.values) if table.labels is None else [*table.labels])
    arrays = list(np.ascontiguousarray(table.values))
    for heading, cells in reader.text_rows.items():
        headings.append(heading)
        arrays.append(texts([cells[at] for at in roles.variables]))
    labels = texts([reader.columns[at].name for at in roles.variables])
    turned = ArrayReader(reader.name, ["", *headings], [labels, *arrays])
    return turned, replace(options, exclude=exclude, label=None)


def read_matrix(reader: Reader, options: ReadOptions, say: Say) -> Table | None:
    """The file as a covariance or correlation matrix, if it is one."""
    is_sure = bool(options.matrix or reader.is_triangle)
    # What is said of the rows waits until they have proved to be a matrix.
    remarks: list[Callable[[], None]] = []
    table = _square(reader, options, is_sure, lambda *a, **k: remarks.append(partial(say, *a, **k)))
    if table is None:
        return None
    names = list(table.columns)
    labels = [] if table.labels is None else table.labels.tolist()
    is_named = labels == names
    given = set(names).difference(column_names(None, len(reader.columns)))
    if len(labels) == len(names) and all(map(str.isdigit, given)):
        names = unique_names(labels)
    is_unit = bool(np.all(np.abs(np.diag(table.values) - 1) < 1e-6))
    matrix = as_matrix(table.values, names)
    if isinstance(matrix, str):
        is_correlation = (
            is_unit and len(table.values) == len(names) and np.any(table.values % 1 > 0)
        )
        if not (is_sure or is_named or is_correlation):
            return None
        raise ValueError(
            f"{reader.name} is taken for a covariance or correlation matrix, but {matrix}: "
            f"mend it, or give {option('matrix', False)} if its rows are observations"
        )
    is_evident = is_sure or is_named or np.any(matrix % 1)
    if not is_evident and np.linalg.eigvalsh(matrix / matrix.max())[0] < -1e-9:
        return None  # A few counts can be symmetric by chance.

    for remark in remarks:
        remark()
    say("correlation-matrix" if is_unit else "covariance-matrix", option=option("matrix", False))
    columns = [Column(name, Kind.NUMBERS) for name in names]
    choice = ReadOptions(columns=options.columns, exclude=options.exclude)
    chosen = assign_roles(reader.name, columns, choice, say).variables
    names = [names[at] for at in chosen]
    return Table(matrix[np.ix_(chosen, chosen)], tuple(names), texts(names), is_matrix=True)


def _square(reader: Reader, options: ReadOptions, is_sure: bool, say: Say) -> Table | None:
    """All the numbers, unless their shape or their first rows show that they are no matrix."""
    columns = reader.columns
    if options.label is not None:
        label: int | None = ColumnFinder(reader.name, columns).find(options.label)[0]
    elif (label := first_label(columns)) is None:
        label = next((at for at, column in enumerate(columns) if column.kind is Kind.TEXT), None)
    variables = [at for at, c in enumerate(columns) if c.kind is not Kind.TEXT and at != label]
    if len(variables) != reader.least_rows:  # A triangle without a diagonal has an empty column.
        variables = [at for at in variables if columns[at].kind is not Kind.EMPTY]
    if not variables or not (is_sure or len(variables) >= max(2, reader.least_rows)):
        return None
    names = tuple(columns[at].name for at in variables)
    try:
        if not is_sure and not _starts_as_matrix(
            reader, ColumnRoles(variables[:_FIRST_LOOK], label), names
        ):
            return None
        tables, n_rows = [], 0
        for table in reader.tables(ColumnRoles(variables, label), say):
            tables.append(table)
            if (n_rows := n_rows + len(table.values)) > len(names) and not is_sure:
                return None
        table = _in_order(gathered(reader.name, tables), names)
        return table if is_sure or may_start_matrix(table.values) else None
    except ValueError:
        if is_sure:
            raise
        return None  # The fault may lie in a column that will not be read.


def _starts_as_matrix(reader: Reader, corner: ColumnRoles, names: tuple[str, ...]) -> bool:
    head = reader.head(corner, len(corner.variables))
    is_named = head.labels is not None and set(map(clean_name, head.labels)) <= set(names)
    return is_named or may_start_matrix(head.values)


def _in_order(table: Table, names: tuple[str, ...]) -> Table:
    """With its rows in the order of its columns, if they bear the same names."""
    labels = [] if table.labels is None else list(map(clean_name, table.labels))
    if sorted(labels) != sorted(names):
        return replace(table, columns=names)
    row_of = {label: row for row, label in enumerate(labels)}
    return Table(table.values[[row_of[name] for name in names]], names, texts(names))
