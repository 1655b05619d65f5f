"""Genotypes in PLINK's packing: a row of bytes for each variant, with four samples to a byte.

The first sample is in the lowest two bits. The codes 0, 2 and 3 stand for two copies of the first
allele, one and none, and 1 for a missing call.
"""

import numpy as np

from eckart.arrays import Array

MISSING = 1
ALL_MISSING = 0b01_01_01_01
# The copies of the first allele, by code.
COPIES = np.array([2.0, np.nan, 1.0, 0.0])
_CODES_OF_BYTE = (np.arange(256)[:, None] >> np.arange(0, 8, 2) & 3).astype(np.uint8)
_LOW_BITS = np.uint64(0x5555_5555_5555_5555)


def width_of(n_samples: int) -> int:
    """The bytes in a variant's row."""
    return -(-n_samples // 4)


def pack(codes: Array) -> Array:
    """From (variants, samples) codes."""
    padded = np.zeros((len(codes), 4 * width_of(codes.shape[1])), np.uint8)
    padded[:, : codes.shape[1]] = codes
    # One product gathers the codes in a word's four bytes into its highest byte.
    return (padded.view("<u4") * np.uint32(0x01_04_10_40) >> 24).astype(np.uint8)


def codes_of(packed: Array, samples: Array) -> Array:
    """(variants, samples) the codes of the samples at these positions."""
    codes = packed.take(samples >> 2, axis=1)
    codes >>= (2 * (samples & 3)).astype(np.uint8)
    codes &= 3
    return codes


def unpack(packed: Array, values: Array, n_samples: int) -> Array:
    """(variants, samples) numbers, where `values` has each variant's number for each code."""
    rows = np.arange(len(packed))[:, None]
    if n_samples < 640:
        return values.take(4 * rows + codes_of(packed, np.arange(n_samples)))
    # Long rows repay a table of each byte's four numbers.
    tables = values.take(_CODES_OF_BYTE, axis=1).reshape(-1, 4)
    return tables.take(256 * rows + packed, axis=0).reshape(len(packed), -1)[:, :n_samples]


def code_counts(packed: Array, n_samples: int) -> Array:
    """(variants, 4) how many samples have each code. The bits after the last are not counted."""
    width = packed.shape[1]
    padded = np.zeros((len(packed), width + -width % 8), np.uint8)
    padded[:, :width] = packed
    padded[:, width - 1] &= 0xFF >> 2 * (-n_samples % 4)
    words = padded.view(np.uint64)

    def ones(bits: Array) -> Array:
        return np.bitwise_count(bits).sum(axis=1, dtype=np.int32)

    low = words & _LOW_BITS
    odd, total = ones(low), ones(words)
    words >>= 1
    threes = ones(np.bitwise_and(low, words, out=low))
    twos = total - odd - threes
    return np.column_stack([n_samples - odd - twos, odd - threes, twos, threes])
