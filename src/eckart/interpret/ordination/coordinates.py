"""Principal coordinates: the points whose inner products best match those that distances imply."""

from typing import Any

import numpy as np

from eckart.arrays import Array
from eckart.decompose import K
from eckart.interpret.ordination.dimensions import check_dimensions, map_remark, to_find, to_keep
from eckart.interpret.ordination.distances import inner_products, open_distances
from eckart.interpret.ordination.points import Cloud, at_least_shown
from eckart.interpret.ordination.result import PrincipalCoordinates
from eckart.interpret.ordination.tables import fitted_weights
from eckart.messages import argument
from eckart.names import component_names
from eckart.numerics.algebra import eigenpairs
from eckart.remarks import named, remark
from eckart.system.threads import product
from eckart.variants.kernel.eigenpairs import Symmetric, leading_pairs
from eckart.variants.kernel.exact import expansion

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

    Examples:
        >>> found = eckart.principal_coordinates([[0, 3, 4], [3, 0, 5], [4, 5, 0]], 2)
        >>> round(float(np.linalg.norm(found.scores[1] - found.scores[2])), 6)
        5.0
    """
    k = check_dimensions(k)
    block, source, reader_remarks = open_distances(distances)
    if isinstance(weights, str):
        raise ValueError(f"{argument('weights')} cannot name a column of distances: give numbers")
    weights = fitted_weights(weights, supplementary_rows, block.n_rows, block.labels)
    matrix, others = inner_products(block, weights)
    if not matrix.trace:
        raise ValueError("all the distances are zero, so there is nothing to map")
    size, fitted = matrix.size, weights > 0
    centred, steps = _recorded(matrix.centred)
    count = to_find(k, size - 1, size)
    found = leading_pairs(centred, size if count == size - 1 else count)
    values, converged = found.values, found.converged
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

    axes = expansion(matrix, found._replace(values=values[:kept], vectors=found.vectors[:kept]))
    scores, means = np.empty((block.n_rows, kept)), np.empty(block.n_rows)
    scores[fitted] = axes.coefficients * axes.values / matrix.weights[:, None]
    scores[~fitted] = others @ axes.coefficients - axes.bias
    means[fitted], means[~fitted] = matrix.means, others @ matrix.weights / matrix.total
    rows = Cloud(
        coordinates=scores,
        distance=at_least_shown(-2 * means - matrix.trace / matrix.total, scores),
        weights=weights,
        labels=block.labels and block.labels.copy(),
    )
    return PrincipalCoordinates(
        eigenvalues=values[:kept],
        rows=rows,
        columns=block.columns and named(block.columns, fitted),
        coefficients=axes.coefficients / -2,
        bias=-axes.bias,
        tiles=matrix.store if is_kept else None,
        trace=matrix.trace,
        found=values,
        lowest_found=0.0 if is_kept else _lowest(steps),
        converged=converged,
        remarks=tuple(remarks),
        source=source,
        reader_remarks=reader_remarks,
    )


def _recorded(matrix: Symmetric) -> tuple[Symmetric, list[tuple[Array, Array]]]:
    """The same matrix, and a list that gathers the first vectors it multiplies, with the images."""
    steps: list[tuple[Array, Array]] = []

    def multiply(vectors: Array) -> Array:
        images = matrix.product(vectors)
        if len(steps) * len(vectors) < SEARCHED_VECTORS:
            steps.append((vectors.copy(), images.copy()))
        return images

    # Distances come rounded, so more is taken for zero than in a kernel's matrix.
    return matrix._replace(product=multiply, magnitude=4 * matrix.magnitude), steps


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
