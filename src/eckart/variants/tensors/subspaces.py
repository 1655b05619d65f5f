"""The best subspace along each of some axes of a tensor, by higher-order orthogonal iteration."""

from typing import NamedTuple

import numpy as np

from eckart.arrays import Array
from eckart.decompose import pca
from eckart.numerics.algebra import eigenpairs, orthogonal_complement, orthonormal_rows
from eckart.numerics.gram import cross_products
from eckart.variants.tensors.products import fibres, mode_product, multiplied, squared_norm

# The iteration ends when a sweep gains under this share of what is still unexplained.
TOL = 1e-5
MOST_SWEEPS = 1000
# The error in the eigenvalues of a start, which the sweeps then remove.
START_TOL = 1e-3
# A Gram matrix up to this size is decomposed whole, if it keeps the last wanted eigenvalue.
SMALL_GRAM = 300
LEAST_SHARE = 1e-9
# Vectors that come from the other side's are at right angles to 1e-13 down to this share.
ORTHOGONAL_SHARE = 1e-2
# With no more values than this, a Gram matrix is one plain product.
FEW_VALUES = 2**15


class Subspaces(NamedTuple):
    """Orthonormal (size, rank) factors by axis, and the tensor's coordinates in them."""

    factors: dict[int, Array]
    core: Array
    sweeps: int = 0
    converged: bool = True


def leading_axes(tensor: Array, axis: int, rank: int, tol: float | None = None) -> Array:
    """(size, rank) the uncentred principal components of the lines along an axis, in any sign."""
    lines = fibres(tensor, axis)
    n, size = lines.shape
    if rank <= min(n, size) <= SMALL_GRAM:
        values, vectors = eigenpairs(_gram(lines if size <= n else lines.T), rank)
        values, vectors = values[:rank], vectors[:rank]
        if values[-1] > LEAST_SHARE * values[0]:
            if size > n:
                vectors = (vectors / np.sqrt(values)[:, None]) @ lines
                if values[-1] < ORTHOGONAL_SHARE * values[0]:
                    vectors = orthonormal_rows(vectors)
            return vectors.T
    vectors = pca(lines, min(rank, n), center=False, ddof=0, tol=tol).components
    if rank > n:
        vectors = np.vstack([vectors, orthogonal_complement(vectors, rank - n)])
    return vectors.T


def _gram(tall: Array) -> Array:
    if tall.size <= FEW_VALUES:
        return tall.T.dot(tall)
    return cross_products(tall, np.zeros(tall.shape[1]), "float64").gram


def truncated(tensor: Array, ranks: dict[int, int], tol: float | None = None) -> Subspaces:
    """Reduce one axis after another: the sequentially truncated higher-order SVD."""
    factors = {}
    # The lines of the outer axes lie in memory as a matrix already, so one of them goes first.
    outer = {0, tensor.ndim - 1}
    for axis in sorted(ranks, key=lambda a: (a not in outer, tensor.shape[a], -a)):
        factors[axis] = leading_axes(tensor, axis, ranks[axis], tol)
        tensor = mode_product(tensor, factors[axis], axis)
    return Subspaces(dict(sorted(factors.items())), tensor)


def swept(tensor: Array, factors: dict[int, Array]) -> Subspaces:
    """Each factor in turn made the best for the others. Halves share their partial products."""
    axes = list(factors)
    if len(axes) == 1:
        factor = leading_axes(tensor, axes[0], factors[axes[0]].shape[1])
        return Subspaces({axes[0]: factor}, mode_product(tensor, factor, axes[0]))
    half = len(axes) // 2
    first, second = ({a: factors[a] for a in part} for part in (axes[:half], axes[half:]))
    first = swept(multiplied(tensor, second), first).factors
    last = swept(multiplied(tensor, first), second)
    return Subspaces(first | last.factors, last.core)


def best_subspaces(tensor: Array, ranks: dict[int, int], total: float) -> Subspaces:
    """The subspaces that keep most of a float64 tensor, whose sum of squares is `total`."""
    found = truncated(tensor, ranks, START_TOL)
    kept = squared_norm(found.core)
    for count in range(1, MOST_SWEEPS + 1):
        found = swept(tensor, found.factors)
        before, kept = kept, squared_norm(found.core)
        if kept - before <= TOL * (total - kept) + 1e-14 * total:
            return found._replace(sweeps=count)
    return found._replace(sweeps=MOST_SWEEPS, converged=False)
