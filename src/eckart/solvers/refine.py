"""Squaring the error of nearly right vectors, by Rayleigh-Ritz on the data itself in float64."""

import numpy as np

from eckart.numerics.algebra import orthonormal_rows
from eckart.numerics.arrays import Array
from eckart.numerics.lanczos import ritz_errors
from eckart.numerics.rounding import singular_value_errors
from eckart.solvers.gram import moments_spectrum
from eckart.solvers.problem import Problem, Spectrum, judged, with_spares

SWEEPS = 3


def refined(problem: Problem, rough: Spectrum) -> Spectrum:
    """A more accurate spectrum, or `rough` if no more accurate one is found."""
    if problem.request.scale and rough.moments is not None:
        # Deviations from a narrow Gram matrix would be the weak link.
        standard = problem.standard
    else:
        standard = problem.known or rough.standard
    source, request, centring = problem.source, problem.request, standard.centring
    size = min(with_spares(rough.count), len(rough.vectors))
    beyond = rough.beyond
    if size < len(rough.values):
        beyond = rough.values[size] + rough.errors[size]
    largest = rough.values[0]
    basis = orthonormal_rows(rough.vectors[:size])
    residuals = np.full(size, largest) if rough.residuals is None else rough.residuals[:size]
    if standard is not rough.standard and request.scale:
        residuals = residuals + np.abs(standard.factor / rough.standard.factor - 1).max() * largest
    inner = request._replace(k=None, scale=False, ddof=0, tol=request.tol / 16, dtype=basis.dtype)
    best, route = rough, f"{rough.route}, refined in float64"

    for _ in range(SWEEPS):
        within = moments_spectrum(source.score_moments(basis, centring), inner, last_chance=True)
        values, rotation = within.values * within.standard.unit**2, within.vectors
        vectors = rotation @ basis
        rounding = within.errors + singular_value_errors(values, largest**0.5)
        # With nothing but rounding outside the basis, no eigenvalue can hide there.
        outside = (
            source.leftover(vectors, centring) if values[rough.count - 1] <= beyond else np.inf
        )
        beyond = min(beyond, outside)

        def verdict(residuals: Array) -> Spectrum:
            hidden = np.maximum(beyond - values, 0)  # noqa: B023
            errors = np.minimum(ritz_errors(values, residuals, beyond) + hidden, outside)  # noqa: B023
            found = judged(values, vectors, errors + rounding, route, standard, request)  # noqa: B023
            return found._replace(beyond=beyond)  # noqa: B023

        found = verdict(np.abs(rotation) @ residuals)
        if found.accurate:
            return found
        image = source.product(vectors, centring) / largest
        found = verdict(largest * np.linalg.norm(image - image @ vectors.T @ vectors, axis=1))
        if found.accurate:
            return found
        improved = found.relative.max() < best.relative.max() / 4
        best = found if improved else best
        if not improved and outside == np.inf:
            break
        basis, residuals = np.linalg.qr(image.T)[0].T, np.full(len(image), largest)
    return best
