"""A replacement for scikit-learn's SparsePCA."""

import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from eckart.arrays import FLOAT64, Array
from eckart.checks import check_choice, check_count, check_not_negative
from eckart.decompose import prepare
from eckart.estimators.base import Transformer, plain_rows
from eckart.estimators.inputs import read
from eckart.numerics.signs import oriented
from eckart.results.projection import Projection
from eckart.sources.block import Block
from eckart.sources.opening import in_memory, open_source
from eckart.steps.step import Steps
from eckart.system.blas import single_threaded_blas
from eckart.variants.sparse.fit import Condensed, sparse_pca
from eckart.variants.sparse.penalty import Iterate, descend, penalised
from eckart.variants.vectors import padded, unit_rows


class SparsePCA(Transformer):
    """Sparse PCA, with the objective, arguments and attributes of scikit-learn's.

    Args:
        n_components: a count; None for as many as there are columns.
        alpha: the L1 penalty. More gives sparser components.
        ridge_alpha: the ridge of the regression on the components that `transform` does.
        max_iter: the most sweeps of coordinate descent from each start.
        tol: the relative fall in the objective at which the descent stops.
        U_init: (n, k) scores to start from, if `V_init` is given too.
        V_init: (k, p) components to start from.
        nonzeros: a count of columns for each component, in place of `alpha`; see `sparse_pca`.
        steps: what is done to the rows first, as for `eckart.pca`.
        method: accepted and not needed, as are `n_jobs`, `verbose` and `random_state`.

    Attributes:
        components_: (k, p) unit vectors, or zeros where the penalty leaves nothing.
        error_: the objective after each sweep; empty with `nonzeros`.

    Examples:
        >>> rows = eckart.read_table("examples/wine.csv").values
        >>> rows = rows / rows.std(axis=0)
        >>> np.count_nonzero(eckart.SparsePCA(2, nonzeros=4).fit(rows).components_, axis=1).tolist()
        [4, 4]
    """

    components_: Array
    mean_: Array
    _learnt_steps: Steps = ()

    def __init__(
        self,
        n_components: int | None = None,
        *,
        alpha: float = 1,
        ridge_alpha: float = 0.01,
        max_iter: int = 1000,
        tol: float = 1e-8,
        method: str = "lars",
        n_jobs: int | None = None,
        U_init: Array | None = None,
        V_init: Array | None = None,
        verbose: bool | int = False,
        random_state: Any = None,
        nonzeros: int | Sequence[int] | None = None,
        steps: Any = (),
    ) -> None:
        self.n_components = n_components
        self.alpha = alpha
        self.ridge_alpha = ridge_alpha
        self.max_iter = max_iter
        self.tol = tol
        self.method = method
        self.n_jobs = n_jobs
        self.U_init = U_init
        self.V_init = V_init
        self.verbose = verbose
        self.random_state = random_state
        self.nonzeros = nonzeros
        self.steps = steps

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit to any kind of data that `eckart.pca` takes."""
        self._check_parameters()
        X = read(prepare, self._with_covariates(X))
        if self.nonzeros is None:
            condensed = Condensed.of(X, self.steps, scale=False, missing="refuse", ddof=0)
            model, unit = condensed.whole, condensed.unit
            with single_threaded_blas():
                found = self._descent(X, condensed)
            if self.max_iter and not found.converged:
                warnings.warn("no convergence: raise max_iter", ConvergenceWarning, stacklevel=2)
            # Adding zero turns -0.0 into 0.0.
            components = oriented(unit_rows(found.weights)) + 0.0
            self.error_ = [objective * unit * unit for objective in found.objectives]
        else:
            sparse = sparse_pca(X, self.n_components, nonzeros=self.nonzeros, steps=self.steps)
            model, components, self.error_ = sparse.plain, sparse.components, []
        self.components_ = components.astype(model.components.dtype)
        self.mean_ = model.mean.astype(model.components.dtype)
        self.n_components_ = len(components)
        self.n_iter_ = len(self.error_) if self.nonzeros is None else 1
        self._learnt_steps = model.steps
        self._remember(model.inputs)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """`fit`, then `transform`, with the data opened once."""
        source = read(open_source, self._with_covariates(X))
        return plain_rows(source, self.fit(source)._scores_of)

    def _rows_of(self, scores: Block) -> Any:
        return Projection(self.components_, self.mean_, steps=self._learnt_steps).rows(scores)

    def _check_parameters(self) -> None:
        check_choice("method", self.method, ("lars", "cd"))
        for name in ("alpha", "ridge_alpha", "max_iter", "tol"):
            check_not_negative(name, getattr(self, name))
        if self.n_components is not None:
            check_count("n_components", self.n_components, 1, remark=", or None")

    def _descent(self, X: Any, condensed: Condensed) -> Iterate:
        whole, root, unit = condensed
        k, alpha = self.n_components or root.shape[1], self.alpha / unit
        if self.U_init is None or self.V_init is None:
            return penalised(root, condensed.axes(k), alpha, self.tol, self.max_iter)
        # U_init has a score for each row, so the descent needs the rows and not their summary.
        rows = whole.projection.standardised(in_memory(X)) / unit
        scores, weights = np.array(self.U_init.T, FLOAT64), self.V_init / unit
        if scores.shape != (len(weights), len(rows)) or weights.shape[1:] != rows.shape[1:]:
            raise ValueError(f"U_init and V_init need shapes {len(rows), k} and {k, rows.shape[1]}")
        start = Iterate(padded(scores, k), padded(weights, k), [])
        return descend(rows, start, alpha, self.tol, self.max_iter)

    def _scores_of(self, block: Block) -> Any:
        """The coefficients of each row's ridge regression on the components."""
        components = self.components_.astype(FLOAT64)
        normal = components @ components.T + self.ridge_alpha * np.eye(len(components))
        matrix = components.T @ np.linalg.pinv(normal, hermitian=True)
        axes = matrix.T.astype(self.components_.dtype)
        return Projection(axes, self.mean_, steps=self._learnt_steps).scores(block)
