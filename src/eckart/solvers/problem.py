"""What a fit asks for, what a route answers, and whether the answer is good enough."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from eckart.arrays import EPS64, FLOAT64, Array, epsilon
from eckart.checks import k_name
from eckart.messages import for_caller
from eckart.numerics.lanczos import Ritz, spare_count
from eckart.numerics.rounding import column_drift, mean_along, singular_value_errors
from eckart.scatter import Moments, Spread, degrees_of_freedom
from eckart.sources.source import Centring, Source
from eckart.steps.divisors import divisors_by


class Request(NamedTuple):
    """The arguments of `pca` that a solver needs. `k` is a count, a share, or None for all.

    Attributes:
        divisors: what `scale` divides the columns by, if not by their deviations: "pareto", or
            a number for each.
    """

    k: int | float | None
    center: bool = True
    scale: bool = False
    ddof: float = 0
    tol: float = 0
    dtype: np.dtype[Any] = FLOAT64
    keep_summary: bool = False
    divisors: Array | str | None = None


class Standardised(NamedTuple):
    """The standardised rows Z, whose weighted scatter matrix ZᵀWZ every route decomposes.

    Attributes:
        factor: what takes each column from the spread's unit to Z's; None for 1.
        unit: the size in the data of 1 in Z, without `scale`.
        dof: the degrees of freedom, by which variances are divided.
        total: the trace of the scatter matrix.
        rank: the most eigenvalues that can be other than zero.
        size: the most components that there are.
    """

    request: Request
    spread: Spread
    centring: Centring
    factor: Array | None
    unit: float
    dof: float
    total: float
    rank: int
    size: int

    @property
    def squares(self) -> Array:
        """The diagonal of the scatter matrix."""
        spread, squares = self.spread, self.spread.squares
        if not self.request.center:
            squares = squares + spread.weight * (spread.origin + spread.offset) ** 2
        return squares if self.factor is None else squares * self.factor**2


class Spectrum(NamedTuple):
    """Leading eigenpairs of the scatter matrix: the `count` wanted ones, then spare ones.

    Attributes:
        errors: the estimated absolute error of each value.
        relative: the same for the wanted ones, relative to them; 0 where they are null.
        residuals, next_value, angles: as in `Ritz`.
        moments: the summary that was decomposed, if any.
    """

    values: Array
    vectors: Array
    errors: Array
    residuals: Array
    next_value: float
    angles: Array | None
    count: int  # type: ignore[assignment]
    standardised: Standardised
    route: str
    relative: Array
    accurate: bool
    moments: Moments | None = None

    @property
    def first_left_out(self) -> float:
        """An upper estimate of the largest eigenvalue that is not wanted."""
        if self.count < len(self.values):
            return float(self.values[self.count] + self.errors[self.count])
        return self.next_value


def standardise(spread: Spread, request: Request) -> Standardised:
    dof = degrees_of_freedom(spread.weight, request.ddof)
    origin, offset, squares = spread.origin, spread.offset, spread.squares
    n_columns, n_rows = len(origin), spread.n_rows or len(origin) + 1
    if not request.center:
        squares = squares + spread.weight * (origin + offset) ** 2
        origin = offset = np.zeros(n_columns)
    factor, divisor, unit = None, None, 1.0
    if request.scale:
        deviations = np.sqrt(squares / dof)
        factor = 1 / np.where(squares > 0, deviations, 1.0)
        divisor = np.where(squares > 0, deviations * spread.units, 1.0)
        if request.divisors is not None:
            divisor = divisors_by(request.divisors, divisor)
            factor = spread.units / divisor
    elif spread.unit is not None:
        unit = float(spread.unit.max(where=squares > 0, initial=0)) or 1.0
        factor, divisor = np.where(squares > 0, spread.unit, unit) / unit, np.full(n_columns, unit)
    if spread.unit is not None:
        origin, offset = origin * spread.unit, offset * spread.unit
    total = float(np.add.reduce(squares if factor is None else squares * factor * factor))
    rank = min(n_rows - 1 if request.center else n_rows, int(np.count_nonzero(squares)))
    size = min(n_rows, n_columns)
    if isinstance(request.k, int) and request.k > size:
        raise too_many_components(request.k, size)
    centring = Centring(origin, offset, divisor)
    return Standardised(request, spread, centring, factor, unit, dof, total, rank=rank, size=size)


def too_many_components(k: int, size: int) -> ValueError:
    sides = for_caller(python="(n_samples) and columns (n_features)", command="and columns")
    return ValueError(
        f"{k_name()} is {k}, but this data has at most {size} components, the smaller of its "
        f"numbers of rows {sides}: ask for {size} or fewer"
    )


def wanted_count(values: Array, z: Standardised) -> int:
    """How many components the request keeps; one more than given if a share is not yet reached."""
    request = z.request
    if request.k is None:
        return z.size
    if isinstance(request.k, int):
        return request.k
    if not z.total:
        return 1
    reaching = count_for_share(values / z.total, request.k, request.dtype)
    return min(reaching, z.rank)


def count_for_share(shares: Array, share: float, dtype: np.dtype[Any]) -> int:
    """The fewest components that reach a share, to within rounding."""
    slack = max(8 * epsilon(dtype), 1e-13)
    return int(np.searchsorted(np.cumsum(np.maximum(shares, 0)), share - slack)) + 1


def with_spares(count: int) -> int:
    return count + spare_count(count)


def can_refine(count: int, size: int) -> bool:
    """Whether so many components are few enough, of `size`, for refinement to beat a full SVD."""
    return 2 * with_spares(count) <= size


def checked_spectrum(pairs: Ritz, route: str, z: Standardised) -> Spectrum:
    """The spectrum, with its null values set to zero and its errors compared with `tol`."""
    values, vectors, errors, residuals, next_value, angles, *_ = pairs
    request, drift = z.request, column_drift(z.spread.n_rows)
    if request.scale:
        errors = errors + drift * values
    count = min(wanted_count(values, z), len(values))
    kept, largest = values[:count], values.item(0)
    # Only an eigenvalue under this can be mere rounding.
    tiny = (64 * epsilon(request.dtype)) ** 2 * largest
    accurate = 0 < count <= z.rank and kept[-1] > tiny
    if accurate:
        relative = errors[:count] / kept
        accurate = bool(np.maximum.reduce(relative) <= request.tol)
    if not accurate:
        null = np.maximum(values, errors) <= tiny
        if (suspects := np.flatnonzero(null[: z.rank])).size:
            floors = _rounding_floors(vectors[suspects], z)
            null[suspects] = np.maximum(values, errors)[suspects] <= floors
        null[z.rank :] = True
        values, errors = np.where(null, 0.0, values), np.where(null, 0.0, errors)
        if (null[:-1] > null[1:]).any():
            # The rounding of large columns exceeded the eigenvalue of a column in small units.
            order = np.argsort(null, kind="stable")
            values, vectors, errors, residuals = (
                part[order] for part in (values, vectors, errors, residuals)
            )
            angles = None if angles is None else angles[order]
        kept, slack = values[:count], errors[:count]
        # No route does better than an SVD, so coming near it is all that the arithmetic can give.
        best = 4 * singular_value_errors(kept, largest**0.5) + 4 * drift * kept
        accurate = bool((slack <= np.maximum(request.tol * kept, best)).all())
        if accurate and request.tol == 0:
            # Then the vectors must be as good as an SVD's, too.
            limits = 256 * epsilon(request.dtype) * np.sqrt(kept) * largest**0.5
            accurate = bool(((residuals[:count] <= limits) | (kept <= slack)).all())
        relative = slack / np.maximum(kept - slack, slack + np.finfo(float).tiny)
    pairs_found = values, vectors, errors, residuals, next_value, angles
    return Spectrum(*pairs_found, count, z, route, relative, bool(accurate))


def _rounding_floors(vectors: Array, z: Standardised) -> Array | float:
    """The eigenvalue that rounding of the columns that each vector draws on can account for."""
    spread, eps, norms = z.spread, epsilon(z.request.dtype), np.sqrt(z.squares)
    # The data's own rounding, or an SVD's where other columns are up to 1,000 times as large.
    relative = max(4 * eps, 64_000 * EPS64)
    if vectors.shape[1] != len(norms):
        # These are vectors over the rows, whose components might draw on the smallest column.
        return float(relative * norms.min(where=norms > 0, initial=norms.max())) ** 2
    means = (spread.origin + spread.offset) * (1 if z.factor is None else z.factor)
    from_means = spread.weight * mean_along(vectors, (eps * means) ** 2)
    floors = (relative * (np.abs(vectors) @ norms)) ** 2 + from_means
    # A vector that is not yet resolved may mix that rounding with a whole column in smaller units.
    smaller = (norms > 0) & (z.squares <= floors[:, None])
    return np.where(np.sum(vectors**2, axis=1, where=smaller) > 1e-3, 0, floors)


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
    def standardised(self) -> Standardised:
        return standardise(self.source.spread(), self.request)

    def suits_float32(self) -> bool:
        """Whether products of Z stay well inside float32's range."""
        z, squares = self.standardised, self.standardised.spread.squares
        sizes = np.append(squares[squares > 0] if self.request.scale else [], z.total)
        return z.spread.unit is None and bool(((sizes > 1e-20) & (sizes < 1e24)).all())
