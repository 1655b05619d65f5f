"""What was found, in a few plain sentences."""

from collections.abc import Iterator

import numpy as np

from eckart.arrays import Array
from eckart.interpret.analysis.counts import RESAMPLING_RULES, SHARE_RULE
from eckart.messages import argument, for_caller
from eckart.present.language import shortened
from eckart.present.page import Fact
from eckart.present.report import covariates, outliers
from eckart.present.report.subject import Subject
from eckart.present.views.analysis import p_value_text
from eckart.present.views.bars import largest
from eckart.present.views.components import Components
from eckart.present.views.spectra import scale_of
from eckart.remarks import named

DESCRIBED, MOST_ROTATED = 3, 8
# A correlation from which a variable is said to move with a component.
STRONG = 0.5
# The first component of counts is their depth from this correlation with the rows' totals.
DEEP = 0.8
# A correlation matrix with an eigenvalue under this has a column that the others all but give.
NEARLY_NULL = 1e-3
ON_OUTLIERS = "Outliers can bend the components: the section on them says how to set them aside."


def facts(subject: Subject) -> list[Fact]:
    analysis, say = subject.analysis, subject.say
    found = [
        Fact(f"{subject.variable_count:,}", say("variables")),
        Fact(f"{analysis.k:,}", say("component kept" if analysis.k == 1 else "components kept")),
        Fact(f"{analysis.cumulative[-1]:.1%}", say("of the variance held")),
    ]
    if analysis.model.n_rows is not None:
        found.insert(0, Fact(f"{analysis.model.n_rows:,}", say("rows")))
    if analysis.kmo.undefined is None:
        found.append(Fact(f"{analysis.kmo.overall:.2f}", say("KMO adequacy")))
    return found


def findings(subject: Subject, on_outliers: str = ON_OUTLIERS) -> list[str]:
    """The opening paragraphs, with this advice on outliers. What casts doubt comes first."""
    analysis, say = subject.analysis, subject.say
    stalled = (r for r in analysis.remarks if r.code in ("not-converged", "cells-not-converged"))
    paragraphs = [
        [*map(say.sentence, stalled)],
        [_depth(subject), *map(say.sentence, analysis.model.step_notes())],
        [_misplaced(subject)],
        [_count(subject)],
        [_reduction(subject), _suitability(subject)],
        [outliers.finding(subject, say(on_outliers))],
        *_meanings(subject),
        covariates.findings(subject),
        list(_cautions(subject)),
    ]
    return [say.paragraph(sentences) for sentences in paragraphs]


def _meanings(subject: Subject) -> list[list[str]]:
    """Of a rotated analysis, it is the rotated components that get names."""
    view = subject.views.components(subject.is_rotated)
    count = (
        min(len(view.names), MOST_ROTATED) if subject.is_rotated else _varying(subject, DESCRIBED)
    )
    found = [[meaning(subject, view, j), _extremes(subject, j)] for j in range(count)]
    return [[subject.say("After the rotation:")], *found] if subject.is_rotated else found


def meaning(subject: Subject, view: Components, j: int) -> str:
    """Which variables rise and fall with one component."""
    say, names, r = subject.say, subject.analysis.columns, view.correlations[:, j]
    about = {"name": view.names[j], "share": view.explained[j]}
    strongest = int(np.abs(r).argmax())
    closest = {"variable": shortened(names[strongest]), "r": r[strongest]}
    if abs(r[strongest]) < STRONG:
        return say(
            "{name} ({share:.1%}) follows no variable closely; the nearest is {variable} "
            "(r = {r:.2f}).",
            **about,
            **closest,
        )
    varying = r[subject.analysis.model.std > 0]
    if len(varying) > 2 and varying.min() >= STRONG:
        return say(
            "{name} ({share:.1%}) is an overall level: all the variables rise with it.", **about
        )
    # Without scaling, a variable that hardly varies can follow a component without shaping it.
    weights = np.abs(r if view.loadings is None or subject.is_rotated else view.loadings[:, j])
    rising, falling = (_followers(subject, side >= STRONG, weights) for side in (r, -r))
    if rising and falling:
        phrase = "{name} ({share:.1%}) rises with {rising}, and falls with {falling}."
    elif rising:
        phrase = "{name} ({share:.1%}) rises with {rising}."
    else:
        phrase = "{name} ({share:.1%}) falls with {falling}."
    return say(phrase, **about, rising=rising, falling=falling)


