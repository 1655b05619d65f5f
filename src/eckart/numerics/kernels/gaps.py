"""The small systems of rows with missing cells, which LAPACK takes longer to enter than to solve.

A `system` holds a triangle, packed by rows, and then a last row of k. Each of its entries is one
vector, with a row of data in each lane.
"""

from eckart.arrays import Array
from eckart.numerics.kernels.export import compiled, exported
from eckart.numerics.kernels.vectors import (
    Lanes,
    add_multiples,
    convert,
    item,
    lanes_of,
    load,
    load_first,
    multiply_add,
    registers,
    square_root,
    store,
    transpose,
    zeros,
)


@exported("f8:2 u1:2 f8:1 f8:2 f8:2 f8:2 u4:1 f8:2 f8:2 f8:2")
def fill(
    rows: Array,
    missing: Array,
    weights: Array,
    model: Array,
    terms: Array,
    system: Array,
    cells: Array,
    workspace: Array,
    of_cells: Array,
    of_factors: Array,
) -> None:
    """`Posterior.fill`, which adds to the lower triangles of the sums that are not empty.

    `model` holds the k rows of loadings, the noise and the mean. `terms[:, j]` is what column j
    adds to the packed precision, and then to the evidence for each unit of its value. `cells` and
    the 2k + lanes rows of `workspace` are work space. Their columns, and those of `of_cells`, are
    padded with zeros by a vector or more.
    """
    lanes, k = lanes_of(rows), len(model) - 2
    gathered, roots, block = workspace[:k], workspace[k : 2 * k], workspace[2 * k :]
    for group in range((len(rows) + lanes - 1) // lanes):
        top = group * lanes
        _add_up(rows[top : top + lanes], missing[top:], model[k + 1], terms, system, k)
        _factorise(system, k)
        _invert(system, k)
        for i in range(top, min(top + lanes, len(rows))):
            own = system[:, i - top]
            count = _list_cells(missing[i], cells, lanes)
            _expect(own, model, cells[:count], gathered, rows[i])
            if len(of_cells):
                _multiply(own, gathered, count, roots)
                _add_cells(roots, cells, count, model[k], weights[i], block, of_cells)
            for a in range(len(of_factors)):
                for b in range(a + 1):
                    for c in range(a, k):
                        of_factors[a, b] += weights[i] * own[_place(c, a)] * own[_place(c, b)]


@compiled
def _place(a: int, b: int) -> int:
    return (a * (a + 1) >> 1) + b


@compiled
def _entry(system: Array, a: int, b: int) -> Lanes:
    return load(system, (_place(a, b), 0), lanes_of(system))


@compiled
def _add_up(rows: Array, missing: Array, mean: Array, terms: Array, system: Array, k: int) -> None:
    """Sum the terms of the observed cells."""
    lanes, p = lanes_of(rows), rows.shape[1]
    zero = zeros(rows, lanes)
    values, observed = registers(zero, lanes), registers(zero, lanes)
    for term in range(len(terms)):
        store(system, (term, 0), zero)
    for panel in range((p + lanes - 1) // lanes):
        left = panel * lanes
        for i in range(lanes):
            place = min(i, len(rows) - 1), left
            observed[i] = zero + 1.0 - convert(load_first(missing, place, lanes, p - left), rows)
            centred = load_first(rows, place, lanes, p - left) - load(mean, left, lanes)
            values[i] = centred * observed[i]
        transpose(observed)
        transpose(values)
        _add_terms(observed, terms, left, system, 0, _place(k, 0))
        _add_terms(values, terms, left, system, _place(k, 0), len(terms))


@compiled
def _add_terms(cells: Lanes, terms: Array, left: int, system: Array, start: int, stop: int) -> None:
    lanes = lanes_of(terms)
    for term in range(start, stop):
        total = load(system, (term, 0), lanes)
        for j in range(lanes):
            total = multiply_add(item(terms, (term, left + j)), cells[j], total)
        store(system, (term, 0), total)


@compiled
def _factorise(system: Array, k: int) -> None:
    """Cholesky's L of 1 + the triangle, with reciprocals on its diagonal, and L⁻¹ evidence."""
    one = zeros(system, lanes_of(system)) + 1.0
    for b in range(k):
        for a in range(b, k + 1):
            rest = _entry(system, a, b)
            for c in range(b):
                rest = rest - _entry(system, a, c) * _entry(system, b, c)
            rest = one / square_root(rest + one) if a == b else rest * _entry(system, b, b)
            store(system, (_place(a, b), 0), rest)


@compiled
def _invert(system: Array, k: int) -> None:
    """From L to its inverse R, and from the last row to the scores: Rᵀ times it."""
    zero = zeros(system, lanes_of(system))
    for a in range(k + 1):
        factor = zero - _entry(system, a, a) if a < k else zero + 1.0
        for b in range(a):
            total = zero
            for c in range(b, a):
                total = multiply_add(_entry(system, a, c), _entry(system, c, b), total)
            store(system, (_place(a, b), 0), total * factor)


@compiled
def _list_cells(missing: Array, cells: Array, lanes: int) -> int:
    """List and count the missing cells. Spare columns follow, to fill the last vector."""
    count = 0
    for j in range(len(missing)):
        # Without a branch, which the processor could not predict.
        cells[count] = j
        count += item(missing, j)
    for j in range(lanes):
        cells[count + j] = len(missing) + j
    return count


@compiled
def _expect(own: Array, model: Array, cells: Array, gathered: Array, row: Array) -> None:
    """Fill the cells of one row, and gather their loadings."""
    k = len(gathered)
    for c in range(len(cells)):
        j = item(cells, c)
        value = item(model, (k + 1, j))
        for a in range(k):
            loading = item(model, (a, j))
            gathered[a, c] = loading
            value += own[_place(k, a)] * loading
        row[j] = value


@compiled
def _multiply(own: Array, gathered: Array, count: int, roots: Array) -> None:
    """roots = R @ gathered, in the first `count` columns."""
    lanes = lanes_of(roots)
    for panel in range((count + lanes - 1) // lanes):
        for a in range(len(roots)):
            total = zeros(roots, lanes)
            for b in range(a + 1):
                values = load(gathered, (b, panel * lanes), lanes)
                total = multiply_add(own[_place(a, b)], values, total)
            store(roots, (a, panel * lanes), total)


@compiled
def _add_cells(
    roots: Array,
    cells: Array,
    count: int,
    noise: Array,
    weight: float,
    block: Array,
    total: Array,
) -> None:
    """Add weight * (rootsᵀroots + diag(noise)) where the cells' rows and columns meet."""
    lanes = lanes_of(roots)
    tile = registers(zeros(roots, lanes), lanes)
    for down in range((count + lanes - 1) // lanes):
        top = down * lanes
        for across in range(down + 1):
            left = across * lanes
            for i in range(lanes):
                tile[i] = zeros(roots, lanes)
            for a in range(len(roots)):
                add_multiples(tile, lanes, load(roots, (a, left), lanes), roots, (a, top), 1)
            for i in range(lanes):
                store(block, (i, 0), tile[i] * weight)
            for i in range(min(lanes, count - top)):
                line = total[item(cells, top + i)]
                for j in range(lanes):
                    line[item(cells, left + j)] += item(block, (i, j))
    for c in range(count):
        j = item(cells, c)
        total[j, j] += weight * item(noise, j)
