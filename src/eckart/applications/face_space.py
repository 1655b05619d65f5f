"""Pictures as points in the space of the eigenfaces, and the distances between them."""

from typing import NamedTuple

import numpy as np

from eckart.model import Model
from eckart.numerics.arrays import FLOAT64, Array
from eckart.numerics.threads import map_blocks

# The threshold lets in about this share of strangers.
FALSE_ACCEPTS = 0.1
# With nobody else to compare, it is this multiple of the person's own widest gap.
LONE_MARGIN = 1.1
MOST_TRIALS = 2000
BLOCK_VALUES = 2**19


class Points(NamedTuple):
    """(n, k) scores, and each picture's distance from its reconstruction."""

    scores: Array
    residuals: Array


def points_of(rows: Array, model: Model) -> Points:
    components = model.components.astype(FLOAT64, copy=False)
    scores, squares = np.empty((len(rows), len(components))), np.empty(len(rows))

    def project(part: slice) -> None:
        centred = np.subtract(rows[part], model.mean, dtype=FLOAT64)
        scores[part] = centred @ components.T
        squares[part] = np.vecdot(centred, centred) - np.vecdot(scores[part], scores[part])

    map_blocks(project, len(rows), max(BLOCK_VALUES // rows.shape[1], 32))
    return Points(scores, np.sqrt(np.maximum(squares, 0)))


def nearest(new: Points, gallery: Points) -> tuple[Array, Array]:
    """For each new picture, the gallery's with the nearest scores, and the distance from it."""
    step = max(BLOCK_VALUES // len(gallery.scores), 32)

    def search(part: slice) -> Array:
        return _squared_gaps(new.scores[part], gallery.scores).argmin(axis=1)

    places = np.concatenate(map_blocks(search, len(new.scores), step))
    return places, _distances(new, gallery, places)


def calibrated_threshold(gallery: Points, people: Array) -> float:
    """The distance that few strangers come within: each picture plays one, to the other people."""
    trials = np.arange(0, len(people), -(-len(people) // MOST_TRIALS))
    alone = (people == people[0]).all()
    same = 1e-9 * np.vecdot(gallery.scores, gallery.scores).max()

    def try_out(part: slice) -> Array:
        own = trials[part]
        gaps = _squared_gaps(gallery.scores[own], gallery.scores)
        # A copy of a picture says nothing about how far apart faces lie.
        gaps[(gaps <= same) | ((people[own, None] == people) & ~alone)] = np.inf
        strangers = Points(gallery.scores[own], gallery.residuals[own])
        return _distances(strangers, gallery, gaps.argmin(axis=1))[np.isfinite(gaps.min(axis=1))]

    distances = np.concatenate(map_blocks(try_out, len(trials), 256))
    if alone:
        return LONE_MARGIN * float(distances.max())
    # Among few people, the least of the distances is itself one that strangers often reach.
    return float(np.quantile(distances, FALSE_ACCEPTS)) * (1 - 0.2 / (people.max() + 1))


def _squared_gaps(scores: Array, others: Array) -> Array:
    return np.vecdot(scores, scores)[:, None] - 2 * scores @ others.T + np.vecdot(others, others)


def _distances(new: Points, gallery: Points, places: Array) -> Array:
    """Between the scores, together with what the eigenfaces miss of the new picture alone.

    They miss more of any picture that they were not learnt from, and most of what is no face.
    By scores alone such pictures would seem nearer than the gallery's own do to each other.
    """
    gaps = new.scores - gallery.scores[places]
    missed = np.maximum(new.residuals**2 - gallery.residuals[places] ** 2, 0)
    return np.sqrt(np.vecdot(gaps, gaps) + missed)
