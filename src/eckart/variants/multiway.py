"""What Tucker and PARAFAC share: a tensor with missing cells, and a model of its slices."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from eckart.numerics.arrays import FLOAT64, Array, precision_of, slices
from eckart.projection import open_scores
from eckart.result import Grid, Result, check_shapes
from eckart.sources.block import PART_VALUES, Block
from eckart.summary import component_names
from eckart.variants.tensors import (
    as_array,
    as_stack,
    check_finite,
    in_safe_units,
    require_copies,
    squared_norm,
)
from eckart.vocabulary import or_one_row

if TYPE_CHECKING:
    from eckart.present.plots.tensors import MultiwayPlots

INFINITY_CURE = "correct it, or set it to NaN if it was not observed"


class Observed(NamedTuple):
    """A tensor over `unit`, in float64, with zeros where it is `missing`: None for nowhere."""

    values: Array
    missing: Array | None
    total: float
    unit: float

    @property
    def n_missing(self) -> int:
        return 0 if self.missing is None else int(np.count_nonzero(self.missing))

    def roughly_filled(self) -> Array:
        """With the mean of the observed cells in the missing ones."""
        if self.missing is None:
            return self.values
        mean = self.values.sum() / (self.values.size - self.n_missing)
        return np.where(self.missing, mean, self.values)


def read_tensor(tensor: Any) -> Observed:
    values, missing = as_array(tensor, "tensor"), None
    if values.ndim < 2:
        raise ValueError(f"a tensor needs two or more axes, and this has the shape {values.shape}")
    require_copies(values, 1 if values.dtype == FLOAT64 and values.flags.c_contiguous else 2)
    values = np.ascontiguousarray(values, FLOAT64)
    total = squared_norm(values)
    if not np.isfinite(total):
        check_finite(values, INFINITY_CURE, allow_missing=True)
    if np.isnan(total):
        require_copies(values, 7)
        missing = np.isnan(values)
        _check_slices(missing)
        values = np.where(missing, 0.0, values)
        total = squared_norm(values)
    values, total, unit = in_safe_units(values, total)
    return Observed(values, missing, total, unit)


def _check_slices(missing: Array) -> None:
    for axis in range(missing.ndim):
        empty = missing.all(axis=tuple(a for a in range(missing.ndim) if a != axis))
        if empty.any():
            raise ValueError(
                f"index {empty.argmax()} of axis {axis} has no observed cell, "
                "so nothing can be said about it: leave it out"
            )


@dataclass(frozen=True, eq=False, repr=False)
class MultiwayModel(Result):
    """A tensor whose slices along the first axis, the samples, are sums of k components.

    Attributes:
        factors: a (size, rank) matrix for each axis.
        explained: (k,) the share of the observed cells' sum of squares that each component adds
            to those before it. Their sum is the fit.
        n_missing: the cells that were not observed.
    """

    factors: list[Array]
    explained: Array
    n_missing: int
    solver: str
    converged: bool

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "factors", read_only(self.factors))

    @property
    def components(self) -> Array:
        """(k, *shape[1:]) the patterns of unit size that a sample is made of."""
        raise NotImplementedError

    @property
    def scores(self) -> Array:
        """(shape[0], k) how much of each component the fitted samples hold."""
        raise NotImplementedError

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.factors))

    @property
    def cumulative(self) -> Array:
        return np.minimum(np.cumsum(self.explained), 1.0)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """C1, C2, ...: the headings of the scores."""
        return component_names(len(self.explained), "C")

    @property
    def plot(self) -> "MultiwayPlots":
        from eckart.present.plots.tensors import MultiwayPlots

        return MultiwayPlots(self)

    def to_array(self) -> Array:
        """The fitted tensor, with an estimate in each missing cell."""
        return self.inverse_transform(self.scores)

    def transform(self, samples: Any) -> Array:
        """(n, k) the scores that best fit the observed cells of new samples (n, *shape[1:])."""
        stack, single = as_stack(samples, self.shape[1:], "samples")
        check_finite(stack, INFINITY_CURE, allow_missing=True)
        patterns, inverse = self._patterns
        scores = np.empty((len(stack), len(patterns)), precision_of(stack.dtype))
        for part in slices(0, len(stack), max(PART_VALUES // len(inverse), 1)):
            rows = stack[part].reshape(-1, len(inverse))
            scores[part] = rows @ inverse
            for i in np.flatnonzero(np.isnan(scores[part, 0])):
                seen = ~np.isnan(rows[i])
                if seen.any():
                    scores[part][i] = np.linalg.lstsq(patterns.T[seen], rows[i, seen])[0]
        return scores[0] if single else scores

    @or_one_row
    def inverse_transform(self, scores: Any) -> Array:
        """(n, *shape[1:]) the samples that have these scores."""
        components = self.components

        def samples(block: Block) -> list[Array]:
            block.check_cells(allow_missing=True)
            return [np.tensordot(block.to_numpy(), components, 1)]

        parts = open_scores(scores, self.names).reduce(samples)
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def check_loaded(self) -> None:
        check_shapes((self.scores, (self.shape[0], *self.explained.shape)))

    @cached_property
    def _patterns(self) -> tuple[Array, Array]:
        patterns = self.components.reshape(len(self.explained), -1)
        return patterns, np.linalg.pinv(patterns)

    def _title(self, method: str) -> str:
        missing = f", {self.n_missing:,} cells missing" if self.n_missing else ""
        return (
            f"{method} of a {' x '.join(map(str, self.shape))} tensor (not centred{missing}): "
            f"fit {self.cumulative[-1]:.3%}"
        )

    def _grid(self, sizes: Array) -> Grid:
        cells = np.column_stack([sizes, self.explained, self.cumulative])
        headings, formats = ["weight", "share", "cumulative"], [".6g", ".3%", ".3%"]
        return Grid("Sum of squares", self.names, headings, cells, formats)


def read_only(factors: Any) -> list[Array]:
    for factor in factors:
        check_shapes((factor, factor.shape[:2]))
        factor.setflags(write=False)
    return list(factors)
