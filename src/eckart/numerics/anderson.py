"""Anderson acceleration of a fixed-point iteration, and alternating least squares with it."""

from collections.abc import Callable
from itertools import accumulate, pairwise
from typing import Self, TypeAlias

import numpy as np

from eckart.arrays import Array

Sweep: TypeAlias = Callable[[list[Array]], tuple[list[Array], float]]


class Anderson:
    """The latest steps of an iteration x -> g(x), whose residual is g(x) - x.

    Attributes:
        count: the steps recorded since the last restart. Set it to 0 to restart.
    """

    def __init__(self, point: Array, image: Array, memory: int, ridge: float) -> None:
        self.image, self.residual, self.count, self._ridge = image, image - point, 0, ridge
        self._image_steps, self._residual_steps = np.empty((2, memory, len(point)))
        self._gram = np.zeros((memory, memory))

    def record(self, point: Array, image: Array) -> None:
        residual, slot = image - point, self.count % len(self._gram)
        self.last_step = np.subtract(image, self.image, out=self._image_steps[slot])
        np.subtract(residual, self.residual, out=self._residual_steps[slot])
        self.image, self.residual, self.count = image, residual, self.count + 1
        held = self._residual_steps[: self.count]
        self._gram[slot, : self.count] = self._gram[: self.count, slot] = held.dot(held[slot])

    def correction(self) -> Array:
        """What to add to the latest image, for the least residual that the steps predict."""
        held = slice(self.count)
        normal = guarded(self._gram[held, held].copy(), self._ridge)
        weights = np.linalg.solve(normal, -self._residual_steps[held].dot(self.residual))
        return weights.dot(self._image_steps[held])


class Descent:
    """Repeats a sweep, which gives a better state and its loss.

    A state is a list of arrays that differ only in length. `floor` is a gain lost in rounding.
    """

    def __init__(self, sweep: Sweep, start: list[Array], floor: float) -> None:
        self._sweep, self._floor = sweep, floor
        self._parts = [slice(*ends) for ends in pairwise(accumulate(map(len, start), initial=0))]
        self.state, self.loss = sweep(start)
        self.sweeps, self.converged, self._gains = 1, False, (np.inf, np.inf)
        point, image = (np.concatenate(state, axis=None) for state in (start, self.state))
        self._history = Anderson(point, image, memory=5, ridge=1e-10)

    def until(self, tol: float, most: int) -> Self:
        """Go on until two sweeps in a row gain under `tol` of the loss, or to `most` in all."""
        while self.sweeps < most and not self._has_converged(tol):
            self._step()
        self.converged = self._has_converged(tol)
        return self

    def _has_converged(self, tol: float) -> bool:
        return max(self._gains) <= tol * self.loss + self._floor

    def _step(self) -> None:
        history = self._history
        start = history.image + self._extrapolation() if history.count else history.image
        stacked = start.reshape(-1, *self.state[0].shape[1:])
        state, loss = self._sweep([stacked[part] for part in self._parts])
        self.sweeps += 1
        if history.count and not loss <= self.loss:
            history.count = 0
            return
        history.record(start, np.concatenate(state, axis=None))
        self._gains, self.state, self.loss = (self._gains[1], self.loss - loss), state, loss

    def _extrapolation(self) -> Array:
        history = self._history
        if (correction := history.correction()).dot(history.residual) > 0:
            return correction
        # Anderson's step opposes the sweep's, as it does near a saddle point: use momentum instead.
        return history.count / (history.count + 2) * history.last_step


def guarded(normals: Array, ridge: float = 1e-14) -> Array:
    """Normal matrices with the least ridge that lets a vector be redundant. They are changed."""
    diagonals = np.einsum("...ii->...i", normals)
    diagonals *= 1 + ridge
    diagonals += 1e-200
    return normals
