"""`pca` over shapes, types, layouts and spectra between the main workloads, and on real data."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from benchmarks import corpus
from benchmarks.data import dense, log_counts, patches
from benchmarks.harness import Contest, Workload
from benchmarks.suites.arrays import fit_contest
from eckart.arrays import Array

SHAPES = [
    (30, 8),
    (1_000, 30),
    (50, 3_000),
    (20_000, 50),
    (600, 500),
    (500_000, 6),
    (5_000, 400),
    (300, 30_000),
    (60_000, 250),
    (3_000, 1_500),
    (1_500, 7_000),
    (25_000, 1_200),
]
KS = [2, 25, 0.8, None]
TYPES = ["float64", "float32", "uint8"]
SPECTRA = ["signal", "flat", "steep"]


def with_spectrum(n: int, p: int, spectrum: str) -> Array:
    if spectrum == "signal":
        return dense(n, p)
    rng = np.random.default_rng(0)
    noise = rng.standard_normal((n, p))
    if spectrum == "flat":
        return noise
    rank = min(n, p, 200)
    axes = rng.standard_normal((rank, p)) / np.arange(1, rank + 1)[:, None] ** 1.5
    return rng.standard_normal((n, rank)) @ axes + 0.01 * noise


def cell(n: int, p: int, spectrum: str, dtype: str, order: str) -> Array:
    data = with_spectrum(n, p, spectrum)
    if dtype == "uint8":
        data = np.rint((data - data.min()) / np.ptp(data) * 255)
    return np.asarray(data, dtype, order=order)


def contest(make: Callable[[], Any], k: Any, scale: bool = False) -> Contest:
    return fit_contest(make(), k, scale)


def workload(
    n: int, p: int, k: Any, dtype: str, order: str, spectrum: str, scale: bool
) -> Workload:
    size = f"{dtype}, {order} order, {spectrum}{', scaled' if scale else ''}"
    make = partial(cell, n, p, spectrum, dtype, order)
    return Workload(f"{n}x{p}-k{k or 'all'}", size, 1, partial(contest, make, k, scale))


def grid() -> Iterator[Workload]:
    """Every shape with every k; the other factors take turns, so that each meets each."""
    for i, (n, p) in enumerate(SHAPES):
        for j, k in enumerate(KS):
            k = min(k, p - 1) if isinstance(k, int) else k
            dtype, spectrum = TYPES[(i + j) % 3], SPECTRA[(i // 3 + i + 2 * j) % 3]
            order, scale = "CF"[(i // 2 + j) % 2], (i + 2 * j) % 5 == 0
            yield workload(n, p, k, dtype, order, spectrum, scale)


REAL = [
    ("patches", "100,000 x 256, k 30", partial(patches, 100_000, 16), 30),
    ("large-patches", "8,000 x 2,304, k 40", partial(patches, 8_000, 48), 40),
    ("sentences", "12,000 x 384 float32, k 64", partial(corpus.sentence_embeddings, 12_000), 64),
    (
        "sentences-share",
        "12,000 x 384 float32, k 0.9",
        partial(corpus.sentence_embeddings, 12_000),
        0.9,
    ),
    ("tf-idf", "docstrings, words and pairs, k 100", corpus.tf_idf, 100),
    ("few-counts", "3,000 x 600 sparse, k 10", partial(log_counts, 3_000, 600, 90_000), 10),
    (
        "wide-counts",
        "4,000 x 60,000 sparse, k 20",
        partial(log_counts, 4_000, 60_000, 2 * 10**6),
        20,
    ),
]
WORKLOADS = [
    *grid(),
    *(Workload(name, size, 1, partial(contest, make, k)) for name, size, make, k in REAL),
]
