"""What a factor model's report says in sentences: its findings, and its method for a paper."""

from collections.abc import Iterator

import numpy as np

from eckart.interpret.factors.solution import SALIENT, FactorSolution
from eckart.present.language import Wording, shortened
from eckart.present.page import Fact
from eckart.present.report.provenance import rotation_for_paper
from eckart.present.report.shared import (
    CORRELATIONS,
    GAPS,
    adequacy_for_paper,
    not_available,
    weighting,
)
from eckart.present.views.analysis import p_value_text
from eckart.present.views.bars import largest
from eckart.present.views.sorted_loadings import loading_order
from eckart.sources.tables import Origin

METHODS = {
    "ml": "maximum likelihood",
    "paf": "principal axis factoring",
    "minres": "minimum residuals",
}
RULES = {
    "parallel": "parallel analysis",
    "kaiser": "Kaiser's rule",
    "broken-stick": "the broken-stick rule",
    "mle": "Minka's rule",
    "gavish-donoho": "the Gavish-Donoho rule",
    "cv": "cross-validation",
}
# These remarks bear on whether the findings can be trusted.
CAUTIONS = (
    "other-scale",
    "heywood",
    "correlations-repaired",
    "not-converged",
    "cells-not-converged",
    "constant",
)
MOST_DESCRIBED = 12
USUAL_ALPHA = 0.7


def facts(model: FactorSolution, say: Wording) -> Iterator[Fact]:
    if model.n_rows is not None:
        yield Fact(f"{model.n_rows:,}", say("rows"))
    yield Fact(f"{len(model.mean):,}", say("variables"))
    yield Fact(f"{model.k:,}", say("factor" if model.k == 1 else "factors"))
    yield Fact(f"{model.cumulative[-1]:.1%}", say("of the variance held"))
    if model.kmo.undefined is None:
        yield Fact(f"{model.kmo.overall:.2f}", say("KMO adequacy"))


def findings(model: FactorSolution, origin: Origin, say: Wording) -> Iterator[str]:
    yield say.paragraph(say.sentence(r) for r in model.remarks if r.code in CAUTIONS)
    yield say.paragraph([_reduction(model, say), _count(model, say), _verdict(model, say)])
    if model.k > 1 and model.rotation is None:
        yield say("These factors are not rotated, so they may be hard to name: try varimax.")
    for j in range(min(model.k, MOST_DESCRIBED)):
        yield say.paragraph(_meaning(model, j, origin, say))
    stray = {
        "No loading reaches {size} for {names}.": model.loads_nowhere,
        "Loadings reach {size} on more than one factor for {names}.": model.loads_twice,
    }
    yield say.paragraph(
        say(phrase, size=SALIENT, names=say.listed(names, 20))
        for phrase, names in stray.items()
        if names
    )
    yield say.paragraph(_associations(model, say))


def fit_text(model: FactorSolution, say: Wording) -> str:
    if (test := model.test).undefined is not None:
        return not_available(say("the test of fit"), test.undefined, say)
    exact = model.method == "ml" and model.correlation_type == "pearson"
    sentences = [
        say(
            "The test asks whether the factors account for all the correlations, which many rows "
            "nearly always refute. RMSEA under 0.05 and TLI over 0.95 are usually called a close "
            "fit, and under 0.08 and over 0.9 a fair one."
        ),
        ""
        if exact
        else say(
            "The test assumes maximum likelihood on Pearson correlations, so here it and both "
            "indices tend to make the fit look worse than it is."
        ),
    ]
    return say.paragraph(sentences)


