"""Open a table, whatever its format."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from eckart.files.atomic import PathLike
from eckart.files.cells.limits import refuse_many_cells
from eckart.files.formats import format_of
from eckart.files.layout.columns import clean_name
from eckart.files.layout.counts import as_counts
from eckart.files.layout.keys import filled_down, with_keys
from eckart.files.layout.missing_codes import Extremes, without_codes
from eckart.files.layout.reshaping import read_matrix, transposed
from eckart.files.layout.roles import assign_roles
from eckart.files.options import Codes, ReadOptions, option
from eckart.files.questions import question
from eckart.files.readers.digits import with_all_digits
from eckart.files.readers.reader import Reader, gathered, joined, no_rows, require_room, texts
from eckart.files.remarks import file_remark
from eckart.files.stored import Stored, rereadable
from eckart.files.table import Table
from eckart.messages import Remark, log
from eckart.names import column_names

SMALLEST_BATCH_BYTES = 4_000_000


class TableFile:
    """A table on disk, to be read whole or in batches. `open_table` makes one.

    Attributes:
        name: the file's name, for messages.
        columns: the names of the variables.
    """

    def __init__(self, stored: Stored, options: ReadOptions, **own: Any) -> None:
        self._remarks: dict[Remark, bool] = {}  # Each with whether it has been logged.
        self._unsaid: Container[str] = ()
        self.name = stored.name
        self._codes, self._seeks_codes = options.na_numbers, options.doubts_numbers
        reader: Reader = format_of(stored).open(stored, options, self._say, **own)
        if options.transpose:
            reader, options = transposed(reader, options, self._say)
        self._reader = reader
        is_judged = options.may_be_matrix and options.holds is None
        self._matrix = read_matrix(reader, options, self._say) if is_judged else None
        if self._matrix is not None:
            self.columns, self._seeks_codes = self._matrix.columns, False
        else:
            columns = with_keys(reader.columns, reader.is_judged_whole)
            columns = as_counts(columns) if options.holds == "counts" else columns
            self._roles = assign_roles(reader.name, columns, options, self._say)
            self.columns = tuple(columns[at].name for at in self._roles.variables)
            # Lists of numbers are a program's output, where the search would only take time.
            self._seeks_codes &= any(columns[at].group is None for at in self._roles.variables)
            self._grouped = [
                columns[at].name for at in self._roles.others if columns[at].is_grouped
            ]
            if self._grouped:
                self._say("filled-down", self._grouped)
            coded = [name for name in self.columns if reader.value_labels.get(name)]
            coded = [name for name in coded if name not in options.keep]
            # Where most variables have labels, they are the items of a questionnaire.
            if options.columns is None and 0 < 2 * len(coded) < len(self.columns):
                self._say("coded-columns", coded, option=option("exclude"))
        # A name may have been matched in spite of its spaces, or the spelling of its accents.
        asked = tuple(map(str, options.columns or ())) if options.by_name else ()
        if asked and list(map(clean_name, asked)) == list(map(clean_name, self.columns)):
            self.columns = asked

    @property
    def fraction_read(self) -> float:
        """How far the current pass of `batches` has come, from 0 to 1."""
        return self._reader.fraction_read

    def batches(self) -> Iterator[Table]:
        """One pass over the rows, some megabytes at a time. Each remark is logged only once."""
        missing = np.zeros(len(self.columns), int)
        rows, extremes = 0, Extremes(len(self.columns))
        for table in self._tables():
            rows += len(table.values)
            if np.isnan(table.values.min(initial=0)):
                missing += np.isnan(table.values).sum(axis=0)
            if self._seeks_codes:
                extremes.add(table.values)
            yield self._finished(table)
        if not rows:
            raise no_rows(self.name)
        if self._seeks_codes and (code := extremes.suspect()):
            raise question(
                f"{self.name}: {code.described(self.columns)}; give {option('na', code.text)} "
                f"if it is one, or {option('na', 'none')} if it is a reading",
                "na",
                [code.text, "none"],
            )
        self._seeks_codes = False
        if missing.any():
            names = [self.columns[at] for at in np.flatnonzero(missing)]
            self._say("missing-cells", names, count=int(missing.sum()))
        self._log()

    def read(self, unsaid: Container[str] = ()) -> Table:
        """The whole table, without the remarks that have these codes."""
        self._unsaid = unsaid
        table = gathered(self.name, self.batches())
        return self._finished(replace(table, values=np.require(table.values, requirements="W")))

    def _tables(self) -> Iterator[Table]:
        if self._matrix is not None:
            yield self._matrix
            return
        waiting, size, last_names = [], 0, dict.fromkeys(self._grouped, "")
        for table in with_all_digits(self._reader, self._roles, self._say):
            if self._codes:
                table = replace(table, values=without_codes(table.values, self._codes))
            for name, above in last_names.items():
                cells = filled_down(texts(table.others[name].tolist()).tolist(), above)
                last_names[name] = cells[-1]
                table = replace(table, others={**table.others, name: np.array(cells, object)})
            waiting.append(table)
            size += table.values.nbytes + 50 * len(table.values) * len(table.others)
            if size >= SMALLEST_BATCH_BYTES:
                yield joined(waiting)
                waiting, size = [], 0
        if waiting:
            yield joined(waiting)

    def _finished(self, table: Table) -> Table:
        self._log()
        return replace(
            table,
            columns=self.columns,
            remarks=tuple(self._remarks),
            name=self.name,
            descriptions=self._reader.descriptions,
            value_labels=self._reader.value_labels,
        )

    def _say(self, *given: Any, **values: Any) -> None:
        self._remarks.setdefault(file_remark(*given, **values), False)

    def _log(self) -> None:
        """Remarks wait for the first rows, so that a bad file gets its one line of error alone."""
        for remark, is_logged in list(self._remarks.items()):
            if remark.code in self._unsaid:
                del self._remarks[remark]
            elif not is_logged:
                log(remark, self.name)
                self._remarks[remark] = True


def open_table(path: PathLike, options: ReadOptions | None = None) -> TableFile:
    """Find a table's layout and columns, without reading more of it than that takes."""
    stored = rereadable(path)
    if (entry := format_of(stored)).gives_source:
        raise ValueError(f"{stored} is {entry.name}, and this needs a table with named columns")
    return TableFile(stored, options or ReadOptions())


