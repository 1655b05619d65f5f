"""How badly LLᵀ + Ψ fits the correlations R, as a function of the uniquenesses Ψ alone.

For a given Ψ the best L comes from the leading eigenpairs of one matrix, and the discrepancy from
its other eigenvalues (Jöreskog; Jennrich and Robinson). Derivatives are by the logarithms of Ψ.
"""

from typing import NamedTuple, Self

import numpy as np

from eckart.arrays import Array
from eckart.numerics.algebra import eigenpairs


class Likelihood(NamedTuple):
    """Maximum likelihood at the uniquenesses exp(`logs`), from the eigenpairs of Ψ^-½ R Ψ^-½.

    The first `rank` of them give factors.
    """

    logs: Array
    values: Array
    vectors: Array
    rank: int
    discrepancy: float

    @classmethod
    def at(cls, logs: Array, correlation: Array, k: int) -> Self:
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
        kept, values = self.values[: self.rank, None], self.values[self.rank :]
        vectors = self.vectors[self.rank :]
        within = (vectors.T * values @ vectors) * (vectors.T @ vectors)
        return within + self.between((1 - values) * (kept + values))

    def between(self, numerators: Array) -> Array:
        """The Hessian's terms for each kept eigenpair with each other one, over their gaps."""
        rank, total = self.rank, np.zeros((len(self.logs), len(self.logs)))
        gaps = np.maximum(self.values[:rank, None] - self.values[rank:], 1e-9)
        for coupling, vector in zip(numerators / gaps, self.vectors[:rank], strict=True):
            scaled = self.vectors[rank:] * vector
            total += scaled.T * coupling @ scaled
        return total


class LeastSquares(Likelihood):
    """Half the sum of the squared residual correlations, from the eigenpairs of R - Ψ."""

    @classmethod
    def at(cls, logs: Array, correlation: Array, k: int) -> Self:
        values, vectors = eigenpairs(correlation - np.diag(np.exp(logs)), len(logs))
        vectors, rank = np.ascontiguousarray(vectors), int(np.count_nonzero(values[:k] > 1e-12))
        return cls(logs, values, vectors, rank, float(values[rank:] @ values[rank:]) / 2)

    def loadings(self, k: int) -> Array:
        return self.vectors[:k].T * np.sqrt(np.where(np.arange(k) < self.rank, self.values[:k], 0))

    def gradient(self) -> Array:
        return -np.exp(self.logs) * (self.values[self.rank :] @ self.vectors[self.rank :] ** 2)

    def information(self) -> Array:
        return super().information() * np.exp(self.logs + self.logs[:, None])

    def hessian(self) -> Array:
        between = self.between(-2 * self.values[self.rank :])
        between *= np.exp(self.logs + self.logs[:, None])
        return self.information() + between + np.diag(self.gradient())


def likelihood_discrepancy(
    correlation: Array, eigenvalues: Array, loadings: Array, uniquenesses: Array
) -> float:
    """What maximum likelihood minimises, for the estimates of any method.

    Woodbury's identity leaves only a k x k matrix to invert. `eigenvalues` are the correlations'.
    """
    weighted = loadings.T / uniquenesses
    core = weighted @ loadings + np.eye(len(weighted))
    common = np.vdot(np.linalg.inv(core), weighted @ correlation @ weighted.T)
    logs = np.log(uniquenesses / eigenvalues).sum() + np.linalg.slogdet(core)[1]
    return float((1 / uniquenesses).sum() - common + logs - len(correlation))
