"""A table as it was read from a file."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from eckart.arrays import Array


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
        remarks: what was skipped or left out, a sentence each.
        name: the file's name, for messages.
    """

    values: Array
    columns: tuple[str, ...]
    labels: Array | None = None
    label_name: str = ""
    others: Mapping[str, Array] = field(default_factory=dict)
    is_matrix: bool = False
    remarks: tuple[str, ...] = ()
    name: str = ""

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self.values, dtype=dtype, copy=copy)
