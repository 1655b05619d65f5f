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
    """The `Statistics` of a table, which print, plot, make a report and score new rows."""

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
        if isinstance(self._scorer, MixedModel):
            raise ValueError("an analysis of categorical columns has no matrix: use transform")
        return self._scorer.projection

    def transform(self, data: Any) -> Any:
        """The scores of new rows, rotated if the analysis is, in the rows' kind of container."""
        return self._scorer.transform(data)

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
            groups, shapes: what colours the rows, and gives their markers: a column that was not
                analysed, or a value for each row. By default the first columns that have groups.
            axes: the two components to draw, counted from 1.
            intervals: add bootstrap intervals for the eigenvalues and the loadings.
            spectrum, unit: whether the variables are a spectrum, and the unit of its scale.
            series: whether the rows are a series in time. Their names decide these by default.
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
    def _scorer(self) -> Model | RotatedModel | MixedModel:
        model: Model | RotatedModel = self.model
        if (rotated := self.rotated) is not None:
            model = RotatedModel(
                model=self.model.truncate(len(rotated.matrix)),
                method=cast(RotationName, rotated.method),
                matrix=rotated.matrix,
                phi=rotated.phi,
                converged=self.converged,
            )
        if self.coding is None:
            return model
        numeric, categories = self.coding
        return MixedModel(model=model, numeric=numeric, categories=(*categories.items(),))
