"""Arrays of any number of axes: reading them, and multiplying them by matrices."""

import math
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from eckart.numerics.arrays import FLOAT64, Array
from eckart.numerics.memory import require_memory
from eckart.numerics.threads import map_blocks, map_ranges
from eckart.solvers.checks import is_whole
from eckart.sources.opening import numbers

# BLAS multiplies up to so many operations without first packing its factors.
UNPACKED_OPERATIONS = 2**19
# Fewer than this are done before a thread has woken.
THREADED_OPERATIONS = 2**21
# Sums of squares between this and its reciprocal survive any product of factors.
SAFE_SQUARES = 1e60


def as_array(data: Any, name: str, *, may_be_empty: bool = False) -> Array:
    """Real numbers of any shape, with NaN in masked cells. They may share the input's memory."""
    try:
        array = np.asanyarray(data)
    except ValueError:
        raise ValueError(f"the parts of the {name} differ in shape: give them all one") from None
    if not array.ndim or not (array.size or (may_be_empty and all(array.shape[1:]))):
        found = f"of shape {array.shape}" if array.ndim else f"a {type(data).__name__}"
        raise ValueError(f"the {name} cannot be {found}: pass an array that has cells")
    if type(array) is np.ndarray and array.dtype.kind in "fiub":
        return array
    return numbers(array.reshape(len(array), math.prod(array.shape[1:]))).reshape(array.shape)


def as_stack(data: Any, shape: tuple[int, ...], name: str) -> tuple[Array, bool]:
    """(n, *shape) new samples for a fitted model, and whether just one was given, bare."""
    array = as_array(data, name, may_be_empty=True)
    if shape not in (array.shape, array.shape[1:]):
        raise ValueError(
            f"the {name} have the shape {array.shape}, but the model expects one of shape "
            f"{shape}, or several along a first axis"
        )
    return (array[None], True) if array.shape == shape else (array, False)


def check_finite(array: Array, cure: str, *, allow_missing: bool = False) -> None:
    bad = np.isinf(array) if allow_missing else ~np.isfinite(array)
    if bad.any():
        place = tuple(map(int, np.unravel_index(bad.argmax(), bad.shape)))
        problem = "a missing value (NaN)" if np.isnan(array[place]) else "an infinity"
        raise ValueError(f"there is {problem} at index {place}: {cure}")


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
        f"ranks cannot be {ranks!r}: give a whole number for each of the {len(sizes)} axes, "
        f"from 1 to its size in {tuple(sizes)}"
    )


def require_copies(array: Array, count: float) -> None:
    job = f"decomposing an array of shape {array.shape}"
    require_memory(8.0 * count * array.size, job, "pass a part of it")


def squared_norm(array: Array) -> float:
    flat = array.reshape(-1)
    with np.errstate(over="ignore", invalid="ignore"):
        return float(sum(map_ranges(lambda part: flat[part] @ flat[part], len(flat), 1)))


def in_safe_units(array: Array, squares: float) -> tuple[Array, float, float]:
    """A finite array with this sum of squares as (quotient, its sum of squares, divisor)."""
    if 1 / SAFE_SQUARES < squares < SAFE_SQUARES:
        return array, squares, 1.0
    unit = float(max(array.max(), -array.min())) or 1.0
    quotient = array / unit
    return quotient, squared_norm(quotient), unit


def product(left: Array, right: Array) -> Array:
    """left @ right on our threads, for a large `left` of either layout and a thin `right`."""
    if left.size * right.shape[1] <= THREADED_OPERATIONS:
        return left @ right
    step = max(UNPACKED_OPERATIONS // right.size, 64)
    result, right = np.empty((len(left), right.shape[1])), np.ascontiguousarray(right)
    map_blocks(lambda rows: np.matmul(left[rows], right, out=result[rows]), len(left), step)
    return result


def mode_product(tensor: Array, matrix: Array, axis: int) -> Array:
    """Each line of the tensor along an axis, times a (size, new size) matrix."""
    before, size, after = tensor.shape[:axis], tensor.shape[axis], tensor.shape[axis + 1 :]
    shape = (*before, matrix.shape[1], *after)
    if math.prod(after) == 1:
        return product(tensor.reshape(-1, size), matrix).reshape(shape)
    slabs, left = tensor.reshape(math.prod(before), size, -1), np.ascontiguousarray(matrix.T)
    if slabs.size * len(left) <= THREADED_OPERATIONS:
        return (left @ slabs).reshape(shape)
    result = np.empty((len(slabs), len(left), slabs.shape[2]))
    if len(slabs) >= 16:
        map_ranges(
            lambda part: np.matmul(left, slabs[part], out=result[part]), len(slabs), slabs[0].size
        )
    else:
        map_blocks(
            lambda part: np.matmul(left, slabs[..., part], out=result[..., part]),
            slabs.shape[2],
            max(UNPACKED_OPERATIONS // left.size, 256),
        )
    return result.reshape(shape)


def multiplied(tensor: Array, matrices: dict[int, Array]) -> Array:
    """The mode products with a matrix for each of some axes, those that shrink most first."""
    tensor = np.asarray(tensor, FLOAT64)
    for axis in sorted(matrices, key=lambda a: matrices[a].shape[1] / matrices[a].shape[0]):
        tensor = mode_product(tensor, matrices[axis], axis)
    return tensor


def fibres(tensor: Array, axis: int) -> Array:
    """The lines along an axis, as the rows of a matrix: the transposed unfolding."""
    if axis == tensor.ndim - 1:
        return tensor.reshape(-1, tensor.shape[-1])
    return np.moveaxis(tensor, axis, 0).reshape(tensor.shape[axis], -1).T


def khatri_rao(matrices: Sequence[Array]) -> Array:
    """Column r is the flattened outer product of the matrices' columns r."""
    return reduce(lambda a, b: (a[:, None] * b).reshape(-1, b.shape[1]), matrices)
