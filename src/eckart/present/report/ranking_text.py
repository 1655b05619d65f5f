"""What a ranking's report says in sentences: findings, formulas, and the method for a paper."""

from collections.abc import Iterator, Sequence

import numpy as np

from eckart.arrays import Array
from eckart.interpret.analysis.adequacy import ChiSquareTest, Kmo
from eckart.interpret.ranking.panel import Panel
from eckart.interpret.ranking.statistics import RankingStatistics
from eckart.present.language import Wording, shortened
from eckart.present.page import Fact
from eckart.present.report.shared import adequacy_for_paper, weighting
from eckart.present.views.bars import largest
from eckart.remarks import named

# The sentence that says how each recipe adds the components up.
RECIPES = {
    "repaired": (
        "The components' scores, each signed so that its coefficients sum positive, were added in "
        "proportion to their variances; an indicator whose weight came out negative was given "
        "the weight zero."
    ),
    "textbook": (
        "The components' scores, each signed so that its coefficients sum positive, were added in "
        "proportion to their variances."
    ),
    "rotated": (
        "The components were rotated by varimax with Kaiser normalisation, and their standardised "
        "scores were added in proportion to the variance that each explains after rotation."
    ),
    "first": "The score of the first component served as the composite score.",
}
# These remarks tell of the table, and not of the weights.
ON_READING = ("text-left-out", "rows-dropped", "cells-fitted", "empty-rows")
NAMED = 3


def facts(ranking: RankingStatistics, kmo: Kmo, say: Wording) -> Iterator[Fact]:
    yield Fact(f"{np.count_nonzero(~np.isnan(ranking.score)):,}", say("rows"))
    if ranking.periods is not None:
        yield Fact(f"{len(ranking.periods.names):,}", say("periods"))
    yield Fact(f"{len(ranking.columns):,}", say("indicators"))
    yield Fact(f"{ranking.k:,}", say("component kept" if ranking.k == 1 else "components kept"))
    yield Fact(f"{ranking.cumulative[-1]:.1%}", say("of the variance held"))
    if kmo.undefined is None:
        yield Fact(f"{kmo.overall:.2f}", say("KMO adequacy"))


def findings(ranking: RankingStatistics, intervals: bool, say: Wording) -> Iterator[str]:
    order = ranking.period_order()
    order = order[~np.isnan(ranking.score[order])]
    if len(order):
        yield say.paragraph(
            [_ends(ranking, order, say), _firmness(ranking, order, say) if intervals else ""]
        )
    if ranking.panel is not None:
        yield say.paragraph(_moves(ranking.panel, say))
    shares = abs(ranking.weights) / abs(ranking.weights).sum()
    heaviest = [
        say("{name} ({share:.1%})", name=shortened(ranking.columns[j], 60), share=shares[j])
        for j in largest(shares, NAMED)
    ]
    others = [rho for name, rho in ranking.agreement.items() if name != ranking.recipe]
    yield say.paragraph(
        [
            say("The indicators that weigh most are {names}.", names=say.listed(heaviest)),
            say(
                "Other usual ways to add up the components give scores whose rank correlation "
                "with these is {low:.2f} or more.",
                low=np.floor(100 * min(others)) / 100,
            ),
        ]
    )
    yield say.paragraph(say.sentence(r) for r in ranking.remarks if r.code not in ON_READING)


def formula(name: str, factors: Array, symbols: Sequence[str], specification: str = ".3f") -> str:
    """Such as "F = 0.412 Z1 − 0.305 Z2", without the terms that are zero."""
    terms = [
        f"{'−' if factor < 0 else '+'} {abs(factor):{specification}} {symbol}"
        for factor, symbol in zip(factors, symbols, strict=True)
        if factor
    ]
    text = " ".join(terms).removeprefix("+ ") or "0"
    return f"{name} = {'−' + text[2:] if text.startswith('−') else text}"


