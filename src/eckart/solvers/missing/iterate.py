"""Running EM to its fixed point, with Anderson's acceleration."""

from typing import NamedTuple

import numpy as np

from eckart.arrays import EPS64, Array
from eckart.solvers.missing.em_step import Step
from eckart.solvers.missing.posterior import Factors
from eckart.system.threads import single_threaded_blas

# The earlier steps from which the next model is extrapolated.
MEMORY = 10
# A change this small is rounding, and so is a larger one where there is little noise.
ROUNDING = 1e-11


class Settled(NamedTuple):
    """A model, with an estimate of how far its expected scatter is from the limit, relatively."""

    factors: Factors
    error: float
    steps: int
    converged: bool


def settle(step: Step, start: Factors, tol: float, most_steps: int) -> Settled:
    factors, changes, history = start, [], _History()
    with single_threaded_blas():
        while True:
            changes.append(step.expect(factors))
            error = _distance_left(changes, step.least_rate)
            latest, rounding = max(changes[-3:]), max(ROUNDING, 8 * EPS64 / factors.noise.min())
            stalled = latest <= ROUNDING or rounding >= latest > max(changes[-6:-3], default=1) / 2
            error, converged = (4 * latest, True) if stalled else (error, error <= tol)
            if converged or len(changes) == most_steps:
                return Settled(factors, error, len(changes), converged)
            following = step.maximise()
            if following.loadings.shape == factors.loadings.shape:
                point, image = _packed(factors), _packed(_aligned(following, factors))
                following = _unpacked(history.extrapolated(point, image), following)
            factors = following


def _distance_left(changes: list[float], least_rate: float) -> float:
    """The sum of the changes to come, if they go on shrinking as they lately have."""
    recent = changes[1:][-6:]
    if len(recent) < 2:
        return np.inf
    seen = (recent[-1] / (recent[0] + 1e-300)) ** (1 / (len(recent) - 1))
    rate = min(max(seen, least_rate), 0.99)
    # One short step may be luck, so the earlier ones are carried forward at the same rate.
    expected = max(change * rate**age for age, change in enumerate(recent[:-4:-1]))
    return float(expected / (1 - rate))


class _History:
    """Where EM took the latest points, and its moves to get there."""

    def __init__(self) -> None:
        self.images: list[Array] = []
        self.moves: list[Array] = []

    def extrapolated(self, point: Array, image: Array) -> Array:
        """The blend of the images whose moves blend to the least."""
        move = image - point
        if self.moves and move @ move > 4 * (self.moves[-1] @ self.moves[-1]):
            # Plain EM is sure of its way, and takes over until its steps shrink again.
            self.images, self.moves = [], []
        leap = np.zeros(len(point))
        if self.moves:
            blend = np.linalg.lstsq((move - self.moves).T, move, rcond=1e-8)[0]
            leap = blend @ (self.images - image)
        self.images, self.moves = (
            [*self.images[1 - MEMORY :], image],
            [*self.moves[1 - MEMORY :], move],
        )
        # A leap against EM's own move heads for a saddle, which EM is trying to leave.
        return image + leap if (move + leap) @ move >= 0 else image - leap


def _aligned(factors: Factors, target: Factors) -> Factors:
    """The same model, with its loadings rotated as near as can be to the target's."""
    left, _, right = np.linalg.svd(factors.loadings.T @ target.loadings)
    return Factors(factors.mean, factors.loadings @ (left @ right), factors.noise)


def _packed(factors: Factors) -> Array:
    return np.concatenate([factors.mean, np.sqrt(factors.noise), factors.loadings.T.ravel()])


def _unpacked(packed: Array, plain: Factors) -> Factors:
    table = packed.reshape(-1, len(plain.mean))
    # Without noise EM hardly moves, so the noise must not vanish before the loadings have settled.
    return Factors(table[0], table[2:].T, np.maximum(table[1] ** 2, plain.noise / 2))
