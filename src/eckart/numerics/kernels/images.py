"""The loops of the compressed images' format, in which each step needs the one before it.

Their input may be damaged, so they keep every index in bounds themselves.
"""

from typing import Any

from numpy import int64, uint64

from eckart.arrays import Array
from eckart.numerics.kernels import LARGEST_SIZE
from eckart.numerics.kernels.export import compiled, exported
from eckart.numerics.kernels.vectors import item


@exported("i4:1 i8:1 i4:1 i8:1 int u1:1 u2:1 u2:1")
def walk(
    coefficients: Array,
    shape: Array,
    sequences: Array,
    cursors: Array,
    decoding: int,
    contexts: Array,
    learnt: Array,
    sizes: Array,
) -> None:
    """Move flat coefficients of this `shape` to their sequences or, if `decoding`, back.

    The blocks' first coefficients are only read. `cursors` point into `sequences`, one for each
    context, and advance even past its end. `contexts` gives the context of each expected size.
    The work space starts as zeros: `learnt` has a grid of blocks for each plane and each column
    of a block, and `sizes` is a grid with a row to spare at either end.
    """
    planes, height, width, columns = shape[0], shape[1], shape[2], shape[4]
    blocks = shape[3] * columns
    for diagonal in range(height + width - 1):
        for plane in range(planes):
            for i in range(max(diagonal - width + 1, 0), min(diagonal + 1, height)):
                j = diagonal - i
                cell, column = ((plane * height + i) * width + j) * blocks, plane * width + j
                values, expected = coefficients[cell : cell + blocks], learnt[column * blocks :]
                if j:
                    _blend(expected[:blocks], learnt[(column - 1) * blocks :], i == 0)
                if diagonal:
                    _move(values, expected, contexts, sequences, cursors, decoding)
                _learn(values, expected, 3 if diagonal else 4, sizes, columns)


@compiled
def _blend(above: Array, left: Array, at_top: bool) -> None:
    """What was learnt above a coefficient, averaged with what was learnt on its left."""
    for b in range(len(above)):
        above[b] = left[b] if at_top else (above[b] + left[b]) >> 1


@compiled
def _move(
    values: Array, expected: Array, contexts: Array, sequences: Array, cursors: Array, decoding: int
) -> None:
    for b in range(len(values)):
        context = contexts[expected[b]]
        place = uint64(min(cursors[context], len(sequences) - 1))
        cursors[context] += 1
        if decoding:
            values[b] = sequences[place]
        else:
            sequences[place] = values[b]


@compiled
def _learn(values: Array, expected: Array, weight: int, sizes: Array, columns: int) -> None:
    """Mix in eight times the mean size: half from each block itself, half from its neighbours."""
    own = sizes[columns:]
    for b in range(len(values)):
        own[b] = min(abs(int64(values[b])), LARGEST_SIZE)
    for b in range(len(values)):
        around = sizes[b] + item(own, b - 1) + item(own, b + 1) + item(own, b + columns)
        expected[b] = (5 * expected[b] >> 3) + weight * (4 * own[b] + around)
    # In one flat run, the end of each row has passed for a neighbour of the next row's start.
    for row in range(1, len(values) // columns):
        start = row * columns
        expected[start] -= weight * own[start - 1]
        expected[start - 1] -= weight * own[start]


@exported("u1:1 i1:1 u4:1 i8:2 i8:1 u1:1 i4:1 i8:1")
def unfold(
    tokens: Array,
    signs: Array,
    words: Array,
    table: Array,
    starts: Array,
    widths: Array,
    sequences: Array,
    ends: Array,
) -> None:
    """Put each token's value in its place among `sequences`, which are zeros, end to end.

    `words` are the plain bits, and two words more. `ends` takes how much of each sequence its
    tokens span, and then the count of bits. If any is too large, the values mean nothing.
    """
    first = origin = bit = 0
    for row in range(len(table)):
        length, count = table[row, 0], table[row, 1]
        gaps, sizes, own = 16 * table[row, 2], 16 * table[row, 3], tokens[first : first + count]
        gap_bit, end = bit, 0
        for token in own:
            bit += item(widths, gaps + (token >> 4))
        for t in range(count):
            gap, gap_bit = _number(gaps + (own[t] >> 4), gap_bit, words, starts, widths)
            size, bit = _number(sizes + (own[t] & 15), bit, words, starts, widths)
            end += gap
            if end <= length:
                sequences[uint64(origin + end - 1)] = size * item(signs, first + t)
        ends[row], first, origin = end, first + count, origin + length
    ends[len(table)] = bit


@compiled
def _number(entry: int, bit: int, words: Array, starts: Array, widths: Array) -> tuple[int, Any]:
    """One more than the number in this bucket, and where its plain bits end."""
    word, width = min(bit >> 5, len(words) - 2), int64(item(widths, entry))
    pair = int64(item(words, word)) | int64(item(words, word + 1)) << 32
    plain = pair >> (bit & 31) & (1 << width) - 1
    # No true number is larger, and sums of these cannot overflow.
    return min(item(starts, entry) + plain + 1, 2**31), bit + width
