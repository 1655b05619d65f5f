"""CSV and TSV in UTF-8, in which no label can act as a formula."""

import codecs
import io
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from operator import call
from typing import BinaryIO

import numpy as np

from eckart.arrays import Array, slices
from eckart.files.writers.columns import Columns, has_gaps, is_text
from eckart.system.lookahead import computed_ahead

# From this many cells, polars' speed repays the time that it takes to import. A second batch
# is a sign of many more.
MANY_CELLS, MANY_LATER_CELLS = 100_000, 2000
CHUNK_CELLS = 2**18
MOVED_BYTES = 2**24

# What a spreadsheet would evaluate: a sign or an operator, but not a signed number.
FORMULA = re.compile(
    r"(?![+-][\d.,]+(?:[eE][+-]?\d+)?%?\Z)(?:\s*[=+\-@＝＋－＠].|[\t\r])", re.DOTALL
)
# Either separator is quoted in both formats, as is Excel's in countries with a decimal comma.
QUOTED_MARKS = ',;\t"\r\n'
NEEDS_QUOTES = re.compile(f"[{QUOTED_MARKS}]")
# In UTF-8, the characters that a terminal obeys, but for the line feed.
_TERMINAL_CODES = re.compile(rb"[\0-\x09\x0b-\x1f\x7f]|\xc2[\x80-\x9f]")
SUSPECT_START = re.compile(r"\0[\s=+\-@＝＋－＠]")


def write_text(file: BinaryIO, batches: Iterable[Columns], separator: str) -> None:
    """Write a file of delimited text, spelling out each batch while the next is made.

    It gets the byte order mark, which Excel needs to see UTF-8, if any text is not ASCII.
    A file of plain ASCII goes without, since many other programs stumble on it.
    """
    is_marked = False
    for chunk in computed_ahead(call, _spellers(batches, separator), 1):
        if not is_marked and not chunk.isascii():
            _prepend(file, codecs.BOM_UTF8)
            is_marked = True
        file.write(chunk)


def stream_text(stream: BinaryIO, batches: Iterable[Columns]) -> None:
    """Write CSV to a pipe or a terminal, each batch before the next is asked for."""
    is_terminal = stream.isatty()
    for spell in _spellers(batches, ","):
        stream.write(_TERMINAL_CODES.sub(_spelled_out, spell()) if is_terminal else spell())


def _spelled_out(code: re.Match[bytes]) -> bytes:
    return code[0].decode().encode("unicode_escape")


def _spellers(batches: Iterable[Columns], separator: str) -> Iterator[Callable[[], bytes]]:
    """Functions that each give some lines. They hold copies, as a batch may be overwritten."""
    for number, batch in enumerate(batches):
        if number == 0:
            headings = [_field(name) for name in batch.names]
            # Excel takes a file that starts with ID for another format.
            if headings[0].startswith("ID"):
                headings[0] = f'"{headings[0]}"'
            yield f"{separator.join(headings)}\n".encode
        many = batch.n_rows * len(batch.names) >= (MANY_LATER_CELLS if number else MANY_CELLS)
        for rows in slices(0, batch.n_rows, max(CHUNK_CELLS // len(batch.names), 64)):
            columns = [_copied(array[rows]) for array in batch.arrays]
            yield partial(_polars_lines if many else _lines, columns, separator)


def _copied(cells: Array) -> Array | list[str]:
    if has_gaps(cells):
        return ["" if cell is None else str(cell) for cell in cells.tolist()]
    return _fields(cells) if is_text(cells) else cells.copy()


def _lines(columns: list[Array | list[str]], separator: str) -> bytes:
    """The shortest digits that read back as the same number, as polars too writes them."""

    def texts(cells: Array | list[str]) -> list[str]:
        if isinstance(cells, list):
            return cells
        if cells.dtype.kind == "b":
            return np.where(cells, "true", "false").tolist()
        return np.where(cells != cells, "NaN", cells.astype(str)).tolist()

    lines = map(separator.join, zip(*map(texts, columns), strict=True))
    return "".join(f"{line}\n" for line in lines).encode()


def _polars_lines(columns: list[Array | list[str]], separator: str) -> bytes:
    import polars as pl

    frame = pl.DataFrame([pl.Series(str(j), cells) for j, cells in enumerate(columns)])
    lines = io.BytesIO()
    frame.write_csv(lines, include_header=False, separator=separator, quote_style="never")
    return lines.getvalue()


def _fields(cells: Array) -> list[str]:
    texts = [cell or "" for cell in cells.tolist()]
    # Most columns need no change, and a search of all their text at once shows it.
    joined = "\0".join(["", *texts])
    if any(mark in joined for mark in QUOTED_MARKS) or SUSPECT_START.search(joined):
        return [_field(text) for text in texts]
    return texts


def _field(text: str) -> str:
    if FORMULA.match(text):
        text = f"'{text}"
    return '"{}"'.format(text.replace('"', '""')) if NEEDS_QUOTES.search(text) else text


def _prepend(file: BinaryIO, prefix: bytes) -> None:
    """Move what has been written along, starting from its end, to make room at the start."""
    for part in reversed(slices(0, file.tell(), MOVED_BYTES)):
        file.seek(part.start)
        moved = file.read(part.stop - part.start)
        file.seek(part.start + len(prefix))
        file.write(moved)
    file.seek(0)
    file.write(prefix)
    file.seek(0, io.SEEK_END)
