"""A table as it was read from a file."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from eckart.arrays import Array
from eckart.files.options import option
from eckart.labels import RowLabels
from eckart.messages import Remark, counted, for_caller, listed


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """The numbers of a file, or of a batch of its rows, with what stood beside them.

    `read_table` makes one. Every function that takes a table takes it, and so does `numpy.asarray`.

    Attributes:
        values: (n, p) numbers to analyse; a missing cell is NaN.
        columns: their p names.
        labels: the n row labels as text, if the file has any.
        label_name: the heading above the row labels.
        others: the columns left out of `values` (text, dates, ids), by name.
        is_matrix: whether `values` is a covariance or correlation matrix.
        remarks: what was skipped or left out, each a sentence with a `code`.
        name: the file's name, for messages.
        meta: those of `others` that are a sample sheet, as the obs of an .h5ad file is.
        label_columns: where one column is not enough to name the rows, those that do so together,
            such as a region and a year. They are in `others`, or are `label_name`.
        is_distances: whether `values` is a matrix of the distances between its rows.
        descriptions: the variable labels of an SPSS or Stata file, by the columns' names.
        value_labels: what a column's values stand for, where such a file says so.
        lost: (n, p) what float64 took from whole numbers above 2⁵³, if there are any.

    Examples:
        >>> wine = eckart.read_table("examples/wine.csv", columns="alcohol:ash")
        >>> wine.values[0].tolist(), wine.others["cultivar"][0]
        ([14.23, 1.71, 2.43], 'A')
        >>> wine
        Table of 178 rows
        Variables: 'alcohol', 'malic_acid', 'ash'
        Other columns: 'cultivar'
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
    meta: tuple[str, ...] = ()
    is_distances: bool = False
    descriptions: Mapping[str, str] = field(default_factory=dict)
    value_labels: Mapping[str, Mapping[Any, str]] = field(default_factory=dict)
    lost: Array | None = None

    @property
    def row_labels(self) -> RowLabels | None:
        """What names the rows, whether that is one column or several."""
        if self.label_columns:
            columns = tuple(self.others.get(name, self.labels) for name in self.label_columns)
            return RowLabels(columns=columns, headings=self.label_columns)
        return (
            None if self.labels is None else RowLabels.of(np.asarray(self.labels), self.label_name)
        )

    def refuse_distances(self) -> None:
        """For a method that would take them for observations."""
        if self.is_distances:
            method = for_caller(python="eckart.principal_coordinates", command="--method pcoa")
            raise ValueError(
                f"{self.name or 'the table'} is a matrix of distances, as it is symmetric with a "
                f"diagonal of zeros: analyse it with {method}, or give {option('matrix', False)} "
                "if its rows are observations"
            )

    def __repr__(self) -> str:
        labels = self.row_labels
        parts = {
            "Variables": self.columns,
            "First rows": () if labels is None else labels[:3].texts,
            "Other columns": list(self.others),
        }
        lines = (f"{title}: {listed(names)}" for title, names in parts.items() if names)
        return "\n".join([f"Table of {counted(len(self.values), 'row')}", *lines])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self.values, dtype=dtype, copy=copy)


def native(array: Array) -> Array:
    """In this machine's order of bytes."""
    return array.astype(array.dtype.newbyteorder("="), copy=False)
