"""Data that arrives a block of rows at a time."""

import math
from collections.abc import Callable, Iterator, Mapping
from itertools import chain
from typing import Any, TypeAlias

import numpy as np

from eckart.arrays import Array, slices
from eckart.checks import wrong_weight_count
from eckart.names import Names
from eckart.scatter import Moments
from eckart.sources.block import Block
from eckart.sources.dense import Dense
from eckart.sources.errors import BadCellError, no_rows, wrong_width
from eckart.sources.source import Costs, Method, RowMap, Source, T
from eckart.system.memory import fits

Read: TypeAlias = Callable[[], Iterator[Block]]
Gather: TypeAlias = Callable[[Iterator[Any], Names | None], Any]

# The values in a block that is cut from an array on disk: 32 MB of float64.
BLOCK_VALUES = 2**22


def lazily(results: Iterator[Any], names: Names | None) -> Iterator[Any]:
    return results


def stacked(results: Iterator[Any], names: Names | None) -> Array:
    return np.concatenate(list(results))


class Batches(Source):
    """Blocks from a function that starts a pass over them.

    Args:
        read: gives the blocks in order. Each may be overwritten once the next is asked for.
        gather: puts together the results of `map_rows`, one for each block.
        n_rows: their total, where it is known before reading.
        rereadable: whether `read` may be called more than once.
        read_cost: the work to fetch one value, in the operations of `Costs`.
    """

    def __init__(
        self,
        read: Read,
        gather: Gather = stacked,
        *,
        n_rows: int | None = None,
        rereadable: bool = True,
        read_cost: float = 200.0,
    ) -> None:
        self._read, self._gather, self.read_cost = read, gather, read_cost
        self.n_rows, self.rereadable = n_rows, rereadable
        # The first block tells the columns; the pass that it came from is kept for first use.
        rest = read()
        first = next(rest, None)
        if first is None:
            raise no_rows()
        self._begun: tuple[Block, Iterator[Block]] | None = first, rest
        self.n_columns, self.dtype, self.columns = first.n_columns, first.dtype, first.columns
        self.has_labels = first.has_labels
        # Blocks on a device are joined there before they are summed: see `Device.join_short`.
        self._join_short = getattr(first, "join_short", iter)
        self._first_rows, self._first_costs = max(first.n_rows, 1), first.costs()
        self._integer_origin = first.integer_origin()
        self._row_values = _stored_values(first) / self._first_rows

    def first_block(self) -> Block:
        """It may be overwritten by the next pass."""
        return self._begun[0] if self._begun else next(self.blocks())

    def blocks(self) -> Iterator[Block]:
        """One pass over the data."""
        begun, self._begun = self._begun, None
        if begun is None and not self.rereadable:
            raise ValueError(
                "this needs another pass over batches that can be read only once: "
                "pass a list of them, or a function that returns a new iterator"
            )
        blocks = self._read() if begun is None else chain(iter(begun[:1]), begun[1])
        del begun
        seen = 0
        for block in blocks:
            if block.n_columns != self.n_columns:
                raise wrong_width(block.n_columns, self.n_columns, "the first batch")
            self.dtype = np.promote_types(self.dtype, block.dtype)
            seen += block.n_rows
            yield block
        if self.n_rows not in (None, seen):
            raise ValueError(
                f"the data changed while it was read, from {self.n_rows} to {seen} rows"
            )
        self.n_rows = seen

    def reduce(self, work: Callable[[Any], T]) -> T:
        return _total(_located(work, self._join_short(self.blocks())))

    def moments(self, method: Method) -> Moments:
        blocks = _pooled(self._join_short(self.blocks()))
        return _total(_located(lambda block: block.moments(method), blocks))

    def map_rows(self, work: RowMap, names: Names | None) -> Any:
        results = _located(lambda block: block.map_rows(work, names), self.blocks(), empty=True)
        return self._gather(results, names)

    def weighted(self, weights: Array) -> "Batches":
        def read() -> Iterator[Block]:
            start = 0
            for block in self.blocks():
                if start + block.n_rows > len(weights):
                    raise wrong_weight_count(weights, "more")
                yield block.weighted(weights[start : start + block.n_rows])
                start += block.n_rows
            if start != len(weights):
                raise wrong_weight_count(weights, start)

        return self._derived(read)

    def with_covariates(self, covariates: Mapping[str, Array]) -> "Batches":
        def read() -> Iterator[Block]:
            start = 0
            for block in self.blocks():
                own = slice(start, start := start + block.n_rows)
                yield block.with_covariates(
                    {name: cells[own] for name, cells in covariates.items()}
                )

        derived = self._derived(read)
        derived.n_rows, derived.layer, derived.others = self.n_rows, self.layer, self.others
        return derived

    def mapped(self, function: Callable[[Any], Any]) -> "Batches":
        return self._derived(lambda: _located(function, self.blocks(), empty=True))

    def costs(self) -> Costs:
        # An unknown length scales every route alike, so any long one serves.
        n_rows = self.n_rows or max(100 * self._first_rows, 2 * self.n_columns)
        first, times = self._first_costs, n_rows / self._first_rows
        read = self.read_cost * first.product / 6 * times
        return Costs(read, first.gram * times, first.product * times, densifiable=first.densifiable)

    def integer_origin(self) -> Array | None:
        return self._integer_origin

    def sample(self, count: int, width: int | None = None) -> Array | None:
        return self._begun[0].sample(count, width) if self._begun else None

    def gathered(self) -> Source:
        wide = self.n_rows is not None and 0 < self.n_rows < self.n_columns
        # Room for three copies in float64: the blocks, their join, and the solver's own.
        if not (wide and fits(3 * 8 * self._row_values * (self.n_rows or 0))):
            return self
        return _joined([_copy(block) for block in self.blocks()])

    def _derived(self, read: Read) -> "Batches":
        return Batches(read, self._gather, rereadable=self.rereadable, read_cost=self.read_cost)


