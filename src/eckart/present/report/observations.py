"""The sections on the data: its rows, its groups, and how its columns correlate."""

from collections.abc import Iterator

import numpy as np

from eckart.interpret.analysis.contributions import Points
from eckart.interpret.analysis.supplementary import Groups
from eckart.present.page import MOST_COLUMNS, Part, Section, Shaded
from eckart.present.report import pictures
from eckart.present.report.findings import category_names, p_value_text
from eckart.present.report.subject import FEW, MOST_SHEET_CELLS, Subject, number_format
from eckart.present.views.bars import largest
from eckart.results.grid import Grid

MOST_CORRELATED = 3000


def row_section(subject: Subject) -> Section:
    analysis, say, shown = subject.analysis, subject.say, subject.shown_rows
    model, title = analysis.model, say("Score coefficients")
    coefficients: list[Part] = [
        say("Score coefficients turn the centred and scaled variables into scores of variance 1.")
        if model.scaled
        else say("Score coefficients turn the centred variables into scores of variance 1."),
        subject.variable_table(title, model.names, analysis.score_coefficients),
    ]
    if analysis.rows is None:
        return Section(title, coefficients)
    scores = analysis.rows.coordinates[shown]
    cos2 = Points(scores, analysis.rows.distance[shown]).cos2
    contribution = analysis.rows.contribution[shown]
    introduction = say(
        "A score is a row's position along a component, and the scores' variance is the "
        "eigenvalue. A row's cos² says how much of it the component shows, and its contribution "
        "how much of the component it gives."
    )
    parts: list[Part] = [
        *([pictures.biplot(subject)] if analysis.k > 1 and not subject.is_curve else []),
        say.paragraph([introduction, subject.selection_of_rows()]),
        subject.row_table(say("Scores"), model.names, scores, number_format(scores)),
        subject.row_table(say("Rows: cos²"), model.names, cos2, ".2f"),
        subject.row_table(say("Rows: contribution (%)"), model.names, contribution, ".2f"),
        *coefficients,
    ]
    return Section(say("The rows"), parts)


def supplementary_section(subject: Subject) -> Section | None:
    analysis, say = subject.analysis, subject.say
    parts: list[Part] = []
    if analysis.groups:
        parts.append(
            say(
                "η² is the share of a component's variance that lies between the groups. A v-test "
                "beyond ±2 means that a group's mean score is unlikely to be chance."
            )
        )
        parts += [
            part for groups in analysis.groups.values() for part in _group_tables(subject, groups)
        ]
        parts.append(subject.reasons("v-test"))
    if (beside := analysis.supplementary) is not None:
        title, names = say("Supplementary correlations"), analysis.model.names
        grid = Grid(title, beside.names, names, beside.coordinates, ".3f", say("Variable"))
        parts.append(Shaded(grid, beside.coordinates))
    title = say("Groups") if analysis.supplementary is None else say("Supplementary columns")
    return Section(title, parts) if parts else None


def correlation_section(subject: Subject) -> Section:
    analysis, say = subject.analysis, subject.say
    kmo, bartlett = analysis.kmo, analysis.bartlett
    sentences = [subject.reasons("kmo", "bartlett")]
    columns = {}
    if analysis.selection is not None:
        columns[say("Mean")] = analysis.model.mean
    columns[say("Standard deviation")] = analysis.model.std
    formats = [subject.units_format] * len(columns)
    if analysis.selection is not None and analysis.selection.n_missing:
        columns[say("Missing")], formats = analysis.selection.missing_cells, [*formats, ",.0f"]
    if kmo.undefined is None:
        phrase = (
            "KMO is {kmo:.3f}. It runs from 0 to 1; under 0.5 is usually called unsuitable, and "
            "from 0.7 suitable."
        )
        sentences.append(say(phrase, kmo=kmo.overall))
        columns["KMO"], formats = kmo.per_variable, [*formats, ".3f"]
    if bartlett.undefined is None:
        phrase = (
            "Bartlett's test that no two variables are correlated gives χ² = {chi2:,.2f} on "
            "{df:,} degrees of freedom, {p}."
        )
        p_value = p_value_text(bartlett.p_value)
        sentences.append(say(phrase, chi2=bartlett.chi2, df=bartlett.df, p=p_value))
    cells = np.column_stack(list(columns.values()))
    parts: list[Part] = [
        say.paragraph([*sentences, subject.selection_of_variables()]),
        subject.variable_table(say("Descriptive statistics"), list(columns), cells, formats),
        correlation_table(subject, say("Correlations")),
    ]
    return Section(say("The data and its correlations"), parts)


def correlation_table(subject: Subject, title: str, formats: str = ".2f") -> Part:
    """The whole matrix where it fits, and else its strongest pairs."""
    say, names = subject.say, subject.analysis.columns
    if len(names) > MOST_CORRELATED:
        return say("With so many variables, their correlations are not listed.")
    correlation = subject.analysis.correlation
    if len(names) <= (MOST_SHEET_CELLS**0.5 if subject.for_workbook else MOST_COLUMNS):
        varies = correlation.diagonal() > 0
        cells = np.where(np.outer(varies, varies), correlation, np.nan)
        return Shaded(Grid(title, names, names, cells, formats), cells - np.eye(len(names)))
    strongest = largest(np.abs(np.triu(correlation, 1)).ravel(), FEW)
    pairs = [(i, j) for i, j in zip(*np.divmod(strongest, len(names)), strict=True) if i < j]
    return Grid(
        say("Strongest correlations"),
        [names[i] for i, _ in pairs],
        [say("Variable"), "r"],
        [[str(names[j]), correlation[i, j]] for i, j in pairs],
        ".3f",
        say("Variable"),
    )


def _group_tables(subject: Subject, groups: Groups) -> Iterator[Part]:
    say, names, corner = subject.say, subject.analysis.model.names, str(groups.name)
    categories = category_names(subject, groups)
    means = [[count, *row] for count, row in zip(groups.counts, groups.coordinates, strict=True)]
    yield Grid(
        say("Mean scores: {column}", column=groups.name),
        [*categories, "η²"],
        [say("Rows"), *names],
        [*means, [None, *groups.eta2]],
        [",.10g", *[number_format(groups.coordinates)] * len(names)],
        corner,
    )
    if groups.undefined is None:
        title = say("v-tests: {column}", column=groups.name)
        tints = np.where(np.abs(groups.v_test) >= 2, 0.6 * np.sign(groups.v_test), 0)
        yield Shaded(Grid(title, categories, names, groups.v_test, ".2f", corner), tints)
