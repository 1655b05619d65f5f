"""The two passes of the compressed images' format: by the kernels of `kernels.images`, or by NumPy.

Both routes are integer arithmetic, and give the same bytes.
"""

import numpy as np

from eckart.arrays import Array
from eckart.numerics.kernels import LARGEST_SIZE
from eckart.numerics.kernels.runtime import has_kernels, run_kernel

# NumPy takes this many times as long over a coefficient as over a value of a table.
_COST = 10


def walk(
    coefficients: Array, sequences: Array, cursors: Array, contexts: Array, *, decoding: bool
) -> Array:
    """Move each coefficient to or from its context's cursor, and give the cursors at the end."""
    planes, height, width, rows, columns = shape = coefficients.shape
    learnt = np.zeros((planes, width, rows, columns), np.uint16)
    if has_kernels("images", _COST * coefficients.size):
        sizes = np.zeros((rows + 2) * columns, np.uint16)
        moved = coefficients.ravel(), np.array(shape, np.int64), sequences, cursors, decoding
        run_kernel("images.walk", *moved, contexts, learnt.ravel(), sizes)
        return cursors
    for diagonal in range(height + width - 1):
        i = np.arange(max(diagonal - width + 1, 0), min(diagonal + 1, height))
        j = diagonal - i
        # On an edge of the block, the one neighbour stands for both.
        above, left = learnt[:, np.where(i, j, j - 1)], learnt[:, np.where(j, j - 1, j)]
        expected = (above.astype(np.int32) + left) >> 1
        if diagonal:
            places = np.minimum(_advance(cursors, contexts[expected]), len(sequences) - 1)
            if decoding:
                coefficients[:, i, j] = sequences[places]
            else:
                sequences[places] = coefficients[:, i, j]
        own = abs(coefficients[:, i, j].clip(-LARGEST_SIZE, LARGEST_SIZE))
        mixed = 4 * own
        for these, those in (slice(1, None), slice(-1)), (slice(-1), slice(1, None)):
            mixed[:, :, these] += own[:, :, those]
            mixed[..., these] += own[..., those]
        learnt[:, j] = (5 * expected >> 3) + (3 if diagonal else 4) * mixed
    return cursors


def _advance(cursors: Array, contexts: Array) -> Array:
    """The places that items of these contexts take in turn."""
    flat = contexts.ravel()
    counts, places = np.bincount(flat, minlength=len(cursors)), np.empty(len(flat), np.int64)
    firsts = cursors - (counts.cumsum() - counts)
    places[flat.argsort(kind="stable")] = firsts.repeat(counts) + np.arange(len(flat))
    cursors += counts
    return places.reshape(contexts.shape)


def unfold(
    tokens: Array, signs: Array, words: Array, table: Array, buckets: tuple[Array, Array]
) -> tuple[Array, Array]:
    """The `sequences` and `ends` of `kernels.images.unfold`. `buckets` has starts and widths."""
    sequences, ends = np.zeros(table[:, 0].sum(), np.int32), np.empty(len(table) + 1, np.int64)
    if has_kernels("images", _COST * len(tokens)):
        run_kernel("images.unfold", tokens, signs, words, table, *buckets, sequences, ends)
        return sequences, ends
    first = origin = bit = 0
    for row, (length, count, *shifts) in enumerate(table):
        own = tokens[first : first + count]
        entries = np.concatenate([16 * shifts[0] + (own >> 4), 16 * shifts[1] + (own & 15)])
        starts, widths = (column[entries].astype(np.int64) for column in buckets)
        bits = bit + widths.cumsum() - widths
        at = np.minimum(bits >> 5, len(words) - 2)
        plain = (words[at] | words[at + 1].astype(np.int64) << 32) >> (bits & 31)
        gaps, sizes = np.minimum(starts + (plain & (1 << widths) - 1) + 1, 2**31).reshape(2, count)
        places = gaps.cumsum()
        inside = places <= length
        sequences[origin + places[inside] - 1] = (sizes * signs[first : first + count])[inside]
        ends[row] = gaps.sum()
        first, origin, bit = first + count, origin + length, bit + widths.sum()
    ends[-1] = bit
    return sequences, ends
