"""The result of factor analysis."""

from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import numpy as np

from eckart.arrays import Array, precision_of
from eckart.checks import Missing
from eckart.interpret.analysis.adequacy import ChiSquareTest
from eckart.interpret.rotation import OBLIQUE, RotationName
from eckart.messages import Remark, counted
from eckart.names import Names, column_names
from eckart.remarks import remark
from eckart.results.decomposition import Decomposition
from eckart.results.projection import Inputs, Projection
from eckart.results.result import Grid, Summary
from eckart.results.servable import Servable
from eckart.schema import positive, record
from eckart.sources.block import Block

if TYPE_CHECKING:
    from eckart.present.plots.components import LoadingPlots


def _positive_or_nan(array: Array) -> bool:
    return array.dtype.kind == "f" and len(given := array[array == array]) > 0 and positive(given)


@record
class FactorModel(Decomposition, Servable):
    """k factors of p standardised columns, whose correlations are near `loadings @ structure.T`.

    Attributes:
        loadings: (p, k) after any rotation; the pattern, if that is oblique.
        unrotated: (p, k) the loadings before it.
        phi: (k, k) the correlations between the factors.
        uniquenesses: (p,) the share of each column's variance that is its own; NaN if constant.
        score_coefficients: (p, k) what standardised rows are multiplied by to give scores.
        objective: the likelihood's discrepancy between the model and the data, 0 for a perfect fit.
        mean, scale: (p,) what standardises a row.
        n_rows, weight: the rows that were used, and their total weight.
        remarks: Heywood cases, and what was done with the table.
    """

    kind: ClassVar[str] = "factors"
    prefix: ClassVar[str] = "F"

    loadings: Annotated[Array, "p k"]
    unrotated: Annotated[Array, "p k"]
    phi: Annotated[Array, "k k"]
    uniquenesses: Annotated[Array, "p", _positive_or_nan]
    score_coefficients: Annotated[Array, "p k"]
    objective: float
    rotation: RotationName | None
    mean: Annotated[Array, "p"]
    scale: Annotated[Array, "p", positive]
    columns: Annotated[Names | None, "p"]
    n_rows: int | None
    weight: float
    missing: Missing
    remarks: tuple[Remark, ...]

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
    def heywood(self) -> Names:
        """The columns whose uniqueness is at its lower bound."""
        return next((remark.names for remark in self.remarks if remark.code == "heywood"), ())

    @property
    def converged(self) -> bool:
        return all(remark.code != "not-converged" for remark in self.remarks)

    @property
    def test(self) -> ChiSquareTest:
        """`chi2`, `df` and `p_value` of the hypothesis that k factors are enough."""
        p, k = int(np.isfinite(self.uniquenesses).sum()), self.k
        df, factor = degrees_of_freedom(p, k), self.weight - 1 - (2 * p + 5) / 6 - 2 * k / 3
        if self.n_rows is not None and df and factor > 0:
            return ChiSquareTest(factor * self.objective, df)
        code = "no-row-count" if self.n_rows is None else "light-weights"
        return ChiSquareTest(np.nan, df, remark(code if df else "no-freedom", part="fit-test"))

    @property
    def plot(self) -> "LoadingPlots":
        from eckart.present.plots.components import LoadingPlots
        from eckart.present.views.components import Components

        shown = Components(
            names=self.names,
            explained=self.explained,
            noun="Factor",
            columns=self.columns,
            loadings=self.loadings,
            correlations=self.structure,
        )
        return LoadingPlots(shown, self.transform)

    @property
    def inputs(self) -> Inputs:
        return Inputs(self.columns, len(self.mean))

    def scores_of(self, block: Block) -> Any:
        return self.projection.scores(block)

    def rows_of(self, scores: Block) -> Any:
        """The rows that the factors alone would give."""
        return self._onto(self.components).rows(scores)

    def summary(self) -> Summary:
        p, names, test = len(self.mean), self.names, self.test
        rows = "" if self.n_rows is None else f"{self.n_rows:,} rows, "
        title = (
            f"Factor analysis by maximum likelihood (columns standardised): {rows}{p:,} columns, "
            f"{counted(self.k, 'factor')}, {self.cumulative[-1]:.1%} explained"
        )
        heading = f"Loadings after {self.rotation}" if self.rotation else "Loadings"
        cells = np.column_stack([self.uniquenesses, self.loadings])
        grids = [
            Grid(heading, column_names(self.columns, p), ["uniqueness", *names], cells),
            Grid("Variance", ["share"], names, self.explained[None], ".2%"),
        ]
        if self.rotation in OBLIQUE:
            grids.append(Grid("Correlations of the factors", names, names, self.phi))
        verdict = test.undefined or f"Test that these factors are enough: {test}."
        return Summary(title, grids, [verdict, *self.remarks])

    @cached_property
    def projection(self) -> Projection:
        return self._onto(self.score_coefficients.T)

    def _onto(self, axes: Array) -> Projection:
        return Projection(axes, self.mean, scale=self.scale, missing=self.missing, fill=self._fill)

    def _fill(self, rows: Array) -> Array:
        from eckart.solvers.missing.filling import completed
        from eckart.solvers.missing.posterior import Factors

        noise = np.nan_to_num(self.uniquenesses, nan=1.0)
        factors = Factors(np.zeros(len(self.mean)), self.unrotated, noise)
        filled = completed((rows - self.mean) / self.scale, factors) * self.scale + self.mean
        return filled.astype(precision_of(rows.dtype), copy=False)


def degrees_of_freedom(p: int, k: int) -> int:
    """How many more correlations there are than the model has parameters."""
    return ((p - k) ** 2 - p - k) // 2
