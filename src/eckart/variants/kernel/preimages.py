"""The way back from kernel scores to rows, learned by regression (Bakır, Weston and Schölkopf)."""

import numpy as np

from eckart.arrays import Array
from eckart.variants.kernel.functions import Exponents
from eckart.variants.kernel.matrix import map_strips

MOST_CENTRES = 400


class Preimages:
    """A linear map plus Gaussian basis functions, fitted to known pairs of scores and rows.

    The Gaussians are ridge-penalised by generalised cross-validation, so noise that the scores do
    not hold stays out of the pre-images.
    """

    def __init__(self, scores: Array, rows: Array) -> None:
        self.unit = float(np.hypot.reduce(scores.std(axis=0))) or 1.0
        scores = scores / self.unit
        centres = scores[np.random.default_rng(0).permutation(len(scores))[:MOST_CENTRES]]
        self.exponents = Exponents(centres, 1.0)
        linear, basis = self._features(scores)
        # The linear part goes unpenalised, so it is taken out of both sides first.
        inverse = np.linalg.pinv(linear, rtol=1e-10)
        trend, basis_trend = inverse @ rows, inverse @ basis
        residual_dof = len(rows) - min(linear.shape)
        self.weights = _ridge(basis - linear @ basis_trend, rows - linear @ trend, residual_dof)
        self.trend = trend - basis_trend @ self.weights

    def __call__(self, scores: Array) -> Array:
        def rows(strip: Array) -> Array:
            linear, basis = self._features(strip / self.unit)
            return linear @ self.trend + basis @ self.weights

        return map_strips(rows, scores, len(self.weights))

    def _features(self, scores: Array) -> tuple[Array, Array]:
        basis = np.exp(self.exponents(scores))
        return np.column_stack([np.ones(len(scores)), scores]), basis


def _ridge(features: Array, targets: Array, residual_dof: int) -> Array:
    # With penalties this small, the normal equations would keep only about five digits.
    patterns, sizes, axes = np.linalg.svd(features, full_matrices=False)
    squares, overlaps = sizes**2, sizes[:, None] * (patterns.T @ targets)
    penalties = len(features) * np.logspace(-11, 1, 25)[:, None]
    gains = 1 / (squares + penalties)
    fitted = (gains * (2 - gains * squares)) @ np.square(overlaps).sum(axis=1)
    left = np.maximum(residual_dof - gains @ squares, 1e-3)
    best = np.argmin(np.maximum(np.square(targets).sum() - fitted, 0) / left**2)
    return axes.T @ (gains[best][:, None] * overlaps)
