"""Sequences of integers, many of them zero, as bytes.

Each nonzero value is one token, which tells roughly how many zeros precede it and how large it is.
Tokens are Huffman-coded by deflate, with a new table for each sequence. What a token leaves open
is close to uniform, and is stored as plain bits.
"""

import zlib
from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from eckart.arrays import Array
from eckart.numerics.image_coding import unfold

WORD = 32
# Sixteen buckets cover the numbers from 0. Each holds 2 ** width of them, from its start.
PLAIN_WIDTHS = np.array([0, 0, 0, 0, 0, 0, 1, 1, 1, 2, 3, 4, 6, 9, 14, 31])
BUCKETS = np.repeat(np.arange(16, dtype=np.uint8), [*2 ** PLAIN_WIDTHS[:-1], 1])
# A shift makes each of them 2 ** shift times as large. These tables go by 16 * shift + bucket.
SHIFTS = np.arange(WORD)[:, None]
STARTS = ((np.cumsum(2**PLAIN_WIDTHS) - 2**PLAIN_WIDTHS) << SHIFTS).ravel()
WIDTHS = np.minimum(PLAIN_WIDTHS + SHIFTS, WORD - 1).astype(np.uint8).ravel()
# For each sequence: its length, its count of nonzero values, and its two shifts.
FIELDS = 4


def encode_sequences(sequences: Sequence[Array]) -> bytes:
    """The bytes of some sequences of int32."""
    numbers, nonzeros, negative = _numbers(sequences)
    counts = nonzeros.repeat(2)
    shifts = _shifts(numbers, counts)
    buckets = BUCKETS.take(numbers >> shifts.repeat(counts), mode="clip")
    entries = (16 * shifts).repeat(counts) + buckets
    plain = _packed(numbers - STARTS.take(entries), WIDTHS.take(entries))

    table = np.column_stack([[len(s) for s in sequences], nonzeros, shifts.reshape(-1, 2)])
    huffman = zlib.compressobj(wbits=-15, memLevel=9, strategy=zlib.Z_HUFFMAN_ONLY)
    coded = [huffman.compress(table.astype("<u4").tobytes())]
    runs = _cut(buckets, counts)
    for gaps, sizes in zip(runs[::2], runs[1::2], strict=True):
        if len(gaps):
            coded += [huffman.flush(zlib.Z_BLOCK), huffman.compress((16 * gaps + sizes).tobytes())]
    return b"".join([*coded, huffman.flush(), np.packbits(negative).tobytes(), plain])


def decode_sequences(data: bytes, count: int, total: int) -> tuple[Array, Array]:
    """`count` sequences, end to end, and their lengths, which must add up to `total`.

    Raises ValueError on any other data.
    """
    huffman, table_size = zlib.decompressobj(wbits=-15), 4 * FIELDS * count
    inflated = huffman.decompress(data, table_size + total + 1)
    table = np.frombuffer(inflated, "<u4", FIELDS * count).reshape(count, FIELDS).astype(np.int64)
    tokens = np.frombuffer(inflated, np.uint8, offset=table_size)
    lengths, nonzeros, shifts = table[:, 0], table[:, 1], table[:, 2:]
    if not huffman.eof or lengths.sum() != total or nonzeros.sum() != len(tokens):
        raise ValueError("the sequences have the wrong lengths")
    if shifts.max() >= WORD:
        raise ValueError("a shift is too large")
    sign_bytes = np.frombuffer(huffman.unused_data, np.uint8, -(-len(tokens) // 8))
    signs = 1 - 2 * np.unpackbits(sign_bytes, count=len(tokens)).view(np.int8)
    plain = huffman.unused_data[len(sign_bytes) :]
    words = np.frombuffer(plain + bytes(8), "<u4", len(plain) // 4 + 2).astype(np.uint32)
    sequences, ends = unfold(tokens, signs, words, table, (STARTS, WIDTHS))
    if (ends[:-1] > lengths).any() or ends[-1] > 8 * len(plain):
        raise ValueError("a value lies outside its sequence, or the bits end too early")
    return sequences, lengths


def _numbers(sequences: Sequence[Array]) -> tuple[Array, Array, Array]:
    """Each sequence's gaps and then its sizes; its count of nonzero values; which are negative."""
    runs, signs = [], []
    for sequence in sequences:
        places = (sequence != 0).nonzero()[0]
        values = sequence.take(places)
        places[1:] -= places[:-1] + 1
        runs += [places, abs(values) - 1]
        signs.append(values < 0)
    nonzeros = np.array([len(own) for own in signs])
    return np.concatenate(runs, dtype=np.int32), nonzeros, np.concatenate(signs)


def _shifts(numbers: Array, counts: Array) -> Array:
    """For each run of so many numbers, the shift that brings them to the narrow buckets."""
    logarithms = _cut(np.log1p(numbers, dtype=np.float32), counts)
    typical = np.expm1([run.sum() for run in logarithms] / np.maximum(counts, 1))
    return np.frexp(typical // 3)[1].astype(np.uint16)


def _cut(items: Array, counts: Array) -> list[Array]:
    """Views of consecutive runs of so many items."""
    return [items[start:stop] for start, stop in pairwise(accumulate(counts.tolist(), initial=0))]


def _packed(numbers: Array, widths: Array) -> bytes:
    """Each number in its own count of bits, the lowest first."""
    stored = np.flatnonzero(widths > 0)
    numbers, widths = numbers.take(stored), widths.take(stored).astype(np.int64)
    offsets, size = widths.cumsum() - widths, int(widths.sum())
    numbers <<= offsets & 31
    # The fields do not overlap, so adding them into their words sets the bits.
    pairs = np.zeros(size // WORD + 2, np.int64)
    np.add.at(pairs, offsets >> 5, numbers)
    pairs[1:] += pairs[:-1] >> WORD
    return pairs.astype("<u4").tobytes()[: -(-size // 8)]
