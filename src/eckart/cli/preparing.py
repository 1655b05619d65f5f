"""The options for what is done to rows before a fit: --step, and the choices of scaling.

@click.option("--scale", is_flag=True)  # or "--scale/--no-scale"
@step_options
def command(steps: Steps, scale: Scale): ...
"""

import os
from collections import ChainMap
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Any

import click

from eckart.cli.options import Callback, is_given
from eckart.cli.paths import INPUT
from eckart.decompose import parse_steps
from eckart.files.options import ReadOptions
from eckart.names import listed_names
from eckart.sources.source import Source
from eckart.steps.step import Steps


def _steps(ctx: click.Context, param: click.Parameter, texts: tuple[str, ...]) -> Steps:
    try:
        return parse_steps(texts)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


def _divisors(ctx: click.Context, param: click.Parameter, text: str | None) -> Any:
    if text is None or text.lower() == "pareto":
        return text and "pareto"
    if os.path.isfile(text):
        return _from_file(text)
    pairs = [item.rpartition("=") for item in text.split(",")]
    try:
        divisors = [float(number) for _, _, number in pairs]
    except ValueError:
        divisors = []
    if not divisors or len({equals for _, equals, _ in pairs}) > 1:
        raise click.BadParameter(
            f"{text!r} is not pareto, numbers such as 2,5,10 or a=2,b=5, or a file of them"
        )
    names = [name.strip() for name, _, _ in pairs]
    return dict(zip(names, divisors, strict=True)) if "=" in text else divisors


def _from_file(path: str) -> dict[str, float]:
    """One row under the columns' names, or one column beside them."""
    from eckart.files.reading import read_table

    table = read_table(path, matrix=False)
    if len(table.values) == 1:
        return dict(zip(table.columns, table.values[0], strict=True))
    if len(table.columns) == 1 and table.labels is not None:
        return dict(zip(map(str, table.labels), table.values[:, 0], strict=True))
    raise click.BadParameter(
        f"{path} must have one row of divisors under the columns' names, or one column beside them"
    )


step_option = click.option(
    "--step",
    "steps",
    metavar="STEP",
    multiple=True,
    callback=_steps,
    help="Do this to the rows first; repeat it for several, in order. log, log1p, sqrt, "
    "total[:SUM], unit, clr, snv, msc, savgol:WINDOW,ORDER[,DERIVATIVE], top:N, hvg:N, clip:Z "
    "or regress:A,B.",
)
meta_option = click.option(
    "--meta",
    type=INPUT,
    metavar="FILE",
    help="A sample sheet, joined by the rows' labels, for --keep and the step regress.",
)


def open_with_sheet(
    opener: Callable[[ReadOptions], Source],
    reading: ReadOptions,
    meta: str | None,
    covariates: tuple[str, ...],
) -> Source:
    """What `opener` makes of a file, with the columns of any sheet beside it, and `covariates`."""
    if meta is None and not covariates:
        return opener(reading)
    from eckart.sources.covariates import attached, sheet_for
    from eckart.sources.meta import read_sheet

    # The sheet's first column names its rows, as one of the table's does.
    offered = [] if meta is None else list(map(str, read_sheet(meta)))[1:]
    # A choice of the variables must not lose the covariates.
    needed = [*listed_names(reading.keep, offered), *(covariates if reading.columns else ())]
    own = tuple(name for name in dict.fromkeys(needed) if name not in offered)
    source = opener(replace(reading, keep=own))
    if meta is not None:
        source.others = ChainMap(sheet_for(meta, source), source.others)  # type: ignore[arg-type]
    return attached(source, covariates) if covariates else source


def step_options(callback: Callback) -> Callback:
    """Add --step, which is `steps`, and --scale-by, which replaces the command's own `scale`."""

    @wraps(callback)
    def scaling(scale_by: Any, **given: Any) -> Any:
        if scale_by is not None:
            if is_given("scale") and not given["scale"]:
                raise click.UsageError("give --no-scale or --scale-by, not both")
            given["scale"] = scale_by
        return callback(**given)

    scale_by = click.option(
        "--scale-by",
        metavar="pareto|DIVISORS",
        callback=_divisors,
        help="Divide each column by the root of its deviation, or by its own number: 2,5,10 in "
        "order, a=2,b=5 by name, or a file that has them.",
    )
    return scale_by(step_option(scaling))
