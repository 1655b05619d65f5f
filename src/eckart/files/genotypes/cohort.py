"""The samples, variants and packed calls of a file."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count

import numpy as np

from eckart.arrays import Array, slices
from eckart.files.genotypes.sites import Sites
from eckart.files.genotypes.stores import StackedRows, Store, stored_rows
from eckart.labels import RowLabels
from eckart.messages import quoted
from eckart.numerics.genotype_products import run_length
from eckart.numerics.packed_calls import ALL_MISSING, code_counts, codes_of, pack, width_of
from eckart.system.threads import map_blocks

# The place of a variant that the file lacks.
ABSENT = -1


@dataclass(frozen=True, eq=False)
class Cohort:
    """n samples at p variants.

    Attributes:
        name: the file's, for messages.
        samples: (n,) their ids.
        families: (n,) the ids of their families, which a VCF lacks.
        ids: (p,) those of the variants.
        places: (p,) their rows in the `store`. All the calls are missing where it is `ABSENT`.
    """

    name: str
    samples: Array
    families: Array | None
    ids: Array
    sites: Sites
    store: Store
    places: Array

    @classmethod
    def joined(cls, name: str, files: Sequence["Cohort"]) -> "Cohort":
        """The variants of several whole files of the same samples, such as one per chromosome."""
        first, lengths = files[0], [len(file.ids) for file in files]
        for file in files[1:]:
            if not np.array_equal(file.samples, first.samples):
                raise ValueError(
                    f"{file.name} and {first.name} differ in their samples, or in the order of "
                    "those: give files that each hold other variants of the same samples"
                )
        ids, seen = np.concatenate([file.ids for file in files]), set[str]()
        for file in sorted(files, key=lambda file: -len(file.ids)):
            if seen.issuperset(own := file.ids.tolist()):
                raise ValueError(
                    f"{file.name} has only variants that the other files have too: give each "
                    "variant once, and leave out any merged or pruned copy"
                )
            seen.update(own)
        store = StackedRows([file.store for file in files], lengths, width_of(len(first.samples)))
        sites = Sites.joined([file.sites for file in files])
        return replace(
            first, name=name, ids=ids, sites=sites, store=store, places=np.arange(len(ids))
        )

    @property
    def labels(self) -> RowLabels:
        """A sample's id need be unique only within its family."""
        if self.families is None or len(set(self.samples)) == len(self.samples):
            return RowLabels.of(self.samples, "IID")
        return RowLabels(columns=(self.families, self.samples), headings=("FID", "IID"))

    def read(self, run: slice) -> Array:
        """The packed rows of some of the variants."""
        places = self.places[run]
        if (present := places != ABSENT).all():
            return self.store[places]
        rows = np.full((len(places), width_of(len(self.samples))), ALL_MISSING, np.uint8)
        if present.any():
            rows[present] = self.store[places[present]]
        return rows

    def runs(self) -> Iterator[Array]:
        """The packed rows of all the variants, a run at a time."""
        return map(self.read, slices(0, len(self.ids), run_length(len(self.samples))))

    @cached_property
    def counts(self) -> Array:
        """(p, 4) how many samples have each code."""
        n, p = len(self.samples), len(self.ids)
        runs = map_blocks(lambda run: code_counts(self.read(run), n), p, run_length(n))
        return np.concatenate(runs)

    def with_variants(self, chosen: Array) -> "Cohort":
        ids, sites, places = self.ids[chosen], self.sites[chosen], self.places[chosen]
        cohort = replace(self, ids=ids, sites=sites, places=places)
        if "counts" in vars(self):
            vars(cohort)["counts"] = self.counts[chosen]
        return cohort

    def with_samples(self, chosen: slice | Array) -> "Cohort":
        """Their calls are packed anew, in one pass."""
        n, p = len(self.samples), len(self.ids)
        positions = np.arange(n)[chosen]
        if np.array_equal(positions, np.arange(n)):
            return self
        runs = (pack(codes_of(rows, positions)) for rows in self.runs())
        return replace(
            self,
            samples=self.samples[positions],
            families=None if self.families is None else self.families[positions],
            store=stored_rows(runs, max(width_of(len(positions)), 1)),
            places=np.where(self.places == ABSENT, ABSENT, np.arange(p)),
        )


class SiteCollector:
    """Gathers the variants of a file a batch at a time, and keeps each name only once."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.ids: list[str] = []
        self._batches: list[Array] = []
        self._chromosomes: Mapping[str, int] = defaultdict(count().__next__)
        self._alleles: Mapping[str, int] = defaultdict(count().__next__)

    def add(
        self,
        *,
        chromosomes: Sequence[str],
        positions: Sequence[str],
        ids: Sequence[str],
        counted: Sequence[str],
        others: Sequence[str],
    ) -> None:
        batch = np.empty((4, len(ids)), np.int64)
        try:
            batch[0] = list(map(int, positions))
        except (ValueError, OverflowError):
            at = next(i for i, text in enumerate(positions) if not _is_position(text))
            raise ValueError(
                f"{self.name}: variant {len(self.ids) + at + 1:,} has the position "
                f"{quoted(positions[at])}, which is no whole number of bases"
            ) from None
        batch[1] = list(map(self._chromosomes.__getitem__, chromosomes))
        batch[2] = list(map(self._alleles.__getitem__, counted))
        batch[3] = list(map(self._alleles.__getitem__, others))
        self._batches.append(batch)
        if "." in ids:
            variants = zip(ids, chromosomes, positions, counted, others, strict=True)
            ids = [_made_id(*site) if id == "." else id for id, *site in variants]
        self.ids += ids

    def cohort(self, name: str, store: Store, samples: Array, families: Array | None) -> Cohort:
        if not self.ids:
            raise ValueError(f"{self.name} has no variants")
        columns = np.hstack(self._batches)
        sites = Sites(
            chromosomes=columns[1].astype(np.int32),
            positions=columns[0].copy(),
            alleles=columns[2:].T.astype(np.int32),
            chromosome_names=tuple(self._chromosomes),
            allele_names=tuple(self._alleles),
        )
        ids, places = np.array(self.ids, object), np.arange(len(self.ids))
        return Cohort(name, samples, families, ids=ids, sites=sites, store=store, places=places)


def _is_position(text: str) -> bool:
    return text.removeprefix("-").isdecimal() and len(text) < 19


def _made_id(chromosome: str, position: str, *alleles: str) -> str:
    """The same in any file of one genome build, whichever allele is written first."""
    return ":".join([chromosome.removeprefix("chr"), position, *sorted(map(str.upper, alleles))])
