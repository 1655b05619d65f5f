"""Passes over dense rows that do too little with each value to repay BLAS's own packing."""

from eckart.arrays import Array
from eckart.numerics.kernels.export import compiled, exported
from eckart.numerics.kernels.packing import PIECE, PRECISIONS, pack_block, pack_panel
from eckart.numerics.kernels.prefetching import Cursor, ceil_divide, prefetch_next, start_of_next
from eckart.numerics.kernels.processor import TILE_ROWS
from eckart.numerics.kernels.vectors import (
    add_multiples,
    convert,
    item,
    lanes_of,
    load,
    multiply_add,
    registers,
    store,
    store_first,
    zeros,
)

# Half of the registers hold the scores of this many rows.
_SCORED_ROWS = 2 * TILE_ROWS
# A sum starts anew after this many panels, since a long one in float32 drifts.
_SUMMED_PANELS = 32
_PRODUCT = PIECE + " {panel}:3 {panel}:2 f8:1 {panel}:3 {panel}:2"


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
            cursor = _score(flat_panels, len(block), vectors[group], scores, cursor)
            cursor = _add_image(flat_panels, len(block), scores, image[group], cursor)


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
        cursor = start_of_next(block, len(vectors) * len(panels) * lanes * depth // _SCORED_ROWS)
        for group in range(len(vectors)):
            cursor = _score(flat_panels, len(block), vectors[group], scores, cursor)
            _write(scores, offsets, group * lanes, result[top : top + len(block)])


@compiled
def _write(scores: Array, offsets: Array, left: int, result: Array) -> None:
    lanes = lanes_of(scores)
    if result.strides[1] == result.itemsize:
        for row in range(len(result)):
            values = load(scores, (row, 0), lanes) - load(offsets, left, lanes)
            store_first(result, (row, left), values, result.shape[1] - left)
    else:
        for column in range(left, min(left + lanes, result.shape[1])):
            for row in range(len(result)):
                result[row, column] = item(scores, (row, column - left)) - offsets[column]


@compiled
def _score(panels: Array, height: int, vectors: Array, scores: Array, cursor: Cursor) -> Cursor:
    """scores = X Q, a tile of rows at a time."""
    lanes = lanes_of(panels)
    tile = registers(zeros(panels, lanes), _SCORED_ROWS)
    for first in range(0, height, _SCORED_ROWS):
        for i in range(_SCORED_ROWS):
            store(scores, (first + i, 0), zeros(panels, lanes))
        for start in range(0, len(panels), _SUMMED_PANELS):
            for i in range(_SCORED_ROWS):
                tile[i] = zeros(panels, lanes)
            for panel in range(start, min(start + _SUMMED_PANELS, len(panels))):
                for lane in range(lanes):
                    cursor = prefetch_next(cursor)
                    vector = load(vectors, (panel * lanes + lane, 0), lanes)
                    place = panel, first * lanes + lane
                    add_multiples(tile, _SCORED_ROWS, vector, panels, place, lanes)
            for i in range(_SCORED_ROWS):
                store(scores, (first + i, 0), load(scores, (first + i, 0), lanes) + tile[i])
    return cursor


@compiled
def _add_image(panels: Array, height: int, scores: Array, image: Array, cursor: Cursor) -> Cursor:
    """image += Xᵀ scores, a panel of columns at a time."""
    lanes = lanes_of(panels)
    tile = registers(zeros(panels, lanes), _SCORED_ROWS)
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
