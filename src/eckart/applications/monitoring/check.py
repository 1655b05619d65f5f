"""New rows as a control chart sees them: their alarms, and the sensors behind each."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, NamedTuple

import numpy as np

from eckart.applications.monitoring.normal import NormalOperation
from eckart.arrays import Array
from eckart.checks import check_choice
from eckart.files.atomic import PathLike
from eckart.labels import RowLabels
from eckart.results.decomposition import scaling_words
from eckart.results.result import Grid, Result, Summary
from eckart.schema import booleans, floats, record

if TYPE_CHECKING:
    from eckart.present.plots.monitoring import CheckPlots


CONTRIBUTIONS = {
    "reconstruction": "reconstruction_contributions",
    "q": "contributions",
    "t2": "t2_contributions",
}


class Episode(NamedTuple):
    """An unbroken run of alarms, and the sensor that it points to most."""

    rows: slice
    suspect: Any


@record
class Check(Result):
    """n rows of p sensors, held against a chart. With lags, a sensor's share includes its past.

    Attributes:
        t2: (n,) Hotelling's T². It is NaN, as is Q, for a row with no reading at all.
        q: (n,) the squared residual, also called SPE.
        alarm: (n,) whether either passes its limit.
        scores: (n, k) in standard deviations.
        residuals: what the components leave of each scaled row; 0 for a missing reading.
        gaps: which of its cells are missing; None if none is.
        row_labels: the rows' labels, if the data had any.
    """

    kind: ClassVar[str] = "check"

    chart: Annotated[NormalOperation, "k p"]
    t2: Annotated[Array, "n", floats]
    q: Annotated[Array, "n", floats]
    alarm: Annotated[Array, "n", booleans]
    scores: Annotated[Array, "n k", floats]
    residuals: Annotated[Array, "n p", floats]
    gaps: Annotated[Array | None, "n p", booleans]
    row_labels: Annotated[RowLabels | None, "n"]

    @cached_property
    def labels(self) -> Array | None:
        """(n,) each row's label, or a tuple where several columns name it."""
        return None if self.row_labels is None else self.row_labels.array

    @cached_property
    def contributions(self) -> Array:
        """(n, p) each sensor's squared residual. They add up to Q."""
        return self.chart.by_lag(self.residuals**2).sum(axis=1)

    @cached_property
    def t2_contributions(self) -> Array:
        """(n, p) the squares of the scores turned back to the sensors. They add up to T²."""
        return self.chart.by_lag((self.scores @ self.chart.model.components) ** 2).sum(axis=1)

    @cached_property
    def reconstruction_contributions(self) -> Array:
        """(n, p) how far T² / t2_limit + Q / q_limit would fall if one sensor alone were corrected.

        A fault smears over the plain contributions of related sensors. Among these, a large
        fault in one sensor is sure to have the largest (Alcala and Qin, 2009).
        """
        return self._gains(slice(None))

    @cached_property
    def suspect(self) -> Array:
        """(n,) the sensor with the largest reconstruction contribution; None without an alarm."""
        suspects = np.full(len(self.alarm), None)
        if self.alarm.any():
            names = np.fromiter(self.chart.sensors, object)
            suspects[self.alarm] = names[self._gains(self.alarm).argmax(axis=1)]
        return suspects

    @cached_property
    def episodes(self) -> list[Episode]:
        """The unbroken runs of alarms, in order."""
        if not self.alarm.any():
            return []
        ends = np.flatnonzero(np.diff(self.alarm, prepend=False, append=False)).reshape(-1, 2)
        firsts = np.searchsorted(np.flatnonzero(self.alarm), ends[:, 0])
        leaders = np.add.reduceat(self._gains(self.alarm), firsts).argmax(axis=1)
        return [
            Episode(slice(start, stop), self.chart.sensors[j])
            for (start, stop), j in zip(ends.tolist(), leaders, strict=True)
        ]

    @property
    def plot(self) -> "CheckPlots":
        from eckart.present.plots.monitoring import CheckPlots

        chart = self.chart
        return CheckPlots(
            statistics={"T²": (self.t2, chart.t2_limit), "Q": (self.q, chart.q_limit)},
            confidence=chart.confidence,
            sensors=chart.sensors,
            row_labels=self.row_labels,
            mean_contributions=self._mean_contributions,
        )

    def row_name(self, position: int) -> str:
        """A row's label, or else its number, counted from 1."""
        labels = self.row_labels
        return str(position + 1) if labels is None else labels[np.array([position])].texts[0]

    def save_report(self, path: PathLike, *, title: str = "Monitoring report") -> None:
        """Write the control charts, the alarms and their sensors as one .html page or workbook."""
        from eckart.present.monitoring_report import MonitoringReport
        from eckart.present.page import MOST_ROWS
        from eckart.present.saving import save_page

        chart, own = self.chart.summary(), self.summary()
        facts = {"rows checked": f"{len(self.alarm):,}", "with an alarm": f"{self.alarm.sum():,}"}
        verdict = "Every row lies within the limits."
        if self.episodes:
            rows, suspect = max(self.episodes, key=lambda run: run.rows.stop - run.rows.start)
            facts["in the longest run of alarms"] = f"{rows.stop - rows.start:,}"
            facts["its suspect"] = str(suspect)
            verdict = (
                f"{self.alarm.mean():.1%} of the rows raise an alarm. "
                f"The longest run starts at row {self.row_name(rows.start)}."
            )
        report = MonitoringReport(
            facts=facts,
            findings=[verdict, *own.notes],
            plots=self.plot,
            episodes=self.episode_grid(MOST_ROWS) if self.episodes else None,
            limits=[own.grids[0], *chart.notes],
        )
        save_page(report.page(title, chart.title), path)

    def summary(self) -> Summary:
        chart, n = self.chart, len(self.alarm)
        cells = [
            [limit, np.count_nonzero(values > limit), np.count_nonzero(values > limit) / max(n, 1)]
            for values, limit in ((self.t2, chart.t2_limit), (self.q, chart.q_limit))
        ]
        grids = [
            Grid("", ["T²", "Q"], ["limit", "rows past it", "share"], cells, [".6g", ",", ".1%"])
        ]
        notes = [f"In normal operation, about {100 * (1 - chart.confidence):.3g}% pass each limit."]
        if silent := np.count_nonzero(np.isnan(self.t2)):
            notes.append(f"Not checked, for want of any reading: {silent:,} of the rows.")
        if self.episodes:
            grids.append(self.episode_grid(10))
        return Summary(
            f"Alarms in {np.count_nonzero(self.alarm):,} of {n:,} rows "
            f"({scaling_words(chart.model.scaled)}, {chart.k:,} kept)",
            grids,
            notes,
        )

    def episode_grid(self, most: int) -> Grid:
        """A table of the `most` longest runs of alarms, in order."""
        lengths = np.array([rows.stop - rows.start for rows, _ in self.episodes])
        chosen = [self.episodes[i] for i in np.sort(np.argsort(-lengths, kind="stable")[:most])]
        cells = [
            [
                self.row_name(rows.stop - 1),
                rows.stop - rows.start,
                self.t2[rows].max(),
                self.q[rows].max(),
                str(suspect),
            ]
            for rows, suspect in chosen
        ]
        cut = f" (the {most} longest of {len(lengths):,})" if len(lengths) > most else ""
        return Grid(
            f"Runs of alarms{cut}",
            [self.row_name(rows.start) for rows, _ in chosen],
            ["to", "rows", "highest T²", "highest Q", "suspect"],
            cells,
            ["", ",", ".4g", ".4g", ""],
            "from",
        )

    def _gains(self, rows: slice | Array) -> Array:
        """The reconstruction contributions of some rows."""
        gaps = None if self.gaps is None else self.gaps[rows]
        with np.errstate(over="ignore", invalid="ignore"):
            return self.chart.reconstruction_gains(self.scores[rows], self.residuals[rows], gaps)

    def _mean_contributions(self, kind: str, rows: Any) -> Array:
        check_choice("kind", kind, tuple(CONTRIBUTIONS))
        if rows is None:
            rows = self.alarm if self.alarm.any() else slice(None)
        return np.atleast_2d(getattr(self, CONTRIBUTIONS[kind])[rows]).mean(axis=0)


def joined(checks: Sequence[Check]) -> Check:
    """The checks of successive batches as one."""
    if len(checks) == 1:
        return checks[0]
    fields: dict[str, Any] = {
        name: np.concatenate([getattr(seen, name) for seen in checks])
        for name in ("t2", "q", "alarm", "scores", "residuals")
    }
    if any(seen.gaps is not None for seen in checks):
        gaps = [np.zeros(s.residuals.shape, bool) if s.gaps is None else s.gaps for s in checks]
        fields["gaps"] = np.concatenate(gaps)
    labels = [seen.row_labels for seen in checks if seen.row_labels is not None]
    return replace(checks[0], row_labels=RowLabels.joined(labels) if labels else None, **fields)
