"""The report of a ranking, with what a thesis on composite evaluation reports."""

from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np

from eckart.arrays import Array
from eckart.checks import check_switches
from eckart.files.atomic import PathLike
from eckart.interpret.analysis.adequacy import adequacy
from eckart.interpret.factors.solution import SALIENT
from eckart.interpret.ranking.statistics import RankingStatistics
from eckart.labels import RowLabels
from eckart.names import component_names
from eckart.numerics.signs import oriented
from eckart.present.language import Wording
from eckart.present.page import MOST_COLUMNS, Heading, Page, Part, Picture, Section
from eckart.present.plots.ranking import MOST_WEIGHTS, RankingPlots
from eckart.present.report import ranking_text, shared
from eckart.present.report.ranking_text import formula
from eckart.present.report.subject import MOST_SHEET_CELLS, number_format
from eckart.present.saving import save_page, writer_for
from eckart.remarks import remark
from eckart.results.grid import Grid
from eckart.schema import record
from eckart.sources.tables import Origin

RECIPE_NAMES = {
    "repaired": "By variance, without negative weights",
    "textbook": "By variance",
    "rotated": "Rotated, by variance",
    "first": "The first component alone",
}
PICTURED_ROWS = 40
# Formulas are written out for up to so many indicators, and components.
MOST_TERMS, MOST_FORMULAS = 40, 12
FEWEST_EIGENVALUES = 15
# Inches for each name of a list.
LINE = 0.17


def save_ranking_report(
    ranking: RankingStatistics,
    path: PathLike,
    *,
    lang: str = "en",
    intervals: bool = True,
    command: str | None = None,
) -> None:
    """`command` is the command line to show as the way to make the report again."""
    check_switches(intervals=intervals)
    say, origin = Wording(lang), Origin() if ranking.evidence is None else ranking.evidence.origin
    for_workbook = writer_for(path, origin.name) == "workbook"
    too_large = intervals and np.isnan(ranking.rank_interval).all()
    intervals = intervals and not too_large
    report = _Report(
        ranking=ranking, origin=origin, say=say, for_workbook=for_workbook, intervals=intervals
    )
    kmo, bartlett = adequacy(ranking.spectrum, None)
    opening: list[Part] = [
        *ranking_text.facts(ranking, kmo, say),
        *ranking_text.findings(ranking, intervals, say),
    ]
    suitability = [
        shared.adequacy_text(kmo, bartlett, say),
        *shared.adequacy_table(kmo, bartlett, say),
    ]
    lacking = shared.not_available(
        say("the bootstrap"), remark("too-large") if too_large else None, say
    )
    method = list(ranking_text.method(ranking, (kmo, bartlett), intervals, say))
    read = [r for r in ranking.remarks if r.code in ranking_text.ON_READING]
    sections = [
        Section(say("What was found"), [*opening, *report.lead_pictures()]),
        Section(say("The indicators"), [*report.indicators(), *suitability]),
        Section(say("The components"), list(report.components())),
        Section(say("Formulas"), list(report.formulas())),
        Section(say("Weights"), list(report.weights())),
        Section(say("Scores and ranks"), [lacking, *report.ranks(), *report.panel()]),
        *shared.closing_sections(origin, read, method, command, say),
    ]
    title = say("Composite evaluation by principal components")
    save_page(Page(title, shared.file_name(origin, say), sections, lang), path)


