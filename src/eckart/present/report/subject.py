"""What a report is about, and the choices that all its parts share."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from eckart.arrays import Array
from eckart.interpret.analysis.bootstrap import Intervals
from eckart.interpret.analysis.statistics import Statistics
from eckart.present.language import Wording, capitalised
from eckart.present.page import MOST_ROWS, Shaded
from eckart.present.report.shared import described, file_name, labelled_table
from eckart.present.views.analysis import AnalysisViews
from eckart.present.views.bars import largest
from eckart.present.views.columns import times_of
from eckart.remarks import remark
from eckart.results.grid import Grid
from eckart.schema import record

# Of more rows or variables than a page holds, it shows this many that stand out.
FEW = 15
# A sheet takes some seconds to write this many cells.
MOST_SHEET_CELLS = 300_000
MOST_DEFAULT_GROUPS = 12

PARTS = {
    "kmo": "KMO",
    "bartlett": "Bartlett's test",
    "rows": "the table of scores",
    "intervals": "the bootstrap",
    "v-test": "the v-test",
    "outliers": "the search for outliers",
    "parallel": "parallel analysis",
    "mle": "Minka's rule",
    "gavish-donoho": "the Gavish-Donoho rule",
    "cv": "cross-validation",
}


class Choices(NamedTuple):
    """How an analysis is to be reported: see `Analysis.save_report`.

    Attributes:
        command: the command line that made the report, if one did.
    """

    lang: str = "en"
    like: str | None = None
    groups: Any = None
    shapes: Any = None
    axes: Sequence[int] | None = None
    intervals: bool = False
    spectrum: bool | None = None
    unit: str | None = None
    series: bool | None = None
    command: str | None = None


@record
class Subject:
    """An analysis and its choices.

    Attributes:
        for_workbook: makes the tables as whole as they can be.
        for_paper: lays the loadings out as a journal does.
    """

    analysis: Statistics
    choices: Choices
    for_workbook: bool
    for_paper: bool

    @cached_property
    def say(self) -> Wording:
        return Wording(self.choices.lang)

    @cached_property
    def views(self) -> AnalysisViews:
        return AnalysisViews(self.analysis)

    @property
    def file_name(self) -> str:
        return file_name(self.analysis.origin, self.say)

    @property
    def intervals(self) -> Intervals | None:
        return self.analysis.intervals if self.choices.intervals else None

    @property
    def units_format(self) -> str:
        """One format for means and standard deviations, whatever the variables' units."""
        spreads = self.analysis.model.std[self.analysis.model.std > 0]
        return ",.3f" if spreads.min() >= 0.01 and spreads.max() < 1e9 else ".5g"

    @property
    def is_rotated(self) -> bool:
        return self.analysis.rotated is not None and len(self.analysis.rotated.matrix) > 1

    @cached_property
    def shown_variables(self) -> Array:
        """All of them or, of too many, those that load most on each of the first components."""
        places = np.argsort(np.argsort(-np.abs(self.analysis.loadings[:, :5]), axis=0), axis=0)
        return np.sort(self._shown(-places.min(axis=1)))

    @cached_property
    def shown_rows(self) -> Array:
        """All of them or, of too many, the farthest from the centre, from the outside in."""
        rows = self.analysis.rows
        return self._shown(np.empty(0) if rows is None else rows.distance)

    def variable_table(
        self, title: str, headings: Any, cells: Array, formats: Any = None, tints: Any = None
    ) -> Grid | Shaded:
        """A table of the shown variables, from (p, m) cells and the strengths that tint them."""
        shown, names = self.shown_variables, self.analysis.columns
        labels = described([names[j] for j in shown], self.analysis.origin, self.for_workbook)
        formats = formats or column_formats(cells)
        grid = Grid(title, labels, headings, cells[shown], formats, self.say("Variable"))
        return grid if tints is None else Shaded(grid, tints[shown])

    def reasons(self, *parts: str) -> str:
        """Why each of these parts is not defined, if it is not: a sentence for each reason."""
        say, undefined, lacking = self.say, self.analysis.undefined, defaultdict(list)
        for part in parts:
            if part in undefined and (part != "intervals" or self.choices.intervals):
                reason = remark(undefined[part].code, undefined[part].names)
                lacking[say.remark(reason)].append(say(PARTS[part]))
        sentences = (
            say(
                "{parts} is not available: {why}."
                if len(names) == 1
                else "{parts} are not available: {why}.",
                parts=say.listed(names),
                why=why,
            )
            for why, names in lacking.items()
        )
        return say.paragraph(map(capitalised, sentences))

    def selection_of_variables(self) -> str:
        shown, count = len(self.shown_variables), len(self.analysis.columns)
        if shown == count:
            return ""
        phrase = "Of the {count:,} variables, the tables show the {shown:,} that load most."
        return self.say.paragraph([self.say(phrase, shown=shown, count=count), self._the_rest()])

    def selection_of_rows(self) -> str:
        shown, count = len(self.shown_rows), len(self.views.labels)
        if shown == count:
            return ""
        phrase = "Of the {count:,} rows, the tables show the {shown:,} farthest from the centre."
        return self.say.paragraph([self.say(phrase, shown=shown, count=count), self._the_rest()])

    def _the_rest(self) -> str:
        if self.for_workbook:
            return self.say("The command eckart fit writes every score and loading to a file.")
        return self.say("The report as a workbook (.xlsx) has longer tables.")

    def _shown(self, strengths: Array) -> Array:
        most = MOST_SHEET_CELLS // self.analysis.k if self.for_workbook else MOST_ROWS
        if len(strengths) <= most:
            return np.arange(len(strengths))
        return largest(strengths, most if self.for_workbook else FEW)

    @cached_property
    def is_curve(self) -> bool:
        if self.choices.spectrum is not None:
            return self.choices.spectrum
        return self.choices.unit is not None or self.views.components().is_curve()

    @cached_property
    def is_series(self) -> bool:
        if self.choices.series is not None:
            return self.choices.series
        return times_of(self.analysis.origin.row_labels) is not None

    @cached_property
    def outliers(self) -> Array:
        """The fitted rows that pass a limit, the farthest out first."""
        rows, selection = self.analysis.rows, self.analysis.selection
        if rows is None or selection is None:
            return np.empty(0, int)
        found = np.flatnonzero(rows.outlier & selection.active)
        return found[np.argsort(-rows.diagnostics.excess[found], kind="stable")]

    @property
    def variable_count(self) -> int:
        """A categorical column counts once, however many categories it has."""
        links = self.analysis.links
        return len(self.analysis.columns if links is None else links.names)

    def row_names(self, rows: Any) -> list[str]:
        return self.views.labels[np.atleast_1d(rows)].texts

    def row_table(
        self, title: str, headings: Any, cells: Any, formats: Any = ".3f", rows: Array | None = None
    ) -> Grid:
        """A table of some rows, by default the shown ones, with each column of their labels."""
        labels = self.views.labels[self.shown_rows if rows is None else rows]
        return labelled_table(title, labels, headings, cells, formats, self.say)


