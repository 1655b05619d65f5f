"""Running EM to its fixed point, with Anderson's acceleration."""

from typing import NamedTuple

import numpy as np

from eckart.numerics.arrays import EPS64, Array
from eckart.numerics.threads import single_threaded_blas
from eckart.solvers.factors import Step
from eckart.solvers.filling import LEAST_NOISE, Factors

# The earlier steps from which the next model is extrapolated.
MEMORY = 10
# After so many steps, the rule for forgetting them changes.
SPELL = 40
# A change this small is rounding, and so is a larger one where there is little noise.
ROUNDING = 1e-11


class Settled(NamedTuple):
    """A model, with an estimate of how far its expected scatter is from the limit, relatively."""

    factors: Factors
    error: float
    steps: int
    converged: bool


def settle(step: Step, start: Factors, tol: float, most_steps: int) -> Settled:
    factors, changes = start, []
    points: list[Array] = []
    images: list[Array] = []
    with single_threaded_blas():
        while True:
            following, change = step(factors)
            changes.append(change)
            error = _distance_left(changes)
            latest, rounding = max(changes[-3:]), max(ROUNDING, 8 * EPS64 / factors.noise.min())
            stalled = latest <= ROUNDING or rounding >= latest > max(changes[-6:-3], default=1) / 2
            error, converged = (4 * latest, True) if stalled else (error, error <= tol)
            if converged or len(changes) == most_steps:
                return Settled(following, error, len(changes), converged)
            if following.loadings.shape != factors.loadings.shape:
                factors = following
                continue
            point, image = _packed(factors), _packed(_aligned(following, factors))
            # Flat ground that defeats strict restarts yields to lenient ones, and the reverse.
            growth = 1 + len(changes) // SPELL % 2
            if points and _length(point, image) > growth * _length(points[-1], images[-1]):
                # Plain EM is sure of its way, and takes over until its steps shrink again.
                points, images = [], []
            points, images = [*points[-MEMORY:], point], [*images[-MEMORY:], image]
            factors = _unpacked(_extrapolated(np.array(points), np.array(images)), following)


def _length(start: Array, end: Array) -> float:
    return float(np.linalg.norm(end - start))


def _distance_left(changes: list[float]) -> float:
    """The sum of the changes to come, if they go on shrinking as they lately have."""
    recent = np.array(changes[1:][-6:])
    if len(recent) < 2:
        return np.inf
    rate = min((recent[-1] / (recent[0] + 1e-300)) ** (1 / (len(recent) - 1)), 0.99)
    # One short step may be luck, so the earlier ones are carried forward at the same rate.
    expected = (recent * rate ** np.arange(len(recent))[::-1])[-3:].max()
    return float(expected / (1 - rate))


def _extrapolated(points: Array, images: Array) -> Array:
    """The blend of the images whose residuals blend to the least."""
    residuals = images - points
    blend = np.linalg.lstsq(np.diff(residuals, axis=0).T, residuals[-1], rcond=1e-8)[0]
    return images[-1] - blend @ np.diff(images, axis=0)


def _aligned(factors: Factors, target: Factors) -> Factors:
    """The same model, with its loadings rotated as near as can be to the target's."""
    left, _, right = np.linalg.svd(factors.loadings.T @ target.loadings)
    return factors._replace(loadings=factors.loadings @ (left @ right))


def _packed(factors: Factors) -> Array:
    return np.column_stack([factors.mean, np.sqrt(factors.noise), factors.loadings]).ravel()


def _unpacked(packed: Array, plain: Factors) -> Factors:
    table = packed.reshape(len(plain.mean), -1)
    noise = np.maximum(table[:, 1] ** 2, np.maximum(plain.noise / 100, LEAST_NOISE / 2))
    return Factors(table[:, 0], table[:, 2:], noise)
