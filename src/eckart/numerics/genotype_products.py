"""Products with packed genotypes, a run of variants at a time."""

from collections.abc import Callable
from functools import reduce
from operator import add
from typing import Any, NamedTuple

import numpy as np

from eckart.arrays import SHARED_CACHE_VALUES, Array, slices
from eckart.numerics.kernels import CALL_LANES, SAMPLE_TILE, SWEPT_GROUPS, TABLE_LINES
from eckart.numerics.kernels.runtime import aligned_zeros, run_kernel, wants_kernels
from eckart.numerics.packed_calls import unpack, width_of
from eckart.system.threads import map_ranges, stop_if_abandoned

_SWEPT_VARIANTS = 4 * SWEPT_GROUPS
# A run has about this many bytes, within the limits on its variants.
_RUN_BYTES, _SHORTEST_RUN, _LONGEST_RUN = 2**20, 256, 2048


class CallMatrix(NamedTuple):
    """The matrix Z of samples by variants. Each product is computed in its argument's precision.

    Attributes:
        read: gives the packed rows of a run of the variants.
        values: (p, 4) the number that each code stands for.
    """

    read: Callable[[slice], Array]
    values: Array
    n_samples: int

    def has_kernels(self) -> bool:
        return wants_kernels("genotypes", self.n_samples * len(self.values))

    def times(self, weights: Array) -> Array:
        """Z @ weights, in float64. A value that is NaN spoils only the samples that have it."""
        return self._pass(weights, lambda worker, run: worker.add_sample_sums(weights[run]))

    def transposed_times(self, vectors: Array) -> Array:
        """Zᵀ @ vectors."""
        sums = np.empty((len(self.values), vectors.shape[1]), vectors.dtype)

        def work(worker: Any, run: slice) -> None:
            sums[run] = worker.variant_sums(vectors)

        self._pass(vectors, work)
        return sums

    def row_gram_times(self, vectors: Array) -> Array:
        """Z Zᵀ @ vectors, in float64 and in one pass."""
        return self._pass(
            vectors, lambda worker, _: worker.add_sample_sums(worker.variant_sums(vectors))
        )

    def _pass(self, like: Array, work: Callable[[Any, slice], None]) -> Array:
        kind = _ByKernel if self.has_kernels() else _ByNumPy
        values = self.values.astype(like.dtype)

        def on_share(share: slice) -> Array:
            worker = kind(self.n_samples, like.shape[1], like.dtype)
            for run in slices(share.start, share.stop, worker.run_length):
                stop_if_abandoned()
                worker.load(self.read(run), values[run])
                work(worker, run)
            return worker.sample_sums()

        return reduce(add, map_ranges(on_share, len(values), self.n_samples))


def run_length(n_samples: int) -> int:
    """How many variants to read at a time."""
    fitting = _RUN_BYTES // width_of(n_samples) // _SWEPT_VARIANTS * _SWEPT_VARIANTS
    return min(max(fitting, _SHORTEST_RUN), _LONGEST_RUN)


class _ByNumPy:
    """One thread's part in a product with `count` vectors."""

    def __init__(self, n_samples: int, count: int, dtype: np.dtype[Any]) -> None:
        self.n_samples, self.totals = n_samples, np.zeros((n_samples, count))
        self.run_length = max(2 * SHARED_CACHE_VALUES // n_samples, 32)

    def load(self, packed: Array, values: Array) -> None:
        self.rows = unpack(packed, values, self.n_samples)

    def variant_sums(self, vectors: Array) -> Array:
        return self.rows @ vectors

    def add_sample_sums(self, weights: Array) -> None:
        self.totals += self.rows.T @ weights

    def sample_sums(self) -> Array:
        return self.totals


class _ByKernel:
    """The same. Samples stand in the order that `regroup` gives them, and vectors in sets of 16."""

    def __init__(self, n_samples: int, count: int, dtype: np.dtype[Any]) -> None:
        self.n_samples, self.count, self.dtype = n_samples, count, dtype
        self.width, self.run_length = width_of(n_samples), run_length(n_samples)
        self.sets = slices(0, count, CALL_LANES)
        self.room = np.empty((self.run_length // 4, 4 * self.width), np.uint8)
        self.tables = aligned_zeros((SWEPT_GROUPS * TABLE_LINES * CALL_LANES,), dtype)
        self.recent = aligned_zeros((SAMPLE_TILE * CALL_LANES,), dtype)
        self.totals = aligned_zeros((len(self.sets), 4, self.width, CALL_LANES), np.float64)
        self.vectors: Array | None = None

    def load(self, packed: Array, values: Array) -> None:
        if packed.shape != (len(values), self.width) or not packed.flags.c_contiguous:
            raise ValueError("the packed calls do not have the shape of their matrix")
        self.length = len(packed)
        self.values = np.zeros((self.length + -self.length % _SWEPT_VARIANTS, 4), self.dtype)
        self.values[: self.length] = values
        self.groups = self.room[: len(self.values) // 4]
        run_kernel("genotypes.regroup", packed, self.groups)

    def variant_sums(self, vectors: Array) -> Array:
        """`vectors` must be the same at every call."""
        if self.vectors is None:
            self.vectors = aligned_zeros(self.totals.shape, self.dtype)
            for own, chosen in zip(self.vectors, self.sets, strict=True):
                for place in range(4):
                    part = vectors[place::4, chosen]
                    own[place, : len(part), : part.shape[1]] = part
        sums = np.zeros((len(self.values), len(self.sets), CALL_LANES))
        for i, own in enumerate(self.vectors):
            arguments = self.groups, self.values, own.ravel(), self.tables, sums[:, i]
            run_kernel("genotypes.add_variant_sums", *arguments)
        return sums.reshape(len(sums), -1)[: self.length, : self.count]

    def add_sample_sums(self, weights: Array) -> None:
        padded = np.zeros((len(self.values), len(self.sets) * CALL_LANES), self.dtype)
        padded[: self.length, : self.count] = weights
        for own, chosen in zip(self.totals, self.sets, strict=True):
            arguments = self.groups, self.values, padded[:, chosen.start :], self.tables
            run_kernel("genotypes.add_sample_sums", *arguments, self.recent, own.ravel())

    def sample_sums(self) -> Array:
        in_order = self.totals.transpose(2, 1, 0, 3).reshape(4 * self.width, -1)
        return in_order[: self.n_samples, : self.count]
