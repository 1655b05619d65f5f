"""How far the components would move if the rows were drawn again."""

from collections.abc import Callable
from itertools import chain
from typing import NamedTuple, TypeVar

import numpy as np

from eckart.arrays import Array, slices
from eckart.interpret.analysis.mixed import divisors
from eckart.interpret.coding import Coding
from eckart.interpret.fitting import ratio
from eckart.results.model import Model
from eckart.sources.dense import Dense
from eckart.system.threads import map_blocks

T = TypeVar("T")

SAMPLE_ROWS = 10_000
FEWEST_REPLICATES, MOST_REPLICATES = 200, 1000
# Operations that the replicates may take together: by choice, and at the very most.
USUAL_WORK, MOST_WORK = 2e10, 2e12
MOST_LOADINGS = 5e7
BATCH_VALUES = 2**18
# Draws come in groups of a fixed size, so they depend on neither the columns nor the threads.
REPLICATES_OF_A_SEED = 100


class Sample(NamedTuple):
    """A copy of the fitted rows, or of a seeded sample that stands for them all.

    Attributes:
        share: the part of the total weight that it holds.
    """

    rows: Dense
    share: float

    @classmethod
    def of(cls, rows: Dense) -> "Sample":
        size = max(SAMPLE_ROWS, 4 * rows.n_columns)
        if rows.n_rows <= size:
            return cls(Dense(rows.values.copy(), rows.weights, rows.columns), 1.0)
        chances = None if rows.weights is None else rows.weights / rows.weight
        chosen = np.random.default_rng(0).choice(rows.n_rows, size, chances is not None, chances)
        share = size / max(rows.weight, rows.n_rows)
        return cls(Dense(rows.values[np.sort(chosen)], columns=rows.columns), share)


class Replicates(NamedTuple):
    """A batch of b fits to redrawn rows.

    Attributes:
        eigenvalues: (b, r) all of them, descending.
        components: (b, k, p) the leading unit vectors, with any signs.
        scale: (b, p) what each column was divided by, relative to the model's own scale.
    """

    eigenvalues: Array
    components: Array
    scale: Array


class Intervals(NamedTuple):
    """Bootstrap intervals. The last axis holds the lower and the upper end.

    Attributes:
        eigenvalues: (r, 2) for all the components, kept or not.
        loadings: (p, k, 2) for the kept ones.
    """

    eigenvalues: Array
    loadings: Array
    confidence: float
    replicates: int


def affordable_replicates(sample: Sample, k: int) -> int:
    """How many replicates to draw unasked; 0 where even the fewest would take minutes."""
    small, large = sorted(sample.rows.values.shape)
    work, loadings = 2.0 * large * small**2 + 30.0 * small**3, k * sample.rows.n_columns
    if work * FEWEST_REPLICATES > MOST_WORK or loadings * FEWEST_REPLICATES > MOST_LOADINGS:
        return 0
    count = min(USUAL_WORK / work, MOST_LOADINGS / loadings)
    return int(np.clip(count, FEWEST_REPLICATES, MOST_REPLICATES))


