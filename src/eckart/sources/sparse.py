"""SciPy sparse matrices, centred and scaled implicitly."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from eckart.arrays import EPS64, FLOAT64, Array, precision_of, slices
from eckart.names import Names
from eckart.numerics import sparse_products
from eckart.numerics.gram import Arithmetic, CrossProducts
from eckart.numerics.sparse_indices import canonical_csr
from eckart.scatter import Moments, Spread
from eckart.sources.block import PART_VALUES, Block, scattered
from eckart.sources.dense import Dense
from eckart.sources.errors import check_shape, complex_data
from eckart.sources.source import Centring, Costs, Method

# Past this share of its sum of squares, a column's mean would cancel its digits.
MEAN_SHARE = 0.8
# float32 is summed in float64, so it can spare more: a mean of 10 deviations.
FLOAT32_MEAN_SHARE = 0.99
# Scores are not squared, so they lose little until a mean is 20 deviations. So many rows show that.
SCORED_MEAN_SHARE, SAMPLED_ROWS = 0.9975, 32
# Past this many columns, QR on dense rows takes thousands of times as long as a sparse Gram matrix.
QR_COLUMNS = 2048


class _Shifted(NamedTuple):
    """The matrix less `origin`, with its columns' sums and sums of squares."""

    matrix: Any
    origin: Array
    sums: Array
    squares: Array


