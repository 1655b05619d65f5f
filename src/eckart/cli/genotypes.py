"""What the commands do for genotypes: the options that choose them, and their own outputs."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click
import numpy as np

from eckart.arrays import Array
from eckart.cli.options import Callback, is_given
from eckart.cli.paths import OUTPUT, TABLE_OUTPUT, Output
from eckart.files.formats import format_of, holds_genotypes
from eckart.files.options import ReadOptions
from eckart.files.stored import Stored
from eckart.messages import argument, listed, quoted

EIGENVEC = ".eigenvec"
# As PLINK keeps.
DEFAULT_COMPONENTS = 10

_OPTIONS = {
    "samples": click.option(
        "--samples", metavar="FILE|A,B", help="Genotypes: use only these samples."
    ),
    "variants": click.option(
        "--variants", metavar="FILE|A,B", help="Genotypes: use only these variants."
    ),
    "maf": click.option(
        "--maf",
        type=click.FloatRange(0, 0.5),
        metavar="F",
        help="Genotypes: the least minor allele frequency.",
    ),
    "autosomes": click.option(
        "--autosomes",
        type=click.IntRange(min=1),
        metavar="N",
        help="Genotypes: how many autosomes the species has.",
    ),
}


class ScoresOutput(Output):
    """A table, or an .eigenvec, which brings an .eigenval with it."""

    def convert(self, value: Any, param: Any, ctx: Any) -> Any:
        path = super().convert(value, param, ctx)
        if is_eigenvec(path):
            OUTPUT.convert(Path(path).with_suffix(".eigenval"), param, ctx)
        return path


SCORES_OUTPUT = ScoresOutput(*TABLE_OUTPUT.extensions, EIGENVEC, ".h5ad")


def genotype_options(*names: str) -> Callable[[Callback], Callback]:
    """Add these options, by default all. The command gets those that were given as `subset`."""

    def decorate(callback: Callback) -> Callback:
        @wraps(callback)
        def gathering(**given: Any) -> Any:
            subset = {n: value for n in _OPTIONS if (value := given.pop(n, None)) is not None}
            return callback(subset=subset, **given)

        decorated: Callback = gathering
        for name in reversed(names or _OPTIONS):
            decorated = _OPTIONS[name](decorated)
        return decorated

    return decorate


def is_eigenvec(path: str | None) -> bool:
    return path is not None and path.lower().endswith(EIGENVEC)


def is_genotypes(path: Stored, subset: dict[str, Any], output: str | None = None) -> bool:
    """Whether the file holds them. If not, whatever needs them is refused."""
    if holds_genotypes(path):
        return True
    if subset or is_eigenvec(output):
        needing = argument(next(iter(subset))) if subset else f"an {EIGENVEC}"
        raise click.UsageError(f"{needing} is for genotypes in a .bed or VCF file, unlike {path}")
    return False


def open_matched(
    path: Stored, model: Any, subset: dict[str, Any], absent: str, reading: ReadOptions
) -> Any:
    """New samples, at the variants of a model of genotypes."""
    from eckart.sources.genotypes.opening import check_kept, read_cohort

    format_of(path).check_options(path, vars(reading))
    source = model.inputs.matched(read_cohort(path, **subset), absent)
    check_kept(source, reading)
    return source


def default_count(source: Any) -> int:
    return max(min(DEFAULT_COMPONENTS, source.n_rows - 1, source.n_columns), 1)


def write_fitted(path: str, model: Any, source: Any) -> None:
    """The fit's own eigenvectors, in which every missing call counts as its variant's mean."""
    write_plink(path, model, source, model.projection.scores(source.filled(model.mean)))


def write_plink(path: str, model: Any, source: Any, scores: Array) -> None:
    """Scores on the scale on which those of the fitted samples have the length 1."""
    from eckart.files.genotypes.eigenvec import write_eigenvec

    dof = model.weight - model.ddof
    lengths = dof**0.5 * (np.ones(model.k) if model.whiten else model.deviations)
    vectors = scores / np.where(lengths > 0, lengths, np.inf)
    eigenvalues = model.eigenvalues * dof / len(model.mean)
    write_eigenvec(path, source.cohort, model.names, vectors, eigenvalues)


def write_report(
    source: Any,
    output: str,
    *,
    k: Any,
    sign: Any,
    meta: str | None,
    groups: str | None,
    shapes: str | None,
    axes: list[int] | None,
    lang: str,
    command: str,
) -> None:
    """As a method of `eckart report`, whose keywords are the options that apply."""
    from eckart.decompose import pca
    from eckart.present.genotype_report import GenotypeReport
    from eckart.present.language import Wording
    from eckart.present.saving import save_page
    from eckart.sources.meta import joined_sheet

    sheet, remarks = joined_sheet(meta, source.labels, source.n_rows, ()) if meta else ({}, ())
    for name, column in ("groups", groups), ("shapes", shapes):
        if column is not None and column not in sheet:
            cure = f"choose from {listed([*sheet])}" if meta else "give one with --meta"
            raise ValueError(f"--{name} {quoted(column)} is no column of a sample sheet: {cure}")
    report = GenotypeReport(
        model=pca(source, k if is_given("k") else default_count(source), sign=sign),
        source=source,
        sheet=sheet,
        sheet_remarks=remarks,
        say=Wording(lang),
        groups=groups,
        shapes=shapes,
        axes=axes,
        command=command,
    )
    save_page(report.page(), output)
