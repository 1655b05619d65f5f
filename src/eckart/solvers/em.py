"""The route for missing cells: the spectrum of the scatter that the complete data is expected to have.

EM fits a probabilistic PCA to the observed cells. Each missing cell then counts with its
conditional mean and covariance: the mean alone would leave the eigenvalues too small.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from eckart.numerics.arrays import EPS64, FLOAT64, Array
from eckart.numerics.memory import fits, require_memory
from eckart.numerics.rounding import Rounding
from eckart.solvers.factors import (
    LEAST_VARIANCE,
    Step,
    Sums,
    TallStep,
    WideStep,
    expected_sums,
    wide_completion,
)
from eckart.solvers.filling import Factors, completed, operation_counts
from eckart.solvers.incomplete import Rows, Survey, reread, survey
from eckart.solvers.plan import Solution, solve, solve_moments
from eckart.solvers.problem import Request, judged, standardise, too_many_components
from eckart.solvers.resampling import predictive_rank
from eckart.solvers.settling import Settled, settle
from eckart.sources.dense import Dense
from eckart.sources.source import Source
from eckart.summary import Moments

MOST_STEPS = 500
# Up to this many columns, a p x p matrix is affordable.
SUMMARY_COLUMNS = 4096
# A step on the p x p matrix may take this many operations, where the rows could be held instead.
STEP_OPERATIONS = 1e11


class Units(NamedTuple):
    """The map from the data to the columns that vary, each near mean 0 and deviation 1."""

    origin: Array
    unit: Array

    @property
    def live(self) -> Array:
        return np.flatnonzero(self.unit)

    def standardised(self, values: Array) -> Array:
        live = self.live
        columns = values if len(live) == len(self.unit) else values[:, live]
        return (columns - self.origin[live]) / self.unit[live]

    def widened(self, standardised: Array) -> Array:
        """With zeros for the constant columns."""
        whole = np.zeros((*standardised.shape[:-1], len(self.unit)))
        whole[..., self.live] = standardised
        return whole

    def filled(self, values: Array, standardised: Array) -> Array:
        restored = self.widened(standardised) * self.unit + self.origin
        return np.where(np.isnan(values), restored, values)


def solve_incomplete(source: Source, request: Request, rule: str | None) -> Solution:
    """The solution for data with NaN. With the rule "cv" it has as many components as the model."""
    found = _surveyed(source)
    p, n = source.n_columns, found.n_rows + (found.complete.spread.n_rows if found.complete else 0)
    if isinstance(request.k, int) and request.k > min(n, p):
        raise too_many_components(request.k, min(n, p))
    rows = None if found.held is None else _joined(found.held)
    visit = partial(reread, source) if rows is None else lambda work: work(rows)
    units = _units(source, found, visit)
    rank = _rank(found, units, n, request.k)
    if rule == "cv":
        request = request._replace(k=max(rank, 1))
    gaps = np.array([found.gaps / found.n_rows])
    operations = found.n_rows * min(operation_counts(gaps, p, rank, True)[1], 1e3 * gaps[0] ** 3)
    if n <= p or p > SUMMARY_COLUMNS or (operations > STEP_OPERATIONS and fits(48.0 * n * p)):
        if found.complete is not None or rows is None:
            rows = _joined(survey(source, summarise=False).held or ())
        solution, settled = _solve_wide(source, rows, units, rank, request)
    else:
        solution, settled = _solve_tall(source, found.complete, rows, units, rank, request)
    return _with_convergence(solution, settled, rank, request)


def _surveyed(source: Source) -> Survey:
    if not source.rereadable:
        raise ValueError(
            'missing="fit" reads the data more than once, and these batches can be read only once: '
            'pass a list of them, a function that returns a new iterator, or missing="drop"'
        )
    p, n = source.n_columns, source.n_rows
    if p > SUMMARY_COLUMNS and n is None:
        n = source.reduce(lambda block: block.n_rows)
    summarise = n is None or n > p <= SUMMARY_COLUMNS
    job = f"fitting the missing cells of {p:,} columns"
    size = 80.0 * p * p if summarise else 48.0 * (n or 0) * p
    require_memory(size, job, 'use fewer columns, or pass missing="drop"')
    return survey(source, summarise=summarise)


def _joined(parts: tuple[Rows, ...]) -> Rows:
    return parts[0] if len(parts) == 1 else Rows(*map(np.concatenate, zip(*parts, strict=True)))


def _units(source: Source, found: Survey, visit: Callable[[Any], Any]) -> Units:
    """Each column's observed mean and deviation. Its range comes first, so that nothing overflows."""
    low, high, complete = found.low, found.high, found.complete
    if complete is not None:
        std = replace(complete, ddof=0).std
        low, high = np.fmin(low, complete.mean - std), np.fmax(high, complete.mean + std)
    for j in np.flatnonzero(np.isnan(low))[:1].tolist():
        name = j if source.columns is None else source.columns[j]
        raise ValueError(f"every cell of column {name!r} is missing: leave the column out")
    rough = Units(low / 2 + high / 2, high / 2 - low / 2)
    totals = visit(partial(_observed_totals, rough))
    if complete is not None:
        known = _complete_sums(complete, rough)
        totals += [np.full(len(known.sums), known.weight), known.sums, known.products.diagonal()]
    mean, square = totals[1:] / totals[0]
    deviation = np.sqrt(np.maximum(square - mean**2, EPS64))
    return Units(
        rough.origin + rough.widened(mean) * rough.unit, rough.widened(deviation) * rough.unit
    )


