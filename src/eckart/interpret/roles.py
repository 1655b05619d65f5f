"""Which rows and columns of a table shape the components, and which are only placed among them."""

from dataclasses import replace
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from eckart.decompose import Options
from eckart.files.numerals import any_number_in
from eckart.interpret.fitting import Census, split_weights, take_census
from eckart.interpret.intake import Intake, find_columns, one_or_many
from eckart.interpret.mixed import Coding
from eckart.interpret.remarks import Remark
from eckart.interpret.supplementary import MISSING, find_rows
from eckart.numerics.arrays import Array
from eckart.summary import Moments, Names


class Roles(NamedTuple):
    """`intake` holds the columns to fit; supplementary `variables` and `groups` are its others."""

    intake: Intake
    census: Census
    coding: Coding | None
    variables: Names
    groups: Names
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
        coding = Coding.of(intake, active, weights, options.missing)
        intake = coding.encode(intake, options.missing)
        if gaps := tuple(name for name in active if MISSING in coding.categories[name]):
            remarks.append(Remark("missing-category", gaps))
    if intake.origin.name:
        others = {**others, **{name: _as_read(others[name]) for name in beside}}
        intake = replace(intake, origin=replace(intake.origin, others=others))
    groups = tuple(n for n in beside if n in categorical or others[n].dtype.kind not in "fiu")
    variables = tuple(name for name in beside if name not in groups)
    census = take_census(intake, weights, options.missing)
    return Roles(intake, census, coding, variables, groups, held_out, remarks)


def _as_read(cells: Array) -> Array:
    """The reader sets years and row counters aside as text, but named, they are numbers again."""
    if cells.dtype.kind in "fiu":
        return cells
    numbers = (any_number_in(cell) for cell in cells.tolist())
    found = list(takewhile(lambda number: number is not None, numbers))
    return np.array(found) if len(found) == len(cells) else cells
