"""Delta tables: folders of Parquet files, with a log of which of them still count."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from eckart.files.stored import damage_in
from eckart.system.extras import require

_LOG = "_delta_log"
_ENTRY = re.compile(r"(\d{20})\.(json|checkpoint\.parquet)")


def current_files(paths: Sequence[Path]) -> list[Path]:
    """These files, less those that the log of a Delta table around them does not count."""

    @cache
    def counted_in(folder: Path) -> set[Path] | None:
        if (folder / _LOG).is_dir():
            return _replayed(folder)
        return None if folder == folder.parent else counted_in(folder.parent)

    def counts(path: Path) -> bool:
        counted = counted_in(path.parent)
        return counted is None or path in counted

    return [path for path in paths if counts(path.parent.resolve() / path.name)]


def _replayed(table: Path) -> set[Path]:
    has_deleted_rows: dict[Path, bool] = {}
    renames_columns = False
    with damage_in(table / _LOG, "a Delta table's log"):
        for actions in _versions(table / _LOG):
            # A version may remove a file, and add it again with some rows deleted.
            for removed in filter(None, (action.get("remove") for action in actions)):
                has_deleted_rows.pop(table / unquote(removed["path"]), None)
            for added in filter(None, (action.get("add") for action in actions)):
                has_deleted_rows[table / unquote(added["path"])] = bool(added.get("deletionVector"))
            for notes in filter(None, (action.get("metaData") for action in actions)):
                settings = dict(notes.get("configuration") or {})
                renames_columns = settings.get("delta.columnMapping.mode", "none") != "none"
        if lost := [path for path in has_deleted_rows if not path.is_file()]:
            raise ValueError(f"{lost[0].name} is not there")
    if renames_columns or any(has_deleted_rows.values()):
        raise ValueError(
            f"{table} is a Delta table whose log deletes rows or renames columns: "
            "read it with a Delta library, and save it as plain Parquet"
        )
    return set(has_deleted_rows)


def _versions(log: Path) -> Iterator[list[dict[str, Any]]]:
    """The actions of each version, from the last checkpoint on."""
    entries = [match for path in log.iterdir() if (match := _ENTRY.fullmatch(path.name))]
    last = max(int(entry[1]) for entry in entries)
    checkpoint = max((int(entry[1]) for entry in entries if entry[2] != "json"), default=-1)
    if checkpoint >= 0:
        pq = require("pyarrow.parquet", "parquet")
        actions = pq.ParquetFile(log / f"{checkpoint:020}.checkpoint.parquet").read()
        yield actions.select({"add", "metaData"} & {*actions.column_names}).to_pylist()
    for version in range(checkpoint + 1, last + 1):
        lines = (log / f"{version:020}.json").read_bytes().splitlines()
        yield [json.loads(line) for line in lines if line.strip()]
