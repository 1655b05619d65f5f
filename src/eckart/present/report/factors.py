"""The report of a factor model. Its tables have the titles that SPSS gives them."""

from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np

from eckart.arrays import Array
from eckart.checks import check_choice
from eckart.files.atomic import PathLike
from eckart.interpret.factors.solution import SALIENT, FactorSolution
from eckart.interpret.questionnaires.answers import value_labels
from eckart.interpret.rotation import OBLIQUE
from eckart.labels import RowLabels, naming
from eckart.present.language import Wording
from eckart.present.page import MOST_COLUMNS, MOST_ROWS, Page, Part, Picture, Section, Shaded
from eckart.present.plots.variance import draw_eigenvalues
from eckart.present.report import factor_text, shared
from eckart.present.report.pictures import sorted_loadings
from eckart.present.report.provenance import rotation_words
from eckart.present.report.subject import MOST_SHEET_CELLS, number_format
from eckart.present.saving import save_page, writer_for
from eckart.results.grid import Grid
from eckart.schema import record
from eckart.sources.opening import in_memory
from eckart.sources.tables import Origin

FEWEST_EIGENVALUES = 15


def save_factor_report(
    model: FactorSolution,
    path: PathLike,
    *,
    lang: str = "en",
    like: str | None = None,
    data: Any = None,
    command: str | None = None,
) -> None:
    """`command` is the command line to show as the way to make the report again."""
    check_choice("like", like, (None, "spss"))
    say, origin = Wording(lang), model.origin or Origin()
    report = _Report(
        model=model,
        origin=origin,
        say=say,
        for_workbook=writer_for(path, origin.name) == "workbook",
        like_spss=bool(like or model.like),
    )
    opening: list[Part] = [
        *factor_text.facts(model, say),
        *factor_text.findings(model, origin, say),
    ]
    method = list(factor_text.method(model, say))
    sections = [
        Section(say("What was found"), [*opening, report.lead_picture()]),
        Section(say("The data and its correlations"), list(report.correlations())),
        Section(say("Extraction"), list(report.extraction())),
        Section(say("Rotation"), list(report.rotation())),
        Section(say("Reliability"), list(report.reliability())),
        Section(say("Scores"), list(report.scores(data))),
        Section(say("Supplementary columns"), list(report.associations())),
        *shared.closing_sections(origin, model.remarks, method, command, say),
    ]
    save_page(Page(say("Factor analysis"), shared.file_name(origin, say), sections, lang), path)


