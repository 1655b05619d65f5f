"""The Karhunen-Loève transform of one tile: across its planes, down its blocks and along them.

A plane is one channel of one image. Blocks have the shape (planes, height, width, blocks).
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from eckart.applications.compression.container import Code
from eckart.arrays import CORE_CACHE_VALUES, FLOAT32, FLOAT64, Array, slices
from eckart.numerics.algebra import eigenpairs
from eckart.system.threads import map_blocks, map_ranges

R = TypeVar("R")

LARGE_BLOCK, SMALL_BLOCK = 16, 8
# Bases are learnt from about this many values, and from at least this many large blocks.
SAMPLE_VALUES, SAMPLE_BLOCKS = 2**18, 48
# So many of their coefficients foretell the error of a step.
SAMPLE_COEFFICIENTS = 2**15
# Rounding towards zero a little saves more bits than it adds error.
ROUNDING = 0.36
GOLDEN_RATIO = (1 + 5**0.5) / 2


class Transform(NamedTuple):
    """A tile's levels and bases, as in `Code`, and a sample of its coefficients."""

    levels: Array
    bases: tuple[Array, ...]
    sample: Array


class Coefficients(NamedTuple):
    """A tile in its bases.

    Attributes:
        values: (groups, components, block height, block width, rows and columns of blocks).
        largest: (components,) the size of the largest value of each component across planes.
    """

    values: Array
    largest: Array


