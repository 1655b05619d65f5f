"""Whole numbers with more digits than float64 holds, such as times in nanoseconds."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from eckart.files.layout.roles import ColumnRoles
from eckart.files.readers.reader import Reader
from eckart.files.remarks import Say
from eckart.files.table import Table
from eckart.numerics.integers import large_origin


def with_all_digits(reader: Reader, roles: ColumnRoles, say: Say) -> Iterator[Table]:
    """One pass. Variables that start with such numbers are read as text too, to fill `lost`."""
    tables = reader.tables(roles, say)
    if (first := next(tables, None)) is None:
        return
    if first.values.dtype != np.float64 or (origin := large_origin(first.values)) is None:
        tables = chain([first], tables)
        del first
        yield from tables
        return
    large = {j: roles.variables[j] for j in np.flatnonzero(origin).tolist()}
    unwanted = {reader.columns[at].name for at in large.values() if at not in roles.others}
    for table in reader.tables(
        replace(roles, others=sorted({*roles.others, *large.values()})), say
    ):
        lost = np.zeros(table.values.shape, np.float32)
        for j, at in large.items():
            typed = map(str, table.others[reader.columns[at].name].tolist())
            lost[:, j] = list(map(_lost, typed))
        others = {name: cells for name, cells in table.others.items() if name not in unwanted}
        yield replace(table, others=others, lost=lost)


def _lost(text: str) -> int:
    is_whole = text.removeprefix("-").isdecimal() and len(text) <= 20
    return int(text) - int(float(text)) if is_whole else 0
