"""Dask arrays and frames: each chunk is a block on its worker, and only the answers travel."""

from collections.abc import Callable, Mapping
from copy import copy
from functools import partial, reduce
from itertools import pairwise
from operator import add
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from eckart.arrays import Array, precision_of
from eckart.checks import wrong_weight_count
from eckart.names import Names, positions_of
from eckart.sources.block import Block
from eckart.sources.containers import open_block
from eckart.sources.dense import Dense
from eckart.sources.errors import BadCellError, check_shape, complex_data, no_rows
from eckart.sources.frames import frame_block
from eckart.sources.source import Costs, RowMap, Source, T

# How many answers one task adds up.
FAN_IN = 8
# Chunks side by side are joined into whole rows, in bands of at most this many values.
BAND_VALUES = 2**25
# Scheduling a task and fetching a value take as long as so many operations of a matrix product.
TASK_COST = 1e8
READ_COST = 200.0
# What is assumed of chunks that have not been computed: their rows, and a sparse one's density.
TYPICAL_ROWS = 100_000
TYPICAL_DENSITY = 0.05

# The work on a chunk, given its number and its block.
ChunkMap: TypeAlias = Callable[[int, Block], Any]


def open_dask(data: Any, wanted: Names | None) -> Source:
    """A Dask array or frame as a source. Nothing is computed yet."""
    # A frame's columns are attributes too, so only its type can tell.
    if hasattr(type(data), "chunks"):
        return ArrayChunks(data)
    check_shape((0,) if data.ndim == 1 else (0, len(data.columns)))
    return FrameChunks(data, wanted)


class _Answer(NamedTuple):
    """The sum of some work over a run of chunks, or the first bad cell among them.

    Attributes:
        n_read: the rows before any were dropped, by which a bad cell's place is counted.
    """

    n_read: int
    n_rows: int = 0
    total: Any = None
    error: BadCellError | None = None

    def then(self, later: "_Answer") -> "_Answer":
        error = self.error or (later.error and later.error.moved(self.n_read))
        totals = [total for total in (self.total, later.total) if total is not None]
        total = reduce(add, totals) if totals and not error else None
        return _Answer(self.n_read + later.n_read, self.n_rows + later.n_rows, total, error)


