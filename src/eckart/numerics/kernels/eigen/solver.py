"""Runs the eigensolver's kernels: reduce to a tridiagonal matrix, solve that, and carry back."""

import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from eckart.arrays import FLOAT64, Array, slices
from eckart.numerics.kernels.eigen import DISMISSED, SHARED_ROWS
from eckart.numerics.kernels.processor import SIDE, VALUE_LANES, VECTOR_LANES
from eckart.numerics.kernels.runtime import aligned_zeros, run_kernel
from eckart.system.blas import single_threaded_blas
from eckart.system.threads import map_threads

# A thread repays its waking with so many products. A kernel cannot be interrupted, so a call takes
# at most about the second number.
_LEAST_PRODUCTS, _MOST_PRODUCTS = 2**23, 2**33
# For each row, an eigenvalue and its vector take as long as this many products.
_SOLVING = 330
_PAUSE_SECONDS = 2e-4
# In the unit of the reduction, which squares them.
_LARGEST_ENTRY = 1e100
# Vectors overlap by a rounding over the relative gap between their eigenvalues. Those within NEAR
# are straightened, which squares the overlap; for those within TIED, that would not be enough.
NEAR, TIED = 1e-2, 1e-8
# Up to this size, NumPy's dense solver costs little more than SciPy's, and saves importing it.
_DENSE_TIES = 100


