"""The outlier map."""

from dataclasses import replace
from itertools import product

import numpy as np

from eckart.arrays import Array
from eckart.present.explore.plots.marks import row_marks
from eckart.present.explore.plots.scene import Scene, limits_of, rule
from eckart.present.explore.shown import Shown
from eckart.present.plots.style import RED
from eckart.present.views.analysis import MOST_NAMED_OUTLIERS, AnalysisViews
from eckart.present.views.bars import largest
from eckart.present.views.outliers import OutliersView


def outliers_record(shown: Shown) -> OutliersView | None:
    """The fitted rows by the analysis's robust fit, or by the method's if that is robust."""
    fitted, say = shown.fitted, shown.say
    if fitted.analysis.rows is None or fitted.analysis.rows.diagnostics.undefined:
        return None
    view = AnalysisViews(fitted.analysis).outliers(lang=shown.lang)
    points, limits = view.points, view.limits
    if fitted.settings.method == "robust" and limits[0] is not None:
        model, points = fitted.result, points.copy()
        distances = np.column_stack([model.score_distance, model.orthogonal_distance])
        points[~fitted.is_left_out] = distances**2
        limits = model.score_cutoff**2, max(model.orthogonal_cutoff**2, 1e-300)
    points[fitted.is_left_out] = np.nan
    excess = np.maximum(points[:, 0] / (limits[0] or np.inf), points[:, 1] / limits[1])
    count = int(np.count_nonzero(excess > 1))
    return replace(
        view,
        points=points,
        limits=limits,
        flagged=excess > 1,
        named=largest(excess, min(count, MOST_NAMED_OUTLIERS)),
        legend=[
            say("Regular ({count:,})", count=np.count_nonzero(excess <= 1)),
            say("Outliers ({count:,})", count=count),
        ],
        ringed=np.empty(0, int),
    )


def outliers_scene(shown: Shown, view: OutliersView) -> Scene:
    """Axes are logarithmic beyond about their limits, so that far rows squash no others."""
    points, corner = view.points.copy(), np.ones(2)
    ticks: list[dict[float, str] | None] = [None, None]
    for axis, limit in enumerate(view.limits):
        if limit is not None:
            points[:, axis], corner[axis] = _place(points[:, axis], limit), _place(limit, limit)
            ticks[axis] = _ticks(limit, np.fmax.reduce(points[:, axis], initial=corner[axis]))
    limits = limits_of(np.vstack([points, [0, 0], corner]))
    judged = [axis for axis, limit in enumerate(view.limits) if limit is not None]
    return Scene(
        title=shown.say("Outlier map"),
        titles=view.titles,
        points=points,
        limits=limits,
        named=view.named,
        lines=[rule(limits, axis, corner[axis], RED, is_dashed=True) for axis in judged],
        ticks=ticks,
        **row_marks(shown),
    )


def _place(values: Array | float, limit: float) -> Array:
    return np.arcsinh(np.divide(values, limit))


def _ticks(limit: float, end: float) -> dict[float, str]:
    """Round values, none nearer to the last than an eighth of the axis."""
    ticks, first = {0.0: "0"}, int(np.floor(np.log10(limit))) - 1
    for power, digit in product(range(first, min(first + int(end) + 4, 308)), (1, 2, 5)):
        value = float(f"{digit}e{power}")
        if max(ticks) + end / 8 <= (place := float(_place(value, limit))) <= 1.07 * end:
            ticks[place] = f"{value:g}"
    return ticks
