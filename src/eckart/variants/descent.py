"""Alternating least squares, hurried along by momentum (Mitchell, Ye and De Sterck)."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from eckart.numerics.arrays import Array

Sweep: TypeAlias = Callable[[list[Array]], tuple[list[Array], float]]


class Descent(NamedTuple):
    state: list[Array]
    loss: float
    sweeps: int
    converged: bool


def descend(sweep: Sweep, state: list[Array], tol: float, floor: float, most: int) -> Descent:
    """Repeat a sweep, which gives a better state and its loss, until two in a row gain little.

    Args:
        tol: the share of the loss that is a small gain.
        floor: a gain that is lost in rounding.
    """
    state, loss = sweep(state)
    earlier, run, quiet = state, 0, 0
    for count in range(2, most + 1):
        push = run / (run + 2)
        ahead = state
        if run:
            ahead = [now + push * (now - then) for now, then in zip(state, earlier, strict=True)]
        following, following_loss = sweep(ahead)
        if run and not following_loss <= loss:
            run = 0
            continue
        small = loss - following_loss <= tol * following_loss + floor
        earlier, state, loss, run = state, following, following_loss, run + 1
        quiet = quiet + 1 if small else 0
        if quiet == 2:
            return Descent(state, loss, count, True)
    return Descent(state, loss, most, False)
