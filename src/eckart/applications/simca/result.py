"""The models of some classes, and what they make of new rows."""

from collections import Counter
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import numpy as np

from eckart.applications.monitoring.chart import Chart
from eckart.arrays import Array
from eckart.files.atomic import PathLike
from eckart.labels import RowLabels, naming
from eckart.messages import Remark
from eckart.names import Names
from eckart.results.decomposition import Fit, as_rows
from eckart.results.projection import Inputs
from eckart.results.result import Grid, Result, Summary
from eckart.schema import floats, record
from eckart.steps.applying import Chain
from eckart.steps.step import Steps, covariates_of, described

if TYPE_CHECKING:
    from eckart.present.plots.classes import MembershipPlots


@record
class ClassModels(Fit):
    """What `simca` gives: a PCA of each class, with limits on how far a member may lie from it.

    Attributes:
        classes: their names.
        charts: for each class, a `Chart` with its `model`, `t2_limit` and `q_limit`.
        confidence: the share of its own new members that a class accepts.
        steps: what is done to a row before any class sees it.
        input_columns: the names of the columns before the steps.

    Examples:
        >>> classes = eckart.simca("examples/wine.csv", "cultivar", 2)
        >>> classes.classes, [chart.n_rows for chart in classes.charts]
        (('A', 'B', 'C'), [59, 71, 48])
    """

    kind: ClassVar[str] = "simca"

    classes: Annotated[Names, "c"]
    charts: Annotated[tuple[Chart, ...], "c"]
    confidence: float
    steps: Steps
    input_columns: Names | None
    n_inputs: int
    remarks: tuple[Remark, ...]

    @property
    def k(self) -> int:
        """The most components that any class keeps."""
        return max(chart.k for chart in self.charts)

    @property
    def columns(self) -> Names | None:
        return self.charts[0].columns

    @property
    def n_rows(self) -> int:
        return sum(chart.n_rows or 0 for chart in self.charts)

    @property
    def converged(self) -> bool:
        return all(chart.converged for chart in self.charts)

    @property
    def inputs(self) -> Inputs:
        return Inputs(self.input_columns, self.n_inputs, covariates=covariates_of(self.steps))

    def check(self, rows: Any, *, meta: Any = None) -> "Membership":
        """Hold new rows, or one, against every class. A missing cell is estimated by each."""
        rows = as_rows(rows, self.input_columns)
        rows = self.inputs.open(rows, meta) if self.inputs.covariates else rows
        given = self.inputs.in_memory(rows, "fit")
        values = Chain(self.steps, "fit").applied(given).values if self.steps else given.values
        distances = []
        for chart in self.charts:
            seen = chart.check(values)
            # Without a limit of Q, the components span every column, and Q is zero.
            distances.append(
                np.maximum(seen.t2 / chart.t2_limit, seen.q / (chart.q_limit or 1e-300))
            )
        labels = naming(given.labels)
        return Membership(
            models=self,
            distance=np.column_stack(distances),
            row_labels=labels and labels.copy(),
        )

    def summary(self) -> Summary:
        cells = [
            [c.n_rows, c.k, 1 - c.model.unexplained, c.t2_limit, c.q_limit] for c in self.charts
        ]
        headings = ["rows", "k", "explained", "T² limit", "Q limit"]
        return Summary(
            f"SIMCA of {len(self.classes):,} classes, each of which accepts "
            f"{100 * self.confidence:g}% of its members",
            [
                Grid(
                    "Models",
                    self.classes,
                    headings,
                    cells,
                    [",d", "d", ".1%", ".4g", ".4g"],
                    "class",
                )
            ],
            [*described(self.steps), *self.remarks],
        )

    def check_loaded(self) -> None:
        names = self.input_columns
        if not self.charts or (names is not None and len(names) != self.n_inputs):
            raise ValueError("no class, or names that do not match the columns")


@record
class Membership(Result):
    """What `ClassModels.check` gives: which classes accept each of n rows.

    Attributes:
        models: the classes that the rows were held against.
        distance: (n, classes) the larger of T² and Q, each over its limit. NaN for an empty row.

    Examples:
        >>> classes = eckart.simca("examples/wine.csv", "cultivar")
        >>> seen = classes.check(np.full(13, 5.0))
        >>> seen.accepted.tolist(), seen.label.tolist()
        ([[False, False, False]], [None])
    """

    kind: ClassVar[str] = "membership"

    models: Annotated[ClassModels, "c"]
    distance: Annotated[Array, "n c", floats]
    row_labels: Annotated[RowLabels | None, "n"]

    @property
    def classes(self) -> Names:
        """The classes, in the order of the columns of `distance` and `accepted`."""
        return self.models.classes

    @property
    def accepted(self) -> Array:
        """(n, classes) whether each distance is at most 1."""
        return self.distance <= 1

    @cached_property
    def label(self) -> Array:
        """(n,) the nearest of the classes that accept each row; None if none does."""
        nearest = np.array(self.classes, object)[
            np.nan_to_num(self.distance, nan=np.inf).argmin(axis=1)
        ]
        nearest[~self.accepted.any(axis=1)] = None
        return nearest

    @property
    def plot(self) -> "MembershipPlots":
        from eckart.present.plots.classes import MembershipPlots

        numbers = [str(row + 1) for row in range(len(self.distance))]
        labels = numbers if self.row_labels is None else self.row_labels.texts
        return MembershipPlots(self.classes, self.distance, labels)

    def save_report(self, path: PathLike, *, title: str = "Classes of new rows") -> None:
        """Write each row's class and distances, with their plots, as .html, .docx or .xlsx."""
        from eckart.present.application_reports import membership_page
        from eckart.present.saving import save_page

        plots, models = self.plot, self.models.summary()
        pairs = zip(self.label, self.distance.tolist(), strict=True)
        cells = [["(none)" if label is None else str(label), *row] for label, row in pairs]
        headings = ["class", *(f"distance {name}" for name in self.classes)]
        page = membership_page(
            plots,
            title,
            counts=self.summary().grids[0],
            rows=Grid("Each row", plots.labels, headings, cells, ".2f", "row"),
            method=[f"{models.title}.", *models.notes, *models.grids],
        )
        save_page(page, path)

    def summary(self) -> Summary:
        accepting, nearest = self.accepted.sum(axis=1), Counter(self.label.tolist())
        cells = np.column_stack([self.accepted.sum(axis=0), [nearest[c] for c in self.classes]])
        return Summary(
            f"{len(accepting):,} rows: {np.count_nonzero(accepting == 0):,} in no class, "
            f"{np.count_nonzero(accepting > 1):,} in several",
            [Grid("Rows by class", self.classes, ["accepted", "labelled"], cells, ",d", "class")],
        )
