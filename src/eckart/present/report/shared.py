"""The parts that the reports of analyses, factor models and rankings have in common."""

from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import PurePath
from typing import Any

import numpy as np

from eckart.arrays import Array
from eckart.interpret.analysis.adequacy import ChiSquareTest, Kmo
from eckart.interpret.factors.solution import SALIENT
from eckart.labels import RowLabels
from eckart.messages import Remark
from eckart.present.language import Wording, capitalised
from eckart.present.page import Code, Heading, Part, Section, Shaded
from eckart.present.views.analysis import p_value_text
from eckart.present.views.sorted_loadings import loading_order
from eckart.remarks import remark
from eckart.results.grid import Grid
from eckart.results.model import Model
from eckart.sources.tables import Origin

CORRELATIONS = {
    "pearson": "Pearson correlations",
    "spearman": "Spearman correlations",
    "polychoric": "polychoric correlations",
}
# What a paper says of each remark on missing cells.
GAPS = {
    "rows-dropped": "Cases with missing values ({count:,}) were excluded listwise.",
    "pairwise": "Missing values ({count:,}) were excluded pairwise.",
    "cells-fitted": "Missing values ({count:,}) were estimated by expectation-maximisation.",
    "correlations-repaired": "The matrix was not positive definite, and was smoothed.",
}


def file_name(origin: Origin, say: Wording) -> str:
    """Without its folders, which can tell a reader more than the author meant to."""
    return say("standard input") if origin.name == "standard input" else PurePath(origin.name).name


def not_available(part: str, reason: Remark | None, say: Wording) -> str:
    """Why a part, which is named in this language, is not defined; nothing if it is."""
    if reason is None:
        return ""
    why = say.remark(remark(reason.code, reason.names))
    return capitalised(say("{parts} is not available: {why}.", parts=part, why=why))


def adequacy_table(kmo: Kmo, bartlett: ChiSquareTest, say: Wording) -> list[Part]:
    """Nothing where neither is defined."""
    results: dict[str, Any] = {}
    if kmo.undefined is None:
        results[say("Kaiser-Meyer-Olkin Measure of Sampling Adequacy")] = kmo.overall
    if bartlett.undefined is None:
        results[say("Bartlett's Test of Sphericity: Approx. Chi-Square")] = bartlett.chi2
        results[say("Bartlett's Test of Sphericity: df")] = bartlett.df
        results[say("Bartlett's Test of Sphericity: Sig.")] = bartlett.p_value
    values = [[value] for value in results.values()]
    grid = Grid(say("KMO and Bartlett's Test"), list(results), [say("Value")], values, ".3f")
    return [grid] if results else []


def adequacy_text(kmo: Kmo, bartlett: ChiSquareTest, say: Wording) -> str:
    if kmo.undefined and bartlett.undefined and kmo.undefined.code == bartlett.undefined.code:
        parts = say.listed([say("KMO"), say("Bartlett's test")])
        why = say.remark(remark(kmo.undefined.code, kmo.undefined.names))
        return say("{parts} are not available: {why}.", parts=parts, why=why)
    sentences = [
        not_available(say("KMO"), kmo.undefined, say)
        or say(
            "KMO is {kmo:.3f}. It runs from 0 to 1; under 0.5 is usually called unsuitable, and "
            "from 0.7 suitable.",
            kmo=kmo.overall,
        ),
        not_available(say("Bartlett's test"), bartlett.undefined, say)
        or say(
            "Bartlett's test that no two variables are correlated gives χ² = {chi2:,.2f} on "
            "{df:,} degrees of freedom, {p}.",
            **_figures(bartlett),
        ),
    ]
    return say.paragraph(sentences)


def adequacy_for_paper(kmo: Kmo, bartlett: ChiSquareTest, say: Wording) -> str:
    if kmo.undefined is not None or bartlett.undefined is not None:
        return ""
    return say(
        "The Kaiser-Meyer-Olkin measure of sampling adequacy was {kmo:.3f}, and Bartlett's test of "
        "sphericity gave χ²({df:,}) = {chi2:,.2f}, {p}.",
        kmo=kmo.overall,
        **_figures(bartlett),
    )


