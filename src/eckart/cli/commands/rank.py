"""eckart rank"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

import click
import numpy as np

from eckart.arrays import Array
from eckart.checks import Missing
from eckart.cli.options import K_HELP, K, is_given, json_option, keep_option, table_options
from eckart.cli.paths import INPUT, MODEL_OUTPUT, STANDARD, TABLE_OUTPUT, Output
from eckart.cli.printing import print_json
from eckart.cli.recording import Recorded, command_line
from eckart.cli.scoring import ID_HEADING
from eckart.files.options import ReadOptions
from eckart.files.questions import QuestionError
from eckart.files.reading import read_file
from eckart.files.table import Table
from eckart.files.writers.table import write_table
from eckart.interpret.ranking.fit import rank
from eckart.interpret.ranking.recipes import RECIPES
from eckart.interpret.ranking.result import SHOWN_ROWS, Ranking
from eckart.interpret.ranking.sheets import read_panel
from eckart.names import listed_names
from eckart.present.language import LANGUAGES
from eckart.present.saving import WRITERS
from eckart.present.text import grid_text, printable
from eckart.sources.tables import including

# Rows of a table that are printed where no file takes the ranking.
PRINTED_ROWS = 1000
JSON_MEMBERS = (
    "labels score rank columns weights cost ideal recipe k eigenvalues explained agreement remarks"
)


def _ideals(ctx: click.Context, param: click.Parameter, pairs: Sequence[str]) -> dict[str, float]:
    ideals: dict[str, float] = {}
    for pair in pairs:
        name, _, text = pair.rpartition("=")
        try:
            value = float(text)
        except ValueError:
            value = np.nan
        if not (name and np.isfinite(value)):
            raise click.BadParameter(f"{pair!r} is not a column and a number, as in pH=7.0")
        if ideals.setdefault(name, value) != value:
            raise click.BadParameter(f"{name!r} is given two ideal values")
    return ideals


@click.command("rank", cls=Recorded)
@click.argument("file", type=INPUT)
@click.option("-k", type=K, default="0.85", show_default=True, help=K_HELP)
@click.option(
    "--within",
    metavar="COLUMN",
    help="Rank within each value of this column, such as the year, with one set of weights. "
    "A workbook may instead have a sheet for each year, or for each indicator.",
)
@click.option(
    "--cost", metavar="COLUMN", multiple=True, help="Less is better here. May be repeated."
)
@click.option(
    "--ideal",
    metavar="COLUMN=VALUE",
    multiple=True,
    callback=_ideals,
    help="Nearer to this value is better here. May be repeated.",
)
@click.option(
    "--recipe",
    type=click.Choice(RECIPES),
    help="How components become weights. By default the textbook's, with no weight under zero.",
)
@click.option(
    "--like",
    type=click.Choice(["spss"]),
    help="Follow SPSS: -k kaiser, --missing drop, --recipe rotated, and its tables.",
)
@click.option("--weights", metavar="COLUMN", help="The column of how many times each row counts.")
@click.option(
    "--meta",
    type=INPUT,
    metavar="FILE",
    help="A sheet that is joined by the rows' labels, with columns for --within and --weights.",
)
@click.option("--scale/--no-scale", default=True, help="Standardise the columns, as by default.")
@click.option("--no-intervals", is_flag=True, help="Skip the bootstrap of the ranks.")
@click.option(
    "-o", "--output", type=TABLE_OUTPUT, metavar="OUT", help="Write each row's score and rank."
)
@click.option(
    "--model", type=MODEL_OUTPUT, metavar="OUT", help="Save the ranking, for `transform`."
)
@click.option(
    "--report", type=Output(*WRITERS), metavar="OUT", help="Write a report: .html, .docx or .xlsx."
)
@click.option("--lang", type=click.Choice(LANGUAGES), default="en", help="The report's language.")
@json_option
@keep_option
@table_options
def command(
    file: str,
    k: int | float | str | None,
    within: str | None,
    cost: Sequence[str],
    like: Literal["spss"] | None,
    no_intervals: bool,
    output: str | None,
    model: str | None,
    report: str | None,
    lang: str,
    as_json: bool,
    reading: ReadOptions,
    missing: Missing,
    **settings: Any,
) -> None:
    """Rank the rows of FILE by one score, a sum of its standardised columns weighted by PCA.

    More is better in every column, unless --cost or --ideal says otherwise. What -o and --json
    give keeps the order of the file's rows.
    """
    if as_json and output == STANDARD:
        raise click.UsageError("--json and - cannot share standard output: name a file")
    if reading.keep and not output:
        raise click.UsageError("--keep copies columns to the output: give -o too")
    if is_given("lang") and not report:
        raise click.UsageError("--lang is the language of a report: give --report too")
    if like:
        k = k if is_given("k") else "kaiser"
        missing = missing if is_given("missing") else "drop"

    table = _read(file, reading, within, None if settings["meta"] else settings["weights"])
    settings |= {"within": within, "cost": listed_names(cost, table.columns), "like": like}
    settings["columns"] = reading.columns and table.columns
    ranking = rank(table, k, missing=missing, **settings)
    intervals = not no_intervals
    if model:
        ranking.save(model)
    if output:
        write_table(output, _output_table(ranking, table, reading.keep, intervals))
    if report:
        from eckart.present.report.ranking import save_ranking_report

        typed = command_line(file, output, model, report, settings["meta"])
        save_ranking_report(ranking, report, lang=lang, intervals=intervals, command=typed)
    if as_json:
        members = {name: getattr(ranking, name) for name in JSON_MEMBERS.split()}
        members["within"] = ranking.within
        print_json(members | {"rank_interval": ranking.rank_interval if intervals else None})
    elif output != STANDARD:
        summary = ranking.summary(intervals, SHOWN_ROWS if output or report else PRINTED_ROWS)
        tables = (grid_text(grid, PRINTED_ROWS) for grid in summary.grids)
        print(summary.title, *tables, "\n".join(map(printable, summary.notes)), sep="\n\n")


def _read(file: str, reading: ReadOptions, within: str | None, weights: str | None) -> Table:
    reading = replace(reading, matrix=False, columns=including(reading.columns, weights))
    try:
        return read_file(file, reading) if within is None else read_panel(file, reading, within)
    except QuestionError as error:
        if error.option != "sheet":
            raise
        raise ValueError(f"{error}, or rank them all as one panel with --within year") from None


def _output_table(
    ranking: Ranking, table: Table, keep: Sequence[str], intervals: bool
) -> dict[str, Array]:
    found = {"score": ranking.score, "rank": ranking.rank}
    if intervals:
        found["rank_best"], found["rank_worst"] = ranking.rank_interval.T
    if ranking.recipe == "rotated" and (scores := ranking.rotated.scores) is not None:
        found |= dict(zip(ranking.rotated.names, scores.T, strict=True))
    given: dict[str, Array] = {}
    for labels in filter(None, (table.row_labels, ranking.row_labels)):
        given = dict(zip(labels.headings, labels.columns, strict=True)) | given
    keep = listed_names(keep, table.others)
    given |= {
        name: cells
        for name, cells in table.others.items()
        if name in keep or ID_HEADING.fullmatch(name)
    }
    # A table to be ranked often has a column called rank or score already.
    return {f"{name} (input)" if name in found else name: given[name] for name in given} | found
