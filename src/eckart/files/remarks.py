"""What the reader has to say of a file, by each remark's code."""

from collections.abc import Callable
from typing import Any, TypeAlias

from eckart.files.options import option
from eckart.messages import Remark

# Takes the arguments of `file_remark`.
Say: TypeAlias = Callable[..., None]

ENGLISH = {
    "sheet-chosen": "read the sheet {sheet!r}; found no table of numbers in {names}",
    "array-chosen": "read the array {sheet!r}; found no matrix of numbers in {names}",
    "encoding-guessed": "read the text as {encoding}; {option} overrides that",
    "titles-skipped": "skipped {count: line} above the table: {names:3}",
    "footnotes-skipped": "skipped {count: line} below the table: {names:3}",
    "comments-skipped": "skipped {count: comment line}",
    "empty-rows-skipped": "skipped {count: empty row}",
    "header-row": "took {row!r} as part of the header",
    "header-of-numbers": "took the row {row!r} as the header",
    "no-header": "there is no header, so the columns are named V1, V2, ...",
    "headings-renamed": "blank or repeated headings became {names}",
    "totals-skipped": "skipped {count: row} of totals or averages: {names:3}",
    "subtotals-skipped": "skipped {count: row} of groups' totals or averages: {names:3}",
    "last-row-skipped": (
        "skipped {count: row} at the foot, with the total of the others, their mean or the like"
    ),
    "total-not-borne-out": "kept {row!r} as data: the other rows do not add up to it",
    "totals-kept": "kept rows among the data that look like totals: {names:3}",
    "averages-kept": "kept rows among the data that look like averages: {names:3}",
    "text-columns": "left out {count: text or date column}: {names}",
    "empty-columns": "left out {count: empty column}: {names}",
    "note-columns": "left out {count: column} of notes beside the table: {names}",
    "coded-columns": "kept {names} as numbers, though they are codes; {option} leaves them out",
    "id-columns": "left out {count: id, code or year column}: {names}; {option} brings it back",
    "counter-columns": "left out {count: row counter}: {names}; {option} brings it back",
    "time-columns": "left out {count: column} of time: {names}; {option} brings it back",
    "evenly-rising": "kept {names} as data, though it rises evenly; {option} leaves it out",
    "beside-spectrum": "found {names} beside a run of numbered columns; {option} leaves it out",
    "label-columns": "{names} name the rows together",
    "filled-down": "took each name in {names} for the blank cells below it too",
    "label-column": "column {names} names the rows and is left out; {option} brings it back",
    "one-variable": "{names} is the only variable; a table in long form must be pivoted first",
    "missing-cells": "found {count: missing cell}, in {names}",
    "correlation-matrix": (
        "took the table as a correlation matrix; {option} reads its rows as observations"
    ),
    "distance-matrix": (
        "took the table as a matrix of distances; {option} reads its rows as observations"
    ),
    "covariance-matrix": (
        "took the table as a covariance matrix; {option} reads its rows as observations"
    ),
}


def file_remark(code: str, names: Any = (), **values: Any) -> Remark:
    """Unless they are given, `count` is that of the `names`, and `option` chooses the columns."""
    defaults = {"names": tuple(names), "count": len(names), "option": option("columns")}
    return Remark(code, ENGLISH[code], **defaults | values)


def say_nothing(*given: Any, **values: Any) -> None:
    pass
