"""The result of a robust PCA."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, NamedTuple

import numpy as np

from eckart.arrays import Array
from eckart.labels import naming
from eckart.results.decomposition import FromModel, or_one_row
from eckart.results.model import Model
from eckart.results.projection import Projection
from eckart.results.result import Grid, Summary
from eckart.results.servable import Servable
from eckart.schema import anything, floats, record
from eckart.variants.results import LinearVariant
from eckart.variants.robust.reweighting import distances

if TYPE_CHECKING:
    from eckart.present.plots.variants import RobustPlots

MOST_LISTED = 10


class Distances(NamedTuple):
    """Where rows lie on the outlier map. The fields are those of `RobustModel`."""

    score_distance: Array
    orthogonal_distance: Array
    outliers: Array


@record
class RobustModel(LinearVariant, Servable):  # type: ignore[override]
    """The `model` of the regular rows, and how far each row lies from it. `robust_pca` returns it.

    Attributes:
        outliers: (n,) whether each row passes either cutoff.
        score_distance: (n,) the distance from the centre within the components' subspace, in
            standard deviations. NaN for a row that was dropped.
        orthogonal_distance: (n,) the distance from that subspace, after any scaling.
        score_cutoff: what a regular row's score distance stays within, at the `confidence`.
        orthogonal_cutoff: the same for its orthogonal distance.
        labels: (n,) the rows' names as text, if the data had any.
        weight: how many of the `n_rows` the components were fitted to.

    Examples:
        >>> model = eckart.robust_pca("examples/states.csv", 2, scale=True)
        >>> bool(model.check([400, 4.5, 87, 13, 60]).outliers)
        False
    """

    kind: ClassVar[str] = "robust"

    score_distance: Annotated[Array, "n", floats]
    orthogonal_distance: Annotated[Array, "n", floats]
    score_cutoff: float
    orthogonal_cutoff: float
    confidence: float
    labels: Annotated[Array | None, "n", anything]

    error = FromModel[Array]()
    shrinkage = FromModel[Array]()
    projection = FromModel[Projection]()
    affine = FromModel[Callable[[], tuple[Array, Array]]]()
    # This gives a plain model, since the distances hold only for all the components.
    truncate = FromModel[Callable[[int | float], Model]]()

    @property
    def outliers(self) -> Array:
        """(n,) whether each row passes either cutoff."""
        return self._flagged(self.score_distance, self.orthogonal_distance).outliers

    @property
    def plot(self) -> "RobustPlots":
        from eckart.present.plots.variants import RobustPlots

        cutoffs = self.score_cutoff, self.orthogonal_cutoff
        return RobustPlots(**vars(self.model.plot), cutoffs=cutoffs, distances_of=self._on_the_map)

    @or_one_row
    def check(self, data: Any) -> Distances:
        """The two distances of new rows, and whether each is an outlier."""
        rows = self.projection.after_steps(self.inputs.in_memory(data, self.missing)).values
        return self._flagged(*distances(self.model, rows))

    def summary(self) -> Summary:
        plain = self.model.summary()
        flagged = np.flatnonzero(self.outliers)
        pairs = np.column_stack([self.score_distance, self.orthogonal_distance])[flagged]
        excess = (pairs / [self.score_cutoff, self.orthogonal_cutoff]).max(axis=1)
        worst = np.argsort(-excess, kind="stable")[:MOST_LISTED]
        names = flagged[worst] if self.labels is None else self.labels[flagged[worst]]
        listed = Grid(
            "Outliers" if len(worst) == len(flagged) else f"The {len(worst)} farthest outliers",
            names.tolist(),
            ["score distance", "orthogonal distance"],
            pairs[worst],
            ".4g",
            "row index" if self.labels is None else "row",
        )
        count = (
            f"Outliers: {len(flagged):,} of {self.n_rows:,} rows pass a {self.confidence * 100:g}% "
            f"cutoff (score distance {self.score_cutoff:.4g}, "
            f"orthogonal distance {self.orthogonal_cutoff:.4g})."
        )
        grids = [*plain.grids, listed] if len(flagged) else plain.grids
        return Summary(
            f"Robust {plain.title}", grids, [*dict.fromkeys([count, *self.remarks, *plain.notes])]
        )

    def _flagged(self, score: Array, orthogonal: Array) -> Distances:
        outliers = (score > self.score_cutoff) | (orthogonal > self.orthogonal_cutoff)
        return Distances(score, orthogonal, outliers)

    def _on_the_map(self, data: Any) -> tuple[Distances, Any]:
        """The distances and the names of new rows, or with None those of the fitted rows."""
        if data is None:
            return self._flagged(self.score_distance, self.orthogonal_distance), self.labels
        rows = self.inputs.in_memory(data, self.missing)
        labels = naming(rows.labels)
        return self.check(rows), labels and np.array(labels.texts)
