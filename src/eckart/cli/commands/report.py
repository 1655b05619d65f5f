"""eckart report"""

import csv
import inspect
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import click
import numpy as np

from eckart.cli import cells, genotypes
from eckart.cli.options import (
    K_HELP,
    K,
    axes_option,
    check_rows,
    is_given,
    layer_option,
    matrix_options,
    pairwise_table_options,
)
from eckart.cli.paths import INPUT, MODEL_OUTPUT, Output
from eckart.cli.preparing import step_options
from eckart.cli.recording import Recorded, command_line
from eckart.cli.report_methods import METHODS, PAGE_CHOICES
from eckart.files.formats import format_of
from eckart.files.options import ReadOptions
from eckart.files.reading import read_file
from eckart.files.stored import Stored, rereadable
from eckart.files.table import Table
from eckart.interpret.rotation import ROTATIONS
from eckart.messages import argument
from eckart.present.language import LANGUAGES
from eckart.present.saving import WRITERS
from eckart.steps.step import covariates_of


def _names(ctx: click.Context, param: click.Parameter, lists: Sequence[str]) -> list[str]:
    return [name for row in csv.reader(lists, skipinitialspace=True) for name in row if name]


def _scales(ctx: click.Context, param: click.Parameter, lists: Sequence[str]) -> list[list[str]]:
    return [_names(ctx, param, [text.replace("，", ",")]) for text in lists]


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
    help="The page to write (.html), a Word document (.docx), or a workbook (.xlsx).",
)
@click.option(
    "--method",
    type=click.Choice(list(METHODS)),
    default="pca",
    help="Principal components by default. ml, paf and minres are factor analysis, where -k is "
    "parallel, --rotation varimax and --sign sum unless given. "
    "ca maps a table of counts, mca columns of categories, and pcoa a matrix of distances, in two "
    "or three dimensions unless -k is given.",
)
@click.option(
    "--correlation",
    type=click.Choice(["pearson", "spearman", "polychoric"]),
    default="pearson",
    help="Pearson's by default; polychoric for items with a few ordered answers.",
)
@click.option(
    "--answers",
    metavar="A,B,C",
    multiple=True,
    callback=_scales,
    help="Text answers from the least up, to count as 1, 2, 3. Repeat it for another scale.",
)
@click.option("-k", type=K, default="0.85", show_default=True, help=K_HELP)
@click.option("--scale/--no-scale", default=True, help="Standardise the columns, as by default.")
@step_options
@click.option("--rotation", type=click.Choice([*ROTATIONS, "none"]), help="Rotate the components.")
@click.option("--lang", type=click.Choice(LANGUAGES), default="en", help="English or Chinese.")
@click.option(
    "--like",
    type=click.Choice(["spss"]),
    help="Give SPSS's tables, and default to Kaiser's rule, varimax and dropping incomplete rows.",
)
@click.option("--groups", metavar="COLUMN", help="Colour the rows by this supplementary column.")
@click.option("--shapes", metavar="COLUMN", help="Give the rows markers by this column.")
@click.option(
    "--meta", type=INPUT, metavar="FILE", help="A sample sheet, joined by the rows' labels."
)
@axes_option
@_list_option("--supplementary", "A,B", "Columns to place among the components, not to shape them.")
@_list_option("--supplementary-rows", "A,B", "The same for rows, by label or by number from 1.")
@click.option("--set-aside-outliers", is_flag=True, help="Make the outliers supplementary rows.")
@_list_option("--categorical", "A,B", "Columns whose categories take part beside the numbers.")
@click.option("--weights", metavar="COLUMN", help="The column of how many times each row counts.")
@click.option(
    "--spectrum/--no-spectrum",
    default=None,
    help="Whether to draw the loadings as curves. By default the columns tell.",
)
@click.option("--unit", metavar="NAME", help="The unit of a spectrum's scale, such as nm or cm-1.")
@click.option(
    "--series/--no-series",
    default=None,
    help="Whether to draw the scores over time. By default dated rows are.",
)
@click.option(
    "--model",
    type=MODEL_OUTPUT,
    metavar="OUT",
    help="ca, mca, pcoa: save the map, for `transform`.",
)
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
@layer_option
@matrix_options
@pairwise_table_options
@genotypes.genotype_options()
def command(
    file: str,
    output: str,
    method: str,
    reading: ReadOptions,
    *,
    subset: dict[str, Any],
    layer: str | None,
    **given: Any,
) -> None:
    """Analyse FILE, and write what was found, with tables and plots, as one page.

    FILE is a table, a covariance or correlation matrix, or genotypes (.bed, .vcf, .vcf.gz), of
    which it keeps 10 components by default. The page works offline.
    """
    path, write, subject = rereadable(file), METHODS[method], f"--method {method}"
    if is_genotypes := genotypes.is_genotypes(path, subset):
        write, subject = genotypes.write_report, "genotypes"
        if method != "pca":
            raise click.UsageError(f"--method {method} does not apply to genotypes")
    taken = set(inspect.signature(write).parameters)
    taken.update(PAGE_CHOICES if "choices" in taken else ())
    typed = [*filter(is_given, given), *(["scale"] if is_given("scale_by") else [])]
    if stray := [name for name in typed if name not in taken]:
        raise click.UsageError(f"{argument(stray[0])} does not apply to {subject}")
    given["command"] = command_line(
        file, output, given["meta"], given["model"], *map(str, subset.values())
    )
    options = {name: value for name, value in given.items() if name in taken}
    if is_genotypes:
        write(format_of(path).open(path, reading, None, **subset), output, **options)
        return
    if "reading" in taken:
        write(path, output, reading=reading, **options)
        return
    named = [*given["supplementary"], *given["categorical"]]
    named += filter(None, (given["groups"], given["shapes"], given["weights"]))
    named += covariates_of(given["steps"])
    if given["meta"] is not None:
        from eckart.sources.meta import read_sheet

        in_sheet = read_sheet(given["meta"])
        named = [name for name in named if name not in in_sheet]
    if cells.holds_cells(path) and "steps" in taken:
        table, options["steps"] = cells.read_cells(
            path, reading, given["steps"], layer, given["meta"]
        )
    else:
        table = _read(path, reading, named, layer)
    table = _with_value_labels(table, [given["groups"], given["shapes"]])
    check_rows(table.is_matrix, given["n_rows"])
    write(table, output, **options)


