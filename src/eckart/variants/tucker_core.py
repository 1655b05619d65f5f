"""The Tucker decomposition: principal components along every axis of a tensor."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from eckart.numerics.arrays import Array
from eckart.numerics.threads import single_threaded_blas
from eckart.result import Summary, check_shapes
from eckart.solvers.checks import warn_unconverged
from eckart.variants.descent import descend
from eckart.variants.multiway import MultiwayModel, Observed, read_tensor
from eckart.variants.subspaces import MOST_SWEEPS, Subspaces, best_subspaces, swept, truncated
from eckart.variants.tensors import checked_ranks, fibres, multiplied, squared_norm
from eckart.vocabulary import solver_notes

# Filling creeps towards its limit, so it goes on until a sweep gains only this share of the loss.
FILLING_TOL = 1e-6
# The ranks grow by stages, each of which ends at this.
STAGE_TOL = 0.03
# Components that are fitted together differ in size by no more than this factor.
NEAR = 0.3


@dataclass(frozen=True, eq=False, repr=False)
class TuckerModel(MultiwayModel):
    """A small core, multiplied along each axis by a factor with orthonormal columns.

    Attributes:
        core: (*ranks,). Its slices along any axis are orthogonal, and the largest comes first.
    """

    kind: ClassVar[str] = "tucker"

    core: Array

    @property
    def ranks(self) -> tuple[int, ...]:
        return self.core.shape

    @property
    def components(self) -> Array:
        sizes = self._sizes
        slices = (self.core.T / np.where(sizes > 0, sizes, 1)).T
        return multiplied(slices, {a: f.T for a, f in enumerate(self.factors) if a})

    @property
    def scores(self) -> Array:
        return self.factors[0] * self._sizes

    def summary(self) -> Summary:
        title = self._title(f"Tucker model with ranks {', '.join(map(str, self.ranks))}")
        return Summary(title, [self._grid(self._sizes)], solver_notes(self.solver, self.converged))

    def check_loaded(self) -> None:
        check_shapes((self.core, tuple(factor.shape[1] for factor in self.factors)))
        super().check_loaded()

    @property
    def _sizes(self) -> Array:
        return np.hypot.reduce(self.core.reshape(len(self.core), -1), axis=1, initial=0)


def tucker(tensor: Any, ranks: int | Sequence[int]) -> TuckerModel:
    """The subspaces, one for each axis, that together fit a tensor best. It is not centred.

    Args:
        tensor: an array of two or more axes. NaN and masked cells count as not observed.
        ranks: the components along each axis, or one number for all of them.
    """
    data = read_tensor(tensor)
    wanted = dict(enumerate(checked_ranks(ranks, data.values.shape)))
    with single_threaded_blas():
        if data.missing is None:
            found, route = best_subspaces(data.values, wanted, data.total), "orthogonal iteration"
            kept = squared_norm(found.core)
        else:
            found, loss = _with_missing_cells(data, data.missing, wanted)
            kept, route = max(data.total - loss, 0.0), "orthogonal iteration with imputation"
    if not found.converged:
        warn_unconverged("tucker", f"in {found.sweeps:,} sweeps: try a lower rank")
    squares = np.square(found.core).reshape(wanted[0], -1).sum(axis=1)
    return TuckerModel(
        factors=[np.array(factor, order="C") for factor in found.factors.values()],
        explained=squares / (squares.sum() or 1) * (kept / (data.total or 1)),
        n_missing=data.n_missing,
        solver=f"{route}, {found.sweeps:,} sweep{'s' * (found.sweeps > 1)}",
        converged=found.converged,
        core=found.core * data.unit,
    )


def _with_missing_cells(
    data: Observed, missing: Array, ranks: dict[int, int]
) -> tuple[Subspaces, float]:
    """Fill the cells from the model and improve the model, in turn. Also gives the loss."""
    filled, holes = data.roughly_filled(), np.flatnonzero(missing)
    cells = filled.reshape(-1)
    found: Subspaces

    def sweep(state: list[Array]) -> tuple[list[Array], float]:
        nonlocal found
        cells[holes] = state[0]
        found = swept(filled, found.factors)
        fitted = multiplied(found.core, {a: f.T for a, f in found.factors.items()}).reshape(-1)
        guesses = fitted[holes]
        # The fit is a projection, so Pythagoras gives the loss, unless that is lost in rounding.
        loss = data.total + guesses @ (2 * state[0] - guesses) - squared_norm(found.core)
        if loss > 1e-6 * data.total:
            return [guesses], float(loss)
        fitted -= cells
        fitted[holes] = 0
        return [guesses], squared_norm(fitted)

    guesses, sweeps, reached = [cells[holes]], 0, dict.fromkeys(ranks, 0)
    while reached != ranks:
        found = truncated(filled, ranks)
        reached = _grown(reached, found.core, len(holes) / filled.size)
        found = found._replace(factors={a: f[:, : reached[a]] for a, f in found.factors.items()})
        tol = FILLING_TOL if reached == ranks else STAGE_TOL
        end = descend(sweep, guesses, tol, 1e-28 * data.total, MOST_SWEEPS)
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
