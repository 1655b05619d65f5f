"""The routes that a plan chooses from, with what each is expected to cost."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from eckart.arrays import FLOAT32, FLOAT64
from eckart.numerics.gram import Arithmetic
from eckart.numerics.lanczos import basis_size
from eckart.solvers.costs import (
    ARITHMETIC,
    SETTING_UP,
    eigen_cost,
    lanczos_step_cost,
    matrix_lanczos_cost,
    qr_cost,
    refining_cost,
)
from eckart.solvers.dual import dual_spectrum
from eckart.solvers.forecast import (
    FLOAT32_TOL,
    choose_arithmetic,
    expected_count,
    forecast_products,
    suits_float32_lanczos,
)
from eckart.solvers.gram import moments_spectrum
from eckart.solvers.krylov import FIRST_COUNT, krylov_bytes, krylov_spectrum
from eckart.solvers.problem import Problem, Spectrum
from eckart.sources.source import Costs, Method
from eckart.system.memory import fits

ONE_PASS = "one pass over the rows costs least"
# Blocks under the usual 16 vectors, each with the largest count that it converges well for.
SMALL_BLOCKS = (4, 4), (8, 12)


class Route(NamedTuple):
    run: Callable[[Problem], Spectrum | None]
    reason: str


class Candidate(NamedTuple):
    """Routes of one kind, lowest precision first, with the first one's operations and bytes.

    The cost is infinite where the kind does not apply, or does not fit in memory.
    """

    routes: list[Route]
    cost: float
    size: float


def gram_route(method: Method, reason: str = ONE_PASS, *, is_last: bool = False) -> Route:
    is_last = is_last or method in ("stable", "qr")

    def run(problem: Problem) -> Spectrum:
        moments = problem.source.moments(method)
        return moments_spectrum(moments, problem.request, is_last_route=is_last)

    return Route(run, reason)


def dual_route(arithmetic: Arithmetic) -> Route:
    return Route(partial(dual_spectrum, arithmetic=arithmetic), "more columns than rows")


def krylov_route(**settings: Any) -> Route:
    reason = "few components of data that is large both ways"
    return Route(partial(krylov_spectrum, **settings), reason)


def gram_bytes(size: int) -> float:
    """A matrix for each of two threads, and the eigensolver's three."""
    return 40.0 * size * size


def gram_candidate(problem: Problem, costs: Costs) -> Candidate:
    """The smaller Gram matrix that the source can form."""
    k, n_columns, size = problem.request.k, problem.source.n_columns, problem.size
    count = k if isinstance(k, int) else size
    dual = size < n_columns and costs.row_gram < np.inf
    side = size if dual else n_columns
    needed = gram_bytes(side) + 24.0 * n_columns * (FIRST_COUNT if isinstance(k, float) else count)
    solving = eigen_cost(side, count)
    if side > 2 * basis_size(count):
        products = forecast_products(problem, count, solving / 20)
        solving = min(solving, matrix_lanczos_cost(side, count, products))
    if not fits(needed) or (side > size and qr_cost(size, side) < solving):
        return Candidate([], np.inf, needed)
    arithmetic = choose_arithmetic(problem, costs, dual)
    route: Callable[[Any], Route] = dual_route if dual else gram_route
    routes = [route(each) for each in dict.fromkeys([arithmetic, "float64"])]
    forming = (costs.row_gram if dual else costs.gram) * ARITHMETIC[arithmetic]
    if arithmetic != "float64" and problem.request.tol < FLOAT32_TOL:
        solving += refining_cost(costs, count)
    return Candidate(routes, costs.read + forming + solving, needed)


def krylov_candidate(problem: Problem, costs: Costs, rival: float) -> Candidate:
    """Lanczos, allowed to go on until it has cost as much as the `rival` route would."""
    dual = costs.dual_aspect_ratio * problem.size < problem.source.n_columns
    size = problem.size if dual else problem.source.n_columns
    count = problem.request.k or problem.size
    if isinstance(count, float):
        # With no other route the search has to start, however long it may take.
        count = expected_count(problem, count, rival / 20) if rival < np.inf else FIRST_COUNT
        count = max(count, FIRST_COUNT)
    blocks = [
        block for block in _blocks(costs, count) if basis_size(count, block) + 4 * block <= size
    ]
    if not blocks:
        return Candidate([], np.inf, np.inf)
    needed = max(krylov_bytes(size, count, blocks[-1]), 32.0 * count * problem.source.n_columns)
    if not fits(needed):
        return Candidate([], np.inf, needed)
    in_float32 = suits_float32_lanczos(problem, count, rival / 12)
    usual = forecast_products(problem, count, rival / 12)
    product = costs.product * ARITHMETIC["float32"] * (1 if in_float32 else 2)

    def costed(block: int) -> tuple[float, float, int]:
        one_pass = costs.read + product * max(block, 16 if in_float32 else costs.least_block)
        step = lanczos_step_cost(size, count, one_pass / block, block)
        # Half the block takes a third more steps.
        return usual * min(block / 16, 1) ** 0.6 * step, step, block

    iterating, step, block = min(map(costed, blocks))
    budget, passes = rival / step, iterating / step / block
    route = partial(krylov_route, block=block, dual=dual)
    routes = [route(dtype=FLOAT32, budget=budget, passes=passes)] if in_float32 else []
    # Besides: the pass for the means, and a last pass in float64.
    around = costs.read + 8 * costs.product + SETTING_UP / 2
    if in_float32 and problem.request.tol < FLOAT32_TOL:
        around += refining_cost(costs, count)
    routes.append(route(dtype=FLOAT64, budget=budget / 2 if in_float32 else budget))
    return Candidate(routes, iterating + around, needed)


def _blocks(costs: Costs, count: int) -> list[int]:
    """The numbers of vectors that Lanczos might multiply at once, in rising order."""
    # Where reading is dear, each pass should do at least as much arithmetic.
    repaying = costs.read / (16 * costs.product * ARITHMETIC["float32"] + 1)
    widest = 16 * int(min(max(repaying, 2 if count > 128 else 1), count // 16 + 2))
    return [block for block, most in SMALL_BLOCKS if count <= most] + [widest]


def qr_candidate(problem: Problem) -> Candidate:
    n_columns = problem.source.n_columns
    n_rows = problem.source.n_rows or 2 * n_columns
    needed = 48.0 * min(n_rows, 4 * n_columns) * n_columns
    cost = qr_cost(n_rows, n_columns) if fits(needed) else np.inf
    route = gram_route("qr", "the rows are few, and take less room than a summary")
    return Candidate([route], cost, needed)
