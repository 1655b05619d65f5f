"""Which rows and columns of a table shape the components, and which are only placed among them."""

from dataclasses import replace
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from eckart.arrays import Array
from eckart.decompose import Options
from eckart.files.layout.numerals import any_number_in
from eckart.interpret.analysis.mixed import Coding
from eckart.interpret.analysis.supplementary import find_rows
from eckart.interpret.fitting import Census, split_weights, take_census
from eckart.interpret.remarks import Remark
from eckart.names import Names
from eckart.scatter import Moments
from eckart.sources.categories import MISSING, Categorical
from eckart.sources.tables import Intake, find_columns, one_or_many


class Roles(NamedTuple):
    """`intake` holds the columns to fit; the supplementary `variables` are among its others."""

    intake: Intake
    census: Census
    coding: Coding | None
    variables: Names
    groups: list[Categorical]
    supplementary_rows: Array
    remarks: list[Remark]


def assign_roles(
    data: Intake | Moments,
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
    intake, weights = split_weights(data.without([*beside, *categorical]), weights)
    n_rows, others = len(intake.values), intake.origin.others
    held_out = find_rows(supplementary_rows, n_rows, intake.origin.labels)
    if held_out.size:
        weights = np.ones(n_rows) if weights is None else weights
        weights[held_out] = 0
        if not weights.any():
            raise ValueError("every row is supplementary: leave some to be analysed")
    coding, remarks = None, []
    if active := tuple(name for name in categorical if name not in beside):
        if not options.scale:
            raise ValueError("categories and numbers share no unit: categorical needs scale=True")
        columns = [Categorical.of(name, others[name]) for name in active]
        coding = Coding.of(intake, columns, weights, options.missing)
        intake = coding.encode(intake, columns, options.missing)
        if gaps := tuple(name for name in active if MISSING in coding.categories[name]):
            remarks.append(Remark("missing-category", gaps))
    if intake.origin.name:
        others = {**others, **{n: _as_read(others[n]) for n in beside if n not in categorical}}
        intake = replace(intake, origin=replace(intake.origin, others=others))
    variables = tuple(n for n in beside if n not in categorical and others[n].dtype.kind in "fiu")
    groups = [Categorical.of(name, others[name]) for name in beside if name not in variables]
    census = take_census(intake, weights, options.missing)
    return Roles(intake, census, coding, variables, groups, held_out, remarks)


def _as_read(cells: Array) -> Array:
    """The reader sets years and row counters aside as text, but named, they are numbers again."""
    if cells.dtype.kind in "fiu":
        return cells
    numbers = (any_number_in(cell) for cell in cells.tolist())
    found = list(takewhile(lambda number: number is not None, numbers))
    return np.array(found) if len(found) == len(cells) else cells
