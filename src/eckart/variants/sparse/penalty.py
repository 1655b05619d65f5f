"""Sparse components by a penalty: the least ½|X - UᵀV|² + alpha |V|₁ with |each row of U| ≤ 1.

This is scikit-learn's objective. It depends on X only through XᵀX, so any `root` R with
RᵀR = XᵀX stands in for the data, however many rows that had.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from eckart.arrays import EPS64, Array
from eckart.variants.vectors import padded, unit_rows

# Progress is judged over this many sweeps, since momentum makes a single one uneven.
WINDOW = 5
# Where the three planned starts end this far apart, there are many minima, and more starts pay.
SAME_MINIMUM, RANDOM_STARTS, REPLACED = 1e-5, 5, 3
# Starts are compared at this tolerance, and only the best goes on.
ROUGH = 1e-6
# After two starts, a search that has done so many multiplications makes no more.
SEARCH_WORK = 1.5e8


class Iterate(NamedTuple):
    """The two factors, as coordinate descent has left them.

    Attributes:
        scores: (k, rows of the root) U.
        weights: (k, p) V.
        objectives: the objective after each sweep.
    """

    scores: Array
    weights: Array
    objectives: list[float]
    converged: bool = False


def penalised(root: Array, axes: Array, alpha: float, tol: float, most_sweeps: int) -> Iterate:
    """The lowest of several local minima. `axes` are the k leading principal components."""
    found: list[Iterate] = []
    for weights in _starts(axes, found) if alpha and most_sweeps else [axes]:
        start = Iterate(unit_rows(weights @ root.T), weights, [])
        found.append(descend(root, start, alpha, max(tol, ROUGH), most_sweeps))
        work = sum(len(descent.objectives) for descent in found) * len(axes) * root.size
        if len(found) > 1 and work > SEARCH_WORK:
            break
    best = min(found, key=_objective) if len(found) > 1 else found[0]
    return _in_order_of(found[0], descend(root, best, alpha, tol, most_sweeps))


def descend(root: Array, start: Iterate, alpha: float, tol: float, most_sweeps: int) -> Iterate:
    """Block coordinate descent, with momentum that is dropped whenever it overshoots."""
    total = float(np.vdot(root, root))
    scores, weights, objectives = start.scores, start.weights, list(start.objectives)
    overlaps = scores @ root
    ahead, run = [scores, overlaps, weights], 0
    while len(objectives) < most_sweeps:
        new_weights = _weights_sweep(ahead[0], ahead[1], ahead[2], alpha)
        new_scores = _scores_sweep(root, ahead[0], new_weights)
        new_overlaps = new_scores @ root
        fitted = np.vdot(new_scores @ new_scores.T, new_weights @ new_weights.T)
        misfit = total / 2 - np.vdot(new_overlaps, new_weights) + fitted / 2
        objective = float(max(misfit, 0) + alpha * np.abs(new_weights).sum())
        if run > 1 and objective > objectives[-1]:
            ahead, run = [scores, overlaps, weights], 0
            continue
        momentum, run = run / (run + 3), run + 1
        new, old = (new_scores, new_overlaps, new_weights), (scores, overlaps, weights)
        ahead = [now + momentum * (now - then) for now, then in zip(new, old, strict=True)]
        scores, overlaps, weights = new
        objectives.append(objective)
        if not weights.any(axis=1).all() and _revive(root, scores, weights, alpha):
            overlaps = scores @ root
            ahead, run = [scores, overlaps, weights], 0
        elif _has_settled(objectives, tol, total):
            return Iterate(scores, weights, objectives, True)
    return Iterate(scores, weights, objectives)


def localised(axes: Array) -> Array:
    """The rotation of orthonormal axes in which each gathers round a column of its own.

    The columns are the pivots of a QR factorisation (Damle, Lin and Ying).
    """
    left, _, right = np.linalg.svd(axes[:, pivots(axes.T, len(axes))], full_matrices=False)
    return padded((left @ right).T @ axes, len(axes))


def pivots(vectors: Array, count: int) -> list[int]:
    """The first `count` of the vectors, in the order in which each adds most to their span."""
    rest = vectors.copy()
    order: list[int] = []
    for _ in range(min(count, len(vectors))):
        squares = np.einsum("ij,ij->i", rest, rest)
        squares[order] = -1
        order.append(int(np.argmax(squares >= squares.max() * (1 - 1e-10))))
        direction = unit_rows(rest[order[-1]])
        rest -= np.outer(rest @ direction, direction)
    return order


def _starts(axes: Array, found: list[Iterate]) -> Iterator[Array]:
    """Weights to start from. The later ones depend on what has been `found` by then."""
    k = len(axes)
    yield axes
    # From nothing, components are built up from the largest columns.
    yield np.zeros_like(axes)
    yield localised(axes)
    ends = list(map(_objective, found))
    if k == 1 or np.ptp(ends) <= SAME_MINIMUM * min(ends):
        return
    turns = np.random.default_rng(0).standard_normal((RANDOM_STARTS, k, k))
    yield from np.linalg.qr(turns)[0] @ axes
    # The weakest components of the best so far may each have a better place elsewhere.
    best = min(found, key=_objective).weights
    for j in np.argsort(np.abs(best).sum(axis=1))[:REPLACED]:
        yield best * (np.arange(k) != j)[:, None]


def _objective(descent: Iterate) -> float:
    return descent.objectives[-1]


def _has_settled(objectives: list[float], tol: float, total: float) -> bool:
    if len(objectives) <= WINDOW:
        return False
    return objectives[-1 - WINDOW] - objectives[-1] <= tol * objectives[-1] + 16 * EPS64 * total


def _in_order_of(first: Iterate, best: Iterate) -> Iterate:
    """The best components, each in the place of the one most like it in the first descent."""
    likeness = np.abs(unit_rows(first.weights) @ unit_rows(best.weights).T)
    order = np.empty(len(likeness), np.intp)
    for _ in order:
        place, j = np.unravel_index(likeness.argmax(), likeness.shape)
        order[place], likeness[place], likeness[:, j] = j, -1, -1
    return best._replace(scores=best.scores[order], weights=best.weights[order])


def _weights_sweep(scores: Array, overlaps: Array, weights: Array, alpha: float) -> Array:
    """Each row of V in turn set to its best value, given U and the other rows."""
    updates, inverses = _normal_equations(scores)
    known = np.concatenate([weights, overlaps])
    for row, update, limit in zip(known, updates, (alpha * inverses).tolist(), strict=False):
        target = update.dot(known)
        np.subtract(target, np.minimum(np.maximum(target, -limit), limit), row)
    return known[: len(weights)]


def _scores_sweep(root: Array, scores: Array, weights: Array) -> Array:
    """Each row of U in turn set to its best value, given V and the other rows."""
    known = np.concatenate([scores, weights @ root.T])
    for row, update in zip(known, _normal_equations(weights)[0], strict=False):
        target = update.dot(known)
        np.multiply(target, 1 / max(math.sqrt(target.dot(target)), 1.0), row)
    return known[: len(scores)]


def _normal_equations(fixed: Array) -> tuple[Array, Array]:
    """How each row of one factor follows from its other rows and the overlaps, given the other.

    Second come the reciprocals of the fixed rows' squares, with zero for an empty row.
    """
    k = len(fixed)
    updates = np.zeros((k, 2 * k))
    updates[:, :k] = products = fixed.dot(fixed.T)
    inverses = 1 / np.where(products.diagonal() > 0, products.diagonal(), np.inf)
    updates.flat[:: 2 * k + 1], updates.flat[k :: 2 * k + 1] = 0, -1
    updates *= -inverses[:, None]
    return updates, inverses


def _revive(root: Array, scores: Array, weights: Array, alpha: float) -> bool:
    """Restart empty components, in place, from the columns that are fitted worst.

    No component can repay its penalty once every column's residual is shorter than alpha.
    """
    residual, revived = root - scores.T @ weights, False
    floor = alpha * (1 + 1e-6) + 1e-7 * np.linalg.norm(root)
    for j in np.flatnonzero(~weights.any(axis=1)):
        norms = np.linalg.norm(residual, axis=0)
        if norms.max() <= floor:
            break
        scores[j] = residual[:, norms.argmax()] / norms.max()
        overlaps = scores[j] @ residual
        weights[j] = overlaps - np.clip(overlaps, -alpha, alpha)
        residual -= np.outer(scores[j], weights[j])
        revived = True
    return revived
