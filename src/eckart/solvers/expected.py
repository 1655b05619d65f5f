"""The spectrum of the scatter that complete data is expected to have, given a model of its rows.

Each missing cell counts with its conditional mean and covariance: the mean alone would leave the
eigenvalues too small.
"""

from dataclasses import dataclass, replace

import numpy as np

from eckart.numerics.arrays import EPS64, FLOAT64, Array
from eckart.numerics.rounding import Rounding
from eckart.solvers.factors import LEAST_VARIANCE, Completion
from eckart.solvers.filling import Factors, completed, over_runs
from eckart.solvers.incomplete import Rows
from eckart.solvers.plan import Solution, solve
from eckart.solvers.problem import Request, Spectrum, judged, standardise
from eckart.solvers.units import Units
from eckart.sources.dense import Dense
from eckart.summary import Moments


@dataclass(frozen=True)
class Expected:
    """The summary of filled rows, and their conditional covariance in standard units."""

    filled: Moments
    uncertainty: Array

    @classmethod
    def of(cls, units: Units, factors: Factors, rough: bool, rows: Rows) -> "Expected":
        whole = np.empty_like(rows.values)

        def fill(run: slice) -> Array:
            values = rows.values[run]
            standardised = units.standardised(values)
            filled, uncertainty = completed(standardised, factors, rows.weights[run], rough=rough)
            whole[run] = units.filled(values, filled)
            return uncertainty

        uncertainty = over_runs(fill, *whole.shape)
        return cls(Dense(whole, rows.weights).moments("careful"), uncertainty)

    def __add__(self, other: "Expected") -> "Expected":
        return Expected(self.filled + other.filled, self.uncertainty + other.uncertainty)

    def moments(self, units: Units, complete: Moments | None = None) -> Moments:
        """The expected summary of these rows, together with any complete ones."""
        filled = self.filled if complete is None else self.filled + complete
        ratio = units.unit / filled.spread.units
        extra = units.widened(units.widened(self.uncertainty).T) * ratio * ratio[:, None]
        rounding = Rounding(extra.diagonal().copy(), 64 * EPS64)
        return replace(
            filled,
            spread=filled.spread._replace(squares=filled.spread.squares + extra.diagonal()),
            gram=extra if filled.gram is None else filled.gram + extra,
            rounding=rounding if filled.rounding is None else filled.rounding.merged(rounding),
            method="float64",
        )


def wide_solution(
    filled: Dense, completion: Completion, units: Units, request: Request
) -> Solution:
    """The spectrum for no more rows than columns."""
    n, spread = filled.n_rows, filled.spread()
    ratio = units.unit / spread.units
    doubts = units.widened(completion.doubts) * ratio
    noise = units.widened(completion.noise) * ratio**2
    squares = spread.squares + (doubts**2).sum(axis=0) + noise
    standard = standardise(spread._replace(squares=squares), request)
    if standard.factor is not None:
        doubts, noise = doubts * standard.factor, noise * standard.factor**2
    centring = standard.centring
    centred = centring.divided(filled.values - centring.origin - centring.offset)
    if filled.weights is not None:
        centred *= np.sqrt(filled.weights)[:, None]
    exact = Request(None, False, False, 0, request.tol / 2, FLOAT64)
    rows = solve(Dense(centred), exact).spectrum
    rank = min(np.count_nonzero(rows.values > rows.errors), standard.rank)
    values, vectors, errors = np.zeros(n), rows.vectors[:n].copy(), np.zeros(n)
    if rank:
        # The uncertainty joins the filled rows within their span.
        basis = rows.vectors[:rank]
        root = [np.diag(rows.values[:rank] ** 0.5), doubts @ basis.T, (basis * noise**0.5).T]
        within = solve(Dense(np.vstack(root)), exact).spectrum
        outside = noise @ np.maximum(1 - (basis**2).sum(axis=0), 0)
        outside += np.sum((doubts - root[1] @ basis) ** 2)
        # Complete rows would span no more directions, so what lies outside is shared among these,
        # but for the model's own: they have gathered such noise already, by being fitted.
        fitted = min(len(doubts), rank - 1)
        shared = within.values + outside / (rank - fitted) * (np.arange(rank) >= fitted)
        order = np.argsort(-shared, kind="stable")
        values[:rank], vectors[:rank] = shared[order], within.vectors[order] @ basis
        errors[:rank] = (within.errors + rows.errors[:rank])[order] + 8 * EPS64 * noise.sum()
    found = judged(values, vectors, errors, rows.route, standard, request)
    return Solution(found, float(values[found.count :].sum()), found.route)


def with_em_error(spectrum: Spectrum, error: float, floor: float) -> Spectrum:
    """The spectrum with EM's relative `error` added to its own.

    An eigenvalue below the share `floor` of its columns' variance counts as zero.
    """
    standard, count = spectrum.standard, spectrum.count
    squares = standard.spread.squares * (1 if standard.factor is None else standard.factor**2)
    values, vectors = spectrum.values[:count], spectrum.vectors[:count]
    felt = vectors**2 @ squares
    live = values > floor * felt
    exposure = np.divide(values + LEAST_VARIANCE * felt, values, out=np.zeros(count), where=live)
    relative = np.minimum(spectrum.relative + error * exposure, 1.0) * live
    order = np.argsort(~live, kind="stable")
    return spectrum._replace(
        values=(values * live)[order],
        vectors=vectors[order],
        errors=spectrum.errors[order],
        relative=relative[order],
    )
