"""Control charts, and the sensors behind their alarms."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, NullFormatter, PercentFormatter

from eckart.arrays import Array
from eckart.labels import RowLabels
from eckart.names import Names
from eckart.present.plots.bars import draw_bars
from eckart.present.plots.style import (
    BLUE,
    GREY,
    RED,
    add_legend,
    axes_for,
    literal,
    set_titles,
    shown,
)
from eckart.present.views.bars import largest

# A longer chart shows the highest and the lowest row of each of half this many stretches.
MOST_POINTS = 2000
MOST_SENSORS = 12
CONTRIBUTION_TITLES = {
    "reconstruction": "Reconstruction-based contribution",
    "share": "Share of the reconstruction-based contributions",
    "q": "Contribution to Q",
    "t2": "Contribution to T²",
}


@dataclass(frozen=True)
class CheckPlots:
    """`seen.plot`. A method with `ax` draws on it, or on a new figure, and returns the axes.

    Attributes:
        statistics: the values and the limit of "T²" and of "Q".
        faults: the rows of each lasting fault.
        mean_contributions: of each sensor, given their kind and the rows.
        departures: a sensor's readings, in standard deviations from its normal mean.
    """

    statistics: Mapping[str, tuple[Array, float]]
    confidence: float
    sensors: Names
    row_labels: RowLabels | None
    faults: Sequence[slice]
    mean_contributions: Callable[[str, Any], Array]
    departures: Callable[[Any], Array]

    def t2(self, *, ax: Axes | None = None) -> Axes:
        """The control chart of T²."""
        return self._chart("T²", ax)

    def q(self, *, ax: Axes | None = None) -> Axes:
        """The control chart of Q."""
        return self._chart("Q", ax)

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
            kind: "reconstruction", "q" or "t2"; or "share", each row's share of the first.
        """
        means = self.mean_contributions(kind, rows)
        order = largest(means, MOST_SENSORS)
        colours = [RED] + [BLUE] * (len(order) - 1)
        ax = draw_bars(means[order], [self.sensors[j] for j in order], colours, ax)
        if kind == "share":
            ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        set_titles(ax, x=CONTRIBUTION_TITLES[kind])
        return ax

    def sensor(self, name: Any, *, ax: Axes | None = None) -> Axes:
        """One sensor's readings, in standard deviations from its normal mean."""
        ax, values = axes_for(ax, (9.0, 3.0)), self.departures(name)
        rows = _thinned(values)
        (line,) = ax.plot(rows + 1, values[rows], color=BLUE, linewidth=0.8)
        band, _ = (ax.axhline(y, color=GREY, linestyle="--", linewidth=1.2) for y in (-3, 3))
        set_titles(ax, y="Standard deviations")
        return self._over_rows(ax, len(values), [line, band], [name, "Normal range (±3)"])

    def _chart(self, name: str, ax: Axes | None) -> Axes:
        values, limit = self.statistics[name]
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
        set_titles(ax, y=name)
        dot = Line2D([], [], marker=".", linestyle="", color=RED)
        names = [name, f"{100 * self.confidence:g}% limit", "Alarm"]
        return self._over_rows(ax, len(values), [line, bound, dot], names)

    def _over_rows(self, ax: Axes, n: int, keys: list[Any], names: list[Any]) -> Axes:
        """Add the axis of the rows, the lasting faults and the legend."""
        if self.faults:
            spans = [(rows.start + 0.5, rows.stop - rows.start) for rows in self.faults]
            shade: dict[str, Any] = {"color": RED, "alpha": 0.1, "linewidth": 0}
            ax.broken_barh(spans, (0, 1), transform=ax.get_xaxis_transform(), **shade)
            keys, names = [*keys, Patch(**shade)], [*names, "Lasting fault"]
        ax.set_xlim(0.5, max(n, 1) + 0.5)
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        if self.row_labels is not None and n:
            ticks = np.unique(np.linspace(0, n - 1, 6).round().astype(int))
            texts = [shown(text, 20) for text in self.row_labels[ticks].texts]
            ax.set_xticks(ticks + 1, texts, **literal(*texts))
        add_legend(ax, keys, names)
        set_titles(ax, x="Row" if self.row_labels is None else self.row_labels.heading)
        return ax


def _thinned(values: Array) -> Array:
    """The positions to draw, which keep every peak that the eye could see."""
    if len(values) <= MOST_POINTS:
        return np.arange(len(values))
    known, chosen = np.nan_to_num(values), []
    for stretch in np.array_split(np.arange(len(values)), MOST_POINTS // 2):
        chosen += [stretch[known[stretch].argmin()], stretch[known[stretch].argmax()]]
    return np.unique(chosen)
