"""Elastic maps as a scikit-learn transformer."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Self

from eckart.checks import Missing
from eckart.estimators.base import Transformer
from eckart.estimators.inputs import read
from eckart.steps.divisors import Scale
from eckart.variants.elastic.fit import elastic_map


class ElasticMap(Transformer):
    """A principal curve or surface. The arguments are those of `eckart.elastic_map`.

    A row's scores are the coordinates of the map's nearest point to it, counted in nodes.

    Attributes:
        model_: the fitted result, with its summary and plots.
        nodes_: (*shape, p) the grid, in the data's units.
        explained_variance_ratio_: the share of the variance along each axis of the map.

    Examples:
        >>> angles = np.linspace(0, np.pi, 200)
        >>> arc = np.column_stack([np.cos(angles), np.sin(angles)])
        >>> eckart.ElasticMap((20,)).fit_transform(arc).shape
        (200, 1)
    """

    def __init__(
        self,
        shape: int | Sequence[int] = (20, 20),
        *,
        steps: Any = (),
        scale: Scale = False,
        stiffness: float | None = None,
        missing: Missing = "refuse",
    ) -> None:
        self.shape = shape
        self.steps = steps
        self.scale = scale
        self.stiffness = stiffness
        self.missing = missing

    def fit(self, X: Any, y: Any = None) -> Self:
        self.model_ = model = read(partial(elastic_map, **self.get_params()), X)
        self.nodes_, self.mean_ = model.nodes, model.mean
        self.explained_variance_ratio_, self.n_components_ = model.explained, len(model.names)
        self._remember(model.inputs)
        return self
