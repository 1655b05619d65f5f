"""Sorting a tile's coefficients by how large each is expected to be, so that each sort has a code.

Coefficients have the shape (planes, block height, block width, rows of blocks, columns of blocks).
They are visited by diagonals of the block, from coarse to fine. What is expected of one follows
from the diagonals before it, in its own block and the four beside it, so the decoder knows it too.
All of this is integer arithmetic, which is the same on every machine.
"""

import numpy as np

from eckart.arrays import Array
from eckart.numerics.image_coding import walk

# Expected sizes count in units of 1/64, and their bit length is their context.
BIT_LENGTHS = np.frexp(np.arange(2**16))[1].astype(np.uint8)
# The last context is that of each block's first coefficient.
CONTEXTS = 18


def sorted_by_context(coefficients: Array) -> list[Array]:
    """One sequence for each context."""
    coded, cursors = coefficients.astype(np.int32, order="C"), np.zeros(CONTEXTS - 1, np.int64)
    coded[:, 0, 0] = _differences(coded[:, 0, 0])
    # A first walk only counts, so that the second knows where each sequence starts.
    counts = walk(coded, np.empty(1, np.int32), cursors, BIT_LENGTHS, decoding=False)
    sequences = np.empty(counts.sum(), np.int32)
    ends = walk(coded, sequences, counts.cumsum() - counts, BIT_LENGTHS, decoding=False)
    return [*np.split(sequences, ends[:-1]), coded[:, 0, 0].ravel()]


def put_in_place(sequences: Array, lengths: Array, shape: tuple[int, ...]) -> Array:
    """The coefficients that gave these sequences, end to end. Raises ValueError if none did."""
    coefficients, ends = np.empty(shape, np.int32), lengths.cumsum()
    firsts = coefficients[:, 0, 0]
    firsts[...] = sequences[ends[-2] :].reshape(firsts.shape)
    reached = walk(coefficients, sequences, (ends - lengths)[:-1], BIT_LENGTHS, decoding=True)
    if (reached != ends[:-1]).any():
        raise ValueError("a context has the wrong count of coefficients")
    firsts[...] = _sums(firsts)
    return coefficients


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
