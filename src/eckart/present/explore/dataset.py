"""The table that is explored, and what its columns mean for marks and for the search."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from eckart.arrays import Array
from eckart.files.options import ReadOptions, option
from eckart.files.questions import question
from eckart.files.reading import read_file
from eckart.files.stored import Stored
from eckart.labels import RowLabels
from eckart.names import Names
from eckart.present.explore.state import Look, Settings
from eckart.present.language import Wording
from eckart.present.report.subject import default_groups
from eckart.present.views.bars import largest
from eckart.present.views.groups import MOST_SHAPES, Grouping, colouring, grouped
from eckart.present.views.scores import numbered
from eckart.sources.meta import as_numbers
from eckart.sources.tables import Rows, open_rows


def default_look(data: "Dataset") -> Look:
    return Look(colour=default_groups(data.rows.origin.others))


class File(NamedTuple):
    """A file, how to read it, and the choices to `start` with once that has worked."""

    stored: Stored
    options: ReadOptions = ReadOptions()
    start: Callable[["Dataset"], tuple[Settings, Look]] = lambda data: (
        Settings(),
        default_look(data),
    )

    def read(self) -> "Dataset":
        table = read_file(self.stored, self.options)
        if table.is_matrix or table.is_distances:
            raise question(
                f"{table.name} is a matrix, and has no rows to explore: give the data itself, "
                f"or {option('matrix', False)} if this is the data",
                "matrix",
                [False],
            )
        return Dataset(open_rows(table, interpret=True, missing="fit"), self)


@dataclass(frozen=True, eq=False)
class Dataset:
    """All the rows and columns, whatever is left out of a fit.

    Attributes:
        file: where they were read from; None for those of an analysis.
        arguments: those of that analysis which the page has no control for.
    """

    rows: Rows
    file: File | None = None
    arguments: Mapping[str, Any] = field(default_factory=dict)
    _marks: dict[Any, Any] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return Path(self.rows.origin.name).name

    @property
    def n_rows(self) -> int:
        return self.rows.block.n_rows

    @cached_property
    def labels(self) -> RowLabels:
        return numbered(self.rows.origin.row_labels, self.n_rows)

    @cached_property
    def others(self) -> Names:
        """The columns beside the numbers, but for those that name the rows."""
        return tuple(n for n in self.rows.origin.others if str(n) not in self.labels.headings)

    @cached_property
    def columns(self) -> Names:
        """Those that can colour the rows."""
        return (*self.rows.origin.others, *self.rows.names)

    def without(self, variables: Names) -> Rows:
        if "without" not in self._marks or self._marks["without"][0] != variables:
            self._marks["without"] = variables, self.rows.without(variables)
        # A copy of the record, so that what one fit caches on it does not stay here.
        return replace(self._marks["without"][1])

    def colours(self, column: Hashable | None, lang: str) -> Grouping | Array | None:
        """A column's groups, or its numbers for a colour scale."""
        if column is not None and (column, lang) not in self._marks:
            cells = as_numbers(self.rows.column(column))
            self._marks[column, lang] = colouring(cells, self.n_rows, lang)
        return self._marks.get((column, lang))

    def shapes(self, column: Hashable | None, lang: str) -> Grouping | None:
        """A column's groups, merged until their markers can be told apart. Numbers are binned."""
        found, say = self.colours(column, lang), Wording(lang)
        if found is None:
            return None
        if not isinstance(found, Grouping):
            return _quartiles(found, say)
        if len(found.names) <= MOST_SHAPES:
            return found
        kept = np.sort(largest(np.bincount(found.codes)[: found.distinct], MOST_SHAPES - 1))
        codes = np.full(len(found.names), len(kept))
        codes[kept] = range(len(kept))
        names = [*(found.names[code] for code in kept), say("Others")]
        return Grouping(codes[found.codes], names, len(kept))

    def search(self, text: str) -> tuple[Array, Names]:
        """The rows and the variables that are called this; failing any, those that contain it."""
        text = text.strip().casefold()
        names = [(name, str(name).casefold()) for name in self.rows.names]
        for matches in (str.__eq__, str.__contains__) if text else ():
            found = np.zeros(self.n_rows, bool)
            for cells in self._searched:
                found |= [matches(cell, text) for cell in cells]
            variables = tuple(name for name, folded in names if matches(folded, text))
            if found.any() or variables:
                return np.flatnonzero(found), variables
        return np.empty(0, int), ()

    @cached_property
    def _searched(self) -> list[list[str]]:
        others = (self.rows.column(name) for name in self.others)
        texts = (RowLabels.of(cells).texts for cells in others if cells.dtype.kind != "f")
        return [[cell.casefold() for cell in cells] for cells in (self.labels.texts, *texts)]


def _quartiles(values: Array, say: Wording) -> Grouping:
    edges = np.unique(np.nanquantile(values, np.linspace(0, 1, 5)))
    bins = np.searchsorted(edges[1:-1], values).astype(float)
    bins[np.isnan(values)] = np.nan
    found = grouped(bins, say)
    names = [
        f"{edges[int(i)]:.4g} – {edges[int(i) + 1]:.4g}" for i in found.names[: found.distinct]
    ]
    return found._replace(names=[*names, *found.names[found.distinct :]])
