"""Pictures to measure on: made from one photograph, which comes with scikit-learn."""

import numpy as np
from PIL import Image

from eckart.arrays import Array


def photograph(side: int, name: str = "china.jpg") -> Array:
    """(side, side, 3) levels. Resampling hides the blocks of the JPEG that it is stored as."""
    from sklearn.datasets import load_sample_image

    image = Image.fromarray(load_sample_image(name))
    return np.asarray(image.resize((side, side), Image.Resampling.LANCZOS))


def exposed(scenes: Array, noise: float) -> Array:
    """What a camera records of some scenes, with noise of so many levels."""
    seen = scenes + np.random.default_rng(0).normal(0, noise, scenes.shape)
    return np.rint(seen).clip(0, 255).astype(np.uint8)


def lit_stack(count: int, side: int) -> Array:
    """One grey scene, under light that changes in strength and direction."""
    y, x = np.mgrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j]
    lights = np.random.default_rng(1).uniform([0.6, -0.2, -0.2], [1, 0.2, 0.2], (count, 3))
    return exposed(photograph(side).mean(axis=2) * np.tensordot(lights, [x**0, x, y], 1), 1)


def portraits(people: int, each: int, height: int, width: int) -> tuple[Array, Array]:
    """Stand-ins for faces, whose spectrum falls about as that of real ones, and their labels."""
    random, labels = np.random.default_rng(0), np.repeat(np.arange(people), each)
    traits = random.standard_normal((people, 400))[labels]
    traits += 0.4 * random.standard_normal(traits.shape)
    patterns = random.standard_normal((400, height * width)) * np.arange(1, 401)[:, None] ** -0.6
    return exposed(128 + 15 * traits @ patterns, 3).reshape(-1, height, width), labels


def psnr(originals: Array, copies: Array) -> float:
    return float(10 * np.log10(255**2 / np.mean((originals.astype(np.float32) - copies) ** 2)))
