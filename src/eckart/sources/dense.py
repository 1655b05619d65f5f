"""NumPy arrays: any type and layout, never changed, and never copied whole if they are tall."""

import itertools
from collections.abc import Callable
from functools import reduce
from operator import add
from typing import Any, Self, TypeAlias

import numpy as np

from eckart.numerics.algebra import triangular_factor
from eckart.numerics.arrays import FLOAT32, FLOAT64, Array, precision_of, slices
from eckart.numerics.dense_products import (
    PACKED_ROW_BYTES,
    column_sums,
    lies_by_column,
    scatter_product,
    shifted_runs,
)
from eckart.numerics.gram import Arithmetic, CrossProducts, cross_products
from eckart.numerics.memory import fits
from eckart.numerics.threads import map_ranges
from eckart.sources.block import Block
from eckart.sources.source import Centring, Costs, RowMap
from eckart.summary import Moments, Names, Spread

Dress: TypeAlias = Callable[[Array, Names | None], Any]

# Rows enough to put an origin well within a standard deviation of the mean.
ORIGIN_ROWS = 32
# Data with this many rows for each column is tall, and is never copied whole.
TALL = 10


def recentred(image: Array, vectors: Array, sums: Array, rest: Array, weight: float) -> Array:
    """From vectors @ XᵀWX, and the weighted sum of X's rows, to the same for X - rest."""
    return image - (vectors @ np.array([sums - weight * rest, rest]).T) @ np.array([rest, sums])


def undressed(values: Array, names: Names | None) -> Array:
    return values


