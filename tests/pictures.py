"""Synthetic pictures, and measures of them that owe nothing to the package."""

import io
import struct
import zlib

import numpy as np
from PIL import Image


def scene(height=64, width=80, seed=0):
    """Levels from 0 to 1 with a photograph's falling spectrum, and some sharp edges."""
    random = np.random.default_rng(seed)
    frequency = np.hypot(np.fft.fftfreq(height)[:, None], np.fft.fftfreq(width)) + 0.01
    field = np.fft.ifft2(np.fft.fft2(random.standard_normal((height, width))) / frequency**1.3).real
    field += field.std() * (field > field.mean())
    return 0.1 + 0.8 * (field - field.min()) / (np.ptp(field) or 1)


def levels(values, dtype=np.uint8):
    return np.rint(np.clip(values, 0, 1) * np.iinfo(dtype).max).astype(dtype)


def photograph(height=64, width=80, channels=None, dtype=np.uint8, seed=0):
    grey = scene(height, width, seed)
    if channels is None:
        return levels(grey, dtype)
    tints = [scene(height, width, seed + 100 + i) for i in range(channels)]
    return levels(0.8 * grey[..., None] + 0.2 * np.stack(tints, axis=-1), dtype)


def lit_stack(count=20, height=64, width=80, noise=1.0):
    """One scene under changing light."""
    random, (y, x) = np.random.default_rng(1), np.mgrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]
    gain, across, down = random.uniform([0.6, -0.2, -0.2], [1, 0.2, 0.2], (count, 3)).T[
        ..., None, None
    ]
    lit = scene(height, width) * (gain + across * x + down * y)
    return levels(lit + random.normal(0, noise / 255, lit.shape))


def portraits(people=10, each=4, seed=0):
    """Each person is a scene; each of their pictures adds a little of another."""
    images = [
        levels(0.8 * scene(28, 24, seed + person) + 0.2 * scene(28, 24, 1000 + 50 * person + i))
        for person in range(people)
        for i in range(each)
    ]
    return np.array(images), np.repeat([f"p{person}" for person in range(people)], each)


def psnr(originals, copies):
    errors = [
        (original.astype(float) - copy).ravel() / np.iinfo(original.dtype).max
        for original, copy in zip(originals, copies, strict=True)
    ]
    mean_square = np.mean(np.concatenate(errors) ** 2)
    return -10 * np.log10(mean_square) if mean_square else np.inf


def jpeg_bytes(stack, decibels):
    """The size of the best JPEGs that do not yet reach a PSNR."""
    size = 0
    for quality in range(20, 101, 2):
        files = [io.BytesIO() for _ in stack]
        for file, image in zip(files, stack, strict=True):
            Image.fromarray(image).save(file, "JPEG", quality=quality, optimize=True)
        if psnr(stack, [np.asarray(Image.open(file)) for file in files]) > decibels:
            break
        size = sum(len(file.getvalue()) for file in files)
    return size


def save(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)
    return path


def png_bytes(width, height, depth, colour_type, rows=b""):
    """A PNG by its specification, so that it can be deep, or claim any size."""
    chunks = [
        b"IHDR" + struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, 0),
        b"IDAT" + zlib.compress(rows),
        b"IEND",
    ]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )


def deep_png(pixels):
    height, width, channels = pixels.shape
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in pixels)
    return png_bytes(width, height, 16, {2: 4, 3: 2, 4: 6}[channels], rows)
