"""Threads that share jobs of a few microseconds each, too short for Python to hand out.

The first thread to arrive leads. It posts a job for each share on a board, and the others watch
their own places there. The leader does any share that nobody has taken, so a thread that comes late
or never, as on a busy machine, holds nothing up, and the result is the same.

The board is zeros, with a row of its own cache lines for each share. A job is a positive number.
"""

from typing import Any

from numba import types

from eckart.arrays import Array
from eckart.numerics.kernels.eigen import DISMISSED
from eckart.numerics.kernels.emitting import Emitter, operation
from eckart.numerics.kernels.export import compiled

_DONE, _TAKEN = 0, -1
_JOB, _SEAT = 0, 1


@operation
def _read(board: Any, index: Any) -> Any:
    def code(emit: Emitter, values: Any, place: Any) -> Any:
        address = emit.address(board, values, place, board.dtype)
        return emit.builder.load_atomic(address, "acquire", 8)

    return board.dtype, code


@operation
def _replace(board: Any, index: Any, old: Any, new: Any) -> Any:
    """Write `new` if the place holds `old`, in one step, and say whether it did."""

    def code(emit: Emitter, values: Any, place: Any, expected: Any, value: Any) -> Any:
        address = emit.address(board, values, place, board.dtype)
        outcome = emit.builder.cmpxchg(address, expected, value, "acq_rel", "acquire")
        return emit.builder.extract_value(outcome, 1)

    return types.boolean, code


@compiled
def take_seat(board: Array) -> int:
    """The share of the thread that calls: 0 for the leader."""
    seat = 0
    while not _replace(board, (seat, _SEAT), 0, 1):
        seat = (seat + 1) % len(board)
    return seat


@compiled
def post(board: Array, shares: int, job: int) -> None:
    for share in range(shares):
        _replace(board, (share, _JOB), _DONE, job)


@compiled
def take(board: Array, share: int, job: int) -> bool:
    return _replace(board, (share, _JOB), job, _TAKEN)


@compiled
def take_next(board: Array, share: int, patience: int) -> int:
    """Wait for a job. After so many looks, or once there are no more, leave the seat and give 0."""
    for _ in range(patience):
        job = _read(board, (share, _JOB))
        if job > 0 and take(board, share, job):
            return job
        if job == DISMISSED:
            break
    _replace(board, (share, _SEAT), 1, 0)
    return 0


@compiled
def finish(board: Array, share: int) -> None:
    _replace(board, (share, _JOB), _TAKEN, _DONE)


@compiled
def wait_for_all(board: Array, shares: int) -> None:
    for share in range(shares):
        while _read(board, (share, _JOB)) != _DONE:
            pass
