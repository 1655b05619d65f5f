"""Multilinear PCA (Lu, Plataniotis and Venetsanopoulos): samples that keep their own axes."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from eckart.arrays import FLOAT64, Array, precision_of, slices
from eckart.checks import warn_unconverged
from eckart.names import Names
from eckart.numerics.signs import signs
from eckart.results.decomposition import or_one_row, solver_notes, variance_grid
from eckart.results.result import Result, Summary, check_floats
from eckart.scatter import degrees_of_freedom
from eckart.sources.block import PART_VALUES, scattered
from eckart.system.threads import map_ranges, single_threaded_blas
from eckart.variants.loaded import check_columns
from eckart.variants.stacks import (
    check_finite,
    new_stack,
    read_stack,
    require_copies,
    score_stack,
)
from eckart.variants.tensors.products import checked_ranks, in_safe_units, multiplied, squared_norm
from eckart.variants.tensors.subspaces import best_subspaces

if TYPE_CHECKING:
    from eckart.present.plots.tensors import MultilinearPlots

CURE = "multilinear_pca needs every cell, so leave that sample out, or use tucker, which takes NaN"


@dataclass(frozen=True, eq=False, repr=False)
class MultilinearModel(Result):
    """Principal components along each axis of samples of the shape (d1, d2, ...).

    Attributes:
        factors: a (size, rank) matrix with orthonormal columns for each axis of a sample.
        mean: (d1, d2, ...) the mean sample.
        deviations: (*ranks,) the standard deviation of each score.
        explained: (*ranks,) their shares of the total variance.
        columns: the names of a sample's cells, if the samples came as a table.
    """

    kind: ClassVar[str] = "multilinear"

    factors: list[Array]
    mean: Array
    deviations: Array
    explained: Array
    n_rows: int
    solver: str
    converged: bool
    columns: Names | None = None

    @property
    def ranks(self) -> tuple[int, ...]:
        return self.explained.shape

    @property
    def eigenvalues(self) -> Array:
        """(*ranks,) the variance of each score."""
        with np.errstate(over="ignore"):
            return self.deviations**2

    @cached_property
    def names(self) -> tuple[str, ...]:
        """PC1.1, PC1.2, ...: those of a sample's scores, flattened."""
        places = np.ndindex(self.ranks)
        return tuple("PC" + ".".join(str(i + 1) for i in place) for place in places)

    @property
    def plot(self) -> "MultilinearPlots":
        from eckart.present.plots.tensors import MultilinearPlots

        return MultilinearPlots(self)

    @or_one_row
    def transform(self, samples: Any) -> Any:
        """(n, *ranks) the scores of samples (n, d1, d2, ...), or those of one sample."""
        factors = dict(enumerate(self.factors, 1))
        stack = new_stack(samples, "samples", self.mean.shape, self.columns)
        scores = self._map(stack.values, lambda x: multiplied(x - self.mean, factors), self.ranks)
        return stack.answer(scores, self.names)

    @or_one_row
    def inverse_transform(self, scores: Any) -> Any:
        """The samples that have these scores, (n, *ranks), and lie in the factors' subspaces."""
        factors = {axis: factor.T for axis, factor in enumerate(self.factors, 1)}
        stack, mean = score_stack(scores, self.ranks, self.names), self.mean
        samples = self._map(stack.values, lambda s: multiplied(s, factors) + mean, mean.shape)
        return stack.answer(samples, self.columns)

    def largest(self, count: int) -> tuple[Array, list[str]]:
        """The flat positions of the scores that vary most, and their names."""
        order = np.argsort(-self.explained, axis=None, kind="stable")[:count]
        return order, [self.names[i] for i in order]

    def summary(self) -> Summary:
        title = (
            f"Multilinear PCA (centred, not scaled): {self.n_rows:,} samples of "
            f"{' x '.join(map(str, self.mean.shape))}, reduced to "
            f"{' x '.join(map(str, self.ranks))}, which keeps {self.explained.sum():.2%}"
        )
        order, names = self.largest(10)
        variances, shares = self.eigenvalues.ravel()[order], self.explained.ravel()[order]
        grid = variance_grid("Largest scores", names, variances, shares)
        return Summary(title, [grid], solver_notes(self.solver, self.converged))

    def check_loaded(self) -> None:
        shape, ranks = self.mean.shape, self.ranks
        check_floats(*zip(self.factors, zip(shape, ranks, strict=True), strict=True))
        check_floats((self.mean, shape), (self.deviations, ranks), (self.explained, ranks))
        check_columns(self.columns, shape)

    def _map(self, stack: Array, work: Callable[[Array], Array], shape: tuple[int, ...]) -> Array:
        result = np.empty((len(stack), *shape), precision_of(stack.dtype))

        def fill(share: slice) -> None:
            for part in slices(
                share.start, share.stop, max(PART_VALUES // 16 // self.mean.size, 1)
            ):
                result[part] = work(stack[part])

        with np.errstate(invalid="ignore"):
            map_ranges(fill, len(stack), self.mean.size)
        # A bad cell spoils all of its sample's results.
        if not np.isfinite(result.reshape(-1, math.prod(shape))[:, 0]).all():
            check_finite(stack, CURE)
        return result


def multilinear_pca(samples: Any, ranks: int | Sequence[int]) -> MultilinearModel:
    """The subspaces, one for each axis of a sample, that together keep the most variance.

    Args:
        samples: (n, d1, d2, ...), such as images. They are centred, and never changed.
        ranks: the components along each of a sample's axes, or one number for all of them.
    """
    given = read_stack(samples, "samples")
    stack = given.values
    if stack.ndim < 2:
        raise ValueError(f"samples need the shape (n, d1, d2, ...), and these have {stack.shape}")
    wanted = checked_ranks(ranks, stack.shape[1:])
    freedom = degrees_of_freedom(len(stack), 1)
    require_copies(stack, 1 + 2 * max(np.divide(wanted, stack.shape[1:])))
    with single_threaded_blas():
        with np.errstate(invalid="ignore", over="ignore"):
            centred, mean = _centred(stack)
        if not math.isfinite(total := squared_norm(centred)):
            check_finite(stack, CURE)
        centred, total, unit = in_safe_units(centred, total)
        found = best_subspaces(centred, dict(enumerate(wanted, 1)), total)
    if not found.converged:
        warn_unconverged("multilinear_pca", f"in {found.sweeps:,} sweeps: try a lower rank")
    squares = np.einsum("n...,n...->...", found.core, found.core)
    return MultilinearModel(
        factors=[factor * signs(factor.T) for factor in found.factors.values()],
        mean=mean,
        deviations=np.sqrt(squares / freedom) * unit,
        explained=squares / (total or 1),
        n_rows=len(stack),
        solver=f"orthogonal iteration, {found.sweeps:,} sweep{'s' * (found.sweeps > 1)}",
        converged=found.converged,
        columns=given.columns,
    )


def _centred(stack: Array) -> tuple[Array, Array]:
    """A centred float64 copy, and the mean. A rough mean goes first, so that no digits are lost."""
    first = stack[0].astype(FLOAT64)
    origin = first + (stack[scattered(len(stack), 8)] - first).mean(axis=0)
    centred = np.empty(stack.shape)
    step = max(2**15 // origin.size, 1)

    def shift(share: slice) -> Array:
        total = np.zeros(origin.size)
        for part in slices(share.start, share.stop, step):
            rows = np.subtract(stack[part], origin, out=centred[part]).reshape(-1, origin.size)
            total += np.ones(len(rows)) @ rows
        return total

    offset = np.sum(map_ranges(shift, len(stack), origin.size), axis=0) / len(stack)
    offset = offset.reshape(origin.shape)
    map_ranges(
        lambda share: np.subtract(centred[share], offset, out=centred[share]),
        len(stack),
        origin.size,
    )
    return centred, origin + offset
