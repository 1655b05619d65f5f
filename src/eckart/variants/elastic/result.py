"""The result of fitting an elastic map."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import numpy as np

from eckart.arrays import FLOAT64, Array
from eckart.results.decomposition import or_one_row, scaling_words, spread_out
from eckart.results.projection import Projection
from eckart.results.result import Grid, Summary
from eckart.schema import integers, record
from eckart.sources.block import Block
from eckart.variants.elastic.surface import Surface, checked_shape
from eckart.variants.results import NonlinearVariant, map_standardised

if TYPE_CHECKING:
    from eckart.present.plots.elastic import ElasticPlots


@record
class ElasticModel(NonlinearVariant):
    """A curve or a surface through the middle of p columns. `elastic_map` returns it.

    A row's scores are the coordinates of the map's nearest point. They are continuous, and count
    nodes: `nodes[i, j]` lies at (i, j). Beyond its border the map goes straight on.

    Attributes:
        nodes: (*shape, p) the grid, in the data's units.
        explained: (k,) the share of the variance that the map keeps, divided among its
            axes by how far the rows spread along each.
        linear_explained: (k,) the shares of as many plain principal components.
        counts: (*shape,) how many rows are nearest to each node, whatever their weights.
        stiffness: (k,) the share of each side over which the map smooths the rows.

    Examples:
        >>> angles = np.linspace(0, np.pi, 200)
        >>> arc = np.column_stack([np.cos(angles), np.sin(angles)])
        >>> curve = eckart.elastic_map(arc, shape=(20,))
        >>> curve.nodes.shape, curve.transform(arc).shape
        ((20, 2), (200, 1))
    """

    kind: ClassVar[str] = "elastic"
    prefix: ClassVar[str] = "EM"

    nodes: Annotated[Array, "..."]
    linear_explained: Annotated[Array, "k"]
    counts: Annotated[Array, "...", integers]
    stiffness: Annotated[Array, "k"]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.nodes.shape[:-1]

    @property
    def plot(self) -> "ElasticPlots":
        from eckart.present.plots.elastic import ElasticPlots

        def rows_in(data: Any) -> Block:
            return self._projection.after_steps(self.inputs.in_memory(data, "drop"))

        grid = {"nodes": self.nodes, "mean": self.mean, "scale": self.scale}
        return ElasticPlots(self._shown, self.transform, rows_in, **grid)

    def scores_of(self, block: Block) -> Any:
        found = self._mapped(lambda rows: self._surface.project(rows)[0], block)
        return block.like(found.astype(block.dtype, copy=False))

    def rows_of(self, scores: Block) -> Any:
        scores.check_cells(allow_missing=self.missing != "refuse")
        parts = scores.parts(len(self.mean)) if scores.n_rows else [scores]
        coordinates = (part.to_numpy().astype(FLOAT64, copy=False) for part in parts)
        points = np.concatenate([self._of_complete(self._surface.points, c) for c in coordinates])
        return scores.like(self._projection.restored(points).astype(scores.dtype, copy=False))

    @or_one_row
    def reconstruction_error(self, data: Any) -> Array:
        """(n,) each row's squared distance from the map, after any scaling."""
        surface = self._surface

        def squares(rows: Array) -> Array:
            residuals = rows - surface.points(surface.project(rows)[0])
            return np.square(residuals * self._unit).sum(axis=1)

        return np.concatenate(self.inputs.open(data).reduce(lambda b: [self._mapped(squares, b)]))

    def summary(self) -> Summary:
        scaling = scaling_words(self.scaled, self.scaled_by)
        title = (
            f"Elastic map of {' x '.join(map(str, self.shape))} nodes "
            f"({scaling}): {self.n_rows:,} rows, {len(self.mean):,} columns"
        )
        cells = np.column_stack(
            [self.stiffness, self.explained, self.cumulative, np.cumsum(self.linear_explained)]
        )
        headings = ["stiffness", "share", "cumulative", "plain PCA"]
        grid = Grid("Variance", self.names, headings, cells, [".3g", ".2%", ".2%", ".2%"])
        return Summary(title, [grid], self._closing_notes())

    def check_loaded(self) -> None:
        shape = checked_shape(self.counts.shape)
        if self.nodes.shape != (*shape, len(self.mean)) or len(shape) != self.k:
            raise ValueError("nodes that do not match their counts, the columns or the shares")

    @cached_property
    def _unit(self) -> float:
        """The map's size. `_surface` works in this unit, so that no square overflows."""
        return float(np.abs((self.nodes - self.mean) / self.scale).max()) or 1.0

    @cached_property
    def _projection(self) -> Projection:
        return self._standardising(self.mean, self.scale * self._unit)

    @cached_property
    def _surface(self) -> Surface:
        return Surface((self.nodes - self.mean) / self.scale / self._unit)

    def _held_points(self) -> tuple[Array, Array]:
        return self.nodes.reshape(-1, len(self.mean)), self.counts.ravel()

    def _mapped(self, work: Callable[[Array], Array], block: Block) -> Array:
        return map_standardised(partial(self._of_complete, work), self._projection, block)

    def _of_complete(self, work: Callable[[Array], Array], rows: Array) -> Array:
        """`work` on the complete rows, with NaN for the others."""
        if self.missing == "refuse":
            return work(rows)
        complete = np.logical_not(np.isnan(rows).any(axis=1))
        return spread_out(work(rows[complete]), complete)
