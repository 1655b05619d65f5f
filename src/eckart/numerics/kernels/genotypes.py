"""Kernels for genotypes that are packed four calls to a byte.

`regroup` makes each byte hold one sample's calls at four variants. A table of 256 lines, one for
each value of that byte, then does the work of four multiply-adds in one load. A line has a number
for each of 16 vectors. `values` has the number that each of a variant's four codes stands for, so
centring, scaling and missing calls cost nothing.
"""

import numpy as np

from eckart.arrays import Array
from eckart.numerics.kernels import CALL_LANES, SAMPLE_TILE, SWEPT_GROUPS, TABLE_LINES
from eckart.numerics.kernels.export import compiled, exported
from eckart.numerics.kernels.vectors import (
    Lanes,
    convert,
    item,
    load,
    load_first,
    multiply_add,
    store,
    store_first,
    zeros,
)

_BYTES = 32
_FLOATS = [{"float": "f4"}, {"float": "f8"}]
_TAB, _COLON, _SLASH, _BAR, _DOT, _ZERO, _ONE = b"\t:/|.01"
# The codes for 0, 1 and 2 copies of ALT, two bits each, and then that of a missing call.
_CODES = 0b01_00_10_11
_MISSING, _NO_ALLELE = 3, 8


@exported("u1:2 u1:2")
def regroup(packed: Array, groups: Array) -> None:
    """Fill a row of `groups` from each four variants. Past the end, the last variant is repeated.

    Sample 4b + s comes to stand at s * width + b.
    """
    last, width = len(packed) - 1, packed.shape[1]
    for group in range(len(groups)):
        for start in range(0, width, _BYTES):
            count = width - start
            a = _read(packed, min(4 * group, last), start, count)
            b = _read(packed, min(4 * group + 1, last), start, count)
            c = _read(packed, min(4 * group + 2, last), start, count)
            d = _read(packed, min(4 * group + 3, last), start, count)
            # Transpose each 4 x 4 square of calls: first its 2 x 2 corners, and then the whole.
            upper, lower = ((a >> 2) ^ b) & 0x33, ((c >> 2) ^ d) & 0x33
            a, b, c, d = a ^ upper * 4, b ^ upper, c ^ lower * 4, d ^ lower
            even, odd = ((a >> 4) ^ c) & 0x0F, ((b >> 4) ^ d) & 0x0F
            _write(groups, group, start, a ^ even * 16, count)
            _write(groups, group, width + start, b ^ odd * 16, count)
            _write(groups, group, 2 * width + start, c ^ even, count)
            _write(groups, group, 3 * width + start, d ^ odd, count)


@exported("u1:2 {float}:2 {float}:1 {float}:1 f8:2", _FLOATS)
def add_variant_sums(
    groups: Array, values: Array, vectors: Array, tables: Array, totals: Array
) -> None:
    """Add to each variant's line of `totals` the samples' lines, each times the sample's value."""
    for start in range(0, groups.shape[1], SAMPLE_TILE):
        for first in range(0, len(groups), SWEPT_GROUPS):
            for at in range(0, len(tables), CALL_LANES):
                store(tables, at, zeros(tables, CALL_LANES))
            for sample in range(start, min(start + SAMPLE_TILE, groups.shape[1])):
                line = load(vectors, sample * CALL_LANES, CALL_LANES)
                for table in range(0, SWEPT_GROUPS, 4):
                    _add_to_four(tables, table, groups, first + table, sample, line)
            for table in range(SWEPT_GROUPS):
                for half in range(2):
                    _fold(tables, table, half, values, 4 * (first + table) + 2 * half, totals)


@exported("u1:2 {float}:2 {float}:2 {float}:1 {float}:1 f8:1", _FLOATS)
def add_sample_sums(
    groups: Array, values: Array, weights: Array, tables: Array, recent: Array, totals: Array
) -> None:
    """Add to each sample's line of `totals` the variants' lines, each times the sample's value.

    `recent` is zeros for a tile of samples, and is left so.
    """
    for start in range(0, groups.shape[1], SAMPLE_TILE):
        stop = min(start + SAMPLE_TILE, groups.shape[1])
        for first in range(0, len(groups), SWEPT_GROUPS):
            for table in range(SWEPT_GROUPS):
                _tabulate(tables, table, values, weights, 4 * (first + table))
            for sample in range(start, stop):
                line = zeros(tables, CALL_LANES)
                for table in range(SWEPT_GROUPS):
                    at = _entry(table, item(groups, (first + table, sample)))
                    line += load(tables, at, CALL_LANES)
                at = (sample - start) * CALL_LANES
                store(recent, at, load(recent, at, CALL_LANES) + line)
        for sample in range(start, stop):
            at, place = (sample - start) * CALL_LANES, sample * CALL_LANES
            moved = convert(load(recent, at, CALL_LANES), totals)
            store(totals, place, load(totals, place, CALL_LANES) + moved)
            store(recent, at, zeros(recent, CALL_LANES))