def read_file(
    path: PathLike, options: ReadOptions, layer: str | None = None, *, any_size: bool = False
) -> Table:
    """A file of any format, whole. The columns of a bare matrix are named V1, V2, ...

    Args:
        any_size: make a large matrix of cells dense too, if it fits in memory.
    """
    stored = rereadable(path)
    if not (entry := format_of(stored)).gives_source:
        return TableFile(stored, options, layer=layer).read()
    source = entry.open(stored, options, None, layer=layer)
    if "layer" in entry.options and not any_size:
        refuse_many_cells(stored, source)
    if source.n_rows is not None:
        require_room(stored.name, 16 * source.n_rows * source.n_columns)
    columns = tuple(map(str, column_names(source.columns, source.n_columns)))

    def table(block: Any) -> list[Table]:
        labels = None if block.labels is None else block.labels.array
        # The next block may overwrite this one.
        values = block.to_numpy() if block is source else block.to_numpy().copy()
        return [Table(values, columns, labels, is_matrix=source.is_matrix, name=stored.name)]

    whole = gathered(stored.name, source.reduce(table))
    return replace(whole, others=dict(source.others), meta=tuple(source.others))


def read_table(
    path: PathLike,
    *,
    sheet: str | int | None = None,
    columns: str | Sequence[str] | None = None,
    exclude: str | Sequence[str] | None = None,
    label: str | None = None,
    transpose: bool = False,
    encoding: str | None = None,
    decimal: str | None = None,
    matrix: bool | None = None,
    na: Codes = None,
    layer: str | None = None,
) -> Table:
    """Read a file as its owner saved it: a table, or a matrix in any format that `pca` takes.

    What is skipped or left out is logged, and is in the result's `remarks`.

    Args:
        path: a file; "-" for standard input; or a folder, a pattern or a list of files.
        sheet: a workbook's sheet, by its name or its number from 1; or an array or a tensor.
        columns: the variables, as "A,B,C:F" or a sequence of names. By default, every column of
            numbers that is not an id, code, year, time or row counter.
        exclude: columns to leave out, in the same form.
        label: the column that names the rows, or several as "A,B". By default, the first, if its
            cells all differ and are text or ids; or else the first few that do so together.
        transpose: whether the variables are in rows.
        encoding: a text file's encoding, if not UTF-8, UTF-16, GBK or Windows-1252.
        decimal: "." or ",", where the file does not show which.
        matrix: whether this is a matrix of covariances, correlations or distances. By default,
            it is one if it looks like one and `columns` is not a sequence.
        na: further numbers or words that stand for a missing cell, such as `[-200, "Bad Input"]`.
            "none" says that no other number does, however much it looks so.
        layer: the matrix to take from an .h5ad file, in place of X.

    Raises:
        ValueError: the file is damaged or ambiguous. The message gives the place and the cure.

    Examples:
        >>> wine = eckart.read_table("examples/wine.csv", exclude="proline")
        >>> wine.values.shape
        (178, 12)
        >>> print(*wine.remarks)
        left out 1 text or date column: 'cultivar'
    """
    options = ReadOptions(
        sheet=sheet,
        columns=columns,
        exclude=exclude,
        label=label,
        transpose=transpose,
        encoding=encoding,
        decimal=decimal,
        matrix=matrix,
        na=na,
    )
    return read_file(path, options, layer, any_size=True)
