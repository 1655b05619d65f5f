"""First guesses at where each row lies on a map, each on a scale from 0 to 1."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from eckart.arrays import Array
from eckart.numerics.algebra import eigenpairs
from eckart.numerics.kmeans import nearest_centres, sums_by_owner
from eckart.numerics.signs import signs
from eckart.variants.vectors import padded

# The rows are summed up by at most this many centres, which are drawn in rounds.
CENTRES = 300
ROUNDS = 6
# A centre needs more than this share of the usual number of rows.
STRAY = 0.3
# Paths are measured from this many of the centres.
LANDMARKS = 32
# The numbers of neighbours that are tried, for each number of axes.
NEIGHBOURS = {1: (0,), 2: (5, 7, 10), 3: (8, 12)}


def unit_places(scores: Array, d: int) -> Array:
    """The first d columns, scaled so that a few far rows do not leave most of a grid empty."""
    places = padded(scores.T, d).T
    ranks = np.array([0.005, 0.995]) * (len(places) - 1)
    ends = [np.interp(ranks, np.arange(len(places)), column) for column in np.sort(places.T)]
    low, high = np.transpose(ends)
    return np.clip((places - low) / np.where(high > low, high - low, 1), 0, 1)


class Paths(NamedTuple):
    """Distances through the data, as Isomap measures them.

    Softening cannot wind a flat map into a spiral, since it would have to pass through itself.

    Attributes:
        owners: each row's centre.
        lengths: (centres, landmarks) from each centre to each of the first few.
    """

    rows: Array
    owners: Array
    lengths: Array

    def unrolled(self, d: int) -> Array:
        """Places for the rows, by classical scaling of the landmarks and distances from them."""
        landmarks = slice(self.lengths.shape[1])
        products = -(self.lengths**2) / 2
        products -= products.mean(axis=1, keepdims=True)
        products -= products[landmarks].mean(axis=0)
        values, vectors = (found[:d] for found in eigenpairs(products[landmarks], d))
        places = products @ vectors.T / np.sqrt(np.maximum(values, 1e-12 * values[0] + 1e-60))
        # Turn the sheet square to all the centres, and let the data's own axes give it its signs.
        places -= places.mean(axis=0)
        places = (places @ eigenpairs(places.T @ places, d)[1].T)[self.owners]
        return places * signs(places.T @ self.rows)

    def distortion(self, places: Array) -> float:
        """The share of the paths' variance that distances between the rows' places miss."""
        centres = _means(places, self.owners)
        distances = np.sqrt(_squared_distances(centres, centres[: self.lengths.shape[1]]))
        first, second = ((side - side.mean()).ravel() for side in (distances, self.lengths))
        variances = first.dot(first) * second.dot(second)
        return float(1 - first.dot(second) ** 2 / variances) if variances else 1.0


def paths_through(rows: Array, d: int) -> tuple[Paths, Array, float]:
    """Along the shortest tree through the centres and, for a sheet, between mutual neighbours.

    Too few links make detours, and too many make short cuts: the paths that lie flattest win.
    They come with the rows' unrolled places, and the distortion of those.
    """
    centres, owners = _centres(rows)
    squares = _squared_distances(centres, centres)
    size, landmarks = len(centres), np.arange(min(LANDMARKS, len(centres)))
    tree, ordered, found = _shortest_tree(squares), np.sort(squares, axis=1), []
    for count in NEIGHBOURS[d]:
        near = squares <= ordered[:, min(count, size - 1), None]
        links = np.flatnonzero(tree | (near & near.T))
        starts = np.searchsorted(links, size * np.arange(size + 1)).astype(np.int32)
        ends = (links % size).astype(np.int32)
        graph = sparse.csr_array((np.sqrt(squares.take(links)), ends, starts), squares.shape)
        paths = Paths(rows, owners, csgraph.dijkstra(graph, indices=landmarks).T)
        places = paths.unrolled(d)
        found.append((paths, places, paths.distortion(places)))
    return min(found, key=lambda triple: triple[2])


def _centres(rows: Array) -> tuple[Array, Array]:
    """Means of neighbouring rows, which lie more evenly and nearer the sheet than rows do."""
    random = np.random.default_rng(0)
    gaps, owners = np.full(len(rows), 1e30), np.zeros(len(rows), np.intp)
    for first in range(0, min(CENTRES, len(rows)), CENTRES // ROUNDS):
        # As in k-means++, a row is the likelier to be drawn the farther it is from every centre.
        drawn = np.argsort(-gaps / random.exponential(size=len(rows)))[: CENTRES // ROUNDS]
        if not len(centres := rows[drawn[gaps[drawn] > 1e-12]]):
            break
        nearest = nearest_centres(rows, centres)
        offsets = rows - centres.take(nearest, axis=0)
        squares = np.einsum("ij,ij->i", offsets, offsets)
        owners, gaps = np.where(squares < gaps, first + nearest, owners), np.minimum(squares, gaps)
    owners = _renumbered(owners)
    for _ in range(2):
        # A centre of a few stray rows could bridge two folds of the sheet.
        counts = np.bincount(owners)
        centres = _means(rows, owners)[counts > STRAY * np.median(counts)]
        owners = _renumbered(nearest_centres(rows, centres))
    return _means(rows, owners), owners


def _renumbered(owners: Array) -> Array:
    """Without the centres that own no row."""
    return (np.cumsum(np.bincount(owners) > 0) - 1)[owners]


def _means(rows: Array, owners: Array) -> Array:
    counts = np.bincount(owners)
    return sums_by_owner(rows, owners, len(counts)) / counts[:, None]


def _squared_distances(first: Array, second: Array) -> Array:
    """Never quite zero, which in a sparse graph would mean no link."""
    squares = first @ (-2 * second.T)
    squares += np.vecdot(first, first)[:, None]
    squares += np.vecdot(second, second)
    return np.maximum(squares, 1e-14, out=squares)


def _shortest_tree(distances: Array) -> Array:
    """Its links as a mask, by Prim's method: SciPy's sorts all the pairs, which takes longer."""
    reach, outside = np.full(len(distances), np.inf), distances.copy()
    joined = [0]
    for _ in range(len(distances) - 1):
        outside[:, joined[-1]] = reach[joined[-1]] = np.inf
        joined.append(int(np.minimum(reach, outside[joined[-1]], out=reach).argmin()))
    # Each centre hangs from the nearest of those that joined before it.
    order = np.argsort(joined)
    parents = np.where(order < order[:, None], distances, np.inf).argmin(axis=1)
    links = np.zeros(distances.shape, bool)
    links[np.arange(len(links)), parents] = True
    return links | links.T
