"""The components of Pearson's, Spearman's or polychoric correlations, of whole rows or by pairs."""

from dataclasses import replace
from itertools import combinations
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from eckart.arrays import Array, slices
from eckart.checks import Missing, check_choice
from eckart.decompose import Options
from eckart.interpret.fitting import fit_all, spectrum_remarks
from eckart.interpret.questionnaires.answers import MOST_ANSWERS
from eckart.messages import Remark, argument, quoted
from eckart.names import Names
from eckart.numerics.rounding import Rounding
from eckart.remarks import named
from eckart.results.model import Model
from eckart.scatter import Moments, Spread, degrees_of_freedom
from eckart.sources.dense import Dense
from eckart.sources.tables import Rows
from eckart.system.memory import require_memory

Correlation: TypeAlias = Literal["pearson", "spearman", "polychoric"]
Gaps: TypeAlias = Literal["refuse", "drop", "fit", "pairwise"]
CORRELATIONS = get_args(Correlation)
# A repaired matrix has no smaller eigenvalue than a factor model can have.
REPAIRED_EIGENVALUE = 0.005

PAIRWISE = "Each correlation uses the rows that have both cells. Missing: {count:,} (in {names})."
REPAIRED = (
    "The correlations do not fit together: their matrix has the eigenvalue {lowest:.3g}. It was "
    "repaired, which moved none by more than {change:.3f}. Do not rely on the tests."
)


class Correlated(NamedTuple):
    """All the components of a table's correlations.

    Attributes:
        moments: the summary that has these correlations, where it is no larger than the model.
        remarks: what is worth knowing of the fit.
        by_pairs: whether each correlation took the rows that have both cells.
        efficiency: the share of the rows from which Pearson's correlations would be as precise.
    """

    spectrum: Model
    moments: Moments | None
    remarks: tuple[Remark, ...]
    by_pairs: bool = False
    efficiency: float = 1.0

    @property
    def for_rules(self) -> Model:
        """The spectrum as rules for k need it: chance gives ordinal items larger eigenvalues."""
        if self.efficiency == 1:
            return self.spectrum
        effective = max(round(self.spectrum.weight * self.efficiency), 3)
        return replace(self.spectrum, n_rows=effective, weight=effective)

    def table_remarks(self, table: Rows | Moments) -> tuple[Remark, ...]:
        """What was left out of the table, and what was done about its gaps."""
        return tuple(
            Remark("pairwise", PAIRWISE, **remark.values)
            if self.by_pairs and remark.code == "cells-fitted"
            else remark
            for remark in (table.remarks if isinstance(table, Rows) else ())
        )


def row_rule(missing: Any) -> Missing:
    """What becomes of a row with gaps. With "pairwise" it is used, and filled to be scored."""
    check_choice("missing", missing, get_args(Gaps))
    return "fit" if missing == "pairwise" else missing


def fit_correlations(
    table: Rows | Moments, options: Options, correlation: str, pairwise: bool
) -> Correlated:
    """Gaps that would be fitted are taken by pairs where the `correlation` is not Pearson's."""
    check_choice("correlation", correlation, CORRELATIONS)
    if isinstance(table, Moments):
        if correlation != "pearson":
            raise ValueError(
                f"{argument('correlation', correlation)} needs the rows themselves: "
                "leave it out to analyse this matrix as it is"
            )
        spectrum, moments = fit_all(table, options)
        return Correlated(spectrum, moments, spectrum_remarks(spectrum))
    if correlation == "pearson" and not (pairwise and table.selection.n_missing):
        spectrum, moments = fit_all(table.fitted, options)
        return Correlated(spectrum, moments, spectrum_remarks(spectrum))
    if correlation != "pearson" and options.scale is not True:
        raise ValueError(
            f"{argument('correlation', correlation)} has no unscaled form: "
            f"leave out {argument('scale')}"
        )
    moments, repairs, efficiency = _moments(table.fitted, table.names, correlation, options.ddof)
    spectrum = fit_all(moments, options)[0]
    remarks = *repairs, *spectrum_remarks(spectrum)
    return Correlated(spectrum, moments, remarks, by_pairs=True, efficiency=efficiency)


def _moments(
    rows: Dense, names: Names, correlation: str, ddof: float
) -> tuple[Moments, list[Remark], float]:
    """A summary with each column's own mean and deviation, and these correlations."""
    p = rows.n_columns
    require_memory(96.0 * p * p, f"the correlations of {p:,} columns", "use fewer columns")
    weights = np.ones(rows.n_rows) if rows.weights is None else rows.weights
    used = (weights > 0) & ~np.isnan(rows.values).all(axis=1)
    values, weights = rows.values[used], weights[used]
    observed: Any = ~np.isnan(values)
    if empty := named(names, ~observed.any(axis=0)):
        raise ValueError(f"column {quoted(empty[0])} has no numbers at all: leave it out")
    lowest, highest, counts = np.nanmin(values, 0), np.nanmax(values, 0), weights @ observed
    varies, unit = lowest < highest, np.ldexp(1.0, np.frexp(np.maximum(-lowest, highest))[1] - 1)
    shifted = np.where(observed, values / unit - lowest / unit, 0)
    offset = weights @ shifted / counts
    centred = np.where(observed, shifted - offset, 0)
    variances = weights @ centred**2 / np.maximum(counts - ddof, counts * 1e-9)

    matrix, weight, efficiency = np.zeros((p, p)), weights.sum(), 1.0
    repairs: list[Remark] = []
    if varies.any():
        names, observed = named(names, varies), observed[:, varies]
        found, pair_counts = _pearson(centred[:, varies], observed, weights)
        _check_pairs(found, names)
        if correlation == "spearman":
            found = _spearman(_codes(values[:, varies]), weights)
        elif correlation == "polychoric":
            found, efficiency = _polychoric(_codes(values[:, varies]), weights, names)
        matrix[np.ix_(varies, varies)], repairs = _repaired(found)
        if not observed.all() and len(names) > 1:
            # The harmonic mean is the count that gives the correlations' average sampling variance.
            weight = 1 / np.mean(1 / pair_counts[np.triu_indices(len(names), 1)])
            weight = round(weight) if rows.weights is None else weight
    squares = variances * degrees_of_freedom(weight, ddof)
    spread = Spread(len(values), float(weight), lowest / unit, offset, squares, unit)
    scatter = matrix * np.outer(np.sqrt(squares), np.sqrt(squares))
    summary = Moments(spread, scatter, Rounding(squares, 1e-15), method=correlation, ddof=ddof)
    return replace(summary, columns=rows.columns), repairs, efficiency


