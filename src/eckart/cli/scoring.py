"""Map a file's rows a batch at a time, and write them beside what names them."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from eckart.arrays import Array, slices
from eckart.files.table import Table
from eckart.files.writers.table import write_batches
from eckart.names import Names, column_names, listed_names
from eckart.sources.batches import BLOCK_VALUES, Batches
from eckart.sources.block import Block
from eckart.sources.errors import BadCellError
from eckart.sources.source import Source

ID_HEADING = re.compile(r"(?i:(.*[\W_])?(id|uuid|key)|id[\W_].*)|.*[a-z](Id|ID)|.*(编号|序号|学号)")


def write_mapped(
    path: str,
    source: Source,
    work: Callable[[Block], Array],
    names: Names,
    keep: Sequence[str],
) -> None:
    """Write `work` of each row under `names`, after its label, its ids and what to `keep`."""
    write_batches(path, mapped_tables(source, work, names, keep))


def own_sheet(source: Source) -> Any:
    """The source's own `others`, which are the last of a chain once --meta is joined to them."""
    return getattr(source.others, "maps", [source.others])[-1]


def headings_of(result: Any) -> Names:
    """The names of the columns that a result was fitted to."""
    return column_names(result.columns, len(result.mean))


def mapped_tables(
    source: Source, work: Callable[[Block], Array], headings: Names, keep: Sequence[str]
) -> Iterator[Table]:
    blocks: Any = source.blocks() if isinstance(source, Batches) else [source]
    start, names = 0, tuple(map(str, headings))
    keep = [*getattr(own_sheet(source), "identifying", ()), *keep]
    # The sheet may read a column anew each time that it is asked for it.
    sheet = {n: source.others[n] for n in listed_names(keep, source.others) if n in source.others}
    for block in blocks:
        beside = _beside(block, keep, sheet, start)
        # Few scores can stand for long rows, so it is the output that bounds a batch.
        for rows in slices(0, block.n_rows, max(BLOCK_VALUES // len(names), 1)):
            part = block if rows == slice(0, block.n_rows) else block.take(rows)
            try:
                values = np.asarray(work(part))
            except BadCellError as error:
                raise error.moved(start + rows.start) from None
            others = {name: cells[rows] for name, cells in beside.items()}
            if block.labels is None or len(block.labels.columns) > 1:
                yield Table(values, names, others=others)
            else:
                yield Table(values, names, block.labels[rows].array, block.labels.heading, others)
        start += block.n_rows


def _beside(
    block: Block, keep: Sequence[str], sheet: Mapping[str, Array], start: int
) -> dict[str, Array]:
    """The columns that go with the rows: those that name them together, ids, and what to keep.

    Args:
        sheet: columns with a cell for each row of the whole source, where this block is at `start`.
    """
    table: Table | None = getattr(block, "table", None)
    labels = block.labels
    named = {} if labels is None else dict(zip(labels.headings, labels.columns, strict=True))
    others = {} if table is None else table.others
    keep = listed_names(keep, {*others, *sheet, *named})
    ids = [name for name in others if ID_HEADING.fullmatch(name) and name not in keep]
    copied = {
        name: others[name] if name in others else sheet[name][start : start + block.n_rows]
        for name in (*ids, *keep)
        if name not in named
    }
    return named | copied if len(named) > 1 else copied
