"""The result of principal component pursuit."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, NamedTuple

import numpy as np

from eckart.arrays import FLOAT64, Array
from eckart.results.decomposition import FromModel, or_one_row, scaling_words
from eckart.results.model import Model
from eckart.results.projection import Projection
from eckart.results.result import Summary
from eckart.schema import floats, positive, record
from eckart.sources.block import Block
from eckart.sources.dense import Dense
from eckart.variants.pursuit.refitting import resistant_scores
from eckart.variants.pursuit.splitting import corruption
from eckart.variants.results import LinearVariant, map_standardised

if TYPE_CHECKING:
    from eckart.present.plots.variants import PursuitPlots


class Parts(NamedTuple):
    """New rows as their low-rank part and their corruption, each in the rows' kind of container."""

    low_rank: Any
    sparse: Any


@record
class PursuitModel(LinearVariant):
    """A matrix as `low_rank` + `sparse` + noise. `low_rank_plus_sparse` returns it.

    Its components, and its plain `model`, are those of the low-rank part.

    Attributes:
        low_rank: (n, p) the matrix with corrupt cells repaired, missing ones filled and noise
            removed. NaN in a row that was dropped.
        sparse: (n, p) the error in each corrupt cell, and exactly zero elsewhere.
        noise: (p,) the standard deviation of what is left in each column; 0 for an exact split.
        limit: (p,) a cell is corrupt when it is further than this from `low_rank`.
        explained: (k,) shares of the variance of the low-rank part and the noise together.

    Examples:
        >>> matrix = np.outer(np.arange(40.0), np.arange(1, 21))
        >>> matrix[5, 3] = 999  # It was 20.
        >>> model = eckart.low_rank_plus_sparse(matrix)
        >>> np.argwhere(model.sparse).tolist()
        [[5, 3]]
    """

    kind: ClassVar[str] = "low rank plus sparse"

    low_rank: Annotated[Array, "n p", floats]
    sparse: Annotated[Array, "n p", floats]
    noise: Annotated[Array, "p"]
    limit: Annotated[Array, "p", positive]

    error = FromModel[Array]()
    # This gives a plain model, since repairing cells takes all the components.
    truncate = FromModel[Callable[[int | float], Model]]()

    @property
    def rank(self) -> int:
        """The rank of the low-rank part, less its column means."""
        return int(np.count_nonzero(self.deviations))

    @property
    def plot(self) -> "PursuitPlots":
        from eckart.present.plots.variants import PursuitPlots

        plots = vars(replace(self.model.plot, transform=self.transform))
        return PursuitPlots(**plots, errors=self.sparse, scale=self.scale if self.scaled else None)

    def scores_of(self, block: Block) -> Any:
        scores = map_standardised(self._regressed, self._unfilled, block)
        return block.like(scores.astype(np.promote_types(block.dtype, self.components.dtype)))

    @or_one_row
    def split(self, data: Any) -> Parts:
        """The low-rank and sparse parts of new rows, after any steps."""
        rows, projection = self.inputs.in_memory(data, self.missing), self._unfilled
        low_rank = replace(projection, steps=()).rows(Dense(self.scores_of(rows)))
        sparse = corruption(projection.after_steps(rows).values, low_rank, self.limit)
        return Parts(*(rows.wrap_output(part, self.columns) for part in (low_rank, sparse)))

    @or_one_row
    def fill(self, data: Any) -> Any:
        """The data with each missing cell taken from its row's low-rank part."""
        fitting = self.with_missing("fit")

        def completed(block: Block) -> Any:
            rows = block.to_numpy()
            if self.steps and not np.isnan(rows).any():
                return block.like(rows.copy())
            low_rank = self.rows_of(
                Dense(fitting.scores_of(block.with_values(rows, block.columns)))
            )
            return block.like(np.where(np.isnan(rows), low_rank, rows))

        return self.inputs.open(data).map_rows(completed, self.inputs.columns)

    def reconstruction_error(self, data: Any) -> Array:
        """(n,) each row's squared distance from the components' subspace, after any scaling."""
        return self.model.reconstruction_error(self.fill(data) if self.missing == "fit" else data)

    def summary(self) -> Summary:
        corrupt, p = np.count_nonzero(np.abs(self.sparse) > 0), len(self.mean)
        levels = dict.fromkeys(f"{level:.3g}" for level in (self.noise.min(), self.noise.max()))
        notes = [
            f"Corrupt cells: {corrupt:,} ({corrupt / ((self.n_rows or 1) * p):.2%}).",
            f"Noise: standard deviation {' to '.join(levels)}."
            if self.noise.any()
            else "Noise: none.",
            *self._closing_notes(),
        ]
        title = (
            f"Low rank plus sparse ({scaling_words(self.scaled, self.scaled_by)}): "
            f"{self.n_rows:,} rows, {p:,} columns, rank {self.rank:,}"
        )
        return Summary(title, self.model.summary().grids, notes)

    @cached_property
    def _unfilled(self) -> Projection:
        """Missing cells stay NaN, for the regression to leave out."""
        return replace(self.model.projection, fill=None)

    def _regressed(self, rows: Array) -> Array:
        scores = resistant_scores(rows, self.components.astype(FLOAT64), self.limit / self.scale)
        scores *= self.deviations > 0
        if self.missing == "drop":
            scores[np.isnan(rows).any(axis=1)] = np.nan
        return scores
