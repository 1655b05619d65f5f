"""A table as it was read from a file."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from eckart.arrays import Array
from eckart.labels import RowLabels
from eckart.messages import Remark


@dataclass(frozen=True, eq=False)
class Table:
    """The numbers of a file, or of a batch of its rows, with what stood beside them.

    Attributes:
        values: (n, p) numbers to analyse; a missing cell is NaN.
        columns: their p names.
        labels: the n row labels as text, if the file has any.
        label_name: the heading above the row labels.
        others: the columns left out of `values` (text, dates, ids), by name.
        is_matrix: whether `values` is a covariance or correlation matrix.
        remarks: what was skipped or left out, each a sentence with a `code`.
        name: the file's name, for messages.
        label_columns: where several of `others` name each row together, such as a region and a
            year, their names. `labels` then holds their cells joined.
    """

    values: Array
    columns: tuple[str, ...]
    labels: Array | None = None
    label_name: str = ""
    others: Mapping[str, Array] = field(default_factory=dict)
    is_matrix: bool = False
    remarks: tuple[Remark, ...] = ()
    name: str = ""
    label_columns: tuple[str, ...] = ()

    @property
    def row_labels(self) -> RowLabels | None:
        if self.label_columns:
            columns = tuple(self.others[name] for name in self.label_columns)
            return RowLabels(columns=columns, headings=self.label_columns)
        return (
            None if self.labels is None else RowLabels.of(np.asarray(self.labels), self.label_name)
        )

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self.values, dtype=dtype, copy=copy)


def native(array: Array) -> Array:
    """In this machine's order of bytes."""
    return array.astype(array.dtype.newbyteorder("="), copy=False)
