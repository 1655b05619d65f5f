"""The rank of the model that fills the cells, where a count of components was asked for.

A model of just that rank takes all later structure for noise, which can make the leading
eigenvalues 15% too small. Cross-validating the rank takes some 70 times as long as the fit.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from eckart.arrays import Array
from eckart.numerics.algebra import eigenpairs
from eckart.solvers.missing.posterior import MaskedRows
from eckart.solvers.plan import solve
from eckart.solvers.problem import Request
from eckart.sources.dense import Dense

# Leading eigenpairs of the pairwise correlation matrix, after each column is multiplied by a unit.
Pairs: TypeAlias = Callable[[int, Array | None], tuple[Array, Array]]

# The rank is raised until the wanted eigenvalues should move by less than this share.
NEGLIGIBLE_SHARE = 0.01
# The end of a flat spectrum is looked for among so many eigenvalues.
FLAT_COUNT = 64


def matrix_pairs(correlation: Array) -> Pairs:
    def pairs(count: int, unit: Array | None) -> tuple[Array, Array]:
        matrix = correlation if unit is None else correlation * unit * unit[:, None]
        values, vectors = eigenpairs(matrix, count)
        return values[:count], vectors[:count]

    return pairs


def row_pairs(rows: MaskedRows) -> Pairs:
    """For standardised rows that have zeros in their gaps, without a p x p matrix."""
    weights = rows.weights / rows.weights.sum()
    observed = 1 - np.einsum("i,ij->j", weights, rows.missing)
    # Dividing by the observed share undoes the zeros' effect, except on the diagonal.
    root, excess = rows.values * np.sqrt(weights)[:, None] / observed, 1 / observed - 1

    def pairs(count: int, unit: Array | None) -> tuple[Array, Array]:
        request = Request(k=min(count, *root.shape), center=False, tol=1e-4)
        found = solve(Dense(root if unit is None else root * unit), request).spectrum
        vectors = found.vectors[: found.count]
        diagonal = excess if unit is None else excess * unit**2
        return found.values[: found.count] - vectors**2 @ diagonal, vectors

    return pairs


def filling_pairs(
    k: int, pairs: Pairs, unit: Array | None, *, n: float, missing_share: float, most: int
) -> tuple[Array, Array]:
    """The eigenpairs of the model: from k to `most`, but no more than the first k have need of.

    `unit` is the columns' relative deviations, unless the wanted components are of correlations.
    """
    rank, count, wanted, directions = k, 4 * k + 12, np.empty(0), None
    while True:
        values, vectors = pairs(count, None)
        top = min(_count_above_noise(values, vectors.shape[1], k, n, missing_share), most)
        if top <= k:
            return values[:k], vectors[:k]
        # Where strong structure ends at a clear gap, all of it is best, and converges fastest.
        kept, following = values[k - 1 : top], np.append(values, values[-1])[k : top + 1]
        gaps = np.flatnonzero((kept > 2 * following) & (kept > values[k - 1] / 10))
        rank = max(rank, k + int(gaps[-1])) if gaps.size else rank
        if directions is None:
            wanted, directions = (values[:k], vectors[:k]) if unit is None else pairs(k, unit)
            directions = directions if unit is None else directions * unit
        while rank < top:
            # Filled cells vary as the model says, so its shortfall passes into the eigenvalues.
            modelled = _modelled(values[:rank], vectors[:rank], directions)
            shortfall = 2 * np.max(1 - modelled / wanted)
            # Measured on geometric spectra, the cut itself moves them by under so much.
            from_cut = values[rank] / values[k - 1] / (4 * rank)
            if missing_share * max(shortfall, from_cut) <= NEGLIGIBLE_SHARE:
                break
            rank = min(rank + rank // 2 + 2, top)
        # A rank that had to be raised goes on to the end of the structure, if that is near.
        if k < rank and top < min(count, 2 * rank + 3) and not gaps.size:
            rank = top
        # The end of the structure may lie past the eigenvalues that were found.
        look_further = rank == count or (values[-1] > values[k - 1] / 2 and count < FLAT_COUNT)
        if top < count or not look_further:
            return values[:rank], vectors[:rank]
        count *= 2


def _count_above_noise(values: Array, p: int, least: int, n: float, missing_share: float) -> int:
    """How many eigenvalues, from `least`, pass Marchenko and Pastur's bound for what is left."""
    # Estimating correlations from the observed pairs acts as so much more noise in each column.
    extra, edge = missing_share / (1 - missing_share), (1 + (p / n) ** 0.5) ** 2
    left = p - float(values[:least].sum())
    for count, value in enumerate(values[least : p - 1].tolist(), least):
        if value + extra <= (max(left, 0) / (p - count) + extra) * edge:
            return count
        left -= value
    return max(min(len(values), p - 1), least)


def _modelled(values: Array, vectors: Array, directions: Array) -> Array:
    """The variances along directions, if what the pairs leave of each column is independent."""
    return np.square(directions @ vectors.T) @ values + directions**2 @ (1 - values @ vectors**2)
