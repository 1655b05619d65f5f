"""The rules that choose a file's variables and labels, for a table that is in memory already."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from eckart.arrays import Array
from eckart.files.layout.columns import JUDGED_ROWS, Kind
from eckart.files.layout.keys import filled_down, with_keys
from eckart.files.layout.missing_codes import Extremes, SuspectCode
from eckart.files.layout.reshaping import read_matrix
from eckart.files.layout.roles import assign_roles
from eckart.files.options import ReadOptions
from eckart.files.readers.reader import ArrayReader, texts
from eckart.files.remarks import file_remark
from eckart.files.table import Table
from eckart.labels import RowLabels
from eckart.messages import Remark, argument
from eckart.names import Names

# The caller knows of its text columns, and has its own advice for a single variable.
_UNSAID = ("text-columns", "one-variable", "label-columns")


class Judgement(NamedTuple):
    """What a file's reader would make of a table.

    Attributes:
        left_out: the columns of numbers that are no variables: ids, years, time and empty ones.
        row_labels: what names the rows; None if nothing does.
        matrix: if the table is a matrix, that matrix. See its `is_matrix` and `is_distances`.
    """

    left_out: Names
    row_labels: RowLabels | None
    matrix: Table | None
    remarks: tuple[Remark, ...]


def judge_columns(
    headings: Names,
    values: Array,
    others: Mapping[Hashable, Array],
    index: RowLabels | None,
    *,
    labels_only: bool = False,
    keep: Sequence[str] = (),
) -> Judgement:
    """Choose a table's variables and labels. The messages name `columns` as the way to overrule.

    Args:
        headings: those of all the columns, in order.
        values: (n, p) the columns that are not in `others`.
        others: the columns of text, dates and categories, with None for a missing cell.
        index: the rows' own labels, unless they only count.
        labels_only: the caller has named the variables, so none is left out or doubted.
        keep: columns that have a role of their own, so that nothing is said of leaving them out.

    Raises:
        ValueError: a number looks like a code for a missing cell, or a matrix has a fault.
    """
    remarks: list[Remark] = []
    overrule = f"{argument('columns')}=..."

    def say(code: str, *given: Any, **parts: Any) -> None:
        if code not in _UNSAID:
            remarks.append(file_remark(code, *given, **parts | {"option": overrule}))

    numeric = [name for name in headings if name not in others]
    by_name = dict(zip(numeric, values.T, strict=True))
    by_name |= {name: np.asarray(cells, object) for name, cells in others.items()}
    levels = [] if index is None else [_as_objects(cells, len(headings)) for cells in index.columns]
    names = [*(() if index is None else index.headings), *map(str, headings)]
    arrays = [*levels, *(by_name[name] for name in headings)]
    reader = ArrayReader("the table", names, arrays)
    matrix = None if labels_only else read_matrix(reader, ReadOptions(), say, overrule)
    if matrix is not None:
        return Judgement((), None, matrix, tuple(remarks))

    columns = with_keys(reader.columns, reader.is_judged_whole)
    beside = [column.name for column in columns if column.kind is Kind.TEXT]
    roles = assign_roles(reader.name, columns, ReadOptions(keep=beside, keep_if_there=keep), say)
    variables = {headings[at - len(levels)] for at in roles.variables}
    if not labels_only and (code := _suspect_code(values, [name in variables for name in numeric])):
        raise ValueError(
            f"{code.described(numeric)}: replace it with NaN if it is one, or name the variables "
            f"with {overrule} if it is a reading"
        )

    def key(at: int) -> Array:
        if at < len(levels) and index is not None:
            return index.columns[at]
        if columns[at].is_grouped:
            return np.array(filled_down(texts(arrays[at].tolist()).tolist()), object)
        return arrays[at] if arrays[at].dtype == object else texts(arrays[at].tolist())

    keys = sorted(
        {*range(len(levels)), *roles.keys, *([] if roles.label is None else [roles.label])}
    )
    labels = (
        RowLabels(columns=tuple(map(key, keys)), headings=tuple(names[at] for at in keys))
        if keys
        else None
    )
    if labels_only:
        return Judgement((), labels, None, ())
    left_out = tuple(name for name in numeric if name not in variables)
    return Judgement(left_out, labels, None, tuple(remarks))


def _suspect_code(values: Array, is_variable: Sequence[bool]) -> SuspectCode | None:
    extremes, others = Extremes(len(is_variable)), np.logical_not(is_variable)
    extremes.add(values)
    extremes.ends[:, others] = extremes.nexts[:, others] = -np.inf
    return extremes.suspect()


def _as_objects(level: Any, n_columns: int) -> Array:
    """A level of an index, as far as it is looked at: a million dates are slow to convert."""
    cells, count = np.empty(len(level), object), max(JUDGED_ROWS, n_columns)
    cells[:count] = np.fromiter(level[:count], object)
    return cells
