"""The result of a sparse PCA."""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import numpy as np

from eckart.arrays import FLOAT64, Array
from eckart.names import column_names
from eckart.numerics.algebra import singular_pairs
from eckart.results.decomposition import FromModel, scaling_words
from eckart.results.model import Model
from eckart.results.projection import Projection
from eckart.results.result import Grid, Summary
from eckart.results.servable import Servable
from eckart.schema import record
from eckart.sources.block import Block
from eckart.variants.results import LinearVariant

if TYPE_CHECKING:
    from eckart.present.plots.components import ModelPlots

# The fields of a `Model` in which the sparse components differ from the plain ones.
OWN_FIELDS = ("components", "deviations", "explained", "unexplained")


@record
class SparseModel(LinearVariant, Servable):  # type: ignore[override]
    """Components that have exact zeros, and need not be at right angles. `sparse_pca` returns it.

    Scores are the centred rows times the components, so each depends on its few columns alone.
    They may be correlated: `eigenvalues` and `explained` are adjusted, counting only the variance
    of each that the earlier ones leave.

    Attributes:
        components: (k, p) unit vectors.
        nonzeros: (k,) how many columns each uses.
        model: the plain PCA of the same data, which centres and scales rows and fills their cells.
        correlations: (p, k) of the columns with the scores, which the loadings no longer give.

    Examples:
        >>> model = eckart.sparse_pca("examples/wine.csv", 3, nonzeros=4, scale=True)
        >>> bool(model.cumulative[-1] < model.plain.cumulative[-1])
        True
    """

    kind: ClassVar[str] = "sparse"

    model: Annotated[Model, "p"]
    components: Annotated[Array, "k p"]
    deviations: Annotated[Array, "k"]
    explained: Annotated[Array, "k"]
    unexplained: float
    correlations: Annotated[Array, "p k"]

    k = FromModel[int]("_sparse")
    eigenvalues = FromModel[Array]("_sparse")
    cumulative = FromModel[Array]("_sparse")
    loadings = FromModel[Array]("_sparse")
    noise_deviation = FromModel[float]("_sparse")

    @property
    def plain(self) -> Model:
        """The plain PCA with as many components as were fitted, for comparison."""
        return self.model

    @property
    def nonzeros(self) -> Array:
        """(k,) how many columns each component uses."""
        return np.count_nonzero(self.components, axis=1)

    @property
    def plot(self) -> "ModelPlots":
        plots = self._sparse.plot
        shown = replace(plots.components, correlations=self.correlations)
        return replace(plots, components=shown, transform=self.transform)

    def scores_of(self, block: Block) -> Any:
        return self.projection.scores(block)

    def rows_of(self, scores: Block) -> Any:
        return self._dual.rows(scores)

    def affine(self) -> tuple[Array, Array]:
        """(matrix, bias) such that the scores are `rows @ matrix + bias`, for serving elsewhere."""
        return self.projection.affine()

    def reconstruction_error(self, data: Any) -> Array:
        """(n,) each row's squared distance from its reconstruction, after any scaling."""
        sizes, axes = singular_pairs(self.components.astype(FLOAT64))
        span = replace(self._sparse, components=axes * (sizes > 1e-10)[:, None])
        return span.reconstruction_error(self.fill(data) if self.missing == "fit" else data)

    def truncate(self, k: int | float) -> "SparseModel":
        """The model of the first components: a count of them, or the fewest that reach a share."""
        kept = self._sparse.truncate(k)
        own = {name: getattr(kept, name) for name in OWN_FIELDS}
        return replace(self, **own, correlations=self.correlations[:, : kept.k])

    def summary(self) -> Summary:
        scaling = scaling_words(self.scaled, self.scaled_by)
        k, p = self.components.shape
        rows = "" if self.n_rows is None else f"{self.n_rows:,} rows, "
        variance = zip(
            self.nonzeros, self.eigenvalues, self.explained, self.cumulative, strict=True
        )
        used = np.flatnonzero(self.components.any(axis=0))
        names = column_names(self.columns, p)
        entries = [[entry or None for entry in row] for row in self.components.T[used].tolist()]
        grids = [
            Grid(
                "Adjusted variance",
                self.names,
                ["nonzeros", "variance", "share", "cumulative"],
                list(variance),
                ["d", ".6g", ".2%", ".2%"],
            ),
            Grid("Components", [names[j] for j in used], self.names, entries),
        ]
        notes = [
            f"The components use {len(used):,} of the {p:,} columns. "
            f"As many plain components explain {self.plain.explained[:k].sum():.2%}.",
            *self._closing_notes(),
        ]
        title = f"Sparse PCA ({scaling}): {rows}{p:,} columns, {k:,} kept"
        return Summary(title, grids, notes)

    @cached_property
    def _sparse(self) -> Model:
        """Only for the members of a `Model` that do not need its components at right angles."""
        return replace(self.model, **{name: getattr(self, name) for name in OWN_FIELDS})

    @cached_property
    def projection(self) -> Projection:
        return replace(self.model.projection, components=self.components)

    @cached_property
    def _dual(self) -> Projection:
        """Leads from scores to the row that has them and lies in the components' span."""
        dual = np.linalg.pinv(self.components.astype(FLOAT64), rtol=1e-10).T
        return replace(self.projection, components=dual.astype(self.components.dtype))
