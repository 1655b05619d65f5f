"""What the report of a map says in sentences: its findings, and its method for a paper."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from eckart.arrays import Array
from eckart.interpret.ordination.points import Cloud
from eckart.interpret.ordination.solutions import (
    AnswerSolution,
    CountSolution,
    DistanceSolution,
    Ordination,
)
from eckart.present.language import Wording, shortened
from eckart.present.page import Fact
from eckart.present.views.analysis import p_value_text
from eckart.present.views.bars import largest
from eckart.present.views.maps import short_names

MOST_DESCRIBED = 3
MOST_NAMED = 4
SIGNIFICANT = 0.05
# Cochran's rule: the test needs four cells in five to expect a count of 5.
MOST_THIN = 0.2
# An adjusted residual beyond this is unlikely to be chance.
NOTABLE = 1.96
RARE = 0.05


def count_facts(result: CountSolution, say: Wording) -> Iterator[Fact]:
    yield Fact("{:,} × {:,}".format(*result.shape), say("rows and columns"))
    if result.is_whole:
        yield Fact(f"{result.total:,.0f}", say("counted in all"))
    yield Fact(f"{result.cramers_v:.3f}", say("Cramér's V"))
    yield Fact(f"{result.cumulative[-1]:.1%}", say("of the inertia held"))


def count_findings(result: CountSolution, say: Wording) -> Iterator[str]:
    yield say.paragraph(_independence(result, say))
    if not result.total_inertia:
        return
    for j in range(min(result.k, MOST_DESCRIBED)):
        phrase = "{name} holds {share:.1%} of the inertia."
        sentences = [say(phrase, name=result.names[j], share=result.explained[j])]
        if contrast := _contrast(result.variables, j, say):
            sentences.append(say("Among the columns, it sets {low} against {high}.", **contrast))
        if contrast := _contrast(result.rows, j, say):
            sentences.append(say("Among the rows, it sets {low} against {high}.", **contrast))
        yield say.paragraph(sentences)
    yield _excesses(result, say)


def count_method(result: CountSolution, say: Wording) -> Iterator[str]:
    yield say(
        "A correspondence analysis was made of the table of {rows:,} rows and {columns:,} columns, "
        "whose total inertia was {inertia:.4g}.",
        rows=result.shape[0],
        columns=result.shape[1],
        inertia=result.total_inertia,
    )
    if result.test.undefined is None:
        phrase = "Pearson's test of independence gave χ²({df:,}) = {chi2:,.2f}, {p}."
        yield say(phrase, **_figures(result))
    phrase = "Dimensions kept: {k}, with {share:.1%} of the inertia."
    yield say(phrase, k=result.k, share=result.cumulative[-1])
    yield say("Rows and columns are both given in principal coordinates, as a symmetric map.")
    yield from _supplementary(result, [result.supplementary], say)


def answer_facts(result: AnswerSolution, say: Wording) -> Iterator[Fact]:
    yield Fact(f"{result.n_rows:,}", say("rows"))
    yield Fact(f"{len(result.variables.levels):,}", say("variables"))
    yield Fact(f"{len(result.variables):,}", say("categories"))
    yield Fact(f"{result.adjusted_explained.sum():.1%}", say("of the adjusted inertia held"))


def answer_findings(result: AnswerSolution, say: Wording) -> Iterator[str]:
    variables = result.variables
    for j in range(min(result.k, MOST_DESCRIBED)):
        closest = [
            f"“{shortened(variables.variables[q], 60)}” ({result.eta2[q, j]:.2f})"
            for q in largest(result.eta2[:, j], 3)
        ]
        sentences = [
            say(
                "{name} holds {share:.1%} of the adjusted inertia. By η², it goes most with "
                "{names}.",
                name=result.names[j],
                share=result.adjusted_explained[j],
                names=say.listed(closest),
            )
        ]
        if contrast := _contrast(variables, j, say):
            sentences.append(say("It sets {low} against {high}.", **contrast))
        yield say.paragraph(sentences)
    yield _best_supplementary(result, say)
    parts = variables.contribution[:, :MOST_DESCRIBED].max(axis=1)
    is_rare = (variables.counts < RARE * variables.total) & (parts > max(25, 400 / len(parts)))
    if is_rare.any():
        yield say(
            "Rare answers give much of a dimension: {names}. Merging them with others would show "
            "whether the map depends on a few rows.",
            names=say.listed(variables.names[i] for i in np.flatnonzero(is_rare)),
        )


def answer_method(result: AnswerSolution, say: Wording) -> Iterator[str]:
    yield say(
        "A multiple correspondence analysis was made of the indicator matrix of {variables:,} "
        "variables, with {categories:,} categories, in {rows:,} rows.",
        variables=len(result.variables.levels),
        categories=len(result.variables),
        rows=result.n_rows,
    )
    yield say(
        "Dimensions kept: {k}, with {share:.1%} of the inertia, or {adjusted:.1%} after "
        "Greenacre's adjustment.",
        k=result.k,
        share=result.cumulative[-1],
        adjusted=result.adjusted_explained.sum(),
    )
    yield say("Rows and categories are both given in principal coordinates.")
    yield _weighting(result, say)
    yield from _supplementary(result, [result.supplementary, result.supplementary_numbers], say)


def distance_facts(result: DistanceSolution, say: Wording) -> Iterator[Fact]:
    yield Fact(f"{result.n_rows:,}", say("rows"))
    yield Fact(f"{result.cumulative[-1]:.1%}", say("of the variance held"))
    if result.tiles is not None:
        yield Fact(f"{result.negative_share:.1%}", say("in negative eigenvalues"))
        yield Fact(f"{result.stress:.3f}", say("stress"))


def distance_findings(result: DistanceSolution, say: Wording) -> Iterator[str]:
    fitted, sentences = np.flatnonzero(result.rows.weights), []
    for j in range(min(result.k, MOST_DESCRIBED)):
        scores = result.scores[fitted, j]
        sentences.append(
            say(
                "{name} holds {share:.1%}, and runs from {low} to {high}.",
                name=result.names[j],
                share=result.explained[j],
                low=shortened(result.rows.names[fitted[scores.argmin()]]),
                high=shortened(result.rows.names[fitted[scores.argmax()]]),
            )
        )
    yield say.paragraph(sentences)
    yield say.paragraph(_euclidean(result, say))
    if (pairs := result.pairs()) is None:
        return
    (given, mapped), ends = pairs, np.triu_indices(len(fitted), 1)
    phrase = "In the dimensions kept, the distances are off by {stress:.1%} overall (the stress)."
    sentences = [say(phrase, stress=result.stress)]
    if result.stress > 0.001:
        worst = abs(given - mapped).argmax()
        sentences.append(
            say(
                "The worst is between {names}: {mapped} in place of {given}.",
                names=say.listed(result.rows.names[fitted[end[worst]]] for end in ends),
                mapped=_size(mapped[worst]),
                given=_size(given[worst]),
            )
        )
    yield say.paragraph(sentences)


def distance_method(result: DistanceSolution, say: Wording) -> Iterator[str]:
    yield say(
        "The distances between {rows:,} objects were mapped by principal coordinates analysis "
        "(classical multidimensional scaling), with no correction for negative eigenvalues.",
        rows=result.n_rows,
    )
    if result.has_all_eigenvalues:
        yield say(
            "Dimensions kept: {k}, with {share:.1%} of the sum of the positive eigenvalues. "
            "Negative ones made up {negative:.1%} of the sum of the absolute eigenvalues.",
            k=result.k,
            share=result.cumulative[-1],
            negative=result.negative_share,
        )
    else:
        phrase = "Dimensions kept: {k}, with {share:.1%} of the sum of all the eigenvalues."
        yield say(phrase, k=result.k, share=result.cumulative[-1])
    yield _weighting(result, say)
    yield from _supplementary(result, [], say)


def _independence(result: CountSolution, say: Wording) -> Iterator[str]:
    if (test := result.test).undefined is not None:
        yield say("There is no test of independence, since the cells are not whole counts.")
        return
    if test.p_value < SIGNIFICANT:
        phrase = (
            "The rows and the columns are associated: χ² = {chi2:,.2f} on {df:,} degrees of "
            "freedom, {p}."
        )
    else:
        phrase = (
            "The table does not show that its rows and columns are associated: χ² = {chi2:,.2f} on "
            "{df:,} degrees of freedom, {p}. The map may be a picture of chance."
        )
    yield say(phrase, **_figures(result))
    phrase = "Its strength is {v:.3f} by Cramér's V, which runs from 0 to 1."
    yield say(phrase, v=result.cramers_v) if test.p_value < SIGNIFICANT else ""
    if result.thin_share > MOST_THIN:
        phrase = "The p-value is rough, since {share:.0%} of the cells expect a count under 5."
        yield say(phrase, share=result.thin_share)


def _excesses(result: CountSolution, say: Wording) -> str:
    """The cells that most exceed what independence expects."""
    residuals, counts = result.residuals, result.counts
    if residuals is None or counts is None or not result.test.p_value < SIGNIFICANT:
        return ""
    cells, expected = [], result.expected
    for i, j in zip(*np.unravel_index(largest(residuals.ravel(), 3), counts.shape), strict=True):
        if residuals[i, j] > NOTABLE:
            cells.append(
                say(
                    "{row} with {column} ({count:,.0f} against {expected:,.1f})",
                    row=shortened(result.rows.names[i], 24),
                    column=shortened(result.variables.names[j], 24),
                    count=counts[i, j],
                    expected=expected[i, j],
                )
            )
    phrase = "The counts that most exceed what independence expects: {names}."
    return say(phrase, names=say.listed(cells)) if cells else ""


def _best_supplementary(result: AnswerSolution, say: Wording) -> str:
    names: list[Any] = []
    squares: list[Array] = []
    if result.supplementary is not None:
        names, squares = [*result.supplementary.variables], [*result.supplementary.eta2]
    if (numbers := result.supplementary_numbers) is not None:
        names, squares = [*names, *numbers.names], [*squares, *numbers.cos2]
    if not names:
        return ""
    i, j = np.unravel_index(np.argmax(squares), np.shape(squares))
    return say(
        "Of the supplementary columns, {column} goes most with the map: it accounts for "
        "{share:.1%} of the variance of {name}.",
        column=shortened(names[i]),
        share=squares[i][j],
        name=result.names[j],
    )


def _euclidean(result: DistanceSolution, say: Wording) -> Iterator[str]:
    if result.is_euclidean:
        yield say("The distances are Euclidean: no eigenvalue is negative beyond rounding.")
        return
    size = -result.lowest_eigenvalue / result.eigenvalues[0]
    yield say("The distances are not Euclidean, so no map can match them exactly.")
    if result.has_all_eigenvalues:
        yield say(
            "Negative eigenvalues make up {share:.1%} of all by size, and the largest of them is "
            "{size:.1%} of the first.",
            share=result.negative_share,
            size=size,
        )
    else:
        yield say("The largest negative eigenvalue is at least {size:.1%} of the first.", size=size)
    weak = np.flatnonzero(result.eigenvalues < -result.lowest_eigenvalue)
    if len(weak):
        phrase = "It is larger than that of {names}, which should be read with caution."
        yield say(phrase, names=say.listed(result.names[j] for j in weak))
    else:
        yield say("Every dimension that was kept is larger than that.")


def _contrast(cloud: Cloud, j: int, say: Wording) -> dict[str, str]:
    """The points that give most to each end of a dimension. Past the first, above the average."""
    parts, names, ends = cloud.contribution[:, j], short_names(cloud), {}
    for end, side in ("low", cloud.coordinates[:, j] < 0), ("high", cloud.coordinates[:, j] > 0):
        own = np.where(side, parts, 0)
        first, *later = largest(own, MOST_NAMED)
        if not own[first]:
            return {}
        chosen = [first, *(i for i in later if own[i] > 100 / np.count_nonzero(cloud.weights))]
        ends[end] = say.listed(say("“{name}”", name=shortened(names[i], 60)) for i in chosen)
    return ends


def _weighting(result: Ordination, say: Wording) -> str:
    is_weighted = not np.isin(result.rows.weights, (0, 1)).all()
    return say("Each row counted as many times as its weight.") if is_weighted else ""


def _supplementary(
    result: Ordination, clouds: Sequence[Cloud | None], say: Wording
) -> Iterator[str]:
    names = [name for cloud in clouds if cloud for name in getattr(cloud, "variables", cloud.names)]
    names += [result.rows.names[i] for i in result.supplementary_rows]
    if names:
        phrase = "These were placed on the map without shaping it: {names}."
        yield say(phrase, names=say.listed(names))


def _figures(result: CountSolution) -> dict[str, Any]:
    test = result.test
    return {"chi2": test.chi2, "df": test.df, "p": p_value_text(test.p_value)}


def _size(distance: float) -> str:
    return f"{distance:,.0f}" if 100 <= distance < 1e9 else f"{distance:.3g}"
