"""The affine maps between rows and scores, applied to any kind of data."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from eckart.arrays import CACHED_VALUES, FLOAT64, Array
from eckart.names import Names
from eckart.sources.block import Block
from eckart.sources.dense import Dense
from eckart.sources.errors import wrong_width
from eckart.sources.opening import open_source
from eckart.sources.source import Source
from eckart.system.threads import map_blocks


class Projection(NamedTuple):
    """scores = ((rows - mean) / scale) @ components.T / deviations.

    Attributes:
        scale: None for no scaling.
        deviations: None for no whitening. A component without variance whitens to zero.
        missing: "refuse"; "drop", which gives an incomplete row NaN scores; or "fit".
        fill: completes the rows of an array, for "fit".
    """

    components: Array
    mean: Array
    scale: Array | None = None
    deviations: Array | None = None
    missing: str = "refuse"
    fill: Callable[[Array], Array] | None = None

    def matrix(self) -> Array:
        """(p, k): what centred rows are multiplied by."""
        matrix = self.components.T
        if self.scale is not None:
            matrix = matrix / self.scale[:, None]
        if self.deviations is not None:
            matrix = matrix / np.where(self.deviations > 0, self.deviations, np.inf)
        return matrix

    def scores(self, block: Block, matrix: Array) -> Any:
        matrix = matrix.astype(np.promote_types(block.dtype, self.components.dtype), copy=False)
        with np.errstate(invalid="ignore", over="ignore"):
            scores = block.project(matrix, self.mean)
        if block.is_finite(scores):
            return scores
        block.check_cells(allow_missing=self.missing != "refuse")
        if self.missing != "fit" or self.fill is None:
            return scores
        parts = (Dense(self.fill(part.to_numpy())) for part in block.parts(block.n_columns))
        return block.like(np.concatenate([part.project(matrix, self.mean) for part in parts]))

    def rows(self, block: Block) -> Any:
        """The rows whose scores a block holds."""
        matrix = self.components
        if self.deviations is not None:
            matrix = matrix * self.deviations[:, None]
        if self.scale is not None:
            matrix = matrix * self.scale
        dtype = np.promote_types(block.dtype, self.components.dtype)
        with np.errstate(invalid="ignore"):
            rows = block.expand(matrix.astype(dtype, copy=False), self.mean)
        if not block.is_finite(rows):
            block.check_cells(allow_missing=self.missing != "refuse")
        return rows

    def distances(self, block: Block) -> tuple[Array, Array]:
        """The unwhitened scores, and each row's squared distance from the components' subspace."""
        block.check_cells(allow_missing=self.missing != "refuse")
        components = self.components.astype(FLOAT64)
        scores, squares = np.empty((block.n_rows, len(components))), np.empty(block.n_rows)

        def measure(run: slice) -> None:
            rows = block.take(run).to_numpy()
            if self.missing == "fit" and self.fill is not None:
                rows = self.fill(rows)
            rows = np.subtract(rows, self.mean, dtype=FLOAT64)
            if self.scale is not None:
                rows /= self.scale
            # Subtracting the scores' squares from the row's would lose a small distance.
            rows -= np.matmul(rows, components.T, out=scores[run]) @ components
            np.einsum("ij,ij->i", rows, rows, out=squares[run])

        step = max(2 * CACHED_VALUES // block.n_columns, min(4 * len(components), 256), 16)
        map_blocks(measure, block.n_rows, step)
        return scores, squares


def open_matching(
    data: Any, columns: Names | None, width: int, expecter: str = "the model"
) -> Source:
    """New data for a fitted map: matched by name where both have names, or else by position."""
    source = open_source(data, columns)
    if source.n_columns != width:
        raise wrong_width(source.n_columns, width, expecter)
    return source


def open_scores(scores: Any, names: Names) -> Source:
    """Scores, matched by name if they have these names, or else by position."""
    present = getattr(scores, "column_names", None) or getattr(scores, "columns", None)
    named = present is not None and set(names) <= set(map(str, present))
    source = open_source(scores, names if named else None)
    if source.n_columns != len(names):
        raise ValueError(
            f"these scores have {source.n_columns} columns, but the model has {len(names)} "
            "components: pass scores such as transform gives"
        )
    return source


def is_one_row(data: Any) -> bool:
    """Whether `data` is a flat array or list, which stands for a single row."""
    if isinstance(data, np.ndarray):
        return data.ndim == 1
    return (
        isinstance(data, list | tuple) and bool(data) and (data[0] is None or np.isscalar(data[0]))
    )
