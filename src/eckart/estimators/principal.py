"""A replacement for scikit-learn's PCA."""

from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, NamedTuple, NoReturn, Self

import numpy as np
from sklearn import get_config

from eckart.arrays import FLOAT64, Array
from eckart.checks import Missing, check_choice, check_k
from eckart.decompose import (
    Options,
    fit,
    moments,
    open_for_steps,
    parse_steps,
    prepare,
    steps_need_rows,
)
from eckart.device_arrays import device_library, fetched
from eckart.estimators.base import Transformer, plain_rows
from eckart.estimators.inputs import read, row_weights
from eckart.messages import argument
from eckart.names import Names
from eckart.results.model import Model
from eckart.results.projection import Inputs, Projection
from eckart.scatter import Moments
from eckart.sources.block import Block
from eckart.sources.dense import Dense
from eckart.sources.errors import BadCellError
from eckart.sources.opening import open_source
from eckart.sources.source import Source
from eckart.steps.divisors import Scale
from eckart.steps.step import Steps

EXACT_SOLVERS = ("full", "covariance_eigh", "arpack")
SOLVERS = ("auto", *EXACT_SOLVERS, "randomized")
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
    "_fitted_variances",
)
# `fit` keeps the summary of up to this many columns, 8 MB, for `partial_fit` to go on from.
KEPT_COLUMNS = 1024
# Where the fastest route makes no summary, up to this many values are held until one is needed.
HELD_VALUES = 2**25


