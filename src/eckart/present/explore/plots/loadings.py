"""The variables: in the correlation circle or, for spectra and one component, along an axis."""

import numpy as np

from eckart.arrays import Array
from eckart.present.explore.plots.scene import Line, Scene, limits_of, rule
from eckart.present.explore.plots.scores import UNIT_CIRCLE
from eckart.present.explore.shown import Shown
from eckart.present.plots.style import BLUE, GREY, PALETTE, RED
from eckart.present.views.bars import largest
from eckart.present.views.spectra import scale_of
from eckart.present.views.variables import MOST_ARROWS, LinesView, lines_view, longest_arrows

MOST_NAMED = 30


def loadings_scene(shown: Shown) -> Scene:
    if shown.is_curve:
        components = shown.fitted.components
        curves, axes = components.loadings[:, shown.axes], [components.names[j] for j in shown.axes]
        return curves_scene(shown, curves, axes, shown.say("Loadings"))
    names = shown.fitted.variables
    tips = shown.fitted.components.correlations[:, shown.axes]
    if len(shown.axes) == 2:
        titles, limits = shown.titles, limits_of(UNIT_CIRCLE, shown.is_reversed)
        # The longest arrows are the ones to name first.
        arrows = longest_arrows(tips, range(len(tips)))
        named = np.array([*arrows.names, *largest(np.hypot(*tips.T), MOST_NAMED)], int)
        drawn = tips if len(tips) <= 2 * MOST_ARROWS else arrows.tips
        lines = [Line(UNIT_CIRCLE, GREY, 1), *(Line(np.outer([0, 1], t), BLUE, 1) for t in drawn)]
    else:
        named, lines = largest(np.abs(tips[:, 0]), MOST_NAMED), []
        tips = np.column_stack([np.arange(1.0, len(tips) + 1), tips])
        titles = [shown.say("Variable"), *shown.titles]
        limits = limits_of(np.array([[0, -1], [len(tips) + 1, 1]]), [False, *shown.is_reversed])
    return Scene(
        subject="variables",
        title=shown.say("Loadings, as correlations"),
        titles=titles,
        points=tips,
        limits=limits,
        colours=[BLUE],
        selected=_selected(shown),
        named=named,
        names=lambda chosen: [names[j] for j in chosen],
        size=6 if len(tips) < 500 else 3,
        lines=[*(rule(limits, axis, 0, GREY) for axis in (0, 1)), *lines],
        is_square=len(shown.axes) == 2,
    )


def curves_record(shown: Shown, curves: Array, names: list[str]) -> LinesView:
    return lines_view(curves, shown.fitted.components.columns, names, unit=None, lang=shown.lang)


def curves_scene(
    shown: Shown, curves: Array, names: list[str], title: str, measure: str | None = None
) -> Scene:
    """(p, m) curves over the variables. The first is solid and the second dashed."""
    view, scale = curves_record(shown, curves, names), scale_of(shown.fitted.components.columns)
    along = np.arange(1.0, len(curves) + 1) if scale is None else scale.numbers
    lines = [
        Line(np.column_stack([view.along, curve]), PALETTE[i], 2, is_dashed=i > 0)
        for i, curve in enumerate(view.loadings.T)
    ]
    # A column that is off the scale, such as a response, is not drawn.
    limits = limits_of(np.vstack([line.points[np.isfinite(view.along)] for line in lines]))
    if len(names) == 2:
        measure = shown.say(
            "{first} (solid) and {second} (dashed)", first=names[0], second=names[1]
        )
    return Scene(
        subject="variables",
        title=title,
        titles=[view.titles[0], measure or names[0]],
        points=np.column_stack([along, curves[:, 0]]),
        limits=limits,
        colours=[RED],
        selected=_selected(shown),
        names=lambda chosen: [shown.fitted.variables[j] for j in chosen],
        size=0,
        lines=[rule(limits, 1, 0, GREY), *lines],
        by_x=True,
    )


def _selected(shown: Shown) -> Array:
    chosen = set(shown.variables)
    return np.flatnonzero([name in chosen for name in shown.fitted.variables])
