"""Maps of named points, and the plots of the results that have them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from eckart.arrays import Array
from eckart.interpret.ordination.solutions import (
    AnswerSolution,
    CountSolution,
    DistanceSolution,
    Ordination,
)
from eckart.present.language import Wording
from eckart.present.plots.bars import listing_axes
from eckart.present.plots.labels import keep_clear, label_points, name_on_hover
from eckart.present.plots.points import MOST_VECTOR_POINTS, scatter
from eckart.present.plots.style import (
    BLUE,
    GREY,
    PALE,
    RED,
    add_legend,
    axes_for,
    draw_origin,
    set_titles,
)
from eckart.present.plots.variables import draw_contributions
from eckart.present.plots.variance import draw_scree
from eckart.present.views.bars import contributions_view
from eckart.present.views.components import positions
from eckart.present.views.maps import (
    Layer,
    MapView,
    ShepardView,
    map_view,
    shepard_view,
    shown_shares,
    variables_view,
)
from eckart.present.views.scree import scree_view

# The colour and the marker of each kind of point, and whether it is hollow. The colours are dark
# enough for text.
LOOKS = {
    "rows": (BLUE, "o", False),
    "columns": ("#b84a00", "^", False),
    "other rows": ("#3e4c59", "o", True),
    "other columns": ("#007a59", "s", True),
}
MOST_BARS = 40


def draw_map(view: MapView, ax: Axes | None = None) -> Axes:
    if len(view.titles) == 1:
        return _draw_list(view, ax)
    ax = axes_for(ax, (7.2, 6.0))
    draw_origin(ax)
    for layer in sorted(view.layers, key=lambda layer: len(layer.points)):
        colour, (x, y) = LOOKS[layer.look][0], layer.points.T
        is_few = len(x) <= MOST_VECTOR_POINTS
        if layer.groups is not None or not is_few or not len(layer.named):
            scatter(ax, x, y, layer.groups, colour=colour, title=view.group_title, lang=view.lang)
        else:
            ax.plot(*np.delete(layer.points, layer.named, axis=0).T, alpha=0.35, **_marks(layer))
            ax.plot(*layer.points[layer.named].T, zorder=3, **_marks(layer))
            keep_clear(ax, layer.points)
        names = [layer.names[i] for i in layer.named]
        ink = colour if len(view.layers) > 1 and layer.groups is None else None
        label_points(ax, layer.points[layer.named], names, colour=ink)
        if is_few:
            name_on_hover(ax, layer.points, layer.names)
    _add_key(ax, view)
    ax.margins(0.08)
    # Distances on a map can be read only if its two scales are equal.
    ax.set_aspect("equal", adjustable="datalim")
    set_titles(ax, x=view.titles[0], y=view.titles[1])
    return ax


def draw_shepard(view: ShepardView, ax: Axes | None = None) -> Axes:
    ax, end = axes_for(ax, (4.8, 4.8)), 1.04 * max(view.given.max(), view.mapped.max())
    ax.plot([0, end], [0, end], color=GREY, linewidth=0.8, zorder=0)
    scatter(ax, view.given, view.mapped)
    ax.set(xlim=(0, end), ylim=(0, end))
    set_titles(ax, x=view.titles[0], y=view.titles[1])
    return ax


def draw_signed_eigenvalues(values: Array, kept: int, lang: str, ax: Axes | None = None) -> Axes:
    """The eigenvalues over the first. Of many, the highest and the lowest are drawn."""
    ax, say, half = axes_for(ax, (6.4, 4.0)), Wording(lang), MOST_BARS // 2
    numbers = np.arange(1, len(values) + 1)
    numbers = numbers if len(values) <= MOST_BARS else np.r_[numbers[:half], numbers[-half:]]
    shown = values[numbers - 1] / values[0]
    colours = np.where(shown < 0, RED, np.where(numbers <= kept, BLUE, PALE))
    places = np.arange(len(numbers)) + np.where(numbers > np.arange(len(numbers)) + 1, 2, 0)
    ax.bar(places, shown, 0.72, color=colours)
    ticks = slice(None, None, len(numbers) // 8 + 1)
    ax.set_xticks(places[ticks], numbers[ticks])
    draw_origin(ax, "y")
    set_titles(ax, x=say("Dimension"), y=say("Eigenvalue, over the first"))
    keys = {say("Kept"): BLUE, say("Not kept"): PALE, say("Negative"): RED}
    keys = {name: colour for name, colour in keys.items() if colour in colours}
    handles = [Line2D([], [], color=colour, marker="s", linestyle="") for colour in keys.values()]
    add_legend(ax, handles, list(keys))
    return ax


def _draw_list(view: MapView, ax: Axes | None) -> Axes:
    """One dimension: a line for each named point, from the highest down."""
    layers = [layer for layer in view.layers if len(layer.named)]
    if not layers:
        ax = axes_for(ax)
        ax.hist(view.layers[0].points[:, 0], 30, color=BLUE)
        set_titles(ax, x=view.titles[0])
        return ax
    values = np.concatenate([layer.points[layer.named, 0] for layer in layers])
    names = [layer.names[i] for layer in layers for i in layer.named]
    order = np.argsort(-values, kind="stable")
    ax, lines = listing_axes(ax, [names[i] for i in order]), np.argsort(order)
    ax.hlines(lines, 0, values, color=PALE, linewidth=0.8, zorder=0)
    ends = np.cumsum([len(layer.named) for layer in layers])
    for layer, own in zip(layers, np.split(np.arange(len(values)), ends[:-1]), strict=True):
        ax.plot(values[own], lines[own], **_marks(layer))
    draw_origin(ax, "x")
    _add_key(ax, view)
    set_titles(ax, x=view.titles[0])
    return ax


def _marks(layer: Layer) -> dict[str, Any]:
    colour, marker, is_hollow = LOOKS[layer.look]
    fill = "white" if is_hollow else colour
    return {"color": colour, "marker": marker, "mfc": fill, "markersize": 5.5, "linestyle": ""}


def _add_key(ax: Axes, view: MapView) -> None:
    """Where groups colour the rows, theirs is the legend."""
    if len(view.layers) > 1 and ax.get_legend() is None:
        handles = [Line2D([], [], **_marks(layer)) for layer in view.layers]
        add_legend(ax, handles, [layer.title for layer in view.layers])


@dataclass(frozen=True)
class MapPlots:
    """Each method draws on `ax`, or on a new figure, and returns the axes.

    `components` are the two dimensions to draw, counted from 1. `groups` gives each row a value to
    colour it by, and a Series is matched by label. `lang` is "en" or "zh".
    """

    result: Ordination

    def scores(
        self,
        components: Any = None,
        *,
        groups: Any = None,
        ax: Axes | None = None,
        lang: str = "en",
    ) -> Axes:
        """The rows alone."""
        clouds = [(Wording(lang)("Rows"), "rows", self.result.rows)]
        return draw_map(map_view(self.result, clouds, components, groups=groups, lang=lang), ax)

    def scree(self, *, ax: Axes | None = None, lang: str = "en") -> Axes:
        """Each dimension's share, and the cumulative share."""
        shares, kept = shown_shares(self.result), self.result.k
        shares = shares[: max(np.count_nonzero(shares), kept)]
        view = scree_view(shares, kept=kept, noun="Dimension", lang=lang)
        ax = draw_scree(view, ax)
        is_adjusted = isinstance(self.result, AnswerSolution)
        set_titles(ax, y=view.say("Adjusted share" if is_adjusted else "Share"))
        return ax


