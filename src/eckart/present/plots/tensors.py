"""The plots of multilinear PCA, Tucker and PARAFAC."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from eckart.arrays import Array
from eckart.names import component_names
from eckart.present.plots.rows import draw_scores
from eckart.present.plots.style import (
    PALETTE,
    add_legend,
    axes_for,
    colour_of,
    draw_origin,
    set_titles,
)
from eckart.present.plots.variance import draw_scree
from eckart.variants.tensors.multilinear import MultilinearModel
from eckart.variants.tensors.multiway import MultiwayModel

MOST_MARKED = 30


@dataclass(frozen=True)
class MultiwayPlots:
    """`model.plot`. Each method draws on `ax`, or on a new figure, and returns the axes."""

    model: MultiwayModel

    def scree(self, *, ax: Axes | None = None, lang: str = "en") -> Axes:
        """The share of the sum of squares that each component adds, and the cumulative share."""
        return draw_scree(self.model.explained, ax=ax, lang=lang)

    def scores(self, samples: Any = None, **options: Any) -> Axes:
        """The fitted samples, or new ones, on two components, with a plain model's options."""
        model = self.model
        scores = model.scores if samples is None else np.atleast_2d(model.transform(samples))
        return draw_scores(scores, explained=model.explained, names=model.names, **options)

    def factor(self, axis: int, along: Any = None, *, ax: Axes | None = None) -> Axes:
        """The columns of `factors[axis]`, against the index or numbers such as wavelengths."""
        return _draw_factor(self.model.factors, axis, along, "C", ax)


@dataclass(frozen=True)
class MultilinearPlots:
    """`model.plot`. Each method draws on `ax`, or on a new figure, and returns the axes."""

    model: MultilinearModel

    def scree(self, *, ax: Axes | None = None, lang: str = "en") -> Axes:
        """The scores' shares of the variance, largest first, and the cumulative share."""
        return draw_scree(np.sort(self.model.explained, axis=None)[::-1], ax=ax, lang=lang)

    def scores(self, samples: Any, **options: Any) -> Axes:
        """The samples on the two scores that vary most, with a plain model's options."""
        explained = self.model.explained.ravel()
        order, names = self.model.largest(len(explained))
        scores = self.model.transform(samples).reshape(-1, len(explained))[:, order]
        return draw_scores(scores, explained=explained[order], names=names, **options)

    def factor(self, axis: int, along: Any = None, *, ax: Axes | None = None) -> Axes:
        """The columns of `factors[axis]`, against the index or numbers such as wavelengths."""
        return _draw_factor(self.model.factors, axis, along, "PC", ax)


def _draw_factor(
    factors: Sequence[Array], axis: int, along: Any, prefix: str, ax: Axes | None
) -> Axes:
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
    add_legend(ax, lines, component_names(len(lines), prefix))
    set_titles(ax, x=getattr(along, "name", None) or f"Axis {axis % len(factors)}", y="Loading")
    return ax
