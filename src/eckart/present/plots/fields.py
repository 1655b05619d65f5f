"""The maps, series and spectrum of a field's modes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter

from eckart.arrays import Array
from eckart.checks import check_choice
from eckart.present.plots.style import (
    BLUE,
    GREY,
    PALE,
    add_legend,
    axes_for,
    draw_origin,
    literal,
    set_titles,
    shown,
)


@dataclass(frozen=True)
class FieldPlots:
    """`modes.plot`. Modes count from 1. A method with `ax` draws on it, or on a new figure.

    Attributes:
        maps_of: gives the maps of a kind, as a DataArray for each variable.
        titles: the variables' names.
        plane_of: gives the coordinates of a map to draw across and up.
        values: (n, k) the series.
        times: their coordinate.
        unrotated: (k,) the shares of the variance before any rotation.
    """

    maps_of: Callable[[str], list[Any]]
    titles: list[str]
    plane_of: Callable[[Any], tuple[Any, Any]]
    values: Array
    times: Any
    explained: Array
    unrotated: Array
    separated: Array

    def map(
        self,
        mode: int = 1,
        *,
        kind: str = "regressions",
        variable: int | str = 0,
        ax: Axes | None = None,
        **at: Any,
    ) -> Axes:
        """One mode over space, with masked cells in grey.

        Args:
            mode: which, from 1.
            kind: "regressions" (in the field's units), "correlations" or "patterns".
            variable: which of several, by its name or its position.
            at: the place along any further dimensions, such as `level=500`. By default a map is
                drawn at `lag=0`, and at the level where the mode is strongest.
        """
        check_choice("kind", kind, ("regressions", "correlations", "patterns"))
        check_choice("variable", variable, (*self.titles, *range(len(self.titles))))
        place = self.titles.index(variable) if isinstance(variable, str) else variable
        title = self._title(mode) + (f", {self.titles[place]}" if len(self.titles) > 1 else "")
        values = self.maps_of(kind)[place].sel(mode=mode, **at).squeeze()
        values = values if values.ndim else values.expand_dims("cell")
        if values.ndim > 2 and "lag" in values.dims:
            values = values.sel(lag=0)
        if "lag" in values.coords and "lag" not in values.dims:
            title += f", lag {values.lag.item()}"
        x, y = self.plane_of(values)
        plane = tuple(dict.fromkeys(x.dims if y is None else (*y.dims, *x.dims)))
        for dim in [dim for dim in values.dims if dim not in plane]:
            strength = (values**2).sum([other for other in values.dims if other != dim])
            strongest = int(strength.values.argmax())
            title += f", {dim} {values[dim].values[strongest]}"
            values = values.isel({dim: strongest})
        ax, values = axes_for(ax, (6.4, 3.6)), values.transpose(*plane)
        label = values.attrs.get("units", {"correlations": "correlation"}.get(kind, ""))
        if y is None:
            ax.plot(_positions(x), values, color=BLUE, marker="." if values.size < 40 else "")
            draw_origin(ax, "y")
            set_titles(ax, x=x.name, y=label, title=title)
            return ax
        reach = 1.0 if kind == "correlations" else float(abs(values).fillna(0).max()) or 1.0
        style: dict[str, Any] = {
            "cmap": "RdBu_r",
            "vmin": -reach,
            "vmax": reach,
            "rasterized": True,
        }
        drawn: Any
        if values.ndim == 1:
            size = np.clip(30_000 / values.size, 1, 50)
            drawn = ax.scatter(x, y, size, values, linewidths=0, **style)
        else:
            drawn = ax.pcolormesh(_positions(x), _positions(y), values, shading="nearest", **style)
        ax.set_facecolor(PALE)
        ax.figure.colorbar(drawn, ax=ax).set_label(shown(label), **literal(label))
        set_titles(ax, x=x.name, y=y.name, title=title)
        return ax

    def series(self, mode: int = 1, *, ax: Axes | None = None) -> Axes:
        """One mode over time, in standard deviations."""
        ax, title = axes_for(ax, (6.4, 2.8)), self._title(mode)
        x, series = _positions(self.times), self.values[:, mode - 1]
        order = np.argsort(x, kind="stable")
        ax.plot(x[order], series[order] / (series.std(ddof=1) or 1), color=BLUE, linewidth=1)
        ax.ticklabel_format(axis="x", useOffset=False)
        draw_origin(ax, "y")
        set_titles(ax, x=self.times.name, y="standard deviations", title=title)
        return ax

    def maps(self, count: int = 3, *, kind: str = "regressions", **at: Any) -> Figure:
        """A new figure of the first modes, each as a map of every variable beside its series."""
        from matplotlib import pyplot

        count, width = min(count, len(self.explained)), len(self.titles) + 1
        figure, rows = pyplot.subplots(
            count, width, figsize=(5.5 * width, 2.8 * count), layout="constrained", squeeze=False
        )
        for mode, (*left, right) in enumerate(rows, 1):
            for place, ax in enumerate(left):
                self.map(mode, kind=kind, variable=place, ax=ax, **at)
            self.series(mode, ax=right).set_title("")
        return figure

    def scree(self, *, ax: Axes | None = None) -> Axes:
        """The unrotated modes' shares of the variance, with North's errors."""
        ax, shares = axes_for(ax, (6.4, 4.0)), self.unrotated
        numbers, errors = np.arange(1, len(shares) + 1), shares * (2 / len(self.values)) ** 0.5
        for chosen, colour in ((self.separated, BLUE), (~self.separated, GREY)):
            ax.errorbar(numbers[chosen], shares[chosen], errors[chosen], fmt="o", color=colour)
        keys = [Line2D([], [], marker="o", linestyle="", color=colour) for colour in (BLUE, GREY)]
        add_legend(ax, keys, ["Separated", "Too near a neighbour"])
        ax.set_ylim(bottom=0)
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        ax.yaxis.set_major_formatter(PercentFormatter(1))
        set_titles(ax, x="Mode", y="Share of variance")
        return ax

    def _title(self, mode: int) -> str:
        if mode not in range(1, len(self.explained) + 1):
            raise ValueError(f"mode cannot be {mode!r}: choose from 1 to {len(self.explained)}")
        return f"EOF{mode} ({self.explained[mode - 1]:.1%})"


def _positions(coordinate: Any) -> Array:
    """A coordinate's numbers, or 0, 1, ... if it has none."""
    return coordinate.values if coordinate.dtype.kind in "fiu" else np.arange(coordinate.size)
