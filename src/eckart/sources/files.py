"""A file of any format as a source: one block if it is small or wide, and batches otherwise."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from eckart.arrays import Array
from eckart.files.atomic import PathLike
from eckart.files.formats import format_of
from eckart.files.layout.columns import Column, Kind
from eckart.files.layout.roles import assign_roles
from eckart.files.options import ReadOptions
from eckart.files.readers import arrays, vectors
from eckart.files.readers.reader import gathered, joined
from eckart.files.reading import TableFile
from eckart.files.remarks import say_nothing
from eckart.files.stored import Stored, rereadable
from eckart.files.table import Table
from eckart.messages import Remark, log
from eckart.names import Names, column_names, positions_of
from eckart.sources.batches import BLOCK_VALUES
from eckart.sources.block import Block
from eckart.sources.containers import numbers, table_block
from eckart.sources.file_progress import Progress
from eckart.sources.file_rows import FileBatches, FileBlock
from eckart.sources.source import Source
from eckart.system.memory import fits, require_memory

# With fewer rows than this for each column, a summary takes as much memory as the rows do.
WIDE = 4
# A label takes about as much memory as this many numbers.
LABEL_VALUES = 8
# Parsing a value takes as long as this many operations of a matrix product.
PARSING_COST = 2000.0


def open_file(
    path: PathLike,
    wanted: Names | None = None,
    options: ReadOptions = ReadOptions(),  # noqa: B008
    layer: str | None = None,
) -> Source:
    """The numbers of a file in any format.

    Args:
        wanted: the columns to give, in order, where the file names its columns.
        layer: the matrix to take from an .h5ad file, in place of X.
    """
    stored = rereadable(path)
    if (entry := format_of(stored)).gives_source:
        return entry.open(stored, options, wanted, layer=layer)
    if wanted is None:
        return table_source(TableFile(stored, options, layer=layer))
    names = tuple(map(str, wanted))
    choice = replace(options, columns=options.columns or names, matrix=False)
    file = TableFile(stored, choice, layer=layer)
    if options.columns and _stand_in_for(file.columns, names):
        template = "the chosen columns are matched to the model's by position, not by name"
        log(Remark("by-position", template), file.name)
        file.columns = names
    return table_source(file, wanted)


def table_source(file: TableFile, wanted: Names | None = None) -> Source:
    """An open table's rows. It is read for as long as it may yet prove small or wide."""
    progress = Progress(file.name, lambda: file.fraction_read)

    def tables() -> Iterator[Table]:
        return progress.through(file.batches())

    block = partial(file_block, name=file.name, wanted=wanted)
    held: deque[Table] = deque()
    rest, n_rows = tables(), 0
    for table in rest:
        held.append(table)
        n_rows += len(table.values)
        n_texts = len(table.others) + (0 if table.labels is None else 1)
        width = len(table.columns) + LABEL_VALUES * n_texts
        if not _is_read_whole(n_rows, len(table.columns), width):
            break
    else:
        return block(joined(list(held)))

    first_pass = chain((held.popleft() for _ in range(len(held))), rest)
    passes = chain([first_pass], iter(tables, None))
    source = FileBatches(
        lambda: map(block, next(passes)),
        lambda results, _: gathered(file.name, results),
        read_cost=PARSING_COST,
    )
    source.file = file.name
    return source


def file_block(table: Table, name: str, wanted: Names | None = None) -> FileBlock:
    plain = table_block(table, wanted)
    rows = FileBlock.of(plain, getattr(plain, "lost", None))
    rows.file, rows.table, rows.is_matrix = name, table, plain.is_matrix
    return rows


def _is_read_whole(n_rows: int, n_columns: int, width: int) -> bool:
    size = n_rows * width
    return size <= BLOCK_VALUES or (n_rows < WIDE * n_columns and fits(3 * 8 * size))


def _stand_in_for(chosen: tuple[str, ...], wanted: tuple[str, ...]) -> bool:
    """Whether some wanted columns have other names, and all the rest are in their places."""
    if len(chosen) != len(wanted) or chosen == wanted:
        return False
    shared = set(chosen) & set(wanted)
    return all(a == b or not shared & {a, b} for a, b in zip(chosen, wanted, strict=True))


