"""PyTorch, CuPy and JAX arrays, through the array API.

Whatever is as long as the data is computed on the array's device. Summaries and vectors are small,
and come to main memory, where the solvers are.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, reduce, wraps
from operator import add
from typing import Any, Self, TypeVar, cast

import numpy as np

from eckart.arrays import FLOAT32, FLOAT64, Array, slices
from eckart.device_arrays import device_library, fetched
from eckart.numerics.gram import Arithmetic, CrossProducts
from eckart.scatter import Spread
from eckart.sources.block import SAFE_FLOAT32_SQUARES, Block, scattered
from eckart.sources.dense import ORIGIN_ROWS, Dense
from eckart.sources.errors import check_shape, complex_data
from eckart.sources.processors import CHUNK_VALUES, CPU, Processor, own_device
from eckart.sources.source import Centring, Costs

# How many times faster than the CPU a device is taken to multiply, when routes are compared.
SPEED = 20
DLPACK_CPU = 1

Method = TypeVar("Method", bound=Callable[..., Any])


def open_device(data: Any) -> Block:
    """An array of another library. One that lies in main memory is read by NumPy, in place."""
    block = Device.of(data)
    if not _is_in_main_memory(block.values):
        return block
    return Dense(block.to_numpy(), wrap_output=lambda rows, names: block.like(rows))


def _is_in_main_memory(array: Any) -> bool:
    # DLPack has no name for some devices, such as Apple's GPU or a set of several.
    match device_library(array):
        case "jax":
            return all(device.platform == "cpu" for device in array.devices())
        case "torch":
            return array.device.type == "cpu"
    return array.__dlpack_device__()[0] == DLPACK_CPU


def _on_own_device(method: Method) -> Method:
    @wraps(method)
    def within(self: "Device", *arguments: Any, **named: Any) -> Any:
        with own_device(self.values):
            return method(self, *arguments, **named)

    return cast(Method, within)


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
        library = device_library(data)
        is_sparse_tensor = library == "torch" and str(data.layout) != "torch.strided"
        if is_sparse_tensor or hasattr(data, "todense"):
            raise ValueError(
                f"a sparse array of {library} is not supported: pass a SciPy sparse matrix"
            )
        if library == "torch":
            data = data.detach()
        elif library == "jax":
            data = _sharded_automatically(data)
        block = cls(data)
        if block.home.xp.isdtype(data.dtype, "complex floating"):
            raise complex_data()
        return block

    @staticmethod
    def join_short(blocks: Iterable[Block]) -> Iterator[Block]:
        """The same rows, with short blocks joined on their device.

        Each block sends a summary to main memory, and that of a short one is larger than its rows.
        """
        held: list[Device] = []
        n_held = 0
        for block in blocks:
            enough = max(CHUNK_VALUES // 2 // block.n_columns, 4 * block.n_columns)
            is_short = isinstance(block, Device) and block.n_rows < enough
            if held and not (is_short and n_held < enough and held[0]._can_join(block)):
                yield _joined(held)
                held, n_held = [], 0
            if isinstance(block, Device) and is_short:
                # The reader may overwrite a batch once the next is asked for.
                held.append(block._copy())
                n_held += block.n_rows
            else:
                yield block
        if held:
            yield _joined(held)

    def _can_join(self, other: Any) -> bool:
        return self.home == other.home and self.values.dtype == other.values.dtype

    @_on_own_device
    def _copy(self) -> Self:
        copy = self.home.xp.astype(self.values, self.values.dtype, copy=True)
        return type(self)(copy, self.weights)

    @_on_own_device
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
        values = fetched(self.values)
        return values.astype(FLOAT32, copy=False) if self.dtype == FLOAT32 else values

    @_on_own_device
    def like(self, array: Array) -> Any:
        return self.home.put(array, array.dtype)

    @_on_own_device
    def is_finite(self, projected: Any) -> bool:
        return bool(self.home.xp.all(self.home.xp.isfinite(projected[:, :1])))

    def costs(self) -> Costs:
        costs = Costs.dense(self.n_rows / SPEED, self.n_columns)
        return costs._replace(row_gram=self.n_rows**2 / SPEED * self.n_columns)

    @_on_own_device
    def incomplete(self) -> Array:
        masks = (
            self.home.xp.any(chunk.values != chunk.values, axis=1) for _, chunk in self._chunks()
        )
        return np.concatenate([fetched(mask) for mask in masks])

    @_on_own_device
    def project(self, matrix: Array, origin: Array, offset: Array | None = None) -> Any:
        # A device without float64 can only return float32, whatever the matrix is.
        dtype = matrix.dtype if matrix.dtype in self.home.types else FLOAT32
        on, scores = self._projected(matrix, origin, offset, dtype)
        return self.like(scores.astype(dtype)) if on is CPU else on.cast(scores, dtype)

    @_on_own_device
    def expand(self, matrix: Array, mean: Array) -> Any:
        return super().expand(matrix, mean)

    @_on_own_device
    def distances(self, axes: Array, centring: Centring) -> tuple[Any, Array] | None:
        """Z @ axes.T on the device, and each row's squared distance from the axes' subspace.

        None where a cell is not finite, or where the device's arithmetic cannot give them.
        """
        on = self._processor_for(FLOAT64, checked=True)
        if on is CPU or not self.n_rows:
            return None
        placed, scores, squares = on.put(axes), [], []
        for _, chunk in self._chunks():
            rows = chunk._centred(on, centring)
            scores.append(on.times(rows, placed.T))
            rows -= on.times(scores[-1], placed)
            squares.append(fetched(on.xp.sum(rows * rows, axis=1)))
        found = np.concatenate(squares, dtype=FLOAT64)
        is_safe = np.isfinite(found).all() if on.dtype == FLOAT64 else _suits_float32(found)
        return (on.xp.concat(scores), found) if is_safe else None

    @_on_own_device
    def product(self, vectors: Array, centring: Centring) -> Array:
        on, total = self._processor_for(vectors.dtype), np.zeros(vectors.shape)
        right = on.put(vectors.T)
        for _, chunk in self._chunks():
            rows = chunk._root_weighted(on, chunk._centred(on, centring))
            total += fetched(on.summed_products(on.times(rows, right), rows))
        return total

    @_on_own_device
    def row_gram(self, centring: Centring, arithmetic: Arithmetic) -> CrossProducts:
        on = self._processor_for(FLOAT64 if arithmetic == "float64" else FLOAT32, checked=True)
        found = self._row_gram_on(on, centring)
        if on.dtype == FLOAT32 and not _suits_float32(found.gram.diagonal()):
            return self._row_gram_on(self._processor_for(FLOAT64), centring)
        return found

    def _row_gram_on(self, on: Processor, centring: Centring) -> CrossProducts:
        def products(columns: slice) -> Any:
            origin, offset, divisor = centring
            divisor = None if divisor is None else divisor[columns]
            strip = type(self)(self.values[:, columns])
            rows = strip._centred(on, Centring(origin[columns], offset[columns], divisor))
            return on.summed_products(rows.T, rows.T)

        strips = slices(0, self.n_columns, max(CHUNK_VALUES // self.n_rows, 1))
        gram = reduce(add, map(products, strips))
        return _fetched_products(on, np.zeros(self.n_rows), gram, self.n_columns)

    @_on_own_device
    def combine_rows(self, coefficients: Array, centring: Centring) -> Array:
        # The coefficients are about 1 / the size of the rows, which may not suit float32.
        with np.errstate(over="ignore"):
            is_ordinary = _suits_float32(np.square(np.abs(coefficients).max(keepdims=True)))
        on = self._processor_for(coefficients.dtype, checked=is_ordinary)
        parts = (
            on.times(on.put(coefficients[:, rows]), chunk._centred(on, centring))
            for rows, chunk in self._chunks()
        )
        return fetched(reduce(add, parts)).astype(coefficients.dtype)

    def residual_squares(self, vectors: Array, centring: Centring) -> float:
        found = self.distances(vectors, centring) if self.home.dtype == FLOAT64 else None
        if found is None:
            return super().residual_squares(vectors, centring)
        return float(found[1].sum() if self.weights is None else self.weights @ found[1])

    def _scores(self, matrix: Array, centring: Centring) -> Iterator[Block]:
        for part in self.parts(matrix.shape[1]):
            on, scores = part._projected(matrix, centring.origin, centring.offset, matrix.dtype)
            yield (Dense if on is CPU else type(self))(scores, part.weights)

    @_on_own_device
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

    @_on_own_device
    def _cross_products(self, arithmetic: Arithmetic) -> tuple[Array, CrossProducts]:
        on = self._processor_for(FLOAT64 if arithmetic == "float64" else FLOAT32, checked=True)
        centring = self._near_mean()
        found = self._cross_products_on(on, centring)
        if arithmetic == "float64" and on.dtype == FLOAT32:
            # The caller takes these for float64, and so would not see that they left the range.
            squares = found.gram.diagonal()
            spread = Spread.of_sums(self.n_rows, self.weight, centring.origin, found.sums, squares)
            if not self._is_safe(spread, SAFE_FLOAT32_SQUARES):
                found = self._cross_products_on(CPU, centring)
        return centring.origin, found

    def _cross_products_on(self, on: Processor, centring: Centring) -> CrossProducts:
        sums, gram = np.zeros(self.n_columns), None
        for _, chunk in self._chunks():
            rows = chunk._root_weighted(on, chunk._centred(on, centring))
            total = on.xp.sum(chunk._root_weighted(on, rows), axis=0, dtype=on.types.get(FLOAT64))
            sums += fetched(total)
            products = on.summed_products(rows, rows)
            gram = products if gram is None else gram + products
        return _fetched_products(on, sums, gram, self.n_rows)

    @_on_own_device
    def _peaks(self) -> Array:
        home = self.home
        peaks = [home.xp.max(abs(home.cast(chunk.values)), axis=0) for _, chunk in self._chunks()]
        return np.max([fetched(peak) for peak in peaks], axis=0).astype(FLOAT64)

    @_on_own_device
    def _divided(self, unit: Array) -> Self:
        return type(self)(self.home.cast(self.values) / self.home.put(unit), self.weights)

    def _processor_for(self, precision: np.dtype[Any], checked: bool = False) -> Processor:
        """Where to compute in this precision.

        Work whose rounding is `checked` afterwards may stay on a device that has no float64.
        """
        home = self.home
        if home.dtype == FLOAT64:
            return home.reaching(precision)
        if self.dtype == FLOAT32:
            return home.reaching(FLOAT32 if checked else precision)
        # float32 holds bytes and short integers exactly, but not longer ones.
        kind = self.values.dtype
        is_exact = home.xp.isdtype(kind, "bool") or home.xp.iinfo(kind).bits <= 16
        return home.reaching(precision) if is_exact else CPU

    def _chunks(self) -> Iterator[tuple[slice, Self]]:
        chunks = slices(0, self.n_rows, max(CHUNK_VALUES // self.n_columns, 1)) or [slice(0, 0)]
        return ((rows, self.take(rows)) for rows in chunks)

    def _centred(self, on: Processor, centring: Centring) -> Any:
        """Z. The centre is subtracted as a high and a low part, since float32 would round it."""
        wide = np.promote_types(self.dtype, on.dtype) if FLOAT64 in on.types else FLOAT32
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

    @_on_own_device
    def _projected(
        self, matrix: Array, origin: Array, offset: Array | None, dtype: np.dtype[Any]
    ) -> tuple[Processor, Any]:
        on = self._processor_for(dtype)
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
    place = "several devices" if on.device is None else on.device
    route = f"{on.dtype} on {'the CPU' if on is CPU else place}"
    return CrossProducts(sums, (gram + gram.T) / 2, on.unit_roundoff(n_terms), None, route)


def _suits_float32(squares: Array) -> bool:
    """Whether sums of squares are well inside float32's range. NaN is not."""
    return bool(1 / SAFE_FLOAT32_SQUARES < squares.max() < SAFE_FLOAT32_SQUARES)


def _joined(blocks: list[Device]) -> Device:
    first = blocks[0]
    weights: list[Any] = [block.weights for block in blocks]
    with own_device(first.values):
        values = first.home.xp.concat([block.values for block in blocks])
    return Device(values, None if first.weights is None else np.concatenate(weights))


def _sharded_automatically(array: Any) -> Any:
    """A JAX array on a mesh whose axes are not "explicit", for those refuse sums over shards."""
    import jax

    mesh = getattr(array.sharding, "mesh", None)
    if mesh is None:
        return array
    automatic = jax.sharding.Mesh(mesh.devices, mesh.axis_names)
    return jax.device_put(array, jax.sharding.NamedSharding(automatic, array.sharding.spec))
