"""Pictures as points in the space of the eigenfaces, and the distances between them."""

from typing import NamedTuple

import numpy as np

from eckart.arrays import SHARED_CACHE_VALUES, Array
from eckart.results.model import Model
from eckart.sources.dense import Dense
from eckart.system.threads import map_blocks


class FacePoints(NamedTuple):
    """(n, k) scores, and each picture's distance from its reconstruction."""

    scores: Array
    residuals: Array


def points_of(rows: Array, model: Model) -> FacePoints:
    scores, squares = model.projection.distances(Dense(rows))
    return FacePoints(scores, np.sqrt(squares))


def nearest(new: FacePoints, gallery: Array, allowance: float) -> tuple[Array, Array]:
    """For each new picture, the place of the gallery's nearest scores, and the distance from them.

    What is no face may well have a face's scores, but the eigenfaces cannot rebuild it. So a
    residual beyond the `allowance` counts as distance too.
    """

    def search(part: slice) -> Array:
        return squared_gaps(new.scores[part], gallery).argmin(axis=1)

    step = max(2 * SHARED_CACHE_VALUES // len(gallery), 32)
    places = np.concatenate(map_blocks(search, len(new.scores), step))
    gaps = new.scores - gallery[places]
    return places, np.sqrt(np.vecdot(gaps, gaps) + np.maximum(new.residuals**2 - allowance**2, 0))


def squared_gaps(scores: Array, others: Array) -> Array:
    return np.vecdot(scores, scores)[:, None] - 2 * scores @ others.T + np.vecdot(others, others)
