"""eckart report"""

import csv
import os
import shlex
import subprocess
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from eckart.cli.options import K_HELP, K, check_rows, is_given, matrix_options, table_options
from eckart.cli.paths import INPUT, Output
from eckart.files.options import ReadOptions
from eckart.files.reading import read_file
from eckart.files.table import Table
from eckart.interpret.rotation import ROTATIONS
from eckart.present.language import LANGUAGES
from eckart.present.saving import WRITERS

LIKE_SPSS = {"k": "kaiser", "missing": "drop", "sign": "sum", "rotation": "varimax"}


class Recorded(click.Command):
    """A command that remembers its arguments as they were typed."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["eckart.arguments"] = list(args)
        return super().parse_args(ctx, args)


def _names(ctx: click.Context, param: click.Parameter, lists: Sequence[str]) -> list[str]:
    return [name for row in csv.reader(lists, skipinitialspace=True) for name in row if name]


def _list_option(name: str, metavar: str, text: str) -> Any:
    return click.option(name, metavar=metavar, multiple=True, callback=_names, help=text)


@click.command("report", cls=Recorded)
@click.argument("file", type=INPUT)
@click.option(
    "-o",
    "--output",
    required=True,
    type=Output(*WRITERS),
    metavar="OUT",
    help="The page to write (.html), or a workbook of its tables (.xlsx).",
)
@click.option("-k", type=K, default="0.85", show_default=True, help=K_HELP)
@click.option("--scale/--no-scale", default=True, help="Standardise the columns, as by default.")
@click.option("--rotation", type=click.Choice([*ROTATIONS, "none"]), help="Rotate the components.")
@click.option("--lang", type=click.Choice(LANGUAGES), default="en", help="English or Chinese.")
@click.option(
    "--like",
    type=click.Choice(["spss"]),
    help="Give SPSS's tables, and default to Kaiser's rule, varimax and dropping incomplete rows.",
)
@click.option("--groups", metavar="COLUMN", help="Colour the rows by this supplementary column.")
@_list_option("--supplementary", "A,B", "Columns to place among the components, not to shape them.")
@_list_option("--supplementary-rows", "A,B", "The same for rows, by label or by number from 1.")
@_list_option("--categorical", "A,B", "Columns whose categories take part beside the numbers.")
@click.option("--weights", metavar="COLUMN", help="The column of how many times each row counts.")
@click.option("--intervals", is_flag=True, help="Add bootstrap intervals.")
@click.option(
    "--sign",
    type=click.Choice(["max", "sum"]),
    default="max",
    help="Make each component's largest entry positive, as by default, or its sum.",
)
@click.option(
    "--ddof",
    type=click.IntRange(0, 1),
    default=1,
    help="Variances divide by n less this: 1 by default, 0 as in FactoMineR.",
)
@matrix_options
@table_options
def command(
    file: str,
    output: str,
    lang: str,
    like: str | None,
    groups: str | None,
    intervals: bool,
    n_rows: int | None,
    reading: ReadOptions,
    **settings: Any,
) -> None:
    """Analyse FILE, and write what was found, with tables and plots, as one page.

    FILE is a table, or a covariance or correlation matrix. The page works offline.
    """
    from eckart.decompose import from_matrix
    from eckart.interpret.analysis.fit import analyze
    from eckart.present.report.saving import save_report

    if like:
        settings |= {name: value for name, value in LIKE_SPSS.items() if not is_given(name)}
    if settings["rotation"] == "none":
        settings["rotation"] = None
    named = [*settings["supplementary"], *settings["categorical"], groups, settings["weights"]]
    table = _read(file, reading, [name for name in named if name])
    check_rows(table.is_matrix, n_rows)
    settings["supplementary_rows"] = _rows(table, settings["supplementary_rows"])
    groups = _add_groups(table, groups, settings)
    if n_rows is not None:
        analysis = analyze(from_matrix(table, n_rows), **settings)
        origin = replace(analysis.origin, name=table.name, reader_remarks=table.remarks)
        analysis = replace(analysis, origin=origin)
    else:
        analysis = analyze(table, **settings)
    typed = _command_line(click.get_current_context().meta["eckart.arguments"], [file, output])
    save_report(
        analysis, output, lang=lang, like=like, groups=groups, intervals=intervals, command=typed
    )


def _read(file: str, reading: ReadOptions, named: Sequence[str]) -> Table:
    """The table, with the columns that have a role of their own even if --columns omits them."""
    reading = replace(reading, keep=tuple(named))
    if reading.columns is None:
        return read_file(file, reading)
    # A range takes in a column of numbers and passes over one of text, which `keep` holds.
    columns = ",".join([str(reading.columns), *(f"{name}:{name}" for name in named)])
    table = read_file(file, replace(reading, columns=columns))
    # A column that the user may have meant to withhold must not come back to colour the plots.
    return replace(table, others={n: cells for n, cells in table.others.items() if n in named})


def _rows(table: Table, given: Sequence[str]) -> Sequence[str] | list[int]:
    """Labels as they are; for a table without labels, positions from row numbers."""
    if table.labels is not None:
        return given
    count = len(table.values)
    if wrong := [text for text in given if not (text.isdecimal() and 1 <= int(text) <= count)]:
        raise ValueError(
            f"there is no row {wrong[0]!r}: the rows have no labels, so give numbers from 1 to "
            f"{count:,} to --supplementary-rows"
        )
    return [int(text) - 1 for text in given]


def _add_groups(table: Table, groups: str | None, settings: dict[str, Any]) -> Any:
    """Make the column that colours the rows supplementary, unless it is categorical."""
    from eckart.present.report.subject import default_groups
    from eckart.present.views.groups import is_measurement

    roles = [*settings["categorical"], *settings["supplementary"]]
    if groups is None:
        if any(name not in table.columns for name in roles) or settings["categorical"]:
            return None
        groups = default_groups(table.others)  # type: ignore[assignment]
    if groups is None or groups in settings["categorical"]:
        return groups
    settings["supplementary"].append(groups)
    if groups in table.columns and not is_measurement(table.values[:, table.columns.index(groups)]):
        settings["categorical"].append(groups)
    return groups


def _command_line(arguments: Sequence[str], paths: Sequence[str]) -> str:
    """The command as it was typed, but without any folders outside the current one."""
    for path in sorted(paths, key=len, reverse=True):
        if Path(path).anchor or ".." in Path(path).parts or path.startswith("~"):
            arguments = [argument.replace(path, Path(path).name) for argument in arguments]
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    return join(["eckart", "report", *arguments])
