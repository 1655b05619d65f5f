"""Named values, listed from the top down."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from eckart.arrays import Array
from eckart.present.plots.style import axes_for, set_names

MOST_NAMES = 60


def listing_axes(ax: Axes | None, names: Sequence[Any] | Array) -> Axes:
    """Axes with a name at each of y = 0, 1, ..., downwards."""
    ax = axes_for(ax, (6.4, 1.4 + 0.2 * min(len(names), MOST_NAMES)))
    set_names(ax, "y", list(names), most=MOST_NAMES)
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    return ax


def draw_bars(values: Array, names: Sequence[Any], colours: Any, ax: Axes | None) -> Axes:
    ax = listing_axes(ax, names)
    ax.barh(np.arange(len(values)), values, 0.72, color=colours)
    return ax
