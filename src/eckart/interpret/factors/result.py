"""The result of factor analysis."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from eckart.arrays import Array, precision_of
from eckart.checks import check_choice, check_missing
from eckart.interpret.analysis.adequacy import ChiSquareTest
from eckart.interpret.rotation import ROTATIONS
from eckart.interpret.summaries import factor_summary
from eckart.messages import Remark
from eckart.names import Names, component_names
from eckart.remarks import remark
from eckart.results.decomposition import or_one_row
from eckart.results.projection import Projection, open_matching, open_scores
from eckart.results.result import Result, Summary, check_floats

if TYPE_CHECKING:
    from eckart.present.plots.analysis import FactorPlots


@dataclass(frozen=True, eq=False, repr=False)
class FactorModel(Result):
    """k factors of p standardised columns, whose correlations are near `loadings @ structure.T`.

    Attributes:
        loadings: (p, k) after any rotation; the pattern, if that is oblique.
        unrotated: (p, k) the loadings before it.
        phi: (k, k) the correlations between the factors.
        uniquenesses: (p,) the share of each column's variance that is its own; NaN if constant.
        score_coefficients: (p, k) what standardised rows are multiplied by to give scores.
        objective: the misfit that was minimised, 0 for a perfect fit.
        mean, scale: (p,) what standardises a row.
        n_rows, weight: the rows that were used, and their total weight.
        remarks: Heywood cases, and what was done with the table.
    """

    kind: ClassVar[str] = "factors"

    loadings: Array
    unrotated: Array
    phi: Array
    uniquenesses: Array
    score_coefficients: Array
    objective: float
    rotation: str | None
    mean: Array
    scale: Array
    columns: Names | None
    n_rows: int | None
    weight: float
    missing: str
    remarks: tuple[Remark, ...]

    @property
    def names(self) -> tuple[str, ...]:
        return component_names(len(self.phi), "F")

    @property
    def components(self) -> Array:
        """(k, p) the loadings, with a factor in each row."""
        return self.loadings.T

    @property
    def structure(self) -> Array:
        """(p, k) the correlations between the columns and the factors."""
        return self.loadings @ self.phi

    @property
    def communalities(self) -> Array:
        return (self.unrotated**2).sum(axis=1)

    @property
    def explained(self) -> Array:
        """(k,) each factor's share of the total variance."""
        return (self.loadings * self.structure).sum(axis=0) / np.isfinite(self.uniquenesses).sum()

    @property
    def cumulative(self) -> Array:
        return np.cumsum(self.explained)

    @property
    def heywood(self) -> Names:
        """The columns whose uniqueness is at its lower bound."""
        return next((remark.names for remark in self.remarks if remark.code == "heywood"), ())

    @property
    def converged(self) -> bool:
        return all(remark.code != "not-converged" for remark in self.remarks)

    @property
    def test(self) -> ChiSquareTest:
        """`chi2`, `df` and `p_value` of the hypothesis that k factors are enough."""
        p, k = int(np.isfinite(self.uniquenesses).sum()), len(self.phi)
        df, factor = freedom(p, k), self.weight - 1 - (2 * p + 5) / 6 - 2 * k / 3
        if self.n_rows is not None and df and factor > 0:
            return ChiSquareTest(factor * self.objective, df)
        code = "no-row-count" if self.n_rows is None else "light-weights"
        return ChiSquareTest(np.nan, df, remark(code if df else "no-freedom", part="fit-test"))

    @property
    def plot(self) -> "FactorPlots":
        from eckart.present.plots.analysis import FactorPlots

        return FactorPlots(self)

    @or_one_row
    def transform(self, data: Any) -> Any:
        """The factor scores of any kind of data, in the same kind of container."""
        projection = Projection(
            self.score_coefficients.T,
            self.mean,
            scale=self.scale,
            missing=self.missing,
            fill=self._filled,
        )
        source = open_matching(data, self.columns, len(self.mean))
        return source.map_rows(projection.scores, self.names)

    @or_one_row
    def inverse_transform(self, scores: Any) -> Any:
        """The rows that the factors alone would give."""
        projection = Projection(self.components, self.mean, scale=self.scale, missing=self.missing)
        return open_scores(scores, self.names).map_rows(projection.rows, self.columns)

    def summary(self) -> Summary:
        return factor_summary(self)

    def check_loaded(self) -> None:
        p, k = len(self.mean if self.columns is None else self.columns), len(self.phi)
        check_choice("rotation", self.rotation, (None, *ROTATIONS))
        check_missing(self.missing)
        matrices = self.loadings, self.unrotated, self.score_coefficients
        check_floats(
            *((array, (p, k)) for array in matrices),
            *((array, (p,)) for array in (self._noise, self.mean, self.scale)),
            (self.phi, (k, k)),
        )
        if min(self._noise.min(), self.scale.min()) <= 0 or np.isnan(self.uniquenesses).all():
            raise ValueError("a variance that is not above zero")

    @property
    def _noise(self) -> Array:
        return np.where(np.isnan(self.uniquenesses), 1.0, self.uniquenesses)

    def _filled(self, rows: Array) -> Array:
        from eckart.solvers.missing.filling import completed
        from eckart.solvers.missing.posterior import Factors

        factors = Factors(np.zeros(len(self.mean)), self.unrotated, self._noise)
        filled = completed((rows - self.mean) / self.scale, factors) * self.scale + self.mean
        return filled.astype(precision_of(rows.dtype), copy=False)


def freedom(p: int, k: int) -> int:
    """How many more correlations there are than the model has parameters."""
    return ((p - k) ** 2 - p - k) // 2
