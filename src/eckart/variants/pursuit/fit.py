"""Principal component pursuit: PCA that resists, and repairs, corrupt cells."""

from dataclasses import replace
from typing import Any

import numpy as np

from eckart.arrays import Array, epsilon
from eckart.checks import (
    Missing,
    check_choice,
    check_not_negative,
    warn_unconverged,
)
from eckart.decompose import pca
from eckart.messages import Remark, argument
from eckart.numerics.algebra import orthonormal_rows
from eckart.numerics.signs import SignRule, oriented
from eckart.results.decomposition import spread_out
from eckart.sources.block import scattered
from eckart.sources.dense import Dense
from eckart.steps.divisors import Scale, divisors_by
from eckart.system.blas import single_threaded_blas
from eckart.variants.pursuit.low_rank import LowRank
from eckart.variants.pursuit.refitting import CORRUPT, refitted_split
from eckart.variants.pursuit.result import PursuitModel
from eckart.variants.pursuit.splitting import (
    Normalised,
    Separation,
    convex_split,
    corruption,
    is_determined,
)
from eckart.variants.robust.medians import medians, resistant_spreads
from eckart.variants.training import Training, refuse_weights

# The rough centre and unit come from no more rows than this.
SAMPLE_ROWS = 500
MOSTLY_NOISE = (
    "The matrix is not near one of low rank: {share:.0%} of its variance counts as noise, "
    "which the low-rank part leaves out."
)


def low_rank_plus_sparse(
    matrix: Any,
    *,
    penalty: float | None = None,
    noise: float | None = None,
    steps: Any = (),
    meta: Any = None,
    scale: Scale = False,
    weights: Any = None,
    missing: Missing = "fit",
    sign: SignRule = "max",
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
        steps: what is done to the rows first, as for `pca`.
        meta: a sample sheet with the columns that the step regress names, as for `pca`.
        scale: divide each column by a resistant estimate of its standard deviation.
            It may also be "pareto", or a divisor for each column.
        weights: refused, since each row counts once in the majority that the fit trusts.
        missing: "fit" the observed cells, "drop" incomplete rows, or "refuse" them.
        sign: "max" makes each component's largest entry positive, and "sum" its sum.

    Examples:
        >>> matrix = np.outer(np.arange(40.0), np.arange(1, 21))
        >>> matrix[5, 3] = 999  # It was 20.
        >>> model = eckart.low_rank_plus_sparse(matrix)
        >>> model.rank, round(model.low_rank[5, 3])
        (1, 20)
    """
    for name, value in (("penalty", penalty), ("noise", noise)):
        if value is not None:
            check_not_negative(name, value)
    if penalty == 0:
        raise ValueError(f"{argument('penalty')} cannot be 0, which makes every cell corrupt")
    check_choice("sign", sign, ("max", "sum"))
    refuse_weights(weights, "low_rank_plus_sparse")
    training = Training.of(matrix, missing, steps=steps, meta=meta, scale=scale)
    rows, used = training.rows, training.table.selection.active
    cells, centre, spreads, unit = _normalised(rows, training.scale)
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
    sparse = corruption(rows.values, low_rank, split.limit * unit * spreads)
    signal = np.square(inner.deviations / unit)
    unexplained = float(np.square(split.noise).sum()) * (1 - low.rank / len(mean))
    total = float(signal.sum()) + unexplained or 1.0
    components = inner.components @ axes
    std = np.sqrt(signal @ components**2 + split.noise**2) * unit * spreads
    model = replace(
        inner,
        **training.fields,
        components=oriented(components, sign).astype(rows.dtype),
        explained=signal / total,
        unexplained=unexplained / total,
        mean=mean + inner.mean @ axes * spreads,
        scale=spreads,
        std=np.where(cells.values.any(axis=0), std, 0.0),
        **training.scaling,
        solver=solver,
    )
    remarks = training.remarks(model.std)
    if model.unexplained > 0.5:
        remarks += (Remark("mostly-noise", MOSTLY_NOISE, share=model.unexplained),)
    return PursuitModel(
        model=model,
        low_rank=spread_out(low_rank.astype(rows.dtype, copy=False), used),
        sparse=spread_out(sparse.astype(rows.dtype, copy=False), used),
        noise=split.noise * unit * spreads,
        limit=split.limit * unit * spreads,
        solver=solver,
        converged=split.converged,
        fit_remarks=remarks,
    )


def _normalised(rows: Dense, scale: Scale) -> tuple[Normalised, Array, Array, float]:
    """The cells as (rows - centre) / spreads / unit, and those three."""
    n, p = rows.values.shape
    some = slice(None) if n <= SAMPLE_ROWS or scale is not False else scattered(n, SAMPLE_ROWS)
    centre = medians(rows.values[some])
    if np.isnan(rows.values[some]).all(axis=0).any():
        centre = medians(rows.values)
    values = np.subtract(rows.values, centre, order="C")
    spreads = resistant_spreads(values) if scale is not False else np.ones(p)
    spreads = divisors_by(scale, np.where(spreads > 0, spreads, 1.0))
    absent = np.isnan(values)
    values[absent] = 0.0
    # The root mean square of the cells, with the largest few held down.
    sizes = np.abs(values[some] if values[some].any() else values) / spreads
    sizes = sizes[sizes > 0]
    median = float(np.median(sizes[:: len(sizes) // 9973 + 1])) if sizes.size else 1.0
    unit = median * float(np.mean(np.minimum(sizes / median, 30) ** 2)) ** 0.5 if sizes.size else 1
    values /= spreads * unit
    rounding = epsilon(rows.dtype) * (1 + np.abs(centre / spreads).max() / unit)
    observed = ~absent if absent.any() else None
    return Normalised(values, observed, float(rounding)), centre, spreads, unit


def _split(cells: Normalised, penalty: float | None, noise: float | None) -> tuple[Separation, str]:
    # This is 1 / √max(n, p), raised to make up for the cells that are missing from |S|₁.
    penalty = penalty or (min(cells.values.shape) / cells.count) ** 0.5
    split = convex_split(cells, penalty, stop_at_noise=noise != 0)
    solver = f"principal component pursuit with penalty {penalty:.3g}, {split.steps} steps"
    if noise == 0 or (noise is None and split.converged and is_determined(cells, split)):
        return split, solver
    refitted = refitted_split(cells, split, noise)
    return refitted, f"{solver}, then {refitted.steps} of resistant refitting"


def _within_span(mean: Array, axes: Array, split: Separation, unit: float, n_rows: int) -> Array:
    """The mean, less any part outside the axes' span that is mere error and would add a rank."""
    outside = mean - (axes @ mean) @ axes if split.low_rank.rank else mean
    errors = outside / unit / (split.limit / CORRUPT) * n_rows**0.5
    return mean - outside if np.hypot.reduce(errors) <= 1.5 * len(mean) ** 0.5 else mean