class PCA(Transformer):
    """Principal component analysis, with the arguments and attributes of scikit-learn's.

    Args:
        n_components: None, a count, a share of the variance, or a rule; see `eckart.pca`.
        whiten: give the scores variance 1.
        svd_solver: "full", "covariance_eigh" and "arpack" ask for all the digits that the
            arithmetic can give, in the components too. The route is eckart's choice either way.
        tol: the relative error allowed in each eigenvalue; 0.0 leaves it to `svd_solver`.
        center: subtract each column's mean. False gives a truncated SVD.
        steps: what is done to the rows first, such as ["snv", "savgol:11,2,1"]; see `eckart.pca`.
        scale: divide each column by its standard deviation. Or "pareto", or a divisor for each.
        missing: "refuse", "drop" or "fit"; see `eckart.pca`.
        ddof: variances divide by the total weight less this. Weights that sum to 1 need 0.
        copy: ignored, since the input is never changed.
        iterated_power: ignored, since eckart plans its own route.
        n_oversamples: ignored likewise.
        power_iteration_normalizer: ignored likewise.
        random_state: ignored, since every fit repeats.

    Attributes:
        components_: (k, p) the components, as unit vectors.
        explained_variance_: (k,) the variance along each.
        explained_variance_ratio_: (k,) its share of the total.
        mean_: (p,) what is subtracted from a row.
        scale_: (p,) what it is then divided by; None without `scale`.
        model_: the `eckart.Model`, with its error estimate, summary and plots.

    Examples:
        >>> from sklearn.datasets import load_wine
        >>> estimator = eckart.PCA(2, scale=True)
        >>> estimator.fit_transform(load_wine().data).shape
        (178, 2)
        >>> estimator.explained_variance_ratio_.round(3)
        array([0.362, 0.192])
    """

    model_: Model
    components_: Array
    explained_variance_: Array
    mean_: Array
    scale_: Array | None
    noise_variance_: float

    # scikit-learn's PCA takes no weights, so a pipeline must not have to say that it gets none.
    __metadata_request__fit: ClassVar = {"sample_weight": False}
    __metadata_request__partial_fit: ClassVar = {"sample_weight": False}

    # Under array API dispatch, an empty array of the library and device that the attributes are in.
    _template: Any = None
    _summary: Moments | None = None
    _held: tuple[Source | Moments, Model] | None = None
    # After `partial_fit` with steps, the fields of the model that its summary cannot give.
    _of_steps: dict[str, Any]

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
        center: bool = True,
        steps: Any = (),
        scale: Scale = False,
        missing: Missing = "refuse",
        ddof: float = 1,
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
        self.center = center
        self.steps = steps
        self.scale = scale
        self.missing = missing
        self.ddof = ddof

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit to any kind of data that `eckart.pca` takes. Weights count as repeated rows."""
        return self._fit(X, X, sample_weight)

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Add a batch of rows. The result is that of one `fit` to all the rows so far.

        Steps that learn from the rows, such as "msc" and "top", are refused.
        """
        self._summarise_held()
        options, weights = self._options(), row_weights(X, fetched(sample_weight))
        first = "n_features_in_" not in self.__dict__ and "components_" not in self.__dict__
        summary = self._summary
        if self.missing == "fit":
            raise ValueError(
                f"{argument('missing', 'fit')} needs all the rows at once: "
                f"use fit, or {argument('missing', 'drop')}"
            )
        if not first and summary is None:
            raise ValueError(
                f"fit kept no summary to go on from. It does for up to {KEPT_COLUMNS:,} columns "
                "and at least as many rows, without steps, if the rows are not overwritten: "
                "pass every batch, the first too, to partial_fit"
            )
        data = X
        if isinstance(weights, str):
            # The column of weights must be taken out before the others are matched.
            data, weights = read(partial(prepare, weights=weights), X), None
        source = read(open_source, data) if first else self._open(data)
        if isinstance(options.k, int) and options.k > source.n_columns:
            raise ValueError(
                f"{argument('n_components', options.k)} exceeds the {source.n_columns} columns"
            )
        if weights is not None and not np.any(weights) and not first:
            return self
        rows = prepare(source, weights, self.missing)
        if options.steps:
            source, rows = self._through_steps(rows, options.steps)
        if rows.n_rows == 0 and not first:
            return self
        batch = moments(rows)
        if summary is None:
            self._summary, self._template = batch, _template_of(X)
        else:
            # The columns have been matched already, perhaps by position.
            self._summary = summary + replace(batch, columns=summary.columns or batch.columns)
        self._remember(Inputs(self._summary.columns, source.n_columns, source.layer))
        for name in FITTED_ATTRIBUTES:
            self.__dict__.pop(name, None)
        return self

    def _through_steps(self, rows: Any, steps: Steps) -> tuple[Source, Source]:
        """The columns of a batch that the steps take, and what they make of them."""
        from eckart.steps.learning import learn
        from eckart.steps.spectrum import spectrum_source

        if isinstance(rows, Moments):
            raise steps_need_rows()
        rows, remarks = spectrum_source(rows, steps)
        for step in steps:
            step.learnt(_UnseenRows(rows.n_columns, rows.columns, step.name))
        learnt, stepped = learn(steps, rows, self.missing)
        if self._summary is None:
            fields = {"input_columns": rows.columns, "n_inputs": rows.n_columns}
            self._of_steps = {"steps": learnt, "fit_remarks": tuple(remarks), **fields}
        return rows, stepped

    def __getattr__(self, name: str) -> Any:
        # After partial_fit, the eigenproblem waits until its answer is asked for.
        summary = self._summary
        if name not in FITTED_ATTRIBUTES or summary is None:
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        options = self._options()
        if isinstance(options.k, int):
            options = options._replace(k=min(options.k, summary.n_rows or options.k))
        if summary.n_rows == summary.spread.weight == 1:
            options = options._replace(ddof=0)
        model = fit(summary, options._replace(steps=()))[0]
        model = replace(model, **self._of_steps) if options.steps else model
        # Attributes that a program has set in the meantime stay.
        self.__dict__.update(self._attributes(model) | self.__dict__)
        return self.__dict__[name]

    @property
    def component_error_(self) -> Array:
        """(k,) the estimated sine of each component's angle to the true one."""
        return _placed(self.model_.component_error, self._template)

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """`fit`, then `transform`, with the data opened once."""
        source = read(open_source, self._with_covariates(X))
        self._fit(X, source, sample_weight)
        if isinstance(sample_weight, str):
            source = self._open(source)
        return plain_rows(source, self._scores_of)

    def score_samples(self, X: Any) -> Array:
        """Each row's log density under probabilistic PCA. `whiten` does not affect it."""
        source, projection = self._open(X), self._projection()
        variances = np.asarray(fetched(self.explained_variance_), FLOAT64)
        n_noise = len(projection.mean) - len(variances)
        # With every component kept, rows have no distance from the subspace for noise to explain.
        noise = float(self.noise_variance_) if n_noise else np.inf
        if noise <= 0 or (variances <= 0).any():
            raise ValueError(
                "the model has directions without variance, so it has no density: "
                "fit fewer components than the rank of the data"
            )
        log_volume = np.log(2 * np.pi * np.append(variances, np.full(n_noise, noise))).sum()
        if projection.scale is not None:
            log_volume += 2 * np.log(projection.scale).sum()

        def log_densities(block: Block) -> list[Array]:
            scores, outside = projection.distances(block)
            return [-(scores**2 @ (1 / variances) + outside / noise + log_volume) / 2]

        dtype = np.promote_types(source.dtype, projection.components.dtype)
        return _placed(np.concatenate(source.reduce(log_densities)).astype(dtype), _template_of(X))

    def score(self, X: Any, y: Any = None) -> float:
        """The mean log density of the rows."""
        return float(np.mean(fetched(self.score_samples(X)), dtype=FLOAT64))

    def get_covariance(self) -> Array:
        """The covariance of the columns under probabilistic PCA."""
        self._check_fitted()
        return self._gaussian(
            fetched(self.explained_variance_), float(self.noise_variance_), power=1
        )

    def get_precision(self) -> Array:
        """The inverse of `get_covariance`."""
        self._check_fitted()
        variances, noise = fetched(self.explained_variance_), float(self.noise_variance_)
        complete = len(variances) == self.components_.shape[1]
        if not variances.all() or not (complete or noise):
            raise ValueError(
                "the covariance is singular: fit fewer components than the data's rank"
            )
        return self._gaussian(1 / variances, 0 if complete else 1 / noise, power=-1)

    def _options(self) -> Options:
        check_choice("svd_solver", self.svd_solver, SOLVERS)
        return Options(
            check_k(self.n_components, least=0),
            steps=parse_steps(self.steps),
            scale=self.scale,
            center=self.center,
            missing=self.missing,
            whiten=self.whiten,
            ddof=self.ddof,
            tol=self.tol or (0.0 if self.svd_solver in EXACT_SOLVERS else None),
        )

    def _fit(self, given: Any, data: Any, sample_weight: Any) -> Self:
        """`data` is what was `given`, or its source if it has been opened already."""
        options, weights = self._options(), row_weights(given, sample_weight)
        # Steps drop incomplete rows themselves, so that their errors count every row.
        missing = "refuse" if options.steps else self.missing
        data = open_for_steps(data, options.steps)
        rows = read(lambda table: prepare(table, weights, missing), data)
        width = len(rows.mean) if isinstance(rows, Moments) else rows.n_columns
        # A summary of wide data would be the rows themselves, which a pickle should not carry.
        keep = width <= min(KEPT_COLUMNS, rows.n_rows or width) and self.missing != "fit"
        keep = keep and not options.steps
        can_wait = isinstance(rows, Block) and rows.n_rows * width <= HELD_VALUES
        options = options._replace(keep_summary=True) if keep and not can_wait else options
        model, summary = fit(rows, options)
        keep = keep and width <= (model.n_rows or 0)
        self._summary = summary if keep else None
        # A summary that was summed in float32 or int16 is formed again, more exactly.
        is_exact = summary is not None and (
            summary.rounding is None or summary.rounding.relative < 1e-10
        )
        self._held = (rows, model) if keep and can_wait and not is_exact else None
        self._template = _template_of(given)
        self._remember(model.inputs)
        self.__dict__.update(self._attributes(model))
        return self

    def _summarise_held(self) -> None:
        """Form the summary that `fit` put off, unless its rows have been overwritten since."""
        if self._held is None:
            return
        (rows, model), self._held = self._held, None
        with suppress(BadCellError):
            summary = moments(rows, ddof=model.ddof)
            moved = abs(summary.mean - model.mean) if model.centred else 0
            if (np.maximum(moved, abs(summary.std - model.std)) <= 1e-5 * model.std).all():
                self._summary = summary

    def __getstate__(self) -> dict[str, Any]:
        # A pickle carries the summary, and never the rows.
        self._summarise_held()
        return super().__getstate__()

    def _attributes(self, model: Model) -> dict[str, Any]:
        """The `FITTED_ATTRIBUTES`."""
        dtype, (k, width) = model.components.dtype, model.components.shape
        dropped = min(max(model.weight, model.n_rows) if model.n_rows else width, width) - k
        rest = model.total_deviation * (model.unexplained / dropped) ** 0.5 if dropped > 0 else 0.0
        # Saying that overflow is expected takes as long as two of these attributes.
        is_ordinary = not k or model.deviations[0] * model.weight < 1e18
        with nullcontext() if is_ordinary else np.errstate(over="ignore"):
            variances = np.square(model.deviations).astype(dtype, copy=False)
            singular_values = model.deviations * (model.weight - model.ddof) ** 0.5
            attributes = {
                "model_": model,
                "components_": model.components.copy(),
                "explained_variance_": variances,
                "explained_variance_ratio_": model.explained.astype(dtype),
                "singular_values_": singular_values.astype(dtype, copy=False),
                "mean_": model.mean.astype(dtype),
                "scale_": model.scale.astype(dtype) if model.scaled else None,
                "n_components_": k,
                "n_samples_": model.n_rows,
                "noise_variance_": dtype.type(rest * rest),
                "_fitted_variances": variances.tobytes(),
            }
        if self._template is None:
            return attributes
        return {name: _placed(value, self._template) for name, value in attributes.items()}

    def _projection(self) -> Projection:
        # From the attributes, since programs change them, or set them on a new estimator.
        mean, model = fetched(self.mean_), self.__dict__.get("model_")
        has_rest = model and model.mean_rest is not None and np.array_equal(mean, model.mean)
        return Projection(
            fetched(self.components_),
            mean,
            mean_rest=self.model_.mean_rest if has_rest else None,
            scale=fetched(getattr(self, "scale_", None)),
            deviations=self._deviations() if self.whiten else None,
            missing=self.missing,
            fill=self.model_._filled if self.missing == "fit" else None,
            steps=model.steps if model else (),
            impute=self.model_._filler if has_rest and self.missing == "fit" else None,
        )

    def _deviations(self) -> Array:
        variances = fetched(self.explained_variance_)
        # Unless they were changed, the model's serve: squares of extreme sizes leave the range.
        if variances.tobytes() == getattr(self, "_fitted_variances", None):
            return self.model_.deviations
        return np.sqrt(variances)

    def _scores_of(self, block: Block) -> Any:
        projection = self._projection()
        if type(block) is Dense and projection.scale is None and not (self.whiten or self.steps):
            # Dense rows can take the components as they lie, which saves each call a copy of them.
            projection.matrix = projection.components.T
        return projection.scores(block)

    def _rows_of(self, scores: Block) -> Any:
        return self._projection().rows(scores)

    def _gaussian(self, along: Array, across: float, power: int) -> Any:
        """The matrix with eigenvalues `along` on the components, and `across` elsewhere."""
        components, scale = fetched(self.components_), fetched(getattr(self, "scale_", None))
        matrix = (components.T * (along - across)) @ components
        matrix.flat[:: len(matrix) + 1] += across
        if scale is not None:
            matrix *= np.outer(scale, scale) ** power
        return _placed(matrix, self._template)


class _UnseenRows(NamedTuple):
    """All the batches of `partial_fit`, of which a step may know the columns and no more."""

    n_columns: int
    columns: Names | None
    step: str

    def reduce(self, work: Any) -> NoReturn:
        raise ValueError(
            f"the step {self.step} learns from all the rows, so partial_fit cannot take it: "
            "give fit a list of the batches, or a function that returns a new iterator of them"
        )


def _template_of(data: Any) -> Any:
    """An empty array of the data's library and device, if array API dispatch is on."""
    if device_library(data) and get_config()["array_api_dispatch"]:
        from eckart.sources.processors import placed_like

        return placed_like(np.empty(0), data)
    return None


def _placed(value: Any, template: Any) -> Any:
    """An array as one of the template's kind, if there is a template. All else is unchanged."""
    if template is None or not isinstance(value, np.ndarray):
        return value
    from eckart.sources.processors import placed_like

    return placed_like(value, template)
