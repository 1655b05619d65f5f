"""The rows of large text files, read by polars wherever it reads them as `rows.RowPass` would.

polars pads short rows, misreads stray quotes and takes either decimal mark, so each block is
checked. One that is in doubt is halved until the doubtful lines are few, and those go row by row.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import TypeAlias

import numpy as np
import polars as pl

from eckart.arrays import Array
from eckart.files.layout.extent import is_blank
from eckart.files.layout.numerals import MARK, Cell, Row, kind_of, ornaments, pattern
from eckart.files.layout.roles import ColumnRoles
from eckart.files.layout.rows import Body, BulkRows, groups_of
from eckart.files.layout.subtotals import LABEL_PARTS
from eckart.files.layout.totals import label_of
from eckart.files.readers.reader import Reader
from eckart.files.text.delimited import Delimited
from eckart.files.text.streams import NEWLINE, QUOTE, RETURN, count_bytes, end_of_rows
from eckart.system.lookahead import computed_ahead

SMALLEST_BLOCK = 50_000
# On their way to an array, cells take some 25 bytes each, and 100 if they are read as text.
_MOST_CELLS, _MOST_TEXT_CELLS = 1_200_000, 500_000
# polars spends time on each column of each block.
_MOST_TYPED_COLUMNS = 8000
_BLOCKS_AHEAD = 2
_SPACE = ord(" ")

# The variables, and the columns that are wanted as text.
_Parsed: TypeAlias = tuple[Array, dict[int, pl.Series]]


class _Block:
    """Whole rows, as bytes. Where each ends is found only if that is needed."""

    def __init__(self, data: bytes) -> None:
        self.data, self.codes = data, np.frombuffer(data, np.uint8)
        self.quotes = np.flatnonzero(self.codes == QUOTE) if QUOTE in data else np.empty(0, int)
        self.n_rows = len(self.ends) if len(self.quotes) else count_bytes(data, NEWLINE)

    def has_stray_quotes(self, separator: int) -> bool:
        """Whether any quote neither opens nor closes a field."""
        neighbours = np.concatenate([self.quotes[::2] - 1, self.quotes[1::2] + 1])
        borders = [separator, NEWLINE, RETURN, QUOTE]
        return len(self.quotes) % 2 == 1 or not np.isin(self.codes[neighbours], borders).all()

    def unquoted(self, code: int) -> Array:
        found = np.flatnonzero(self.codes == code)
        return found[np.searchsorted(self.quotes, found) % 2 == 0] if len(self.quotes) else found

    @cached_property
    def ends(self) -> Array:
        return self.unquoted(NEWLINE)

    def row(self, index: int) -> bytes:
        if index == self.n_rows - 1 and not len(self.quotes):
            return self.data[self.data.rfind(b"\n", 0, -1) + 1 :]
        return self.data[self.ends[index - 1] + 1 if index else 0 : self.ends[index] + 1]


def _single_spaced(data: bytes) -> bytes:
    """With one space between fields, and none at the ends of lines."""
    codes = np.frombuffer(data.replace(b"\t", b" "), np.uint8)
    gap = (codes == _SPACE) | (codes == RETURN)
    if QUOTE in data:
        gap &= ~np.logical_xor.accumulate(codes == QUOTE)
    # Keep a run's first space, unless it starts a line; then drop it if it ends one.
    codes = codes[~(gap & np.roll(gap | (codes == NEWLINE), 1))]
    last = np.flatnonzero(codes == NEWLINE) - 1
    trailing = last[np.isin(codes[last], [_SPACE, RETURN])]
    return (np.delete(codes, trailing) if len(trailing) else codes).tobytes()


class BulkParser:
    def __init__(self, grid: Delimited, body: Body, reader: Reader, roles: ColumnRoles) -> None:
        self._grid, self._body, self._reader, self._roles = grid, body, reader, roles
        self._layout, self._separator = body.layout, ord(grid.separator)
        self._variables = np.array(roles.variables, int)
        self._spare = range(self._layout.used, self._layout.width)
        self._as_text = [*roles.as_typed, *self._spare]
        self._may_type = self._layout.width <= _MOST_TYPED_COLUMNS
        self._may_type &= set(roles.variables).isdisjoint(roles.as_typed)
        self._missing_mark: str | None = None

    def parts(self, start: int) -> Iterator[list[Row] | BulkRows]:
        blocks = self._grid.text.blocks(start)
        for pieces in computed_ahead(lambda block: self._divide(*block), blocks, _BLOCKS_AHEAD):
            for piece in pieces:
                if isinstance(piece, BulkRows):
                    yield piece
                else:
                    yield from groups_of(self._grid.rows_in(*piece))

    def _divide(self, line: int, data: bytes) -> list[BulkRows | tuple[int, bytes]]:
        if part := self._read(line, data):
            return [part]
        half = end_of_rows(data, len(data) // 2) if len(data) > SMALLEST_BLOCK else 0
        if not half:
            return [(line, data)]
        left, right = data[:half], data[half:]
        return self._divide(line, left) + self._divide(line + count_bytes(left, NEWLINE), right)

    def _read(self, line: int, data: bytes) -> BulkRows | None:
        if self._separator == _SPACE:
            data = _single_spaced(data)
        block = _Block(data)
        if block.has_stray_quotes(self._separator):
            return None
        if (block.n_rows - 1) * self._layout.width > _MOST_CELLS:
            return None
        if self._separator == _SPACE and count_bytes(data, NEWLINE) > block.n_rows:
            return None  # Row by row, even the lines within a cell lose their outer spaces.
        if not self._ends_in_data(block):
            return None
        try:
            parsed = self._parse_typed(block) if self._may_type else None
            parsed = parsed or self._parse_text(block)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
            return None
        if parsed is None or (empty := self._empty_rows(block, *parsed)) is None:
            return None
        values, strings = parsed
        typed = {at: _stripped(strings[at]) for at in self._roles.as_typed}
        if empty:
            values = np.delete(values, empty, axis=0)
            typed = {at: np.delete(column, empty) for at, column in typed.items()}
        has_words = any(
            strings[at].str.contains_any(LABEL_PARTS, ascii_case_insensitive=True).any()
            for at in typed
        )
        table = self._reader.table(self._roles, values, typed)
        return BulkRows(table, line + block.n_rows, len(empty), has_words)

    def _ends_in_data(self, block: _Block) -> bool:
        filled = (
            cells for row in range(block.n_rows)[:-4:-1] if (cells := self._cells(block, row))
        )
        if (last := next(filled, None)) is None or self._layout.is_footnote(last):
            return False
        # A summary's label does not repeat.
        return not self._layout.may_be_footer(last) or label_of(last) == label_of(next(filled, []))

    def _cells(self, block: _Block, row: int) -> list[Cell]:
        """A row's cells; none if it is blank."""
        data = block.row(row)
        cells = next(self._grid.rows_in(0, data))[1] if data.strip() else []
        return [] if is_blank(cells) else cells

    def _empty_rows(
        self, block: _Block, values: Array, strings: dict[int, pl.Series]
    ) -> list[int] | None:
        """The rows to skip; None if any other row is not plain data."""
        if np.isinf(values).any() or any(strings[at].str.len_bytes().sum() for at in self._spare):
            return None
        odd = np.flatnonzero(np.isnan(values[:, :1]).all(axis=1))
        odd = odd[np.isnan(values[odd]).all(axis=1)] if values.size else odd[:0]
        if b"#" in block.data or not values.size:
            firsts = block.codes[np.concatenate([[0], block.ends[:-1] + 1])]
            # A comment starts with #, and a blank row with a space, a separator or a quote.
            may_be_blank = (firsts <= QUOTE) | (firsts == self._separator) | (firsts > 127)
            suspects = firsts == ord("#") if values.size else (firsts == ord("#")) | may_be_blank
            odd = np.union1d(odd, np.flatnonzero(suspects))
        empty = []
        for row in odd.tolist():
            if not (cells := self._cells(block, row)):
                empty.append(row)
            elif not self._layout.fits(cells) or self._layout.is_comment(cells):
                return None
        return empty

    def _full_rows(self, block: _Block, separators: Array) -> Array | None:
        """Which rows have all their fields; None unless the others are empty lines."""
        counts = np.diff(np.searchsorted(separators, block.ends), prepend=0)
        full = counts == self._layout.width - 1
        lengths = np.diff(block.ends, prepend=-1) - 1 - (block.codes[block.ends - 1] == RETURN)
        return None if lengths[~full].any() else full

    def _parse_typed(self, block: _Block) -> _Parsed | None:
        """The fastest way, for bare numbers and one mark for missing cells."""
        numerals, mark = self._body.numerals, self._missing_mark
        has_commas = numerals.is_settled and numerals.decimal == ","
        schema: dict[str, type[pl.DataType]] = {
            str(at): pl.String for at in range(self._layout.width)
        }
        variables = [str(at) for at in self._roles.variables]
        schema |= dict.fromkeys(variables, pl.Float64 if numerals.is_settled else pl.Int64)
        # polars would unpack bytes that start as zlib's do, such as x^.
        may_look_packed = block.data.startswith(b"x")
        try:
            frame = pl.read_csv(
                b"-\n" + block.data if may_look_packed else block.data,
                skip_lines=1 if may_look_packed else 0,
                has_header=False,
                separator=self._grid.separator,
                schema=schema,
                decimal_comma=has_commas,
                null_values=None if mark is None else dict.fromkeys(variables, mark),
            )
        except pl.exceptions.PolarsError:
            return None
        if frame.height != block.n_rows:
            return None
        if has_commas and b"." in block.data:
            in_text = frame.select(pl.col(pl.String).str.count_matches(".", literal=True).sum())
            if sum(map(sum, in_text.rows())) != count_bytes(block.data, ord(".")):
                return None
        if frame.to_series(-1).has_nulls():
            separators = block.unquoted(self._separator)
            if self._full_rows(block, separators) is None:
                return None
        values = frame[variables].to_numpy() if variables else np.empty((frame.height, 0))
        return values.astype(float, copy=False), {at: frame.to_series(at) for at in self._as_text}

    def _parse_text(self, block: _Block) -> _Parsed | None:
        """Every cell on a line of its own: one column of text, however wide the table is."""
        width = self._layout.width
        if (block.n_rows - 1) * width > _MOST_TEXT_CELLS:
            return None
        separators = block.unquoted(self._separator)
        full = self._full_rows(block, separators)
        if full is None:
            return None
        codes = block.codes.copy()
        codes[separators] = NEWLINE
        cells = pl.read_csv(
            b"cell\n" + codes.tobytes(), separator=self._grid.separator, infer_schema=False
        ).to_series()
        counts = np.where(full, width, 1)
        if len(cells) != counts.sum():
            return None
        # An empty line's only cell stands for all of its cells.
        first = np.cumsum(counts) - counts
        numbers = self._numbers(
            cells.gather((first[:, None] + np.outer(full, self._variables)).ravel())
        )
        if numbers is None:
            return None
        strings = {at: cells.gather(np.where(full, first + at, first)) for at in self._as_text}
        return numbers.reshape(len(first), len(self._variables)), strings

    def _numbers(self, cells: pl.Series) -> Array | None:
        """`Numerals.read` on many cells; None if one is not a number."""
        numerals = self._body.numerals
        decimal = numerals.decimal if numerals.is_settled else None
        bare = pl.Float64 if decimal == "." else pl.Int64
        numbers = cells.cast(bare, strict=False).cast(pl.Float64).to_numpy(writable=True)
        left = np.flatnonzero(np.isnan(numbers) & cells.is_not_null().to_numpy())
        if decimal and len(left):
            rest = cells.gather(left)
            matches = rest.str.contains(f"^ *{pattern(decimal)} *$")
            plain = rest.str.replace_all(ornaments(decimal), "").str.replace(",", ".", literal=True)
            read = plain.cast(pl.Float64, strict=False).to_numpy()
            numbers[left] = np.where(matches.to_numpy(), read, np.nan)
            left = left[np.isnan(numbers[left])]
        if len(left):
            rest = cells.gather(left)
            distinct = rest.value_counts(sort=True).to_series()
            meanings = numerals.read(distinct.to_list())
            if None in meanings:
                return None
            numbers[left] = rest.replace_strict(
                distinct, meanings, return_dtype=pl.Float64
            ).to_numpy()
            if kind_of(distinct[0]) == MARK:
                self._missing_mark = distinct[0]
        return numbers


def _stripped(column: pl.Series) -> Array:
    return column.fill_null("").str.strip_chars().to_numpy()
