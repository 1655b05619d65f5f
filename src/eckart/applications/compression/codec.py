"""Image compression by the Karhunen-Loève transform."""

import math
from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any, TypeVar

import numpy as np

from eckart.applications.compression import container, transform
from eckart.applications.compression.container import MOST_CHANNELS, Code, ImageStack, Index
from eckart.applications.compression.quantiser import COARSEST, decibels, find_step
from eckart.applications.compression.shapes import is_lone_shape, is_pillow
from eckart.arrays import CORE_CACHE_VALUES, Array, slices
from eckart.device_arrays import fetched
from eckart.messages import argument
from eckart.system.memory import require_memory
from eckart.system.threads import map_ranges, map_threads

T = TypeVar("T")
R = TypeVar("R")

DEFAULT_PSNR = 40.0
# With k, quantising may add this share to the error of the rank, and this many squared levels.
ADDED_SHARE, ADDED_LEVELS = 0.05, 0.4
# A step of this many levels nearly always leaves every pixel as it was.
EXACT_STEP = 0.28
# Up to this many samples, coefficients are kept between trials; beyond, they are found again.
KEPT_SAMPLES = 2**25
TILES_AT_ONCE = 4
# The most work that goes into landing a PSNR that jumps.
SPARE_TRIALS, SPARE_SAMPLES = 200, 2**25


def compress(images: Any, k: int | float | None = None, *, psnr: float | None = None) -> bytes:
    """Images as the bytes of a file, which `decompress` reads.

    Args:
        images: uint8 or uint16 pixels. A stack (n, height, width[, channels]); one image,
            (height, width) or (height, width, 3 or 4); or a list of images of any sizes.
        k: keep the mean and this many components, or this share of the variance: of the images
            or, for an image that is alone in its size, of its blocks of 8 x 8 pixels.
        psnr: instead of k, the least PSNR in dB, pooled over all the images, against the peak of
            their type. `math.inf` keeps every pixel exactly. It is 40 by default, and 6 more for
            each high bit that uint16 pixels leave unused.

    Examples:
        >>> scene = np.random.default_rng(0).uniform(0, 255, (64, 64))
        >>> images = (scene * np.linspace(0.5, 1, 20)[:, None, None]).astype(np.uint8)
        >>> len(eckart.compress(images, psnr=40)) < images.nbytes / 10
        True
    """
    if isinstance(images, list | tuple):
        return pack([_pixels(image) for image in images], k, psnr)
    pixels = _pixels(images)
    if pixels.ndim not in (2, 3, 4):
        raise ValueError(
            f"the images have the shape {pixels.shape}: give an array (n, height, width) or "
            "(n, height, width, channels), one image, or a list of images"
        )
    lone = is_lone_shape(pixels.shape)
    return pack([pixels] if lone else list(pixels), k, psnr, lone=lone)


def decompress(packed: bytes) -> Any:
    """What `compress` was given, in its shape and type: an array, or a list if sizes differ.

    Args:
        packed: the bytes. If they are damaged, cut short or of a newer format: a ValueError.

    Examples:
        >>> image = np.arange(256, dtype=np.uint8).reshape(16, 16)
        >>> packed = eckart.compress(image, psnr=np.inf)
        >>> np.array_equal(eckart.decompress(packed), image)
        True
    """
    if not isinstance(packed, bytes | bytearray | memoryview):
        raise ValueError("decompress takes bytes: for a file, pass Path(name).read_bytes()")
    try:
        index, stacks = _unpacked(bytes(packed))
    except ValueError as error:
        raise ValueError(f"cannot decompress the data: {error}") from None
    if len(stacks) > 1:
        return _in_order(index, stacks)
    return stacks[0][0] if index.lone else stacks[0]


