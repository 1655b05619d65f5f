"""The labels of rows, and the matching of values to rows by them."""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Self

import numpy as np

from eckart.arrays import Array
from eckart.messages import argument, listed, quoted
from eckart.schema import Saved, anything, record


@record
class RowLabels(Saved):
    """One or several columns that name each row, such as a region and a year.

    Attributes:
        columns: arrays, or pandas indexes, which are not converted until they are needed.
        headings: a heading for each, which may be "".
    """

    kind: ClassVar[str] = "labels"

    columns: Annotated[tuple[Annotated[Any, "n", anything], ...], "levels"]
    headings: Annotated[tuple[str, ...], "levels"]

    @classmethod
    def of(cls, cells: Any, heading: str = "") -> Self:
        """From an array, or from a pandas index of any number of levels."""
        if getattr(cells, "nlevels", 1) == 1:
            name = getattr(cells, "name", None)
            return cls(columns=(cells,), headings=(heading if name is None else str(name),))
        return cls(
            columns=tuple(map(cells.get_level_values, range(cells.nlevels))),
            headings=tuple("" if name is None else str(name) for name in cells.names),
        )

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The labels of several blocks, one after another."""
        levels = zip(*(part.columns for part in parts), strict=True)
        return cls(columns=tuple(map(np.concatenate, levels)), headings=parts[0].headings)

    def __len__(self) -> int:
        return len(self.columns[0])

    def __getitem__(self, rows: slice | Array) -> Self:
        columns = tuple(cells[rows] for cells in self.columns)
        return type(self)(columns=columns, headings=self.headings)

    def copy(self) -> Self:
        """The same labels in arrays of their own, for a result to keep."""
        return type(self)(columns=tuple(map(np.array, self.columns)), headings=self.headings)

    @property
    def array(self) -> Array:
        """(n,) a copy of the one column, or a tuple for each row where there are several."""
        if len(self.columns) == 1:
            return np.array(self.columns[0])
        return np.fromiter(zip(*map(list, self.columns), strict=True), object, len(self))

    @property
    def texts(self) -> list[str]:
        """Each row's name, as it is shown."""
        return [" ".join(cells) for cells in zip(*map(_as_text, self.columns), strict=True)]

    @property
    def heading(self) -> str:
        return " ".join(self.headings).strip()

    @property
    def by_heading(self) -> dict[str, Any]:
        """The columns, to be written to a file."""
        return {
            heading or "label": cells
            for heading, cells in zip(self.headings, self.columns, strict=True)
        }

    @property
    def only_count_rows(self) -> bool:
        """Whether they are 0, 1, 2, ..., as in a frame that was given no index."""
        cells = self.columns[0]
        if len(self.columns) > 1 or cells.dtype.kind not in "iu":
            return False
        if hasattr(cells, "step"):
            return (cells.start, cells.step) == (0, 1)
        return np.array_equal(cells, np.arange(len(cells)))


def naming(labels: RowLabels | None) -> RowLabels | None:
    """The labels, unless they only count the rows."""
    return None if labels is None or labels.only_count_rows else labels


def is_labelled(values: Any) -> bool:
    """Whether these are a pandas Series or frame whose index does more than count."""
    return hasattr(values, "iloc") and not RowLabels.of(values.index).only_count_rows


def aligned(values: Any, labels: RowLabels | None, name: str) -> Any:
    """The argument `name` in the order of the rows: a pandas Series or frame is matched by label.

    Anything else is returned as it is, to be matched by position. So is a Series where one side has
    no labels to speak of: its index, or that of the rows, only counts, and they cannot be matched.
    """
    if labels is None or not hasattr(values, "iloc"):
        return values
    index, own, wanted = values.index, RowLabels.of(values.index), labels.array
    if len(own) == len(labels) and np.array_equal(own.array, wanted):
        return values
    positions = np.full(len(labels), -1)
    if index.is_unique and index.nlevels == len(labels.columns):
        positions = index.get_indexer(wanted.tolist() if index.nlevels > 1 else wanted)
    if (positions < 0).any() and index.is_unique and not own.only_count_rows:
        # A file's labels are text, where the Series may have numbers or dates.
        places = {text: place for place, text in enumerate(own.texts)}
        positions = np.array([places.get(text, -1) for text in labels.texts], np.intp)
    if (positions >= 0).all():
        return values.iloc[positions]
    if own.only_count_rows or (labels.only_count_rows and index.dtype.kind not in "iu"):
        return values
    if index.is_unique:
        problem = f"lacks the rows {listed(labels[np.flatnonzero(positions < 0)].texts)}"
    else:
        problem = f"has the label {quoted(index[index.duplicated()][0])} twice"
    raise ValueError(
        f"{argument(name)} {problem}: it is matched to the rows by label, so give it the same "
        "labels, or pass an array in the rows' order"
    )


def _as_text(cells: Any) -> list[str]:
    cells = np.asarray(cells)
    if cells.dtype.kind == "M":
        return np.datetime_as_string(cells, "auto").tolist()
    return list(map(str, cells.tolist()))
