"""Tables that must be seen whole: those with their variables in rows, and matrices."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from eckart.files.layout.columns import (
    SHORTEST_RUN,
    Column,
    Kind,
    clean_name,
    numbers_in,
    unique_names,
)
from eckart.files.layout.headers import is_corner, is_monotonic
from eckart.files.layout.keys import is_even
from eckart.files.layout.matrices import as_distances, as_matrix, may_start_matrix
from eckart.files.layout.roles import ColumnFinder, ColumnRoles, assign_roles, first_label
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
    if label is None and _names_variables(reader.columns):
        label = reader.columns[0].name  # Variables that share a name are numbered.
    before = ReadOptions(label=label, exclude=[reader.columns[at].name for at in excluded])
    roles = replace(assign_roles(reader.name, reader.columns, before, say), others=(), keys=())
    table = gathered(reader.name, reader.tables(roles, say))

    headings = unique_names([""] * len(table.values) if table.labels is None else [*table.labels])
    arrays = list(np.ascontiguousarray(table.values))
    for heading, cells in reader.text_rows.items():
        headings.append(heading)
        arrays.append(texts([cells[at] for at in roles.variables]))
    labels = texts([reader.columns[at].name for at in roles.variables])
    turned = ArrayReader(reader.name, ["", *headings], [labels, *arrays])
    return turned, replace(options, exclude=exclude, label=None)


@np.errstate(all="ignore")
def _names_variables(columns: Sequence[Column]) -> bool:
    """Whether the first column is unlike the others, which all hold the same variables."""
    first = columns[0]
    if first.kind is not Kind.NUMBERS:
        return first.kind is Kind.TEXT
    own = numbers_in(first.cells)
    if len(own) < 3 or len(set(own)) < len(own):
        return False
    if is_corner(first.name) and first.name:
        return True
    samples = [c for c in columns[1:_FIRST_LOOK] if c.kind is Kind.NUMBERS and len(c.cells)]
    if len(own) < SHORTEST_RUN or len(samples) < 2:
        return False
    rest = np.array([numbers_in(column.cells) for column in samples])
    if is_monotonic(own) and not any(map(is_monotonic, rest)):
        # The rows may have been sorted by the first sample, and then the others follow it.
        follows = np.corrcoef(own, np.nan_to_num(rest[0]))[0, 1] ** 2 > 0.25
        if is_even(own) or not follows:
            return True
    is_apart = np.median(np.abs(own)) > 100 * np.median(np.nan_to_num(np.abs(rest)) + 1)
    return bool(np.all(own % 1 == 0) and (is_apart or np.mean(rest % 1 > 0) > 0.5))


def read_matrix(reader: Reader, options: ReadOptions, say: Say, overrule: str = "") -> Table | None:
    """The table as a matrix of covariances, correlations or distances, if it is one.

    Args:
        overrule: how the user says that it is none, if not by the table options.
    """
    overrule = overrule or option("matrix", False)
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
    distances = as_distances(table.values) if len(table.values) == len(names) else None
    matrix = as_matrix(table.values, names) if distances is None else distances
    if isinstance(matrix, str):
        is_correlation = (
            is_unit and len(table.values) == len(names) and np.any(table.values % 1 > 0)
        )
        if not (is_sure or is_named or is_correlation):
            return None
        raise ValueError(
            f"{reader.name} is taken for a covariance or correlation matrix, but {matrix}: "
            f"mend it, or give {overrule} if its rows are observations"
        )
    is_evident = is_sure or is_named or distances is not None or np.any(matrix % 1)
    if not is_evident and np.linalg.eigvalsh(matrix / matrix.max())[0] < -1e-9:
        return None  # A few counts can be symmetric by chance.

    for remark in remarks:
        remark()
    code = "correlation-matrix" if is_unit else "covariance-matrix"
    say(code if distances is None else "distance-matrix", option=overrule)
    columns = [Column(name, Kind.NUMBERS) for name in names]
    choice = ReadOptions(columns=options.columns, exclude=options.exclude)
    chosen = assign_roles(reader.name, columns, choice, say).variables
    names = [names[at] for at in chosen]
    return Table(
        matrix[np.ix_(chosen, chosen)],
        tuple(names),
        texts(names),
        is_matrix=distances is None,
        is_distances=distances is not None,
    )


def _square(reader: Reader, options: ReadOptions, is_sure: bool, say: Say) -> Table | None:
    """All the numbers, unless their shape or their first rows show that they are no matrix."""
    columns = reader.columns
    if options.label is not None:
        label: int | None = min(
            ColumnFinder(reader.name, columns).select(options.label), default=None
        )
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
