"""The narrowest arithmetic in which a Gram matrix is likely to meet the tolerance.

A wrong guess costs time and never accuracy, since every result is judged afterwards.
"""

import numpy as np

from eckart.numerics.algebra import eigenpairs
from eckart.numerics.arrays import EPS32
from eckart.numerics.gram import Arithmetic
from eckart.numerics.rounding import DRIFT, INT16_BIAS, INT16_DEVIATIONS
from eckart.solvers.costs import ARITHMETIC, eigen_cost
from eckart.solvers.problem import Problem, with_spares
from eckart.sources.source import Costs

# Below this many operations, about 2 ms, float64 is as fast as thinking about it.
WORTH_NARROWING = 4e8


def choose_arithmetic(problem: Problem, costs: Costs, dual: bool) -> Arithmetic:
    source, request = problem.source, problem.request
    forming = costs.row_gram if dual else costs.gram
    n_rows = source.n_rows or 100 * source.n_columns
    size, terms = (n_rows, source.n_columns) if dual else (source.n_columns, n_rows)
    count = request.k if isinstance(request.k, int) else size
    refining = costs.read + costs.product / 2 * with_spares(count)
    refining_pays = ARITHMETIC["float32"] * forming + refining < 0.85 * forming
    if forming < max(WORTH_NARROWING, costs.read) or not (request.tol >= 1e-6 or refining_pays):
        return "float64"
    shares = _sampled_shares(problem, count, forming)
    if shares is None:
        return "float64"
    # How large a typical column's sum of squares is, beside the last wanted eigenvalue.
    ratio = 1 / (size * shares[1])
    drift = DRIFT * EPS32 / 2
    step = (512 / max(terms, 512)) ** 0.5 / 32_000
    if INT16_DEVIATIONS * step * ratio**0.5 + INT16_BIAS * ratio < 0.7 * request.tol:
        return "int16"
    if drift * (ratio + 1) < 0.7 * request.tol:
        return "float32"
    # Refining squares the residual, over a gap that is taken to be a tenth of the eigenvalue.
    squared = 20 * (drift / 2) ** 2 * ratio * shares[0] / shares[1]
    return "float32" if refining_pays and squared < request.tol else "float64"


def _sampled_shares(problem: Problem, count: int, forming: float) -> tuple[float, float] | None:
    """The first and the last wanted eigenvalue of a few rows, as shares of their total."""
    source, request = problem.source, problem.request
    if isinstance(request.k, float):
        # What a share leaves out is spread over smaller eigenvalues than the last that it keeps.
        return 1.0, (1 - request.k) / min(source.n_columns, source.n_rows or source.n_columns)
    wanted = 2 * count + 32
    side = min(wanted, source.n_columns)
    if (200 + side) * wanted * source.n_columns + eigen_cost(side, side) > forming / 8:
        return None
    rows = source.sample(wanted)
    if rows is None or len(rows) <= count:
        return None
    with np.errstate(all="ignore"):
        rows = rows - rows.mean(axis=0) * request.center
        if request.scale:
            norms = np.sqrt(np.einsum("ij,ij->j", rows, rows))
            rows /= np.where(norms > 0, norms, 1)
        gram = rows @ rows.T if len(rows) < rows.shape[1] else rows.T @ rows
    if not 0 < gram.trace() < np.inf:
        return None
    shares = eigenpairs(gram / gram.trace(), len(gram))[0]
    return shares[0], max(shares[count - 1], 1e-30)
