"""Fitting a sum of outer products by alternating least squares, from several starts.

A list of factors keeps the terms' sizes in its last one, and unit columns in the others.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial, reduce

import numpy as np

from eckart.numerics.arrays import Array
from eckart.variants.descent import Descent, descend
from eckart.variants.multiway import Observed
from eckart.variants.subspaces import Subspaces, truncated
from eckart.variants.tensors import khatri_rao, multiplied, product, squared_norm

# The gain in a sweep, as a share of the loss, that ends a first guess, a trial, and the fit.
ROUGH_TOL = 1e-2
TRIAL_TOL = 1e-4
TOL = 1e-9
# A degenerate fit has no minimum to reach, so it ends at this.
DEGENERATE_TOL = 1e-6
TRIAL_SWEEPS = 200
MOST_SWEEPS = 3000
MOST_STARTS = 8
# The core that stands in for the tensor keeps this many directions more than the rank.
SPARE = 2
# No other start is tried once the core's loss is under this many times what noise would leave.
NOISE_MARGIN = 3.0
# A loss under this share of the total is lost in the cancellation of its usual formula.
SMALL_LOSS = 1e-5
# Two terms whose cosine is under this mostly cancel each other.
OPPOSED_COSINE = -0.85
# Several do if their own sums of squares add up to this many times that of their sum.
CANCELLING_RATIO = 20.0


def best_fit(data: Observed, rank: int) -> tuple[Descent, int]:
    """The factors that fit the observed cells best, and the number of starts that were tried."""
    tensor, floor = data.values, 1e-29 * data.total
    ranks = {axis: min(size, rank + SPARE) for axis, size in enumerate(tensor.shape)}
    small = truncated(data.roughly_filled(), ranks)
    inside = squared_norm(small.core)
    on_core = partial(_sweep, small.core, inside)
    if data.missing is None:
        on_tensor, outside = partial(_sweep, tensor, data.total), max(data.total - inside, 0.0)
    else:
        on_tensor, outside = partial(_sweep_observed, tensor, 1.0 - data.missing), 0.0
    enough = NOISE_MARGIN * outside * _noise_ratio(tensor.shape, small.core.shape, rank)
    trials: list[Descent] = []
    for start in _starts(small.core, rank):
        if data.missing is None:
            trial = descend(on_core, start, TRIAL_TOL, floor, TRIAL_SWEEPS)
        else:
            rough = _expanded(descend(on_core, start, ROUGH_TOL, floor, TRIAL_SWEEPS), small)
            trial = descend(on_tensor, rough, TRIAL_TOL, floor, TRIAL_SWEEPS)
        trials = sorted([*trials, trial], key=lambda found: found.loss)
        best = trials[0]
        repeated = len(trials) > 1 and trials[1].loss <= best.loss * (1 + 1e-3)
        if repeated or best.loss <= enough + 1e-14 * data.total:
            break
    state = best.state
    if data.missing is None:
        state = _expanded(descend(on_core, state, TOL, floor + TOL * outside, MOST_SWEEPS), small)
    found = descend(on_tensor, state, DEGENERATE_TOL, floor, MOST_SWEEPS)
    if not found.converged or is_degenerate(found.state):
        return found._replace(converged=False), len(trials)
    return descend(on_tensor, found.state, TOL, floor, MOST_SWEEPS), len(trials)


def is_degenerate(factors: list[Array]) -> bool:
    """Whether large terms cancel each other."""
    products = reduce(np.multiply, (factor.T @ factor for factor in factors))
    sizes = np.sqrt(products.diagonal())
    real = sizes > 1e-6 * sizes.max()
    opposed = (products < OPPOSED_COSINE * np.outer(sizes, sizes))[np.ix_(real, real)].any()
    return bool(opposed or products.trace() > CANCELLING_RATIO * products.sum())


def to_tensor(factors: list[Array]) -> Array:
    shape = tuple(map(len, factors))
    cut = _middle(shape)
    return product(khatri_rao(factors[:cut]), khatri_rao(factors[cut:]).T).reshape(shape)


def unit_columns(matrix: Array) -> tuple[Array, Array]:
    """The columns at length 1, and their lengths."""
    lengths = np.sqrt(np.einsum("ir,ir->r", matrix, matrix))
    return matrix / (lengths + 1e-300), lengths


def _noise_ratio(shape: tuple[int, ...], core: tuple[int, ...], rank: int) -> float:
    """The degrees of freedom that the model leaves in the core, over those outside the core."""
    inside = math.prod(core) - rank * (sum(core) - len(core) + 1)
    turns = sum(kept * (size - kept) for size, kept in zip(shape, core, strict=True))
    outside = math.prod(shape) - math.prod(core) - turns
    return inside / outside if 0 < inside < outside else 0.0


def _expanded(found: Descent, small: Subspaces) -> list[Array]:
    return [small.factors[axis] @ factor for axis, factor in enumerate(found.state)]


def _starts(core: Array, rank: int) -> Iterator[list[Array]]:
    if sorted(core.shape)[-2] >= rank:
        with suppress(np.linalg.LinAlgError):
            yield _algebraic_start(core, rank)
    random = np.random.default_rng(0)
    for _ in range(MOST_STARTS):
        yield [unit_columns(random.standard_normal((size, rank)))[0] for size in core.shape]


def _algebraic_start(core: Array, rank: int) -> list[Array]:
    """Exact for a tensor of this rank: its slices all have the form A diag(c) Bᵀ, so one slice
    over another has the columns of A as eigenvectors (Sanchez and Kowalski).
    """
    axes = sorted(range(core.ndim), key=lambda axis: -core.shape[axis])
    cube = core.transpose(axes)[:rank, :rank]
    cells = cube.reshape(rank * rank, -1)
    mixtures = np.linalg.svd(cells, full_matrices=False)[0]
    first, second = mixtures.T[[0, min(1, mixtures.shape[1] - 1)]].reshape(2, rank, rank)
    values, vectors = np.linalg.eig(np.linalg.solve(first.T, second.T).T)
    # Noise can turn two real vectors into a complex pair, whose parts span the same plane.
    leading = np.where(values.imag < 0, vectors.imag, vectors.real)
    rests = np.linalg.solve(leading, cube.reshape(rank, -1)).reshape(cube.shape)
    found = [leading]
    for axis in range(1, core.ndim):
        lines = np.moveaxis(rests, axis, 1).reshape(rank, cube.shape[axis], -1)
        found.append(np.linalg.eigh(lines @ lines.mT)[1][..., -1].T)
    factors = [np.zeros((size, rank)) for size in core.shape]
    for axis, factor in zip(axes, found, strict=True):
        factors[axis][: len(factor)] = factor
    return factors


def _sweep(tensor: Array, total: float, factors: list[Array]) -> tuple[list[Array], float]:
    factors = list(factors)
    grams = [factor.T @ factor for factor in factors]
    for axis, overlaps in _contractions(tensor, factors):
        normal = reduce(np.multiply, grams[:axis] + grams[axis + 1 :])
        solved = np.linalg.solve(_guarded(normal), overlaps.T).T
        factors[axis] = solved if axis == tensor.ndim - 1 else unit_columns(solved)[0]
        grams[axis] = factors[axis].T @ factors[axis]
    loss = total - 2 * np.vdot(overlaps, solved) + np.vdot(normal, grams[-1])
    if loss < SMALL_LOSS * (total + grams[-1].trace()):
        fitted = to_tensor(factors)
        loss = squared_norm(np.subtract(fitted, tensor, out=fitted))
    return factors, float(loss)


def _sweep_observed(tensor: Array, seen: Array, factors: list[Array]) -> tuple[list[Array], float]:
    """As `_sweep`, but each line of a factor has normal equations of its own observed cells."""
    factors, rank = list(factors), factors[0].shape[1]
    left, right = np.triu_indices(rank)
    pairs = [factor[:, left] * factor[:, right] for factor in factors]
    both = zip(_contractions(tensor, factors), _contractions(seen, pairs), strict=True)
    for (axis, overlaps), (_, triangles) in both:
        normals = np.empty((len(overlaps), rank, rank))
        normals[:, left, right] = normals[:, right, left] = triangles
        solved = np.linalg.solve(_guarded(normals), overlaps[..., None])[..., 0]
        factors[axis] = solved if axis == tensor.ndim - 1 else unit_columns(solved)[0]
        pairs[axis] = factors[axis][:, left] * factors[axis][:, right]
    residuals = to_tensor(factors)
    residuals *= seen
    return factors, squared_norm(np.subtract(residuals, tensor, out=residuals))


def _guarded(normals: Array) -> Array:
    """Normal matrices with the least ridge that lets a term be redundant. They are changed."""
    diagonals = np.einsum("...ii->...i", normals)
    diagonals *= 1 + 1e-14
    diagonals += 1e-200
    return normals


def _contractions(tensor: Array, factors: list[Array]) -> Iterator[tuple[int, Array]]:
    """For each axis, (size, rank) the tensor summed against the factors of all the others.

    Each uses the factors as they then stand, and two passes over the tensor serve them all.
    """
    cut, rank_axis = _middle(tensor.shape), tensor.ndim
    matrix = tensor.reshape(math.prod(tensor.shape[:cut]), -1)
    first, second = range(cut), range(cut, tensor.ndim)
    for own, others, lines in ((first, second, matrix), (second, first, matrix.T)):
        half = product(lines, khatri_rao([factors[axis] for axis in others]))
        half = half.reshape(*tensor.shape[own.start : own.stop], -1)
        for axis in own:
            operands = [item for a in own if a != axis for item in (factors[a], [a, rank_axis])]
            yield axis, np.einsum(half, [*own, rank_axis], *operands, [axis, rank_axis])


@cache
def _middle(shape: tuple[int, ...]) -> int:
    """Where to cut the axes in two, so that the tensor is as square a matrix as it can be."""
    return min(
        range(1, len(shape)), key=lambda cut: math.prod(shape[:cut]) + math.prod(shape[cut:])
    )


def core_consistency(data: Observed, factors: list[Array]) -> float:
    """Bro and Kiers's diagnostic: 100 if the best Tucker core for these factors is diagonal."""
    tensor = data.values
    if data.missing is not None:
        tensor = np.where(data.missing, to_tensor(factors), tensor)
    inverses, ideal = {}, []
    for axis, factor in enumerate(factors):
        # The pseudo-inverse but for a rotation, so that the core is never larger than the tensor.
        left, values, right = np.linalg.svd(factor, full_matrices=False)
        kept = max(np.count_nonzero(values > 1e-14 * values[0]), 1)
        inverses[axis] = left[:, :kept] / (values[:kept] + 1e-300)
        ideal.append(right[:kept])
    misfit = squared_norm(multiplied(tensor, inverses) - to_tensor(ideal))
    return 100 * (1 - misfit / factors[0].shape[1])
