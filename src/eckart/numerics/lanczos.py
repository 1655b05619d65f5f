"""Block Lanczos with thick restarts, for a positive semi-definite operator. Vectors are rows."""

import math
from collections.abc import Callable
from functools import reduce
from operator import add
from typing import Any, NamedTuple

import numpy as np

from eckart.arrays import EPS64, FLOAT64, Array, epsilon
from eckart.numerics.algebra import eigenpairs
from eckart.numerics.rounding import eigensolver_error
from eckart.system.blas import single_threaded_blas
from eckart.system.threads import THREADED_VALUES, map_ranges


class Ritz(NamedTuple):
    """Approximate eigenpairs: those asked for, then a few spare ones that may be less exact.

    Attributes:
        errors: how far each value may lie from its eigenvalue.
        residuals: the norm of operator @ vector - value * vector, for each pair.
        next_value: an upper estimate of the largest eigenvalue that was not found.
        angles: the sine of each vector's error, where `errors` has only the square of that.
    """

    values: Array
    vectors: Array
    errors: Array
    residuals: Array
    next_value: float = 0.0
    angles: Array | None = None
    products: int = 0
    converged: bool = True

    def scaled(self, factor: float) -> "Ritz":
        """The same for the operator times a factor."""
        names = "values", "errors", "residuals", "next_value"
        return self._replace(**{name: getattr(self, name) * factor for name in names})


def ritz_errors(values: Array, residuals: Array, next_value: float) -> Array:
    """A Ritz value errs by its residual at most, and by its square over any gap below it."""
    gaps = values - next_value
    return residuals * (2 * residuals / np.maximum(gaps, 2 * residuals + np.finfo(float).tiny))


def ritz_angles(values: Array, residuals: Array, next_value: float) -> Array:
    """A Ritz vector leans out of its subspace by its residual over the gap (Davis and Kahan)."""
    return residuals / np.maximum(values - next_value, residuals + np.finfo(float).tiny)


