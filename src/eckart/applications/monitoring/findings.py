"""What the alarms and the gaps of some checked rows amount to, as remarks."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from eckart.applications.monitoring.faults import FAR, Chance
from eckart.arrays import Array
from eckart.messages import Remark
from eckart.names import Names
from eckart.remarks import named

# So many faults, and so many times at which sensors stopped, get a sentence each.
MOST_NAMED = 3
# A fault is over, and a sensor has stopped, after this many rows without an alarm or a reading.
SETTLED_ROWS = 5
REMARKS = {
    "fault": (
        "A lasting fault begins at {start}, where the suspect is {suspect!r}. From there to "
        "{end}, {share:.0%} of the rows raise an alarm."
    ),
    "more-faults": "The table of episodes has {count: more lasting fault}.",
    "no-alarms": "Every row lies within the limits.",
    "no-alarms-where-checked": "The rows that have readings lie within the limits.",
    "chance-alarms": (
        "{lead}: {count: alarm} in {rows: row} is about the rate of chance, which is {rate:.2g}%."
    ),
    "many-alarms": (
        "{lead}: {count: alarm} in {rows: row} is more than the {rate:.2g}% of chance. The fault "
        "may come and go, or the normal rows may not cover this way of operating."
    ),
    "far-alarms": (
        "Brief, but too far past a limit for chance: {count: alarm}. The farthest is at {place}, "
        "where the suspect is {suspect!r}."
    ),
    "rows-unchecked": "Not checked, for want of any reading: {count:,} of the rows.",
    "sensor-stopped": (
        "No reading from {names} in the last {count: row}, from {place} on: a fault there cannot "
        "be seen."
    ),
    "readings-estimated": "Readings estimated from the other sensors: {count:,} (in {names}).",
}
# The remarks that call for a look at the sensors.
SERIOUS = ("fault", "many-alarms", "far-alarms")
# Those of a chart that put its findings in doubt.
DOUBTS = ("cells-not-converged", "short-run", "wild-normal-rows")


def alarm_remarks(
    excess: Array,
    faults: Sequence[tuple[slice, Any]],
    chance: Chance,
    place: Callable[[int], str],
    suspect: Callable[[int], Any],
) -> Iterator[Remark]:
    """`excess` is as for `lasting_faults`; `place` and `suspect` name a row and its sensor."""
    checked, alarm = ~np.isnan(excess), excess > 1
    for rows, sensor in faults[:MOST_NAMED]:
        is_over = checked[rows.stop :].sum() >= SETTLED_ROWS
        yield _remark(
            "fault",
            start=place(rows.start),
            suspect=str(sensor),
            end=place(rows.stop - 1) if is_over else "the end",
            share=float(alarm[rows].sum() / checked[rows].sum()),
        )
    if len(faults) > MOST_NAMED:
        yield _remark("more-faults", count=len(faults) - MOST_NAMED)
    if checked.any() and not alarm.any():
        yield _remark("no-alarms" if checked.all() else "no-alarms-where-checked")
    rest = checked.copy()
    for rows, _ in faults:
        rest[rows] = False
    far = np.flatnonzero(rest & (excess > FAR))
    count, n = int(alarm[rest].sum()), int(rest.sum())
    if count > len(far):
        yield _remark(
            "chance-alarms" if chance.explains(count, n) else "many-alarms",
            lead="Elsewhere" if faults else "No fault lasts",
            count=count,
            rows=n,
            rate=100 * chance.rate,
        )
    if len(far):
        worst = int(far[excess[far].argmax()])
        yield _remark("far-alarms", count=len(far), place=place(worst), suspect=str(suspect(worst)))


def gap_remarks(gaps: Array, sensors: Names, place: Callable[[int], str]) -> Iterator[Remark]:
    """`gaps` marks the missing readings, in the shape (rows, sensors)."""
    checked: Any = ~gaps.all(axis=1)
    names = [str(name) for name in sensors]
    if not checked.all():
        yield _remark("rows-unchecked", count=int((~checked).sum()))
    lacking = gaps[checked].sum(axis=0)
    # The row after each sensor's last reading.
    since = np.where(gaps.all(axis=0), 0, len(gaps) - gaps[::-1].argmin(axis=0))
    stops = [row for row in np.unique(since).tolist() if checked[row:].sum() >= SETTLED_ROWS]
    for row in stops[:MOST_NAMED]:
        lacking[since == row] = 0
        stopped = named(names, since == row)
        yield _remark("sensor-stopped", names=stopped, count=len(gaps) - row, place=place(row))
    if lacking.any():
        yield _remark("readings-estimated", names=named(names, lacking), count=int(lacking.sum()))


def _remark(code: str, **values: Any) -> Remark:
    return Remark(code, REMARKS[code], **values)
