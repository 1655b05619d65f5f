"""The plots of multilinear PCA, Tucker and PARAFAC."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from eckart.arrays import Array
from eckart.names import component_names
from eckart.present.plots.components import ScorePlots
from eckart.present.plots.style import (
    PALETTE,
    add_legend,
    axes_for,
    colour_of,
    draw_origin,
    set_titles,
)

MOST_MARKED = 30


@dataclass(frozen=True)
class TensorPlots(ScorePlots):
    """`model.plot`. The columns of the factors are named by `prefix` and their number."""

    factors: Sequence[Array]
    prefix: str

    def scores(self, samples: Any = None, **options: Any) -> Axes:  # type: ignore[override]
        """Samples on two components. Tucker and PARAFAC show the fitted ones by default."""
        return super().scores(samples, **options)

    def factor(self, axis: int, along: Any = None, *, ax: Axes | None = None) -> Axes:
        """The columns of `factors[axis]`, against the index or numbers such as wavelengths."""
        factors = self.factors
        if axis not in range(-len(factors), len(factors)):
            raise ValueError(f"axis cannot be {axis!r}: choose from 0 to {len(factors) - 1}")
        factor, ax = factors[axis][:, : len(PALETTE)], axes_for(ax, (7.2, 4.0))
        places = np.arange(len(factor)) if along is None else np.asarray(along, float)
        if places.shape != (len(factor),):
            raise ValueError(f"along has the shape {places.shape}: give {len(factor)} numbers")
        marker = "o" if len(factor) <= MOST_MARKED else ""
        lines = [
            ax.plot(places, column, color=colour_of(j), marker=marker, markersize=4)[0]
            for j, column in enumerate(factor.T)
        ]
        if along is None:
            ax.xaxis.set_major_locator(MaxNLocator(integer=True))
        draw_origin(ax, "y")
        add_legend(ax, lines, component_names(len(lines), self.prefix))
        set_titles(ax, x=getattr(along, "name", None) or f"Axis {axis % len(factors)}", y="Loading")
        return ax