def _followers(subject: Subject, strong: Array, weights: Array) -> str:
    """The `strong` variables, weightiest first; of a spectrum, its longest bands."""
    names = subject.analysis.columns
    if not subject.is_curve:
        most = 5 if len(names) <= 200 else 3
        order = largest(weights * strong, int(strong.sum()))
        return subject.say.listed([names[i] for i in order], most)
    scale = scale_of(subject.analysis.model.columns)
    on_scale = strong if scale is None else strong & np.isfinite(scale.numbers)
    bands = np.flatnonzero(np.diff(on_scale, prepend=False, append=False)).reshape(-1, 2)
    texts = [
        names[start] if stop - start == 1 else f"{names[start]}–{names[stop - 1]}"
        for start, stop in bands[np.argsort(bands[:, 0] - bands[:, 1], kind="stable")]
    ]
    return subject.say.listed([*(names[i] for i in np.flatnonzero(strong & ~on_scale)), *texts], 5)


def _varying(subject: Subject, most: int) -> int:
    """How many of the first components have any variance."""
    return int(np.count_nonzero(subject.analysis.model.deviations[:most]))


def _depth(subject: Subject) -> str:
    say, r = subject.say, subject.analysis.depth_correlation
    if r is None or abs(r) < DEEP:
        return ""
    # With a far larger total, the logarithm would magnify the noise of the lowest counts.
    steps = for_caller(
        python='steps=["total:10000", "log1p"], scale=False',
        command="--step total:10000 --step log1p --no-scale",
    )
    return say(
        "These look like raw counts, and PC1 is mostly their depth: it follows each row's total "
        "(r = {r:.2f}). To compare what the rows are made of, analyse again with {steps}.",
        r=r,
        steps=steps,
    )


def _misplaced(subject: Subject) -> str:
    """Columns that should probably not shape the components: copies, totals, or a response."""
    analysis, say, option = subject.analysis, subject.say, argument("supplementary")
    spectrum, why = analysis.spectrum, analysis.kmo.undefined
    if subject.is_curve:
        scale = scale_of(analysis.model.columns)
        if scale is None or not (others := named(analysis.columns, np.isnan(scale.numbers))):
            return ""
        phrase = (
            "Beside the spectrum, the components are also shaped by {names}. To only compare such "
            "a column with them, name it in {option}."
        )
        return say(phrase, names=say.listed(others), option=option)
    if why is not None and why.code == "singular":
        phrase = (
            "Some columns repeat or add up others, and so count twice: {names}. Leave out the "
            "derived ones, or name them in {option}."
        )
        return say(phrase, names=say.listed(why.names), option=option)
    if analysis.kmo.overall < 0.5 and spectrum.standardised:
        last = np.count_nonzero(spectrum.std) - 1
        if spectrum.eigenvalues[last] < NEARLY_NULL and spectrum.weight > 2 * last:
            phrase = (
                "The other columns almost determine {column}, which lowers KMO. If it is derived "
                "from them, as a total is, name it in {option}."
            )
            column = analysis.columns[np.abs(spectrum.components[last]).argmax()]
            return say(phrase, column=column, option=option)
    return ""


def _count(subject: Subject) -> str:
    """Whether the default rule keeps far more, or far fewer, than stand out from noise."""
    k, counts, say = subject.analysis.k, subject.analysis.suggested_k, subject.say
    answers = [counts[rule] for rule in RESAMPLING_RULES if rule in counts]
    if not answers or k != counts[SHARE_RULE]:
        return ""
    # Parallel analysis misses small components beside a large one, which cross-validation finds.
    real = max(answers)
    if real > k:
        # Smooth noise, as in spectra, can be predicted too, so a threshold for noise must agree.
        real = max(min(real, counts.get("gavish-donoho", real)), counts.get("parallel", 0), k)
    if k >= max(2 * real, real + 2):
        phrase = (
            "The 85% rule keeps {k:,} components, far more than the {real:,} that stand out from "
            "noise: the later ones may mean nothing."
        )
    elif real >= max(2 * k, k + 2) and "cv" in counts:
        phrase = (
            "The 85% rule keeps only {k:,} of the {real:,} components that stand out from noise: "
            "the later ones are small, but may hold what matters."
        )
    else:
        return ""
    advice = say("To keep that many, give {option}.", option=argument("k", real)) if real else ""
    return say.paragraph([say(phrase, k=k, real=real), advice])


