"""One pass over data with missing cells: complete rows are summarised, and the others set aside."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial, reduce
from operator import add
from typing import Any, NamedTuple

import numpy as np

from eckart.arrays import FLOAT64, Array, slices
from eckart.scatter import Moments
from eckart.solvers.choose_k.resampling import Sample
from eckart.sources.block import PART_VALUES, Block
from eckart.sources.errors import BadCellError, no_rows
from eckart.sources.source import Source
from eckart.system.memory import fits

# The incomplete rows of data that is not in memory are held there up to this many bytes.
HELD_BYTES = 2**26


class Rows(NamedTuple):
    values: Array
    weights: Array


@dataclass(frozen=True)
class Survey:
    """What one pass finds. Rows with nothing observed tell nothing, and are passed over.

    Attributes:
        complete: the summary of the complete rows, if they were summarised and there are any.
        held: the other rows, or None if they outgrew `room` bytes.
        lacking: (p + 1,) how many of those other rows lack 0, 1, ... cells.
        weight: that of all the rows.
        low, high: each column's observed range among them; NaN where there is none.
    """

    complete: Moments | None
    held: tuple[Rows, ...] | None
    room: float
    lacking: Array
    weight: float
    low: Array
    high: Array
    sample: Sample

    @property
    def n_rows(self) -> int:
        return int(self.lacking.sum())

    @property
    def gaps(self) -> int:
        return int(self.lacking @ np.arange(len(self.lacking)))

    def rows(self) -> Rows | None:
        """The held rows as one array."""
        if self.held is None:
            return None
        if len(self.held) == 1:
            return self.held[0]
        empty = Rows(np.empty((0, len(self.low))), np.empty(0))
        return Rows(*map(np.concatenate, zip(empty, *self.held, strict=True)))

    def __add__(self, other: "Survey") -> "Survey":
        summaries = [side.complete for side in (self, other) if side.complete is not None]
        n_rows, held = self.n_rows + other.n_rows, None
        if self.held is not None and other.held is not None:
            held = self.held + other.held if 8 * n_rows * len(self.low) <= self.room else None
        return Survey(
            reduce(add, summaries) if summaries else None,
            held,
            self.room,
            self.lacking + other.lacking,
            self.weight + other.weight,
            np.fmin(self.low, other.low),
            np.fmax(self.high, other.high),
            self.sample + other.sample,
        )


def survey(source: Source, *, summarise: bool) -> Survey:
    """Without `summarise`, every row is held."""
    at_hand = isinstance(source, Block) and fits(48.0 * source.n_rows * source.n_columns)
    room = HELD_BYTES if summarise and not at_hand else np.inf
    found: Survey = source.reduce(partial(_survey_block, summarise, room))
    if found.complete is None and not found.n_rows:
        raise no_rows()
    return found


def _survey_block(summarise: bool, room: float, block: Block) -> Survey:
    aside = block.incomplete() if summarise else np.ones(block.n_rows, bool)
    try:
        complete = _summary(block, ~aside)
    except BadCellError:
        # The row is counted again, this time among all the rows.
        block.check_cells(allow_missing=True)
        raise
    p, held = block.n_columns, list[Rows]()
    low = high = np.full(p, np.nan)
    lacking, weight = np.zeros(p + 1, int), 0.0 if complete is None else complete.spread.weight
    for rows, gaps in _informative(block, aside):
        low = np.fmin(low, _down_columns(np.fmin, rows.values))
        high = np.fmax(high, _down_columns(np.fmax, rows.values))
        lacking += np.bincount(gaps, minlength=p + 1)
        weight += rows.weights.sum()
        held = [*held, rows] if 8 * lacking.sum() * p <= room else []
    if np.isinf(low).any() or np.isinf(high).any():
        block.check_cells(allow_missing=True)
    kept = tuple(held) if held or not lacking.any() else None
    return Survey(complete, kept, room, lacking, weight, low, high, Sample.of(block))


def _down_columns(pick: np.ufunc, values: Array) -> Array:
    """pick.reduce(values). NumPy is slow on short rows, so many are laid side by side first."""
    (n, p), abreast = values.shape, 1 + 512 // values.shape[1]
    if n < 8 * abreast:
        return pick.reduce(values)
    whole = n - n % abreast
    picked = pick.reduce(values[:whole].reshape(-1, abreast * p)).reshape(abreast, p)
    return pick.reduce(np.vstack([picked, values[whole:]]))


def _summary(block: Block, chosen: Array) -> Moments | None:
    if chosen.all():
        return block.moments("careful")
    # Each part has several rows for each column, or merging would cost more than summarising.
    step = max(PART_VALUES // block.n_columns, 8 * block.n_columns)
    summaries = (part.moments("careful") for part in _taken(block, chosen, step))
    return reduce(add, summaries) if chosen.any() else None


def _taken(block: Block, chosen: Array, step: int) -> Iterator[Block]:
    positions = np.flatnonzero(chosen)
    return (block.take(positions[run]) for run in slices(0, len(positions), step))


def _informative(block: Block, chosen: Array) -> Iterator[tuple[Rows, Array]]:
    """Copies of the chosen rows that have an observed cell, some at a time, and their gaps."""
    for taken in _taken(block, chosen, max(PART_VALUES // block.n_columns, 1)):
        values = np.asarray(taken.to_numpy(), FLOAT64)
        weights = np.ones(len(values)) if taken.weights is None else taken.weights
        gaps = np.isnan(values).sum(axis=1, dtype=np.int32)
        seen = gaps < block.n_columns
        if seen.all():
            yield Rows(values, weights), gaps
        elif seen.any():
            yield Rows(values[seen], weights[seen]), gaps[seen]


def reread(source: Source, work: Callable[[Rows], Any]) -> Any:
    """The sum of `work` over the incomplete rows, from another pass over the source."""
    return source.reduce(partial(_over_incomplete, work)).value


@dataclass(frozen=True)
class _Maybe:
    """A sum that a block without incomplete rows adds nothing to."""

    value: Any = None

    def __add__(self, other: "_Maybe") -> "_Maybe":
        if self.value is None or other.value is None:
            return other if self.value is None else self
        return _Maybe(self.value + other.value)


def _over_incomplete(work: Callable[[Rows], Any], block: Block) -> _Maybe:
    parts = _informative(block, block.incomplete())
    return sum((_Maybe(work(rows)) for rows, _ in parts), _Maybe())
