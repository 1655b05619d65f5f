"""Squaring the error of nearly right vectors, by Rayleigh-Ritz on the data itself in float64."""

from typing import NamedTuple

import numpy as np

from eckart.arrays import FLOAT64, Array
from eckart.numerics.algebra import orthonormal_rows
from eckart.numerics.lanczos import ritz_errors
from eckart.numerics.rounding import singular_value_errors
from eckart.solvers.gram import moments_spectrum
from eckart.solvers.problem import Problem, Spectrum, Standardised, checked_spectrum, with_spares
from eckart.sources.source import Source

SWEEPS = 3


class _Subspace(NamedTuple):
    """The best eigenpairs within a subspace, and what is known of the eigenvalues outside it.

    Attributes:
        rotation: from the subspace's basis to `vectors`.
        next_value: an upper bound on the largest of those outside.
        outside: their sum, where it was measured.
    """

    values: Array
    vectors: Array
    rotation: Array
    rounding: Array
    next_value: float
    outside: float

    def errors(self, residuals: Array) -> Array:
        hidden = np.maximum(self.next_value - self.values, 0)
        shortfall = ritz_errors(self.values, residuals, self.next_value) + hidden
        return np.minimum(shortfall, self.outside) + self.rounding


def refined(problem: Problem, rough: Spectrum) -> Spectrum:
    """A more accurate spectrum, or `rough` if no more accurate one is found."""
    size, largest = min(with_spares(rough.count), len(rough.vectors)), rough.values[0]
    next_value = np.append(rough.values + rough.errors, rough.next_value)[size]
    basis, unknown = rough.vectors[:size], np.full(size, largest)
    residuals = unknown if rough.residuals is None else rough.residuals[:size]
    z = rough.standardised
    if problem.request.scale and rough.moments is not None and z.factor is not None:
        # Deviations that came from a Gram matrix in low precision would limit the accuracy.
        old, z = z.factor, problem.standardised
        residuals = residuals + np.abs(z.factor / old - 1).max() * rough.values[:size]

    def checked(subspace: _Subspace, residuals: Array) -> Spectrum:
        route, errors = f"{rough.route}, refined in float64", subspace.errors(residuals)
        found = checked_spectrum(subspace.values, subspace.vectors, errors, route, z)
        return found._replace(next_value=subspace.next_value, moments=rough.moments)

    best = rough
    for _ in range(SWEEPS):
        subspace = _best_within(problem.source, z, orthonormal_rows(basis), next_value, rough.count)
        found = checked(subspace, np.abs(subspace.rotation) @ residuals)
        if found.accurate:
            return found
        vectors = subspace.vectors
        image = problem.source.product(vectors, z.centring) / largest
        measured = largest * np.linalg.norm(image - image @ vectors.T @ vectors, axis=1)
        found = checked(subspace, measured)
        if found.accurate:
            return found
        if found.relative.max() < best.relative.max() / 4:
            best = found
        elif subspace.outside == np.inf:
            break
        basis, residuals, next_value = image, unknown, subspace.next_value
    return best


def _best_within(
    source: Source, z: Standardised, basis: Array, next_value: float, count: int
) -> _Subspace:
    inner = z.request._replace(k=None, scale=False, ddof=0, tol=z.request.tol / 16, dtype=FLOAT64)
    scores = source.score_moments(basis, z.centring)
    within = moments_spectrum(scores, inner, is_last_route=True)
    values, vectors = within.values * within.standardised.unit**2, within.vectors @ basis
    rounding = within.errors * within.standardised.unit**2
    rounding += singular_value_errors(values, values[0] ** 0.5)
    # With nothing but rounding outside the subspace, no eigenvalue can hide there.
    no_gap = values[count - 1] <= next_value
    outside = source.residual_squares(vectors, z.centring) if no_gap else np.inf
    return _Subspace(values, vectors, within.vectors, rounding, min(next_value, outside), outside)
