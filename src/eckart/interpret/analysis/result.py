"""The result of `analyze`."""

from typing import TYPE_CHECKING, Any

from eckart.files.atomic import PathLike
from eckart.interpret.analysis.mixed import MixedModel
from eckart.interpret.analysis.statistics import Statistics
from eckart.interpret.analysis.summary import analysis_summary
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
        return self.model.projection

    def transform(self, data: Any) -> Any:
        """The unrotated scores of new rows, in the kind of container that they came in."""
        return self._scorer.transform(data)

    def inverse_transform(self, scores: Any) -> Any:
        return self.model.inverse_transform(scores)

    def save(self, path: PathLike) -> None:
        """Write what scores new rows, for `eckart.load`. The file holds none of the rows."""
        self._scorer.save(path)

    def save_report(
        self,
        path: PathLike,
        *,
        lang: str = "en",
        like: str | None = None,
        groups: Any = None,
        intervals: bool = False,
    ) -> None:
        """Write an HTML page or an .xlsx workbook, in "en" or "zh"; `like` may be "spss".

        `groups` names a column to colour the rows by, and `intervals` adds bootstrap intervals.
        """
        from eckart.present.report.saving import save_report

        save_report(self, path, lang=lang, like=like, groups=groups, intervals=intervals)

    def summary(self) -> Summary:
        return analysis_summary(self)

    @property
    def _scorer(self) -> Model | MixedModel:
        if self.coding is None:
            return self.model
        numeric, categories = self.coding
        return MixedModel(model=self.model, numeric=numeric, categories=(*categories.items(),))
