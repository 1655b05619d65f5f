"""New samples' variants, matched to a model's: by id, and then their alleles by name."""

import os
from collections import defaultdict
from dataclasses import replace
from enum import IntEnum
from typing import Any

import numpy as np

from eckart.arrays import Array
from eckart.files.formats import holds_genotypes
from eckart.files.genotypes.cohort import ABSENT, Cohort
from eckart.files.genotypes.sites import Sites
from eckart.files.stored import rereadable
from eckart.messages import Remark, argument, listed, log
from eckart.names import Names
from eckart.sources.containers import is_paths
from eckart.sources.genotypes.block import Genotypes
from eckart.sources.genotypes.opening import read_cohort

COMPLEMENTS = {"A": "T", "C": "G", "G": "C", "T": "A"}
# What files write for an allele that no sample has.
UNSEEN = "0", "."
# Where this share of the variants is on the other strand, too many A/T and C/G ones may be too.
FLIPPED_SHARE = 0.01
# Of the variants that share one id, only so many are tried.
MOST_SHARING = 32


class Match(IntEnum):
    """How a new variant's alleles stand to the model's, from the best case to the worst."""

    SAME = 0
    SWAPPED = 1
    UNKNOWN_STRAND = 2
    OTHER_STRAND = 3
    OTHER_ALLELES = 4
    NO_SUCH_ID = 5


SAID = {
    Match.OTHER_ALLELES: "Left out {count: variant} whose alleles are not the model's: {names:3}.",
    Match.OTHER_STRAND: (
        "Left out {count: variant} whose alleles are those of the other strand: {names:3}. "
        "To use them, flip them to the model's strand."
    ),
    Match.UNKNOWN_STRAND: (
        "Left out {count: variant} with the alleles A/T or C/G, whose strand cannot be told."
    ),
    Match.NO_SUCH_ID: "Counted as missing {count: variant} that the file lacks: {names:3}.",
}


def matched(data: Any, ids: Names, sites: Sites, absent: str = "refuse") -> Any:
    """Genotypes, or a file of them, with the model's variants. Other data is left as it is.

    The calls of a variant that does not match are all missing.
    """
    is_file = isinstance(data, str | os.PathLike) or is_paths(data)
    if isinstance(data, Cohort):
        cohort = data
    elif is_file and holds_genotypes(data := rereadable(data)):
        cohort = read_cohort(data)
    elif isinstance(data, Genotypes) and data.sites not in (None, sites):
        cohort = data.values.offered or data.cohort
    else:
        return data
    wanted = np.array(ids, object)
    positions, matches = _best_matches(wanted, sites, cohort)
    _doubt_strands(matches, sites)
    used, lacking = matches <= Match.SWAPPED, wanted[matches == Match.NO_SUCH_ID].tolist()
    if len(lacking) == len(wanted):
        raise ValueError(
            f"{cohort.name} has none of the model's variants, which are matched by id: it has "
            f"{listed([*cohort.ids[:2]])}, and the model {listed(ids[:2])}"
        )
    if lacking and absent == "refuse":
        raise ValueError(
            f"{cohort.name} lacks {len(lacking):,} of the model's {len(wanted):,} variants "
            f"({listed(lacking, 3)}): give {argument('absent', 'fit')} to place its samples by "
            "the others"
        )
    remarks = tuple(
        Remark(match.name.lower().replace("_", "-"), template, count=len(names), names=names)
        for match, template in SAID.items()
        if (names := tuple(wanted[matches == match]))
    )
    if not used.any():
        raise ValueError(" ".join([f"{cohort.name} has no variant that matches.", *remarks]))
    for remark in remarks:
        log(remark, cohort.name)
    places = np.where(used, cohort.places[positions], ABSENT)
    own = replace(cohort, ids=wanted, sites=sites, places=places)
    return Genotypes.of(own, matches == Match.SWAPPED, remarks=remarks)


def _best_matches(ids: Array, sites: Sites, cohort: Cohort) -> tuple[Array, Array]:
    """For each of the model's variants, a position in the cohort and a `Match`."""
    if np.array_equal(ids, cohort.ids):
        own = theirs = np.arange(len(ids))
        matches = _matches(sites, cohort.sites)
        if (matches <= Match.SWAPPED).all():
            return theirs, matches
    # The alleles of a multi-allelic variant are often split over lines that share its id.
    places: dict[str, list[int]] = defaultdict(list)
    wanted = set(ids)
    for place, id in enumerate(cohort.ids.tolist()):
        if id in wanted and len(places[id]) < MOST_SHARING:
            places[id].append(place)
    pairs = [(j, place) for j, id in enumerate(ids.tolist()) for place in places.get(id, ())]
    own, theirs = np.array(pairs, np.intp).reshape(-1, 2).T
    found = _matches(sites[own], cohort.sites[theirs])
    distances = np.abs(sites.positions[own] - cohort.sites.positions[theirs])
    order = np.lexsort((distances, np.maximum(found, Match.SWAPPED), own))
    best = order[np.unique(own[order], return_index=True)[1]]
    positions, matches = np.zeros(len(ids), np.intp), np.full(len(ids), Match.NO_SUCH_ID)
    positions[own[best]], matches[own[best]] = theirs[best], found[best]
    return positions, matches


def _matches(own: Sites, theirs: Sites) -> Array:
    """For each pair of variants. Each distinct case is judged once."""
    (own_pairs, own_kinds), (their_pairs, their_kinds) = _allele_pairs(own), _allele_pairs(theirs)
    cases, kinds = np.unique(own_kinds * len(their_pairs) + their_kinds, return_inverse=True)
    judged = [
        _match(own_pairs[case // len(their_pairs)], their_pairs[case % len(their_pairs)])
        for case in cases.tolist()
    ]
    return np.array(judged, int)[kinds]


def _allele_pairs(sites: Sites) -> tuple[list[tuple[str, str]], Array]:
    """The distinct pairs of alleles, in capitals, and each variant's place among them."""
    names, size = [name.upper() for name in sites.allele_names], len(sites.allele_names)
    codes, kinds = np.unique(sites.alleles @ np.array([size, 1]), return_inverse=True)
    return [(names[code // size], names[code % size]) for code in codes.tolist()], kinds


def _match(own: tuple[str, ...], theirs: tuple[str, ...]) -> Match:
    def agree(alleles: tuple[str, ...]) -> bool:
        return all(a == b or b in UNSEEN for a, b in zip(alleles, theirs, strict=True))

    if agree(own):
        return Match.SAME
    if agree(own[::-1]):
        return Match.SWAPPED
    opposite = tuple(COMPLEMENTS.get(allele, "") for allele in own)
    return Match.OTHER_STRAND if agree(opposite) or agree(opposite[::-1]) else Match.OTHER_ALLELES


def _doubt_strands(matches: Array, sites: Sites) -> None:
    """A/T on the other strand looks like A/T swapped, so only the other variants can tell."""
    pairs, kinds = _allele_pairs(sites)
    is_ambiguous = np.array([COMPLEMENTS.get(a) == b for a, b in pairs])[kinds]
    flipped = np.count_nonzero(matches == Match.OTHER_STRAND)
    telling = np.count_nonzero(~is_ambiguous & (matches <= Match.OTHER_STRAND))
    if flipped and flipped >= FLIPPED_SHARE * telling:
        matches[is_ambiguous & (matches <= Match.SWAPPED)] = Match.UNKNOWN_STRAND
