"""The route for wide data: the n x n Gram matrix of the rows has the same eigenvalues."""

from typing import Any

import numpy as np

from eckart.arrays import EPS32, FLOAT32, FLOAT64, Array, epsilon
from eckart.numerics.algebra import orthogonal_complement, straighten, subtract_product
from eckart.numerics.gram import Arithmetic
from eckart.numerics.rounding import Rounding
from eckart.solvers.gram import matrix_spectrum
from eckart.solvers.problem import Problem, Spectrum, with_spares
from eckart.sources.block import Block
from eckart.sources.source import Centring
from eckart.system.blas import single_threaded_blas


def dual_spectrum(problem: Problem, arithmetic: Arithmetic) -> Spectrum:
    z, request = problem.standardised, problem.request
    arithmetic = arithmetic if problem.suits_float32() else "float64"
    dtype = FLOAT64 if arithmetic == "float64" else FLOAT32
    block, centring = problem.source.prepared(z.centring, dtype, passes=2)
    assert isinstance(block, Block)
    with single_threaded_blas(block.n_rows**2 * block.n_columns):
        gram, rounding, method = _row_gram(block, centring, arithmetic, request.center)
        found = matrix_spectrum(gram, rounding, f"dual Gram matrix ({method})", z)
        dtype = np.promote_types(dtype, block.dtype)
        return with_components(found, problem, block, centring, dtype)


def weight_roots(block: Block) -> Array:
    return np.ones(block.n_rows) if block.weights is None else np.sqrt(block.weights)


def with_components(
    found: Spectrum, problem: Problem, block: Block, centring: Centring, dtype: np.dtype[Any]
) -> Spectrum:
    """From eigenvectors u of ZZᵀ to those of ZᵀZ, which are Zᵀu over the singular value."""
    wanted = found.count if found.accurate else min(with_spares(found.count), len(found.values))
    if not wanted:
        return found._replace(vectors=np.empty((0, block.n_columns)))
    values, errors = found.values[:wanted], found.errors[:wanted]
    live = int(np.logical_and.accumulate(values > 4 * errors).sum())
    growth = (values[0] / values[live - 1]) ** 0.5 if live else 1.0
    # Components that are returned in float32 lose little by being summed in it.
    single = found.accurate and problem.request.dtype == FLOAT32
    dtype = FLOAT32 if single and growth < 30 and problem.suits_float32() else dtype
    coefficients, roots = np.zeros((wanted, block.n_rows)), weight_roots(block)
    coefficients[:live] = found.vectors[:live] * roots / np.sqrt(values[:live, None])
    if problem.request.center:
        # The rows' weighted sum is zero. Leaving it out spares the block a correction for the mean.
        coefficients -= coefficients.sum(axis=1, keepdims=True) * (roots**2 / block.weight)
    vectors = block.combine_rows(coefficients.astype(dtype, copy=False), centring)
    skew = errors[live - 1] / values[live - 1] + epsilon(dtype) * growth if live else 0.0
    if skew > (allowed := 4e-6 if single else 1e-10):
        vectors = vectors if single else vectors.astype(FLOAT64, copy=False)
        straighten(vectors[:live], allowed)
    if live < wanted:
        vectors[live:] = orthogonal_complement(vectors[:live], wanted - live)
    if dtype == FLOAT32:
        # The sum that makes a component rounds with the largest one.
        summed = 4 * EPS32 * np.sqrt(values[0] / np.maximum(values, 1e-14 * values[0] + 1e-300))
        angles = summed if found.angles is None else summed + found.angles[:wanted]
        found = found._replace(angles=angles)
    if found.accurate:
        return found._replace(vectors=vectors)
    residuals = found.residuals[:wanted] + 4 * epsilon(dtype) * values[0]
    residuals[live:] = values[0]
    return found._replace(vectors=vectors, residuals=residuals)


def _row_gram(
    block: Block, centring: Centring, arithmetic: Arithmetic, center: bool
) -> tuple[Array, Rounding, str]:
    """The products of the rows of Z, each times the root of its weight."""
    _, gram, unit_roundoff, steps, method = block.row_gram(centring, arithmetic)
    if arithmetic != "float64" and block.dtype == FLOAT32:
        # Values that were shifted in float32 are rounded, even where their products are not.
        unit_roundoff = max(unit_roundoff, EPS32 / 2)
    rounding = Rounding.of_sums(gram.diagonal().copy(), block.n_columns, unit_roundoff, steps)
    roots = weight_roots(block)
    if block.weights is not None:
        gram, rounding = gram * roots * roots[:, None], rounding.scaled(roots)
    if center:
        # Centring is the projection away from one vector, here applied on both sides.
        away = roots / np.linalg.norm(roots)
        along = gram @ away
        along -= (away @ along / 2) * away
        subtract_product(gram, np.array([away, along]).T, np.array([along, away]))
    return gram, rounding, method
