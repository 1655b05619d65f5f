"""From pictures of every kind to rows of grey levels, all of one size."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import multimode
from typing import Any, NamedTuple

import numpy as np

from eckart.applications.compression.shapes import is_lone_shape, is_pillow
from eckart.arrays import Array
from eckart.device_arrays import fetched

# Pictures from files and lists are shrunk to this many pixels, far more than a face needs.
MOST_PIXELS = 2**16
LUMA = np.array([0.299, 0.587, 0.114], np.float32)
WHITE = 255.0
# Levels that are meant to lie from 0 to 1 stray this far outside, after resampling or with noise.
OVERSHOOT = 0.25
# A gallery with no level larger than the first has 1 as white; a picture with one over the second
# cannot have. Between them, a picture is taken to be on its gallery's scale.
DIM, BRIGHT = 8, 32


class PictureRows(NamedTuple):
    """Pictures as the rows of a table.

    Attributes:
        values: (n, height x width) grey levels.
        shape: (height, width).
        white: the level of white.
    """

    values: Array
    shape: tuple[int, int]
    white: float


def is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def is_one_picture(images: Any) -> bool:
    return is_path(images) or is_pillow(images) or is_lone_shape(getattr(images, "shape", ()))


def gallery_rows(images: Any) -> PictureRows:
    """An array keeps its size and its scale. Other pictures take their most common size."""
    if _is_numeric_array(images):
        stack = _stack(images)
        white = _peak(stack) or (1.0 if stack.max(initial=0) <= DIM else WHITE)
        return PictureRows(_stack_rows(stack, stack.shape[1:3], white), stack.shape[1:3], white)
    return _in_common_size([_grey_of(image, WHITE, MOST_PIXELS) for image in images])


def folder_rows(folder: Any) -> tuple[PictureRows, list[str]]:
    """The pictures in each subfolder, and the subfolder's name for each. Others are named."""
    from eckart.files.pictures.reading import entries_of, files_in, report_skipped

    greys, labels = [], []
    for entry in entries_of(folder):
        if not entry.is_dir():
            report_skipped(entry, "it is in no person's folder")
            continue
        own = list(_readable(files_in(entry)))
        if not own:
            report_skipped(entry, "it holds no picture")
        greys += own
        labels += [entry.name] * len(own)
    if not greys:
        raise ValueError(
            f"{folder} has no subfolder with a picture: put each person's pictures in a "
            "subfolder with that person's name"
        )
    return _in_common_size(greys), labels


def matching_rows(images: Any, shape: tuple[int, int], white: float) -> Array:
    """(n, height x width): several pictures at a gallery's size and scale."""
    if _is_numeric_array(images):
        return _stack_rows(_stack(images), shape, white)
    most = max(MOST_PIXELS, shape[0] * shape[1])
    rows = [_resized(_grey_of(image, white, most), shape).ravel() for image in images]
    return np.array(rows).reshape(-1, shape[0] * shape[1])


def _readable(paths: Sequence[Path]) -> Iterator[Array]:
    """The grey levels of the files that are pictures. The others are named."""
    from eckart.files.pictures.reading import PictureError, read_each

    for found in read_each(lambda path: _grey_of(path, WHITE, MOST_PIXELS), paths):
        if isinstance(found, PictureError):
            found.report_skipped()
        else:
            yield found


def _grey_of(image: Any, white: float, most_pixels: int) -> Array:
    """(height, width) grey levels of a path, one of Pillow's images or an array."""
    from eckart.files.pictures.reading import fitted_size, pixels_of, read_reduced

    if is_path(image):
        image = read_reduced(image, most_pixels)
    elif is_pillow(image):
        image = pixels_of(image, most_pixels)
    stack = _stack(np.asarray(fetched(image))[None])
    grey = _grey(stack[0], _white_of(stack, white), white)
    return _resized(grey, fitted_size(grey.shape, most_pixels))


def _is_numeric_array(images: Any) -> bool:
    return hasattr(images, "shape") and np.asarray(images).dtype.kind in "buif"


def _stack(images: Any) -> Array:
    stack = np.asarray(images)
    shaped = stack.ndim == 3 or (stack.ndim == 4 and 0 < stack.shape[3] <= 4)
    if not shaped or 0 in stack.shape[1:] or stack.dtype.kind not in "buif":
        raise ValueError(
            f"pictures cannot be {stack.dtype} of the shape {stack.shape}: give numbers in the "
            "shape (n, height, width), or with a last axis of up to 4 channels"
        )
    if stack.dtype.kind == "f" and not (finite := np.isfinite(stack)).all():
        place = np.unravel_index(finite.argmin(), stack.shape)[0]
        which = f"picture {place + 1}" if len(stack) > 1 else "a picture"
        raise ValueError(f"{which} has a pixel that is NaN or infinite: fill it in")
    return stack


def _white_of(stack: Array, gallery_white: float) -> float:
    """The type's peak. Other types are on the gallery's scale, unless their levels deny it."""
    if peak := _peak(stack):
        return peak
    if gallery_white == 1:
        return WHITE if stack.max(initial=0) > BRIGHT else 1.0
    unit = stack.min(initial=0) >= -OVERSHOOT and stack.max(initial=0) <= 1 + OVERSHOOT
    return 1.0 if unit else gallery_white


def _peak(stack: Array) -> float | None:
    has_peak = stack.dtype.kind == "u" and stack.itemsize <= 2
    return float(np.iinfo(stack.dtype).max) if has_peak else None


def _stack_rows(stack: Array, shape: tuple[int, int], white: float) -> Array:
    own = _white_of(stack, white)
    if stack.shape[1:] != shape or own != white:
        stack = np.array([_resized(_grey(picture, own, white), shape) for picture in stack])
    return stack.reshape(-1, shape[0] * shape[1])


def _grey(picture: Array, own_white: float, white: float) -> Array:
    """Luma, on a scale up to `white`. What is transparent is seen against white."""
    channels = picture.reshape(*picture.shape[:2], -1)
    weights = LUMA if channels.shape[2] >= 3 else np.ones(1, np.float32)
    grey = sum(channels[..., i].astype(np.float32) * w for i, w in enumerate(weights))
    if channels.shape[2] in (2, 4):
        grey = own_white + (grey - own_white) * (channels[..., -1] / np.float32(own_white))
    return np.asarray(grey * (white / own_white), np.float32)


def _resized(grey: Array, shape: tuple[int, int]) -> Array:
    if grey.shape == shape:
        return grey
    from PIL import Image

    return np.asarray(Image.fromarray(grey).resize(shape[::-1], Image.Resampling.BICUBIC))


def _in_common_size(greys: Sequence[Array]) -> PictureRows:
    if not greys:
        raise ValueError("there are no pictures: give at least two")
    tied = sorted(multimode(grey.shape for grey in greys), key=np.prod)
    shape = tied[len(tied) // 2]
    return PictureRows(np.array([_resized(grey, shape).ravel() for grey in greys]), shape, WHITE)
