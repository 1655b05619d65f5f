"""The result of `analyze`."""

from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

from eckart.files.atomic import PathLike
from eckart.interpret.analysis.mixed import MixedModel
from eckart.interpret.analysis.rotated import RotatedModel
from eckart.interpret.analysis.statistics import Statistics
from eckart.interpret.analysis.summary import analysis_summary
from eckart.interpret.rotation import RotationName
from eckart.results.model import Model
from eckart.results.projection import Inputs, Projection
from eckart.results.result import Summary
from eckart.results.servable import Servable
from eckart.schema import record

if TYPE_CHECKING:
    from eckart.present.plots.statistics import AnalysisPlots


@record
class Analysis(Statistics, Servable):
    """The result of `analyze`: k components of n rows and p columns, with their statistics.

    Arrays over rows have all n rows in the input's order. A dropped row has NaN scores.

    Attributes:
        eigenvalues: (k,) the components' variances. `explained` and `cumulative` are their shares.
        loadings: (p, k) the components times the roots of their eigenvalues.
        scores: (n, k) the rows' positions; None if only a matrix was given.
        communalities: (p,) the share of each column's variance that the components hold.
        rows: `cos2` and `contribution` (n, k), and `t2`, `q` and `outlier` (n,).
        variables: `cosines`, `cos2` and `contribution` (p, k).
        kmo: sampling adequacy, `overall` and `per_variable`.
        bartlett: `chi2`, `df` and `p_value` of the test that no columns are correlated.
        suggested_k: how many components each rule would keep.
        rotated: the rotated `loadings`, `structure`, `phi` and `scores`, if asked for.
        groups: the statistics of each supplementary or categorical column of groups, by its name.
        associations: how strongly each supplementary or `meta` column goes with each component.
        model: the `Model` of the kept components. `spectrum` has all of them.
        undefined: the reason for each part that cannot be given.

    Examples:
        >>> a = eckart.analyze("examples/wine.csv", k=3)
        >>> a.scores.shape, a.loadings.shape, a.suggested_k["kaiser"]
        ((178, 3), (13, 3), 3)
        >>> a.save_report("wine.xlsx")
    """

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The headings of what `transform` gives."""
        return self._scorer.names

    @property
    def plot(self) -> "AnalysisPlots":
        from eckart.present.plots.statistics import AnalysisPlots
        from eckart.present.views.analysis import AnalysisViews

        return AnalysisPlots(AnalysisViews(self), self.model.plot.ellipse)

    @property
    def inputs(self) -> Inputs:
        return self.model.inputs

    @property
    def projection(self) -> Projection:
        if self.coding is not None:
            raise ValueError("an analysis of categorical columns has no matrix: use transform")
        return self._of_numbers.projection

    def transform(self, data: Any, **options: Any) -> Any:
        """The scores of new rows, rotated if the analysis is. The options are those of a model."""
        return self._scorer.transform(data, **options)

    def inverse_transform(self, scores: Any) -> Any:
        return self._scorer.inverse_transform(scores)

    def save(self, path: PathLike) -> None:
        """Write what scores new rows, for `eckart.load`. The file holds none of the rows."""
        self._scorer.save(path)

    def save_report(self, path: PathLike, **choices: Any) -> None:
        """Write an .html page, an .xlsx workbook or a .docx. A failure leaves any older file whole.

        Args:
            lang: "en" or "zh".
            like: "spss" for the tables of SPSS's factor procedure, under its titles.
            groups: what colours the rows: a column that was not analysed, or a value for each
                row. By default the first column that has groups.
            shapes: the same for the rows' markers.
            axes: the two components to draw, counted from 1.
            intervals: add bootstrap intervals for the eigenvalues and the loadings.
            spectrum: whether the variables are a spectrum. By default their names decide.
            unit: the unit of a spectrum's scale, such as "nm".
            series: whether the rows are a series in time. By default their labels decide.
        """
        from eckart.present.report.saving import save_report
        from eckart.present.report.subject import Choices

        save_report(self, path, Choices(**choices))

    def explore(self, *, lang: str = "en", port: int = 0) -> Any:
        """The interactive page, starting from this analysis. It needs the extra `explore`.

        A notebook shows what this returns. Elsewhere, open its `url`. Its `result` is the fit
        that is on the page, and `close()` stops it.
        """
        from eckart.present.explore.opening import explore

        return explore(self, lang, port)

    def summary(self) -> Summary:
        return analysis_summary(self)

    @cached_property
    def _of_numbers(self) -> Model | RotatedModel:
        if (rotated := self.rotated) is None:
            return self.model
        return RotatedModel(
            model=self.model.truncate(len(rotated.matrix)),
            method=cast(RotationName, rotated.method),
            matrix=rotated.matrix,
            phi=rotated.phi,
            converged=self.converged,
        )

    @cached_property
    def _scorer(self) -> Model | RotatedModel | MixedModel:
        if self.coding is None and not self.answers:
            return self._of_numbers
        numeric, categories = self.coding or (self.columns, {})
        return MixedModel(
            model=self._of_numbers,
            numeric=numeric,
            categories=(*categories.items(),),
            answers=self.answers,
        )
