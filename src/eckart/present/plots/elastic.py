"""The plots of an elastic map."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator

from eckart.arrays import Array
from eckart.decompose import pca
from eckart.labels import aligned
from eckart.names import Names, column_names, positions_of
from eckart.present.plots.points import scatter
from eckart.present.plots.style import RED, axes_for, set_titles
from eckart.present.plots.variants import CurvedPlots
from eckart.present.views.columns import with_named_groups
from eckart.sources.block import Block


@dataclass(frozen=True)
class ElasticPlots(CurvedPlots):
    """`model.plot`. Its `scores` are the rows on the unfolded map.

    Attributes:
        rows_in: the rows of some data after any steps, in the units of the nodes.
    """

    rows_in: Callable[[Any], Block]
    nodes: Array
    mean: Array
    scale: Array

    def net(
        self,
        data: Any = None,
        columns: Sequence[Hashable] | None = None,
        *,
        groups: Any = None,
        ax: Axes | None = None,
    ) -> Axes:
        """The grid as it lies in the data's space, over the rows of any `data`.

        Args:
            columns: the two to draw. Of more than two, the default is the plane in which the
                nodes spread most.
            groups: each row's group or a number to colour it by, or the name of such a column.
        """
        ax = axes_for(ax)
        origin, matrix, titles = self._view(columns)
        if data is not None:
            rows = self.rows_in(data)
            groups = aligned(groups, rows.labels, "groups")
            groups = with_named_groups({"groups": groups}, data)["groups"]
            x, y = rows.project(matrix, origin).T
            scatter(ax, x, y, groups)
        flat = (self.nodes - origin) @ matrix
        lines = [
            line
            for axis, count in enumerate(flat.shape[:-1])
            for line in np.moveaxis(flat, axis, -2).reshape(-1, count, 2)
        ]
        width = 2.0 if len(lines) == 1 else 0.6
        ax.add_collection(LineCollection(lines, color=RED, zorder=3, linewidth=width))
        ax.autoscale_view()
        set_titles(ax, x=titles[0], y=titles[1])
        return ax

    def column(self, name: Hashable, *, ax: Axes | None = None) -> Axes:
        """One column's value along a curve, or as the colour of an unfolded surface."""
        ax = axes_for(ax)
        if len(self.components.names) > 2:
            raise ValueError("a column is drawn on a curve or a surface: try plot.net() instead")
        values = self.nodes[..., positions_of((name,), self._columns)[0]]
        if values.ndim == 1:
            ax.plot(values, color=RED)
            set_titles(ax, y=name)
        else:
            image = ax.imshow(values.T, origin="lower", aspect="auto", interpolation="bilinear")
            set_titles(ax.figure.colorbar(image, ax=ax).ax, y=name)
            set_titles(ax, y=self.components.names[1])
            ax.yaxis.set_major_locator(MaxNLocator(integer=True))
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
        set_titles(ax, x=self.components.names[0])
        return ax

    @property
    def _columns(self) -> Names:
        return column_names(self.components.columns, len(self.mean))

    def _view(self, columns: Sequence[Hashable] | None) -> tuple[Array, Array, Sequence[Any]]:
        """What to subtract from a row and multiply it by, and the titles of the result."""
        names = self._columns
        if columns is None and len(names) > 2:
            plane = pca(self.nodes.reshape(-1, len(names)) / self.scale, 2)
            titles = [f"{name} of the nodes" for name in plane.names]
            return self.mean, plane.components.T / self.scale[:, None], titles
        pair = list(range(len(names))) if columns is None else positions_of((*columns,), names)
        if len(pair) != 2:
            raise ValueError(f"the net is drawn in two columns, not {len(pair)}")
        matrix = np.equal.outer(np.arange(len(names)), pair).astype(float)
        return np.zeros(len(names)), matrix, [names[j] for j in pair]
