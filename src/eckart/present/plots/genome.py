"""Loadings along the genome."""

import numpy as np
from matplotlib.axes import Axes

from eckart.present.plots.style import BLUE, RED, SKY, axes_for, literal, set_titles, shown
from eckart.present.views.genome import GenomeView


def draw_genome(view: GenomeView, ax: Axes | None = None) -> Axes:
    ax = axes_for(ax, (9.0, 2.0))
    for chosen, colour in (view.is_odd, BLUE), (~view.is_odd, SKY), (view.is_marked, RED):
        if chosen.any():
            ax.stairs(np.where(chosen, view.heights, 0), view.edges, fill=True, color=colour)
    names = [shown(name, 10) for name in view.names]
    ax.set_xticks(view.ticks, names, fontsize="x-small", **literal(*names))
    ax.tick_params(axis="x", length=0)
    ax.set_xlim(0, view.edges[-1])
    set_titles(ax, y=view.title)
    return ax