class Chunks(Source):
    """Runs of whole rows that Dask computes.

    Attributes:
        data: the collection.
        lengths: the rows in each chunk, where they are known without computing it.
    """

    data: Any
    lengths: tuple[int, ...] | None = None
    _weights: list[Array] | None = None
    _covariates: list[Mapping[str, Array]] | None = None
    # The names of the chunks' own columns, and the functions that each chunk then goes through.
    _stored_columns: Names | None = None
    _maps: tuple[RowMap, ...] = ()

    def reduce(self, work: Callable[[Any], T]) -> T:
        from dask import delayed

        # The work may hold large vectors, so it is one node of the graph, which all tasks share.
        shared = delayed(partial(_answer, work, self._stored_columns, self._maps))
        chunks = self._chunks()
        weights: list[Any] = self._weights or [None] * len(chunks)
        covariates = self._covariates or [{}] * len(chunks)
        parts = zip(chunks, weights, covariates, strict=True)
        answers = [delayed(_call)(shared, *own) for own in parts]
        while len(answers) > 1:
            starts = range(0, len(answers), FAN_IN)
            answers = [delayed(_merged)(*answers[start : start + FAN_IN]) for start in starts]
        answer = answers[0].compute()
        if answer.error is not None:
            raise answer.error
        if answer.total is None:
            raise no_rows()
        self.n_rows = answer.n_rows
        return answer.total

    def weighted(self, weights: Array) -> Self:
        lengths = self._counted_lengths()
        if sum(lengths) != len(weights):
            raise wrong_weight_count(weights, sum(lengths))
        weighted = copy(self)
        weighted._weights = np.split(weights, np.cumsum(lengths)[:-1])
        weighted.n_rows = int(np.count_nonzero(weights))
        return weighted

    def with_covariates(self, covariates: Mapping[str, Array]) -> Self:
        joined = copy(self)
        joined._covariates = [
            {name: cells[start:stop] for name, cells in covariates.items()}
            for start, stop in pairwise(np.cumsum([0, *self._counted_lengths()]))
        ]
        return joined

    def _counted_lengths(self) -> tuple[int, ...]:
        from dask import compute, delayed

        return self.lengths or compute(*(delayed(_length)(chunk) for chunk in self._chunks()))

    def mapped(self, function: Callable[[Any], Any]) -> Self:
        # What the function makes of no rows tells the columns that it gives.
        empty = function(Dense(np.empty((0, self.n_columns), self.dtype), None, self.columns))
        mapped = copy(self)
        mapped._maps, mapped.n_rows = (*self._maps, function), None
        mapped.n_columns, mapped.dtype, mapped.columns = empty.n_columns, empty.dtype, empty.columns
        return mapped

    def costs(self) -> Costs:
        count = self.data.npartitions
        costs = Costs.dense(self.n_rows or TYPICAL_ROWS * count, self.n_columns, READ_COST)
        return costs._replace(read=costs.read + TASK_COST * count)

    def _chunks(self) -> list[Any]:
        return list(self.data.to_delayed())

    def _example(self, work: RowMap) -> Array:
        """What `work` makes of one row, which tells the width and the type of its results."""
        row = np.arange(1, self.n_columns + 1, dtype=self.dtype)[None]
        try:
            return np.asarray(work(Dense(row, None, self.columns)))
        except ValueError:
            # A step may refuse a row that was made up.
            return np.asarray(work(Dense(row[:0], None, self.columns)))

    def _after_maps(self, work: RowMap) -> ChunkMap:
        return partial(_mapped_chunk, (*self._maps, work), self._covariates)


class ArrayChunks(Chunks):
    def __init__(self, array: Any, columns: Names | None = None) -> None:
        check_shape(array.shape)
        if array.dtype.kind == "c":
            raise complex_data()
        if np.isnan(array.shape[1]):
            array = array.copy().compute_chunk_sizes()
        self.n_columns, self.dtype, self.columns = (
            array.shape[1],
            precision_of(array.dtype),
            columns,
        )
        self._stored_columns = columns
        self.n_rows = None if np.isnan(array.shape[0]) else array.shape[0]
        self.is_sparse = hasattr(array._meta, "nnz")
        if array.numblocks[1] > 1:
            array = _in_bands(array, self.is_sparse)
        self.data = array
        self.lengths = None if self.n_rows is None else array.chunks[0]

    def map_rows(self, work: RowMap, names: Names | None) -> Any:
        example = self._example(work)
        starts = None if self.lengths is None else np.cumsum([0, *self.lengths])
        return self.data.map_blocks(
            partial(_mapped_band, self._after_maps(work), self._stored_columns, example, starts),
            chunks=(self.data.chunks[0], example.shape[1:]),
            meta=example[:0, :0],
        )

    def costs(self) -> Costs:
        costs, share = super().costs(), TYPICAL_DENSITY
        if not self.is_sparse:
            return costs
        gram, product = costs.gram * 50 * share**2, costs.product * 3 * share
        return Costs(costs.read * share, gram, product, densifiable=False)

    def _chunks(self) -> list[Any]:
        return list(self.data.to_delayed()[:, 0])


class FrameChunks(Chunks):
    def __init__(self, frame: Any, wanted: Names | None) -> None:
        if wanted is not None:
            # Dask then reads no other columns.
            frame = frame.iloc[:, positions_of(wanted, tuple(frame.columns))]
        empty = frame_block(frame._meta, wanted)
        self.data, self.n_rows = frame, None
        self._stored_columns, self.has_labels = empty.columns, True
        self.n_columns, self.dtype, self.columns = empty.n_columns, empty.dtype, empty.columns

    def map_rows(self, work: RowMap, names: Names | None) -> Any:
        example = self._example(work)
        meta = frame_block(self.data._meta, self.columns).wrap_output(example[:0], names)
        mapped = partial(
            _mapped_partition, self._after_maps(work), self._stored_columns, example, names
        )
        return self.data.map_partitions(mapped, meta=meta)


