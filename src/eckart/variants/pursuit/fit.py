"""Principal component pursuit: PCA that resists, and repairs, corrupt cells."""

from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from eckart.arrays import FLOAT64, Array, epsilon
from eckart.checks import Missing, check_not_negative, warn_unconverged
from eckart.decompose import pca
from eckart.numerics.algebra import orthonormal_rows
from eckart.numerics.signs import oriented
from eckart.results.decomposition import or_one_row, scaling_words, solver_notes, spread_out
from eckart.results.model import Model
from eckart.results.result import Summary, check_floats, check_positive, check_shapes
from eckart.schema import record
from eckart.sources.block import Block, scattered
from eckart.sources.dense import Dense
from eckart.system.threads import single_threaded_blas
from eckart.variants.pursuit.low_rank import LowRank
from eckart.variants.pursuit.refitting import CORRUPT, refitted_split, resistant_scores
from eckart.variants.pursuit.splitting import Cells, Split, convex_split, is_determined
from eckart.variants.tabular import medians, model_fields, new_rows, read_rows, resistant_spreads

if TYPE_CHECKING:
    from eckart.present.plots.variants import PursuitPlots

# The rough centre and unit come from no more rows than this.
SAMPLE_ROWS = 500


class Parts(NamedTuple):
    """New rows as their low-rank part and their corruption, each in the rows' kind of container."""

    low_rank: Any
    sparse: Any


@record
class PursuitModel(Model):
    """The `Model` of a matrix's low-rank part: matrix = low_rank + sparse + noise.

    Attributes:
        low_rank: (n, p) the matrix with corrupt cells repaired, missing ones filled and noise
            removed. NaN in a row that was dropped.
        sparse: (n, p) the error in each corrupt cell, and exactly zero elsewhere.
        noise: (p,) the standard deviation of what is left in each column; 0 for an exact split.
        limit: (p,) a cell is corrupt when it is further than this from `low_rank`.
        explained: (k,) shares of the variance of the low-rank part and the noise together.
    """

    kind: ClassVar[str] = "low rank plus sparse"

    low_rank: Array
    sparse: Array
    noise: Array
    limit: Array
    converged: bool

    @property
    def rank(self) -> int:
        """The rank of the low-rank part, less its column means."""
        return int(np.count_nonzero(self.deviations))

    @property
    def plot(self) -> "PursuitPlots":  # type: ignore[override]
        from eckart.present.plots.variants import PursuitPlots

        return PursuitPlots(self)

    @or_one_row
    def split(self, data: Any) -> Parts:
        """The low-rank and sparse parts of new rows."""
        table = new_rows(self, data)
        low_rank = self.inverse_transform(self.scores_of(table))
        sparse = _corruption(table.values, low_rank, self.limit)
        return Parts(
            table.wrap_output(low_rank, self.columns),
            table.wrap_output(sparse, self.columns),
        )

    def scores_of(self, block: Block) -> Any:
        """`transform` of one block of rows."""
        block.check_cells(allow_missing=self.missing != "refuse")
        axes, limit = self.components.astype(FLOAT64), self.limit / self.scale
        scores = [np.empty((0, len(axes)))]
        for part in block.parts(block.n_columns):
            rows = (part.to_numpy() - self.mean) / self.scale
            scores.append(resistant_scores(rows, axes, limit) * (self.deviations > 0))
            if self.missing == "drop":
                scores[-1][part.incomplete()] = np.nan
        dtype = np.promote_types(block.dtype, self.components.dtype)
        return block.like(np.concatenate(scores).astype(dtype))

    def truncate(self, k: int | float) -> Model:
        """A plain model of the first components. Repairing cells takes all of them."""
        return Model(**model_fields(self)).truncate(k)

    def summary(self) -> Summary:
        corrupt, p = np.count_nonzero(np.abs(self.sparse) > 0), len(self.mean)
        levels = dict.fromkeys(f"{level:.3g}" for level in (self.noise.min(), self.noise.max()))
        notes = [
            f"Corrupt cells: {corrupt:,} ({corrupt / ((self.n_rows or 1) * p):.2%}).",
            f"Noise: standard deviation {' to '.join(levels)}."
            if self.noise.any()
            else "Noise: none.",
            *solver_notes(self.solver, self.converged),
        ]
        title = (
            f"Low rank plus sparse ({scaling_words(self.scaled)}): "
            f"{self.n_rows:,} rows, {p:,} columns, rank {self.rank:,}"
        )
        return Summary(title, super().summary().grids, notes)

    def check_loaded(self) -> None:
        super().check_loaded()
        shape = len(self.low_rank), len(self.mean)
        check_shapes((self.low_rank, shape), (self.sparse, shape))
        check_floats((self.noise, shape[1:]), (self.limit, shape[1:]))
        check_positive(self.limit)

    def _filled(self, rows: Array) -> Array:
        scores = self.scores_of(Dense(rows))
        return np.where(np.isnan(rows), self.inverse_transform(scores), rows)


