"""The distance past which a face is unknown, calibrated on the gallery alone."""

from typing import NamedTuple

import numpy as np

from eckart.applications.faces.space import FacePoints, points_of, squared_gaps
from eckart.arrays import Array
from eckart.decompose import pca
from eckart.numerics.gram import cross_products
from eckart.results.model import Model
from eckart.system.blas import single_threaded_blas
from eckart.system.threads import map_threads

# The threshold lets in this share of the trial strangers. Of real ones it is about a tenth, since
# the whole gallery offers them more faces to resemble.
FALSE_ACCEPTS = 0.06
# A fifth of the people at a time play strangers, until so many pictures have.
FOLDS, ENOUGH_TRIALS, MOST_TRIALS = 5, 160, 1000
FEWEST_PEOPLE = 8
# Among fewer people, the threshold is this multiple of the widest gap within one person, but
# between these shares of the gap between two.
OWN_MARGIN, OTHERS_SHARES = 1.1, (0.7, 0.9)
# Pictures are copies if their squared distance is under this share of the mean squared score.
COPIES = 1e-4


class Limits(NamedTuple):
    """The threshold of the distance, and the residual that a face may have without adding to it."""

    threshold: float
    allowance: float


def calibrated(rows: Array, model: Model, gallery: FacePoints, people: Array) -> Limits:
    """The limits for the pictures that gave a model. People are numbered from 0."""
    if people.max() + 1 < FEWEST_PEOPLE:
        return _from_gaps(gallery, people)
    # Eigenfaces fit their own pictures best, so strangers must be kept out of the fit too.
    folds = people % FOLDS
    needed = int(np.searchsorted(np.cumsum(np.bincount(folds)), ENOUGH_TRIALS)) + 1
    coordinates, k = _narrowed(rows, model), gallery.scores.shape[1]
    # The fits of a small gallery are mostly Python, in which threads only wait for each other.
    each = map_threads if len(rows) > 100 else map
    trials = each(lambda fold: _strangers(coordinates, folds == fold, k), range(min(needed, FOLDS)))
    gaps, residuals = map(np.concatenate, zip(*trials, strict=True))
    if not len(gaps):
        return _from_gaps(gallery, people)
    allowance = max(np.quantile(residuals, 0.9), gallery.residuals.max())
    return Limits(float(np.quantile(gaps, FALSE_ACCEPTS)), float(allowance))


def _strangers(rows: Array, held: Array, k: int) -> tuple[Array, Array]:
    """By eigenfaces of the rest: each held picture's gap to the rest, and its residual."""
    rest = rows[~held]
    model = pca(rest, min(k, len(rest) - 1), tol=1e-2)
    strangers = points_of(_thinned(rows[held]), model)
    gaps = _gaps(strangers.scores, points_of(rest, model).scores).min(axis=1)
    return gaps[np.isfinite(gaps)], strangers.residuals


def _from_gaps(gallery: FacePoints, people: Array) -> Limits:
    """Too few people cannot spare any, so the gaps between the gallery's own pictures must do."""
    gaps = _gaps(_thinned(gallery.scores), gallery.scores)
    same = _thinned(people)[:, None] == people
    own, others = (gaps.min(axis=1, where=mask, initial=np.inf) for mask in (same, ~same))
    own, others = own[np.isfinite(own)], others[np.isfinite(others)]
    threshold = OWN_MARGIN * own.max() if len(own) else np.inf
    if len(others):
        threshold = np.clip(
            threshold, *np.multiply(OTHERS_SHARES, np.quantile(others, FALSE_ACCEPTS))
        )
    return Limits(float(threshold), float(gallery.residuals.max()))


def _gaps(scores: Array, gallery: Array) -> Array:
    """All the distances, but infinite between copies, which say nothing of how faces differ."""
    squares = squared_gaps(scores, gallery)
    squares[squares <= COPIES * np.vecdot(gallery, gallery).mean()] = np.inf
    return np.sqrt(squares)


def _thinned(items: Array) -> Array:
    return items[:: -(-len(items) // MOST_TRIALS)]


def _narrowed(rows: Array, model: Model) -> Array:
    """Rows that lie as far apart as these, in no more columns than there are rows."""
    n, p = rows.shape
    if n >= p:
        return rows
    level = np.rint(model.mean.mean())
    gram = cross_products(rows.T, np.full(n, level), "float64").gram
    # The ridge outweighs rounding, and so keeps the matrix positive where pictures repeat.
    with single_threaded_blas():
        return np.linalg.cholesky(gram + 1e-12 * np.trace(gram) * np.eye(n))
