"""PCA step by step on the user's own numbers, as a textbook would show it."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from eckart.decompose import K, Options, from_matrix, moments, pca
from eckart.files.table import Table
from eckart.interpret.fitting import fit_all, keep
from eckart.model import Model
from eckart.numerics.arrays import Array
from eckart.present.text import cell_text, grid_text, printable
from eckart.result import Grid
from eckart.solvers.checks import Missing
from eckart.sources.dense import Dense
from eckart.sources.opening import in_memory
from eckart.summary import Moments
from eckart.vocabulary import variance_grid

# A table with no more rows or columns than the first of each pair is shown whole.
WHOLE_ROWS, FEW_ROWS = 30, 8
WHOLE_COLUMNS, FEW_COLUMNS = 10, 6
WIDTH = 96


class Step(NamedTuple):
    """A heading over paragraphs, tables, and lists of formulas."""

    title: str
    parts: Sequence[str | Grid | list[str]]


def explain(
    table: Table,
    k: K = 0.85,
    *,
    scale: bool = False,
    missing: Missing = "fit",
    n_rows: int | None = None,
) -> str:
    """The working of a PCA as text. Of a large table, the first rows and columns are shown.

    Args:
        table: rows of data, or a covariance or correlation matrix.
        k: the components to keep for the reconstruction, as for `pca`.
        scale: standardise the columns.
        missing: what to do about missing cells, as for `pca`.
        n_rows: how many rows a matrix came from.
    """
    if table.is_matrix:
        steps = list(_matrix_steps(table, k, scale, n_rows))
    else:
        steps = list(_table_steps(table, k, scale, missing))
    blocks = []
    for number, (title, parts) in enumerate(steps, 1):
        heading = f"Step {number}. {title}"
        blocks += [f"{heading}\n{'=' * len(heading)}", *map(_text, filter(None, parts))]
    return "\n\n".join(blocks)


def _table_steps(table: Table, k: K, scale: bool, missing: Missing) -> Iterator[Step]:
    table, remark = _completed(table, k, scale, missing)
    full, kept = _models(in_memory(table), k, scale)
    (n, p), names = table.values.shape, table.columns
    first = table.values[: _shown(n, WHOLE_ROWS, FEW_ROWS)].astype(float)
    rows: Any = range(1, n + 1) if table.labels is None else table.labels
    standard = (first - full.mean) / full.scale
    spread = Grid("", ["mean", "standard deviation"], names, np.array([full.mean, full.std]))
    yield Step(
        "The data and its means",
        [
            f"There are n = {n:,} rows and p = {p:,} columns. {remark}",
            Grid("", rows, names, first, ".6g", table.label_name),
            _formatted(spread),
        ],
    )

    change = "Subtract each column's mean, which moves the middle of the cloud to the origin"
    if scale:
        change += ", and divide by its standard deviation, so that units do not matter"
    yield Step(
        "Standardise" if scale else "Centre",
        [f"{change}. Call the result Z.", _formatted(Grid("", rows, names, standard))],
    )

    corner = moments(table.values[:, : _shown(p, WHOLE_COLUMNS, FEW_COLUMNS)])
    matrix = corner.correlation if scale else corner.covariance
    yield Step(
        f"The {'correlation' if scale else 'covariance'} matrix",
        [
            f"S = Z'Z / (n - 1), with n - 1 = {n - 1:,}. Its diagonal holds the variances, "
            f"which add up to {_number(full.total_deviation**2)}. The other entries say how two "
            "columns vary together.",
            _formatted(Grid("", names, names, matrix)),
        ],
    )
    yield from _eigen_steps(full, kept)

    weights = full.components[:WHOLE_COLUMNS]
    # Along a direction without variance, a score is nothing but rounding.
    scores = standard @ weights.T * (full.deviations[:WHOLE_COLUMNS] > 0)
    products = [
        f"{_number(w)} * {_bracketed(z)}" for w, z in zip(weights[0], standard[0], strict=True)
    ]
    yield Step(
        "Scores",
        [
            "Put each row of Z into the formulas. A column of scores has mean 0 and its eigenvalue "
            "as variance, and is uncorrelated with the others. For the first row:",
            [f"PC1 = {_sum(products)} = {_number(scores[0, 0])}"],
            _formatted(Grid("", rows, full.names, scores, corner=table.label_name)),
        ],
    )
    yield _reconstruction(table, kept, Grid("", rows, names, first, corner=table.label_name))


def _matrix_steps(table: Table, k: K, scale: bool, n_rows: int | None) -> Iterator[Step]:
    summary, names = from_matrix(table, n_rows), table.columns
    full, kept = _models(summary, k, scale)
    matrix = summary.correlation if scale else summary.covariance
    standard = bool(np.allclose(summary.std, 1))
    parts: list[str | Grid | list[str]] = [
        f"The file holds the {'correlation' if standard else 'covariance'} matrix of "
        f"p = {len(names):,} variables. Without their rows there are no means and no scores.",
        _formatted(Grid("", names, names, summary.covariance)),
    ]
    if scale and not standard:
        parts += [
            "Dividing each entry by its two standard deviations gives the correlation matrix:",
            _formatted(Grid("", names, names, matrix)),
        ]
    total = _number(matrix.trace())
    yield Step("The matrix", [*parts, f"Call it S. Its diagonal adds up to {total}."])
    yield from _eigen_steps(full, kept)

    rebuilt = kept.loadings @ kept.loadings.T
    yield Step(
        "Reconstruction",
        [
            "S is the sum of lambda v v' over all the components. Those that are kept give:",
            _formatted(Grid("", names, names, rebuilt)),
            f"The variance lost from the diagonal is {_number((matrix - rebuilt).trace())}: "
            f"the sum of the dropped eigenvalues, or {kept.unexplained:.2%} of the total.",
        ],
    )


def _eigen_steps(full: Model, kept: Model) -> Iterator[Step]:
    names, count = full.columns or (), len(kept.components)
    yield Step(
        "Eigenvalues and eigenvectors",
        [
            "Solve S v = lambda v. Each eigenvector v is a direction of length 1, at right angles "
            "to the others, and its eigenvalue lambda is the variance along it. No direction has "
            "more variance than the first. Signs are free: here the largest entry is positive.",
            _characteristic_equation(full) if len(names) in (2, 3) else "",
            _formatted(Grid("", ["eigenvalue"], full.names, full.eigenvalues[None])),
            Grid("Eigenvectors", names, full.names, full.components.T),
        ],
    )
    yield Step(
        "Shares of the variance",
        [
            f"Divide each eigenvalue by the total variance, {_number(full.total_deviation**2)}.",
            variance_grid("", full.names, full.eigenvalues, full.explained),
            f"Keep k = {count:,}, which explain{'s' * (count == 1)} {kept.explained.sum():.2%}.",
        ],
    )
    shown = _shown(len(full.components), WHOLE_COLUMNS, FEW_COLUMNS)
    given = "standardised" if full.scaled else "centred"
    spread = np.where(full.std > 0, full.std / full.scale, np.nan)
    yield Step(
        "Each component as a formula",
        [
            f"The entries of an eigenvector weigh the columns. Each name stands for its {given} "
            "column.",
            [_formula(full.names[j], full.components[j], names) for j in range(shown)],
            "A weight times sqrt(lambda), over the standard deviation of its column in S, is the "
            "correlation of that column with the component:",
            Grid("", names, full.names, full.loadings / spread[:, None]),
        ],
    )


def _reconstruction(table: Table, kept: Model, first: Grid) -> Step:
    rebuilt = kept.inverse_transform(kept.transform(first.cells))
    dropped = kept.unexplained * kept.total_deviation**2
    error = (len(table.values) - 1) * dropped
    undo = "multiply by the standard deviations, and add" if kept.scaled else "and add"
    units = ", in standardised units," * kept.scaled
    return Step(
        "Reconstruction",
        [
            f"Multiply the k = {len(kept.components):,} kept scores by their eigenvectors, {undo} "
            "the means back. No other choice of as many directions comes closer to the data.",
            _formatted(first._replace(title="Rebuilt", cells=rebuilt)),
            _formatted(
                first._replace(title="Data minus rebuilt", cells=first.cells - rebuilt), rebuilt
            ),
            f"The squared errors of all the rows{units} add up to {_number(error)}. That is n - 1 "
            f"times the sum of the dropped eigenvalues, {len(table.values) - 1:,} * "
            f"{_number(dropped)}, or {kept.unexplained:.2%} of the variance.",
        ],
    )


def _completed(table: Table, k: K, scale: bool, missing: Missing) -> tuple[Table, str]:
    """The table without missing cells, and a sentence on what became of them."""
    absent = np.isnan(table.values)
    if missing == "refuse" or not absent.any():
        return table, ""
    if missing == "fit":
        filled = pca(table, k, scale=scale, missing="fit").fill(table.values)
        remark = (
            f"Missing cells ({absent.sum():,}) were first filled in from the rest of their rows."
        )
        return replace(table, values=filled), remark
    whole = ~absent.any(axis=1)
    labels = np.arange(1, len(absent) + 1) if table.labels is None else table.labels
    remark = f"Rows with missing cells ({np.count_nonzero(~whole):,}) were dropped."
    return replace(table, values=table.values[whole], labels=labels[whole]), remark


def _models(data: Dense | Moments, k: K, scale: bool) -> tuple[Model, Model]:
    """The model of all the components, and that of the kept ones."""
    full = fit_all(data, Options(scale=scale))[0]
    return full, keep(full, k, data)


def _characteristic_equation(full: Model) -> list[str]:
    k, p = full.components.shape
    powers = ["lambda^3", "lambda^2", "lambda", ""][-p - 1 :]
    coefficients = np.poly(np.pad(full.eigenvalues, (0, p - k)))
    terms = [f"{c:.6g} {power}".strip() for c, power in zip(coefficients, powers, strict=True) if c]
    return [f"det(lambda I - S) = {_sum([powers[0], *terms[1:]])} = 0"]


def _formula(name: str, weights: Array, columns: Sequence[Any]) -> str:
    """All the terms of a short formula; of a long one, the heaviest."""
    count = _shown(len(weights), 2 * WHOLE_COLUMNS, FEW_COLUMNS)
    heaviest = np.sort(np.argsort(-np.abs(weights), kind="stable")[:count])
    terms = [f"{cell_text(weights[j], '.4f')} {printable(columns[j])}" for j in heaviest]
    if count < len(weights):
        terms.append(f"({len(weights) - count:,} smaller terms)")
    return f"{name} = {_sum(terms)}"


def _sum(terms: Sequence[str]) -> str:
    """Signed terms as one sum. Tabs mark the places where a line may break."""
    if len(terms) > 2 * WHOLE_COLUMNS:
        terms = [*terms[:FEW_COLUMNS], "..."]
    later = (f"- {term[1:]}" if term.startswith("-") else f"+ {term}" for term in terms[1:])
    return "\t".join([terms[0], *later])


def _shown(count: int, whole: int, few: int) -> int:
    return count if count <= whole else few


def _specification(size: float) -> str:
    """Four decimals, unless they would hide numbers of this size or be too many digits."""
    return ".4f" if size == 0 or 0.01 <= size < 1e7 else ".4g"


def _number(value: float) -> str:
    return cell_text(value, _specification(abs(value)))


def _bracketed(value: float) -> str:
    text = _number(value)
    return f"({text})" if text.startswith("-") else text


def _formatted(grid: Grid, like: Array | None = None) -> Grid:
    """The grid with a format that suits each of its columns, or those of `like`."""
    sizes = np.abs(grid.cells if like is None else like)[:, :WHOLE_COLUMNS].max(axis=0)
    return grid._replace(formats=[_specification(size) for size in sizes])


def _text(part: str | Grid | list[str]) -> str:
    if isinstance(part, str):
        return textwrap.fill(part, WIDTH)
    if isinstance(part, list):
        return "\n".join(map(_wrapped, part))
    rows = _shown(len(part.rows), WHOLE_ROWS, FEW_ROWS)
    columns = _shown(len(part.columns), WHOLE_COLUMNS, FEW_COLUMNS)
    shown = grid_text(part, min(rows, len(part.cells)), columns)
    return textwrap.indent(shown, "  ")


def _wrapped(formula: str) -> str:
    first, *terms = formula.split("\t")
    lines = [f"  {first}"]
    for term in terms:
        if len(lines[-1]) + len(term) >= WIDTH:
            lines.append(" " * 7)
        lines[-1] += f" {term}"
    return "\n".join(lines)