def _in_bands(array: Any, is_sparse: bool) -> Any:
    """The array with one chunk for each run of rows."""
    from dask.array import blockwise

    width = array.shape[1]
    if not is_sparse and max(array.chunks[0]) * width > BAND_VALUES:
        array = array.rechunk({0: max(BAND_VALUES // width, 1)})
    return blockwise(_side_by_side, "ik", array, "ij", new_axes={"k": width}, meta=array._meta)


def _side_by_side(chunks: list[Any]) -> Any:
    if not hasattr(chunks[0], "tocsr"):
        return (np.ma if np.ma.isMaskedArray(chunks[0]) else np).concatenate(chunks, axis=1)
    from scipy.sparse import hstack

    from eckart.numerics.sparse_indices import checked_sparse

    return hstack([checked_sparse(_as_scipy(chunk)) for chunk in chunks], format="csr")


def _as_scipy(chunk: Any) -> Any:
    """SciPy's own chunks are not converted before their indices have been checked."""
    return chunk if type(chunk).__module__.startswith("scipy.") else chunk.tocsr()


def _block(chunk: Any, columns: Names | None) -> Block:
    block = open_block(_as_scipy(chunk) if hasattr(type(chunk), "tocsr") else chunk, columns)
    block.columns = columns
    return block


def _length(chunk: Any) -> int:
    return chunk.shape[0]


def _call(function: Callable[..., _Answer], *arguments: Any) -> _Answer:
    return function(*arguments)


def _answer(
    work: Callable[[Any], Any],
    columns: Names | None,
    maps: tuple[RowMap, ...],
    chunk: Any,
    weights: Any,
    covariates: Mapping[str, Array],
) -> _Answer:
    block = _block(chunk, columns).with_covariates(covariates)
    block = block if weights is None else block.weighted(weights)
    n_read = block.n_rows
    try:
        block = _composed(maps, block)
        return _Answer(n_read, block.n_rows, work(block) if block.n_rows else None)
    except BadCellError as error:
        # Its row can be told only once the chunks before it have been counted.
        return _Answer(n_read, error=error.with_traceback(None))


def _composed(functions: tuple[RowMap, ...], block: Any) -> Any:
    for function in functions:
        block = function(block)
    return block


def _mapped_chunk(
    functions: tuple[RowMap, ...], covariates: list[Any] | None, number: int, block: Block
) -> Any:
    return _composed(functions, block.with_covariates(covariates[number]) if covariates else block)


def _merged(*answers: _Answer) -> _Answer:
    return reduce(_Answer.then, answers)


def _mapped(work: RowMap, block: Block, example: Array, place: str | int) -> Any:
    """`place` is the block's first row, or else a name for it."""
    try:
        return work(block) if block.n_rows else example[:0]
    except BadCellError as error:
        if isinstance(place, str):
            raise ValueError(f"in {place}, {error}") from None
        raise error.moved(place) from None


def _mapped_band(
    work: ChunkMap,
    columns: Names | None,
    example: Array,
    starts: Array | None,
    chunk: Any,
    block_id: Any = None,
) -> Any:
    place = f"chunk {block_id[0]}" if starts is None else int(starts[block_id[0]])
    return _mapped(partial(work, block_id[0]), _block(chunk, columns), example, place)


def _mapped_partition(
    work: ChunkMap,
    columns: Names | None,
    example: Array,
    names: Names | None,
    frame: Any,
    partition_info: Any = None,
) -> Any:
    block = frame_block(frame, columns)
    number = partition_info["number"]
    rows = _mapped(partial(work, number), block, example, f"partition {number}")
    return block.wrap_output(rows, names)
