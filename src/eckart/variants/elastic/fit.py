"""Elastic maps: principal curves and surfaces (Gorban and Zinovyev)."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from eckart.arrays import Array
from eckart.checks import Missing, warn_unconverged
from eckart.decompose import pca
from eckart.messages import Remark, argument
from eckart.steps.divisors import Scale
from eckart.system.blas import single_threaded_blas
from eckart.system.memory import require_memory
from eckart.variants.elastic.grid import Net, State
from eckart.variants.elastic.result import ElasticModel
from eckart.variants.elastic.softening import softened
from eckart.variants.elastic.surface import Surface, checked_shape
from eckart.variants.training import Training
from eckart.variants.vectors import padded

# The grid is softened within this many principal components, then settles in all the columns.
WORKING_COMPONENTS = 48
FEW_ROWS = (
    "With {nodes:,} nodes for {rows:,} rows, the map can follow noise too, and its share flatters "
    "it: judge it on other rows, or give a smaller {@shape}."
)


def elastic_map(
    data: Any,
    shape: int | Sequence[int] = (20, 20),
    *,
    steps: Any = (),
    meta: Any = None,
    scale: Scale = False,
    stiffness: float | None = None,
    weights: Any = None,
    missing: Missing = "refuse",
) -> ElasticModel:
    """A curve or a surface that passes through the middle of the rows.

    Args:
        data: any kind of rows that `pca` takes. They are held in memory, and never changed.
        shape: the nodes along each axis: (m,) for a curve, (m, n) for a surface.
        steps: what is done to the rows first, as for `pca`.
        meta: a sample sheet with the columns that the step regress names, as for `pca`.
        scale: divide each column by its standard deviation.
            It may also be "pareto", or a divisor for each column.
        stiffness: the share of a side over which the map smooths the rows: 0.01 is supple, and
            from 1 on it is flat, as PCA is. By default it follows the scatter about the map.
        weights: how many times each row counts, as for `pca`.
        missing: "refuse" missing cells, "drop" their rows, or "fit": fill them by plain PCA.

    Examples:
        >>> angles = np.linspace(0, np.pi, 200)
        >>> arc = np.column_stack([np.cos(angles), np.sin(angles)])
        >>> curve = eckart.elastic_map(arc, shape=(20,))
        >>> bool(curve.explained[0] > 0.99 > curve.linear_explained[0])
        True
    """
    shape = checked_shape(shape)
    if stiffness is not None and not (isinstance(stiffness, Real) and 1e-4 <= stiffness < np.inf):
        raise ValueError(
            f"{argument('stiffness')} cannot be {stiffness!r}: give 0.0001 or more, such as 0.05"
        )
    training = Training.of(data, missing, weights, steps=steps, meta=meta, scale=scale)
    size, (n, p) = math.prod(shape), training.rows.values.shape
    job = f"an elastic map of {size:,} nodes"
    require_memory(8.0 * size * (24 * size / shape[0] + 6 * p + 12 ** len(shape)), job, "use fewer")
    table, filler = training.filled()
    linear = pca(table, min(n, p, WORKING_COMPONENTS), scale=training.scale, tol=1e-4)
    unit, grid = linear.total_deviation or 1.0, Net(shape)
    divisor = linear.scale * unit

    def standardised() -> Iterator[Array]:
        return ((part.values - linear.mean) / divisor for part in table.parts(p))

    with single_threaded_blas():
        to_scores = linear.components.T / divisor[:, None]
        scores = table.project(to_scores, linear.mean)
        state, start = softened(grid, scores, stiffness, table.weights)
        state = grid.in_other_columns(state, standardised())
        explained = _explained(grid, state, standardised(), table.weight)
    if not state.converged:
        warn_unconverged("the elastic map", f"in {state.steps} steps")
    remarks = training.remarks(linear.std, filler)
    if n < size:
        remarks += (Remark("more-nodes-than-rows", FEW_ROWS, nodes=size, rows=n),)
    return ElasticModel(
        **training.fields,
        nodes=(state.nodes * divisor + linear.mean).reshape(*shape, p),
        explained=explained,
        linear_explained=padded(linear.explained, len(shape)),
        counts=np.bincount(state.owners, minlength=size).reshape(shape),
        stiffness=state.reach / grid.cells,
        mean=linear.mean,
        scale=linear.scale,
        **training.scaling,
        filler=filler,
        solver=f"softened from {start} start in {state.steps} steps",
        converged=state.converged and (filler is None or filler.converged),
        fit_remarks=remarks,
    )


def _explained(grid: Net, state: State, parts: Iterator[Array], weight: float) -> Array:
    """The shares along each axis, for rows whose total variance is 1."""
    surface = Surface(state.nodes.reshape(*grid.shape, -1))
    coordinates, squares = map(np.concatenate, zip(*map(surface.project, parts), strict=True))
    mean = partial(np.average, axis=0, weights=state.weights)
    spreads = mean((coordinates - mean(coordinates)) ** 2) * grid.spacings(state) ** 2
    kept = max(1 - mean(squares) * weight / (weight - 1), 0.0)
    return kept * spreads / (spreads.sum() or 1.0)
