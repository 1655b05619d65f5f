"""First guesses at where each row lies on a map, each on a scale from 0 to 1."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from eckart.numerics.algebra import eigenpairs
from eckart.numerics.arrays import Array
from eckart.numerics.signs import signs
from eckart.variants.elastic_surface import nearest_nodes

# The rows are summed up by at most this many centres, which are drawn in rounds.
CENTRES = 300
ROUNDS = 6
# A centre needs more than this share of the usual number of rows.
STRAY = 0.25
# Paths are measured from this many of the centres.
ANCHORS = 32
NEIGHBOURS_PER_AXIS = 4


def flat_places(scores: Array, d: int) -> Array:
    """Along the first d columns. A few far rows do not leave most of the scale empty."""
    places = np.pad(scores[:, :d], ((0, 0), (0, max(d - scores.shape[1], 0))))
    low, high = np.quantile(places, [0.005, 0.995], axis=0)
    return np.clip((places - low) / np.where(high > low, high - low, 1), 0, 1)


class Paths:
    """Distances through the data, as Isomap measures them, for a sheet of d dimensions.

    Softening cannot wind a flat map into a spiral, since it would have to pass through itself.
    """

    def __init__(self, rows: Array, d: int) -> None:
        self.rows, self.d = rows, d
        centres, self.owners = _centres(rows)
        self.anchors = np.arange(min(ANCHORS, len(centres)))
        self.lengths = csgraph.dijkstra(_links(centres, d), indices=self.anchors).T

    def unrolled_places(self) -> Array:
        """Classical scaling of the anchors, with the rest placed by their distances from them."""
        products = -(self.lengths**2) / 2
        products -= products.mean(axis=1, keepdims=True)
        products -= products[self.anchors].mean(axis=0)
        values, vectors = (found[: self.d] for found in eigenpairs(products[self.anchors], self.d))
        places = products @ vectors.T / np.sqrt(np.maximum(values, 1e-12 * values[0] + 1e-60))
        # Turn the sheet square to all the centres, and let the data's own axes give it its signs.
        places -= places.mean(axis=0)
        places = (places @ eigenpairs(places.T @ places, self.d)[1].T)[self.owners]
        return flat_places(places * signs(places.T @ self.rows), self.d)

    def distortion(self, places: Array) -> float:
        """The share of the paths' variance that distances between the rows' places miss."""
        centres = _means(places, self.owners)
        distances = np.linalg.norm(centres[:, None] - centres[self.anchors], axis=2)
        if not (distances.std() and self.lengths.std()):
            return 1.0
        return float(1 - np.corrcoef(distances.ravel(), self.lengths.ravel())[0, 1] ** 2)


def _centres(rows: Array) -> tuple[Array, Array]:
    """Means of neighbouring rows, which lie more evenly and nearer the sheet than rows do."""
    random = np.random.default_rng(0)
    gaps, chosen = np.ones(len(rows)), np.empty(0, np.intp)
    for _ in range(ROUNDS):
        # As in k-means++, a row is the likelier to be drawn the farther it is from every centre.
        drawn = np.argsort(-gaps / random.exponential(size=len(rows)))[: CENTRES // ROUNDS]
        chosen = np.r_[chosen, drawn[gaps[drawn] > 1e-12]]
        owners = nearest_nodes(rows, rows[chosen])
        gaps = np.square(rows - rows[chosen[owners]]).sum(axis=1)
    owners = np.unique(owners, return_inverse=True)[1]
    for _ in range(2):
        # A centre of a few stray rows could bridge two folds of the sheet.
        counts = np.bincount(owners)
        centres = _means(rows, owners)[counts > STRAY * np.median(counts)]
        owners = np.unique(nearest_nodes(rows, centres), return_inverse=True)[1]
    return _means(rows, owners), owners


def _means(rows: Array, owners: Array) -> Array:
    members = sparse.csc_array((np.ones(len(rows)), owners, np.arange(len(rows) + 1)))
    return members @ rows / np.bincount(owners)[:, None]


def _links(centres: Array, d: int) -> sparse.csr_array:
    """The shortest tree through the centres and, for a sheet, the links of mutual neighbours."""
    norms = np.einsum("ij,ij->i", centres, centres)
    squares = np.maximum(norms + norms[:, None] - 2 * centres @ centres.T, 1e-14)
    linked = _shortest_tree(squares)
    if d > 1:
        count = min(NEIGHBOURS_PER_AXIS * d, len(centres) - 1)
        near = squares <= np.partition(squares, count, axis=1)[:, count, None]
        linked |= near & near.T
    ends = np.nonzero(linked | linked.T)
    return sparse.csr_array((np.sqrt(squares[ends]), ends), shape=linked.shape)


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
    return parents[:, None] == np.arange(len(distances))
