"""Maximum likelihood for R = LLᵀ + Ψ, by Newton's method on the logarithms of the uniquenesses Ψ.

For a given Ψ the best L comes from the leading eigenpairs of Ψ^-½ R Ψ^-½, and the discrepancy
from how far the other eigenvalues are from 1 (Jöreskog; Jennrich and Robinson).
"""

from typing import NamedTuple

import numpy as np

from eckart.arrays import Array
from eckart.numerics.algebra import eigenpairs

# The bound of R's factanal. Without one, a Heywood case drifts towards zero for ever.
LEAST_UNIQUENESS = 0.005
LOG_FLOOR = float(np.log(LEAST_UNIQUENESS))
MOST_STEPS = 300
GRADIENT_TOL = 1e-9
# With so few factors, the exact Hessian costs less than the eigenproblem of another step.
FEW_FACTORS = 6
# Further starts are tried as long as their columns, cubed, add up to no more than this.
MOST_STARTS, WORK_OF_STARTS = 5, 5e6


class Profile(NamedTuple):
    """The best model at the uniquenesses exp(`logs`). The first `rank` eigenpairs give factors."""

    logs: Array
    values: Array
    vectors: Array
    rank: int
    discrepancy: float

    @classmethod
    def at(cls, logs: Array, correlation: Array, k: int) -> "Profile":
        roots = np.exp(-logs / 2)
        values, vectors = eigenpairs(correlation * roots * roots[:, None], len(logs))
        # BLAS would copy the reversed rows again for each product.
        vectors, rank = np.ascontiguousarray(vectors), int(np.count_nonzero(values[:k] > 1))
        rest = np.maximum(values[rank:], 1e-300)
        return cls(logs, values, vectors, rank, float(np.add.reduce(rest - 1 - np.log(rest))))

    def loadings(self, k: int) -> Array:
        lengths = np.sqrt(np.maximum(self.values[:k] - 1, 0))
        return np.exp(self.logs / 2)[:, None] * self.vectors[:k].T * lengths

    def gradient(self) -> Array:
        return (1 - self.values[self.rank :]) @ np.square(self.vectors[self.rank :])

    def information(self) -> Array:
        """The Hessian that a perfect fit would have. It is never indefinite."""
        kept = self.vectors[: self.rank]
        return (np.eye(len(self.logs)) - kept.T @ kept) ** 2

    def hessian(self) -> Array:
        rank = self.rank
        values, vectors = self.values[rank:], self.vectors[rank:]
        hessian = (vectors.T * values @ vectors) * (vectors.T @ vectors)
        kept = self.values[:rank, None]
        couplings = (1 - values) * (kept + values) / np.maximum(kept - values, 1e-9)
        for coupling, vector in zip(couplings, self.vectors[:rank], strict=True):
            scaled = vectors * vector
            hessian += scaled.T * coupling @ scaled
        return hessian


def maximise_likelihood(correlation: Array, inverse: Array, k: int) -> tuple[Profile, bool]:
    """The fit of k factors to a correlation matrix with this inverse, and whether it converged."""
    p = len(correlation)
    # No column can be more unique than what all the others leave of it.
    unshared = 1 / inverse.diagonal()
    fits = [_descend(correlation, k, (1 - k / (2 * p)) * unshared)]
    if (fits[0][0].logs <= LOG_FLOOR).any():
        # A factor that coincides with one column is often only a local optimum.
        count = int(min(MOST_STARTS, WORK_OF_STARTS / p**3))
        shares = np.random.default_rng(0).uniform(0.2, 1, (count, p))
        fits += [_descend(correlation, k, share * unshared) for share in shares]
    least = min(profile.discrepancy for profile, _ in fits)
    return next(fit for fit in fits if fit[0].discrepancy <= least + GRADIENT_TOL)


def _descend(correlation: Array, k: int, start: Array) -> tuple[Profile, bool]:
    here = Profile.at(np.maximum(np.log(start), LOG_FLOOR), correlation, k)
    slope, exact = np.inf, False
    for _ in range(MOST_STEPS):
        gradient = here.gradient()
        free = (here.logs > LOG_FLOOR) | (gradient < 0)
        slope, before = np.abs(gradient[free]).max(initial=0), slope
        if slope <= GRADIENT_TOL:
            return here, True
        # Fisher scoring is safe far from the optimum. With many factors the exact Hessian is
        # costly, so scoring goes on for as long as each step cuts the gradient tenfold.
        exact |= slope < 0.3 if k <= FEW_FACTORS else 0.1 * before < slope < 0.05
        curvature = here.hessian() if exact else here.information()
        step = np.zeros(len(gradient))
        step[free] = _newton_step(curvature[free][:, free], gradient[free])
        there = _line_search(here, step, correlation, k) or _line_search(
            here, -gradient, correlation, k
        )
        if there is None:
            break
        here = there
    return here, bool(slope <= GRADIENT_TOL**0.5 / 10)


def _newton_step(curvature: Array, gradient: Array) -> Array:
    """A descent direction even where the Hessian is indefinite, with no entry above 2."""
    try:
        np.linalg.cholesky(curvature - 1e-8 * np.eye(len(gradient)))
        step = -np.linalg.solve(curvature, gradient)
    except np.linalg.LinAlgError:
        values, vectors = np.linalg.eigh(curvature)
        step = -vectors @ (gradient @ vectors / np.maximum(abs(values), 1e-6))
    return step / max(np.abs(step).max() / 2, 1)


def _line_search(here: Profile, step: Array, correlation: Array, k: int) -> Profile | None:
    rounding = 1e-15 * len(step) * (here.values[0] + here.discrepancy)
    for halvings in range(20):
        there = Profile.at(np.maximum(here.logs + step / 2**halvings, LOG_FLOOR), correlation, k)
        if there.discrepancy < here.discrepancy + (0 if halvings else rounding):
            return there
    return None