class Sparse(Block):
    """A CSR matrix of floats without repeated entries."""

    @classmethod
    def of(cls, data: Any, columns: Names | None = None) -> Self:
        """From any of SciPy's formats, sharing its memory where that needs no change."""
        check_shape(data.shape)
        if data.dtype.kind == "c":
            raise complex_data()
        return cls(canonical_csr(data, precision_of(data.dtype)), None, columns)

    def _kind_holding(self, values: Any) -> type[Block]:
        return Dense if isinstance(values, np.ndarray) else Sparse

    def to_numpy(self) -> Array:
        return self.values.toarray()

    def costs(self) -> Costs:
        stored = float(self.values.nnz)
        in_rows = np.diff(self.values.indptr).astype(FLOAT64)
        # A scattered multiply-add takes as long as some 50 operations of a matrix product.
        gram = 50 * float(in_rows @ in_rows)
        row_gram = np.inf
        if self.n_rows < self.n_columns:
            in_columns = np.bincount(self.values.indices).astype(FLOAT64)
            row_gram = 50 * float(in_columns @ in_columns) + stored * (2000 + 20 * self.n_rows)
        # Shorter vectors repay transposing the matrix once they are a third as long.
        costs = Costs(0.0, gram, 16 * stored, row_gram, dual_aspect_ratio=3)
        return costs._replace(densifiable=self.n_columns <= self._dense_columns)

    @property
    def _dense_columns(self) -> int:
        """How many columns may be made dense, at a cost like that of a product."""
        return (32 * self.values.nnz + 2**19) // max(self.n_rows, 1)

    def sample(self, count: int, width: int | None = None) -> Array:
        return super().sample(min(count, 8))

    def incomplete(self) -> Array:
        entries = np.flatnonzero(np.isnan(self.values.data))
        rows = np.searchsorted(self.values.indptr, entries, "right") - 1
        return np.bincount(rows, minlength=self.n_rows) > 0

    def moments(self, method: Method) -> Moments:
        if method == "stable" and self.n_columns > min(QR_COLUMNS, self._dense_columns):
            method = "float64"
        return super().moments(method)

    def uncentred_squares(self, centring: Centring) -> float:
        return self.weight * float(np.sum(centring.divided(self._rest(centring)) ** 2))

    def project(self, matrix: Array, origin: Array, offset: Array | None = None) -> Array:
        offset = np.zeros(self.n_columns) if offset is None else offset
        if "_shifted" not in vars(self) and self._scores_need_no_shift():
            values, rest = self.values, origin + offset
        else:
            values, rest = self._shifted.matrix, self._rest(Centring(origin, offset))
        # Unlike a product in BLAS, einsum wakes no threads.
        return sparse_products.project(values, matrix, np.einsum("i,ij->j", rest, matrix))

    def _scores_need_no_shift(self) -> bool:
        """Whether a sample of many rows shows it, which saves a pass and perhaps a copy."""
        if self.n_rows < 16 * SAMPLED_ROWS:
            return False
        sample = self.values[scattered(self.n_rows, SAMPLED_ROWS)]
        with np.errstate(all="ignore"):
            sums, squares = sparse_products.column_sums(sample)
            return bool((sums / SAMPLED_ROWS * sums <= SCORED_MEAN_SHARE * squares).all())

    def _scores(self, matrix: Array, centring: Centring) -> Iterator[Block]:
        if self.n_rows * matrix.shape[1] > 2 * self.values.nnz:
            return super()._scores(matrix, centring)
        # Cutting out rows would copy more than the scores take.
        return iter([Dense(self.project(matrix, centring.origin, centring.offset), self.weights)])

    def product(self, vectors: Array, centring: Centring) -> Array:
        matrix = np.ascontiguousarray(centring.divided(vectors).T, vectors.dtype)
        rest, shifted = self._rest(centring), self._shifted
        offsets = rest @ matrix
        image = sparse_products.scatter_product(shifted.matrix, matrix, offsets, self.weights).T
        # Zero for the whole data, but not for one block of it.
        imbalance = shifted.sums - self.weight * rest
        if np.abs(imbalance).max() > 1e-12 * np.abs(shifted.sums).max():
            image -= np.outer(imbalance @ matrix, rest)
        return centring.divided(image)

    def residual_squares(self, vectors: Array, centring: Centring) -> float:
        if self.n_columns <= self._dense_columns:
            return super().residual_squares(vectors, centring)
        spread, weights = self._spread(), 1.0 if self.weights is None else self.weights[:, None]
        away = (spread.origin - centring.origin) + (spread.offset - centring.offset)
        squares = centring.divided(centring.divided(spread.squares + self.weight * away**2))
        scores = self.project(centring.divided(vectors).T, centring.origin, centring.offset)
        # For each column z, fitted by Sv: |z|² - 2 zᵀSv + |Sv|².
        fitted = np.vecdot(vectors.T @ (scores.T @ (weights * scores)), vectors.T)
        left = squares - 2 * np.vecdot(self.product(vectors, centring).T, vectors.T) + fitted
        rounding = 64 * _roundoff(self.n_rows) * np.maximum(squares, fitted)
        # That cancels where the vectors explain a column, so the largest of those are made dense.
        cancelled = np.flatnonzero(left < 1e6 * rounding)
        cancelled = cancelled[np.argsort(-rounding[cancelled])[: self._dense_columns // 4 + 1]]
        left = np.maximum(left, rounding)
        for run in slices(0, len(cancelled), PART_VALUES // self.n_rows + 1):
            chosen = cancelled[run]
            part = self.values[:, chosen].toarray() - centring.origin[chosen]
            part -= centring.offset[chosen]
            part /= 1 if centring.divisor is None else centring.divisor[chosen]
            left[chosen] = np.sum(weights * (part - scores @ vectors[:, chosen]) ** 2, axis=0)
        return float(left.sum())

    def row_gram(self, centring: Centring, arithmetic: Arithmetic) -> CrossProducts:
        factors, along = self._row_terms(centring)
        gram = sparse_products.sparse_gram(self._by_column, factors)
        gram -= along + along[:, None]
        roundoff = 4 * _roundoff(self.n_columns)
        return CrossProducts(np.zeros(self.n_rows), gram, roundoff, None, "float64, sparse")

    def row_product(self, centring: Centring) -> Callable[[Array], Array]:
        factors, along = self._row_terms(centring)

        def product(vectors: Array) -> Array:
            offsets = np.zeros(len(vectors))
            image = sparse_products.scatter_product(self._by_column, vectors.T, offsets, factors).T
            sums = vectors.sum(axis=1, dtype=FLOAT64)
            return image - np.outer(sums, along) - (vectors @ along)[:, None]

        return product

    def combine_rows(self, coefficients: Array, centring: Centring) -> Array:
        matrix = np.ascontiguousarray(coefficients.T)
        combined = sparse_products.project(self._by_column, matrix, np.zeros(len(coefficients))).T
        combined -= np.outer(coefficients.sum(axis=1, dtype=FLOAT64), self._rest(centring))
        return centring.divided(combined)

    def _row_terms(self, centring: Centring) -> tuple[Array | None, Array]:
        """f and a such that ZZᵀ = X diag(f) Xᵀ - a1ᵀ - 1aᵀ."""
        rest = self._rest(centring)
        scaled = centring.divided(centring.divided(rest))
        return centring.column_weights, self._shifted.matrix @ scaled - rest @ scaled / 2

    @cached_property
    def _by_column(self) -> Any:
        return self._shifted.matrix.T.tocsr()

    @cached_property
    def _shifted(self) -> _Shifted:
        """Shift the columns that lie far from zero: being nearly full, they gain few entries."""
        matrix, origin = self.values, np.zeros(self.n_columns)
        with np.errstate(all="ignore"):
            sums, squares = sparse_products.column_sums(matrix, self.weights)
            share = MEAN_SHARE if self.dtype == FLOAT64 else FLOAT32_MEAN_SHARE
            far = np.flatnonzero(sums / self.weight * sums > share * squares)
            if far.size and np.isfinite(squares).all():
                full = Dense(matrix[:, far].toarray(), self.weights)
                origin[far] = full._origin()
                starts = far.size * np.arange(self.n_rows + 1)
                shifts = np.tile(origin[far], self.n_rows)
                columns = np.tile(far, self.n_rows)
                # The difference is in float64, since float32 would round it.
                matrix = matrix - sparse.csr_array((shifts, columns, starts), matrix.shape)
                sums, squares = sparse_products.column_sums(matrix, self.weights)
        return _Shifted(matrix, origin, sums, squares)

    def _rest(self, centring: Centring) -> Array:
        """The part of the centre that is left to subtract implicitly."""
        return (centring.origin - self._shifted.origin) + centring.offset

    def _spread(self) -> Spread:
        return Spread.of_sums(self.n_rows, self.weight, *self._shifted[1:])

    def _cross_products(self, arithmetic: Arithmetic) -> tuple[Array, CrossProducts]:
        matrix, origin, sums, _ = self._shifted
        gram = sparse_products.sparse_gram(matrix, self.weights)
        return origin, CrossProducts(sums, gram, _roundoff(self.n_rows), None, "float64, sparse")

    def _peaks(self) -> Array:
        peaks = np.zeros(self.n_columns, self.dtype)
        with np.errstate(invalid="ignore"):
            np.maximum.at(peaks, self.values.indices, np.abs(self.values.data))
        return peaks.astype(FLOAT64)

    def _divided(self, unit: Array) -> Self:
        matrix = self.values.astype(FLOAT64)
        matrix.data /= unit[matrix.indices]
        return type(self)(matrix, self.weights, self.columns)


def _roundoff(n_terms: int) -> float:
    """Sparse sums run over all their terms at once, where dense ones start anew every 512."""
    return EPS64 / 2 * max(1.0, n_terms / 512)