def open_npz(stored: Stored, options: ReadOptions, wanted: Names | None) -> Source:
    matrix, names = arrays.read_npz(stored, options.sheet)
    return _matrix_block(stored.name, matrix, options, wanted, None if options.transpose else names)


def open_matrix_market(stored: Stored, options: ReadOptions, wanted: Names | None) -> Source:
    return _matrix_block(stored.name, arrays.read_matrix_market(stored), options, wanted)


def _open_shards(
    describe: Callable[[Stored, ReadOptions], arrays.MatrixFile],
    stored: Stored,
    options: ReadOptions,
    wanted: Names | None,
) -> Source:
    """The rows of one file of a matrix, or of several one after another."""
    files = [describe(part, options) for part in stored.parts]
    files = [file.transposed() if options.transpose else file for file in files]
    n_rows, n_columns = sum(file.n_rows for file in files), files[0].n_columns
    for file in files:
        if file.n_columns != n_columns:
            raise ValueError(
                f"{file.path} has {file.n_columns:,} columns where {files[0].path} has "
                f"{n_columns:,}: name only the shards of one matrix"
            )
    require_memory(32.0 * n_columns, f"one row of {stored}", "check that its rows are observations")
    block = partial(
        _matrix_block, stored.name, options=replace(options, transpose=False), wanted=wanted
    )
    if options.matrix or _is_read_whole(n_rows, n_columns, n_columns):
        parts = [next(file.blocks(file.n_rows)) for file in files]
        return block(parts[0] if len(parts) == 1 else np.concatenate(parts))
    rows_read = 0

    def matrices() -> Iterator[Array]:
        nonlocal rows_read
        rows_read = 0
        for file in files:
            for matrix in file.blocks(max(BLOCK_VALUES // n_columns, 1)):
                rows_read += len(matrix)
                yield matrix

    progress = Progress(stored.name, lambda: rows_read / n_rows)
    source = FileBatches(lambda: map(block, progress.through(matrices())), n_rows=n_rows)
    source.file = stored.name
    return source


open_npy = partial(_open_shards, arrays.npy_file)
open_safetensors = partial(_open_shards, vectors.safetensors_file)
open_vectors = partial(_open_shards, vectors.vectors_file)


def _matrix_block(
    name: str, matrix: Any, options: ReadOptions, wanted: Names | None, names: Names | None = None
) -> Block:
    matrix = matrix.T if options.transpose else matrix
    if names is None:
        positions, columns = _chosen(name, matrix.shape[1], wanted, options)
    else:
        positions = positions_of(wanted, names) if wanted else _picked(name, names, options)
        columns = wanted or tuple(names[j] for j in positions)
    block: Block
    if hasattr(matrix, "tocsr"):
        from eckart.sources.sparse import Sparse

        block = Sparse.of(matrix.tocsr()[:, positions] if positions else matrix, columns)
    else:
        block = FileBlock(numbers(matrix[:, positions] if positions else matrix), None, columns)
        block.file = name
    block.is_matrix = bool(options.matrix)
    return block


def _chosen(
    name: str, n_columns: int, wanted: Names | None, options: ReadOptions
) -> tuple[list[int], Names | None]:
    """The columns of a bare matrix, named V1, V2, ..., that the options or a model pick, if any.

    To a model with other names, they are nameless, and so are matched by position.
    """
    if options.columns is None and options.exclude is None:
        names = column_names(None, n_columns) if wanted else ()
        if wanted and wanted != names and set(wanted) <= set(names):
            return positions_of(wanted, names), wanted
        return [], None
    names = column_names(None, n_columns)
    positions = _picked(name, names, options)
    return positions, None if wanted else tuple(names[j] for j in positions)


def _picked(name: str, names: Names, options: ReadOptions) -> list[int]:
    columns = [Column(str(heading), Kind.NUMBERS) for heading in names]
    return list(assign_roles(name, columns, options, say_nothing).variables)
