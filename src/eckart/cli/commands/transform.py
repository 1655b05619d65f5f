"""eckart transform"""

from typing import Any

import click

from eckart.arrays import Array
from eckart.checks import Missing
from eckart.cli.failures import about
from eckart.cli.options import keep_option, layer_option, table_options
from eckart.cli.paths import INPUT, STANDARD, TABLE_OUTPUT, shown
from eckart.cli.scoring import write_mapped
from eckart.files.container import holds_record
from eckart.files.options import ReadOptions
from eckart.loading import load
from eckart.results.decomposition import Decomposition
from eckart.sources.block import Block
from eckart.sources.dense import Dense
from eckart.sources.file_rows import naming_cells
from eckart.sources.files import open_file
from eckart.sources.opening import layer_if_any


@click.command("transform")
@click.argument("model", type=INPUT)
@click.argument("file", type=INPUT)
@click.option(
    "-o",
    "--output",
    type=TABLE_OUTPUT,
    metavar="OUT",
    required=True,
    help="A .csv, .tsv, .parquet, .xlsx or .npy file, or - for standard output.",
)
@click.option("--inverse", is_flag=True, help="FILE holds scores: write the rows they stand for.")
@keep_option
@table_options
@layer_option
def command(
    model: str,
    file: str,
    output: str,
    inverse: bool,
    reading: ReadOptions,
    missing: Missing,
    layer: str | None,
) -> None:
    """Write the scores of FILE's rows under a MODEL that `eckart fit --model` saved.

    Columns are matched by name, in any order, and others are ignored. FILE may be of any length,
    or - for standard input.
    """
    if model == STANDARD:
        raise click.UsageError("MODEL must be a file: only FILE can be standard input")
    if holds_record(file) and not holds_record(model):
        raise ValueError(f"{file} is the model, so give it before {model}")
    with about(model):
        result = _loaded(model, missing, inverse)

    def rows_of(scores: Block) -> Array:
        return result.inverse_transform(Dense(scores.to_numpy(), columns=result.names))

    with about(file), naming_cells(shown(file)):
        if inverse:
            source = open_file(file, result.names, reading, layer)
            write_mapped(output, source, rows_of, result.inputs.names, reading.keep)
        else:
            source = open_file(
                file,
                result.inputs.columns,
                reading,
                layer or layer_if_any(file, result.inputs.layer),
            )
            # A regression writes its prediction before the scores.
            work, names = getattr(result, "written", (result.transform, result.names))
            write_mapped(output, source, work, names, reading.keep)


def _loaded(path: str, missing: Missing, inverse: bool) -> Any:
    """The saved result, treating missing cells as asked."""
    result = load(path)
    if not hasattr(result, "with_missing") or (inverse and not isinstance(result, Decomposition)):
        job = "scores back to rows" if inverse else "a table's rows to scores"
        raise ValueError(
            f"it holds a result of the kind {result.kind!r}, which does not map {job}: "
            "give a model from `eckart fit --model`"
        )
    return result.with_missing(missing)
