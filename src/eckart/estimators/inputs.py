"""Where scikit-learn reads a frame otherwise than eckart's functions do."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, TypeVar

from eckart.labels import is_labelled
from eckart.names import Names
from eckart.sources.containers import is_frame

T = TypeVar("T")


def read(opener: Callable[[Any], T], data: Any) -> T:
    """`opener(data)`, for the frames too that only scikit-learn would take.

    Those hold numbers as text or as categories, or repeat headings that are no strings. They are
    converted only once they have been refused, so that ordinary frames pay nothing.
    """
    try:
        return opener(data)
    except ValueError:
        if not is_frame(data) or (converted := _converted(data)) is data:
            raise
    return opener(converted)


def matches_by_label(columns: Names, data: Any) -> bool:
    """Whether new data is matched to the fitted columns by its headings, if it has any.

    To scikit-learn only strings are names. Other headings count if all the fitted ones are there.
    """
    if _are_names(columns) and not hasattr(data, "iloc"):
        return True
    given = getattr(data, "column_names", None) or getattr(data, "columns", None)
    if given is None or (_are_names(columns) and _are_names(given)):
        return True
    return set(map(str, columns)) <= set(map(str, given))


def row_weights(data: Any, weights: Any) -> Any:
    """`sample_weight`, without its labels unless they surely are those of the rows.

    scikit-learn matches by position, so its users reset an index or let a pipeline drop one.
    """
    if not (hasattr(weights, "iloc") and hasattr(data, "iloc")) or len(weights) != len(data):
        return weights
    are_shared = is_labelled(data) and is_labelled(weights) and weights.index.isin(data.index).any()
    return weights if are_shared else weights.to_numpy()


def _are_names(headings: Iterable[Any]) -> bool:
    return any(isinstance(heading, str) for heading in headings)


def _converted(data: Any) -> Any:
    """The frame as scikit-learn would read it: the same object, if nothing needs to change."""
    import narwhals.stable.v2 as nw

    if hasattr(data, "iloc") and not data.columns.is_unique:
        if _are_names(data.columns):
            return data
        data = data.set_axis(range(data.shape[1]), axis=1)
    frame = nw.from_native(data, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        return data
    numbers = []
    for name, dtype in frame.schema.items():
        if dtype in (nw.String, nw.Categorical, nw.Enum):
            # By way of text, since a category's own number is its code.
            with suppress(ValueError, TypeError):
                numbers.append(frame.get_column(name).cast(nw.String).cast(nw.Float64))
    return frame.with_columns(numbers).to_native() if numbers else data
