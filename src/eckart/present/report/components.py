"""The sections on the components: how many there are, and what they are made of."""

from collections.abc import Iterator

import numpy as np

from eckart.interpret.analysis.counts import SHARE_RULE
from eckart.interpret.factors.solution import SALIENT
from eckart.present.page import Heading, Part, Section, Shaded
from eckart.present.report import pictures
from eckart.present.report.provenance import rotation_name
from eckart.present.report.subject import Subject, column_formats, digits_format, number_format
from eckart.present.views.bars import largest
from eckart.present.views.components import Components, share_format
from eckart.present.views.sorted_loadings import loading_order
from eckart.results.grid import Grid

RULES = {
    SHARE_RULE: ("85% of the variance", "The fewest components that reach it"),
    "kaiser": ("Kaiser", "Eigenvalues above their average"),
    "parallel": ("Parallel analysis", "Eigenvalues above those of uncorrelated data"),
    "broken-stick": ("Broken stick", "Shares above those of a stick broken at random"),
    "mle": ("Minka", "The most probable number, under equal noise"),
    "gavish-donoho": ("Gavish-Donoho", "Singular values above the best threshold for noise"),
    "cv": ("Cross-validation", "The number that best predicts cells that were left out"),
}
FEWEST_EIGENVALUES = 15
MOST_RANKED = 8
FEWEST_RANKED = 20


def count_section(subject: Subject) -> Section:
    analysis, say = subject.analysis, subject.say
    answers = dict(analysis.suggested_k)
    low, high = min(answers.values()), max(answers.values())
    if low == high:
        phrase = "Every rule keeps {low:,}; this report keeps {k:,}."
    else:
        phrase = (
            "The rules disagree, as they often do, and keep from {low:,} to {high:,}; "
            "this report keeps {k:,}."
        )
    cells = [[count, say(RULES[rule][1]), rule] for rule, count in answers.items()]
    names, headings = [say(RULES[rule][0]) for rule in answers], [say("Keeps"), say("Idea"), "-k"]
    parts: list[Part] = [
        say.paragraph([say(phrase, low=low, high=high, k=analysis.k), _ties(subject)]),
        pictures.scree(subject),
        _variance_table(subject),
        Grid(say("Rules"), names, headings, cells, ["d", "", ""], say("Rule")),
        subject.reasons(*RULES, "intervals"),
    ]
    return Section(say("How many components"), parts)


def variable_section(subject: Subject) -> Section:
    analysis, say = subject.analysis, subject.say
    names, variables = analysis.model.names, analysis.variables
    loading = "A loading is a variable's correlation with a component."
    if not analysis.model.standardised or analysis.coding is not None:
        loading = (
            "A loading is a variable's weight in a component, times the component's "
            "standard deviation."
        )
    introduction = [
        say(loading),
        say(
            "cos² is the share of the variable's variance that one component holds, and the "
            "communality is the share that all the kept ones hold."
        ),
        subject.selection_of_variables(),
    ]
    parts: list[Part] = [
        say.paragraph([*introduction, _on_blanks(subject)]),
        *_top_variables(subject),
        _loadings_table(subject, say("Loadings"), subject.views.components(drawn=1)),
        subject.variable_table(say("Variables: cos²"), names, variables.cos2, ".2f"),
        *_links_table(subject),
        *loading_intervals(subject),
        say("A contribution is the part of a component that one variable gives."),
    ]
    if not subject.is_curve and len(analysis.columns) > 2:
        parts += [pictures.contributions(subject, j) for j in (1, 2)[: analysis.k]]
    title = say("Variables: contribution (%)")
    parts.append(subject.variable_table(title, names, variables.contribution, ".2f"))
    return Section(say("The variables"), parts)


def rotation_section(subject: Subject) -> Section:
    rotated, say = subject.analysis.rotated, subject.say
    if rotated is None:
        return Section(say("Rotation"), [])
    if len(rotated.names) == 1:
        return Section(say("Rotation"), [say("A single component cannot be rotated.")])
    view, names = subject.views.components(rotated=True), rotated.names
    parts: list[Part] = [
        say(
            "Rotation ({name}) shares the same variance out anew, so that each component goes with "
            "fewer variables.",
            name=rotation_name(subject),
        ),
        *pictures.variables(subject, rotated=True),
        _loadings_table(
            subject, say("Rotated pattern" if rotated.oblique else "Rotated loadings"), view
        ),
        subject.variable_table(
            say("Rotated score coefficients"), names, rotated.score_coefficients
        ),
        Grid(
            say("Rotated variance"),
            names,
            [say("Variance"), say("Share")],
            np.column_stack([rotated.variance, rotated.explained]),
            [number_format(rotated.variance), ".1%"],
            say("Component"),
        ),
    ]
    if rotated.oblique:
        grid = Grid(say("Correlations of components"), names, names, rotated.phi, ".3f")
        parts.append(Shaded(grid, rotated.phi))
    if rotated.scores is not None:
        scores = rotated.scores[subject.shown_rows]
        parts += [
            subject.selection_of_rows(),
            subject.row_table(say("Rotated scores"), names, scores),
        ]
    return Section(say("Rotation"), parts)