def _reduction(subject: Subject) -> str:
    analysis, say = subject.analysis, subject.say
    k, cumulative = analysis.k, analysis.cumulative
    if k == 1:
        phrase = "One component holds {share:.1%} of the variance of the {variables}."
    elif k == 2:
        phrase = "Two components hold {share:.1%} of the variance of the {variables}."
    else:
        phrase = (
            "The first {k:,} components hold {share:.1%} of the variance of the {variables}, "
            "and the first two alone hold {two:.1%}."
        )
    kind = (
        "{count:,} standardised variables" if analysis.model.standardised else "{count:,} variables"
    )
    count = subject.variable_count
    variables = say("only variable") if count == 1 else say(kind, count=count)
    return say(phrase, k=k, share=cumulative[-1], two=cumulative[:2][-1], variables=variables)


def _suitability(subject: Subject) -> str:
    kmo, bartlett, say = subject.analysis.kmo, subject.analysis.bartlett, subject.say
    if bartlett.undefined is None and bartlett.p_value >= 0.05:
        return say(
            "The correlations are no stronger than chance would give (Bartlett's test, {p}), "
            "so the components may be noise.",
            p=p_value_text(bartlett.p_value),
        )
    # With two variables KMO is 0.5 whatever the data.
    if kmo.undefined is not None or np.isfinite(kmo.per_variable).sum() < 3:
        return ""
    if kmo.overall >= 0.7:
        return say("The variables have enough in common for such a summary to work well.")
    if kmo.overall >= 0.5:
        return say("The variables have a moderate amount in common.")
    return say("KMO is under 0.5: the variables are linked in pairs more than by common factors.")


def _extremes(subject: Subject, j: int) -> str:
    """Among the fitted rows: one that was set aside is no example of the component."""
    analysis = subject.analysis
    if analysis.scores is None or analysis.selection is None or analysis.labels is None:
        return ""
    rows = np.flatnonzero(analysis.selection.active)
    rotated = analysis.rotated.scores if subject.is_rotated and analysis.rotated else None
    scores = (analysis.scores if rotated is None else rotated)[rows, j]
    high, low = map(shortened, subject.row_names(rows[[scores.argmax(), scores.argmin()]]))
    return subject.say("{high} scores highest on it, and {low} lowest.", high=high, low=low)


def _cautions(subject: Subject) -> Iterator[str]:
    analysis, selection, say = subject.analysis, subject.analysis.selection, subject.say
    variances = _shares(analysis.model.std / analysis.model.std.max())
    if (
        not (analysis.model.scaled or analysis.model.steps)
        and len(variances) > 2
        and variances.max() > 0.5
    ):
        yield say(
            "The columns are not standardised, and {variable} alone has {share:.1%} of the "
            "variance: if their units differ, standardise them.",
            variable=analysis.columns[variances.argmax()],
            share=variances.max(),
        )
    if analysis.scores is not None and selection and (analysis.model.n_rows or 0) >= 20:
        for j in range(_varying(subject, 2)):
            standard = np.nan_to_num(analysis.scores[:, j]) / analysis.model.deviations[j]
            parts = _shares(standard * np.sqrt(selection.row_weights))
            if parts.max() > 0.45:
                yield say(
                    "The row {row} alone gives {share:.0%} of the variance of {name}: check it.",
                    row=subject.row_names(parts.argmax())[0],
                    share=parts.max(),
                    name=analysis.model.names[j],
                )
    if selection and selection.n_dropped:
        yield say("Rows left out for their missing cells: {count:,}.", count=selection.n_dropped)
    elif by_pairs := [
        r for r in analysis.remarks if r.code in ("pairwise", "correlations-repaired")
    ]:
        yield from map(say.remark, by_pairs)
    elif selection and selection.n_missing:
        phrase = "Missing cells estimated from the rest of their rows: {count:,}."
        yield say(phrase, count=selection.n_missing)


def _shares(values: Array) -> Array:
    """Each value's part of their sum of squares."""
    return values**2 / (values @ values)
