"""Maps in `eckart report` and `eckart transform`. Each method reads the file in its own way."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from eckart.arrays import Array
from eckart.checks import check_choice
from eckart.cli.options import is_given
from eckart.cli.scoring import ID_HEADING
from eckart.files.options import ReadOptions
from eckart.files.stored import Stored
from eckart.files.table import Table
from eckart.files.writers.table import write_table
from eckart.labels import RowLabels
from eckart.names import find_columns, listed_names


def counts(
    file: Stored,
    output: str,
    *,
    reading: ReadOptions,
    k: Any,
    supplementary: list[str],
    supplementary_rows: list[str],
    weights: str | None,
    missing: Any,
    groups: str | None,
    meta: str | None,
    axes: list[int] | None,
    lang: str,
    command: str,
    model: str | None = None,
) -> None:
    from eckart.interpret.ordination.simple import correspondence
    from eckart.interpret.ordination.tables import read_counts

    if reading.columns is not None:
        named = [*supplementary, *filter(None, [weights, None if meta else groups])]
        columns = ",".join([str(reading.columns), *(f"{name}:{name}" for name in named)])
        reading = replace(reading, columns=columns)
    table = read_counts(file, replace(reading, keep_if_there=[groups] if groups else []))
    result = correspondence(
        table,
        _dimensions(k, axes),
        columns=None if reading.columns is None else table.columns,
        supplementary=supplementary or None,
        supplementary_rows=row_positions(table.row_labels, len(table.values), supplementary_rows),
        weights=weights,
        missing=missing if is_given("missing") else "refuse",
    )
    if model:
        result.save(model)
    colours = _groups(groups, table.others, meta, result.rows)
    result.save_report(output, lang=lang, axes=axes, groups=colours, command=command)


def answers(
    file: Stored,
    output: str,
    *,
    reading: ReadOptions,
    k: Any,
    supplementary: list[str],
    categorical: list[str],
    supplementary_rows: list[str],
    weights: str | None,
    missing: Any,
    groups: str | None,
    axes: list[int] | None,
    lang: str,
    command: str,
    model: str | None = None,
) -> None:
    from eckart.interpret.ordination.answers import open_answers, read_answers
    from eckart.interpret.ordination.multiple import multiple_correspondence
    from eckart.interpret.ordination.tables import chosen_names

    table = open_answers(read_answers(file, reading))
    supplementary = [*supplementary, *filter(None, [groups])]
    chosen = chosen_names(file.name, list(map(str, table.cells)), reading)
    if reading.columns is None:
        wanted = {*chosen, *supplementary, weights}
        table = table._replace(cells={n: cells for n, cells in table.cells.items() if n in wanted})
    # Labels are found only by the fit, so a number that is no label counts the rows.
    by_number = all(text.isdecimal() for text in supplementary_rows) and table.labels is None
    result = multiple_correspondence(
        table,
        _dimensions(k, axes),
        columns=None if reading.columns is None else chosen,
        supplementary=supplementary,
        categorical=categorical,
        supplementary_rows=(
            row_positions(None, table.n_rows, supplementary_rows)
            if by_number
            else supplementary_rows
        ),
        weights=weights,
        missing=missing,
    )
    if model:
        result.save(model)
    colours = _groups(groups, table.cells, None, result.rows)
    result.save_report(output, lang=lang, axes=axes, groups=colours, command=command)


def distances(
    file: Stored,
    output: str,
    *,
    reading: ReadOptions,
    k: Any,
    supplementary_rows: list[str],
    groups: str | None,
    meta: str | None,
    axes: list[int] | None,
    lang: str,
    command: str,
    model: str | None = None,
) -> None:
    from eckart.interpret.ordination.coordinates import principal_coordinates
    from eckart.interpret.ordination.distances import read_distances

    table = read_distances(file, reading)
    rows = row_positions(table.row_labels, len(table.values), supplementary_rows)
    result = principal_coordinates(table, _dimensions(k, axes), supplementary_rows=rows)
    if model:
        result.save(model)
    colours = _groups(groups, table.others, meta, result.rows)
    result.save_report(output, lang=lang, axes=axes, groups=colours, command=command)


def is_map(result: Any) -> bool:
    return result.kind in ("correspondence", "multiple correspondence", "principal coordinates")


def write_placed(
    result: Any, file: Stored, output: str, reading: ReadOptions, missing: Any
) -> None:
    """Write where the rows of a file lie on a saved map, after their labels and what to keep."""
    from eckart.interpret.ordination.answers import read_answers
    from eckart.interpret.ordination.tables import read_counts

    if is_given("missing") and hasattr(result, "missing"):
        if result.kind == "correspondence":
            check_choice("missing", missing, ("refuse", "drop"))
        result = replace(result, missing=missing)
    if result.kind == "multiple correspondence":
        table = read_answers(file, reading, questions := result.variables.variables)
        # A first column that is no question names the rows.
        first = [name for name in [*table.others][:1] if name not in questions]
    else:
        table, first = read_counts(file, reading, result.columns), []
    wanted: list[Any] = [*first, *filter(ID_HEADING.fullmatch, table.others)]
    wanted += find_columns(listed_names(reading.keep, table.others), tuple(table.others), "keep")
    beside = {name: table.others[name] for name in wanted}
    scores = np.asarray(result.transform(table))
    write_table(output, Table(scores, result.names, table.labels, table.label_name, beside))


def row_positions(
    labels: RowLabels | None, count: int, given: Sequence[str]
) -> Sequence[str] | list[int]:
    """Labels as they are; for a table without labels, positions from row numbers."""
    if labels is not None:
        return given
    if wrong := [text for text in given if not (text.isdecimal() and 1 <= int(text) <= count)]:
        raise ValueError(
            f"there is no row {wrong[0]!r}: the rows have no labels, so give numbers from 1 to "
            f"{count:,} to --supplementary-rows"
        )
    return [int(text) - 1 for text in given]


def _dimensions(k: Any, axes: list[int] | None) -> Any:
    if is_given("k"):
        return k
    return max(axes) if axes and max(axes) > 2 else "auto"


def _groups(name: str | None, others: Mapping[Any, Array], meta: str | None, rows: Any) -> Any:
    """The column that colours the rows: by default, a sample sheet's first with a few groups."""
    from eckart.present.report.subject import default_groups
    from eckart.remarks import log_skipped
    from eckart.sources.meta import joined_sheet

    columns: dict[Hashable, Array] = dict(others)
    if meta is not None:
        sheet, remarks = joined_sheet(meta, rows.labels, len(rows), tuple(others))
        log_skipped(remarks)
        columns |= sheet
        name = name or default_groups(sheet)  # type: ignore[assignment]
    if name is None:
        return None
    return np.asarray(columns[find_columns(name, tuple(columns), "groups")[0]])
