"""The machine's limits, measured in the same run as the workloads."""

import os
import platform
from dataclasses import dataclass

import numpy as np

from benchmarks.harness import Side, race
from eckart.system.threads import map_ranges


@dataclass(frozen=True)
class Hardware:
    operations_per_second: float
    bytes_per_second: float

    @classmethod
    def measure(cls) -> "Hardware":
        square, long = np.ones((2000, 2000)), np.ones(2**26)

        def read() -> None:
            map_ranges(lambda part: np.dot(long[part], long[part]), len(long), 1)

        product, reading = race([Side("", lambda: square @ square), Side("", read)], 0.1)
        return cls(2 * len(square) ** 3 / product.seconds, long.nbytes / reading.seconds)

    def limit(self, operations: float, bytes_read: float) -> float:
        return max(operations / self.operations_per_second, bytes_read / self.bytes_per_second)

    def __str__(self) -> str:
        return (
            f"{os.cpu_count()} cores ({platform.machine()}): "
            f"{self.operations_per_second / 1e9:.0f} GFLOP/s in float64 products, "
            f"{self.bytes_per_second / 1e9:.0f} GB/s from memory"
        )
