"""Where variants lie, and what their alleles are called."""

from dataclasses import replace
from typing import Annotated, ClassVar, Self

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