def pack(
    images: Sequence[Array],
    k: int | float | None,
    psnr: float | None,
    names: Sequence[str] | None = None,
    lone: bool = False,
) -> bytes:
    """`compress` for a list of images, with their names if they have any."""
    if k is not None and psnr is not None:
        raise ValueError(
            f"{argument('k')} and {argument('psnr')} both set the quality: give only one of them"
        )
    if psnr is not None and not (isinstance(psnr, Real) and psnr > 0):
        raise ValueError(
            f"{argument('psnr')} cannot be {psnr!r}: give a number of decibels, such as 40"
        )
    index = Index(_stacks_of(images), COARSEST, names, lone)
    size = (2 if k is None else 12) * sum(image.nbytes for image in images)
    require_memory(size, "compressing these images", "compress fewer at a time")
    stacks = [_gathered(images, stack) for stack in index.stacks]
    wanted = _default_psnr(stacks) if psnr is None else float(psnr)
    if k is not None:
        stacks, wanted = _truncated(index, stacks, k)
    places = [
        (pixels[place], stack.peak)
        for stack, pixels in zip(index.stacks, stacks, strict=True)
        for place in stack.tiles()
    ]
    keep = index.samples <= KEPT_SAMPLES
    tiles = _each(lambda place: _Tile(*place, 10 ** (-wanted / 20), keep), places)
    step = _step_for(tiles, wanted)
    coded = _each(lambda tile: container.tile_bytes(tile.code(step)), tiles)
    return container.file_bytes(index._replace(step=step), coded)


def unpack(packed: bytes) -> tuple[list[Array], Sequence[str] | None]:
    """The images that `pack` was given, and their names."""
    index, stacks = _unpacked(packed)
    return _in_order(index, stacks), index.names


def reached_psnr(originals: Sequence[Array], copies: Sequence[Array]) -> tuple[float, list[float]]:
    """The PSNR in dB over all the samples, each against the peak of its type; and each image's."""
    squares, sizes = list(map(_squared_error, originals, copies)), [each.size for each in originals]
    own = [decibels(total / size) for total, size in zip(squares, sizes, strict=True)]
    return decibels(sum(squares) / sum(sizes)), own


class _Tile:
    """A part of a stack, with the transform that suits an error of `rms` times the peak."""

    def __init__(self, pixels: Array, peak: int, rms: float, keep: bool) -> None:
        self.pixels, self.peak = pixels, peak
        self.transform = transform.learn_transform(pixels, max(4.5 * rms * peak, EXACT_STEP))
        self.kept = transform.coefficients_of(pixels, self.transform) if keep else None

    def code(self, step: float) -> Code:
        coefficients = self.kept
        if coefficients is None:
            coefficients = transform.coefficients_of(self.pixels, self.transform)
        return transform.quantised(coefficients, self.transform, step * self.peak)

    def error(self, step: float) -> float:
        """The squared error of the very pixels that the decoder will give."""
        restored = np.empty(self.pixels.shape, self.pixels.dtype)
        transform.restore(self.code(step), step * self.peak, restored)
        return _squared_error(self.pixels, restored)


def _default_psnr(stacks: Sequence[Array]) -> float:
    """The default counts against the bits in use: 12-bit pictures come as uint16 too."""
    spare = [16 - max(int(each.max()).bit_length(), 8) for each in stacks if each.itemsize == 2]
    return DEFAULT_PSNR + 20 * math.log10(2) * max(spare, default=0)


