"""Extended EOFs: each time's anomalies are joined to those of the times just before it."""

from typing import Any, NamedTuple

import numpy as np

from eckart.applications.fields.axes import elapsed, has_dates
from eckart.arrays import Array
from eckart.messages import argument
from eckart.sources.dense import Dense
from eckart.sources.opening import in_memory
from eckart.sources.source import Source
from eckart.steps.lags import windows
from eckart.system.memory import require_memory


class Lags(NamedTuple):
    """How many earlier times join each, and the usual step between times, if they are numbers."""

    number: int
    step: float | None

    @classmethod
    def of(cls, number: int, times: Any) -> "Lags":
        is_measured = number and len(times) > 1 and _is_measured(times)
        return cls(number, float(np.nanmedian(np.diff(elapsed(times)))) if is_measured else None)

    def stretches(self, times: Any) -> Array:
        """(n,) a number for each unbroken stretch of time. No lag may reach across a break."""
        if self.step is None or not _is_measured(times):
            return np.zeros(len(times), int)
        # Months differ in length, so a step need only be about the usual one.
        usual = np.abs(np.diff(elapsed(times)) - self.step) < abs(self.step) / 2
        return np.cumsum(np.r_[False, ~usual])

    def ends(self, times: Any) -> Array:
        """The positions of the times that have their whole past."""
        stretches, later = self.stretches(times), np.arange(self.number, len(times))
        ends = later[stretches[later] == stretches[later - self.number]]
        if self.number and not len(ends):
            raise ValueError(
                f"{argument('lags', self.number)} needs {self.number + 1:,} evenly spaced times in "
                f"a row, which {times.name!r} lacks: use fewer lags, or resample the field"
            )
        return ends

    def joined(self, anomalies: Source, ends: Array) -> Source:
        """For each of these times its anomalies, then those one step earlier, and so on."""
        if not self.number:
            return anomalies
        size = len(ends) * (self.number + 1.0) * anomalies.n_columns * anomalies.dtype.itemsize
        require_memory(2 * size, "joining the lags", "use fewer lags, or a coarser grid")
        chosen = windows(in_memory(anomalies).values, self.number)[ends - self.number]
        return Dense(chosen.reshape(len(ends), -1))

    def averaged(self, scores: Array, maps: Array, ends: Array, times: Any) -> Array:
        """(n, cells) each time's mean over the rows that hold it: diagonal averaging.

        The rows end at `ends`, and are `scores` times the (k, lags + 1, cells) `maps`. A time that
        no row holds is NaN.
        """
        if not self.number:
            return scores @ maps[:, 0]
        stretches = self.stretches(times)
        sums, counts = np.zeros((len(times), maps.shape[2])), np.zeros((len(times), 1))
        for lag in range(self.number + 1):
            held = (ends >= lag) & (stretches[np.maximum(ends - lag, 0)] == stretches[ends])
            sums[ends[held] - lag] += scores[held] @ maps[:, lag]
            counts[ends[held] - lag] += 1
        return sums / np.where(counts > 0, counts, np.nan)


def _is_measured(times: Any) -> bool:
    return has_dates(times) or times.dtype.kind in "fium"
