"""eckart explain"""

import click

from eckart.cli.matrices import check_rows
from eckart.cli.options import K_HELP, K, matrix_options, table_options
from eckart.cli.paths import INPUT
from eckart.cli.whole import read_whole
from eckart.files.options import ReadOptions
from eckart.present.explanation import explain
from eckart.solvers.checks import Missing


@click.command("explain")
@click.argument("file", type=INPUT)
@click.option("-k", type=K, default="0.85", show_default=True, help=K_HELP)
@click.option("--scale", is_flag=True, help="Standardise the columns: use their correlations.")
@matrix_options
@table_options
def command(
    file: str,
    k: int | float | str | None,
    scale: bool,
    n_rows: int | None,
    reading: ReadOptions,
    missing: Missing,
) -> None:
    """Work through a PCA of FILE step by step, as a textbook would.

    FILE is a table, or a covariance or correlation matrix. Of a large table, the first rows
    and columns are shown.
    """
    table = read_whole(file, reading)
    check_rows(table.is_matrix, n_rows)
    print(explain(table, k, scale=scale, missing=missing, n_rows=n_rows))
