"""Passes over dense rows that do too little with each value to repay BLAS's own packing."""

from eckart.arrays import Array
from eckart.numerics.kernels.export import compiled, exported
from eckart.numerics.kernels.packing import PIECE, PRECISIONS, pack_block, pack_panel
from eckart.numerics.kernels.prefetching import Cursor, ceil_divide, prefetch_next, start_of_next
from eckart.numerics.kernels.processor import TILE_ROWS, TILE_VECTORS, VECTOR_BYTES
from eckart.numerics.kernels.vectors import (
    add_multiples,
    address_of,
    convert,
    item,
    lane_maximum,
    lanes_of,
    load,
    load_first,
    maximum,
    multiply_add,
    prefetch,
    registers,
    store,
    store_first,
    transpose,
    zeros,
)

# Half of the registers hold so many vectors of scores.
_TILE_SIZE = 2 * TILE_ROWS
# A sum starts anew after this many panels, since a long one in float32 drifts.
_SUMMED_PANELS = 32
_COMBINED_SIZE = TILE_ROWS * TILE_VECTORS
_PRODUCT = PIECE + " {panel}:3 {panel}:2 f8:1 {panel}:3 {panel}:3"


@exported(PIECE + " f8:2 f8:1 f8:1", PRECISIONS[:1])
def add_squares(
    rows: Array,
    stored: int,
    shift: Array,
    row_shifts: Array,
    roots: Array,
    panel: Array,
    sums: Array,
    squares: Array,
) -> None:
    """Add the shifted rows to `sums`, and their squares to `squares`."""
    depth, lanes = len(panel), lanes_of(panel)
    for number in range(ceil_divide(len(rows), depth)):
        top = number * depth
        block = rows[top : top + depth]
        for left in range(0, len(sums), lanes):
            pack_panel(block, top, left, (stored, shift, row_shifts, roots), panel, sums)
            total = zeros(panel, lanes)
            for row in range(len(block)):
                values = load(panel, (row, 0), lanes)
                total = multiply_add(values, values, total)
            store(squares, left, load(squares, left, lanes) + total)


@exported(_PRODUCT + " f8:3", PRECISIONS)
def add_scatter_product(
    rows: Array,
    stored: int,
    shift: Array,
    row_shifts: Array,
    roots: Array,
    panels: Array,
    flat_panels: Array,
    sums: Array,
    vectors: Array,
    scores: Array,
    image: Array,
) -> None:
    """Add the shifted rows X to `sums`, and Xᵀ(XQ) to `image`, reading each block of them once.

    Q and its image lie in groups one register wide: `vectors[group, column, lane]`. `flat_panels`
    is `panels` with each in one run, so that a tile's factors lie at constant distances.
    """
    depth = panels.shape[1]
    for number in range(ceil_divide(len(rows), depth)):
        top = number * depth
        block = rows[top : top + depth]
        pack_block(block, top, (stored, shift, row_shifts, roots), panels, sums)
        cursor = start_of_next(block, 2 * len(vectors) * len(panels) * depth)
        for group in range(len(vectors)):
            if group % 2 == 0:
                cursor = _score(flat_panels, len(block), vectors[group:], scores, cursor)
            cursor = _add_image(flat_panels, len(block), scores[group % 2], image[group], cursor)


