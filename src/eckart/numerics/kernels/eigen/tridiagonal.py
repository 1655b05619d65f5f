"""Eigenvalues and vectors of a tridiagonal matrix, one in each lane.

The matrix is shifted until it is positive definite, and factored as LDLᵀ. Those factors fix each
eigenvalue to a few roundings of its own size. A vector from the twisted factorisation then errs by
a rounding over its *relative* gap, however small its eigenvalue (Dhillon and Parlett).

`factors` has three rows: the pivots D, the entries LD beside the diagonal, and L²D.
"""

from eckart.arrays import EPS64, Array
from eckart.numerics.kernels.export import compiled, exported
from eckart.numerics.kernels.processor import VALUE_LANES, VECTOR_LANES
from eckart.numerics.kernels.vectors import (
    Lanes,
    absolute,
    bits,
    convert,
    item,
    lane_numbers,
    load,
    maximum,
    multiply_add,
    square_root,
    store,
    where_less,
    zeros,
)

# The factored matrix, of norm 1 before its shift, has its eigenvalues between these. Pivots that
# are clear of zero do not keep the least one so: the shift may cancel many of its digits.
_LOWEST, _HIGHEST = 2.0**-124, 16.0
# Enough halvings of the bit patterns between them to leave two neighbours.
_HALVINGS = 59
# No entry beside the diagonal is smaller, so that a determinant cannot underflow in _RESCALED rows.
_LEAST_BESIDE = EPS64 / 4
_RESCALED = 8
_EXPONENT = 0x7FF << 52
# A pivot that cancels to zero becomes this, which is far below the rounding of any other.
_LEAST_PIVOT = 1e-60
# Entries of a vector this small become zero, since some processors crawl on subnormal numbers.
_FLUSHED = 1e-130


@exported("f8:1 f8:1 f8:2 f8:1")
def factor(diagonal: Array, beside: Array, factors: Array, shift: Array) -> None:
    """LDLᵀ of the matrix plus nearly the least shift that keeps every pivot clear of zero."""
    shift[0], row = EPS64, 0
    while row < len(diagonal):
        pivot = diagonal[row] + shift[0] - (factors[2, row - 1] if row else 0.0)
        if pivot < shift[0] / 2:
            shift[0], row = 2 * shift[0], 0
            continue
        entry = beside[row] if abs(beside[row]) > _LEAST_BESIDE else _LEAST_BESIDE
        factors[0, row], factors[1, row], factors[2, row] = pivot, entry, entry * entry / pivot
        row += 1


@exported("f8:2 int f8:1 f8:2 f8:2")
def solve(factors: Array, first: int, values: Array, scratch: Array, panels: Array) -> None:
    """Find eigenvalues in descending order from the `first` on, and their vectors.

    Each panel receives VECTOR_LANES unit vectors, as its columns.
    """
    for left in range(0, len(values), VALUE_LANES):
        store(values, left, _bisect(factors, first + left))
    for number in range(len(panels)):
        value = load(values, number * VECTOR_LANES, VECTOR_LANES)
        peak = _factor_both_ways(factors, value, scratch[0], scratch[1])
        _solve_from(peak, factors.shape[1], scratch[0], scratch[1], panels[number])


@compiled
def _bisect(factors: Array, first: int) -> Lanes:
    nought = zeros(factors, VALUE_LANES)
    ranks = nought + (factors.shape[1] - first) - lane_numbers(nought)
    low, high = nought + _LOWEST, nought + _HIGHEST
    for _ in range(_HALVINGS):
        middle = bits((bits(low) + bits(high)) >> 1)
        below = _count_below(factors, middle)
        low, high = where_less(below, ranks, middle, low), where_less(below, ranks, high, middle)
    return low


@compiled
def _count_below(factors: Array, bounds: Lanes) -> Lanes:
    """The negative pivots of LDLᵀ - bound. Each is a ratio of determinants, so none is divided."""
    size, nought = factors.shape[1], zeros(bounds, VALUE_LANES)
    downward = nought - bounds
    determinant, carried, count = nought + 1.0, downward, bits(nought)
    for top in range(0, size, _RESCALED):
        for row in range(top, min(top + _RESCALED, size)):
            following = multiply_add(item(factors, (0, row)), determinant, carried)
            carried = multiply_add(downward, following, carried * item(factors, (2, row)))
            count += (bits(following) ^ bits(determinant)) >> 63
            determinant = following
        # Turning an exponent's bits over gives about the reciprocal, as a power of two.
        scale = bits(
            bits(maximum(absolute(determinant), absolute(carried))) & _EXPONENT ^ _EXPONENT
        )
        determinant, carried = determinant * scale, carried * scale
    return convert(count, bounds)


@compiled
def _factor_both_ways(factors: Array, value: Lanes, upward: Array, downward: Array) -> Lanes:
    """The ratios of each entry of the vector to the next and to the last, and where it peaks."""
    size, nought = factors.shape[1], zeros(value, VECTOR_LANES)
    carried = nought - value
    for row in range(size):
        store(downward, row * VECTOR_LANES, carried)
        inverse = (nought - 1.0) / (carried + item(factors, (0, row)) + _LEAST_PIVOT)
        store(upward, row * VECTOR_LANES, inverse * item(factors, (1, row)))
        carried = nought - carried * item(factors, (2, row)) * inverse - value
    # Where the two factorisations disagree least, the vector is largest.
    carried, least, peak = nought + factors[0, size - 1], nought + 1e300, nought
    for row in range(size - 1, -1, -1):
        mismatch = absolute(load(downward, row * VECTOR_LANES, VECTOR_LANES) + carried)
        peak = where_less(mismatch, least, row, peak)
        least = where_less(mismatch, least, mismatch, least)
        if row:
            carried -= value
            inverse = (nought - 1.0) / (carried + item(factors, (2, row - 1)) + _LEAST_PIVOT)
            store(downward, row * VECTOR_LANES, inverse * item(factors, (1, row - 1)))
            carried = nought - carried * item(factors, (0, row - 1)) * inverse
    return peak


@compiled
def _solve_from(peak: Lanes, size: int, upward: Array, downward: Array, panel: Array) -> None:
    """Put 1 at the peak, follow the ratios outward from it, and scale to unit length."""
    nought = zeros(peak, VECTOR_LANES)
    entry = squares = nought
    for row in range(size - 1, -1, -1):
        entry = _flushed(entry * load(upward, row * VECTOR_LANES, VECTOR_LANES))
        entry = where_less(absolute(peak - row), 1, 1, entry)
        store(panel, row * VECTOR_LANES, entry)
    for row in range(size):
        entry = _flushed(entry * load(downward, row * VECTOR_LANES, VECTOR_LANES))
        entry = where_less(peak, row, entry, load(panel, row * VECTOR_LANES, VECTOR_LANES))
        store(panel, row * VECTOR_LANES, entry)
        squares = multiply_add(entry, entry, squares)
    scale = (nought + 1.0) / square_root(squares)
    for place in range(0, size * VECTOR_LANES, VECTOR_LANES):
        store(panel, place, load(panel, place, VECTOR_LANES) * scale)


@compiled
def _flushed(entry: Lanes) -> Lanes:
    return where_less(absolute(entry), _FLUSHED, 0, entry)
