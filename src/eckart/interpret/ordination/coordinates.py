"""Principal coordinates: the points whose inner products best match those that distances imply."""

from typing import Any

import numpy as np

from eckart.arrays import Array
from eckart.decompose import K
from eckart.interpret.fitting import ratio
from eckart.interpret.ordination.dimensions import check_dimensions, map_remark, to_find, to_keep
from eckart.interpret.ordination.distances import open_distances, squared
from eckart.interpret.ordination.points import Cloud, at_least_shown
from eckart.interpret.ordination.result import PrincipalCoordinates
from eckart.interpret.ordination.solutions import inner_products
from eckart.interpret.ordination.tables import fitted_weights
from eckart.messages import argument
from eckart.names import component_names
from eckart.numerics.algebra import eigenpairs
from eckart.numerics.signs import signs
from eckart.remarks import named, remark
from eckart.system.memory import require_memory
from eckart.system.threads import product
from eckart.variants.kernel.eigenpairs import Symmetric, leading_pairs

# Up to this many rows, the result keeps the distances, and finds every eigenvalue when asked.
KEPT_ROWS = 2000
# The lowest eigenvalue of more rows is sought among so many of the iteration's vectors.
SEARCHED_VECTORS = 160


def principal_coordinates(
    distances: Any, k: K = None, *, supplementary_rows: Any = None, weights: Any = None
) -> PrincipalCoordinates:
    """Map rows from the distances between them. This is classical multidimensional scaling.

    Args:
        distances: a square or a triangle, as an array, a frame or a file's path; or SciPy's
            condensed form.
        k: a count of dimensions, a share, None for all that have a positive eigenvalue, or "auto"
            for two or three.
        supplementary_rows: rows to place on the map without letting them shape it, by label,
            position or mask.
        weights: how many times each row counts.
    """
    k = check_dimensions(k)
    block, source, reader_remarks = open_distances(distances)
    to_fitted = squares = squared(block)
    if isinstance(weights, str):
        raise ValueError(f"{argument('weights')} cannot name a column of distances: give numbers")
    given = fitted_weights(weights, supplementary_rows, block.n_rows, block.labels)
    weights = np.ones(block.n_rows) if given is None else given
    fitted, columns = weights > 0, block.columns
    if not fitted.all():
        to_fitted, columns = squares[:, fitted], columns and named(columns, fitted)
        squares = to_fitted[fitted]
    size, mass = len(squares), weights[fitted] / weights.sum()
    # Each row's mean squared distance to the fitted ones, and twice their variance.
    means = product(to_fitted, mass[:, None])[:, 0]
    if not (spread := float(means[fitted] @ mass)):
        raise ValueError("all the distances are zero, so there is nothing to map")

    matrix, steps = _gower(squares, weights[fitted], spread)
    count = to_find(k, size - 1, size)
    values, vectors, _, converged = leading_pairs(matrix, size if count == size - 1 else count)
    positive = np.maximum(values, 0)
    kept = to_keep(
        k, positive, positive / (positive.sum() if len(values) == size else matrix.trace)
    )
    remarks = [] if converged else [remark("not-converged", component_names(kept, "PCo"))]
    if kept > np.count_nonzero(positive):
        kept = int(np.count_nonzero(positive))
        remarks.append(map_remark("few-dimensions", count=kept))
    is_kept = size <= KEPT_ROWS
    if not is_kept and len(values) < size:
        remarks.append(map_remark("shares-of-trace", count=KEPT_ROWS))

    roots, lengths = np.sqrt(weights[fitted])[:, None], np.sqrt(values[:kept])
    axes = vectors[:kept].T * signs(vectors[:kept] / roots.T)
    coefficients = ratio(axes * roots, -2 * lengths)
    coefficients -= np.outer(mass, coefficients.sum(axis=0))
    bias, scores = -means[fitted] @ coefficients, np.empty((block.n_rows, kept))
    scores[fitted], scores[~fitted] = (
        axes * lengths / roots,
        to_fitted[~fitted] @ coefficients + bias,
    )
    rows = Cloud(
        coordinates=scores,
        distance=at_least_shown(means - spread / 2, scores),
        weights=weights,
        labels=block.labels and block.labels.copy(),
    )
    return PrincipalCoordinates(
        eigenvalues=values[:kept],
        rows=rows,
        columns=columns,
        coefficients=coefficients,
        bias=bias,
        squares=squares if is_kept else None,
        trace=matrix.trace,
        found=values,
        lowest_found=0.0 if is_kept else _lowest(steps),
        converged=converged,
        remarks=tuple(remarks),
        source=source,
        reader_remarks=reader_remarks,
    )


def _gower(squares: Array, weights: Array, spread: float) -> tuple[Symmetric, list[Any]]:
    """The matrix of `inner_products`, and a list that gathers its first factors and products."""
    size, mass, roots = len(squares), weights / weights.sum(), np.sqrt(weights)
    steps: list[tuple[Array, Array]] = []

    def multiply(vectors: Array) -> Array:
        centred = vectors * roots - np.outer(vectors @ roots, mass)
        images = product(squares, np.ascontiguousarray(centred.T)).T
        images = (images - (images @ mass)[:, None]) * (roots / -2)
        if len(steps) * len(vectors) < SEARCHED_VECTORS:
            steps.append((vectors.copy(), images))
        return images.copy()

    def whole() -> Array:
        job = f"finding so many dimensions of {size:,} rows"
        require_memory(40.0 * size**2, job, f"give a small count as {argument('k')}")
        return inner_products(squares, weights)

    trace = spread * float(weights.sum()) / 2
    return Symmetric(multiply, whole, size, trace, 4 * trace), steps


def _lowest(steps: list[tuple[Array, Array]]) -> float:
    """The least Rayleigh quotient among the vectors that were multiplied, or 0.

    An iteration for the highest eigenvalues closes in on the lowest too, at no further cost.
    """
    if not steps:
        return 0.0
    vectors, images = map(np.vstack, zip(*steps, strict=True))
    sizes, axes = eigenpairs(product(vectors, vectors.T), len(vectors))
    basis = axes[sizes > 1e-6] / np.sqrt(sizes[sizes > 1e-6, None])
    return min(float(np.linalg.eigvalsh(basis @ product(vectors, images.T) @ basis.T)[0]), 0.0)