def method(model: FactorSolution, say: Wording) -> Iterator[str]:
    """The sentences of a paragraph for a paper."""
    size = "" if model.n_rows is None else say(" (N = {rows:,})", rows=model.n_rows)
    yield say(
        "An exploratory factor analysis was carried out on the {correlations} of {count:,} "
        "variables{size}.",
        correlations=say(CORRELATIONS[model.correlation_type]),
        count=int(np.count_nonzero(model.varies)),
        size=size,
    )
    yield from (say(GAPS[r.code], **r.values) for r in model.remarks if r.code in GAPS)
    if any(remark.code == "pairwise" for remark in model.remarks):
        phrase = "The tests used the harmonic mean of the pairs' sample sizes, {count:,.0f}."
        yield say(phrase, count=model.weight)
    else:
        yield weighting(model.principal, say)
    yield adequacy_for_paper(model.kmo, model.bartlett, say)
    about = {"k": model.k, "method": say(METHODS[model.method]), "share": model.cumulative[-1]}
    yield _count(model, say)
    if model.k == 1:
        phrase = "One factor was extracted by {method}, and explained {share:.1%} of the variance."
    else:
        phrase = (
            "The {k:,} factors were extracted by {method}, and explained {share:.1%} of the "
            "variance."
        )
    yield say(phrase, **about)
    if model.rotation is not None and model.k > 1:
        yield rotation_for_paper(model.rotation, model.normalized, say)
    if (test := model.test).undefined is None and np.isfinite(test.tli):
        yield say(
            "The model's fit was χ²({df:,}) = {chi2:,.2f}, {p}, RMSEA = {rmsea:.3f} and TLI = "
            "{tli:.3f}.",
            **vars(test),
            p=p_value_text(test.p_value),
        )
    yield say(
        "Each variable was assigned to the factor with its largest absolute loading, if that "
        "reached {size}, and was reversed if the loading was negative.",
        size=SALIENT,
    )
    if len(alphas := [scale.alpha for scale in model.scales.values()]) > 1:
        phrase = "Cronbach's α of the scales ranged from {low:.2f} to {high:.2f}."
        yield say(phrase, low=min(alphas), high=max(alphas))
    elif alphas:
        yield say("Cronbach's α of the scale was {alpha:.2f}.", alpha=alphas[0])


def _reduction(model: FactorSolution, say: Wording) -> str:
    if model.k == 1:
        phrase = "One factor explains {share:.1%} of the variance of the {count:,} variables."
    else:
        phrase = "{k:,} factors explain {share:.1%} of the variance of the {count:,} variables."
    return say(phrase, k=model.k, share=model.cumulative[-1], count=len(model.mean))


def _count(model: FactorSolution, say: Wording) -> str:
    if model.rule is None:
        return ""
    return say("The number of factors was chosen by {rule}.", rule=say(RULES[model.rule]))


def _verdict(model: FactorSolution, say: Wording) -> str:
    if model.bartlett.undefined is None and model.bartlett.p_value >= 0.05:
        return say(
            "The correlations are no stronger than chance would give (Bartlett's test, {p}), "
            "so the factors may be noise.",
            p=p_value_text(model.bartlett.p_value),
        )
    if np.isnan(rmsea := model.test.rmsea):
        return ""
    if rmsea <= 0.05:
        phrase = "RMSEA is {rmsea:.3f}, which indicates a close fit."
    elif rmsea <= 0.08:
        phrase = "RMSEA is {rmsea:.3f}, which indicates a fair fit."
    else:
        phrase = "RMSEA is {rmsea:.3f}, which indicates a poor fit: more factors may be needed."
    return say(phrase, rmsea=rmsea)


def _associations(model: FactorSolution, say: Wording) -> Iterator[str]:
    if (found := model.associations) is None:
        return
    strengths = np.where(found.significant(), found.strength, 0)
    for i in largest(strengths.max(axis=1), min(int(strengths.any(axis=1).sum()), 4)):
        j = strengths[i].argmax()
        yield say(
            "The column {column} goes most with {name}, and accounts for {share:.0%} of it ({p}).",
            column=found.names[i],
            name=model.names[j],
            share=strengths[i, j],
            p=p_value_text(found.p_value[i, j]),
        )


def _meaning(model: FactorSolution, j: int, origin: Origin, say: Wording) -> Iterator[str]:
    """Which items measure one factor, and how consistently."""
    order, names = loading_order(model.loadings), model.variables
    own = order[model.main_factors[order] == j]
    about = {"name": model.names[j], "share": model.explained[j]}
    if not len(own):
        yield say("{name} ({share:.1%}) is the main factor of no variable: try fewer.", **about)
        return
    items = say.listed(names[i] for i in own)
    yield say("{name} ({share:.1%}) is measured by {items}.", **about, items=items)
    if label := origin.descriptions.get(names[own[0]]):
        yield say("The strongest of them reads “{label}”.", label=shortened(label, 160))
    if (scale := model.scales.get(model.names[j])) is None:
        yield say("One variable alone does not make a scale.")
        return
    omega = "" if np.isnan(scale.omega) else say(" and ω = {omega:.2f}", omega=scale.omega)
    figures = f"α = {scale.alpha:.2f}{omega}"
    if reverse := say.listed(names[i] for i in own if model.loadings[i, j] < 0):
        yield say("With {items} reversed, {figures}.", items=reverse, figures=figures)
    else:
        yield say("Their reliability is {figures}.", figures=figures)
    if scale.alpha < USUAL_ALPHA:
        yield say("That is under the {alpha} that is usually asked for.", alpha=USUAL_ALPHA)
