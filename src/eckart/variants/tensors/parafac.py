"""PARAFAC, or the canonical polyadic decomposition (Harshman; Carroll and Chang)."""

import math
import warnings
from typing import Annotated, Any, ClassVar

import numpy as np

from eckart.arrays import Array
from eckart.checks import check_count, warn_unconverged
from eckart.messages import Remark, counted
from eckart.numerics.signs import signs
from eckart.results.result import Summary
from eckart.schema import record
from eckart.system.blas import single_threaded_blas
from eckart.system.memory import require_memory
from eckart.variants.tensors.multiway import MultiwayModel, read_tensor
from eckart.variants.tensors.parafac_fitting import best_fit
from eckart.variants.tensors.parafac_terms import core_consistency, is_degenerate, unit_columns
from eckart.variants.tensors.products import khatri_rao

LOW_CONSISTENCY = 50.0
INCONSISTENT = "The core consistency is low: the rank may be too high, or the data may suit tucker."
DEGENERATE = "The fit is degenerate: large terms cancel, and mean nothing one by one."


@record
class ParafacModel(MultiwayModel):
    """A sum of terms, each a weight times the outer product of one unit column of each factor.

    `parafac` returns it.

    Attributes:
        factors: a (size, rank) matrix for each axis.
        weights: (rank,) descending, and not negative.
        core_consistency: near 100 if the terms do not interact; low, or negative, if the rank is
            too high or the data does not have this form.
        degenerate: whether large terms cancel each other, so that they mean nothing one by one.

    Examples:
        >>> factors = np.random.default_rng(0).random((3, 6, 2))
        >>> tensor = np.einsum("ir,jr,kr->ijk", *factors)
        >>> model = eckart.parafac(tensor, 2)
        >>> round(model.core_consistency), model.scores.shape
        (100, (6, 2))
    """

    kind: ClassVar[str] = "parafac"

    factors: list[Annotated[Array, "_ k"]]
    weights: Annotated[Array, "k"]
    core_consistency: float
    degenerate: bool

    @property
    def components(self) -> Array:
        return khatri_rao(self.factors[1:]).T.reshape(-1, *self.shape[1:])

    @property
    def scores(self) -> Array:
        return self.factors[0] * self.weights

    @property
    def remarks(self) -> tuple[Remark, ...]:
        found = []
        if self.core_consistency < LOW_CONSISTENCY:
            found.append(Remark("low-core-consistency", INCONSISTENT))
        if self.degenerate:
            found.append(Remark("degenerate", DEGENERATE))
        return (*found, *super().remarks)

    def summary(self) -> Summary:
        notes = [f"Core consistency: {self.core_consistency:.4g}%.", *self._closing_notes()]
        title = self._title(f"PARAFAC model of rank {self.k}")
        return Summary(title, [self._grid(self.weights)], notes)


def parafac(tensor: Any, rank: int) -> ParafacModel:
    """The sum of `rank` outer products that fits a tensor best. It is not centred.

    With three or more axes the terms are usually unique, so that they can be real sources, such
    as spectra. A matrix gets its singular value decomposition.

    Args:
        tensor: an array of two or more axes. NaN and masked cells count as not observed.
        rank: the number of terms.

    Examples:
        >>> factors = np.random.default_rng(0).random((3, 6, 2))
        >>> tensor = np.einsum("ir,jr,kr->ijk", *factors)
        >>> np.allclose(eckart.parafac(tensor, 2).to_array(), tensor)
        True
    """
    data = read_tensor(tensor)
    shape = data.values.shape
    most = math.prod(shape) // max(shape)
    rank = check_count("rank", rank, 1, most, f", which fits any tensor of shape {shape} exactly")
    columns = rank * (rank + 3) / 2 if data.holes.size else float(rank)
    lines = data.values.size / min(shape[0], shape[-1]) if len(shape) > 2 else max(shape)
    job = f"a PARAFAC model of rank {rank:,}"
    require_memory(16 * columns * lines + 64.0 * rank**2, job, "ask for a lower rank")
    with single_threaded_blas():
        found, starts = best_fit(data, rank)
        weights, factors = _canonical(found.state)
        consistency = core_consistency(data, [factors[0] * weights, *factors[1:]])
    if degenerate := is_degenerate(found.state):
        message = "the PARAFAC fit is degenerate: large terms cancel each other; try a lower rank"
        warnings.warn(message, RuntimeWarning, stacklevel=2)
    elif not found.converged:
        warn_unconverged("parafac", f"in {found.sweeps:,} sweeps: try a lower rank")
    fit = max(1 - found.loss / data.total, 0.0) if data.total else 0.0
    return ParafacModel(
        factors=factors,
        explained=fit * _added_shares(weights, factors),
        n_missing=data.holes.size,
        columns=data.columns,
        solver=f"alternating least squares, best of {counted(starts, 'start')}",
        converged=found.converged and not degenerate,
        weights=weights * data.unit,
        core_consistency=consistency,
        degenerate=degenerate,
    )


def _canonical(factors: list[Array]) -> tuple[Array, list[Array]]:
    """Weights and unit columns, in order, with every sign that is free moved to the first axis."""
    if len(factors) == 2:
        (first, left), (second, right) = map(np.linalg.qr, factors)
        left, values, right = np.linalg.svd(left @ right.T)
        factors = [first @ left, second @ right.T * values]
    units, lengths = zip(*map(unit_columns, factors), strict=True)
    weights = np.prod(lengths, axis=0)
    order = np.argsort(-weights, kind="stable")
    flips = [signs(factor.T) for factor in units[1:]]
    flips.insert(0, np.prod(flips, axis=0))
    return weights[order], [(f * flip)[:, order] for f, flip in zip(units, flips, strict=True)]


def _added_shares(weights: Array, factors: list[Array]) -> Array:
    """The model's sum of squares along each term's part that is new beside the earlier terms."""
    cosines = math.prod(factor.T @ factor for factor in factors)
    root = np.linalg.cholesky(cosines + 1e-12 * np.eye(len(weights)))
    squares = (weights @ root) ** 2
    return squares / (squares.sum() or 1)
