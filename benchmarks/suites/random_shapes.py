"""Dense fits of shapes that nobody tuned for. Set SEED to repeat a draw."""

import os
import time
from collections.abc import Iterator
from itertools import islice

import numpy as np

from benchmarks.harness import Workload
from benchmarks.suites.sweep import SPECTRA, workload

COUNT = 30
SEED = int(os.environ.get("SEED") or time.time())


def drawn(rng: np.random.Generator) -> Iterator[Workload]:
    while True:
        n, p = np.exp(rng.uniform(np.log([60, 8]), np.log([500_000, 30_000]))).astype(int).tolist()
        side = min(n, p)
        # The best peer takes from about a millisecond to a few tenths of a second.
        if not (n * p * (side + 60) + 10 * side**3 > 5e7 and n * p * (side + 500) < 2e10):
            continue
        few = int(np.exp(rng.uniform(np.log(2), np.log(min(side, 60)))))
        k = [few, few, few, 0.9, None][rng.integers(5)]
        dtype = rng.choice(["float64", "float64", "float32", "float32", "uint8"])
        yield workload(
            n, p, k, dtype, rng.choice([*"CCF"]), rng.choice(SPECTRA), rng.random() < 0.2
        )


print(f"random_shapes: SEED={SEED}")
WORKLOADS = list(islice(drawn(np.random.default_rng(SEED)), COUNT))
