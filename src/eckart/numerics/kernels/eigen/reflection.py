"""From eigenvectors of the tridiagonal matrix to those of the matrix that was reduced to it.

A panel holds VECTOR_LANES vectors as its columns, and stays in cache while the reflectors stream
past, SIDE at a time.
"""

from eckart.arrays import Array
from eckart.numerics.kernels.eigen.reduction import start_of
from eckart.numerics.kernels.export import compiled, exported
from eckart.numerics.kernels.processor import SIDE, VECTOR_LANES
from eckart.numerics.kernels.vectors import (
    Lanes,
    add_multiples,
    address_of,
    item,
    load,
    multiply_add,
    prefetch,
    registers,
    store,
    zeros,
)


@exported("f8:1 f8:2 f8:2 int i8:2 f8:1 f8:2")
def carry_back(
    tiles: Array,
    found: Array,
    panels: Array,
    first: int,
    near: Array,
    work: Array,
    vectors: Array,
) -> None:
    """Fill the rows of `vectors` from the panels, from the `first` on.

    Each row of `near` has the range of vectors whose eigenvalues lie close to its panel's. A lane
    that holds no vector must hold zeros.
    """
    for number in range(len(near)):
        _straighten(panels, first + number, near[number, 0], near[number, 1], work)
        for band in range(len(found) // SIDE):
            _reflect(tiles[start_of(band) :], found[band * SIDE :], (band + 1) * SIDE, work)
        for lane in range(min(VECTOR_LANES, len(vectors) - number * VECTOR_LANES)):
            vector = vectors[number * VECTOR_LANES + lane]
            for row in range(len(vector)):
                vector[row] = item(work, row * VECTOR_LANES + lane)


@compiled
def _straighten(panels: Array, own: int, start: int, stop: int, work: Array) -> None:
    """Newton's step towards orthonormal vectors, 3z/2 - ZZᵀz/2, which squares their overlaps."""
    height, tile = len(work) // VECTOR_LANES, registers(zeros(work, VECTOR_LANES), SIDE)
    for place in range(0, len(work), VECTOR_LANES):
        store(work, place, load(panels, (own, place), VECTOR_LANES) * 1.5)
    for first in range(start - start % SIDE, stop, SIDE):
        others = panels[first // VECTOR_LANES, first % VECTOR_LANES :]
        _overlaps(others, VECTOR_LANES, height, panels[own], tile)
        for i in range(SIDE):
            tile[i] *= -0.5
        _add_combination(others, VECTOR_LANES, height, tile, work)


@compiled
def _reflect(reflectors: Array, products: Array, height: int, work: Array) -> None:
    """Apply a band's reflections in turn: each overlap is corrected for those before it."""
    tile = registers(zeros(work, VECTOR_LANES), SIDE)
    _overlaps(reflectors, SIDE, height, work, tile)
    for i in range(SIDE):
        tile[i] *= -1.0
        for later in range(SIDE):
            if later > i:
                tile[later] = multiply_add(item(products, (i, later)), tile[i], tile[later])
    _add_combination(reflectors, SIDE, height, tile, work)


@compiled
def _overlaps(columns: Array, step: int, height: int, panel: Array, tile: Lanes) -> None:
    for i in range(SIDE):
        tile[i] = zeros(panel, VECTOR_LANES)
    for row in range(height):
        values = load(panel, row * VECTOR_LANES, VECTOR_LANES)
        add_multiples(tile, SIDE, values, columns, row * step, 1)


@compiled
def _add_combination(columns: Array, step: int, height: int, tile: Lanes, panel: Array) -> None:
    for row in range(height):
        # The next columns lie just after these.
        prefetch(address_of(columns) + (height + row) * step * columns.itemsize, 2)
        values = load(panel, row * VECTOR_LANES, VECTOR_LANES)
        for i in range(SIDE):
            values = multiply_add(item(columns, row * step + i), tile[i], values)
        store(panel, row * VECTOR_LANES, values)
