"""Summaries of rows that merge exactly across blocks, files and machines."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from eckart.arrays import EPS64, FLOAT64, Array
from eckart.messages import argument, for_caller, offered
from eckart.names import Names, positions_of
from eckart.numerics.algebra import cholesky_rows, triangular_factor
from eckart.numerics.integers import large_origin
from eckart.numerics.rounding import Rounding
from eckart.system.blas import single_threaded_blas


class Spread(NamedTuple):
    """The count of some rows, and each column's mean and centred sum of squares.

    The mean is `origin + offset`. Kept apart, they hold the digits that a mean near 1e12 would
    lose. Columns whose squares leave float64's range are counted in a `unit`, a power of two.
    """

    n_rows: int
    weight: float
    origin: Array
    offset: Array
    squares: Array
    unit: Array | None = None

    @classmethod
    def of_sums(
        cls, n_rows: int, weight: float, origin: Array, sums: Array, squares: Array
    ) -> "Spread":
        """From the sums, and the sums of squares, of the rows less an origin near their mean."""
        offset = sums / weight
        return cls(n_rows, weight, origin, offset, np.maximum(squares - sums * offset, 0.0))

    def __add__(self, other: "Spread") -> "Spread":  # type: ignore[override]
        unit = self.common_unit(other)
        return self.in_unit(unit).merged(other.in_unit(unit))[0]

    def merged(self, other: "Spread") -> tuple["Spread", Array]:
        """The spread of both, and the row whose square is the scatter between their means."""
        # Merging centred sums never subtracts two large numbers (Chan, Golub and LeVeque).
        weight = self.weight + other.weight
        heavy, light = (self, other) if self.weight >= other.weight else (other, self)
        shift = (light.origin - heavy.origin) + (light.offset - heavy.offset)
        between = shift * (self.weight / weight * other.weight) ** 0.5
        offset = heavy.offset + shift * (light.weight / weight)
        # The origin follows the mean, so that the offset stays small and keeps its digits.
        origin = heavy.origin + offset
        offset = offset - (origin - heavy.origin)
        squares = self.squares + other.squares + between**2
        n_rows = self.n_rows + other.n_rows
        return Spread(n_rows, weight, origin, offset, squares, self.unit), between

    def common_unit(self, other: "Spread") -> Array | None:
        if self.unit is None and other.unit is None:
            return None
        # A column of zeros suits any unit.
        needs = [np.where((s.origin != 0) | (s.squares > 0), s.units, 0) for s in (self, other)]
        unit = np.maximum(*needs)
        return np.where(unit > 0, unit, 1.0)

    def factor_to(self, unit: Array) -> Array:
        with np.errstate(over="ignore"):
            return np.minimum(self.units / unit, 1.0)

    def in_unit(self, unit: Array | None) -> "Spread":
        if unit is None:
            return self
        factor = self.factor_to(unit)
        origin, offset = self.origin * factor, self.offset * factor
        return Spread(self.n_rows, self.weight, origin, offset, self.squares * factor**2, unit)

    @property
    def units(self) -> Array:
        return np.ones(len(self.origin)) if self.unit is None else self.unit


def keeps_small_eigenvalues(gram: Array, rounding: Rounding) -> bool:
    """Whether every eigenvalue of a Gram matrix is good to 1e-9, in any units of its columns."""
    diagonal = gram.diagonal()
    live = diagonal > 0
    cancelled = np.max(rounding.squares[live] / diagonal[live], initial=1)
    return cholesky_rows(gram, margin=cancelled * rounding.relative / 1e-9) is not None


@dataclass(frozen=True, eq=False, repr=False)
class Moments:
    """The count, mean and covariance of some rows. `a + b` is the summary of both sets of rows.

    `eckart.moments` and `eckart.from_matrix` make one, and `eckart.pca` takes it as its data.

    Attributes:
        n_rows: the number of rows; None for a matrix that was given without it.
        mean: (p,) the columns' means.
        std: (p,) their standard deviations.
        covariance: (p, p) their covariance matrix.
        correlation: (p, p) their correlation matrix.
        columns: their names, if the data had any.

    Examples:
        >>> summary = eckart.moments([[1, 2], [2, 4], [3, 9]])
        >>> summary.covariance
        array([[ 1. ,  3.5],
               [ 3.5, 13. ]])
        >>> (summary + summary).n_rows
        6
    """

    # The scatter matrix is `gram` plus the products of the rows in `roots`. Rows are kept as roots
    # where squaring them would lose small eigenvalues.
    spread: Spread
    gram: Array | None = None
    rounding: Rounding | None = None
    roots: tuple[Array, ...] = ()
    method: str = "QR"
    columns: Names | None = None
    dtype: np.dtype[Any] = FLOAT64
    ddof: float = 1
    # As for a `Source`. A summary is of no AnnData's layer.
    layer: ClassVar[None] = None

    @property
    def n_rows(self) -> int | None:
        """The number of rows; None for a matrix that was given without it."""
        return self.spread.n_rows or None

    @property
    def mean(self) -> Array:
        return (self.spread.origin + self.spread.offset) * self.spread.units

    @property
    def std(self) -> Array:
        return np.sqrt(self.spread.squares / self._divisor) * self.spread.units

    @property
    def covariance(self) -> Array:
        units = self.spread.units
        return self.scatter / self._divisor * units * units[:, None]

    @property
    def correlation(self) -> Array:
        """A constant column has zeros throughout, on the diagonal too."""
        norms = np.sqrt(self.scatter.diagonal())
        divisors = np.where(norms > 0, norms, np.inf)
        correlation = np.clip(self.scatter / np.outer(divisors, divisors), -1, 1)
        np.fill_diagonal(correlation, norms > 0)
        return correlation

    def variance_along(self, direction: Any) -> Any:
        """The variance of the rows' projection on a direction, or on each row of directions.

        Only the direction counts, not the vector's length.
        """
        vectors = np.asarray(direction, np.float64)
        if vectors.ndim not in (1, 2) or vectors.shape[-1] != len(self.spread.origin):
            raise ValueError(f"a direction needs {len(self.spread.origin)} entries, one a column")
        lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
        if not np.all(np.isfinite(lengths) & (lengths > 0)):
            raise ValueError("a direction must be finite and not zero")
        vectors = vectors / lengths * self.spread.units
        total = sum((np.square(vectors @ rows.T).sum(axis=-1) for rows in self.roots), 0.0)
        if self.gram is not None:
            total = total + (vectors @ self.gram * vectors).sum(axis=-1)
        return np.maximum(total, 0) / self._divisor

    @cached_property
    def scatter(self) -> Array:
        """The centred sums of squares and products, in the spread's units."""
        rows = np.vstack([np.empty((0, len(self.spread.origin))), *self.roots])
        return rows.T @ rows if self.gram is None else self.gram + rows.T @ rows

    @property
    def _divisor(self) -> float:
        return degrees_of_freedom(self.spread.weight, self.ddof if self.n_rows else 1)

    def __add__(self, other: "Moments") -> "Moments":
        if not isinstance(other, Moments):
            return NotImplemented
        if not (self.n_rows and other.n_rows):
            raise unknown_row_count("merging a matrix")
        other = other._matched_to(self)
        unit = self.spread.common_unit(other.spread)
        first, second = self._in_unit(unit), other._in_unit(unit)
        spread, between = first.spread.merged(second.spread)
        merged = replace(
            first,
            spread=spread,
            roots=(*first.roots, *second.roots, between[None]),
            columns=self.columns or other.columns,
            dtype=np.promote_types(self.dtype, other.dtype),
        )
        if second.gram is not None and second.rounding is not None:
            merged = merged._plus_gram(second.gram, second.rounding, second.method)
        return merged._condensed()

    def __radd__(self, other: int) -> "Moments":
        """Lets `sum` start from its zero."""
        return self if other == 0 else NotImplemented

    def __repr__(self) -> str:
        return f"Moments({self.n_rows or 'unknown'} rows, {len(self.spread.origin)} columns)"

    def _plus_gram(self, gram: Array, rounding: Rounding, method: str) -> "Moments":
        if self.gram is not None and self.rounding is not None:
            gram, rounding = self.gram + gram, self.rounding.merged(rounding)
        return replace(self, gram=gram, rounding=rounding, method=method)

    def _condensed(self) -> "Moments":
        """Keep the number of root rows in proportion to the number of columns."""
        if sum(map(len, self.roots)) <= 3 * len(self.spread.origin) + 64:
            return self
        rows = np.vstack(self.roots)
        gram = rows.T @ rows
        rounding = Rounding.of_sums(gram.diagonal().copy(), len(rows), EPS64 / 2)
        if keeps_small_eigenvalues(gram, rounding):
            return replace(self, roots=())._plus_gram(gram, rounding, self.method)
        with single_threaded_blas(4 * rows.size * rows.shape[1]):
            return replace(self, roots=(triangular_factor(rows),))

    def _in_unit(self, unit: Array | None) -> "Moments":
        if unit is None:
            return self
        factor = self.spread.factor_to(unit)
        return replace(
            self,
            spread=self.spread.in_unit(unit),
            gram=None if self.gram is None else self.gram * factor * factor[:, None],
            rounding=self.rounding and self.rounding.scaled(factor),
            roots=tuple(rows * factor for rows in self.roots),
        )

    def integer_origin(self) -> Array | None:
        """As for a `Source`: the spread holds the digits of a mean that one float64 would lose."""
        return large_origin(self.mean[None])

    def moved(self, step: Array) -> "Moments":
        """The summary of the rows plus a point."""
        spread, step = self.spread, step / self.spread.units
        origin = spread.origin + step
        offset = spread.offset + ((step - origin) + spread.origin)
        return replace(self, spread=spread._replace(origin=origin, offset=offset))

    def select(self, positions: list[int]) -> "Moments":
        """The summary of the columns at these positions."""

        def pick(parts: tuple[Any, ...]) -> list[Any]:
            return [part[positions] if isinstance(part, np.ndarray) else part for part in parts]

        return replace(
            self,
            spread=Spread(*pick(self.spread)),
            gram=None if self.gram is None else self.gram[np.ix_(positions, positions)],
            rounding=self.rounding and Rounding(*pick(self.rounding)),
            roots=tuple(rows[:, positions] for rows in self.roots),
            columns=self.columns and tuple(self.columns[j] for j in positions),
        )

    def _matched_to(self, other: "Moments") -> "Moments":
        width, other_width = len(self.spread.origin), len(other.spread.origin)
        if width != other_width:
            raise ValueError(f"cannot merge rows of {other_width} columns with rows of {width}")
        if self.columns is None or other.columns is None or self.columns == other.columns:
            return self
        return self.select(positions_of(other.columns, self.columns))


def degrees_of_freedom(weight: float, ddof: float) -> float:
    """The divisor of a variance."""
    # Weights that were made to sum to 1 may pass it by their rounding, and leave a tiny divisor.
    if weight - ddof <= 0.05 * min(ddof, 1):
        counted = "1 sample" if weight == 1 else f"a total weight of {weight:g}"
        needs, cure = "two rows or more", "add rows"
        if offered("ddof"):
            needs = f"more rows than {argument('ddof', ddof)}"
            cure += f" (weights count as rows), or pass {argument('ddof', 0)}"
        raise ValueError(f"a variance needs {needs}, and the data has {counted}: {cure}")
    return weight - ddof


def unknown_row_count(job: str) -> ValueError:
    cure = for_caller(python="pass n_rows to from_matrix", command="give --rows")
    return ValueError(f"{job} needs the number of rows: {cure}")
