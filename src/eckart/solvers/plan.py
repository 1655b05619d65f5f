"""Which routes to try, in what order, and when to move on to a sturdier one."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from eckart.numerics.algebra import orthonormal_rows
from eckart.numerics.arrays import FLOAT32, FLOAT64
from eckart.numerics.gram import Arithmetic
from eckart.numerics.lanczos import basis_size
from eckart.numerics.memory import fits, require_memory
from eckart.solvers.costs import ARITHMETIC, eigen_cost, expected_products, lanczos_cost, qr_cost
from eckart.solvers.dual import dual_spectrum
from eckart.solvers.forecast import choose_arithmetic, expected_count
from eckart.solvers.gram import knows_remainder, moments_spectrum, remainder
from eckart.solvers.krylov import FIRST_COUNT, krylov_bytes, krylov_spectrum
from eckart.solvers.problem import Problem, Request, Spectrum, too_many_components, with_spares
from eckart.solvers.refine import refined
from eckart.sources.source import Costs, Method, Source
from eckart.summary import Moments

# Below this many operations, weighing the routes takes longer than running one.
TRIVIAL = 1e6
# A last resort may take this many operations, about a minute, or 100 times the first route's.
PATIENCE = 1e13
WAY_OUT = "ask for fewer components with k, or use fewer columns"


class Route(NamedTuple):
    run: Callable[[Problem], Spectrum | None]
    reason: str


class Solution(NamedTuple):
    """The spectrum, the sum of the eigenvalues that it leaves out, and how it was found."""

    spectrum: Spectrum
    remainder: float
    account: str


def solve(source: Source, request: Request) -> Solution:
    """Take the cheapest route, and sturdier ones until the estimated error meets the tolerance."""
    problem, best, account = Problem(source, request), None, ""
    for route in plan(problem):
        found = route.run(problem)
        if found is None:
            continue
        if not found.accurate and source.rereadable and _is_worth_refining(found):
            found = refined(problem, found)
        if best is None or found.accurate or found.relative.max() <= best.relative.max():
            reason = route.reason if best is None else f"{best.route} missed tol"
            best, account = found, f"{found.route}: {reason}"
        if found.accurate:
            break
    if best is None:
        _refuse(source.n_columns, source.n_columns)
    assert best is not None
    rest = remainder(best)[0]
    if source.rereadable and not knows_remainder(best, request):
        kept = orthonormal_rows(best.vectors[: best.count])
        rest = source.leftover(kept, best.standard.centring)
    return Solution(best, rest, account)


def solve_moments(moments: Moments, request: Request) -> Solution:
    found = moments_spectrum(moments, request, last_chance=True)
    return Solution(found, remainder(found)[0], f"{found.route}: only a summary was given")


def gram_route(method: Method, reason: str) -> Route:
    def run(problem: Problem) -> Spectrum:
        last_chance = method in ("careful", "qr")
        return moments_spectrum(
            problem.source.moments(method), problem.request, last_chance=last_chance
        )

    return Route(run, reason)


def dual_route(arithmetic: Arithmetic) -> Route:
    return Route(lambda problem: dual_spectrum(problem, arithmetic), "more columns than rows")


def krylov_route(narrow: bool, block: int = 16, budget: float = np.inf) -> Route:
    dtype = FLOAT32 if narrow else FLOAT64
    return Route(
        lambda problem: krylov_spectrum(problem, dtype, block, budget),
        "few components of data that is large both ways",
    )


FEW_COLUMNS = "few columns, so one pass is enough"
_TRIVIAL_ROUTE = gram_route("float64", FEW_COLUMNS)


def plan(problem: Problem) -> Iterator[Route]:
    """The routes that fit in memory, from the cheapest to the sturdiest."""
    source, k = problem.source, problem.request.k
    n_columns = source.n_columns
    size = min(source.n_rows or n_columns, n_columns)
    if isinstance(k, int) and k > size and source.n_rows != 0:
        raise too_many_components(k, size)
    if not source.rereadable:
        require_memory(
            _gram_bytes(n_columns),
            f"a summary of {n_columns:,} columns, from batches that can be read only once,",
            "pass a list of the batches, or a function that returns a new iterator, with a count k",
        )
        yield gram_route("careful", "the batches can be read only once")
        return
    n_rows = source.n_rows
    if n_rows is not None and n_columns == size and n_rows * n_columns**2 < TRIVIAL:
        yield _TRIVIAL_ROUTE
        cheapest = TRIVIAL
    else:
        cheapest = yield from _squared_routes(problem, size)
    n_rows = source.n_rows or n_columns
    affordable = qr_cost(n_rows, n_columns) <= max(PATIENCE, 100 * cheapest)
    if affordable and fits(48.0 * min(n_rows, 4 * n_columns) * n_columns):
        yield gram_route("qr", "no other route fits in memory")


def _squared_routes(problem: Problem, size: int) -> Iterator[Route]:
    """The routes that work on ZᵀZ or ZZᵀ. Returns the cost of the first."""
    source, k = problem.source, problem.request.k
    costs, n_columns = source.costs(), source.n_columns
    count = k if isinstance(k, int) else size
    kept_bytes = 24.0 * n_columns * (FIRST_COUNT if isinstance(k, float) else count)
    dual = size < n_columns and costs.row_gram < np.inf
    side = size if dual else n_columns
    direct_bytes = _gram_bytes(side) + kept_bytes
    arithmetic = choose_arithmetic(problem, costs, dual)
    direct = np.inf
    if fits(direct_bytes) and (side == size or qr_cost(size, side) > eigen_cost(side, count)):
        forming = (costs.row_gram if dual else costs.gram) * ARITHMETIC[arithmetic]
        solving = min(eigen_cost(side, count), lanczos_cost(side, count, 5.0 * side * side))
        direct = costs.read + forming + solving

    block, iterative, per_vector = _krylov_estimate(problem, costs, direct)
    if direct == iterative == np.inf:
        if fits(48.0 * size * n_columns) and size < n_columns:
            return qr_cost(size, n_columns)
        _refuse(n_columns, count, min(direct_bytes, krylov_bytes(n_columns, count, 16)))
    if iterative < direct / 1.2:
        # Lanczos may go on until it has cost as much as the direct route would.
        for narrow in (True, False) if problem.request.tol >= 1e-10 else (False,):
            yield krylov_route(narrow, block, direct / per_vector / (1 if narrow else 2))
    if direct < np.inf:
        for method in dict.fromkeys([arithmetic, "float64"]):
            yield dual_route(method) if dual else gram_route(method, FEW_COLUMNS)
    return min(direct, iterative)


def _krylov_estimate(problem: Problem, costs: Costs, direct: float) -> tuple[int, float, float]:
    """The block size, the expected cost, and the cost of each further vector."""
    k, n_columns = problem.request.k, problem.source.n_columns
    count = k or n_columns
    if isinstance(count, float):
        expected = (
            expected_count(problem, count, costs.gram / 16) if n_columns > 1024 else n_columns
        )
        # Where the direct route is out of reach, the search has to start all the same.
        count = max(expected, FIRST_COUNT) if direct < np.inf else FIRST_COUNT
    product = costs.product * ARITHMETIC["float32"]
    # Where reading is dear, each pass should do at least as much arithmetic.
    block = 16 * int(np.clip(costs.read / (16 * product + 1), 1 + (count > 128), count // 16 + 2))
    per_vector = product + costs.read / block
    if 2 * basis_size(count, block) > n_columns or not fits(krylov_bytes(n_columns, count, block)):
        return block, np.inf, per_vector
    iterating = lanczos_cost(n_columns, count, per_vector)
    # Besides: the pass for the means, a copy, and the last pass in float64.
    around = 2 * costs.read + costs.product * (24 + with_spares(count) / 2)
    return block, iterating + around, iterating / expected_products(count)


def _is_worth_refining(found: Spectrum) -> bool:
    return found.count > 0 and 2 * with_spares(found.count) <= found.standard.size


def _gram_bytes(size: int) -> float:
    """A matrix for each of two threads, and the eigensolver's three."""
    return 40.0 * size * size


def _refuse(n_columns: int, count: int, size: float = np.inf) -> None:
    job = f"finding {count:,} components of {n_columns:,} columns"
    require_memory(min(size, _gram_bytes(n_columns)), job, WAY_OUT)
    raise ValueError(f"{job} is beyond every route: {WAY_OUT}")
