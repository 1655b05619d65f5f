"""The search for the coarsest step of the quantiser that keeps a promised PSNR."""

import math
from collections.abc import Callable

import numpy as np

# In dB above the request: where the search aims, what it takes at once, and what is promised.
AIM, CLOSE, WINDOW = 0.04, 0.12, 1.5
TRUSTED_TRIALS, MOST_TRIALS = 5, 24
# Steps are shares of the peak. This one leaves nothing of any tile but its levels.
COARSEST = 1024.0


def decibels(mean_square: float) -> float:
    """The PSNR of a mean squared error that is relative to the peak."""
    return -10 * math.log10(mean_square) if mean_square else math.inf


def find_step(psnr_at: Callable[[float], float], wanted: float, step: float, spare: int) -> float:
    """A step whose PSNR was measured to be at least `wanted`, and little more if that can be.

    Args:
        psnr_at: the PSNR of a step, which falls as the step grows, though not strictly.
        step: a first guess.
        spare: how many more steps may be tried if the PSNR jumps past the window.
    """
    margins: dict[float, float] = {}
    fine, coarse = 0.0, math.inf
    while not fine or (len(margins) < MOST_TRIALS and fine < COARSEST and coarse > fine * 1.0005):
        margin = margins[step] = psnr_at(step) - wanted
        if 0 <= margin <= min(CLOSE * max(len(margins) - 1, 1), WINDOW):
            return step
        fine, coarse = (step, coarse) if margin >= 0 else (fine, step)
        step = _next_step(margins, fine, coarse)
    if margins[fine] > WINDOW and fine < COARSEST:
        # Few or equal coefficients make the PSNR jump about, so that another step may land.
        for step in (fine * np.geomspace(1.5, 0.3, spare)).tolist():
            if 0 <= psnr_at(step) - wanted <= WINDOW:
                return step
    return fine


def _next_step(margins: dict[float, float], fine: float, coarse: float) -> float:
    """By the secant through the last two trials, kept inside what is known."""
    *earlier, (step, margin) = margins.items()
    slope = 4.0  # dB lost when the step doubles
    if earlier and math.isfinite(margin) and math.isfinite(earlier[-1][1]):
        slope = max((earlier[-1][1] - margin) / math.log2(step / earlier[-1][0]), 0.05)
    guess = step * 2 ** min(max((margin - AIM) / slope, -1), len(margins))
    if not fine or coarse == math.inf:
        return min(guess, COARSEST)
    share = math.log(guess / fine) / math.log(coarse / fine)
    # A secant that has not landed in a few trials is creeping up on a jump.
    edge = 0.1 if len(margins) > TRUSTED_TRIALS else 0.001
    return fine * (coarse / fine) ** (share if edge < share < 1 - edge else 0.5)
