"""Pictures as points in the space of the eigenfaces, and the distances between them."""

from typing import NamedTuple

import numpy as np

from eckart.arrays import FLOAT64, Array
from eckart.results.model import Model
from eckart.system.threads import map_blocks

BLOCK_VALUES = 2**19


class Points(NamedTuple):
    """(n, k) scores, and each picture's distance from its reconstruction."""

    scores: Array
    residuals: Array


def points_of(rows: Array, model: Model) -> Points:
    components = model.components.astype(FLOAT64, copy=False)
    scores, squares = np.empty((len(rows), len(components))), np.empty(len(rows))

    def project(part: slice) -> None:
        centred = rows[part].astype(FLOAT64)
        centred -= model.mean
        scores[part] = centred @ components.T
        squares[part] = np.vecdot(centred, centred) - np.vecdot(scores[part], scores[part])

    map_blocks(project, len(rows), max(BLOCK_VALUES // rows.shape[1], 32))
    return Points(scores, np.sqrt(np.maximum(squares, 0)))


def nearest(new: Points, gallery: Array, allowance: float) -> tuple[Array, Array]:
    """For each new picture, the place of the gallery's nearest scores, and the distance from them.

    What is no face may well have a face's scores, but the eigenfaces cannot rebuild it. So a
    residual beyond the `allowance` counts as distance too.
    """

    def search(part: slice) -> Array:
        return squared_gaps(new.scores[part], gallery).argmin(axis=1)

    step = max(BLOCK_VALUES // len(gallery), 32)
    places = np.concatenate(map_blocks(search, len(new.scores), step))
    gaps = new.scores - gallery[places]
    return places, np.sqrt(np.vecdot(gaps, gaps) + np.maximum(new.residuals**2 - allowance**2, 0))


def squared_gaps(scores: Array, others: Array) -> Array:
    return np.vecdot(scores, scores)[:, None] - 2 * scores @ others.T + np.vecdot(others, others)
