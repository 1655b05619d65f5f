"""Images as their first k principal components give them."""

import numpy as np

from eckart.arrays import Array, slices
from eckart.checks import check_k
from eckart.decompose import K, pca

BLOCK = 8


def of_rank(pixels: Array, k: K) -> Array:
    """(images, height, width, channels) pixels from their mean and k components.

    The observations are the images or, if there is only one, its blocks of 8 x 8 pixels.
    """
    k = check_k(k)
    count, height, width, channels = pixels.shape
    if count > 1:
        return _reconstructed(pixels.reshape(count, -1), k).reshape(pixels.shape)
    padded = np.pad(pixels[0], [(0, -height % BLOCK), (0, -width % BLOCK), (0, 0)], "edge")
    blocks = padded.reshape(len(padded) // BLOCK, BLOCK, -1, BLOCK * channels).swapaxes(1, 2)
    rows = _reconstructed(blocks.reshape(-1, BLOCK * BLOCK * channels), k)
    return rows.reshape(blocks.shape).swapaxes(1, 2).reshape(padded.shape)[None, :height, :width]


def _reconstructed(rows: Array, k: K) -> Array:
    n, p = rows.shape
    if n == 1 or (isinstance(k, int) and k >= min(n - 1, p)):
        return rows
    model = pca(rows, k, tol=1e-4)
    scores, restored = model.transform(rows), np.empty_like(rows)
    for part in slices(0, p, max(2**22 // n, 1)):
        values = scores @ model.components[:, part] + model.mean[part]
        restored[:, part] = np.rint(values).clip(0, np.iinfo(rows.dtype).max)
    return restored