def group_columns(others: Mapping[Any, Array]) -> Iterator[tuple[Hashable, int]]:
    """The columns of text whose few values each mark several rows, and how many values each has."""
    for name, cells in others.items():
        most = min(MOST_DEFAULT_GROUPS, len(cells) // 2)
        # The first cells are enough to rule out a column of names.
        if cells.dtype.kind in "OUb" and len(set(map(str, cells[:1000]))) <= most:
            count = len(set(map(str, cells.tolist())))
            if 2 <= count <= most:
                yield name, count


def default_groups(others: Mapping[Any, Array]) -> Hashable | None:
    """The first such column that has three rows to a value."""
    return next((n for n, count in group_columns(others) if len(others[n]) >= 3 * count), None)


def column_formats(cells: Array) -> list[str]:
    """A format for each column, since a later component may be far smaller than the first."""
    whole = number_format(cells)
    sizes = np.fmax.reduce(np.abs(cells), axis=0, initial=0)
    return [number_format(size) if size < 0.02 * sizes.max() else whole for size in sizes]


def digits_format(values: Array) -> str:
    """One format that gives even the smallest of some positive values two digits."""
    smallest, most = values[values > 0].min(initial=np.inf), values.max(initial=0)
    usual = number_format(most)
    if usual.endswith("e") or smallest < 1e-6:
        return ".3e"
    return f".{max(int(usual[1:-1]), 1 - int(np.floor(np.log10(min(smallest, 1)))))}f"


def number_format(values: Any) -> str:
    """Three decimals, or as many more as give the largest value three digits."""
    size = np.fmax.reduce(np.abs(values), axis=None, initial=0)
    if size == 0:
        return ".3f"
    return f".{max(3, 2 - int(np.floor(np.log10(size))))}f" if 1e-4 <= size < 1e9 else ".3e"
