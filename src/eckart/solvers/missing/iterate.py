"""Running EM to its fixed point, with Anderson's acceleration."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from eckart.arrays import EPS64, Array
from eckart.numerics.anderson import Anderson
from eckart.solvers.missing.em_step import TallStep, WideStep
from eckart.solvers.missing.posterior import Factors
from eckart.solvers.missing.precondition import Preconditioner

# A change this small is rounding, and so is a larger one where there is little noise.
NEGLIGIBLE_CHANGE = 1e-11
# After these steps, an iteration that is slow gets a new preconditioner.
CHECKS = 12, 24, 48, 96, 192, 320
# Such an iteration crosses plateaus, where its last steps understate the distance left.
SLOW_MARGIN = 4


class EmResult(NamedTuple):
    """A model, with an estimate of how far its expected scatter is from the limit, relatively."""

    factors: Factors
    error: float
    steps: int
    converged: bool
    slow: bool = False


def run_em(
    step: TallStep | WideStep,
    start: Factors,
    tol: float,
    most_steps: int,
    information: Callable[[Factors], Array] | None = None,
) -> EmResult:
    """With `information`, as `precondition` defines it, an iteration that is slow is sped up."""
    factors, changes, history, preconditioner = start, [], None, None
    while True:
        changes.append(step.expect(factors))
        error = _distance_left(changes, step.least_rate) * (SLOW_MARGIN if preconditioner else 1)
        latest, earlier = max(changes[-3:]), max(changes[-6:-3], default=1)
        rounding = 8 * EPS64 / factors.noise.min()
        stalled = latest <= NEGLIGIBLE_CHANGE or rounding >= latest > earlier / 2
        error, converged = (4 * latest, True) if stalled else (error, error <= tol)
        if converged or len(changes) == most_steps:
            return EmResult(factors, error, len(changes), converged, slow=bool(preconditioner))
        following = step.maximise()
        if following.loadings.shape == factors.loadings.shape:
            following = _aligned(following, factors)
            if information and _is_slow(changes, error, tol):
                preconditioner, history = Preconditioner(information(factors), factors), None
            if preconditioner:
                following = preconditioner.applied(factors, following)
            point, image = _packed(factors), _packed(following)
            if history is None:
                history = Anderson(point, image, memory=10, ridge=1e-14)
            else:
                image = _extrapolated(history, point, image)
            following = _unpacked(image, following)
        factors = following


def _is_slow(changes: list[float], error: float, tol: float) -> bool:
    """Whether a check is due and finds slow progress. An iteration near its end is left alone."""
    nearly_done = len(changes) == CHECKS[0] and error < 30 * tol
    return len(changes) in CHECKS and changes[-1] > changes[-7] / 100 and not nearly_done


def _distance_left(changes: list[float], least_rate: float) -> float:
    """The sum of the changes to come, if they go on shrinking as they lately have."""
    recent = changes[1:][-6:]
    if len(recent) < 2:
        return np.inf
    seen = (recent[-1] / (recent[0] + 1e-300)) ** (1 / (len(recent) - 1))
    rate = min(max(seen, least_rate), 0.99)
    # One short step may be luck, so the earlier ones are extrapolated at the same rate.
    expected = max(change * rate**age for age, change in enumerate(recent[:-4:-1]))
    return float(expected / (1 - rate))


def _extrapolated(history: Anderson, point: Array, image: Array) -> Array:
    last = history.residual
    history.record(point, image)
    move = history.residual
    if move @ move > 4 * (last @ last):
        # The residual has doubled, so plain EM takes over until its steps shrink again.
        history.count = 0
        return image
    correction = history.correction()
    # A step against EM's own heads for a saddle point that EM is leaving, so it is reversed.
    return image + correction if (move + correction) @ move >= 0 else image - correction


def _aligned(factors: Factors, target: Factors) -> Factors:
    """The same model, with its loadings rotated as near as can be to the target's."""
    left, _, right = np.linalg.svd(factors.loadings.T @ target.loadings)
    return Factors(factors.mean, factors.loadings @ (left @ right), factors.noise)


def _packed(factors: Factors) -> Array:
    return np.concatenate([factors.mean, np.sqrt(factors.noise), factors.loadings.T.ravel()])


def _unpacked(packed: Array, plain: Factors) -> Factors:
    table = packed.reshape(-1, len(plain.mean))
    # Without noise EM hardly moves, so the noise must not vanish before the loadings converge.
    return Factors(table[0], table[2:].T, np.maximum(table[1] ** 2, plain.noise / 2))
