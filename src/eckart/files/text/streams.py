"""A file's bytes, and the text that they stand for, in blocks of whole lines."""

import codecs
import importlib
import io
import math
import re
import zlib
from collections.abc import Iterator
from functools import cached_property
from itertools import chain, islice
from typing import BinaryIO

import numpy as np

from eckart.arrays import slices
from eckart.files.stored import LONGEST_LINE, Stored, check_inflation, endless_line

BLOCK_BYTES = 8_000_000
MOST_COLUMNS = 2_000_000

NEWLINE, RETURN, QUOTE = b'\n\r"'
_PACKERS = {rb"\x1f\x8b": "gzip", rb"BZh\d1AY": "bz2", rb"\xfd7zXZ": "lzma"}
_ENCODINGS = ["utf_8", "utf_16", "gb18030", "cp1252"]
_ASCII_STANDS = {None, "utf-8", "gb18030", "gbk", "cp1252"}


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
    if b"\r" not in block:
        return block
    codes = np.frombuffer(block, np.uint8)
    returns = np.flatnonzero(codes[:-1] == RETURN)
    lone = returns[codes[returns + 1] != NEWLINE]
    if not lone.size:
        return block
    codes = codes.copy()
    codes[lone] = NEWLINE
    return codes.tobytes()


def _unpacked_lines(stream: BinaryIO) -> bytes:
    return stream.read(BLOCK_BYTES) + stream.readline(BLOCK_BYTES)


def _plain_lines(file: BinaryIO) -> bytes:
    """Looks ahead for the line's end, which saves copying the block."""
    start = file.tell()
    file.seek(start + BLOCK_BYTES)
    size = BLOCK_BYTES + len(file.readline(BLOCK_BYTES))
    file.seek(start)
    return file.read(size)


class Text:
    """The lines of a text file, packed or not, as UTF-8."""

    def __init__(self, stored: Stored, encoding: str | None) -> None:
        self.stored, self.name, self.fraction_read = stored, stored.name, 0.0
        self.encoding = encoding and codecs.lookup(encoding).name

    def is_larger_than(self, size: int) -> bool:
        packed = any(re.match(sign, self.stored.signature) for sign in _PACKERS)
        return self.stored.size * (4 if packed else 1) > size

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
            if self.encoding is None and (not chunk.isascii() or b"\0" in chunk):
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
        packers = [name for sign, name in _PACKERS.items() if re.match(sign, self.stored.signature)]
        packer = importlib.import_module(packers[0]) if packers else None
        damage = (EOFError, OSError, zlib.error, getattr(packer, "LZMAError", EOFError))
        with self.stored.path.open("rb") as file:
            stream = packer.open(file) if packer else file
            try:
                while chunk := _unpacked_lines(stream) if packer else _plain_lines(file):
                    check_inflation(self.name, file.tell(), stream.tell())
                    self.fraction_read = min(1.0, file.tell() / self.stored.size)
                    yield chunk
            except damage as error:
                raise ValueError(
                    f"{self.name} is cut short or damaged ({error}): copy it again"
                ) from None
        yield b""

    def _encoding_of(self, chunk: bytes) -> str:
        from charset_normalizer import from_bytes

        if b"\0" in chunk[:1000] or chunk.isascii():
            sample = chunk[: min(len(chunk), 200_000) // 2 * 2]  # UTF-16 comes in pairs of bytes.
        else:
            # The library judges prose: digits mislead it, and it trusts no text under 32 bytes.
            lines = (line for line in io.BytesIO(chunk) if not line.isascii())
            cells = (cell for line in lines for cell in re.split(rb'[,;\t\r\n"]', line))
            sample = b"".join(islice((cell + b" " for cell in cells if not cell.isascii()), 2000))
            sample *= 1 + 100 // (1 + len(sample))
        # Tables look messy as prose: on that score, UTF-8 with a true minus sign loses to cp1252.
        matches = from_bytes(sample, threshold=math.inf, cp_isolation=_ENCODINGS)
        best = min(matches, key=lambda match: match.encoding != "utf_8", default=None)
        if best is None:
            raise ValueError(
                f"{self.name} is not a table in a known format or encoding: "
                "if it is text, give --encoding"
            )
        return codecs.lookup(best.encoding).name

    def _recode(self, chunk: bytes, decoder: codecs.IncrementalDecoder, line: int) -> bytes:
        if self.encoding in _ASCII_STANDS and chunk.isascii() and not decoder.getstate()[0]:
            return chunk
        try:
            text = decoder.decode(chunk, final=not chunk)
        except UnicodeError as error:
            line += chunk.count(b"\n", 0, getattr(error, "start", 0))
            raise ValueError(
                f"{self.name}, line {line}: this is not {self.encoding} text; "
                "give --encoding, or copy the file again if it was cut short"
            ) from None
        return (chunk if self.encoding == "utf-8" else text.encode()).removeprefix(codecs.BOM_UTF8)
