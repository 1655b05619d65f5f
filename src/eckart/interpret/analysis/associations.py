"""Which of the columns beside the analysed ones go with which components."""

from collections.abc import Hashable, Mapping
from typing import NamedTuple

import numpy as np

from eckart.arrays import Array
from eckart.interpret.analysis.contributions import frozen
from eckart.interpret.fitting import ratio
from eckart.names import Names
from eckart.sources.categories import MOST_CATEGORIES, Categorical


class Associations(NamedTuple):
    """m columns and k components, over the fitted rows in which each column is present.

    Attributes:
        strength: (m, k) η² for a column of categories, and r² for one of numbers.
        p_value: (m, k) of a one-way ANOVA, or of Pearson's test; not adjusted. It is NaN for a
            column that is constant, or has a category for each row.
        is_numeric: (m,) whether a column was taken as numbers.
    """

    names: Names
    strength: Array
    p_value: Array
    is_numeric: Array

    def significant(self, level: float = 0.05) -> Array:
        """(m, k) which survive Benjamini and Hochberg's adjustment for all these tests."""
        ordered = np.sort(self.p_value[np.isfinite(self.p_value)])
        passing = ordered[ordered <= level * np.arange(1, len(ordered) + 1) / len(ordered)]
        return self.p_value <= passing.max(initial=-1)


def associations(
    columns: Mapping[Hashable, Array], numeric: Names, scores: Array, weights: Array
) -> Associations:
    """Test each column against (n, k) scores. Those not named in `numeric` are categories."""
    from scipy.special import betainc

    strength, p_value = np.full((2, len(columns), scores.shape[1]), np.nan)
    for j, (name, cells) in enumerate(columns.items()):
        values = np.asarray(cells, float) if name in numeric else _codes(name, cells)
        present = (weights > 0) & np.isfinite(values)
        if not present.any():
            continue
        weight, values = weights[present], values[present]
        centred = scores[present] - np.average(scores[present], axis=0, weights=weight)
        between, dof = (_regression if name in numeric else _between_groups)(
            values, centred, weight
        )
        strength[j] = np.minimum(ratio(between, weight @ centred**2), 1)
        # Weights count rows, but small ones do not make the rows fewer than they are.
        residual_dof = max(weight.sum(), len(weight)) - dof - 1
        if dof and residual_dof > 0:
            # Both tests are F tests, whose tail is this function of the share explained.
            p_value[j] = betainc(residual_dof / 2, dof / 2, 1 - strength[j])
    is_numeric = np.array([name in numeric for name in columns], bool)
    return Associations(tuple(columns), frozen(strength), frozen(p_value), is_numeric)


def _codes(name: Hashable, cells: Array) -> Array:
    """A number for each category, and NaN for a missing one or where they are too many."""
    if len(set(map(str, cells.tolist()))) > MOST_CATEGORIES:
        return np.full(len(cells), np.nan)
    column = Categorical.of(name, cells)
    return np.where(column.is_missing, np.nan, column.codes)


def _regression(values: Array, centred: Array, weights: Array) -> tuple[Array, int]:
    """The sums of squares that a line explains, and their degrees of freedom."""
    if not (spread := np.ptp(values)):
        return np.zeros(centred.shape[1]), 0
    values = (values - np.average(values, weights=weights)) / spread
    return (weights * values @ centred) ** 2 / (weights @ values**2), 1


def _between_groups(codes: Array, centred: Array, weights: Array) -> tuple[Array, int]:
    """The sums of squares between the groups' means, and their degrees of freedom."""
    codes = codes.astype(np.intp)
    counts = np.bincount(codes, weights)
    sums = np.array([np.bincount(codes, weights * column) for column in centred.T])
    return ratio(sums**2, counts).sum(axis=1), int(np.count_nonzero(counts)) - 1
