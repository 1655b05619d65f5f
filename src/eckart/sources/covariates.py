"""The columns that go beside the rows for the step regress: a table's own, `obs`, or `meta`."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from eckart.arrays import FLOAT64, Array
from eckart.labels import RowLabels, naming
from eckart.messages import argument, listed, log, offered, quoted
from eckart.names import column_names
from eckart.sources.batches import Batches
from eckart.sources.block import Block, gaps_in
from eckart.sources.containers import is_frame
from eckart.sources.meta import as_numbers, frame_columns, joined_sheet
from eckart.sources.opening import open_source
from eckart.sources.source import Source
from eckart.sources.tables import Rows

Covariates = tuple[str, ...]


def open_with_covariates(
    data: Any, names: Covariates, meta: Any = None, layer: str | None = None
) -> Source:
    """Any kind of data, whose blocks have these covariates, and do not have them as variables."""
    own: Mapping[Any, Array] = {}
    if is_frame(data):
        data, own = _split(data, names)
    source = attached(open_source(data, None, layer), names, meta, own)
    headings = column_names(source.columns, source.n_columns)
    variables = [j for j, heading in enumerate(headings) if str(heading) not in names]
    if len(variables) == source.n_columns:
        return source
    if not variables:
        raise ValueError("no column is left to analyse beside those of the step regress")
    return _with_same_rows(source, partial(_selected, variables, headings))


def attached(
    source: Source, names: Covariates, meta: Any = None, own: Mapping[Any, Array] = {}
) -> Source:
    """The source with these covariates on each block. Those that are variables too remain so.

    Args:
        own: columns of the table that the source lacks, since they may hold text.
    """
    if source.covariates if isinstance(source, Block) else source.has_covariates:
        return source
    first = source.first_block() if isinstance(source, Batches) else source
    offers: list[Mapping[str, Array]] = [] if meta is None else [sheet_for(meta, source)]
    offers += [{str(name): cells for name, cells in own.items()}, source.others]
    whole = {name: offer[name] for name in names for offer in offers[::-1] if name in offer}
    table = getattr(first, "table", None)
    in_blocks = [*map(str, column_names(source.columns, source.n_columns))]
    in_blocks += [] if table is None else table.others
    for name in names:
        if name not in whole and name not in in_blocks:
            raise _absent(name, [known for offer in offers for known in offer] or in_blocks)
    if whole:
        source = source.with_covariates({name: plain(cells) for name, cells in whole.items()})
    rest = tuple(name for name in names if name not in whole)
    source = _with_same_rows(source, partial(_with_own, rest)) if rest else source
    source.has_covariates = True
    return source


def rows_with_covariates(table: Rows, names: Covariates) -> Rows:
    """A table in memory whose block has these covariates, and does not have them as variables."""
    if not names:
        return table
    headings = {str(heading): heading for heading in (*table.names, *table.origin.others)}
    for name in names:
        if name not in headings:
            raise _absent(name, list(headings))
    table = table.without(headings[name] for name in names)
    found = {name: table.column(headings[name]) for name in names}
    if table.origin.name:
        # A file's other columns are all text.
        found = {name: as_numbers(cells) for name, cells in found.items()}
    return rows_beside(table, {name: plain(cells) for name, cells in found.items()})


def rows_beside(table: Rows, covariates: Mapping[str, Array]) -> Rows:
    """The table with these covariates. With missing="drop", a row that lacks one takes no part."""
    if not covariates:
        return table
    table = replace(table, block=table.block.with_covariates(covariates))
    gaps = np.logical_or.reduce([gaps_in(cells) for cells in covariates.values()])
    if table.missing != "drop" or not gaps.any():
        return table
    return replace(
        table, weights=np.where(gaps, 0, 1.0 if table.weights is None else table.weights)
    )


def plain(cells: Array) -> Array:
    """Numbers in float64 with NaN for a gap, or else categories as text with "" for one."""
    if cells.dtype.kind in "fiu":
        return cells.astype(FLOAT64, copy=False)
    return np.array(["" if cell is None else str(cell) for cell in cells.tolist()], str)


def _split(frame: Any, names: Covariates) -> tuple[Any, Mapping[Any, Array]]:
    """A frame without the named columns, and those."""
    import narwhals.stable.v2 as nw

    frame = nw.from_native(frame)
    own = [name for name in frame.collect_schema().names() if str(name) in names]
    if not own:
        return frame.to_native(), {}
    return frame.drop(*own).to_native(), frame_columns(frame.select(nw.col(*own)).to_native())


def sheet_for(meta: Any, source: Source) -> dict[str, Array]:
    """The columns of a sample sheet, in the order of a source's rows."""
    labels = None
    if source.has_labels:
        labels = RowLabels.joined(source.reduce(lambda block: [block.labels.copy()]))
    n_rows = source.n_rows or source.reduce(lambda block: block.n_rows)
    columns, remarks = joined_sheet(meta, naming(labels), n_rows, ())
    for remark in remarks:
        if remark.code == "meta-lacks-rows":
            log(remark)
    return {str(name): cells for name, cells in columns.items()}


def _with_own(names: Covariates, block: Any) -> Block:
    """With covariates from among the block's variables, or from the other columns of its file."""
    headings = list(map(str, column_names(block.columns, block.n_columns)))
    found = {
        name: block.select([headings.index(name)]).to_numpy()[:, 0]
        if name in headings
        else as_numbers(block.table.others[name])
        for name in names
    }
    return block.with_covariates({name: plain(cells) for name, cells in found.items()})


def _selected(positions: list[int], headings: Any, block: Block) -> Block:
    return block.with_values(block.values_in(positions), tuple(headings[j] for j in positions))


def _with_same_rows(source: Source, function: Any) -> Source:
    mapped = source.mapped(function)
    mapped.n_rows, mapped.layer, mapped.others = source.n_rows, source.layer, source.others
    mapped.has_covariates = source.has_covariates
    return mapped


def _absent(name: str, known: list[str]) -> ValueError:
    sheet = f", or give it in {argument('meta')}" if offered("meta") else ""
    return ValueError(
        f"the step regress needs the column {quoted(name)}, and finds only {listed(known)}: "
        f"add it to the table or to obs{sheet}"
    )
