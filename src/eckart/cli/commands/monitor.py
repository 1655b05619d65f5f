"""eckart monitor"""

import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import numpy as np

from eckart.applications.monitoring.chart import Chart
from eckart.applications.monitoring.check import Check, joined
from eckart.applications.monitoring.fit import monitor
from eckart.applications.monitoring.normal import Q_LIMITS
from eckart.checks import Missing
from eckart.cli.failures import about
from eckart.cli.options import K_HELP, K, is_given, table_options
from eckart.cli.paths import INPUT, MODEL_OUTPUT, STANDARD, TABLE_OUTPUT, Output
from eckart.cli.preparing import step_options
from eckart.files.container import holds_record
from eckart.files.options import ReadOptions
from eckart.files.writers.table import write_batches, write_table
from eckart.labels import RowLabels, naming
from eckart.loading import load
from eckart.names import column_names
from eckart.present.saving import WRITERS
from eckart.sources.batches import Batches
from eckart.sources.block import Block
from eckart.sources.containers import table_block
from eckart.sources.dense import Dense
from eckart.sources.files import open_file
from eckart.sources.opening import in_memory
from eckart.sources.source import Source


@click.command("monitor")
@click.argument("normal", type=INPUT)
@click.argument("new", type=INPUT, required=False)
@click.option("-k", type=K, default="cv", show_default=True, help=K_HELP)
@click.option("--scale/--no-scale", default=True, help="Standardise the sensors (the default).")
@step_options
@click.option(
    "--confidence",
    type=click.FloatRange(0.5, 1, max_open=True),
    default=0.99,
    show_default=True,
    help="The share of normal rows that each limit lets through.",
)
@click.option(
    "--q-limit",
    type=click.Choice(list(Q_LIMITS)),
    default="cv",
    show_default=True,
    help="Set the limit of Q from held-out rows, or by the classical formula.",
)
@click.option(
    "--lags", type=click.IntRange(min=0), default=0, help="Join this many earlier rows to each."
)
@click.option(
    "-o",
    "--output",
    type=TABLE_OUTPUT,
    metavar="OUT",
    help="Write each new row's t2, q, alarm and suspect; - for standard output.",
)
@click.option(
    "--report",
    type=Output(*WRITERS),
    metavar="OUT",
    help="Write a page of the findings and the control charts.",
)
@click.option(
    "--model", type=MODEL_OUTPUT, metavar="OUT", help="Save the chart, to give as NORMAL."
)
@click.option(
    "--first",
    type=click.IntRange(min=1),
    metavar="N",
    help="Only the first N rows of NORMAL are normal. Without NEW, the rest are checked.",
)
@click.option("--meta", type=INPUT, help="A sample sheet, for --step regress.")
@click.option(
    "--new-sheet", metavar="NAME", help="NEW's sheet or array, if it is not that of --sheet."
)
@table_options
def command(
    normal: str,
    new: str | None,
    output: str | None,
    report: str | None,
    model: str | None,
    first: int | None,
    meta: str | None,
    new_sheet: str | None,
    reading: ReadOptions,
    missing: Missing,
    **settings: Any,
) -> None:
    """Check the rows of NEW against a table of NORMAL operation, or against a saved chart.

    Columns are matched by name. With - for NEW, each row is checked and printed as it arrives.
    Without NEW or --first, the chart is only learnt. The exit status is 0 with alarms too.
    """
    if new is None and first is None and (output or report):
        raise click.UsageError("-o and --report need the rows to check: give NEW, or --first")
    rest = None
    with about(normal):
        if holds_record(normal):
            chart = _saved_chart(normal, settings)
        else:
            rows = open_file(normal, None, replace(reading, matrix=False))
            if first is not None:
                rows, rest = _split(rows, first)
            chart = monitor(rows, meta=meta, missing=missing, **settings)
            # The choice of columns has been made, and NEW is matched to it by name.
            reading = (
                replace(reading, columns=None, exclude=None) if chart.inputs.columns else reading
            )
    if model:
        chart.save(model)
    if new is None and rest is None:
        print(chart)
        return
    with about(new or normal):
        sheet = new_sheet or reading.sheet
        blocks = [rest] if new is None else _blocks(new, chart, replace(reading, sheet=sheet))
        checked = _checked(chart, chart.watch(blocks, meta=meta), missing)
        if new == STANDARD:
            _follow(checked, output, report)
        else:
            title = f"Monitoring of {Path(new or normal).name}" + (f", {sheet}" if sheet else "")
            seen = _write(list(checked), output, report, title)
            if output != STANDARD:
                print(chart, seen, sep="\n\n")


