"""The Gram kernel: pack a block of rows, then cover the lower triangle with register tiles.

A tile is the product of TILE_ROWS columns with up to TILE_VECTORS panels. Those panels make a band
of the triangle, and stay in the nearest cache while the other columns stream past. Threads that
share one triangle each take some of its bands.
"""

from numba import literally

from eckart.arrays import Array
from eckart.numerics.kernels.export import compiled, exported
from eckart.numerics.kernels.packing import PIECE, PRECISIONS, pack_block, pack_panel, round_panel
from eckart.numerics.kernels.prefetching import Cursor, ceil_divide, prefetch_next, start_of_next
from eckart.numerics.kernels.processor import (
    CACHE_LINE,
    HAS_AVX2,
    INT16_TILE_VECTORS,
    TILE_ROWS,
    TILE_VECTORS,
)
from eckart.numerics.kernels.vectors import (
    address_of,
    convert,
    item,
    lanes_of,
    load,
    load_first,
    multiply_add,
    prefetch,
    registers,
    store,
    store_first,
    transpose,
    zeros,
)

_TILE_SIZE = TILE_ROWS * TILE_VECTORS
_MIRRORED_ROWS = 32
# Any smaller step would have a reciprocal that overflows float32.
_LEAST_STEP = 2.0**-110
# Values are rounded to int16 from float32, and multiplied by an instruction that only x86 has.
_ROUNDED = PRECISIONS[1:] if HAS_AVX2 else []


@exported(PIECE + " {panel}:3 f8:1 f8:2 int int", PRECISIONS)
def add_float_products(
    rows: Array,
    stored: int,
    shift: Array,
    row_shifts: Array,
    roots: Array,
    panels: Array,
    sums: Array,
    triangle: Array,
    share: int,
    shares: int,
) -> None:
    """Add the shifted rows to `sums`, and their products in the type of `panels` to `triangle`."""
    depth = panels.shape[1]
    for number in range(ceil_divide(len(rows), depth)):
        top = number * depth
        block = rows[top : top + depth]
        pack_block(block, top, (stored, shift, row_shifts, roots), panels, sums)
        _add_products(block, panels, len(block), None, triangle, share, shares)


@exported(PIECE + " i4:3 f8:1 f8:2 int int f4:2 f8:1 f8:1 int int", _ROUNDED)
def add_int16_products(
    rows: Array,
    stored: int,
    shift: Array,
    row_shifts: Array,
    roots: Array,
    panels: Array,
    sums: Array,
    triangle: Array,
    share: int,
    shares: int,
    unrounded: Array,
    steps: Array,
    largest_steps: Array,
    first_row: int,
    whole: int,
) -> None:
    """The same in int16. `whole` numbers get a step of at least 1, at which they are exact."""
    depth, lanes = len(unrounded), lanes_of(panels)
    least_step = 1.0 if whole else _LEAST_STEP
    for number in range(ceil_divide(len(rows), depth)):
        top = number * depth
        block = rows[top : top + depth]
        for panel in range(len(panels)):
            left = panel * lanes
            seed = (first_row + top) * len(steps) + left * len(block)
            pack_panel(block, top, left, (stored, shift, row_shifts, roots), unrounded, sums)
            round_panel(unrounded, len(block), left, seed, least_step, panels[panel], steps)
        for column in range(len(steps)):
            largest_steps[column] = max(largest_steps[column], steps[column])
        _add_products(block, panels, ceil_divide(len(block), 2), steps, triangle, share, shares)


@exported("f8:3 f8:2 int int")
def unfold(triangles: Array, gram: Array, share: int, shares: int) -> None:
    """Fill `gram` with the sum of some lower triangles and its mirror image. It may be one of them.

    Threads take bands of rows in turn.
    """
    lanes = lanes_of(gram)
    for band in range(ceil_divide(len(gram), _MIRRORED_ROWS)):
        if band % shares == share:
            start, stop = band * _MIRRORED_ROWS, min((band + 1) * _MIRRORED_ROWS, len(gram))
            for left in range(0, stop, lanes):
                for top in range(max(start, left), stop, lanes):
                    _unfold_square(triangles, top, left, gram)
            # Squares on the diagonal are mirrored an entry at a time.
            for row in range(start, stop):
                for column in range(row - row % lanes, row):
                    gram[column, row] = gram[row, column]


@compiled
def _unfold_square(triangles: Array, top: int, left: int, gram: Array) -> None:
    size, lanes = len(gram), lanes_of(gram)
    square = registers(zeros(gram, lanes), lanes)
    for i in range(lanes):
        square[i], count = zeros(gram, lanes), size - left if top + i < size else 0
        for part in range(len(triangles)):
            square[i] += load_first(triangles, (part, top + i, left), lanes, count)
    for i in range(min(lanes, size - top)):
        store_first(gram, (top + i, left), square[i], size - left)
    transpose(square)
    for i in range(lanes if top > left else 0):
        store_first(gram, (left + i, top), square[i], size - top)


@compiled
def _add_products(
    block: Array,
    panels: Array,
    depth: int,
    steps: Array | None,
    triangle: Array,
    share: int,
    shares: int,
) -> None:
    lanes, width = lanes_of(panels), block.shape[1]
    tiles, band = 0, TILE_VECTORS if steps is None else INT16_TILE_VECTORS
    for first in range(0, len(panels), band):
        tiles += ceil_divide(width - first * lanes, TILE_ROWS)
    cursor = start_of_next(block, ceil_divide(tiles * depth, shares))
    for first in range(0, len(panels), band):
        # Bands shorten, so they are dealt out back and forth.
        turn = first // band % (2 * shares)
        if min(turn, 2 * shares - 1 - turn) != share:
            continue
        for top in range(first * lanes, width, TILE_ROWS):
            # Each count is compiled apart, so that the tile's loops unroll.
            count = min(top // lanes - first + 1, band)
            if count == 1:
                cursor = _add_tile(panels, depth, top, first, 1, steps, triangle, cursor)
            elif count == 2:
                cursor = _add_tile(panels, depth, top, first, 2, steps, triangle, cursor)
            else:
                cursor = _add_tile(panels, depth, top, first, 3, steps, triangle, cursor)


@compiled
def _add_tile(
    panels: Array,
    depth: int,
    top: int,
    first: int,
    count: int,
    steps: Array | None,
    triangle: Array,
    cursor: Cursor,
) -> Cursor:
    """Add the products of the columns from `top` on with `count` panels from `first` on."""
    lanes, count = lanes_of(panels), literally(count)
    tile = registers(zeros(panels, lanes), _TILE_SIZE)
    for place in range(_TILE_SIZE):
        tile[place] = zeros(panels, lanes)
    for i in range(TILE_ROWS):
        start = address_of(triangle) + (top + i) * triangle.strides[0] + 8 * first * lanes
        for offset in range(0, 8 * count * lanes, CACHE_LINE):
            prefetch(start + offset, 2)

    for row in range(depth):
        cursor = prefetch_next(cursor)
        for i in range(TILE_ROWS):
            factor = item(panels, (top // lanes, row, top % lanes + i))
            for j in range(count):
                vector = load(panels, (first + j, row, 0), lanes)
                tile[j * TILE_ROWS + i] = multiply_add(factor, vector, tile[j * TILE_ROWS + i])

    for j in range(count):
        left = (first + j) * lanes
        for i in range(TILE_ROWS):
            products = convert(tile[j * TILE_ROWS + i], triangle)
            if steps is not None:
                products = products * load(steps, left, lanes) * steps[top + i]
            store(triangle, (top + i, left), load(triangle, (top + i, left), lanes) + products)
    return cursor