def _pearson(centred: Array, observed: Array, weights: Array) -> tuple[Array, Array]:
    """Each pair's correlation over the rows that have both cells, and the weight of those rows.

    `centred` has 0 in the gaps. The correlation is NaN where one of a pair does not vary there.
    """
    (n, p), totals = centred.shape, np.zeros((4, centred.shape[1], centred.shape[1]))
    for rows in slices(0, n, max(2**18 // p, 1024)):
        cells, present = centred[rows], observed[rows] * weights[rows, None]
        weighted = cells * weights[rows, None]
        totals += (
            observed[rows].T @ present,
            cells.T @ present,
            cells.T**2 @ present,
            cells.T @ weighted,
        )
    counts, sums, squares, products = totals
    with np.errstate(invalid="ignore", divide="ignore"):
        spread = squares - sums**2 / counts
        norms = np.sqrt(np.where(spread > 1e-12 * squares, spread, np.nan))
        return np.clip((products - sums * sums.T / counts) / (norms * norms.T), -1, 1), counts


def _check_pairs(correlation: Array, names: Names) -> None:
    for i, j in np.argwhere(np.isnan(np.triu(correlation, 1)))[:1].tolist():
        raise ValueError(
            f"{quoted(names[i])} and {quoted(names[j])} have no correlation, since too few rows "
            "have both, or one does not vary in those rows: leave one of the two out"
        )


def _codes(values: Array) -> Array:
    """Each cell's place among the distinct values of its column, with -1 for a gap."""
    places = [np.unique(column, return_inverse=True)[1] for column in values.T]
    return np.where(np.isnan(values), -1, np.array(places).T)


def _spearman(codes: Array, weights: Array) -> Array:
    """As in R, a pair with gaps is ranked anew over the rows that have both cells."""

    def correlations(columns: list[Array], weights: Array) -> Array:
        ranks = np.array([_centred_ranks(column, weights) for column in columns])
        products = ranks * weights @ ranks.T
        return products / np.sqrt(np.outer(products.diagonal(), products.diagonal()))

    columns, observed = list(np.maximum(codes.T, 0, order="C")), (codes >= 0).T.copy()
    with np.errstate(invalid="ignore"):
        result, complete = correlations(columns, weights), np.asarray(observed.all(axis=1))
    for i, j in combinations(range(len(columns)), 2) if not complete.all() else ():
        if not (complete[i] and complete[j]):
            both = np.where(observed[i] & observed[j], weights, 0)
            result[i, j] = result[j, i] = correlations([columns[i], columns[j]], both)[0, 1]
    return result


def _centred_ranks(codes: Array, weights: Array) -> Array:
    """Ties share the mean of their ranks."""
    counts = np.bincount(codes, weights)
    return (counts.cumsum() - counts / 2 - counts.sum() / 2)[codes]


def _polychoric(codes: Array, weights: Array, names: Names) -> tuple[Array, float]:
    from eckart.interpret.questionnaires.polychoric import polychoric

    if (counts := codes.max(axis=0) + 1).max() > MOST_ANSWERS:
        raise ValueError(
            f"column {quoted(names[counts.argmax()])} has {counts.max():,} different values, and "
            f"polychoric correlations are for items with up to {MOST_ANSWERS} answers: "
            f"leave it out, or use {argument('correlation', 'spearman')}"
        )
    found = polychoric(codes, weights)
    return found.correlation, float(np.mean(1 / found.information) ** -2)


def _repaired(correlation: Array) -> tuple[Array, list[Remark]]:
    """An indefinite matrix has its least eigenvalues raised, and is scaled to a unit diagonal."""
    np.fill_diagonal(correlation, 1)
    values, vectors = np.linalg.eigh(correlation)
    if values[0] > -1e-12 * len(values):
        return correlation, []
    roots = vectors * np.sqrt(np.maximum(values, REPAIRED_EIGENVALUE))
    roots /= np.linalg.norm(roots, axis=1, keepdims=True)
    repaired = roots @ roots.T
    sizes = {"lowest": float(values[0]), "change": float(abs(repaired - correlation).max())}
    return repaired, [Remark("correlations-repaired", REPAIRED, **sizes)]
