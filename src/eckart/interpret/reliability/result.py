"""The result of `reliability`: alpha, omega, and each item's part in them."""

from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import numpy as np

from eckart.arrays import Array
from eckart.interpret.factors.extraction import extract
from eckart.interpret.fitting import ratio
from eckart.messages import Remark
from eckart.names import Names
from eckart.remarks import named
from eckart.results.decomposition import Fit
from eckart.results.result import Grid, Summary
from eckart.schema import booleans, floats, record

if TYPE_CHECKING:
    from eckart.present.plots.factors import ReliabilityPlots

OPPOSED = "These items run against the rest, so check whether each should be reversed: {names}."


@record
class Reliability(Fit):
    """The internal consistency of a scale of p items. One that does not vary has no part in it.

    Attributes:
        alpha: Cronbach's alpha. `standardized_alpha` is that of the standardised items.
        omega: McDonald's omega; NaN for fewer than three items.
        item_rest: (p,) each item's correlation with the sum of the others.
        alpha_if_dropped: (p,) the alpha of the other items.
        reversed: (p,) whether each item was reversed.
        correlation: (p, p) of the items after that.
        std: (p,) their standard deviations.
        scores: (n,) each row's sum of the items, or NaN where it lacks one; None without the rows.

    Examples:
        >>> r = eckart.reliability(np.array([[1, 2, 1], [2, 2, 3], [4, 3, 4], [5, 5, 4]]))
        >>> round(r.alpha, 3), r.scores
        (0.931, array([ 4.,  7., 11., 14.]))
    """

    kind: ClassVar[str] = "reliability"
    k: ClassVar[int] = 1
    names: ClassVar[tuple[str, ...]] = ("total",)

    columns: Annotated[Names, "p"]
    reversed: Annotated[Array, "p", booleans]
    correlation: Annotated[Array, "p p"]
    std: Annotated[Array, "p"]
    n_rows: int | None
    scores: Annotated[Array | None, "n", floats] = None
    table_remarks: tuple[Remark, ...] = ()

    @classmethod
    def of(cls, correlation: Array, reverse: Array, **fields: Any) -> "Reliability":
        """From the correlations of the items as they were answered."""
        signs = np.where(reverse, -1.0, 1.0)
        return cls(correlation=correlation * signs * signs[:, None], reversed=reverse, **fields)

    @property
    def alpha(self) -> float:
        """Cronbach's alpha."""
        return float(_alpha(self._count, self._covariance.trace(), self._covariance.sum()))

    @property
    def standardized_alpha(self) -> float:
        """Alpha for the sum of the standardised items."""
        return float(_alpha(self._count, self._count, self.correlation.sum()))

    @cached_property
    def omega(self) -> float:
        """McDonald's omega, from one factor by maximum likelihood. NaN if none can be fitted."""
        correlation = self.correlation[np.ix_(self.std > 0, self.std > 0)]
        values, vectors = np.linalg.eigh(correlation)
        if self._count < 3 or values[0] < 1e-10:
            return np.nan
        factor = extract(correlation, (vectors * np.sqrt(values))[:, ::-1], 1)
        common = factor.loadings.sum() ** 2
        return float(common / (common + factor.uniquenesses.sum()))

    @property
    def alpha_if_dropped(self) -> Array:
        """(p,) the alpha of the other items."""
        variances = self._covariance.diagonal()
        counts = np.where(self.std > 0, self._count - 1, self._count)
        return _alpha(counts, variances.sum() - variances, self._rest_variances)

    @property
    def item_rest(self) -> Array:
        """(p,) each item's correlation with the sum of the others; 0 if either is constant."""
        variances = self._covariance.diagonal()
        with_rest = self._covariance.sum(axis=1) - variances
        return ratio(with_rest, np.sqrt(variances * self._rest_variances))

    @property
    def converged(self) -> bool:
        return all(remark.code != "cells-not-converged" for remark in self.table_remarks)

    @property
    def remarks(self) -> tuple[Remark, ...]:
        if opposed := named(self.columns, self.item_rest < 0):
            return *self.table_remarks, Remark("items-opposed", OPPOSED, names=opposed)
        return self.table_remarks

    @property
    def plot(self) -> "ReliabilityPlots":
        from eckart.present.plots.factors import ReliabilityPlots

        return ReliabilityPlots(self.columns, self.item_rest)

    def check_loaded(self) -> None:
        if self._count < 2:
            raise ValueError("a scale of one item")

    def summary(self) -> Summary:
        rows = "" if self.n_rows is None else f", {self.n_rows:,} rows"
        omega = "" if np.isnan(self.omega) else f", omega {self.omega:.3f}"
        title = f"Reliability of {len(self.columns):,} items{rows}: alpha {self.alpha:.3f}{omega}"
        marks = np.where(self.reversed, "yes", "").tolist()
        cells = list(zip(self.item_rest, self.alpha_if_dropped, marks, strict=True))
        headings = ["item-rest r", "alpha if dropped", "reversed"]
        return Summary(title, [Grid("Items", self.columns, headings, cells, ".3f")], self.remarks)

    @property
    def _count(self) -> int:
        return int(np.count_nonzero(self.std))

    @cached_property
    def _covariance(self) -> Array:
        """In units of the largest variance."""
        deviations = self.std / self.std.max()
        return self.correlation * deviations * deviations[:, None]

    @property
    def _rest_variances(self) -> Array:
        covariance = self._covariance
        return np.maximum(covariance.sum() - 2 * covariance.sum(axis=1) + covariance.diagonal(), 0)


def _alpha(count: Any, variances: Any, total: Any) -> Any:
    """From the sum of the items' variances, and the variance of their sum. NaN for one item."""
    defined = (count > 1) & (total > 1e-12 * variances)
    return np.where(defined, ratio(count, count - 1) * (1 - ratio(variances, total)), np.nan)
