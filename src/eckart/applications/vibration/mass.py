"""The mass matrix of a simulation: its checks, and its products with snapshots."""

from typing import Any

import numpy as np

from eckart.arrays import FLOAT64, SHARED_CACHE_VALUES, Array, slices
from eckart.device_arrays import fetched
from eckart.system.threads import map_ranges, product

BAND_ROWS = 96


def centred(values: Array, mean: Array, mass: Any) -> Array:
    """A float64 copy less the mean: column-major if a sparse mass is to multiply it."""
    n, p = values.shape
    if isinstance(mass, np.ndarray) or p <= n:
        rows = np.empty((n, p))
        map_ranges(lambda share: np.subtract(values[share], mean, out=rows[share]), n, p)
        return rows
    turned = np.empty((p, n))
    map_ranges(lambda own: np.subtract(values.T[own], mean[own, None], out=turned[own]), p, n)
    return turned.T


def inner_products(mass: Any, rows: Array) -> Array:
    """rows @ M @ rows.T, for wide rows. Only a triangle is computed, a band at a time."""
    n, p = rows.shape

    def over(share: slice) -> Array:
        gram = np.zeros((n, n))
        # The product with the mass is taken a part at a time, and used while it is in cache.
        for run in slices(share.start, share.stop, max(SHARED_CACHE_VALUES // n, 2 * n)):
            weighted = (mass if run == slice(0, p) else mass[run]) @ rows.T
            for band in slices(0, n, BAND_ROWS):
                gram[band, : band.stop] += rows[band, run] @ weighted[:, : band.stop]
        return gram

    gram: Array = np.sum(map_ranges(over, p, n), axis=0)
    return np.where(np.tri(n, dtype=bool), gram, gram.T)


def times_mass(mass: Any, rows: Array) -> Array:
    """rows @ M."""
    if isinstance(mass, np.ndarray):
        return rows * mass if mass.ndim == 1 else product(rows, mass)
    result = np.empty(rows.shape)

    def fill(share: slice) -> None:
        # SciPy would transpose several rows, which takes longer than their products.
        for i in range(share.start, share.stop):
            result[i] = mass @ rows[i]

    map_ranges(fill, *rows.shape)
    return result


def checked_mass(mass: Any, p: int) -> tuple[Any, Array]:
    """The mass as a float64 vector, array or CSR array; and its diagonal."""
    if hasattr(mass, "tocsr"):
        from eckart.numerics.sparse_indices import canonical_csr

        mass = canonical_csr(mass, FLOAT64)
        entries = mass.data
    else:
        entries = mass = np.asarray(fetched(mass), FLOAT64)
    if mass.shape not in ((p,), (p, p)):
        raise ValueError(
            f"the mass has shape {mass.shape}, and each snapshot (row) has {p} degrees of freedom: "
            f"give {p} masses, repeating a particle's for each coordinate, or a {p} x {p} matrix"
        )
    largest = abs(entries).max(initial=0)
    diagonal = mass if mass.ndim == 1 else mass.diagonal()
    if not 0 < largest < np.inf or diagonal.min() < 0:
        raise ValueError("masses must be finite, none negative and not all zero: correct them")
    if np.count_nonzero(entries != 0) == np.count_nonzero(diagonal != 0):
        return diagonal, diagonal
    if not diagonal.all() and (abs(mass) @ (diagonal == 0)).any():
        raise not_definite()
    if _is_symmetric(mass):
        return mass, diagonal
    if abs(mass - mass.T).max() > 1e-6 * largest:
        raise ValueError("the mass matrix is not symmetric: pass all of it, not one triangle")
    return (mass + mass.T) / 2, diagonal


def _is_symmetric(mass: Any) -> bool:
    """To the last bit. A sparse matrix is then stored alike by rows and by columns."""
    if isinstance(mass, np.ndarray):
        return np.array_equal(mass, mass.T)
    turned = mass.tocsc()
    return np.array_equal(mass.indices, turned.indices) and np.array_equal(mass.data, turned.data)


def not_definite() -> ValueError:
    return ValueError("the mass matrix is not positive definite: check how it was assembled")
