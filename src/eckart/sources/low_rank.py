"""Rows that are a sparse matrix plus a term of low rank, and are never made dense all at once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from eckart.arrays import FLOAT64, Array
from eckart.numerics.gram import Arithmetic, CrossProducts
from eckart.scatter import Moments, Spread
from eckart.sources.block import Block
from eckart.sources.dense import Dense
from eckart.sources.source import Centring, Costs, Method
from eckart.sources.sparse import QR_COLUMNS, Sparse

# For up to this many combinations of the rows, a dense product is quicker than a sparse one.
FEW_COMBINATIONS = 16


@dataclass(frozen=True, eq=False)
class Terms:
    """The matrix S + U V + c.

    It is the sparse matrix [S U] times [I; V], plus c, so the sparse kernels do all the work.

    Attributes:
        stored: (n, p + r) [S U], in CSR form.
        mixing: (r, p) V.
        constant: (p,) c.
    """

    stored: Any
    mixing: Array
    constant: Array

    @classmethod
    def stacked(cls, parts: Sequence["Terms"]) -> "Terms":
        """The rows of parts that have the same `mixing` and `constant`."""
        return replace(parts[0], stored=sparse.vstack([part.stored for part in parts], "csr"))

    @property
    def shape(self) -> tuple[int, int]:
        return self.stored.shape[0], len(self.constant)

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.stored.dtype

    def __getitem__(self, rows: slice | Array) -> "Terms":
        return replace(self, stored=self.stored[rows])


class LowRankSum(Block):
    """What clipping and regression make of sparse rows."""

    values: Terms

    def plus(
        self,
        *,
        entries: Any = None,
        factors: tuple[Any, Array] | None = None,
        constant: Array | float = 0.0,
    ) -> "LowRankSum":
        """With a sparse (n, p) matrix, the product of two factors, or a row added."""
        stored, mixing = self.values.stored, self.values.mixing
        if entries is not None:
            parts = entries.data, entries.indices, entries.indptr
            stored = stored + sparse.csr_array(parts, stored.shape)
        if factors is not None:
            stored = sparse.hstack([stored, factors[0].astype(self.dtype)], "csr")
            mixing = np.vstack([mixing, factors[1]])
        return self._with(Terms(stored, mixing, self.values.constant + constant))

    def times(self, factors: Array) -> "LowRankSum":
        """With each column multiplied."""
        stored, mixing, constant = self.values.stored, self.values.mixing, self.values.constant
        data = stored.data * np.append(factors, np.ones(len(mixing)))[stored.indices]
        parts = data.astype(self.dtype), stored.indices, stored.indptr
        stored = sparse.csr_array(parts, stored.shape)
        return self._with(Terms(stored, mixing * factors, constant * factors))

    def values_in(self, positions: Any) -> Terms:
        terms, p = self.values, self.n_columns
        stored = terms.stored[:, np.append(positions, np.arange(p, p + len(terms.mixing)))]
        return Terms(stored.sorted_indices(), terms.mixing[:, positions], terms.constant[positions])

    def to_numpy(self) -> Array:
        terms, p = self.values, self.n_columns
        both = terms.stored.toarray()
        rows = both[:, :p] + terms.constant.astype(self.dtype)
        if len(terms.mixing):
            rows += both[:, p:] @ terms.mixing.astype(self.dtype)
        return rows

    def costs(self) -> Costs:
        return self._inner.costs()._replace(row_gram=np.inf, dual_aspect_ratio=np.inf)

    def sample(self, count: int, width: int | None = None) -> Array:
        return super().sample(min(count, 8))

    def incomplete(self) -> Array:
        return self._inner.incomplete()

    def moments(self, method: Method) -> Moments:
        if method == "stable" and (self.n_columns > QR_COLUMNS or not self.costs().densifiable):
            method = "float64"
        return super().moments(method)

    def uncentred_squares(self, centring: Centring) -> float:
        rest = self._inner._rest(self._inner_centring(centring))[: self.n_columns]
        sizes = np.abs(rest) * self.weight**0.5 + self._low_rank_norms()
        return float(np.sum(centring.divided(sizes) ** 2))

    def project(self, matrix: Array, origin: Array, offset: Array | None = None) -> Array:
        centring = Centring(origin, np.zeros(self.n_columns) if offset is None else offset)
        origin, offset, _ = self._inner_centring(centring)
        return self._inner.project(self._lifted(matrix).astype(matrix.dtype), origin, offset)

    def product(self, vectors: Array, centring: Centring) -> Array:
        lifted = self._lifted(centring.divided(vectors).T).T.astype(vectors.dtype)
        image = self._inner.product(lifted, self._inner_centring(centring))
        return centring.divided(self._mixed(image))

    def combine_rows(self, coefficients: Array, centring: Centring) -> Array:
        combined = self._inner.combine_rows(coefficients, self._inner_centring(centring))
        return centring.divided(self._mixed(combined)).astype(coefficients.dtype, copy=False)

    def combined(self, coefficients: Any) -> Array:
        """coefficients @ rows in float64, for a sparse matrix of coefficients."""
        stored, sums = self.values.stored, coefficients.sum(axis=1)
        if coefficients.shape[0] <= FEW_COMBINATIONS:
            combined = (stored.T @ coefficients.T.toarray()).T
        else:
            combined = (coefficients @ stored).toarray()
        return self._mixed(combined) + np.outer(sums, self.values.constant)

    def row_gram(self, centring: Centring, arithmetic: Arithmetic) -> CrossProducts:
        return Dense(self.to_numpy()).row_gram(centring, arithmetic)

    def _kind_holding(self, values: Any) -> type[Block]:
        return LowRankSum if isinstance(values, Terms) else self._inner._kind_holding(values)

    def _with(self, terms: Terms) -> "LowRankSum":
        return self._as(LowRankSum, terms, self.columns)

    @cached_property
    def _inner(self) -> Sparse:
        return Sparse(self.values.stored, self.weights)

    def _inner_centring(self, centring: Centring) -> Centring:
        """The centre as a row of [S U]."""
        zeros = np.zeros(len(self.values.mixing))
        origin = centring.origin - self.values.constant
        return Centring(np.append(origin, zeros), np.append(centring.offset, zeros))

    def _lifted(self, matrix: Array) -> Array:
        """[I; V] @ matrix."""
        return np.vstack([matrix, self.values.mixing @ matrix])

    def _mixed(self, rows: Array) -> Array:
        """rows @ [I; V]."""
        p = self.n_columns
        return rows[..., :p] + rows[..., p:] @ self.values.mixing

    def _low_rank_norms(self) -> Array:
        """At least the norm of each column of U V, which is as much as can cancel there."""
        return np.sqrt(self._inner._shifted.squares[self.n_columns :]) @ np.abs(self.values.mixing)

    def _spread(self) -> Spread:
        spread, mixing, p = self._inner._spread(), self.values.mixing, self.n_columns
        squares = spread.squares[:p]
        if rank := len(mixing):
            centring = Centring(spread.origin, spread.offset)
            # The scatter of each column of U with each of [S U].
            scatter = self._inner.product(np.eye(rank, p + rank, p), centring)
            squares = squares + np.sum(mixing * (scatter[:, :p] + self._mixed(scatter)), axis=0)
        origin, offset = (
            self._mixed(spread.origin) + self.values.constant,
            self._mixed(spread.offset),
        )
        return Spread(self.n_rows, self.weight, origin, offset, np.maximum(squares, 0.0))

    def _cross_products(self, arithmetic: Arithmetic) -> tuple[Array, CrossProducts]:
        origin, found = self._inner._cross_products(arithmetic)
        if len(self.values.mixing):
            sums, gram, *_ = found
            found = CrossProducts(self._mixed(sums), self._mixed(self._mixed(gram).T), *found[2:])
        return self._mixed(origin) + self.values.constant, found

    def _gram_moments(self, arithmetic: Arithmetic) -> Moments:
        """The rounding is that of the terms, however little is left once they have cancelled."""
        moments = super()._gram_moments(arithmetic)
        norms = np.sqrt(self._inner._shifted.squares[: self.n_columns]) + self._low_rank_norms()
        assert moments.rounding is not None
        return replace(moments, rounding=moments.rounding._replace(squares=norms**2))

    def _peaks(self) -> Array:
        return np.max([part._peaks() for part in self._dense_parts()], axis=0)

    def _divided(self, unit: Array) -> Self:
        terms = replace(self.values, stored=self.values.stored.astype(FLOAT64))
        return type(self)(self._with(terms).times(1 / unit).values, self.weights, self.columns)


def as_low_rank_sum(block: Block) -> LowRankSum:
    """A sparse block, as one to which other terms can be added."""
    if isinstance(block, LowRankSum):
        return block
    terms = Terms(block.values, np.empty((0, block.n_columns)), np.zeros(block.n_columns))
    return block._as(LowRankSum, terms, block.columns)
