"""Which columns become variables, which name the rows, and which only stand beside them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from eckart.files.layout.answers import scale_among
from eckart.files.layout.columns import NO_VARIABLES, Column, Kind, clean_name
from eckart.files.layout.keys import SEARCHED_COLUMNS, rises_evenly
from eckart.files.options import ReadOptions, option
from eckart.files.remarks import Say
from eckart.messages import for_caller, listed, offered, quoted
from eckart.names import AbsentColumnsError, listed_names, split_names
from eckart.numbered import beside_spectrum


@dataclass(frozen=True)
class ColumnRoles:
    """The positions of the columns to deliver.

    Attributes:
        keys: the columns that name the rows together, among `label` and `others`.
    """

    variables: Sequence[int]
    label: int | None = None
    others: Sequence[int] = ()
    keys: Sequence[int] = ()

    @property
    def as_typed(self) -> list[int]:
        return sorted({*self.others, *([] if self.label is None else [self.label])})


class ColumnFinder:
    """Finds the columns that a user names."""

    def __init__(self, file: str, columns: Sequence[Column]) -> None:
        self._file, self._columns = file, columns

    @cached_property
    def _found(self) -> dict[str, list[int]]:
        found = {clean_name(column.name): [at] for at, column in enumerate(self._columns)}
        for at, column in enumerate(self._columns):
            found[column.name] = [at]
            if column.group is not None:
                found.setdefault(column.group, []).append(at)
        return found

    def get(self, name: str) -> list[int]:
        return self._found.get(name) or self._found.get(clean_name(name), [])

    def find(self, name: str, among: Sequence[str] = ()) -> list[int]:
        """An error also holds whichever others are absent, of those that it is wanted `among`."""
        if found := self.get(name):
            return found
        names = [column.name for column in self._columns]
        alike = [other for other in names if other.casefold() == name.casefold()]
        hint = f"did you mean {listed(alike)}?" if alike else f"its columns are {listed(names)}"
        absent = (other for other in among if not self.get(str(other)))
        raise AbsentColumnsError(f"{self._file} has no column {quoted(name)}; {hint}", absent)

    def divide(self, given: str | Sequence[str] | None) -> tuple[list[int], str | list[str]]:
        """The positions of those parts of `given` that are here, and the other parts."""
        parts = split_names(given) if isinstance(given, str) else list(given or ())
        rest = [part for part in parts if not self.get(part) and not self.get(part.split(":")[0])]
        found = [at for part in parts if part not in rest for at in self.select(part)]
        return found, ",".join(rest) if isinstance(given, str) else rest

    def select(self, given: str | Sequence[str] | None) -> dict[int, bool]:
        """The positions that `given` names, each with whether it was only part of a range."""
        if not isinstance(given, str):
            return {at: False for name in given or () for at in self.find(str(name), given or ())}
        chosen: dict[int, bool] = {}
        for part in [given] if self.get(given) else split_names(given):
            if self.get(part) or ":" not in part:
                chosen |= dict.fromkeys(self.find(part), False)
                continue
            left, _, right = part.partition(":")
            first = self.find(left)[0] if left.strip() else 0
            last = self.find(right)[-1] if right.strip() else len(self._columns) - 1
            step = 1 if first <= last else -1
            chosen |= {at: chosen.get(at, True) for at in range(first, last + step, step)}
        return chosen


def first_label(columns: Sequence[Column]) -> int | None:
    """The first column that is not empty, if it names the rows."""
    for at, column in enumerate(columns):
        if column.kind is not Kind.EMPTY:
            return at if column.is_distinct else None
    return None


def assign_roles(
    file: str, columns: Sequence[Column], options: ReadOptions, say: Say
) -> ColumnRoles:
    finder = ColumnFinder(file, columns)
    excluded = finder.select(options.exclude)
    kept = finder.select(listed_names(options.keep, {column.name for column in columns}))
    kept |= {at: False for name in options.keep_if_there for at in finder.get(name)}
    label, keys = first_label(columns), [at for at, column in enumerate(columns) if column.is_key]
    if options.label is not None:
        keys = list(finder.select(options.label))
        label = keys.pop() if len(keys) == 1 else None
    if options.as_text:
        label = 0 if label is None else label
        return ColumnRoles([], label, [at for at in range(len(columns)) if at != label])
    if options.columns is None:
        considered: Sequence[int] = range(len(columns))
        numeric = (at for at in considered if columns[at].kind is Kind.NUMBERS)
        chosen = [at for at in numeric if at != label and at not in keys]
    else:
        in_range = finder.select(options.columns)
        useless = {at for at in in_range if columns[at].kind in (Kind.TEXT, Kind.NOTES, Kind.EMPTY)}
        chosen = [at for at, ranged in in_range.items() if not (ranged and at in useless)]
        considered = [at for at in in_range if at in useless]
    if options.answers:
        texts = (at for at, column in enumerate(columns) if column.kind is Kind.TEXT)
        worded = {at for at in texts if scale_among(options.answers, columns[at].cells)}
        kept |= {at: False for at in considered if at in worded and at not in excluded}
        excluded |= dict.fromkeys(worded, False)
        label = None if label in worded else label
    variables = [at for at in chosen if at not in excluded]
    if options.label is None:
        label = None if label in variables else label
        keys = [at for at in keys if at not in variables and at not in excluded]

    if not (variables or kept):
        raise _no_variables(file, columns)
    taken = {*variables, *excluded, *kept}
    has_keys = len(keys) > 1 and options.label is None and options.columns is None
    taken.update(at for at in keys if has_keys and columns[at].kind is Kind.TEXT)
    _say_left_out([columns[at] for at in considered if at not in taken], columns, label, say)
    if has_keys:
        say("label-columns", [columns[at].name for at in keys])
    if options.columns is None:
        _say_of_variables([columns[at] for at in variables], say)
        named = beside_spectrum([columns[at].name for at in variables], is_known=False)
        if named := tuple(name for name in named if finder.get(str(name))[0] not in kept):
            say("beside-spectrum", named, option=option("exclude"))
    used = {*variables, *excluded, label}
    others = {at for at, c in enumerate(columns) if c.kind in NO_VARIABLES and at not in used}
    others |= {*kept, *(at for at in keys if at != label)}
    return ColumnRoles(variables, label, sorted(others), [] if keys == [label] else keys)


def _no_variables(file: str, columns: Sequence[Column]) -> ValueError:
    names = listed([column.name for column in columns])
    if len(columns) == 1 and re.search(r"[,;\t].*[,;\t]", columns[0].name):
        return ValueError(
            f"{file} has each whole row in one cell, as in {names}: split the cells, as a "
            "spreadsheet's Text to Columns does, and save it again"
        )
    as_answers = ". If they are answers, give their order with --answers"
    return ValueError(
        f"{file} has no column of numbers to analyse among {names}: "
        f"name them with {option('columns')}, or try {option('transpose', True)}"
        + for_caller(python="", command=as_answers if offered("answers") else "")
    )


def _say_of_variables(variables: Sequence[Column], say: Say) -> None:
    if len(variables) == 1:
        say("one-variable", [variables[0].name])
    if even := [column.name for column in variables[:SEARCHED_COLUMNS] if rises_evenly(column)]:
        say("evenly-rising", even, option=option("exclude"))


def _say_left_out(
    left_out: Sequence[Column], columns: Sequence[Column], label: int | None, say: Say
) -> None:
    labels = None if label is None else columns[label]
    if labels and labels in left_out and labels.kind is not Kind.TEXT:
        say("label-column", [labels.name])
    for kind in *NO_VARIABLES, Kind.NOTES, Kind.EMPTY:
        if names := [c.name for c in left_out if c.kind is kind and c is not labels]:
            say(kind.value, names)
