"""Telling a lasting fault from chance alarms, by a CUSUM of the alarms."""

import math
from typing import NamedTuple

import numpy as np

from eckart.arrays import Array

# The evidence that makes a fault, as the logarithm of a likelihood ratio.
THRESHOLD = 20.0
# Chance hardly ever takes a row to this many times a limit.
FAR = 3.0
# In counting alarms and quiet rows, no process is taken to have a longer memory than this.
LONGEST_MEMORY = 4.0


class Chance(NamedTuple):
    """How a healthy process raises alarms.

    Attributes:
        rate: the share of its rows with one.
        memory: how many rows are worth an independent one, since neighbours are alike.
    """

    rate: float
    memory: float

    @classmethod
    def of(cls, confidence: float, memory: float) -> "Chance":
        return cls(1 - confidence**2, min(memory, LONGEST_MEMORY))

    def explains(self, count: int, n_rows: int) -> bool:
        """Whether so many alarms are about its rate, which estimated limits may double."""
        expected = self.rate * n_rows
        return count <= expected + max(expected, 3 * math.sqrt(expected * self.memory))


def runs_of(alarm: Array) -> list[list[int]]:
    """The start and the stop of each unbroken run."""
    return np.flatnonzero(np.diff(alarm, prepend=False, append=False)).reshape(-1, 2).tolist()


def lasting_faults(excess: Array, worth: Array, chance: Chance) -> list[slice]:
    """The rows of each fault, from its first alarm to its last.

    Each alarm adds to the evidence that about half of the rows raise one, and not the share that
    chance gives; each quiet row takes some away. A fault starts where the evidence leaves zero,
    and ends at its peak.

    Args:
        excess: (n,) the larger of T² and Q, each in units of its limit; NaN if not checked.
        worth: (n,) the share of an independent alarm that each row's alarm counts for.
    """
    checked = np.flatnonzero(~np.isnan(excess))
    excess, worth = excess[checked], worth[checked]
    # A fault is taken to halve the share of quiet rows.
    gain, loss = math.log((1 + chance.rate) / 2 / chance.rate), math.log(2)
    runs, faults, first = runs_of(excess > 1), [], 0
    while first < len(runs):
        level, peak, last = 0.0, 0.0, first
        for i in range(first, len(runs)):
            start, stop = runs[i]
            if i > first:
                level -= loss * (start - runs[i - 1][1])
                if level <= max(peak - THRESHOLD * chance.memory, 0):
                    break
            level += gain * (stop - start)
            if level > peak:
                peak, last = level, i
        rows = slice(runs[first][0], runs[last][1])
        if peak >= THRESHOLD and peak * worth[rows][excess[rows] > 1].mean() >= THRESHOLD:
            start = _onset(excess, runs[first : last + 1])
            faults.append(slice(int(checked[start]), int(checked[runs[last][1] - 1]) + 1))
        first = last + 1
    return faults


def _onset(excess: Array, runs: list[list[int]]) -> int:
    """The first run's start, unless it is a chance alarm shortly before a sudden, large fault."""
    (start, stop), following = runs[0], runs[1:2]
    if following and excess[start:stop].max() < FAR < excess[following[0][0]] / FAR:
        return following[0][0]
    return start
