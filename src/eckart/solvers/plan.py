"""Which routes to try, in what order, and when to move on to a more stable one."""

from collections.abc import Iterator
from typing import NamedTuple, NoReturn

import numpy as np

from eckart.messages import argument
from eckart.numerics.algebra import orthonormal_rows
from eckart.scatter import Moments
from eckart.solvers.costs import qr_cost
from eckart.solvers.gram import moments_spectrum, remainder
from eckart.solvers.problem import Problem, Request, Spectrum, can_refine, too_many_components
from eckart.solvers.refine import refined, with_null_space
from eckart.solvers.routes import (
    Route,
    gram_bytes,
    gram_candidate,
    gram_route,
    krylov_candidate,
    qr_candidate,
)
from eckart.sources.source import Source
from eckart.system.blas import single_threaded_blas
from eckart.system.memory import fits, require_memory

# Below this many operations, weighing the routes takes longer than running one.
TRIVIAL = 1e7
# A last resort may take this many operations, about a minute, or 100 times the first route's.
LAST_RESORT_COST = 1e13


class Solution(NamedTuple):
    """The spectrum, the sum of the eigenvalues that it leaves out, and how it was found."""

    spectrum: Spectrum
    remainder: float
    description: str
    converged: bool = True


def solve(source: Source, request: Request) -> Solution:
    """Take the cheapest route, and more stable ones until the estimated error meets `tol`."""
    source = source.gathered()
    problem, best, description = Problem(source, request), None, ""
    for route in plan(problem):
        found = route.run(problem)
        if found is None:
            continue
        refinable = found.count > 0 and can_refine(found.count, found.standardised.size)
        if refinable and not found.accurate and source.rereadable:
            with single_threaded_blas():
                found = refined(problem, found)
        if best is None or found.accurate or found.relative.max() <= best.relative.max():
            reason = route.reason if best is None else f"{best.route} missed tol"
            best, description = found, f"{found.route}: {reason}"
        if found.accurate:
            break
    if best is None:
        _refuse(problem, gram_bytes(problem.size))
    if source.rereadable and not best.accurate:
        best = with_null_space(source, best)
    rest, is_known = remainder(best)
    if source.rereadable and not is_known:
        kept = orthonormal_rows(best.vectors[: best.count])
        rest = source.residual_squares(kept, best.standardised.centring)
    return Solution(best, rest, description)


def solve_moments(moments: Moments, request: Request) -> Solution:
    found = moments_spectrum(moments, request, is_last_route=True)
    return Solution(found, remainder(found)[0], f"{found.route}: only a summary was given")


def plan(problem: Problem) -> Iterator[Route]:
    """The routes that fit in memory, from the cheapest to the most stable."""
    source, k, size = problem.source, problem.request.k, problem.size
    if isinstance(k, int) and k > size and source.n_rows != 0:
        raise too_many_components(k, size)
    if not source.rereadable:
        require_memory(
            gram_bytes(source.n_columns),
            f"a summary of {source.n_columns:,} columns, from batches that can be read only once,",
            "pass a list of the batches, or a function that returns a new iterator, with a count k",
        )
        yield gram_route("stable", "the batches can be read only once")
        return
    is_tall = source.n_columns == size
    if problem.request.keep_summary and not is_tall:
        yield gram_route("stable", "a summary is kept")
        return
    if is_tall and source.n_rows is not None and source.n_rows * size**2 < TRIVIAL:
        yield gram_route("float64")
        cheapest = TRIVIAL
    else:
        costs = source.costs()
        direct = gram_candidate(problem, costs)
        krylov = krylov_candidate(problem, costs, direct.cost)
        cheapest = min(direct.cost, krylov.cost)
        if cheapest == np.inf and (qr := qr_candidate(problem)).cost == np.inf:
            _refuse(problem, min(direct.size, krylov.size, qr.size))
        # Lanczos may take longer than forecast, so it is tried only where it should gain 10%.
        if krylov.cost < direct.cost / 1.1 and not problem.request.keep_summary:
            yield from krylov.routes
        yield from direct.routes
    # Costed only now, since a pass may have shown how many rows there are.
    last, affordable = qr_candidate(problem), max(LAST_RESORT_COST, 100 * cheapest)
    if cheapest == np.inf or source.costs().densifiable:
        yield from last.routes if last.cost < affordable else ()
    elif is_tall and fits(gram_bytes(size)) and qr_cost(size, size) < affordable:
        yield gram_route("float64", is_last=True)


def _refuse(problem: Problem, size: float) -> NoReturn:
    k = problem.request.k
    wanted = f"a share of {k:g}" if isinstance(k, float) else f"{k or problem.size:,} components"
    job = f"finding {wanted} of {problem.source.n_columns:,} columns"
    way_out = f"ask for fewer components with a count {argument('k')}, or use fewer columns"
    require_memory(size, job, way_out)
    raise ValueError(f"{job} would take too long on every route: {way_out}")
