"""The maps between rows and scores, applied to any kind of data."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from eckart.arrays import CACHED_VALUES, FLOAT64, Array, slices
from eckart.device_arrays import device_library, fetched
from eckart.names import Names, column_names
from eckart.sources.block import PART_VALUES, Block
from eckart.sources.dense import Dense
from eckart.sources.errors import wrong_width
from eckart.sources.opening import in_memory, open_source
from eckart.sources.source import Centring, Source
from eckart.steps.step import Steps
from eckart.system.threads import map_blocks, product

if TYPE_CHECKING:
    from eckart.steps.applying import Chain


@dataclass(eq=False)
class Projection:
    """scores = ((steps(rows) - mean) / scale) @ components.T / deviations.

    This is the one place that applies a model's steps, mean and scale to rows.

    Attributes:
        scale: None for no scaling.
        deviations: None for no whitening. A component without variance whitens to zero.
        missing: "refuse"; "drop", which gives an incomplete row NaN scores; or "fit".
        fill: completes an array of rows that have been through the steps, for "fit".
        mean_rest: the digits of the mean that float64 cannot hold, for columns of large integers.
        impute: what `fill` does to standardised rows. It is needed only with `mean_rest`.
    """

    components: Array
    mean: Array
    _: KW_ONLY
    scale: Array | None = None
    deviations: Array | None = None
    missing: str = "refuse"
    fill: Callable[[Array], Array] | None = None
    steps: Steps = ()
    mean_rest: Array | None = None
    impute: Callable[[Array], Array] | None = None

    @cached_property
    def matrix(self) -> Array:
        """(p, k): what centred rows are multiplied by."""
        matrix = self.components.T
        if self.scale is not None:
            matrix = matrix / self.scale[:, None]
        if self.deviations is not None:
            matrix = matrix / np.where(self.deviations > 0, self.deviations, np.inf)
        return np.ascontiguousarray(matrix)

    def affine(self) -> tuple[Array, Array]:
        """(matrix, bias) such that the scores are `rows @ matrix + bias`."""
        matrix = self.matrix.astype(FLOAT64)
        bias = -self.mean @ matrix
        for step in reversed(self.steps):
            matrix, bias = step.folded(matrix, bias)
        return matrix, bias

    def after_steps(self, block: Block) -> Block:
        return self._chain.applied(block) if self.steps else block

    def before_steps(self, rows: Array) -> Array:
        for step in reversed(self.steps):
            rows = step.undo(rows)
        return rows

    def scores(self, block: Block) -> Any:
        """(n, k), in the block's own kind of array."""
        if not self.steps:
            return self._scores(block)
        scores = np.concatenate(self._chain.map(block, self._scores))
        if self.missing == "drop":
            # The gap may lie in a column that the steps leave out.
            scores[self._chain.incomplete(block)] = np.nan
        return block.like(scores)

    def rows(self, scores: Block) -> Any:
        """The rows that have these scores and lie in the components' subspace."""
        matrix = self.components
        if self.deviations is not None:
            matrix = matrix * self.deviations[:, None]
        if self.scale is not None:
            matrix = matrix * self.scale
        dtype = np.promote_types(scores.dtype, self.components.dtype)
        given = scores.with_values(scores.to_numpy(), scores.columns) if self.steps else scores
        with np.errstate(invalid="ignore"):
            rows = given.expand(matrix.astype(dtype, copy=False), self.mean)
        if not given.is_finite(rows):
            scores.check_cells(allow_missing=self.missing != "refuse")
        return scores.like(self.before_steps(rows)) if self.steps else rows

    def standardised(self, block: Block) -> Array:
        """(n, p) the rows in float64: stepped, filled, centred and scaled. No cell is checked."""
        block = self.after_steps(block)
        if self.mean_rest is not None:
            return self._about_mean.standardised(block.less(self.mean))
        return self._standardised(self._filled(block))

    def restored(self, standardised: Array) -> Array:
        """The inverse of `standardised`."""
        return self.before_steps(self._unstandardised(standardised))

    def completed(self, rows: Array, impute: Callable[[Array], Array]) -> Array:
        """A copy of rows that have been through the steps, with each NaN replaced.

        `impute` does the same for centred and scaled rows.
        """
        filled = np.array(rows, rows.dtype if rows.dtype.kind == "f" else FLOAT64)
        if (incomplete := np.flatnonzero(np.isnan(filled).any(axis=1))).size:
            given = filled[incomplete]
            expected = self._unstandardised(impute(self._standardised(given)))
            filled[incomplete] = np.where(np.isnan(given), expected, given)
        return filled

    def split(self, block: Block) -> tuple[Array, Array]:
        """The unwhitened scores, and the (n, p) residuals of the standardised rows."""
        residuals = self.standardised(block)
        scores = residuals @ self._axes.T
        residuals -= scores @ self._axes
        return scores, residuals

    def split_rows(
        self, rows: Array, scores: Array | None = None, residuals: Array | None = None
    ) -> tuple[Array, Array]:
        """As `split`, but with any whitening, and for rows that have been through the steps.

        Nothing is filled or checked, so a single row takes only a few microseconds. The results go
        into the arrays that are given.
        """
        forward, back = self._split_matrices
        residuals = self._standardised(rows, residuals)
        scores = residuals.dot(forward, scores)
        residuals -= scores.dot(back)
        return scores, residuals

    def distances(self, block: Block) -> tuple[Array, Array]:
        """The unwhitened scores, and each row's squared distance from the components' subspace."""
        if self.steps:
            scores, squares = zip(*self._chain.map(block, self._distances), strict=True)
            return np.concatenate(scores), np.concatenate(squares)
        if found := self._distances_on_device(block):
            return fetched(found[0]).astype(FLOAT64), found[1]
        return self._distances(block)

    def squared_distances(self, block: Block) -> Array:
        """The second part of `distances`, for which no scores are fetched from a device."""
        if self.steps:
            return self.distances(block)[1]
        return (self._distances_on_device(block) or self._distances(block))[1]

    def _distances_on_device(self, block: Any) -> tuple[Any, Array] | None:
        if not device_library(block.values):
            return None
        return block.distances(
            self._axes, Centring(self.mean, np.zeros(len(self.mean)), self.scale)
        )

    def _distances(self, block: Block) -> tuple[Array, Array]:
        if self.mean_rest is not None:
            return self._about_mean.distances(block.less(self.mean))
        block.check_cells(allow_missing=self.missing != "refuse")
        k = len(self.components)
        scores, squares = np.empty((block.n_rows, k)), np.empty(block.n_rows)
        # With these the residuals need not be formed, which repays them on many long rows.
        is_large = block.n_rows > 2 * k and k * block.n_columns > CACHED_VALUES
        overlaps = self._overlaps if is_large else None

        def measure(run: slice) -> None:
            rows = self._standardised(self._filled(block.take(run)))
            scores[run] = own = rows @ self._axes.T
            if overlaps is not None:
                total = np.vecdot(rows, rows)
                squares[run] = total - np.vecdot(own, 2 * own - own @ overlaps)
                # The subtraction would lose the digits of a small distance.
                if (squares[run] > 1e-3 * total).all():
                    return
            rows -= own @ self._axes
            np.einsum("ij,ij->i", rows, rows, out=squares[run])

        step = max(2 * CACHED_VALUES // block.n_columns, min(4 * k, 256, block.n_rows // 4), 16)
        map_blocks(measure, block.n_rows, step)
        return scores, squares

    def _scores(self, block: Block) -> Any:
        if self.mean_rest is not None:
            return block.like(self._about_mean.scores(block.less(self.mean)))
        dtype = np.promote_types(block.dtype, self.components.dtype)
        matrix = self.matrix.astype(dtype, copy=False)
        with np.errstate(invalid="ignore", over="ignore"):
            scores = block.project(matrix, self.mean)
        if block.is_finite(scores):
            return scores
        block.check_cells(allow_missing=self.missing != "refuse")
        if self.missing != "fit" or self.fill is None:
            return scores
        scores, incomplete = np.array(fetched(scores)), np.flatnonzero(block.incomplete())
        for run in slices(0, len(incomplete), PART_VALUES // block.n_columns + 1):
            filled = Dense(self.fill(block.take(incomplete[run]).to_numpy()))
            scores[incomplete[run]] = filled.project(matrix, self.mean)
        return block.like(scores)

    @cached_property
    def _about_mean(self) -> "Projection":
        """The same map, for rows that have been through the steps, and are less the mean."""
        assert self.mean_rest is not None
        about = replace(self, mean=self.mean_rest, mean_rest=None, steps=())
        about.fill = self.fill and self.impute and partial(about.completed, impute=self.impute)
        return about

    def _filled(self, block: Block) -> Array:
        rows = block.to_numpy()
        return self.fill(rows) if self.missing == "fit" and self.fill is not None else rows

    def _standardised(self, rows: Array, out: Array | None = None) -> Array:
        mean, factors = self._row_operands
        out = np.subtract(rows, mean, out)
        if factors is not None:
            out *= factors
        return out

    def _unstandardised(self, rows: Array) -> Array:
        return (rows if self.scale is None else rows * self.scale) + self.mean

    @cached_property
    def _chain(self) -> "Chain":
        from eckart.steps.applying import Chain

        return Chain(self.steps, self.missing)

    @cached_property
    def _split_matrices(self) -> tuple[Array, Array]:
        """From standardised rows to scores, and back."""
        deviations = np.ones((1, 1)) if self.deviations is None else self.deviations[:, None]
        forward = self._axes / np.where(deviations > 0, deviations, np.inf)
        return np.ascontiguousarray(forward.T), self._axes * deviations

    @cached_property
    def _overlaps(self) -> Array:
        return product(self._axes, self._axes.T)

    @cached_property
    def _row_operands(self) -> tuple[Array, Array | None]:
        """The mean and 1 / scale as rows: NumPy is quickest where operands have one shape."""
        return self.mean.astype(FLOAT64)[None], None if self.scale is None else 1 / self.scale[None]

    @cached_property
    def _axes(self) -> Array:
        return self.components.astype(FLOAT64, copy=False)


class Inputs(NamedTuple):
    """The columns that a fitted map takes: their names, if they had any, and their number.

    Attributes:
        layer: the matrix of an AnnData that was fitted, and that new cells are read from.
        covariates: the further columns that the steps need, from the data or from `meta`.
    """

    columns: Names | None
    width: int
    layer: str | None = None
    covariates: tuple[str, ...] = ()

    @property
    def names(self) -> Names:
        """V1, V2, ... where they had none."""
        return column_names(self.columns, self.width)

    def open(self, data: Any, meta: Any = None) -> Source:
        if self.covariates:
            from eckart.sources.covariates import open_with_covariates

            data = open_with_covariates(data, self.covariates, meta, self.layer)
        return open_matching(data, self.columns, self.width, layer=self.layer)

    def in_memory(self, data: Any, missing: str) -> Dense:
        """New rows as one dense block, whose cells have been checked."""
        block = in_memory(self.open(data) if self.layer or self.covariates else data, self.columns)
        open_matching(block, None, self.width)
        block.check_cells(allow_missing=missing != "refuse")
        return block


def open_matching(
    data: Any,
    columns: Names | None,
    width: int,
    expecter: str = "the model",
    layer: str | None = None,
) -> Source:
    """New data for a fitted map: matched by name where both have names, or else by position."""
    source = open_source(data, columns, layer)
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