def learn_transform(pixels: Array, step: float) -> Transform:
    """The transform that promises the fewest bits for (images, height, width, channels) pixels.

    Mixing unrelated images only spreads their detail, so mixing each one's channels competes.
    """
    images, height, width, channels = pixels.shape
    blocks = _blocks(pixels, min(LARGE_BLOCK, height), min(LARGE_BLOCK, width))
    count = max(SAMPLE_VALUES // blocks[..., 0].size, SAMPLE_BLOCKS)
    levels = np.rint(blocks.mean(axis=(1, 2, 3), dtype=_precision(pixels), keepdims=True))
    sample = np.subtract(_scattered(blocks, count), levels, order="C")
    sample /= step
    weight = blocks.shape[3] / sample.shape[3]
    candidates = [_candidate(sample, group, weight) for group in {channels, images * channels}]
    best = min(candidates, key=lambda candidate: candidate.bits)
    if min(height, width) >= LARGE_BLOCK:
        smaller = _candidate(_quartered(sample), len(best.bases[0]), weight)
        best = smaller if smaller.bits < best.bits else best
    coefficients = _scattered(best.steps.ravel(), SAMPLE_COEFFICIENTS) * step
    return Transform(levels.astype(np.int32).ravel(), best.bases, coefficients)


def coefficients_of(pixels: Array, transform: Transform) -> Coefficients:
    (group, rows, columns), dtype = map(len, transform.bases), _precision(pixels)
    inverses, levels = _inverses(transform.bases, dtype), transform.levels.astype(dtype)
    grid = (-(-pixels.shape[1] // rows), -(-pixels.shape[2] // columns))
    values = np.empty((len(levels) // group, group, rows, columns, *grid), dtype)

    def analyse(strip: slice) -> Array:
        blocks = _blocks(pixels[:, strip.start * rows : strip.stop * rows], rows, columns)
        found = _analysed(np.subtract(blocks, levels[:, None, None, None], order="C"), inverses)
        values[..., strip, :] = found.reshape(*values.shape[:4], -1, grid[1])
        return np.abs(found).reshape(len(values), group, -1).max(axis=(0, 2))

    return Coefficients(values, np.max(_each_strip(analyse, pixels, rows), axis=0))


def quantised(coefficients: Coefficients, transform: Transform, step: float) -> Code:
    """The tile in whole steps, without the components across planes that come to nothing."""
    values, used = (
        coefficients.values,
        np.flatnonzero(coefficients.largest >= (1 - ROUNDING) * step),
    )
    runs = values.reshape(*values.shape[:2], -1)
    whole = np.empty((len(runs), len(used), runs.shape[2]), np.int32)

    def fill(part: slice) -> None:
        whole[..., part] = whole_steps(runs[:, used, part] / step)

    map_blocks(fill, runs.shape[2], CORE_CACHE_VALUES // max(whole[..., 0].size, 1))
    across, down, along = transform.bases
    if not len(used):  # Axes that nothing uses are stored in their shortest form.
        down, along = (np.eye(len(basis), dtype=np.int32) for basis in (down, along))
    bases = (across[:, used], down, along)
    return Code(transform.levels, bases, whole.reshape(-1, *values.shape[2:]))


def whole_steps(steps: Array) -> Array:
    moved = np.copysign(ROUNDING, steps)
    moved += steps
    return np.trunc(moved, out=moved)


def restore(code: Code, step: float, pixels: Array) -> None:
    """Fill (images, height, width, channels) pixels with what a tile's code stands for."""
    images, _, width, channels = pixels.shape
    across, down, along = map(_unit_columns, code.bases)
    (group, components), (kept, rows, columns, *_) = across.shape, code.coefficients.shape
    groups, peak = images * channels // group, np.iinfo(pixels.dtype).max
    # The levels join as one more component, whose plane is all ones. The half rounds.
    mixing = np.empty((groups, group, components + 1))
    mixing[..., :-1], mixing[..., -1] = across * step, code.levels.reshape(groups, group) + 0.5

    def synthesise(strip: slice) -> None:
        values = code.coefficients[..., strip, :].astype(float)
        count = math.prod(values.shape[3:])
        values = down @ values.reshape(kept, rows, columns * count)
        planes = np.empty((groups, components + 1, rows, count, columns))
        values = values.reshape(groups, components, rows, columns, count)
        np.matmul(values.mT, along.T, out=planes[:, :-1])
        planes[:, -1] = 1
        mixed = mixing @ planes.reshape(groups, components + 1, -1)
        whole = mixed.clip(0, peak, out=mixed).astype(pixels.dtype)
        # These lie by row within a block first, and by row of blocks second.
        whole = whole.reshape(images, channels, rows, strip.stop - strip.start, -1).swapaxes(2, 3)
        target = pixels[:, strip.start * rows : strip.stop * rows]
        lines = whole.reshape(images, channels, -1, whole.shape[4])[..., : target.shape[1], :width]
        for channel in range(channels):
            target[..., channel] = lines[:, channel]

    _each_strip(synthesise, pixels, rows)


class _Candidate(NamedTuple):
    bits: float
    bases: tuple[Array, ...]
    steps: Array


def _candidate(sample: Array, group: int, weight: float) -> _Candidate:
    """The bases of blocks that count in steps, each of which stands for `weight` blocks."""
    _, height, width, count = sample.shape
    views = [(group, height * width * count), (height, width * count), (width, count)]
    bases = tuple(_basis(sample.reshape(-1, *view), weight) for view in views)
    steps = _analysed(sample, _inverses(bases, sample.dtype))
    sizes = np.abs(steps).reshape(-1, group, steps[0].size)
    used = (bases[0][:, sizes.max(axis=(0, 2)) >= 1 - ROUNDING], *bases[1:])
    entries = np.abs(np.concatenate(used, axis=None))
    return _Candidate(weight * _bits(sizes.ravel()) + _bits(entries), bases, steps)


def _bits(sizes: Array) -> float:
    """Roughly what steps of these sizes cost: a place, a sign and the size of each that counts."""
    whole = np.floor(sizes + ROUNDING)
    return float(4.5 * np.count_nonzero(whole > 0) + 1.5 * np.log2(whole.clip(min=1)).sum())


def _basis(vectors: Array, weight: float) -> Array:
    """The principal axes of (batches, size, count) column vectors, as columns of integers.

    The more an axis carries, the longer it is, and so the finer its direction. The least length
    keeps the rounded axes close to orthogonal.
    """
    size = vectors.shape[1]
    if size == 1:
        return np.ones((1, 1), np.int32)
    scatter = (vectors @ vectors.transpose(0, 2, 1)).sum(axis=0, dtype=float) * weight
    energies, axes = eigenpairs(scatter, size)
    lengths = (np.sqrt(np.abs(energies)) / 4).clip(6 * math.sqrt(size), 2**24)
    return np.rint(axes.T * lengths).astype(np.int32)


def _inverses(bases: tuple[Array, ...], dtype: np.dtype[Any]) -> list[Array]:
    # Rounding has left the bases not quite orthogonal: the inverse is exact, the transpose not.
    return [np.linalg.inv(_unit_columns(basis)).astype(dtype) for basis in bases]


def _analysed(blocks: Array, inverses: list[Array]) -> Array:
    across, down, along = inverses
    values = blocks.reshape(-1, len(across), blocks[0].size)
    # NumPy's product is slow with a single term.
    values = across @ values if len(across) > 1 else across * values
    values = down @ values.reshape(len(blocks), len(down), -1)
    return along @ values.reshape(blocks.shape)


def _unit_columns(basis: Array) -> Array:
    # One layout for encoder and decoder, so that their sums round alike.
    columns = np.array(basis, float, order="C")
    return columns / np.sqrt(np.square(columns).sum(axis=0))


def _precision(pixels: Array) -> np.dtype[Any]:
    """The encoder's arithmetic, whose rounding lies far below one level."""
    return FLOAT32 if pixels.itemsize == 1 else FLOAT64


def _each_strip(work: Callable[[slice], R], pixels: Array, rows: int) -> list[R]:
    """`work` on a few rows of blocks at a time, which stay in a core's own cache."""
    size = rows * pixels[:, 0].size

    def run(share: slice) -> list[R]:
        return list(map(work, slices(share.start, share.stop, max(CORE_CACHE_VALUES // size, 1))))

    return [each for share in map_ranges(run, -(-pixels.shape[1] // rows), size) for each in share]


def _blocks(pixels: Array, rows: int, columns: int) -> Array:
    """The blocks of each plane, whose edges are repeated to fill them."""
    images, height, width, channels = pixels.shape
    if height % rows or width % columns:
        pixels = np.pad(
            pixels, [(0, 0), (0, -height % rows), (0, -width % columns), (0, 0)], "edge"
        )
    cut = pixels.reshape(images, pixels.shape[1] // rows, rows, -1, columns, channels)
    return cut.transpose(0, 5, 2, 4, 1, 3).reshape(images * channels, rows, columns, -1)


def _scattered(items: Array, count: int) -> Array:
    """At most so many along the last axis: one from each even stretch, in no regular pattern."""
    if items.shape[-1] <= count:
        return items
    stretches = np.arange(count, dtype=float)
    turns = stretches * GOLDEN_RATIO
    places = (stretches + turns - np.floor(turns)) * (items.shape[-1] / count)
    return items.take(places.astype(int), axis=-1)


def _quartered(blocks: Array) -> Array:
    halves = blocks.reshape(len(blocks), 2, SMALL_BLOCK, 2, SMALL_BLOCK, -1)
    return halves.transpose(0, 2, 4, 1, 3, 5).reshape(len(blocks), SMALL_BLOCK, SMALL_BLOCK, -1)
