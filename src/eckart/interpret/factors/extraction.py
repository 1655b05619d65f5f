"""The factors of a correlation matrix, by Newton's method on the uniquenesses' logarithms.

Least squares first tries a cheaper iteration, which is enough where the factors stand out clearly.
"""

from typing import NamedTuple

import numpy as np

from eckart.arrays import Array
from eckart.interpret.factors.criteria import LeastSquares, Likelihood

# The bound of R's factanal. Without one, a Heywood case drifts towards zero for ever.
LEAST_UNIQUENESS = 0.005
LOG_FLOOR = float(np.log(LEAST_UNIQUENESS))
MOST_STEPS = 300
GRADIENT_TOL = 1e-9
# With so few factors, the exact Hessian costs less than the eigenproblem of another step.
FEW_FACTORS = 6
# Further starts are tried as long as their columns, cubed, add up to no more than this.
MOST_STARTS, WORK_OF_STARTS = 5, 5e6
# The cheaper iteration must shrink its steps at this rate, or Newton's method is sooner done.
GAUSS_RATE, GAUSS_STEPS = 0.65, 60
# SPSS stops principal axis factoring once no communality moves by this much.
SPSS_TOL, SPSS_STEPS = 0.001, 2000


class Extraction(NamedTuple):
    """(p, k) loadings, of which the first `rank` columns are not zero, and (p,) uniquenesses."""

    loadings: Array
    uniquenesses: Array
    rank: int
    converged: bool

    @classmethod
    def of(cls, fit: Likelihood, k: int, converged: bool) -> "Extraction":
        return cls(fit.loadings(k), np.exp(fit.logs), fit.rank, converged)

    @property
    def heywood(self) -> Array:
        return self.uniquenesses <= LEAST_UNIQUENESS * (1 + 1e-12)


def extract(
    correlation: Array, principal: Array, k: int, method: str = "ml", like: str | None = None
) -> Extraction:
    """k factors of a correlation matrix, whose p principal components have these loadings."""
    p = len(correlation)
    squares = principal * principal
    # No column can be more unique than what all the others leave of it.
    unshared = 1 / (squares @ squares.sum(axis=0) ** -2)
    if method == "paf" and like == "spss":
        return _principal_axes(correlation, k, unshared)
    # Principal axis factoring creeps towards the least-squares solution, so both take one route.
    if method != "ml" and (found := _clear_factors(correlation, principal[:, :k], unshared)):
        return found
    criterion = Likelihood if method == "ml" else LeastSquares
    fits = [_descend(criterion, correlation, k, (1 - k / (2 * p)) * unshared)]
    if (fits[0][0].logs <= LOG_FLOOR).any():
        # A factor that coincides with one column is often only a local optimum.
        count = int(min(MOST_STARTS, WORK_OF_STARTS / p**3))
        shares = np.random.default_rng(0).uniform(0.2, 1, (count, p))
        fits += [_descend(criterion, correlation, k, share * unshared) for share in shares]
    least = min(fit.discrepancy for fit, _ in fits)
    fit, converged = next(pair for pair in fits if pair[0].discrepancy <= least + GRADIENT_TOL)
    return Extraction.of(fit, k, converged)


def _clear_factors(correlation: Array, loadings: Array, uniquenesses: Array) -> Extraction | None:
    """Least squares by Gauss-Newton steps on the loadings, which solve no p x p eigenproblem.

    It gives up where they converge slowly, reach a Heywood case, or find a weak factor.
    """
    reduced = correlation.copy()
    diagonal = reduced.ravel()[:: len(reduced) + 1]
    diagonal[:] = 1 - uniquenesses
    for turn in range(GAUSS_STEPS):
        gram = loadings.T @ loadings
        dual = loadings @ np.linalg.inv(gram)
        # The step is (I - P/2) E L (LᵀL)⁻¹, for the residuals E and the projection P on L.
        pull = reduced @ dual - loadings
        size = np.vdot(pull, pull) ** 0.5
        if not size < len(gram) * GAUSS_RATE**turn:
            return None
        loadings = loadings + pull - loadings @ (dual.T @ pull * 0.5)
        gaps = np.vecdot(loadings, loadings) - diagonal
        if size < GRADIENT_TOL and abs(gaps).max() < GRADIENT_TOL:
            break
        # The loadings follow their own communality by about their leverage, so go that much more.
        diagonal += gaps / np.maximum(1 - np.vecdot(loadings, dual), 0.3)
    else:
        return None
    values, vectors = np.linalg.eigh(loadings.T @ loadings)
    # If the residuals have an eigenvalue near the factors' least, other factors may fit better.
    margin = loadings @ loadings.T - reduced + GAUSS_RATE * values[0] * np.eye(len(reduced))
    if diagonal.max() >= 1 - LEAST_UNIQUENESS or not _is_positive_definite(margin):
        return None
    return Extraction(loadings @ vectors[:, ::-1], 1 - diagonal, len(values), True)


def _principal_axes(correlation: Array, k: int, uniquenesses: Array) -> Extraction:
    """Each step's communalities go on the diagonal for the next, until SPSS would stop."""
    for _ in range(SPSS_STEPS):
        here = LeastSquares.at(np.log(uniquenesses), correlation, k)
        before = uniquenesses
        uniquenesses = np.maximum(1 - (here.loadings(k) ** 2).sum(axis=1), LEAST_UNIQUENESS)
        if settled := bool(abs(uniquenesses - before).max() < SPSS_TOL):
            break
    return Extraction(here.loadings(k), uniquenesses, here.rank, settled)


def _descend(
    criterion: type[Likelihood], correlation: Array, k: int, start: Array
) -> tuple[Likelihood, bool]:
    here = criterion.at(np.maximum(np.log(start), LOG_FLOOR), correlation, k)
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
    if _is_positive_definite(curvature - 1e-8 * np.eye(len(gradient))):
        step = -np.linalg.solve(curvature, gradient)
    else:
        values, vectors = np.linalg.eigh(curvature)
        step = -vectors @ (gradient @ vectors / np.maximum(abs(values), 1e-6))
    return step / max(np.abs(step).max() / 2, 1)


def _is_positive_definite(matrix: Array) -> bool:
    try:
        np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        return False
    return True


def _line_search(here: Likelihood, step: Array, correlation: Array, k: int) -> Likelihood | None:
    rounding = 1e-15 * len(step) * (here.values[0] + here.discrepancy)
    for halvings in range(20):
        there = here.at(np.maximum(here.logs + step / 2**halvings, LOG_FLOOR), correlation, k)
        if there.discrepancy < here.discrepancy + (0 if halvings else rounding):
            return there
    return None