def leading_eigenpairs(matrix: Array, count: int | Callable[[Array], int]) -> tuple[Array, Array]:
    """As `algebra.eigenpairs`, with exactly `count` pairs."""
    size = len(matrix)
    with single_threaded_blas() as threads:
        unit, tiles, found = _reduce_in_range(matrix, min(threads, 1 + size // SHARED_ROWS))
        tridiagonal = _Tridiagonal(found, size, size if callable(count) else count, threads)
        if callable(count):
            rule, count = count, min(size, VALUE_LANES)
            while (wanted := min(size, rule(tridiagonal.values(count) * unit))) > count:
                count = min(size, max(wanted, count * 3 // 2, count + threads * VALUE_LANES))
            count = wanted
        values = tridiagonal.values(min(count, size)) * unit
        panels, near = tridiagonal.vectors(len(values))
        vectors = np.empty((len(values), size))

        def carry_back(run: slice) -> None:
            work = aligned_zeros(panels.shape[1:], FLOAT64)
            rows = vectors[run.start * VECTOR_LANES : run.stop * VECTOR_LANES]
            arguments = tiles, found, panels, run.start, near[run], work, rows
            run_kernel("eigen.carry_back", *arguments)

        map_threads(carry_back, _runs(0, len(near), threads, size * size * VECTOR_LANES))
    return values, vectors


def _reduce_in_range(matrix: Array, threads: int) -> tuple[float, Array, Array]:
    """A unit in which no square overflows, and the reduction of the matrix in that unit."""
    # A semi-definite matrix has its largest entry on its diagonal, which saves a pass.
    for entries in matrix.diagonal(), matrix:
        unit = float(np.abs(entries).max()) or sys.float_info.min
        tiles, found = _reduce(matrix, unit, threads)
        if np.abs(found).max() < _LARGEST_ENTRY:
            return unit, tiles, found
    raise np.linalg.LinAlgError("the matrix holds a NaN or an infinity")


def _reduce(matrix: Array, unit: float, threads: int) -> tuple[Array, Array]:
    """The reflectors, and what `reduction.reduce_bands` finds for each row."""
    matrix = matrix.T if matrix.flags.f_contiguous else matrix
    if matrix.dtype != FLOAT64 or matrix.strides[1] != matrix.itemsize:
        matrix = np.ascontiguousarray(matrix, FLOAT64)
    bands = -(-len(matrix) // SIDE)
    height = bands * SIDE
    tiles = aligned_zeros((height * (height + SIDE) // 2,), FLOAT64)
    pairs, u = aligned_zeros((2 * SIDE * height,), FLOAT64), aligned_zeros((height,), FLOAT64)
    images, found = aligned_zeros((threads, height), FLOAT64), np.zeros((height, SIDE + 2))
    while bands:
        top = max(0, bands - 1 - _MOST_PRODUCTS // (bands**2 * SIDE**3))
        board = aligned_zeros((threads, 16), np.int64)
        job = matrix, np.array([unit]), tiles, pairs, u, images, found, top, bands, board
        map_threads(_work_in_team, [job] * threads)
        bands = top
    return tiles, found


def _work_in_team(job: tuple[Any, ...]) -> None:
    run_kernel("eigen.reduce_bands", *job)
    # A follower leaves when the leader seems to be waiting for a core, and tries again later.
    while job[-1][0, 0] != DISMISSED:
        time.sleep(_PAUSE_SECONDS)
        run_kernel("eigen.reduce_bands", *job)


class _Tridiagonal:
    """A tridiagonal matrix, of which up to `most` leading eigenpairs are found on demand."""

    def __init__(self, found: Array, size: int, most: int, threads: int) -> None:
        diagonal, beside = found[:size, SIDE], found[1:size, SIDE + 1]
        self.norm = float(np.abs(diagonal).max() + 2 * np.abs(beside).max())
        divisor = self.norm or 1.0
        self.diagonal, self.beside = diagonal / divisor, np.append(beside / divisor, 0.0)
        self.size, self.threads, self.groups = size, threads, 0
        self.factors, self.shift = np.empty((3, size)), np.empty(1)
        run_kernel("eigen.factor", self.diagonal, self.beside, self.factors, self.shift)
        self.shifted = np.empty(size + VALUE_LANES)
        panels = -(-min(most, size) // VECTOR_LANES)
        self.panels = aligned_zeros((panels, len(found) * VECTOR_LANES), FLOAT64)

    def values(self, count: int) -> Array:
        def solve(run: slice) -> None:
            first, stop = run.start * VALUE_LANES, run.stop * VALUE_LANES
            scratch = aligned_zeros((2, self.panels.shape[1]), FLOAT64)
            panels = self.panels[first // VECTOR_LANES : stop // VECTOR_LANES]
            values = self.shifted[first:stop]
            run_kernel("eigen.solve", self.factors, first, values, scratch, panels)

        if (groups := -(-count // VALUE_LANES)) > self.groups:
            products = _SOLVING * self.size * VALUE_LANES
            map_threads(solve, _runs(self.groups, groups, self.threads, products))
            self.groups = groups
        return (self.shifted[:count] - self.shift) * self.norm

    def vectors(self, count: int) -> tuple[Array, Array]:
        """Panels of the vectors, and for each panel the range of vectors that are near its own."""
        starts = np.arange(0, count, VECTOR_LANES, dtype=np.int64)
        stops = np.minimum(starts + VECTOR_LANES, count)
        columns = self.panels.reshape(-1, self.panels.shape[1] // VECTOR_LANES, VECTOR_LANES)
        columns[count // VECTOR_LANES : len(starts), :, count % VECTOR_LANES :] = 0
        # A tie spoils a vector even when the other value is not wanted, so one more is watched.
        watched = self.shifted[: len(self.values(min(count + 1, self.size)))]
        if (watched[1:] < (1 - TIED) * watched[:-1]).all():
            bounds = np.array([watched[starts] * (1 + NEAR), watched[stops - 1] * (1 - NEAR)]).T
            return self.panels, np.searchsorted(-watched[:count], -bounds).astype(np.int64)
        vectors = self._vectors_by_lapack()
        for panel, start, stop in zip(columns, starts, stops, strict=False):
            panel[: self.size, : stop - start] = vectors[:, start:stop]
        return self.panels, np.array([starts, stops]).T

    def _vectors_by_lapack(self) -> Array:
        if self.size <= _DENSE_TIES:
            lower = np.diag(self.diagonal) + np.diag(self.beside[:-1], -1)
            return np.linalg.eigh(lower)[1][:, ::-1]
        from scipy.linalg import eigh_tridiagonal

        # SciPy's own BLAS may have been loaded only now, after the caller's hold began.
        with single_threaded_blas():
            ascending = eigh_tridiagonal(self.diagonal, self.beside[:-1], lapack_driver="stevd")[1]
        return ascending[:, ::-1]


def _runs(start: int, stop: int, threads: int, products: int) -> list[slice]:
    """Items of so many products each, in about equal runs for the threads."""
    total = (stop - start) * products
    count = max(1, min(threads, total // _LEAST_PRODUCTS)) * (1 + total // _MOST_PRODUCTS)
    return slices(start, stop, max(1, -(-(stop - start) // count)))