def _read(file: Stored, reading: ReadOptions, named: Sequence[str], layer: str | None) -> Table:
    """The table, with the columns that have a role of their own even if --columns omits them."""
    reading = replace(reading, keep=tuple(named))
    if reading.columns is not None:
        # A range takes in a column of numbers and passes over one of text, which `keep` holds.
        columns = ",".join([str(reading.columns), *(f"{name}:{name}" for name in named)])
        reading = replace(reading, columns=columns)
    table = read_file(file, reading, layer)
    if reading.answers:
        from eckart.interpret.questionnaires.answers import numbered_answers

        table = numbered_answers(table, reading.answers, skip=named)[0]
    if reading.columns is None:
        return table
    # A column that the user may have meant to withhold must not come back to colour the plots.
    wanted = [*named, *table.label_columns]
    return replace(table, others={n: own for n, own in table.others.items() if n in wanted})


def _with_value_labels(table: Table, names: Sequence[str | None]) -> Table:
    """These columns of groups as the words that an SPSS or Stata file has for their codes."""
    for name in names:
        if name in table.columns and (labels := table.value_labels.get(name)):
            j = table.columns.index(name)
            codes = table.values[:, j].tolist()
            words = ["" if np.isnan(code) else labels.get(code, f"{code:g}") for code in codes]
            table = replace(
                table,
                values=np.delete(table.values, j, axis=1),
                columns=table.columns[:j] + table.columns[j + 1 :],
                others={**table.others, name: np.array(words, object)},
            )
    return table
