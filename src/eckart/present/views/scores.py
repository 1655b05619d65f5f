"""Rows in the plane of two components, or along one."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from eckart.arrays import Array
from eckart.checks import check_choice
from eckart.present.language import Wording
from eckart.present.views.bars import largest
from eckart.present.views.groups import Grouping, colouring
from eckart.present.views.variables import Arrows
from eckart.schema import record

# Every row is named up to this many; of more, only the few that lie farthest out.
MOST_NAMED = 60
FEW_NAMED = 12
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
            highest score down, or a "series" in the rows' order.
        points: (n, 2). In a list, y counts places from 0; in a series, x counts rows from 1.
        labels: (n,) the rows' names, if they have any.
        named: the rows whose names are written, the most important first.
        colours: groups, numbers for a colour scale, or None. `legend` is their title.
        ellipses: by the code of their group.
        ringed: the supplementary rows.
        arrows: the variables of a biplot.
    """

    layout: Literal["plane", "list", "series"]
    points: Array
    titles: Sequence[str]
    labels: Array | None
    named: Array
    colours: Grouping | Array | None
    legend: Any
    ellipses: dict[int, Ellipse]
    ringed: Sequence[int] | Array = ()
    arrows: Arrows | None = None


def scores_view(
    scores: Array,
    titles: Sequence[str],
    *,
    labels: Any = None,
    groups: Any = None,
    group_name: Any = None,
    ellipses: str | None = "rows",
    confidence: float = 0.95,
    lang: str = "en",
) -> ScoresView:
    """The view of (n, 1) or (n, 2) scores.

    Args:
        labels: the rows' names. Of many rows, only the farthest out are named.
        groups: each row's group, or a number to colour it by.
        group_name: the title of the legend.
        ellipses: for each of up to eight groups, the region expected to hold the share
            `confidence` of its "rows", or the confidence region of its "mean"; or None.
    """
    check_choice("ellipses", ellipses, (None, "rows", "mean"))
    points, n_rows = np.asarray(scores, float), len(scores)
    if labels is not None and len(labels) != n_rows:
        raise ValueError(f"there are {len(labels)} labels: give one for each of {n_rows} rows")
    colours = colouring(groups, n_rows, lang)
    named = np.empty(0, int) if labels is None else _worth_naming(points)
    layout: Any = "plane"
    if len(titles) == 1 and labels is not None and n_rows <= MOST_NAMED:
        layout, named = "list", largest(points[:, 0], n_rows)
        points = np.column_stack([points, np.argsort(named)])
    elif len(titles) == 1:
        layout, titles = "series", [Wording(lang)("Row"), *titles]
        points = np.column_stack([np.arange(1.0, n_rows + 1), points])
    found = {}
    if layout == "plane" and ellipses and isinstance(colours, Grouping):
        found = _group_ellipses(points, colours, confidence, of_mean=ellipses == "mean")
    return ScoresView(
        layout=layout,
        points=points,
        titles=titles,
        labels=None if labels is None else np.asarray(labels, object),
        named=named,
        colours=colours,
        legend=getattr(groups, "name", None) if group_name is None else group_name,
        ellipses=found,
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


def _worth_naming(scores: Array) -> Array:
    """Rows from the farthest out inwards, in units of each axis's spread."""
    rows = np.flatnonzero(np.isfinite(scores).all(axis=1))
    if not rows.size:
        return rows
    spread = np.abs(scores[rows]).mean(axis=0)
    distances = np.square(scores[rows] / np.where(spread > 0, spread, 1)).sum(axis=1)
    return rows[largest(distances, MOST_NAMED if len(rows) <= MOST_NAMED else FEW_NAMED)]


def row_labels(labels: Array | None, count: int) -> Any:
    """The rows' labels, or their numbers from 1."""
    return np.arange(1, count + 1) if labels is None else labels