class Dense(Block):
    """A 2-D array of numbers.

    Attributes:
        labels: the row labels, where the data came with any.
        dress: puts an array with the same rows into the kind of container that the data came in.
    """

    def __init__(
        self,
        values: Array,
        weights: Array | None = None,
        columns: Names | None = None,
        labels: Any = None,
        dress: Dress = undressed,
    ) -> None:
        self.values, self.weights = values, weights
        self.columns, self.labels, self.dress = columns, labels, dress
        self.n_rows, self.n_columns = values.shape
        self.dtype = precision_of(values.dtype)

    def take(self, rows: slice | Array) -> Self:
        weights = None if self.weights is None else self.weights[rows]
        labels = None if self.labels is None else self.labels[rows]
        return type(self)(self.values[rows], weights, self.columns, labels)

    def to_numpy(self) -> Array:
        return self.values

    def map_rows(self, work: RowMap, names: Names | None) -> Any:
        return self.dress(work(self), names)

    def costs(self) -> Costs:
        _, gram, product, *_ = Costs.dense(self.n_rows, self.n_columns)
        if self.n_rows >= TALL * self.n_columns:
            # Without a copy, each pass converts the rows again, and reads them as they lie.
            product *= 1.5 ** ((self.values.dtype != FLOAT32) + lies_by_column(self.values))
        share = 0.25 if self.values.itemsize == 1 else 1.0  # bytes multiply exactly in int16
        return Costs(0.0, share * gram, product, (share * self.n_rows + 150) * self.values.size)

    def incomplete(self) -> Array:
        masks = [np.isnan(part.values).any(axis=1) for part in self.parts(self.n_columns)]
        return np.concatenate([np.zeros(0, bool), *masks])

    def project(self, matrix: Array, origin: Array, offset: Array | None = None) -> Array:
        dtype = matrix.dtype
        if self.values.size <= 4096:
            centred = self.values - origin if offset is None else self.values - origin - offset
            return centred.astype(dtype, copy=False) @ matrix
        shift, rest = self._split(origin, offset, dtype)
        if self.values.dtype == dtype and self._lies_near(origin):
            shift, rest = 0 * shift, rest + shift
        bias = (rest @ matrix).astype(dtype) if rest.any() else None
        matrix = np.ascontiguousarray(matrix)
        scores = np.empty((self.n_rows, matrix.shape[1]), dtype)

        def fill(share: slice) -> None:
            for rows, run in shifted_runs(self.values, share, shift, dtype, least=512):
                np.matmul(run, matrix, out=scores[rows])
                if bias is not None:
                    scores[rows] -= bias

        self._each_share(fill)
        return scores

    def uncentred_squares(self, centring: Centring) -> float:
        return self.weight * float(np.sum(centring.divided(centring.offset) ** 2))

    def product(self, vectors: Array, centring: Centring) -> Array:
        shift, rest = self._split(centring.origin, centring.offset, vectors.dtype)
        vectors = centring.divided(vectors).astype(vectors.dtype, copy=False)
        sums, image = scatter_product(self.values, shift, vectors, self.weights)
        return centring.divided(recentred(image, vectors, sums, rest, self.weight))

    def score_moments(self, vectors: Array, centring: Centring) -> Moments:
        def summarise(share: slice) -> Moments:
            return Block.score_moments(self.take(share), vectors, centring)

        return reduce(add, self._each_share(summarise))

    def leftover(self, vectors: Array, centring: Centring) -> float:
        def measure(share: slice) -> float:
            total = 0.0
            for rows, run in shifted_runs(self.values, share, centring.origin, FLOAT64, least=128):
                centred = centring.divided(run - centring.offset)
                centred -= (centred @ vectors.T) @ vectors
                total += self._weights_of(rows) @ np.einsum("ij,ij->i", centred, centred)
            return total

        return sum(self._each_share(measure))

    def prepared(self, centring: Centring, dtype: np.dtype[Any]) -> tuple[Self, Centring]:
        unscaled = centring.divisor is None
        ready = unscaled and self.values.dtype == dtype and not centring.origin.any()
        # Bytes are quick to convert on the way, and a copy would be four times their size.
        small = unscaled and self.values.itemsize == 1 and not lies_by_column(self.values)
        tall = self.n_rows >= TALL * self.n_columns
        if ready or small or tall or not fits(2 * self.values.size * dtype.itemsize):
            return self, centring
        copy, rest = self._shifted_copy(centring, dtype)
        return type(self)(copy, self.weights), Centring(np.zeros(self.n_columns), rest)

    def row_gram(self, centring: Centring, arithmetic: Arithmetic) -> CrossProducts:
        values = self.values
        if values.itemsize == 1 and centring.divisor is None:
            values = np.subtract(values, np.rint(centring.origin).astype(np.int16), dtype=np.int16)
        elif centring.origin.any() or centring.divisor is not None:
            values = self._shifted_copy(centring, FLOAT64 if arithmetic == "float64" else FLOAT32)[
                0
            ]
        return cross_products(values.T, np.zeros(self.n_rows), arithmetic)

    def combine_rows(self, coefficients: Array, centring: Centring) -> Array:
        dtype = coefficients.dtype
        shift, rest = self._split(centring.origin, centring.offset, dtype)
        sums = coefficients.sum(axis=1, dtype=FLOAT64)
        combined = np.empty((len(coefficients), self.n_columns), dtype)

        def fill(share: slice) -> None:
            for columns in slices(share.start, share.stop, 1024):
                run = self.values[:, columns]
                run = run - shift[columns] if shift.any() else run
                np.matmul(coefficients, run.astype(dtype, copy=False), out=combined[:, columns])

        map_ranges(fill, self.n_columns, self.n_rows)
        if np.abs(sums).max() > 1e-12:
            combined -= np.outer(sums, rest)
        return centring.divided(combined)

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
            for rows, run in shifted_runs(
                self.values, share, spread.origin, FLOAT64, least=8 * self.n_columns
            ):
                centred = (run - spread.offset) * np.sqrt(self._weights_of(rows))[:, None]
                root = np.vstack([root, centred])
                if len(root) > self.n_columns:
                    root = triangular_factor(root)
            return root

        roots = tuple(self._each_share(factor))
        return Moments(spread, roots=roots, columns=self.columns, dtype=self.dtype)

    def _origin(self) -> Array:
        """A point near the mean that the data's own type can hold, exact for a constant column."""
        values, weights = self.values, self.weights
        if weights is None and self.n_rows > 4 * ORIGIN_ROWS:
            values = values[:: self.n_rows // ORIGIN_ROWS | 1]
        elif weights is not None and self.n_rows > ORIGIN_ROWS:
            reached = np.cumsum(weights)
            marks = (np.arange(ORIGIN_ROWS) + 0.5) * (reached[-1] / ORIGIN_ROWS)
            values, weights = values[np.searchsorted(reached, marks)], None
        first = values[0 if weights is None else weights.argmax()].astype(FLOAT64)
        if weights is None:
            origin = first + np.add.reduce(values - first) / len(values)
        else:
            origin = first + weights @ (values - first) / weights.sum()
        if values.dtype.kind != "f":
            return np.rint(origin)
        return origin if self.dtype == FLOAT64 else origin.astype(FLOAT32).astype(FLOAT64)

    def _lies_near(self, origin: Array) -> bool:
        """Whether the origin is so small that subtracting it after a product loses few digits."""
        rows = self.values[:: self.n_rows // 16 + 1]
        reach = 4 if self.dtype == FLOAT32 else 64
        return self.n_rows > 256 and bool(
            (abs(origin) <= reach * abs(rows - origin).mean(axis=0)).all()
        )

    def _split(
        self, origin: Array, offset: Array | None, dtype: np.dtype[Any]
    ) -> tuple[Array, Array]:
        """The part of a centre that is subtracted from the rows themselves, and the rest."""
        shift = origin.astype(np.promote_types(self.dtype, dtype))
        rest = np.subtract(origin, shift, dtype=FLOAT64)
        return shift, rest if offset is None else rest + offset

    def _shifted_copy(self, centring: Centring, dtype: np.dtype[Any]) -> tuple[Array, Array]:
        """Z in `dtype`, but for a small offset, which is returned beside it."""
        shift, rest = self._split(centring.origin, centring.offset, dtype)
        factor = None if centring.divisor is None else (1 / centring.divisor).astype(dtype)
        # Lanczos's kernel reads short rows, so it pays to turn those round, a tile at a time.
        short = self.n_columns <= min(PACKED_ROW_BYTES // dtype.itemsize, 3 * self.n_rows)
        turned = short and lies_by_column(self.values)
        copy = np.empty_like(self.values, dtype, order="C" if turned else "K")

        def fill(share: slice) -> None:
            if turned:
                for tile in itertools.product(
                    slices(share.start, share.stop, 512), slices(0, self.n_columns, 128)
                ):
                    copy[tile] = self.values[tile] - shift[tile[1]]
            else:
                np.subtract(self.values[share], shift, out=copy[share])
            if factor is not None:
                copy[share] *= factor

        self._each_share(fill)
        return copy, centring.divided(rest)

    def _each_share(self, work: Callable[[slice], Any]) -> list[Any]:
        return map_ranges(work, self.n_rows, self.n_columns)

    def _weights_of(self, rows: slice) -> Array:
        return np.ones(rows.stop - rows.start) if self.weights is None else self.weights[rows]

    def _peaks(self) -> Array:
        ends = self.values.max(axis=0), self.values.min(axis=0)
        return np.abs(np.array(ends, FLOAT64)).max(axis=0)

    def _divided(self, unit: Array) -> Self:
        return type(self)(self.values / unit, self.weights, self.columns)

    def _with_weights(self, weights: Array) -> Self:
        return type(self)(self.values, weights, self.columns, self.labels, self.dress)
