"""The Fréchet mean: the point of a manifold with the least mean squared distance to others."""

import math
from collections.abc import Callable
from functools import partial, reduce
from operator import add
from typing import NamedTuple, TypeVar

import numpy as np

from eckart.arrays import Array, slices
from eckart.system.threads import map_threads
from eckart.variants.manifolds.manifold import LogSums, Manifold, OffManifoldError

T = TypeVar("T")

# The mean of the logarithms, as a share of their spread, at which the search ends.
TOL = 1e-8
# Where rounding stops the search before that, this much still counts as converged.
STALLED_TOL = 1e-6
MOST_STEPS = 500
MOST_FAILURES = 8
# A block of points holds up to this many values.
POINT_VALUES = 2**19


class Mean(NamedTuple):
    """The mean, and (n, q) the tangent vectors that lead from it to the points."""

    point: Array
    vectors: Array
    steps: int
    converged: bool


def in_blocks(manifold: Manifold, points: Array) -> list[Array]:
    """Blocks of one length but for the last, and in pairs, so that threads share them evenly."""
    if points.size <= manifold.few_values:
        return [points]
    count = 2 * math.ceil(points.size / POINT_VALUES / 2)
    return [points[part] for part in slices(0, len(points), math.ceil(len(points) / count))]


def over_blocks(work: Callable[..., T], blocks: list[Array], *more: list[Array]) -> list[T]:
    """`work` on each block of points, on our threads. Errors count points from the very first."""
    if len(blocks) == 1:
        return [work(*(each[0] for each in (blocks, *more)))]

    def located(number: int) -> T:
        try:
            return work(*(each[number] for each in (blocks, *more)))
        except OffManifoldError as error:
            raise OffManifoldError(number * len(blocks[0]) + error.index, error.problem) from None

    return map_threads(located, range(len(blocks)))


def _logarithms(
    manifold: Manifold, base: Array, blocks: list[Array], parts: list[LogSums]
) -> Array:
    formed = [part.vectors for part in parts if part.vectors is not None]
    if len(formed) == len(blocks):
        return np.concatenate(formed)
    if len(blocks) == 1:
        return manifold.log(base, blocks[0])
    # A few points show the width of the result, and the layout that is quickest to fill.
    first, ends = manifold.log(base, blocks[0][:2]), np.cumsum([len(b) for b in blocks])
    vectors = np.empty_like(first, shape=(ends[-1], first.shape[1]))
    over_blocks(
        lambda block, part: np.copyto(part, manifold.log(base, block)),
        blocks,
        np.split(vectors, ends[:-1]),
    )
    return vectors


def frechet_mean(manifold: Manifold, blocks: list[Array]) -> Mean:
    """Follow the mean logarithm, with Barzilai and Borwein's steps to allow for the curvature."""

    def mean_log(base: Array) -> tuple[Array, float, list[LogSums]]:
        parts = over_blocks(partial(manifold.log_sums, base), blocks)
        sums, squares, _ = zip(*parts, strict=True)
        return reduce(add, sums) / n, sum(squares) / n, parts

    n = sum(map(len, blocks))
    # The guess of the blocks' guesses spares a copy of all the points.
    guesses = np.array(over_blocks(manifold.guess, blocks))
    point = guesses[0] if len(blocks) == 1 else np.array(manifold.guess(guesses))
    (direction, variance, parts), length, failures = mean_log(point), 1.0, 0
    for step in range(MOST_STEPS + 1):
        size = math.sqrt(direction.dot(direction))
        if size <= TOL * variance**0.5 or failures == MOST_FAILURES or step == MOST_STEPS:
            break
        trial = manifold.exp(point, length * direction[None])[0]
        following, trial_variance, trial_parts = mean_log(trial)
        # Near the mean the variance is level to within rounding, but the direction still shrinks.
        level = trial_variance <= variance * (1 + 1e-9) and following.dot(following) < size**2
        if not (level or trial_variance < variance * (1 - 1e-13)):
            length, failures = length / 4, failures + 1
            continue
        curvature = direction @ (direction - following) / (length * size**2)
        length = 1 / max(curvature, 0.02) if curvature > 0 else 2 * length
        point, direction, variance, parts = trial, following, trial_variance, trial_parts
        failures = 0
    converged = size <= STALLED_TOL * variance**0.5 + 1e-12
    return Mean(point, _logarithms(manifold, point, blocks, parts), step, converged)
