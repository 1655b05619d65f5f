"""New rows as a control chart sees them: their alarms, and the sensors behind each."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, NamedTuple

import numpy as np

from eckart.applications.monitoring.faults import FAR, Chance, lasting_faults, runs_of
from eckart.applications.monitoring.findings import DOUBTS, SERIOUS, alarm_remarks, gap_remarks
from eckart.applications.monitoring.normal import NormalOperation
from eckart.arrays import EPS64, Array
from eckart.checks import check_choice
from eckart.files.atomic import PathLike
from eckart.labels import RowLabels
from eckart.messages import Remark
from eckart.names import find_columns
from eckart.results.result import Grid, Result, Summary
from eckart.schema import booleans, floats, record

if TYPE_CHECKING:
    from eckart.present.plots.monitoring import CheckPlots


CONTRIBUTIONS = {
    "reconstruction": "reconstruction_contributions",
    "q": "contributions",
    "t2": "t2_contributions",
}
# A fault spreads, so its suspect is judged by this many of its first alarms.
FIRST_ALARMS = 7


class Episode(NamedTuple):
    """A lasting fault or a run of alarms, and the sensor that its first alarms point to."""

    rows: slice
    suspect: Any


@record
class Check(Result):
    """What `Chart.check` gives: n rows of p sensors, held against the chart.

    With lags, a sensor's contribution includes that of its past.

    Attributes:
        t2: (n,) Hotelling's T². It is NaN, as is Q, for a row with no reading at all.
        q: (n,) the squared residual, also called SPE.
        alarm: (n,) whether either passes its limit.
        scores: (n, k) in standard deviations.
        residuals: what the components leave of each scaled row; 0 for a missing reading.
        gaps: which of its cells are missing; None if none is.
        row_labels: the rows' labels, if the data had any.

    Examples:
        >>> rng = np.random.default_rng(0)
        >>> rows = rng.standard_normal((300, 1)) + 0.1 * rng.standard_normal((300, 4))
        >>> rows[250:, 2] += 3  # the third sensor slips
        >>> seen = eckart.monitor(rows[:200], 1).check(rows[200:])
        >>> seen.onset, seen.onset_suspect
        (50, 'V3')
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
    def faults(self) -> list[Episode]:
        """The lasting faults, in order. A few quiet rows do not split one."""
        return self._episodes(lasting_faults(self._excess, self._worth, self._chance))

    @property
    def onset(self) -> int | None:
        """The position of the row at which the first lasting fault begins; None without one."""
        return self.faults[0].rows.start if self.faults else None

    @property
    def onset_suspect(self) -> Any:
        """The sensor that the first alarms of that fault point to; None without one."""
        return self.faults[0].suspect if self.faults else None

    @cached_property
    def episodes(self) -> list[Episode]:
        """All the alarms in order: each lasting fault as one, and the others as unbroken runs."""
        brief = self._episodes([slice(*run) for run in runs_of(self.alarm & ~self._in_fault)])
        return sorted(self.faults + brief, key=lambda episode: episode.rows.start)

    @cached_property
    def remarks(self) -> tuple[Remark, ...]:
        """What the alarms amount to, and which readings were lacking."""
        chart, place = self.chart, self._place
        remarks = [*alarm_remarks(self._excess, self.faults, self._chance, place, self._suspect_at)]
        if self.gaps is not None:
            remarks += gap_remarks(chart.by_lag(self.gaps)[:, 0], chart.sensors, place)
        return tuple(remarks)

    @property
    def plot(self) -> "CheckPlots":
        from eckart.present.plots.monitoring import CheckPlots

        chart = self.chart
        return CheckPlots(
            statistics={"T²": (self.t2, chart.t2_limit), "Q": (self.q, chart.q_limit)},
            confidence=chart.confidence,
            sensors=chart.sensors,
            row_labels=self.row_labels,
            faults=[fault.rows for fault in self.faults],
            mean_contributions=self._mean_contributions,
            departures=self._departures,
        )

    def row_name(self, position: int) -> str:
        """A row's label, or else its number, counted from 1."""
        labels = self.row_labels
        return str(position + 1) if labels is None else labels[np.array([position])].texts[0]

    def save_report(self, path: PathLike, *, title: str = "Monitoring report") -> None:
        """Write the control charts, the alarms and their sensors as .html, .xlsx or .docx."""
        from eckart.present.monitoring_report import MonitoringReport, Onset
        from eckart.present.page import MOST_ROWS
        from eckart.present.saving import save_page

        checked = np.count_nonzero(~np.isnan(self.t2))
        facts = {"rows checked": f"{checked:,}", "with an alarm": f"{self.alarm.sum():,}"}
        onset = None
        if self.faults:
            rows, suspect = self.faults[0]
            onset = Onset(self._first_alarms(rows), suspect)
            facts["onset of the fault"] = self._place(rows.start)
            facts["suspect at the onset"] = str(suspect)
        chart = self.chart.summary()
        doubts = [remark for remark in self.chart.remarks if remark.code in DOUBTS]
        report = MonitoringReport(
            facts=facts,
            findings=[*self.remarks, *doubts],
            plots=self.plot,
            onset=onset,
            is_serious=any(remark.code in SERIOUS for remark in self.remarks),
            episodes=self.episode_grid(MOST_ROWS) if self.episodes else None,
            limits=[
                self._limit_grid(),
                *(note for note in chart.notes if note not in doubts),
            ],
        )
        save_page(report.page(title, chart.title), path)

    def summary(self) -> Summary:
        chart = self.chart
        return Summary(
            f"Alarms in {np.count_nonzero(self.alarm):,} of {len(self.alarm):,} rows "
            f"({chart.scaling_words}, {chart.k:,} kept)",
            [self._limit_grid(), *([self.episode_grid(10)] if self.episodes else [])],
            self.remarks,
        )

    def episode_grid(self, most: int) -> Grid:
        """A table of the `most` longest episodes, in order."""
        lengths = np.array([rows.stop - rows.start for rows, _ in self.episodes])
        chosen = [self.episodes[i] for i in np.sort(np.argsort(-lengths, kind="stable")[:most])]
        cells = [
            [
                self.row_name(rows.stop - 1),
                rows.stop - rows.start,
                int(self.alarm[rows].sum()),
                np.fmax.reduce(self.t2[rows]),
                np.fmax.reduce(self.q[rows]),
                str(suspect),
                "lasting" if self._in_fault[rows.start] else "brief",
            ]
            for rows, suspect in chosen
        ]
        cut = f" (the {most} longest of {len(lengths):,})" if len(lengths) > most else ""
        return Grid(
            f"Episodes{cut}",
            [self.row_name(rows.start) for rows, _ in chosen],
            ["to", "rows", "alarms", "highest T²", "highest Q", "suspect", "kind"],
            cells,
            ["", ",", ",", ".5g", ".5g", "", ""],
            "from",
        )

    def _gains(self, rows: slice | Array) -> Array:
        """The reconstruction contributions of some rows."""
        gaps = None if self.gaps is None else self.gaps[rows]
        with np.errstate(over="ignore", invalid="ignore"):
            return self.chart.reconstruction_gains(self.scores[rows], self.residuals[rows], gaps)

    def _shares(self, rows: Any) -> Array:
        """The reconstruction contributions as shares, so that every row counts alike."""
        gains = np.nan_to_num(self._gains(rows))
        gains /= np.maximum(gains.max(axis=1, keepdims=True), EPS64)
        return gains / np.maximum(gains.sum(axis=1, keepdims=True), EPS64)

    def _suspect_at(self, position: int) -> Any:
        return self.chart.sensors[self._gains(np.array([position])).argmax()]

    def _first_alarms(self, rows: slice) -> Array:
        return rows.start + np.flatnonzero(self.alarm[rows])[:FIRST_ALARMS]

    def _episodes(self, stretches: list[slice]) -> list[Episode]:
        if not stretches:
            return []
        firsts = list(map(self._first_alarms, stretches))
        starts = np.cumsum([0, *map(len, firsts[:-1])])
        leaders = np.add.reduceat(self._shares(np.concatenate(firsts)), starts).argmax(axis=1)
        return [
            Episode(rows, self.chart.sensors[j]) for rows, j in zip(stretches, leaders, strict=True)
        ]

    def _mean_contributions(self, kind: str, rows: Any) -> Array:
        check_choice("kind", kind, (*CONTRIBUTIONS, "share"))
        if rows is None:
            rows = self.alarm if self.alarm.any() else slice(None)
        rows = np.atleast_1d(np.arange(len(self.alarm))[rows])
        cells = self._shares(rows) if kind == "share" else getattr(self, CONTRIBUTIONS[kind])[rows]
        return cells.mean(axis=0)

    def _departures(self, sensor: Any) -> Array:
        """(n,) a sensor's distance from its normal mean, in standard deviations; NaN in gaps."""
        (name,), model = find_columns([sensor], self.chart.sensors, "sensor"), self.chart.model
        j = self.chart.sensors.index(name)
        scaled = self.scores @ model.loadings[j] + self.residuals[:, j]
        departures = scaled * (model.scale[j] / model.std[j] if model.std[j] else np.nan)
        return departures if self.gaps is None else np.where(self.gaps[:, j], np.nan, departures)

    def _limit_grid(self) -> Grid:
        limits = self.chart.t2_limit, self.chart.q_limit
        counts = np.count_nonzero(self.t2 > limits[0]), np.count_nonzero(self.q > limits[1])
        n = int(np.count_nonzero(~np.isnan(self.t2))) or 1
        cells = [[limit, count, count / n] for limit, count in zip(limits, counts, strict=True)]
        return Grid("", ["T²", "Q"], ["limit", "rows past it", "share"], cells, [".6g", ",", ".1%"])

    def _place(self, position: int) -> str:
        """A row in a sentence: by its time or its name, or as "row 7" or "Hours 1.5"."""
        name, labels = self.row_name(position), self.row_labels
        is_number = name.lstrip("-").replace(".", "", 1).isdigit()
        return f"{(labels and labels.heading) or 'row'} {name}" if is_number else name

    @cached_property
    def _excess(self) -> Array:
        """(n,) the larger of T² and Q in units of its limit, which for Q may be zero."""
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            return np.fmax(self.t2 / self.chart.t2_limit, self.q / self.chart.q_limit)

    @property
    def _chance(self) -> Chance:
        return Chance.of(self.chart.confidence, max(self.chart.memories))

    @property
    def _worth(self) -> Array:
        """(n,) a statistic that moves slowly lingers near its limit, so its alarms count less."""
        chart = self.chart
        past = np.column_stack([self.t2 > chart.t2_limit, self.q > chart.q_limit])
        return np.where(self._excess > FAR, 1, (past / chart.memories).max(axis=1))

    @cached_property
    def _in_fault(self) -> Array:
        inside = np.zeros(len(self.alarm), bool)
        for fault in self.faults:
            inside[fault.rows] = True
        return inside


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
