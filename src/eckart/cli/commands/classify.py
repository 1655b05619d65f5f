"""eckart classify"""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import numpy as np

from eckart.applications.simca.fit import simca
from eckart.applications.simca.result import ClassModels, Membership
from eckart.cli.failures import about
from eckart.cli.options import K_HELP, K, table_options
from eckart.cli.paths import INPUT, MODEL_OUTPUT, STANDARD, TABLE_OUTPUT, Output
from eckart.cli.preparing import step_options
from eckart.files.container import holds_record
from eckart.files.options import ReadOptions
from eckart.files.reading import read_file
from eckart.files.writers.table import write_table
from eckart.loading import load
from eckart.present.saving import WRITERS
from eckart.sources.files import open_file
from eckart.sources.tables import including


@click.command("classify")
@click.argument("known", type=INPUT)
@click.argument("new", type=INPUT, required=False)
@click.option("--classes", metavar="COLUMN", help="The column of KNOWN that gives each class.")
@click.option("-k", type=K, default="cv", show_default=True, help=K_HELP)
@click.option(
    "--confidence",
    type=click.FloatRange(0.5, 1, max_open=True),
    default=0.99,
    show_default=True,
    help="The share of its members that a class accepts.",
)
@click.option("--scale/--no-scale", default=True, help="Standardise each class (the default).")
@step_options
@click.option("--meta", type=INPUT, help="A sample sheet, which may hold the classes.")
@click.option("--weights", metavar="COLUMN", help="The column that says how often each row counts.")
@click.option("--report", type=Output(*WRITERS), metavar="OUT", help="Write a report on NEW.")
@click.option("--model", type=MODEL_OUTPUT, metavar="OUT", help="Save the models of the classes.")
@click.option("-o", "--output", type=TABLE_OUTPUT, metavar="OUT", help="Write each row's class.")
@table_options
def command(
    known: str,
    new: str | None,
    classes: str | None,
    report: str | None,
    model: str | None,
    output: str | None,
    reading: ReadOptions,
    **options: Any,
) -> None:
    """Say which classes the rows of NEW belong to, if any (SIMCA).

    KNOWN is a table of rows whose classes are known, or a model that --model saved.
    """
    if (output or report) and not new:
        raise click.UsageError("-o and --report give the classes of new rows: give NEW too")
    reading = replace(reading, matrix=False)
    with about(known):
        models = _models(known, classes, reading, options)
    if model:
        models.save(model)
    if output != STANDARD:
        print(models)
    if new is None:
        return
    with about(new):
        by_name = replace(reading, columns=None, exclude=None)
        # The covariates of a step stand beside the model's columns, so all must be read.
        wanted = None if models.inputs.covariates else models.inputs.columns
        seen = models.check(open_file(new, wanted, by_name), meta=options["meta"])
    if report:
        seen.save_report(report, title=f"Classes of {Path(new).name}")
    if output:
        write_table(output, _columns(seen))
    if output != STANDARD:
        print(f"\n{seen}")


def _columns(seen: Membership) -> dict[str, Any]:
    rows = np.arange(1, len(seen.distance) + 1)
    named = {"row": rows} if seen.row_labels is None else seen.row_labels.by_heading
    labels = np.array(["" if label is None else str(label) for label in seen.label], object)
    distances = {f"distance {c}": d for c, d in zip(seen.classes, seen.distance.T, strict=True)}
    return named | {"class": labels} | distances


def _models(
    known: str, classes: str | None, reading: ReadOptions, options: dict[str, Any]
) -> ClassModels:
    if holds_record(known):
        if not isinstance(models := load(known), ClassModels):
            raise ValueError("it holds no classes: give a model from `eckart classify --model`")
        return models
    if classes is None:
        raise click.UsageError("give --classes, the column that says each row's class")
    if not options["meta"]:
        columns = including(reading.columns, options["weights"])
        reading = replace(reading, columns=columns, keep=(classes,))
    return simca(read_file(known, reading), classes, **options)
