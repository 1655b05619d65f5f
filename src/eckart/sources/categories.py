"""A column of categories as whole numbers."""

from collections.abc import Hashable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from eckart.arrays import Array

Category: TypeAlias = str | float

MISSING = "(missing)"
MOST_CATEGORIES = 1000


class Categorical(NamedTuple):
    """The sorted categories, and each row's place among them; -1 where it has none of them."""

    name: Hashable
    categories: tuple[Category, ...]
    codes: Array

    @classmethod
    def of(cls, name: Hashable, column: Array) -> "Categorical":
        cells = column.tolist()
        try:
            meanings = {cell: _category(cell) for cell in set(cells)}
        except TypeError:
            raise ValueError(
                f"column {name!r} holds lists or the like: give each row one category"
            ) from None
        categories = sorted(set(meanings.values()), key=lambda c: (c == MISSING, type(c) is str, c))
        if len(categories) > MOST_CATEGORIES:
            raise ValueError(
                f"column {name!r} has {len(categories):,} categories, and the limit is "
                f"{MOST_CATEGORIES:,}: merge the rare ones, or leave the column out"
            )
        place = {category: i for i, category in enumerate(categories)}
        codes = {cell: place[category] for cell, category in meanings.items()}
        return cls(name, tuple(categories), np.fromiter(map(codes.get, cells), np.intp, len(cells)))

    @property
    def is_missing(self) -> Array:
        return np.array([category == MISSING for category in self.categories])[self.codes]

    def among(self, rows: Array) -> "Categorical":
        """With only the categories that the rows in a mask have."""
        seen = np.bincount(self.codes[rows], minlength=len(self.categories))
        return self.recoded(tuple(self.categories[i] for i in np.flatnonzero(seen)))

    def recoded(self, categories: tuple[Category, ...]) -> "Categorical":
        place = {category: i for i, category in enumerate(categories)}
        codes = np.array([place.get(category, -1) for category in self.categories])
        return Categorical(self.name, categories, codes[self.codes])


def _category(cell: Any) -> Category:
    """A number or text. 4 and 4.0 are the same, since a missing cell turns one into the other."""
    if isinstance(cell, str):
        return str(cell) or MISSING
    if cell is None or cell != cell:
        return MISSING
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() else cell
    return cell if isinstance(cell, int) else str(cell)
