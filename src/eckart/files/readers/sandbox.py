"""Reads a workbook, SPSS or Stata in a process of its own, under caps on memory and time.

Their libraries allocate whatever a file asks for, and abort or panic when that fails. This module
runs as a script, and imports nothing from eckart so that it starts quickly.
"""

import datetime
import gc
import pickle
import sys
from contextlib import suppress
from functools import partial
from typing import Any

# Each cap is a base, and more for each megabyte of the file.
MEMORY_MB, MEMORY_MB_PER_MB = 500, 200
SECONDS, SECONDS_PER_MB = 10, 2
# Stata counts these from the start of 1960, and pyreadstat leaves them as numbers.
STATA_PERIODS = {"%tw": ("w", 52), "%tm": ("m", 12), "%tq": ("q", 4), "%th": ("h", 2)}


def _cap(megabytes: float) -> None:
    if sys.platform == "win32":
        return
    import resource

    caps = {
        resource.RLIMIT_CORE: 0,
        resource.RLIMIT_CPU: int(SECONDS + SECONDS_PER_MB * megabytes),
        resource.RLIMIT_DATA: int(1e6 * (MEMORY_MB + MEMORY_MB_PER_MB * megabytes)),
    }
    for kind, cap in caps.items():
        with suppress(ValueError, OSError):  # A lower cap is in force already.
            resource.setrlimit(kind, (cap, cap))


def _cell(value: Any) -> str | float:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int) and abs(value) < 2**53:
        return float(value)
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ")
    return "" if value is None else str(getattr(value, "value", value))


def _rows(book: Any, name: str) -> list[tuple[int, list[str | float]]]:
    """A sheet's numbered rows, without the empty ones, and without empty columns."""
    from python_calamine import MergedCellsNotSupported

    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merged = sheet.merged_cell_ranges
    except MergedCellsNotSupported:  # As in ODS.
        sheet, merged = book.get_sheet_by_name(name, load_merged_cells=False), []
    if sheet.start is None:
        return []
    rows = [
        (number, [cell if type(cell) in (float, str) else _cell(cell) for cell in cells])
        for number, cells in enumerate(sheet.iter_rows(preserve_errors=True), 1)
        if cells.count("") < len(cells)
    ]
    width = len(rows[0][1]) if rows else 0
    _fill_merged(dict(rows), merged, sheet.end[1] + 1 - width)
    filled = [at for at in range(width) if any(cells[at] != "" for _, cells in rows)]
    for _, cells in rows if len(filled) < width else ():
        cells[:] = [cells[at] for at in filled]
    return rows


def _fill_merged(rows: dict[int, list[str | float]], merged: Any, first_column: int) -> None:
    """A cell that is merged down over rows of numbers belongs to each of them."""
    for (top, left), (bottom, right) in merged:
        at = left - first_column
        if left == right and top + 1 in rows and 0 <= at < len(rows[top + 1]):
            for number in range(top + 2, min(bottom + 1, next(reversed(rows))) + 1):
                if float in map(type, rows.get(number, ())) and float in map(type, rows[top + 1]):
                    rows[number][at] = rows[top + 1][at]


def _workbook(path: str, wanted: str | int | None) -> tuple[list[str], dict[str, Any]]:
    """The sheets' names, and the rows of the wanted sheet or else of each visible one."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    # Given a path, calamine would go by its extension.
    with open(path, "rb") as file:
        book = CalamineWorkbook.from_filelike(file)
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    if wanted is None:
        chosen = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    elif wanted in names:
        chosen = [str(wanted)]
    else:
        chosen = [
            name for number, name in enumerate(names, 1) if str(wanted) in (str(number), name)
        ]
    return names, {name: _rows(book, name) for name in chosen}


def _period(count: float | None, letter: str, in_a_year: int) -> str | None:
    if count is None or count != count:
        return None
    years, part = divmod(int(count), in_a_year)
    return f"{1960 + years}{letter}{part + 1}"


def _statistical(read: str, path: str, encoding: str | None) -> tuple[dict[str, Any], ...]:
    """The columns, the variables' labels, and the labels of those of their values that occur."""
    import numpy as np
    import pyreadstat

    def array(values: list[Any]) -> Any:
        # A column has one type.
        if isinstance(next((value for value in values if value is not None), 0), float | int):
            return np.fromiter(values, float, len(values))
        return np.array(list(map(_cell, values)), object)

    columns, meta = getattr(pyreadstat, read)(path, encoding=encoding, output_format="dict")
    for name, form in meta.original_variable_types.items():
        if periods := STATA_PERIODS.get(str(form).replace("-", "")[:3]):
            columns[name] = [_period(count, *periods) for count in columns[name]]
    labelled = meta.column_names_to_labels.items()
    descriptions = {name: text for name, text in labelled if text and text != name}
    value_labels = {}
    for name, labels in meta.variable_value_labels.items():
        given = set(columns[name])
        value_labels[name] = {value: text for value, text in labels.items() if value in given}
    return {name: array(values) for name, values in columns.items()}, descriptions, value_labels


def main() -> None:
    kind, path, size, choice = pickle.load(sys.stdin.buffer)
    _cap(size / 1e6)
    gc.disable()  # Rows are never garbage, and the process is short.
    try:
        answer: Any = (_workbook if kind == "workbook" else partial(_statistical, kind))(
            path, choice
        )
    except BaseException as error:  # A panic is not an Exception.
        if isinstance(error, MemoryError) or "limit exceeded" in str(error):
            sys.exit(1)
        answer = str(error) or type(error).__name__
    pickle.dump(answer, sys.stdout.buffer)


if __name__ == "__main__":
    main()
