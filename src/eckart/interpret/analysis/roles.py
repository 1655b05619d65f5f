"""Which rows and columns of a table shape the components, and which are only placed among them."""

from dataclasses import replace
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from eckart.arrays import Array
from eckart.decompose import Options
from eckart.files.layout.numerals import any_number_in
from eckart.interpret.analysis.supplementary import find_rows
from eckart.interpret.coding import Coding
from eckart.messages import Remark, argument
from eckart.names import Names, find_columns, one_or_many
from eckart.remarks import remark
from eckart.scatter import Moments
from eckart.sources.categories import MISSING, Categorical
from eckart.sources.tables import Rows


class Roles(NamedTuple):
    """`table` holds the columns to fit; the supplementary `variables` are among its others."""

    table: Rows
    coding: Coding | None
    variables: Names
    groups: list[Categorical]
    supplementary_rows: Array
    remarks: list[Remark]


def assign_roles(
    data: Rows | Moments,
    options: Options,
    supplementary: Any,
    supplementary_rows: Any,
    categorical: Any,
    weights: Any,
) -> Roles | Moments:
    """Check the arguments of `analyze` against the table. A summary passes through."""
    if isinstance(data, Moments):
        asked = map(one_or_many, (supplementary, supplementary_rows, categorical))
        if weights is not None or any(asked):
            raise ValueError(
                "weights, supplementary elements and categories need the rows themselves: "
                "pass the table, not its matrix"
            )
        return data
    beside = find_columns(supplementary, data.headings, "supplementary")
    categorical = find_columns(categorical, data.headings, "categorical")
    table = data.without([*beside, *categorical]).weighed(weights)
    n_rows, others, weights = len(table.values), table.origin.others, table.weights
    held_out = find_rows(supplementary_rows, n_rows, table.origin.labels)
    if held_out.size:
        weights = np.ones(n_rows) if weights is None else weights
        weights[held_out] = 0
        if not weights.any():
            raise ValueError("every row is supplementary: leave some to be analysed")
    coding, remarks = None, []
    if active := tuple(name for name in categorical if name not in beside):
        if not options.scale:
            raise ValueError(
                f"categories and numbers share no unit, so this needs {argument('scale', True)}"
            )
        columns = [Categorical.of(name, others[name]) for name in active]
        coding = Coding.of(table, columns, weights, options.missing)
        table = coding.encode(table, columns, options.missing)
        if gaps := tuple(name for name in active if MISSING in coding.categories[name]):
            remarks.append(remark("missing-category", gaps))
    if table.origin.name:
        others = {**others, **{n: _as_read(others[n]) for n in beside if n not in categorical}}
        table = replace(table, origin=replace(table.origin, others=others))
    variables = tuple(n for n in beside if n not in categorical and others[n].dtype.kind in "fiu")
    groups = [Categorical.of(name, others[name]) for name in beside if name not in variables]
    table = replace(table, weights=weights)
    return Roles(
        table=table,
        coding=coding,
        variables=variables,
        groups=groups,
        supplementary_rows=held_out,
        remarks=remarks,
    )


def _as_read(cells: Array) -> Array:
    """The reader sets years and row counters aside as text, but named, they are numbers again."""
    if cells.dtype.kind in "fiu":
        return cells
    numbers = (any_number_in(cell) for cell in cells.tolist())
    found = list(takewhile(lambda number: number is not None, numbers))
    return np.array(found) if len(found) == len(cells) else cells
