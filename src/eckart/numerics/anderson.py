"""Alternating least squares, hurried along by Anderson's extrapolation, or else by momentum."""

from collections.abc import Callable
from itertools import accumulate, pairwise
from typing import Self, TypeAlias

import numpy as np

from eckart.arrays import Array

Sweep: TypeAlias = Callable[[list[Array]], tuple[list[Array], float]]

# The earlier sweeps from which the next start is extrapolated.
MEMORY = 5


class Descent:
    """Repeats a sweep, which gives a better state and its loss.

    A state is a list of arrays that differ only in length. `floor` is a gain lost in rounding.
    """

    def __init__(self, sweep: Sweep, start: list[Array], floor: float) -> None:
        self._sweep, self._floor = sweep, floor
        self._parts = [slice(*ends) for ends in pairwise(accumulate(map(len, start), initial=0))]
        self.state, self.loss = sweep(start)
        self.sweeps, self.converged, self._gains = 1, False, (np.inf, np.inf)
        self._point = np.concatenate(self.state, axis=None)
        self._residual = self._point - np.concatenate(start, axis=None)
        # How the point and the sweep's residual changed in each of the last sweeps of this run.
        self._moves, self._changes = np.empty((2, MEMORY, len(self._point)))
        self._products, self._run = np.zeros((MEMORY, MEMORY)), 0

    def until(self, tol: float, most: int) -> Self:
        """Go on until two sweeps in a row gain under `tol` of the loss, or to `most` in all."""
        while self.sweeps < most and not self._has_settled(tol):
            self._step()
        self.converged = self._has_settled(tol)
        return self

    def _has_settled(self, tol: float) -> bool:
        return max(self._gains) <= tol * self.loss + self._floor

    def _step(self) -> None:
        start = self._point + self._push() if self._run else self._point
        stacked = start.reshape(-1, *self.state[0].shape[1:])
        state, loss = self._sweep([stacked[part] for part in self._parts])
        self.sweeps += 1
        if self._run and not loss <= self.loss:
            self._run = 0
            return
        point = np.concatenate(state, axis=None)
        residual, slot = point - start, self._run % MEMORY
        np.subtract(point, self._point, out=self._moves[slot])
        np.subtract(residual, self._residual, out=self._changes[slot])
        self._point, self._residual, self._run = point, residual, self._run + 1
        self._gains, self.state, self.loss = (self._gains[1], self.loss - loss), state, loss

    def _push(self) -> Array:
        """The blend of the last moves that should leave the least residual."""
        run, last = self._run, (self._run - 1) % MEMORY
        changes = self._changes[:run]
        self._products[last, :run] = self._products[:run, last] = changes.dot(changes[last])
        normal = guarded(self._products[:run, :run].copy(), 1e-10)
        push = np.linalg.solve(normal, -changes.dot(self._residual)).dot(self._moves[:run])
        if push.dot(self._residual) > 0:
            return push
        # That leads back, to a saddle. Momentum leads on through flat ground.
        return run / (run + 2) * self._moves[last]


def guarded(normals: Array, ridge: float = 1e-14) -> Array:
    """Normal matrices with the least ridge that lets a vector be redundant. They are changed."""
    diagonals = np.einsum("...ii->...i", normals)
    diagonals *= 1 + ridge
    diagonals += 1e-200
    return normals
