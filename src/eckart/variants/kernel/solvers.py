"""The leading eigenvectors of a centred kernel matrix."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from eckart.arrays import EPS64, FLOAT32, FLOAT64, Array
from eckart.numerics.algebra import eigenpairs, orthonormal_rows
from eckart.numerics.lanczos import lanczos
from eckart.numerics.signs import signs
from eckart.solvers.problem import count_for_share
from eckart.system.memory import require_memory
from eckart.system.threads import single_threaded_blas
from eckart.variants.kernel.matrix import Tiles, Triangle, centred_rows
from eckart.variants.tabular import padded

# Eigenvalues this exact have vectors good to about 1e-8.
TOLERANCE = 1e-16
# Float32 resolves an eigenvalue that is at least this share of the matrix's magnitude.
RESOLVED_IN_FLOAT32 = 2e-5

Count: TypeAlias = int | float | None


class Expansion(NamedTuple):
    """Components as sums over support points: scores = kernel(x, support) @ coefficients - bias.

    Attributes:
        values: (k,) the sum of squares of the training rows' scores on each.
        total: the same over all the directions of feature space.
    """

    values: Array
    total: float
    coefficients: Array
    bias: Array
    route: str
    converged: bool = True


def exact(
    tiles: Tiles, size: int, k: Count, threaded: bool = True, single: bool = False
) -> Expansion:
    """The expansion on all the rows. `tiles` gives any part of their kernel matrix.

    With `single`, float32's precision is enough, and its range holds the kernel's values.
    """
    require_memory(
        (40.0 if k is None else 4.4) * size**2,
        f"an exact kernel PCA of {size:,} rows" + (" with all components" if k is None else ""),
        "pass landmarks=2000, say, for a close approximation",
    )
    if single and isinstance(k, int) and size > 1000 + 8 * k:
        with single_threaded_blas():
            found = _in_float32(Triangle(tiles, size, threaded, FLOAT32), k)
        if found is not None:
            return found
    matrix = Triangle(tiles, size, threaded, FLOAT64)
    product, whole = matrix.centred_product, matrix.centred_matrix
    return _expansion(
        matrix, *leading_pairs(product, whole, size, k, matrix.trace, matrix.magnitude)
    )


def _in_float32(matrix: Triangle, k: int) -> Expansion | None:
    """Lanczos in float32, finished by Rayleigh-Ritz in float64; None if that is too coarse."""
    unit = matrix.magnitude
    if unit < 1e-20:
        return None
    size, product = matrix.size, matrix.centred_product
    ritz = lanczos(
        lambda rows: product(rows) / unit, size, k, 1e-9, FLOAT32, block=_block_size(size, k)
    )
    if not (ritz.converged and ritz.values[k - 1] > RESOLVED_IN_FLOAT32):
        return None
    basis = orthonormal_rows(ritz.vectors[:k])
    values, turn = eigenpairs(product(basis) @ basis.T, k)
    return _expansion(matrix, values, turn @ basis, "block Lanczos in float32", True)


def _expansion(
    matrix: Triangle, values: Array, vectors: Array, route: str, converged: bool
) -> Expansion:
    """The components that these eigenpairs of the centred matrix stand for."""
    factors = signs(vectors) / np.sqrt(np.where(values > 0, values, np.inf))
    coefficients = centred_rows(vectors).T * factors
    bias, route = np.einsum("n,nk", matrix.means, coefficients), f"exact kernel matrix, {route}"
    return Expansion(values, matrix.trace, coefficients, bias, route, converged)


def leading_pairs(
    product: Callable[[Array], Array],
    whole: Callable[[], Array],
    size: int,
    k: Count,
    total: float,
    magnitude: float,
) -> tuple[Array, Array, str, bool]:
    """The eigenpairs that `k` asks for. `magnitude` is the size of what was rounded on the way."""
    count, unit = (k if isinstance(k, int) else size if k is None else 16), magnitude or 1.0
    while True:
        if size < 240 + 10 * count:
            count = count if isinstance(k, int) else size
            (values, vectors), route, converged = (
                eigenpairs(whole(), count),
                "tridiagonal form",
                True,
            )
        else:
            block = _block_size(size, count)
            ritz = lanczos(lambda rows: product(rows) / unit, size, count, TOLERANCE, block=block)
            values, vectors, converged = ritz.values * unit, ritz.vectors, ritz.converged
            route = "block Lanczos"
        values = np.where(values > 16 * EPS64 * magnitude, values, 0.0)[:count]
        if isinstance(k, int):
            # There may be fewer directions than were asked for. The rest have no variance.
            return padded(values, k), padded(vectors, k), route, converged
        kept = int(np.count_nonzero(values))
        if k is not None and total > 0:
            reaching = count_for_share(values / total, k, FLOAT64)
            if reaching > kept == count < size:
                count *= 4
                continue
            kept = min(kept, reaching)
        return values[: kept or 1], vectors[: kept or 1], route, converged


def _block_size(size: int, count: int) -> int:
    """A narrow block needs fewer products in all, and a wide one fewer passes over the matrix."""
    return 16 if count > 16 else 8 if size > 2000 else 4