def weighting(model: Model, say: Wording) -> str:
    """A sentence, if the rows were weighted."""
    if model.n_rows in (None, model.weight):
        return ""
    return say("The rows are weighted, and count as {total:,.6g} in all.", total=model.weight)


def sums_of_squares(variances: Array, shares: Array) -> Array:
    return np.column_stack([variances, 100 * shares, 100 * np.cumsum(shares)])


def variance_table(
    blocks: Mapping[str, Array], corner: str, total_format: str, say: Wording
) -> Grid:
    """Blocks of `sums_of_squares` side by side, under their titles. The first is the longest."""
    names = say("Total"), say("% of Variance"), say("Cumulative %")
    headings = [
        Heading(title, name) for title, block in blocks.items() for name in names[: block.shape[1]]
    ]
    cells = [
        [
            cell
            for block in blocks.values()
            for cell in (block[i] if i < len(block) else [None] * block.shape[1])
        ]
        for i in range(max(map(len, blocks.values())))
    ]
    formats, numbers = [total_format, ".3f", ".3f"] * 3, range(1, len(cells) + 1)
    return Grid(say("Total Variance Explained"), numbers, headings, cells, formats, corner)


def loadings_table(grid: Grid, *, sort_by: Array | None, blank: bool) -> Shaded:
    """A grid of correlations with the axes, tinted, and in the order of the loadings `sort_by`."""
    order = np.arange(len(grid.rows)) if sort_by is None else loading_order(sort_by)
    values = grid.cells[order]
    small = abs(values) < (SALIENT if blank else 0)
    rows = [grid.rows[i] for i in order.tolist()]
    cells = np.where(small, np.array(None), values)
    return Shaded(grid._replace(rows=rows, cells=cells), np.where(small, 0, values))


def described(names: Sequence[Any], origin: Origin, for_workbook: bool) -> list[Any]:
    """Each name with the label that its file gives it. A workbook has `label_table` instead."""
    labels = {} if for_workbook else origin.descriptions
    return [f"{name}: {labels[name]}" if name in labels else name for name in names]


def label_table(
    names: Sequence[Any], origin: Origin, for_workbook: bool, say: Wording
) -> list[Part]:
    labelled = [name for name in names if name in origin.descriptions] if for_workbook else []
    cells = [[origin.descriptions[name]] for name in labelled]
    grid = Grid(say("Variable labels"), labelled, [say("Label")], cells, corner=say("Variable"))
    return [grid] if labelled else []


def labelled_table(
    title: str, labels: RowLabels, headings: Any, cells: Any, formats: Any, say: Wording
) -> Grid:
    """A table of rows, with each column of their labels."""
    first, *later = (_as_cells(column) for column in labels.columns)
    corner = labels.headings[0] or say("Row")
    if later:
        formats = [formats] * len(headings) if isinstance(formats, str) else formats
        headings, formats = [*labels.headings[1:], *headings], [*[""] * len(later), *formats]
        cells = [[*map(str, row[:-1]), *row[-1]] for row in zip(*later, cells, strict=True)]
    return Grid(title, first, headings, cells, formats, corner)


def _as_cells(labels: Array) -> list[Any]:
    """Numbers stay numbers, for a workbook."""
    return labels.tolist() if labels.dtype.kind in "iu" else RowLabels.of(labels).texts


def closing_sections(
    origin: Origin,
    remarks: Sequence[Remark],
    method: Sequence[str],
    command: str | None,
    say: Wording,
) -> list[Section]:
    """What was read, and the method: a paragraph for a paper, of these sentences."""
    software = say("The analysis was computed with eckart {version}.", version=version("eckart"))
    parts: list[Part] = [say.paragraph([*method, software])]
    if command is not None:
        phrase = "This command makes the report again. A file's folders may have to be added."
        parts += [say(phrase), Code(command)]
    read = [*map(say.sentence, (*origin.reader_remarks, *remarks))]
    return [Section(say("What was read"), read), Section(say("Method"), parts)]


def _figures(test: ChiSquareTest) -> dict[str, Any]:
    return {"chi2": test.chi2, "df": test.df, "p": p_value_text(test.p_value)}
