"""Rows in the plane of two components, or along one."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from eckart.arrays import Array
from eckart.checks import check_choice
from eckart.labels import RowLabels
from eckart.present.language import Wording
from eckart.present.views.bars import largest
from eckart.present.views.columns import times_of
from eckart.present.views.groups import Grouping, colouring, shaping
from eckart.present.views.variables import Arrows
from eckart.schema import record

# Every row is named up to this many; of more, only the few that lie farthest out.
MOST_NAMED = 60
FEW_NAMED = 12
# Rows without names are numbered only at the very edge.
FEW_NUMBERED = 6
MOST_ELLIPSES = 8
# This many of a group's rows settle its ellipse to within a pixel.
ELLIPSE_ROWS = 50_000


class Ellipse(NamedTuple):
    """`half_axes` (2, 2) lead from the centre to the ends of the long axis and the short one."""

    centre: Array
    half_axes: Array


@record
class ScoresView:
    """A point for each row.

    Attributes:
        layout: a "plane" of two components. One component is a "list" of the rows, from the
            highest score down; a "series" in the rows' order; or a series over "time".
        points: (n, 2). In a list, y counts places from 0. In a series, x counts rows from 1, and
            over time, days from the start of 1970.
        labels: the rows' names or numbers; None if none are to be shown.
        named: the rows whose names are written, the most important first.
        colours: groups, numbers for a colour scale, or None.
        shapes: groups that differ in their markers.
        legend: the title of the colours and the shapes.
        ellipses: by the code of their group.
        ringed: the supplementary rows.
        arrows: the variables of a biplot.
    """

    layout: Literal["plane", "list", "series", "time"]
    points: Array
    titles: Sequence[str]
    labels: RowLabels | None
    named: Array
    colours: Grouping | Array | None
    shapes: Grouping | None
    legend: tuple[Any, Any]
    ellipses: dict[int, Ellipse]
    ringed: Sequence[int] | Array = ()
    arrows: Arrows | None = None


def scores_view(
    scores: Array,
    titles: Sequence[str],
    *,
    labels: Any = ...,
    groups: Any = None,
    group_name: Any = None,
    shapes: Any = None,
    shape_name: Any = None,
    ellipses: str | None = "rows",
    confidence: float = 0.95,
    series: bool | None = None,
    always_number: bool = False,
    lang: str = "en",
) -> ScoresView:
    """The view of (n, 1) or (n, 2) scores.

    Args:
        labels: the rows' names, or None. Of many rows, only the farthest out are named. By
            default they get their numbers from 1, if they stand apart or with `always_number`.
        groups: each row's group, or a number to colour it by. `group_name` titles the legend.
        shapes, shape_name: the same for the markers of up to eight groups.
        ellipses: for each of up to eight groups, the region expected to hold the share
            `confidence` of its "rows", or the confidence region of its "mean"; or None.
        series: whether one component runs over time, or failing dates over the rows' order. By
            default it does unless the rows are few and have other names.
    """
    check_choice("ellipses", ellipses, (None, "rows", "mean"))
    points, n_rows, say = np.asarray(scores, float), len(scores), Wording(lang)
    is_numbered, labels = labels is ..., _as_labels(labels, n_rows)
    colours = colouring(groups, n_rows, lang)
    most_named = FEW_NUMBERED if is_numbered else MOST_NAMED if n_rows <= MOST_NAMED else FEW_NAMED
    named = farthest(points, 0 if labels is None else most_named)
    if is_numbered and not always_number:
        # One normal cloud in twenty has a point this far out.
        named = named[_squared_distances(points)[named] > 2 * np.log(20 * max(n_rows, 1))]
    layout: Any = "plane"
    if len(titles) == 1:
        if (times := None if is_numbered or series is False else times_of(labels)) is not None:
            layout, titles, named = "time", [labels and labels.heading, *titles], named[:3]
            points = np.column_stack([times.astype(float) / 86_400_000, points])
        elif labels is not None and n_rows <= MOST_NAMED and not (is_numbered or series):
            layout, named = "list", largest(points[:, 0], n_rows)
            points = np.column_stack([points, np.argsort(named)])
        else:
            layout, titles, named = "series", [say("Row"), *titles], named[:FEW_NAMED]
            points = np.column_stack([np.arange(1.0, n_rows + 1), points])
    found = {}
    if layout == "plane" and ellipses and isinstance(colours, Grouping):
        found = _group_ellipses(points, colours, confidence, of_mean=ellipses == "mean")
    return ScoresView(
        layout=layout,
        points=points,
        titles=titles,
        labels=labels,
        named=named,
        colours=colours,
        shapes=shaping(shapes, n_rows, lang),
        legend=(group_name, shape_name),
        ellipses=found,
    )


def numbered(labels: RowLabels | None, n_rows: int) -> RowLabels:
    """The rows' labels, or else their numbers from 1."""
    return RowLabels.of(np.arange(1, n_rows + 1)) if labels is None else labels


def _as_labels(labels: Any, n_rows: int) -> RowLabels | None:
    if labels is ... or labels is None:
        return labels and numbered(None, n_rows)
    if len(labels) != n_rows:
        raise ValueError(f"there are {len(labels)} labels: give one for each of {n_rows} rows")
    if isinstance(labels, RowLabels):
        return labels
    return RowLabels.of(
        np.asarray(labels) if hasattr(labels, "dtype") else np.fromiter(labels, object)
    )


def fit_ellipse(points: Array, confidence: float, *, of_mean: bool = False) -> Ellipse | None:
    """The ellipse of a normal cloud like these (n, 2) points, or the region of its true mean."""
    if not 0 < confidence < 1:
        raise ValueError(f"confidence must lie between 0 and 1, such as 0.95, not {confidence!r}")
    points = points[np.isfinite(points).all(axis=1)]
    n, squared_radius = len(points), -2 * np.log1p(-confidence)
    if n < 3:
        return None
    if of_mean:
        # Hotelling's T², whose quantile has a closed form in two dimensions.
        squared_radius = (n - 1) / n * ((1 - confidence) ** (-2 / (n - 2)) - 1)
    variances, vectors = np.linalg.eigh(np.cov(points.T))
    half_axes = (vectors * np.sqrt(squared_radius * np.maximum(variances, 0))).T[::-1]
    return Ellipse(points.mean(axis=0), half_axes)


def _group_ellipses(
    points: Array, groups: Grouping, confidence: float, *, of_mean: bool
) -> dict[int, Ellipse]:
    found = {}
    for code in range(groups.distinct if groups.distinct <= MOST_ELLIPSES else 0):
        members = np.flatnonzero(groups.codes == code)
        if not of_mean:
            members = members[:: len(members) // ELLIPSE_ROWS + 1]
        if ellipse := fit_ellipse(points[members], confidence, of_mean=of_mean):
            found[code] = ellipse
    return found


def farthest(points: Array, count: int) -> Array:
    """Rows from the farthest out inwards, in units of each axis's spread."""
    distances = _squared_distances(points)
    return largest(distances, min(count, int(np.isfinite(distances).sum())))


def _squared_distances(points: Array) -> Array:
    """In standard deviations, as judged from the mean distance, which one far row hardly moves."""
    finite = points[np.isfinite(points).all(axis=1)]
    spread = np.sqrt(np.pi / 2) * np.abs(finite).sum(axis=0) / max(len(finite), 1)
    return np.square(points / np.where(spread > 0, spread, 1)).sum(axis=1)
