"""What a model of genotypes does otherwise: it matches alleles, and it expects missing calls.

A sample that lacks no more calls than the fitted ones did is scored as they were, with the mean
for each. That would draw any other to the centre, so it is fitted to its calls by least squares.
"""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np

from eckart.arrays import FLOAT64, Array
from eckart.files.genotypes.sites import Sites
from eckart.messages import Remark, log
from eckart.results.projection import Inputs, Projection
from eckart.sources.dense import Dense
from eckart.sources.genotypes.block import Genotypes
from eckart.sources.genotypes.matching import matched
from eckart.sources.source import Source
from eckart.system.blas import single_threaded_blas

# A sample that lacks this share of the calls more than the median one does is not a usual one.
UNUSUAL_GAPS = 0.1


class VariantInputs(Inputs):
    """Variants by their ids, and the alleles that are counted."""

    sites: Sites

    def matched(self, data: Any, absent: str = "refuse") -> Any:
        return matched(data, self.names, self.sites, absent)

    def open(self, data: Any, meta: Any = None) -> Source:
        return super().open(self.matched(data))

    def in_memory(self, data: Any, missing: str) -> Dense:
        return super().in_memory(self.matched(data), missing)


def usual_gaps(fitted: Genotypes) -> tuple[int, tuple[Remark, ...]]:
    """The most calls that a usual sample lacks, and a remark on any samples that lack more."""
    gaps = fitted.gaps
    most = int(min(gaps.max(), np.median(gaps) + UNUSUAL_GAPS * fitted.n_columns))
    names = tuple(fitted.cohort.samples[gaps > most])
    template = (
        "Far more calls are missing in {count: sample} than in the rest: {names:3}. The fit draws "
        "such a sample to the centre, as PLINK does, and transform places it by least squares."
    )
    remarks = [Remark("sparse-samples", template, count=len(names), names=names)] if names else []
    return most, tuple(remarks)


def placed_scores(projection: Projection, block: Any, usual: int) -> Array:
    """(n, k) the scores of packed genotypes. NaN for a sample with too few calls to be placed."""
    scores = projection.scores(block.filled(projection.mean))
    if not (unusual := np.flatnonzero(block.gaps > usual)).size:
        return scores
    present, masks = block.gap_masks(unusual)
    whitening = 1.0 if projection.deviations is None else projection.deviations
    placed = _least_squares(projection.components[:, present], scores[unusual] * whitening, masks)
    scores[unusual] = placed / np.where(whitening, whitening, np.inf)
    if names := tuple(block.cohort.samples[np.isnan(scores[:, 0])]):
        template = "No scores for {count: sample} with fewer calls than components: {names:3}."
        log(Remark("too-few-calls", template, count=len(names), names=names), block.cohort.name)
    return scores


def completed(components: Array, usual: int, rows: Array) -> Array:
    """Standardised rows, with such numbers for NaN that they get the same scores as packed ones."""
    lacks = np.isnan(rows)
    rows = np.where(lacks, 0.0, rows)
    unusual = np.flatnonzero(lacks.sum(axis=1) > usual)
    placed = _least_squares(components, rows[unusual] @ components.T, lacks[unusual])
    rows[unusual] = np.where(lacks[unusual], placed @ components, rows[unusual])
    return rows


def _least_squares(components: Array, sums: Array, masks: Iterable[Array]) -> Array:
    """The scores that best fit each row's observed cells, from their products with the components.

    Args:
        masks: for each row, whether it lacks each cell.
    """
    axes = np.ascontiguousarray(components.T, FLOAT64)
    (p, k), placed = axes.shape, np.full(sums.shape, np.nan)
    with single_threaded_blas():
        whole = axes.T @ axes
        for row, lacks in enumerate(masks):
            observed = p - np.count_nonzero(lacks)
            mostly_there = 2 * observed > p
            fewer = axes.compress(lacks if mostly_there else ~lacks, axis=0)
            overlaps = whole - fewer.T @ fewer if mostly_there else fewer.T @ fewer
            if observed >= k:
                with suppress(np.linalg.LinAlgError):
                    placed[row] = np.linalg.solve(overlaps, sums[row])
    return placed
