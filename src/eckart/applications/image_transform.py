"""The Karhunen-Loève transform of one tile: across its planes, down its blocks and along them.

A plane is one channel of one image. Blocks have the shape (planes, height, width, blocks).
"""

import math
from typing import NamedTuple

import numpy as np

from eckart.files.images_packed import Code
from eckart.numerics.algebra import eigenpairs
from eckart.numerics.arrays import Array
from eckart.numerics.threads import map_blocks

LARGE_BLOCK, SMALL_BLOCK = 16, 8
# Bases are learnt from about this many values, and from at least this many large blocks.
SAMPLE_VALUES, SAMPLE_BLOCKS = 2**18, 48
# Rounding towards zero a little saves more bits than it adds error.
ROUNDING = 0.36
CACHED_VALUES = 2**17


class Transform(NamedTuple):
    """A tile's levels and bases, as in `Code`, and the coefficients of a sample of its blocks."""

    levels: Array
    bases: tuple[Array, ...]
    sample: Array


def learn_transform(pixels: Array, step: float) -> Transform:
    """The transform that promises the fewest bits for (images, height, width, channels) pixels.

    Mixing unrelated images only spreads their detail, so mixing each one's channels competes.
    """
    images, height, width, channels = pixels.shape
    planes = _planes(pixels)
    levels = np.rint(planes.mean(axis=(2, 3))).astype(np.int32).ravel()
    blocks = _blocks(planes, min(LARGE_BLOCK, height), min(LARGE_BLOCK, width))
    count = max(SAMPLE_VALUES // blocks[..., 0].size, SAMPLE_BLOCKS)
    chosen = np.sort(np.random.default_rng(0).permutation(blocks.shape[3])[:count])
    sample = (blocks.take(chosen, axis=3) - levels[:, None, None, None]) / step
    weight = blocks.shape[3] / len(chosen)
    offers = [_offer(sample, group, weight) for group in {channels, images * channels}]
    best = min(offers, key=lambda offer: offer.bits)
    if min(height, width) >= LARGE_BLOCK:
        smaller = _offer(_quartered(sample), len(best.bases[0]), weight)
        best = smaller if smaller.bits < best.bits else best
    return Transform(levels, best.bases, best.sample * step)


def coefficients_of(pixels: Array, transform: Transform) -> Array:
    """(groups, planes of a group, block height, block width, rows of blocks, columns of blocks)."""
    across, down, along = transform.bases
    blocks = _blocks(_planes(pixels), len(down), len(along))
    centred = blocks - transform.levels.astype(float)[:, None, None, None]
    grid = (-(-pixels.shape[1] // len(down)), -(-pixels.shape[2] // len(along)))
    return _analysed(centred, transform.bases).reshape(-1, len(across), *blocks.shape[1:3], *grid)


def quantised(coefficients: Array, transform: Transform, step: float) -> Code:
    """The tile in whole steps, without the components across planes that come to nothing."""
    others = (0, 2, 3, 4, 5)
    largest = np.maximum(coefficients.max(axis=others), -coefficients.min(axis=others))
    used = np.flatnonzero(largest >= (1 - ROUNDING) * step)
    whole = whole_steps(coefficients.take(used, axis=1) / step)
    across, down, along = transform.bases
    bases = (across[:, used], down, along)
    return Code(transform.levels, bases, whole.reshape(-1, *whole.shape[2:]))


def whole_steps(steps: Array) -> Array:
    return (steps + np.copysign(ROUNDING, steps)).astype(np.int32)


def restore(code: Code, step: float, pixels: Array) -> None:
    """Fill (images, height, width, channels) pixels with what a tile's code stands for."""
    images, height, width, channels = pixels.shape
    across, down, along = map(_unit_columns, code.bases)
    kept, rows, columns, *grid = code.coefficients.shape
    groups, count = images * channels // len(across), math.prod(grid)
    values = (along * step) @ code.coefficients.reshape(kept, rows, columns, count).astype(float)
    values = down @ values.reshape(kept, rows, columns * count)
    values = values.reshape(groups, across.shape[1], rows * columns * count)
    whole = np.empty((groups, len(across), values.shape[2]), pixels.dtype)

    def mix(part: slice) -> None:
        mixed = across @ values[..., part]
        mixed += code.levels.reshape(groups, -1, 1) + 0.5
        whole[..., part] = mixed.clip(0, np.iinfo(pixels.dtype).max, out=mixed)

    map_blocks(mix, values.shape[2], CACHED_VALUES // (images * channels))
    planes = whole.reshape(images, channels, rows, columns, *grid).transpose(0, 1, 4, 2, 5, 3)
    planes = planes.reshape(images, channels, grid[0] * rows, grid[1] * columns)
    _planes(pixels)[...] = planes[..., :height, :width]


class _Offer(NamedTuple):
    bits: float
    bases: tuple[Array, ...]
    sample: Array


def _offer(sample: Array, group: int, weight: float) -> _Offer:
    """The bases of blocks that count in steps, each of which stands for `weight` blocks."""
    _, height, width, count = sample.shape
    views = [(group, height * width * count), (height, width * count), (width, count)]
    bases = tuple(_basis(sample.reshape(-1, *view), weight) for view in views)
    steps = _analysed(sample, bases)
    sizes = np.abs(whole_steps(steps)).reshape(-1, group, steps[0].size)
    used = (bases[0][:, sizes.any(axis=(0, 2))], *bases[1:])
    bits = weight * _bits(sizes) + sum(_bits(np.abs(basis)) for basis in used)
    return _Offer(bits, bases, np.random.default_rng(0).choice(steps.ravel(), 2**14))


def _bits(sizes: Array) -> float:
    """Roughly what integers of these sizes cost: a place, a sign and the size of each nonzero."""
    nonzero = sizes[sizes > 0]
    return float(4.5 * len(nonzero) + 1.5 * np.log2(nonzero, dtype=np.float32).sum())


def _basis(vectors: Array, weight: float) -> Array:
    """The principal axes of (batches, size, count) column vectors, as columns of integers.

    The more an axis carries, the longer it is, and so the finer its direction. The least length
    keeps the rounded axes close to orthogonal.
    """
    size = vectors.shape[1]
    scatter = (vectors @ vectors.transpose(0, 2, 1)).sum(axis=0) * weight
    energies, axes = eigenpairs(scatter, size)
    lengths = np.clip(np.sqrt(np.abs(energies)) / 4, 6 * math.sqrt(size), 2**24)
    return np.rint(axes.T * lengths).astype(np.int32)


def _analysed(blocks: Array, bases: tuple[Array, ...]) -> Array:
    # Rounding has left the bases not quite orthogonal: the inverse is exact, the transpose not.
    across, down, along = (np.linalg.inv(_unit_columns(basis)) for basis in bases)
    values = across @ blocks.reshape(-1, len(across), blocks[0].size)
    values = down @ values.reshape(len(blocks), len(down), -1)
    return along @ values.reshape(blocks.shape)


def _unit_columns(basis: Array) -> Array:
    # One layout for encoder and decoder, so that their sums round alike.
    columns = np.array(basis, float, order="C")
    return columns / np.linalg.norm(columns, axis=0)


def _planes(pixels: Array) -> Array:
    return pixels.transpose(0, 3, 1, 2)


def _blocks(planes: Array, rows: int, columns: int) -> Array:
    """Blocks of (images, channels, height, width) planes, whose edges are repeated to fill them."""
    height, width = planes.shape[2:]
    padded = np.pad(planes, [(0, 0), (0, 0), (0, -height % rows), (0, -width % columns)], "edge")
    cut = padded.reshape(-1, padded.shape[2] // rows, rows, padded.shape[3] // columns, columns)
    return np.ascontiguousarray(cut.transpose(0, 2, 4, 1, 3)).reshape(len(cut), rows, columns, -1)


def _quartered(blocks: Array) -> Array:
    halves = blocks.reshape(len(blocks), 2, SMALL_BLOCK, 2, SMALL_BLOCK, -1)
    return halves.transpose(0, 2, 4, 1, 3, 5).reshape(len(blocks), SMALL_BLOCK, SMALL_BLOCK, -1)
