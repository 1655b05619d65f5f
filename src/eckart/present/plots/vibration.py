"""The plots of `pod` and `spectral_pca`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from eckart.arrays import Array
from eckart.names import Names, column_names
from eckart.present.plots.style import (
    BLUE,
    add_legend,
    axes_for,
    colour_of,
    draw_origin,
    set_names,
    set_titles,
)

MOST_LINES = 8


@dataclass(frozen=True)
class SnapshotPlots:
    """`modes.plot` of a POD. Each method draws on `ax`, or on a new figure."""

    explained: Array
    modes: Array
    names: Names
    columns: Names | None

    def scree(self, *, ax: Axes | None = None) -> Axes:
        """Each mode's share of the variance, on a logarithmic scale."""
        ax, shares = axes_for(ax, (6.4, 4.0)), self.explained[self.explained > 0]
        ax.semilogy(np.arange(1, len(shares) + 1), shares, ".-", color=BLUE, linewidth=1)
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        set_titles(ax, x="Mode", y="Share of variance")
        return ax

    def shapes(self, count: int = 3, *, ax: Axes | None = None) -> Axes:
        """The first modes, over the degrees of freedom in their order."""
        return _draw_shapes(self.modes[:count], self.names[:count], self.columns, ax)


@dataclass(frozen=True)
class SpectralPlots:
    """`modes.plot` of a spectral PCA. Each method draws on `ax`, or on a new figure."""

    frequencies: Array
    eigenvalues: Array
    columns: Names | None
    peaks: Callable[[int | None], Any]

    def spectrum(self, count: int | None = None, *, ax: Axes | None = None) -> Axes:
        """The eigenvalues over frequency, with the peaks that `peaks(count)` finds marked."""
        ax = axes_for(ax, (7.2, 4.0))
        lines = [
            ax.semilogy(self.frequencies[1:], values[1:], color=colour_of(i), linewidth=1)[0]
            for i, values in enumerate(self.eigenvalues.T[:MOST_LINES])
        ]
        peaks = self.peaks(count)
        for frequency, value in zip(peaks.frequencies, peaks.eigenvalues, strict=True):
            ax.annotate(
                f"{frequency:.3g}",
                (frequency, value),
                (0, 4),
                textcoords="offset points",
                ha="center",
                rotation=90,
                fontsize="small",
            )
        ax.margins(x=0, y=0.12)
        if len(lines) > 1:
            add_legend(ax, lines, range(1, len(lines) + 1), "Eigenvalue")
        set_titles(ax, x="Frequency", y="Power density")
        return ax

    def shapes(self, count: int | None = None, *, ax: Axes | None = None) -> Axes:
        """The real parts of the mode shapes at those peaks, over the channels."""
        peaks = self.peaks(count)
        names = [f"{frequency:.4g}" for frequency in peaks.frequencies]
        return _draw_shapes(peaks.shapes.real, names, self.columns, ax)


def _draw_shapes(
    shapes: Array, names: Names | list[str], columns: Names | None, ax: Axes | None
) -> Axes:
    ax, width = axes_for(ax, (6.4, 4.0)), shapes.shape[1]
    lines = [
        ax.plot(shape, color=colour_of(i), marker="." if width <= 40 else "")[0]
        for i, shape in enumerate(shapes[:MOST_LINES])
    ]
    draw_origin(ax, "y")
    set_names(ax, "x", column_names(columns, width), most=12)
    add_legend(ax, lines, names[:MOST_LINES])
    set_titles(ax, y="Amplitude")
    return ax
