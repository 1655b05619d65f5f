"""Elastic maps: principal curves and surfaces (Gorban and Zinovyev)."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from eckart.arrays import FLOAT64, Array
from eckart.checks import Missing, is_whole, warn_unconverged
from eckart.decompose import pca
from eckart.names import Names, component_names
from eckart.results.decomposition import or_one_row, scaling_words, solver_notes, spread_out
from eckart.results.model import Model
from eckart.results.projection import open_matching, open_scores
from eckart.results.result import Grid, Result, Summary, check_floats, check_positive, check_shapes
from eckart.sources.block import Block
from eckart.system.memory import require_memory
from eckart.system.threads import single_threaded_blas
from eckart.variants.elastic.grid import Net, State
from eckart.variants.elastic.softening import softened
from eckart.variants.elastic.surface import Surface
from eckart.variants.loaded import check_filler
from eckart.variants.tabular import filled, read_rows

if TYPE_CHECKING:
    from eckart.present.plots.elastic import ElasticPlots

# The grid is softened within this many principal components, then settles in all the columns.
WORKING_COMPONENTS = 48
MOST_AXES = 3


@dataclass(frozen=True, eq=False, repr=False)
class ElasticModel(Result):
    """A curve or a surface through the middle of p columns.

    Attributes:
        nodes: (*shape, p) the grid, in the data's units.
        explained: (len(shape),) the share of the variance that the map keeps, divided among its
            axes by how far the rows spread along each.
        linear_explained: (len(shape),) the shares of as many plain principal components.
        counts: (*shape,) how many rows pull on each node.
        stiffness: (len(shape),) the share of each side over which the map smooths the rows.
        mean, scale: (p,) distances are measured in (row - mean) / scale.
        filler: the linear model that fills missing cells, if the data had any.
    """

    kind: ClassVar[str] = "elastic"

    nodes: Array
    explained: Array
    linear_explained: Array
    counts: Array
    stiffness: Array
    mean: Array
    scale: Array
    scaled: bool
    columns: Names | None
    n_rows: int
    missing: str
    filler: Model | None
    solver: str
    converged: bool

    @property
    def shape(self) -> tuple[int, ...]:
        return self.nodes.shape[:-1]

    @property
    def cumulative(self) -> Array:
        return np.cumsum(self.explained)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """EM1, EM2, ...: the headings of the coordinates."""
        return component_names(len(self.shape), "EM")

    @property
    def plot(self) -> "ElasticPlots":
        from eckart.present.plots.elastic import ElasticPlots

        return ElasticPlots(self)

    @or_one_row
    def transform(self, data: Any) -> Any:
        """The coordinates of the map's nearest point to each row, with the data's labels.

        They are continuous, and count nodes: `nodes[i, j]` lies at (i, j). Beyond its border the
        map goes straight on. Named columns are matched by name.
        """
        source = open_matching(data, self.columns, len(self.mean))
        return source.map_rows(self.scores_of, self.names)

    @or_one_row
    def inverse_transform(self, scores: Any) -> Any:
        """The points of the map at these coordinates."""
        return open_scores(scores, self.names).map_rows(self.rows_of, self.columns)

    @or_one_row
    def reconstruction_error(self, data: Any) -> Array:
        """(n,) each row's squared distance from the map, after any scaling."""
        surface, unit = self._surface

        def squares(rows: Array) -> Array:
            rows = self._standardised(rows)
            return np.square((rows - surface.points(surface.project(rows)[0])) * unit).sum(axis=1)

        source = open_matching(data, self.columns, len(self.mean))
        parts = source.reduce(lambda block: [self._mapped(block, squares, self.filler)])
        return np.concatenate(parts)

    def scores_of(self, block: Block) -> Any:
        """`transform` of one block of rows."""
        surface = self._surface[0]
        found = self._mapped(
            block, lambda rows: surface.project(self._standardised(rows))[0], self.filler
        )
        return block.like(found.astype(block.dtype, copy=False))

    def rows_of(self, block: Block) -> Any:
        """`inverse_transform` of one block of coordinates."""
        surface, unit = self._surface
        found = self._mapped(block, surface.points, None) * (unit * self.scale) + self.mean
        return block.like(found.astype(block.dtype, copy=False))

    def summary(self) -> Summary:
        title = (
            f"Elastic map of {' x '.join(map(str, self.shape))} nodes "
            f"({scaling_words(self.scaled)}): {self.n_rows:,} rows, {len(self.mean):,} columns"
        )
        cells = np.column_stack(
            [self.stiffness, self.explained, self.cumulative, np.cumsum(self.linear_explained)]
        )
        headings = ["stiffness", "share", "cumulative", "plain PCA"]
        grid = Grid("Variance", self.names, headings, cells, [".3g", ".2%", ".2%", ".2%"])
        return Summary(title, [grid], solver_notes(self.solver, self.converged))

    def check_loaded(self) -> None:
        p = len(self.mean if self.columns is None else self.columns)
        check_shapes((self.counts, self.shape))
        check_floats(
            (self.nodes, (*_checked_shape(self.shape), p)),
            *((array, (p,)) for array in (self.mean, self.scale)),
            *(
                (array, (len(self.shape),))
                for array in (self.explained, self.linear_explained, self.stiffness)
            ),
        )
        check_positive(self.scale)
        check_filler(self.filler, self.missing, p)

    @cached_property
    def _surface(self) -> tuple[Surface, float]:
        """The map in standard units of size 1, and that size."""
        nodes = (self.nodes - self.mean) / self.scale
        unit = float(np.abs(nodes).max()) or 1.0
        return Surface(nodes / unit), unit

    def _standardised(self, rows: Array) -> Array:
        return (rows - self.mean) / (self.scale * self._surface[1])

    def _mapped(self, block: Block, work: Callable[[Array], Array], filler: Model | None) -> Array:
        """`work` on the complete rows, a part at a time, with NaN for the others."""
        block.check_cells(allow_missing=self.missing != "refuse")
        found = []
        for part in block.parts(block.n_columns) if block.n_rows else [block]:
            rows = part.to_numpy().astype(FLOAT64, copy=False)
            if self.missing == "refuse" or not np.isnan(rows).any():
                found.append(work(rows))
            elif filler is not None:
                found.append(work(filler.fill(rows)))
            else:
                complete = np.logical_not(np.isnan(rows).any(axis=1))
                found.append(spread_out(work(rows[complete]), complete))
        return np.concatenate(found)


