"""NumPy arrays: any type and layout, never changed, and never copied whole if they are tall."""

from collections.abc import Callable
from functools import reduce
from operator import add
from typing import Any, Self

import numpy as np

from eckart.arrays import CACHED_VALUES, FLOAT32, FLOAT64, Array, epsilon, slices
from eckart.numerics.algebra import subtract_product, triangular_factor
from eckart.numerics.dense_products import column_sums, project, scatter_product
from eckart.numerics.gram import Arithmetic, CrossProducts, cross_products
from eckart.numerics.integers import exact_difference, large_origin
from eckart.scatter import Moments, Spread
from eckart.sources.block import Block, scattered
from eckart.sources.source import Centring, Costs
from eckart.system.blas import single_threaded_blas
from eckart.system.memory import fits
from eckart.system.threads import map_ranges

# The mean of so many rows, or of 8 in short data, is well within a deviation of the true mean.
ORIGIN_ROWS = 32
# Data with this many rows for each column is tall, and is never copied whole.
TALL = 10
# Reading and packing a value takes as long as this many operations.
PACKING = 40
# Past this size data comes from main memory, and a copy in float32 is repaid in so many passes.
CACHED_BYTES, COPYING_PASSES = 2**25, 8


def recentred(image: Array, vectors: Array, sums: Array, rest: Array, weight: float) -> Array:
    """From vectors @ XᵀWX, and the weighted sum of X's rows, to the same for X - rest."""
    return image - (vectors @ np.array([sums - weight * rest, rest]).T) @ np.array([rest, sums])


