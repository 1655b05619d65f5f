"""Where arithmetic on another library's array can run, and in what precision."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

import array_api_compat as api
import numpy as np

from eckart.arrays import EPS32, EPS64, FLOAT32, FLOAT64, Array, slices
from eckart.device_arrays import device_library

# The values in a temporary array: enough to keep a GPU busy, and 256 MB of float64.
CHUNK_VALUES = 2**25
# The error estimates take a sum to run over no more rows than this in float32.
SUMMED_ROWS = 512
# Libraries switch to reduced precision only for products of about this size or more.
PROBE_SIZE = 128


class Processor(NamedTuple):
    """A device, with the types of float that it has, and the one to compute in."""

    xp: Any
    device: Any
    types: dict[np.dtype[Any], Any]
    dtype: np.dtype[Any] = FLOAT64

    @classmethod
    def of(cls, array: Any) -> "Processor":
        """The array's own device, computing in its widest type."""
        xp, device = api.array_namespace(array), api.device(array)
        if device_library(array) == "jax" and len(array.devices()) > 1:
            # Its "device" is a sharding, which suits no other shape. JAX places the rest itself.
            device = None
        named = xp.__array_namespace_info__().dtypes(device=device, kind="real floating")
        types = {dtype: named[dtype.name] for dtype in (FLOAT32, FLOAT64) if dtype.name in named}
        return cls(xp, device, types, FLOAT64 if FLOAT64 in types else FLOAT32)

    def reaching(self, precision: np.dtype[Any]) -> "Processor":
        """This device in the narrowest type that truly has the precision, or else the CPU."""
        narrow = self._replace(dtype=FLOAT32)
        if precision == FLOAT32 and narrow._keeps_float32():
            return narrow
        return self if self.dtype == FLOAT64 else CPU

    def put(self, array: Array, dtype: np.dtype[Any] | None = None) -> Any:
        """A NumPy array on the device."""
        dtype = dtype if dtype in self.types else self.dtype
        # PyTorch takes neither a reversed array nor a read-only one.
        return self.xp.asarray(np.require(array, dtype, ["C", "W"]), device=self.device)

    def cast(self, array: Any, dtype: np.dtype[Any] | None = None) -> Any:
        return self.xp.astype(array, self.types[dtype or self.dtype], copy=False)

    def times(self, left: Any, right: Any) -> Any:
        if device_library(left) == "jax":
            # JAX's default rounds the factors to 10 bits or fewer, on GPUs and TPUs.
            return self.xp.matmul(left, right, precision="highest")
        return left @ right

    def summed_products(self, left: Any, right: Any) -> Any:
        """leftᵀ @ right, in the device's widest type."""
        if self.dtype == FLOAT64:
            return self.times(left.T, right)
        xp, (n, a), b = self.xp, left.shape, right.shape[1]
        widest, whole = self.types.get(FLOAT64, left.dtype), n - n % SUMMED_ROWS
        total = xp.zeros((a, b), dtype=widest, device=self.device)
        step = max(CHUNK_VALUES // (a * b), 1) * SUMMED_ROWS
        for rows in slices(0, whole, step) + slices(whole, n, step):
            length = min(rows.stop - rows.start, SUMMED_ROWS)
            stacks = [xp.reshape(x[rows, :], (-1, length, x.shape[1])) for x in (left, right)]
            # CuPy has had `mT` only since version 14.
            products = self.times(xp.permute_dims(stacks[0], (0, 2, 1)), stacks[1])
            total = total + xp.sum(products, axis=0, dtype=widest)
        return total

    def unit_roundoff(self, n_terms: int) -> float:
        """That of `summed_products`, as if its sums ran over `SUMMED_ROWS` terms."""
        if self.dtype == FLOAT64:
            return EPS64 / 2 * max(n_terms / SUMMED_ROWS, 1) ** 0.5
        return EPS32 / 2 * (1 if FLOAT64 in self.types else 1 + n_terms**0.5 / SUMMED_ROWS)

    def _keeps_float32(self) -> bool:
        """Whether a product keeps all 24 bits of both factors.

        TF32 and autocast keep 11 or 8, and a factor split into two bfloat16 about 16. It is
        measured each time, since these modes can be switched at any moment.
        """
        roots = np.sqrt(np.arange(2, PROBE_SIZE + 2, dtype=FLOAT32))
        full, identity = self.put(np.tile(roots, (PROBE_SIZE, 1))), self.put(np.eye(PROBE_SIZE))
        right, left = self.times(full, identity), self.times(identity, full)
        return left.dtype == full.dtype and bool(self.xp.all((left == full) & (right == full)))


def own_device(array: Any) -> AbstractContextManager[Any]:
    """A context for work on an array: CuPy computes on its current GPU, wherever the array is."""
    return array.device if device_library(array) == "cupy" else nullcontext()


def placed_like(array: Array, other: Any) -> Any:
    """A NumPy array as one of the same library and device as `other`."""
    with own_device(other):
        return Processor.of(other).put(array, array.dtype)


CPU = Processor.of(np.empty(0))
