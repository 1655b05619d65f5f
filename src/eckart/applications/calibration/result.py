"""The result of a principal component regression."""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import numpy as np

from eckart.arrays import Array
from eckart.files.atomic import PathLike
from eckart.labels import RowLabels
from eckart.messages import Remark, log
from eckart.names import Names, column_names
from eckart.results.decomposition import Decomposition, FromModel, OnModel, or_one_row
from eckart.results.model import Model
from eckart.results.projection import Inputs
from eckart.results.result import Grid, Summary
from eckart.schema import floats, integers, positive, record
from eckart.sources.block import Block
from eckart.steps.step import Steps, described

if TYPE_CHECKING:
    from eckart.present.plots.calibration import CalibrationPlots


@record
class Calibration(OnModel, Decomposition):
    """What `pcr` gives: a response as a linear function of the first k scores.

    Attributes:
        model: the PCA of the rows.
        slopes: (k,) the response's slope on each score.
        response: its name.
        measured: (n,) its values in the rows that were used.
        fitted: (n,) the values that this fit gives those rows.
        held_out: (n,) the values that a fit without the row's fold predicts.
        held_out_distance: (n,) each row's `distance` under that fit.
        rmsecv: the root mean square of the held-out errors with 1, 2, ... components.
        positions: (n,) the places of the rows in the data.

    Examples:
        >>> fit = eckart.pcr("examples/meat.csv", "fat", 10, steps=["snv"])
        >>> new = eckart.read_table("examples/meat_new.csv")
        >>> fit.predict(new).shape
        (43,)
        >>> bool(np.median(fit.distance(new)) < 1)
        True
    """

    kind: ClassVar[str] = "pcr"

    model: Annotated[Model, "k p"]
    slopes: Annotated[Array, "k"]
    response: Hashable
    measured: Annotated[Array, "n"]
    weights: Annotated[Array, "n", positive]
    fitted: Annotated[Array, "n"]
    held_out: Annotated[Array, "n", floats]
    held_out_distance: Annotated[Array, "n", floats]
    t2_limit: float
    q_limit: float
    rmsecv: Annotated[Array, "_"]
    n_folds: int
    positions: Annotated[Array, "n", integers]
    row_labels: Annotated[RowLabels | None, "n"]
    remarks: tuple[Remark, ...]

    steps = FromModel[Steps]()
    shrinkage = FromModel[Array]()
    inputs = FromModel[Inputs]()
    scores_of = FromModel[Any]()
    rows_of = FromModel[Any]()

    @cached_property
    def coef(self) -> Array:
        """(p,) in the columns' own units. With steps, these weigh the rows that the steps give."""
        return self.model.projection.matrix @ self.slopes

    @property
    def intercept(self) -> float:
        """The prediction is `rows @ coef + intercept`."""
        return float(self._mean - self.model.mean @ self.coef)

    @property
    def rmse(self) -> float:
        """The root mean square error of the fitted rows, which flatters: see `rmsecv`."""
        return self._root_mean_square(self.fitted - self.measured)

    @property
    def q2(self) -> Array:
        """The share of the response's variance that is predicted in held-out rows, by k from 1."""
        return 1 - (self.rmsecv / self._spread) ** 2

    @or_one_row
    def predict(self, x: Any, *, meta: Any = None) -> Array:
        """(n,) the response of any kind of data. Named columns are matched by name.

        Rows whose `distance` passes 1 are predicted too, and counted in a logged remark.
        """
        found = self._judged(x, meta)
        self._log_unlike(found[:, 1])
        return found[:, 0].copy()

    @or_one_row
    def distance(self, x: Any, *, meta: Any = None) -> Array:
        """(n,) how unlike the fitted rows each row is. Past 1, its prediction cannot be trusted.

        This is the larger of the row's T² and Q, each over its 99.9% limit.
        """
        return self._judged(x, meta)[:, 1].copy()

    @property
    def written(self) -> tuple[Callable[[Block], Array], Names]:
        """What `eckart transform` writes for a block of rows, and the headings."""

        def work(block: Block) -> Array:
            found = self._judged(block, None)
            self._log_unlike(found[:, 1])
            return found

        return work, (self.response, "distance from calibration", *self.names)

    @property
    def plot(self) -> "CalibrationPlots":
        from eckart.present.plots.calibration import CalibrationPlots

        numbers = [str(position + 1) for position in self.positions]
        return CalibrationPlots(
            response=str(self.response),
            k=self.k,
            rmsecv=self.rmsecv,
            spread=self._spread,
            measured=self.measured,
            fitted=self.fitted,
            held_out=self.held_out,
            labels=numbers if self.row_labels is None else self.row_labels.texts,
            columns=column_names(self.columns, len(self.coef)),
            coef=self.coef,
            std=self.model.std,
        )

    def save_report(self, path: PathLike, *, lang: str = "en") -> None:
        """Write a report as .html, .docx or .xlsx, in "en" or "zh". A workbook has every number."""
        from eckart.present.calibration_report import calibration_page
        from eckart.present.saving import save_page, writer_for

        steps = tuple(map(str, self.steps))
        page = calibration_page(
            self.plot,
            intercept=self.intercept,
            distances=self.held_out_distance,
            is_workbook=writer_for(path) == "workbook",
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

    def check_loaded(self) -> None:
        if not (self.t2_limit > 0 and self.q_limit > 0):
            raise ValueError("a limit that is not positive")

    @cached_property
    def _mean(self) -> float:
        return float(np.average(self.measured, weights=self.weights))

    @property
    def _spread(self) -> float:
        return self._root_mean_square(self.measured - self._mean)

    def _root_mean_square(self, errors: Array) -> float:
        return float(np.sqrt(np.average(errors**2, weights=self.weights)))

    def _judged(self, x: Any, meta: Any) -> Array:
        """(n, 2 + k) each row's prediction, its distance and its scores."""
        variances = np.where(self.eigenvalues > 0, self.eigenvalues, np.inf)

        def judge(block: Block) -> list[Array]:
            scores, q = self.model.projection.distances(block)
            distances = np.maximum(scores**2 @ (1 / variances) / self.t2_limit, q / self.q_limit)
            return [np.column_stack([self._mean + scores @ self.slopes, distances, scores])]

        return np.concatenate(self.inputs.open(x, meta).reduce(judge))

    def _log_unlike(self, distances: Array) -> None:
        if count := int(np.count_nonzero(distances > 1)):
            template = (
                "Unlike the rows of the calibration, and so not to be trusted: {count:,} of "
                "{total: prediction}. Their distance is over 1."
            )
            log(Remark("unlike-rows", template, count=count, total=len(distances)))
