"""A table of answers, from any kind of data, and the matrix of their indicators."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from eckart.arrays import Array
from eckart.files.atomic import PathLike
from eckart.files.layout.numerals import MARK, NUMBER, any_number_in, kind_of
from eckart.files.options import ReadOptions
from eckart.files.table import Table
from eckart.interpret.coding import matched_to, missing_category
from eckart.interpret.ordination.points import Categories
from eckart.interpret.ordination.tables import read_numbers, table_file
from eckart.labels import RowLabels, naming
from eckart.messages import Remark
from eckart.names import Names, column_names, positions_of
from eckart.sources.block import OutputWrapper, as_array
from eckart.sources.categories import MISSING, Categorical
from eckart.sources.containers import as_frame
from eckart.sources.errors import no_rows, wrong_width
from eckart.sources.frames import row_labels
from eckart.sources.opening import in_memory


class Answers(NamedTuple):
    """Columns of any type, each a NumPy array or a pandas Series.

    Attributes:
        wrap_output: gives scores the container that the answers came in.
        value_labels: see `Table`.
    """

    cells: dict[Hashable, Any]
    labels: RowLabels | None = None
    has_names: bool = True
    wrap_output: OutputWrapper = as_array
    source: str = ""
    reader_remarks: tuple[Remark, ...] = ()
    value_labels: Mapping[Any, Mapping[Any, str]] = {}

    @property
    def n_rows(self) -> int:
        return len(next(iter(self.cells.values())))

    def distinct(self, name: Hashable) -> tuple[Array, Array]:
        """A column's different values, and each row's place among them."""
        cells = self.cells[name]
        if hasattr(cells, "factorize"):
            return _factorised(cells, name)
        if cells.dtype.kind in "fiubUS":
            values = np.unique(cells)
            return values, np.searchsorted(values, cells)
        return _numbered(cells.tolist(), name)

    def coded(self, name: Hashable, values: Array, places: Array) -> Categorical:
        """The column as categories, from its `distinct` values."""
        if words := self.value_labels.get(name):
            values = np.array([words.get(value, value) for value in values.tolist()], object)
        column = Categorical.of(name, values)
        return column._replace(codes=column.codes[places])


def read_answers(path: PathLike, reading: ReadOptions, questions: Names | None = None) -> Table:
    """Every column among the `others`, read from its text, so that no code is taken for a number.

    Given the `questions`, the other columns stay as they were typed.
    """
    table = read_numbers(path, reading, as_text=True, matrix=False, columns=None, exclude=None)
    columns = dict(table.others)
    if reading.label is None and table.labels is not None:
        # The reader gives the first column as the labels, whatever it holds.
        columns = {table.label_name or "V1": np.asarray(table.labels), **columns}
        table = replace(table, labels=None, label_name="")
    codes = {*reading.na_words, *reading.na_numbers}
    parsed = {
        n: _parsed(cells, codes) for n, cells in columns.items() if n in (questions or columns)
    }
    return replace(table, others=columns | parsed)


def open_answers(data: Any) -> Answers:
    if isinstance(data, Answers):
        return data
    if file := table_file(data):
        data = read_answers(file, ReadOptions())
    if isinstance(data, Table):
        answers = _from_table(data)
    elif (frame := as_frame(data)) is not None:
        answers = _from_frame(frame)
    else:
        is_plain = isinstance(data, np.ndarray | list | tuple) and not hasattr(data, "mask")
        array = np.asarray(data, getattr(data, "dtype", object)) if is_plain else None
        array = in_memory(data).values if array is None else array
        if array.ndim != 2:
            raise ValueError(
                f"the answers have the shape {array.shape}: give a row for each respondent, and a "
                "column for each question"
            )
        cells = dict(zip(column_names(None, array.shape[1]), array.T, strict=True))
        answers = Answers(cells, has_names=False)
    if not answers.cells or not answers.n_rows:
        raise no_rows()
    return answers


def indicators(columns: Sequence[Categorical], present: Array | None = None) -> Any:
    """A CSR matrix with a 1 for each answer, but for codes of -1 and rows not `present`."""
    n_rows, sizes = len(columns[0].codes), [len(column.categories) for column in columns]
    dtype: Any = np.int32 if n_rows * len(columns) < 2**31 else np.int64
    codes = np.array([column.codes for column in columns], dtype)
    ones = np.ones(codes.shape[::-1])
    if codes.min() < 0:
        ones[codes.T < 0] = 0
        np.maximum(codes, 0, out=codes)
    if present is not None:
        ones[~present] = 0
    codes += np.cumsum([0, *sizes[:-1]], dtype=dtype)[:, None]
    starts = np.arange(0, ones.size + 1, len(columns), dtype=dtype)
    return sparse.csr_array((ones.ravel(), codes.T.ravel(), starts), shape=(n_rows, sum(sizes)))


def complete_rows(columns: Sequence[Categorical], missing: str) -> Array | None:
    """Which rows have every answer, where `missing` drops the others. None if none is dropped."""
    gaps = [column for column in columns if MISSING in column.categories]
    if not gaps or missing == "fit":
        return None
    if missing == "refuse":
        raise missing_category(gaps[0])
    return np.logical_not(np.any([column.is_missing for column in gaps], axis=0))


def indicators_of_new(data: Any, fitted: Categories, missing: str) -> tuple[Any, OutputWrapper]:
    """The indicators of rows that were not fitted, and what wraps their scores."""
    answers, wanted = open_answers(data), fitted.variables
    names = tuple(answers.cells)
    if answers.has_names or set(wanted) <= set(names):
        names = tuple(names[j] for j in positions_of(wanted, names))
    elif len(names) != len(wanted):
        raise wrong_width(len(names), len(wanted), "the model")
    columns = [
        matched_to(answers.coded(name, *answers.distinct(name)), levels)
        for name, levels in zip(names, fitted.levels, strict=True)
    ]
    known = [column.recoded(levels) for column, levels in zip(columns, fitted.levels, strict=True)]
    return indicators(known, complete_rows(columns, missing)), answers.wrap_output


def _from_table(table: Table) -> Answers:
    def as_table(scores: Array, names: Names | None) -> Table:
        return replace(table, values=scores, columns=tuple(map(str, names or ())), remarks=())

    cells: dict[Hashable, Any] = dict(zip(table.columns, table.values.T, strict=True))
    cells |= {name: np.asarray(column) for name, column in table.others.items()}
    return Answers(
        cells,
        table.row_labels,
        wrap_output=as_table,
        source=table.name,
        reader_remarks=table.remarks,
        value_labels=table.value_labels,
    )


def _from_frame(frame: Any) -> Answers:
    wrap: Callable[[Array, Names | None], Any]
    if hasattr(frame, "iloc"):
        import pandas

        if not frame.columns.is_unique:
            twice = frame.columns[frame.columns.duplicated()][0]
            raise ValueError(f"two columns are named {twice!r}: give each its own name")
        cells = dict(frame.items())

        def wrap(scores: Array, names: Names | None) -> Any:
            return pandas.DataFrame(scores, frame.index, list(names or ()), copy=False)
    else:
        import narwhals.stable.v2 as nw

        neutral = nw.from_native(frame).lazy().collect()
        cells = {
            column.name: column.to_numpy()
            if column.dtype.is_numeric()
            else np.fromiter(column.to_list(), object, len(column))
            for column in neutral.iter_columns()
        }

        def wrap(scores: Array, names: Names | None) -> Any:
            series = dict(zip(map(str, names or ()), scores.T, strict=True))
            return nw.from_dict(series, backend=nw.get_native_namespace(neutral)).to_native()

    return Answers(cells, naming(row_labels(frame)), wrap_output=wrap)


def _factorised(series: Any, name: Hashable) -> tuple[Array, Array]:
    """pandas gives a missing cell the place -1, so that a last value of None serves for it."""
    import pandas

    try:
        places, values = pandas.factorize(series.values)
    except TypeError:
        raise _unhashable(name) from None
    values = np.asarray(values, object)
    return (np.append(values, [None]) if places.min() < 0 else values), places


def _numbered(cells: list[Any], name: Hashable) -> tuple[Array, Array]:
    try:
        place = {cell: at for at, cell in enumerate(dict.fromkeys(cells))}
    except TypeError:
        raise _unhashable(name) from None
    places = np.fromiter(map(place.__getitem__, cells), np.intp, len(cells))
    return np.fromiter(place, object, len(place)), places


def _unhashable(name: Hashable) -> ValueError:
    return ValueError(f"column {name!r} holds lists or the like: give each row one category")


def _parsed(cells: Array, codes: set[Any]) -> Array:
    """Typed answers as numbers if all are, or else as text. A gap becomes NaN or ""."""
    values, places = _numbered(np.asarray(cells).tolist(), "")
    kinds = list(map(kind_of, values))
    numbers = [any_number_in(value) for value in values]
    is_coded = [value in codes or n in codes for value, n in zip(values, numbers, strict=True)]
    if NUMBER in kinds and all(
        n is not None or coded for n, coded in zip(numbers, is_coded, strict=True)
    ):
        found = np.where(is_coded, np.nan, np.array(numbers, float))
        # Codes such as 007 and 7, or 1.1 and 1.10, are different answers.
        if len(np.unique(found[found == found])) == np.count_nonzero(found == found):
            return found[places]
    # Among words, "None" is an answer.
    is_gap = [
        coded or (kind == MARK and str(value).lower() != "none")
        for value, kind, coded in zip(values, kinds, is_coded, strict=True)
    ]
    return np.where(is_gap, "", values)[places]
