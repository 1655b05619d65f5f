"""Sparse components by their counts of nonzeros.

Each in turn has the most variance, among vectors of its count, that the earlier ones' scores do
not already explain. That is its adjusted variance (Zou, Hastie and Tibshirani).
"""

from collections.abc import Sequence

import numpy as np

from eckart.arrays import Array
from eckart.numerics.algebra import eigenpairs
from eckart.variants.sparse.penalty import localised, pivots
from eckart.variants.vectors import unit_rows

# Besides the principal components, this many of the largest columns each start a search.
COLUMN_STARTS = 24
POWER_STEPS = 8
MOST_EXCHANGES = 100
# Each component is sought anew up to so many times, for at least this gain in the total.
MOST_REVISIONS, WORTH_REVISING = 3, 1e-4
# With neither counts nor a penalty, entries under these shares of a component's largest are
# always dropped, and never.
ALWAYS_DROPPED, NEVER_DROPPED = 0.25, 0.5


def by_counts(root: Array, axes: Array, counts: Sequence[int]) -> Array:
    """Unit vectors with these counts of nonzeros. `axes` are the leading principal components."""
    if min(counts) == root.shape[1]:
        return axes
    hints, components = np.vstack([axes, localised(axes)]), np.zeros_like(axes)
    residual = root
    for j, count in enumerate(counts):
        components[j] = _best_vector(residual, hints, count)
        residual = _deflated(residual, components[j : j + 1])
    # An early component may have taken columns that a later one needed more.
    reached, settled = adjusted_variances(components @ root.T).sum(), 1
    for j in list(range(len(counts))) * MOST_REVISIONS:
        if settled >= len(counts):
            break
        revised = components.copy()
        others = np.delete(components, j, axis=0)
        revised[j] = _best_vector(_deflated(root, others), components[j : j + 1], counts[j])
        total = adjusted_variances(revised @ root.T).sum()
        settled += 1
        if total > reached * (1 + WORTH_REVISING):
            components, reached, settled = revised, total, 1
    return components


def standing_out(root: Array, axes: Array, noise: float) -> Array:
    """Unit vectors on the columns that stand out in each localised axis, whatever the unit.

    `noise` is the deviation of a column's overlap with a unit vector of scores, where the column
    is noise alone. The largest of p such overlaps is near noise √(2 ln p).
    """
    axes = localised(axes)
    axes = axes[pivots(axes @ root.T, len(axes))]
    sizes = np.abs(axes) * np.linalg.norm(axes @ root.T, axis=1, keepdims=True)
    peaks = sizes.max(axis=1, keepdims=True)
    universal = noise * (2 * np.log(root.shape[1])) ** 0.5
    kept = sizes > np.clip(universal, ALWAYS_DROPPED * peaks, NEVER_DROPPED * peaks)
    components = np.zeros_like(axes)
    for j in np.flatnonzero(kept.any(axis=1)):
        components[j] = _leading_on(root, np.flatnonzero(kept[j]))
        root = _deflated(root, components[j : j + 1])
    return components


def adjusted_variances(scores: Array) -> Array:
    """The squared length of what each row of scores adds to the span of the earlier ones."""
    added = _orthogonalised(scores)
    return np.einsum("ij,ij->i", added, added)


def _orthogonalised(scores: Array) -> Array:
    """Gram-Schmidt without normalising. Unlike QR, it gives a dependent row no direction."""
    rest = scores.copy()
    for j, added in enumerate(rest):
        square = added.dot(added)
        if square > 1e-24 * scores[j].dot(scores[j]):
            rest[j + 1 :] -= (rest[j + 1 :].dot(added) / square)[:, None] * added
        else:
            added[:] = 0
    return rest


def _deflated(root: Array, components: Array) -> Array:
    """What the scores on these components leave unexplained."""
    scores = unit_rows(_orthogonalised(components @ root.T))
    return root - scores.T @ (scores @ root)


def _best_vector(root: Array, hints: Array, count: int) -> Array:
    """The truncated power method (Yuan and Zhang) from many starts, then exactly from the best."""
    largest = np.argsort(-np.einsum("ij,ij->j", root, root), kind="stable")[:COLUMN_STARTS]
    scores = np.vstack([hints @ root.T, root[:, largest].T])
    for _ in range(POWER_STEPS):
        vectors = unit_rows(_truncated(scores @ root, count))
        scores = vectors @ root.T
    variances = np.einsum("ij,ij->i", scores, scores)
    # Among equals the first wins, so that rounding does not choose.
    vector, variance = vectors[np.argmax(variances >= variances.max() * (1 - 1e-10))], -1.0
    for _ in range(MOST_EXCHANGES):
        candidate = _leading_on(root, _largest(root @ vector @ root, count))
        reached = float(np.square(root @ candidate).sum())
        if reached <= variance * (1 + 1e-10):
            break
        vector, variance = candidate, reached
    return vector


def _leading_on(root: Array, support: Array) -> Array:
    """The first principal component of these columns alone."""
    part, vector = root[:, support], np.zeros(root.shape[1])
    if len(support) <= len(root):
        vector[support] = eigenpairs(part.T @ part, 1)[1][0]
    else:
        vector[support] = unit_rows(eigenpairs(part @ part.T, 1)[1][0] @ part)
    return vector


def _largest(vectors: Array, count: int) -> Array:
    return np.argpartition(np.abs(vectors), -count)[..., -count:]


def _truncated(vectors: Array, count: int) -> Array:
    kept, rows = np.zeros_like(vectors), np.arange(len(vectors))[:, None]
    support = _largest(vectors, count)
    kept[rows, support] = vectors[rows, support]
    return kept
