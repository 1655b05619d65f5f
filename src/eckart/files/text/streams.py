"""A file's bytes, and the text that they stand for, in blocks of whole lines."""

import codecs
import importlib
import re
import zlib
from collections.abc import Iterator
from functools import cached_property
from itertools import chain, islice
from typing import BinaryIO

import numpy as np

from eckart.arrays import slices
from eckart.files.options import option
from eckart.files.questions import ENCODINGS, question
from eckart.files.stored import LONGEST_LINE, Stored, check_inflation, damage_in, endless_line

BLOCK_BYTES = 8_000_000
MOST_COLUMNS = 2_000_000

NEWLINE, RETURN, QUOTE = b'\n\r"'
_PACKERS = {rb"\x1f\x8b": "gzip", rb"BZh\d1AY": "bz2", rb"\xfd7zXZ": "lzma"}
# Each further candidate makes the guess between the last two worse.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "gb18030", "cp1252"]
# A run of letters in any of those. GB18030 has digits within its characters of four bytes.
_WORD = re.compile(rb"(?:[\x81-\xfe]\d[\x81-\xfe]\d|[@-\xff])+")


def not_a_table(name: str) -> ValueError:
    return ValueError(
        f"{name} is not a table that eckart reads: save it as CSV, .xlsx or Parquet, "
        f"or give {option('encoding')} if it is text"
    )


def count_bytes(block: bytes, byte: int) -> int:
    # Several times faster than bytes.count, and other threads can run meanwhile.
    codes = np.frombuffer(block, np.uint8)
    return sum(int(np.count_nonzero(codes[run] == byte)) for run in slices(0, len(codes), 2**20))


def end_of_rows(block: bytes, stop: int) -> int:
    """Where the last whole row before `stop` ends; 0 if none does."""
    last = end = block.rfind(b"\n", 0, stop) + 1
    open_quote = b'"' in block and count_bytes(block[:end], QUOTE) % 2
    for _ in range(1000):
        if not open_quote:
            break
        earlier = block.rfind(b"\n", 0, block.rfind(b'"', 0, end)) + 1
        open_quote ^= block.count(b'"', earlier, end) % 2
        end = earlier
    # A quote that nothing closes is an inch sign or the like.
    return last if open_quote or (not end and block.count(b"\n", 0, last) > 1000) else end


def _without_lone_returns(block: bytes) -> bytes:
    """A return at the very end stays, since its line feed may start the next block."""
    return re.sub(rb"\r(?=[^\n])", b"\n", block) if b"\r" in block else block


def _next_lines(stream: BinaryIO, is_packed: bool) -> bytes:
    if is_packed:
        return stream.read(BLOCK_BYTES) + stream.readline(BLOCK_BYTES)
    # A look ahead for the line's end saves copying the block.
    start = stream.tell()
    stream.seek(start + BLOCK_BYTES)
    size = BLOCK_BYTES + len(stream.readline(BLOCK_BYTES))
    stream.seek(start)
    return stream.read(size)


def _telling_part(chunk: bytes) -> bytes:
    """What shows the encoding: the start of UTF-16, or else the first words that are not ASCII."""
    if b"\0" in chunk[:1000]:
        return chunk[:1000]
    lines = islice((line for line in chunk.splitlines() if not line.isascii()), 1000)
    # Each is given once: one label, repeated down a column, does not look like Chinese.
    words = dict.fromkeys(_WORD.findall(b" ".join(lines)))
    return b" ".join(word for word in words if not word.isascii())


class TextFile:
    """The lines of a text file, packed or not, as UTF-8."""

    def __init__(self, stored: Stored, encoding: str | None) -> None:
        self.stored, self.name, self.fraction_read = stored, stored.name, 0.0
        self.encoding = encoding and codecs.lookup(encoding).name
        packers = (name for sign, name in _PACKERS.items() if re.match(sign, stored.signature))
        self._packer = next(map(importlib.import_module, packers), None)

    def is_larger_than(self, size: int) -> bool:
        """Whether it is so once unpacked, for a size below that of a block."""
        return max(self.stored.size, *(len(block) for _, block in self._opening), 0) > size

    def blocks(self, start: int = 1) -> Iterator[tuple[int, bytes]]:
        """Blocks of whole rows from line `start` on, each with its first line's number."""
        for line, block in chain(self._opening, islice(self._numbered_blocks(), 1, None)):
            if line < start:
                *skipped, block = block.split(b"\n", start - line)
                line += len(skipped)
            if block:
                yield line, block

    @cached_property
    def _opening(self) -> list[tuple[int, bytes]]:
        """The first block, which is looked at several times before the first pass."""
        return list(islice(self._numbered_blocks(), 1))

    def _numbered_blocks(self) -> Iterator[tuple[int, bytes]]:
        rest, line, decoder = b"", 1, None
        for chunk in self._chunks():
            # ASCII does not show the encoding, so that is found from the first lines that do.
            if self.encoding is None and not chunk.isascii():
                self.encoding = self._encoding_of(chunk)
            if self.encoding:
                decoder = decoder or codecs.getincrementaldecoder(self.encoding)()
                chunk = self._recode(chunk, decoder, line + rest.count(b"\n"))
            block = _without_lone_returns(rest + chunk)
            if len(block) > LONGEST_LINE and block.find(b"\n", 0, LONGEST_LINE) < 0:
                raise endless_line(self.name, line)
            end = end_of_rows(block, len(block))
            if not end and len(block) > LONGEST_LINE:
                end = block.rfind(b"\n") + 1
            block, rest = block[:end], block[end:]
            yield line, block
            line += count_bytes(block, NEWLINE)
        if rest:
            yield line, rest.removesuffix(b"\n") + b"\n"

    def _chunks(self) -> Iterator[bytes]:
        """The unpacked bytes, and then an empty chunk."""
        damage = (EOFError, OSError, zlib.error, getattr(self._packer, "LZMAError", EOFError))
        with self.stored.path.open("rb") as file, damage_in(self.name, "text", damage):
            stream = self._packer.open(file) if self._packer else file
            while chunk := _next_lines(stream, is_packed=stream is not file):
                check_inflation(self.name, file.tell(), stream.tell())
                self.fraction_read = min(1.0, file.tell() / self.stored.size)
                yield chunk
        yield b""

    def _encoding_of(self, chunk: bytes) -> str:
        import chardet

        sample = _telling_part(chunk)
        if (name := chardet.detect(sample, include_encodings=_ENCODINGS)["encoding"]) is None:
            raise not_a_table(self.name)
        return codecs.lookup(name).name

    def _recode(self, chunk: bytes, decoder: codecs.IncrementalDecoder, line: int) -> bytes:
        keeps_ascii = self.encoding in _ENCODINGS and self.encoding != "utf-16"
        if keeps_ascii and chunk.isascii() and not decoder.getstate()[0]:
            return chunk
        try:
            text = decoder.decode(chunk, final=not chunk)
        except UnicodeError as error:
            line += chunk.count(b"\n", 0, getattr(error, "start", 0))
            raise question(
                f"{self.name}, line {line}: this is not {self.encoding} text; "
                f"give {option('encoding')}, or copy the file again if it was cut short",
                "encoding",
                [name for name in ENCODINGS if name != self.encoding],
            ) from None
        return (chunk if self.encoding == "utf-8" else text.encode()).removeprefix(codecs.BOM_UTF8)
