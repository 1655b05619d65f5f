"""Householder's reduction of a symmetric matrix to a tridiagonal one, from its last row up.

The lower triangle is held in square tiles one vector wide, a band of SIDE rows after another. A row
is cleared by a reflection I - uuᵀ, which changes the rest of the matrix by -(uwᵀ + wuᵀ). These
pairs are kept aside until their band is done, so that most passes over the triangle only read it.
The finished band then holds its vectors u, as columns.
"""

import math

from eckart.arrays import Array
from eckart.numerics.kernels.eigen import DISMISSED, SHARED_ROWS, teamwork
from eckart.numerics.kernels.export import compiled, compiled_apart, exported
from eckart.numerics.kernels.processor import SIDE
from eckart.numerics.kernels.vectors import (
    Lanes,
    add_multiples,
    item,
    lane_sum,
    load,
    load_first,
    multiply_add,
    registers,
    square_root,
    store,
    transpose,
    zeros,
)

TILE = SIDE * SIDE
# For each SIDE columns, `pairs` holds that piece of every u of the band, and then of every w.
_PAIRS = 2 * SIDE
# A job is one of these, plus _KINDS for each band that it covers.
_PACK, _UPDATE, _MULTIPLY_DOWN, _MULTIPLY_UP, _KINDS = range(5)
# The matrix's entries are near 1, so a row this short is already clear.
_NEGLIGIBLE = 1e-30
# A follower looks this often for a job, about 0.1 ms, and longer where jobs are long.
_PATIENCE = 200_000

# The matrix, its unit, its tiles, the pairs, u, and each share's part of the image of u.
Work = tuple[Array, Array, Array, Array, Array, Array]


@compiled
def start_of(band: int) -> int:
    return band * (band + 1) // 2 * TILE


@exported("f8:2 f8:1 f8:1 f8:1 f8:1 f8:2 f8:2 int int i8:2")
def reduce_bands(
    matrix: Array,
    unit: Array,
    tiles: Array,
    pairs: Array,
    u: Array,
    images: Array,
    found: Array,
    top: int,
    bottom: int,
    board: Array,
) -> None:
    """Clear the bands from `bottom` - 1 up to `top` of matrix / unit, with a thread for each image.

    A row of `found` receives the products of its u with the others of its band, then the diagonal
    entry, then the entry before that.
    """
    work = matrix, unit, tiles, pairs, u, images
    seat = teamwork.take_seat(board)
    while seat:
        job = teamwork.take_next(board, seat, _PATIENCE + 3 * bottom**2)
        if not job:
            return
        _do_share(job, seat, work)
        teamwork.finish(board, seat)
    for band in range(bottom - 1, top - 1, -1):
        _share_out(_PACK if (band + 1) * SIDE >= len(matrix) else _UPDATE, band + 1, work, board)
        for place in range(0, 2 * TILE * (band + 1), SIDE):
            store(pairs, place, zeros(pairs, SIDE))
        for row in range((band + 1) * SIDE - 1, band * SIDE - 1, -1):
            _find_reflector(tiles, pairs, row, u, found[row])
            # Going back and forth finds the end of the last pass still in cache.
            shares = _share_out(_MULTIPLY_DOWN + row % 2, band + 1, work, board)
            _add_pair(pairs, row, u, images[:shares], found[row])
        _keep_reflectors(pairs, band, tiles)
    teamwork.post(board, len(board), DISMISSED)


