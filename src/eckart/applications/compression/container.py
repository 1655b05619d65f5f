"""The file of compressed images. docs/methods/compression.md describes it byte by byte."""

import json
import math
import struct
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import product
from typing import NamedTuple

import numpy as np

from eckart.applications.compression.contexts import CONTEXTS, put_in_place, sorted_by_context
from eckart.applications.compression.integers import decode_sequences, encode_sequences
from eckart.arrays import Array, slices

MAGIC, FORMAT = b"\x89ECKIMG\n", 1
START, WORD, TILE_START = struct.Struct("<8sH"), struct.Struct("<I"), struct.Struct("<HHBB")
MOST_CHANNELS, LARGEST_BLOCK = 256, 32
TILE_IMAGES, TILE_SAMPLES = 64, 2**23
# No file holds more samples than this many, plus so many for each of its bytes.
FREE_SAMPLES, SAMPLES_PER_BYTE = 2**25, 4096


class ImageStack(NamedTuple):
    """Images of one shape and depth.

    Attributes:
        members: their positions among all the images.
        shape: (height, width) or (height, width, channels).
        bits: 8 or 16.
    """

    members: Sequence[int]
    shape: tuple[int, ...]
    bits: int

    @property
    def dtype(self) -> np.dtype[np.generic]:
        return np.dtype(f"uint{self.bits}")

    @property
    def peak(self) -> int:
        return 2**self.bits - 1

    @property
    def full_shape(self) -> tuple[int, int, int, int]:
        """(images, height, width, channels)."""
        return len(self.members), self.shape[0], self.shape[1], math.prod(self.shape[2:])

    def tiles(self) -> Iterator[tuple[slice, ...]]:
        """The images, rows and columns of each tile: the parts that are coded on their own."""
        count, height, width, channels = self.full_shape
        run = _even_part(count, min(TILE_IMAGES, MOST_CHANNELS // channels), 1)
        area = TILE_SAMPLES // (run * channels)
        rows = _even_part(height, max(math.isqrt(area), area // width), 16)
        columns = _even_part(width, area // rows, 16)
        return product(slices(0, count, run), slices(0, height, rows), slices(0, width, columns))


class Index(NamedTuple):
    """What a file holds.

    Attributes:
        step: the quantiser's step, as a share of each stack's peak.
        names: the images' file names, if they came from files.
        lone: whether one image was given by itself, and not in a stack.
    """

    stacks: Sequence[ImageStack]
    step: float
    names: Sequence[str] | None = None
    lone: bool = False

    @property
    def samples(self) -> int:
        return sum(math.prod(stack.full_shape) for stack in self.stacks)


class Code(NamedTuple):
    """A tile as integers. A plane is one channel of one image.

    Attributes:
        levels: (planes,) what was subtracted from each.
        bases: across a group of planes, down a block and along it. Their columns are components,
            which the decoder scales to unit length.
        coefficients: (groups x components, block height, block width, rows, columns of blocks).
    """

    levels: Array
    bases: tuple[Array, ...]
    coefficients: Array


def file_bytes(index: Index, tiles: Sequence[bytes]) -> bytes:
    listing = json.dumps(index, separators=(",", ":")).encode()
    body = START.pack(MAGIC, FORMAT)
    body += b"".join(WORD.pack(len(part)) + part for part in (listing, *tiles))
    body = body.ljust(_least_bytes(index), b"\0")
    return body + WORD.pack(zlib.crc32(body))


def tile_bytes(code: Code) -> bytes:
    across, down, along = code.bases
    sequences = [code.levels, *(basis.T.ravel() for basis in code.bases)]
    start = TILE_START.pack(*across.shape, len(down), len(along))
    return start + encode_sequences([*sequences, *sorted_by_context(code.coefficients)])


def check_start(packed: bytes) -> None:
    """Refuse other kinds of file, and newer formats, by their first bytes."""
    if len(packed) < START.size or packed[: len(MAGIC)] != MAGIC:
        raise ValueError("it is damaged, or was not made by eckart compress")
    if (version := START.unpack_from(packed)[1]) > FORMAT:
        raise ValueError(
            f"it is damaged, or was made by a newer eckart (it has format {version}, "
            f"and this one reads up to {FORMAT}): upgrade eckart"
        )


def parse_file(packed: bytes) -> tuple[Index, list[list[bytes]]]:
    """The index, and the bytes of each tile of each stack."""
    check_start(packed)
    with reading_damage():
        body = packed[: -WORD.size]
        _require(WORD.pack(zlib.crc32(body)) == packed[-WORD.size :], "its checksum is wrong")
        _require(START.unpack_from(body)[1] == FORMAT, "its format is unknown")
        parts = _parts(body)
        index = _index(next(parts))
        _require(len(body) >= _least_bytes(index), "it claims more pixels than it can hold")
        return index, [[next(parts) for _ in stack.tiles()] for stack in index.stacks]


def parse_tile(data: bytes, planes: int, height: int, width: int) -> Code:
    group, kept, down, along = TILE_START.unpack_from(data)
    _require(group > 0 and planes % group == 0 and kept <= group, "a tile's planes are wrong")
    fitting = 0 < down <= min(height, LARGEST_BLOCK) and 0 < along <= min(width, LARGEST_BLOCK)
    _require(fitting, "a tile's blocks are wrong")
    shape = (planes // group * kept, down, along, -(-height // down), -(-width // along))
    sides = [(kept, group), (down, down), (along, along)]
    sizes = [planes, *map(math.prod, sides)]
    total, count = sum(sizes) + math.prod(shape), len(sizes) + CONTEXTS
    sequences, lengths = decode_sequences(data[TILE_START.size :], count, total)
    _require(lengths[: len(sizes)].tolist() == sizes, "a tile's bases are wrong")
    levels, *flats, coefficients = np.split(sequences, np.cumsum(sizes))
    bases = tuple(flat.reshape(side).T for flat, side in zip(flats, sides, strict=True))
    _require(all(basis.any(axis=0).all() for basis in bases), "a component is zero")
    return Code(levels, bases, put_in_place(coefficients, lengths[len(sizes) :], shape))


@contextmanager
def reading_damage() -> Iterator[None]:
    """Report whatever cannot be parsed as damage."""
    try:
        yield
    except (ValueError, TypeError, RecursionError, struct.error, zlib.error) as error:
        cause = f" ({error})" if isinstance(error, _DamageError) else ""
        raise ValueError(
            f"it is damaged or cut short{cause}: restore it, or compress the images again"
        ) from error


class _DamageError(ValueError):
    pass


def _require(condition: bool, otherwise: str) -> None:
    if not condition:
        raise _DamageError(otherwise)


def _parts(body: bytes) -> Iterator[bytes]:
    end = START.size
    while True:
        start = end + WORD.size
        end = start + WORD.unpack_from(body, end)[0]
        _require(start < end <= len(body), "a part is missing")
        yield body[start:end]


def _index(text: bytes) -> Index:
    listed, step, names, lone = json.loads(text)
    stacks = [ImageStack(members, tuple(shape), bits) for members, shape, bits in listed]
    for members, shape, bits in stacks:
        whole = all(type(number) is int for number in (*members, *shape, bits))
        sized = len(members) > 0 and len(shape) in (2, 3) and min(shape) > 0
        _require(whole and sized and bits in (8, 16), "an image's shape is wrong")
        _require(math.prod(shape[2:]) <= MOST_CHANNELS, "an image has too many channels")
    places = sorted(place for stack in stacks for place in stack.members)
    _require(bool(places) and places == list(range(len(places))), "the images' order is wrong")
    _require(type(step) is float and 0 < step < 1e9, "its step is wrong")
    if names is not None:
        texts = isinstance(names, list) and all(isinstance(name, str) for name in names)
        _require(texts and len(names) == len(places), "the images' names are wrong")
    return Index(stacks, step, names, lone is True and len(places) == 1)


def _least_bytes(index: Index) -> int:
    return -((FREE_SAMPLES - index.samples) // SAMPLES_PER_BYTE)


def _even_part(length: int, most: int, unit: int) -> int:
    """The size, a multiple of `unit`, of the fewest near-equal parts that are at most `most`."""
    if length <= most:
        return length
    parts = -(-length // (most // unit * unit))
    return -(-length // (parts * unit)) * unit
