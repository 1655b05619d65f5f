"""The tables of SPSS's factor procedure, under its titles and in its order."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from eckart.arrays import Array
from eckart.interpret.fitting import ratio
from eckart.interpret.rotation import RotatedComponents
from eckart.present.page import MOST_ROWS, Heading, Part, Picture, Section, Shaded
from eckart.present.plots.variance import draw_eigenvalues
from eckart.present.report import pictures
from eckart.present.report.components import loading_intervals
from eckart.present.report.observations import correlation_table
from eckart.present.report.provenance import rotation_name
from eckart.present.report.shared import adequacy_table, sums_of_squares, variance_table
from eckart.present.report.subject import Subject, digits_format
from eckart.results.grid import Grid


def spss_sections(subject: Subject) -> list[Section]:
    say = subject.say
    return [
        Section(say("The data and its correlations"), list(_data(subject))),
        Section(say("Extraction"), list(_extraction(subject))),
        Section(say("Rotation"), list(_rotation(subject))),
        Section(say("Scores"), list(_scores(subject))),
    ]


def _data(subject: Subject) -> Iterator[Part]:
    analysis, say = subject.analysis, subject.say
    model, kmo, bartlett = analysis.model, analysis.kmo, analysis.bartlett
    yield subject.selection_of_variables()
    if analysis.selection is not None:
        cells = np.column_stack([model.mean, model.std, np.full(len(model.std), model.weight)])
        headings = [say("Mean"), say("Std. Deviation"), say("Analysis N")]
        formats = [subject.units_format, subject.units_format, ".10g"]
        yield subject.variable_table(say("Descriptive Statistics"), headings, cells, formats)
    yield correlation_table(subject, say("Correlation Matrix"), ".3f")
    yield from adequacy_table(kmo, bartlett, say)
    yield subject.reasons("kmo", "bartlett")


def _extraction(subject: Subject) -> Iterator[Part]:
    analysis, say = subject.analysis, subject.say
    yield say("Extraction Method: Principal Component Analysis.")
    cells = np.column_stack([analysis.model.std > 0, analysis.communalities])
    yield subject.variable_table(say("Communalities"), [say("Initial"), say("Extraction")], cells)
    yield _total_variance(subject)
    eigenvalues = analysis.spectrum.eigenvalues[:MOST_ROWS]
    yield Picture(
        say("Scree Plot"),
        lambda ax: draw_eigenvalues(eigenvalues, ax=ax, lang=say.lang),
        (4.2, 2.8),
    )
    view = subject.views.components(drawn=1)
    yield _matrix(subject, say("Component Matrix"), view.loadings, view.correlations)
    yield from loading_intervals(subject)
    yield subject.reasons("intervals")


def _total_variance(subject: Subject) -> Grid:
    analysis, say = subject.analysis, subject.say
    spectrum, rotated = analysis.spectrum, _rotated(subject)
    blocks = {
        say("Initial Eigenvalues"): sums_of_squares(spectrum.eigenvalues, spectrum.explained),
        say("Extraction Sums of Squared Loadings"): sums_of_squares(
            analysis.eigenvalues, analysis.explained
        ),
    }
    if rotated is not None:
        # Correlated components overlap, so their variances cannot be added up to a share.
        overlapping = (rotated.structure**2).sum(axis=0)[:, None]
        sums = (
            overlapping if rotated.oblique else sums_of_squares(rotated.variance, rotated.explained)
        )
        blocks[say("Rotation Sums of Squared Loadings")] = sums
    return variance_table(blocks, say("Component"), digits_format(analysis.eigenvalues), say)


def _rotation(subject: Subject) -> Iterator[Part]:
    say, rotated = subject.say, _rotated(subject)
    if rotated is None:
        if subject.analysis.rotated is not None:
            yield say("A single component cannot be rotated.")
        return
    view, numbers = subject.views.components(rotated=True), range(1, len(rotated.matrix) + 1)
    yield say("Rotation Method: {name}.", name=rotation_name(subject))
    if rotated.oblique:
        pattern_tints = ratio(rotated.loadings, subject.analysis.variables.distance[:, None])
        yield _matrix(subject, say("Pattern Matrix"), rotated.loadings, pattern_tints)
        yield _matrix(subject, say("Structure Matrix"), rotated.structure, view.correlations)
        title, cells = say("Component Correlation Matrix"), rotated.phi
    else:
        yield _matrix(subject, say("Rotated Component Matrix"), view.loadings, view.correlations)
        title, cells = say("Component Transformation Matrix"), rotated.matrix
    yield Grid(title, numbers, numbers, cells, ".3f", say("Component"))
    *earlier, last = pictures.variables(subject, rotated=True)
    yield from (*earlier, last._replace(caption=say("Component Plot in Rotated Space")))


def _scores(subject: Subject) -> Iterator[Part]:
    analysis, say, rotated = subject.analysis, subject.say, _rotated(subject)
    coefficients = analysis.score_coefficients if rotated is None else rotated.score_coefficients
    # SPSS's coefficients are for standardised variables, even in an analysis of covariances.
    coefficients = coefficients * analysis.variables.distance[:, None]
    yield say(
        "The scores have variance 1: each is the standardised variables times their coefficients."
    )
    yield _matrix(subject, say("Component Score Coefficient Matrix"), coefficients)
    if analysis.scores is not None:
        scores = ratio(analysis.scores[subject.shown_rows], analysis.model.deviations)
        if rotated is not None:
            scores = scores[:, : len(rotated.matrix)] @ rotated.score_matrix
        names = [f"FAC{j + 1}_1" for j in range(scores.shape[1])]
        yield subject.row_table(say("Component Scores"), names, scores, ".5f")
        yield subject.selection_of_rows()


def _rotated(subject: Subject) -> RotatedComponents | None:
    return subject.analysis.rotated if subject.is_rotated else None


def _matrix(subject: Subject, title: str, cells: Array, tints: Any = None) -> Grid | Shaded:
    headings = [Heading(subject.say("Component"), str(j + 1)) for j in range(cells.shape[1])]
    return subject.variable_table(title, headings, cells, tints=tints)
