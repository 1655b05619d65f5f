"""A matrix of a kernel's values, or of distances: held as tiles, or made a strip at a time."""

import math
from collections.abc import Callable
from functools import reduce
from operator import add
from typing import Any, TypeAlias

import numpy as np

from eckart.arrays import Array, slices
from eckart.messages import argument
from eckart.system.memory import require_memory
from eckart.system.threads import map_blocks, map_ranges
from eckart.variants.kernel.eigenpairs import Symmetric

# BLAS multiplies a tile of up to this side by 16 vectors without first packing it.
TILE = 240
# So many tiles are multiplied in one call, since threads that call more often queue for the GIL.
RUN = 6
# The values in a strip of the kernel matrix that is made, used and dropped.
STRIP_VALUES = 2**16

# For some columns, the map from some rows to their part of the matrix.
Tiles: TypeAlias = Callable[[slice], Callable[[slice], Array]]


class Triangle:
    """A symmetric matrix, held as the square tiles on and below its diagonal. Zeros pad the last.

    With weights W, it stands for √W K √W, where K is centred on the weighted mean of its rows.

    Attributes:
        store: the tiles, row by row.
        means: each row's weighted mean. They are finite only if the whole matrix is.
        magnitude: the size of what centring subtracts, and so rounds with.
    """

    def __init__(
        self,
        tiles: Tiles,
        size: int,
        threaded: bool,
        dtype: np.dtype[Any],
        weights: Array | None = None,
    ) -> None:
        self.size, self.side = size, math.ceil(size / math.ceil(size / TILE))
        self.weights = counts = np.ones(size) if weights is None else weights
        self.roots, self.total = np.sqrt(counts), float(counts.sum())
        self.bands = bands = slices(0, size, self.side)
        places = [(i, j) for i in range(len(bands)) for j in range(i + 1)]
        # One allocation gets large pages, which the system maps far faster than many small ones.
        self.store = np.empty((len(places), self.side, self.side), dtype)
        self.rows = _tile_rows(self.store, len(bands))
        self.rows[-1][:, bands[-1].stop - bands[-1].start :] = 0
        self.rows[-1][-1] = 0
        self.runs = [(i, run) for i in range(len(bands)) for run in slices(0, i + 1, RUN)]
        against = [tiles(band) for band in bands]

        def fill(share: slice) -> Array:
            sums = np.zeros(size)
            for i, j in places[share]:
                height, width = (values := against[j](bands[i])).shape
                self.rows[i][j, :height, :width] = values
                sums[bands[i]] += values @ counts[bands[j]]
                if i != j:
                    sums[bands[j]] += counts[bands[i]] @ values
            return sums

        sums = map_ranges(fill, len(places), self.side**2) if threaded else [fill(slice(None))]
        self.means = reduce(add, sums) / self.total
        diagonal = np.concatenate([row[-1].diagonal() for row in self.rows])[:size]
        self.trace = float(counts @ (diagonal - self.means))
        self.magnitude = float(counts @ (np.abs(diagonal) + np.abs(self.means)))

    @property
    def centred(self) -> Symmetric:
        """The matrix less its row and column means."""
        product, whole = self.centred_product, self.centred_matrix
        return Symmetric(product, whole, self.size, self.trace, self.magnitude)

    def coefficients_of(self, vectors: Array) -> Array:
        """Vectors of the centred matrix as combinations of the rows, each of which sums to zero."""
        return vectors * self.roots - (vectors @ self.roots / self.total)[:, None] * self.weights

    def centred_product(self, vectors: Array) -> Array:
        """Each row of `vectors` times the doubly centred matrix, in their own precision."""
        count, size = vectors.shape
        padded = np.zeros((count, len(self.bands), self.side), vectors.dtype)
        padded.reshape(count, -1)[:, :size] = self.coefficients_of(vectors)
        # BLAS is a third slower on a transposed tile, so each side gets its own layout.
        rowwise, columnwise = padded.transpose(1, 0, 2), padded.transpose(1, 2, 0).copy()

        def multiply(share: slice) -> Array:
            above, below = np.zeros_like(rowwise), np.zeros_like(columnwise)
            for i, run in self.runs[share]:
                tiles = self.rows[i][run].astype(vectors.dtype, copy=False)
                below[i] += np.add.reduce(tiles @ columnwise[run])
                if run.start < i:
                    above[run.start : min(run.stop, i)] += rowwise[i] @ tiles[: i - run.start]
            above += below.mT
            return above

        images = reduce(add, map_ranges(multiply, len(self.runs), self.side**2))
        images = images.transpose(1, 0, 2).reshape(count, -1)[:, :size]
        return (images - (images @ self.weights / self.total)[:, None]) * self.roots

    def centred_matrix(self) -> Array:
        job = f"finding this many components of {self.size:,} rows"
        require_memory(40.0 * self.size**2, job, f"ask for a small count as {argument('k')}")
        return doubly_centred(untiled(self.store, self.size), self.weights)


def untiled(store: Array, size: int) -> Array:
    """The whole matrix that the tiles of a `Triangle` stand for."""
    side = store.shape[1]
    count = math.ceil(size / side)
    padded = np.empty((count, side) * 2)
    for i, row in enumerate(_tile_rows(store, count)):
        padded[i, :, : i + 1], padded[:i, :, i] = row.transpose(1, 0, 2), row[:i].mT
    return padded.reshape(count * side, -1)[:size, :size]


def doubly_centred(matrix: Array, weights: Array) -> Array:
    """Overwrite a symmetric matrix with √W K √W, where K is it less its weighted means."""
    total = weights.sum()
    means = np.einsum("ij,j", matrix, weights) / total
    matrix -= means
    matrix -= (means - means @ weights / total)[:, None]
    if (weights != 1).any():
        matrix *= np.sqrt(np.outer(weights, weights))
    return matrix


def _tile_rows(store: Array, count: int) -> list[Array]:
    return [store[i * (i + 1) // 2 :][: i + 1] for i in range(count)]


def map_strips(work: Callable[[Array], Array], rows: Array, width: int) -> Array:
    """`work` on strips of rows, each short enough to make `width` values a row, and joined."""
    step = max(STRIP_VALUES // max(width, 1), 1)
    return np.concatenate(map_blocks(lambda strip: work(rows[strip]), len(rows), step))


def check_kernel(values: Array) -> None:
    if not np.isfinite(values).all():
        raise ValueError(
            f"the kernel gave values that are not finite: pass {argument('scale', True)}, "
            f"a smaller {argument('gamma')}, or a whole number as the degree"
        )


def centred_rows(rows: Array) -> Array:
    return rows - np.add.reduce(rows, axis=1, keepdims=True) / rows.shape[1]
