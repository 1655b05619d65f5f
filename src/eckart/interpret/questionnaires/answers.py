"""Ordered categories and text answers as the numbers 1, 2, 3, ..."""

import os
from collections import Counter
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from eckart.arrays import Array
from eckart.files.layout.answers import NO_ANSWER, answer_key, scale_among
from eckart.files.options import ReadOptions
from eckart.files.table import Table
from eckart.messages import Remark, argument, at_row, listed, quoted
from eckart.names import find_columns, one_or_many
from eckart.remarks import named
from eckart.scatter import Moments
from eckart.sources.containers import is_frame
from eckart.sources.tables import Origin, Rows, open_rows_or_matrix

# For each column that held text or categories, its name and its answers from the least up.
Orders: TypeAlias = tuple[tuple[str, tuple[str | float, ...]], ...]

JUDGED_CELLS = 10_000
MOST_ANSWERS = 20
OTHER_SCALE = (
    "Most columns have answers from {least:g} to {most:g}, but not {names}. If these are no items, "
    "name them in {@supplementary}."
)


def open_items(
    data: Any, answers: Any, keep: Sequence[str] = (), **options: Any
) -> tuple[Rows | Moments, Origin, Orders]:
    """As `open_rows_or_matrix`, after `numbered_answers`, and with the orders of its variables."""
    data, orders = numbered_answers(data, answers, skip=keep)
    table, origin = open_rows_or_matrix(data, interpret=True, keep=keep, **options)
    if isinstance(table, Moments):
        return table, origin, ()
    if options["columns"] is None:
        _refuse_unordered(table, keep)
    return table, origin, orders_of(table, orders)


def orders_of(table: Rows, orders: Orders) -> Orders:
    """Those of the table's variables."""
    names = set(map(str, table.names)) if orders else ()
    return tuple(order for order in orders if order[0] in names)


def _refuse_unordered(table: Rows, keep: Collection[str]) -> None:
    """Text answers must not be left out in favour of the few numbers beside them, such as age."""
    others, count = table.origin.others, table.block.n_columns
    texts = [name for name in others if name not in (*keep, *table.origin.meta)]
    if len(texts) <= count:
        return
    given = {name: _answers_among(others[name]) for name in texts}
    shared = Counter(answer for own in given.values() if len(own) <= MOST_ANSWERS for answer in own)
    items = [n for n, own in given.items() if own and all(shared[answer] > 1 for answer in own)]
    if len(items) > max(count, 2):
        words = [*dict.fromkeys(answer for name in items for answer in given[name])]
        raise ValueError(
            f"{listed(items, 3)} hold text answers ({listed(words, 12)}): give their order with "
            f"{argument('answers')}, from the least up, or choose others with {argument('columns')}"
        )
    if not count:
        raise ValueError(
            f"no column holds numbers. If {listed(texts, 3)} are answers, give their order with "
            f"{argument('answers')}"
        )


def _answers_among(cells: Array) -> list[str]:
    distinct = dict.fromkeys(cells[:JUDGED_CELLS].tolist())
    return [cell for cell in distinct if type(cell) is str and answer_key(cell) not in NO_ANSWER]


def scale_remarks(table: Rows | Moments) -> list[Remark]:
    """Names the columns that lack the answers that most have, as age and gender do."""
    if isinstance(table, Moments) or (table.values[0] % 1 > 0).any():
        return []
    cells = table.values[:JUDGED_CELLS]
    low, high = np.fmin.reduce(cells), np.fmax.reduce(cells)
    (least, most), count = Counter(zip(low.tolist(), high.tolist(), strict=True)).most_common(1)[0]
    if count < max(len(low) / 2, 4) or not 3 <= most - least < MOST_ANSWERS:
        return []
    # Few people choose an end of a scale, so one item may go a step past what the others reach.
    is_other = (low < least - 1) | (high > most + 1) | (high - low == 1)
    if not (names := named(table.names, is_other)):
        return []
    return [Remark("other-scale", OTHER_SCALE, names=names, least=least, most=most)]


def numbered_answers(
    data: Any, answers: Any = None, skip: Collection[Hashable] = ()
) -> tuple[Any, Orders]:
    """The same kind of table with numbers in place of answers, and the orders that gave them.

    Args:
        answers: a scale, as its answers from the least up; several scales; or a scale by column.
            A frame's ordered categories need none.
        skip: columns to leave as they are.
    """
    if answers is not None:
        data = _read(data, _scales(answers))
    cells = {name: column for name, column in _text_of(data).items() if name not in skip}
    orders = _declared_orders(data, cells) if cells and is_frame(data) else {}
    if isinstance(answers, Mapping):
        for name, scale in answers.items():
            orders[find_columns([name], tuple(cells), "answers")[0]] = _checked(scale)
    elif answers is not None:
        orders |= _matched_orders(cells, _scales(answers))
    numbers = {name: _numbers(name, cells[name], orders[name]) for name in cells if name in orders}
    data = _with_numbers(data, numbers)
    if numbers and isinstance(data, Table):
        labels = {name: value_labels(orders[name]) for name in numbers}
        data = replace(data, value_labels={**data.value_labels, **labels})
    return data, tuple((str(name), orders[name]) for name in numbers)


