"""eckart eof"""

from typing import Any

import click

from eckart.applications.fields.fit import eof
from eckart.applications.fields.netcdf import opened_fields, write_netcdf
from eckart.cli.options import K
from eckart.cli.paths import INPUT, MODEL_OUTPUT, Output
from eckart.files.atomic import replacing
from eckart.interpret.rotation import ROTATIONS
from eckart.present.saving import WRITERS


@click.command("eof")
@click.argument("files", type=INPUT, nargs=-1, required=True, metavar="FILE.nc...")
@click.option(
    "-o",
    "--output",
    type=Output(".nc", ".nc4"),
    metavar="OUT.nc",
    help="Write the patterns, the series and the spectrum.",
)
@click.option(
    "--variable",
    "variables",
    metavar="NAME",
    multiple=True,
    help="The field, in files that hold several. Repeat it to analyse several together.",
)
@click.option(
    "-k", type=K, default="10", show_default=True, help="Modes to keep: a count, a share, or all."
)
@click.option(
    "--anomalies", type=click.Choice(["month"]), help="Remove each calendar month's mean."
)
@click.option(
    "--scale", is_flag=True, help="Standardise each cell, as for variables in different units."
)
@click.option(
    "--lags", type=click.IntRange(min=0), default=0, help="Join this many earlier times to each."
)
@click.option("--detrend", is_flag=True, help="Remove each cell's linear trend.")
@click.option("--rotation", type=click.Choice(ROTATIONS), help="Rotate the modes.")
@click.option("--dim", metavar="NAME", help="The dimension of time, if it has no dates.")
@click.option(
    "--weights",
    type=click.Choice(["area", "none"]),
    default="area",
    show_default=True,
    help="Weigh cells by their areas, or equally.",
)
@click.option(
    "--missing",
    type=click.Choice(["refuse", "drop", "fit"]),
    default="refuse",
    show_default=True,
    help="For cells that lack only some times: refuse them, mask them, or fit what they have.",
)
@click.option(
    "--maps",
    type=Output(".png", ".pdf", ".svg"),
    metavar="OUT.png",
    help="Draw the first three modes.",
)
@click.option("--report", type=Output(*WRITERS), metavar="OUT", help="Write a page of the modes.")
@click.option("--model", type=MODEL_OUTPUT, metavar="OUT", help="Save the modes, for eckart.load.")
def command(
    files: tuple[str, ...],
    output: str | None,
    variables: tuple[str, ...],
    dim: str | None,
    weights: str,
    maps: str | None,
    report: str | None,
    model: str | None,
    **settings: Any,
) -> None:
    """Find the empirical orthogonal functions of a field in local netCDF files.

    Several files are joined in the order of their times, for each variable that they hold.
    """
    with opened_fields(files, variables, dim) as fields:
        field = fields if len(fields) > 1 else fields[0]
        modes = eof(field, dim=dim, weights=None if weights == "none" else weights, **settings)
    if output:
        write_netcdf(output, modes.to_dataset())
    if report:
        modes.save_report(report)
    if model:
        modes.save(model)
    if maps:
        import matplotlib

        matplotlib.use("agg")
        with replacing(maps) as temporary:
            modes.plot.maps().savefig(temporary, dpi=150)
    print(modes)
