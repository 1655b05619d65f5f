"""The columns beside the analysed ones: groups, supplementary variables and a sample sheet."""

from collections.abc import Iterator

import numpy as np

from eckart.interpret.analysis.associations import Associations
from eckart.interpret.analysis.supplementary import Groups
from eckart.present.page import Part, Section, Shaded
from eckart.present.report import pictures
from eckart.present.report.subject import Subject, column_formats
from eckart.present.views.analysis import p_value_text
from eckart.results.grid import Grid
from eckart.sources.categories import MISSING

MOST_DESCRIBED = 4
# A share of a component's variance from which groups are said to differ along it.
SEPARATED = 0.1


def findings(subject: Subject) -> list[str]:
    """A sentence for each of the first such columns. Components that were not kept count too."""
    analysis = subject.analysis
    if not (analysis.groups or analysis.supplementary or analysis.origin.meta):
        return []
    found, sentences = subject.views.compared.associations, []
    tested = () if found is None else np.flatnonzero(np.isfinite(found.p_value).any(axis=1))
    for name, groups in analysis.groups.items():
        if found is None or name not in found.names:
            sentences.append(_separation(subject, groups, int(groups.eta2.argmax())))
    if found is not None:
        # Of a sample sheet, the columns that matter come first.
        order = sorted(tested, key=lambda i: not found.significant()[i].any())
        sentences += [_association(subject, found, int(i)) for i in order[:MOST_DESCRIBED]]
    return sentences[:MOST_DESCRIBED]


def section(subject: Subject) -> Section:
    analysis, say = subject.analysis, subject.say
    title = (
        say("Supplementary columns")
        if analysis.supplementary or analysis.origin.meta
        else say("Groups")
    )
    if not (analysis.groups or analysis.supplementary or analysis.origin.meta):
        return Section(title, [])
    compared, count = subject.views.compared, subject.views.telling
    names = compared.model.names[:count]
    parts: list[Part] = []
    if len(analysis.columns) <= pictures.MOST_FOR_ARROWS or subject.is_curve:
        parts += pictures.associations(subject)
    if compared.k > 2 and (analysis.origin.meta or count > max(analysis.k, 4)):
        parts.append(pictures.pairs(subject))
    if analysis.groups:
        parts.append(
            say(
                "η² is the share of a component's variance that lies between the groups. A v-test "
                "beyond ±2 means that a group's mean score is unlikely to be chance."
            )
        )
        parts += [part for groups in compared.groups.values() for part in _tables(subject, groups)]
        parts.append(subject.reasons("v-test"))
    if (beside := compared.supplementary) is not None:
        cells = beside.coordinates[:, :count]
        grid = Grid(
            say("Supplementary correlations"), beside.names, names, cells, ".3f", say("Variable")
        )
        parts.append(Shaded(grid, cells))
    if (found := compared.associations) and found.names and subject.for_workbook:
        tables = {
            say("Associations: η² or r²"): found.strength,
            say("Associations: p"): found.p_value,
        }
        parts += [Grid(t, found.names, compared.model.names, cells) for t, cells in tables.items()]
    return Section(title, parts)


def _association(subject: Subject, found: Associations, i: int) -> str:
    say, compared, column = subject.say, subject.views.compared, found.names[i]
    significant = found.significant()[i]
    if not significant.any():
        return say("No component goes with {column} more than chance would give.", column=column)
    j = int(np.where(significant, found.strength[i], 0).argmax())
    name, beside = compared.model.names[j], compared.supplementary
    if column in compared.groups:
        sentence = _separation(subject, compared.groups[column], j)
    elif beside is not None and column in beside.names:
        phrase = "The supplementary variable {column} goes most with {name} (r = {r:.2f})."
        r = beside.coordinates[beside.names.index(column), j]
        sentence = say(phrase, column=column, name=name, r=r)
    else:
        phrase = (
            "The column {column} goes most with {name}, and accounts for {share:.0%} of it ({p})."
        )
        p_value = p_value_text(found.p_value[i, j])
        sentence = say(phrase, column=column, name=name, share=found.strength[i, j], p=p_value)
    if j < subject.analysis.k or found.strength[i, j] < SEPARATED:
        return sentence
    return say.paragraph([sentence, say("{name} is not among the components kept.", name=name)])


def _separation(subject: Subject, groups: Groups, j: int) -> str:
    say, about = subject.say, {"column": groups.name, "share": groups.eta2[j]}
    if groups.eta2[j] < SEPARATED:
        return say(
            "The groups of {column} differ little: they account for at most {share:.1%} of any "
            "kept component's variance.",
            column=groups.name,
            share=groups.eta2[: subject.analysis.k].max(),
        )
    names, means = _category_names(subject, groups), groups.coordinates[:, j]
    return say(
        "The groups of {column} differ most on {name}, where they account for {share:.0%} of the "
        "variance: {high} is highest on average, and {low} lowest.",
        name=subject.analysis.spectrum.names[j],
        high=names[means.argmax()],
        low=names[means.argmin()],
        **about,
    )


def _tables(subject: Subject, groups: Groups) -> Iterator[Part]:
    say, count, corner = subject.say, subject.views.telling, str(groups.name)
    names, categories = subject.analysis.spectrum.names[:count], _category_names(subject, groups)
    means, v_tests = groups.coordinates[:, :count], groups.v_test[:, :count]
    yield Grid(
        say("Mean scores: {column}", column=groups.name),
        [*categories, "η²"],
        [say("Rows"), *names],
        [*np.column_stack([groups.counts, means]), [None, *groups.eta2[:count]]],
        [",.10g", *column_formats(means)],
        corner,
    )
    if groups.undefined is None:
        title = say("v-tests: {column}", column=groups.name)
        tints = np.where(np.abs(v_tests) >= 2, 0.6 * np.sign(v_tests), 0)
        yield Shaded(Grid(title, categories, names, v_tests, ".2f", corner), tints)


def _category_names(subject: Subject, groups: Groups) -> list[str]:
    return [subject.say("(missing)") if c == MISSING else str(c) for c in groups.categories]
