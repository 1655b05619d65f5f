"""The sections on the data: its rows, and how its columns correlate."""

import numpy as np

from eckart.interpret.analysis.contributions import Points
from eckart.present.page import MOST_COLUMNS, Part, Section, Shaded
from eckart.present.report import pictures
from eckart.present.report.shared import adequacy_text
from eckart.present.report.subject import FEW, MOST_SHEET_CELLS, Subject, column_formats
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
        *pictures.biplot(subject),
        say.paragraph([introduction, subject.selection_of_rows()]),
        subject.row_table(say("Scores"), model.names, scores, column_formats(scores)),
        subject.row_table(say("Rows: cos²"), model.names, cos2, ".2f"),
        subject.row_table(say("Rows: contribution (%)"), model.names, contribution, ".2f"),
        *coefficients,
    ]
    return Section(say("The rows"), parts)


def correlation_section(subject: Subject) -> Section:
    analysis, say = subject.analysis, subject.say
    kmo = analysis.kmo
    columns = {}
    if analysis.selection is not None:
        columns[say("Mean")] = analysis.model.mean
    columns[say("Standard deviation")] = analysis.model.std
    formats = [subject.units_format] * len(columns)
    if analysis.selection is not None and analysis.selection.n_missing:
        columns[say("Missing")], formats = analysis.selection.missing_cells, [*formats, ",.0f"]
    if kmo.undefined is None:
        columns["KMO"], formats = kmo.per_variable, [*formats, ".3f"]
    cells = np.column_stack(list(columns.values()))
    parts: list[Part] = [
        say.paragraph(
            [adequacy_text(kmo, analysis.bartlett, say), subject.selection_of_variables()]
        ),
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
