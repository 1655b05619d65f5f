"""The route for missing cells: probabilistic PCA, fitted to the observed cells by EM."""

import warnings
from bisect import bisect
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from eckart.arrays import Array
from eckart.messages import argument
from eckart.numerics.algebra import eigenpairs
from eckart.remarks import remark
from eckart.scatter import Moments
from eckart.solvers.choose_k.resampling import predictive_rank
from eckart.solvers.missing.em_step import (
    EarlyStop,
    Sums,
    TallStep,
    WideStep,
    expected_sums,
    pairwise_correlation,
    pairwise_factors,
    pairwise_sums,
    step_for,
    wide_completion,
)
from eckart.solvers.missing.expected import in_root_form, wide_solution, with_em_error
from eckart.solvers.missing.filling import LEAST_NOISE, operation_counts
from eckart.solvers.missing.incomplete import FirstPass, WeightedRows, first_pass, reread
from eckart.solvers.missing.iterate import EmResult, run_em
from eckart.solvers.missing.posterior import Factors, MaskedRows, can_tabulate
from eckart.solvers.missing.precondition import MOST_COLUMNS, complete_information, information
from eckart.solvers.missing.rank import Pairs, filling_pairs, matrix_pairs, row_pairs
from eckart.solvers.missing.units import observed_units
from eckart.solvers.plan import Solution, solve_moments
from eckart.solvers.problem import Request, too_many_components
from eckart.sources.dense import Dense
from eckart.sources.source import Source
from eckart.system.blas import single_threaded_blas
from eckart.system.memory import fits, require_memory

MOST_STEPS = 500
# The distance left is extrapolated from a few steps, so it is reported with this margin.
MARGIN = 2
# Up to this many columns, a p x p matrix is affordable.
SUMMARY_COLUMNS = 4096
# A step with up to this many operations takes a millisecond or two.
QUICK_STEP = 1e8
# A step on the p x p matrix may take this many operations, where the rows could be held instead.
SLOW_STEP = 1e11
# The outcome where no column varies, or no row is partly observed.
NO_ITERATION = EmResult(Factors.independent(np.ones(0)), error=0.0, steps=0, converged=True)


def solve_incomplete(
    source: Source, request: Request, rule: str | None, tol_given: bool = False
) -> Solution:
    """The solution for data with NaN. With the rule "cv" it has as many components as the model.

    Unless a tolerance was given, a long iteration stops once what is left of it is a tenth of the
    uncertainty that the missing cells bring in any case.
    """
    # One threaded product would leave BLAS spinning on the cores that the steps need.
    with single_threaded_blas():
        fit = _EmFit(source, request, _checked_pass(source))
        if rule == "cv":
            fit.request = request._replace(k=max(fit.rank, 1))
        operations, n, p = fit.step_operations(), fit.n, source.n_columns
        if operations > QUICK_STEP and not tol_given:
            fit.goal = max(request.tol, 0.1 * (2 * fit.missing_share / n) ** 0.5 / MARGIN)
        if n <= p or p > SUMMARY_COLUMNS or (operations > SLOW_STEP and fits(48.0 * n * p)):
            return fit.reported(*fit.on_rows())
        return fit.reported(*fit.on_summary())


def _checked_pass(source: Source) -> FirstPass:
    drop = argument("missing", "drop")
    if not source.rereadable:
        raise ValueError(
            f"{argument('missing', 'fit')} reads the data more than once, and these batches can be "
            f"read only once: pass a list of them, a function that returns them, or {drop}"
        )
    p, n = source.n_columns, source.n_rows
    if p > SUMMARY_COLUMNS and n is None:
        n = source.reduce(lambda block: block.n_rows)
    summarise = n is None or n > p <= SUMMARY_COLUMNS
    size = 80.0 * p * p if summarise else 48.0 * (n or 0) * p
    job = f"fitting the missing cells of {p:,} columns"
    require_memory(size, job, f"use fewer columns, or pass {drop}")
    return first_pass(source, summarise=summarise)


