"""Picture files to arrays: upright, as uint8 or uint16, grey or RGB, with or without alpha."""

import logging
import math
import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from eckart.arrays import Array
from eckart.files.atomic import PathLike
from eckart.files.stored import natural_order
from eckart.system.extras import require
from eckart.system.threads import map_threads

MOST_PIXELS = 120_000_000
# Pillow tells the true depth of these, so that none loses bits unnoticed.
EXACT_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "PPM", "TIFF", "WEBP")
READ_FORMATS = (*EXACT_FORMATS, "JPEG2000", *(["AVIF"] if find_spec("PIL.AvifImagePlugin") else []))
# Smaller files spend their time in Python, where threads only hinder each other.
THREADED_BYTES = 50_000
# Folders of copies and thumbnails that other programs leave, beside those that start with a dot.
HIDDEN = ("__MACOSX", "@eaDir")
# A TIFF's sample format, which Pillow passes over at 8 bits.
_SIGNED = 2


class PictureError(ValueError):
    """A file that cannot be used as a picture."""

    def __init__(self, path: PathLike, reason: str, cure: str) -> None:
        super().__init__(f"{path}: {reason}: {cure}")
        self.path, self.reason = path, reason

    def report_skipped(self) -> None:
        report_skipped(self.path, self.reason)


class StrayFileError(PictureError):
    """A file that is no picture by its name either."""


def report_skipped(path: PathLike, reason: str) -> None:
    logging.getLogger("eckart").warning("skipped %s: %s", path, reason)


def files_in(folder: PathLike) -> list[Path]:
    """The files at any depth, 2.png before 10.png. Hidden folders are named and left out."""
    found = []
    for entry in entries_of(folder):
        if not entry.is_dir():
            found.append(entry)
        elif entry.is_symlink():
            report_skipped(entry, "it is a link to a folder")
        else:
            found += files_in(entry)
    return found


def entries_of(folder: PathLike) -> Iterator[Path]:
    """A folder's own files and folders, in the same order and without hidden folders."""
    for entry in sorted(Path(folder).iterdir(), key=natural_order):
        if entry.is_dir() and (entry.name.startswith(".") or entry.name in HIDDEN):
            report_skipped(entry, "it is a hidden folder")
        elif entry.is_dir() or entry.is_file():
            yield entry
        else:
            report_skipped(entry, "it is not a file")


def read_each(
    read: Callable[[PathLike], Array], paths: Sequence[PathLike]
) -> list[Array | PictureError]:
    """What `read` makes of each file, or why it cannot. Large ones are decoded at once."""

    def attempt(path: PathLike) -> Array | PictureError:
        try:
            return read(path)
        except PictureError as error:
            return error
        except PermissionError:
            return PictureError(path, "it may not be read", "change its permissions")

    if sum(map(os.path.getsize, paths)) <= THREADED_BYTES * len(paths):
        return list(map(attempt, paths))
    # The threads share one list of filters, which only an outer guard restores for certain.
    with warnings.catch_warnings(action="ignore"):
        return map_threads(attempt, paths)


def read_exactly(path: PathLike) -> Array:
    """Every pixel of a file at its full depth. What cannot be read whole is refused."""
    with _opened(path, EXACT_FORMATS) as image:
        # A camera's JPEG may carry a preview as a second frame.
        if getattr(image, "is_animated", False) and image.format != "MPO":
            raise PictureError(path, "it holds several frames", "save each as a file of its own")
        n_bands = getattr(image, "tag_v2", {}).get(ExifTags.Base.SamplesPerPixel, 1)
        if n_bands > len(image.getbands()) or image.mode == "RGBX":
            reason = f"it has {n_bands} bands, and not all are colours or alpha"
            raise PictureError(path, reason, "save each band as a file of its own")
        if _is_deep_colour(image):
            return _deep_colour(path, image)
        if image.mode == "CMYK":
            logging.getLogger("eckart").warning("%s: its CMYK colours are kept as RGB", path)
        ImageOps.exif_transpose(image, in_place=True)
        return np.asarray(_plain(image, path, image))


def read_reduced(path: PathLike, most_pixels: int) -> Array:
    """A file's picture, shrunk to at most so many pixels. A JPEG is never decoded in full."""
    with _opened(path, READ_FORMATS) as image:
        size = fitted_size(image.size, most_pixels)
        image.draft(None, (2 * size[0], 2 * size[1]))
        ImageOps.exif_transpose(image, in_place=True)
        return _reduced(_plain(image, path, image), most_pixels)