@exported(_PRODUCT + " {panel}:1 {panel}:2", PRECISIONS)
def project(
    rows: Array,
    stored: int,
    shift: Array,
    row_shifts: Array,
    roots: Array,
    panels: Array,
    flat_panels: Array,
    sums: Array,
    vectors: Array,
    scores: Array,
    offsets: Array,
    result: Array,
) -> None:
    """Fill `result` with XQ - offsets. The other arguments are as for `add_scatter_product`."""
    depth, lanes = panels.shape[1], lanes_of(panels)
    for number in range(ceil_divide(len(rows), depth)):
        top = number * depth
        block = rows[top : top + depth]
        pack_block(block, top, (stored, shift, row_shifts, roots), panels, sums)
        cursor = start_of_next(block, len(vectors) * len(panels) * lanes * depth // _TILE_SIZE)
        for group in range(len(vectors)):
            if group % 2 == 0:
                cursor = _score(flat_panels, len(block), vectors[group:], scores, cursor)
            _write(scores[group % 2], offsets, group * lanes, result[top : top + len(block)])


@exported(PIECE + " {panel}:3 f8:1 {panel}:3 {panel}:2", PRECISIONS)
def combine(
    rows: Array,
    stored: int,
    shift: Array,
    row_shifts: Array,
    roots: Array,
    panels: Array,
    sums: Array,
    coefficients: Array,
    result: Array,
) -> None:
    """Fill `result` with CX, for long shifted rows X, a block of their columns at a time.

    C lies in groups of TILE_ROWS combinations: `coefficients[group, row, member]`.
    """
    depth, lanes = panels.shape[1], lanes_of(panels)
    width = len(panels) * lanes
    for stripe in range(ceil_divide(rows.shape[1], width)):
        for number in range(ceil_divide(len(rows), depth)):
            top, left = number * depth, stripe * width
            block = rows[top : top + depth, left : left + width]
            used = panels[: ceil_divide(block.shape[1], lanes)]
            pack_block(block, top, (stored, shift[left:], row_shifts, roots), used, sums)
            bands = ceil_divide(len(used), TILE_VECTORS)
            cursor = start_of_next(block, bands * max(len(coefficients), TILE_VECTORS) * len(block))
            if top + depth >= len(rows):
                cursor = (address_of(rows[:, left + width :]),) + cursor[1:]  # noqa: RUF005
            for first in range(0, len(used), TILE_VECTORS):
                for group in range(len(coefficients)):
                    target = result[group * TILE_ROWS :, left + first * lanes :]
                    factors = coefficients[group, top : top + depth]
                    few = len(coefficients) < TILE_VECTORS
                    cursor = _combine_tile(panels[first:], factors, top > 0, few, target, cursor)


@exported("{type}:2 f8:1 u1:1", [{"type": "f8"}, {"type": "f4"}])
def orient(vectors: Array, tie: Array, tied: Array) -> None:
    """Make the largest entry of each row positive, or else mark that its extremes tie."""
    lanes, width = lanes_of(vectors), vectors.shape[1]
    nought = zeros(vectors, lanes)
    for row in range(len(vectors)):
        above = below = nought
        for left in range(0, width, lanes):
            values = load_first(vectors, (row, left), lanes, width - left)
            above, below = maximum(above, values), maximum(below, nought - values)
        highest, lowest = lane_maximum(above), lane_maximum(below)
        tied[row] = abs(highest - lowest) <= 2 * tie[0] * highest
        for left in range(0, width if lowest > highest else 0, lanes):
            values = load_first(vectors, (row, left), lanes, width - left)
            store_first(vectors, (row, left), nought - values, width - left)


@compiled
def _combine_tile(
    panels: Array, factors: Array, adding: bool, few: bool, target: Array, cursor: Cursor
) -> Cursor:
    """Combine the first TILE_VECTORS panels. Where tiles are `few`, each prefetches more."""
    lanes = lanes_of(panels)
    tile = registers(zeros(panels, lanes), _COMBINED_SIZE)
    for place in range(_COMBINED_SIZE):
        tile[place] = zeros(panels, lanes)
    for i in range(min(TILE_ROWS, len(target))):
        for j in range(TILE_VECTORS + 1):
            prefetch(address_of(target) + i * target.strides[0] + j * VECTOR_BYTES, 2)
    for row in range(len(factors)):
        cursor = prefetch_next(cursor)
        if few:
            cursor = prefetch_next(prefetch_next(cursor))
        for i in range(TILE_ROWS):
            factor = item(factors, (row, i))
            for j in range(TILE_VECTORS):
                vector = load(panels, (j, row, 0), lanes)
                tile[j * TILE_ROWS + i] = multiply_add(factor, vector, tile[j * TILE_ROWS + i])
    for i in range(TILE_ROWS):
        for j in range(TILE_VECTORS):
            count = target.shape[1] - j * lanes if i < len(target) else 0
            earlier = load_first(target, (i, j * lanes), lanes, count if adding else 0)
            store_first(target, (i, j * lanes), earlier + tile[j * TILE_ROWS + i], count)
    return cursor


@compiled
def _write(scores: Array, offsets: Array, left: int, result: Array) -> None:
    lanes = lanes_of(scores)
    centre, width = load(offsets, left, lanes), result.shape[1] - left
    if result.strides[1] == result.itemsize:
        for row in range(len(result)):
            store_first(result, (row, left), load(scores, (row, 0), lanes) - centre, width)
        return
    square = registers(centre, lanes)
    for top in range(0, len(result), lanes):
        for i in range(lanes):
            square[i] = load(scores, (top + i, 0), lanes) - centre
        transpose(square)
        for j in range(min(lanes, width)):
            store_first(result.T, (left + j, top), square[j], len(result) - top)


@compiled
def _score(panels: Array, height: int, vectors: Array, scores: Array, cursor: Cursor) -> Cursor:
    """scores = X Q for the first two groups of vectors, or for the only one."""
    # Each case is compiled apart, so that a value that both halves of the tile need is loaded once.
    if len(vectors) > 1:
        return _score_in_halves(panels, height, vectors, scores, cursor, 1)
    return _score_in_halves(panels, height, vectors, scores, cursor, 0)


@compiled
def _score_in_halves(
    panels: Array, height: int, vectors: Array, scores: Array, cursor: Cursor, other: int
) -> Cursor:
    """The second half of a tile has the same rows in the `other` group, or else the next rows."""
    lanes, down = lanes_of(panels), 0 if other else TILE_ROWS
    zero = zeros(panels, lanes)
    first, second = registers(zero, TILE_ROWS), registers(zero, TILE_ROWS)
    for top in range(0, height, TILE_ROWS + down):
        for start in range(0, len(panels), _SUMMED_PANELS):
            for i in range(TILE_ROWS):
                first[i] = second[i] = zero
            for panel in range(start, min(start + _SUMMED_PANELS, len(panels))):
                for lane in range(lanes):
                    cursor = prefetch_next(cursor)
                    column, place = panel * lanes + lane, top * lanes + lane
                    vector = load(vectors, (0, column, 0), lanes)
                    add_multiples(first, TILE_ROWS, vector, panels, (panel, place), lanes)
                    vector, place = load(vectors, (other, column, 0), lanes), place + down * lanes
                    add_multiples(second, TILE_ROWS, vector, panels, (panel, place), lanes)
            for i in range(TILE_ROWS):
                here, there = (0, top + i, 0), (other, top + down + i, 0)
                store(scores, here, first[i] + (load(scores, here, lanes) if start else zero))
                store(scores, there, second[i] + (load(scores, there, lanes) if start else zero))
    return cursor


@compiled
def _add_image(panels: Array, height: int, scores: Array, image: Array, cursor: Cursor) -> Cursor:
    """image += Xᵀ scores, a panel of columns at a time."""
    lanes = lanes_of(panels)
    tile = registers(zeros(panels, lanes), _TILE_SIZE)
    for panel in range(len(panels)):
        for j in range(lanes):
            tile[j] = zeros(panels, lanes)
        for row in range(height):
            cursor = prefetch_next(cursor)
            add_multiples(
                tile, lanes, load(scores, (row, 0), lanes), panels, (panel, row * lanes), 1
            )
        for j in range(lanes):
            place = panel * lanes + j, 0
            store(image, place, load(image, place, lanes) + convert(tile[j], image))
    return cursor
