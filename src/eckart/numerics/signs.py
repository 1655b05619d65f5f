"""The rule that gives each component one sign, whatever the route or the order of the rows."""

from typing import Literal, TypeAlias

import numpy as np

from eckart.arrays import CACHED_VALUES, CORE_CACHE_VALUES, FLOAT32, FLOAT64, Array, slices
from eckart.numerics.kernels.runtime import run_kernel, wants_kernels
from eckart.system.threads import map_ranges

SignRule: TypeAlias = Literal["max", "sum"]


def _tie(vectors: Array) -> float:
    return 1e-4 if vectors.dtype == FLOAT32 else 1e-6


def signs(vectors: Array, rule: SignRule = "max") -> Array:
    """+1 or -1 for each row: the factor that makes its largest entry, or its sum, positive.

    Entries that tie within the accuracy go to the first of them, and a sum that is zero within
    it leaves the choice to the largest entry.
    """
    tie = _tie(vectors)
    highest = np.maximum.reduce(vectors, axis=1)
    lead = highest + np.minimum.reduce(vectors, axis=1)
    for row in (abs(lead) <= tie * highest).nonzero()[0].tolist():
        sizes = abs(vectors[row])
        lead[row] = vectors[row, np.argmax(sizes >= (1 - tie) * sizes.max())]
    if rule == "sum":
        sums = vectors.sum(axis=1)
        lead = np.where(abs(sums) > tie * abs(vectors).sum(axis=1), sums, lead)
    return np.copysign(1, lead)


def oriented(vectors: Array, rule: SignRule = "max", *, overwrite: bool = False) -> Array:
    """The rows of `vectors` in C order, each with the sign that the rule gives it."""
    if vectors.size <= CACHED_VALUES:
        return np.multiply(vectors, signs(vectors, rule)[:, None], order="C")
    in_place = overwrite and vectors.flags.c_contiguous
    result = vectors if in_place else np.empty(vectors.shape, vectors.dtype)

    def by_kernel(share: slice) -> None:
        own, tied = result[share], np.empty(share.stop - share.start, np.uint8)
        if not in_place:
            own[...] = vectors[share]
        run_kernel("dense.orient", own, np.array([_tie(own)]), tied)
        for row in tied.nonzero()[0]:
            own[row] *= signs(own[row, None])

    def by_numpy(share: slice) -> None:
        for rows in slices(share.start, share.stop, CORE_CACHE_VALUES // vectors.shape[1] + 1):
            run = np.ascontiguousarray(vectors[rows])
            np.multiply(run, signs(run, rule)[:, None], out=result[rows])

    suits_kernel = rule == "max" and vectors.dtype in (FLOAT32, FLOAT64)
    orient = by_kernel if suits_kernel and wants_kernels("dense", vectors.size) else by_numpy
    map_ranges(orient, len(vectors), vectors.shape[1] // 2)
    return result
