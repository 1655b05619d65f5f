"""Arrays to a folder of picture files: without loss, without overwriting, and all or none."""

import logging
import os
import re
import unicodedata
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

import numpy as np
from PIL import Image

from eckart.arrays import Array
from eckart.files.atomic import PathLike, replacing
from eckart.messages import counted, listed, quoted
from eckart.system.extras import require
from eckart.system.threads import map_threads

# The (channels, bytes a sample) that each format holds without loss.
ANY = [(channels, size) for channels in (1, 2, 3, 4) for size in (1, 2)]
TIFF = [kind for kind in ANY if kind != (2, 2)]
LOSSLESS = {
    ".png": ANY,
    ".tif": TIFF,
    ".tiff": TIFF,
    ".bmp": [(1, 1), (3, 1)],
    ".pgm": [(1, 1), (1, 2)],
    ".ppm": [(3, 1)],
    ".webp": [(3, 1)],
}
OPTIONS: dict[str, dict[str, Any]] = {
    # On photographs, coding only runs of bytes is both the quickest choice and the smallest.
    ".png": {"compress_type": zlib.Z_RLE},
    ".tif": {"compression": "tiff_adobe_deflate"},
    ".tiff": {"compression": "tiff_adobe_deflate"},
    ".webp": {"lossless": True},
}
FORBIDDEN = re.compile(r'[\x00-\x1f\\<>:"|?*]' if os.name == "nt" else r"[\x00-\x1f\\]")


def names_for(paths: Sequence[PathLike]) -> list[str]:
    """The files' own names or, if two are alike, their paths from the folder that they share."""
    whole = [Path(os.path.abspath(path)) for path in paths]
    if len({_folded(path.name) for path in whole}) == len(whole):
        return [path.name for path in whole]
    shared = os.path.commonpath([path.parent for path in whole])
    return [path.relative_to(shared).as_posix() for path in whole]


def write_pictures(folder: PathLike, images: Sequence[Array], names: Sequence[str] | None) -> None:
    """Write each image under its name, or as a PNG if its name's format would lose anything."""
    digits = len(str(len(images)))
    stored = names or [f"image-{i + 1:0{digits}}" for i in range(len(images))]
    chosen = _file_names([_safe(name) for name in stored], images)
    targets = [Path(folder, name) for name in chosen]
    if taken := [str(target) for target in targets if os.path.lexists(target)]:
        raise FileExistsError(f"{listed(taken, 3)} would be overwritten: give another folder")
    for target in targets:
        if not target.resolve().is_relative_to(Path(folder).resolve()):
            raise ValueError(f"a link leads {target} out of {folder}: give another folder")
    with ExitStack() as undoing:
        for target in targets:
            _make_folder(target.parent, undoing)
            target.touch(exist_ok=False)
            undoing.callback(target.unlink)
        map_threads(lambda i: _write(targets[i], images[i]), range(len(images)))
        undoing.pop_all()
    if renamed := [new for old, new in zip(names or chosen, chosen, strict=True) if old != new]:
        logging.getLogger("eckart").warning(
            "%s renamed, to lose nothing more or to tell them apart: %s",
            counted(len(renamed), "file"),
            listed(renamed, 3),
        )


def _safe(name: str) -> PurePosixPath:
    if name.startswith("/") or ".." in PureWindowsPath(name).parts or not PurePosixPath(name).name:
        raise ValueError(f"it holds the name {quoted(name)}, which leads out of the folder")
    return PurePosixPath(FORBIDDEN.sub("_", name))


def _file_names(names: Sequence[PurePosixPath], images: Sequence[Array]) -> list[str]:
    """Names that differ even where case and accents do not count. Those that fit choose first."""
    fits = [
        _kind(image) in LOSSLESS.get(name.suffix.lower(), ())
        for name, image in zip(names, images, strict=True)
    ]
    taken = {_folded(str(parent)) for name in names for parent in name.parents}
    chosen, offers = [""] * len(names), dict[tuple[PurePosixPath, str], Iterator[str]]()
    for i in sorted(range(len(names)), key=lambda i: not fits[i]):
        suffix = names[i].suffix if fits[i] else ".png" if _kind(images[i]) in ANY else ".npy"
        own = offers.setdefault((names[i], suffix), _offers(names[i], suffix))
        chosen[i] = next(offer for offer in own if _folded(offer) not in taken)
        taken.add(_folded(chosen[i]))
    return chosen


def _offers(name: PurePosixPath, suffix: str) -> Iterator[str]:
    stem = name.parent / name.stem
    yield f"{stem}{suffix}"
    if name.suffix != suffix:
        yield f"{name}{suffix}"
    yield from (f"{stem}-{number}{suffix}" for number in count(2))


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _kind(image: Array) -> tuple[int, int]:
    return image[0, 0].size, image.itemsize


def _make_folder(folder: Path, undoing: ExitStack) -> None:
    def remove(made: Path) -> None:
        with suppress(OSError):
            made.rmdir()

    for part in (*reversed(folder.parents), folder):
        if not part.is_dir():
            part.mkdir()
            undoing.callback(remove, part)


def _write(target: Path, image: Array) -> None:
    with replacing(target) as temporary:
        _encode(temporary, image)


def _encode(path: Path, image: Array) -> None:
    (channels, size), suffix = _kind(image), path.suffix.lower()
    if suffix == ".npy":
        np.save(path, image)
    elif channels == 1 or size == 1:
        plain = image.reshape(image.shape[:2]) if channels == 1 else image
        Image.fromarray(plain).save(path, **OPTIONS.get(suffix, {}))
    elif suffix == ".png":
        path.write_bytes(require("imagecodecs", "images").png_encode(image, level=2))
    else:
        alpha = "unassalpha" if channels == 4 else None
        encode = require("imagecodecs", "images").tiff_encode
        path.write_bytes(encode(image, photometric="rgb", extrasample=alpha, compression="deflate"))
