"""A low-rank normal model, and what it infers of the factors behind a row with missing cells."""

from dataclasses import dataclass
from functools import cached_property, reduce
from operator import add
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from eckart.arrays import FLOAT64, SHARED_CACHE_VALUES, Array, slices
from eckart.numerics.kernels.runtime import aligned_zeros, run_kernel, wants_kernels

# The most float64 values in a kernel's vector.
LANES = 8

CovarianceOf: TypeAlias = Literal["cells", "factors"] | None


@dataclass(frozen=True, eq=False)
class Factors:
    """row = mean + loadings @ (independent standard normals) + noise.

    Attributes:
        mean: (p,)
        loadings: (p, k)
        noise: (p,) its variance in each column, above zero.
    """

    mean: Array
    loadings: Array
    noise: Array

    @cached_property
    def precision(self) -> Array:
        """(p, p) the inverse of a row's covariance."""
        variances, vectors = np.linalg.eigh(self.loadings @ self.loadings.T + np.diag(self.noise))
        whitening = vectors / np.sqrt(np.maximum(variances, self.noise.min()))
        return whitening @ whitening.T

    @classmethod
    def independent(cls, variances: Array) -> "Factors":
        return cls(np.zeros(len(variances)), np.empty((len(variances), 0)), variances)


class MaskedRows(NamedTuple):
    """Rows to be filled in place, which saves each step of EM a copy of them.

    Attributes:
        values: C-ordered float64. A missing cell holds its latest fill, or zero.
        missing: C-ordered booleans.
        weights: how many times each row counts.
    """

    values: Array
    missing: Array
    weights: Array

    @classmethod
    def from_nan(cls, values: Array, weights: Array | None = None) -> "MaskedRows":
        """From rows with NaN, which may be overwritten."""
        values = np.ascontiguousarray(values, FLOAT64)
        missing = np.isnan(values)
        counts = np.ones(len(values)) if weights is None else np.array(weights, FLOAT64)
        return cls(zeroed(values), missing, counts)

    def take(self, run: slice) -> "MaskedRows":
        return MaskedRows(self.values[run], self.missing[run], self.weights[run])


def zeroed(values: Array) -> Array:
    """The same float64 array, with 0 in place of NaN. A mask would branch on each cell."""
    bits = values.view(np.int64)
    bits *= values == values
    return values


class Posterior:
    """The distribution of the factors behind incomplete rows."""

    def __init__(self, factors: Factors) -> None:
        self.factors, self.parts = factors, (factors.mean, factors.loadings, factors.noise)
        self.weighted = factors.loadings.T / factors.noise

    def given(self, values: Array, missing: Array) -> tuple[Array, Array]:
        """The rows' means, and the triangles R[:, :, row] whose RᵀR are their covariances."""
        mean, loadings, _ = self.parts
        observed, (p, k) = 1.0 - missing, loadings.shape
        if k <= len(missing) and can_tabulate(p, k):
            outers = (self.weighted[:, None] * loadings.T).reshape(k * k, p)
            precisions = (outers @ observed.T).reshape(k, k, len(missing))
        else:
            precisions = ((self.weighted * observed[:, None]) @ loadings).transpose(1, 2, 0)
        roots = _inverse_roots(precisions)
        evidence = self.weighted @ ((values - mean) * observed).T
        return np.einsum("ijn,in->nj", roots, np.einsum("ijn,jn->in", roots, evidence)), roots

    def fill(self, rows: MaskedRows, covariance: CovarianceOf = None) -> Array:
        """Put each missing cell's expectation in its place.

        Gives the weighted sum of the rows' conditional covariances of their cells or factors.
        """
        p, k = self.factors.loadings.shape
        if suits_kernel(rows.values.size, p, k):
            return self._by_kernel(rows, covariance)
        step = 1 + 2 * SHARED_CACHE_VALUES // (max(p, k * k, 1) if can_tabulate(p, k) else p * k)
        runs = slices(0, len(rows.values), step) or [slice(0)]
        return reduce(add, (self._by_numpy(rows.take(run), covariance) for run in runs))

    def _by_numpy(self, rows: MaskedRows, covariance: CovarianceOf) -> Array:
        (values, missing, weights), (mean, loadings, noise) = rows, self.parts
        scores, roots = self.given(values, missing)
        np.putmask(values, missing, scores @ loadings.T + mean)
        if covariance is None:
            return np.zeros((0, 0))
        roots = roots * np.sqrt(weights)
        if covariance == "factors":
            return np.tensordot(roots, roots, ((0, 2), (0, 2)))
        masks = missing.astype(FLOAT64)
        total = np.diag(weights @ masks * noise)
        for root in roots:
            cov_root = root.T @ loadings.T
            cov_root *= masks
            total += cov_root.T @ cov_root
        return total

    def _by_kernel(self, rows: MaskedRows, covariance: CovarianceOf) -> Array:
        mean, loadings, noise = self.parts
        p, k = loadings.shape
        width = p + -p % LANES + LANES
        lower = np.tri(k, dtype=bool).nonzero()
        # One allocation holds the model, each column's terms and the kernel's work space.
        table = aligned_zeros((len(lower[0]) + 4 * k + 2 + LANES, width), FLOAT64)
        model, terms, room = table[: k + 2], table[k + 2 : -2 * k - LANES], table[-2 * k - LANES :]
        model[:k, :p], model[k, :p], model[k + 1, :p] = loadings.T, noise, mean
        terms[:-k, :p] = self.weighted[lower[0]] * loadings.T[lower[1]]
        terms[-k:, :p] = self.weighted
        of_cells = np.zeros((p if covariance == "cells" else 0, width))
        of_factors = np.zeros((k, k) if covariance == "factors" else (0, 0))
        run_kernel(
            "gaps.fill",
            *(rows.values, rows.missing.view(np.uint8), rows.weights, model, terms),
            *(aligned_zeros((len(terms), LANES), FLOAT64), np.empty(width, np.uint32), room),
            *(of_cells, of_factors),
        )
        total = of_cells[:, :p] if covariance == "cells" else of_factors
        return np.where(np.tri(len(total), dtype=bool), total, total.T)


def suits_kernel(cells: int, p: int, k: int) -> bool:
    """Whether there are cells enough, given that EM passes over each of them many times."""
    return k > 0 and can_tabulate(p, k) and wants_kernels("gaps", 16 * cells)


def can_tabulate(p: int, k: int) -> bool:
    """Whether there is room for what each column adds to a row's k x k precision."""
    return p * k * k <= 16 * SHARED_CACHE_VALUES


def _inverse_roots(matrices: Array) -> Array:
    """The inverse of the lower Cholesky factor of 1 + matrices[:, :, i], for each i."""
    k, _, count = matrices.shape
    identity = np.eye(k)[:, :, None]
    if count < 4 * k or k > 16:
        lower = np.linalg.cholesky((matrices + identity).transpose(2, 0, 1))
        return np.linalg.inv(lower).transpose(1, 2, 0)
    # LAPACK spends longer entering a small matrix than solving it, so all advance together:
    # the elimination that makes a matrix Lᵀ makes the identity beside it L⁻¹.
    both = np.empty((k, 2 * k, count))
    both[:, :k], both[:, k:] = matrices + identity, identity
    for j in range(k):
        row = both[j, j : k + j + 1]
        row /= np.sqrt(row[0])
        both[j + 1 :, j : k + j + 1] -= row[1 : k - j, None] * row
    return both[:, k:]
