"""The mass matrix of a simulation: its checks, and its products with snapshots."""

from typing import Any

import numpy as np

from eckart.numerics.arrays import FLOAT64, Array, slices
from eckart.numerics.threads import THREADED_VALUES, map_ranges, map_threads

BAND_ROWS = 32


def inner_products(mass: Any, rows: Array) -> Array:
    """rows @ M @ rows.T. Of a large one only a triangle is computed, a band at a time."""
    if rows.size < THREADED_VALUES:
        return rows @ (mass @ rows.T)
    gram, bands = np.zeros((len(rows), len(rows))), slices(0, len(rows), BAND_ROWS)

    def fill(band: slice) -> None:
        gram[band, : band.stop] = times_mass(mass, rows[band]) @ rows[: band.stop].T

    # Later bands are longer, so neighbours go to different threads.
    map_threads(fill, bands[::2] + bands[1::2])
    return np.tril(gram) + np.tril(gram, -1).T


def times_mass(mass: Any, rows: Array) -> Array:
    """rows @ M."""
    if isinstance(mass, np.ndarray):
        return rows * mass if mass.ndim == 1 else rows @ mass
    product = np.empty(rows.shape)

    def fill(share: slice) -> None:
        # SciPy transposes what it multiplies, which is quick only for a few rows at a time.
        for part in slices(share.start, share.stop, 8):
            product[part] = (mass @ rows[part].T).T

    map_ranges(fill, *rows.shape)
    return product


def checked_mass(mass: Any, p: int) -> tuple[Any, Array]:
    """The mass as a float64 vector, array or CSR array; and its diagonal."""
    if hasattr(mass, "tocsr"):
        from eckart.numerics.sparse_indices import checked_sparse

        mass = checked_sparse(mass).tocsr().astype(FLOAT64, copy=False)
        if not mass.has_canonical_format:
            mass = mass.copy()
            mass.sum_duplicates()
        entries = mass.data
    else:
        entries = mass = np.asarray(mass, FLOAT64)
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
