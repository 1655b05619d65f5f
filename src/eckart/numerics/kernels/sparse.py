"""Kernels for rows of a CSR matrix. `starts` is the run of `indptr` that bounds those rows.

A block of vectors has one line for each column of the matrix, and a line is held as one vector.
Empty `weights` are all 1.
"""

import numpy as np

from eckart.arrays import Array
from eckart.numerics.kernels import FLOAT32_ROWS, SPARSE_LANES
from eckart.numerics.kernels.export import compiled, exported
from eckart.numerics.kernels.gram import unfold  # noqa: F401 (this family exports it too)
from eckart.numerics.kernels.processor import CACHE_LINE
from eckart.numerics.kernels.vectors import (
    Lanes,
    address_of,
    convert,
    item,
    lane_numbers,
    load,
    multiply_add,
    prefetch,
    store,
    store_first,
    where_less,
    zeros,
)

# How many entries early we ask for a line of a block, and for the entries themselves.
_LINES_AHEAD = 32
_ENTRIES_AHEAD = 512
# Asking early for a line to read, or to add to, pays only in blocks larger than these.
_GATHERED_BYTES, _SCATTERED_BYTES = 2**22, 2**19
_SUMMED_ENTRIES = 128

_ROWS = "{data}:1 {index}:1 {index}:1"
_INDICES = [{"index": "i4"}, {"index": "i8"}]
_DATA = [index | {"data": dtype} for index in _INDICES for dtype in ("f4", "f8")]
_PRODUCTS = [data | {"vectors": dtype} for data in _DATA for dtype in ("f4", "f8")]
_SUMS = [
    data | {"vectors": vectors, "sums": sums}
    for data in _DATA
    for vectors, sums in (("f4", "f4"), ("f4", "f8"), ("f8", "f8"))
]


@exported("{index}:1 {index}:1 i8:1", _INDICES)
def survey(indices: Array, starts: Array, found: Array) -> None:
    """Find the least and the largest index, and count those that do not rise within their row."""
    own = indices[starts[0] : starts[-1]]
    least = largest = item(own, 0) if len(own) else indices.dtype.type(0)
    falls = 0
    # One flat loop, which LLVM turns into vectors. A fall between two rows is taken off afterwards.
    for entry in range(1, len(own)):
        index = item(own, entry)
        least, largest = min(least, index), max(largest, index)
        falls += index <= item(own, entry - 1)
    for row in range(1, len(starts) - 1):
        start = starts[row]
        if starts[0] < start < starts[row + 1]:
            falls -= item(indices, start) <= item(indices, start - 1)
    found[0], found[1], found[2] = least, largest, falls


@exported(_ROWS + " f8:1 f8:2 f8:2", _DATA)
def add_column_sums(
    data: Array, indices: Array, starts: Array, weights: Array, recent: Array, totals: Array
) -> None:
    """Add w x and w x² to the two columns of `totals`, by way of `recent`, which is zeros.

    A long sum of equal terms drifts, so each starts anew once the columns have had many entries.
    """
    flushed = starts[0]
    for row in range(len(starts) - 1):
        weight = weights[row] if len(weights) else 1.0
        for entry in range(starts[row], starts[row + 1]):
            line, value = (0, 2 * np.int64(item(indices, entry))), np.float64(item(data, entry))
            terms = where_less(lane_numbers(zeros(totals, 2)), 1, 1, value) * (weight * value)
            store(recent, line, load(recent, line, 2) + terms)
        if starts[row + 1] - flushed > _SUMMED_ENTRIES * len(totals) or row == len(starts) - 2:
            flushed = starts[row + 1]
            for column in range(len(totals)):
                line = 0, 2 * np.int64(column)
                store(totals, line, load(totals, line, 2) + load(recent, line, 2))
                store(recent, line, zeros(recent, 2))


@exported(_ROWS + " {vectors}:2 {vectors}:1 {vectors}:2", _PRODUCTS)
def project(
    data: Array, indices: Array, starts: Array, vectors: Array, offsets: Array, scores: Array
) -> None:
    """Fill `scores`, which may be narrower than a line, with X Q - offsets."""
    centre = load(offsets, 0, SPARSE_LANES)
    for row in range(len(scores)):
        line = _row_times(data, indices, starts[row], starts[row + 1], vectors) - centre
        store_first(scores, (row, 0), line, scores.shape[1])


