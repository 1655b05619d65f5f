"""eckart export"""

import click

from eckart.cli.failures import about
from eckart.cli.paths import INPUT, STANDARD, Output
from eckart.loading import load
from eckart.messages import counted
from eckart.present.text import printable
from eckart.results.servable import Servable


@click.command("export")
@click.argument("model", type=INPUT)
@click.option(
    "-o", "--output", type=Output(".onnx"), metavar="OUT", required=True, help="An .onnx file."
)
@click.option(
    "--dtype",
    type=click.Choice(["float32", "float64"]),
    default="float32",
    show_default=True,
    help="The type of the rows that it takes, and of the scores that it gives.",
)
def command(model: str, output: str, dtype: str) -> None:
    """Write a MODEL that `eckart fit --model` saved as an ONNX file, from rows to scores.

    The file takes the fitted columns in their order, and fills no missing cell.
    """
    if model == STANDARD:
        raise click.UsageError("MODEL must be a file, not standard input")
    with about(model):
        result = load(model)
        if not isinstance(result, Servable):
            raise ValueError(
                f"it holds a result of the kind {result.kind!r}, which cannot be exported: "
                "that needs plain, sparse or robust PCA, factors or POD"
            )
        result.to_onnx(output, dtype=dtype)
    sizes = f"{counted(result.inputs.width, 'column')} to {counted(len(result.names), 'score')}"
    print(f"{printable(output)} maps {sizes}, in {dtype}")
