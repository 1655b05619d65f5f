"""Polychoric correlations: those of the normal variables that ordinal answers are cut from.

The thresholds come from each item's margins, and each correlation then maximises the likelihood
of its pair's table of counts (Olsson's two steps). Newton's method solves many pairs at once.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri, owens_t

from eckart.arrays import Array, slices
from eckart.system.blas import single_threaded_blas
from eckart.system.memory import require_memory
from eckart.system.threads import map_blocks

BOUND, STEP_TOL, MOST_STEPS = 0.9999, 1e-7, 80
# This threshold stands for infinity, where an item has fewer answers than another.
FAR = 9.0
# A cell's probability is a difference of four integrals, so anything smaller is rounding.
LEAST_PROBABILITY = 1e-14
BATCH_CELLS = 2**13


class Polychoric(NamedTuple):
    """The (p, p) correlations, and the share of its normal's variance that each item keeps."""

    correlation: Array
    information: Array


def polychoric(codes: Array, weights: Array) -> Polychoric:
    """For (n, p) answers that count from 0, with -1 for a gap. Every item has two or more."""
    p = codes.shape[1]
    tables = _cross_tables(codes, weights)
    margins = np.einsum("iaia->ia", tables)
    shares = margins / margins.sum(axis=1, keepdims=True)
    thresholds = ndtri(np.minimum(shares.cumsum(axis=1)[:, :-1], 1))
    thresholds[margins[:, 1:] == 0] = FAR
    # The formula with Owen's T divides by the thresholds.
    thresholds[thresholds == 0] = 1e-100
    # The mean of the normal variable within each answer gives a close first estimate.
    moments = -np.diff(np.exp(-(thresholds**2) / 2) / np.sqrt(2 * np.pi), prepend=0, append=0)
    means = moments / np.where(shares > 0, shares, np.inf)
    information = np.vecdot(means, moments)
    first, second = np.triu_indices(p, 1)
    correlation, binary = np.eye(p), np.count_nonzero(margins, axis=1) == 2

    def solve(pairs: slice) -> None:
        i, j = first[pairs], second[pairs]
        counts = tables[i, :, j]
        counts[binary[i] & binary[j]] = _without_empty_cell(counts[binary[i] & binary[j]])
        counts /= counts.sum(axis=(1, 2), keepdims=True)
        start = np.einsum("ma,mab,mb->m", means[i], counts, means[j])
        start = np.clip(start / (information[i] * information[j]), -0.9, 0.9)
        found = _maximise(counts, thresholds[i, :, None], thresholds[j, None], start)
        correlation[i, j] = correlation[j, i] = found

    map_blocks(solve, len(first), BATCH_CELLS // margins.shape[1] ** 2)
    return Polychoric(correlation, information)


def _cross_tables(codes: Array, weights: Array) -> Array:
    """(p, c, p, c) the weight of the rows that give each two answers to each two items."""
    (n, p), count = codes.shape, int(codes.max()) + 1
    job = f"the polychoric correlations of {p:,} columns"
    require_memory(16.0 * (p * count) ** 2, job, "use Spearman's correlations instead")
    total, indicators = np.zeros((p * count, p * count)), np.eye(count + 1, count)
    with single_threaded_blas():
        for rows in slices(0, n, max(2**18 // (p * count), 1024)):
            chosen = indicators.take(codes[rows], axis=0).reshape(-1, p * count)
            chosen *= np.sqrt(weights[rows, None])
            total += chosen.T @ chosen
    return total.reshape(p, count, p, count)


def _without_empty_cell(tables: Array) -> Array:
    """Half a row is moved into the one empty cell of a 2 x 2 table, and the margins are kept.

    Otherwise its correlation would be 1 or -1, however rare the two answers that never meet.
    """
    cells, signs = tables[:, :2, :2], np.array([[1, -1], [-1, 1]])
    empty = cells == 0
    moved = np.minimum(np.where(empty, 1, cells).min(axis=(1, 2)), 1) / 2
    moved *= np.where(empty.sum(axis=(1, 2)) == 1, (empty * signs).sum(axis=(1, 2)), 0)
    cells += moved[:, None, None] * signs
    return tables


def _maximise(shares: Array, h: Array, k: Array, rho: Array) -> Array:
    """Newton's method from `rho`, which bisects wherever a step would leave the bracket."""
    low, high, moving = np.full(len(rho), -BOUND), np.full(len(rho), BOUND), np.arange(len(rho))
    for _ in range(MOST_STEPS):
        here = rho[moving]
        slope, curvature = _derivatives(shares[moving], h[moving], k[moving], here)
        low[moving[slope > 0]], high[moving[slope < 0]] = here[slope > 0], here[slope < 0]
        step = slope / np.maximum(-curvature, 1e-100)
        # Near 1 or -1 most cells have no probability left, so no step goes over half way there.
        there = np.clip(here + step, (here - BOUND) / 2, (here + BOUND) / 2)
        inside = (low[moving] <= there) & (there <= high[moving])
        rho[moving] = there = np.where(inside, there, (low[moving] + high[moving]) / 2)
        if not (moving := moving[abs(there - here) > STEP_TOL]).size:
            break
    return rho


def _derivatives(shares: Array, h: Array, k: Array, rho: Array) -> tuple[Array, Array]:
    """The log likelihood's first two derivatives by the correlation, for (m, c, c) tables."""
    r = rho[:, None, None]
    variance = (1 - r) * (1 + r)
    root = np.sqrt(variance)
    # The bivariate normal distribution function at the corners of the cells, and its derivatives.
    corners = np.zeros((3, len(rho), shares.shape[1] + 1, shares.shape[2] + 1))
    integral, density, change = corners[:, :, 1:-1, 1:-1]
    integral += (ndtr(h) + ndtr(k)) / 2 - np.where((h < 0) != (k < 0), 0.5, 0)
    integral -= owens_t(h, (k - r * h) / (h * root)) + owens_t(k, (h - r * k) / (k * root))
    corners[0, :, 1:-1, -1:], corners[0, :, -1:, 1:-1], corners[0, :, -1, -1] = ndtr(h), ndtr(k), 1
    distance = (h * h - 2 * r * h * k + k * k) / variance
    density += np.exp(-distance / 2) / (2 * np.pi * root)
    change += density * (r + h * k - r * distance) / variance
    probability, first, second = np.diff(np.diff(corners, axis=2), axis=3)
    probability = np.maximum(probability, LEAST_PROBABILITY)
    first, second = first / probability, second / probability
    return (shares * first).sum(axis=(1, 2)), (shares * (second - first**2)).sum(axis=(1, 2))