def _observed_totals(units: Units, rows: Rows) -> Array:
    values = units.standardised(rows.values)
    observed = ~np.isnan(values)
    values = np.where(observed, values, 0)
    return np.array([rows.weights @ observed, rows.weights @ values, rows.weights @ values**2])


def _complete_sums(complete: Moments, units: Units) -> Sums:
    spread, live = complete.spread, units.live
    ratio = spread.units[live] / units.unit[live]
    mean = units.standardised(spread.origin[None] * spread.units)[0] + spread.offset[live] * ratio
    scatter = complete.scatter[np.ix_(live, live)] * ratio * ratio[:, None]
    return Sums(spread.weight, spread.weight * mean, scatter + spread.weight * np.outer(mean, mean))


def _rank(found: Survey, units: Units, n: int, k: int | float | None) -> int:
    """The count that was asked for, unless the observed cells are too few to pin such a model."""
    p = len(units.live)
    observed = n * p - found.gaps
    if isinstance(k, int) and k < p and 2 * k * (n + p - k) <= observed:
        return k
    return min(predictive_rank(units.standardised(found.sample.rows)), max(min(p, n - 1) - 1, 0))


def _settled(step: Step, p: int, request: Request) -> Settled:
    start = Factors(np.zeros(p), np.empty((p, 0)), np.ones(p))
    return settle(step, start, request.tol / 2, MOST_STEPS) if p else Settled(start, 0.0, 0, True)


def _solve_tall(
    source: Source,
    complete: Moments | None,
    held: Rows | None,
    units: Units,
    rank: int,
    request: Request,
) -> tuple[Solution, Settled]:
    known = None if complete is None else _complete_sums(complete, units)
    standardised = None if held is None else Rows(units.standardised(held.values), held.weights)

    def expect(factors: Factors) -> Sums:
        if standardised is None:
            sums = reread(source, partial(_expected_sums, units, factors))
        else:
            sums = expected_sums(*standardised, factors)
        return sums if known is None else sums + known

    settled = _settled(TallStep(expect, rank), len(units.live), request)
    summarise = partial(_Expected.of, units, settled.factors)
    expected = reread(source, summarise) if held is None else summarise(held)
    moments = expected.filled if complete is None else expected.filled + complete
    moments = _with_uncertainty(moments, expected.uncertainty, units, source, request)
    return solve_moments(moments, request), settled


def _expected_sums(units: Units, factors: Factors, rows: Rows) -> Sums:
    return expected_sums(units.standardised(rows.values), rows.weights, factors)


@dataclass(frozen=True)
class _Expected:
    """The summary of filled rows, and their conditional covariance in standard units."""

    filled: Moments
    uncertainty: Array

    @classmethod
    def of(cls, units: Units, factors: Factors, rows: Rows) -> "_Expected":
        filled, uncertainty = completed(units.standardised(rows.values), factors, rows.weights)
        block = Dense(units.filled(rows.values, filled), rows.weights)
        return cls(block.moments("careful"), uncertainty)

    def __add__(self, other: "_Expected") -> "_Expected":
        return _Expected(self.filled + other.filled, self.uncertainty + other.uncertainty)


