"""The plots of new rows against the models of some classes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullFormatter

from eckart.arrays import Array
from eckart.names import Names, find_columns
from eckart.present.plots.labels import label_points
from eckart.present.plots.points import scatter
from eckart.present.plots.style import RED, axes_for, set_titles
from eckart.present.views.bars import largest

MOST_NAMED = 8


@dataclass(frozen=True)
class MembershipPlots:
    """`seen.plot`. `distance` is (n, classes), in units of each class's limit."""

    classes: Names
    distance: Array
    labels: Sequence[str]

    def distances(self, name: Any = None, *, ax: Axes | None = None) -> Axes:
        """Each row's distance from one class, by default the first."""
        (name,) = self.classes[:1] if name is None else find_columns([name], self.classes, "name")
        ax, values = axes_for(ax, (6.4, 3.6)), self.distance[:, self.classes.index(name)]
        scatter(ax, np.arange(1, len(values) + 1), values)
        ax.axhline(1, color=RED, linewidth=1, linestyle="--")
        ax.set_yscale("log")
        ax.yaxis.set(major_formatter="{x:g}", minor_formatter=NullFormatter())
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        set_titles(ax, x="Row", y=f"Distance from {name}")
        return ax

    def coomans(self, classes: Any = None, *, groups: Any = None, ax: Axes | None = None) -> Axes:
        """Distances from two classes, by default the first two. Rows in no class are named."""
        pair = (
            self.classes[:2] if classes is None else find_columns(classes, self.classes, "classes")
        )
        if len(pair) != 2:
            raise ValueError("Coomans's plot needs two classes")
        ax, points = axes_for(ax, (5.6, 5.2)), self.distance[:, list(map(self.classes.index, pair))]
        scatter(ax, points[:, 0], points[:, 1], groups)
        for draw_limit in ax.axvline, ax.axhline:
            draw_limit(1, color=RED, linewidth=1, linestyle="--")
        nearest = np.nan_to_num(self.distance.min(axis=1))
        strangers = largest(nearest, min(MOST_NAMED, int(np.count_nonzero(nearest > 1))))
        ax.set(xscale="log", yscale="log")
        for axis in ax.xaxis, ax.yaxis:
            axis.set(major_formatter="{x:g}", minor_formatter=NullFormatter())
        label_points(ax, points[strangers], [self.labels[row] for row in strangers])
        set_titles(ax, x=f"Distance from {pair[0]}", y=f"Distance from {pair[1]}")
        return ax
