"""The page that reports on new rows against a control chart."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from eckart.present.page import Fact, Page, Part, Picture, Section
from eckart.present.plots.monitoring import CheckPlots
from eckart.results.grid import Grid

CHART_SIZE = (9.0, 2.2)


class MonitoringReport(NamedTuple):
    """What the page shows.

    Attributes:
        facts: the headline figures, by their meanings.
        findings, limits: the contents of the first section and of the last.
        episodes: their table; None without alarms.
    """

    facts: Mapping[str, str]
    findings: Sequence[str]
    plots: CheckPlots
    episodes: Grid | None
    limits: Sequence[str | Grid]

    def page(self, title: str, subtitle: str) -> Page:
        facts = [Fact(value, meaning) for meaning, value in self.facts.items()]
        sections = [
            Section("Summary", [*facts, *self.findings]),
            Section("Control charts", _charts(self.plots)),
        ]
        if self.episodes is not None:
            sections.append(Section("Sensors behind the alarms", _sensors(self.plots)))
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


def _sensors(plots: CheckPlots) -> list[Part]:
    values, limit = plots.statistics["Q"]
    plain = "q" if (values > limit).any() else "t2"
    return [
        "These are means over the rows with an alarm. They point to where a fault shows, "
        "which need not be where it began.",
        Picture(
            "How much of the alarm would go if this sensor alone were corrected.",
            lambda ax: plots.contributions(ax=ax),
        ),
        Picture(
            "Plain contributions, in which a fault spreads to related sensors.",
            lambda ax: plots.contributions(kind=plain, ax=ax),
        ),
    ]
