"""Samples of any shape, stacked along a first axis. Those of one axis may come as a table."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from eckart.arrays import Array
from eckart.names import Names
from eckart.results.projection import open_scores
from eckart.sources.dense import Dense
from eckart.sources.opening import in_memory, numbers
from eckart.system.memory import require_memory


class Stack(NamedTuple):
    """Samples as real numbers, with NaN in masked cells. They may share the input's memory.

    Attributes:
        table: the frame or file that they came as, if any.
        single: whether just one was given, bare.
    """

    values: Array
    table: Dense | None = None
    single: bool = False

    @property
    def columns(self) -> Names | None:
        return None if self.table is None else self.table.columns

    def answer(self, results: Array, names: Names | None) -> Any:
        """A result for each sample, in the form in which the samples came."""
        if self.table is not None and results.ndim == 2:
            return self.table.wrap_output(results, names)
        return results[0] if self.single else results


def read_stack(data: Any, name: str) -> Stack:
    """Samples to fit. Messages call them `name`."""
    table = in_memory(data) if _is_table(data) else None
    return Stack(_as_array(data if table is None else table.values, name, fewest=1), table)


def new_stack(data: Any, name: str, shape: tuple[int, ...], columns: Names | None) -> Stack:
    """Samples of this shape for a fitted model. Named columns are matched by name."""
    table = in_memory(data, columns) if len(shape) == 1 and _is_table(data) else None
    array = _as_array(data if table is None else table.values, name, fewest=0)
    if shape not in (array.shape, array.shape[1:]):
        raise ValueError(
            f"the {name} have the shape {array.shape}, but the model expects one of shape "
            f"{shape}, or several along a first axis"
        )
    return Stack(array[None], single=True) if array.shape == shape else Stack(array, table)


def score_stack(scores: Any, shape: tuple[int, ...], names: Names) -> Stack:
    """Scores of this shape. A table is matched by these names, if it has them."""
    if len(shape) == 1 and _is_table(scores):
        scores = open_scores(scores, names)
    return new_stack(scores, "scores", shape, None)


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
        array = np.asanyarray(data)
    except ValueError:
        raise ValueError(f"the parts of the {name} differ in shape: give them all one") from None
    if not (array.ndim and len(array) >= fewest and all(array.shape[1:])):
        found = f"of shape {array.shape}" if array.ndim else f"a {type(data).__name__}"
        raise ValueError(f"the {name} cannot be {found}: pass an array that has cells")
    if type(array) is np.ndarray and array.dtype.kind in "fiub":
        return array
    return numbers(array.reshape(len(array), math.prod(array.shape[1:]))).reshape(array.shape)
