"""The Fréchet mean: the point of a manifold with the least mean squared distance to others."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from eckart.numerics.arrays import EPS64, Array
from eckart.numerics.threads import map_blocks
from eckart.variants.manifolds import Manifold, OffManifoldError

T = TypeVar("T")

# The mean of the logarithms, as a share of their spread, at which the search ends.
TOL = 1e-10
# Where rounding stops the search before that, this much still counts as converged.
STALLED_TOL = 1e-6
MOST_STEPS = 500
MOST_FAILURES = 8
# A block of points holds this many values, which stay in a core's own cache.
BLOCK_VALUES = 2**15


class Mean(NamedTuple):
    point: Array
    steps: int
    converged: bool


def over_blocks(work: Callable[[Array], T], points: Array) -> list[T]:
    """`work` on each block of points, on our threads. Errors count points from the very first."""

    def located(block: slice) -> T:
        try:
            return work(points[block])
        except OffManifoldError as error:
            raise OffManifoldError(block.start + error.index, error.problem) from None

    return map_blocks(located, len(points), max(BLOCK_VALUES // points[0].size, 1))


def frechet_mean(manifold: Manifold, points: Array) -> Mean:
    """Follow the mean logarithm, with Barzilai and Borwein's steps to allow for the curvature."""

    def pull(base: Array) -> tuple[Array, float]:
        sums, squares = zip(*over_blocks(lambda b: manifold.pull(base, b), points), strict=True)
        return sum(sums) / len(points), sum(squares) / len(points)

    point = np.array(manifold.guess(points))
    (direction, variance), length, failures = pull(point), 1.0, 0
    for step in range(MOST_STEPS):
        size = float(np.linalg.norm(direction))
        if size <= TOL * variance**0.5 + 8 * EPS64:
            return Mean(point, step, True)
        if failures == MOST_FAILURES:
            break
        trial = manifold.exp(point, length * direction[None])[0]
        following, trial_variance = pull(trial)
        # Near the mean the variance is level to within rounding, but the direction still shrinks.
        level = trial_variance <= variance * (1 + 1e-9) and np.linalg.norm(following) < size
        if not (level or trial_variance < variance * (1 - 1e-13)):
            length, failures = length / 4, failures + 1
            continue
        curvature = direction @ (direction - following) / (length * size**2)
        length = 1 / max(curvature, 0.02) if curvature > 0 else 2 * length
        point, direction, variance, failures = trial, following, trial_variance, 0
    return Mean(point, step, size <= STALLED_TOL * variance**0.5 + 1e-12)