class _EmFit:
    """The data after its first pass, and the two ways to run EM on it."""

    def __init__(self, source: Source, request: Request, found: FirstPass) -> None:
        self.source, self.request, self.found = source, request, found
        self.n = found.n_rows + (0 if found.complete is None else found.complete.spread.n_rows)
        if isinstance(request.k, int) and request.k > min(self.n, source.n_columns):
            raise too_many_components(request.k, min(self.n, source.n_columns))
        self.evidence = max(self.n, found.weight)
        self.missing_share = found.gaps / (self.n * source.n_columns)
        self.held = found.rows()
        self.units = observed_units(found, self.visit, source.columns)
        self.p = len(self.units.live)
        self.rank, self.goal = self._rank(), request.tol / 2 / MARGIN

    def visit(self, work: Callable[[WeightedRows], Any]) -> Any:
        """The sum of `work` over the rows that were set aside."""
        return reread(self.source, work) if self.held is None else work(self.held)

    def step_operations(self) -> float:
        count, p = self.found.n_rows, self.source.n_columns
        if self.n <= p:
            return float(count) * p * (count + 2 * self.rank**2 + 200)
        gaps = np.array([self.found.gaps / max(count, 1)])
        return min(operation_counts(gaps, count, p, self.rank, True)) + float(count) * p * (p + 200)

    def on_summary(self) -> tuple[Solution, EmResult]:
        """EM on a p x p matrix, to which the complete rows add their summary."""
        units, complete, result = self.units, self.found.complete, NO_ITERATION
        if complete is not None and not self.found.n_rows:
            return self._solved(complete), result
        known = None if complete is None else units.sums(complete)
        held = None if self.held is None else units.masked(self.held)
        latest: list[Sums] = []

        def total(work: Callable[[MaskedRows], Any]) -> Any:
            return self.visit(lambda rows: work(units.masked(rows))) if held is None else work(held)

        def expect(factors: Factors) -> Sums:
            latest[:] = [total(partial(expected_sums, factors=factors))]
            return latest[0] if known is None else latest[0] + known

        def all_information(factors: Factors) -> Array:
            found = total(partial(information, factors=factors))
            found[-1] += 0 if known is None else complete_information(known, factors)
            return found

        if self.p:
            products, squares = total(pairwise_sums)
            if known is not None:
                products += known.products
                squares += known.products.diagonal()[:, None]
            pairs = matrix_pairs(pairwise_correlation(products, squares))
            start = self._start(pairs, np.inf)
            early = self.goal > self.request.tol
            early_stop = EarlyStop(self._wanted_directions, self.missing_share) if early else None
            step = TallStep(expect, self.rank, self.evidence, early_stop)
            result = self._iterated(step, start, all_information)
        else:
            expect(result.factors)
        moments = in_root_form(units.moments(latest[0], self.found.n_rows))
        return self._solved(moments if complete is None else moments + complete), result

    def on_rows(self) -> tuple[Solution, EmResult]:
        """EM on all the rows, held in memory."""
        rows, units, (n, p) = self.held, self.units, (self.n, self.source.n_columns)
        if rows is None or self.found.complete is not None:
            rows = first_pass(self.source, summarise=False).rows()
        assert rows is not None
        masked, result = units.masked(rows), NO_ITERATION
        if self.p:
            start = self._start(row_pairs(masked), self.evidence)
            step = step_for(masked, self.rank, self.evidence, self.goal)
            result = self._iterated(step, start, partial(information, masked))
        completion = wide_completion(masked, result.factors)
        if n > p:
            moments = in_root_form(units.moments(completion.sums(rows.weights), n))
            return self._solved(moments), result
        filled = Dense(units.filled(rows.values, completion.rows), rows.weights)
        return wide_solution(filled, completion, units, self.request), result

    def reported(self, solution: Solution, result: EmResult) -> Solution:
        """Add EM's convergence error to the spectrum's, and describe the iteration."""
        # The least noise of a model leaves this much variance where the data has none.
        hit_floor = result.factors.noise.min(initial=1) < 4 * LEAST_NOISE
        floor = 4 * LEAST_NOISE * self.found.n_rows / self.n if hit_floor else 0.0
        error = result.error
        if result.slow and self.goal > self.request.tol:
            # An early stop may be on a plateau. Those measured were up to 3 goals from the limit.
            error = max(error, 5 * self.goal)
        spectrum = with_em_error(solution.spectrum, MARGIN * error, floor)
        outcome = f"{result.steps} steps" + ("" if result.converged else ", not converged")
        if not result.converged:
            size = f"Eigenvalues may be off by {spectrum.relative.max():.0e} of their size."
            warnings.warn(f"{remark('cells-not-converged')} {size}", RuntimeWarning, stacklevel=5)
        words = f"EM (rank {self.rank}, {outcome}), then {spectrum.route}: some cells are missing"
        return Solution(spectrum, solution.remainder, words, result.converged)

    def _start(self, pairs: Pairs, n: float) -> Factors:
        """The model to start from. Where the rank is the count asked for, this may raise it."""
        if self.cross_validated:
            values, vectors = (part[: self.rank] for part in pairs(max(self.rank, 1), None))
        else:
            ranks = range(self.rank, min(self.p, self.n - 1))
            most = self.rank - 1 + bisect(ranks, -2.0, key=lambda r: -self._cells_per_unknown(r))
            unit = self.units.unit[self.units.live]
            ratios = None if self.request.scale else unit / unit.max()
            values, vectors = filling_pairs(
                self.rank,
                pairs,
                ratios,
                n=self.evidence,
                missing_share=self.missing_share,
                most=most,
            )
        self.rank = len(values)
        return pairwise_factors(values, vectors, n)

    def _iterated(
        self, step: TallStep | WideStep, start: Factors, information: Callable[[Factors], Array]
    ) -> EmResult:
        affordable = self.rank and self.p <= MOST_COLUMNS and can_tabulate(self.p, self.rank)
        return run_em(step, start, self.goal, MOST_STEPS, information if affordable else None)

    def _rank(self) -> int:
        """The count that was asked for, unless the observed cells are too few to fit its model."""
        k = self.request.k
        # With fewer than two cells for each unknown, a model may pass through the noise.
        counted = isinstance(k, int) and k < self.p and self._cells_per_unknown(k) >= 2
        self.cross_validated = not counted
        if counted:
            return int(k or 0)
        predictive = predictive_rank(self.units.standardised(self.found.sample.rows))
        ranks = range(min(predictive, self.p - 1, k if isinstance(k, int) else self.p), 0, -1)
        return next((rank for rank in ranks if self._cells_per_unknown(rank) >= 1), 0)

    def _cells_per_unknown(self, rank: int) -> float:
        """The cells that the rows have left after their scores, for each unknown of a subspace."""
        observed = np.linspace(self.p, 0, len(self.found.gap_counts))
        spare = self.found.gap_counts @ np.maximum(observed - rank, 0) / (self.p - rank)
        return float(spare + self.n - self.found.n_rows) / (rank + 1)

    def _wanted_directions(self, covariance: Array) -> Array:
        """The components that were asked for, as directions in standard units."""
        unit = self.units.unit[self.units.live]
        unit = covariance.diagonal() ** -0.5 if self.request.scale else unit / unit.max()
        count = self.request.k if isinstance(self.request.k, int) else self.p
        return eigenpairs(covariance * unit * unit[:, None], count)[1][:count] * unit

    def _solved(self, moments: Moments) -> Solution:
        source, ddof = self.source, self.request.ddof
        labelled = replace(moments, columns=source.columns, dtype=source.dtype, ddof=ddof)
        return solve_moments(labelled, self.request)
