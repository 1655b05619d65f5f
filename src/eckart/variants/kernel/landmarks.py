"""Kernel PCA of many rows through a few landmarks."""

from collections.abc import Callable
from functools import partial

import numpy as np

from eckart.arrays import FLOAT64, Array, slices
from eckart.numerics.algebra import eigenpairs
from eckart.numerics.gram import cross_products
from eckart.numerics.kmeans import nearest_centres, sums_by_owner
from eckart.numerics.signs import signs
from eckart.system.memory import require_memory
from eckart.system.threads import map_blocks, product
from eckart.variants.kernel.eigenpairs import Count, Symmetric, positive_pairs
from eckart.variants.kernel.exact import Expansion
from eckart.variants.kernel.functions import Kernel
from eckart.variants.kernel.matrix import STRIP_VALUES, centred_rows, check_kernel

# Below this share of the largest, a direction among the landmarks is mostly rounding.
REDUNDANT = 1e-10


def by_landmarks(
    kernel: Kernel, points: Array, landmarks: Array, k: Count, weights: Array | None
) -> Expansion:
    """PCA of the points' projections on the affine span of the landmarks (Nyström's method)."""
    n, m = len(points) if weights is None else weights.sum(), len(landmarks)
    require_memory(96.0 * m * m, f"a kernel PCA on {m:,} landmarks", "pass fewer landmarks")
    with_landmarks = kernel.against(landmarks)
    among = with_landmarks(landmarks)
    check_kernel(among)
    centre = among.mean(axis=0)
    basis = _orthonormal_basis(centred_rows(centred_rows(among).T))
    shift, scatter = _kernel_moments(with_landmarks, points, centre, weights)
    check_kernel(shift)
    scatter = product(product(basis.T, scatter), basis)
    # The mean squared distance from the landmarks' centre, less that of the points' own centre.
    own = np.average(kernel.diagonal(points), weights=weights)
    total = n * (own - centre.mean() - 2 * shift.mean())
    total -= n * np.square(shift @ basis).sum()
    matrix = Symmetric(lambda v: v @ scatter, lambda: scatter, len(scatter), total, abs(total))
    values, vectors, route, converged = positive_pairs(matrix, k)
    coefficients = basis @ vectors.T * (values > 0)
    bias = (centre + shift) @ coefficients
    flips = signs((among @ coefficients - bias).T)
    route = f"{m:,} landmarks, {route}"
    return Expansion(values, total, coefficients * flips, bias * flips, route, converged)


def choose_landmarks(points: Array, count: int, seed: int, move: bool) -> Array:
    """Random points. With `move`, steps of k-means shift them to where they cover the most."""
    chosen = np.random.default_rng(seed).choice(len(points), min(len(points), 8 * count), False)
    sample, centres = points[chosen], points[chosen[:count]]
    for _ in range(2 if move else 0):
        owners = nearest_centres(sample, centres, FLOAT64)
        moves = sums_by_owner(sample - centres[owners], owners, count)
        centres += moves / np.maximum(np.bincount(owners, minlength=count), 1)[:, None]
    return centres


def _orthonormal_basis(centred: Array) -> Array:
    """Columns that sum to zero, each making the landmarks a unit vector of feature space."""
    values, vectors = eigenpairs(centred, len(centred))
    kept = values > REDUNDANT * abs(values[0])
    if not kept.any():
        return np.zeros((len(centred), 1))
    return centred_rows(vectors[kept]).T / np.sqrt(values[kept])


def _kernel_moments(
    with_landmarks: Callable[[Array], Array], points: Array, centre: Array, weights: Array | None
) -> tuple[Array, Array]:
    """The mean less `centre`, and the scatter, of the points' kernels with the landmarks."""
    n, m = len(points), len(centre)
    sums, gram = np.zeros(m), np.zeros((m, m))
    buffer = np.empty((min(n, max(2**22 // m, 4 * m)), m))

    def fill(rows: Array, strip: slice) -> None:
        buffer[strip] = with_landmarks(rows[strip])

    for part in slices(0, n, len(buffer)):
        rows = points[part]
        map_blocks(partial(fill, rows), len(rows), max(STRIP_VALUES // m, 64))
        own_weights = None if weights is None else weights[part]
        products = cross_products(buffer[: len(rows)], centre, "float64", own_weights)
        sums += products.sums
        gram += products.gram
    mean = sums / (n if weights is None else weights.sum())
    return mean, gram - np.outer(sums, mean)
