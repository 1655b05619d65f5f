"""Squaring the error of nearly right vectors, by Rayleigh-Ritz on the data itself in float64."""

from typing import NamedTuple

import numpy as np

from eckart.arrays import FLOAT64, Array
from eckart.numerics.algebra import orthonormal_rows
from eckart.numerics.lanczos import ritz_errors
from eckart.numerics.rounding import singular_value_errors
from eckart.solvers.gram import moments_spectrum
from eckart.solvers.problem import Problem, Spectrum, Standard, judged, with_spares
from eckart.system.threads import single_threaded_blas

SWEEPS = 3


class _Subspace(NamedTuple):
    """The best eigenpairs within a subspace, and what is known of the eigenvalues outside it.

    Attributes:
        rotation: from the subspace's basis to `vectors`.
        beyond: the most that one of those outside may be.
        outside: their sum, where it was measured.
    """

    values: Array
    vectors: Array
    rotation: Array
    rounding: Array
    beyond: float
    outside: float

    def errors(self, residuals: Array) -> Array:
        hidden = np.maximum(self.beyond - self.values, 0)
        shortfall = ritz_errors(self.values, residuals, self.beyond) + hidden
        return np.minimum(shortfall, self.outside) + self.rounding


def refined(problem: Problem, rough: Spectrum) -> Spectrum:
    """A more accurate spectrum, or `rough` if no more accurate one is found."""
    with single_threaded_blas():
        return _swept(problem, rough)


def _swept(problem: Problem, rough: Spectrum) -> Spectrum:
    size, largest = min(with_spares(rough.count), len(rough.vectors)), rough.values[0]
    beyond = rough.values[size] + rough.errors[size] if size < len(rough.values) else rough.beyond
    basis, unknown = rough.vectors[:size], np.full(size, largest)
    residuals = unknown if rough.residuals is None else rough.residuals[:size]
    standard = rough.standard
    if problem.request.scale and rough.moments is not None and standard.factor is not None:
        # Deviations that came from a narrow Gram matrix would be the weak link.
        old, standard = standard.factor, problem.standard
        residuals = residuals + np.abs(standard.factor / old - 1).max() * rough.values[:size]

    def verdict(subspace: _Subspace, residuals: Array) -> Spectrum:
        route, errors = f"{rough.route}, refined in float64", subspace.errors(residuals)
        found = judged(subspace.values, subspace.vectors, errors, route, standard, problem.request)
        return found._replace(beyond=subspace.beyond, moments=rough.moments)

    best = rough
    for _ in range(SWEEPS):
        subspace = _best_within(problem, standard, orthonormal_rows(basis), beyond, rough.count)
        found = verdict(subspace, np.abs(subspace.rotation) @ residuals)
        if found.accurate:
            return found
        vectors = subspace.vectors
        image = problem.source.product(vectors, standard.centring) / largest
        measured = largest * np.linalg.norm(image - image @ vectors.T @ vectors, axis=1)
        found = verdict(subspace, measured)
        if found.accurate:
            return found
        if found.relative.max() < best.relative.max() / 4:
            best = found
        elif subspace.outside == np.inf:
            break
        basis, residuals, beyond = image, unknown, subspace.beyond
    return best


def _best_within(
    problem: Problem, standard: Standard, basis: Array, beyond: float, count: int
) -> _Subspace:
    source, request = problem.source, problem.request
    inner = request._replace(k=None, scale=False, ddof=0, tol=request.tol / 16, dtype=FLOAT64)
    scores = source.score_moments(basis, standard.centring)
    within = moments_spectrum(scores, inner, last_chance=True)
    values, vectors = within.values * within.standard.unit**2, within.vectors @ basis
    rounding = within.errors * within.standard.unit**2
    rounding += singular_value_errors(values, values[0] ** 0.5)
    # With nothing but rounding outside the subspace, no eigenvalue can hide there.
    outside = source.leftover(vectors, standard.centring) if values[count - 1] <= beyond else np.inf
    return _Subspace(values, vectors, within.vectors, rounding, min(beyond, outside), outside)
