"""PyTorch, CuPy and JAX arrays, through the array API.

Whatever is as long as the data is computed on the array's device. Summaries and vectors are small,
and come to main memory, where the solvers are.
"""

from collections.abc import Iterator
from functools import cached_property, reduce
from operator import add
from typing import Any, Self

import array_api_compat as api
import numpy as np

from eckart.arrays import FLOAT32, FLOAT64, Array, slices
from eckart.numerics.gram import Arithmetic, CrossProducts
from eckart.scatter import Moments, Spread
from eckart.sources.block import Block, scattered
from eckart.sources.dense import ORIGIN_ROWS, Dense
from eckart.sources.errors import check_shape, complex_data
from eckart.sources.processors import CHUNK_VALUES, CPU, Processor, fetched
from eckart.sources.source import Centring, Costs

# How many times faster than the CPU a device is taken to multiply, when routes are compared.
SPEED = 20
DLPACK_CPU = 1


def open_device(data: Any) -> Block:
    """An array of another library. One that lies in main memory is read by NumPy, in place."""
    block = Device.of(data)
    if not _is_in_main_memory(block.values):
        return block
    return Dense(block.to_numpy(), wrap_output=lambda rows, names: block.like(rows))


def _is_in_main_memory(array: Any) -> bool:
    if api.is_jax_array(array):
        # An array that is spread over several devices has no place in DLPack's terms.
        return all(device.platform == "cpu" for device in array.devices())
    return array.__dlpack_device__()[0] == DLPACK_CPU


