"""The result of a principal component regression."""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import numpy as np

from eckart.arrays import Array
from eckart.device_arrays import fetched
from eckart.files.atomic import PathLike
from eckart.labels import RowLabels
from eckart.messages import Remark
from eckart.names import Names, column_names
from eckart.results.decomposition import Decomposition, FromModel, OnModel, or_one_row
from eckart.results.model import Model
from eckart.results.projection import Inputs
from eckart.results.result import Grid, Summary
from eckart.schema import floats, integers, record
from eckart.sources.block import Block
from eckart.steps.step import Steps, described

if TYPE_CHECKING:
    from eckart.present.plots.calibration import CalibrationPlots


@record
class Calibration(OnModel, Decomposition):
    """A response as a linear function of the first k scores.

    Attributes:
        model: the PCA of the rows.
        slopes: (k,) the response's slope on each score.
        response: its name.
        measured, fitted, held_out: (n,) its values in the rows that were used: as given, as this
            fit gives them, and as a fit without the row's fold predicts them.
        rmsecv: the root mean square of the held-out errors with 1, 2, ... components.
        positions: (n,) the places of those rows in the data.
    """

    kind: ClassVar[str] = "pcr"

    model: Annotated[Model, "k p"]
    slopes: Annotated[Array, "k"]
    response: Hashable
    measured: Annotated[Array, "n"]
    fitted: Annotated[Array, "n"]
    held_out: Annotated[Array, "n", floats]
    rmsecv: Annotated[Array, "_"]
    n_folds: int
    positions: Annotated[Array, "n", integers]
    row_labels: Annotated[RowLabels | None, "n"]
    remarks: tuple[Remark, ...]

    steps = FromModel[Steps]()
    inputs = FromModel[Inputs]()
    scores_of = FromModel[Any]()
    rows_of = FromModel[Any]()

    @cached_property
    def coef(self) -> Array:
        """(p,) in the columns' own units. With steps, these weigh the rows that the steps give."""
        return self.model.projection.matrix @ self.slopes

    @property
    def intercept(self) -> float:
        return float(self.measured.mean() - self.model.mean @ self.coef)

    @property
    def rmse(self) -> float:
        """The root mean square error of the fitted rows, which flatters: see `rmsecv`."""
        return float(np.sqrt(np.mean((self.fitted - self.measured) ** 2)))

    @property
    def q2(self) -> Array:
        """The share of the response's variance that is predicted in held-out rows, by k from 1."""
        return 1 - self.rmsecv**2 / self.measured.var()

    @or_one_row
    def predict(self, x: Any, *, meta: Any = None) -> Array:
        """(n,) the response of any kind of data. Named columns are matched by name."""
        parts = self.inputs.open(x, meta).reduce(
            lambda block: [fetched(self.scores_of(block)) @ self.slopes]
        )
        return self.measured.mean() + np.concatenate(parts)

    @property
    def written(self) -> tuple[Callable[[Block], Array], Names]:
        """What `eckart transform` writes for a block of rows, and the headings."""

        def work(block: Block) -> Array:
            scores = np.asarray(self.transform(block))
            return np.column_stack([self.measured.mean() + scores @ self.slopes, scores])

        return work, (self.response, *self.names)

    @property
    def plot(self) -> "CalibrationPlots":
        from eckart.present.plots.calibration import CalibrationPlots

        numbers = [str(position + 1) for position in self.positions]
        return CalibrationPlots(
            response=str(self.response),
            k=self.k,
            rmsecv=self.rmsecv,
            measured=self.measured,
            fitted=self.fitted,
            held_out=self.held_out,
            labels=numbers if self.row_labels is None else self.row_labels.texts,
            columns=column_names(self.columns, len(self.coef)),
            coef=self.coef,
            std=self.model.std,
        )

    def save_report(self, path: PathLike, *, lang: str = "en") -> None:
        """Write a report as .html, .xlsx or .docx, in "en" or "zh"."""
        from eckart.present.calibration_report import calibration_page
        from eckart.present.saving import save_page

        steps = tuple(map(str, self.steps))
        page = calibration_page(
            self.plot,
            intercept=self.intercept,
            n_folds=self.n_folds,
            steps=steps,
            remarks=self.remarks,
            lang=lang,
        )
        save_page(page, path)

    def summary(self) -> Summary:
        counts = range(1, min(max(10, self.k + 3), len(self.rmsecv)) + 1)
        cells = np.column_stack([self.rmsecv, self.q2])[: len(counts)]
        errors = Grid("Held-out error", counts, ["RMSECV", "Q²"], cells, [".4g", ".3f"], "k")
        return Summary(
            f"Regression of {self.response!r} on {self.k:,} principal components: "
            f"{len(self.measured):,} rows, {len(self.coef):,} columns, {self.n_folds:,} folds",
            [errors],
            [
                f"The fitted rows have an error of {self.rmse:.4g}.",
                *described(self.steps),
                *self.remarks,
            ],
        )
