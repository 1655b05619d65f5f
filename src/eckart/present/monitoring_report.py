"""The page that reports on new rows against a control chart."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from eckart.arrays import Array
from eckart.present.page import Fact, Page, Part, Picture, Section
from eckart.present.plots.monitoring import CheckPlots
from eckart.results.grid import Grid

CHART_SIZE = (9.0, 2.2)


class Onset(NamedTuple):
    """The positions of a fault's first alarms, and the sensor that they point to."""

    rows: Array
    suspect: Any


class MonitoringReport(NamedTuple):
    """What the page shows.

    Attributes:
        facts: the headline figures, by their meanings.
        findings, limits: the contents of the first section and of the last.
        onset: that of the first lasting fault, if there is one.
        is_serious: whether there are alarms that chance does not explain.
        episodes: their table; None without alarms.
    """

    facts: Mapping[str, str]
    findings: Sequence[str]
    plots: CheckPlots
    onset: Onset | None
    is_serious: bool
    episodes: Grid | None
    limits: Sequence[str | Grid]

    def page(self, title: str, subtitle: str) -> Page:
        facts = [Fact(value, meaning) for meaning, value in self.facts.items()]
        sections = [
            Section("Summary", [*facts, *self.findings]),
            Section("Control charts", _charts(self.plots)),
        ]
        if self.is_serious:
            sections.append(Section("Sensors behind the alarms", _sensors(self.plots, self.onset)))
        if self.episodes is not None:
            sections.append(Section("Alarms", [self.episodes]))
        return Page(title, subtitle, [*sections, Section("Limits", self.limits)])


def _charts(plots: CheckPlots) -> list[Part]:
    t2 = "T²: how far the process has moved along its usual patterns."
    q = "Q: how far the sensors have broken their usual relations."
    pictures: list[Part] = [Picture(t2, lambda ax: plots.t2(ax=ax), CHART_SIZE)]
    values, limit = plots.statistics["Q"]
    if limit or values.any():
        pictures.append(Picture(q, lambda ax: plots.q(ax=ax), CHART_SIZE))
    return pictures if len(values) else []


def _sensors(plots: CheckPlots, onset: Onset | None) -> list[Part]:
    # Later alarms would blame the sensors that a fault has spread to.
    when, rows = ("Over all the alarms", None) if onset is None else ("At the onset", onset.rows)
    values, limit = plots.statistics["Q"]
    plain = "q" if ((values if rows is None else values[rows]) > limit).any() else "t2"
    kind = "reconstruction" if onset is None else "share"
    parts: list[Part] = [
        "These show where a fault appears, which need not be its cause.",
        Picture(
            f"{when}: how much of the alarm would go if this sensor alone were corrected.",
            lambda ax: plots.contributions(rows, kind=kind, ax=ax),
        ),
        Picture(
            f"{when}: plain contributions, in which a fault spreads to related sensors.",
            lambda ax: plots.contributions(rows, kind=plain, ax=ax),
        ),
    ]
    if onset is not None and not np.isnan(plots.departures(onset.suspect)).all():
        caption = "The suspect's own readings, beside the range of normal operation."
        parts.append(Picture(caption, lambda ax: plots.sensor(onset.suspect, ax=ax), CHART_SIZE))
    return parts
