"""The rows on the chosen components."""

from dataclasses import replace

import numpy as np

from eckart.present.explore.plots.marks import row_marks
from eckart.present.explore.plots.scene import Line, Scene, limits_of, rule
from eckart.present.explore.shown import Shown
from eckart.present.plots.style import GREY, colour_of
from eckart.present.views.scores import ScoresView, scores_view

TURN = np.linspace(0, 2 * np.pi, 97)
UNIT_CIRCLE = np.column_stack([np.cos(TURN), np.sin(TURN)])


def scores_record(shown: Shown) -> ScoresView:
    """The fitted rows. One component is drawn over the rows' order."""
    fitted, look = shown.fitted, shown.look
    scores = fitted.scores[:, shown.axes]
    scores[fitted.is_left_out] = np.nan
    labels = fitted.data.rows.origin.row_labels if len(shown.axes) == 2 else None
    view = scores_view(
        scores,
        shown.titles,
        labels=labels or ...,
        groups=fitted.data.colours(look.colour, shown.lang),
        group_name=look.colour,
        shapes=fitted.data.shapes(look.shape, shown.lang),
        shape_name=look.shape,
        ellipses=None if fitted.weights is None else "rows",
        always_number=True,
        lang=shown.lang,
    )
    return replace(view, labels=fitted.data.labels)


def reversed_axes(shown: Shown) -> list[bool]:
    return [False, *shown.is_reversed][-2:]


def scores_scene(shown: Shown) -> Scene:
    view = scores_record(shown)
    # Rows that are left out are drawn, but the view is that of the others.
    limits, points = limits_of(view.points, reversed_axes(shown)), view.points.copy()
    points[:, -len(shown.axes) :] = shown.fitted.scores[:, shown.axes]
    ellipses = [
        Line(ellipse.centre + UNIT_CIRCLE @ ellipse.half_axes, colour_of(code), 1)
        for code, ellipse in view.ellipses.items()
    ]
    return Scene(
        title=shown.say("Scores"),
        titles=view.titles,
        points=points,
        limits=limits,
        named=view.named,
        lines=[*(rule(limits, axis, 0, GREY) for axis in (0, 1)), *ellipses],
        **row_marks(shown),
    )
