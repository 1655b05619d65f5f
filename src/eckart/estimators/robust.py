"""Both kinds of robust PCA as scikit-learn transformers."""

from functools import partial
from typing import Any, Self

from eckart.checks import Missing
from eckart.decompose import K
from eckart.estimators.base import Transformer
from eckart.estimators.inputs import read
from eckart.sources.opening import in_memory
from eckart.steps.divisors import Scale
from eckart.variants.pursuit.fit import low_rank_plus_sparse
from eckart.variants.pursuit.result import PursuitModel
from eckart.variants.robust.fit import robust_pca
from eckart.variants.robust.result import RobustModel


class _RobustTransformer(Transformer):
    """The attributes of `PCA`, for either kind of robust result."""

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """`fit`, then `transform`, with the data read once."""
        rows = read(in_memory, self._with_covariates(X))
        return self.fit(rows)._scores_of(rows)

    def _adopt(self, model: RobustModel | PursuitModel) -> Self:
        dtype = model.components.dtype
        self.model_, self.n_components_ = model, len(model.components)
        self.components_, self.mean_ = model.components, model.mean.astype(dtype)
        self.scale_ = model.scale.astype(dtype) if model.scaled else None
        self.explained_variance_ = model.eigenvalues.astype(dtype)
        self.explained_variance_ratio_ = model.explained.astype(dtype)
        self._remember(model.inputs)
        return self


class RobustPCA(_RobustTransformer):
    """PCA that resists outlying rows. The arguments are those of `eckart.robust_pca`.

    Attributes:
        model_: the result, with its summary, its outlier map, and `check` for new rows.
        outliers_: (n,) whether each training row passes either cutoff.
        score_distance_: (n,) its distance from the centre, along the components.
        orthogonal_distance_: (n,) its distance from the components' subspace.
        components_: as for `PCA`, and so are `mean_`, `scale_`, `explained_variance_` and
            `explained_variance_ratio_`.

    Examples:
        >>> rows = eckart.read_table("examples/states.csv").values
        >>> np.flatnonzero(eckart.RobustPCA(2, scale=True).fit(rows).outliers_).tolist()
        [1, 8]
    """

    model_: RobustModel

    def __init__(
        self,
        n_components: K = 0.85,
        *,
        coverage: float = 0.65,
        confidence: float = 0.99,
        steps: Any = (),
        scale: Scale = False,
        missing: Missing = "refuse",
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.coverage = coverage
        self.confidence = confidence
        self.steps = steps
        self.scale = scale
        self.missing = missing
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        fit = partial(
            robust_pca,
            k=self.n_components,
            coverage=self.coverage,
            confidence=self.confidence,
            steps=self.steps,
            scale=self.scale,
            missing=self.missing,
            seed=self.random_state or 0,
        )
        model = read(fit, X)
        self.outliers_, self.score_distance_ = model.outliers, model.score_distance
        self.orthogonal_distance_ = model.orthogonal_distance
        return self._adopt(model)


class LowRankPlusSparse(_RobustTransformer):
    """PCA that resists corrupt cells. The arguments are those of `eckart.low_rank_plus_sparse`.

    `transform` gives scores, so `inverse_transform` of those gives the repaired rows.

    Attributes:
        model_: the result, with its summary, its plots, and `split` for new rows.
        low_rank_: (n, p) the training matrix, repaired.
        sparse_: (n, p) the error in each corrupt cell, and zero elsewhere.
        components_: as for `PCA`, and so are `mean_`, `scale_`, `explained_variance_` and
            `explained_variance_ratio_`.

    Examples:
        >>> matrix = np.outer(np.arange(40.0), np.arange(1, 21))
        >>> matrix[5, 3] = 999  # It was 20.
        >>> round(eckart.LowRankPlusSparse().fit(matrix).low_rank_[5, 3])
        20
    """

    model_: PursuitModel

    def __init__(
        self,
        *,
        penalty: float | None = None,
        noise: float | None = None,
        steps: Any = (),
        scale: Scale = False,
        missing: Missing = "fit",
    ) -> None:
        self.penalty = penalty
        self.noise = noise
        self.steps = steps
        self.scale = scale
        self.missing = missing

    def fit(self, X: Any, y: Any = None) -> Self:
        model = read(partial(low_rank_plus_sparse, **self.get_params()), X)
        self.low_rank_, self.sparse_ = model.low_rank, model.sparse
        return self._adopt(model)