class Resampler:
    """Fits to rows drawn with replacement from a sample, as `spectrum` was fitted to the data."""

    def __init__(self, sample: Sample, spectrum: Model, coding: Coding | None = None) -> None:
        self.spectrum, self.coding, self.share = spectrum, coding, sample.share
        rows = sample.rows
        self.filled = rows.incomplete().any()
        self.rows = spectrum.projection.standardised(rows)
        weights = np.ones(rows.n_rows) if rows.weights is None else rows.weights
        self.chances = weights / weights.sum()
        # Weights are counts, but ones that were scaled down still stand for their rows.
        self.draws = max(round(min(rows.weight, 1e15)), rows.n_rows)
        self.dof_ratio = 1 - spectrum.ddof / spectrum.weight

    def map(self, work: Callable[[Replicates], T], count: int, k: int, seed: int) -> list[T]:
        """`work` on each batch of `count` replicates in all."""
        fit = self._fit_wide if self.rows.shape[0] < self.rows.shape[1] else self._tall_fitter()
        step = max(BATCH_VALUES // self.rows.size, 1)

        def run(group: slice) -> list[T]:
            generator = np.random.default_rng([seed, group.start])
            shares = self.shares(generator, group.stop - group.start)
            return [work(fit(shares[batch], k)) for batch in slices(0, len(shares), step)]

        return list(chain.from_iterable(map_blocks(run, count, REPLICATES_OF_A_SEED)))

    def shares(self, generator: np.random.Generator, size: int) -> Array:
        """(size, n) each row's share of the draws, in each of so many replicates."""
        return generator.multinomial(self.draws, self.chances, size) / self.draws

    def _centred(self, shares: Array) -> tuple[Array, Array]:
        """Each replicate's mean, and rows whose products are its covariance matrix."""
        means = shares @ self.rows
        centred = self.rows - means[:, None]
        centred *= np.sqrt(shares / self.dof_ratio)[:, :, None]
        return means, centred

    def _tall_fitter(self) -> Callable[[Array, int], Replicates]:
        own_mean, own = self._centred(self.chances[None])
        own, whole = own.mT @ own, self.spectrum.loadings @ self.spectrum.loadings.T
        shrink = self.share**0.5

        def fit(shares: Array, k: int) -> Replicates:
            means, centred = self._centred(shares)
            covariances = centred.mT @ centred
            if shrink < 1 or self.filled:
                # Replicates of a sample vary more than those of all the rows would, by the root of
                # the ratio of their sizes. Shrink that, and centre it on the whole covariance.
                means, covariances = (
                    shrink * (means - own_mean),
                    whole + shrink * (covariances - own),
                )
            scale = self._scale(means, covariances.diagonal(axis1=1, axis2=2))
            values, vectors = np.linalg.eigh(covariances / scale[:, None] / scale[:, :, None])
            return Replicates(np.maximum(values[:, ::-1], 0), vectors.mT[:, ::-1][:, :k], scale)

        return fit

    def _fit_wide(self, shares: Array, k: int) -> Replicates:
        means, centred = self._centred(shares)
        scale = self._scale(means, np.einsum("bij,bij->bj", centred, centred))
        centred /= scale[:, None]
        values, vectors = np.linalg.eigh(centred @ centred.mT)
        components = vectors.mT[:, ::-1][:, :k] @ centred
        components = ratio(components, np.linalg.norm(components, axis=2, keepdims=True))
        return Replicates(np.maximum(values[:, ::-1], 0), components, scale)

    def _scale(self, means: Array, variances: Array) -> Array:
        spectrum = self.spectrum
        if not spectrum.scaled or spectrum.scaled_by == "given":
            return np.ones_like(variances)
        # A column can be constant in a replicate, and rounding must not be blown up there.
        std = np.sqrt(np.where(variances > 1e-20, variances, 0))
        if spectrum.scaled_by == "pareto":
            return np.where(std > 0, np.sqrt(std / spectrum.scale), 1.0)
        if self.coding is None:
            return np.where(std > 0, std, 1.0)
        raw = spectrum.mean + means * spectrum.scale, std * spectrum.scale
        return np.where(std > 0, divisors(self.coding, *raw, self.dof_ratio) / spectrum.scale, 1)


def intervals(resampler: Resampler, k: int, count: int, confidence: float, seed: int) -> Intervals:
    spectrum = resampler.spectrum
    components, size = spectrum.components[:k], len(spectrum.components)

    def measure(batch: Replicates) -> tuple[Array, Array]:
        places, flips = matches(components @ batch.components.mT)
        vectors = np.take_along_axis(batch.components, places[:, :, None], axis=1)
        deviations = np.sqrt(np.take_along_axis(batch.eigenvalues, places, axis=1))
        return batch.eigenvalues[:, :size], vectors * (flips * deviations)[:, :, None]

    # A kept component can change places with one of the next that were not kept.
    batches = resampler.map(measure, count, min(k + 3, size), seed)
    eigenvalues, loadings = (np.concatenate(part) for part in zip(*batches, strict=True))
    return Intervals(
        _eigenvalue_intervals(spectrum.deviations, eigenvalues, confidence),
        around(spectrum.loadings[:, :k], np.quantile(loadings, tails(confidence), axis=0).T),
        confidence,
        count,
    )


def matches(overlaps: Array) -> tuple[Array, Array]:
    """For each component in turn, the closest one that a replicate has left, and its sign."""
    batch = np.arange(len(overlaps))
    closeness, places = np.abs(overlaps), np.empty(overlaps.shape[:2], np.intp)
    for j in range(overlaps.shape[1]):
        places[:, j] = closeness[:, j].argmax(axis=1)
        closeness[batch, :, places[:, j]] = -1
    return places, np.copysign(1, np.take_along_axis(overlaps, places[:, :, None], axis=2)[:, :, 0])


def tails(confidence: float) -> tuple[float, float]:
    return (1 - confidence) / 2, (1 + confidence) / 2


def around(estimates: Array, ends: Array) -> Array:
    """Intervals, widened where need be to contain their estimates."""
    return np.stack([np.minimum(ends[..., 0], estimates), np.maximum(ends[..., 1], estimates)], -1)


def _eigenvalue_intervals(deviations: Array, replicates: Array, confidence: float) -> Array:
    """Symmetric about the roots (Hall).

    A sample spreads the eigenvalues apart, and redrawing it spreads them again, so percentiles
    would carry that bias twice.
    """
    margins = np.quantile(abs(np.sqrt(replicates) - deviations), confidence, axis=0)
    return (
        np.maximum(deviations[:, None] + np.outer(np.where(deviations > 0, margins, 0), [-1, 1]), 0)
        ** 2
    )
