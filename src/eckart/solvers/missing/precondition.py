"""A preconditioner for EM, where columns lack cells in rows that are unlike their observed ones.

EM regresses each column on the factors over all the rows, of which the filled ones only repeat the
last model. For a trending series that starts late, they hold 99.9% of the information, and EM
creeps. Newton's method would divide by the information in the observed rows alone.
"""

import numpy as np

from eckart.arrays import SHARED_CACHE_VALUES, Array, slices
from eckart.solvers.missing.em_step import Sums
from eckart.solvers.missing.posterior import Factors, MaskedRows, Posterior

# No step is made longer than the inverse of this.
DAMPING = 1e-3
# Each step factorises p x p matrices, which past this size takes longer than the steps it saves.
MOST_COLUMNS = 1024
# No column moves by more than so many of its observed deviations in one step.
LONGEST = 0.5


def information(rows: MaskedRows, factors: Factors) -> Array:
    """(p + 1, k + 1, k + 1) sums of E[ffᵀ], where f is 1 and then a row's factors.

    The first p are over the rows that lack each column, and the last is over all the rows.
    """
    (p, k), posterior = factors.loadings.shape, Posterior(factors)
    total = np.zeros((p + 1, k + 1, k + 1))
    for run in slices(0, len(rows.values), SHARED_CACHE_VALUES // max((k + 1) ** 2, p) + 16):
        values, missing, weights = rows.take(run)
        scores, roots = posterior.given(values, missing)
        scores = np.column_stack([np.ones(len(scores)), scores])
        products = scores[:, :, None] * scores[:, None]
        products[:, 1:, 1:] += roots.T @ roots.transpose(2, 0, 1)
        total += np.tensordot(np.vstack([missing.T * weights, weights]), products, 1)
    return total


def complete_information(rows: Sums, factors: Factors) -> Array:
    """The sum of E[ffᵀ] over complete rows, from their sums."""
    weighted = Posterior(factors).weighted
    covariance = np.linalg.inv(np.eye(len(weighted)) + weighted @ factors.loadings)
    mean, to_factors = rows.sums / rows.weight, covariance @ weighted
    scatter = rows.products - rows.weight * np.outer(mean, mean)
    centre = np.append(1.0, to_factors @ (mean - factors.mean))
    total = rows.weight * np.outer(centre, centre)
    total[1:, 1:] += to_factors @ scatter @ to_factors.T + rows.weight * covariance
    return total


class Preconditioner:
    """Lengthens EM's steps, and leaves its fixed point where it is.

    Each column is regressed on those that have fewer gaps. Where the gaps are nested, the
    likelihood is a product of these regressions (Anderson, 1957), so each is lengthened alone.
    """

    def __init__(self, information: Array, factors: Factors) -> None:
        self.order = order = np.argsort(information[:-1, 0, 0], kind="stable")
        lacking, total = information[order], information[-1]
        observed = (1 + DAMPING) * total - lacking
        # What the earlier columns leave unknown of the factors is no part of a regression on them.
        gained = np.linalg.solve(self._cholesky(factors), factors.loadings[order])
        terms = gained[:, :, None] * gained[:, None]
        observed[:, 1:, 1:] += total[0, 0] * (np.eye(gained.shape[1]) - terms.cumsum(0) + terms)
        self.gains = np.linalg.solve(observed, lacking)

    def applied(self, start: Factors, end: Factors) -> Factors:
        before, after = (lower / lower.diagonal() for lower in map(self._cholesky, (start, end)))
        to_residuals, order = np.linalg.inv(before), self.order
        slopes = (to_residuals - np.linalg.inv(after)) @ start.loadings[order]
        step = np.column_stack([to_residuals @ (end.mean - start.mean)[order], slopes])
        extra = np.empty_like(step)
        extra[order] = before @ np.einsum("jab,jb->ja", self.gains, step)
        extra /= max(np.linalg.norm(extra, axis=1).max() / LONGEST, 1)
        return Factors(end.mean + extra[:, 0], end.loadings + extra[:, 1:], end.noise)

    def _cholesky(self, factors: Factors) -> Array:
        loadings, noise = factors.loadings[self.order], factors.noise[self.order]
        return np.linalg.cholesky(loadings @ loadings.T + np.diag(noise + 1e-8))