def loading_intervals(subject: Subject) -> Iterator[Part]:
    if (intervals := subject.intervals) is not None:
        say, bounds = subject.say, intervals.loadings.reshape(len(intervals.loadings), -1)
        ends = say("Lower"), say("Upper")
        headings = [Heading(name, end) for name in subject.analysis.model.names for end in ends]
        formats = ".2f" if subject.analysis.model.standardised else number_format(bounds)
        yield subject.variable_table(say("Loadings: 95% intervals"), headings, bounds, formats)


def _variance_table(subject: Subject) -> Shaded:
    spectrum, say = subject.analysis.spectrum, subject.say
    count = None if subject.for_workbook else max(FEWEST_EIGENVALUES, subject.analysis.k + 2)
    specification = digits_format(spectrum.eigenvalues[:count])
    shares = share_format(spectrum.explained[: subject.analysis.k + 1].min())
    columns = {
        say("Eigenvalue"): (spectrum.eigenvalues, specification),
        say("Share"): (spectrum.explained, shares),
        say("Cumulative"): (spectrum.cumulative, shares),
    }
    if subject.intervals is not None:
        for end, bounds in zip(("Lower", "Upper"), subject.intervals.eigenvalues.T, strict=True):
            columns[Heading(say("95% interval"), say(end))] = bounds, specification  # type: ignore[index]
    values, formats = zip(*columns.values(), strict=True)
    cells = np.column_stack([column[:count] for column in values])
    kept = np.zeros(cells.shape)
    kept[: subject.analysis.k] = 0.4
    grid = Grid(say("Variance"), spectrum.names, list(columns), cells, formats, say("Component"))
    return Shaded(grid, kept)


def _loadings_table(subject: Subject, title: str, view: Components) -> Part:
    communalities = subject.analysis.communalities
    correlations = np.copysign(view.correlations, view.loadings)
    table = subject.variable_table(
        title,
        [subject.say("Communality"), *view.names],
        np.column_stack([communalities, view.loadings]),
        [".3f", *column_formats(view.loadings)],
        np.column_stack([np.zeros_like(communalities), correlations]),
    )
    if not (isinstance(table, Shaded) and _on_blanks(subject)):
        return table
    # Without standardising, a loading's size says less than the correlation that it stands for.
    grid, strengths = table
    order = loading_order(strengths[:, 1:])
    small = np.abs(strengths[order]) < SALIENT
    small[:, 0] = False
    cells = np.where(small, np.array(None), grid.cells[order])
    rows = [grid.rows[i] for i in order.tolist()]
    return Shaded(grid._replace(rows=rows, cells=cells), np.where(small, 0, strengths[order]))


def _on_blanks(subject: Subject) -> str:
    """A paper's tables of loadings are sorted, and leave the small ones out."""
    if not subject.for_paper or subject.is_curve:
        return ""
    phrase = "Loadings are sorted, and left blank where the correlation is under {size} in size."
    return subject.say(phrase, size=SALIENT)


def _top_variables(subject: Subject) -> Iterator[Part]:
    """Of more variables than can be read at a glance, those that load most on each component."""
    analysis, say = subject.analysis, subject.say
    if subject.is_curve or not (len(analysis.columns) > FEWEST_RANKED or analysis.origin.meta):
        return
    view, count = subject.views.components(), 100 if subject.for_workbook else 10
    shown = view.loadings.T[: None if subject.for_workbook else 4][:MOST_RANKED]
    tops = [largest(np.abs(loadings), count) for loadings in shown]
    cells = [
        [
            cell
            for loadings, j in zip(shown, rows, strict=True)
            for cell in (str(analysis.columns[j]), loadings[j])
        ]
        for rows in zip(*tops, strict=True)
    ]
    headings = [
        Heading(name, say(what))
        for name in view.names[: len(shown)]
        for what in ("Variable", "Loading")
    ]
    formats = [form for own in column_formats(shown.T) for form in ("", own)]
    yield Grid(
        say("Top variables"), range(1, len(cells) + 1), headings, cells, formats, say("Rank")
    )


def _links_table(subject: Subject) -> Iterator[Part]:
    if (links := subject.analysis.links) is not None:
        title, names = subject.say("Links: r² or η²"), subject.analysis.model.names
        grid = Grid(title, links.names, names, links.coordinates, ".3f", subject.say("Variable"))
        yield Shaded(grid, np.sqrt(links.coordinates))


def _ties(subject: Subject) -> str:
    spectrum = subject.analysis.spectrum
    deviations = spectrum.deviations[: subject.analysis.k + 1]
    tied = np.flatnonzero((deviations[1:] > (1 - 1e-9) * deviations[:-1]) & (deviations[1:] > 0))
    if not tied.size:
        return ""
    names = subject.say.listed(spectrum.names[j] for j in np.union1d(tied, tied + 1))
    return subject.say(
        "The eigenvalues of {names} tie, so their directions are arbitrary.", names=names
    )
