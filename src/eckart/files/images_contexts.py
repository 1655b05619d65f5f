"""Sorting a tile's coefficients by how large each is expected to be, so that each sort has a code.

Coefficients have the shape (planes, block height, block width, rows of blocks, columns of blocks).
They are visited by diagonals of the block, from coarse to fine. What is expected of one follows
from the diagonals before it, in its own block and the four beside it, so the decoder knows it too.
All of this is integer arithmetic, which is the same on every machine.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from eckart.numerics.arrays import Array

# Expected sizes count in units of 1/64, and their bit length is their context.
LARGEST_SIZE = 1023
BIT_LENGTHS = np.frexp(np.arange(2**16))[1].astype(np.uint8)
FIRST_COEFFICIENTS = 17
CONTEXTS = 18


def sorted_by_context(coefficients: Array) -> list[Array]:
    """One sequence for each context."""
    parts: list[list[Array]] = [[] for _ in range(CONTEXTS)]

    def take(diagonal: Any, contexts: Array) -> Array:
        values = coefficients[diagonal]
        if contexts.flat[0] == FIRST_COEFFICIENTS:
            values = _differences(values)
        order, counts = _grouping(contexts)
        runs = np.split(values.ravel()[order], np.cumsum(counts)[:-1])
        for part, run in zip(parts, runs, strict=True):
            part.append(run)
        return values

    _walk(coefficients.shape, take)
    return [np.concatenate([np.empty(0, np.int32), *part]) for part in parts]


def put_in_place(sequences: list[Array], shape: tuple[int, ...]) -> Array:
    """The coefficients that gave these sequences. Raises ValueError if none did."""
    coefficients, used = np.empty(shape, np.int32), np.zeros(CONTEXTS, int)

    def give(diagonal: Any, contexts: Array) -> Array:
        order, counts = _grouping(contexts)
        runs = [s[at : at + n] for s, at, n in zip(sequences, used, counts, strict=True)]
        used[:] += counts
        if sum(map(len, runs)) < contexts.size:
            raise ValueError("a context has too few coefficients")
        values = np.empty(contexts.shape, np.int32)
        values.ravel()[order] = np.concatenate(runs)
        coefficients[diagonal] = _sums(values) if counts[FIRST_COEFFICIENTS] else values
        return values

    _walk(shape, give)
    return coefficients


def _walk(shape: tuple[int, ...], visit: Callable[[Any, Array], Array]) -> None:
    """Call `visit` with each diagonal's index and contexts. It returns the values there."""
    planes, height, width, *grid = shape
    if not planes:
        return
    first = np.full((planes, 1, *grid), FIRST_COEFFICIENTS, np.uint8)
    rows = np.zeros(1, int)
    learnt = 4 * _local_sizes(visit((slice(None), rows, rows), first))
    for diagonal in range(1, height + width - 1):
        before, rows = rows, np.arange(max(diagonal - width + 1, 0), min(diagonal + 1, height))
        left, above = (learnt.take(rows - before[0] - up, 1, mode="clip") for up in (0, 1))
        expected = (left + above) >> 1
        values = visit((slice(None), rows, diagonal - rows), BIT_LENGTHS.take(expected))
        learnt = (5 * expected >> 3) + 3 * _local_sizes(values)


def _local_sizes(values: Array) -> Array:
    """Eight times the mean size here: half from each block itself, half from its neighbours."""
    sizes = np.minimum(np.abs(values).view(np.uint32), LARGEST_SIZE).view(np.int32)
    total = 4 * sizes
    total[..., 1:, :] += sizes[..., :-1, :]
    total[..., :-1, :] += sizes[..., 1:, :]
    total[..., 1:] += sizes[..., :-1]
    total[..., :-1] += sizes[..., 1:]
    return total


def _grouping(contexts: Array) -> tuple[Array, Array]:
    flat = contexts.ravel()
    return np.argsort(flat, kind="stable"), np.bincount(flat, minlength=CONTEXTS)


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
