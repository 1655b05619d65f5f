"""The contract of every fit to a table, and what those with scores do alike."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, wraps
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar, cast

import numpy as np

from eckart.arrays import Array
from eckart.checks import Missing, check_missing
from eckart.device_arrays import device_library, fetched
from eckart.messages import Remark
from eckart.names import Names, component_names, positions_of
from eckart.results.projection import Inputs, open_scores
from eckart.results.result import Grid, Result
from eckart.sources.block import Block

T = TypeVar("T")
Method = TypeVar("Method", bound=Callable[..., Any])


def or_one_row(method: Method) -> Method:
    """Let a method of rows take a flat array, list or Series too, and answer for that one row."""

    first = method.__code__.co_varnames[1]

    @wraps(method)
    def on_rows(self: Any, *given: Any, **options: Any) -> Any:
        if not given and first in options:
            given = (options.pop(first),)
        if len(given) == 1 and hasattr(given[0], "iloc") and given[0].ndim == 1:
            return _first(method(self, given[0].to_frame().T, **options))
        if len(given) != 1 or not is_one_row(given[0]):
            return method(self, *given, **options)
        row = given[0] if device_library(given[0]) else np.asanyarray(given[0])
        return _first(method(self, row[None, :], **options))

    return cast(Method, on_rows)


def is_one_row(data: Any) -> bool:
    """Whether `data` is a flat array or list, which stands for a single row."""
    if isinstance(data, np.ndarray) or device_library(data):
        return data.ndim == 1
    return (
        isinstance(data, list | tuple) and bool(data) and (data[0] is None or np.isscalar(data[0]))
    )


def as_rows(data: Any, columns: Names | None) -> Any:
    """A flat array, list, Series or dict as a table of one row. Anything else is left as it is.

    The entries of a Series or a dict are matched to the `columns` by name, if there are any.
    """
    if isinstance(data, Mapping) or (hasattr(data, "iloc") and data.ndim == 1):
        names, cells = zip(*data.items(), strict=True)
        return [[cells[j] for j in positions_of(columns, names)] if columns else cells]
    return np.asanyarray(fetched(data))[None] if is_one_row(data) else data


def _first(rows: Any) -> Any:
    if isinstance(rows, tuple):
        return type(rows)(*map(_first, rows))
    # The array API wants every axis of an index spelt out.
    return rows[0, ...] if device_library(rows) else getattr(rows, "iloc", rows)[0]


class Fit(Result):
    """The result of a fit to a table. A subclass gives each of these as a field or a property.

    Attributes:
        k: the number of components.
        names: the headings of their scores.
        columns: the names of the variables that the components run over, or None.
        n_rows: the rows that were used; None for a matrix that was given without it.
        converged: False where an iteration stopped short.
        remarks: what was done with the data, and what is worth knowing of the result.
    """

    prefix: ClassVar[str] = "PC"

    if TYPE_CHECKING:

        @property
        def k(self) -> int: ...
        @property
        def columns(self) -> Names | None: ...
        @property
        def n_rows(self) -> int | None: ...
        @property
        def converged(self) -> bool: ...
        @property
        def remarks(self) -> tuple[Remark, ...]: ...

    @cached_property
    def names(self) -> tuple[str, ...]:
        return component_names(self.k, self.prefix)


class Decomposition(Fit):
    """A fit that maps rows to scores and back. A subclass gives those maps for one block.

    Attributes:
        explained: (k,) each component's share of the total variance.
    """

    if TYPE_CHECKING:

        @property
        def explained(self) -> Array: ...

    @property
    def k(self) -> int:
        return len(self.explained)

    @property
    def cumulative(self) -> Array:
        """(k,) the share of the variance in the first component, the first two, and so on."""
        return np.minimum(np.cumsum(self.explained), 1.0)

    @property
    def inputs(self) -> Inputs:
        """The columns that new rows must have. Steps can make them differ from `columns`."""
        raise NotImplementedError

    def scores_of(self, block: Block) -> Any:
        """(n, k) the scores of a block that has the `inputs`."""
        raise NotImplementedError

    def rows_of(self, scores: Block) -> Any:
        """The rows that a block of scores stands for."""
        raise NotImplementedError

    @or_one_row
    def transform(
        self, data: Any, *, meta: Any = None, absent: str = "refuse", unshrink: bool = False
    ) -> Any:
        """The scores of any kind of data, in the same kind of container and with its labels.

        Named columns are matched by name. An incomplete row is refused, gets NaN scores, or is
        filled in first, as the fit's `missing` was "refuse", "drop" or "fit".

        Args:
            meta: a sheet of the columns that the step regress needs, where the data lacks them.
            absent: "refuse" data that lacks a column, or "fit" its cells as missing ones.
            unshrink: divide by the model's `shrinkage`, for rows that were not fitted.
        """
        if absent == "refuse" and unshrink is False:
            return self.inputs.open(data, meta).map_rows(self.scores_of, self.names)
        from eckart.results.new_rows import transformed

        return transformed(self, data, meta, absent, unshrink)

    @or_one_row
    def inverse_transform(self, scores: Any) -> Any:
        """The rows that these scores stand for."""
        return open_scores(scores, self.names).map_rows(self.rows_of, self.inputs.columns)

    def with_missing(self, missing: Missing) -> Self:
        """The same fit, which treats the missing cells of new rows in this way."""
        check_missing(missing)
        fit: Any = self
        if isinstance(self, OnModel):
            return replace(fit, model=fit.model.with_missing(missing))
        return replace(fit, missing=missing)


class FromModel(Generic[T]):
    """A member that a result shows as its own, but takes from the `Model` in its field `model`.

    `mean = FromModel[Array]()` in the class's body. A subclass may replace it by a field.
    """

    def __init__(self, holder: str = "model") -> None:
        self.holder = holder

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, result: Any, owner: type | None = None) -> T:
        # On the class itself this raises AttributeError, so a dataclass sees no default in it.
        return getattr(getattr(result, self.holder), self.name)


class OnModel(Fit):
    """A fit that holds a plain `model`, and shows its components as its own."""

    components = FromModel[Array]()
    eigenvalues = FromModel[Array]()
    explained = FromModel[Array]()
    cumulative = FromModel[Array]()
    k = FromModel[int]()
    columns = FromModel[Names | None]()
    n_rows = FromModel[int | None]()
    converged = FromModel[bool]()
    remarks = FromModel[tuple[Remark, ...]]()


def variance_grid(title: str, names: Sequence[str], variances: Array, shares: Array) -> Grid:
    cells = np.column_stack([variances, shares, np.cumsum(shares)])
    return Grid(title, names, ["eigenvalue", "share", "cumulative"], cells, [".6g", ".2%", ".2%"])


def scaling_words(scaled: bool, by: str = "std") -> str:
    how = {"std": "standardised", "pareto": "Pareto-scaled", "given": "divided as given"}[by]
    return f"columns {how if scaled else 'not scaled'}"


def spread_out(values: Array, used: Array) -> Array:
    """Values for the rows that were used, with NaN for the others. Whole numbers become floats."""
    if used.all():
        return values
    everywhere = np.full((len(used), *values.shape[1:]), np.nan, np.result_type(values, np.nan))
    everywhere[used] = values
    return everywhere