@exported(_ROWS + " f8:1 {vectors}:2 {vectors}:1 {sums}:2 f8:2", _SUMS)
def add_scatter_product(
    data: Array,
    indices: Array,
    starts: Array,
    weights: Array,
    vectors: Array,
    offsets: Array,
    recent: Array,
    totals: Array,
) -> None:
    """Add X^T W (X Q - offsets) to `recent`, and from there, now and then, to any `totals`.

    Each row is used twice while it is at hand.
    """
    centre = load(offsets, 0, SPARSE_LANES)
    for row in range(len(starts) - 1):
        start, stop = starts[row], starts[row + 1]
        scores = convert(_row_times(data, indices, start, stop, vectors) - centre, recent)
        if len(weights):
            scores = scores * weights[row]
        ahead = min(_LINES_AHEAD, len(indices) - stop)
        for entry in range(start, stop):
            if recent.size * recent.itemsize > _SCATTERED_BYTES:
                _prefetch_line(recent, item(indices, entry + ahead))
            line = _line(item(indices, entry))
            total = load(recent, line, SPARSE_LANES)
            store(recent, line, multiply_add(item(data, entry), scores, total))
        if len(totals) and (len(starts) - 2 - row) % FLOAT32_ROWS == 0:
            _flush(recent, totals)


@exported(_ROWS + " f8:1 int int f8:2", _DATA)
def add_gram_band(
    data: Array,
    indices: Array,
    starts: Array,
    weights: Array,
    top: int,
    bottom: int,
    triangle: Array,
) -> None:
    """Add to the lines `top` to `bottom` of the lower triangle of X^T W X. Indices are sorted."""
    for row in range(len(starts) - 1):
        weight = weights[row] if len(weights) else 1.0
        for entry in range(starts[row], starts[row + 1]):
            column = item(indices, entry)
            if column >= bottom:
                break
            if column >= top:
                factor, line = weight * item(data, entry), triangle[column]
                for earlier in range(starts[row], entry + 1):
                    line[np.uint64(item(indices, earlier))] += factor * item(data, earlier)


@compiled
def _flush(recent: Array, totals: Array) -> None:
    for line in range(len(totals)):
        moved = convert(load(recent, (line, 0), SPARSE_LANES), totals)
        store(totals, (line, 0), load(totals, (line, 0), SPARSE_LANES) + moved)
        store(recent, (line, 0), zeros(recent, SPARSE_LANES))


@compiled
def _row_times(data: Array, indices: Array, start: int, stop: int, vectors: Array) -> Lanes:
    # Four sums, so that each multiply-add need not wait for the one before it.
    first = second = third = fourth = zeros(vectors, SPARSE_LANES)
    ahead, rest = min(_LINES_AHEAD, len(indices) - stop), stop - (stop - start) % 4
    for entry in range(start, rest, 4):
        prefetch(address_of(data) + (entry + _ENTRIES_AHEAD) * data.itemsize, 1)
        prefetch(address_of(indices) + (entry + _ENTRIES_AHEAD) * indices.itemsize, 1)
        if vectors.size * vectors.itemsize > _GATHERED_BYTES:
            for later in range(4):
                _prefetch_line(vectors, item(indices, entry + ahead + later))
        first = _add_term(data, indices, entry, vectors, first)
        second = _add_term(data, indices, entry + 1, vectors, second)
        third = _add_term(data, indices, entry + 2, vectors, third)
        fourth = _add_term(data, indices, entry + 3, vectors, fourth)
    for entry in range(rest, stop):
        first = _add_term(data, indices, entry, vectors, first)
    return (first + second) + (third + fourth)


@compiled
def _add_term(data: Array, indices: Array, entry: int, vectors: Array, total: Lanes) -> Lanes:
    line = load(vectors, _line(item(indices, entry)), SPARSE_LANES)
    return multiply_add(item(data, entry), line, total)


@compiled
def _line(column: int) -> tuple[int, np.int64]:
    """Where a column's line lies in a contiguous block, found by a shift and not by its stride."""
    return 0, np.int64(column) * SPARSE_LANES


@compiled
def _prefetch_line(block: Array, line: int) -> None:
    for offset in range(0, SPARSE_LANES * block.itemsize, CACHE_LINE):
        prefetch(address_of(block) + line * SPARSE_LANES * block.itemsize + offset, 1)
