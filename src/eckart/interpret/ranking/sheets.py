"""A panel that comes as several tables: the sheets of a workbook, some files, or a dict."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from eckart.arrays import Array
from eckart.files.atomic import PathLike
from eckart.files.options import ReadOptions
from eckart.files.table import Table
from eckart.messages import Remark, argument, listed, log, logged_once, quoted
from eckart.sources.tables import Rows, open_rows

YEAR = re.compile(r"((?:19|20)\d\d)(?:\.0|年)?")
UNSHARED = "Left out, since not every indicator's table has them: {names}."


def read_panel(path: PathLike, options: ReadOptions, within: str) -> Table:
    """A file's table, or those of all its sheets where several hold data and none is chosen."""
    from eckart.files.questions import QuestionError
    from eckart.files.reading import read_file
    from eckart.files.stored import rereadable

    options, stored = replace(options, keep_if_there=(within,)), rereadable(path)
    if len(stored.matches) > 1:
        stems = [Path(part).stem for part in stored.parts]
        names = stems if len(set(stems)) == len(stems) else map(str, stored.matches)
        files = [read_file(part, options) for part in stored.parts]
        return replace(stacked(dict(zip(names, files, strict=True)), within), name=stored.name)
    try:
        return read_file(stored, options)
    except QuestionError as error:
        if error.option != "sheet":
            raise
        with logged_once():
            sheets = {n: read_file(stored, replace(options, sheet=n)) for n in error.choices}
    return stacked(sheets, within)


def stacked(parts: Mapping[Any, Any], within: str, columns: Any = None) -> Table:
    """Several tables as one, with a row for each unit and period."""
    tables = {
        name: open_rows(part, columns=columns, missing="fit", interpret=True)
        for name, part in parts.items()
    }
    if not tables:
        raise ValueError("there are no tables to rank: pass one for each period")
    has_years_across = all(YEAR.fullmatch(str(n)) for table in tables.values() for n in table.names)
    return (_by_indicator if has_years_across else _by_period)(tables, within)


def _by_indicator(tables: Mapping[Any, Rows], within: str) -> Table:
    """Each table is one indicator, with units down and years across, as a yearbook has it."""
    rows: list[dict[str, int]] = []
    years: list[dict[str, int]] = []
    for name, table in tables.items():
        units = labels.texts if (labels := table.origin.row_labels) else []
        if not units or len(set(units)) < len(units):
            raise ValueError(f"{quoted(name)} needs a first column that names each row once")
        rows.append({unit: i for i, unit in enumerate(units)})
        filled = np.flatnonzero(~np.isnan(table.values).all(axis=0)).tolist()
        years.append({str(table.names[j])[:4]: j for j in filled})
    units, periods = (
        [n for n in side[0] if all(n in own for own in side)] for side in (rows, years)
    )
    if not units or not periods:
        raise ValueError(
            f"the tables {listed(list(tables))} have no {'year' if units else 'name of a row'} in "
            "common: each is one indicator, so give them the same rows and years"
        )
    periods.sort()
    cells = [
        table.values[np.ix_([row[unit] for unit in units], [year[period] for period in periods])]
        for table, row, year in zip(tables.values(), rows, years, strict=True)
    ]
    shared, remarks = {*units, *periods}, _reader_remarks(tables)
    if lost := dict.fromkeys(name for own in (*rows, *years) for name in own if name not in shared):
        remarks += (Remark("not-in-every-table", UNSHARED, names=tuple(lost)),)
        log(remarks[-1])
    origin = next(iter(tables.values())).origin
    heading = origin.label_name if origin.label_name not in ("", within) else "label"
    return Table(
        np.column_stack([each.ravel() for each in cells]),
        tuple(map(str, tables)),
        label_columns=(heading, within),
        others={heading: np.repeat(units, len(periods)), within: np.tile(periods, len(units))},
        remarks=remarks,
        name=origin.name.partition(", sheet ")[0],
    )


def _by_period(tables: Mapping[Any, Rows], within: str) -> Table:
    """Each table has all the indicators, for one period or for one unit.

    Their names become the column `within`, or the column "sheet" if they have that one already.
    """
    first, names = next(iter(tables.items()))[0], next(iter(tables.values())).names
    for name, table in tables.items():
        if odd := [
            column
            for column in (*names, *table.names)
            if (column in names) != (column in table.names)
        ]:
            raise ValueError(
                f"only one of {quoted(first)} and {quoted(name)} has {listed(odd)}: every period "
                f"needs the same indicators, so rename them, or choose with {argument('columns')}"
            )
    beside = [_beside(table) for table in tables.values()]
    shared = [name for name in beside[0] if all(name in cells for cells in beside)]
    others = {name: np.concatenate([cells[name] for cells in beside]) for name in shared}
    heading = "sheet" if within in (*others, *map(str, names)) else within
    counts = [table.block.n_rows for table in tables.values()]
    others[heading] = np.repeat([str(name) for name in tables], counts)
    origins = [table.origin for table in tables.values()]
    labelled = origins[0].row_labels.headings if origins[0].row_labels else ()
    label_columns = tuple(name for name in labelled if name in shared)
    # Tables that name their own units and periods may have been cut anywhere.
    if heading == within or not set(label_columns) - {within}:
        label_columns += (heading,)
    return Table(
        np.vstack([t.values[:, [*map(t.names.index, names)]] for t in tables.values()]),
        tuple(map(str, names)),
        label_columns=label_columns,
        others=others,
        remarks=_reader_remarks(tables),
        name=origins[0].name.partition(", sheet ")[0],
    )


def _beside(table: Rows) -> dict[str, Array]:
    """The labels and the other columns that are no indicators."""
    labels = table.origin.row_labels
    own = dict(zip(labels.headings, labels.columns, strict=True)) if labels else {}
    found = [*own.items(), *table.origin.others.items()]
    return {str(name): np.asarray(cells) for name, cells in found}


def _reader_remarks(tables: Mapping[Any, Rows]) -> tuple[Remark, ...]:
    return tuple(dict.fromkeys(r for table in tables.values() for r in table.origin.reader_remarks))
