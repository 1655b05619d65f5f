"""Sorting a tile's coefficients by how large each is expected to be, so that each sort has a code.

Coefficients have the shape (planes, block height, block width, rows of blocks, columns of blocks).
They are visited by diagonals of the block, from coarse to fine. What is expected of one follows
from the diagonals before it, in its own block and the four beside it, so the decoder knows it too.
All of this is integer arithmetic, which is the same on every machine.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from eckart.numerics.arrays import Array

# Expected sizes count in units of 1/64, and their bit length is their context.
LARGEST_SIZE = 1023
BIT_LENGTHS = np.frexp(np.arange(2**16))[1].astype(np.uint8)
FIRST_COEFFICIENTS = 17
CONTEXTS = 18
LATER_CONTEXTS = np.arange(1, CONTEXTS + 1, dtype=np.uint8)


class _Runs(NamedTuple):
    """The coefficients of one diagonal, by context.

    Attributes:
        order: their flat positions, context after context.
        spans: where the run of each context that occurs lies in that order.
    """

    order: Array
    spans: dict[int, slice]


def sorted_by_context(coefficients: Array) -> list[Array]:
    """One sequence for each context."""
    parts = [[np.empty(0, np.int32)] for _ in range(CONTEXTS)]

    def take(diagonal: Array, runs: _Runs) -> Array:
        values = _differences(diagonal) if FIRST_COEFFICIENTS in runs.spans else diagonal.copy()
        ordered = values.take(runs.order)
        for context, span in runs.spans.items():
            parts[context].append(ordered[span])
        return values

    _walk(coefficients, take)
    return [np.concatenate(part) for part in parts]


def put_in_place(sequences: list[Array], shape: tuple[int, ...]) -> Array:
    """The coefficients that gave these sequences. Raises ValueError if none did."""
    coefficients, rests = np.empty(shape, np.int32), list(sequences)

    def give(diagonal: Array, runs: _Runs) -> Array:
        ordered = np.empty(diagonal.size, np.int32)
        for context, span in runs.spans.items():
            rest, count = rests[context], span.stop - span.start
            if len(rest) < count:
                raise ValueError("a context has too few coefficients")
            ordered[span], rests[context] = rest[:count], rest[count:]
        values = np.empty(diagonal.shape, np.int32)
        values.ravel()[runs.order] = ordered
        diagonal[...] = _sums(values) if FIRST_COEFFICIENTS in runs.spans else values
        return values

    _walk(coefficients, give)
    return coefficients


def _walk(coefficients: Array, visit: Callable[[Array, _Runs], Array]) -> None:
    """Call `visit` with a view of each diagonal, and its runs. It returns the coded values."""
    planes, height, width, *grid = coefficients.shape
    if not planes:
        return
    cells = coefficients.reshape(planes, height * width, *grid)
    first = np.full(cells[:, 0].size, FIRST_COEFFICIENTS, np.uint8)
    learnt = 4 * _local_sizes(visit(cells[:, :1], _runs(first)))
    for diagonal in range(1, height + width - 1):
        top, bottom = max(diagonal - width + 1, 0), min(diagonal, height - 1)
        count, stride = bottom - top + 1, max(width - 1, 1)
        # Each learns from the one above it and the one on its left; at an edge, from one twice.
        learnt = learnt.take(np.arange(count + 1) - (top == 0), axis=1, mode="clip")
        expected = (learnt[:, :-1] + learnt[:, 1:]) >> 1
        own = cells[:, top * width + diagonal - top :: stride][:, :count]
        values = visit(own, _runs(BIT_LENGTHS.take(expected).ravel()))
        learnt = (5 * expected >> 3) + 3 * _local_sizes(values)


def _local_sizes(values: Array) -> Array:
    """Eight times the mean size here: half from each block itself, half from its neighbours."""
    *outer, rows, columns = values.shape
    # With a margin of zeros, each neighbour lies at a fixed distance in one flat run.
    sizes = np.zeros((*outer, rows + 1, columns + 1), np.uint16)
    sizes[..., :-1, :-1] = np.minimum(np.abs(values).view(np.uint32), LARGEST_SIZE)
    flat = sizes.ravel()
    total = 4 * flat
    for distance in 1, columns + 1:
        total[distance:] += flat[:-distance]
        total[:-distance] += flat[distance:]
    return total.reshape(sizes.shape)[..., :-1, :-1].astype(np.int32)


def _runs(contexts: Array) -> _Runs:
    order = contexts.argsort(kind="stable")
    ends = pairwise([0, *contexts.searchsorted(LATER_CONTEXTS, sorter=order).tolist()])
    return _Runs(order, {context: slice(a, b) for context, (a, b) in enumerate(ends) if a < b})


def _differences(levels: Array) -> Array:
    """Each block's first coefficient less that on its left, or above it at the left edge."""
    steps = levels.copy()
    steps[..., 1:] -= levels[..., :-1]
    steps[..., 1:, 0] -= levels[..., :-1, 0]
    return steps


def _sums(steps: Array) -> Array:
    levels = steps.copy()
    levels[..., 0] = np.cumsum(steps[..., 0], axis=-1)
    return np.cumsum(levels, axis=-1)
