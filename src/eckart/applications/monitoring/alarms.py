"""New rows as a control chart sees them: their alarms, and the sensors behind each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from eckart.arrays import Array
from eckart.files.atomic import PathLike
from eckart.results.decomposition import scaling_words
from eckart.results.result import Grid, Result, Summary, check_shapes

if TYPE_CHECKING:
    from eckart.applications.monitoring.chart import Chart
    from eckart.present.plots.monitoring import CheckPlots


class CombinedIndex(NamedTuple):
    """T² / t2_limit + Q / q_limit, as the quadratic form zᵀΦz of a scaled row z.

    Attributes:
        along, across: Φz is `scores @ along + residuals * across`.
        inverses: (p, lags + 1, lags + 1) the inverse of each sensor's own block of Φ.
    """

    along: Array
    across: float
    inverses: Array

    @classmethod
    def of(cls, chart: "Chart") -> "CombinedIndex":
        model, depth = chart.model, chart.lags + 1
        across = 1 / (chart.q_limit or 1)
        axes = model.components.reshape(chart.k, depth, -1).transpose(2, 1, 0)
        blocks = (axes / (model.eigenvalues * chart.t2_limit)) @ axes.mT
        if chart.gauge.spans_all:
            blocks += across * np.eye(depth) * (model.std == 0).reshape(depth, -1).T[:, None]
        else:
            blocks += across * (np.eye(depth) - axes @ axes.mT)
        along = model.components / (model.deviations[:, None] * chart.t2_limit)
        return cls(along, across, np.linalg.pinv(blocks, hermitian=True))


class Episode(NamedTuple):
    """An unbroken run of alarms, and the sensor that it points to most."""

    rows: slice
    suspect: Any


@dataclass(frozen=True, eq=False, repr=False)
class Check(Result):
    """n rows of p sensors, held against a chart. With lags, a sensor's share includes its past.

    Attributes:
        t2: (n,) Hotelling's T². It is NaN, as is Q, for a row with no reading at all.
        q: (n,) the squared residual, also called SPE.
        alarm: (n,) whether either passes its limit.
        scores: (n, k) in standard deviations.
        residuals: what the components leave of each scaled row; 0 for a missing reading.
        gaps: which of its cells are missing; None if none is.
        labels: the rows' labels, if the data had any.
    """

    kind: ClassVar[str] = "check"

    chart: "Chart"
    t2: Array
    q: Array
    alarm: Array
    scores: Array
    residuals: Array
    gaps: Array | None
    labels: Array | None

    @cached_property
    def contributions(self) -> Array:
        """(n, p) each sensor's squared residual. They add up to Q."""
        return self._by_lag(self.residuals**2).sum(axis=1)

    @cached_property
    def t2_contributions(self) -> Array:
        """(n, p) the squares of the scores turned back to the sensors. They add up to T²."""
        return self._by_lag((self.scores @ self.chart.model.components) ** 2).sum(axis=1)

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

        return CheckPlots(self)

    def row_name(self, position: int) -> str:
        """A row's label, or else its number, counted from 1."""
        if self.labels is None:
            return str(position + 1)
        label = self.labels[position]
        return np.datetime_as_string(label, "auto") if self.labels.dtype.kind == "M" else str(label)

    def save_report(self, path: PathLike, *, title: str = "Monitoring report") -> None:
        """Write one self-contained HTML page: the control charts, the alarms and their sensors."""
        from eckart.present.monitoring_report import monitoring_page

        monitoring_page(self, title).save(path)

    def summary(self) -> Summary:
        chart, n = self.chart, len(self.alarm)
        past = [
            np.count_nonzero(self.t2 > chart.t2_limit),
            np.count_nonzero(self.q > chart.q_limit),
        ]
        cells = [
            [limit, count, count / max(n, 1)]
            for limit, count in zip((chart.t2_limit, chart.q_limit), past, strict=True)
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

    def check_loaded(self) -> None:
        n, (k, width) = len(self.t2), self.chart.model.components.shape
        figures = [
            (self.t2, (n,)),
            (self.q, (n,)),
            (self.scores, (n, k)),
            (self.residuals, (n, width)),
        ]
        masks = [(self.alarm, (n,))] + ([] if self.gaps is None else [(self.gaps, (n, width))])
        check_shapes(*figures, *masks)
        for kind, pairs in ("f", figures), ("b", masks):
            if any(array.dtype.kind != kind for array, _ in pairs):
                raise ValueError("an array of the wrong type")
        if self.labels is not None and len(self.labels) != n:
            raise ValueError("labels that do not match the rows")

    def _gains(self, rows: slice | Array) -> Array:
        """The reconstruction contributions of some rows."""
        index = self.chart.index
        with np.errstate(over="ignore", invalid="ignore"):
            gradients = self.scores[rows] @ index.along + self.residuals[rows] * index.across
            if self.gaps is not None:
                gradients[self.gaps[rows]] = 0
            gradients = self._by_lag(gradients)
            return np.einsum("nip,pij,njp->np", gradients, index.inverses, gradients)

    def _by_lag(self, cells: Array) -> Array:
        """(n, lags + 1, p)."""
        return cells.reshape(len(cells), self.chart.lags + 1, len(self.chart.sensors))


def joined(checks: Sequence[Check]) -> Check:
    """The checks of successive batches as one."""
    first = checks[0]
    if len(checks) == 1:
        return first
    names = ["t2", "q", "alarm", "scores", "residuals"] + ["labels"] * (first.labels is not None)
    arrays: dict[str, Any] = {
        name: np.concatenate([getattr(seen, name) for seen in checks]) for name in names
    }
    gaps = [
        np.zeros(seen.residuals.shape, bool) if seen.gaps is None else seen.gaps for seen in checks
    ]
    whole = all(seen.gaps is None for seen in checks)
    return replace(first, gaps=None if whole else np.concatenate(gaps), **arrays)