@record
class _Report:
    """A method for the parts of each section."""

    ranking: RankingStatistics
    origin: Origin
    say: Wording
    for_workbook: bool
    intervals: bool

    @cached_property
    def symbols(self) -> tuple[str, ...]:
        return component_names(len(self.ranking.columns), "Z")

    def lead_pictures(self) -> Iterator[Picture]:
        ranking, say, plots = self.ranking, self.say, RankingPlots(self.ranking)
        count = min(len(ranking.period_order()), PICTURED_ROWS)
        if (panel := ranking.panel) is not None and len(panel.periods) > 1:
            size = (
                min(2.5 + 0.4 * len(panel.periods), 7.0),
                _height(min(len(panel.units), PICTURED_ROWS)),
            )
            caption = say("How the ranks moved. The names are in the order of the last period.")
            yield Picture(
                caption, lambda ax: plots.moves(PICTURED_ROWS, ax=ax, lang=say.lang), size
            )
        caption = say("The best ranks.")
        if ranking.periods is not None:
            caption = say("The best ranks in {period}.", period=ranking.periods.names[-1])
        draw = partial(plots.ranks, PICTURED_ROWS, intervals=self.intervals, lang=say.lang)
        yield Picture(caption, lambda ax: draw(ax=ax), (3.0, _height(count)))

    def indicators(self) -> Iterator[Part]:
        ranking, say, spectrum = self.ranking, self.say, self.ranking.spectrum
        yield say(
            "Z is an indicator less its mean, divided by its standard deviation."
            if spectrum.scaled
            else "Z is an indicator less its mean."
        )
        has_ideal = ~np.isnan(ranking.ideal)
        notes = {
            "Where less is better, Z has the opposite sign.": ranking.cost,
            "Where there is an ideal value, the distance from it takes the indicator's place, and "
            "less is better.": has_ideal,
        }
        yield say.paragraph(say(phrase) for phrase, where in notes.items() if where.any())
        better = [
            say("Less is better")
            if is_cost
            else say("More is better")
            if np.isnan(ideal)
            else say("Best at {ideal:g}", ideal=ideal)
            for is_cost, ideal in zip(ranking.cost, ranking.ideal, strict=True)
        ]
        means = np.where(ranking.cost | has_ideal, -spectrum.mean, spectrum.mean)
        cells = list(zip(self.symbols, better, means, spectrum.std, strict=True))
        headings = [say("Symbol"), say("Direction"), say("Mean"), say("Std. Deviation")]
        spreads = spectrum.std[spectrum.std > 0]
        specification = ",.3f" if spreads.min() >= 0.01 and spreads.max() < 1e9 else ".5g"
        yield self._table(say("Indicators"), headings, cells, specification)
        yield from shared.label_table(ranking.columns, self.origin, self.for_workbook, say)

    def components(self) -> Iterator[Part]:
        ranking, say, spectrum = self.ranking, self.say, self.ranking.spectrum
        count = None if self.for_workbook else max(FEWEST_EIGENVALUES, ranking.k + 2)
        sums = shared.sums_of_squares(spectrum.eigenvalues, spectrum.explained)
        blocks = {
            say("Initial Eigenvalues"): sums[:count],
            say("Extraction Sums of Squared Loadings"): sums[: ranking.k],
        }
        is_rotated = ranking.recipe == "rotated" and ranking.k > 1
        if is_rotated:
            after = shared.sums_of_squares(ranking.rotated.variance, ranking.rotated.explained)
            blocks[say("Rotation Sums of Squared Loadings")] = after
        yield shared.variance_table(blocks, say("Component"), number_format(sums[:, 0]), say)
        caption = say("Scree plot: each component's share of the variance, and the running total.")
        plots = RankingPlots(ranking)
        yield Picture(caption, lambda ax: plots.scree(ax=ax, lang=say.lang), (4.2, 2.8))
        loadings = oriented(ranking.model.loadings.T.copy(), "sum").T
        variances = (spectrum.std / spectrum.scale) ** 2
        communalities = (loadings**2).sum(axis=1) / np.where(variances > 0, variances, 1)
        cells = np.column_stack([loadings, communalities])
        formats = [*[number_format(loadings)] * ranking.k, ".3f"]
        yield self._table(
            say("Component Matrix"), [*ranking.model.names, say("Communality")], cells, formats
        )
        if is_rotated:
            loadings, sort = ranking.rotated.loadings, not ranking.like
            blank = sort and spectrum.scaled and not self.for_workbook
            grid = self._table(say("Rotated Component Matrix"), ranking.rotated.names, loadings)
            shaded = shared.loadings_table(grid, sort_by=loadings if sort else None, blank=blank)
            yield shaded if spectrum.scaled else shaded.grid
            yield (
                say("Loadings under {size} in size are left blank.", size=SALIENT) if blank else ""
            )

    def formulas(self) -> Iterator[Part]:
        ranking, say, terms = self.ranking, self.say, self.ranking.terms
        is_short = len(self.symbols) <= MOST_TERMS
        yield say("Each component's score is the sum of the Z times their coefficients.")
        specification = number_format(terms.coefficients)
        if is_short and len(terms.names) <= MOST_FORMULAS:
            for name, coefficients in zip(terms.names, terms.coefficients.T, strict=True):
                yield formula(name, coefficients, self.symbols, specification)
        yield self._table(
            say("Component Score Coefficient Matrix"), terms.names, terms.coefficients
        )
        if terms.shares.any():
            yield say("The composite score F weighs each component by its share of their variance:")
            yield formula("F", terms.shares, terms.names)
        if np.allclose(
            terms.coefficients @ terms.shares,
            ranking.weights,
            rtol=1e-6,
            atol=1e-9 * abs(ranking.weights).max(),
        ):
            yield say("That comes to one weight for each indicator:")
        elif terms.shares.any():
            yield say(
                "That comes to one weight for each indicator. The negative ones are set to zero, "
                "and "
                "the scores below use the weights that remain:"
            )
        else:
            yield say("No component tells better from worse, so the indicators count alike:")
        if is_short:
            yield formula("F", ranking.weights, self.symbols, number_format(ranking.weights))

    def weights(self) -> Iterator[Part]:
        ranking, say, weights = self.ranking, self.say, self.ranking.weights
        yield say(
            "The weights reflect how the indicators vary together, and not how much they matter."
        )
        cells = np.column_stack([weights, weights / abs(weights).sum()])
        headings = [say("Weight"), say("Normalised weight")]
        yield self._table(
            say("Weights of the indicators"), headings, cells, [number_format(weights), ".4f"]
        )
        plots, size = RankingPlots(ranking), (3.0, _height(min(len(weights), MOST_WEIGHTS)))
        caption = say("Each indicator's weight in the composite score.")
        yield Picture(caption, lambda ax: plots.weights(ax=ax, lang=say.lang), size)
        others = {name: rho for name, rho in ranking.agreement.items() if name != ranking.recipe}
        names, rhos = [say(RECIPE_NAMES[name]) for name in others], [[r] for r in others.values()]
        headings = [say("Spearman's correlation")]
        yield Grid(
            say("Agreement with other ways"), names, headings, rhos, ".3f", say("Way of adding up")
        )

    def ranks(self) -> Iterator[Part]:
        ranking, say, terms = self.ranking, self.say, self.ranking.terms
        if self.intervals:
            yield say(
                "A rank's interval shows how far it moves when the weights are estimated from "
                "redrawn rows. It does not cover errors in the row's own figures."
            )
        title, order, labels = say("Scores and ranks"), ranking.order, ranking.row_labels
        if ranking.periods is not None and ranking.panel is not None and not self.for_workbook:
            order = ranking.period_order()
            title = say("Scores and ranks in {period}", period=ranking.periods.names[-1])
        columns: dict[Any, tuple[Array, str]] = {}
        scores = ranking.combined(terms.coefficients)
        if scores is not None and (self.for_workbook or len(terms.names) <= MOST_COLUMNS - 4):
            columns |= {
                name: (cells, number_format(scores))
                for name, cells in zip(terms.names, scores.T, strict=True)
            }
        columns[say("Composite score")] = ranking.score, number_format(ranking.score)
        columns[say("Rank")] = ranking.rank, ".0f"
        if self.intervals:
            for end, bounds in zip(
                (say("Best"), say("Worst")), ranking.rank_interval.T, strict=True
            ):
                columns[Heading(say("95% interval"), end)] = bounds, ".0f"
        shown = order[: MOST_SHEET_CELLS // len(columns)]
        values, formats = zip(*columns.values(), strict=True)
        cells = np.column_stack([column[shown] for column in values])
        if len(shown) < len(order):
            yield say(
                "Of the {count:,} rows, the first {shown:,} are listed; eckart rank -o writes "
                "them all.",
                count=len(order),
                shown=len(shown),
            )
        named = RowLabels.of(shown + 1) if labels is None else labels[shown]
        yield shared.labelled_table(title, named, list(columns), cells, formats, say)

    def panel(self) -> Iterator[Part]:
        ranking, say, panel = self.ranking, self.say, self.ranking.panel
        if panel is None:
            return
        # A page has room for only so many columns, and the latest periods matter most.
        periods = slice(None if self.for_workbook else -MOST_COLUMNS, None)
        units = slice(MOST_SHEET_CELLS // len(panel.periods))
        table = partial(
            Grid,
            rows=panel.units,
            columns=panel.periods[periods],
            corner=panel.heading or say("Row"),
        )
        if (shown := len(panel.periods[periods])) < len(panel.periods):
            yield say(
                "Of the {count:,} periods, the last {shown:,} are listed.",
                count=len(panel.periods),
                shown=shown,
            )
        yield table(say("Ranks by period"), cells=panel.rank[units, periods], formats=".0f")
        yield table(
            say("Scores by period"),
            cells=panel.score[units, periods],
            formats=number_format(ranking.score),
        )
        if self.intervals:
            ends = np.vstack([ranking.rank_interval, [np.nan, np.nan]])[panel.rows[units, periods]]
            yield table(say("95% intervals by period"), cells=[[*map(_span, row)] for row in ends])

    def _table(self, title: str, headings: Any, cells: Any, formats: Any = None) -> Grid:
        names, formats = (
            shared.described(self.ranking.columns, self.origin, self.for_workbook),
            formats or number_format(cells),
        )
        return Grid(title, names, headings, cells, formats, self.say("Indicator"))


def _span(ends: Array) -> str:
    if np.isnan(ends[0]):
        return ""
    return f"{ends[0]:.0f}" if ends[0] == ends[1] else f"{ends[0]:.0f}–{ends[1]:.0f}"


def _height(count: int) -> float:
    return max(LINE * count, 1.0)
