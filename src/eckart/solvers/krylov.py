"""The route for data that is large both ways: Lanczos on products with ZᵀZ, or with ZZᵀ."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from eckart.arrays import FLOAT64, Array
from eckart.numerics.lanczos import basis_size, lanczos
from eckart.numerics.rounding import column_drift
from eckart.solvers.dual import weight_roots, with_components
from eckart.solvers.problem import Problem, Spectrum, checked_spectrum, wanted_count
from eckart.sources.block import Block
from eckart.sources.source import Centring
from eckart.system.memory import fits

# The components to look for first, when a share is asked for.
FIRST_COUNT = 32


def krylov_bytes(n_columns: int, count: int, block: int) -> float:
    return 8.0 * n_columns * (basis_size(count, block) + 3 * count + 6 * block)


def krylov_spectrum(
    problem: Problem,
    *,
    dtype: np.dtype[Any],
    block: int = 16,
    budget: float = np.inf,
    dual: bool = False,
    passes: float = 12,
) -> Spectrum | None:
    """None if another route, which costs `budget` products with a vector, turns out cheaper."""
    z, request = problem.standardised, problem.request
    total, size = z.total or 1.0, problem.size if dual else problem.source.n_columns
    if not problem.suits_float32():
        dtype = FLOAT64
    source, centring = problem.source.prepared(z.centring, dtype, passes)
    shift_norm = source.uncentred_squares(centring) / total
    product = _row_product(source, centring) if dual else partial(source.product, centring=centring)
    count = request.k if isinstance(request.k, int) else FIRST_COUNT
    while True:
        ritz = lanczos(
            lambda rows: product(rows) / total,
            size,
            count,
            request.tol,
            dtype,
            block=block,
            budget=20_000 + 100 * count,
            rival=budget,
            shift_norm=shift_norm,
        )
        budget -= ritz.products
        if not ritz.converged and budget < np.inf:
            return None
        if wanted_count(ritz.values[:count] * total, z) <= count:
            break
        # No later eigenvalue exceeds the last one found, which bounds the count from below.
        short = float(request.k or 0) - ritz.values[:count].sum()
        needed = count + 1.5 * short / ritz.values[count - 1]
        count = int(min(max(2 * count, needed), z.rank))
        too_slow = 8 * count > budget or 2 * basis_size(count, block) > size
        if too_slow or not fits(krylov_bytes(size, count, block)):
            return None
    route = f"{'dual ' if dual else ''}block Lanczos ({dtype}, {ritz.products // block} passes)"
    # Means that are subtracted implicitly bring the rounding of their sums with them.
    from_means = 2 * column_drift(z.spread.n_rows) * np.sqrt(ritz.values * shift_norm)
    ritz = ritz._replace(errors=ritz.errors + from_means).scaled(total)
    found = checked_spectrum(ritz, route, z)
    if dual and isinstance(source, Block):
        return with_components(found, problem, source, centring, dtype)
    return found


def _row_product(block: Any, centring: Centring) -> Callable[[Array], Array]:
    """Products with ZZᵀ, whose rows and columns carry the roots of the weights."""
    roots, product = weight_roots(block), block.row_product(centring)
    return lambda rows: product((rows * roots).astype(rows.dtype)) * roots
