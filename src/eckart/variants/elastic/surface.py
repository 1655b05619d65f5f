"""The continuous surface through a grid of nodes, and the way onto it.

Each cell is cut into simplices along its main diagonal (Kuhn's triangulation), so the surface is
a broken line for a curve, and a sheet of triangles for a map. Node [i, j] lies at (i, j).
"""

from functools import cache
from itertools import combinations, product
from typing import Any, NamedTuple

import numpy as np

from eckart.arrays import Array, slices
from eckart.checks import is_whole
from eckart.messages import argument
from eckart.numerics.kmeans import nearest_centres
from eckart.system.threads import map_blocks

# The edges and faces around a block of rows hold no more values than this.
EDGE_VALUES = 2**18
# A face has collapsed in a direction that holds under this share of its squared size.
COLLAPSED = 1e-9
MOST_MOVES = 16
MOST_AXES = 3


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
        self.shape = grid.shape[:-1]
        self.nodes = np.ascontiguousarray(grid.reshape(-1, grid.shape[-1]))
        d, count = len(self.shape), len(self.nodes)
        self.last = np.array(self.shape) - 1
        self.offsets, self.faces = star(d)
        self.step = max(
            EDGE_VALUES // (len(self.offsets) * grid.shape[-1] + self.faces.size * d), 1
        )
        self.places = np.indices(self.shape).reshape(d, count).T
        self.strides = count // np.cumprod(self.shape)
        beside = self.places[:, None] + self.offsets
        inside = ((beside >= 0) & (beside <= self.last)).all(axis=2)
        self.neighbours = np.where(inside, beside @ self.strides, np.arange(count)[:, None])
        edges = (self._edges(np.arange(count)[part]) for part in slices(0, count, self.step))
        grams = np.concatenate([part @ part.mT for part in edges])
        faces = grams[:, self.faces.T[:, :, None], self.faces.T[:, None, :]]
        self.inverses = _inverses(faces.transpose(2, 3, 1, 0))

    def points(self, coordinates: Array) -> Array:
        """The points at (n, d) coordinates. Beyond its border the surface goes straight on."""
        clipped = np.clip(coordinates, 0, self.last)
        points = self._interpolated(clipped)
        if (outer := np.flatnonzero((coordinates != clipped).any(axis=1))).size:
            overshoots = np.abs(coordinates[outer] - clipped[outer])
            slopes = self._slopes(clipped[outer], points[outer])
            points[outer] += np.einsum("ni,inp->np", overshoots, slopes)
        return points

    def project(self, rows: Array) -> tuple[Array, Array]:
        """The coordinates of the points nearest to the rows, and the squared distances to them."""
        coordinates, squares = np.empty((len(rows), len(self.shape))), np.empty(len(rows))
        nearest = nearest_centres(rows, self.nodes)

        def fill(block: slice) -> None:
            part = np.ascontiguousarray(rows[block])
            found = self._within_border(part, nearest[block])
            coordinates[block], squares[block] = self._past_border(part, *found)

        map_blocks(fill, len(rows), self.step)
        return coordinates, squares

    def _within_border(self, rows: Array, at: Array) -> tuple[Array, Array]:
        """From the nearest node, move on for as long as a row lies over halfway to another."""
        coordinates, squares = np.empty((len(rows), len(self.shape))), np.full(len(rows), np.inf)
        walking, left = np.arange(len(rows)), at
        for _ in range(MOST_MOVES):
            found, distances, onward = self._search_star(rows.take(walking, axis=0), at)
            better = distances < squares[walking]
            improved = walking[better]
            coordinates[improved], squares[improved] = found[better], distances[better]
            moving = (onward != at) & (onward != left)
            if not moving.any():
                break
            walking, left, at = walking[moving], at[moving], onward[moving]
        return coordinates, np.maximum(squares, 0)

    def _search_star(self, rows: Array, at: Array) -> tuple[Array, Array, Array]:
        """The best coordinates around each row's node, their squared distance, and a next node."""
        residuals, each = rows - self.nodes.take(at, axis=0), np.arange(len(rows))
        overlaps = np.einsum("nop,np->on", self._edges(at), residuals)[self.faces]
        weights = np.einsum("ijfn,jfn->ifn", self.inverses.take(at, axis=3), overlaps)
        weights *= (weights >= 0).all(axis=0)
        # Least squares treats a face as an endless cone, so points past its rim are drawn back.
        cone_gains = np.einsum("ifn,ifn->fn", weights, overlaps)
        reaches = weights.sum(axis=0)
        shrink = 1 / np.maximum(reaches, 1)
        gains = cone_gains * shrink * (2 - shrink)
        best, best_cone = gains.argmax(axis=0), cone_gains.argmax(axis=0)
        steps = self.offsets.take(self.faces[:, best], axis=0)
        moves = np.einsum("in,ind->nd", weights[:, best, each] * shrink[best, each], steps)
        distances = np.einsum("np,np->n", residuals, residuals) - gains[best, each]
        onward, past = at.copy(), np.flatnonzero(reaches[best_cone, each] > 0.5)
        heaviest = self.faces[weights[:, best_cone[past], past].argmax(axis=0), best_cone[past]]
        onward[past] = self.neighbours[at[past], heaviest]
        return self.places.take(at, axis=0) + moves, distances, onward

    def _past_border(self, rows: Array, coordinates: Array, squares: Array) -> tuple[Array, Array]:
        """Move the rows that stopped at the border outwards, so that they keep their order."""
        outer = np.flatnonzero(((coordinates <= 0) | (coordinates >= self.last)).any(axis=1))
        if not outer.size:
            return coordinates, squares
        rows, start = rows[outer], coordinates[outer]
        points = self._interpolated(start)
        slopes = self._slopes(start, points)
        grams = np.einsum("inp,jnp->ijn", slopes, slopes)
        overlaps = np.einsum("inp,np->in", slopes, rows - points)
        moves = np.einsum("ijn,jn->ni", _inverses(grams), overlaps)
        moved = start + moves * self._outwards(start)
        distances = np.square(rows - self.points(moved)).sum(axis=1)
        better = distances < squares[outer]
        coordinates[outer[better]], squares[outer[better]] = moved[better], distances[better]
        return coordinates, squares

    def _outwards(self, coordinates: Array) -> Array:
        return np.where(2 * coordinates < self.last, -1, 1)

    def _slopes(self, coordinates: Array, points: Array) -> Array:
        """(d, n, p) how the points change with a step along each axis, towards the border."""
        n, d = coordinates.shape
        inner = coordinates - np.eye(d)[:, None] * self._outwards(coordinates) / 2
        return 2 * (points - self._interpolated(inner.reshape(d * n, d)).reshape(d, *points.shape))

    def _interpolated(self, coordinates: Array) -> Array:
        corner = np.minimum(coordinates.astype(np.intp), self.last - 1)
        fractions, at = coordinates - corner, corner @ self.strides
        # The simplex is the path from the corner along the axes, in order of their fractions.
        order = np.argsort(-fractions, axis=1)
        steps = np.cumsum(self.strides[order], axis=1)
        falling = np.sort(fractions, axis=1)[:, ::-1]
        weights = np.concatenate([1 - falling[:, :1], falling], axis=1)
        weights[:, 1:-1] -= falling[:, 1:]
        corners = self.nodes.take(np.column_stack([at, at[:, None] + steps]), axis=0)
        return np.einsum("ni,nip->np", weights, corners)

    def _edges(self, at: Array) -> Array:
        """(n, o, p) from nodes to their neighbours; zero where the grid ends."""
        edges = self.nodes.take(self.neighbours.take(at, axis=0), axis=0)
        edges -= edges[:, :1].copy()
        return edges


def _inverses(matrices: Array) -> Array:
    """Of Gram matrices (d, d, ...), too small and many for LAPACK. Dependent vectors get zeros."""
    swept, least = matrices.copy(), COLLAPSED * np.einsum("ii...->...", matrices)
    for k in range(len(swept)):
        reciprocal = 1 / np.where(swept[k, k] > least, swept[k, k], np.inf)
        line = swept[k] * reciprocal
        swept -= swept[:, k, None] * line
        swept[k] = swept[:, k] = line
        swept[k, k] = -reciprocal
    return -swept


def checked_shape(shape: Any) -> tuple[int, ...]:
    counts = tuple(shape) if np.iterable(shape) else (shape,)
    if not (
        1 <= len(counts) <= MOST_AXES and all(is_whole(count) and count >= 2 for count in counts)
    ):
        raise ValueError(
            f"{argument('shape')} cannot be {shape!r}: give the nodes along each of one to "
            f"{MOST_AXES} axes, 2 or more on each: one count for a curve, or two for a surface"
        )
    return tuple(map(int, counts))
