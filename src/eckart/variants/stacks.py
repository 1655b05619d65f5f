"""Samples of any shape, stacked along a first axis. Those of one axis may come as a table."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from eckart.arrays import Array
from eckart.device_arrays import fetched
from eckart.names import Names
from eckart.results.decomposition import or_one_row
from eckart.results.projection import open_scores
from eckart.schema import record
from eckart.sources.containers import numbers
from eckart.sources.dense import Dense
from eckart.sources.opening import in_memory
from eckart.sources.tables import open_rows
from eckart.system.memory import require_memory
from eckart.variants.results import Variant


@record
class StackVariant(Variant):
    """A variant that maps samples to scores and back. A subclass gives those maps for arrays.

    Attributes:
        columns: the names of a sample's cells, if the samples came as a table.
    """

    columns: Names | None = None

    @property
    def k(self) -> int:
        return self.explained.size

    @or_one_row
    def transform(self, samples: Any) -> Any:
        """The scores of samples, or of one. A table is matched by name and keeps its labels."""
        shape = self._sample_shape
        if len(shape) == 1 and _is_table(samples):
            samples = in_memory(samples, self.columns)
        return _mapped(self._scores_of, samples, "samples", shape, self.names)

    @or_one_row
    def inverse_transform(self, scores: Any) -> Any:
        """The samples that these scores stand for."""
        shape = self.explained.shape
        if len(shape) == 1 and _is_table(scores):
            scores = in_memory(open_scores(scores, self.names))
        return _mapped(self._samples_of, scores, "scores", shape, self.columns)

    def check_loaded(self) -> None:
        if self.columns is not None and (len(self.columns),) != self._sample_shape:
            raise ValueError("names that do not match the cells of a sample")

    @property
    def _sample_shape(self) -> tuple[int, ...]:
        raise NotImplementedError

    def _scores_of(self, samples: Array) -> Array:
        raise NotImplementedError

    def _samples_of(self, scores: Array) -> Array:
        raise NotImplementedError


def read_stack(data: Any, name: str) -> tuple[Array, Names | None]:
    """Samples to fit, which messages call `name`, and their columns if they came as a table.

    Masked cells become NaN. The array may share the input's memory.
    """
    if not _is_table(data):
        return _as_array(data, name, fewest=1), None
    table = open_rows(data).block
    return table.values, table.columns


def _mapped(
    work: Callable[..., Array], data: Any, name: str, shape: tuple[int, ...], names: Names | None
) -> Any:
    """`work` on one or several items of this shape, answered in the form in which they came."""
    array = _as_array(data.values if isinstance(data, Dense) else data, name, fewest=0)
    if array.shape == shape:
        return work(array[None])[0]
    if array.shape[1:] != shape:
        raise ValueError(
            f"the {name} have the shape {array.shape}, but the model expects one of shape "
            f"{shape}, or several along a first axis"
        )
    found = work(array)
    return data.wrap_output(found, names) if isinstance(data, Dense) and found.ndim == 2 else found


def check_finite(array: Array, cure: str, *, allow_missing: bool = False) -> None:
    bad = np.isinf(array) if allow_missing else ~np.isfinite(array)
    if bad.any():
        place = tuple(map(int, np.unravel_index(bad.argmax(), bad.shape)))
        problem = "a missing value (NaN)" if np.isnan(array[place]) else "an infinity"
        raise ValueError(f"there is {problem} at index {place}: {cure}")


def require_copies(array: Array, count: float) -> None:
    job = f"decomposing an array of shape {array.shape}"
    require_memory(8.0 * count * array.size, job, "pass a part of it")


def _is_table(data: Any) -> bool:
    """Whether data is a frame, a file or the like, and not an array or a collection of them."""
    if hasattr(data, "shape"):
        return len(data.shape) == 2 and not isinstance(data, np.ndarray)
    return isinstance(data, str) or not isinstance(data, Iterable)


def _as_array(data: Any, name: str, fewest: int) -> Array:
    try:
        array = np.asanyarray(list(map(fetched, data)) if isinstance(data, list) else fetched(data))
    except ValueError:
        raise ValueError(f"the parts of the {name} differ in shape: give them all one") from None
    if not (array.ndim and len(array) >= fewest and all(array.shape[1:])):
        found = f"of shape {array.shape}" if array.ndim else f"a {type(data).__name__}"
        raise ValueError(f"the {name} cannot be {found}: pass an array that has cells")
    if type(array) is np.ndarray and array.dtype.kind in "fiub":
        return array
    return numbers(array.reshape(len(array), math.prod(array.shape[1:]))).reshape(array.shape)
