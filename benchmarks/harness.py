"""What a workload is, and how its sides are timed against each other."""

import os
import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

# A peer is right if its eigenvalues are this close.
RIGHT = 1e-3
# Idle BLAS and OpenMP threads spin for a while, and would slow the next side.
SETTLING_SECONDS = 0.15
ONCE_SECONDS = 10


@dataclass(frozen=True)
class Side:
    """One way to do a job.

    Attributes:
        run: does the job; this is what is timed.
        error: how wrong the result of `run` is, lower being better; not timed. It must not take
            eckart's answer for the truth. None where nothing is checked.
    """

    name: str
    run: Callable[[], Any]
    error: Callable[[Any], float] | None = None


@dataclass(frozen=True)
class Contest:
    """Our interfaces and the peers, on one input.

    Attributes:
        right: the largest error at which a side is right.
        operations, bytes_read: the least work that the job needs, in float64 operations and bytes,
            from which the hardware's limit follows.
        patience: how many times longer than usual to go on, where the sides are close.
    """

    ours: Sequence[Side]
    peers: Sequence[Side]
    right: float = RIGHT
    operations: float = 0.0
    bytes_read: float = 0.0
    patience: float = 1.0


@dataclass(frozen=True)
class Workload:
    """`build` makes the input and imports the peers. `target` is the lead that we aim for."""

    name: str
    size: str
    target: float
    build: Callable[[], Contest]


@dataclass(frozen=True)
class Timing:
    name: str
    seconds: float
    error: float | None

    def is_wrong(self, right: float) -> bool:
        return self.error is not None and not self.error <= right


def race(sides: Sequence[Side], patience: float) -> list[Timing]:
    """The best time of each side over alternating rounds.

    Each side runs at least twice, and then again until it has had `patience` seconds or 7 runs.
    One that takes over `ONCE_SECONDS` runs once.
    """
    best, spent = [float("inf")] * len(sides), [0.0] * len(sides)
    errors: list[float | None] = [None] * len(sides)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for round_number in range(7):
            for i, side in enumerate(sides):
                if spent[i] > patience:
                    continue
                seconds, result, elapsed = _timed(side.run)
                best[i] = min(best[i], seconds)
                # A first run may hold imports, which the first-call rows measure.
                spent[i] += elapsed if round_number or elapsed > ONCE_SECONDS else 0.0
                if side.error and round_number < 2:
                    errors[i] = max(side.error(result), errors[i] or 0.0)
    return [Timing(side.name, *row) for side, *row in zip(sides, best, errors, strict=True)]


def _timed(run: Callable[[], Any]) -> tuple[float, Any, float]:
    """The best time of one call, its result, and the time taken; short calls are repeated."""
    began = time.perf_counter()
    result = run()
    best = time.perf_counter() - began
    while (start := time.perf_counter()) - began < 0.03:
        run()
        best = min(best, time.perf_counter() - start)
    elapsed = time.perf_counter() - began
    if best > 0.0002:
        time.sleep(SETTLING_SECONDS)
    return best, result, elapsed


def python(*arguments: str, **variables: str) -> str:
    """Run a new interpreter to its end, and give what it printed."""
    # Some installers leave no bytecode. The first round writes it, for every side alike.
    variables = os.environ | {"PYTHONDONTWRITEBYTECODE": ""} | variables
    command = [sys.executable, *arguments]
    return subprocess.run(
        command, env=variables, check=True, capture_output=True, encoding="utf-8"
    ).stdout
