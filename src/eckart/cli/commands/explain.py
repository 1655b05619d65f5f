"""eckart explain"""

import click

from eckart.checks import Missing
from eckart.cli.options import K_HELP, K, check_rows, matrix_options, table_options
from eckart.cli.paths import INPUT, shown
from eckart.cli.preparing import step_option
from eckart.decompose import open_for_steps
from eckart.files.options import ReadOptions
from eckart.present.explanation import explain
from eckart.sources.file_rows import naming_cells
from eckart.sources.files import open_file
from eckart.steps.learning import learn
from eckart.steps.spectrum import spectrum_source
from eckart.steps.step import Steps, described


@click.command("explain")
@click.argument("file", type=INPUT)
@click.option("-k", type=K, default="0.85", show_default=True, help=K_HELP)
@click.option("--scale", is_flag=True, help="Standardise the columns: use their correlations.")
@step_option
@matrix_options
@table_options
def command(
    file: str,
    k: int | float | str | None,
    scale: bool,
    steps: Steps,
    n_rows: int | None,
    reading: ReadOptions,
    missing: Missing,
) -> None:
    """Work through a PCA of FILE step by step, as a textbook would.

    FILE is a table, or a covariance or correlation matrix. Of a large table, the first rows
    and columns are shown.
    """
    source = open_file(file, None, reading)
    check_rows(source.is_matrix, n_rows)
    with naming_cells(shown(file)):
        if steps and source.is_matrix:
            raise ValueError("--step needs the rows themselves, not a matrix of them")
        source = spectrum_source(open_for_steps(source, steps), steps)[0]
        steps, source = learn(steps, source, missing)
        working = explain(source, k, scale=scale, missing=missing, n_rows=n_rows)
    for sentence in described(steps):
        print(f"{sentence} The data below is what they leave.\n")
    print(working)
