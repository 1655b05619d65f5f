"""The file that holds a saved result: an .npz of plain arrays with a JSON header. Never pickle."""

import json
import os
import zipfile
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from eckart.arrays import Array
from eckart.files.atomic import PathLike, replacing
from eckart.files.table import native

FORMAT = 2


class Record(NamedTuple):
    """A result as it is stored. Fields hold numbers, text, arrays, tuples, dicts and records."""

    kind: str
    fields: dict[str, Any]


def write_record(path: PathLike, record: Record) -> None:
    """It replaces nothing but another saved result, since a slip in the name would lose data."""
    if holds_other_data(path):
        raise FileExistsError(
            f"{path} is not a saved result, and would be lost: give another name, or delete it"
        )
    arrays: dict[str, Any] = {}
    header = {"program": "eckart", "format": FORMAT, "result": _encoded(record, arrays)}
    arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    with replacing(path) as temporary, temporary.open("wb") as file:
        np.savez(file, **arrays)


def read_record(path: PathLike) -> tuple[Record, int]:
    """The record as it was stored, and the version of its format."""
    with open(path, "rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                members = _members(archive, os.fstat(file.fileno()).st_size)
                header = json.loads(members.pop("header").tobytes())
                if header["program"] != "eckart" or not header["format"] >= 1:
                    raise KeyError("program")
                if header["format"] <= FORMAT:
                    return Record(*_decoded(header["result"], members)), int(header["format"])
        except Exception as error:  # zipfile, json and NumPy raise a dozen kinds between them
            raise damaged(path) from error
    raise newer(path, f"it has format {header['format']}, and this one reads up to {FORMAT}")


def holds_record(path: PathLike) -> bool:
    """Whether a file looks like a saved result. A pipe is left unread."""
    with suppress(Exception):  # zipfile raises a dozen kinds.
        if os.path.isfile(path):
            with zipfile.ZipFile(path) as archive, archive.open("header.npy") as header:
                return b'"program": "eckart"' in header.read(1000)
    return False


def holds_other_data(path: PathLike) -> bool:
    return os.path.isfile(path) and os.path.getsize(path) > 0 and not holds_record(path)


def damaged(path: PathLike) -> ValueError:
    return ValueError(f"{path} is damaged or is not an eckart model: restore it, or fit it again")


def newer(path: PathLike, evidence: str) -> ValueError:
    return ValueError(f"{path} was saved by a newer eckart ({evidence}): upgrade eckart")


def _encoded(value: Any, arrays: dict[str, Array]) -> Any:
    if isinstance(value, Record):
        return {"kind": value.kind, "fields": _encoded(value.fields, arrays)["dict"]}
    if isinstance(value, np.ndarray):
        if value.dtype.hasobject:
            return {"objects": _encoded(value.tolist(), arrays)}
        name = f"array{len(arrays)}"
        arrays[name] = value
        return {"array": name}
    if isinstance(value, dict):
        return {"dict": {str(key): _encoded(item, arrays) for key, item in value.items()}}
    if isinstance(value, tuple | list):
        return [_encoded(item, arrays) for item in value]
    if isinstance(value, np.number | np.bool_):
        return value.item()
    # Any other label, such as a date, is stored as the text by which it is matched.
    return value if value is None or isinstance(value, str | int | float) else str(value)


def _decoded(value: Any, members: dict[str, Array]) -> Any:
    match value:
        case {"kind": str(kind), "fields": fields}:
            return Record(kind, _decoded({"dict": fields}, members))
        case {"array": name}:
            return members.pop(name)
        case {"objects": items}:
            return np.array(_decoded(items, members), object)
        case {"dict": items}:
            return {key: _decoded(item, members) for key, item in items.items()}
        case list():
            return tuple(_decoded(item, members) for item in value)
    return value


def _members(archive: zipfile.ZipFile, size: int) -> dict[str, Array]:
    """Each array by its name. They are stored as they are, so they take no more than `size`."""
    entries = archive.infolist()
    if sum(entry.file_size for entry in entries) > size:
        raise ValueError("members that are compressed, or overlap")
    members = {}
    for entry in entries:
        with archive.open(entry) as member:
            array = np.lib.format.read_array(member, allow_pickle=False)
            if member.read(1):  # The checksum is tested at the member's end.
                raise ValueError("bytes after the array")
        members[entry.filename.removesuffix(".npy")] = native(array)
    return members
