"""Steps learnt from any source in passes, and the rows that they leave for the fit."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from eckart.names import Names
from eckart.sources.batches import BLOCK_VALUES, Batches
from eckart.sources.block import Block
from eckart.sources.dense import TALL, Dense
from eckart.sources.errors import BadCellError, located, no_rows
from eckart.sources.source import Source, T
from eckart.sources.tables import Rows
from eckart.steps.applying import Chain, stacked_values, total
from eckart.steps.cells import Log1p
from eckart.steps.entries import stored_matrix
from eckart.steps.rows import RowDivision
from eckart.steps.selection import Keep, VariableGenes
from eckart.steps.step import Step, Steps
from eckart.system.memory import fits

# The columns that a step has chosen from a file are held in memory up to this many bytes.
HELD_BYTES = 3 * 2**25
# What steps make of a tall array is held up to this many bytes, if it has more than these columns.
HELD_ARRAY_BYTES, FEW_COLUMNS = 2**29, 200
# Taking a value through a few steps takes as long as so many operations of a matrix product.
STEP_COST = 300.0


def learn(steps: Steps, source: Source, missing: str = "fit") -> tuple[Steps, Source]:
    """Each step, learnt from the rows as the steps before it leave them; and the final rows.

    With missing="drop" the incomplete rows are left out here, so that an error can count them.
    """
    if not steps:
        return steps, source
    learnt, rows = _learn(steps, source, missing)
    return learnt, rows.for_solvers()


def learn_in_memory(steps: Steps, table: Rows) -> tuple[Steps, Dense]:
    """`learn` for the rows of a table that take part. An error counts the other rows too."""
    fitted = table.fitted
    if not steps:
        return steps, fitted
    try:
        learnt, rows = _learn(steps, fitted, "fit" if table.missing == "fit" else "refuse")
        held = rows.chain.applied(rows.source)  # type: ignore[arg-type]
    except BadCellError as error:
        place = np.flatnonzero(table.selection.active)[error.row]
        raise error.moved(int(place) - error.row) from None
    assert isinstance(held, Dense)
    return learnt, held


def _learn(steps: Steps, source: Source, missing: str) -> tuple[Steps, "_Stepped"]:
    learnt: Steps = ()
    rows = _Stepped(source, Chain((), missing, is_fitting=True), _without_rows(source))
    while rest := steps[len(learnt) :]:
        new = _learn_next(rest, rows)
        learnt, rows = learnt + new, rows.through(rows.chain.steps + new)
        if isinstance(new[-1], Keep):
            rows = rows.held_if_small()
    return learnt, rows


def _learn_next(steps: Steps, rows: "_Stepped") -> Steps:
    """The first step; or all up to hvg, where one pass over the counts serves them together."""
    match steps:
        case (RowDivision() as division, Log1p() as log1p, VariableGenes() as genes, *_):
            division, genes = genes.learnt_with(division, replace(rows, learner=genes))
            return division, log1p, genes
        case (Log1p() as log1p, VariableGenes() as genes, *_):
            return log1p, genes.learnt_from_counts(replace(rows, learner=genes))
    return (steps[0].learnt(replace(rows, learner=steps[0])),)


@dataclass(frozen=True)
class _Stepped:
    """A source's rows after some steps, which are applied anew in each pass.

    Attributes:
        empty: a block of the source's kind, without rows.
        learner: the step that is being learnt.
    """

    source: Source
    chain: Chain
    empty: Block
    learner: Step | None = None

    @property
    def n_columns(self) -> int:
        return self._example.n_columns

    @property
    def columns(self) -> Names | None:
        return self._example.columns

    def through(self, steps: Steps) -> "_Stepped":
        return replace(self, chain=replace(self.chain, steps=steps))

    def reduce(self, work: Callable[[Any], T]) -> T:
        if not self.source.rereadable:
            other = ", or give the sum, as in total:10000" if str(self.learner) == "total" else ""
            raise ValueError(
                f"the step {self.learner} learns from the rows before they are fitted, and these "
                "batches can be read only once: pass a list of them, or a function that returns "
                f"a new iterator{other}"
            )
        chain = self.chain
        found = self.source.reduce(lambda block: _Sum(chain.sum(block, work))).total
        if found is None:
            raise no_rows()
        return found

    def held_if_small(self) -> "_Stepped":
        """The same rows from memory, where they take little of it, to spare later passes."""
        source, chain = self.source, self.chain
        held = None
        if isinstance(source, Block):
            held = chain.applied(source) if self._fits(source) else None
        elif isinstance(source, Batches) and source.rereadable:
            held = _held(self._pieces(), source.n_rows)
        if held is None:
            return self
        return _Stepped(held, Chain((), "fit", is_fitting=True), _without_rows(held))

    def for_solvers(self) -> Source:
        source, chain = self.source, self.chain
        if not chain.steps:
            return source
        if isinstance(source, Block) and self._fits(source):
            return chain.applied(source)
        n_rows = None if chain.missing == "drop" else source.n_rows
        if isinstance(source, Block | Batches):
            # The cost of reading is counted for each value that the steps leave.
            reading = source.read_cost if isinstance(source, Batches) else 0.0
            cost = (reading + STEP_COST) * source.n_columns / self.n_columns
            return Batches(
                self._pieces, n_rows=n_rows, rereadable=source.rereadable, read_cost=cost
            )
        mapped = source.mapped(chain.applied)
        mapped.n_rows = n_rows
        return mapped

    @cached_property
    def _example(self) -> Block:
        return self.chain.applied(self.empty)

    def _fits(self, block: Block) -> bool:
        """Whether to hold the new rows, and not to make them anew in each pass."""
        if block.n_rows * block.n_columns <= BLOCK_VALUES:
            return True
        n, p, matrix = block.n_rows, self.n_columns, stored_matrix(block)
        if stored_matrix(self._example) is not None:
            return fits(4.0 * matrix.data.nbytes * p / block.n_columns)
        size = n * p * block.dtype.itemsize
        if matrix is not None:
            return size <= max(8 * BLOCK_VALUES, 2 * matrix.data.nbytes)
        # One pass is the quickest route for few columns. For more, several passes may be.
        gains = n < TALL * p or (p > FEW_COLUMNS and size <= HELD_ARRAY_BYTES)
        return gains and fits(2 * size)

    def _pieces(self) -> Iterator[Block]:
        source, start = self.source, 0
        blocks: Any = source.blocks() if isinstance(source, Batches) else [source]
        for block in blocks:
            with located(start):
                yield from self.chain.pieces(block, BLOCK_VALUES)
            start += block.n_rows


@dataclass(frozen=True)
class _Sum:
    """A sum that may have no term, since every row of a block may be dropped."""

    total: Any

    def __add__(self, other: "_Sum") -> "_Sum":
        return _Sum(total([self.total, other.total]))


def _without_rows(source: Source) -> Block:
    """A block like the source's own, without rows."""
    if isinstance(source, Batches):
        source = source.first_block()
    if isinstance(source, Block):
        return source.take(slice(0, 0))
    return Dense(np.empty((0, source.n_columns), source.dtype), None, source.columns)


def _held(blocks: Iterator[Block], n_rows: int | None) -> Block | None:
    """One block of them all, or None as soon as it is clear that they take too much memory."""
    held: list[Block] = []
    size = seen = 0
    for block in blocks:
        matrix = stored_matrix(block)
        size += block.values.nbytes if matrix is None else 2 * matrix.data.nbytes
        seen += block.n_rows
        held.append(block)
        expected = size * (n_rows or seen) / max(seen, 1)
        if expected > HELD_BYTES or type(block.values) is not type(held[0].values):
            return None
    return Block.joined(held, stacked_values(held))
