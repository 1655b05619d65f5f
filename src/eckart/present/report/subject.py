"""What a report is about, and the choices that all its parts share."""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from functools import cached_property
from pathlib import PurePath
from typing import Any

import numpy as np

from eckart.arrays import Array
from eckart.interpret.analysis.bootstrap import Intervals
from eckart.interpret.analysis.statistics import Statistics
from eckart.present.language import Wording, capitalised
from eckart.present.page import MOST_ROWS, Shaded
from eckart.present.views.analysis import AnalysisViews
from eckart.present.views.bars import largest
from eckart.present.views.scores import row_labels
from eckart.present.views.variables import is_curve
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
    "parallel": "parallel analysis",
    "mle": "Minka's rule",
    "gavish-donoho": "the Gavish-Donoho rule",
    "cv": "cross-validation",
}


@record
class Subject:
    """An analysis, and how it is to be reported.

    Attributes:
        for_workbook: whether the tables are to be as whole as they can.
        groups: the column that colours the rows.
        with_intervals: whether bootstrap intervals were asked for.
        command: the command line that made the report, if one did.
    """

    analysis: Statistics
    say: Wording
    for_workbook: bool
    groups: str | None
    with_intervals: bool
    command: str | None

    @property
    def views(self) -> AnalysisViews:
        return AnalysisViews(self.analysis)

    @property
    def file_name(self) -> str:
        """Without its folders, which can tell a reader more than the author meant to."""
        name = self.analysis.origin.name
        return self.say("standard input") if name == "standard input" else PurePath(name).name

    @property
    def intervals(self) -> Intervals | None:
        return self.analysis.intervals if self.with_intervals else None

    @property
    def units_format(self) -> str:
        """One format for means and standard deviations, whatever the variables' units."""
        spreads = self.analysis.model.std[self.analysis.model.std > 0]
        return ",.3f" if spreads.min() >= 0.01 and spreads.max() < 1e9 else ".5g"

    @cached_property
    def is_curve(self) -> bool:
        return is_curve(self.analysis.model.columns, len(self.analysis.columns))

    @property
    def is_normalised(self) -> bool:
        """Whether the rotation used Kaiser normalisation, as the command always does."""
        rotated = self.analysis.rotated
        return rotated is None or rotated.normalized

    @cached_property
    def labels(self) -> Any:
        selection = self.analysis.selection
        return row_labels(self.analysis.labels, selection.n_rows if selection else 0)

    @cached_property
    def shown_variables(self) -> Array:
        """All of them or, of too many, those with the strongest loadings, in the table's order."""
        strengths = np.abs(self.analysis.loadings).max(axis=1)
        return np.sort(self._shown(strengths))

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
        labels, formats = [names[j] for j in shown], formats or number_format(cells)
        grid = Grid(title, labels, headings, cells[shown], formats, self.say("Variable"))
        return grid if tints is None else Shaded(grid, tints[shown])

    def row_table(self, title: str, headings: Any, cells: Array, formats: Any = ".3f") -> Grid:
        """A table of the shown rows, from cells for those rows alone."""
        corner = self.analysis.origin.label_name or self.say("Row")
        return Grid(title, self.labels[self.shown_rows], headings, cells, formats, corner)

    def reasons(self, *parts: str) -> str:
        """Why each of these parts is not defined, if it is not: a sentence for each reason."""
        say, undefined, lacking = self.say, self.analysis.undefined, defaultdict(list)
        for part in parts:
            if part in undefined and (part != "intervals" or self.with_intervals):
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
        shown, count = len(self.shown_rows), len(self.labels)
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


def default_groups(others: Mapping[Any, Array]) -> Hashable | None:
    """The first column of text whose few values each mark several rows."""
    for name, cells in others.items():
        most = min(MOST_DEFAULT_GROUPS, len(cells) // 3)
        # The first cells are enough to rule out a column of names.
        if cells.dtype.kind in "OUb" and len(set(map(str, cells[:1000]))) <= most:
            kinds = set(map(str, cells.tolist()))
            if 2 <= len(kinds) <= most:
                return name
    return None


def number_format(values: Any) -> str:
    """Three decimals, or as many more as give the largest value three digits."""
    size = np.fmax.reduce(np.abs(values), axis=None, initial=0)
    if size == 0:
        return ".3f"
    return f".{max(3, 2 - int(np.floor(np.log10(size))))}f" if 1e-4 <= size < 1e9 else ".3e"
