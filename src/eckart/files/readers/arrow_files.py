"""Arrow's own files and streams, which Feather and Hugging Face's data sets are too."""

import json
import struct
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO, NamedTuple, Self

from eckart.files.options import ReadOptions
from eckart.files.readers.arrow import pa, with_periods_as_text
from eckart.files.readers.parquet import BatchReader
from eckart.files.readers.parquet_batches import BatchFile
from eckart.files.readers.reader import Reader
from eckart.files.remarks import Say
from eckart.files.stored import Stored, check_inflation, damage_in
from eckart.system.memory import ALWAYS_THERE, require_memory

EXPECTED = "an Arrow file"
CONTINUATION = b"\xff" * 4
# The kinds of message that have a body.
DICTIONARY, BATCH = 2, 3


class ArrowFile(BatchFile):
    """pyarrow reads a batch whole, and takes the memory that it claims: so that is checked."""

    expected = EXPECTED

    def __init__(self, stored: Stored) -> None:
        self.stored, self.name, self.constants = stored, stored.name, {}
        self._has_footer = stored.signature.startswith(b"ARROW1")
        with damage_in(stored, EXPECTED), stored.path.open("rb") as file:
            messages = list((_in_footer if self._has_footer else _in_stream)(file, stored.size))
        unpacked = [message.unpacked for message in messages]
        check_inflation(self.name, stored.size, sum(unpacked) // 4)
        way_out = "save it in shorter batches, or without compression"
        require_memory(2 * max(unpacked, default=0), f"unpacking a batch of {stored}", way_out)
        # A long batch that is not packed can be used where it lies.
        self._is_mapped = any(m.body > ALWAYS_THERE and not m.unpacked for m in messages)
        self._bytes = sum(message.unpacked or message.body for message in messages)
        with self.damage(), self._source() as source:
            self.describe(self._reader(source).schema, sum(message.rows for message in messages))

    def filled_fields(self) -> set[str]:
        heads = self.first_cells(self.fields, 16)
        return {field for field, cells in heads if cells.null_count < len(cells)}

    def first_cells(self, fields: Sequence[str], rows: int) -> Iterator[tuple[str, Any]]:
        held, count = [], 0
        rows = min(rows, self.batch_rows(1))
        for batch in self.batches(fields, rows) if fields else ():
            held.append(batch)
            if (count := count + batch.num_rows) >= rows:
                break
        for field in fields:
            yield field, pa.concat_arrays([batch.column(field) for batch in held])[:rows]

    def batches(self, fields: Sequence[str], rows: int) -> Iterator[Any]:
        positions = list(map(self.schema.get_field_index, fields))
        with self.damage(), self._source() as source:
            reader, seen = self._reader(source, included_fields=positions), 0
            if self._has_footer:
                reader = map(reader.get_batch, range(reader.num_record_batches))
            for whole in reader:
                # pyarrow follows the offsets of lists and of text without checking them.
                whole.validate(full=True)
                seen += whole.num_rows
                for start in range(0, whole.num_rows, rows):
                    batch = whole.select(fields).slice(start, rows)
                    yield with_periods_as_text(batch) if self._has_periods else batch
            self.check_count(seen)

    def _source(self) -> Any:
        return (pa.memory_map if self._is_mapped else pa.OSFile)(str(self.stored.path.resolve()))

    def _reader(self, source: Any, **options: Any) -> Any:
        opener = pa.ipc.open_file if self._has_footer else pa.ipc.open_stream
        return opener(source, options=pa.ipc.IpcReadOptions(**options))


def open_arrow(stored: Stored, options: ReadOptions, say: Say) -> Reader:
    """One file, those that match a pattern, or the folder of a Hugging Face data set."""
    files = stored.parts
    if stored.path.is_dir():
        # The folder also holds the results of earlier maps and filters.
        with damage_in(state := stored.path / "state.json", "a data set's list of files"):
            listed = json.loads(state.read_bytes())["_data_files"]
            own = {path.name: path for path in stored.path.iterdir()}
            paths = [own[entry["filename"]] for entry in listed]
        files = list(map(Stored, paths))
    return BatchReader(stored.name, list(map(ArrowFile, files)))


class _Message(NamedTuple):
    """A message's rows, the bytes of its body, and their number once unpacked, or else 0."""

    rows: int
    body: int
    unpacked: int


class _FlatTable(NamedTuple):
    """A table of FlatBuffers, in which Arrow describes its messages. Fields go by number."""

    data: bytes
    start: int

    @classmethod
    def at(cls, data: bytes, pointer: int = 0) -> Self:
        return cls(data, pointer + struct.unpack_from("<I", data, pointer)[0])

    def place(self, field: int) -> int:
        """Where a field is, or 0 if it is absent."""
        index = self.start - struct.unpack_from("<i", self.data, self.start)[0]
        entry = 4 + 2 * field
        if entry >= struct.unpack_from("<H", self.data, index)[0]:
            return 0
        offset = struct.unpack_from("<H", self.data, index + entry)[0]
        return self.start + offset if offset else 0

    def number(self, field: int, layout: str = "<Q") -> int:
        place = self.place(field)
        return struct.unpack_from(layout, self.data, place)[0] if place else 0

    def table(self, field: int) -> Self:
        return self.at(self.data, self.place(field))

    def structs(self, field: int, layout: str) -> Iterator[tuple[int, ...]]:
        if self.place(field):
            start = self.table(field).start
            size = struct.unpack_from("<I", self.data, start)[0] * struct.calcsize(layout)
            yield from struct.iter_unpack(layout, self.data[start + 4 : start + 4 + size])


def _in_stream(file: BinaryIO, size: int) -> Iterator[_Message]:
    while file.tell() < size and (message := _next_message(file, size)):
        yield message
    if file.tell() < size:
        raise ValueError("more follows the end of the stream")


def _in_footer(file: BinaryIO, size: int) -> Iterator[_Message]:
    file.seek(max(size - 10, 0))
    length, ending = struct.unpack("<I6s", file.read(10))
    if ending != b"ARROW1" or length > size - 10:
        raise ValueError("its footer is missing")
    file.seek(size - 10 - length)
    footer, end = _FlatTable.at(file.read(length)), 0
    # Fields 2 and 3 list the dictionaries and the batches.
    for start, _, _ in sorted([*footer.structs(2, "<QI4xQ"), *footer.structs(3, "<QI4xQ")]):
        file.seek(min(start, size))
        if start < end or not (message := _next_message(file, size)):
            raise ValueError("its footer does not match its batches")
        end = file.tell()
        yield message


def _next_message(file: BinaryIO, size: int) -> _Message | None:
    """What a message claims, without reading its body. None for the mark of the end."""
    prefix = file.read(4)
    (length,) = struct.unpack("<I", file.read(4) if prefix == CONTINUATION else prefix)
    if not length:
        return None
    if (start := file.tell() + length) > size:
        raise ValueError("a message runs past its end")
    message = _FlatTable.at(file.read(length))
    kind, body, rows, unpacked = message.number(1, "<B"), message.number(3), 0, 0
    if start + body > size:
        raise ValueError("a batch runs past its end")
    if kind in (DICTIONARY, BATCH):
        batch = message.table(2) if kind == BATCH else message.table(2).table(1)
        rows = batch.number(0) if kind == BATCH else 0
        # Field 3 names the compression. Each buffer then starts with its length unpacked.
        for offset, stored in batch.structs(2, "<QQ") if batch.place(3) else ():
            file.seek(start + min(offset, body))
            unpacked += max(struct.unpack("<q", file.read(8))[0], stored) if stored else 0
    file.seek(start + body)
    return _Message(rows, body, unpacked)
