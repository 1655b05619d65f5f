"""The compiled eigensolver alone against LAPACK, on matrices with a prescribed spectrum."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import linalg

from benchmarks.harness import Contest, Side, Workload
from eckart.arrays import Array
from eckart.numerics.algebra import eigenpairs


def contest(size: int, count: int) -> Contest:
    truth = 1 / np.arange(1.0, size + 1)
    axes = np.linalg.qr(np.random.default_rng(0).standard_normal((size, size)))[0]
    matrix = axes * truth @ axes.T

    def error(pairs: tuple[Array, Array]) -> float:
        values, vectors = (part[:count] for part in pairs)
        residuals = vectors @ matrix - values[:, None] * vectors
        return max(abs(values - truth[:count]).max(), abs(residuals).max())

    def by_lapack(solve: Callable[..., tuple[Array, Array]], **options: Any) -> tuple[Array, Array]:
        values, vectors = solve(matrix, **options)
        return values[::-1], vectors.T[::-1]

    leading = partial(by_lapack, linalg.eigh, subset_by_index=[size - count, size - 1])
    peers = [
        Side("LAPACK syevd", partial(by_lapack, np.linalg.eigh), error),
        Side("LAPACK syevr", partial(leading, driver="evr"), error),
    ]
    return Contest([Side("kernels", partial(eigenpairs, matrix, count), error)], peers, right=1e-13)


WORKLOADS = [
    Workload(f"{size}-k{count}", f"{size:,} rows", 1, partial(contest, size, count))
    for size in (128, 400, 2000)
    for count in (10, size)
]