def _with_uncertainty(
    filled: Moments, uncertainty: Array, units: Units, source: Source, request: Request
) -> Moments:
    ratio = units.unit / filled.spread.units
    extra = units.widened(units.widened(uncertainty).T) * ratio * ratio[:, None]
    rounding = Rounding(extra.diagonal().copy(), 64 * EPS64)
    return replace(
        filled,
        spread=filled.spread._replace(squares=filled.spread.squares + extra.diagonal()),
        gram=extra if filled.gram is None else filled.gram + extra,
        rounding=rounding if filled.rounding is None else filled.rounding.merged(rounding),
        method="float64",
        columns=source.columns,
        dtype=source.dtype,
        ddof=request.ddof,
    )


def _solve_wide(
    source: Source, rows: Rows, units: Units, rank: int, request: Request
) -> tuple[Solution, Settled]:
    (n, p), standardised = rows.values.shape, units.standardised(rows.values)
    step = WideStep(standardised, rows.weights, rank, min(request.tol**2, 1e-10))
    settled = _settled(step, len(units.live), request)
    filled, doubts, noise = wide_completion(standardised, rows.weights, settled.factors)
    block, moments = Dense(units.filled(rows.values, filled), rows.weights), None
    if n > p or p <= SUMMARY_COLUMNS // 2:
        uncertainty = doubts.T @ doubts + np.diag(noise)
        moments = _with_uncertainty(block.moments("careful"), uncertainty, units, source, request)
        if n > p:
            return solve_moments(moments, request), settled

    spread = block.spread()
    ratio = units.unit / spread.units
    doubts, noise = units.widened(doubts) * ratio, units.widened(noise) * ratio**2
    squares = spread.squares + (doubts**2).sum(axis=0) + noise
    standard = standardise(spread._replace(squares=squares), request)
    centring, factor = standard.centring, 1.0 if standard.factor is None else standard.factor
    centred = centring.divided(block.values - centring.origin - centring.offset)
    root = np.vstack([centred * np.sqrt(rows.weights)[:, None], doubts * factor])
    inner = solve(Dense(root), Request(n, False, False, 0, request.tol, FLOAT64)).spectrum
    values = inner.values[:n] + inner.vectors[:n] ** 2 @ (noise * factor**2)
    order = np.argsort(-values, kind="stable")
    values, rank = values[order], standard.rank
    # Complete rows would span no more directions than these, so the noise elsewhere belongs in them.
    values[:rank] += max(standard.total - values[:rank].sum(), 0) / max(rank, 1)
    spectrum = judged(
        values, inner.vectors[order], inner.errors[order], inner.route, standard, request
    )
    remainder = float(values[spectrum.count : rank].sum())
    return Solution(spectrum._replace(moments=moments), remainder, ""), settled


def _with_convergence(
    solution: Solution, settled: Settled, rank: int, request: Request
) -> Solution:
    """Add what EM has left undone to the errors, and say how it went."""
    spectrum, standard = solution.spectrum, solution.spectrum.standard
    values, vectors = spectrum.values[: spectrum.count], spectrum.vectors[: spectrum.count]
    squares = standard.spread.squares * (1 if standard.factor is None else standard.factor**2)
    least = LEAST_VARIANCE * (vectors**2 @ squares)
    unsettled = np.divide(values + least, values, out=np.zeros(len(values)), where=values > 0)
    relative = np.minimum(spectrum.relative + settled.error * unsettled, 1.0)
    outcome = f"{settled.steps} steps" + ("" if settled.converged else ", not converged")
    if not settled.converged:
        warnings.warn(
            f"the fit of the missing cells did not converge in {settled.steps} steps, so the "
            f"eigenvalues may be off by {relative.max():.0e} of their size: try a smaller k",
            RuntimeWarning,
            stacklevel=5,
        )
    account = f"EM (rank {rank}, {outcome}), then {spectrum.route}: some cells are missing"
    return Solution(spectrum._replace(relative=relative), solution.remainder, account)
