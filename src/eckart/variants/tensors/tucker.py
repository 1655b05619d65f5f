"""The Tucker decomposition: principal components along every axis of a tensor."""

from collections.abc import Sequence
from functools import reduce
from typing import Annotated, Any, ClassVar

import numpy as np

from eckart.arrays import Array
from eckart.checks import warn_unconverged
from eckart.messages import counted
from eckart.numerics.signs import signs
from eckart.results.result import Summary
from eckart.schema import record
from eckart.system.blas import single_threaded_blas
from eckart.variants.tensors.imputing import imputed_subspaces
from eckart.variants.tensors.multiway import MultiwayModel, read_tensor
from eckart.variants.tensors.products import checked_ranks, multiplied, squared_norm
from eckart.variants.tensors.subspaces import best_subspaces


@record
class TuckerModel(MultiwayModel):
    """A small core, multiplied along each axis by a factor with orthonormal columns.

    `tucker` returns it.

    Attributes:
        factors: a (size, rank) matrix for each axis.
        core: (*ranks,). Its slices along any axis are orthogonal, and the largest comes first.

    Examples:
        >>> factors = np.random.default_rng(0).random((3, 6, 2))
        >>> tensor = np.einsum("ir,jr,kr->ijk", *factors)
        >>> model = eckart.tucker(tensor, 2)
        >>> model.core.shape, model.factors[0].shape
        ((2, 2, 2), (6, 2))
    """

    kind: ClassVar[str] = "tucker"

    core: Annotated[Array, "k ..."]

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
        return Summary(title, [self._grid(self._sizes)], self._closing_notes())

    def check_loaded(self) -> None:
        super().check_loaded()
        if self.ranks != tuple(factor.shape[1] for factor in self.factors):
            raise ValueError("a core that does not match the factors")

    @property
    def _sizes(self) -> Array:
        return np.hypot.reduce(self.core.reshape(len(self.core), -1), axis=1, initial=0)


def tucker(tensor: Any, ranks: int | Sequence[int]) -> TuckerModel:
    """The subspaces, one for each axis, that together fit a tensor best. It is not centred.

    Args:
        tensor: an array of two or more axes. NaN and masked cells count as not observed.
        ranks: the components along each axis, or one number for all of them.

    Examples:
        >>> factors = np.random.default_rng(0).random((3, 6, 2))
        >>> tensor = np.einsum("ir,jr,kr->ijk", *factors)
        >>> true, tensor[0, 0, 0] = tensor[0, 0, 0], np.nan
        >>> bool(np.isclose(eckart.tucker(tensor, 2).to_array()[0, 0, 0], true, atol=1e-3))
        True
    """
    data = read_tensor(tensor)
    wanted = dict(enumerate(checked_ranks(ranks, data.values.shape)))
    with single_threaded_blas():
        if not data.holes.size:
            found, route = best_subspaces(data.values, wanted, data.total), "orthogonal iteration"
            kept = squared_norm(found.core)
        else:
            found, loss = imputed_subspaces(data, wanted)
            kept, route = max(data.total - loss, 0.0), "orthogonal iteration with imputation"
    if not found.converged:
        warn_unconverged("tucker", f"in {found.sweeps:,} sweeps: try a lower rank")
    flips = [signs(factor.T) for factor in found.factors.values()]
    squares = np.square(found.core).reshape(wanted[0], -1).sum(axis=1)
    return TuckerModel(
        factors=[factor * flips[axis] for axis, factor in found.factors.items()],
        explained=squares / (squares.sum() or 1) * (kept / (data.total or 1)),
        n_missing=data.holes.size,
        columns=data.columns,
        solver=f"{route}, {counted(found.sweeps, 'sweep')}",
        converged=found.converged,
        core=found.core * reduce(np.multiply.outer, flips) * data.unit,
    )