def numbered_as_before(data: Any, orders: Orders) -> Any:
    """New rows, with the answers numbered as in a fit. Columns of numbers stay as they are."""
    data = _read(data, list({scale for _, scale in orders}))
    scales, cells = dict(orders), _text_of(data)
    names = [name for name in cells if str(name) in scales]
    return _with_numbers(data, {n: _numbers(n, cells[n], scales[str(n)]) for n in names})


def read_answers(path: Any, orders: Orders, reading: ReadOptions) -> Table:
    """A file's new rows, read whole, with the answers numbered as in a fit."""
    from eckart.files.reading import read_file

    scales = list({scale for _, scale in orders})
    table = read_file(path, replace(reading, answers=scales, matrix=False))
    return numbered_as_before(table, orders)


def numbers_of(scale: tuple[Any, ...]) -> tuple[float, ...]:
    """1, 2, 3, ..., unless the answers are rising numbers themselves."""
    if all(isinstance(answer, Real) for answer in scale) and list(scale) == sorted(scale):
        return scale
    return tuple(range(1, len(scale) + 1))


def value_labels(scale: tuple[Any, ...]) -> dict[float, Any]:
    return dict(zip(numbers_of(scale), scale, strict=True))


def _text_of(data: Any) -> Mapping[Any, Array]:
    if isinstance(data, Table):
        return {name: cells for name, cells in data.others.items() if name not in data.columns}
    if not is_frame(data):
        return {}
    from eckart.sources.frames import text_columns

    return text_columns(data)[1]


def _declared_orders(frame: Any, names: Collection[Any]) -> dict[Any, tuple[Any, ...]]:
    import narwhals.stable.v2 as nw

    whole = nw.from_native(frame[list(names)] if hasattr(frame, "iloc") else frame)
    whole = whole.collect() if isinstance(whole, nw.LazyFrame) else whole
    return {
        name: _checked(column.cat.get_categories().to_list(), least=1)
        for name in names
        if nw.is_ordered_categorical(column := whole.get_column(name))
    }


def _matched_orders(cells: Mapping[Any, Array], scales: list[tuple[Any, ...]]) -> dict[Any, Any]:
    found = {name: scale_among(scales, cells[name][:JUDGED_CELLS].tolist()) for name in cells}
    if not any(found.values()):
        raise ValueError(
            f"no column of text holds the answers {listed(scales[0])}: "
            f"give {argument('answers')} as they are spelled in the table"
        )
    return {name: scale for name, scale in found.items() if scale}


def _scales(answers: Any) -> list[tuple[Any, ...]]:
    answers = one_or_many(answers.values() if isinstance(answers, Mapping) else answers)
    several = bool(answers) and all(np.ndim(item) for item in answers)
    return [*map(_checked, answers if several else [answers])]


def _read(data: Any, scales: list[tuple[Any, ...]]) -> Any:
    """A path's table, with the columns that hold these answers. Other data is left as it is."""
    if not isinstance(data, str | os.PathLike):
        return data
    from eckart.files.reading import read_file

    return read_file(data, ReadOptions(answers=scales))


def _checked(scale: Any, least: int = 2) -> tuple[Any, ...]:
    answers = (scale,) if isinstance(scale, str) else tuple(scale)
    if len(answers) < least or len(set(map(answer_key, answers))) < len(answers):
        raise ValueError(
            f"{argument('answers')} cannot be {listed(answers)}: "
            "give two or more different answers, from the least to the greatest"
        )
    return tuple(answer if type(answer) in (int, float) else str(answer) for answer in answers)


def _numbers(name: Hashable, column: Array, scale: tuple[Any, ...]) -> Array:
    known: dict[str, float] = dict.fromkeys(NO_ANSWER, np.nan)
    known |= dict(zip(map(answer_key, scale), numbers_of(scale), strict=True))
    cells = column.tolist()
    numbers = {cell: known.get(answer_key(cell)) for cell in dict.fromkeys(cells)}
    for cell in (cell for cell, number in numbers.items() if number is None):
        raise ValueError(
            f"column {quoted(name)} has {quoted(cell)} {at_row(cells.index(cell))}, which is not "
            f"among its answers ({listed(scale)}): add it to {argument('answers')}, or empty "
            "the cell if it is no answer"
        )
    return np.fromiter(map(numbers.__getitem__, cells), float, len(cells))


def _with_numbers(data: Any, numbers: Mapping[Any, Array]) -> Any:
    if not numbers:
        return data
    if isinstance(data, Table):
        return replace(
            data,
            values=np.column_stack([data.values, *numbers.values()]),
            columns=(*data.columns, *numbers),
            others={name: cells for name, cells in data.others.items() if name not in numbers},
        )
    if hasattr(data, "iloc"):
        data = data.copy(deep=False)
        for name, column in numbers.items():
            data[name] = column
        return data
    import narwhals.stable.v2 as nw

    frame = nw.from_native(data)
    frame = frame.collect() if isinstance(frame, nw.LazyFrame) else frame
    series = [nw.new_series(n, c, backend=frame.implementation) for n, c in numbers.items()]
    return frame.with_columns(*series).to_native()