@record
class _Report:
    """A method for the parts of each section."""

    model: FactorSolution
    origin: Origin
    say: Wording
    for_workbook: bool
    like_spss: bool

    @cached_property
    def variables(self) -> list[Any]:
        return shared.described(self.model.variables, self.origin, self.for_workbook)

    @property
    def is_rotated(self) -> bool:
        return self.model.rotation is not None and self.model.k > 1

    def lead_picture(self) -> Picture:
        model, say = self.model, self.say
        caption = say("The loadings, with each variable under the factor that it loads most on.")
        return sorted_loadings(model.loadings, self.variables, model.names, caption, say.lang)

    def correlations(self) -> Iterator[Part]:
        model, say, p = self.model, self.say, len(self.model.mean)
        yield shared.adequacy_text(model.kmo, model.bartlett, say)
        yield from self._answers()
        yield from shared.label_table(model.variables, self.origin, self.for_workbook, say)
        yield from shared.adequacy_table(model.kmo, model.bartlett, say)
        columns = {say("KMO"): model.kmo.per_variable}
        if model.principal.mean.any():
            moments = {say("Mean"): model.mean, say("Std. Deviation"): model.principal.std}
            columns = moments | columns
        formats = [number_format(np.nan_to_num(cells)) for cells in columns.values()]
        cells = np.column_stack([*columns.values()])
        yield self._table(say("Descriptive Statistics"), list(columns), cells, formats)
        if p * p <= (MOST_SHEET_CELLS if self.for_workbook else MOST_COLUMNS**2):
            names, cells = model.variables, model.correlation
            yield Shaded(
                Grid(say("Correlation Matrix"), names, names, cells, ".2f", say("Variable")), cells
            )
        else:
            yield say("With so many variables, their correlations are not listed.")

    def extraction(self) -> Iterator[Part]:
        model, say, test = self.model, self.say, self.model.test
        yield say(
            "The factors were extracted by {method}. A communality is the share of a variable's "
            "variance that they explain; the initial one is the share that the other variables do.",
            method=say(factor_text.METHODS[model.method]),
        )
        yield self._total_variance()
        eigenvalues = model.principal.eigenvalues[:MOST_ROWS]
        draw = partial(draw_eigenvalues, eigenvalues, lang=say.lang)
        yield Picture(say("Scree Plot"), lambda ax: draw(ax=ax), (4.2, 2.8))
        varies, cells = model.varies, np.zeros((len(model.mean), 2))
        inverse = np.linalg.inv(model.correlation[np.ix_(varies, varies)])
        cells[varies, 0], cells[:, 1] = 1 - 1 / inverse.diagonal(), model.communalities
        yield self._table(say("Communalities"), [say("Initial"), say("Extraction")], cells)
        yield self._loadings(say("Factor Matrix"), model.unrotated, sort=not self.is_rotated)
        yield "" if self.is_rotated else self._on_blanks()
        yield factor_text.fit_text(model, say)
        if test.undefined is None:
            headings = [say("Chi-Square"), say("df"), say("Sig."), "RMSEA", "TLI"]
            figures = [[test.chi2, test.df, test.p_value, test.rmsea, test.tli]]
            yield Grid(
                say("Goodness-of-fit Test"), [model.k], headings, figures, ".3f", say("Factors")
            )

    def rotation(self) -> Iterator[Part]:
        model, say = self.model, self.say
        if model.rotation is None or model.k == 1:
            return
        name = rotation_words(model.rotation, model.normalized, say)
        yield say.paragraph([say("Rotation Method: {name}.", name=name), self._on_blanks()])
        if model.rotation not in OBLIQUE:
            yield self._loadings(say("Rotated Factor Matrix"), model.loadings)
            return
        yield say(
            "The pattern holds each factor's own effect on a variable, and the structure their "
            "correlations."
        )
        yield self._loadings(say("Pattern Matrix"), model.loadings)
        yield self._loadings(say("Structure Matrix"), model.structure)
        title = say("Factor Correlation Matrix")
        yield Shaded(
            Grid(title, model.names, model.names, model.phi, ".3f", say("Factor")), model.phi
        )

    def reliability(self) -> Iterator[Part]:
        say, scales = self.say, self.model.scales
        if not scales:
            return
        yield say(
            "Each factor's scale is the sum of the items that load most on it, reversed where they "
            "load negatively. α and ω say how consistently they measure one thing; 0.7 is usually "
            "asked for. An item is doubtful if it correlates under 0.3 with the rest, or if α "
            "rises without it."
        )
        cells = [[len(scale.columns), scale.alpha, scale.omega] for scale in scales.values()]
        headings = [say("Items"), say("Cronbach's α"), say("McDonald's ω")]
        yield Grid(
            say("Reliability of the scales"), list(scales), headings, cells, ".3f", say("Factor")
        )
        items = [item for scale in scales.values() for item in scale.columns]
        rows = [
            [factor, say("yes") if is_reversed else "", rest, alpha]
            for factor, scale in scales.items()
            for is_reversed, rest, alpha in zip(
                scale.reversed, scale.item_rest, scale.alpha_if_dropped, strict=True
            )
        ]
        headings = [
            say("Factor"),
            say("Reversed"),
            say("Item-rest correlation"),
            say("α if dropped"),
        ]
        names = shared.described(items, self.origin, self.for_workbook)
        yield Grid(say("Item statistics"), names, headings, rows, ".3f", say("Variable"))

    def scores(self, data: Any) -> Iterator[Part]:
        model, say = self.model, self.say
        yield say(
            "A factor's score is the standardised variables times their coefficients, which were "
            "found by {method}.",
            method=say("regression" if model.scoring == "regression" else "Bartlett's method"),
        )
        yield self._table(
            say("Factor Score Coefficient Matrix"), model.names, model.score_coefficients
        )
        if data is not None:
            scores = in_memory(model.transform(data))
            labels = naming(scores.labels) or RowLabels.of(np.arange(1, scores.n_rows + 1))
            shown = slice(MOST_SHEET_CELLS // model.k)
            title, cells = say("Factor Scores"), scores.values[shown]
            if len(cells) < scores.n_rows:
                phrase = "The first {shown:,} of {count:,} rows are shown."
                yield say(phrase, shown=len(cells), count=scores.n_rows)
            yield shared.labelled_table(title, labels[shown], model.names, cells, ".3f", say)

    def associations(self) -> Iterator[Part]:
        if (found := self.model.associations) is not None:
            say, factors = self.say, self.model.names
            yield say(
                "Each column is tested against the factor scores. η², for groups, and r², for "
                "numbers, are the share of a factor's variance that the column accounts for."
            )
            tables = {"Associations: η² or r²": found.strength, "Associations: p": found.p_value}
            for title, cells in tables.items():
                yield Grid(say(title), found.names, factors, cells, ".3f", say("Variable"))

    def _answers(self) -> Iterator[str]:
        """What the numbers stand for, once for all the items that share a scale."""
        coded = {name: value_labels(scale) for name, scale in self.model.answers}
        items: dict[str, list[Any]] = {}
        for name in self.model.variables:
            labels = coded.get(str(name)) or self.origin.value_labels.get(name, {})
            pairs = [f"{number:g} = {label}" for number, label in labels.items() if number != label]
            items.setdefault(self.say.listed(pairs, 12), []).append(name)
        items.pop("", None)
        for scale, names in list(items.items())[:10]:
            phrase = "The answers to {names} count as {scale}."
            yield self.say(phrase, names=self.say.listed(names, 5), scale=scale)

    def _total_variance(self) -> Grid:
        model, say, spectrum = self.model, self.say, self.model.principal
        count = (
            None if self.for_workbook or self.like_spss else max(FEWEST_EIGENVALUES, model.k + 2)
        )
        p, extracted = np.count_nonzero(model.varies), (model.unrotated**2).sum(axis=0)
        initial = shared.sums_of_squares(spectrum.eigenvalues, spectrum.explained)
        blocks = {
            say("Initial Eigenvalues"): initial[:count],
            say("Extraction Sums of Squared Loadings"): shared.sums_of_squares(
                extracted, extracted / p
            ),
        }
        if self.is_rotated:
            totals = (model.structure**2).sum(axis=0)
            sums = shared.sums_of_squares(totals, totals / p)
            # Correlated factors overlap, so their variances cannot be added up to a share.
            blocks[say("Rotation Sums of Squared Loadings")] = (
                sums[:, :1] if model.rotation in OBLIQUE else sums
            )
        return shared.variance_table(blocks, say("Factor"), ".3f", say)

    def _table(self, title: str, headings: Any, cells: Array, formats: Any = ".3f") -> Grid:
        return Grid(title, self.variables, headings, cells, formats, self.say("Variable"))

    def _loadings(self, title: str, cells: Array, sort: bool = True) -> Shaded:
        sort = sort and not self.like_spss
        return shared.loadings_table(
            self._table(title, self.model.names, cells),
            sort_by=self.model.loadings if sort else None,
            blank=sort and not self.for_workbook,
        )

    def _on_blanks(self) -> str:
        if self.like_spss or self.for_workbook:
            return ""
        return self.say("Loadings under {size} in size are left blank.", size=SALIENT)
