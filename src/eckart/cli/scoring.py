"""Map a file's rows a batch at a time, and write them beside what names them."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from eckart.arrays import Array, slices
from eckart.files.table import Table
from eckart.files.writers.table import write_batches
from eckart.names import Names, column_names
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
    write_batches(path, _mapped(source, work, tuple(map(str, names)), keep))


def headings_of(result: Any) -> Names:
    """The names of the columns that a result was fitted to."""
    return column_names(result.columns, len(result.mean))


def _mapped(
    source: Source, work: Callable[[Block], Array], names: tuple[str, ...], keep: Sequence[str]
) -> Iterator[Table]:
    blocks: Any = source.blocks() if isinstance(source, Batches) else [source]
    start = 0
    for block in blocks:
        labels = None if block.labels is None else block.labels.array
        label_name, carried = _beside(getattr(block, "table", None), keep)
        # Few scores can stand for long rows, so it is the output that bounds a batch.
        for rows in slices(0, block.n_rows, max(BLOCK_VALUES // len(names), 1)):
            part = block if rows == slice(0, block.n_rows) else block.take(rows)
            try:
                values = np.asarray(work(part))
            except BadCellError as error:
                raise error.moved(start + rows.start) from None
            others = {name: cells[rows] for name, cells in carried.items()}
            yield Table(values, names, None if labels is None else labels[rows], label_name, others)
        start += block.n_rows


def _beside(table: Table | None, keep: Sequence[str]) -> tuple[str, dict[str, Array]]:
    """The heading of the row labels, and the other columns that go with the rows."""
    if table is None:
        return "", {}
    ids = [name for name in table.others if ID_HEADING.fullmatch(name) and name not in keep]
    names = [name for name in (*ids, *keep) if name != table.label_name]
    return table.label_name, {name: table.others[name] for name in names}
