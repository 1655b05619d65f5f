"""The continuous surface through a grid of nodes, and the way onto it.

Each cell is cut into simplices along its main diagonal (Kuhn's triangulation), so the surface is
a broken line for a curve, and a sheet of triangles for a map. Node [i, j] lies at (i, j).
"""

from functools import cache
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from eckart.numerics.arrays import FLOAT32, Array, slices
from eckart.numerics.threads import map_blocks

# The distances from a run of rows to all the nodes stay in a core's own cache.
CACHED_DISTANCES = 2**16
# The edges around a block of rows hold no more values than this.
BLOCK_VALUES = 2**18
# Faces are stiffened by this share of their size, so that a collapsed one has an inverse.
RIDGE = 1e-13


def nearest_nodes(rows: Array, nodes: Array) -> Array:
    """The index of the node nearest to each row. Both are centred, and of moderate size."""
    # |x - y|² = |x|² - 2 (x·y - |y|²/2), and a column of ones takes the last term along.
    targets = np.vstack([nodes.T, -np.einsum("ij,ij->i", nodes, nodes) / 2]).astype(FLOAT32)
    step = max(CACHED_DISTANCES // len(nodes), 64)
    owners = np.empty(len(rows), np.intp)

    def search(block: slice) -> None:
        padded = np.ones((block.stop - block.start, len(targets)), FLOAT32)
        padded[:, :-1] = rows[block]
        for run in slices(0, len(padded), step):
            (padded[run] @ targets).argmax(axis=1, out=owners[block][run])

    map_blocks(search, len(rows), 8 * step)
    return owners


class Star(NamedTuple):
    """The simplices that meet at a node.

    Attributes:
        offsets: (o, d) the steps to its neighbours, after a first step of zero.
        faces: (d, f) which offsets span each face. A lower face is padded with the zero step.
    """

    offsets: Array
    faces: Array


@cache
def star(d: int) -> Star:
    steps = sorted({step for sign in (1, -1) for step in product((0, sign), repeat=d)}, key=any)
    faces = [
        face + (0,) * (d - size)
        for size in range(1, d + 1)
        for face in combinations(range(1, len(steps)), size)
        if all(tuple(np.subtract(steps[a], steps[b])) in steps for a, b in combinations(face, 2))
    ]
    return Star(np.array(steps), np.array(faces).T)


class Surface:
    """The surface through nodes (m1, ..., md, p), which are centred and of moderate size."""

    def __init__(self, grid: Array) -> None:
        self.shape, self.nodes = grid.shape[:-1], grid.reshape(-1, grid.shape[-1])
        d, count = len(self.shape), len(self.nodes)
        self.last = np.array(self.shape) - 1
        self.offsets, self.faces = star(d)
        self.step = max(BLOCK_VALUES // max(len(self.offsets) * grid.shape[-1], 128), 1)
        self.places = np.indices(self.shape).reshape(d, count).T
        self.strides = np.ravel_multi_index(np.eye(d, dtype=int), self.shape)
        beside = self.places[:, None] + self.offsets
        inside = ((beside >= 0) & (beside <= self.last)).all(axis=2)
        self.neighbours = np.where(inside, beside @ self.strides, np.arange(count)[:, None])
        edges = (self._edges(part) for part in slices(0, count, self.step))
        grams = np.concatenate([part @ part.mT for part in edges])
        faces = grams[:, self.faces.T[:, :, None], self.faces.T[:, None, :]]
        ridge = RIDGE * np.einsum("nfii->nf", faces) + 1e-100
        inverses = _inverses(faces.transpose(2, 3, 1, 0) + np.eye(d)[..., None, None] * ridge.T)
        self.inverses = np.ascontiguousarray(inverses)

    def points(self, coordinates: Array) -> Array:
        """The points at (n, d) coordinates. Beyond its border the surface goes straight on."""
        clipped = np.clip(coordinates, 0, self.last)
        points = self._interpolated(clipped)
        for axis, overshoot in enumerate((coordinates - clipped).T):
            if (beyond := np.flatnonzero(overshoot)).size:
                slope = self._slope(clipped[beyond], axis)
                points[beyond] += np.abs(overshoot[beyond, None]) * slope
        return points

    def project(self, rows: Array) -> tuple[Array, Array]:
        """The coordinates of the points nearest to the rows, and the squared distances to them."""
        coordinates, squares = np.empty((len(rows), len(self.shape))), np.empty(len(rows))

        def fill(block: slice) -> None:
            found = self._within_border(rows[block])
            coordinates[block], squares[block] = self._past_border(rows[block], *found)

        map_blocks(fill, len(rows), self.step)
        return coordinates, squares

    def _within_border(self, rows: Array) -> tuple[Array, Array]:
        """From the nearest node, walk on for as long as the best point is at its star's rim."""
        at, walking = nearest_nodes(rows, self.nodes), np.arange(len(rows))
        coordinates, squares = np.empty((len(rows), len(self.shape))), np.full(len(rows), np.inf)
        while walking.size:
            faces, weights, distances = self._best_in_star(rows[walking], at)
            better = np.flatnonzero(distances < squares[walking])
            walking, at = walking[better], at[better]
            faces, weights = faces[:, better], weights[:, better]
            moves = (weights[..., None] * self.offsets[faces]).sum(axis=0)
            coordinates[walking], squares[walking] = self.places[at] + moves, distances[better]
            rim = np.flatnonzero(weights.sum(axis=0) > 1 - 1e-9)
            heaviest = faces[weights[:, rim].argmax(axis=0), rim]
            walking, at = walking[rim], self.neighbours[at[rim], heaviest]
        return coordinates, np.maximum(squares, 0)

    def _best_in_star(self, rows: Array, at: Array) -> tuple[Array, Array, Array]:
        """Each row's nearest face at its node, the weights of that face's edges, and how near."""
        residuals = rows - self.nodes[at]
        overlaps = np.einsum("nop,np->on", self._edges(at), residuals)[self.faces]
        weights = np.einsum("ijfn,jfn->ifn", self.inverses.take(at, axis=3), overlaps)
        weights *= (weights >= 0).all(axis=0)
        shrink = 1 / np.maximum(weights.sum(axis=0), 1)
        gains = np.einsum("ifn,ifn->fn", weights, overlaps) * shrink * (2 - shrink)
        best, each = gains.argmax(axis=0), np.arange(len(rows))
        distances = np.einsum("np,np->n", residuals, residuals) - gains[best, each]
        return self.faces[:, best], weights[:, best, each] * shrink[best, each], distances

    def _past_border(self, rows: Array, coordinates: Array, squares: Array) -> tuple[Array, Array]:
        """Move the rows that stopped at the border outwards, so that they keep their order."""
        outer = np.flatnonzero(((coordinates <= 0) | (coordinates >= self.last)).any(axis=1))
        if not outer.size:
            return coordinates, squares
        rows, start, d = rows[outer], coordinates[outer], len(self.shape)
        slopes = np.array([self._slope(start, axis) for axis in range(d)])
        grams = np.einsum("inp,jnp->ijn", slopes, slopes)
        grams += np.eye(d)[..., None] * (1e-9 * np.einsum("iin->n", grams) + 1e-100)
        overlaps = np.einsum("inp,np->in", slopes, rows - self._interpolated(start))
        moves = np.einsum("ijn,jn->ni", _inverses(grams), overlaps)
        moved = start + moves * self._outwards(start)
        distances = np.square(rows - self.points(moved)).sum(axis=1)
        better = distances < squares[outer]
        coordinates[outer[better]], squares[outer[better]] = moved[better], distances[better]
        return coordinates, squares

    def _outwards(self, coordinates: Array) -> Array:
        return np.where(2 * coordinates < self.last, -1, 1)

    def _slope(self, coordinates: Array, axis: int) -> Array:
        """How the surface changes with a step along an axis, towards the nearer border."""
        inner = coordinates.copy()
        inner[:, axis] -= self._outwards(coordinates)[:, axis] / 2
        return 2 * (self._interpolated(coordinates) - self._interpolated(inner))

    def _interpolated(self, coordinates: Array) -> Array:
        corner = np.clip(coordinates.astype(np.intp), 0, self.last - 1)
        fractions, at = coordinates - corner, corner @ self.strides
        points = self.nodes[at]
        for axes in np.argsort(-fractions, axis=1).T:
            following = at + self.strides[axes]
            fraction = np.take_along_axis(fractions, axes[:, None], axis=1)
            points += fraction * (self.nodes[following] - self.nodes[at])
            at = following
        return points

    def _edges(self, at: Array | slice) -> Array:
        """(n, o, p) from nodes to their neighbours; zero where the grid ends."""
        edges = self.nodes.take(self.neighbours[at], axis=0)
        edges -= self.nodes[at][:, None]
        return edges


def _inverses(matrices: Array) -> Array:
    """Of positive definite (d, d, ...) matrices, which are too small and many for LAPACK."""
    swept = matrices.copy()
    for k in range(len(swept)):
        pivot = swept[k, k].copy()
        line = swept[k] / pivot
        swept -= swept[:, k, None] * line
        swept[k] = swept[:, k] = line
        swept[k, k] = -1 / pivot
    return -swept
