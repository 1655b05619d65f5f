"""Whether a component of genotypes comes from one region or a few samples, and not from ancestry.

Ancestry moves the frequencies of variants all along the genome, in many samples.
"""

from typing import NamedTuple

import numpy as np

from eckart.arrays import Array
from eckart.files.genotypes.cohort import Cohort
from eckart.files.genotypes.sites import Sites
from eckart.numerics.packed_calls import COPIES, codes_of

# A region counts if its share of a component's squared loadings exceeds this many times its share
# of the variants, by this much more. By chance a few variants together hold as much as so many do.
ENRICHMENT, REGION_SHARE, CHANCE_VARIANTS = 3.0, 0.1, 30
# A component is a few samples' if relatives hold this share of its squared scores, or if up to one
# in fifty of the samples hold that share.
RELATIVES_SHARE, FEW_SHARE, FEW_IN = 0.3, 0.5, 50
MOST_SUSPECTS, MOST_FEW = 30, 10
# The kinship above which KING calls two samples relatives of the second degree, or closer.
CLOSE_KINSHIP = 2**-3.5
# So many variants settle a kinship to about 0.01.
KINSHIP_VARIANTS = 20_000


class Region(NamedTuple):
    """A stretch of one chromosome, its variants' positions, and their share of a component."""

    chromosome: str
    start: int
    end: int
    variants: Array
    share: float


class FewSamples(NamedTuple):
    """Their positions, the farthest out first, and their share of a component's squared scores.

    Attributes:
        kinship: the closest among them, if they are relatives: 0.25 for siblings, 0.5 for twins.
    """

    samples: Array
    share: float
    kinship: float | None


def genome_order(sites: Sites) -> Array:
    return np.lexsort((sites.positions, sites.chromosomes))


def region_behind(component: Array, sites: Sites, order: Array) -> Region | None:
    """The stretch that carries a unit vector, if one does. `order` is the `genome_order`."""
    p, squares = len(order), np.square(component[order], dtype=float)
    ends = np.flatnonzero(np.diff(sites.chromosomes[order])) + 1
    best, found = REGION_SHARE + CHANCE_VARIANTS / p, None
    for first, own in zip([0, *ends], np.split(squares, ends), strict=True):
        # The run with the largest sum ends where the running sum is farthest above its least.
        running = np.concatenate([[0], np.cumsum(own - ENRICHMENT / p)])
        gains = running - np.minimum.accumulate(running)
        stop = int(gains.argmax())
        if gains[stop] > best:
            best, found = gains[stop], slice(first + running[:stop].argmin(), first + stop)
    if found is None:
        return None
    variants = order[found]
    chromosome = sites.chromosome_names[sites.chromosomes[variants[0]]]
    start, end = sites.positions[variants[[0, -1]]].tolist()
    return Region(chromosome, start, end, variants, share=float(squares[found].sum()))


def samples_behind(scores: Array, cohort: Cohort) -> FewSamples | None:
    """The few samples that carry a component with these (n,) scores, if any do."""
    n, squares = len(scores), np.square(scores, dtype=float)
    shares = squares / (squares.sum() or 1)
    order = np.argsort(-shares)[: min(MOST_SUSPECTS, max(n // 5, 2))]
    # Whoever lies within two deviations is no suspect.
    suspects = order[shares[order] > max(4 / n, shares.max() / 10)]
    if len(suspects) > 1 and shares[suspects].sum() >= RELATIVES_SHARE:
        closest = _kinships(cohort, suspects).max(axis=1)
        # With few variants, chance alone gives such a kinship.
        related = suspects[closest > max(CLOSE_KINSHIP, 3 / len(cohort.ids) ** 0.5)]
        if (share := shares[related].sum()) >= RELATIVES_SHARE:
            return FewSamples(related, float(share), float(closest.max()))
    if shares[order[: min(-(-n // FEW_IN), MOST_FEW)]].sum() >= FEW_SHARE and suspects.size:
        return FewSamples(suspects, float(shares[suspects].sum()), None)
    return None


def _kinships(cohort: Cohort, samples: Array) -> Array:
    """KING's robust estimate, which shared ancestry does not raise (Manichaikul et al., 2010)."""
    p = len(cohort.ids)
    thinned = cohort.with_variants(np.arange(0, p, p // KINSHIP_VARIANTS + 1))
    calls = COPIES[np.concatenate([codes_of(rows, samples) for rows in thinned.runs()])]
    none, one, two = ((calls == copies).astype(float) for copies in range(3))
    mixed = one.T @ (none + one + two)
    kinships = (one.T @ one - 2 * (none.T @ two + two.T @ none)) / np.maximum(mixed + mixed.T, 1)
    np.fill_diagonal(kinships, 0)
    return kinships
