"""Which files make up a Parquet table."""

import re

from eckart.files.formats import PARQUET_START
from eckart.files.options import ReadOptions
from eckart.files.readers.delta import current_files
from eckart.files.readers.reader import Reader
from eckart.files.remarks import Say
from eckart.files.stored import Stored

_SUFFIXES = (".parquet", ".pq")


def open_parquet(stored: Stored, options: ReadOptions, say: Say) -> Reader:
    """One file, or those in a folder or that match a pattern."""
    files = _parquet_files(stored) if stored.is_many else [stored]
    # These need the extra, which is no cure for a folder of other files.
    from eckart.files.readers.parquet import BatchReader
    from eckart.files.readers.parquet_batches import ParquetFile

    root = stored.root if stored.is_many else None
    return BatchReader(stored.name, [ParquetFile(file, root) for file in files])


def _parquet_files(stored: Stored) -> list[Stored]:
    files, root = [], stored.root
    for path in current_files(stored.members()):
        # Spark and Hive keep their own notes in files whose names start with . or _.
        is_note = any(part[0] in "._" and "=" not in part for part in path.relative_to(root).parts)
        is_named = path.suffix.lower() in _SUFFIXES
        if not is_note and (is_named or path.stat().st_size):
            file = Stored(path)
            if is_named or re.match(PARQUET_START, file.signature):
                files.append(file)
    if not files:
        raise ValueError(
            f"{stored} holds no Parquet files; other tables are read one at a time, "
            "and the shards of a matrix by a pattern, such as *.npy"
        )
    return files
