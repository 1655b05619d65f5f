"""What every kind of in-memory data shares."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import reduce
from operator import add
from typing import Any, Self, TypeAlias, TypeVar

import numpy as np

from eckart.arrays import FLOAT64, Array, precision_of, slices
from eckart.checks import wrong_weight_count
from eckart.labels import RowLabels
from eckart.names import Names
from eckart.numerics.algebra import subtract_product
from eckart.numerics.gram import Arithmetic, CrossProducts
from eckart.numerics.rounding import Rounding
from eckart.scatter import Moments, Spread, keeps_small_eigenvalues
from eckart.sources.errors import BadCellError, MissingCellError, no_rows
from eckart.sources.source import Centring, Method, RowMap, Source, T

Scatter = TypeVar("Scatter", Spread, Moments)
Kind = TypeVar("Kind", bound="Block")
OutputWrapper: TypeAlias = Callable[[Any, Names | None], Any]

# The most values in a part that is copied or made dense: 16 MB of float64.
PART_VALUES = 2**21
# Sums of squares are safe from overflow and underflow between these and their reciprocals.
SAFE_SQUARES = 1e200
SAFE_FLOAT32_SQUARES = 1e24


def as_array(values: Array, names: Names | None) -> Array:
    return values


class Block(Source):
    """Rows in memory, with optional weights.

    A kind of block supplies the arithmetic on finite numbers of ordinary size. This class finds
    the cells and the magnitudes that are not, from their trace in the sums, so that good data
    pays for no pass of checks.

    Attributes:
        values: the numbers, in the block's own kind of array.
        labels: the row labels, where the data came with any.
        wrap_output: wraps a result in the input's container type, with its row labels.
        covariates: the cells that the step regress needs beside the rows, by their columns' names.
    """

    n_rows: int
    covariates: Mapping[str, Array] = {}

    def __init__(
        self,
        values: Any,
        weights: Array | None = None,
        columns: Names | None = None,
        labels: RowLabels | None = None,
        wrap_output: OutputWrapper = as_array,
    ) -> None:
        self.values, self.weights, self.columns = values, weights, columns
        self.labels, self.has_labels, self.wrap_output = labels, labels is not None, wrap_output
        self.n_rows, self.n_columns = values.shape
        self.dtype = self._precision()

    def _precision(self) -> np.dtype[Any]:
        return precision_of(self.values.dtype)

    def take(self, rows: slice | Array, values: Any = None) -> Self:
        """Some of the rows, with their weights and labels. Their `values` may be at hand."""
        weights = None if self.weights is None else self.weights[rows]
        labels = None if self.labels is None else self.labels[rows]
        values = self._values_at(rows) if values is None else values
        taken = type(self)(values, weights, self.columns, labels)
        if self.covariates:
            taken.covariates = {name: cells[rows] for name, cells in self.covariates.items()}
        return taken

    @staticmethod
    def joined(blocks: list["Block"], values: Any) -> "Block":
        """The rows of several blocks of one kind, given their values one below another."""
        first = blocks[0]
        weights = None if first.weights is None else np.concatenate([b.weights for b in blocks])
        named = [block.labels for block in blocks if block.labels is not None]
        labels = RowLabels.joined(named) if named else None
        joined = first._kind_holding(values)(values, weights, first.columns, labels)
        joined.covariates = joined_covariates([block.covariates for block in blocks])
        return joined

    def _values_at(self, rows: slice | Array) -> Any:
        return self.values[rows]

    def with_values(self, values: Any, columns: Names | None) -> "Block":
        """The same rows, with other numbers: a NumPy array, or a CSR matrix if these are sparse."""
        return self._as(self._kind_holding(values), values, columns)

    def with_rows_of(self, whole: "Block", values: Any) -> "Block":
        """The rows of `whole`, with `values` that have this block's kind and columns."""
        return whole._as(self._kind_holding(values), values, self.columns)

    def _as(self, kind: type[Kind], values: Any, columns: Names | None) -> Kind:
        block = kind(values, self.weights, columns, self.labels, self.wrap_output)
        block.covariates = self.covariates
        return block

    @abstractmethod
    def _kind_holding(self, values: Any) -> type["Block"]: ...

    def less(self, origin: Array) -> "Block":
        """The rows less a point, in float64, with the digits that large integers have."""
        return self.with_values(self.to_numpy() - origin, self.columns)

    def select(self, positions: Any) -> "Block":
        """The columns at these positions."""
        columns = self.columns and tuple(self.columns[j] for j in positions)
        return self.with_values(self.values_in(positions), columns)

    def values_in(self, positions: Any) -> Any:
        """The values of the columns at these positions."""
        return (self.values if hasattr(self.values, "tocsr") else self.to_numpy())[:, positions]

    @abstractmethod
    def to_numpy(self) -> Array:
        """All the values, as a dense array in main memory."""

    @abstractmethod
    def project(self, matrix: Array, origin: Array, offset: Array | None = None) -> Any:
        """(rows - origin - offset) @ matrix, in the matrix's precision."""

    @abstractmethod
    def row_gram(self, centring: Centring, arithmetic: Arithmetic) -> CrossProducts:
        """The n x n products of the rows of Z, which may all be shifted by one small vector."""

    def row_product(self, centring: Centring) -> Callable[[Array], Array]:
        """The map from vectors to vectors @ ZZᵀ, for a block that has a `dual_aspect_ratio`."""
        raise NotImplementedError

    @abstractmethod
    def combine_rows(self, coefficients: Array, centring: Centring) -> Array:
        """coefficients @ Z, in the coefficients' precision."""

    @abstractmethod
    def _spread(self) -> Spread: ...

    @abstractmethod
    def _cross_products(self, arithmetic: Arithmetic) -> tuple[Array, CrossProducts]:
        """An origin near the mean, and the products of the rows less that origin."""

    def _qr_moments(self) -> Moments:
        return reduce(add, (part._qr_moments() for part in self._dense_parts()))

    @abstractmethod
    def _peaks(self) -> Array:
        """Each column's largest magnitude; not finite where the column has such a cell."""

    @abstractmethod
    def _divided(self, unit: Array) -> Self: ...

    @abstractmethod
    def incomplete(self) -> Array:
        """Whether each row has a missing cell."""

    def reduce(self, work: Callable[[Any], T]) -> T:
        return work(self)

    def map_rows(self, work: RowMap, names: Names | None) -> Any:
        return self.wrap_output(work(self), names)

    def mapped(self, function: Callable[[Any], Any]) -> "Block":
        return function(self)

    def like(self, array: Array) -> Any:
        """A NumPy array as the kind of array that `project` returns."""
        return array

    def expand(self, matrix: Array, mean: Array) -> Any:
        """rows @ matrix + mean, in the matrix's precision."""
        expanded = self.project(matrix, np.zeros(self.n_columns))
        expanded += self.like(mean.astype(matrix.dtype))
        return expanded

    def is_finite(self, projected: Any) -> bool:
        """Whether a result of `project` is. A bad cell spoils its whole row."""
        return bool(np.isfinite(projected[:, :1]).all())

    def weighted(self, weights: Array) -> Self:
        if len(weights) != self.n_rows:
            raise wrong_weight_count(weights, self.n_rows)
        if self.weights is not None:
            weights = weights * self.weights
        block = self._as(type(self), self.values, self.columns)
        block.weights = weights
        return block._keeping(weights > 0)

    def with_covariates(self, covariates: Mapping[str, Array]) -> Self:
        block = copy(self)
        block.covariates = {**self.covariates, **covariates}
        return block

    def complete_rows(self) -> Self:
        return self._keeping(~self.incomplete())

    @property
    def weight(self) -> float:
        return self.n_rows if self.weights is None else float(self.weights.sum())

    def parts(self, width: int) -> Iterator[Self]:
        """Runs of rows, each short enough to copy at `width` values a row."""
        values = min(max(self.n_rows * self.n_columns // 128, PART_VALUES // 16), PART_VALUES)
        step = max(values // width, 1)
        return (self.take(rows) for rows in slices(0, self.n_rows, step))

    def prepared(
        self, centring: Centring, dtype: np.dtype[Any], passes: float
    ) -> tuple[Self, Centring]:
        divisor = centring.divisor
        if divisor is None or 1e-60 < divisor.min() <= divisor.max() < 1e60:
            return self, centring
        # The squares of such divisors would overflow, where an exact change of unit does not.
        unit = np.ldexp(1.0, np.frexp(divisor)[1] - 1)
        origin, offset, _ = centring
        return self._divided(unit), Centring(origin / unit, offset / unit, divisor / unit)

    def sample(self, count: int, width: int | None = None) -> Array:
        chosen = self if count >= self.n_rows else self.take(scattered(self.n_rows, count))
        return np.asarray(chosen.to_numpy(), FLOAT64)

    def spread(self) -> Spread:
        return self._in_safe_units(lambda block: block._spread())

    def moments(self, method: Method) -> Moments:
        if method == "stable" and self.n_rows > self.n_columns:
            moments = self.moments("float64")
            if moments.gram is None or moments.rounding is None:
                return moments
            if keeps_small_eigenvalues(moments.gram, moments.rounding):
                return moments
        if method in ("stable", "qr"):
            return self._in_safe_units(lambda block: block._qr_moments())
        if method != "float64" and self.n_rows:
            with np.errstate(all="ignore"):
                moments = self._gram_moments(method)
            # In int16 each column has its own step, so no product leaves the range.
            stepped = moments.rounding is not None and moments.rounding.steps is not None
            if self._is_safe(moments.spread, SAFE_SQUARES if stepped else SAFE_FLOAT32_SQUARES):
                return moments
        return self._in_safe_units(lambda block: block._gram_moments("float64"))

    def score_moments(self, vectors: Array, centring: Centring) -> Moments:
        scores = self._scores(centring.divided(vectors).T, centring)
        return reduce(add, (part.moments("stable") for part in scores))

    def _scores(self, matrix: Array, centring: Centring) -> Iterator["Block"]:
        for part in self.parts(matrix.shape[1]):
            yield part.with_values(part.project(matrix, centring.origin, centring.offset), None)

    def residual_squares(self, vectors: Array, centring: Centring) -> float:
        return sum(part.residual_squares(vectors, centring) for part in self._dense_parts())

    def _dense_parts(self) -> Iterator["Block"]:
        parts = self.parts(self.n_columns)
        return (part.with_values(part.to_numpy(), self.columns) for part in parts)

    def check_cells(self, *, allow_missing: bool = False) -> None:
        """Raise an error for the first cell that is not a finite number."""
        start = 0
        for part in self.parts(self.n_columns):
            if not np.isfinite(part._peaks()).all():
                values = part.to_numpy()
                bad = np.isinf(values) if allow_missing else ~np.isfinite(values)
                for row, column in np.argwhere(bad)[:1].tolist():
                    kind = MissingCellError if np.isnan(values[row, column]) else BadCellError
                    raise kind(start + row, column, self.columns)
            start += part.n_rows

    def _keeping(self, kept: Array) -> Self:
        return self if kept.all() else self.take(np.flatnonzero(kept))

    def _gram_moments(self, arithmetic: Arithmetic) -> Moments:
        origin, (sums, gram, unit_roundoff, steps, route) = self._cross_products(arithmetic)
        rounding = Rounding.of_sums(gram.diagonal().copy(), self.n_rows, unit_roundoff, steps)
        weight = self.weight
        offset = sums / weight
        mean_root = offset * weight**0.5
        subtract_product(gram, mean_root[:, None], mean_root[None])
        spread = Spread(self.n_rows, weight, origin, offset, np.maximum(gram.diagonal(), 0.0))
        return Moments(spread, gram, rounding, method=route, columns=self.columns, dtype=self.dtype)

    def _in_safe_units(self, summarise: Callable[[Self], Scatter]) -> Scatter:
        if not self.n_rows:
            raise no_rows()
        with np.errstate(all="ignore"):
            summary = summarise(self)
            spread = summary if isinstance(summary, Spread) else summary.spread
            if self._is_safe(spread, SAFE_SQUARES):
                return summary
            peaks = self._peaks()
            if not np.isfinite(peaks).all():
                self.check_cells()
            exponents = np.frexp(peaks)[1] - 1
            unit = np.where(abs(exponents) > 200, np.ldexp(1.0, exponents), 1.0)
            if (unit == 1).all():
                return summary
            summary = summarise(self._divided(unit))
        if isinstance(summary, Spread):
            return summary._replace(unit=unit)
        return replace(summary, spread=summary.spread._replace(unit=unit))

    def _is_safe(self, spread: Spread, limit: float) -> bool:
        squares = spread.squares
        if not np.maximum.reduce(squares) < limit:
            return False
        if np.minimum.reduce(squares) > 1 / limit:
            return True
        # A sum of squares near zero is either a constant column or underflow.
        flat = squares <= 1 / limit
        sizes = np.abs(spread.origin[flat])
        ordinary = (sizes == 0) | ((sizes > limit**-0.3) & (sizes < limit**0.3))
        if spread.offset[flat].any() or squares[flat].any() or not ordinary.all():
            return False
        return bool((self.sample(8)[:, flat] == spread.origin[flat]).all() and squares.any())


def gaps_in(covariate: Array) -> Array:
    return np.isnan(covariate) if covariate.dtype.kind == "f" else covariate == ""


def joined_covariates(parts: Sequence[Mapping[str, Array]]) -> dict[str, Array]:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def scattered(length: int, count: int) -> Array:
    """`count` positions spread over `length` by the golden ratio, which follows no period."""
    return np.sort((np.arange(count) * 0.6180339887498949 % 1 * length).astype(np.intp))
