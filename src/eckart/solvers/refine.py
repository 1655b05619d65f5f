"""Squaring the error of nearly right vectors, by Rayleigh-Ritz on the data itself in float64."""

import numpy as np

from eckart.arrays import Array
from eckart.numerics.algebra import orthonormal_rows
from eckart.numerics.lanczos import Ritz, ritz_angles, ritz_errors
from eckart.numerics.rounding import singular_value_errors
from eckart.solvers.gram import moments_spectrum
from eckart.solvers.problem import Problem, Request, Spectrum, checked_spectrum, with_spares
from eckart.sources.source import Source

SWEEPS = 3
# The scores along so many vectors cost little beside a Gram matrix.
MOST_NULL = 64


def refined(problem: Problem, rough: Spectrum) -> Spectrum:
    """A more accurate spectrum, or `rough` if no more accurate one is found."""
    source, z, best = problem.source, rough.standardised, rough
    size, largest = min(with_spares(rough.count), len(rough.vectors)), rough.values[0]
    next_value = np.append(rough.values + rough.errors, rough.next_value)[size]
    basis, unknown = rough.vectors[:size], np.full(size, largest)
    # Routes complete their residuals only for an answer that misses `tol`.
    residuals = unknown if rough.accurate else rough.residuals[:size]
    if z.request.scale and rough.moments is not None and z.factor is not None:
        # Deviations that came from a Gram matrix in low precision would limit the accuracy.
        old, z = z.factor, problem.standardised
        residuals = residuals + np.abs(z.factor / old - 1).max() * rough.values[:size]
    inner = Request(k=None, center=z.request.center, tol=z.request.tol / 16)

    def checked(residuals: Array) -> Spectrum:
        shortfall = ritz_errors(values, residuals, next_value) + np.maximum(next_value - values, 0)
        errors = np.minimum(shortfall, outside) + rounding
        # A vector cannot lean out by more than the variance outside allows.
        most = np.sqrt(outside / np.maximum(values, outside + 1e-300)) if no_gap else 1
        angles = np.minimum(ritz_angles(values, residuals, next_value), most)
        pairs = Ritz(values, vectors, errors, residuals, next_value, angles)
        found = checked_spectrum(pairs, f"{rough.route}, refined in float64", z)
        return found._replace(moments=rough.moments)

    for _ in range(SWEEPS):
        basis = orthonormal_rows(basis)
        within = moments_spectrum(
            source.score_moments(basis, z.centring), inner, is_last_route=True
        )
        unit = within.standardised.unit**2
        values, vectors = within.values * unit, within.vectors @ basis
        rounding = within.errors * unit + singular_value_errors(values, values[0] ** 0.5)
        # The sum of the eigenvalues outside the subspace bounds them, where no gap does.
        no_gap = values[rough.count - 1] <= next_value
        outside = source.residual_squares(vectors, z.centring) if no_gap else np.inf
        next_value = min(next_value, outside)
        if (found := checked(np.abs(within.vectors) @ residuals)).accurate:
            return found
        image = source.product(vectors, z.centring) / largest
        found = checked(largest * np.linalg.norm(image - image @ vectors.T @ vectors, axis=1))
        if found.accurate:
            return found
        if found.relative.max() < best.relative.max() / 4:
            best = found
        elif not no_gap:
            break
        basis, residuals = image, unknown
    return best


def with_null_space(source: Source, found: Spectrum) -> Spectrum:
    """The spectrum with exact zeros at its end, if the data has no variance along those vectors.

    A Gram matrix cannot show that, as for one-hot columns, whose sum is constant.
    """
    values, vectors, errors = found[:3]
    z, unsure = found.standardised, np.flatnonzero(values < errors)
    if len(values) < len(z.spread.origin) or not 0 < len(unsure) <= MOST_NULL:
        return found
    spread = source.score_moments(vectors[unsure], z.centring).spread
    squares = spread.squares + spread.weight * (spread.origin + spread.offset) ** 2
    values, errors = values.copy(), errors.copy()
    values[unsure] = errors[unsure] = squares * spread.units**2
    pairs = Ritz(values, vectors, errors, found.residuals, angles=found.angles)
    measured = checked_spectrum(pairs, found.route, z)
    return found if measured.errors[unsure].any() else measured._replace(moments=found.moments)
