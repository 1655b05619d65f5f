"""A component's loadings along the genome."""

import numpy as np

from eckart.arrays import Array
from eckart.files.genotypes.sites import Sites
from eckart.schema import record

# About one for each pixel of a page's width.
MOST_BINS = 900
# A chromosome with less of the variants has no room for its name.
NAMED_SHARE = 0.012


@record
class GenomeView:
    """The variants in the genome's order, in bins. Places along the axis count variants.

    Attributes:
        edges: (m + 1,) of the bins. None holds two chromosomes, unless those are very many.
        heights: (m,) the largest size of a loading in each.
        is_odd: (m,) whether it lies on every other chromosome.
        is_marked: (m,) whether it lies in a region to point out.
        ticks, names: the middle and the name of each chromosome that has room.
    """

    edges: Array
    heights: Array
    is_odd: Array
    is_marked: Array
    ticks: Array
    names: list[str]
    title: str


def genome_view(
    loadings: Array, sites: Sites, order: Array, title: str, marked: Array | None = None
) -> GenomeView:
    """`order` puts the variants in the genome's, and `marked` are the positions of some of them."""
    p, chromosomes = len(order), sites.chromosomes[order]
    bounds = np.concatenate([[0], np.flatnonzero(np.diff(chromosomes)) + 1, [p]])
    edges = np.linspace(0, p, MOST_BINS + 1).astype(int)
    edges = np.union1d(edges, bounds if len(bounds) < MOST_BINS else bounds[:1])
    is_marked = np.zeros(p, bool)
    if marked is not None:
        is_marked[marked] = True
    named = np.flatnonzero(np.diff(bounds) >= NAMED_SHARE * p)
    return GenomeView(
        edges=edges,
        heights=np.maximum.reduceat(np.abs(loadings[order]), edges[:-1]),
        is_odd=np.searchsorted(bounds, edges[:-1], "right") % 2 == 1,
        is_marked=np.logical_or.reduceat(is_marked[order], edges[:-1]),
        ticks=(bounds[named] + bounds[named + 1]) / 2,
        names=[sites.chromosome_names[i].removeprefix("chr") for i in chromosomes[bounds[named]]],
        title=title,
    )
