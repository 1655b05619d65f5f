"""Multilinear PCA (Lu, Plataniotis and Venetsanopoulos): samples that keep their own axes."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import numpy as np

from eckart.arrays import FLOAT64, Array, precision_of, slices
from eckart.checks import warn_unconverged
from eckart.messages import counted
from eckart.numerics.signs import signs
from eckart.results.decomposition import variance_grid
from eckart.results.result import Summary
from eckart.scatter import degrees_of_freedom
from eckart.schema import record
from eckart.sources.block import PART_VALUES, scattered
from eckart.system.blas import single_threaded_blas
from eckart.system.threads import map_ranges
from eckart.variants.stacks import StackVariant, check_finite, read_stack, require_copies
from eckart.variants.tensors.products import checked_ranks, in_safe_units, multiplied, squared_norm
from eckart.variants.tensors.subspaces import best_subspaces

if TYPE_CHECKING:
    from eckart.present.plots.tensors import TensorPlots

CURE = "multilinear_pca needs every cell, so leave that sample out, or use tucker, which takes NaN"


@record
class MultilinearModel(StackVariant):
    """Principal components along each axis of samples of the shape (d1, d2, ...).

    `multilinear_pca` returns it. The scores of n samples have the shape (n, *ranks).

    Attributes:
        factors: a (size, rank) matrix with orthonormal columns for each axis of a sample.
        mean: (d1, d2, ...) the mean sample.
        deviations: (*ranks,) the standard deviation of each score.
        explained: (*ranks,) their shares of the total variance.

    Examples:
        >>> images = np.random.default_rng(0).random((50, 8, 6))
        >>> model = eckart.multilinear_pca(images, (3, 2))
        >>> [factor.shape for factor in model.factors]
        [(8, 3), (6, 2)]
    """

    kind: ClassVar[str] = "multilinear"

    factors: list[Annotated[Array, "_ _"]]
    mean: Annotated[Array, "..."]
    deviations: Annotated[Array, "..."]
    explained: Annotated[Array, "..."]
    n_rows: int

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
    def plot(self) -> "TensorPlots":
        from eckart.present.plots.tensors import TensorPlots

        order, names = self._largest(self.k)
        return TensorPlots(
            replace(self._shown, names=tuple(names), explained=self.explained.ravel()[order]),
            lambda samples: np.reshape(self.transform(samples), (-1, self.k))[:, order],
            factors=self.factors,
            prefix=self.prefix,
        )

    def _largest(self, count: int) -> tuple[Array, list[str]]:
        """The flat positions of the scores that vary most, and their names."""
        order = np.argsort(-self.explained, axis=None, kind="stable")[:count]
        return order, [self.names[i] for i in order]

    def summary(self) -> Summary:
        title = (
            f"Multilinear PCA (centred, not scaled): {self.n_rows:,} samples of "
            f"{' x '.join(map(str, self.mean.shape))}, reduced to "
            f"{' x '.join(map(str, self.ranks))}, which keeps {self.explained.sum():.2%}"
        )
        order, names = self._largest(10)
        variances, shares = self.eigenvalues.ravel()[order], self.explained.ravel()[order]
        grid = variance_grid("Largest scores", names, variances, shares)
        return Summary(title, [grid], self._closing_notes())

    def check_loaded(self) -> None:
        shape, ranks = zip(*(factor.shape for factor in self.factors), strict=True)
        if (self.mean.shape, self.deviations.shape, self.ranks) != (shape, ranks, ranks):
            raise ValueError("factors that do not match the mean or the variances")
        super().check_loaded()

    @property
    def _sample_shape(self) -> tuple[int, ...]:
        return self.mean.shape

    def _scores_of(self, samples: Array) -> Array:
        factors = dict(enumerate(self.factors, 1))
        return self._map(samples, lambda x: multiplied(x - self.mean, factors), self.ranks)

    def _samples_of(self, scores: Array) -> Array:
        factors = {axis: factor.T for axis, factor in enumerate(self.factors, 1)}
        return self._map(scores, lambda s: multiplied(s, factors) + self.mean, self.mean.shape)

    def _map(self, stack: Array, work: Callable[[Array], Array], shape: tuple[int, ...]) -> Array:
        result = np.empty((len(stack), *shape), precision_of(stack.dtype))
        step = max(PART_VALUES // 16 // self.mean.size, 1)

        def fill(share: slice) -> None:
            for part in slices(share.start, share.stop, step):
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

    Examples:
        >>> images = np.random.default_rng(0).random((50, 8, 6))
        >>> model = eckart.multilinear_pca(images, (3, 2))
        >>> model.transform(images).shape
        (50, 3, 2)
    """
    stack, columns = read_stack(samples, "samples")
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
        solver=f"orthogonal iteration, {counted(found.sweeps, 'sweep')}",
        converged=found.converged,
        columns=columns,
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
    map_ranges(lambda at: np.subtract(centred[at], offset, centred[at]), len(stack), origin.size)
    return centred, origin + offset
