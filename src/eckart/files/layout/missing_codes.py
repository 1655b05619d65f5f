"""Numbers such as -999 that stand for a missing cell: how they are noticed, and taken out."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from eckart.arrays import Array
from eckart.messages import listed

# Distances are in spans of the column's other numbers. No code lies nearer than this.
_NEAREST = 0.1
_FIRST_ROWS = 1000
# Beyond this, a code may mirror a ceiling, as -100 does among percentages.
_WIDEST_SCALE = 10
_SIGNS = np.array([[-1.0], [1.0]])


class SuspectCode(NamedTuple):
    """A number that looks like a code, as it was typed, with how often and where it stands."""

    text: str
    n_cells: int
    columns: Sequence[int]

    def described(self, names: Sequence[object]) -> str:
        where = listed([names[at] for at in self.columns])
        return (
            f"{self.text} stands {self.n_cells:,} times in {where}, "
            "far outside the other numbers, as a code for a missing cell does"
        )


def without_codes(values: Array, codes: Sequence[float]) -> Array:
    with np.errstate(over="ignore"):
        return np.where(np.isin(values, np.array(codes, values.dtype)), np.nan, values)


def _are_prices(code: float, nexts: Array, far_ends: Array) -> Array:
    """In which columns the other numbers end in nines as well, as 24.99 does beside 99.99."""
    unit = 0.01 if code % 1 else 1
    nexts, far_ends = np.round(nexts / unit), np.round(far_ends / unit)
    is_alike = (nexts % 100 == 99) | ((nexts % 10 == 9) & (far_ends % 10 == 9) & (far_ends > 9))
    return is_alike & (np.round(code / unit) % 100 == 99) & (0 < code < 1000)


class Extremes:
    """Each column's lowest and highest number, over any number of batches.

    The arrays are (2, p). The first row is for the low end, negated so that more is further out.

    Attributes:
        counts: how often each end occurs.
        nexts: the next number in from it; the end itself where that can be no code.
    """

    def __init__(self, n_columns: int) -> None:
        self.ends, self.nexts = np.full((2, 2, n_columns), -np.inf)
        self.counts, self.n_rows = np.zeros((2, n_columns), int), 0
        self._type: type[np.floating] = np.float64

    def add(self, values: Array) -> None:
        self._type = np.float32 if values.dtype == np.float32 else np.float64
        # Once a few rows have shown the columns' spans, most ends need no second look.
        for rows in (values,) if self.n_rows else (values[:_FIRST_ROWS], values[_FIRST_ROWS:]):
            if rows.size:
                self._add(rows)

    @np.errstate(all="ignore")
    def _add(self, values: Array) -> None:
        ends = _SIGNS * np.array([np.fmin.reduce(values), np.fmax.reduce(values)], float)
        ends[~np.isfinite(ends)] = -np.inf
        counts, nexts = np.ones(ends.shape, int), ends.copy()
        # Only a negative code may lie nearer than a whole span, so a scale's ends are passed over.
        least = np.where(_SIGNS * ends < 0, _NEAREST, 0.99)
        is_apart = ends > self.nexts + least * np.maximum(self.nexts.sum(axis=0), 0)
        is_round = (np.abs(ends) >= 1) & (np.abs(np.round(ends, 2) / ends - 1) < 1e-7)
        for side, sign in enumerate((-1.0, 1.0)):
            if len(chosen := np.flatnonzero(is_apart[side] & is_round[side])):
                signed = np.multiply(values[:, chosen], sign, dtype=float)
                is_end = signed == ends[side, chosen]
                signed[is_end] = -np.inf
                counts[side, chosen], nexts[side, chosen] = (
                    is_end.sum(axis=0),
                    np.fmax.reduce(signed),
                )

        furthest = np.maximum(self.ends, ends)
        is_old, is_new = self.ends == furthest, ends == furthest
        self.counts = np.where(is_old, self.counts, 0) + np.where(is_new, counts, 0)
        self.nexts = np.maximum(
            np.where(is_old, self.nexts, self.ends), np.where(is_new, nexts, ends)
        )
        self.ends, self.n_rows = furthest, self.n_rows + len(values)

    @np.errstate(all="ignore")
    def suspect(self) -> SuspectCode | None:
        """The commonest number that repeats far outside the rest, and has the marks of a code."""
        if not np.any(self.ends > self.nexts):
            return None
        numbers, spans = _SIGNS * self.ends, self.nexts + self.ends[::-1]
        distances = (self.ends - self.nexts) / spans
        is_among_positives = (numbers < 0) & (_SIGNS * self.nexts >= 0)
        is_apart = (distances >= 1) | (is_among_positives & (distances > _NEAREST))
        # However narrow the span, 999 is no code beside 1,000.
        is_apart &= 4 * (self.ends - self.nexts) >= np.abs(numbers)
        found = []
        for code in np.unique(numbers[is_apart & np.isfinite(self.nexts)]).tolist():
            where = np.nonzero(is_apart & (numbers == code))
            counts, others = self.counts[where], (_SIGNS * self.nexts)[where]
            if counts.sum() < 2:
                continue
            # In a wide table of counts, some columns will look so by chance.
            reaching = (numbers[0] <= code) & (code <= numbers[1])
            n_reaching = int(reaching.sum())
            if -_WIDEST_SCALE <= code < -1 and numbers[1, reaching].max() == -code:
                continue  # The low end of a scale such as -2 to 2, whose next answer may be rare.
            fits = self._fits(code, distances[where], counts, is_among_positives[where], n_reaching)
            fits &= ~_are_prices(code, others, numbers[::-1][where])
            if counts[fits].sum() > 1 and np.count_nonzero(fits) >= n_reaching / 50:
                text = str(self._type(code)).removesuffix(".0")
                found.append(
                    SuspectCode(text, int(counts[fits].sum()), sorted(where[1][fits].tolist()))
                )
        return max(found, key=lambda suspect: suspect.n_cells, default=None)

    def _fits(
        self,
        code: float,
        distances: Array,
        counts: Array,
        is_among_positives: Array,
        n_reaching: int,
    ) -> Array:
        """In which of the columns that it ends this number looks like a code."""
        size, is_nines = abs(code), bool(re.fullmatch(r"9[9.]*(e.*)?", f"{abs(code):.7g}"))
        if is_nines and size >= 99:
            fits = (distances >= 1) & (self.n_rows - counts >= (2 if size >= 999 else 5))
        else:
            fits = np.zeros(len(counts), bool)
        # Against a constant or a handful of numbers, anything is far.
        has_rest = np.isfinite(distances) & (self.n_rows - counts >= 5)
        # The more often a large negative number repeats, the less far it needs to be.
        least = 1 / counts if size >= 9 else np.where(self.n_rows - counts >= 20, 1, 2)
        fits |= (
            has_rest & is_among_positives & (distances > least) & (size >= 9 or counts.max() > 1)
        )
        # Percentages end at 100.
        is_striking = is_nines or (size > 9 and code != 100)
        shared = has_rest & (distances >= (1 if is_nines else 2))
        if is_striking and shared.sum() >= max(2, n_reaching / 4) and counts[shared].sum() > 2:
            fits |= shared
        return fits
