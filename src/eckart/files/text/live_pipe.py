"""A table on a pipe that stays open: each row is read as soon as its line has ended."""

import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from eckart.files.layout.columns import JUDGED_ROWS, clean_name
from eckart.files.layout.grid import GridReader
from eckart.files.layout.keys import with_keys
from eckart.files.layout.missing_codes import without_codes
from eckart.files.layout.numerals import NUMBER, Cell, Row, kinds_of
from eckart.files.layout.roles import ColumnRoles, assign_roles
from eckart.files.layout.sheets import Sheet
from eckart.files.options import ReadOptions, option
from eckart.files.remarks import Say, file_remark
from eckart.files.stored import LONGEST_LINE, STANDARD_INPUT
from eckart.files.table import Table
from eckart.files.text.delimited import Delimited
from eckart.files.text.streams import TextFile
from eckart.messages import Remark, log
from eckart.names import column_names

READ_BYTES = 2**18


def is_live_text(pipe: io.BufferedReader) -> bool:
    """Whether rows may still be on their way: not a file, nor a workbook or anything packed."""
    return not pipe.seekable() and not re.search(rb"[\0-\x08]|\ABZh\d", pipe.peek(16)[:16])


def arriving_tables(
    pipe: io.BufferedReader, wanted: Sequence[str], options: ReadOptions
) -> Iterator[Table]:
    """The `wanted` columns of the rows that have arrived, until the pipe closes.

    The lines up to the first row of numbers settle the layout, by the rules for files. Rows
    without a header are taken to hold the wanted columns in order.
    """

    log_once = lru_cache(maxsize=100)(log)

    def say(*given: Any, **values: Any) -> None:
        log_once(file_remark(*given, **values), STANDARD_INPUT)

    text = _PipeText(pipe, options.encoding)
    arrivals = text.arrivals()
    for arrival in arrivals:
        text.opening.append(arrival)
        rows = list(_delimited(text, wanted).rows())
        if len(rows) > JUDGED_ROWS or _reaches_data(rows, wanted):
            break
    delimited = _delimited(text, wanted)
    # The reader goes over this list anew each time that it is asked for tables.
    waiting = list(delimited.rows())
    options = replace(options, columns=options.columns or tuple(wanted), matrix=False)
    reader = GridReader(Sheet(STANDARD_INPUT, waiting, "line", delimited.separator), options, say)
    roles = _roles(reader, wanted, options, say)
    names = tuple(reader.columns[at].name for at in roles.variables)
    if len(names) != len(wanted):
        raise ValueError(
            f"{STANDARD_INPUT} has {len(names)} columns of numbers where {len(wanted)} are needed: "
            f"start it with a header, or choose them with {option('columns')}"
        )
    if set(names) != set(wanted):
        names = tuple(wanted)
        log(
            Remark("by-position", "the columns are matched to the chart's by position"),
            STANDARD_INPUT,
        )
    while True:
        for table in reader.tables(roles, say):
            values = without_codes(table.values, options.na_numbers)
            yield replace(table, values=values, columns=names, name=STANDARD_INPUT)
        if (lines := next(arrivals, None)) is None:
            return
        waiting[:] = delimited.rows_in(*lines)


class _PipeText(TextFile):
    """Decodes what a pipe holds without waiting for more. Its `blocks` are the `opening` ones."""

    def __init__(self, pipe: io.BufferedReader, encoding: str | None) -> None:
        self.pipe, self.name, self.encoding = pipe, STANDARD_INPUT, encoding
        self.opening: list[tuple[int, bytes]] = []

    def arrivals(self) -> Iterator[tuple[int, bytes]]:
        return (arrival for arrival in self._numbered_blocks() if arrival[1])

    def blocks(self, start: int = 1) -> Iterator[tuple[int, bytes]]:
        lines = b"".join(block for _, block in self.opening).splitlines(keepends=True)
        yield start, b"".join(lines[start - 1 :])

    def _chunks(self) -> Iterator[bytes]:
        while chunk := self.pipe.read1(READ_BYTES):
            yield chunk if b"\n" in chunk else chunk + self.pipe.readline(LONGEST_LINE)
        yield b""


def _delimited(text: TextFile, wanted: Sequence[str]) -> Delimited:
    """In so few lines a title's spaces can pass for separators, so the header has the last word."""
    delimited = Delimited(text)
    if delimited.separator == " " and len(wanted) > 1:
        for separator in "\t;|, ":
            delimited.separator = separator
            if any(all(cells[1:]) and _is_header(cells, wanted) for _, cells in delimited.rows()):
                break
    return delimited


def _is_header(cells: Sequence[Cell], wanted: Sequence[str]) -> bool:
    return set(map(clean_name, cells)).issuperset(map(clean_name, wanted))


def _reaches_data(rows: Sequence[Row], wanted: Sequence[str]) -> bool:
    """Whether there are more numbers than titles hold: any below the header, or half a row's."""
    needed = len(wanted) // 2 + 1
    for _, cells in rows:
        if _is_header(cells, wanted):
            needed = 1
        elif (needed := needed - kinds_of(cells).count(NUMBER)) <= 0:
            return True
    return False


def _roles(
    reader: GridReader, wanted: Sequence[str], options: ReadOptions, say: Say
) -> ColumnRoles:
    columns = with_keys(reader.columns, is_whole=False)
    names = tuple(column.name for column in columns)
    if names != column_names(None, len(names)) or not options.by_name or set(wanted) <= set(names):
        return assign_roles(STANDARD_INPUT, columns, options, say)
    if len(reader.columns) == len(wanted):
        return ColumnRoles(range(len(wanted)))
    return assign_roles(STANDARD_INPUT, columns, replace(options, columns=None), say)
