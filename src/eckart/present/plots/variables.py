"""What the components are made of: loadings, the correlation circle and contributions."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Circle

from eckart.present.plots.bars import draw_bars
from eckart.present.plots.labels import keep_clear, label_points, name_on_hover
from eckart.present.plots.points import MOST_VECTOR_POINTS, scatter
from eckart.present.plots.style import (
    BLUE,
    DIVERGING,
    GREY,
    PALE,
    RED,
    add_legend,
    axes_for,
    colour_of,
    draw_origin,
    set_names,
    set_titles,
)
from eckart.present.text import cell_text
from eckart.present.views.bars import BarsView
from eckart.present.views.variables import Arrows, CircleView, HeatmapView, LinesView

TICKS = (-1, -0.5, 0, 0.5, 1)
# An arrow's tip lies at its data, and its head has one size on any scale.
ARROW: dict[str, Any] = {"angles": "xy", "scale_units": "xy", "scale": 1, "units": "inches"}
HEAD: dict[str, Any] = {"width": 0.013, "headwidth": 5, "headlength": 7, "headaxislength": 6}


def draw_loadings(view: HeatmapView | LinesView, ax: Axes | None = None) -> Axes:
    return draw_heatmap(view, ax) if isinstance(view, HeatmapView) else _draw_lines(view, ax)


def draw_circle(view: CircleView | BarsView, ax: Axes | None = None) -> Axes:
    """The correlation circle, or bars where there is only one component."""
    if isinstance(view, BarsView):
        ax = draw_parts(view, ax)
        ax.set(xlim=(-1, 1), xticks=TICKS)
        return ax
    ax = axes_for(ax, (5.6, 5.6))
    ax.add_patch(Circle((0, 0), 1, fill=False, color=GREY, linewidth=0.8))
    draw_origin(ax)
    if view.dots is not None:
        scatter(ax, view.dots[:, 0], view.dots[:, 1], colour=PALE)
        if len(view.dots) <= MOST_VECTOR_POINTS:
            name_on_hover(ax, view.dots, view.names)
    draw_arrows(ax, view.arrows, BLUE)
    if view.supplementary is not None:
        draw_arrows(ax, view.supplementary, RED)
    ax.set(xlim=(-1.25, 1.25), ylim=(-1.15, 1.15), xticks=TICKS, yticks=TICKS, aspect="equal")
    set_titles(ax, x=view.titles[0], y=view.titles[1])
    return ax


def draw_arrows(ax: Axes, arrows: Arrows, colour: str) -> None:
    tips, origin = arrows.tips, np.zeros(len(arrows.tips))
    if not len(tips):
        return
    ax.quiver(origin, origin, *tips.T, color=colour, zorder=3, **ARROW, **HEAD)
    ax.update_datalim(tips * 1.15)
    ax.autoscale_view()
    keep_clear(ax, (np.linspace(0.2, 0.95, 8)[:, None, None] * tips).reshape(-1, 2))
    label_points(ax, tips, arrows.names, colour=colour, outward=True)
    name_on_hover(ax, tips, arrows.names)


def draw_contributions(view: BarsView, ax: Axes | None = None) -> Axes:
    name, equal = view.reference or ("", 0)
    ax = draw_bars(view.values, view.names, np.where(view.values >= equal, BLUE, PALE), ax)
    if view.reference:
        add_legend(ax, [ax.axvline(equal, color=RED, linewidth=1, linestyle="--")], [name])
    set_titles(ax, x=view.title)
    return ax


def draw_parts(view: BarsView | LinesView, ax: Axes | None = None) -> Axes:
    """Signed parts, as bars that are red where they are negative, or along a spectrum."""
    if isinstance(view, LinesView):
        return _draw_lines(view, ax)
    ax = draw_bars(view.values, view.names, np.where(view.values < 0, RED, BLUE), ax)
    draw_origin(ax, "x")
    set_titles(ax, x=view.title)
    return ax


def draw_heatmap(view: HeatmapView, ax: Axes | None = None) -> Axes:
    ax = axes_for(
        ax, (2.6 + 0.55 * len(view.columns), 1.0 + (0.45 if view.notes else 0.25) * len(view.rows))
    )
    limit = view.limit or float(np.abs(view.cells).max()) or 1.0
    ax.imshow(view.cells, DIVERGING, vmin=-limit, vmax=limit, aspect="auto", interpolation="none")
    specification = ".2f" if 0.1 <= limit < 100 else ".2g"
    for (i, j), value in np.ndenumerate(view.cells):
        colour = "white" if abs(value) > 0.75 * limit else "black"
        text = cell_text(value, specification) + (f"\n{view.notes[i][j]}" if view.notes else "")
        ax.text(j, i, text, color=colour, ha="center", va="center", size="small", in_layout=False)
    set_names(ax, "x", view.columns)
    set_names(ax, "y", view.rows)
    set_titles(ax, y=view.title)
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    return ax


def _draw_lines(view: LinesView, ax: Axes | None) -> Axes:
    ax = axes_for(ax, (7.2, 4.0))
    lines = [
        ax.plot(view.along, curve, color=colour_of(j), linewidth=1.3, zorder=3 - j / 10)[0]
        for j, curve in enumerate(view.loadings.T)
    ]
    if view.ticks is not None:
        set_names(ax, "x", view.ticks, most=20, first=1)
    draw_origin(ax, "y")
    ax.margins(x=0.01)
    if len(lines) > 1:
        add_legend(ax, lines, view.names)
    set_titles(
        ax,
        x=view.titles[0],
        y=view.titles[1] if len(lines) > 1 else f"{view.names[0]}: {view.titles[1]}",
    )
    return ax