def low_rank_plus_sparse(
    matrix: Any,
    *,
    penalty: float | None = None,
    noise: float | None = None,
    scale: bool = False,
    missing: Missing = "fit",
) -> PursuitModel:
    """Split a matrix into a part of low rank, a few corrupt cells of any size, and noise.

    The rank, the corrupt cells and the noise's level are all found from the data.

    Args:
        matrix: rows, of any kind that `pca` takes but a summary.
        penalty: the weight of the corrupt cells against the rank; 1 / √max(n, p) by default. More
            gives fewer corrupt cells. Given without `noise`, it implies noise=0.
        noise: the standard deviation of the noise in a cell, after any scaling. None estimates
            it for each column. 0 solves the convex problem alone, whose two parts add up to
            the matrix.
        scale: divide each column by a resistant estimate of its standard deviation.
        missing: "fit" the observed cells, "drop" incomplete rows, or "refuse" them.
    """
    for name, value in (("penalty", penalty), ("noise", noise)):
        if value is not None:
            check_not_negative(name, value)
    if penalty == 0:
        raise ValueError("penalty cannot be 0, which makes every cell corrupt: give more, or None")
    table, rows, used = read_rows(matrix, missing)
    cells, centre, spreads, unit = _as_cells(rows, scale)
    noise = 0.0 if noise is None and penalty is not None else noise
    with single_threaded_blas():
        split, solver = _split(cells, penalty, noise and noise / unit)
    if not split.converged:
        warn_unconverged("the split")
    low = split.low_rank
    # The axes and the rest of the model follow from the few columns of scores.
    axes = orthonormal_rows(low.right[1:]) if low.rank else np.eye(1, len(centre))
    scores = low.left[:, 1:] @ (low.right[1:] @ axes.T) * unit
    inner, mean = pca(scores), centre + low.right[0] * unit * spreads
    mean = _within_span(mean / spreads, axes, split, unit, len(scores)) * spreads
    low_rank = LowRank.of(mean, scores, axes * spreads).rows()
    sparse = _corruption(rows.values, low_rank, split.limit * unit * spreads)
    signal = np.square(inner.deviations / unit)
    unexplained = float(np.square(split.noise).sum()) * (1 - low.rank / len(mean))
    total = float(signal.sum()) + unexplained or 1.0
    components = inner.components @ axes
    own = model_fields(
        inner,
        components=oriented(components).astype(table.dtype),
        explained=signal / total,
        unexplained=unexplained / total,
        mean=mean + inner.mean @ axes * spreads,
        scale=spreads,
        std=np.sqrt(signal @ components**2 + split.noise**2) * unit * spreads,
        columns=table.columns,
        scaled=bool(scale),
        missing=missing,
        solver=solver,
    )
    return PursuitModel(
        **own,
        low_rank=spread_out(low_rank.astype(table.dtype, copy=False), used),
        sparse=spread_out(sparse.astype(table.dtype, copy=False), used),
        noise=split.noise * unit * spreads,
        limit=split.limit * unit * spreads,
        converged=split.converged,
    )


def _as_cells(rows: Dense, scale: bool) -> tuple[Cells, Array, Array, float]:
    """The cells as (rows - centre) / spreads / unit, and those three."""
    n, p = rows.values.shape
    some = slice(None) if n <= SAMPLE_ROWS or scale else scattered(n, SAMPLE_ROWS)
    centre = medians(rows.values[some])
    if np.isnan(rows.values[some]).all(axis=0).any():
        centre = medians(rows.values)
    values = np.subtract(rows.values, centre, order="C")
    spreads = resistant_spreads(values) if scale else np.ones(p)
    spreads[spreads == 0] = 1.0
    absent = np.isnan(values)
    values[absent] = 0.0
    # The root mean square of the cells, with the largest few held down.
    sizes = np.abs(values[some] if values[some].any() else values) / spreads
    sizes = sizes[sizes > 0]
    median = float(np.median(sizes[:: len(sizes) // 9973 + 1])) if sizes.size else 1.0
    unit = median * (
        float(np.mean(np.minimum(sizes / median, 30) ** 2)) ** 0.5 if sizes.size else 1
    )
    values /= spreads * unit
    rounding = epsilon(rows.dtype) * (1 + np.abs(centre / spreads).max() / unit)
    return Cells(values, ~absent if absent.any() else None, float(rounding)), centre, spreads, unit


def _split(cells: Cells, penalty: float | None, noise: float | None) -> tuple[Split, str]:
    # Missing cells lighten the corrupt ones' side of the balance.
    penalty = penalty or (min(cells.values.shape) / cells.count) ** 0.5
    split = convex_split(cells, penalty, stop_at_noise=noise != 0)
    solver = f"principal component pursuit with penalty {penalty:.3g}, {split.steps} steps"
    if noise == 0 or (noise is None and split.converged and is_determined(cells, split)):
        return split, solver
    refitted = refitted_split(cells, split, noise)
    return refitted, f"{solver}, then {refitted.steps} of resistant refitting"


def _within_span(mean: Array, axes: Array, split: Split, unit: float, n_rows: int) -> Array:
    """The mean, less any part outside the axes' span that is mere error and would add a rank."""
    outside = mean - (axes @ mean) @ axes * bool(split.low_rank.rank)
    errors = outside / unit / (split.limit / CORRUPT) * n_rows**0.5
    return mean - outside if np.hypot.reduce(errors) <= 1.5 * len(mean) ** 0.5 else mean


def _corruption(rows: Array, low_rank: Array, limits: Array) -> Array:
    errors = rows - low_rank
    return np.where(np.abs(errors) > limits, errors, errors.dtype.type(0))
