"""Components after a rotation, with the scores that go with them."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from eckart.arrays import Array
from eckart.interpret.analysis.contributions import frozen
from eckart.interpret.fitting import ratio
from eckart.interpret.rotation import Rotation, rotate
from eckart.names import component_names
from eckart.numerics.signs import SignRule
from eckart.results.model import Model


@dataclass(frozen=True, eq=False)
class RotatedComponents(Rotation):
    """A `Rotation` of the kept components that have any variance.

    Attributes:
        normalized: whether Kaiser normalisation was used.
        explained: (k,) each rotated component's share of the total variance.
        score_coefficients: (p, k) what standardised rows are multiplied by to give `scores`.
    """

    normalized: bool
    explained: Array
    score_coefficients: Array
    _unrotated_scores: Array | None = field(repr=False)
    _deviations: Array = field(repr=False)

    @property
    def names(self) -> tuple[str, ...]:
        return component_names(len(self.matrix), "RC")

    @cached_property
    def scores(self) -> Array | None:
        """(n, k) with unit variance; None where only a matrix was given."""
        if self._unrotated_scores is None:
            return None
        matrix = self.score_matrix / self._deviations[:, None]
        scores = self._unrotated_scores[:, : len(matrix)]
        return frozen((scores @ matrix).astype(scores.dtype, copy=False))


def score_coefficients(model: Model) -> Array:
    """(p, k) what takes standardised rows to scores of unit variance."""
    return ratio(model.components.T, model.deviations)


def rotate_model(
    model: Model, method: str, normalize: bool, sign: SignRule, scores: Array | None = None
) -> RotatedComponents:
    count = np.count_nonzero(model.deviations)
    found = rotate(model.loadings[:, :count], method, normalize=normalize, sign=sign)
    return RotatedComponents(
        method,
        frozen(found.loadings),
        frozen(found.matrix),
        frozen(found.phi),
        found.converged,
        normalize,
        frozen(found.variance / model.total_deviation**2),
        frozen(score_coefficients(model)[:, :count] @ found.score_matrix),
        scores,
        model.deviations[:count],
    )
