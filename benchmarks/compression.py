"""Bytes at one PSNR, beside JPEG and WebP: python -m benchmarks.compression [FILE]...

Each FILE is one more row: a picture, or an .npz file whose array `images` is a stack.
"""

import io
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import eckart
from benchmarks.pictures import exposed, lit_stack, photograph, psnr
from eckart.arrays import Array

DECIBELS, COUNT, SIDE = 38, 20, 256
# Each codec gets the best of these settings.
JPEG = [{"format": "JPEG", "optimize": True, "subsampling": choice} for choice in (0, 2)]
WEBP = [{"format": "WEBP"}]


def stacks() -> Iterator[tuple[str, Array]]:
    colour = photograph(SIDE).astype(float)
    grey = colour.mean(axis=2)
    bands = np.exp(-2 * (np.linspace(0, 2, COUNT)[:, None] - np.arange(3)) ** 2) * 0.8
    stops = 2 ** np.linspace(-1.5, 0.7, COUNT)
    yield "changing light", lit_stack(COUNT, SIDE)
    yield "exposures, in colour and clipped", exposed(np.multiply.outer(stops, colour), 1)
    yield "spectral bands", exposed(np.tensordot(bands, colour, (1, 2)), 1)
    for noise in (2, 5):
        yield f"fixed camera, noise of {noise} levels", exposed(np.array([grey] * COUNT), noise)
    moved = np.array([np.roll(grey, shift, axis=1) for shift in range(0, 3 * COUNT, 3)])
    yield "a camera that pans", exposed(moved, 1)
    yield "one photograph, grey", exposed(photograph(400).mean(axis=2)[None], 0)
    yield "one photograph, in colour", photograph(400)[None]
    for path in map(Path, sys.argv[1:]):
        loaded = np.load(path)["images"] if path.suffix == ".npz" else [Image.open(path)]
        yield path.name, np.array(loaded)


def trial(stack: Array, quality: int, settings: dict[str, Any]) -> tuple[float, int]:
    """The PSNR and the bytes of a file for each image."""
    files, images = [io.BytesIO() for _ in stack], [Image.fromarray(pixels) for pixels in stack]
    for file, image in zip(files, images, strict=True):
        image.save(file, quality=quality, **settings)
    copies = np.array([Image.open(file).convert(images[0].mode) for file in files])
    return psnr(stack, copies), sum(len(file.getvalue()) for file in files)


def bytes_at(stack: Array, wanted: float, settings: dict[str, Any]) -> float:
    """Interpolated between the qualities on either side, and infinite if none reaches it."""
    low, high = 1, 100
    tried = {quality: trial(stack, quality, settings) for quality in (low, high)}
    while tried[high][0] >= wanted and high - low > 1:
        middle = (low + high) // 2
        tried[middle] = trial(stack, middle, settings)
        low, high = (low, middle) if tried[middle][0] >= wanted else (middle, high)
    return float(np.interp(wanted, *zip(tried[low], tried[high], strict=True), right=np.inf))


def main() -> None:
    print("| Images | Bytes | PSNR | Of JPEG's | Of WebP's |\n| --- | ---: | ---: | ---: | ---: |")
    for name, stack in stacks():
        packed = eckart.compress(stack, psnr=DECIBELS)
        reached = psnr(stack, eckart.decompress(packed))
        sizes = [min(bytes_at(stack, reached, each) for each in codec) for codec in (JPEG, WEBP)]
        shares = " | ".join(f"{len(packed) / size:.2f}" if size < np.inf else "-" for size in sizes)
        print(f"| {name} | {len(packed):,} | {reached:.2f} | {shares} |", flush=True)


if __name__ == "__main__":
    main()
