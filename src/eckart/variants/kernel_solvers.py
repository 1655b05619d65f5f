"""The leading eigenvectors of a centred kernel matrix."""

from collections.abc import Callable
from functools import reduce
from operator import add
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from eckart.numerics.algebra import eigenpairs, orthonormal_rows
from eckart.numerics.arrays import EPS64, FLOAT32, FLOAT64, Array, slices
from eckart.numerics.lanczos import basis_size, lanczos
from eckart.numerics.memory import require_memory
from eckart.numerics.signs import signs
from eckart.numerics.threads import map_blocks, map_ranges
from eckart.solvers.problem import count_for_share
from eckart.variants.kernel_functions import Kernel

# A tile of this side stays in a core's own cache between its two uses.
TILE = 256
# The values in a strip of the kernel matrix that is made, used and dropped.
STRIP_VALUES = 2**16
# Eigenvalues this exact have vectors good to about 1e-8.
TOLERANCE = 1e-16
# Float32 resolves an eigenvalue that is at least this share of the matrix's magnitude.
RESOLVED_IN_FLOAT32 = 2e-5

Tiles: TypeAlias = Callable[[slice, slice], Array]
Count: TypeAlias = int | float | None


class Expansion(NamedTuple):
    """Components as sums over support points: scores = kernel(x, support) @ coefficients - bias.

    Attributes:
        values: (k,) the sum of squares of the training rows' scores on each.
        total: the same over all the directions of feature space.
    """

    values: Array
    total: float
    coefficients: Array
    bias: Array
    route: str
    converged: bool = True


