"""eckart transform"""

from functools import partial
from typing import Any

import click
import numpy as np

from eckart.arrays import Array
from eckart.checks import Missing
from eckart.cli import genotypes
from eckart.cli.cells import write_scores
from eckart.cli.failures import about
from eckart.cli.options import keep_option, layer_option, table_options
from eckart.cli.paths import INPUT, STANDARD, shown
from eckart.cli.preparing import meta_option, open_with_sheet
from eckart.cli.printing import remark
from eckart.cli.report_maps import is_map, write_placed
from eckart.cli.scoring import write_mapped
from eckart.files.container import holds_record
from eckart.files.formats import format_of
from eckart.files.options import ReadOptions
from eckart.files.stored import Stored, rereadable
from eckart.loading import load
from eckart.messages import counted, listed
from eckart.results.decomposition import Decomposition
from eckart.results.model import Model
from eckart.results.new_rows import open_present
from eckart.results.projection import Inputs
from eckart.sources.block import Block
from eckart.sources.dense import Dense
from eckart.sources.file_rows import naming_cells
from eckart.sources.files import file_block, open_file
from eckart.sources.opening import layer_if_any
from eckart.sources.source import Source

# Within this, the spread of some scores is that of the fitted rows.
FITTED_SPREAD = 0.02


@click.command("transform")
@click.argument("model", type=INPUT)
@click.argument("file", type=INPUT)
@click.option(
    "-o",
    "--output",
    type=genotypes.SCORES_OUTPUT,
    metavar="OUT",
    required=True,
    help="A .csv, .tsv, .parquet, .xlsx, .npy, .h5ad or .eigenvec file, or - for standard output.",
)
@click.option("--inverse", is_flag=True, help="FILE holds scores: write the rows they stand for.")
@click.option(
    "--absent",
    type=click.Choice(["refuse", "fit"]),
    default="refuse",
    show_default=True,
    help="Refuse a file that lacks some of the model's columns, or count them as missing cells.",
)
@click.option(
    "--unshrink",
    is_flag=True,
    help="Put rows that were not fitted on the scale of those that were.",
)
@meta_option
@keep_option
@table_options
@layer_option
@genotypes.genotype_options("samples", "variants")
def command(
    model: str,
    file: str,
    output: str,
    inverse: bool,
    absent: str,
    unshrink: bool,
    meta: str | None,
    reading: ReadOptions,
    missing: Missing,
    layer: str | None,
    subset: dict[str, Any],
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
    options = {"absent": absent, "unshrink": unshrink}
    options = {name: value for name, value in options.items() if value not in ("refuse", False)}
    is_plain = isinstance(result, Decomposition) and not hasattr(result, "written")
    if options and (inverse or not is_plain):
        job = "--inverse" if inverse else f"a result of the kind {result.kind!r}"
        raise click.UsageError(f"--{next(iter(options))} does not apply to {job}")

    with about(file), naming_cells(shown(file)):
        path = rereadable(file)
        if is_map(result):
            write_placed(result, path, output, reading, missing)
            return
        is_genotypes = genotypes.is_genotypes(path, subset, output)
        if inverse:
            source = open_file(path, result.names, reading, layer)
            write_mapped(
                output, source, partial(_rows_of, result), result.inputs.names, reading.keep
            )
            return
        if is_genotypes and hasattr(getattr(result, "inputs", None), "sites"):
            calls = partial(genotypes.open_matched, path, result, subset, absent)
            source = open_with_sheet(calls, reading, meta, ())
        elif result.kind == "mixed" or (
            getattr(result, "answers", ()) and not format_of(path).gives_source
        ):
            source = open_with_sheet(partial(_read_whole, path, result.read), reading, meta, ())
            result = getattr(result, "model", result)
        else:
            opener = partial(_opened, path, result.inputs, layer=layer, absent=absent)
            source = open_with_sheet(opener, reading, meta, result.inputs.covariates)
        scoring = _Scoring(result, options)
        if genotypes.is_eigenvec(output):
            genotypes.write_plink(output, result, source, scoring(source))
        else:
            write_scores(output, source, scoring, scoring.names, result=result, keep=reading.keep)
    if scoring.is_counting:
        _remark_on_shrinkage(result, scoring, unshrink)


class _Scoring:
    """Gives the scores of each block, and keeps their count and their sums of squares."""

    def __init__(self, result: Any, options: dict[str, Any]) -> None:
        # A regression writes its prediction before the scores.
        work, self.names = getattr(result, "written", (result.transform, result.names))
        self.transform = partial(work, **options)
        self.n_rows, self.squares = 0, np.zeros(len(result.names))
        self.is_counting = isinstance(result, Model) and bool(result.shrinkage_notes())

    def __call__(self, block: Any) -> Array:
        scores = np.asarray(self.transform(block))
        if self.is_counting:
            self.n_rows += int(np.isfinite(scores[:, 0]).sum())
            self.squares += np.nansum(np.square(scores, dtype=float), axis=0)
        return scores


def _rows_of(result: Any, scores: Block) -> Array:
    return result.inverse_transform(Dense(scores.to_numpy(), columns=result.names))


def _opened(
    path: Stored, inputs: Inputs, reading: ReadOptions, layer: str | None, absent: str
) -> Source:
    layer = layer or layer_if_any(path, inputs.layer)
    if inputs.covariates:
        # They may be among the numbers, so the model's columns are picked only afterwards.
        return open_file(path, None, reading, layer)
    if absent == "refuse" or inputs.columns is None:
        return open_file(path, inputs.columns, reading, layer)
    source = open_present(partial(open_file, path, options=reading, layer=layer), inputs.columns)
    present = set(map(str, source.columns or inputs.columns))
    if lacking := [name for name in inputs.columns if str(name) not in present]:
        remark(
            f"{path}: counted as missing {counted(len(lacking), 'column')} of the model's that it "
            f"lacks: {listed(lacking, 3)}"
        )
    return source


def _read_whole(path: Stored, read: Any, reading: ReadOptions) -> Source:
    """A table whose text the result turns into numbers, as it did in the fit."""
    return file_block(read(path, reading), path.name)


def _remark_on_shrinkage(model: Model, scoring: _Scoring, unshrink: bool) -> None:
    """The fitted rows are known by their count, and by scores that have the fit's own spread."""
    spread = np.sqrt(scoring.squares / (model.weight - model.ddof))
    expected = (1.0 if model.whiten else model.deviations) / (model.shrinkage if unshrink else 1.0)
    varies = model.deviations > 0
    alike = np.isclose(spread, expected, rtol=FITTED_SPREAD, atol=0)[varies].all()
    are_fitted = scoring.n_rows == model.n_rows and alike
    if are_fitted and unshrink:
        remark("these seem to be the fitted rows, whose scores did not shrink: drop --unshrink")
    elif not (are_fitted or unshrink):
        remark(model.shrinkage_notes()[0])


def _loaded(path: str, missing: Missing, inverse: bool) -> Any:
    """The saved result, treating missing cells as asked."""
    result = load(path)
    if is_map(result) and not inverse:
        return result
    if not hasattr(result, "with_missing") or (inverse and not isinstance(result, Decomposition)):
        job = "scores back to rows" if inverse else "a table's rows to scores"
        raise ValueError(
            f"it holds a result of the kind {result.kind!r}, which does not map {job}: "
            "give a model from `eckart fit --model`"
        )
    return result.with_missing(missing)