def pixels_of(image: Any, most_pixels: int) -> Array:
    """The same for one of Pillow's images, which is not changed."""
    upright = ImageOps.exif_transpose(image)
    # Wide numbers keep their values, as they would in an array.
    wide = image.mode in ("I", "F") and not _is_deep_grey(image)
    return _reduced(upright if wide else _plain(upright, "image", image), most_pixels)


def fitted_size(size: tuple[int, ...], most_pixels: int) -> tuple[int, int]:
    """Two sides, shrunk in proportion if their product is more than `most_pixels`."""
    factor = min(math.sqrt(most_pixels / (size[0] * size[1])), 1.0)
    first, second = (min(max(int(side * factor), 1), most_pixels) for side in size)
    return first, second


@contextmanager
def _opened(path: PathLike, formats: tuple[str, ...]) -> Iterator[Any]:
    too_large = PictureError(path, f"it has over {MOST_PIXELS:,} pixels", "scale it down")
    # Pillow warns of odd metadata, and of sizes that are judged here.
    with open(path, "rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            with Image.open(file, formats=formats) as image:
                if image.width * image.height > MOST_PIXELS:
                    raise too_large
                yield image
        except (PictureError, MemoryError, ModuleNotFoundError):
            raise
        except Image.DecompressionBombError:
            raise too_large from None
        except UnidentifiedImageError:
            name = Path(path)
            promised = Image.EXTENSION.get(name.suffix.lower()) in formats and name.name[0] != "."
            raise (PictureError if promised else StrayFileError)(
                path, "it is not a picture in a known format", "save it as PNG, JPEG or TIFF"
            ) from None
        except Exception as error:  # the decoders raise a dozen kinds between them
            raise PictureError(path, "it is damaged or cut short", "restore it") from error


def _plain(image: Any, path: PathLike, opened: Any) -> Any:
    """The image in the mode L, LA, RGB, RGBA or I;16. Only the `opened` one knows its format."""
    if _is_deep_grey(opened):
        levels = np.asarray(image).astype(np.uint16)
        # Pillow turns a TIFF whose zero is white the usual way round only up to 8 bits.
        photometric = getattr(opened, "tag_v2", {}).get(ExifTags.Base.PhotometricInterpretation)
        return Image.fromarray(~levels if photometric == 0 else levels)
    sample_formats = getattr(opened, "tag_v2", {}).get(ExifTags.Base.SampleFormat, ())
    if image.mode in ("I", "F") or _SIGNED in sample_formats:
        reason = "its pixels are signed, 32-bit or floating-point numbers"
        raise PictureError(path, reason, "save it with 8 or 16 unsigned bits")
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    mode += "A" if image.has_transparency_data else ""
    return image if image.mode == mode else image.convert(mode)


def _reduced(image: Any, most_pixels: int) -> Array:
    size = fitted_size(image.size, most_pixels)
    return np.asarray(image if size == image.size else image.resize(size, Image.Resampling.BOX))


def _is_deep_grey(image: Any) -> bool:
    return image.mode.startswith("I;16") or (image.mode == "I" and image.format == "PPM")


def _is_deep_colour(image: Any) -> bool:
    """Whether the file has several channels of over 8 bits, which Pillow would cut to 8."""
    if len(image.getbands()) == 1:
        return False
    if image.format == "TIFF":
        return max(image.tag_v2.get(ExifTags.Base.BitsPerSample, (8,))) > 8
    if image.format == "PPM":
        return image.tile[0].codec_name != "raw" and image.tile[0].args[1] > 255
    return image.format == "PNG" and ";16" in image.tile[0].args


def _deep_colour(path: PathLike, image: Any) -> Array:
    if image.format == "PPM" or image.mode not in ("RGB", "RGBA"):
        reason = f"it is a 16-bit {image.mode} {image.format}, which would lose bits"
        raise PictureError(path, reason, "save it as an RGB PNG or TIFF")
    codecs, data = require("imagecodecs", "images"), Path(path).read_bytes()
    orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    pixels = codecs.png_decode(data) if image.format == "PNG" else codecs.tiff_decode(data)
    if image.format == "TIFF" and image.tag_v2.get(ExifTags.Base.PlanarConfiguration) == 2:
        pixels = np.moveaxis(pixels, 0, -1)
    # EXIF's orientations 5 to 8 exchange the axes; each also reverses none, one or both.
    pixels = pixels.swapaxes(0, 1) if orientation in (5, 6, 7, 8) else pixels
    down, along = (-1 if orientation in flips else 1 for flips in ((3, 4, 7, 8), (2, 3, 6, 7)))
    return pixels[::down, ::along]