class Device(Block):
    """A 2-D array of real numbers on any device."""

    @cached_property
    def home(self) -> Processor:
        """The device that holds the array."""
        return Processor.of(self.values)

    def _precision(self) -> np.dtype[Any]:
        xp, values = self.home.xp, self.values
        narrow = xp.isdtype(values.dtype, "real floating") and xp.finfo(values.dtype).bits < 64
        return FLOAT32 if narrow else FLOAT64

    @classmethod
    def of(cls, data: Any) -> Self:
        check_shape(tuple(data.shape))
        if api.is_torch_array(data):
            if str(data.layout) != "torch.strided":
                raise ValueError("a sparse tensor is not supported: pass a SciPy sparse matrix")
            data = data.detach()
        if api.array_namespace(data).isdtype(data.dtype, "complex floating"):
            raise complex_data()
        return cls(data)

    def _values_at(self, rows: slice | Array) -> Any:
        xp = self.home.xp
        if isinstance(rows, slice):
            return self.values[slice(*rows.indices(self.n_rows)), :]
        index = xp.__array_namespace_info__().default_dtypes(device=self.home.device)["indexing"]
        positions = xp.asarray(rows, dtype=index, device=self.home.device)
        return xp.take(self.values, positions, axis=0)

    def _kind_holding(self, values: Any) -> type[Block]:
        return Dense

    def to_numpy(self) -> Array:
        # NumPy has no bfloat16.
        narrow = self.dtype == FLOAT32
        return fetched(self.home.cast(self.values, FLOAT32) if narrow else self.values)

    def like(self, array: Array) -> Any:
        return self.home.put(array, array.dtype)

    def is_finite(self, projected: Any) -> bool:
        return bool(self.home.xp.all(self.home.xp.isfinite(projected[:, :1])))

    def costs(self) -> Costs:
        costs = Costs.dense(self.n_rows / SPEED, self.n_columns)
        return costs._replace(row_gram=self.n_rows**2 / SPEED * self.n_columns)

    def incomplete(self) -> Array:
        masks = (
            self.home.xp.any(chunk.values != chunk.values, axis=1) for _, chunk in self._chunks()
        )
        return np.concatenate([fetched(mask) for mask in masks])

    def project(self, matrix: Array, origin: Array, offset: Array | None = None) -> Any:
        on, scores = self._projected(matrix, origin, offset)
        if on is CPU:
            return self.like(scores.astype(matrix.dtype))
        return on.cast(scores, matrix.dtype)

    def product(self, vectors: Array, centring: Centring) -> Array:
        on, total = self._processor_for(vectors.dtype), np.zeros(vectors.shape)
        right = on.put(vectors.T)
        for _, chunk in self._chunks():
            rows = chunk._root_weighted(on, chunk._centred(on, centring))
            total += fetched(on.summed_products(on.times(rows, right), rows))
        return total

    def row_gram(self, centring: Centring, arithmetic: Arithmetic) -> CrossProducts:
        on = self._processor_for(FLOAT64 if arithmetic == "float64" else FLOAT32, checked=True)

        def products(columns: slice) -> Any:
            origin, offset, divisor = centring
            divisor = None if divisor is None else divisor[columns]
            strip = type(self)(self.values[:, columns])
            transposed = strip._centred(on, Centring(origin[columns], offset[columns], divisor)).T
            return on.summed_products(transposed, transposed)

        strips = slices(0, self.n_columns, max(CHUNK_VALUES // self.n_rows, 1))
        gram = reduce(add, map(products, strips))
        return _fetched_products(on, np.zeros(self.n_rows), gram, self.n_columns)

    def combine_rows(self, coefficients: Array, centring: Centring) -> Array:
        on = self._processor_for(coefficients.dtype, checked=True)
        parts = (
            on.times(on.put(coefficients[:, rows]), chunk._centred(on, centring))
            for rows, chunk in self._chunks()
        )
        return fetched(reduce(add, parts)).astype(coefficients.dtype)

    def _scores(self, matrix: Array, centring: Centring) -> Iterator[Block]:
        for part in self.parts(matrix.shape[1]):
            on, scores = part._projected(matrix, centring.origin, centring.offset)
            yield (Dense if on is CPU else type(self))(scores, part.weights)

    def _spread(self) -> Spread:
        on, centring = self._processor_for(FLOAT64), self._near_mean()
        totals = np.zeros((2, self.n_columns))
        for _, chunk in self._chunks():
            rows = chunk._root_weighted(on, chunk._centred(on, centring))
            for total, terms in zip(
                totals, (chunk._root_weighted(on, rows), rows * rows), strict=True
            ):
                total += fetched(on.xp.sum(terms, axis=0))
        return Spread.of_sums(self.n_rows, self.weight, centring.origin, *totals)

    def _cross_products(self, arithmetic: Arithmetic) -> tuple[Array, CrossProducts]:
        on = self._processor_for(FLOAT64 if arithmetic == "float64" else FLOAT32, checked=True)
        centring, sums, gram = self._near_mean(), np.zeros(self.n_columns), None
        for _, chunk in self._chunks():
            rows = chunk._root_weighted(on, chunk._centred(on, centring))
            total = on.xp.sum(chunk._root_weighted(on, rows), axis=0, dtype=on.types.get(FLOAT64))
            sums += fetched(total)
            products = on.summed_products(rows, rows)
            gram = products if gram is None else gram + products
        return centring.origin, _fetched_products(on, sums, gram, self.n_rows)

    def _qr_moments(self) -> Moments:
        parts = (Dense(chunk.to_numpy(), chunk.weights) for _, chunk in self._chunks())
        return reduce(add, (part._qr_moments() for part in parts))

    def _peaks(self) -> Array:
        home = self.home
        peaks = [home.xp.max(abs(home.cast(chunk.values)), axis=0) for _, chunk in self._chunks()]
        return np.max([fetched(peak) for peak in peaks], axis=0).astype(FLOAT64)

    def _divided(self, unit: Array) -> Self:
        return type(self)(self.home.cast(self.values) / self.home.put(unit), self.weights)

    def _processor_for(self, precision: np.dtype[Any], checked: bool = False) -> Processor:
        """Where to compute in this precision.

        Work whose rounding is `checked` afterwards may stay on a device that has no float64.
        """
        if self.home.dtype == FLOAT64 or self.dtype == FLOAT32:
            narrow = checked and self.home.dtype == FLOAT32
            return self.home.reaching(FLOAT32 if narrow else precision)
        return CPU

    def _chunks(self) -> Iterator[tuple[slice, Self]]:
        chunks = slices(0, self.n_rows, max(CHUNK_VALUES // self.n_columns, 1)) or [slice(0, 0)]
        return ((rows, self.take(rows)) for rows in chunks)

    def _centred(self, on: Processor, centring: Centring) -> Any:
        """Z. The centre is subtracted as a high and a low part, since float32 would round it."""
        wide = np.promote_types(self.dtype, on.dtype)
        shift = centring.origin.astype(wide)
        rest = (centring.origin - shift) + centring.offset
        rows = on.cast(self.to_numpy() if on is CPU else self.values, wide) - on.put(shift, wide)
        if rest.any():
            rows -= on.put(rest, wide)
        if centring.divisor is not None:
            rows /= on.put(centring.divisor, wide)
        return on.cast(rows)

    def _root_weighted(self, on: Processor, rows: Any) -> Any:
        """The rows times the square roots of their weights."""
        return rows if self.weights is None else rows * on.put(np.sqrt(self.weights)[:, None])

    def _projected(
        self, matrix: Array, origin: Array, offset: Array | None
    ) -> tuple[Processor, Any]:
        on = self._processor_for(matrix.dtype)
        centring = Centring(origin, np.zeros(self.n_columns) if offset is None else offset)
        right = on.put(matrix)
        parts = [on.times(chunk._centred(on, centring), right) for _, chunk in self._chunks()]
        return on, parts[0] if len(parts) == 1 else on.xp.concat(parts)

    def _near_mean(self) -> Centring:
        rows = scattered(self.n_rows, min(ORIGIN_ROWS, self.n_rows))
        if self.weights is not None:
            cumulative = np.cumsum(self.weights)
            rows = np.searchsorted(cumulative, (rows + 0.5) * (cumulative[-1] / self.n_rows))
        return Centring(Dense(self.take(rows).to_numpy())._origin(), np.zeros(self.n_columns))


def _fetched_products(on: Processor, sums: Array, gram: Any, n_terms: int) -> CrossProducts:
    gram = fetched(gram).astype(FLOAT64)
    route = f"{on.dtype} on {'the CPU' if on is CPU else on.device}"
    return CrossProducts(sums, (gram + gram.T) / 2, on.unit_roundoff(n_terms), None, route)