@compiled
def _shares_of(bands: int, images: Array) -> int:
    return min(len(images), 1 + bands * SIDE // SHARED_ROWS)


@compiled
def _share_out(kind: int, bands: int, work: Work, board: Array) -> int:
    job, shares = bands * _KINDS + kind, _shares_of(bands, work[-1])
    teamwork.post(board, shares, job)
    for share in range(shares):
        if teamwork.take(board, share, job):
            _do_share(job, share, work)
            teamwork.finish(board, share)
    teamwork.wait_for_all(board, shares)
    return shares


@compiled_apart
def _do_share(job: int, share: int, work: Work) -> None:
    """Bands are dealt out in turn, so that each stays in one core's cache."""
    matrix, unit, tiles, pairs, u, images = work
    bands, kind = job // _KINDS, job % _KINDS
    shares, image = _shares_of(bands, images), images[share]
    for left in range(0, bands * SIDE, SIDE):
        store(image, left, zeros(image, SIDE))
    count = (bands - share + shares - 1) // shares
    for turn in range(count):
        band = share + shares * (count - 1 - turn if kind == _MULTIPLY_UP else turn)
        if kind == _PACK:
            _pack(matrix, unit[0], band, tiles)
        elif kind == _UPDATE:
            _update(pairs, band, tiles)
        else:
            _multiply(tiles, band, u, image)


@compiled
def _pack(matrix: Array, unit: float, band: int, tiles: Array) -> None:
    for row in range(band * SIDE, (band + 1) * SIDE):
        width = len(matrix) if row < len(matrix) else 0
        for left in range(0, (band + 1) * SIDE, SIDE):
            values = load_first(matrix, (row, left), SIDE, width - left)
            store(tiles, start_of(band) + (left + row % SIDE) * SIDE, values / unit)


@compiled
def _update(pairs: Array, band: int, tiles: Array) -> None:
    """Apply the pairs that were kept aside to a band."""
    tile = registers(zeros(tiles, SIDE), SIDE)
    for column in range(band + 1):
        for i in range(SIDE):
            tile[i] = zeros(tiles, SIDE)
        for member in range(_PAIRS):
            partner = load(pairs, 2 * TILE * column + (member ^ SIDE) * SIDE, SIDE)
            add_multiples(tile, SIDE, partner, pairs, 2 * TILE * band + member * SIDE, 1)
        for i in range(SIDE):
            place = start_of(band) + column * TILE + i * SIDE
            store(tiles, place, load(tiles, place, SIDE) - tile[i])


@compiled
def _multiply(tiles: Array, band: int, u: Array, image: Array) -> None:
    """Add a band's part of the product with u, and its mirror image's."""
    start, top = start_of(band), band * SIDE
    sums, factors = registers(zeros(u, SIDE), SIDE), registers(zeros(u, SIDE), SIDE)
    for i in range(SIDE):
        sums[i], factors[i] = zeros(u, SIDE), zeros(u, SIDE) + item(u, top + i)
    for left in range(0, top, SIDE):
        # Summed apart from the image, whose rounding would drift with each of many equal terms.
        piece, total = load(u, left, SIDE), zeros(u, SIDE)
        for i in range(SIDE):
            values = load(tiles, start + (left + i) * SIDE, SIDE)
            sums[i] = multiply_add(values, piece, sums[i])
            total = multiply_add(values, factors[i], total)
        store(image, left, load(image, left, SIDE) + total)
    transpose(sums)
    total = load(image, top, SIDE)
    for i in range(SIDE):
        total += multiply_add(load(tiles, start + (top + i) * SIDE, SIDE), factors[i], sums[i])
    store(image, top, total)


@compiled
def _pending(pairs: Array, own: int, left: int, factors: Lanes) -> Lanes:
    """A piece of the sum of each u and w, times the factor of its partner."""
    of_u, of_w = zeros(pairs, SIDE), zeros(pairs, SIDE)
    for i in range(SIDE):
        if i > own:
            place = _PAIRS * left + i * SIDE
            of_u = multiply_add(factors[SIDE + i], load(pairs, place, SIDE), of_u)
            of_w = multiply_add(factors[i], load(pairs, place + TILE, SIDE), of_w)
    return of_u + of_w


@compiled
def _find_reflector(tiles: Array, pairs: Array, row: int, u: Array, found: Array) -> None:
    band, own = row // SIDE, row % SIDE
    factors, end = registers(zeros(u, SIDE), _PAIRS), (band + 1) * SIDE
    for member in range(_PAIRS):
        factors[member] = zeros(u, SIDE) + item(pairs, 2 * TILE * band + member * SIDE + own)
    for left in range(0, end, SIDE):
        values = load(tiles, start_of(band) + (left + own) * SIDE, SIDE)
        store(u, left, values - _pending(pairs, own, left, factors))
    found[SIDE] = u[row]
    for column in range(row, end):
        u[column] = 0
    norm, scale = square_root(_dot(u, u, end)), 0.0
    if norm > _NEGLIGIBLE:
        found[SIDE + 1] = -math.copysign(norm, u[row - 1])
        scale = 1 / square_root(norm * (norm + abs(u[row - 1])))
        u[row - 1] -= found[SIDE + 1]
    for left in range(0, end, SIDE):
        store(u, left, load(u, left, SIDE) * scale)


@compiled
def _add_pair(pairs: Array, row: int, u: Array, images: Array, found: Array) -> None:
    """With y the image of u under the matrix as it now stands, w = y - (y·u / 2) u."""
    own, end, y = row % SIDE, (row // SIDE + 1) * SIDE, images[0]
    factors = registers(zeros(u, SIDE), _PAIRS)
    for member in range(_PAIRS):
        factors[member] = zeros(u, SIDE)
    for left in range(0, end, SIDE):
        piece = load(u, left, SIDE)
        for member in range(_PAIRS):
            if member % SIDE > own:
                values = load(pairs, _PAIRS * left + member * SIDE, SIDE)
                factors[member] = multiply_add(values, piece, factors[member])
    for member in range(_PAIRS):
        product = lane_sum(factors[member])
        factors[member] = zeros(u, SIDE) + product
        if member < SIDE:
            found[member] = product
    for left in range(0, end, SIDE):
        total = load(y, left, SIDE) - _pending(pairs, own, left, factors)
        for share in range(1, len(images)):
            total += load(images, (share, left), SIDE)
        store(y, left, total)
    half = _dot(y, u, end) / 2
    for left in range(0, end, SIDE):
        piece, place = load(u, left, SIDE), _PAIRS * left + own * SIDE
        store(pairs, place, piece)
        store(pairs, place + TILE, multiply_add(-half, piece, load(y, left, SIDE)))


@compiled
def _dot(first: Array, second: Array, end: int) -> float:
    total = zeros(first, SIDE)
    for left in range(0, end, SIDE):
        total = multiply_add(load(first, left, SIDE), load(second, left, SIDE), total)
    return lane_sum(total)


@compiled
def _keep_reflectors(pairs: Array, band: int, tiles: Array) -> None:
    tile = registers(zeros(tiles, SIDE), SIDE)
    for column in range(band + 1):
        for i in range(SIDE):
            tile[i] = load(pairs, 2 * TILE * column + i * SIDE, SIDE)
        transpose(tile)
        for i in range(SIDE):
            store(tiles, start_of(band) + column * TILE + i * SIDE, tile[i])
