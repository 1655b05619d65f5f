"""Maximum likelihood for R = LLᵀ + Ψ, by Newton's method on the logarithms of the uniquenesses Ψ.

For a given Ψ the best L comes from the leading eigenpairs of Ψ^-½ R Ψ^-½, and the misfit from
how far the other eigenvalues are from 1 (Jöreskog; Jennrich and Robinson).
"""

from typing import NamedTuple

import numpy as np

from eckart.arrays import Array
from eckart.numerics.algebra import eigenpairs

# The bound of R's factanal. Without one, a Heywood case drifts towards zero for ever.
LEAST_UNIQUENESS = 0.005
FLOOR = float(np.log(LEAST_UNIQUENESS))
MOST_STEPS = 300
SETTLED = 1e-9
# With so few factors, the exact Hessian costs less than the eigenproblem of another step.
FEW_FACTORS = 6
# Further starts are tried as long as their columns, cubed, add up to no more than this.
MOST_STARTS, WORK_OF_STARTS = 5, 5e6


class Profile(NamedTuple):
    """The best model at some uniquenesses. The first `rank` eigenpairs give its factors."""

    logs: Array
    values: Array
    vectors: Array
    rank: int
    misfit: float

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
    if (fits[0][0].logs <= FLOOR).any():
        # A factor that has seized one column is often only a local optimum.
        count = int(min(MOST_STARTS, WORK_OF_STARTS / p**3))
        shares = np.random.default_rng(0).uniform(0.2, 1, (count, p))
        fits += [_descend(correlation, k, share * unshared) for share in shares]
    least = min(profile.misfit for profile, _ in fits)
    return next(fit for fit in fits if fit[0].misfit <= least + SETTLED)


def _descend(correlation: Array, k: int, start: Array) -> tuple[Profile, bool]:
    here = Profile.at(np.maximum(np.log(start), FLOOR), correlation, k)
    slope, exact = np.inf, False
    for _ in range(MOST_STEPS):
        gradient = here.gradient()
        free = (here.logs > FLOOR) | (gradient < 0)
        slope, before = np.abs(gradient[free]).max(initial=0), slope
        if slope <= SETTLED:
            return here, True
        # The cheap curvature is safe far away. Where the exact one is dear, it also serves for as
        # long as it makes quick progress.
        exact |= slope < 0.3 if k <= FEW_FACTORS else 0.1 * before < slope < 0.05
        curvature = here.hessian() if exact else here.information()
        if free.all():
            step = _newton_step(curvature, gradient)
        else:
            step = np.zeros(len(gradient))
            step[free] = _newton_step(curvature[free][:, free], gradient[free])
        there = _first_better(here, step, correlation, k) or _first_better(
            here, -gradient, correlation, k
        )
        if there is None:
            break
        here = there
    return here, bool(slope <= SETTLED**0.5 / 10)


def _newton_step(curvature: Array, gradient: Array) -> Array:
    """Downhill along every direction, whichever way it curves, and no further than is trusted."""
    try:
        np.linalg.cholesky(curvature - 1e-8 * np.eye(len(gradient)))
        step = -np.linalg.solve(curvature, gradient)
    except np.linalg.LinAlgError:
        values, vectors = np.linalg.eigh(curvature)
        step = -vectors @ (gradient @ vectors / np.maximum(abs(values), 1e-6))
    return step / max(np.abs(step).max() / 2, 1)


def _first_better(here: Profile, step: Array, correlation: Array, k: int) -> Profile | None:
    rounding = 1e-15 * len(step) * (here.values[0] + here.misfit)
    for halvings in range(20):
        there = Profile.at(np.maximum(here.logs + step / 2**halvings, FLOOR), correlation, k)
        if there.misfit < here.misfit + rounding * (halvings == 0):
            return there
    return None
