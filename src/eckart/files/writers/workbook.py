"""Excel workbooks, in which text stays text, unaltered."""

import math
import re
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from eckart.files.stored import using_temporary_folder

Rows: TypeAlias = Iterable[Sequence[Any]]

SHEET_ROWS, SHEET_COLUMNS, LONGEST_TEXT, LONGEST_TITLE = 1_048_576, 16_384, 32_767, 31
OTHER_FORMATS = "write .csv or .parquet instead"


class SheetLimitError(ValueError):
    """More than Excel can hold."""


class _Exact(float):
    """A number that keeps its 17th digit, where XlsxWriter would format it to 16."""

    def __format__(self, specification: str) -> str:
        return repr(self).upper().removesuffix(".0")


def check_size(n_rows: int, n_columns: int) -> None:
    """Refuse more than a sheet holds. The headings count as a row."""
    for count, most, what in ((n_rows, SHEET_ROWS, "rows"), (n_columns, SHEET_COLUMNS, "columns")):
        if count > most:
            raise SheetLimitError(f"an Excel sheet holds at most {most:,} {what}: {OTHER_FORMATS}")


def write_sheets(path: Path, sheets: Iterable[tuple[str, Rows]]) -> None:
    """Write titled sheets, a row at a time. Each one's first row is its headings."""
    import xlsxwriter
    from xlsxwriter.exceptions import FileCreateError

    try:
        with (
            using_temporary_folder("the rows of a workbook"),
            tempfile.TemporaryDirectory(prefix="eckart-") as scratch,
        ):
            book = xlsxwriter.Workbook(
                path, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}
            )
            styles = book.add_format({"bold": True}), book.add_format()
            try:
                for title, rows in sheets:
                    _fill(book.add_worksheet(_free_title(title, book.sheetnames)), rows, *styles)
                book.close()
            finally:
                for sheet in book.worksheets():
                    sheet.row_data_fh.close()
    except FileCreateError as error:
        raise error.args[0] from None


def _fill(sheet: Any, rows: Rows, bold: Any, plain: Any) -> None:
    sheet.freeze_panes(1, 0)
    for i, row in enumerate(rows):
        check_size(i + 1, len(row))
        if i == 0:
            sheet.set_column(0, len(row) - 1, 14)
        for j, cell in enumerate(row):
            value = cell.item() if hasattr(cell, "item") else cell
            if isinstance(value, bool):
                sheet.write_boolean(i, j, value)
            elif isinstance(value, float) and math.isfinite(value):
                sheet.write_number(i, j, _Exact(value))
            # Excel would round a longer whole number, which is an id rather than a quantity.
            elif isinstance(value, int) and abs(value) < 10**15:
                sheet.write_number(i, j, value)
            elif value is not None and value == value and value != "":
                _write_text(sheet, i, j, str(value), plain if i else bold)


def _write_text(sheet: Any, row: int, column: int, text: str, style: Any) -> None:
    if len(text) > LONGEST_TEXT // 2 and _cut(text, LONGEST_TEXT) != text:
        raise SheetLimitError(
            f"row {row + 1}, column {column + 1} has {len(text):,} characters, "
            f"and an Excel cell holds at most {LONGEST_TEXT:,}: {OTHER_FORMATS}"
        )
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter would pass this on as markup. In pieces, it is escaped.
        sheet.write_rich_string(row, column, style, text[0], style, text[1:])
    else:
        sheet.write_string(row, column, text, style)


def _free_title(title: str, taken: Iterable[str]) -> str:
    """The nearest title that Excel allows and no other sheet has."""
    stem = re.sub(r"[\[\]:*?/\\'\x00-\x1f\ud800-\udfff]", " ", title).strip() or "Sheet"
    used, name, number = {other.lower() for other in taken}, _cut(stem, LONGEST_TITLE), 1
    while name.lower() in used:
        number += 1
        name = f"{_cut(stem, LONGEST_TITLE - 4)} {number}"
    return name


def _cut(text: str, length: int) -> str:
    """Excel counts in units of UTF-16, of which an emoji takes two."""
    return text.encode("utf-16-le", "replace")[: 2 * length].decode("utf-16-le", "ignore")
