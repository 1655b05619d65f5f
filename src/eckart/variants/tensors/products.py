"""Arrays of any number of axes, and their products with matrices."""

import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np

from eckart.arrays import FLOAT64, Array, slices
from eckart.checks import is_whole
from eckart.messages import argument
from eckart.system.threads import map_blocks, map_ranges

# BLAS multiplies up to so many operations without first packing its factors.
UNPACKED_OPERATIONS = 2**19
# Fewer than this are done before a thread has woken.
THREADED_OPERATIONS = 2**22
# Sums of squares between this and its reciprocal survive any product of factors.
SAFE_TENSOR_SQUARES = 1e60


def checked_ranks(ranks: Any, sizes: Sequence[int]) -> tuple[int, ...]:
    """One rank for each of these axes. A single number serves for all, as far as each allows."""
    single = not np.iterable(ranks)
    counts = (ranks,) * len(sizes) if single else tuple(ranks)
    whole = all(is_whole(count) and count > 0 for count in counts)
    if whole and single and ranks <= max(sizes):
        return tuple(min(int(ranks), size) for size in sizes)
    if whole and len(counts) == len(sizes) and all(map(int.__ge__, sizes, map(int, counts))):
        return tuple(map(int, counts))
    raise ValueError(
        f"{argument('ranks')} cannot be {ranks!r}: give a whole number for each of the "
        f"{len(sizes)} axes, from 1 to its size in {tuple(sizes)}"
    )


def squared_norm(array: Array) -> float:
    flat = array.reshape(-1)
    return sum(map_ranges(lambda part: float(np.vdot(flat[part], flat[part])), len(flat), 1))


def in_safe_units(array: Array, squares: float) -> tuple[Array, float, float]:
    """A finite array with this sum of squares as (quotient, its sum of squares, divisor)."""
    if 1 / SAFE_TENSOR_SQUARES < squares < SAFE_TENSOR_SQUARES:
        return array, squares, 1.0
    unit = float(max(array.max(), -array.min())) or 1.0
    quotient = array / unit
    return quotient, squared_norm(quotient), unit


def thin_product(left: Array, right: Array) -> Array:
    """left @ right on our threads, for a large `left` of either layout and a thin `right`."""
    right, operations = np.ascontiguousarray(right), left.size * right.shape[1]
    if operations <= UNPACKED_OPERATIONS:
        return left @ right
    result, step = np.empty((len(left), right.shape[1])), max(UNPACKED_OPERATIONS // right.size, 64)
    _in_steps(lambda rows: np.matmul(left[rows], right, result[rows]), len(left), step, operations)
    return result


def mode_product(tensor: Array, matrix: Array, axis: int) -> Array:
    """Each line of the tensor along an axis, times a (size, new size) matrix."""
    before, size, after = tensor.shape[:axis], tensor.shape[axis], tensor.shape[axis + 1 :]
    shape, operations = (*before, matrix.shape[1], *after), tensor.size * matrix.shape[1]
    if math.prod(after) == 1:
        return thin_product(tensor.reshape(-1, size), matrix).reshape(shape)
    slabs, left = tensor.reshape(math.prod(before), size, -1), np.ascontiguousarray(matrix.T)
    if operations <= UNPACKED_OPERATIONS:
        return (left @ slabs).reshape(shape)
    result = np.empty((len(slabs), len(left), slabs.shape[2]))
    if len(slabs) >= 16:
        map_ranges(
            lambda part: np.matmul(left, slabs[part], result[part]), len(slabs), slabs[0].size
        )
    else:
        _in_steps(
            lambda part: np.matmul(left, slabs[..., part], result[..., part]),
            slabs.shape[2],
            max(UNPACKED_OPERATIONS // left.size, 256),
            operations,
        )
    return result.reshape(shape)


def _in_steps(work: Callable[[slice], Any], length: int, step: int, operations: int) -> None:
    if operations > THREADED_OPERATIONS:
        map_blocks(work, length, step)
    else:
        for part in slices(0, length, step):
            work(part)


def multiplied(tensor: Array, matrices: dict[int, Array]) -> Array:
    """The mode products with a matrix for each of some axes, those that shrink most first."""
    tensor = np.asarray(tensor, FLOAT64)
    for axis in sorted(matrices, key=lambda a: matrices[a].shape[1] / matrices[a].shape[0]):
        tensor = mode_product(tensor, matrices[axis], axis)
    return tensor


def fibres(tensor: Array, axis: int) -> Array:
    """The lines along an axis, in some order, as the rows of a matrix."""
    if axis == tensor.ndim - 1:
        return tensor.reshape(-1, tensor.shape[-1])
    return tensor.swapaxes(0, axis).reshape(tensor.shape[axis], -1).T


def khatri_rao(matrices: Sequence[Array]) -> Array:
    """Column r is the flattened outer product of the matrices' columns r."""
    return reduce(lambda a, b: (a[:, None] * b).reshape(-1, b.shape[1]), matrices)
