"""What solvers may ask of data.

A `Block` lies in memory and does the arithmetic. A `Source` is any number of blocks: it has only
to visit them and add up their answers.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from operator import methodcaller
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar

import numpy as np

from eckart.arrays import Array
from eckart.names import Names
from eckart.numerics.gram import Arithmetic
from eckart.scatter import Moments, Spread

T = TypeVar("T")

# "stable" forms a Gram matrix where that keeps the small eigenvalues, and uses QR elsewhere.
Method: TypeAlias = Arithmetic | Literal["stable", "qr"]
RowMap: TypeAlias = Callable[[Any], Any]


class Centring(NamedTuple):
    """The map from a row x to z = (x - origin - offset) / divisor. No divisor means 1."""

    origin: Array
    offset: Array
    divisor: Array | None = None

    def divided(self, vectors: Array) -> Array:
        return vectors if self.divisor is None else vectors / self.divisor

    @property
    def column_weights(self) -> Array | None:
        """How much each column counts in the products of two rows."""
        return None if self.divisor is None else self.divisor**-2.0


class Costs(NamedTuple):
    """The work in one pass, counted in float64 operations at the speed of a matrix product.

    Attributes:
        read: fetching the data, whatever is then done with it.
        gram: forming the p x p Gram matrix.
        product: multiplying by ZᵀZ, for each vector.
        row_gram: forming the n x n Gram matrix, where the source can.
        dual_aspect_ratio: run Lanczos on ZZᵀ instead of ZᵀZ when p / n exceeds this.
        least_block: fewer vectors in float64 take as long as this many. In float32 it is 16.
        densifiable: whether dense copies of the rows, as QR takes, cost like what is stored.
    """

    read: float
    gram: float
    product: float
    row_gram: float = np.inf
    dual_aspect_ratio: float = np.inf
    least_block: int = 16
    densifiable: bool = True

    @classmethod
    def dense(cls, n_rows: float, n_columns: int, read: float = 0.0) -> "Costs":
        """`read` is the cost for each value."""
        values = float(n_rows) * n_columns
        return cls(read * values, values * n_columns, 6 * values)


class Source(ABC):
    """Rows of numbers, wherever they lie. Z stands for the centred rows and W for their weights.

    Attributes:
        n_rows: None until the data has been read, for some kinds.
        dtype: float32 or float64: the precision that results are checked and returned in.
        rereadable: whether the data can be visited more than once.
        is_matrix: whether a file held a covariance or correlation matrix in place of rows.
        has_labels: whether its blocks have row labels.
        layer: the layer of an AnnData that the numbers are, if not X.
        sites: for genotypes, the variants that the columns are.
        others: an AnnData's `obs`, by name. Each column has a cell for every row.
        has_covariates: whether its blocks have been given those that the steps need.
    """

    n_rows: int | None
    n_columns: int
    dtype: np.dtype[Any]
    columns: Names | None = None
    rereadable = True
    is_matrix = False
    has_labels = False
    layer: str | None = None
    sites: Any = None
    others: Mapping[str, Array] = {}
    has_covariates = False

    def integer_origin(self) -> Array | None:
        """(p,) a point near the columns of integers too large for float64, with 0 for the others.

        None where there are no such columns. `Block.less` subtracts it without losing digits.
        """
        return None

    @abstractmethod
    def reduce(self, work: Callable[[Any], T]) -> T:
        """The sum of `work` over the blocks that have rows."""

    @abstractmethod
    def map_rows(self, work: RowMap, names: Names | None) -> Any:
        """The rows that `work` makes of each block, in the kind of container that was given."""

    @abstractmethod
    def weighted(self, weights: Array) -> "Source":
        """The same rows with these weights, less the rows whose weight is zero."""

    @abstractmethod
    def mapped(self, function: Callable[[Any], Any]) -> "Source":
        """The blocks that `function` makes of these. Data that is not in memory is not read yet."""

    def with_covariates(self, covariates: Mapping[str, Array]) -> "Source":
        """The same rows, with these cells beside them, one for each row: see `Block.covariates`."""
        raise ValueError("this kind of data cannot take covariates for the step regress")

    def complete_rows(self) -> "Source":
        """The rows that have no missing cell."""
        return self.mapped(methodcaller("complete_rows"))

    @abstractmethod
    def costs(self) -> Costs: ...

    def sample(self, count: int, width: int | None = None) -> Array | None:
        """About `count` rows in float64, where they are cheap to get. `width` columns will do."""
        return None

    def gathered(self) -> "Source":
        """One block in memory, where that fits and opens a faster route."""
        return self

    def prepared(
        self, centring: Centring, dtype: np.dtype[Any], passes: float
    ) -> tuple["Source", Centring]:
        """The same Z, in the form that is fastest for so many products in `dtype`."""
        return self, centring

    def uncentred_squares(self, centring: Centring) -> float:
        """The squared norm of the means that `product` subtracts only after multiplying."""
        return 0.0

    def spread(self) -> Spread:
        return self.reduce(methodcaller("spread"))

    def moments(self, method: Method) -> Moments:
        return self.reduce(methodcaller("moments", method))

    def product(self, vectors: Array, centring: Centring) -> Array:
        """vectors @ ZᵀWZ, computed in the vectors' precision."""
        return self.reduce(methodcaller("product", vectors, centring))

    def score_moments(self, vectors: Array, centring: Centring) -> Moments:
        """The stable moments of Z @ vectors.T."""
        return self.reduce(methodcaller("score_moments", vectors, centring))

    def residual_squares(self, vectors: Array, centring: Centring) -> float:
        """The weighted sum of squares of Z less its projection on orthonormal `vectors`."""
        return self.reduce(methodcaller("residual_squares", vectors, centring))
