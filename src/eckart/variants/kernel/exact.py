"""Kernel PCA on the whole kernel matrix."""

from typing import NamedTuple

import numpy as np

from eckart.arrays import FLOAT32, FLOAT64, Array
from eckart.messages import argument
from eckart.numerics.signs import signs
from eckart.system.blas import single_threaded_blas
from eckart.system.memory import require_memory
from eckart.variants.kernel.eigenpairs import (
    Count,
    Eigenpairs,
    pairs_in_float32,
    positive_pairs,
)
from eckart.variants.kernel.matrix import Tiles, Triangle, check_kernel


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
    tiles: Tiles,
    size: int,
    k: Count,
    *,
    weights: Array | None = None,
    threaded: bool = True,
    single: bool = False,
) -> Expansion:
    """The expansion on all the rows. `tiles` gives any part of their kernel matrix.

    With `single`, float32's precision is enough, and its range holds the kernel's values.
    """
    require_memory(
        (40.0 if k is None else 4.4) * size**2,
        f"an exact kernel PCA of {size:,} rows" + (" with all components" if k is None else ""),
        f"pass {argument('landmarks', 2000)}, say, for a close approximation",
    )
    if single and weights is None and isinstance(k, int) and size > 1000 + 8 * k:
        with single_threaded_blas():
            matrix = Triangle(tiles, size, threaded, FLOAT32)
            check_kernel(matrix.means)
            if (found := pairs_in_float32(matrix.centred, k)) is not None:
                return expansion(matrix, found)
        del matrix
    matrix = Triangle(tiles, size, threaded, FLOAT64, weights)
    check_kernel(matrix.means)
    return expansion(matrix, positive_pairs(matrix.centred, k))


def expansion(matrix: Triangle, found: Eigenpairs) -> Expansion:
    """The components that these eigenpairs of the centred matrix stand for."""
    values, vectors, route, converged = found
    factors = signs(vectors / matrix.roots) / np.sqrt(np.where(values > 0, values, np.inf))
    coefficients = matrix.coefficients_of(vectors).T * factors
    bias, route = np.einsum("n,nk", matrix.means, coefficients), f"exact kernel matrix, {route}"
    return Expansion(values, matrix.trace, coefficients, bias, route, converged)