def elastic_map(
    data: Any,
    shape: int | Sequence[int] = (20, 20),
    *,
    scale: bool = False,
    stiffness: float | None = None,
    missing: Missing = "refuse",
) -> ElasticModel:
    """A curve or a surface that passes through the middle of the rows.

    Args:
        data: any kind of rows that `pca` takes. They are held in memory, and never changed.
        shape: the nodes along each axis: (m,) for a curve, (m, n) for a surface.
        scale: divide each column by its standard deviation.
        stiffness: the share of a side over which the map smooths the rows: 0.01 is supple, and
            from 1 on it is flat, as PCA is. By default it follows the scatter about the map.
        missing: "refuse" missing cells, "drop" their rows, or "fit": fill them by plain PCA.
    """
    shape = _checked_shape(shape)
    if stiffness is not None and not (isinstance(stiffness, Real) and 1e-4 <= stiffness < np.inf):
        raise ValueError(
            f"stiffness cannot be {stiffness!r}: give a number from 0.0001, such as 0.05, or None"
        )
    table, filler = read_rows(data, missing)[1], None
    size, (n, p) = math.prod(shape), table.values.shape
    job = f"an elastic map of {size:,} nodes"
    require_memory(8.0 * size * (24 * size / shape[0] + 6 * p + 12 ** len(shape)), job, "use fewer")
    if missing == "fit":
        table, filler = filled(table, scale)
    linear = pca(table, min(n, p, WORKING_COMPONENTS), scale=scale, tol=1e-4)
    unit, grid = linear.total_deviation or 1.0, Net(shape)
    divisor = linear.scale * unit

    def standardised() -> Iterator[Array]:
        return ((part.values - linear.mean) / divisor for part in table.parts(p))

    with single_threaded_blas():
        to_scores = linear.components.T / divisor[:, None]
        state, start = softened(grid, table.project(to_scores, linear.mean), stiffness)
        state = grid.in_other_columns(state, standardised())
        explained = _explained(grid, state, standardised())
    if not state.converged:
        warn_unconverged("the elastic map", f"in {state.steps} steps")
    return ElasticModel(
        nodes=(state.nodes * divisor + linear.mean).reshape(*shape, p),
        explained=explained,
        linear_explained=np.r_[linear.explained, np.zeros(len(shape))][: len(shape)],
        counts=np.bincount(state.owners, minlength=size).reshape(shape),
        stiffness=state.reach / grid.cells,
        mean=linear.mean,
        scale=linear.scale,
        scaled=bool(scale),
        columns=table.columns,
        n_rows=n,
        missing=missing,
        filler=filler,
        solver=f"softened from {start} start in {state.steps} steps",
        converged=state.converged,
    )


def _checked_shape(shape: Any) -> tuple[int, ...]:
    counts = tuple(shape) if np.iterable(shape) else (shape,)
    if not (
        1 <= len(counts) <= MOST_AXES and all(is_whole(count) and count >= 2 for count in counts)
    ):
        raise ValueError(
            f"shape cannot be {shape!r}: give the nodes along each of one to {MOST_AXES} axes, "
            "2 or more on each, such as (50,) for a curve or (20, 20) for a surface"
        )
    return tuple(map(int, counts))


def _explained(grid: Net, state: State, parts: Iterator[Array]) -> Array:
    """The shares along each axis, for rows whose total variance is 1."""
    surface = Surface(state.nodes.reshape(*grid.shape, -1))
    coordinates, squares = map(np.concatenate, zip(*map(surface.project, parts), strict=True))
    spreads = coordinates.var(axis=0) * grid.spacings(state) ** 2
    kept = max(1 - squares.sum() / (len(squares) - 1), 0.0)
    return kept * spreads / (spreads.sum() or 1.0)
