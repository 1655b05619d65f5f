"""Rows in the plane of two components."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.patches import Ellipse

from eckart.arrays import Array
from eckart.checks import check_choice
from eckart.names import component_names
from eckart.present.language import Wording
from eckart.present.plots.bars import largest, listing_axes
from eckart.present.plots.labels import label_points
from eckart.present.plots.points import scatter
from eckart.present.plots.style import PALE, axes_for, draw_origin, set_titles

# Every row is named up to this many; of more, only the few that lie farthest out.
MOST_NAMED = 60
FEW_NAMED = 12
MOST_ELLIPSES = 8
# This many of a group's rows settle its ellipse to within a pixel.
ELLIPSE_ROWS = 50_000


def draw_scores(
    scores: Array,
    *,
    explained: Array | None = None,
    names: Sequence[Any] | None = None,
    components: Sequence[int] | None = None,
    labels: Any = None,
    groups: Any = None,
    group_name: Any = None,
    ellipses: str | None = "rows",
    confidence: float = 0.95,
    ax: Axes | None = None,
    lang: str = "en",
) -> Axes:
    """The rows on two components. On only one, they are listed or drawn against their order.

    Args:
        scores: (n, k).
        explained: (k,) the shares of variance, for the axes' titles.
        names: of the components; PC1, PC2, ... by default.
        components: which to draw, counted from 1; the first two by default.
        labels: the rows' names. Of many rows, only the farthest out are named.
        groups: each row's group, or a number to colour it by.
        group_name: the title of the legend.
        ellipses: for each of up to eight groups, the region expected to hold the share
            `confidence` of its "rows", or the confidence region of its "mean"; or None.
    """
    scores = np.asarray(scores)
    chosen = positions(components, scores.shape[1])
    if ellipses is not None:
        check_choice("ellipses", ellipses, ("rows", "mean"))
    if labels is not None and len(labels) != len(scores):
        raise ValueError(f"there are {len(labels)} labels: give one for each of {len(scores)} rows")
    points, titles = np.asarray(scores[:, chosen], float), axis_titles(chosen, explained, names)
    labels = None if labels is None else np.asarray(labels, object)
    title = getattr(groups, "name", None) if group_name is None else group_name
    if len(chosen) == 1 and labels is not None and len(labels) <= MOST_NAMED:
        order = largest(points[:, 0], len(points))
        ax = listing_axes(ax, labels[order])
        ax.hlines(range(len(order)), 0, points[order, 0], color=PALE, linewidth=0.8, zorder=0)
        scatter(ax, points[:, 0], np.argsort(order), groups, title=title, lang=lang)
        draw_origin(ax, "x")
        set_titles(ax, x=titles[0])
        return ax
    ax, named = axes_for(ax), None if labels is None else _worth_naming(points)
    if len(chosen) == 1:
        points = np.column_stack([np.arange(1.0, len(points) + 1), points])
        titles = [Wording(lang)("Row"), *titles]
    found = scatter(ax, points[:, 0], points[:, 1], groups, title=title, lang=lang)
    if found and ellipses and len(chosen) == 2 and found.distinct <= MOST_ELLIPSES:
        for code in range(found.distinct):
            members = np.flatnonzero(found.codes == code)
            if ellipses == "rows":
                members = members[:: len(members) // ELLIPSE_ROWS + 1]
            draw_ellipse(
                ax, points[members], found.colour(code), confidence, of_mean=ellipses == "mean"
            )
    if labels is not None:
        label_points(ax, points[named], list(labels[named]))
    draw_origin(ax, "xy" if len(chosen) == 2 else "y")
    ax.margins(0.08)
    set_titles(ax, x=titles[0], y=titles[1])
    return ax


def draw_ellipse(
    ax: Axes, points: Array, colour: str, confidence: float = 0.95, *, of_mean: bool = False
) -> None:
    """The ellipse of a normal cloud like these (n, 2) points, or the region of its true mean."""
    points = points[np.isfinite(points).all(axis=1)]
    n, radius = len(points), normal_radius(confidence)
    if n < 3:
        return
    if of_mean:
        # Hotelling's T², whose quantile has a closed form in two dimensions.
        radius = np.sqrt((n - 1) / n * ((1 - confidence) ** (-2 / (n - 2)) - 1))
    variances, vectors = np.linalg.eigh(np.cov(points.T))
    height, width = 2 * radius * np.sqrt(np.maximum(variances, 0))
    angle = np.degrees(np.arctan2(vectors[1, 1], vectors[0, 1]))
    look: dict[str, Any] = {"edgecolor": colour, "facecolor": to_rgba(colour, 0.07), "zorder": 1.5}
    ax.add_patch(Ellipse(tuple(points.mean(axis=0)), width, height, angle=angle, **look))


def normal_radius(confidence: float) -> float:
    """How many standard deviations from its centre hold this share of a normal cloud in a plane."""
    if not 0 < confidence < 1:
        raise ValueError(f"confidence must lie between 0 and 1, such as 0.95, not {confidence!r}")
    return float(np.sqrt(-2 * np.log1p(-confidence)))


def positions(components: Sequence[int] | int | None, count: int) -> list[int]:
    """The indices of one or two components that are counted from 1; by default the first."""
    if components is None:
        return list(range(min(count, 2)))
    numbers = np.atleast_1d(components).tolist()
    valid = all(isinstance(number, Integral) and 1 <= int(number) <= count for number in numbers)
    if not valid or len(numbers) not in (1, 2):
        raise ValueError(
            f"cannot draw components={components!r}: choose one or two from 1 to {count}, "
            "or fit again with a larger k"
        )
    return [number - 1 for number in numbers]


def axis_titles(
    chosen: Sequence[int], explained: Array | None, names: Sequence[Any] | None = None
) -> list[str]:
    """Such as "PC1 (36.2%)", for the components at these indices."""
    names = component_names(max(chosen) + 1) if names is None else names
    return [f"{names[j]}" + ("" if explained is None else f" ({explained[j]:.1%})") for j in chosen]


def _worth_naming(scores: Array) -> Array:
    """Rows from the farthest out inwards, in units of each axis's spread."""
    rows = np.flatnonzero(np.isfinite(scores).all(axis=1))
    if not rows.size:
        return rows
    spread = np.abs(scores[rows]).mean(axis=0)
    distances = np.square(scores[rows] / np.where(spread > 0, spread, 1)).sum(axis=1)
    return rows[largest(distances, MOST_NAMED if len(rows) <= MOST_NAMED else FEW_NAMED)]
