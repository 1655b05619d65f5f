"""eckart regress"""

from dataclasses import replace
from typing import Any

import click
import numpy as np

from eckart.applications.calibration.fit import pcr
from eckart.checks import Missing
from eckart.cli.options import K_HELP, K, json_option, table_options
from eckart.cli.paths import INPUT, MODEL_OUTPUT, STANDARD, TABLE_OUTPUT, Output
from eckart.cli.preparing import step_options
from eckart.cli.printing import print_json
from eckart.files.options import ReadOptions
from eckart.files.reading import read_file
from eckart.files.writers.table import write_table
from eckart.present.saving import WRITERS
from eckart.sources.tables import including

JSON_KEYS = ("response", "k", "n_rows", "columns", "coef", "intercept", "rmsecv", "q2", "remarks")


@click.command("regress")
@click.argument("file", type=INPUT)
@click.option("--response", metavar="COLUMN", required=True, help="The column to predict.")
@click.option("-k", type=K, default="cv", show_default=True, help=K_HELP)
@click.option("--scale", is_flag=True, help="Standardise the columns.")
@step_options
@click.option(
    "--folds",
    metavar="N|COLUMN",
    default="10",
    show_default=True,
    help="The number of folds, or a column whose groups are held out together.",
)
@click.option("--meta", type=INPUT, help="A sample sheet, which may hold the response.")
@click.option("--weights", metavar="COLUMN", help="The column that says how often each row counts.")
@click.option("--model", type=MODEL_OUTPUT, metavar="OUT", help="Save the fit, for `transform`.")
@click.option("--report", type=Output(*WRITERS), metavar="OUT", help="Write a report.")
@click.option("--lang", type=click.Choice(["en", "zh"]), default="en", help="That of the report.")
@click.option("-o", "--output", type=TABLE_OUTPUT, metavar="OUT", help="Write the predictions.")
@json_option
@table_options
def command(
    file: str,
    response: str,
    folds: str,
    meta: str | None,
    model: str | None,
    report: str | None,
    lang: str,
    output: str | None,
    as_json: bool,
    reading: ReadOptions,
    missing: Missing,
    **options: Any,
) -> None:
    """Predict a column of FILE from the principal components of its other columns.

    The error is cross-validated for every number of components. `eckart transform MODEL NEW`
    then predicts new rows.
    """
    if as_json and output == STANDARD:
        raise click.UsageError("--json and - cannot share standard output: name a file")
    if meta is None:
        grouping = () if folds.isdecimal() else (folds,)
        columns = including(including(reading.columns, response), options["weights"])
        reading = replace(reading, columns=columns, keep=(response, *grouping))
    table = read_file(file, replace(reading, matrix=False))
    dealt = int(folds) if folds.isdecimal() else folds
    fit = pcr(table, response, folds=dealt, meta=meta, missing=missing, **options)
    if model:
        fit.save(model)
    if report:
        fit.save_report(report, lang=lang)
    if output:
        labels = fit.row_labels
        named = {"row": np.add(fit.positions, 1)} if labels is None else labels.by_heading
        found = {"measured": fit.measured, "fitted": fit.fitted, "held_out": fit.held_out}
        write_table(output, named | found | {"distance": fit.held_out_distance})
    if as_json:
        print_json({key: getattr(fit, key) for key in JSON_KEYS})
    elif output != STANDARD:
        print(fit)
