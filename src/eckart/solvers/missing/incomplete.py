"""One pass over data with missing cells: complete rows are summarised, and the others set aside."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial, reduce
from operator import add
from typing import Any, NamedTuple

import numpy as np

from eckart.arrays import FLOAT64, Array, slices
from eckart.scatter import Moments
from eckart.solvers.choose_k.resampling import RowSample
from eckart.sources.block import PART_VALUES, Block
from eckart.sources.errors import BadCellError, no_rows
from eckart.sources.source import Source
from eckart.system.memory import fits

# The incomplete rows of data that is not in memory are held there up to this many bytes.
HELD_BYTES = 2**26


class WeightedRows(NamedTuple):
    values: Array
    weights: Array


@dataclass(frozen=True)
class FirstPass:
    """What the first pass finds. Rows with nothing observed are left out.

    Attributes:
        complete: the summary of the complete rows, if they were summarised and there are any.
        held: the other rows, or None if they outgrew `room` bytes.
        gap_counts: (p + 1,) how many of those other rows lack 0, 1, ... cells.
        weight: that of all the rows.
        low, high: each column's observed range among them; NaN where there is none.
    """

    complete: Moments | None
    held: tuple[WeightedRows, ...] | None
    room: float
    gap_counts: Array
    weight: float
    low: Array
    high: Array
    sample: RowSample

    @property
    def n_rows(self) -> int:
        return int(self.gap_counts.sum())

    @property
    def gaps(self) -> int:
        return int(self.gap_counts @ np.arange(len(self.gap_counts)))

    def rows(self) -> WeightedRows | None:
        """The held rows as one array."""
        if self.held is None:
            return None
        if len(self.held) == 1:
            return self.held[0]
        return WeightedRows(
            *map(np.concatenate, zip(_no_rows(len(self.low)), *self.held, strict=True))
        )

    def __add__(self, other: "FirstPass") -> "FirstPass":
        summaries = [side.complete for side in (self, other) if side.complete is not None]
        n_rows, held = self.n_rows + other.n_rows, None
        if self.held is not None and other.held is not None:
            held = self.held + other.held if 8 * n_rows * len(self.low) <= self.room else None
        return FirstPass(
            complete=reduce(add, summaries) if summaries else None,
            held=held,
            room=self.room,
            gap_counts=self.gap_counts + other.gap_counts,
            weight=self.weight + other.weight,
            low=np.fmin(self.low, other.low),
            high=np.fmax(self.high, other.high),
            sample=self.sample + other.sample,
        )


def first_pass(source: Source, *, summarise: bool) -> FirstPass:
    """Without `summarise`, every row is held."""
    at_hand = isinstance(source, Block) and fits(48.0 * source.n_rows * source.n_columns)
    room = HELD_BYTES if summarise and not at_hand else np.inf
    found: FirstPass = source.reduce(partial(_scan_block, summarise, room))
    if found.complete is None and not found.n_rows:
        raise no_rows()
    return found


def _scan_block(summarise: bool, room: float, block: Block) -> FirstPass:
    aside = block.incomplete() if summarise else np.ones(block.n_rows, bool)
    try:
        complete = _summary(block, ~aside)
    except BadCellError:
        # The row is counted again, this time among all the rows.
        block.check_cells(allow_missing=True)
        raise
    p, held = block.n_columns, list[WeightedRows]()
    low = high = np.full(p, np.nan)
    gap_counts, weight = np.zeros(p + 1, int), 0.0 if complete is None else complete.spread.weight
    for rows, gaps in _informative(block, aside):
        low = np.fmin(low, _down_columns(np.fmin, rows.values))
        high = np.fmax(high, _down_columns(np.fmax, rows.values))
        gap_counts += np.bincount(gaps, minlength=p + 1)
        weight += rows.weights.sum()
        held = [*held, rows] if 8 * gap_counts.sum() * p <= room else []
    if np.isinf(low).any() or np.isinf(high).any():
        block.check_cells(allow_missing=True)
    kept = tuple(held) if held or not gap_counts.any() else None
    return FirstPass(
        complete, kept, room, gap_counts, weight, low=low, high=high, sample=RowSample.of(block)
    )


def _down_columns(pick: np.ufunc, values: Array) -> Array:
    """pick.reduce(values). NumPy is slow on short rows, so many are laid side by side first."""
    (n, p), side_by_side = values.shape, 1 + 512 // values.shape[1]
    if n < 8 * side_by_side:
        return pick.reduce(values)
    whole = n - n % side_by_side
    picked = pick.reduce(values[:whole].reshape(-1, side_by_side * p)).reshape(side_by_side, p)
    return pick.reduce(np.vstack([picked, values[whole:]]))


def _summary(block: Block, chosen: Array) -> Moments | None:
    if chosen.all():
        return block.moments("stable")
    # Each part has several rows for each column, or merging would cost more than summarising.
    step = max(PART_VALUES // block.n_columns, 8 * block.n_columns)
    summaries = (part.moments("stable") for part in _taken(block, chosen, step))
    return reduce(add, summaries) if chosen.any() else None


def _taken(block: Block, chosen: Array, step: int) -> Iterator[Block]:
    positions = np.flatnonzero(chosen)
    return (block.take(positions[run]) for run in slices(0, len(positions), step))


def _informative(block: Block, chosen: Array) -> Iterator[tuple[WeightedRows, Array]]:
    """Copies of the chosen rows that have an observed cell, some at a time, and their gaps."""
    for taken in _taken(block, chosen, max(PART_VALUES // block.n_columns, 1)):
        values = np.asarray(taken.to_numpy(), FLOAT64)
        weights = np.ones(len(values)) if taken.weights is None else taken.weights
        gaps = np.isnan(values).sum(axis=1, dtype=np.int32)
        seen = gaps < block.n_columns
        if seen.all():
            yield WeightedRows(values, weights), gaps
        elif seen.any():
            yield WeightedRows(values[seen], weights[seen]), gaps[seen]


def reread(source: Source, work: Callable[[WeightedRows], Any]) -> Any:
    """The sum of `work` over the incomplete rows, from another pass over the source."""
    return source.reduce(partial(_over_incomplete, work))


def _over_incomplete(work: Callable[[WeightedRows], Any], block: Block) -> Any:
    results = (work(rows) for rows, _ in _informative(block, block.incomplete()))
    first = next(results, None)
    return work(_no_rows(block.n_columns)) if first is None else sum(results, first)


def _no_rows(n_columns: int) -> WeightedRows:
    return WeightedRows(np.empty((0, n_columns)), np.empty(0))
