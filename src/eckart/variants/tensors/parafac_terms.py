"""Sums of outer products: a sweep of alternating least squares, and the diagnostics of a fit.

A list of factors keeps the terms' sizes in its last one, and unit columns in the others.
"""

import math
from collections.abc import Iterator
from functools import cache, reduce

import numpy as np

from eckart.arrays import Array
from eckart.numerics.anderson import guarded
from eckart.variants.tensors.multiway import Observed
from eckart.variants.tensors.products import khatri_rao, multiplied, squared_norm, thin_product

# A loss under this share of the total is lost in the cancellation of its usual formula.
SMALL_LOSS = 1e-5
# Two terms whose cosine is under this mostly cancel each other.
OPPOSED_COSINE = -0.85
# Several do if their own sums of squares add up to this many times that of their sum.
CANCELLING_RATIO = 20.0


def to_tensor(factors: list[Array]) -> Array:
    shape = tuple(map(len, factors))
    cut = _middle(shape)
    return thin_product(khatri_rao(factors[:cut]), khatri_rao(factors[cut:]).T).reshape(shape)


def unit_columns(matrix: Array) -> tuple[Array, Array]:
    """The columns at length 1, and their lengths."""
    lengths = np.sqrt(np.einsum("ir,ir->r", matrix, matrix))
    return matrix / (lengths + 1e-300), lengths


def sweep_complete(tensor: Array, total: float, factors: list[Array]) -> tuple[list[Array], float]:
    """Each factor in turn made the best for the others, and the loss that is then left."""
    factors = list(factors)
    grams = [factor.T @ factor for factor in factors]
    for axis, overlaps in _contractions(tensor, factors):
        normal = reduce(np.multiply, grams[:axis] + grams[axis + 1 :])
        solved = np.linalg.solve(guarded(normal), overlaps.T).T
        factors[axis] = solved if axis == tensor.ndim - 1 else unit_columns(solved)[0]
        grams[axis] = factors[axis].T @ factors[axis]
    loss = total - 2 * np.vdot(overlaps, solved) + np.vdot(normal, grams[-1])
    return factors, _reliable(loss, total, tensor, 1.0, factors)


def sweep_observed(
    tensor: Array, seen: Array, total: float, factors: list[Array]
) -> tuple[list[Array], float]:
    """Each line of a factor has normal equations of its own, from its observed cells."""
    factors, (left, right, places) = list(factors), _pairs(factors[0].shape[1])
    pairs = [factor.take(left, axis=1) * factor.take(right, axis=1) for factor in factors]
    both = zip(_contractions(tensor, factors), _contractions(seen, pairs), strict=True)
    for (axis, overlaps), (_, triangles) in both:
        normals = guarded(triangles.take(places, axis=1))
        solved = np.linalg.solve(normals, overlaps[..., None])[..., 0]
        factors[axis] = factor = solved if axis == tensor.ndim - 1 else unit_columns(solved)[0]
        pairs[axis] = factor.take(left, axis=1) * factor.take(right, axis=1)
    loss = total + np.vdot(solved, np.matvec(normals, solved) - 2 * overlaps)
    return factors, _reliable(loss, total, tensor, seen, factors)


def _reliable(
    loss: float, total: float, tensor: Array, seen: Array | float, factors: list[Array]
) -> float:
    """The loss, which is found again cell by cell if its formula cancelled too many digits."""
    if loss >= SMALL_LOSS * (total + np.vdot(factors[-1], factors[-1])):
        return float(loss)
    residuals = to_tensor(factors)
    residuals -= tensor
    return squared_norm(np.multiply(residuals, seen, out=residuals))


@cache
def _pairs(rank: int) -> tuple[Array, Array, Array]:
    """The two members of each pair of terms, and (rank, rank) the number of each pair."""
    left, right = np.triu_indices(rank)
    places = np.empty((rank, rank), np.intp)
    places[left, right] = places[right, left] = np.arange(len(left))
    return left, right, places


def _contractions(tensor: Array, factors: list[Array]) -> Iterator[tuple[int, Array]]:
    """For each axis, (size, rank) the tensor summed against the factors of all the others.

    Each uses the factors as they then stand, and two passes over the tensor serve them all.
    """
    cut, rank_axis = _middle(tensor.shape), tensor.ndim
    matrix = tensor.reshape(math.prod(tensor.shape[:cut]), -1)
    first, second = range(cut), range(cut, tensor.ndim)
    for own, others, lines in ((first, second, matrix), (second, first, matrix.T)):
        half = thin_product(lines, khatri_rao([factors[axis] for axis in others]))
        half = half.reshape(*tensor.shape[own.start : own.stop], -1)
        for axis in own:
            operands = [item for a in own if a != axis for item in (factors[a], [a, rank_axis])]
            yield axis, np.einsum(half, [*own, rank_axis], *operands, [axis, rank_axis])


@cache
def _middle(shape: tuple[int, ...]) -> int:
    """Where to cut the axes in two, so that the tensor is as square a matrix as it can be."""
    return min(
        range(1, len(shape)), key=lambda cut: math.prod(shape[:cut]) + math.prod(shape[cut:])
    )


def is_degenerate(factors: list[Array]) -> bool:
    """Whether large terms cancel each other. Those of a matrix can always be turned apart."""
    if len(factors) == 2:
        return False
    products = reduce(np.multiply, (factor.T @ factor for factor in factors))
    sizes = np.sqrt(products.diagonal())
    real = sizes > 1e-6 * sizes.max()
    opposed = (products < OPPOSED_COSINE * np.outer(sizes, sizes))[np.ix_(real, real)].any()
    return bool(opposed or products.trace() > CANCELLING_RATIO * products.sum())


def core_consistency(data: Observed, factors: list[Array]) -> float:
    """Bro and Kiers's diagnostic: 100 if the best Tucker core for these factors is diagonal."""
    tensor = data.filled(to_tensor(factors).take(data.holes)) if data.holes.size else data.values
    inverses, ideal = {}, []
    for axis, factor in enumerate(factors):
        # The pseudo-inverse but for a rotation, so that the core is never larger than the tensor.
        left, values, right = np.linalg.svd(factor, full_matrices=False)
        kept = max(np.count_nonzero(values > 1e-14 * values[0]), 1)
        inverses[axis] = left[:, :kept] / (values[:kept] + 1e-300)
        ideal.append(right[:kept])
    misfit = squared_norm(multiplied(tensor, inverses) - to_tensor(ideal))
    return 100 * (1 - misfit / factors[0].shape[1])
