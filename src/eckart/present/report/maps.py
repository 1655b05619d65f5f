"""The reports of correspondence analysis, simple or multiple, and of principal coordinates."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from eckart.arrays import Array
from eckart.files.atomic import PathLike
from eckart.interpret.ordination.points import Categories, Cloud
from eckart.interpret.ordination.solutions import (
    AnswerSolution,
    CountSolution,
    DistanceSolution,
    Ordination,
)
from eckart.labels import RowLabels
from eckart.present.language import Wording
from eckart.present.page import MOST_COLUMNS, Heading, Page, Part, Picture, Section, Shaded
from eckart.present.plots.maps import AnswerPlots, CountPlots, DistancePlots
from eckart.present.report import map_text, shared
from eckart.present.report.subject import MOST_SHEET_CELLS, number_format
from eckart.present.saving import save_page, writer_for
from eckart.present.views.analysis import p_value_text
from eckart.present.views.bars import largest
from eckart.present.views.components import positions
from eckart.present.views.maps import MOST_NAMES
from eckart.results.grid import Grid
from eckart.schema import record
from eckart.sources.tables import Origin

MAP_SIZE = (8.0, 6.0)
FEWEST_EIGENVALUES = 10
# A page has room for the figures of this many dimensions. A workbook has them all.
MOST_DIMENSIONS = 4
# These remarks bear on whether the findings can be trusted.
CAUTIONS = (
    "no-association",
    "separate-blocks",
    "no-counts-rows",
    "no-counts-columns",
    "measurements",
    "shares-of-trace",
    "not-converged",
)


def save_map_report(
    result: Ordination,
    path: PathLike,
    *,
    lang: str,
    axes: Sequence[int] | None,
    groups: Any,
    command: str | None,
) -> None:
    positions(axes, result.k)
    say, origin = Wording(lang), Origin(result.source, reader_remarks=result.reader_remarks)
    writer = writer_for(path, result.source)
    report = _Report(result=result, say=say, axes=axes, groups=groups, writer=writer)
    if isinstance(result, CountSolution):
        title, method = say("Correspondence analysis"), map_text.count_method(result, say)
        sections = report.of_counts(result)
    elif isinstance(result, AnswerSolution):
        title, method = say("Multiple correspondence analysis"), map_text.answer_method(result, say)
        sections = report.of_answers(result)
    else:
        assert isinstance(result, DistanceSolution)
        title, method = say("Principal coordinates"), map_text.distance_method(result, say)
        sections = report.of_distances(result)
    closing = shared.closing_sections(origin, result.remarks, list(method), command, say)
    save_page(Page(title, shared.file_name(origin, say), [*sections, *closing], lang), path)


@record
class _Report:
    """The sections of each method, and the parts that they share."""

    result: Ordination
    say: Wording
    axes: Sequence[int] | None
    groups: Any
    writer: str

    @property
    def for_workbook(self) -> bool:
        return self.writer == "workbook"

    def of_counts(self, result: CountSolution) -> Iterator[Section]:
        say, plot = self.say, CountPlots(result)
        caption = say(
            "Rows that lie together have like profiles, and so do columns. A row and a column go "
            "together if they lie far out in the same direction; the gap between them means "
            "nothing."
        )
        lead = self._map(caption, partial(plot.map, groups=self.groups))
        opening: list[Part] = [
            *map_text.count_facts(result, say),
            *map_text.count_findings(result, say),
        ]
        yield Section(say("What was found"), [*opening, *self._cautions(), lead])
        yield Section(say("The table"), list(self._table_of_counts(result)))
        meaning = say(
            "The total inertia is χ² over the total count. It measures how much the rows' profiles "
            "differ, and each dimension holds a share of it."
        )
        shares = {say("Share"): result.shares}
        scree = self._picture(say("Scree Plot"), plot.scree, (4.0, 2.6))
        yield Section(
            say("Dimensions"), [meaning, self._eigenvalues(result.spectrum, shares), scree]
        )
        columns: list[Part] = [
            self._on_points(),
            self._points(say("Columns"), result.variables, say("Column")),
        ]
        if result.supplementary is not None:
            title = say("Supplementary columns")
            columns.append(self._points(title, result.supplementary, say("Column")))
        yield Section(say("The columns"), columns)
        yield Section(say("The rows"), list(self._rows()))

    def of_answers(self, result: AnswerSolution) -> Iterator[Section]:
        say, plot, variables = self.say, AnswerPlots(result), result.variables
        caption = say(
            "Categories that lie far out in the same direction tend to be given by the same rows. "
            "Those that give most to these dimensions are named. The shares are adjusted."
        )
        opening: list[Part] = [
            *map_text.answer_facts(result, say),
            *map_text.answer_findings(result, say),
        ]
        lead = self._map(caption, plot.map)
        yield Section(say("What was found"), [*opening, *self._cautions(), lead])
        meaning = say(
            "The raw shares are always small, since even unrelated variables give each dimension "
            "the inertia {floor:.4f}. Greenacre's adjusted shares count only what lies above that, "
            "out of the inertia between different variables. They need not add up to 100%.",
            floor=1 / len(variables.levels),
        )
        shares = {say("Raw"): result.shares, say("Adjusted"): result.adjusted_shares}
        scree = self._picture(say("Scree Plot"), plot.scree, (4.0, 2.6))
        yield Section(
            say("Dimensions"), [meaning, self._eigenvalues(result.spectrum, shares), scree]
        )
        meaning = say(
            "η² is the share of a dimension's variance that a variable's answers explain."
        )
        links = self._map(
            say("How closely each variable goes with the map."), plot.variables, (4, 4)
        )
        table = self._squares(say("Variables: η²"), variables.variables, result.eta2)
        yield Section(say("The variables"), [meaning, table, links])
        categories: list[Part] = [
            self._picture(
                say("The categories that give most to {name}.", name=result.names[j]),
                partial(plot.contributions, j + 1),
                (2.6, 0.19 * min(len(variables), 20)),
            )
            for j in positions(self.axes, result.k)
        ]
        categories += [
            self._on_points(),
            self._points(say("Categories"), variables, say("Category")),
        ]
        yield Section(say("The categories"), categories)
        yield Section(say("Supplementary columns"), list(self._supplementary(result)))
        caption = say("The rows. Those that lie together gave like answers.")
        rows = self._map(caption, partial(plot.scores, groups=self.groups), (6.4, 4.4))
        yield Section(say("The rows"), [rows, *self._rows()])

    def of_distances(self, result: DistanceSolution) -> Iterator[Section]:
        say, plot = self.say, DistancePlots(result)
        caption = say(
            "The distances on the map approximate the given ones. It "
            "may be turned or mirrored freely."
        )
        lead = self._map(caption, partial(plot.scores, groups=self.groups))
        opening: list[Part] = [
            *map_text.distance_facts(result, say),
            *map_text.distance_findings(result, say),
        ]
        yield Section(say("What was found"), [*opening, *self._cautions(), lead])
        meaning = say(
            "An eigenvalue is the sum of the squared coordinates on its dimension. Negative ones "
            "arise where no points in any space have these distances."
        )
        table = self._eigenvalues(result.spectrum, {say("Share"): result.shares})
        scree = self._picture(say("Scree Plot"), plot.scree, (4.0, 2.8))
        yield Section(say("Dimensions"), [meaning, table, scree])
        cells = result.scores[:, self._dimensions]
        names = result.names[self._dimensions]
        parts: list[Part] = [
            Grid(say("Coordinates"), result.rows.names, names, cells, _format(cells), self._corner)
        ]
        if result.tiles is not None:
            caption = say("Each point is a pair of rows. On the line, their distance is matched.")
            parts.append(self._picture(caption, plot.shepard, (3.8, 3.8)))
        yield Section(say("The rows"), parts)

    @property
    def _dimensions(self) -> slice:
        return slice(None if self.for_workbook else max(MOST_DIMENSIONS, *self.axes or [0]))

    def _picture(self, caption: str, plot: Any, size: tuple[float, float]) -> Picture:
        return Picture(caption, lambda ax: plot(ax=ax, lang=self.say.lang), size)

    def _map(self, caption: str, plot: Any, size: tuple[float, float] = MAP_SIZE) -> Picture:
        if len(positions(self.axes, self.result.k)) == 1:
            caption, size = self.say("The places along the one dimension."), (5.0, size[1])
        return self._picture(caption, partial(plot, self.axes), size)

    def _cautions(self) -> list[str]:
        return [self.say.sentence(each) for each in self.result.remarks if each.code in CAUTIONS]

    def _eigenvalues(self, values: Array, shares: dict[str, Array]) -> Grid:
        say, k = self.say, self.result.k
        shown = slice(None if self.for_workbook else max(FEWEST_EIGENVALUES, k))
        headings: list[Any] = [say("Eigenvalue")]
        columns = [values]
        for title, own in shares.items():
            names = say("Share"), say("Cumulative")
            headings += [Heading(title, name) for name in names] if len(shares) > 1 else names
            columns += [own, np.cumsum(own)]
        cells = np.column_stack(columns)[shown]
        formats = [_format(values, ".4f"), *[".1%"] * (2 * len(shares))]
        numbers = range(1, len(cells) + 1)
        return Grid(say("Eigenvalues"), numbers, headings, cells, formats, say("Dimension"))

    def _table_of_counts(self, result: CountSolution) -> Iterator[Part]:
        say, test, residuals = self.say, result.test, result.residuals
        if result.counts is not None and residuals is not None:
            rows, columns = result.rows.weights > 0, result.variables.weights > 0
            names = [result.rows.names[i] for i in np.flatnonzero(rows)]
            headings = [result.variables.names[j] for j in np.flatnonzero(columns)]
            counts, residuals = (cells[rows][:, columns] for cells in (result.counts, residuals))
            formats = ",.0f" if result.is_whole else number_format(counts)
            grid = Grid(say("Counts"), names, headings, counts, formats, self._corner)
            if not result.is_whole:
                yield grid
                return
            yield say(
                "A residual is a count less what independence expects, in standard errors. Beyond "
                "±2 it is unlikely to be chance."
            )
            yield (
                say("Blue cells have more than expected, and red fewer.")
                if self.writer == "html"
                else ""
            )
            tints = np.where(abs(residuals) > map_text.NOTABLE, residuals / 4, 0)
            yield Shaded(grid, tints)
            if len(headings) <= MOST_COLUMNS or self.for_workbook:
                title = say("Adjusted residuals")
                yield Shaded(grid._replace(title=title, cells=residuals, formats=".2f"), tints)
        if test.undefined is None:
            headings = [say("Chi-Square"), say("df"), say("Sig."), say("Cramér's V")]
            p_value = test.p_value if self.for_workbook else p_value_text(test.p_value, "")
            cells = [[test.chi2, test.df, p_value, result.cramers_v]]
            yield Grid(say("Test of independence"), [say("Pearson")], headings, cells, ".3f")

    def _on_points(self) -> str:
        return self.say(
            "A contribution is a point's part of a dimension's inertia, in per cent. cos² is the "
            "share of its squared distance from the centre that the dimension shows."
        )

    def _points(self, title: str, cloud: Cloud, corner: str, chosen: Array | None = None) -> Shaded:
        """The figures of the `chosen` points, by default all that have a place."""
        say, dimensions = self.say, self._dimensions
        chosen = np.flatnonzero(np.isfinite(cloud.distance)) if chosen is None else chosen
        names, is_fitted = self.result.names[dimensions], cloud.weights[chosen].any()
        coordinates, cos2 = cloud.coordinates[chosen, dimensions], cloud.cos2[chosen, dimensions]
        # Each block has its cells, their format, and the strength of their tint.
        blocks = {say("Coordinates"): (coordinates, ".3f", 0 * cos2)}
        if is_fitted:
            parts = cloud.contribution[chosen, dimensions]
            strengths = np.sqrt(parts / (parts.max() or 1))
            blocks[say("Contribution (%)")] = parts, ".1f", 0.9 * strengths
        elif isinstance(cloud, Categories):
            tests = cloud.v_test[chosen, dimensions]
            blocks[say("v-test")] = tests, ".2f", np.where(abs(tests) > 2, 0.6 * np.sign(tests), 0)
        blocks["cos²"] = cos2, ".3f", 0.9 * cos2
        headings: list[Any] = [Heading(group, name) for group in blocks for name in names]
        formats = [own for _, own, _ in blocks.values() for _ in names]
        cells, tints = (np.hstack([block[i] for block in blocks.values()]) for i in (0, 2))
        if isinstance(cloud, Categories):
            first = say("Count"), ",.0f", cloud.counts[chosen]
        else:
            first = say("Mass"), ".3f", cloud.mass[chosen]
        if is_fitted or isinstance(cloud, Categories):
            headings, formats = [first[0], *headings], [first[1], *formats]
            cells, tints = np.column_stack([first[2], cells]), np.pad(tints, ((0, 0), (1, 0)))
        labels = [cloud.names[i] for i in chosen.tolist()]
        return Shaded(Grid(title, labels, headings, cells, formats, corner), tints)

    def _rows(self) -> Iterator[Part]:
        """Of many rows, a page lists those that give most to the dimensions."""
        say, result, rows = self.say, self.result, self.result.rows
        chosen = np.flatnonzero(rows.weights)
        most = MOST_SHEET_CELLS // (3 * result.k) if self.for_workbook else MOST_NAMES
        if (count := len(chosen)) > most:
            inertias = rows.contribution[chosen] @ result.eigenvalues
            chosen = chosen[largest(inertias, most if self.for_workbook else 10)]
            phrase = "Of the {count:,} rows, these {shown:,} give most to the dimensions."
            yield say(phrase, count=count, shown=len(chosen))
        yield self._points(say("Rows"), rows, self._corner, chosen)
        if len(beside := result.supplementary_rows[:most]):
            yield self._points(say("Supplementary rows"), rows, self._corner, beside)

    def _supplementary(self, result: AnswerSolution) -> Iterator[Part]:
        say = self.say
        if (categories := result.supplementary) is not None:
            yield say("A v-test beyond ±2 is unlikely to be chance.")
            yield self._points(say("Supplementary categories"), categories, say("Category"))
            yield self._squares(say("Supplementary: η²"), categories.variables, categories.eta2)
        if (numbers := result.supplementary_numbers) is not None:
            yield self._squares(
                say("Supplementary correlations"), numbers.names, numbers.coordinates
            )

    def _squares(self, title: str, names: Sequence[Any], cells: Array) -> Shaded:
        cells, headings = cells[:, self._dimensions], self.result.names[self._dimensions]
        grid = Grid(title, names, headings, cells, ".3f", self.say("Variable"))
        return Shaded(grid, np.sign(cells) * np.sqrt(abs(cells)))

    @property
    def _corner(self) -> str:
        labels = self.result.rows.labels
        return (labels.heading if isinstance(labels, RowLabels) else "") or self.say("Row")


def _format(values: Array, ordinary: str = ".3f") -> str:
    """Decimals mean nothing in kilometres, let alone in their squares."""
    size = np.abs(values).max()
    if 1000 <= size < 1e12:
        return ",.0f"
    return ordinary if 0.01 <= size < 1000 else number_format(values)