def spare_count(count: int) -> int:
    """The extra vectors that open a gap below the wanted ones."""
    return max(8, count // 4)


def basis_size(count: int, block: int = 16) -> int:
    """The most vectors that are held at once. The operator must be larger than this."""
    return count + spare_count(count) + block + max(10 * block, count)


def lanczos(
    product: Callable[[Array], Array],
    size: int,
    count: int,
    tol: float,
    dtype: np.dtype[Any] = FLOAT64,
    *,
    block: int = 16,
    budget: float = 20_000,
    rival: float = np.inf,
    shift_norm: float = 0.0,
) -> Ritz:
    """The `count` leading eigenpairs of the operator that `product` applies to each row.

    Args:
        product: maps (block, size) rows of `dtype`. Its norm should be within 1e±15.
        tol: the relative error at which an eigenvalue has converged.
        budget: the most vectors to multiply before giving up.
        rival: another method's cost in such products. It stops once that looks cheaper.
        shift_norm: the norm of what `product` adds and subtracts again, which adds rounding.
    """
    while True:
        with single_threaded_blas():
            iteration = _KrylovBasis(product, size, count, dtype, block, shift_norm)
            ritz, may_miss = iteration.run(tol, budget, rival)
        if not may_miss or size < len(ritz.values) + 8 * block:
            return ritz
        block *= 2


class _Progress(NamedTuple):
    """Where an iteration stands.

    Attributes:
        cluster: where the first cluster as large as a block starts.
        distance: the largest ratio of an error to its goal.
    """

    residuals: Array
    errors: Array
    next_value: float
    cluster: int
    distance: float


class _KrylovBasis:
    """An orthonormal basis, and the operator's projection on it."""

    def __init__(
        self,
        product: Callable[[Array], Array],
        size: int,
        count: int,
        dtype: np.dtype[Any],
        block: int,
        shift_norm: float,
    ) -> None:
        self.product, self.count, self.block, self.shift_norm = product, count, block, shift_norm
        self.returned = count + spare_count(count)
        self.capacity = min(basis_size(count, block), size - block)
        self.random, self.identity = np.random.default_rng(0), np.eye(block)
        self.basis = np.empty((self.capacity + block, size), dtype)
        self.projection = np.zeros((self.capacity, self.capacity))
        self.filled = self.coupled = self.products = 0
        # For each wanted pair, the wanted ones within a block of it.
        self.windows = np.minimum(np.arange(count)[:, None] + np.arange(block), count - 1)
        self.basis[:block] = self._next_block(self._random_rows(block))[0]

    def run(self, tol: float, budget: float, rival: float) -> tuple[Ritz, bool]:
        """The result, and whether a wider block might find eigenvalues that this one cannot."""
        self.tol, due, last_check = tol, self.returned + self.block, (0, np.inf)
        while True:
            leftover = self._step()
            self.products = products = self.products + self.block
            full = self.filled + self.block > self.capacity
            if products < due and not full:
                continue
            projection = self.projection[: self.filled, : self.filled]
            wanted = min(self.returned + self.block, self.filled)
            values, rotation = eigenpairs(projection, wanted, self.basis.size)
            values = np.maximum(values, 0)
            newest = rotation[: self.returned, -self.block :]
            residuals = np.sqrt(np.abs((newest @ leftover * newest).sum(axis=1)))
            progress = self._progress(values, residuals)
            left = _products_left(last_check, products, progress.distance)
            give_up = _should_give_up(products, left, rival)
            if progress.distance <= 1 or products >= budget or give_up:
                return self._finish(values, rotation, progress)
            # A check costs about as much as a step.
            steps = 2 if left == np.inf else min(max(int(left / self.block / 2), 1), 6)
            due = products + self.block * steps
            last_check = products, progress.distance
            if full:
                self._restart(values, rotation)

    def _noise(self, largest: float) -> float:
        """Measured on many spectra, rounding moves a vector's image by up to three times this."""
        return epsilon(self.basis.dtype) * (largest * (largest + self.shift_norm)) ** 0.5

    def _progress(self, values: Array, residuals: Array) -> _Progress:
        kept, noise = values[: self.returned], self._noise(values[0])
        next_value = float((kept + residuals)[self.count :].min())
        errors = ritz_errors(kept, residuals, next_value)
        attainable = ritz_errors(kept, np.full_like(kept, noise), next_value)
        goals = np.maximum(self.tol / 2 * kept, attainable)
        # A block finds no more members of a tight cluster than it has vectors. So where that many
        # values tie, the gap below them may be false, and each is an average over the cluster.
        near_residual = residuals[self.windows].max(axis=1)
        spans = values[: self.count] - values[self.block - 1 :][: self.count]
        clustered = np.flatnonzero(spans <= 8 * (near_residual + noise))
        cluster = int(clustered[0]) if clustered.size else self.returned
        if clustered.size:
            dilution = (self.basis.shape[1] / self.block) ** 0.5
            errors[cluster:] = np.maximum(errors[cluster:], dilution * near_residual[cluster])
            goals[cluster:] = np.maximum(goals[cluster:], dilution * noise)
        distance = float((errors / (goals + 1e-300))[: self.count].max())
        return _Progress(residuals, errors, next_value, cluster, distance)

    def _finish(self, values: Array, rotation: Array, progress: _Progress) -> tuple[Ritz, bool]:
        residuals, errors, next_value, cluster, distance = progress
        kept, noise, size = values[: self.returned], self._noise(values[0]), self.basis.shape[1]
        rounding = 8 * np.sqrt(kept * (values[0] + self.shift_norm)) + (16 + size**0.5) * kept
        errors = errors + epsilon(self.basis.dtype) * rounding + 2 * noise
        errors += eigensolver_error(values[0], self.filled)
        may_miss = False
        if cluster < self.count:
            # Unseen members of the cluster would push every later value down the list.
            below = kept[cluster] - kept[cluster:]
            last = self.count - 1
            may_miss = below[last - cluster] > max(self.tol / 2 * kept[last], 2 * errors[last])
            next_value = kept[cluster] + errors[cluster]
            errors[cluster:] += below
        vectors, converged = self._combined(rotation[: self.returned]), distance <= 1
        residuals = np.hypot(residuals, 3 * noise)
        next_value += 4 * noise
        angles = ritz_angles(kept, residuals, next_value)
        ritz = Ritz(kept, vectors, errors, residuals, next_value, angles, self.products)
        return ritz._replace(converged=converged and not may_miss), converged and may_miss

    def _step(self) -> Array:
        """Add a block to the basis, and return the Gram matrix of what its image leaves."""
        new = slice(self.filled, self.filled + self.block)
        image = np.array(self.product(self.basis[new]), self.basis.dtype, order="C")
        self.filled = new.stop
        near = slice(self.coupled, self.filled)
        overlaps = _remove(image, self.basis[near])
        self.projection[new, near], self.projection[near, new] = overlaps, overlaps.T
        self.projection[new, new] = (overlaps[:, -self.block :] + self.projection[new, new]) / 2
        self.coupled = new.start
        self.basis[self.filled : self.filled + self.block], leftover = self._next_block(image)
        return leftover

    def _next_block(self, rows: Array) -> tuple[Array, Array]:
        """Orthonormal rows, at right angles to the basis, that span `rows`; their Gram matrix."""
        gram = given = _gram(rows)
        for attempt in range(12):
            excess = gram - self.identity
            if attempt and np.vdot(excess, excess) < epsilon(rows.dtype):
                # This near orthonormal, one step of Newton's is as good as a factorisation.
                return (self.identity - excess / 2).astype(rows.dtype) @ rows, given
            squares, directions = np.linalg.eigh(gram)
            if attempt and squares[0] > 0.25:
                break
            lengths = np.sqrt(np.maximum(squares, EPS64 * squares[-1] + 1e-60))
            rows = (directions.T / lengths[:, None]).astype(rows.dtype) @ rows
            if attempt > 2:
                # The basis holds an invariant subspace, so the search goes on at random.
                lost = squares < 1e-4
                rows[lost] = self._random_rows(int(lost.sum()))
            if self.filled:
                _remove(rows, self.basis[: self.filled])
            gram = _gram(rows)
        return (directions.T / np.sqrt(squares)[:, None]).astype(rows.dtype) @ rows, given

    def _restart(self, values: Array, rotation: Array) -> None:
        """Keep the best Ritz vectors, and go on from the block that was next."""
        kept = min(self.returned + self.block, self.capacity - self.block)
        self.basis[:kept] = self._combined(rotation[:kept])
        self.basis[kept : kept + self.block] = self.basis[self.filled : self.filled + self.block]
        self.projection[:] = 0
        self.projection[:kept, :kept] = np.diag(values[:kept])
        self.filled, self.coupled = kept, 0

    def _combined(self, coefficients: Array) -> Array:
        basis, coefficients = self.basis[: self.filled], coefficients.astype(self.basis.dtype)
        return np.hstack(_by_columns(lambda part: coefficients @ basis[:, part], basis))

    def _random_rows(self, count: int) -> Array:
        size = self.basis.shape[1]
        return self.random.standard_normal((count, size), self.basis.dtype) / size**0.5


def _products_left(last_check: tuple[int, float], products: int, distance: float) -> float:
    """How many more products convergence takes at its present pace; infinity if it has none."""
    earlier, earlier_distance = last_check
    if not 0 < distance < earlier_distance < np.inf:
        return np.inf
    return math.log(distance) / math.log(earlier_distance / distance) * (products - earlier)


def _should_give_up(products: int, left: float, rival: float) -> bool:
    """Whether the rival looks cheaper. Convergence speeds up, so `left` is usually too high."""
    hopeless, nearly_done = 5 * rival < left < np.inf, left < 1.5 * rival
    return hopeless or products >= (2 if nearly_done else 1) * rival


def _gram(rows: Array) -> Array:
    wide = rows.astype(FLOAT64, copy=False)
    return wide @ wide.T


def _remove(rows: Array, basis: Array) -> Array:
    """Subtract the rows' projection on the basis, in place, and return its coefficients."""
    if basis.size < THREADED_VALUES:
        overlaps = rows @ basis.T
        rows -= overlaps @ basis
        return overlaps
    overlaps = reduce(add, _by_columns(lambda part: rows[:, part] @ basis[:, part].T, basis))

    def subtract(part: slice) -> None:
        rows[:, part] -= overlaps @ basis[:, part]

    _by_columns(subtract, basis)
    return overlaps


def _by_columns(work: Callable[[slice], Any], basis: Array) -> list[Any]:
    return map_ranges(work, basis.shape[1], len(basis) // 4)
