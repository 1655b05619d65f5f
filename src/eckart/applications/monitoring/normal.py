"""What a control chart has learnt of normal operation."""

from functools import cached_property
from typing import Annotated, Literal

import numpy as np

from eckart.applications.monitoring.limits import ChartStatistics
from eckart.arrays import Array
from eckart.messages import Remark
from eckart.names import Names, column_names
from eckart.results.decomposition import OnModel, scaling_words
from eckart.results.model import Model
from eckart.results.projection import Inputs
from eckart.results.result import Grid, Summary
from eckart.schema import integers, record
from eckart.steps.step import Steps, covariates_of, described

Q_LIMITS = {"cv": "cross-validated", "jackson-mudholkar": "Jackson-Mudholkar"}


@record
class NormalOperation(OnModel):
    """What normal operation looks like, and how far a row may stray from it.

    Attributes:
        model: the PCA of the normal rows. With lags, its columns are the p sensors now, then the
            same one row earlier, and so on.
        t2_limit: of Hotelling's T², a row's squared distance within the components' subspace.
        q_limit: of Q, its squared distance from that subspace.
        training_t2_limit: the limit of T² for the normal rows themselves.
        unusual_rows: the positions of those that pass it.
        columns: the sensors' names, if the data had any.
        q_method: "cv" or "jackson-mudholkar".
        remarks: what may weaken the chart.
        memories: how many successive values of T², and of Q, are worth one independent value.
        label_columns: the headings of what labelled the normal rows.
        steps: what is done to each row before the lags join it. The sensors are what they leave.
        input_columns, n_inputs: the names and the number of the columns before the steps, if any.
    """

    model: Annotated[Model, "k p"]
    t2_limit: float
    q_limit: float
    training_t2_limit: float
    unusual_rows: Annotated[Array, "_", integers]
    confidence: float
    lags: int
    columns: Names | None
    q_method: Literal["cv", "jackson-mudholkar"]
    remarks: tuple[Remark, ...]
    memories: tuple[float, float] = (1.0, 1.0)
    label_columns: tuple[str, ...] = ()
    steps: Steps = ()
    input_columns: Names | None = None
    n_inputs: int | None = None

    @cached_property
    def sensors(self) -> Names:
        """The columns' names, or V1, V2, ... for data that had none."""
        return column_names(self.columns, len(self.model.mean) // (self.lags + 1))

    @cached_property
    def inputs(self) -> Inputs:
        """The columns that new rows must have."""
        if self.n_inputs is None:
            return Inputs(self.columns, len(self.sensors))
        return Inputs(self.input_columns, self.n_inputs, covariates=covariates_of(self.steps))

    @property
    def scaling_words(self) -> str:
        return scaling_words(self.model.scaled, self.model.scaled_by)

    @cached_property
    def statistics(self) -> ChartStatistics:
        return ChartStatistics(self.model)

    def reconstruction_gains(self, scores: Array, residuals: Array, gaps: Array | None) -> Array:
        """(n, sensors) how far T² / t2_limit + Q / q_limit can fall by correcting one sensor.

        That index is a quadratic form zᵀΦz of the scaled row z. Where g is a sensor's part of Φz
        and B its diagonal block of Φ, the index can fall by gᵀB⁻¹g.
        """
        model = self.model
        gradients = scores / (model.deviations * self.t2_limit) @ model.components
        gradients += residuals / (self.q_limit or 1)
        if gaps is not None:
            gradients[gaps] = 0
        gradients = self.by_lag(gradients)
        return np.einsum("nip,pij,njp->np", gradients, self._inverse_blocks, gradients)

    def by_lag(self, cells: Array) -> Array:
        """Lagged rows in the shape (n, lags + 1, sensors)."""
        return cells.reshape(len(cells), self.lags + 1, len(self.sensors))

    def summary(self) -> Summary:
        model = self.model
        lags = f" at lags 0 to {self.lags}" if self.lags else ""
        cells = [[self.t2_limit], [self.q_limit]]
        notes = [
            f"The limit of Q is {Q_LIMITS[self.q_method]}.",
            *described(self.steps),
            *self.remarks,
        ]
        if self.statistics.spans_all:
            notes[0] = "The components take every direction that varied, so Q is empty."
        if count := len(self.unusual_rows):
            notes.append(
                f"{count:,} of the normal rows pass their own limit of T² "
                f"({self.training_t2_limit:.4g}); chance explains about "
                f"{(1 - self.confidence) * model.weight:.2g}."
            )
        return Summary(
            f"Control chart of {len(self.sensors):,} sensors{lags} "
            f"({self.scaling_words}): {model.n_rows:,} normal rows, {self.k:,} kept, "
            f"explaining {1 - model.unexplained:.1%}",
            [Grid("", ["T²", "Q"], [f"{100 * self.confidence:g}% limit"], cells, ".6g")],
            notes,
        )

    def check_loaded(self) -> None:
        if type(self.lags) is not int or len(self.model.mean) != len(self.sensors) * (
            self.lags + 1
        ):
            raise ValueError("sensors and lags that do not match the model")
        if bool(self.steps) != (self.n_inputs is not None):
            raise ValueError("steps without their inputs")
        if not (self.t2_limit > 0 and self.q_limit >= 0 and self.model.deviations.min() > 0):
            raise ValueError("a limit or a variance that is not positive")
        if not (0.5 <= self.confidence < 1 and min(self.memories) >= 1):
            raise ValueError("a confidence or a memory that is out of range")

    @cached_property
    def _inverse_blocks(self) -> Array:
        """(sensors, lags + 1, lags + 1) each sensor's B⁻¹."""
        model, identity = self.model, np.eye(self.lags + 1)
        axes = self.by_lag(model.components).transpose(2, 1, 0)
        residual = identity - axes @ axes.mT
        if self.statistics.spans_all:
            residual = np.where(self.by_lag(model.std[None]).T == 0, identity, 0)
        blocks = (axes / (model.eigenvalues * self.t2_limit)) @ axes.mT
        return np.linalg.pinv(blocks + residual / (self.q_limit or 1), hermitian=True)
