"""The page that reports on new rows against a control chart."""

from typing import Any

import numpy as np

from eckart.present.page import MOST_ROWS, Fact, Page, Part, Picture, Section

CHART_SIZE = (9.0, 2.2)


def monitoring_page(seen: Any, title: str) -> Page:
    chart = seen.chart.summary()
    sections = [Section("Summary", _verdict(seen))]
    if len(seen.alarm):
        sections.append(Section("Control charts", _charts(seen)))
    if seen.alarm.any():
        sections.append(Section("Sensors behind the alarms", _sensors(seen)))
        sections.append(Section("Alarms", [seen.episode_grid(MOST_ROWS)]))
    sections.append(Section("Limits", [*seen.summary().grids[:1], *chart.notes]))
    return Page(title, chart.title, sections)


def _verdict(seen: Any) -> list[Part]:
    n, alarms = len(seen.alarm), np.count_nonzero(seen.alarm)
    facts = [Fact(f"{n:,}", "rows checked"), Fact(f"{alarms:,}", "with an alarm")]
    if not alarms:
        return [*facts, "Every row lies within the limits.", *seen.summary().notes]
    rows, suspect = max(seen.episodes, key=lambda episode: episode.rows.stop - episode.rows.start)
    length = rows.stop - rows.start
    return [
        *facts,
        Fact(f"{length:,}", "in the longest run of alarms"),
        Fact(str(suspect), "its suspect"),
        f"{alarms / n:.1%} of the rows raise an alarm. "
        f"The longest run starts at row {seen.row_name(rows.start)}.",
        *seen.summary().notes,
    ]


def _charts(seen: Any) -> list[Part]:
    t2 = "T²: how far the process has moved along its usual patterns."
    q = "Q: how far the sensors have broken their usual relations."
    pictures: list[Part] = [Picture(t2, lambda ax: seen.plot.t2(ax=ax), CHART_SIZE)]
    if seen.chart.q_limit or seen.q.any():
        pictures.append(Picture(q, lambda ax: seen.plot.q(ax=ax), CHART_SIZE))
    return pictures


def _sensors(seen: Any) -> list[Part]:
    plain = "q" if (seen.q > seen.chart.q_limit).any() else "t2"
    return [
        "These are means over the rows with an alarm. They point to where a fault shows, "
        "which need not be where it began.",
        Picture(
            "How much of the alarm would go if this sensor alone were corrected.",
            lambda ax: seen.plot.contributions(ax=ax),
        ),
        Picture(
            "Plain contributions, in which a fault spreads to related sensors.",
            lambda ax: seen.plot.contributions(kind=plain, ax=ax),
        ),
    ]
