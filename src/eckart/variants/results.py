"""What the results of the variants share."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np

from eckart.arrays import Array
from eckart.checks import Missing
from eckart.decompose import pca
from eckart.messages import Remark
from eckart.names import Names
from eckart.results.decomposition import Decomposition, Fit, FromModel, OnModel
from eckart.results.model import Model
from eckart.results.projection import Inputs, Projection
from eckart.schema import positive, record
from eckart.sources.block import Block
from eckart.sources.errors import located
from eckart.steps.divisors import ScaledBy
from eckart.steps.step import Steps, covariates_of, described

if TYPE_CHECKING:
    from eckart.present.views.components import Components

NOT_CONVERGED = "The fit did not converge, so the result is approximate."


@record
class Variant(Fit):
    """The result of any variant.

    Attributes:
        solver: which route ran.
        fit_remarks: the `remarks` that cannot be told from the other fields.
    """

    solver: str
    converged: bool
    fit_remarks: tuple[Remark, ...] = ()

    if TYPE_CHECKING:

        @property
        def explained(self) -> Array: ...

    @property
    def remarks(self) -> tuple[Remark, ...]:
        if self.converged:
            return self.fit_remarks
        return (*self.fit_remarks, Remark("not-converged", NOT_CONVERGED, names=(self.kind,)))

    @property
    def _shown(self) -> "Components":
        """What the plots are told of the components."""
        from eckart.present.views.components import Components

        return Components(names=self.names, explained=self.explained, columns=self.columns)

    def _closing_notes(self) -> list[str]:
        return [*described(getattr(self, "steps", ())), *self.remarks, f"Solver: {self.solver}."]


@record
class LinearVariant(Variant, OnModel, Decomposition):  # type: ignore[override]
    """A variant whose components weigh the columns. These members are described by `Model`."""

    model: Annotated[Model, "k p"]

    deviations = FromModel[Array]()
    loadings = FromModel[Array]()
    unexplained = FromModel[float]()
    total_deviation = FromModel[float]()
    noise_deviation = FromModel[float]()
    mean = FromModel[Array]()
    scale = FromModel[Array]()
    std = FromModel[Array]()
    weight = FromModel[float]()
    ddof = FromModel[float]()
    centred = FromModel[bool]()
    scaled = FromModel[bool]()
    scaled_by = FromModel[ScaledBy]()
    whiten = FromModel[bool]()
    missing = FromModel[Missing]()
    steps = FromModel[Steps]()
    inputs = FromModel[Inputs]()
    fill = FromModel[Callable[[Any], Any]]()
    reconstruction_error = FromModel[Callable[[Any], Array]]()
    scores_of = FromModel[Any]()
    rows_of = FromModel[Any]()


@record
class NonlinearVariant(Variant, Decomposition):
    """A variant whose scores are a curved function of the standardised rows.

    Attributes:
        mean, scale: (p,) the columns' means, and their divisors: ones unless `scaled`.
        filler: with missing="fit", the plain PCA that fills missing cells.
        scaled_by, steps, input_columns, n_inputs, layer: as for `Model`.
    """

    explained: Annotated[Array, "k"]
    mean: Annotated[Array, "p"]
    scale: Annotated[Array, "p", positive]
    scaled: bool
    columns: Annotated[Names | None, "p"]
    n_rows: int
    missing: Missing
    filler: Annotated[Model | None, "p"]
    scaled_by: ScaledBy = "std"
    steps: Steps = ()
    input_columns: Names | None = None
    n_inputs: int | None = None
    layer: str | None = None

    @cached_property
    def inputs(self) -> Inputs:
        if self.n_inputs is None:
            return Inputs(self.columns, len(self.mean), self.layer)
        return Inputs(self.input_columns, self.n_inputs, self.layer, covariates_of(self.steps))

    def _standardising(self, mean: Array, scale: Array | None) -> Projection:
        """The map to standardised rows and back. It has no components to project on."""
        return Projection(
            np.empty((0, len(mean))),
            mean,
            scale=scale,
            missing=self.missing,
            fill=self._filled,
            steps=self.steps,
        )

    def _filled(self, rows: Array) -> Array:
        return self._filler.fill(rows) if np.isnan(rows).any() else rows

    @cached_property
    def _filler(self) -> Model:
        """A fit that was made without a filler gets one from the points that it holds."""
        if self.filler is not None:
            return self.filler
        rows, weights = self._held_points()
        return pca(rows, 0.99, scale=self.scaled, weights=weights, missing="fit")

    def _held_points(self) -> tuple[Array, Array | None]:
        """Points that are spread as the fitted rows were after any steps, and their weights."""
        raise NotImplementedError


def map_standardised(work: Callable[[Array], Array], projection: Projection, block: Block) -> Array:
    """`work` on a block's standardised rows, a part at a time, so that no large copy is made."""
    block.check_cells(allow_missing=projection.missing != "refuse")
    parts = block.parts(block.n_columns) if block.n_rows else [block]
    results, start = [], 0
    for part in parts:
        with located(start):
            results.append(work(projection.standardised(part)))
        start += part.n_rows
    return np.concatenate(results)
