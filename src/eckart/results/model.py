"""The result of a principal component analysis."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import numpy as np

from eckart.arrays import Array, epsilon
from eckart.checks import Missing, check_k
from eckart.files.genotypes.sites import Sites
from eckart.messages import Remark, argument, counted
from eckart.names import Names, column_names
from eckart.numerics.rounding import rotation_sines
from eckart.remarks import named, remark
from eckart.results.decomposition import Decomposition, or_one_row, scaling_words, variance_grid
from eckart.results.projection import Inputs, Projection
from eckart.results.result import Grid, Summary
from eckart.results.servable import Servable
from eckart.schema import floats, positive, record
from eckart.solvers.problem import count_for_share
from eckart.sources.block import Block
from eckart.sources.opening import in_memory
from eckart.steps.divisors import ScaledBy
from eckart.steps.step import Steps, check_widths, covariates_of, described

if TYPE_CHECKING:
    from eckart.present.plots.components import ModelPlots


@record
class Model(Decomposition, Servable):
    """The k principal components of p columns, as `pca` gives them.

    A model holds none of the rows. It scores any rows with `transform`, and it prints, plots and
    saves.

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
        fit_remarks: those of the `remarks` that the other fields do not tell.
        scaled_by: what `scale` holds, if `scaled`: `std`, its roots, or divisors that were given.
        steps: what is done to a row before it is centred.
        input_columns: the names of the columns before the steps, if there are steps.
        n_inputs: the number of those columns.
        layer: the layer of an AnnData that was fitted, if not X.
        mean_rest: (p,) what float64 cannot hold of the mean, where columns are large integers.
        next_deviation: an upper estimate of the deviation along the first component not kept.
        iteration_angles: (k,) the part of `component_error` that an iteration left, if one ran.
        sites: for genotypes, where each variant lies, and which of its alleles is counted.
        usual_gaps: for genotypes, the most calls that a sample may lack to be scored as fitted.

    Examples:
        >>> model = eckart.pca("examples/wine.csv", 2, scale=True)
        >>> model.explained.round(2)
        array([0.36, 0.19])
        >>> model.transform("examples/wine.csv").values.shape
        (178, 2)
        >>> model.save("wine.npz")
        >>> eckart.load("wine.npz").names
        ('PC1', 'PC2')
    """

    kind: ClassVar[str] = "pca"

    components: Annotated[Array, "k p"]
    deviations: Annotated[Array, "k"]
    explained: Annotated[Array, "k"]
    unexplained: float
    error: Annotated[Array, "k", floats]
    mean: Annotated[Array, "p"]
    scale: Annotated[Array, "p", positive]
    std: Annotated[Array, "p", floats]
    columns: Annotated[Names | None, "p"]
    n_rows: int | None
    weight: float
    ddof: float
    centred: bool
    scaled: bool
    whiten: bool
    missing: Missing
    solver: str
    converged: bool = True
    fit_remarks: tuple[Remark, ...] = ()
    scaled_by: ScaledBy = "std"
    steps: Steps = ()
    input_columns: Names | None = None
    n_inputs: int | None = None
    layer: str | None = None
    mean_rest: Annotated[Array | None, "p"] = None
    next_deviation: float | None = None
    iteration_angles: Annotated[Array | None, "k"] = None
    sites: Annotated[Sites | None, "p"] = None
    usual_gaps: int = 0

    @property
    def eigenvalues(self) -> Array:
        """(k,) the variance along each component, descending."""
        with np.errstate(over="ignore"):
            return self.deviations**2

    @property
    def standardised(self) -> bool:
        """Whether every column was brought to variance 1, as in a correlation matrix."""
        return self.scaled and self.scaled_by == "std"

    @property
    def scaling(self) -> Any:
        """The argument `scale` that makes another fit scale its columns by the same rule."""
        return {"std": self.scaled, "pareto": "pareto", "given": self.scale}[self.scaled_by]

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
    def component_error(self) -> Array:
        """(k,) the estimated sine of each component's angle to the true one; 1 within a tie."""
        following = self.next_deviation
        if following is None:
            # What is left may all lie along one direction.
            following = self.total_deviation * max(self.unexplained, 0) ** 0.5
        k, p = self.components.shape
        sines = rotation_sines(self.deviations, self.error, following, complete=k == p)
        if self.next_deviation is None:
            # The route is not known. After an iteration, a value's error is its vector's squared.
            sines = np.sqrt(sines)
        elif self.iteration_angles is not None:
            sines += self.iteration_angles
        sines = np.minimum(sines + 4 * epsilon(self.components.dtype), 1.0)
        sines.setflags(write=False)
        return sines

    @cached_property
    def shrinkage(self) -> Array:
        """(k,) the spread of new rows' scores, as a share of the fitted rows'. See `transform`."""
        from eckart.results.shrinkage import shrinkage_factors

        factors, varying = np.ones(self.k), int(np.count_nonzero(self.std))
        if self.n_rows is not None:
            factors = shrinkage_factors(self.explained, self.unexplained, self.n_rows, varying)
        factors.setflags(write=False)
        return factors

    @cached_property
    def remarks(self) -> tuple[Remark, ...]:
        """Found only when asked for, so that a small fit does not pay for them."""
        found = [*self.fit_remarks, *self.step_notes(), *self.tie_notes()]
        if self.centred and not self.std.all():
            names = column_names(self.columns, len(self.std))
            found.insert(0, remark("constant", named(names, self.std == 0)))
        return (*found,) if self.converged else (remark("cells-not-converged"), *found)

    @property
    def plot(self) -> "ModelPlots":
        from eckart.present.plots.components import ModelPlots
        from eckart.present.views.components import Components

        std = np.where(self.std > 0, self.std / self.scale, np.inf)
        shown = Components(
            names=self.names,
            explained=self.explained,
            columns=self.columns,
            loadings=self.loadings,
            correlations=self.loadings / std[:, None] if self.centred else None,
        )
        return ModelPlots(shown, self.transform, self._variables)

    @cached_property
    def inputs(self) -> Inputs:
        if self.sites is not None:
            from eckart.results.genotypes import VariantInputs

            inputs = VariantInputs(self.columns, len(self.mean))
            inputs.sites = self.sites
            return inputs
        if self.n_inputs is None:
            return Inputs(self.columns, len(self.mean), self.layer)
        return Inputs(self.input_columns, self.n_inputs, self.layer, covariates_of(self.steps))

    @cached_property
    def projection(self) -> Projection:
        """The maps between rows and scores, for the methods that are built on this model."""
        return Projection(
            self.components,
            self.mean,
            scale=self.scale if self.scaled else None,
            deviations=self.deviations if self.whiten else None,
            missing=self.missing,
            fill=self._filled if self.missing == "fit" else None,
            steps=self.steps,
            mean_rest=self.mean_rest,
            impute=None if self.mean_rest is None or self.missing != "fit" else self._filler,
        )

    def check_loaded(self) -> None:
        if self.steps:
            check_widths(self.steps, self.inputs.width, len(self.mean))

    def scores_of(self, block: Block) -> Any:
        if self.sites is None or block.sites is None or self.missing != "fit":
            return self.projection.scores(block)
        from eckart.results.genotypes import placed_scores

        return placed_scores(self.projection, block, self.usual_gaps)

    def rows_of(self, scores: Block) -> Any:
        return self.projection.rows(scores)

    @or_one_row
    def reconstruction_error(self, data: Any) -> Array:
        """(n,) each row's squared distance from its reconstruction, after any scaling."""
        projection, source = self.projection, self.inputs.open(data)
        return np.concatenate(source.reduce(lambda block: [projection.squared_distances(block)]))

    @or_one_row
    def fill(self, data: Any) -> Any:
        """The data with each missing cell set to its expected value, given the rest of its row."""

        def completed(block: Block) -> Any:
            block.check_cells(allow_missing=True)
            if self.steps and not block.incomplete().any():
                # Complete rows need no step undone.
                return block.like(block.to_numpy().astype(block.dtype))
            rows = self._filled(self.with_missing("fit").projection.after_steps(block).to_numpy())
            if self.steps:
                given = block.to_numpy()
                rows = np.where(np.isnan(given), self.projection.before_steps(rows), given)
            return block.like(rows)

        return self.inputs.open(data).map_rows(completed, self.inputs.columns)

    def truncate(self, k: int | float) -> "Model":
        """The model of the first components: a count of them, or the fewest that reach a share."""
        count, held = check_k(k), len(self.components)
        if isinstance(count, float):
            count = count_for_share(self.explained, count, self.components.dtype)
            count = count if self.unexplained else min(count, held)
        if not isinstance(count, int) or count > held:
            raise ValueError(
                f"cannot truncate to {argument('k', k)}: the model has {held} components, which "
                f"explain {self.explained.sum():.2%}; ask for less, or fit again with more"
            )
        following, angles = self.next_deviation, self.iteration_angles
        if count < held:
            angles = self.component_error if following is None else angles
            following = float(self.deviations[count])
        return replace(
            self,
            components=self.components[:count].copy(),
            deviations=self.deviations[:count],
            explained=self.explained[:count],
            unexplained=self.unexplained + float(self.explained[count:].sum()),
            error=self.error[:count],
            next_deviation=following,
            iteration_angles=None if angles is None else angles[:count],
        )

    def affine(self) -> tuple[Array, Array]:
        """(matrix, bias) such that the scores are `rows @ matrix + bias`, for serving elsewhere."""
        return self.projection.affine()

    def summary(self) -> Summary:
        k, p = self.components.shape
        matrix = {
            (True, True): "correlation matrix (columns standardised)",
            (True, False): "covariance matrix (columns centred, not scaled)",
            (False, True): "uncentred data (columns scaled)",
            (False, False): "uncentred data (columns not scaled)",
        }[self.centred, self.scaled]
        if self.scaled and not self.standardised:
            how = scaling_words(self.scaled, self.scaled_by)
            matrix = f"{'covariance matrix' if self.centred else 'uncentred data'} ({how})"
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
        title = f"PCA of the {matrix}: {rows}{counted(p, 'column')}, {k:,} kept"
        if self.sites is not None:
            title = (
                f"PCA of genotypes: {self.n_rows:,} samples, {counted(p, 'variant')}, {k:,} kept"
            )
        worst = self.error.max(initial=0)
        error = f"Estimated relative error of the eigenvalues: at most {worst:.0e}."
        sine = self.component_error.max(initial=0, where=self.deviations > 0)
        angle = f"Estimated sine of a component's angle to the true one: at most {sine:.0e}."
        notes = [*described(self.steps), *self.remarks, *self.shrinkage_notes()]
        return Summary(title, grids, [*notes, error, angle, f"Solver: {self.solver}."])

    def shrinkage_notes(self) -> list[Remark]:
        """A remark if the data was wide, and new rows' scores will shrink noticeably."""
        if self.n_rows is None or len(self.mean) <= self.n_rows:
            return []
        from eckart.results.shrinkage import shrinkage_remarks

        return shrinkage_remarks(self.shrinkage, self.names)

    def step_notes(self) -> list[Remark]:
        """Remarks on steps that leave some columns noisy. Standardising evens that out."""
        steps = () if self.standardised else self.steps
        return [
            note for i, step in enumerate(steps) for note in step.remarks_before(steps[i + 1 :])
        ]

    def tie_notes(self) -> list[Remark]:
        """A remark on the eigenvalues that are equal within their errors, if any are."""
        larger, smaller = self.deviations[:-1], self.deviations[1:]
        slack = np.maximum(self.error[:-1] + self.error[1:], 1e-12)
        pairs = np.flatnonzero((larger - smaller <= slack * larger) & (smaller > 0))
        tied = tuple(self.names[i] for i in sorted({*pairs, *pairs + 1}))
        return [remark("eigenvalues-tie", tied)] if tied else []

    def _variables(self, data: Any) -> Array:
        data = data if self.sites is None and not self.steps else self.inputs.open(data)
        block, projection = in_memory(data, self.inputs.columns), self.projection
        if self.scaled:
            return replace(projection, fill=None).standardised(block)
        return projection.after_steps(block).to_numpy()

    def _filled(self, rows: Array) -> Array:
        return self.projection.completed(rows, self._filler)

    @cached_property
    def _filler(self) -> Callable[[Array], Array]:
        if self.sites is not None:
            from eckart.results.genotypes import completed

            return partial(completed, self.components, self.usual_gaps)
        from eckart.solvers.missing.filling import PcaFiller

        return PcaFiller(self.components, self.deviations, self.noise_deviation)
