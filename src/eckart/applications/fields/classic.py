"""The length that a classic netCDF file should have. Its library reads past the end as zeros."""

import math
from collections.abc import Iterator
from typing import BinaryIO

# The bytes in a value, by the code of its type.
TYPE_SIZES = (0, 1, 1, 2, 4, 4, 8, 1, 2, 4, 8, 8)


def declared_size(file: BinaryIO) -> int:
    """Where the last value ends, by a header that the library has accepted; 0 in other formats."""
    magic = file.read(4)
    if magic[:3] != b"CDF":
        return 0
    count_size, offset_size = {1: (4, 4), 2: (4, 8), 5: (8, 8)}[magic[3]]

    def number(size: int = count_size) -> int:
        return int.from_bytes(file.read(size), "big")

    def entries() -> Iterator[None]:
        """Go through a list of dimensions, attributes or variables, past each one's name."""
        number(4)
        for _ in range(number()):
            file.seek(_padded(number()), 1)
            yield

    def skip_attributes() -> None:
        for _ in entries():
            file.seek(_padded(TYPE_SIZES[number(4)] * number()), 1)

    n_records, lengths = number(), [number() for _ in entries()]
    skip_attributes()
    ends, record_ends, record_sizes = [], [], []
    for _ in entries():
        # The dimension of the records is listed with the length 0.
        shape = [lengths[number()] for _ in range(number())]
        skip_attributes()
        size = TYPE_SIZES[number(4)] * math.prod(length or 1 for length in shape)
        number()  # the size again, which overflows in a large variable
        end = number(offset_size) + size
        if 0 not in shape:
            ends.append(end)
        elif n_records:
            record_ends.append(end)
            record_sizes.append(size)
    stride = sum(map(_padded, record_sizes) if len(record_sizes) > 1 else record_sizes)
    return max([file.tell(), *ends, *(end + (n_records - 1) * stride for end in record_ends)])


def _padded(size: int) -> int:
    return size + -size % 4
