"""Elastic maps as a scikit-learn transformer."""

from collections.abc import Sequence
from typing import Any, Self

from eckart.checks import Missing
from eckart.estimators.base import plain_rows
from eckart.estimators.variant import Variant
from eckart.variants.elastic.fit import elastic_map


class ElasticMap(Variant):
    """A principal curve or surface. The arguments are those of `eckart.elastic_map`.

    Attributes:
        model_: the fitted result, with its summary and plots.
        nodes_: (*shape, p) the grid, in the data's units.
        explained_variance_ratio_: the share of the variance along each axis of the map.
    """

    def __init__(
        self,
        shape: int | Sequence[int] = (20, 20),
        *,
        scale: bool = False,
        stiffness: float | None = None,
        missing: Missing = "refuse",
    ) -> None:
        self.shape = shape
        self.scale = scale
        self.stiffness = stiffness
        self.missing = missing

    def fit(self, X: Any, y: Any = None) -> Self:
        self.model_ = model = elastic_map(X, **self.get_params())
        self.nodes_, self.mean_ = model.nodes, model.mean
        self.explained_variance_ratio_, self.n_components_ = model.explained, len(model.names)
        self._remember_columns(model.columns, len(model.mean))
        return self

    def transform(self, X: Any) -> Any:
        """The coordinates of the map's nearest point to each row, counted in nodes."""
        return plain_rows(self._open(X), self.model_.scores_of)

    def inverse_transform(self, X: Any) -> Any:
        """The points of the map at these coordinates."""
        return plain_rows(self._open_scores(X), self.model_.rows_of)
