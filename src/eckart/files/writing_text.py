"""CSV and TSV in UTF-8, in which no label can act as a formula."""

import codecs
import io
import re
from collections.abc import Iterable
from typing import BinaryIO

import numpy as np

from eckart.files.writing_columns import Columns, is_text
from eckart.numerics.arrays import Array, slices

# From this many cells, polars' speed repays the time that it takes to import.
MANY_CELLS = 100_000
CHUNK_CELLS = 2**20
CHUNK_BYTES = 2**24

# What a spreadsheet would evaluate: a sign or an operator, but not a signed number.
FORMULA = re.compile(
    r"(?![+-][\d.,]+(?:[eE][+-]?\d+)?%?\Z)(?:\s*[=+\-@＝＋－＠].|[\t\r])", re.DOTALL
)
# Either separator is quoted in both formats, as is Excel's in countries with a decimal comma.
NEEDS_QUOTES = re.compile(r'[,;\t"\r\n]')
SUSPECT = re.compile(r'[,;\t"\r\n]|\0[\s=+\-@＝＋－＠]')


def write_text(file: BinaryIO, batches: Iterable[Columns], separator: str, *, mark: bool) -> None:
    """Write rows of delimited text.

    Args:
        mark: add the byte order mark, which Excel needs to see UTF-8, if any text is not ASCII.
            A file of plain ASCII goes without, since many other programs stumble on it.
    """
    for chunk in _chunks(batches, separator):
        if mark and not chunk.isascii():
            _prepend(file, codecs.BOM_UTF8)
            mark = False
        file.write(chunk)


def _chunks(batches: Iterable[Columns], separator: str) -> Iterable[bytes]:
    for number, batch in enumerate(batches):
        if number == 0:
            headings = [_field(name) for name in batch.names]
            # Excel takes a file that starts with ID for another format.
            if headings[0].startswith("ID"):
                headings[0] = f'"{headings[0]}"'
            yield f"{separator.join(headings)}\n".encode()
        many = batch.n_rows * len(batch.names) >= MANY_CELLS
        for rows in slices(0, batch.n_rows, max(CHUNK_CELLS // len(batch.names), 64)):
            parts = (array[rows] for array in batch.arrays)
            arrays = [_fields(part) if is_text(part) else part for part in parts]
            yield (_polars_lines if many else _lines)(arrays, separator)


def _lines(arrays: list[Array], separator: str) -> bytes:
    """The shortest digits that read back as the same number, as polars too writes them."""

    def texts(array: Array) -> list[str]:
        if is_text(array):
            return array.tolist()
        if array.dtype.kind == "b":
            return np.where(array, "true", "false").tolist()
        return np.where(array != array, "NaN", array.astype(str)).tolist()

    lines = map(separator.join, zip(*map(texts, arrays), strict=True))
    return "".join(f"{line}\n" for line in lines).encode()


def _polars_lines(arrays: list[Array], separator: str) -> bytes:
    import polars as pl

    frame = pl.DataFrame(
        pl.Series(str(j), array.tolist(), pl.String) if is_text(array) else pl.Series(str(j), array)
        for j, array in enumerate(arrays)
    )
    lines = io.BytesIO()
    frame.write_csv(lines, include_header=False, separator=separator, quote_style="never")
    return lines.getvalue()


def _fields(cells: Array) -> Array:
    texts = [cell or "" for cell in cells.tolist()]
    # Most columns need no change, and one search of them all shows it.
    if SUSPECT.search("\0" + "\0".join(texts)):
        texts = [_field(text) for text in texts]
    return np.array(texts, object)


def _field(text: str) -> str:
    if FORMULA.match(text):
        text = f"'{text}"
    return '"{}"'.format(text.replace('"', '""')) if NEEDS_QUOTES.search(text) else text


def _prepend(file: BinaryIO, prefix: bytes) -> None:
    """Move what has been written along, starting from its end, to make room at the start."""
    for part in reversed(slices(0, file.tell(), CHUNK_BYTES)):
        file.seek(part.start)
        moved = file.read(part.stop - part.start)
        file.seek(part.start + len(prefix))
        file.write(moved)
    file.seek(0)
    file.write(prefix)
    file.seek(0, io.SEEK_END)
