"""The report's plots, each with a caption that says how to read it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from eckart.arrays import Array
from eckart.present.page import Picture
from eckart.present.plots.points import MOST_MARKERS
from eckart.present.plots.rows import draw_outliers, draw_pairs, draw_scores
from eckart.present.plots.variables import (
    draw_circle,
    draw_contributions,
    draw_heatmap,
    draw_loadings,
    draw_parts,
)
from eckart.present.plots.variance import draw_scree
from eckart.present.report.shared import described
from eckart.present.report.subject import Subject
from eckart.present.views.bars import BarsView
from eckart.present.views.groups import Grouping
from eckart.present.views.sorted_loadings import sorted_loadings_view
from eckart.present.views.variables import MOST_LINES

# In inches: a plot of half the page's width, which fits a phone; one of its whole width; and the
# height of each name in a list.
HALF, STRIP, LINE = (4.0, 3.6), (9.0, 1.3), 0.18
PHONE_STRIP = 3.8, 1.3
# With more variables, arrows say little.
MOST_FOR_ARROWS = 200
# Fewer rows say too little of their group's spread.
FEWEST_FOR_ELLIPSE = 5


def scree(subject: Subject) -> Picture:
    say = subject.say
    view = subject.views.scree(intervals=subject.intervals is not None, lang=say.lang)
    sentences = [say("Scree plot: each component's share of the variance, and the running total.")]
    if view.chance is not None and len(view.chance):
        sentences.append(say("Bars above the dashed line stand out from uncorrelated data."))
    if view.q2 is not None and len(view.q2):
        sentences.append(
            say(
                "Q² is the share predicted in cells that were left out: components are real as "
                "long as it rises."
            )
        )
    if view.intervals is not None:
        sentences.append(say("Lines are 95% bootstrap intervals."))
    return Picture(say.paragraph(sentences), partial(draw_scree, view), (4.1, 3.0))


def lead(subject: Subject) -> list[Picture]:
    """The sorted loadings, if the findings describe rotated components."""
    if not subject.is_rotated or subject.is_curve:
        return []
    view, say = subject.views.components(rotated=True), subject.say
    caption = say("The loadings, with each variable under the component that it loads most on.")
    names = described(view.variables, subject.analysis.origin, for_workbook=False)
    return [sorted_loadings(view.loadings, names, view.names, caption, say.lang)]


def sorted_loadings(
    loadings: Array, variables: Any, names: Any, caption: str, lang: str
) -> Picture:
    view = sorted_loadings_view(loadings, variables, names, lang)
    size = min(0.6 * len(view.columns) + 0.6, 7.0), max(0.2 * len(view.rows), 1.0)
    return Picture(caption, partial(draw_heatmap, view), size)


def overview(subject: Subject) -> list[Picture]:
    """The rows beside what explains them best, and then any spectra and series at full width."""
    if subject.analysis.rows is None:
        return variables(subject)
    pictures = [scores(subject)]
    if subject.is_curve:
        pictures += [*outlier_map(subject), *variables(subject)]
    else:
        is_wide = len(subject.analysis.columns) > MOST_FOR_ARROWS
        pictures += (associations(subject) if is_wide else []) or variables(subject)
    return [*pictures, *series(subject)] if subject.is_series else pictures


def scores(subject: Subject) -> Picture:
    say, view = subject.say, subject.views.scores(**_row_options(subject))
    if isinstance(view.colours, Grouping):
        counts = np.bincount(view.colours.codes)
        ample = {code: e for code, e in view.ellipses.items() if counts[code] >= FEWEST_FOR_ELLIPSE}
        view = replace(view, ellipses=ample)
    sentences = [say("The rows. Those that lie close together are alike.")]
    if view.ellipses:
        sentences.append(say("An ellipse would hold 95% of its group, if that were normal."))
    if len(view.ringed):
        sentences.append(say("Supplementary rows are ringed."))
    if len(view.points) > MOST_MARKERS:
        sentences.append(say("Stronger colour means more rows."))
    size = (3.2, _listing(len(view.points))) if view.layout == "list" else HALF
    return Picture(say.paragraph(sentences), partial(draw_scores, view), size)


def series(subject: Subject) -> list[Picture]:
    options = (
        _row_options(subject, components=j, series=True) for j in _first_components(subject, 3)
    )
    views = [subject.views.scores(**own) for own in options]
    return _strips(draw_scores, views, subject.say("The scores of the rows, in order of time."))


def variables(subject: Subject, *, rotated: bool = False) -> list[Picture]:
    """The correlation circle or, of a spectrum, a strip for each of the first components."""
    views, say, axes = subject.views, subject.say, None if rotated else subject.choices.axes
    if subject.is_curve:
        drawn = (
            range(1, min(len(views.components(True).names), MOST_LINES) + 1)
            if rotated
            else _first_components(subject, MOST_LINES)
        )
        options: dict[str, Any] = {"kind": "lines", "unit": subject.choices.unit, "lang": say.lang}
        lines = [views.loadings(rotated=rotated, components=[j], **options) for j in drawn]
        caption = say("The loadings of the first components, along the variables.")
        return [p._replace(phone_size=PHONE_STRIP) for p in _strips(draw_loadings, lines, caption)]
    view = views.circle(components=axes, rotated=rotated, lang=say.lang)
    if isinstance(view, BarsView):
        caption = say("The variables that correlate most with the component.")
        return [Picture(caption, partial(draw_circle, view), (3.0, _listing(len(view.names))))]
    sentences = [
        say(
            "The variables' correlations with the components. Long arrows are shown well, and "
            "those that point the same way rise together."
        ),
        "" if view.dots is None else say("Only the longest are drawn as arrows."),
        say("Supplementary variables are red.") if view.supplementary else "",
    ]
    return [Picture(say.paragraph(sentences), partial(draw_circle, view), HALF)]


def biplot(subject: Subject) -> list[Picture]:
    say, analysis = subject.say, subject.analysis
    is_plane = len(subject.choices.axes or "xy") == 2 and subject.views.reaching(2).k > 1
    if subject.is_curve or len(analysis.columns) > MOST_FOR_ARROWS or not is_plane:
        return []
    caption = say("Biplot: a row that lies far along an arrow tends to be high in that variable.")
    view = subject.views.biplot(**_row_options(subject))
    return [Picture(caption, partial(draw_scores, view), (7.0, 4.6))]


def pairs(subject: Subject) -> Picture:
    options = _row_options(subject)
    del options["components"]
    caption = subject.say("The rows on each pair of the first components.")
    return Picture(caption, partial(draw_pairs, subject.views.pairs(**options)), (4.4, 4.4))


def contributions(subject: Subject, component: int) -> Picture:
    say, view = subject.say, subject.views.contributions(component, lang=subject.say.lang)
    caption = say("The variables that contribute most to {name}.", name=f"PC{component}")
    return Picture(caption, partial(draw_contributions, view), (3.0, _listing(len(view.names))))


def outlier_map(subject: Subject) -> list[Picture]:
    say = subject.say
    if {"outliers", "rows"} & subject.analysis.undefined.keys():
        return []
    caption = say("Outlier map: 99% of regular rows stay within each dashed line.")
    return [Picture(caption, partial(draw_outliers, subject.views.outliers(lang=say.lang)), HALF)]


def outlier_parts(subject: Subject, row: int) -> Picture:
    say, kind = subject.say, "lines" if subject.is_curve else "bars"
    view = subject.views.outlier(row, kind=kind, unit=subject.choices.unit, lang=say.lang)
    caption = say(
        "What sets the farthest outlier, {row}, apart. A part is negative where its value is lower "
        "than expected.",
        row=subject.row_names(row)[0],
    )
    if isinstance(view, BarsView):
        return Picture(caption, partial(draw_parts, view), (3.0, _listing(len(view.names))))
    return Picture(caption, partial(draw_parts, view), STRIP, PHONE_STRIP)


def associations(subject: Subject) -> list[Picture]:
    say, found = subject.say, subject.analysis.associations
    if found is None or not np.isfinite(found.p_value).any():
        return []
    view = replace(subject.views.associations(lang=say.lang), title=None)
    caption = say(
        "The share of each component's variance that each column accounts for, above its p-value. "
        "A star marks those that stay under 0.05 after Benjamini and Hochberg's adjustment."
    )
    size = max(0.62 * len(view.columns), 3.2), max(0.5 * len(view.rows), 0.6)
    return [Picture(caption, partial(draw_heatmap, view), size)]


def _row_options(subject: Subject, **changes: Any) -> dict[str, Any]:
    choices = subject.choices
    return {
        "components": choices.axes,
        "groups": choices.groups,
        "shapes": choices.shapes,
        "lang": choices.lang,
        **changes,
    }


def _first_components(subject: Subject, most: int) -> list[int]:
    """Those that were asked for; or else the first that are kept, and at least two."""
    count = min(subject.views.reaching(2).k, most)
    return list(subject.choices.axes or range(1, count + 1))


def _strips(draw: Callable[..., Any], views: list[Any], caption: str) -> list[Picture]:
    """Plots at full width, one above another. They share a scale, which the last one names."""

    def strip(view: Any, ax: Any) -> None:
        # Strips line up if their titles stand alike, whatever the width of their ticks.
        draw(view, ax).yaxis.set_label_coords(-0.68 * ax.figure.dpi / ax.bbox.width, 0.5)

    upper = [replace(view, titles=("", view.titles[1])) for view in views[:-1]]
    return [
        *(Picture("", partial(strip, view), STRIP) for view in upper),
        Picture(caption, partial(strip, views[-1]), STRIP),
    ]


def _listing(count: int) -> float:
    """The height of a plot with a line for each of so many names."""
    return max(LINE * count, 1.0)
