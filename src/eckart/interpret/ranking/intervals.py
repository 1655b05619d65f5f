"""How far each rank moves when the weights are learned from redrawn rows."""

import numpy as np

from eckart.arrays import FLOAT32, Array
from eckart.interpret.analysis.bootstrap import (
    BATCH_VALUES,
    FEWEST_REPLICATES,
    SAMPLE_ROWS,
    Replicates,
    Resampler,
    Sample,
    affordable_replicates,
    tails,
)
from eckart.interpret.fitting import ratio
from eckart.interpret.ranking.recipes import clipped, ranks_of, signed_weights
from eckart.interpret.rotation import rotate_model
from eckart.results.model import Model
from eckart.sources.dense import Dense
from eckart.system.threads import map_blocks

CONFIDENCE = 0.95
# Up to this many rows, every replicate ranks them all anew.
MOST_RANKED_ROWS = 20_000
# A sample of a large panel has at least this many units, if the panel has.
FEWEST_UNITS = 100


class _ByUnit(Resampler):
    """A region is much the same from year to year, so its rows are not so many separate draws."""

    def __init__(self, sample: Sample, spectrum: Model, units: Array) -> None:
        super().__init__(sample, spectrum)
        self.units = units

    def shares(self, generator: np.random.Generator, size: int) -> Array:
        n_units = int(self.units.max()) + 1
        drawn = generator.multinomial(n_units, np.full(n_units, 1 / n_units), size)
        weights = drawn[:, self.units] * self.chances
        return weights / weights.sum(axis=1, keepdims=True)


def unit_sample(rows: Dense, units: Array) -> tuple[Sample, Array]:
    """All the rows or, of many, those of a seeded choice of units; and their units' numbers."""
    # A unit whose rows were all dropped gives up its number.
    units = (np.cumsum(np.bincount(units) > 0) - 1)[units]
    n_units = int(units.max()) + 1
    count = min(max(SAMPLE_ROWS * n_units // rows.n_rows, FEWEST_UNITS), n_units)
    units = np.random.default_rng(0).permutation(n_units)[units]
    return Sample(rows.take(np.flatnonzero(units < count)), count / n_units), units[units < count]


def replicate_weights(
    sample: Sample,
    spectrum: Model,
    k: int,
    recipe: str,
    *,
    unit_variance: bool,
    units: Array | None,
) -> Array:
    """(b, p) weights from redrawn rows, for columns as `spectrum` standardises them.

    With the number of each row's unit, whole units are redrawn.
    """
    count = affordable_replicates(sample, k)
    if recipe == "rotated" or sample.share < 1:
        count = min(count, FEWEST_REPLICATES)
    if not count:
        return np.empty((0, len(spectrum.mean)))

    near = None
    if recipe == "rotated":
        near = rotate_model(spectrum.truncate(k), "varimax", True, "sum").loadings

    def weigh(batch: Replicates) -> Array:
        fits = batch.eigenvalues[:, :k], batch.components
        return clipped(recipe, signed_weights(recipe, *fits, unit_variance, near)) / batch.scale

    resampler = Resampler(sample, spectrum) if units is None else _ByUnit(sample, spectrum, units)
    return np.concatenate(resampler.map(weigh, count, k, seed=0))


def rank_ends(standardised: Array, weights: Array, replicates: Array, spectrum: Model) -> Array:
    """(n, 2) the best and the worst rank of each row among the central replicates."""
    # Scores of unit variance, so that a replicate's level and spread do not count as movement.
    weights, replicates = (
        ratio(w, np.linalg.norm(w @ spectrum.loadings, axis=-1, keepdims=True))
        for w in (weights, replicates)
    )
    n_rows, count = len(standardised), len(replicates)
    low, high = np.rint(np.multiply(tails(CONFIDENCE), count - 1)).astype(int)
    if n_rows <= MOST_RANKED_ROWS:
        ranks = map_blocks(
            lambda batch: ranks_of(replicates[batch] @ standardised.T).astype(np.int32).T,
            count,
            max(BATCH_VALUES // n_rows, 1),
        )
        return np.sort(np.hstack(ranks))[:, [low, high]].astype(np.int64)

    # With so many rows, every replicate has nearly the same distribution of scores. So the bounds
    # of a row's own score become ranks by a search among the original scores.
    shifts = (replicates - weights).T.astype(FLOAT32)
    scores = standardised @ weights
    moves = map_blocks(
        lambda rows: np.sort(standardised[rows].astype(FLOAT32) @ shifts)[:, [high, low]],
        n_rows,
        BATCH_VALUES // count,
    )
    order = np.argsort(-scores)
    ends = np.empty((n_rows, 2), np.int64)
    reached = (scores[:, None] + np.concatenate(moves))[order]
    places = np.searchsorted(-scores[order], -reached)
    # A row that falls does not count itself among those above it.
    ends[order] = places + (places <= np.arange(n_rows)[:, None])
    return ends