def method(
    ranking: RankingStatistics, adequacy: tuple[Kmo, ChiSquareTest], intervals: bool, say: Wording
) -> Iterator[str]:
    """The sentences of a paragraph for a paper."""
    yield say(
        "A composite score was built from {count:,} indicators by principal component analysis "
        "(N = {rows:,}).",
        count=len(ranking.columns),
        rows=ranking.n_rows,
    )
    if costs := named(ranking.columns, ranking.cost):
        phrase = "Indicators for which less is better ({names}) were negated."
        yield say(phrase, names=say.listed(costs, 30))
    if ideals := named(ranking.columns, ~np.isnan(ranking.ideal)):
        phrase = (
            "Indicators with an ideal value ({names}) were replaced by minus their distance from "
            "it."
        )
        yield say(phrase, names=say.listed(ideals, 30))
    gaps = {
        "rows-dropped": "Cases with missing values ({count:,}) were excluded listwise.",
        "cells-fitted": "Missing values ({count:,}) were estimated by expectation-maximisation.",
    }
    yield from (say(gaps[r.code], **r.values) for r in ranking.remarks if r.code in gaps)
    yield say(
        "All the indicators were standardised to z-scores."
        if ranking.spectrum.scaled
        else "The indicators were centred, and kept in their common unit."
    )
    if ranking.periods is not None:
        yield say(
            "The {count:,} periods were pooled to give one set of weights, so that scores can be "
            "compared over time, and ranks were assigned within each period.",
            count=len(ranking.periods.names),
        )
    yield weighting(ranking.spectrum, say)
    yield adequacy_for_paper(*adequacy, say)
    if ranking.k == 1:
        phrase = "One component was retained, which explained {share:.1%} of the variance."
    else:
        phrase = (
            "The first {k:,} components were retained, which explained {share:.1%} of the variance."
        )
    yield say(phrase, k=ranking.k, share=ranking.cumulative[-1])
    yield say(RECIPES[ranking.recipe])
    if ranking.like and ranking.recipe != "rotated":
        yield say("The components' scores were standardised first.")
    if intervals:
        yield say(
            "The 95% interval of each rank was found by a bootstrap that redrew the cases and "
            "estimated the weights anew."
            if ranking.panel is None
            else "The 95% interval of each rank was found by a bootstrap that redrew whole units, "
            "with all their periods, and estimated the weights anew."
        )


def _ends(ranking: RankingStatistics, order: Array, say: Wording) -> str:
    count = max(min(NAMED, len(order) // 2), 1)
    ends = {"best": order[:count], "worst": order[: -count - 1 : -1]}
    names = {end: say.listed(ranking.row_names(rows)) for end, rows in ends.items()}
    if ranking.periods is None:
        return say("The ranking is led by {best}, and the lowest places go to {worst}.", **names)
    phrase = "In {period} the ranking is led by {best}, and the lowest places go to {worst}."
    return say(phrase, period=ranking.periods.names[-1], **names)


def _firmness(ranking: RankingStatistics, order: Array, say: Wording) -> str:
    places = np.diff(ranking.rank_interval[order])[:, 0] + 1
    if places.max() == 1:
        return say("No rank moves when the weights are estimated from redrawn rows.")
    return say(
        "The weights are estimates: a rank's 95% interval covers {usual:,.1f} places on average, "
        "and {most:,.0f} at most.",
        usual=places.mean(),
        most=places.max(),
    )


def _moves(panel: Panel, say: Wording) -> Iterator[str]:
    span = {"first": panel.periods[0], "last": panel.periods[-1]}
    rose = "From {first} to {last}, {unit} rose most, from place {before:.0f} to {after:.0f}."
    fell = "{unit} fell most, from place {before:.0f} to {after:.0f}."
    for phrase, changes in (rose, panel.gains), (fell, -panel.gains):
        if changes[i := largest(changes, 1)[0]] > 0:
            places = {"before": panel.rank[i, 0], "after": panel.rank[i, -1]}
            yield say(phrase, unit=shortened(panel.units[i]), **span, **places)
