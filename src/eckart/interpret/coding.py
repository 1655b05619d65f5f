"""Columns of categories as columns of zeros and ones, beside any columns of numbers."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from eckart.arrays import Array
from eckart.files.layout.numerals import any_number_in
from eckart.messages import argument, at_row, listed
from eckart.names import Names, find_columns
from eckart.sources.categories import MISSING, Categorical, Category
from eckart.sources.meta import as_numbers
from eckart.sources.tables import Rows
from eckart.system.memory import require_memory


class Coding(NamedTuple):
    """The numeric columns, and the categories of each categorical one."""

    numeric: Names
    categories: dict[Hashable, tuple[Category, ...]]

    @classmethod
    def of(
        cls, table: Rows, columns: Sequence[Categorical], weights: Array | None, missing: str
    ) -> "Coding":
        """The categories that the rows to be fitted have."""
        counted = np.ones(len(table.values), bool) if weights is None else weights > 0
        if missing == "drop":
            counted &= ~np.isnan(table.values).any(axis=1)
        if missing != "fit":
            counted &= ~np.any([column.is_missing for column in columns], axis=0)
        return cls(table.names, {c.name: c.among(counted).categories for c in columns})

    @property
    def columns(self) -> Names:
        pairs = ((name, kind) for name, kinds in self.categories.items() for kind in kinds)
        return (*self.numeric, *(f"{name}={kind}" for name, kind in pairs))

    @property
    def spans(self) -> dict[Hashable, slice]:
        """Where each categorical column's indicators stand among `columns`."""
        ends = np.cumsum([len(self.numeric), *map(len, self.categories.values())]).tolist()
        return dict(zip(self.categories, map(slice, ends, ends[1:]), strict=True))

    def encode(self, table: Rows, columns: Sequence[Categorical], missing: str) -> Rows:
        """The table of `columns`. A category that the fit never saw has zeros throughout."""
        if not all(self.categories.values()):
            raise ValueError(
                f"no row is complete: pass {argument('missing', 'fit')} to use them all"
            )
        shape = len(table.values), len(self.columns)
        job = f"a table with {shape[1]:,} columns for its categories"
        require_memory(24.0 * shape[0] * shape[1], job, "merge the rare categories")
        values = np.empty(shape, order="F")
        for j, name in enumerate(_matched(self.numeric, table)):
            values[:, j] = as_numbers(table.column(name))
        for column, (name, span) in zip(columns, self.spans.items(), strict=True):
            kinds = self.categories[name]
            values[:, span].T[:] = np.arange(len(kinds))[:, None] == column.recoded(kinds).codes
            if MISSING in column.categories and MISSING not in kinds:
                if missing == "refuse":
                    raise missing_category(column)
                values[column.is_missing, span] = np.nan
        return table.with_values(values, self.columns)

    def encode_new(self, table: Rows, missing: str) -> Rows:
        """As `encode`, for rows that were not fitted. Their columns are matched by name."""
        names = _matched(self.categories, table)
        columns = [
            matched_to(Categorical.of(name, table.column(name)), kinds)
            for name, kinds in zip(names, self.categories.values(), strict=True)
        ]
        return self.encode(table, columns, missing)


def matched_to(column: Categorical, kinds: tuple[Category, ...]) -> Categorical:
    """A column of new rows, with its categories spelt as the fitted `kinds` are."""
    known = {_meaning(kind): kind for kind in kinds} | {kind: kind for kind in (*kinds, MISSING)}
    matched = [known.get(kind, known.get(_meaning(kind))) for kind in column.categories]
    if None in matched:
        raise ValueError(
            f"column {column.name!r} has the category {column.categories[matched.index(None)]!r}, "
            f"which the analysis never saw: use one of {listed(kinds)}"
        )
    distinct: Any = tuple(dict.fromkeys(matched))
    codes = np.array([distinct.index(kind) for kind in matched])[column.codes]
    return Categorical(column.name, distinct, codes)


def _meaning(category: Category) -> Category:
    """What a frame and a file agree on: 4 may come as "4", and True as "TRUE" or as 1."""
    if not isinstance(category, str):
        return category
    number = {"true": 1, "false": 0}.get(category.lower(), any_number_in(category))
    return category if number is None else number


def _matched(names: Any, table: Rows) -> Names:
    return find_columns(map(str, names), table.headings, "the analysis")


def missing_category(column: Categorical) -> ValueError:
    row = int(column.is_missing.argmax())
    return ValueError(
        f"column {column.name!r} has a missing value {at_row(row)}: pass "
        f"{argument('missing', 'drop')} to leave out incomplete rows, or "
        f"{argument('missing', 'fit')} to make it a category"
    )
