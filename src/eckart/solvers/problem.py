"""What a fit asks for, what a route answers, and whether the answer is good enough."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from eckart.arrays import Array, epsilon
from eckart.numerics.lanczos import spare_count
from eckart.numerics.rounding import column_drift, singular_value_errors
from eckart.scatter import Moments, Spread, degrees_of_freedom
from eckart.sources.source import Centring, Source


class Request(NamedTuple):
    """The arguments of `pca` that a solver needs. `k` is a count, a share, or None for all."""

    k: int | float | None
    center: bool
    scale: bool
    ddof: float
    tol: float
    dtype: np.dtype[Any]


class Standard(NamedTuple):
    """The standardised rows Z, whose weighted scatter matrix ZᵀWZ every route decomposes.

    Attributes:
        factor: what takes each column from the spread's unit to Z's; None for 1.
        unit: the size in the data of 1 in Z, without `scale`.
        total: the trace of the scatter matrix.
        rank: the most eigenvalues that can be other than zero.
        size: the most components that there are.
    """

    spread: Spread
    centring: Centring
    factor: Array | None
    unit: float
    freedom: float
    total: float
    rank: int
    size: int


class Spectrum(NamedTuple):
    """Leading eigenpairs of the scatter matrix: the `count` wanted ones, then spare ones.

    Attributes:
        errors: the estimated absolute error of each value.
        relative: the same for the wanted ones, relative to them; 0 where they are null.
        residuals: an estimate of each vector's residual, where a route has one.
        beyond: an estimate, from above, of the eigenvalues whose vectors are not here.
        moments: the summary that was decomposed, if any.
    """

    values: Array
    vectors: Array
    errors: Array
    count: int  # type: ignore[assignment]
    relative: Array
    accurate: bool
    standard: Standard
    route: str
    residuals: Array | None = None
    beyond: float = 0.0
    moments: Moments | None = None


def standardise(spread: Spread, request: Request) -> Standard:
    freedom = degrees_of_freedom(spread.weight, request.ddof)
    origin, offset, squares = spread.origin, spread.offset, spread.squares
    n_columns, n_rows = len(origin), spread.n_rows or len(origin) + 1
    if not request.center:
        squares = squares + spread.weight * (origin + offset) ** 2
        origin = offset = np.zeros(n_columns)
    factor, divisor, unit = None, None, 1.0
    if request.scale:
        deviations = np.sqrt(squares / freedom)
        factor = 1 / np.where(squares > 0, deviations, 1.0)
        divisor = np.where(squares > 0, deviations * spread.units, 1.0)
    elif spread.unit is not None:
        unit = float(spread.unit.max(where=squares > 0, initial=0)) or 1.0
        factor, divisor = np.where(squares > 0, spread.unit, unit) / unit, np.full(n_columns, unit)
    if spread.unit is not None:
        origin, offset = origin * spread.unit, offset * spread.unit
    total = float(np.add.reduce(squares if factor is None else squares * factor * factor))
    rank = min(n_rows - request.center, int(np.count_nonzero(squares)))
    size = min(n_rows, n_columns)
    if isinstance(request.k, int) and request.k > size:
        raise too_many_components(request.k, size)
    centring = Centring(origin, offset, divisor)
    return Standard(spread, centring, factor, unit, freedom, total, rank, size)


def too_many_components(k: int, size: int) -> ValueError:
    return ValueError(
        f"k (n_components) is {k}, but this data has at most {size} components, the smaller of its "
        f"numbers of rows (n_samples) and columns (n_features): ask for {size} or fewer"
    )


def wanted_count(values: Array, standard: Standard, request: Request) -> int:
    """How many components the request keeps; one more than given if a share is not yet reached."""
    if request.k is None:
        return standard.size
    if isinstance(request.k, int):
        return request.k
    if not standard.total:
        return 1
    reaching = count_for_share(values / standard.total, request.k, request.dtype)
    return min(reaching, standard.rank)


def count_for_share(shares: Array, share: float, dtype: np.dtype[Any]) -> int:
    """The fewest components that reach a share, to within rounding."""
    slack = max(8 * epsilon(dtype), 1e-13)
    return int(np.searchsorted(np.cumsum(np.maximum(shares, 0)), share - slack)) + 1


def with_spares(count: int) -> int:
    return count + spare_count(count)


def can_refine(count: int, size: int) -> bool:
    """Whether so many components are few enough, of `size`, for refinement to beat a full SVD."""
    return 2 * with_spares(count) <= size


def judged(
    values: Array, vectors: Array, errors: Array, route: str, standard: Standard, request: Request
) -> Spectrum:
    """A spectrum, with its null values set to zero and its errors held against the tolerance."""
    drift = column_drift(standard.spread.n_rows)
    if request.scale:
        errors = errors + drift * values
    count = min(wanted_count(values, standard, request), len(values))
    kept, kept_errors = values[:count], errors[:count]
    floor = (64 * epsilon(request.dtype)) ** 2 * values[0]
    if 0 < count <= standard.rank and kept[-1] > floor:
        relative = kept_errors / kept
        if np.maximum.reduce(relative) <= request.tol:
            return Spectrum(values, vectors, errors, count, relative, True, standard, route)
    null = (values <= floor) & (errors <= floor)
    null[standard.rank :] = True
    values, errors = np.where(null, 0.0, values), np.where(null, 0.0, errors)
    kept, kept_errors = values[:count], errors[:count]
    # No route does better than an SVD, so coming near it is all that the arithmetic can give.
    best = 4 * singular_value_errors(kept, values[0] ** 0.5) + 4 * drift * kept
    accurate = bool((kept_errors <= np.maximum(request.tol * kept, best)).all())
    relative = kept_errors / np.maximum(kept - kept_errors, kept_errors + np.finfo(float).tiny)
    return Spectrum(values, vectors, errors, count, relative, accurate, standard, route)


class Problem:
    """A source and a request, with what routes and forecasts share once one has found it."""

    def __init__(self, source: Source, request: Request) -> None:
        self.source, self.request = source, request
        self.sampled_shares: dict[int, Array | None] = {}

    @property
    def size(self) -> int:
        """The most components that there can be."""
        return min(self.source.n_rows or self.source.n_columns, self.source.n_columns)

    @cached_property
    def standard(self) -> Standard:
        return standardise(self.source.spread(), self.request)

    def suits_float32(self) -> bool:
        """Whether products of Z stay well inside float32's range."""
        standard = self.standard
        squares = standard.spread.squares
        sizes = np.append(squares[squares > 0] if self.request.scale else [], standard.total)
        return standard.spread.unit is None and bool(((sizes > 1e-20) & (sizes < 1e24)).all())
