"""Where arithmetic on another library's array can run, and in what precision."""

from typing import Any, NamedTuple

import array_api_compat as api
import numpy as np

from eckart.arrays import EPS32, EPS64, FLOAT32, FLOAT64, Array, slices

# The values in a temporary array: enough to keep a GPU busy, and 256 MB of float64.
CHUNK_VALUES = 2**25
# The error estimates take a sum to run over no more rows than this in float32.
SUMMED_ROWS = 512


def fetched(array: Any) -> Array:
    """An array in main memory: the same memory, if it already lies there."""
    if api.is_torch_array(array) or api.is_cupy_array(array):
        return np.asarray(api.to_device(array, "cpu"))
    # DLPack cannot carry a read-only array between older libraries.
    readable = isinstance(array, np.ndarray) or api.is_jax_array(array)
    return np.asarray(array) if readable else np.from_dlpack(array)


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
        if api.is_jax_array(left):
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
            total = total + xp.sum(self.times(stacks[0].mT, stacks[1]), axis=0, dtype=widest)
        return total

    def unit_roundoff(self, n_terms: int) -> float:
        """That of `summed_products`, as if its sums ran over `SUMMED_ROWS` terms."""
        if self.dtype == FLOAT64:
            return EPS64 / 2 * max(n_terms / SUMMED_ROWS, 1) ** 0.5
        return EPS32 / 2 * (1 if FLOAT64 in self.types else 1 + n_terms**0.5 / SUMMED_ROWS)

    def _keeps_float32(self) -> bool:
        """Whether a product keeps all the bits of its factors, which TF32 and autocast do not.

        It is measured each time, since both can be switched at any moment.
        """
        size = 128
        full = np.full((size, size), 1 + EPS32, FLOAT32)
        product = self.times(self.put(full), self.put(np.eye(size)))
        return product.dtype == self.types[FLOAT32] and float(product[0, 0]) == 1 + EPS32


CPU = Processor.of(np.empty(0))
