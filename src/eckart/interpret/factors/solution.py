"""The numbers of a factor analysis, and what follows from them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal, TypeAlias

import numpy as np

from eckart.arrays import Array, precision_of
from eckart.checks import Missing
from eckart.files.atomic import PathLike
from eckart.files.options import ReadOptions
from eckart.files.table import Table
from eckart.interpret.analysis.adequacy import ChiSquareTest, Kmo, adequacy
from eckart.interpret.analysis.associations import Associations
from eckart.interpret.analysis.contributions import frozen
from eckart.interpret.fitting import correlation_of
from eckart.interpret.questionnaires.answers import Orders, numbered_as_before, read_answers
from eckart.interpret.questionnaires.correlations import Correlation
from eckart.interpret.reliability.result import Reliability
from eckart.interpret.rotation import RotationName
from eckart.messages import Remark
from eckart.names import Names, column_names
from eckart.remarks import named, remark
from eckart.results.decomposition import Decomposition
from eckart.results.model import Model
from eckart.results.projection import Inputs, Projection
from eckart.results.result import Result
from eckart.results.servable import Servable
from eckart.schema import positive, record
from eckart.sources.block import Block
from eckart.sources.tables import Origin

Method: TypeAlias = Literal["ml", "paf", "minres"]
Scoring: TypeAlias = Literal["regression", "bartlett"]

METHOD_NAMES = {
    "ml": "maximum likelihood",
    "paf": "principal axis factoring",
    "minres": "minimum residuals",
}
# An item belongs to a factor from this size of loading on.
SALIENT = 0.3


@dataclass(frozen=True)
class FitTest(ChiSquareTest):
    """The test that k factors are enough, with two indices of fit: NaN where they are undefined.

    Attributes:
        rmsea: the root mean square error of approximation; under 0.05 is a close fit.
        tli: the Tucker-Lewis index; over 0.95 is a close fit.
    """

    rmsea: float = np.nan
    tli: float = np.nan


def _positive_or_nan(array: Array) -> bool:
    return array.dtype.kind == "f" and len(given := array[array == array]) > 0 and positive(given)


@record
class FactorSolution(Decomposition, Servable):
    """k factors of p standardised columns, whose correlations are near `loadings @ structure.T`.

    Attributes:
        loadings: (p, k) after any rotation; the pattern, if that is oblique.
        unrotated: (p, k) the loadings before it.
        phi: (k, k) the correlations between the factors.
        uniquenesses: (p,) the share of each column's variance that is its own; NaN if constant.
        score_coefficients: (p, k) what standardised rows are multiplied by to give scores.
        objective: the likelihood's discrepancy between the model and the data, 0 for a perfect fit.
        mean: (p,) what is subtracted from a row.
        scale: (p,) what it is then divided by.
        n_rows: the rows that were used.
        weight: how many rows the tests count.
        remarks: Heywood cases, and what was done with the table.
        rule: the rule that chose k, if one did.
        spectrum: all the principal components of the correlations. Files of eckart 0.1 lack it.
        pearson: (p, p) Pearson's correlations, for `scales`, where others were analysed.
        answers: the order of the answers of each column that held text or categories.
        origin: the file's name and its reader's remarks, for a report. It is not saved.
        associations: the tests of the supplementary columns, if any. They are not saved.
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
    method: Method = "ml"
    correlation_type: Correlation = "pearson"
    like: Literal["spss"] | None = None
    normalized: bool = True
    scoring: Scoring = "regression"
    rule: str | None = None
    spectrum: Annotated[Model | None, "p"] = None
    pearson: Annotated[Array | None, "p p"] = None
    answers: Orders = ()
    origin: Origin | None = None
    associations: Associations | None = None

    @property
    def variables(self) -> Names:
        """The columns' names; V1, V2, ... for data that had none."""
        return column_names(self.columns, len(self.mean))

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
        return (self.loadings * self.structure).sum(axis=0) / np.count_nonzero(self.varies)

    @property
    def varies(self) -> Array:
        """(p,) False for a constant column, which takes no part."""
        return np.isfinite(self.uniquenesses)

    @property
    def heywood(self) -> Names:
        """The columns whose uniqueness is at its lower bound."""
        return next((remark.names for remark in self.remarks if remark.code == "heywood"), ())

    @property
    def converged(self) -> bool:
        return not any(remark.code.endswith("not-converged") for remark in self.remarks)

    @property
    def principal(self) -> Model:
        """`spectrum`, or an error if the model was loaded without it."""
        if self.spectrum is None:
            raise ValueError("this model was saved without its correlations: fit it again")
        return self.spectrum

    @cached_property
    def correlation(self) -> Array:
        """(p, p) the matrix that was analysed, with zeros throughout for a constant column."""
        return frozen(correlation_of(self.principal, None))

    @property
    def kmo(self) -> Kmo:
        """The sampling adequacy of the correlations: `overall` and `per_variable`."""
        return self._adequacy[0]

    @property
    def bartlett(self) -> ChiSquareTest:
        """`chi2`, `df` and `p_value` of the hypothesis that no two columns are correlated."""
        return self._adequacy[1]

    @cached_property
    def test(self) -> FitTest:
        """`chi2`, `df`, `p_value`, `rmsea` and `tli` of the test that k factors are enough."""
        p, k = int(np.count_nonzero(self.varies)), self.k
        df, factor = degrees_of_freedom(p, k), self.weight - 1 - (2 * p + 5) / 6 - 2 * k / 3
        if self.n_rows is None or df <= 0 or factor <= 0:
            code = "no-row-count" if self.n_rows is None else "light-weights"
            return FitTest(np.nan, df, remark(code if df > 0 else "no-freedom", part="fit-test"))
        chi2 = factor * self.objective
        null = np.nan if self.spectrum is None else self.bartlett.chi2 / self.bartlett.df
        rmsea = (max(chi2 / df - 1, 0) / (self.weight - 1)) ** 0.5
        return FitTest(
            chi2, df, None, rmsea, (null - chi2 / df) / (null - 1) if null > 1 else np.nan
        )

    @property
    def main_factors(self) -> Array:
        """(p,) the factor on which each column loads most, or -1 if it loads nowhere."""
        sizes = abs(self.loadings)
        return np.where(sizes.max(axis=1) >= SALIENT, sizes.argmax(axis=1), -1)

    @property
    def loads_nowhere(self) -> Names:
        """The columns that vary, but have no loading of 0.3 or more in size."""
        return named(self.variables, self.varies & (self.main_factors < 0))

    @property
    def loads_twice(self) -> Names:
        """The columns that have such a loading on two factors or more."""
        return named(self.variables, np.count_nonzero(abs(self.loadings) >= SALIENT, axis=1) > 1)

    @cached_property
    def scales(self) -> dict[str, Reliability]:
        """The reliability of the items that load most on each factor, if it has two or more.

        An item whose loading is negative is reversed.
        """
        correlation = self.correlation if self.pearson is None else self.pearson
        return {
            name: Reliability.of(
                correlation[np.ix_(own, own)],
                self.loadings[own, j] < 0,
                columns=named(self.variables, own),
                std=self.scale[own],
                n_rows=self.n_rows,
            )
            for j, name in enumerate(self.names)
            if np.count_nonzero(own := self.main_factors == j) > 1
        }

    @property
    def inputs(self) -> Inputs:
        return Inputs(self.columns, len(self.mean))

    def transform(self, data: Any, **options: Any) -> Any:
        """The factor scores of any kind of data, in the same kind of container."""
        data = numbered_as_before(data, self.answers) if self.answers else data
        return super().transform(data, **options)

    def read(self, path: Any, reading: ReadOptions) -> Table:
        """A file, read whole, with numbers in place of its text answers."""
        return read_answers(path, self.answers, reading)

    def scores_of(self, block: Block) -> Any:
        return self.projection.scores(block)

    def rows_of(self, scores: Block) -> Any:
        """The rows that the factors alone would give."""
        return self._onto(self.components).rows(scores)

    def save(self, path: PathLike) -> None:
        """Write a file that `eckart.load` reads. It holds none of the rows."""
        Result.save(replace(self, origin=None, associations=None), path)

    @cached_property
    def _adequacy(self) -> tuple[Kmo, ChiSquareTest]:
        return adequacy(self.principal, None)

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
