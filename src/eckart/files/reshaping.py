"""Tables that must be seen whole: those with their variables in rows, and matrices."""

from dataclasses import replace
from itertools import chain

import numpy as np

from eckart.files.columns import Column, Kind, Names, Roles, assign_roles, first_label, unique_names
from eckart.files.matrices import as_matrix, may_start_matrix
from eckart.files.options import ReadOptions
from eckart.files.reader import ArrayReader, Reader, gathered, texts
from eckart.files.remarks import Say
from eckart.files.table import Table


def transposed(reader: Reader, options: ReadOptions, say: Say) -> tuple[Reader, ReadOptions]:
    """A reader of the file's rows as columns, and the options that are left for it.

    `label` names a column of the file. `exclude` may name its columns, as well as its rows.
    """
    names = Names(reader.name, reader.columns)
    excluded, exclude = names.divide(options.exclude)
    label = options.label
    if label is None and reader.columns[0].kind is Kind.TEXT:
        label = reader.columns[0].name  # Variables that share a name are numbered.
    before = ReadOptions(label=label, exclude=[reader.columns[at].name for at in excluded])
    roles = replace(assign_roles(reader.name, reader.columns, before, say), others=())
    table = gathered(reader.name, reader.tables(roles, say))

    headings = [""] * len(table.values) if table.labels is None else table.labels.tolist()
    headings = [heading or f"V{position}" for position, heading in enumerate(headings, 1)]
    arrays = list(np.ascontiguousarray(table.values))
    for heading, cells in reader.text_rows.items():
        headings.append(heading)
        arrays.append(texts([cells[at] for at in roles.variables]))
    labels = texts([reader.columns[at].name for at in roles.variables])
    turned = ArrayReader(reader.name, ["", *headings], [labels, *arrays])
    return turned, replace(options, exclude=exclude, label=None)


def read_matrix(reader: Reader, options: ReadOptions, say: Say) -> Table | None:
    """The file as a covariance or correlation matrix, if it is one."""
    columns, is_sure = reader.columns, bool(options.matrix or reader.is_triangle)
    names = Names(reader.name, columns)
    label = first_label(columns) if options.label is None else names.find(options.label)[0]
    numeric = (Kind.NUMBERS, Kind.ID, Kind.COUNTER)
    variables = [at for at, column in enumerate(columns) if column.kind in numeric and at != label]
    if not is_sure and not 2 <= len(variables) >= reader.least_rows:
        return None
    remarks: list[str] = []
    tables = reader.tables(Roles(variables, label), remarks.append)
    try:
        first = next(tables, None) if variables else None
        if first is None or not (is_sure or may_start_matrix(first.values)):
            return None
        table = gathered(reader.name, chain([first], tables))
    except ValueError:
        if is_sure:
            raise
        return None  # The fault may lie in a column that will not be read.

    headings = [columns[at].name for at in variables]
    labels = None if table.labels is None else unique_names(table.labels.tolist())
    is_named = labels == headings
    is_unnamed = all(heading.removeprefix("V").isdigit() for heading in headings)
    if labels and is_unnamed and len(labels) == len(headings):
        headings = labels
    matrix = as_matrix(table.values, headings)
    is_unit = bool(np.all(np.abs(np.diag(table.values) - 1) < 1e-6))
    if isinstance(matrix, str):
        is_square = len(table.values) == len(headings)
        has_fractions = bool(np.any(table.values % 1 > 0))
        if is_sure or (is_square and (is_named or (is_unit and has_fractions))):
            raise ValueError(
                f"{reader.name} is laid out as a covariance or correlation matrix, but {matrix}: "
                "mend it, or give --no-matrix if its rows are observations"
            )
        return None

    for remark in remarks:
        say(remark)
    kind = "correlation" if is_unit else "covariance"
    say(f"took the table as a {kind} matrix; --no-matrix reads its rows as observations")
    choice = ReadOptions(columns=options.columns, exclude=options.exclude)
    chosen = assign_roles(
        reader.name, [Column(name, Kind.NUMBERS) for name in headings], choice, say
    ).variables
    chosen_names = [headings[at] for at in chosen]
    return Table(
        matrix[np.ix_(chosen, chosen)], tuple(chosen_names), texts(chosen_names), is_matrix=True
    )
