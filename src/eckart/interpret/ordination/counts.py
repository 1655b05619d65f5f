"""A table of counts, from any kind of data."""

from typing import Any

import numpy as np

from eckart.arrays import Array
from eckart.files.layout.columns import may_be_id
from eckart.files.layout.counts import names_rows
from eckart.files.options import ReadOptions
from eckart.files.remarks import file_remark
from eckart.files.table import Table
from eckart.interpret.ordination.tables import frame_numbers, read_counts, table_file
from eckart.labels import RowLabels, naming
from eckart.messages import Remark, argument, log
from eckart.remarks import remark
from eckart.sources.block import Block
from eckart.sources.containers import numbers
from eckart.sources.dense import Dense
from eckart.sources.opening import open_source

# So many sums do not all agree by chance, whatever the heading over them.
FEWEST_SUMS = 4


def open_counts(data: Any, *, chosen: bool) -> tuple[Block, str, tuple[Remark, ...]]:
    """One block, which is sparse if the data is; the file's name; and what was left out.

    Args:
        chosen: the caller has named the columns, so none is taken for an id.
    """
    if file := table_file(data):
        data = read_counts(file, ReadOptions(columns=":" if chosen else None))
    if isinstance(data, Table):
        block = Dense(numbers(data.values), None, data.columns, data.row_labels)
        return block, data.name, data.remarks
    if (frame := frame_numbers(data)) is None:
        return _whole(open_source(data)), "", ()
    if chosen:
        return frame[0], "", ()
    counts, remarks = _without_ids(frame[0])
    remarks += [remark("text-left-out", tuple(frame[1]))] if frame[1] else []
    for each in remarks:
        log(each)
    return counts, "", tuple(remarks)


def _whole(source: Any) -> Block:
    if isinstance(source, Block) and (isinstance(source, Dense) or hasattr(source.values, "tocsr")):
        return source
    from scipy import sparse

    from eckart.sources.sparse import Sparse

    def copied(block: Block) -> list[Any]:
        values = block.values if sparse.issparse(block.values) else block.to_numpy()
        return [(values.copy(), block.labels)]

    parts, labels = zip(*source.reduce(copied), strict=True)
    joined = None if labels[0] is None else RowLabels.joined(labels)
    if not sparse.issparse(parts[0]):
        return Dense(np.concatenate(parts), None, source.columns, joined)
    return Sparse(sparse.vstack(parts, "csr"), None, source.columns, joined)


def _without_ids(block: Dense) -> tuple[Block, list[Remark]]:
    names, values, is_unlabelled = block.columns or (), block.values, naming(block.labels) is None
    doubted = [j for j, name in enumerate(names) if isinstance(name, str) and may_be_id(name)]
    if not doubted:
        return block, []
    largest = np.fmax.reduce(np.delete(values, doubted, axis=1), axis=None, initial=0)
    ids = [
        j
        for j in doubted
        if names_rows(str(names[j]), values[:, j], largest, leads=is_unlabelled and j == 0)
    ]
    if not ids:
        return block, []
    counts = block.select([j for j in range(len(names)) if j not in ids])
    if is_unlabelled:
        cells = [f"{number:.15g}" for number in values[:, ids[0]].tolist()]
        counts.labels = RowLabels.of(np.array(cells, object), str(names[ids[0]]))
    left_out = [names[j] for j in ids]
    return counts, [file_remark("id-columns", left_out, option=f"{argument('columns')}=...")]


def margin(counts: Array, sums: Array, names: Any) -> int | None:
    """The position of a first or last column that is the total of the others.

    Args:
        sums: of each row, over all the columns.
        names: gives the heading at a position.
    """
    width = counts.shape[1]
    for j in (width - 1, 0) if width > 2 else ():
        if abs(2 * counts[0, j] - sums[0]) > 1e-9 * sums[0]:
            continue
        from eckart.files.layout.totals import is_total

        heading = str(names(j))
        is_evident = len(counts) >= FEWEST_SUMS or is_total([heading]) or heading == "All"
        if is_evident and np.allclose(2 * counts[:, j], sums, rtol=1e-9, atol=0):
            return j
    return None
