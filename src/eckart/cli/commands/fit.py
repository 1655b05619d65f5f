"""eckart fit"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

import click
import numpy as np

from eckart.checks import Missing
from eckart.cli import genotypes
from eckart.cli.cells import write_scores
from eckart.cli.methods import METHODS, chosen, method_options
from eckart.cli.options import (
    K_HELP,
    K,
    check_rows,
    json_option,
    keep_option,
    layer_option,
    matrix_options,
    table_options,
)
from eckart.cli.paths import INPUT, MODEL_OUTPUT, STANDARD, TABLE_OUTPUT, shown
from eckart.cli.preparing import meta_option, open_with_sheet, step_options
from eckart.cli.printing import print_json, remark
from eckart.cli.scoring import headings_of, write_mapped
from eckart.decompose import from_matrix
from eckart.files.formats import format_of
from eckart.files.options import ReadOptions
from eckart.files.stored import rereadable
from eckart.files.table import Table
from eckart.files.writers.table import write_table
from eckart.sources.file_rows import naming_cells
from eckart.sources.files import open_file
from eckart.sources.source import Source
from eckart.sources.tables import including
from eckart.sources.weights import weighed
from eckart.steps.divisors import Scale
from eckart.steps.step import Steps, covariates_of

VARIANCE_KEYS = ("eigenvalues", "explained", "cumulative")
JSON_KEYS = ("n_rows", "columns", *VARIANCE_KEYS, "components", "mean", "scale", "error", "solver")


class Outputs(NamedTuple):
    """Where each part of a result is to go, if anywhere."""

    model: str | None
    loadings: str | None
    summary: str | None
    scores: str | None
    outliers: str | None

    def write(self, result: Any, source: Source, keep: Sequence[str]) -> None:
        """The model comes first, so that a failure in a long second pass does not lose the fit."""
        if self.model:
            result.save(self.model)
        if self.loadings:
            variables = np.array(headings_of(result), object)
            write_table(self.loadings, Table(result.loadings, result.names, variables, "variable"))
        if self.summary:
            variance = {key: getattr(result, key) for key in VARIANCE_KEYS if hasattr(result, key)}
            write_table(self.summary, {"component": result.names, **variance})
        if self.scores and genotypes.is_eigenvec(self.scores):
            genotypes.write_fitted(self.scores, result, source)
        elif self.scores:
            write_scores(
                self.scores, source, result.transform, result.names, result=result, keep=keep
            )
        if self.outliers:
            names = ("score_distance", "orthogonal_distance", "outliers")
            write_mapped(
                self.outliers, source, lambda rows: np.transpose(result.check(rows)), names, keep
            )


@click.command("fit")
@click.argument("file", type=INPUT)
@click.option("-k", type=K, help=K_HELP)
@click.option("--scale", is_flag=True, help="Standardise the columns: use their correlations.")
@step_options
@meta_option
@click.option("--method", type=click.Choice(list(METHODS)), default="pca", show_default=True)
@click.option(
    "-o", "--scores", type=genotypes.SCORES_OUTPUT, metavar="OUT", help="Write each row's scores."
)
@click.option("--loadings", type=TABLE_OUTPUT, metavar="OUT", help="Write each column's loadings.")
@click.option("--summary", type=TABLE_OUTPUT, metavar="OUT", help="Write the eigenvalues.")
@click.option(
    "--outliers", type=TABLE_OUTPUT, metavar="OUT", help="robust: write each row's distances."
)
@click.option("--model", type=MODEL_OUTPUT, metavar="OUT", help="Save the model, for `transform`.")
@json_option
@keep_option
@method_options
@table_options
@matrix_options
@layer_option
@genotypes.genotype_options()
def command(
    file: str,
    scale: Scale,
    steps: Steps,
    meta: str | None,
    method: str,
    scores: str | None,
    loadings: str | None,
    summary: str | None,
    outliers: str | None,
    model: str | None,
    as_json: bool,
    reading: ReadOptions,
    missing: Missing,
    n_rows: int | None,
    layer: str | None,
    subset: dict[str, Any],
    **options: Any,
) -> None:
    """Find the principal components of FILE, by default all of them, from its covariances.

    FILE is a table (CSV and its relatives, Excel, ODS, SPSS, Stata, Parquet, Arrow), a matrix
    (.npy, .npz, Matrix Market, safetensors, .fvecs), cells (.h5ad, Zarr, 10x), a quoted pattern
    of several files, or - for standard input. Tables are written as .csv, .tsv, .parquet, .xlsx or
    .npy, or to - for standard output. `-o OUT.h5ad` writes the rows with their scores, for scanpy.

    Of genotypes (.bed, .vcf, .vcf.gz) it keeps 10 components by default, and `-o OUT.eigenvec`
    writes PLINK's files.
    """
    function, arguments = chosen(method, options)
    outputs = Outputs(model, loadings, summary, scores, outliers)
    if as_json and STANDARD in outputs:
        raise click.UsageError("--json and - cannot share standard output: name a file")
    if reading.keep and not (scores or outliers):
        raise click.UsageError("--keep copies columns to the scores: give --scores too")

    path, weights = rereadable(file), arguments.get("weights")
    if weights is not None:
        reading = replace(reading, columns=including(reading.columns, weights), matrix=False)
    if genotypes.is_eigenvec(scores) and method != "pca":
        raise click.UsageError(
            f"an .eigenvec holds plain components, not those of --method {method}"
        )
    if genotypes.is_genotypes(path, subset, scores):
        calls = partial(format_of(path).open, path, last=None, layer=layer, **subset)
        source = open_with_sheet(calls, reading, meta, ())
        if method == "pca":
            arguments.setdefault("k", genotypes.default_count(source))
    else:
        opener = partial(open_file, path, None, layer=layer)
        source = open_with_sheet(opener, reading, meta, covariates_of(steps))
    data = _data(source, method, n_rows, scores)
    with naming_cells(shown(file)):
        result = function(data, steps=steps, scale=scale, missing=missing, **arguments)
    # Of a table that has only one variable to choose, the reader has said so.
    if source.n_columns == 1 and (reading.columns is not None or format_of(path).gives_source):
        remark(
            f"{path}: with only one variable, {headings_of(result)[0]!r}, there is nothing "
            "to reduce: its single component is that variable"
        )
    _remark_on_dropped_rows(file, source, result, weights)

    outputs.write(result, source, reading.keep)
    if as_json:
        keys = (*JSON_KEYS, *METHODS[method].extras)
        found = {key: getattr(result, key, None) for key in keys}
        print_json(found | {"columns": headings_of(result), "steps": list(map(str, steps))})
    elif STANDARD not in outputs:
        print(result)


def _data(source: Source, method: str, n_rows: int | None, scores: str | None) -> Any:
    """The rows, or the summary that a covariance or correlation matrix stands for."""
    check_rows(source.is_matrix, n_rows)
    if not source.is_matrix:
        return source
    if scores or not METHODS[method].takes_matrix:
        needing = "--scores" if scores else f"--method {method}"
        raise ValueError(
            f"a covariance or correlation matrix has no rows for {needing}: "
            "give the data itself, or --no-matrix if this is the data"
        )
    return from_matrix(source, n_rows)


def _remark_on_dropped_rows(file: str, source: Source, result: Any, weights: str | None) -> None:
    if source.is_matrix or source.n_rows in (None, result.n_rows):
        return
    offered = weighed(source, weights).reduce(attrgetter("n_rows")) if weights else source.n_rows
    if dropped := offered - result.n_rows:
        reason = "are empty" if result.missing == "fit" else "have missing cells"
        remark(f"{shown(file)}: dropped {dropped:,} of {offered:,} rows, which {reason}")