@dataclass(frozen=True)
class InertiaPlots(MapPlots):
    result: CountSolution | AnswerSolution

    def contributions(
        self, component: int = 1, *, rows: bool = False, ax: Axes | None = None, lang: str = "en"
    ) -> Axes:
        """The columns or categories that give most to a dimension, or else the `rows`."""
        cloud, (j,) = (
            self.result.rows if rows else self.result.variables,
            positions(component, self.result.k),
        )
        shares = np.where(cloud.weights > 0, cloud.contribution[:, j], np.nan)
        view = contributions_view(shares, cloud.names, self.result.names[j], lang)
        return draw_contributions(view, ax)


@dataclass(frozen=True)
class CountPlots(InertiaPlots):
    """`correspondence(...).plot`."""

    result: CountSolution

    def map(
        self,
        components: Any = None,
        *,
        groups: Any = None,
        ax: Axes | None = None,
        lang: str = "en",
    ) -> Axes:
        """The rows and the columns together, both in principal coordinates."""
        result, say = self.result, Wording(lang)
        clouds = [
            (say("Rows"), "rows", result.rows),
            (say("Columns"), "columns", result.variables),
            (say("Supplementary columns"), "other columns", result.supplementary),
        ]
        return draw_map(map_view(result, clouds, components, groups=groups, lang=lang), ax)


@dataclass(frozen=True)
class AnswerPlots(InertiaPlots):
    """`multiple_correspondence(...).plot`."""

    result: AnswerSolution

    def map(self, components: Any = None, *, ax: Axes | None = None, lang: str = "en") -> Axes:
        """The categories."""
        result, say = self.result, Wording(lang)
        clouds = [
            (say("Categories"), "columns", result.variables),
            (say("Supplementary categories"), "other columns", result.supplementary),
        ]
        return draw_map(map_view(result, clouds, components, lang=lang), ax)

    def variables(
        self, components: Any = None, *, ax: Axes | None = None, lang: str = "en"
    ) -> Axes:
        """How closely each variable goes with two dimensions."""
        return draw_map(variables_view(self.result, components, lang), ax)


@dataclass(frozen=True)
class DistancePlots(MapPlots):
    """`principal_coordinates(...).plot`."""

    result: DistanceSolution

    map = MapPlots.scores

    def scree(self, *, ax: Axes | None = None, lang: str = "en") -> Axes:
        """The eigenvalues, negative ones too."""
        return draw_signed_eigenvalues(self.result.spectrum, self.result.k, lang, ax)

    def shepard(self, *, ax: Axes | None = None, lang: str = "en") -> Axes:
        """The distances in the dimensions that were kept, against those that were given."""
        return draw_shepard(shepard_view(self.result, lang), ax)
