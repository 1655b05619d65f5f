"""A replacement for scikit-learn's PCA."""

from typing import Any, Self

import numpy as np

from eckart.arrays import FLOAT64, Array
from eckart.checks import Missing, check_choice, check_k
from eckart.decompose import Options, fit, moments, prepare
from eckart.estimators.base import Transformer, plain_rows
from eckart.results.model import Model
from eckart.results.projection import Inputs, Projection
from eckart.scatter import Moments
from eckart.sources.block import Block
from eckart.sources.opening import open_source

SOLVERS = ("auto", "full", "covariance_eigh", "arpack", "randomized")
FITTED_ATTRIBUTES = (
    "model_",
    "components_",
    "explained_variance_",
    "explained_variance_ratio_",
    "singular_values_",
    "mean_",
    "scale_",
    "n_components_",
    "n_samples_",
    "noise_variance_",
)
# `fit` keeps the summary of up to this many columns, 8 MB, for `partial_fit` to go on from.
KEPT_COLUMNS = 1024


class PCA(Transformer):
    """Principal component analysis, with the arguments and attributes of scikit-learn's.

    Args:
        n_components: None, a count, a share of the variance, or a rule; see `eckart.pca`.
        whiten: give the scores variance 1.
        tol: the relative error allowed in each eigenvalue; 0.0 means eckart's default.
        scale: divide each column by its standard deviation.
        missing: "refuse", "drop" or "fit"; see `eckart.pca`.
        copy, svd_solver, iterated_power, n_oversamples, power_iteration_normalizer,
            random_state: accepted, and not needed. The input is never changed, the route is
            planned and checked, and every fit repeats.

    Attributes:
        model_: the `eckart.Model`, with its error estimate, summary and plots.
        scale_: what each column is divided by; None without `scale`.
    """

    model_: Model
    components_: Array
    explained_variance_: Array
    mean_: Array
    scale_: Array | None
    noise_variance_: float

    def __init__(
        self,
        n_components: int | float | str | None = None,
        *,
        copy: bool = True,
        whiten: bool = False,
        svd_solver: str = "auto",
        tol: float = 0.0,
        iterated_power: int | str = "auto",
        n_oversamples: int = 10,
        power_iteration_normalizer: str = "auto",
        random_state: Any = None,
        scale: bool = False,
        missing: Missing = "refuse",
    ) -> None:
        self.n_components = n_components
        self.copy = copy
        self.whiten = whiten
        self.svd_solver = svd_solver
        self.tol = tol
        self.iterated_power = iterated_power
        self.n_oversamples = n_oversamples
        self.power_iteration_normalizer = power_iteration_normalizer
        self.random_state = random_state
        self.scale = scale
        self.missing = missing

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit to any kind of data that `eckart.pca` takes. Weights count as repeated rows."""
        options = self._options()
        model, summary = fit(prepare(X, sample_weight, self.missing), options)
        width = len(model.mean)
        # A summary of wide data would be the rows themselves, which a pickle should not carry.
        self._summary = summary if width <= min(KEPT_COLUMNS, model.n_rows or 0) else None
        self._remember(model.inputs)
        self._adopt(model)
        return self

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Add a batch of rows. The result is that of one `fit` to all the rows so far."""
        options = self._options()
        first = "n_features_in_" not in self.__dict__
        source = open_source(X) if first else self._open(X)
        if not first and self._summary is None:
            raise ValueError(
                "fit kept no summary of data this wide, so partial_fit cannot go on "
                "from it: pass every batch, the first too, to partial_fit"
            )
        if self.missing == "fit":
            raise ValueError('missing="fit" needs all the rows at once: use fit, or missing="drop"')
        if isinstance(options.k, int) and options.k > source.n_columns:
            raise ValueError(f"n_components={options.k} exceeds the {source.n_columns} columns")
        if sample_weight is not None and not np.any(sample_weight) and not first:
            return self
        rows = prepare(source, sample_weight, self.missing)
        if rows.n_rows == 0 and not first:
            return self
        batch = moments(rows)
        self._summary = batch if first or self._summary is None else self._summary + batch
        self._remember(Inputs(self._summary.columns, source.n_columns))
        for name in FITTED_ATTRIBUTES:
            self.__dict__.pop(name, None)
        return self

    def __getattr__(self, name: str) -> Any:
        # After partial_fit, the eigenproblem waits until its answer is asked for.
        summary: Moments | None = self.__dict__.get("_summary")
        if name not in FITTED_ATTRIBUTES or summary is None:
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        options = self._options()
        if isinstance(options.k, int):
            options = options._replace(k=min(options.k, summary.n_rows or options.k))
        if summary.spread.weight == 1:
            options = options._replace(ddof=0)
        self._adopt(fit(summary, options)[0])
        return self.__dict__[name]

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """`fit`, then `transform`, with the data opened once."""
        source = open_source(X)
        return plain_rows(source, self.fit(source, sample_weight=sample_weight)._scores_of)

    def score_samples(self, X: Any) -> Array:
        """Each row's log density under probabilistic PCA. `whiten` does not affect it."""
        source, projection = self._open(X), self._projection()
        variances = self.explained_variance_.astype(FLOAT64)
        n_noise = self.n_features_in_ - len(variances)
        # With every component kept, rows have no distance from the subspace for noise to explain.
        noise = float(self.noise_variance_) if n_noise else np.inf
        if noise <= 0 or (variances <= 0).any():
            raise ValueError(
                "the model has directions without variance, so it has no density: "
                "fit fewer components than the rank of the data"
            )
        log_volume = np.log(2 * np.pi * np.append(variances, np.full(n_noise, noise))).sum()
        if self.scale_ is not None:
            log_volume += 2 * np.log(self.scale_).sum()

        def log_densities(block: Block) -> list[Array]:
            scores, outside = projection.distances(block)
            return [-(scores**2 @ (1 / variances) + outside / noise + log_volume) / 2]

        dtype = np.promote_types(source.dtype, self.components_.dtype)
        return np.concatenate(source.reduce(log_densities)).astype(dtype)

    def score(self, X: Any, y: Any = None) -> float:
        """The mean log density of the rows."""
        return float(np.mean(self.score_samples(X), dtype=FLOAT64))

    def get_covariance(self) -> Array:
        """The covariance of the columns under probabilistic PCA."""
        self._check_fitted()
        return self._gaussian(self.explained_variance_, self.noise_variance_, power=1)

    def get_precision(self) -> Array:
        """The inverse of `get_covariance`."""
        self._check_fitted()
        complete = self.n_components_ == self.n_features_in_
        if not self.explained_variance_.all() or not (complete or self.noise_variance_):
            raise ValueError(
                "the covariance is singular: fit fewer components than the data's rank"
            )
        across = 0 if complete else 1 / self.noise_variance_
        return self._gaussian(1 / self.explained_variance_, across, power=-1)

    def _options(self) -> Options:
        check_choice("svd_solver", self.svd_solver, SOLVERS)
        k = check_k(self.n_components, least=0)
        return Options(
            k, self.scale, missing=self.missing, whiten=self.whiten, tol=self.tol or None
        )

    def _adopt(self, model: Model) -> None:
        dtype, (k, width) = model.components.dtype, model.components.shape
        dropped = min(model.weight if model.n_rows else width, width) - k
        rest = model.total_deviation * (model.unexplained / dropped) ** 0.5 if dropped > 0 else 0.0
        self.model_, self.n_components_, self.n_samples_ = model, k, model.n_rows
        self.components_ = model.components.copy()
        self.explained_variance_ratio_ = model.explained.astype(dtype)
        self.mean_ = model.mean.astype(dtype)
        self.scale_ = model.scale.astype(dtype) if model.scaled else None
        with np.errstate(over="ignore"):
            self.explained_variance_ = np.square(model.deviations).astype(dtype, copy=False)
            singular_values = model.deviations * (model.weight - model.ddof) ** 0.5
            self.singular_values_ = singular_values.astype(dtype, copy=False)
            self.noise_variance_ = dtype.type(rest * rest)

    def _projection(self) -> Projection:
        # From the attributes, since programs flip the signs of components_ in place.
        return Projection(
            self.components_,
            self.mean_,
            scale=self.scale_,
            deviations=self.model_.deviations if self.whiten else None,
            missing=self.missing,
            fill=self.model_.fill if self.missing == "fit" else None,
        )

    def _scores_of(self, block: Block) -> Any:
        return self._projection().scores(block)

    def _rows_of(self, scores: Block) -> Any:
        return self._projection().rows(scores)

    def _gaussian(self, along: Array, across: float, power: int) -> Array:
        """The matrix with eigenvalues `along` on the components, and `across` elsewhere."""
        matrix = (self.components_.T * (along - across)) @ self.components_
        matrix.flat[:: len(matrix) + 1] += across
        return (
            matrix if self.scale_ is None else matrix * np.outer(self.scale_, self.scale_) ** power
        )
