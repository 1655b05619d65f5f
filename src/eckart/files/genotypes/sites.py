"""Where variants lie, and what their alleles are called."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, ClassVar, Self

import numpy as np

from eckart.arrays import Array
from eckart.schema import Saved, integers, record


@record
class Sites(Saved):
    """p variants. The few distinct names are held once, and the arrays hold their places.

    Attributes:
        chromosomes: (p,) places in `chromosome_names`.
        positions: (p,) along the chromosome, in bases.
        alleles: (p, 2) places in `allele_names`: the allele that is counted, then the other.
    """

    kind: ClassVar[str] = "sites"

    chromosomes: Annotated[Array, "p", integers]
    positions: Annotated[Array, "p", integers]
    alleles: Annotated[Array, "p 2", integers]
    chromosome_names: tuple[str, ...]
    allele_names: tuple[str, ...]

    @classmethod
    def joined(cls, parts: Sequence["Sites"]) -> Self:
        chromosomes, chromosome_names = _merged(
            [(s.chromosomes, s.chromosome_names) for s in parts]
        )
        alleles, allele_names = _merged([(s.alleles, s.allele_names) for s in parts])
        return cls(
            chromosomes=chromosomes,
            positions=np.concatenate([sites.positions for sites in parts]),
            alleles=alleles,
            chromosome_names=chromosome_names,
            allele_names=allele_names,
        )

    def __getitem__(self, chosen: Array) -> Self:
        return replace(
            self,
            chromosomes=self.chromosomes[chosen],
            positions=self.positions[chosen],
            alleles=self.alleles[chosen],
        )

    def check_loaded(self) -> None:
        named = (self.chromosomes, self.chromosome_names), (self.alleles, self.allele_names)
        if any(((places < 0) | (places >= len(names))).any() for places, names in named):
            raise ValueError("a chromosome or an allele has no name")


def _merged(parts: Sequence[tuple[Array, tuple[str, ...]]]) -> tuple[Array, tuple[str, ...]]:
    """Places among each part's own names, as places among the names of all the parts."""
    known: dict[str, int] = {}
    places = [
        np.array([known.setdefault(name, len(known)) for name in names], np.int32)[own]
        for own, names in parts
    ]
    return np.concatenate(places), tuple(known)
