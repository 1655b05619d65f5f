"""halkoSVD in NumPy: a randomised SVD whose first passes update their basis after each window.

The method is that of PCAone (Li, Meisner and Albrechtsen, 2023). As there, the calls are unpacked
and standardised once, in random order, and the window doubles with each pass. This version uses
float32, which halves the time and the memory, and it may stop before a window is the whole file.

    python benchmarks/halko.py COHORT.bed K OUT
"""

import sys
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

SPARE, BLOCKS, MOST_PASSES, TOLERANCE = 10, 64, 20, 1e-4
CODES = np.arange(256)[:, None] >> np.arange(0, 8, 2) & 3
COPIES, IS_CALLED = np.array([2, 0, 1, 0], "f4")[CODES], np.array([1, 0, 1, 1], "f4")[CODES]


def read(path: Path) -> tuple[Any, int]:
    n = len(path.with_suffix(".fam").read_text().splitlines())
    return np.fromfile(path, np.uint8, offset=3).reshape(-1, -(-n // 4)), n


def standardised(packed: Any, n: int) -> Any:
    """(variants, samples), in runs that stay in cache."""
    rows, step = np.empty((len(packed), n), "f4"), 2**16 // n + 1
    for start in range(0, len(packed), step):
        run = packed[start : start + step]
        copies, called = (
            t.take(run, axis=0).reshape(len(run), -1)[:, :n] for t in (COPIES, IS_CALLED)
        )
        ones = np.ones((n, 1), "f4")
        mean = (copies @ ones) / (called @ ones)
        called *= mean
        copies -= called
        np.multiply(copies, 1 / np.sqrt(mean * (1 - mean / 2) + 1e-30), rows[start : start + step])
    return rows


def main(path: Path, k: int, out: str) -> None:
    packed, n = read(path)
    random = np.random.default_rng(0)
    with ThreadPoolExecutor() as pool:
        order = np.array_split(random.permutation(len(packed)), BLOCKS)
        blocks = list(pool.map(lambda rows: standardised(packed[rows], n), order))
    basis = np.linalg.qr(random.standard_normal((n, k + SPARE), "f4"))[0]
    halves: deque[Any] = deque(maxlen=2)
    last = np.zeros((n, k))
    for number in range(MOST_PASSES):
        # The basis follows a window of two halves, which moves on by one half at a time.
        half, scores, image = min(2**number, BLOCKS // 2), [], np.zeros(basis.shape)
        for start in range(0, BLOCKS, half):
            own = blocks[start : start + half]
            scores += [block @ basis for block in own]
            halves.append(sum(block.T @ s for block, s in zip(own, scores[start:], strict=True)))
            image += halves[-1]
            new = np.linalg.qr(sum(halves))[0]
            basis = new * np.where(np.vecdot(new.T, basis.T) < 0, np.float32(-1), np.float32(1))
        stacked = np.concatenate(scores).astype(float)
        reduced = np.linalg.solve(np.linalg.cholesky(stacked.T @ stacked), image.T)
        vectors, singular, _ = np.linalg.svd(reduced.T, full_matrices=False)
        moved, last = 1 - np.linalg.norm(last.T @ vectors[:, :k], axis=0).mean(), vectors[:, :k]
        if moved < TOLERANCE:
            break
    np.savetxt(f"{out}.eigenval", singular[:k] ** 2 / len(packed), "%.6g")
    np.savetxt(f"{out}.eigenvec", last, "%.6g")


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3])
