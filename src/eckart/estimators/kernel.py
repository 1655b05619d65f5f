"""A replacement for scikit-learn's KernelPCA."""

from collections.abc import Mapping
from functools import cached_property, partial
from math import ceil
from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy import linalg, sparse
from sklearn.exceptions import NotFittedError
from sklearn.metrics.pairwise import pairwise_kernels

from eckart.arrays import FLOAT64, Array, slices
from eckart.checks import check_choice, check_not_negative
from eckart.estimators.base import Transformer, plain_rows
from eckart.estimators.inputs import read
from eckart.sources.block import PART_VALUES, Block
from eckart.sources.containers import open_block
from eckart.sources.opening import in_memory, open_source
from eckart.system.memory import require_memory
from eckart.variants.kernel.fit import kernel_pca
from eckart.variants.kernel.matrix import map_strips
from eckart.variants.kernel.result import KernelModel

# Pre-images get an intercept once the mean is this many times the rows' spread.
INTERCEPT_RATIO = 1e3


class KernelPCA(Transformer):
    """Kernel PCA, with the arguments and attributes of scikit-learn's.

    Args:
        n_components: a count; None for all that have any variance.
        kernel: as for `eckart.kernel_pca`, and so are `degree`, `coef0` and `landmarks`.
        gamma: the kernel's coefficient. None is always 1 / the number of columns.
        kernel_params: keyword arguments for a callable kernel.
        alpha: the ridge of the regression that learns `inverse_transform`.
        fit_inverse_transform: learn it.
        remove_zero_eig: drop components that have no variance.
        random_state: picks the landmarks.
        steps: what is done to the rows first, as for `eckart.pca`.
        eigen_solver: accepted and not needed, as are `tol`, `max_iter`, `iterated_power`, `copy_X`
            and `n_jobs`.

    Attributes:
        model_: the result, with its shares of variance, summary and plots.
        eigenvalues_: (k,) those of the centred kernel matrix: the variances times n - 1.

    Examples:
        >>> rows = eckart.read_table("examples/wine.csv").values
        >>> rows = rows / rows.std(axis=0)
        >>> eckart.KernelPCA(2, kernel="rbf").fit_transform(rows).shape
        (178, 2)
    """

    model_: KernelModel
    eigenvalues_: Array
    _fitted_covariates: Mapping[str, Array] = {}

    def __init__(
        self,
        n_components: int | None = None,
        *,
        kernel: Any = "linear",
        gamma: float | str | None = None,
        degree: float = 3,
        coef0: float = 1,
        kernel_params: dict[str, Any] | None = None,
        alpha: float = 1.0,
        fit_inverse_transform: bool = False,
        eigen_solver: str = "auto",
        tol: float = 0,
        max_iter: int | None = None,
        iterated_power: int | str = "auto",
        remove_zero_eig: bool = False,
        random_state: Any = None,
        copy_X: bool = True,
        n_jobs: int | None = None,
        landmarks: int | None = None,
        steps: Any = (),
    ) -> None:
        self.n_components = n_components
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.kernel_params = kernel_params
        self.alpha = alpha
        self.fit_inverse_transform = fit_inverse_transform
        self.eigen_solver = eigen_solver
        self.tol = tol
        self.max_iter = max_iter
        self.iterated_power = iterated_power
        self.remove_zero_eig = remove_zero_eig
        self.random_state = random_state
        self.copy_X = copy_X
        self.n_jobs = n_jobs
        self.landmarks = landmarks
        self.steps = steps

    def fit(self, X: Any, y: Any = None) -> Self:
        check_choice("eigen_solver", self.eigen_solver, ("auto", "dense", "arpack", "randomized"))
        check_not_negative("alpha", self.alpha)
        if self.fit_inverse_transform and self.kernel == "precomputed":
            raise ValueError("Cannot fit_inverse_transform with a precomputed kernel.")
        self._keeps_rows_sparse = sparse.issparse(X) and self._should_stay_sparse(X)
        if self._keeps_rows_sparse:
            open_source(X).spread()  # Raises for a cell that is not finite.
            self.X_fit_, columns = X.tocsr(copy=True), None
            self.gamma_ = 1 / X.shape[1] if self.gamma is None else self.gamma
            matrix = self._kernel(self.X_fit_, self.X_fit_)
            self.model_ = self._fitted(matrix, "precomputed", X.shape)
        else:
            table = read(in_memory, self._with_covariates(X))
            self._fitted_covariates = table.covariates
            self.model_ = self._fitted(table, self._bound_kernel(), table.values.shape)
            self.X_fit_ = table.values.astype(table.dtype, copy=self.copy_X)
            self.gamma_ = self.model_.gamma
            columns = None if self.kernel == "precomputed" else table.columns
        values = self.model_.eigenvalues * (self.model_.n_rows - 1)
        if self.remove_zero_eig or self.n_components is None:
            values = values[values > 0]
        self.eigenvalues_, self.n_components_ = values.astype(self._dtype), len(values)
        self.__dict__.pop("_training_scores", None)
        self._remember(self.model_.inputs._replace(columns=columns, width=self.X_fit_.shape[1]))
        if self.fit_inverse_transform:
            self._fit_inverse()
        return self

    @property
    def eigenvectors_(self) -> Array:
        """(n, k) the training rows' scores at unit length."""
        self._check_fitted()
        lengths = np.sqrt(np.where(self.eigenvalues_ > 0, self.eigenvalues_, np.inf))
        return self._training_scores / lengths

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        return self.fit(X)._training_scores.copy()

    def transform(self, X: Any) -> Any:
        self._check_fitted()
        if self.kernel == "precomputed":
            # As in scikit-learn, a bad cell is reported ahead of a wrong width.
            X = read(in_memory, X)
            X.check_cells()
        if not self._keeps_rows_sparse:
            return super().transform(X)
        source = self._open(X)
        source.spread()  # Raises for a cell that is not finite.
        rows = X.tocsr() if sparse.issparse(X) else in_memory(source).values
        strips = slices(0, rows.shape[0], max(PART_VALUES // self.model_.n_rows, 1))
        kernels = (open_source(self._kernel(rows[strip], self.X_fit_)) for strip in strips)
        return np.concatenate([plain_rows(kernel, self._scores_of) for kernel in kernels])

    def inverse_transform(self, X: Any) -> Any:
        """Pre-images, by the kernel ridge regression that `fit_inverse_transform` learned."""
        if not self.fit_inverse_transform:
            raise NotFittedError(
                "The fit_inverse_transform parameter was not set to True when instantiating "
                "and hence the inverse transform is not available."
            )
        scores = in_memory(self._open_scores(X))
        scores.check_cells()
        centres = self.X_transformed_fit_
        rows = map_strips(
            lambda strip: self._kernel(strip, centres) @ self.dual_coef_,
            scores.values,
            len(centres) // 16,
        )
        return (rows + self._intercept).astype(np.promote_types(scores.dtype, self._dtype))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags

    @property
    def _dtype(self) -> type:
        return np.float32 if self.model_.single_precision else np.float64

    @cached_property
    def _training_scores(self) -> Array:
        model = self.model_
        if len(model.coefficients) != model.n_rows or model.kernel == "linear":
            return self._scores_of(open_block(self.X_fit_).with_covariates(self._fitted_covariates))
        # An exact fit's coefficients are its eigenvectors, over the roots of their eigenvalues.
        scores = model.coefficients * (model.eigenvalues * (model.n_rows - 1))
        return scores[:, : self.n_components_].astype(self._dtype)

    def _should_stay_sparse(self, rows: Any) -> bool:
        """Whether sparse rows are better left sparse, and their whole kernel matrix formed."""
        plain = self.landmarks is None and not isinstance(self.gamma, str) and not self.steps
        if not plain or self.kernel == "precomputed" or rows.ndim != 2 or rows.shape[1] < 200:
            return False
        n = rows.shape[0]
        require_memory(24.0 * n * n, f"an exact kernel PCA of {n:,} rows", "pass landmarks=2000")
        return True

    def _fitted(self, data: Any, kernel: Any, shape: tuple[int, ...]) -> KernelModel:
        k, (n, p) = self.n_components, shape
        return kernel_pca(
            data,
            min(k, n) if isinstance(k, Integral) else k,
            kernel=kernel,
            # Steps may leave fewer columns, which kernel_pca then counts.
            gamma=1 / p if self.gamma is None and not self.steps else self.gamma,
            steps=self.steps,
            landmarks=self.landmarks,
            degree=self.degree,
            coef0=self.coef0,
            seed=self.random_state or 0,
        )

    def _bound_kernel(self) -> Any:
        if callable(self.kernel):
            return partial(self.kernel, **(self.kernel_params or {}))
        return self.kernel

    def _kernel(self, first: Any, second: Any) -> Array:
        """The kernel matrix as scikit-learn defines it, neither centred nor shifted."""
        if callable(self.kernel):
            return pairwise_kernels(first, second, self._bound_kernel())
        parameters = {"gamma": self.gamma_, "degree": self.degree, "coef0": self.coef0}
        return pairwise_kernels(first, second, self.kernel, filter_params=True, **parameters)

    def _scores_of(self, block: Block) -> Any:
        return self.model_.scores_of(block)[:, : self.n_components_]

    def _fit_inverse(self) -> None:
        step = 1 if self.landmarks is None else ceil(self.model_.n_rows / self.landmarks)
        scores = self._training_scores[::step]
        rows = in_memory(self.X_fit_[::step]).values.astype(FLOAT64)
        job = f"learning pre-images from {len(rows):,} rows"
        require_memory(16.0 * len(rows) ** 2, job, "pass landmarks=2000")
        # scikit-learn's regression has no intercept, so it fails on rows far from the origin.
        mean = rows.mean(axis=0)
        far = np.linalg.norm(mean) > INTERCEPT_RATIO * np.linalg.norm(rows.std(axis=0))
        self._intercept = mean if far else np.zeros_like(mean)
        normal = self._kernel(scores.astype(FLOAT64), None)
        normal.flat[:: len(rows) + 1] += self.alpha
        kind = "sym" if self.kernel == "sigmoid" else "pos"
        solution = linalg.solve(normal.T, rows - self._intercept, assume_a=kind, overwrite_a=True)
        self.dual_coef_, self.X_transformed_fit_ = solution.astype(self._dtype), scores
