"""Fetching the next block of rows from memory while this one is multiplied."""

from eckart.arrays import Array
from eckart.numerics.kernels.export import compiled
from eckart.numerics.kernels.vectors import address_of, prefetch

# Where the prefetching of the next block stands. The block is a series of runs, its rows or its
# columns: (address of this run, bytes done of it, bytes in a run, between runs, and at each step).
Cursor = tuple[int, int, int, int, int]


@compiled
def start_of_next(block: Array, steps: int) -> Cursor:
    """A cursor that crosses the block after this one in so many steps."""
    address = address_of(block) + len(block) * block.strides[0]
    along = 1 if block.strides[1] == block.itemsize else 0
    length, spacing = block.shape[along] * block.itemsize, block.strides[1 - along]
    return address, 0, length, spacing, ceil_divide(block.size * block.itemsize, steps)


@compiled
def prefetch_next(cursor: Cursor) -> Cursor:
    address, done, length, spacing, step = cursor
    prefetch(address + done, 2)
    done += step
    if done >= length:
        address, done = address + spacing, done - length
    return address, done, length, spacing, step


@compiled
def ceil_divide(number: int, divisor: int) -> int:
    return (number + divisor - 1) // divisor
