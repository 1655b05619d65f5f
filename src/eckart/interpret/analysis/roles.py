"""Which rows and columns of a table shape the components, and which are only placed among them."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from eckart.arrays import Array
from eckart.decompose import Options
from eckart.interpret.analysis.supplementary import find_rows
from eckart.interpret.coding import Coding
from eckart.messages import Remark, argument
from eckart.names import Names, find_columns
from eckart.remarks import remark
from eckart.sources.categories import MISSING, Categorical
from eckart.sources.meta import as_numbers
from eckart.sources.tables import Rows


class Roles(NamedTuple):
    """The supplementary `variables` and `groups` are among the others of the table's origin."""

    coding: Coding | None
    variables: Names
    groups: list[Categorical]
    supplementary_rows: Array
    remarks: list[Remark]


def assign_roles(
    data: Rows,
    options: Options,
    *,
    supplementary: Any,
    supplementary_rows: Any,
    categorical: Any,
    weights: Any,
) -> tuple[Rows, Roles]:
    """The columns to fit, with the rows' weights; and what the arguments of `analyze` mean."""
    beside = find_columns(supplementary, data.headings, "supplementary")
    categorical = find_columns(categorical, data.headings, "categorical")
    table = data.without([*beside, *categorical]).weighed(weights)
    n_rows, others, weights = len(table.values), table.origin.others, table.weights
    if getattr(getattr(supplementary_rows, "dtype", None), "kind", "") == "b":
        supplementary_rows = table.aligned(supplementary_rows, "supplementary_rows")
    held_out = find_rows(supplementary_rows, n_rows, table.origin.row_labels)
    if held_out.size:
        weights = np.ones(n_rows) if weights is None else weights
        weights[held_out] = 0
        if not weights.any():
            raise ValueError("every row is supplementary: leave some to be analysed")
    coding, remarks = None, []
    if active := tuple(name for name in categorical if name not in beside):
        if options.scale is not True or options.steps:
            raise ValueError(
                f"categories and numbers share no unit, so this needs {argument('scale', True)}, "
                "and takes no steps"
            )
        columns = [Categorical.of(name, others[name]) for name in active]
        coding = Coding.of(table, columns, weights, options.missing)
        table = coding.encode(table, columns, options.missing)
        if gaps := tuple(name for name in active if MISSING in coding.categories[name]):
            remarks.append(remark("missing-category", gaps))
    if table.origin.name:
        # The reader sets years and row counters aside as text, but named, they are numbers again.
        others = {**others, **{n: as_numbers(others[n]) for n in beside if n not in categorical}}
        table = replace(table, origin=replace(table.origin, others=others))
    variables = tuple(n for n in beside if n not in categorical and others[n].dtype.kind in "fiu")
    groups = [Categorical.of(name, others[name]) for name in beside if name not in variables]
    if held_out.size:
        table = replace(table, weights=weights)
    return table, Roles(coding, variables, groups, held_out, remarks)
