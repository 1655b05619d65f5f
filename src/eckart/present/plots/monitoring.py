"""Control charts, and the sensors behind their alarms."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, NullFormatter

from eckart.applications.monitoring.alarms import Check
from eckart.arrays import Array
from eckart.checks import check_choice
from eckart.present.plots.style import (
    BLUE,
    GREY,
    RED,
    add_legend,
    axes_for,
    literal,
    set_names,
    set_titles,
    shown,
)

# A longer chart shows the highest and the lowest row of each of half this many stretches.
MOST_POINTS = 2000
MOST_SENSORS = 12
CONTRIBUTIONS = {
    "reconstruction": ("reconstruction_contributions", "Reconstruction-based contribution"),
    "q": ("contributions", "Contribution to Q"),
    "t2": ("t2_contributions", "Contribution to T²"),
}


@dataclass(frozen=True)
class CheckPlots:
    """`seen.plot`. A method with `ax` draws on it, or on a new figure, and returns the axes."""

    seen: Check

    def t2(self, *, ax: Axes | None = None) -> Axes:
        """The control chart of T²."""
        return self._chart(self.seen.t2, self.seen.chart.t2_limit, "T²", ax)

    def q(self, *, ax: Axes | None = None) -> Axes:
        """The control chart of Q."""
        return self._chart(self.seen.q, self.seen.chart.q_limit, "Q", ax)

    def charts(self) -> Figure:
        """A new figure with both control charts."""
        from matplotlib import pyplot

        figure, (upper, lower) = pyplot.subplots(2, figsize=(9, 5.6), layout="constrained")
        self.t2(ax=upper).set_xlabel("")
        self.q(ax=lower)
        return figure

    def contributions(
        self, rows: Any = None, *, kind: str = "reconstruction", ax: Axes | None = None
    ) -> Axes:
        """The sensors with the largest mean contributions.

        Args:
            rows: a position, a slice or a mask. By default the rows with alarms, or else all.
            kind: "reconstruction", "q" or "t2".
        """
        check_choice("kind", kind, tuple(CONTRIBUTIONS))
        seen, (attribute, title) = self.seen, CONTRIBUTIONS[kind]
        if rows is None:
            rows = seen.alarm if seen.alarm.any() else slice(None)
        means = np.atleast_2d(getattr(seen, attribute)[rows]).mean(axis=0)
        order = np.argsort(-means, kind="stable")[:MOST_SENSORS]
        ax = axes_for(ax, (6.4, 4.0))
        ax.barh(range(len(order)), means[order], 0.72, color=[RED] + [BLUE] * (len(order) - 1))
        set_names(ax, "y", [seen.chart.sensors[j] for j in order])
        ax.set_ylim(len(order) - 0.4, -0.6)
        set_titles(ax, x=title)
        return ax

    def _chart(self, values: Array, limit: float, name: str, ax: Axes | None) -> Axes:
        ax, rows = axes_for(ax, (9.0, 3.0)), _thinned(values)
        past = rows[values[rows] > limit]
        marker = "." if len(rows) <= 100 else ""
        (line,) = ax.plot(rows + 1, values[rows], color=BLUE, linewidth=0.8, marker=marker)
        # One line without segments is far lighter in SVG than a collection of points.
        ax.plot(past + 1, values[past], ".", color=RED, markersize=6 if marker else 3)
        bound = ax.axhline(limit, color=GREY, linestyle="--", linewidth=1.2)
        if 0 < 10 * limit < np.fmax.reduce(values, initial=0):
            ax.set_yscale("log")
            ax.set_ylim(bottom=max(ax.get_ylim()[0], limit / 300))
            ax.yaxis.set_major_formatter("{x:g}")
            ax.yaxis.set_minor_formatter(NullFormatter())
        else:
            ax.set_ylim(bottom=0)
        ax.set_xlim(0.5, max(len(values), 1) + 0.5)
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        if self.seen.labels is not None and len(values):
            ticks = np.unique(np.linspace(0, len(values) - 1, 6).round().astype(int))
            names = [shown(self.seen.row_name(row), 20) for row in ticks]
            ax.set_xticks(ticks + 1, names, **literal(*names))
        confidence = f"{100 * self.seen.chart.confidence:g}% limit"
        dot = Line2D([], [], marker=".", linestyle="", color=RED)
        add_legend(ax, [line, bound, dot], [name, confidence, "Alarm"])
        set_titles(ax, x="Row", y=name)
        return ax


def _thinned(values: Array) -> Array:
    """The positions to draw, which keep every peak that the eye could see."""
    if len(values) <= MOST_POINTS:
        return np.arange(len(values))
    known, chosen = np.nan_to_num(values), []
    for stretch in np.array_split(np.arange(len(values)), MOST_POINTS // 2):
        chosen += [stretch[known[stretch].argmin()], stretch[known[stretch].argmax()]]
    return np.unique(chosen)
