"""The result of a principal component analysis."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from eckart.arrays import FLOAT64, Array
from eckart.checks import check_k, check_missing
from eckart.names import Names, column_names, component_names
from eckart.results.decomposition import or_one_row, variance_grid
from eckart.results.projection import Projection, open_matching, open_scores
from eckart.results.result import Grid, Result, Summary, check_positive, check_shapes
from eckart.solvers.problem import count_for_share
from eckart.sources.block import Block

if TYPE_CHECKING:
    from eckart.present.plots.model import ModelPlots


@dataclass(frozen=True, eq=False, repr=False)
class Model(Result):
    """k principal components of p columns.

    Attributes:
        components: (k, p) unit vectors, in the data's precision.
        deviations: (k,) the standard deviation along each: the roots of the eigenvalues.
        explained: (k,) their shares of the total variance.
        unexplained: the share that they leave.
        error: (k,) an estimated upper bound on each eigenvalue's relative error.
        mean: (p,) what is subtracted from a row; zeros without centring.
        scale: (p,) what it is then divided by; ones without scaling, and for constant columns.
        std: (p,) each column's standard deviation in the data.
        columns: their names, if the data had any.
        n_rows: the rows that were used; None for a matrix that was given without it.
        weight: their total weight.
        solver: which route ran, and why.
    """

    kind: ClassVar[str] = "pca"

    components: Array
    deviations: Array
    explained: Array
    unexplained: float
    error: Array
    mean: Array
    scale: Array
    std: Array
    columns: Names | None
    n_rows: int | None
    weight: float
    ddof: float
    centred: bool
    scaled: bool
    whiten: bool
    missing: str
    solver: str

    @property
    def eigenvalues(self) -> Array:
        """(k,) the variance along each component, descending."""
        with np.errstate(over="ignore"):
            return self.deviations**2

    @property
    def cumulative(self) -> Array:
        return np.minimum(np.cumsum(self.explained), 1.0)

    @property
    def loadings(self) -> Array:
        """(p, k) the components times the square roots of their eigenvalues."""
        return self.components.T * self.deviations

    @property
    def total_deviation(self) -> float:
        """The square root of the total variance, after any scaling."""
        if len(self.explained) and self.explained[0]:
            return float(self.deviations[0] / self.explained[0] ** 0.5)
        return float(np.hypot.reduce(self.std / self.scale))

    @property
    def noise_deviation(self) -> float:
        """The standard deviation along an average direction that was not kept."""
        k, p = self.components.shape
        return self.total_deviation * (self.unexplained / max(p - k, 1)) ** 0.5

    @cached_property
    def names(self) -> tuple[str, ...]:
        """PC1, PC2, ...: the headings of the scores."""
        return component_names(len(self.components))

    @property
    def plot(self) -> "ModelPlots":
        from eckart.present.plots.model import ModelPlots

        return ModelPlots(self)

    @or_one_row
    def transform(self, data: Any) -> Any:
        """The scores of any kind of data, in the same kind of container and with its labels.

        Named columns are matched by name. An incomplete row is refused, gets NaN scores, or is
        filled in first, as the model's `missing` is "refuse", "drop" or "fit".
        """
        projection, matrix = self._forward
        return self._map(data, lambda block: projection.scores(block, matrix), self.names)

    @or_one_row
    def inverse_transform(self, scores: Any) -> Any:
        """The rows that have these scores and lie in the components' subspace."""
        return open_scores(scores, self.names).map_rows(self._forward[0].rows, self.columns)

    @or_one_row
    def reconstruction_error(self, data: Any) -> Array:
        """(n,) each row's squared distance from its reconstruction, after any scaling."""
        projection = self._forward[0]
        source = open_matching(data, self.columns, len(self.mean))
        return np.concatenate(source.reduce(lambda block: [projection.distances(block)[1]]))

    @or_one_row
    def fill(self, data: Any) -> Any:
        """The data with each missing cell set to its expected value, given the rest of its row."""

        def completed(block: Block) -> Any:
            block.check_cells(allow_missing=True)
            return block.like(self._filled(block.to_numpy()))

        return self._map(data, completed, self.columns)

    def truncate(self, k: int | float) -> "Model":
        """The model of the first components: a count of them, or the fewest that reach a share."""
        count, held = check_k(k), len(self.components)
        if isinstance(count, float):
            count = count_for_share(self.explained, count, self.components.dtype)
            count = count if self.unexplained else min(count, held)
        if not isinstance(count, int) or count > held:
            raise ValueError(
                f"cannot truncate to k={k!r}: the model has {held} components, which explain "
                f"{self.explained.sum():.2%}; ask for less, or fit again with a larger k"
            )
        return replace(
            self,
            components=self.components[:count].copy(),
            deviations=self.deviations[:count],
            explained=self.explained[:count],
            unexplained=self.unexplained + float(self.explained[count:].sum()),
            error=self.error[:count],
        )

    def affine(self) -> tuple[Array, Array]:
        """(matrix, bias) such that the scores are `rows @ matrix + bias`, for serving elsewhere."""
        matrix = np.array(self._forward[0].matrix(), FLOAT64, order="C")
        return matrix, -self.mean @ matrix

    def summary(self) -> Summary:
        k, p = self.components.shape
        matrix = {
            (True, True): "correlation matrix (columns standardised)",
            (True, False): "covariance matrix (columns centred, not scaled)",
            (False, True): "uncentred data (columns scaled)",
            (False, False): "uncentred data (columns not scaled)",
        }[self.centred, self.scaled]
        rows = "" if self.n_rows is None else f"{self.n_rows:,} rows, "
        ordinary = k and 0.1 <= self.deviations[0] < 1e6
        grids = [
            variance_grid("Variance", self.names, self.eigenvalues, self.explained),
            Grid(
                "Loadings",
                column_names(self.columns, p),
                self.names,
                self.loadings,
                ".4f" if ordinary else ".4g",
            ),
        ]
        title = f"PCA of the {matrix}: {rows}{p:,} column{'s' * (p != 1)}, {k:,} kept"
        return Summary(title, grids, self._notes())

    def tie_notes(self) -> list[str]:
        """A sentence on the eigenvalues that are equal within their errors, if any are."""
        larger, smaller = self.deviations[:-1], self.deviations[1:]
        blur = np.maximum(self.error[:-1] + self.error[1:], 1e-12)
        tied = np.flatnonzero((larger - smaller <= blur * larger) & (smaller > 0))
        pairs = [f"{self.names[i]} and {self.names[i + 1]}" for i in tied[:3]]
        listed = ", ".join(pairs + ["..."] * (tied.size > 3))
        sentence = f"Eigenvalues tie ({listed}): no direction is special among tied components."
        return [sentence] if pairs else []

    def check_loaded(self) -> None:
        k, p = self.components.shape
        shapes = [
            (self.components, (k, p if self.columns is None else len(self.columns))),
            *((array, (k,)) for array in (self.deviations, self.explained, self.error)),
            *((array, (p,)) for array in (self.mean, self.scale, self.std)),
        ]
        check_shapes(*shapes)
        check_missing(self.missing)
        if any(array.dtype.kind != "f" or np.isnan(array).any() for array, _ in shapes):
            raise ValueError("an array that does not hold numbers")
        maps = self.components, self.deviations, self.explained, self.mean, self.scale
        if any(np.isinf(array).any() for array in maps):
            raise ValueError("an array that holds an infinity")
        check_positive(self.scale)

    @cached_property
    def _forward(self) -> tuple[Projection, Array]:
        projection = Projection(
            self.components,
            self.mean,
            self.scale if self.scaled else None,
            self.deviations if self.whiten else None,
            self.missing,
            self._filled if self.missing == "fit" else None,
        )
        return projection, np.ascontiguousarray(projection.matrix())

    def _map(self, data: Any, work: Callable[[Block], Any], names: Names | None) -> Any:
        return open_matching(data, self.columns, len(self.mean)).map_rows(work, names)

    def _filled(self, rows: Array) -> Array:
        from eckart.solvers.missing.filling import filled_rows

        return filled_rows(
            rows, self.mean, self.scale, self.components, self.deviations, self.noise_deviation
        )

    def _notes(self) -> list[str]:
        notes = []
        names = column_names(self.columns, len(self.mean))
        if self.centred and (constant := np.flatnonzero(self.std == 0)).size:
            listed = ", ".join(str(names[j]) for j in constant[:10])
            more = f" and {constant.size - 10:,} more" if constant.size > 10 else ""
            notes.append(f"Constant, and so without effect: {listed}{more}.")
        notes += self.tie_notes()
        notes.append(
            f"Estimated relative error of the eigenvalues: at most {self.error.max(initial=0):.0e}."
        )
        return [*notes, f"Solver: {self.solver}."]


class OnModel(Result):
    """A result that is built on the k components of a `model`, and shows them as its own."""

    model: Model

    @property
    def components(self) -> Array:
        """(k, p) a component in each row."""
        return self.model.components

    @property
    def eigenvalues(self) -> Array:
        """(k,) the variance along each component, descending."""
        return self.model.eigenvalues

    @property
    def explained(self) -> Array:
        """(k,) their shares of the total variance."""
        return self.model.explained

    @property
    def cumulative(self) -> Array:
        return self.model.cumulative

    @property
    def n_rows(self) -> int | None:
        """The rows that were fitted."""
        return self.model.n_rows
