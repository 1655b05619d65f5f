"""Columns that are numbered along a scale, as in a spectrum, and those that stand beside them."""

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence

import numpy as np

# Such as 1100, X1100, 1100 nm or 900.5cm-1.
NUMBERED = re.compile(r"(?P<before>\D*?)(?P<number>-?\d+(?:[.,]\d+)?)(?P<after>\D*(?:-1)?)")
SHORTEST_SCALE = 10


def beside_spectrum(columns: Sequence[Hashable] | None, *, is_known: bool) -> tuple[Hashable, ...]:
    """The few named columns, such as a response, before or after a long run of numbered ones.

    Args:
        is_known: whether the run is known to be a spectrum. Otherwise its numbers must show that,
            by being evenly spaced and no mere count.
    """
    if not columns or len(columns) <= SHORTEST_SCALE:
        return ()
    if not NUMBERED.fullmatch(str(columns[len(columns) // 2])):
        return ()
    by_form: dict[tuple[str, str], dict[int, float]] = defaultdict(dict)
    for at, name in enumerate(columns):
        if part := NUMBERED.fullmatch(str(name)):
            by_form[part["before"], part["after"]][at] = float(part["number"].replace(",", "."))
    # Two instruments' spectra may stand side by side, each with names of its own form.
    runs = [run for run in by_form.values() if len(run) >= SHORTEST_SCALE]
    places = [at for run in runs for at in run]
    if not len(columns) / 2 < len(places) < len(columns) or max(places) - min(places) >= len(
        places
    ):
        return ()
    if not all(_is_scale(list(run.values()), is_known) for run in runs):
        return ()
    return (*columns[: min(places)], *columns[max(places) + 1 :])


def _is_scale(numbers: Sequence[float], is_known: bool) -> bool:
    steps = np.diff(numbers)
    usual = np.median(steps)
    if is_known:
        # The ranges of two detectors may overlap.
        return bool(np.mean(steps * usual > 0) >= 0.8)
    only_count = min(numbers) in (0, 1) and abs(usual) == 1
    is_even = np.abs(np.diff(steps)) < 0.4 * np.abs(steps[1:])
    return not only_count and bool(np.mean(is_even) >= 0.8)
