"""The best subspaces of a tensor with missing cells."""

import numpy as np

from eckart.arrays import Array
from eckart.numerics.anderson import Descent
from eckart.variants.tensors.multiway import Observed
from eckart.variants.tensors.products import fibres, multiplied, squared_norm
from eckart.variants.tensors.subspaces import MOST_SWEEPS, START_TOL, Subspaces, swept, truncated

# Filling creeps towards its limit, so it goes on until a sweep gains only this share of the loss.
FILLING_TOL = 1e-6
# The ranks grow by stages, each of which ends at this.
STAGE_TOL = 0.03
# Components that are fitted together differ in size by no more than this factor.
NEAR = 0.3


def imputed_subspaces(data: Observed, ranks: dict[int, int]) -> tuple[Subspaces, float]:
    """Fill the cells from the model and improve the model, in turn. Also gives the loss."""
    filled, holes = data.roughly_filled(), data.holes
    cells = filled.reshape(-1)
    found: Subspaces

    def sweep(state: list[Array]) -> tuple[list[Array], float]:
        nonlocal found
        cells[holes] = state[0]
        found = swept(filled, found.factors)
        fitted = multiplied(found.core, {a: f.T for a, f in found.factors.items()}).reshape(-1)
        guesses = fitted.take(holes)
        # The fit is a projection, so Pythagoras gives the loss, unless that is lost in rounding.
        loss = data.total + guesses @ (2 * state[0] - guesses) - squared_norm(found.core)
        if loss > 1e-6 * data.total:
            return [guesses], float(loss)
        fitted -= cells
        fitted[holes] = 0
        return [guesses], squared_norm(fitted)

    guesses, sweeps, reached = [cells[holes]], 0, dict.fromkeys(ranks, 0)
    while reached != ranks:
        found = truncated(filled, ranks, START_TOL)
        reached = _grown(reached, found.core, len(holes) / filled.size)
        found = found._replace(factors={a: f[:, : reached[a]] for a, f in found.factors.items()})
        tol = FILLING_TOL if reached == ranks else STAGE_TOL
        end = Descent(sweep, guesses, 1e-28 * data.total).until(tol, MOST_SWEEPS)
        guesses, sweeps = end.state, sweeps + end.sweeps
    return found._replace(sweeps=sweeps, converged=end.converged), end.loss


def _grown(ranks: dict[int, int], core: Array, missing_share: float) -> dict[int, int]:
    """Admit the largest component that is left, and those that come near it.

    A much smaller one would fit the errors in the filled cells instead, and then keep them.
    """
    sizes = {a: -np.sort(-np.linalg.norm(fibres(core, a), axis=0)) for a in ranks}
    largest = max(sizes[a][rank:].max(initial=0) for a, rank in ranks.items())
    least = largest * max(missing_share, NEAR)
    return {a: max(int((sizes[a] >= least).sum()), rank, 1) for a, rank in ranks.items()}
