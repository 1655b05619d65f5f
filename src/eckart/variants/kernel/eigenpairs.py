"""The leading eigenpairs of a doubly centred matrix, of a kernel's values or of distances."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from eckart.arrays import EPS64, FLOAT32, FLOAT64, Array
from eckart.numerics.algebra import eigenpairs, orthonormal_rows
from eckart.numerics.lanczos import lanczos
from eckart.solvers.problem import count_for_share
from eckart.variants.vectors import padded

# Eigenvalues this exact have vectors good to about 1e-8.
TOLERANCE = 1e-16
# Float32 resolves an eigenvalue that is at least this share of the matrix's magnitude.
RESOLVED_IN_FLOAT32 = 2e-5

Count: TypeAlias = int | float | None


class Symmetric(NamedTuple):
    """A symmetric matrix, which may have negative eigenvalues.

    Attributes:
        product: multiplies each row of an array by it.
        whole: forms it.
        magnitude: the size of what was rounded in making it.
    """

    product: Callable[[Array], Array]
    whole: Callable[[], Array]
    size: int
    trace: float
    magnitude: float


class Eigenpairs(NamedTuple):
    """Descending eigenvalues, their vectors as rows, and the route that found them."""

    values: Array
    vectors: Array
    route: str
    converged: bool = True


def leading_pairs(matrix: Symmetric, count: int, *, or_all: bool = False) -> Eigenpairs:
    """The `count` highest eigenvalues, with their signs. Those within rounding become zero.

    With `or_all`, a matrix that is small enough to decompose whole gives every one.
    """
    size, unit = matrix.size, matrix.magnitude or 1.0
    if size < 240 + 10 * count:
        count = size if or_all else count
        found = Eigenpairs(*eigenpairs(matrix.whole(), count), "tridiagonal form")
    else:
        block = _block_size(size, count)
        ritz = lanczos(lambda v: matrix.product(v) / unit, size, count, TOLERANCE, block=block)
        found = Eigenpairs(ritz.values * unit, ritz.vectors, "block Lanczos", ritz.converged)
    values = np.where(np.abs(found.values) > 16 * EPS64 * matrix.magnitude, found.values, 0.0)
    return found._replace(values=values[:count], vectors=found.vectors[:count])


def positive_pairs(matrix: Symmetric, k: Count) -> Eigenpairs:
    """A count of pairs, those that reach a share of the trace, or all that are positive.

    A count may ask for more than there are. The rest get an eigenvalue of zero.
    """
    count = k if isinstance(k, int) else matrix.size if k is None else 16
    while True:
        found = leading_pairs(matrix, count, or_all=not isinstance(k, int))
        values = np.maximum(found.values, 0.0)
        kept = k if isinstance(k, int) else int(np.count_nonzero(values))
        if not (k is None or isinstance(k, int)) and matrix.trace > 0:
            reaching = count_for_share(values / matrix.trace, k, FLOAT64)
            if reaching > kept == len(values) < matrix.size:
                count *= 4
                continue
            kept = min(kept, reaching)
        kept = max(kept, 1)
        return found._replace(values=padded(values, kept), vectors=padded(found.vectors, kept))


def pairs_in_float32(matrix: Symmetric, count: int) -> Eigenpairs | None:
    """Lanczos in float32, finished by Rayleigh-Ritz in float64; None if that is too coarse."""
    product, size, unit = matrix.product, matrix.size, matrix.magnitude
    if unit < 1e-20:
        return None
    block = _block_size(size, count)
    ritz = lanczos(lambda v: product(v) / unit, size, count, 1e-9, FLOAT32, block=block)
    if not (ritz.converged and ritz.values[count - 1] > RESOLVED_IN_FLOAT32):
        return None
    basis = orthonormal_rows(ritz.vectors[:count])
    values, rotation = eigenpairs(product(basis) @ basis.T, count)
    return Eigenpairs(values, rotation @ basis, "block Lanczos in float32")


def _block_size(size: int, count: int) -> int:
    """A narrow block needs fewer products in all, and a wide one fewer passes over the matrix."""
    return 16 if count > 16 else 8 if size > 2000 and count > 4 else 4
