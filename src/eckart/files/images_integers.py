"""Sequences of integers, many of them zero, as bytes.

Each nonzero value is one token, which tells roughly how many zeros precede it and how large it is.
Tokens are Huffman-coded by deflate, with a new table for each sequence. What a token leaves open
is close to uniform, and is stored as plain bits.
"""

import zlib
from collections.abc import Sequence

import numpy as np

from eckart.numerics.arrays import Array

# Sixteen buckets cover the numbers from 0. Each holds 2 ** width of them, from its start.
WIDTHS = np.array([0, 0, 0, 0, 0, 0, 1, 1, 1, 2, 3, 4, 6, 9, 14, 31])
STARTS = np.cumsum(2**WIDTHS) - 2**WIDTHS
BUCKETS = np.repeat(np.arange(16, dtype=np.uint8), [*2 ** WIDTHS[:-1], 1])
WORD = 32
# For each sequence: its length, its count of nonzero values, and its two shifts.
FIELDS = 4


def encode_sequences(sequences: Sequence[Array]) -> bytes:
    """The bytes of some sequences of int32."""
    table, tokens, signs, rests, widths = [], [], [], [], []
    for sequence in sequences:
        places = np.flatnonzero(sequence)
        values = sequence[places].astype(np.int64)
        gap_shift, gap_buckets, *gap_bits = _split(np.diff(places, prepend=-1) - 1)
        size_shift, size_buckets, *size_bits = _split(np.abs(values) - 1)
        table.append((len(sequence), len(places), gap_shift, size_shift))
        tokens.append(gap_buckets << 4 | size_buckets)
        signs.append(values < 0)
        rests += [gap_bits[0], size_bits[0]]
        widths += [gap_bits[1], size_bits[1]]
    huffman = zlib.compressobj(wbits=-15, memLevel=9, strategy=zlib.Z_HUFFMAN_ONLY)
    coded = [huffman.compress(np.array(table, "<u4").tobytes())]
    for part in filter(len, tokens):
        coded += [huffman.flush(zlib.Z_BLOCK), huffman.compress(part.tobytes())]
    plain = _packed(np.concatenate(rests), np.concatenate(widths))
    return b"".join([*coded, huffman.flush(), np.packbits(np.concatenate(signs)).tobytes(), plain])


def decode_sequences(data: bytes, count: int, total: int) -> list[Array]:
    """`count` sequences whose lengths add up to `total`. Raises ValueError on any other data."""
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
    bits, sequences = _Bits(huffman.unused_data[len(sign_bytes) :]), []
    for length, stop, size, (gap_shift, size_shift) in zip(
        lengths, np.cumsum(nonzeros), nonzeros, shifts, strict=True
    ):
        own = slice(stop - size, stop)
        places = np.cumsum(_joined(tokens[own] >> 4, gap_shift, bits) + 1) - 1
        if size and not (places.min() >= 0 and places.max() < length):
            raise ValueError("a value lies outside its sequence")
        sequence = np.zeros(length, np.int32)
        sequence[places] = (_joined(tokens[own] & 15, size_shift, bits) + 1) * signs[own]
        sequences.append(sequence)
    return sequences


def _split(numbers: Array) -> tuple[int, Array, Array, Array]:
    """(shift, buckets, rests, their widths). The shift brings the numbers to the narrow buckets."""
    typical = np.expm1(np.log1p(numbers[::7]).mean()) if len(numbers) else 0
    shift = int(typical / 3).bit_length()
    buckets = BUCKETS.take(numbers >> shift, mode="clip")
    return shift, buckets, numbers - (STARTS << shift)[buckets], _widths(shift)[buckets]


def _joined(buckets: Array, shift: int, bits: "_Bits") -> Array:
    return (STARTS << shift)[buckets] + bits.read(_widths(shift)[buckets])


def _widths(shift: int) -> Array:
    return np.minimum(WIDTHS + shift, WORD - 1)


def _packed(numbers: Array, widths: Array) -> bytes:
    """Each number in its own count of bits, the lowest first."""
    numbers, widths = numbers[widths > 0], widths[widths > 0]
    offsets, size = np.cumsum(widths) - widths, int(widths.sum())
    places, moved, count = offsets // WORD, numbers << (offsets % WORD), size // WORD + 2
    # The fields do not overlap, so adding them into their words sets the bits.
    words = np.bincount(places, moved % 2**WORD, count)
    words += np.bincount(places + 1, moved >> WORD, count)
    return words.astype("<u4").tobytes()[: -(-size // 8)]


class _Bits:
    """Reads what `_packed` wrote."""

    def __init__(self, data: bytes) -> None:
        self.size, self.offset = 8 * len(data), 0
        # The eight bytes from each byte on hold any field that starts there.
        self.windows: Array = np.ndarray(len(data) + 1, "<i8", data + bytes(8), strides=1)

    def read(self, widths: Array) -> Array:
        offsets = self.offset + np.cumsum(widths) - widths
        self.offset += int(widths.sum())
        if self.offset > self.size:
            raise ValueError("the bits end too early")
        return self.windows[offsets >> 3] >> (offsets & 7) & ((1 << widths) - 1)