class Dense(Block):
    """A 2-D array of numbers."""

    values: Array

    def _kind_holding(self, values: Any) -> type[Block]:
        return Dense

    def to_numpy(self) -> Array:
        return self.values

    def integer_origin(self) -> Array | None:
        is_wide = self.values.dtype.kind in "iu" and self.values.itemsize == 8
        return large_origin(self.values) if is_wide else None

    def less(self, origin: Array) -> Block:
        if self.values.dtype.kind not in "iu" or self.values.itemsize < 8:
            return super().less(origin)
        return self.with_values(exact_difference(self.values, origin), self.columns)

    def costs(self) -> Costs:
        _, gram, product, *_ = Costs.dense(self.n_rows, self.n_columns)
        share = 0.25 if self.values.itemsize == 1 else 1.0  # bytes multiply exactly in int16
        packing = PACKING * self.values.size
        # The rows' Gram matrix needs a pass before it, for the means, and one after.
        row_gram = share * self.n_rows * self.values.size + 3 * packing
        gram = share * gram + packing
        return Costs(0.0, gram, product, row_gram, dual_aspect_ratio=1.2, least_block=8)

    def check_cells(self, *, allow_missing: bool = False) -> None:
        if self.values.dtype.kind == "f" and not all(self._each_share(self._is_finite)):
            super().check_cells(allow_missing=allow_missing)

    def _is_finite(self, rows: slice) -> bool:
        runs = self._runs(rows, least=8 * CACHED_VALUES // self.n_columns + 64)
        return all(np.isfinite(self.values[run]).all() for run in runs)

    def incomplete(self) -> Array:
        masks = [np.isnan(part.values).any(axis=1) for part in self.parts(self.n_columns)]
        return np.concatenate([np.zeros(0, bool), *masks])

    def project(self, matrix: Array, origin: Array, offset: Array | None = None) -> Array:
        if self.values.size <= 4096:
            centred = self.values - origin if offset is None else self.values - origin - offset
            return centred.astype(matrix.dtype, copy=False) @ matrix
        shift, rest = self._split(origin, offset, matrix.dtype)
        # Unlike a product in BLAS, einsum wakes no threads.
        return project(self.values, shift, matrix, np.einsum("i,ij->j", rest, matrix))

    def expand(self, matrix: Array, mean: Array) -> Array:
        if self.n_rows * len(mean) <= 4096:
            return super().expand(matrix, mean)
        return project(self.values, np.zeros(self.n_columns, matrix.dtype), matrix, -mean)

    def uncentred_squares(self, centring: Centring) -> float:
        return self.weight * float(np.sum(centring.divided(centring.offset) ** 2))

    def product(self, vectors: Array, centring: Centring) -> Array:
        shift, rest = self._split(centring.origin, centring.offset, vectors.dtype)
        vectors = centring.divided(vectors).astype(vectors.dtype, copy=False)
        sums, image = scatter_product(self.values, shift, vectors, self.weights)
        return centring.divided(recentred(image, vectors, sums, rest, self.weight))

    def sample(self, count: int, width: int | None = None) -> Array:
        if width is None or width >= self.n_columns or count >= self.n_rows:
            return super().sample(count)
        places = scattered(self.n_rows, count)[:, None], scattered(self.n_columns, width)
        return self.values[places].astype(FLOAT64)

    def score_moments(self, vectors: Array, centring: Centring) -> Moments:
        def summarise(share: slice) -> Moments:
            return Block.score_moments(self.take(share), vectors, centring)

        return reduce(add, self._each_share(summarise))

    def residual_squares(self, vectors: Array, centring: Centring) -> float:
        def measure(share: slice) -> float:
            total = 0.0
            for rows in self._runs(share, least=128):
                centred = centring.divided(self.values[rows] - centring.origin - centring.offset)
                centred -= (centred @ vectors.T) @ vectors
                total += self._weights_of(rows) @ np.einsum("ij,ij->i", centred, centred)
            return total

        return sum(self._each_share(measure))

    def prepared(
        self, centring: Centring, dtype: np.dtype[Any], passes: float
    ) -> tuple[Self, Centring]:
        narrower = dtype.itemsize < self.values.itemsize and self.values.nbytes > CACHED_BYTES
        tall = self.n_rows >= TALL * self.n_columns
        if not narrower or tall or passes < COPYING_PASSES or not fits(self.values.nbytes):
            return super().prepared(centring, dtype, passes)
        shift, rest = self._split(centring.origin, centring.offset, dtype)
        copy = np.empty_like(self.values, dtype)
        self._each_share(lambda share: np.subtract(self.values[share], shift, out=copy[share]))
        return type(self)(copy, self.weights), Centring(0 * rest, rest, centring.divisor)

    def row_gram(self, centring: Centring, arithmetic: Arithmetic) -> CrossProducts:
        shift, weights = centring.origin[:, None], centring.column_weights
        return cross_products(self.values.T, shift, arithmetic, weights)

    def row_product(self, centring: Centring) -> Callable[[Array], Array]:
        weights = centring.column_weights

        def product(vectors: Array) -> Array:
            shift, rest = self._split(centring.origin, centring.offset, vectors.dtype)
            # The rest of the centre is the mean of the shifted rows, which a projection removes.
            shares = self._weights_of(slice(0, self.n_rows)) / (
                self.weight if rest.any() else np.inf
            )
            balanced = vectors - np.outer(vectors.sum(axis=1, dtype=FLOAT64), shares)
            balanced = balanced.astype(vectors.dtype)
            image = scatter_product(self.values.T, shift[:, None], balanced, weights)[1]
            return image - (image @ shares)[:, None]

        return product

    def combine_rows(self, coefficients: Array, centring: Centring) -> Array:
        dtype = coefficients.dtype
        shift, rest = self._split(centring.origin, centring.offset, dtype)
        sums = coefficients.sum(axis=1, dtype=FLOAT64)
        combined = project(self.values.T, shift[:, None], coefficients.T, 0 * sums, "F").T
        # Sums that are only the coefficients' rounding add no more error than the product has.
        rounding = max(1e-12, epsilon(dtype) * self.n_rows**0.5)
        if np.abs(sums).max() > rounding * np.abs(coefficients).max():
            subtract_product(combined, sums[:, None], rest[None])
        if centring.divisor is not None:
            combined /= centring.divisor
        return combined

    def _spread(self) -> Spread:
        origin = self._origin()
        sums, squares = column_sums(self.values, origin, self.weights)
        return Spread.of_sums(self.n_rows, self.weight, origin, sums, squares)

    def _cross_products(self, arithmetic: Arithmetic) -> tuple[Array, CrossProducts]:
        origin = self._origin()
        return origin, cross_products(self.values, origin, arithmetic, self.weights)

    def _qr_moments(self) -> Moments:
        spread = self._spread()

        def factor(share: slice) -> Array:
            root = np.empty((0, self.n_columns))
            for rows in self._runs(share, least=8 * self.n_columns):
                centred = self.values[rows] - spread.origin - spread.offset
                centred *= np.sqrt(self._weights_of(rows))[:, None]
                root = np.vstack([root, centred])
                if len(root) > self.n_columns:
                    root = triangular_factor(root)
            return root

        with single_threaded_blas(4 * self.values.size * self.n_columns):
            roots = tuple(self._each_share(factor))
        return Moments(spread, roots=roots, columns=self.columns, dtype=self.dtype)

    def _origin(self) -> Array:
        """A point near the mean that the data's own type can hold, exact for a constant column."""
        values, weights = self.values, self.weights
        if weights is None:
            values = values[:: self.n_rows // min(max(self.n_rows // 32, 8), ORIGIN_ROWS) | 1]
        elif self.n_rows > ORIGIN_ROWS:
            reached = np.cumsum(weights)
            marks = (np.arange(ORIGIN_ROWS) + 0.5) * (reached[-1] / ORIGIN_ROWS)
            values, weights = values[np.searchsorted(reached, marks)], None
        first = values[0 if weights is None else weights.argmax()].astype(FLOAT64)
        if weights is None:
            origin = first + np.add.reduce(np.subtract(values, first, order="C")) / len(values)
        else:
            origin = first + weights @ (values - first) / weights.sum()
        if values.dtype.kind != "f":
            return np.rint(origin)
        return origin if self.dtype == FLOAT64 else origin.astype(FLOAT32).astype(FLOAT64)

    def _split(
        self, origin: Array, offset: Array | None, dtype: np.dtype[Any]
    ) -> tuple[Array, Array]:
        """The part of a centre that is subtracted from the rows themselves, and the rest."""
        shift = origin.astype(np.promote_types(self.dtype, dtype))
        rest = np.subtract(origin, shift, dtype=FLOAT64)
        return shift, rest if offset is None else rest + offset

    def _each_share(self, work: Callable[[slice], Any]) -> list[Any]:
        return map_ranges(work, self.n_rows, self.n_columns)

    def _runs(self, share: slice, least: int) -> list[slice]:
        """Runs of rows that stay in cache, if as few as `least` do."""
        return slices(share.start, share.stop, max(CACHED_VALUES // self.n_columns, least))

    def _weights_of(self, rows: slice) -> Array:
        return np.ones(rows.stop - rows.start) if self.weights is None else self.weights[rows]

    def _peaks(self) -> Array:
        ends = self.values.max(axis=0), self.values.min(axis=0)
        return np.abs(np.array(ends, FLOAT64)).max(axis=0)

    def _divided(self, unit: Array) -> Self:
        return type(self)(self.values / unit, self.weights, self.columns)


class RoundedIntegers(Dense):
    """Floats, of which some columns were large integers.

    Attributes:
        lost: (n, p) what rounding took from each value.
    """

    lost: Array | None = None

    @classmethod
    def of(cls, block: Block, lost: Array | None) -> Self:
        rounded = cls(block.values, block.weights, block.columns, block.labels, block.wrap_output)
        rounded.lost, rounded.covariates = lost, block.covariates
        return rounded

    def integer_origin(self) -> Array | None:
        return super().integer_origin() if self.lost is None else large_origin(self.values)

    def less(self, origin: Array) -> Block:
        if self.lost is None:
            return super().less(origin)
        return self.with_values(self.values - origin + self.lost, self.columns)

    def take(self, rows: slice | Array, values: Any = None) -> Self:
        return self.of(super().take(rows, values), None if self.lost is None else self.lost[rows])

    def select(self, positions: Any) -> Block:
        lost = None if self.lost is None else self.lost[:, positions]
        return self.of(super().select(positions), lost)

    def weighted(self, weights: Array) -> Self:
        block = super().weighted(weights)
        return self.of(block, None if self.lost is None else self.lost[weights > 0])
