"""Forecasts from a few rows: how low the precision may be, and what count a share takes.

A wrong forecast costs time and never accuracy, since every result is checked afterwards.
"""

import numpy as np

from eckart.arrays import EPS32, Array
from eckart.numerics.gram import Arithmetic
from eckart.numerics.rounding import DRIFT, INT16_BIAS, INT16_DEVIATIONS
from eckart.solvers.costs import (
    ARITHMETIC,
    SETTING_UP,
    eigen_cost,
    expected_products,
    refining_cost,
)
from eckart.solvers.problem import Problem, Request, with_spares
from eckart.sources.block import Block
from eckart.sources.source import Costs
from eckart.system.blas import single_threaded_blas

# Below this many operations, about a millisecond, a guess is as good as a forecast.
WORTH_FORECASTING = 1.5e8
# Arithmetic in float32 or int16 meets no tighter tolerance than this without being refined.
FLOAT32_TOL = 1e-6
# On pure noise Lanczos takes this many times as long as usual.
FLAT = 2.4
SHARE_ROWS = 192
# Of wide rows, so many columns show the shape of the spectrum.
SAMPLED_COLUMNS = 384


def choose_arithmetic(problem: Problem, costs: Costs, dual: bool) -> Arithmetic:
    """The cheapest arithmetic in which a Gram matrix is likely to meet the tolerance."""
    source, request = problem.source, problem.request
    forming = costs.row_gram if dual else costs.gram
    n_rows = source.n_rows or 100 * source.n_columns
    size, terms = (n_rows, source.n_columns) if dual else (source.n_columns, n_rows)
    count = request.k if isinstance(request.k, int) else size
    refining_pays = ARITHMETIC["float32"] * forming + refining_cost(costs, count) < 0.8 * forming
    if forming < costs.read or not (request.tol >= FLOAT32_TOL or refining_pays):
        return "float64"
    if forming < WORTH_FORECASTING:
        # The first few eigenvalues are seldom so small that float32 fails them.
        return "float32" if 16 * count <= size and request.tol >= 1e-4 else "float64"
    if isinstance(request.k, float):
        # What a share leaves out is spread over eigenvalues well under the last that it keeps.
        first, last = 1.0, 2 * (1 - request.k) / size
    elif (shares := _sampled_shares(problem, 2 * count + 32, forming / 4)) is not None:
        first, last = shares[0], max(shares[min(count, len(shares)) - 1], 1e-30)
    else:
        return "float64"
    # A typical column's sum of squares, beside the last wanted eigenvalue.
    ratio = 1 / (size * last)
    step = (512 / max(terms, 512)) ** 0.5 / 46_000
    in_int16 = INT16_DEVIATIONS * step * ratio**0.5 + 4 * INT16_BIAS * ratio
    # Equal blocks would round alike, so int16 is for data that is one block.
    if in_int16 < 0.7 * request.tol and isinstance(source, Block):
        return "int16"
    drift = DRIFT * EPS32 / 2
    if drift * (ratio + 3) < 0.7 * request.tol:
        return "float32"
    # Refining squares the residual, over a gap that is taken to be a tenth of the eigenvalue.
    squared = 20 * (drift / 2) ** 2 * ratio * first / last
    return "float32" if refining_pays and squared < request.tol else "float64"


def forecast_products(problem: Problem, count: int, affordable: float) -> float:
    """How many vectors Lanczos will multiply: more than usual on noise, fewer if it is steep."""
    usual, shares = expected_products(count), _sampled_shares(problem, 2 * count + 32, affordable)
    if shares is None or len(shares) < count + 16:
        return usual
    # Marchenko and Pastur's law bounds the eigenvalues of noise.
    aspect = len(shares) / _sampled_width(problem, len(shares))
    if shares[0] * len(shares) < 1.1 * (1 + aspect**0.5) ** 2:
        return FLAT * usual
    if shares[count - 1] < 2 * shares[count + 15]:
        return usual
    gap = shares[count - 1] / max(shares[count + 15], 1e-16) - 1
    # Chebyshev polynomials give the pace at which a block of 16 converges.
    steps = 2 + np.log(1 / max(problem.request.tol, 1e-16)) / (4 * np.arcsinh(max(gap, 1) ** 0.5))
    return min(usual, with_spares(count) + 16 * steps)


def suits_float32_lanczos(problem: Problem, count: int, affordable: float) -> bool:
    """Whether products in float32 are likely to leave residuals that one refinement can square."""
    shares = _sampled_shares(problem, 2 * count + 32, affordable)
    steepness = 10.0
    if shares is not None:
        steepness = shares[0] / max(shares[min(count, len(shares)) - 1], 1e-30)
    return bool(7 * (3 * EPS32 * steepness) ** 2 < problem.request.tol)


def expected_count(problem: Problem, share: float, affordable: float) -> int:
    """Roughly how many components reach a share."""
    shares = _sampled_shares(problem, SHARE_ROWS, affordable)
    if shares is None:
        return 256
    count = int(np.searchsorted(np.cumsum(shares), share)) + 1
    # A few rows fit their own components too well, and the more so the more of those there are.
    return 2 * count if count < SHARE_ROWS // 3 else problem.source.n_columns


def _sampled_width(problem: Problem, n_rows: int) -> int:
    width = max(SAMPLED_COLUMNS, 6 * n_rows)
    return width if 2 * width < problem.source.n_columns else problem.source.n_columns


def _sampled_shares(problem: Problem, n_rows: int, affordable: float) -> Array | None:
    """The eigenvalues of a few rows, as shares of their total."""
    known, n_columns = problem.sampled_shares, _sampled_width(problem, n_rows)
    side = min(n_rows, n_columns)
    cost = SETTING_UP / 4 + (400 + side) * n_rows * n_columns + eigen_cost(side, side)
    if n_rows not in known and cost <= affordable:
        with single_threaded_blas():
            rows = problem.source.sample(n_rows, n_columns)
            known[n_rows] = _shares_of(rows, n_rows, problem.request)
    return known.get(n_rows)


def _shares_of(rows: Array | None, n_rows: int, request: Request) -> Array | None:
    if rows is None or len(rows) < n_rows:
        return None
    with np.errstate(all="ignore"):
        rows = rows - (rows.mean(axis=0) if request.center else 0)
        if request.scale and request.divisors is None:
            norms = np.sqrt(np.einsum("ij,ij->j", rows, rows))
            rows /= np.where(norms > 0, norms, 1)
        gram = rows @ rows.T if len(rows) < rows.shape[1] else rows.T @ rows
    if not 0 < gram.trace() < np.inf:
        return None
    return np.linalg.eigvalsh(gram / gram.trace())[::-1]
