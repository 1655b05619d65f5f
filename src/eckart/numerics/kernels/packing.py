"""From a block of rows, in either layout, to the panels that the Gram kernel multiplies.

A panel is one vector wide and contiguous: `panels[panel, row, lane]` is the shifted value of
column `panel * lanes + lane`. Lanes past the last column hold values that nothing reads back.
"""

from eckart.arrays import Array
from eckart.numerics.kernels.export import compiled
from eckart.numerics.kernels.vectors import (
    Lanes,
    convert,
    item,
    lane_numbers,
    lanes_of,
    load,
    load_square,
    maximum,
    multiply_add,
    registers,
    square_root,
    store,
    transpose,
    zeros,
)

# What comes with some rows: the place of their type in STORED_TYPES, a shift for each column, a
# shift for each row, and the roots of the weights. The last two may be empty.
Terms = tuple[int, Array, Array, Array]
# The signature of rows and their terms, and the types that they are shifted and multiplied in.
PIECE = "raw:2 int {shift}:1 {shift}:1 f8:1"
PRECISIONS = [
    {"shift": "f8", "panel": "f8"},
    {"shift": "f8", "panel": "f4"},
    {"shift": "f4", "panel": "f4"},
]

# A value must fit int16. Columns of this norm keep every sum of products inside int32, by the
# Cauchy-Schwarz inequality, even after rounding has moved each of 512 values by 1.
_LARGEST_VALUE = 32_700
_LARGEST_NORM = 46_000
# Values are rounded from fixed point, with 16 bits on either side of the point.
_ONE = 1 << 16


@compiled
def pack_block(block: Array, offset: int, terms: Terms, panels: Array, sums: Array) -> None:
    """`pack_panel` for every panel."""
    for panel in range(len(panels)):
        pack_panel(block, offset, panel * lanes_of(panels), terms, panels[panel], sums)


@compiled
def pack_panel(
    block: Array, offset: int, left: int, terms: Terms, panel: Array, sums: Array
) -> None:
    """Fill `panel` with sqrt(w) (x - shift) from column `left` on, and add w (x - shift) to `sums`.

    The block is read in squares, which are transposed if it is column-major. Its first row has the
    place `offset` among the rows' shifts and roots. The subtraction is in the type of the shifts.
    """
    stored, shift, row_shifts, roots = terms
    lanes = lanes_of(panel)
    centre, column_sums = load(shift, left, lanes), load(sums, left, lanes)
    square, is_plain = registers(centre, lanes), len(row_shifts) + len(roots) == 0
    by_columns = block.strides[1] != block.itemsize
    lines = block.T if by_columns else block
    for top in range(0, len(block), lanes):
        first, start = (left, top) if by_columns else (top, left)
        load_square(square, lines, first, start, stored)
        if by_columns:
            transpose(square)
        # Sums in float32 are kept short.
        total = zeros(shift, lanes)
        if is_plain and top + lanes <= len(block):
            # The usual case, in a loop that unrolls.
            for row in range(lanes):
                values = square[row] - centre
                total = total + values
                store(panel, (top + row, 0), values)
        else:
            for row in range(min(lanes, len(block) - top)):
                values = square[row] - centre
                if len(row_shifts):
                    values = values - item(row_shifts, offset + top + row)
                root = item(roots, offset + top + row) if len(roots) else 1.0
                values = values * root
                total = multiply_add(root, values, total)
                store(panel, (top + row, 0), values)
        column_sums = column_sums + convert(total, sums)
    store(sums, left, column_sums)


@compiled
def round_panel(
    values: Array, height: int, left: int, seed: int, least_step: float, pairs: Array, steps: Array
) -> None:
    """Round a float32 panel to multiples of a step for each column, as int16 pairs of rows.

    A value goes up with a probability equal to its fraction. Errors then have mean zero and are
    independent, even where values repeat, and a multiple of the step stays as it is.
    """
    lanes = lanes_of(values)
    squares = largest = zeros(steps, lanes)
    for row in range(height):
        wide = convert(load(values, (row, 0), lanes), steps)
        squares, largest = multiply_add(wide, wide, squares), maximum(largest, wide * wide)
    step = square_root(maximum(squares / _LARGEST_NORM**2, largest / _LARGEST_VALUE**2))
    step = maximum(step, zeros(steps, lanes) + least_step)
    store(steps, left, step)
    scale = convert((zeros(steps, lanes) + _ONE) / step, values)

    # An odd row is paired with zeros.
    if height % 2:
        store(values, (height, 0), zeros(values, lanes))
    counter = lane_numbers(zeros(pairs, lanes)) + seed
    for pair in range((height + 1) // 2):
        noise = _scramble(counter + pair * lanes)
        even = convert(load(values, (2 * pair, 0), lanes) * scale, pairs) + (noise >> 16)
        odd = convert(load(values, (2 * pair + 1, 0), lanes) * scale, pairs) + (noise & (_ONE - 1))
        # The whole parts of the two go side by side.
        store(pairs, (pair, 0), (even >> 16) | (odd & -_ONE))


@compiled
def _scramble(bits: Lanes) -> Lanes:
    """The finaliser of MurmurHash3, which turns a counter into 32 random bits."""
    bits = (bits ^ (bits >> 16)) * 0x85EBCA6B
    bits = (bits ^ (bits >> 13)) * 0xC2B2AE35
    return bits ^ (bits >> 16)
