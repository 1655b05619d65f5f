"""eckart classify"""

from dataclasses import replace
from typing import Any

import click
import numpy as np

from eckart.applications.simca.fit import simca
from eckart.applications.simca.result import ClassModels
from eckart.checks import Missing
from eckart.cli.failures import about
from eckart.cli.options import K_HELP, K, table_options
from eckart.cli.paths import INPUT, MODEL_OUTPUT, STANDARD, TABLE_OUTPUT
from eckart.cli.preparing import step_options
from eckart.files.container import holds_record
from eckart.files.options import ReadOptions
from eckart.files.reading import read_file
from eckart.files.writers.table import write_table
from eckart.loading import load
from eckart.sources.files import open_file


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
@click.option("--meta", type=INPUT, help="A sample sheet of KNOWN, which may hold the classes.")
@click.option("--model", type=MODEL_OUTPUT, metavar="OUT", help="Save the models of the classes.")
@click.option("-o", "--output", type=TABLE_OUTPUT, metavar="OUT", help="Write each row's class.")
@table_options
def command(
    known: str,
    new: str | None,
    classes: str | None,
    model: str | None,
    output: str | None,
    reading: ReadOptions,
    missing: Missing,
    **options: Any,
) -> None:
    """Say which classes the rows of NEW belong to, if any (SIMCA).

    KNOWN is a table of rows whose classes are known, or a model that --model saved.
    """
    if output and not new:
        raise click.UsageError("-o writes the classes of new rows: give NEW too")
    reading = replace(reading, matrix=False)
    with about(known):
        if holds_record(known):
            if not isinstance(models := load(known), ClassModels):
                raise ValueError("it holds no classes: give a model from `eckart classify --model`")
        elif classes is None:
            raise click.UsageError("give --classes, the column that says each row's class")
        else:
            table = read_file(known, replace(reading, keep=() if options["meta"] else (classes,)))
            models = simca(table, classes, missing=missing, **options)
    if model:
        models.save(model)
    if output != STANDARD:
        print(models)
    if new is None:
        return
    with about(new):
        by_name = replace(reading, columns=None, exclude=None)
        seen = models.check(open_file(new, models.inputs.columns, by_name))
    if output:
        rows = np.arange(1, len(seen.distance) + 1)
        named = {"row": rows} if seen.row_labels is None else seen.row_labels.by_heading
        labels = np.array(["" if label is None else str(label) for label in seen.label], object)
        distances = {f"distance {c}": d for c, d in zip(seen.classes, seen.distance.T, strict=True)}
        write_table(output, named | {"class": labels} | distances)
    if output != STANDARD:
        print(f"\n{seen}")