class Triangle:
    """A symmetric matrix, held as the tiles on and below its diagonal."""

    def __init__(self, tiles: Tiles, size: int, threaded: bool, dtype: np.dtype[Any]) -> None:
        self.size = size
        bands = slices(0, size, TILE)
        places = [(rows, columns) for i, rows in enumerate(bands) for columns in bands[: i + 1]]
        # One allocation gets large pages, which the system maps far faster than many small ones.
        store = np.empty((len(places), min(size, TILE) ** 2), dtype)
        self.tiles = [
            (rows, columns, cells[: _length(rows) * _length(columns)].reshape(_length(rows), -1))
            for (rows, columns), cells in zip(places, store, strict=True)
        ]

        def fill(share: slice) -> Array:
            sums = np.zeros(size)
            for rows, columns, tile in self.tiles[share]:
                tile[:] = values = tiles(rows, columns)
                sums[rows] += values @ np.ones(tile.shape[1])
                if rows != columns:
                    sums[columns] += np.ones(len(tile)) @ values
            return sums

        self.means = np.sum(map_ranges(fill, len(places), TILE**2 * threaded), axis=0) / size
        self.diagonal = np.concatenate([t.diagonal() for r, c, t in self.tiles if r == c])
        check_kernel(self.means)
        self.trace = float((self.diagonal - self.means).sum())
        # The size of what centring subtracts, and so rounds with.
        self.magnitude = float(np.abs(self.diagonal).sum() + np.abs(self.means).sum())

    def expansion(self, values: Array, vectors: Array, route: str, converged: bool) -> Expansion:
        """The components that these eigenpairs of the centred matrix stand for."""
        vectors = centred_columns(vectors.T) * signs(vectors)
        coefficients = vectors / np.sqrt(np.where(values > 0, values, np.inf))
        bias, route = self.means @ coefficients, f"exact kernel matrix, {route}"
        return Expansion(values, self.trace, coefficients, bias, route, converged)

    def centred_product(self, vectors: Array) -> Array:
        columnwise = np.ascontiguousarray(centred_columns(vectors.T))
        rowwise = np.ascontiguousarray(columnwise.T)

        def multiply(share: slice) -> Array:
            # BLAS is a third slower on a transposed tile, so each side gets its own layout.
            above, below = np.zeros_like(rowwise), np.zeros_like(columnwise)
            for rows, columns, tile in self.tiles[share]:
                if rows != columns:
                    above[:, columns] += rowwise[:, rows] @ tile
                below[rows] += tile @ columnwise[columns]
            return below + above.T

        return centred_columns(reduce(add, map_ranges(multiply, len(self.tiles), TILE**2 // 4))).T

    def centred_matrix(self) -> Array:
        job = f"finding this many components of {self.size:,} rows"
        require_memory(40.0 * self.size**2, job, "ask for a small k, or pass landmarks=2000")
        matrix = np.empty((self.size, self.size))
        for rows, columns, tile in self.tiles:
            matrix[rows, columns], matrix[columns, rows] = tile, tile.T
        matrix -= self.means
        matrix -= (self.means - self.means.mean())[:, None]
        return matrix


def exact(
    tiles: Tiles, size: int, k: Count, threaded: bool = True, single: bool = False
) -> Expansion:
    """The expansion on all the rows. `tiles` gives any part of their kernel matrix.

    With `single`, float32's precision is enough, and its range holds the kernel's values.
    """
    require_memory(
        (40.0 if k is None else 4.4) * size**2,
        f"an exact kernel PCA of {size:,} rows" + (" with all components" if k is None else ""),
        "pass landmarks=2000, say, for a close approximation",
    )
    if single and isinstance(k, int) and size > 1000 + 8 * k:
        found = _in_float32(Triangle(tiles, size, threaded, FLOAT32), k)
        if found is not None:
            return found
    matrix = Triangle(tiles, size, threaded, FLOAT64)
    product, whole = matrix.centred_product, matrix.centred_matrix
    return matrix.expansion(*leading_pairs(product, whole, size, k, matrix.trace, matrix.magnitude))


def _in_float32(matrix: Triangle, k: int) -> Expansion | None:
    """Lanczos in float32, finished by Rayleigh-Ritz in float64; None if that is too coarse."""
    unit = matrix.magnitude
    if unit < 1e-20:
        return None
    size, product = matrix.size, matrix.centred_product
    ritz = lanczos(
        lambda rows: product(rows) / unit, size, k, 1e-9, FLOAT32, block=_block_size(size, k)
    )
    if not (ritz.converged and ritz.values[k - 1] > RESOLVED_IN_FLOAT32):
        return None
    basis = orthonormal_rows(ritz.vectors[:k])
    values, turn = eigenpairs(product(basis) @ basis.T, k)
    return matrix.expansion(values, turn @ basis, "block Lanczos in float32", True)


def tiles_of(kernel: Kernel, points: Array) -> Tiles:
    """The parts of the points' kernel matrix that `exact` asks for."""
    bands = {band.start: kernel.against(points[band]) for band in slices(0, len(points), TILE)}
    return lambda rows, columns: bands[columns.start](points[rows])


def map_strips(work: Callable[[Array], Array], rows: Array, width: int) -> Array:
    """`work` on strips of rows, each short enough to make `width` values a row, and joined."""
    step = max(STRIP_VALUES // max(width, 1), 1)
    return np.concatenate(map_blocks(lambda strip: work(rows[strip]), len(rows), step))


def leading_pairs(
    product: Callable[[Array], Array],
    whole: Callable[[], Array],
    size: int,
    k: Count,
    total: float,
    magnitude: float,
) -> tuple[Array, Array, str, bool]:
    """The eigenpairs that `k` asks for. `magnitude` is the size of what was rounded on the way."""
    count, unit = (k if isinstance(k, int) else size if k is None else 16), magnitude or 1.0
    while True:
        block = _block_size(size, count)
        if size < basis_size(count, block) + 100 or size < 8 * count:
            count = count if isinstance(k, int) else size
            (values, vectors), route, converged = eigenpairs(whole(), count), "LAPACK", True
        else:
            ritz = lanczos(lambda rows: product(rows) / unit, size, count, TOLERANCE, block=block)
            values, vectors, converged = ritz.values * unit, ritz.vectors, ritz.converged
            route = "block Lanczos"
        values = np.where(values > 16 * EPS64 * magnitude, values, 0.0)[:count]
        if isinstance(k, int):
            # There may be fewer directions than were asked for. The rest have no variance.
            lacking = (0, k - len(values))
            values, vectors = np.pad(values, lacking), np.pad(vectors[:k], (lacking, (0, 0)))
            return values, vectors, route, converged
        kept = int(np.count_nonzero(values))
        if k is not None and total > 0:
            reaching = count_for_share(values / total, k, FLOAT64)
            if reaching > kept == count < size:
                count *= 4
                continue
            kept = min(kept, reaching)
        return values[: kept or 1], vectors[: kept or 1], route, converged


def _block_size(size: int, count: int) -> int:
    """A narrow block needs fewer products in all, and a wide one fewer passes over the matrix."""
    return 16 if count > 16 else 8 if size > 500 else 4


def check_kernel(values: Array) -> None:
    if not np.isfinite(values).all():
        raise ValueError(
            "the kernel gave values that are not finite: pass scale=True, a smaller gamma, "
            "or a whole number as the degree"
        )


def centred_columns(columns: Array) -> Array:
    return columns - columns.mean(axis=0)


def _length(span: slice) -> int:
    return span.stop - span.start