def sliced(
    cut: Callable[[slice], Block],
    shape: tuple[int, int],
    gather: Gather = stacked,
    multiple: int = 1,
) -> Batches:
    """An array that is read through `cut`, in blocks of whole multiples of its stored rows."""
    step = max(BLOCK_VALUES // shape[1], 1)
    if multiple <= 4 * step:
        step = max(step // multiple, 1) * multiple
    return Batches(lambda: map(cut, slices(0, shape[0], step)), gather, n_rows=shape[0])


def _located(work: Callable[[Any], T], blocks: Iterator[Block], empty: bool = False) -> Iterator[T]:
    """`work` on each block, with a bad cell's row counted from the start of the data."""
    start = 0
    for block in blocks:
        try:
            if block.n_rows or empty:
                yield work(block)
        except BadCellError as error:
            raise error.moved(start) from None
        start += block.n_rows


def _total(results: Iterator[Any]) -> Any:
    total = next(results, None)
    if total is None:
        raise no_rows()
    for result in results:
        total = total + result
    return total


def _pooled(blocks: Iterator[Block]) -> Iterator[Block]:
    """Join short blocks, since each block's summary costs as much as a few times p rows."""
    held: list[Any] = []
    rows = 0
    for block in blocks:
        enough = max(4 * block.n_columns, 2**15 // block.n_columns)
        alone = block.n_rows >= enough or _stored_values(block) == math.inf
        if held and alone:
            yield _joined(held)
            held, rows = [], 0
        if alone:
            yield block
            continue
        held.append(_copy(block))
        rows += block.n_rows
        if rows >= enough:
            yield _joined(held)
            held, rows = [], 0
    if held:
        yield _joined(held)


def _stored_values(block: Block) -> float:
    """How many numbers a block holds in main memory; infinity for a kind that cannot be joined."""
    in_main_memory = isinstance(block, Dense) or hasattr(block.values, "tocsr")
    return block.values.size if in_main_memory else math.inf


def _copy(block: Block) -> Block:
    return block.take(np.arange(block.n_rows))


def _joined(blocks: list[Any]) -> Block:
    """One block of dense and sparse ones; sparse if any of them is."""
    first = blocks[0]
    weights = None if first.weights is None else np.concatenate([b.weights for b in blocks])
    if all(isinstance(block, Dense) for block in blocks):
        return Dense(np.concatenate([b.values for b in blocks]), weights, first.columns)
    from scipy import sparse

    from eckart.sources.sparse import Sparse

    parts = [
        sparse.csr_array(b.values, dtype=b.dtype) if isinstance(b, Dense) else b.values
        for b in blocks
    ]
    return Sparse(sparse.vstack(parts, format="csr"), weights, first.columns)
