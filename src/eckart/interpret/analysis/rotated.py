"""What a rotated analysis scores new rows with, and is saved as."""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import numpy as np

from eckart.arrays import Array
from eckart.checks import Missing
from eckart.interpret.fitting import ratio
from eckart.interpret.rotation import Rotation, RotationName
from eckart.names import column_names
from eckart.results.decomposition import Decomposition, FromModel, OnModel, variance_grid
from eckart.results.model import Model
from eckart.results.projection import Inputs, Projection
from eckart.results.result import Grid, Summary
from eckart.results.servable import Servable
from eckart.schema import record
from eckart.sources.block import Block

if TYPE_CHECKING:
    from eckart.present.plots.components import ModelPlots


@record
class RotatedModel(OnModel, Decomposition, Servable):
    """What `Analysis.save` writes after a rotation. Its scores have variance 1.

    Attributes:
        model: the components before the rotation.
        matrix: (k, k) what their loadings are multiplied by.
        phi: (k, k) the correlations between the rotated components.
        loadings: (p, k) the rotated loadings; the pattern, if the rotation is oblique.
        explained: (k,) each rotated component's share of the variance.

    Examples:
        >>> eckart.analyze("examples/wine.csv", k=3, rotation="varimax").save("rotated.npz")
        >>> rotated = eckart.load("rotated.npz")
        >>> rotated.names
        ('RC1', 'RC2', 'RC3')
    """

    kind: ClassVar[str] = "rotated"
    prefix: ClassVar[str] = "RC"

    model: Annotated[Model, "k p"]
    method: RotationName
    matrix: Annotated[Array, "k k"]
    phi: Annotated[Array, "k k"]
    converged: bool

    inputs = FromModel[Inputs]()
    missing = FromModel[Missing]()

    @property
    def loadings(self) -> Array:
        """(p, k) the pattern."""
        return self.model.loadings @ self.matrix

    @property
    def components(self) -> Array:  # type: ignore[override]
        """(k, p) what standardised rows are multiplied by to give the scores."""
        unit_variance = ratio(self.model.components.T, self.model.deviations)
        return (unit_variance @ self._rotation.score_matrix).T.astype(self.model.components.dtype)

    @property
    def eigenvalues(self) -> Array:  # type: ignore[override]
        """(k,) each rotated component's part of the variance."""
        return self._rotation.variance

    @property
    def explained(self) -> Array:  # type: ignore[override]
        return self.eigenvalues / self.model.total_deviation**2

    @property
    def cumulative(self) -> Array:  # type: ignore[override]
        return np.cumsum(self.explained)

    @property
    def plot(self) -> "ModelPlots":
        plots, spread = self.model.plot, self.model.std / self.model.scale
        shown = replace(
            plots.components,
            names=self.names,
            explained=self.explained,
            loadings=self.loadings,
            correlations=ratio(self._rotation.structure, spread[:, None]),
        )
        return replace(plots, components=shown, transform=self.transform)

    def scores_of(self, block: Block) -> Any:
        return self.projection.scores(block)

    def rows_of(self, scores: Block) -> Any:
        pattern = self.loadings.T.astype(self.model.components.dtype)
        return replace(self.model.projection, components=pattern).rows(scores)

    def summary(self) -> Summary:
        columns = column_names(self.columns, len(self.loadings))
        grids = [
            variance_grid("Variance", self.names, self.eigenvalues, self.explained),
            Grid("Loadings", columns, self.names, self.loadings),
        ]
        return Summary(f"{self.model.summary().title}, rotated by {self.method}", grids)

    @cached_property
    def _rotation(self) -> Rotation:
        return Rotation(self.method, self.loadings, self.matrix, self.phi, self.converged)

    @cached_property
    def projection(self) -> Projection:
        return replace(self.model.projection, components=self.components)