@exported("u1:1 i8:1 i8:1 int u1:2 u1:1")
def parse_calls(
    text: Array, starts: Array, stops: Array, n_samples: int, packed: Array, faulty: Array
) -> None:
    """Pack the samples' fields of a VCF's lines, which lie between `starts` and `stops`."""
    for line in range(len(starts)):
        at, stop, byte, is_faulty = starts[line], stops[line], 0, False
        for sample in range(n_samples):
            copies, at = _call(text, at, stop)
            if copies >= _NO_ALLELE:
                is_faulty = True
                break
            byte |= (_CODES >> 2 * min(copies, _MISSING) & 3) << 2 * (sample & 3)
            if sample & 3 == 3 or sample == n_samples - 1:
                packed[line, sample >> 2], byte = byte, 0
        faulty[line] = is_faulty or at != stop + 1


@compiled
def _call(text: Array, at: int, stop: int) -> tuple[int, int]:
    """The copies of ALT in the field that starts here, and where the next field starts."""
    if at + 3 < stop:
        # Nearly every call is two digits with a mark between. Tests without branches are quickest.
        first, second = item(text, at) ^ _ZERO, item(text, at + 2) ^ _ZERO
        mark, end = item(text, at + 1), item(text, at + 3)
        if ((first | second) < 2) & ((mark == _SLASH) | (mark == _BAR)) & (end == _TAB):
            return np.int64(first + second), at + 4  # type: ignore[return-value]
    if _is_mark(_letter(text, at, stop)):
        at += 1
    copies = other = _allele(_letter(text, at, stop))
    if _is_mark(_letter(text, at + 1, stop)):
        at += 2
        other = _allele(_letter(text, at, stop))
    at += 1
    if _letter(text, at, stop) == _COLON:
        while _letter(text, at, stop) != _TAB:
            at += 1
    return copies + other if _letter(text, at, stop) == _TAB else _NO_ALLELE, at + 1


@compiled
def _letter(text: Array, at: int, stop: int) -> int:
    """Nothing is read from the line's end on."""
    return np.int64(item(text, at)) if at < stop else _TAB  # type: ignore[return-value]


@compiled
def _is_mark(letter: int) -> bool:
    return (letter == _SLASH) | (letter == _BAR)


@compiled
def _allele(letter: int) -> int:
    if (letter == _ZERO) | (letter == _ONE):
        return letter - _ZERO
    return _MISSING if letter == _DOT else _NO_ALLELE


@compiled
def _entry(table: int, byte: int) -> int:
    return (table * TABLE_LINES + np.int64(byte)) * CALL_LANES  # type: ignore[return-value]


@compiled
def _add_to_four(
    tables: Array, table: int, groups: Array, group: int, sample: int, line: Lanes
) -> None:
    """The loads come first, so that none waits to learn where a store goes."""
    a = _entry(table, item(groups, (group, sample)))
    b = _entry(table + 1, item(groups, (group + 1, sample)))
    c = _entry(table + 2, item(groups, (group + 2, sample)))
    d = _entry(table + 3, item(groups, (group + 3, sample)))
    at_a, at_b = load(tables, a, CALL_LANES), load(tables, b, CALL_LANES)
    at_c, at_d = load(tables, c, CALL_LANES), load(tables, d, CALL_LANES)
    store(tables, a, at_a + line)
    store(tables, b, at_b + line)
    store(tables, c, at_c + line)
    store(tables, d, at_d + line)


@compiled
def _fold(tables: Array, table: int, half: int, values: Array, variant: int, totals: Array) -> None:
    """Add up a table for the two variants whose calls are in one half of the byte."""
    own, other = (16, 1) if half else (1, 16)
    first = second = zeros(tables, CALL_LANES)
    for codes in range(16):
        line = zeros(tables, CALL_LANES)
        for rest in range(16):
            line += load(tables, _entry(table, codes * own + rest * other), CALL_LANES)
        first = multiply_add(item(values, (variant, codes & 3)), line, first)
        second = multiply_add(item(values, (variant + 1, codes >> 2)), line, second)
    _add_to(totals, variant, first)
    _add_to(totals, variant + 1, second)


@compiled
def _add_to(totals: Array, row: int, line: Lanes) -> None:
    store(totals, (row, 0), load(totals, (row, 0), CALL_LANES) + convert(line, totals))


@compiled
def _tabulate(tables: Array, table: int, values: Array, weights: Array, variant: int) -> None:
    for codes in range(16):
        store(tables, _entry(table, codes), _pair(values, weights, variant, codes))
    # The first 16 lines hold the lower half's sums until they are overwritten, last of all.
    for upper in range(15, -1, -1):
        line = _pair(values, weights, variant + 2, upper)
        for lower in range(16):
            total = load(tables, _entry(table, lower), CALL_LANES) + line
            store(tables, _entry(table, 16 * upper + lower), total)


@compiled
def _pair(values: Array, weights: Array, variant: int, codes: int) -> Lanes:
    """The lines of two neighbouring variants, each times the value of its code."""
    line = load(weights, (variant, 0), CALL_LANES) * item(values, (variant, codes & 3))
    following = load(weights, (variant + 1, 0), CALL_LANES)
    return multiply_add(item(values, (variant + 1, codes >> 2)), following, line)


@compiled
def _read(array: Array, row: int, start: int, count: int) -> Lanes:
    if count >= _BYTES:
        return load(array, (row, start), _BYTES)
    return load_first(array, (row, start), _BYTES, count)


@compiled
def _write(array: Array, row: int, start: int, vector: Lanes, count: int) -> None:
    if count >= _BYTES:
        store(array, (row, start), vector)
    else:
        store_first(array, (row, start), vector, count)
