"""The search for the sum of outer products that fits a tensor best, from several starts."""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from eckart.arrays import Array
from eckart.numerics.anderson import Descent, Sweep
from eckart.variants.tensors.imputing import imputed_subspaces
from eckart.variants.tensors.multiway import Observed
from eckart.variants.tensors.parafac_terms import (
    is_degenerate,
    sweep_complete,
    sweep_observed,
    to_tensor,
    unit_columns,
)
from eckart.variants.tensors.products import squared_norm
from eckart.variants.tensors.subspaces import truncated

# The gain in a sweep, as a share of the loss, that ends a first guess, a trial, and the fit.
ROUGH_TOL = 1e-2
TRIAL_TOL = 1e-4
TOL = 1e-9
# A degenerate fit has no minimum to reach, so it ends at this.
DEGENERATE_TOL = 1e-6
# A gain under this share of the total is rounding.
ROUNDING = 1e-29
TRIAL_SWEEPS = 200
MOST_SWEEPS = 3000
MOST_STARTS = 8
# The core that stands in for the tensor keeps this many directions more than the rank.
SPARE = 2
# No other start is tried once the core's loss is under this many times what noise would leave on
# average. The spare directions are noise's largest, and those hold at most twice the average.
NOISE_MARGIN = 2.0


class Trial(NamedTuple):
    """A rough fit from one start, and whether what it leaves looks like noise alone."""

    found: Descent
    only_noise: bool


def best_fit(data: Observed, rank: int) -> tuple[Descent, int]:
    """The factors that fit the observed cells best, and the number of starts that were tried."""
    found, starts = (_on_observed if data.holes.size else _on_complete)(data, rank)
    if not is_degenerate(found.until(DEGENERATE_TOL, MOST_SWEEPS).state):
        found.until(TOL, MOST_SWEEPS)
    return found, starts


def _on_complete(data: Observed, rank: int) -> tuple[Descent, int]:
    small = Compressed(data.values, rank)
    best, starts = _best_of(map(small.trial, small.starts()))
    sweep = partial(sweep_complete, data.values, data.total)
    start = small.expanded(best.until(TOL, MOST_SWEEPS))
    return Descent(sweep, start, ROUNDING * data.total), starts


def _on_observed(data: Observed, rank: int) -> tuple[Descent, int]:
    seen = np.ones(data.values.shape)
    seen.reshape(-1)[data.holes] = 0
    sweep = partial(sweep_observed, data.values, seen, data.total)
    if seen.ndim == 2:
        # A matrix's weak term could fit one missing cell alone. Tucker's stages forestall that.
        bases, core = imputed_subspaces(data, {0: rank, 1: rank})[0][:2]
        return Descent(sweep, [bases[0], bases[1] @ core.T], ROUNDING * data.total), 1
    small = Compressed(data.roughly_filled(), rank)
    return _best_of(_observed_trial(data, sweep, small, start) for start in small.starts())


def _best_of(trials: Iterable[Trial]) -> tuple[Descent, int]:
    """Take trials until one leaves only noise, or two agree."""
    ranked: list[Descent] = []
    for found, only_noise in trials:
        ranked = sorted([*ranked, found], key=lambda descent: descent.loss)
        if only_noise or (len(ranked) > 1 and ranked[1].loss <= ranked[0].loss * (1 + 1e-3)):
            break
    return ranked[0], len(ranked)


def _observed_trial(data: Observed, sweep: Sweep, small: "Compressed", start: list[Array]) -> Trial:
    """Roughly filled cells hide weak terms, so start anew from better filled ones while it pays."""
    best = None
    while True:
        rough = small.expanded(small.fitted(start, ROUGH_TOL))
        found = Descent(sweep, rough, ROUNDING * data.total).until(TRIAL_TOL, TRIAL_SWEEPS)
        if best is not None and not found.loss < 0.99 * best.loss:
            return Trial(best, False)
        best = found
        small = Compressed(data.filled(to_tensor(best.state).take(data.holes)), small.rank)
        if small.is_noise(best.loss - small.outside):
            return Trial(best, True)
        start = next(small.starts())


class Compressed:
    """A Tucker core that stands in for a tensor, and the sum of squares `outside` it."""

    def __init__(self, tensor: Array, rank: int) -> None:
        ranks = {axis: min(size, rank + SPARE) for axis, size in enumerate(tensor.shape)}
        self.bases, self.core = truncated(tensor, ranks)[:2]
        self.shape, self.rank, self.inside = tensor.shape, rank, squared_norm(self.core)
        self.outside = max(squared_norm(tensor) - self.inside, 0.0)

    def starts(self) -> Iterator[list[Array]]:
        if sorted(self.core.shape)[-2] >= self.rank:
            with suppress(np.linalg.LinAlgError):
                yield _algebraic_start(self.core, self.rank)
        random = np.random.default_rng(0)
        for _ in range(MOST_STARTS):
            yield [unit_columns(random.standard_normal((n, self.rank)))[0] for n in self.core.shape]

    def fitted(self, start: list[Array], tol: float) -> Descent:
        sweep = partial(sweep_complete, self.core, self.inside)
        floor = ROUNDING * self.inside + TOL * self.outside
        return Descent(sweep, start, floor).until(tol, TRIAL_SWEEPS)

    def trial(self, start: list[Array]) -> Trial:
        found = self.fitted(start, TRIAL_TOL)
        return Trial(found, self.is_noise(found.loss))

    def expanded(self, found: Descent) -> list[Array]:
        return [self.bases[axis] @ factor for axis, factor in enumerate(found.state)]

    def is_noise(self, loss: float) -> bool:
        """Whether a loss in the core is like that outside it, for each degree of freedom."""
        core, sizes = self.core.shape, list(zip(self.shape, self.core.shape, strict=True))
        within = math.prod(core) - self.rank * (sum(core) - len(core) + 1)
        without = math.prod(self.shape) - math.prod(core) - sum(r * (n - r) for n, r in sizes)
        # Each spare direction has turned to where it gathers the most noise.
        spare = sum(max(r - self.rank, 0) * (n - r) for n, r in sizes)
        expected = self.outside * (within + spare) / without if 0 < within < without else 0.0
        return loss <= NOISE_MARGIN * expected + 1e-14 * self.inside


def _algebraic_start(core: Array, rank: int) -> list[Array]:
    """Exact for a tensor of this rank: its slices all have the form A diag(c) Bᵀ, so one slice
    over another has the columns of A as eigenvectors (Sanchez and Kowalski).
    """
    axes = sorted(range(core.ndim), key=lambda axis: -core.shape[axis])
    cube = core.transpose(axes)[:rank, :rank]
    cells = cube.reshape(rank * rank, -1)
    mixtures = np.linalg.svd(cells, full_matrices=False)[0]
    first, second = mixtures.T[[0, min(1, mixtures.shape[1] - 1)]].reshape(2, rank, rank)
    values, vectors = np.linalg.eig(np.linalg.solve(first.T, second.T).T)
    # Noise can turn two real vectors into a complex pair, whose parts span the same plane.
    leading = np.where(values.imag < 0, vectors.imag, vectors.real)
    rests = np.linalg.solve(leading, cube.reshape(rank, -1)).reshape(cube.shape)
    found = [leading]
    for axis in range(1, core.ndim):
        lines = np.moveaxis(rests, axis, 1).reshape(rank, cube.shape[axis], -1)
        found.append(np.linalg.eigh(lines @ lines.mT)[1][..., -1].T)
    factors = [np.zeros((size, rank)) for size in core.shape]
    for axis, factor in zip(axes, found, strict=True):
        factors[axis][: len(factor)] = factor
    return factors
