"""eckart explore"""

import re
import threading
import time
import webbrowser
from functools import partial
from pathlib import Path
from typing import Any

import click

from eckart.cli.options import K_HELP, K, axes_option, is_given, table_options
from eckart.cli.paths import INPUT, MODEL_OUTPUT, TABLE_OUTPUT, Output
from eckart.decompose import parse_steps
from eckart.files.options import ReadOptions
from eckart.files.stored import Stored
from eckart.interpret.rotation import ROTATIONS
from eckart.names import find_columns
from eckart.present.explore import downloads
from eckart.present.explore.dataset import Dataset, File, default_look
from eckart.present.explore.fit import fit
from eckart.present.explore.opening import serve
from eckart.present.explore.recipe import rows_in
from eckart.present.explore.shown import Shown
from eckart.present.explore.state import KERNELS, METHODS, Look, Settings
from eckart.present.language import LANGUAGES
from eckart.present.saving import WRITERS

# The options that only one method takes.
OWNERS = {"rotation": "pca", "nonzeros": "sparse", "kernel": "kernel"}
PAGE_OPTIONS = ("port", "browser", "lang")


@click.command("explore")
@click.argument("file", type=INPUT, required=False)
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="Any free one by default."
)
@click.option("--browser/--no-browser", default=True, help="Open the page, as by default.")
@click.option("--lang", type=click.Choice(LANGUAGES), default="en", help="English or Chinese.")
@click.option("--method", type=click.Choice(list(METHODS)), default="pca", show_default=True)
@click.option("-k", type=K, default="0.85", show_default=True, help=K_HELP)
@click.option("--scale/--no-scale", default=True, help="Standardise the columns, as by default.")
@click.option("--scale-by", type=click.Choice(["pareto"]), help="Divide by the deviations' roots.")
@click.option("--step", "steps", metavar="STEP", multiple=True, help="As for `eckart fit`.")
@click.option("--rotation", type=click.Choice(ROTATIONS), help="pca: rotate the components.")
@click.option(
    "--nonzeros",
    type=click.IntRange(min=1),
    metavar="N",
    help="sparse: the variables in each component.",
)
@click.option("--kernel", type=click.Choice(KERNELS), help="kernel: rbf by default.")
@click.option(
    "--leave-out", metavar="COLUMN", multiple=True, help="A variable not to fit. May be repeated."
)
@click.option(
    "--leave-out-rows", metavar="3,7-9|FILE", default="", help="Rows not to fit, by number from 1."
)
@click.option("--groups", metavar="COLUMN", help="Colour the rows by this column.")
@click.option("--shapes", metavar="COLUMN", help="Give the rows markers by this column.")
@axes_option
@click.option(
    "--report", type=Output(*WRITERS), metavar="OUT", help="Write the report, and open no page."
)
@click.option("--scores", type=TABLE_OUTPUT, metavar="OUT", help="The same for the scores.")
@click.option("--model", type=MODEL_OUTPUT, metavar="OUT", help="The same for the model.")
@click.option(
    "--matrix/--no-matrix", default=None, help="--no-matrix: a square table holds rows of data."
)
@table_options
def command(
    file: str | None,
    port: int,
    browser: bool,
    lang: str,
    reading: ReadOptions,
    report: str | None,
    scores: str | None,
    model: str | None,
    **given: Any,
) -> None:
    """Explore FILE in the browser, or drop a file on the page.

    The page is served to this computer alone, until Ctrl-C. It shows the command that repeats
    whatever was done on it.
    """
    _check(file, given)
    outputs = {
        downloads.write_model: model,
        downloads.write_scores: scores,
        downloads.write_report: report,
    }
    source = None if file is None else File(Stored(file), reading, partial(_start, **given))
    if source is not None and any(outputs.values()):
        data = source.read()
        settings, look = source.start(data)
        shown = Shown(fit(data, settings), look, lang)
        for write, path in outputs.items():
            if path is not None:
                write(shown, path)
        return
    with serve(lang, port) as page:
        if source is not None:
            page.worker.submit(page.worker.explorer.open, source)
        click.echo(page.url)
        click.echo("Open this address in a browser. Ctrl-C stops the page.", err=True)
        if browser:
            # A browser in the terminal would hold this thread until it is closed.
            threading.Thread(target=webbrowser.open, args=[page.url], daemon=True).start()
        while True:
            time.sleep(3600)


def _check(file: str | None, given: dict[str, Any]) -> None:
    """Refuse options that would do nothing, before a page opens."""
    params = click.get_current_context().command.params
    typed = [p for p in params if p.name not in PAGE_OPTIONS and is_given(p.name or "")]
    if typed and file is None:
        raise click.UsageError(f"{typed[0].opts[0]} applies to a FILE: give one")
    for name, owner in OWNERS.items():
        if given[name] is not None and given["method"] != owner:
            raise click.UsageError(f"--{name} applies only to --method {owner}")
    parse_steps(given["steps"])


def _start(
    data: Dataset,
    *,
    scale: bool,
    scale_by: str | None,
    kernel: str | None,
    leave_out: tuple[str, ...],
    leave_out_rows: str,
    groups: str | None,
    shapes: str | None,
    axes: list[int] | None,
    **settings: Any,
) -> tuple[Settings, Look]:
    """The options as choices, once the table's rows and columns are known."""
    if not re.fullmatch(r"[\d,\s-]*", leave_out_rows):
        leave_out_rows = Path(leave_out_rows).read_text(encoding="utf-8-sig")
    colour = next(iter(find_columns(groups, data.columns, "groups")), default_look(data).colour)
    shape = next(iter(find_columns(shapes, data.columns, "shapes")), None)
    chosen = Settings(
        scale=scale_by or scale,
        kernel=kernel or KERNELS[0],
        rows_out=rows_in(leave_out_rows, data.n_rows),
        variables_out=find_columns(leave_out, data.rows.names, "leave_out"),
        **settings,
    )
    return chosen, Look((axes[0], axes[1]) if axes else (1, 2), colour, shape)
