"""How the variance is shared among components."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, PercentFormatter

from eckart.arrays import Array
from eckart.present.language import Wording
from eckart.present.plots.style import BLUE, GREEN, PALE, RED, add_legend, axes_for, set_titles
from eckart.present.views.scree import ScreeView

MOST_BARS = 40


def draw_scree(view: ScreeView, ax: Axes | None = None) -> Axes:
    """Each component's share of the variance as a bar, and their running sum as a line."""
    ax, shares, kept, say = axes_for(ax, (6.4, 4.0)), view.shares, view.kept, view.say
    numbers, few = np.arange(1, len(shares) + 1), len(shares) <= MOST_BARS
    if few:
        ax.bar(numbers, shares, 0.72, color=[BLUE if i <= kept else PALE for i in numbers])
    else:
        edges = np.arange(len(shares) + 1) + 0.5
        ax.stairs(shares, edges, fill=True, color=PALE)
        ax.stairs(shares[:kept], edges[: kept + 1], fill=True, color=BLUE)
    if view.intervals is not None:
        ax.vlines(numbers[: len(view.intervals)], *view.intervals.T, color="#333333", linewidth=1)
    cumulative = np.cumsum(shares)
    (line,) = ax.plot(numbers, cumulative, color=RED, marker="o" if few else "", markersize=3.5)
    if 0 < kept <= len(shares):
        ax.annotate(
            format(cumulative[kept - 1], ".1%"),
            (kept, cumulative[kept - 1]),
            xytext=(0, 6),
            textcoords="offset points",
            ha="center" if kept == 1 else "right",
            color=RED,
            fontsize="small",
            usetex=False,
        )
    total = cumulative.max(initial=0)
    ax.set_ylim(0, 1.08 * (total if 0 < total <= 0.5 else 1))
    _count_components(ax, len(shares))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    set_titles(ax, x=view.noun, y=say("Share of variance"))
    keys: dict[str, Artist] = {say("Share of variance"): Patch(color=BLUE)}
    if kept < len(shares):
        keys = {say("Kept"): Patch(color=BLUE), say("Not kept"): Patch(color=PALE)}
    keys[say("Cumulative share")] = line
    for name, curve, look in (
        (say("Cross-validated Q²"), view.q2, {"color": GREEN, "marker": "s" if few else ""}),
        (say("Parallel analysis"), view.chance, {"color": "#333333", "linestyle": "--"}),
    ):
        if curve is not None and (count := min(len(curve), len(shares))):
            style: dict[str, Any] = {"markersize": 3, "linewidth": 1.2, **look}
            (keys[name],) = ax.plot(numbers[:count], np.maximum(curve[:count], 0), **style)
    add_legend(ax, list(keys.values()), list(keys))
    return ax


def draw_eigenvalues(eigenvalues: Array, *, ax: Axes | None = None, lang: str = "en") -> Axes:
    """The eigenvalues as a line: the scree plot as SPSS draws it."""
    ax, say = axes_for(ax, (6.4, 4.0)), Wording(lang)
    marker = "o" if len(eigenvalues) <= MOST_BARS else ""
    ax.plot(
        np.arange(1, len(eigenvalues) + 1), eigenvalues, color=BLUE, marker=marker, markersize=4
    )
    ax.set_ylim(bottom=0)
    _count_components(ax, len(eigenvalues))
    set_titles(ax, x=say("Component"), y=say("Eigenvalue"))
    return ax


def _count_components(ax: Axes, count: int) -> None:
    ax.set_xlim(0.3, count + 0.7)
    ax.xaxis.set_major_locator(MaxNLocator(16, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
