"""PCA step by step on the user's own numbers, as a textbook would show it."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from eckart.checks import Missing
from eckart.decompose import K, Options, from_matrix, moments, pca
from eckart.interpret.fitting import fit_all
from eckart.labels import RowLabels
from eckart.names import column_names
from eckart.present.explanation_text import (
    WHOLE_COLUMNS,
    WHOLE_ROWS,
    FirstLabels,
    Passage,
    Stage,
    bracketed,
    formatted,
    formula,
    number,
    shown_columns,
    shown_rows,
    signed_sum,
    steps_text,
)
from eckart.results.decomposition import variance_grid
from eckart.results.model import Model
from eckart.results.result import Grid
from eckart.scatter import Moments
from eckart.solvers.choose_k.rules import leading_components
from eckart.sources.batches import Batches
from eckart.sources.dense import Dense
from eckart.sources.errors import MissingCellError
from eckart.sources.opening import in_memory
from eckart.sources.source import Source


def explain(
    source: Source,
    k: K = 0.85,
    *,
    scale: bool = False,
    missing: Missing = "fit",
    n_rows: int | None = None,
) -> str:
    """The working of a PCA as text. Of a large table, the first rows and columns are shown.

    Args:
        source: rows of data, or a covariance or correlation matrix.
        k: the components to keep for the reconstruction, as for `pca`.
        scale: standardise the columns.
        missing: what to do about missing cells, as for `pca`.
        n_rows: how many rows a matrix came from.
    """
    if source.is_matrix:
        return steps_text(_matrix_steps(from_matrix(source, n_rows), k, scale))
    return steps_text(_table_steps(source, k, scale, missing))


def _table_steps(source: Source, k: K, scale: bool, missing: Missing) -> Iterator[Stage]:
    block = source.first_block() if isinstance(source, Batches) else source
    label_name = getattr(getattr(block, "table", None), "label_name", "")
    data, top, remark = _rows_or_summary(source, k, scale, missing)
    full, kept = _models(data, k, scale)
    n, p = full.n_rows or 0, len(full.mean)
    names = column_names(full.columns, p)
    first = top.values[: shown_rows(n)].astype(float)
    rows: Any = FirstLabels(None if top.labels is None else top.labels.array, n)
    standard = full.projection.standardised(Dense(first))
    spread = Grid("", ["mean", "standard deviation"], names, np.array([full.mean, full.std]))
    yield Stage(
        "The data and its means",
        [
            f"There are n = {n:,} rows and p = {p:,} columns. {remark}",
            Grid("", rows, names, first, ".6g", label_name),
            formatted(spread),
        ],
    )

    change = "Subtract each column's mean, which moves the middle of the cloud to the origin"
    if scale:
        change += ", and divide by its standard deviation, so that units do not matter"
    yield Stage(
        "Standardise" if scale else "Centre",
        [f"{change}. Call the result Z.", formatted(Grid("", rows, names, standard))],
    )

    corner = data if isinstance(data, Moments) else moments(data.values[:, : shown_columns(p)])
    matrix = corner.correlation if scale else corner.covariance
    yield Stage(
        f"The {'correlation' if scale else 'covariance'} matrix",
        [
            f"S = Z'Z / (n - 1), with n - 1 = {n - 1:,}. Its diagonal holds the variances, "
            f"which add up to {number(full.total_deviation**2)}. The other entries say how two "
            "columns vary together.",
            formatted(Grid("", names, names, matrix)),
        ],
    )
    yield from _eigen_steps(full, kept)

    weights = full.components[:WHOLE_COLUMNS]
    # Along a direction without variance, a score is nothing but rounding.
    scores = np.where(full.deviations[:WHOLE_COLUMNS] > 0, standard @ weights.T, 0)
    products = [
        f"{number(w)} * {bracketed(z)}" for w, z in zip(weights[0], standard[0], strict=True)
    ]
    yield Stage(
        "Scores",
        [
            "Put each row of Z into the formulas. A column of scores has mean 0 and its eigenvalue "
            "as variance, and is uncorrelated with the others. For the first row:",
            [f"PC1 = {signed_sum(products)} = {number(scores[0, 0])}"],
            formatted(Grid("", rows, full.names, scores, corner=label_name)),
        ],
    )
    yield _reconstruction(n, kept, Grid("", rows, names, first, corner=label_name))


def _matrix_steps(summary: Moments, k: K, scale: bool) -> Iterator[Stage]:
    names = column_names(summary.columns, len(summary.std))
    full, kept = _models(summary, k, scale)
    matrix = summary.correlation if scale else summary.covariance
    standard = bool(np.allclose(summary.std, 1))
    parts: list[Passage] = [
        f"The file holds the {'correlation' if standard else 'covariance'} matrix of "
        f"p = {len(names):,} variables. Without their rows there are no means and no scores.",
        formatted(Grid("", names, names, summary.covariance)),
    ]
    if scale and not standard:
        parts += [
            "Dividing each entry by its two standard deviations gives the correlation matrix:",
            formatted(Grid("", names, names, matrix)),
        ]
    total = number(matrix.trace())
    yield Stage("The matrix", [*parts, f"Call it S. Its diagonal adds up to {total}."])
    yield from _eigen_steps(full, kept)

    rebuilt = kept.loadings @ kept.loadings.T
    yield Stage(
        "Reconstruction",
        [
            "S is the sum of lambda v v' over all the components. Those that are kept give:",
            formatted(Grid("", names, names, rebuilt)),
            f"The variance lost from the diagonal is {number((matrix - rebuilt).trace())}: "
            f"the sum of the dropped eigenvalues, or {kept.unexplained:.2%} of the total.",
        ],
    )


def _eigen_steps(full: Model, kept: Model) -> Iterator[Stage]:
    names, count = column_names(full.columns, len(full.mean)), len(kept.components)
    yield Stage(
        "Eigenvalues and eigenvectors",
        [
            "Solve S v = lambda v. Each eigenvector v is a direction of length 1, at right angles "
            "to the others, and its eigenvalue lambda is the variance along it. No direction has "
            "more variance than the first. Signs are free: here the largest entry is positive.",
            _characteristic_equation(full) if len(names) in (2, 3) else "",
            formatted(Grid("", ["eigenvalue"], full.names, full.eigenvalues[None])),
            Grid("Eigenvectors", names, full.names, full.components.T),
        ],
    )
    verb = "explains" if count == 1 else "explain"
    yield Stage(
        "Shares of the variance",
        [
            f"Divide each eigenvalue by the total variance, {number(full.total_deviation**2)}.",
            variance_grid("", full.names, full.eigenvalues, full.explained),
            f"Keep k = {count:,}, which {verb} {kept.explained.sum():.2%}.",
        ],
    )
    shown = shown_columns(len(full.components))
    given = "standardised" if full.scaled else "centred"
    spread = np.where(full.std > 0, full.std / full.scale, np.nan)
    yield Stage(
        "Each component as a formula",
        [
            f"The entries of an eigenvector weigh the columns. Each name stands for its {given} "
            "column.",
            [formula(full.names[j], full.components[j], names) for j in range(shown)],
            "A weight times sqrt(lambda), over the standard deviation of its column in S, is the "
            "correlation of that column with the component:",
            Grid("", names, full.names, full.loadings / spread[:, None]),
        ],
    )


def _reconstruction(n: int, kept: Model, first: Grid) -> Stage:
    rebuilt = kept.inverse_transform(kept.transform(first.cells))
    dropped = kept.unexplained * kept.total_deviation**2
    error = (n - 1) * dropped
    undo = "multiply by the standard deviations, and add" if kept.scaled else "and add"
    units = ", in standardised units," if kept.scaled else ""
    return Stage(
        "Reconstruction",
        [
            f"Multiply the k = {len(kept.components):,} kept scores by their eigenvectors, {undo} "
            "the means back. No other choice of as many directions comes closer to the data.",
            formatted(first._replace(title="Rebuilt", cells=rebuilt)),
            formatted(
                first._replace(title="Data minus rebuilt", cells=first.cells - rebuilt), rebuilt
            ),
            f"The squared errors of all the rows{units} add up to {number(error)}. That is n - 1 "
            f"times the sum of the dropped eigenvalues, {n - 1:,} * "
            f"{number(dropped)}, or {kept.unexplained:.2%} of the variance.",
        ],
    )


def _rows_or_summary(
    source: Source, k: K, scale: bool, missing: Missing
) -> tuple[Dense | Moments, Dense, str]:
    """What to fit, its first rows, and a remark. A long file is held only if it must be."""
    if isinstance(source, Batches) and k != "cv":
        block = in_memory(source.first_block())
        top = block.take(np.arange(min(block.n_rows, WHOLE_ROWS)))
        with suppress(MissingCellError):
            return moments(source), top, ""
    block, remark = _completed(in_memory(source), k, scale, missing)
    return block, block, remark


def _completed(block: Dense, k: K, scale: bool, missing: Missing) -> tuple[Dense, str]:
    """The rows without missing cells, and a sentence on what became of them."""
    absent = np.isnan(block.values)
    if missing == "refuse" or not absent.any():
        return block, ""
    if missing == "fit":
        filled = pca(block, k, scale=scale, missing="fit").fill(block.values)
        remark = (
            f"Missing cells ({absent.sum():,}) were first filled in from the rest of their rows."
        )
        return Dense(filled, None, block.columns, block.labels), remark
    whole = ~absent.any(axis=1)
    labels = block.labels or RowLabels.of(np.arange(1, len(absent) + 1))
    remark = f"Rows with missing cells ({np.count_nonzero(~whole):,}) were dropped."
    return Dense(block.values[whole], None, block.columns, labels[np.flatnonzero(whole)]), remark


def _models(data: Dense | Moments, k: K, scale: bool) -> tuple[Model, Model]:
    """The model of all the components, and that of the kept ones."""
    full = fit_all(data, Options(scale=scale))[0]
    return full, leading_components(full, k, data)


def _characteristic_equation(full: Model) -> list[str]:
    k, p = full.components.shape
    powers = ["lambda^3", "lambda^2", "lambda", ""][-p - 1 :]
    coefficients = np.poly(np.pad(full.eigenvalues, (0, p - k)))
    terms = [f"{c:.6g} {power}".strip() for c, power in zip(coefficients, powers, strict=True) if c]
    return [f"det(lambda I - S) = {signed_sum([powers[0], *terms[1:]])} = 0"]