def _split(rows: Source, first: int) -> tuple[Block, Block]:
    """The first rows and the rest. Rows without labels keep their numbers in the file."""
    whole = in_memory(rows)
    if first >= whole.n_rows:
        raise ValueError(f"--first {first} leaves none of its {whole.n_rows:,} rows: give fewer")
    labels = naming(whole.labels) or RowLabels.of(np.arange(1, whole.n_rows + 1), "row")
    whole = Dense(whole.values, None, whole.columns, labels)
    return whole.take(slice(first)), whole.take(slice(first, None))


def _saved_chart(path: str, settings: dict[str, Any]) -> Chart:
    for option in click.get_current_context().command.params:
        if option.name in (*settings, "scale_by", "first") and is_given(option.name):
            flags = "/".join([*option.opts, *option.secondary_opts])
            raise click.UsageError(f"{flags} cannot change a saved chart: give the normal rows")
    chart = load(path)
    if not isinstance(chart, Chart):
        raise ValueError(
            f"it holds a result of the kind {chart.kind!r}, not a chart: "
            "save one with `eckart monitor NORMAL --model OUT`"
        )
    return chart


def _blocks(path: str, chart: Chart, reading: ReadOptions) -> Iterator[Block]:
    if path == STANDARD and not reading.transpose:
        from eckart.files.text.live_pipe import arriving_tables, is_live_text

        pipe: Any = sys.stdin.buffer
        if is_live_text(pipe):
            names = tuple(map(str, column_names(chart.inputs.columns, chart.inputs.width)))
            return map(table_block, arriving_tables(pipe, names, reading))
    # The covariates of a step stand beside the sensors, so all the columns must be read.
    wanted = None if chart.inputs.covariates else chart.inputs.columns
    source: Any = open_file(path, wanted, replace(reading, matrix=False))
    return source.blocks() if isinstance(source, Batches) else iter([source])


def _checked(chart: Chart, checks: Iterator[Check], missing: str) -> Iterator[Check]:
    for seen in checks:
        if missing == "refuse" and seen.gaps is not None:
            lacking = chart.by_lag(seen.gaps)[:, 0].any(axis=0)
            if lacking.any():
                raise ValueError(
                    f"column {chart.sensors[lacking.argmax()]!r} has a missing reading: "
                    "pass --missing fit to estimate it from the others"
                )
        yield seen


def _follow(checked: Iterator[Check], output: str | None, report: str | None) -> None:
    """Print each row at once. Files are written when the rows end, or at an interrupt."""
    output = None if output == STANDARD else output
    kept: list[Check] = []

    def lines() -> Iterator[dict[str, Any]]:
        for seen in checked:
            if output or report:
                kept.append(seen)
            yield _columns(seen)
            sys.stdout.buffer.flush()

    try:
        write_batches(STANDARD, lines())
    finally:
        if kept and not isinstance(sys.exception(), ValueError):
            _write(kept, output, report, "Monitoring of standard input")


def _write(checked: list[Check], output: str | None, report: str | None, title: str) -> Check:
    seen = joined(checked)
    if output:
        write_table(output, _columns(seen))
    if report:
        seen.save_report(report, title=title)
    return seen


def _columns(seen: Check) -> dict[str, Any]:
    labels, found = seen.row_labels, ("t2", "q", "alarm", "suspect")
    pairs = () if labels is None else zip(labels.headings, labels.columns, strict=True)
    columns = {f"{name} (label)" if name in found else name: cells for name, cells in pairs}
    return columns | {name: getattr(seen, name) for name in found}