def _step_for(tiles: Sequence[_Tile], wanted: float) -> float:
    """One step for every coefficient, which spends the bits where they remove the most error."""
    samples, peak = sum(tile.pixels.size for tile in tiles), max(tile.peak for tile in tiles)

    def psnr_at(step: float) -> float:
        return decibels(sum(_each(lambda tile: tile.error(step), tiles)) / samples)

    if wanted <= decibels(1 / (samples * peak**2)):
        guess = _first_guess(tiles, wanted, peak)
        return find_step(psnr_at, wanted, guess, min(SPARE_SAMPLES // samples, SPARE_TRIALS))
    step = EXACT_STEP / peak
    while psnr_at(step) < math.inf:
        step *= 0.8
    return step


def _first_guess(tiles: Sequence[_Tile], wanted: float, peak: int) -> float:
    """The step at which a sample of the coefficients has the wanted error."""
    sample = np.concatenate([tile.transform.sample[:: len(tiles)] / tile.peak for tile in tiles])

    def foretold(step: float) -> float:
        steps = sample / step
        steps -= transform.whole_steps(steps)
        squares = float(steps @ steps) / len(steps) * (step * peak) ** 2
        # Rounding to whole levels adds to a large error, and removes most of a small one.
        rounded = squares + 1 / 12 if squares > 0.25 else math.erfc((8 * squares + 1e-9) ** -0.5)
        return decibels(rounded / peak**2)

    return find_step(foretold, wanted, max(4.5 * 10 ** (-wanted / 20), 0.8 / peak), 0)


def _truncated(index: Index, stacks: list[Array], k: int | float) -> tuple[list[Array], float]:
    """The stacks at rank k, and the PSNR at which to store those."""
    from eckart.applications.compression.ranks import of_rank

    ranked = [of_rank(pixels, k) for pixels in stacks]
    lost = sum(map(_squared_error, stacks, ranked)) / index.samples
    level = 1 / min(stack.peak for stack in index.stacks)
    return ranked, decibels(ADDED_SHARE * lost + ADDED_LEVELS * level**2)


def _unpacked(packed: bytes) -> tuple[Index, list[Array]]:
    index, coded = container.parse_file(packed)
    size = sum(math.prod(stack.full_shape) * stack.bits // 8 for stack in index.stacks)
    require_memory(size, "unpacking these images", "use a machine with more")
    stacks, jobs = [], []
    for stack, tiles in zip(index.stacks, coded, strict=True):
        pixels = np.empty(stack.full_shape, stack.dtype)
        stacks.append(pixels.reshape(-1, *stack.shape))
        places = zip(tiles, stack.tiles(), strict=True)
        jobs += [(data, index.step * stack.peak, pixels[place]) for data, place in places]
    with container.reading_damage():
        _each(lambda job: _decode_tile(*job), jobs)
    return index, stacks


def _decode_tile(data: bytes, step: float, pixels: Array) -> None:
    images, height, width, channels = pixels.shape
    code = container.parse_tile(data, images * channels, height, width)
    transform.restore(code, step, pixels)


def _pixels(image: Any) -> Array:
    if not is_pillow(image):
        return np.asarray(fetched(image))
    from eckart.files.pictures.reading import pixels_of

    return pixels_of(image, image.width * image.height)


def _stacks_of(images: Sequence[Array]) -> list[ImageStack]:
    """The images by shape and depth."""
    if not images:
        raise ValueError("there are no images: give at least one")
    members: dict[tuple[tuple[int, ...], int], list[int]] = {}
    for place, image in enumerate(images):
        if image.dtype.kind != "u" or image.itemsize > 2:
            raise ValueError(
                f"image {place + 1} has the type {image.dtype}, whose peak is unknown: scale it "
                "to 0..255 or 0..65535, round it, and convert it to uint8 or uint16"
            )
        if image.ndim not in (2, 3) or not image.size or image[0, 0].size > MOST_CHANNELS:
            raise ValueError(
                f"image {place + 1} has the shape {image.shape}: give (height, width) or "
                f"(height, width, channels), not empty and with at most {MOST_CHANNELS} channels"
            )
        members.setdefault((image.shape, 8 * image.itemsize), []).append(place)
    return [ImageStack(places, *kind) for kind, places in members.items()]


def _gathered(images: Sequence[Array], stack: ImageStack) -> Array:
    pixels = np.array([images[place] for place in stack.members], stack.dtype)
    return pixels.reshape(stack.full_shape)


def _in_order(index: Index, stacks: Sequence[Array]) -> list[Array]:
    images: dict[int, Array] = {}
    for stack, pixels in zip(index.stacks, stacks, strict=True):
        images.update(zip(stack.members, pixels, strict=True))
    return [images[place] for place in range(len(images))]


def _squared_error(original: Array, copy: Array) -> float:
    """The sum of the squared differences, as shares of the peak."""
    first, second = original.ravel(), copy.ravel()

    def squares(share: slice) -> float:
        total = 0.0
        for part in slices(share.start, share.stop, CORE_CACHE_VALUES):
            errors = np.subtract(first[part], second[part], dtype=np.int32).astype(float)
            total += float(errors @ errors)
        return total

    return sum(map_ranges(squares, len(first), 1)) / np.iinfo(original.dtype).max ** 2


def _each(work: Callable[[T], R], tiles: Sequence[T]) -> list[R]:
    """`work` on each tile, a few at a time, so that memory does not grow with the cores."""
    batches = slices(0, len(tiles), TILES_AT_ONCE)
    return [result for batch in batches for result in map_threads(work, tiles[batch])]
