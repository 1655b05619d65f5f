"""A grid of nodes joined by springs, and where it comes to rest when rows pull on it.

The energy is the mean squared distance from each row to its nearest node, plus the squared first
differences (stretching) and second differences (bending) of the nodes. Stiffness is given as a
*reach* along each axis: the number of cells over which the springs smooth the rows.
"""

import math
from collections.abc import Iterable
from itertools import combinations_with_replacement, product
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from eckart.arrays import Array
from eckart.numerics.kmeans import nearest_centres, sums_by_owner

# Stretching evens out the cells but pulls the border in, so it reaches less far than bending.
STRETCH_SHARE = 0.25
LONGEST_STRETCH = 0.02
# With a longer reach, rounding in the springs would drown the pull of the rows.
LONGEST_REACH = 400.0
MOST_STEPS = 200


class State(NamedTuple):
    """Nodes (m, p) at rest under the rows that `owners` gives to each.

    Attributes:
        weights: those of the rows, with a mean of 1; None if they are all 1.
    """

    nodes: Array
    owners: Array
    reach: Array
    steps: int = 0
    converged: bool = True
    weights: Array | None = None


class Net:
    """The springs of a grid of this shape. Its nodes are numbered in C order."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.shape, self.size = shape, math.prod(shape)
        self.cells = np.array(shape) - 1.0
        axes, places = range(len(shape)), np.indices(shape).reshape(len(shape), -1)
        # Along each axis, a node's neighbours to either side. At the border, one is itself.
        strides = self.size // np.cumprod(shape)[:, None]
        forward, back = places < self.cells[:, None], places > 0
        self._ahead = np.arange(self.size) + strides * forward
        self._behind = np.arange(self.size) - strides * back
        self._spans = 1.0 + (forward & back)
        self._stretching = [self._squared_differences(axis) for axis in axes]
        self._bending = {
            pair: self._squared_differences(*pair)
            for pair in combinations_with_replacement(axes, 2)
        }

    def springs(self, reach: Array) -> Array:
        """The matrix of the elastic energy, as its lower bands."""
        stretch = np.minimum(STRETCH_SHARE * reach, LONGEST_STRETCH * self.cells)
        reach = np.minimum(reach, LONGEST_REACH)
        bands = sum(
            length**2 * term for length, term in zip(stretch, self._stretching, strict=True)
        )
        for (a, b), term in self._bending.items():
            bands += (1 if a == b else 2) * (reach[a] * reach[b]) ** 2 * term
        return np.asarray(bands / self.size)

    def pulls(
        self, rows: Array, owners: Array, weights: Array | None = None
    ) -> tuple[Array, Array]:
        """Each node's share of the rows, and their sum over the number of all rows."""
        sums = sums_by_owner(_weighted(rows, weights), owners, self.size)
        return np.bincount(owners, weights, self.size) / len(rows), sums / len(rows)

    def at_rest(self, springs: Array, shares: Array, sums: Array) -> Array:
        bands = springs.copy("F")
        bands[0] += shares
        _, nodes, failed = lapack.dpbsv(bands, sums, lower=True, overwrite_ab=True)
        if failed:
            raise np.linalg.LinAlgError("the springs do not hold the grid")
        return np.ascontiguousarray(nodes)

    def laid_over(self, rows: Array, places: Array, reach: Array) -> State:
        """The grid that holds each row at its given place, on a scale from 0 to 1."""
        cells = np.minimum(places * self.shape, self.cells).astype(np.intp)
        owners = np.ravel_multi_index(cells.T, self.shape)
        return State(self.at_rest(self.springs(reach), *self.pulls(rows, owners)), owners, reach)

    def relaxed(self, rows: Array, state: State, reach: Array, tol: float) -> State:
        """Share out the rows and let the nodes settle, until the energy falls by under `tol`."""
        springs, nodes, energy = self.springs(reach), state.nodes, np.inf
        total = np.vdot(rows, _weighted(rows, state.weights)) / len(rows)
        for step in range(1, MOST_STEPS + 1):
            owners = nearest_centres(rows, nodes)
            shares, sums = self.pulls(rows, owners, state.weights)
            nodes = self.at_rest(springs, shares, sums)
            # At rest, the springs and the rows' pull cancel all but this much of the energy.
            before, energy = energy, total - np.vdot(nodes, sums)
            if before - energy <= tol * abs(energy) + 1e-14 * total:
                return State(nodes, owners, reach, state.steps + step, weights=state.weights)
        steps = state.steps + MOST_STEPS
        return State(nodes, owners, reach, steps, converged=False, weights=state.weights)

    def in_other_columns(self, state: State, parts: Iterable[Array]) -> State:
        """The nodes that the same rows hold at rest, given in parts and in other coordinates."""
        n, done, sums = len(state.owners), 0, np.zeros(1)
        for part in parts:
            own, done = slice(done, done + len(part)), done + len(part)
            rows = _weighted(part, None if state.weights is None else state.weights[own])
            sums = sums + sums_by_owner(rows, state.owners[own], self.size)
        shares = np.bincount(state.owners, state.weights, self.size) / n
        return state._replace(nodes=self.at_rest(self.springs(state.reach), shares, sums / n))

    def spacings(self, state: State) -> Array:
        """The length of a cell along each axis, on average over the rows."""
        shares = np.bincount(state.owners, state.weights, self.size) / len(state.owners)
        steps = state.nodes.take(self._ahead, axis=0) - state.nodes.take(self._behind, axis=0)
        return np.sqrt(np.vecdot(steps, steps)) / self._spans @ shares

    def _squared_differences(self, *axes: int) -> Array:
        """The lower bands of DᵀD, where D takes a difference along each of these axes."""
        numbers = np.arange(self.size).reshape(self.shape)
        terms = [(1.0, numbers)]
        for axis in axes:
            terms = [
                (sign * weight, nodes[(slice(None),) * axis + (part,)])
                for weight, nodes in terms
                for sign, part in ((1, slice(1, None)), (-1, slice(-1)))
            ]
        bands = np.zeros((min(2 * self.size // self.shape[0] + 1, self.size), self.size), order="F")
        for (weight, nodes), (other_weight, others) in product(terms, terms):
            if nodes.size and (distance := nodes.flat[0] - others.flat[0]) >= 0:
                bands[distance, others.ravel()] += weight * other_weight
        return bands


def _weighted(rows: Array, weights: Array | None) -> Array:
    return rows if weights is None else rows * weights[:, None]
