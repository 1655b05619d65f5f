"""The spectrum of the scatter that complete data is expected to have, given a model of its rows.

Each missing cell counts with its conditional mean and covariance: the mean alone would leave the
eigenvalues too small.
"""

from dataclasses import dataclass, replace

import numpy as np

from eckart.numerics.arrays import EPS64, FLOAT64, Array
from eckart.numerics.rounding import Rounding
from eckart.solvers.factors import Completion
from eckart.solvers.filling import Factors, completed, over_runs
from eckart.solvers.incomplete import Rows
from eckart.solvers.plan import Solution, solve
from eckart.solvers.problem import Request, judged, standardise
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
    centring, factor = standard.centring, 1.0 if standard.factor is None else standard.factor
    centred = centring.divided(filled.values - centring.origin - centring.offset)
    if filled.weights is not None:
        centred *= np.sqrt(filled.weights)[:, None]
    root = Dense(np.vstack([centred, doubts * factor]))
    inner = solve(root, Request(n, False, False, 0, request.tol, FLOAT64)).spectrum
    values = inner.values[:n] + inner.vectors[:n] ** 2 @ (noise * factor**2)
    order = np.argsort(-values, kind="stable")
    values, rank = values[order], standard.rank
    # Complete rows would span no more directions than these, so the noise elsewhere belongs here.
    values[:rank] += max(standard.total - values[:rank].sum(), 0) / max(rank, 1)
    found = judged(
        values, inner.vectors[order], inner.errors[order], inner.route, standard, request
    )
    return Solution(found, float(values[found.count : rank].sum()), found.route)
