"""Workbooks (.xlsx, .xls, .ods) and the files of SPSS and Stata."""

import os
import pickle
import subprocess
import sys
import zipfile
from collections.abc import Sequence
from functools import partial
from typing import Any

from eckart.files.layout.columns import JUDGED_ROWS
from eckart.files.layout.grid import GridReader
from eckart.files.layout.numerals import NUMBER, Row, kinds_of
from eckart.files.layout.sheets import Sheet
from eckart.files.options import ReadOptions, option
from eckart.files.questions import question
from eckart.files.readers import sandbox
from eckart.files.readers.reader import ArrayReader, Reader, no_rows
from eckart.files.remarks import Say
from eckart.files.stored import Stored, check_inflation, damage_in
from eckart.messages import listed, quoted
from eckart.system.extras import require


def _read_in_isolation(kind: str, stored: Stored, choice: str | int | None) -> Any:
    threads = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}  # Each takes capped memory.
    done = subprocess.run(
        [sys.executable, "-P", sandbox.__file__],
        input=pickle.dumps((kind, str(stored.path), stored.size, choice)),
        capture_output=True,
        env=os.environ | threads | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        check=False,
    )
    if done.returncode:
        raise ValueError(
            f"{stored.name} needs far more memory or time than a file of its size should: "
            "delete stray cells far from the table, or save the table as CSV"
        )
    answer = pickle.loads(done.stdout)
    if isinstance(answer, str):
        raise ValueError(
            f"{stored.name} is cut short, damaged, locked or not a table ({quoted(answer)}): "
            "save it again as .xlsx or CSV, with no password"
        )
    return answer


def _check_archive(stored: Stored) -> None:
    with damage_in(stored, "a workbook"), zipfile.ZipFile(stored.path) as archive:
        members = archive.infolist()
    check_inflation(stored.name, stored.size, sum(member.file_size for member in members))
    if not any(m.filename.startswith(("xl/", "xl\\", "content.xml")) for m in members):
        raise ValueError(f"{stored.name} is an archive and not a workbook: unpack it first")


def _holds_data(rows: Sequence[Row]) -> bool:
    """A sheet of notes may have a number or two, but not two rows of them."""
    counts = (kinds_of(cells[:1000]).count(NUMBER) for _, cells in rows[:JUDGED_ROWS])
    return sum(count > 1 for count in counts) > 1


def open_workbook(stored: Stored, options: ReadOptions, say: Say) -> Reader:
    if stored.signature.startswith(b"PK"):
        _check_archive(stored)
    held = stored.sheets.pop(options.sheet, None)
    names, sheets = held or _read_in_isolation("workbook", stored, options.sheet)
    if options.sheet is not None and not sheets:
        raise ValueError(
            f"{stored.name} has no sheet {quoted(options.sheet)}; it has {listed(names, 50)}"
        )
    filled = [name for name, rows in sheets.items() if rows]
    chosen = [name for name in filled if _holds_data(sheets[name])] or [
        name for name in filled if any(NUMBER in kinds_of(cells) for _, cells in sheets[name])
    ]
    if len(chosen) > 1:
        stored.sheets = {name: (names, {name: sheets[name]}) for name in chosen}
        raise question(
            f"{stored.name} has several sheets with data: choose one of {listed(chosen, 50)} "
            f"with {option('sheet')}",
            "sheet",
            chosen,
        )
    if not filled:
        raise ValueError(f"{stored.name} is empty: check the file and {option('sheet')}")
    name = (chosen or filled)[0]
    if len(filled) > 1:
        say("sheet-chosen", [other for other in filled if other != name], sheet=name)
    return GridReader(Sheet(f"{stored.name}, sheet {quoted(name)}", sheets[name]), options, say)


def _open_statistical(read: str, stored: Stored, options: ReadOptions, say: Say) -> Reader:
    """`read` names pyreadstat's function."""
    require("pyreadstat", "spss")
    columns, descriptions, value_labels = _read_in_isolation(read, stored, options.encoding)
    if not any(map(len, columns.values())):
        raise no_rows(stored.name)
    reader = ArrayReader(stored.name, list(columns), list(columns.values()))
    reader.descriptions, reader.value_labels = descriptions, value_labels
    return reader


open_spss = partial(_open_statistical, "read_sav")
open_stata = partial(_open_statistical, "read_dta")
