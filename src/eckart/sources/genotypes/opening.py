"""From a file of genotypes to the samples and variants that are used."""

import os
from collections.abc import Iterable, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from eckart.arrays import Array
from eckart.files.atomic import PathLike
from eckart.files.formats import BED, VCF, format_of
from eckart.files.genotypes.cohort import Cohort
from eckart.files.genotypes.plink import read_bed
from eckart.files.genotypes.vcf import read_vcf
from eckart.files.options import ReadOptions
from eckart.files.stored import Stored, rereadable
from eckart.labels import aligned
from eckart.messages import Remark, argument, counted, listed, log, quoted
from eckart.names import Names, listed_names
from eckart.numerics.packed_calls import MISSING
from eckart.sources.containers import is_paths
from eckart.sources.file_progress import Progress
from eckart.sources.genotypes.block import Genotypes
from eckart.sources.genotypes.chromosomes import are_autosomes

COMPANIONS = ".bim", ".fam", ".log", ".tbi", ".csi"
LEFT_OUT = {
    "not-autosomal": "Left out {count: variant} that no autosome holds, on {names}.",
    "not-autosomal-by-number": (
        "Left out {count: variant} on {names}, taken for PLINK's numbers of the human sex "
        "chromosomes and mitochondria. For another species, give {@autosomes}."
    ),
    "multi-allelic": "Left out {count: variant} with more than two alleles.",
    "constant-variants": "Left out {count: variant} whose calls are constant, or all missing.",
    "rare-variants": "Left out {count: variant} with a minor allele frequency under {maf:g}.",
}


def genotypes(
    path: PathLike,
    *,
    maf: float = 0.0,
    samples: Any = None,
    variants: Any = None,
    autosomes: int | None = None,
) -> Genotypes:
    r"""A choice of the genotypes in a file, to pass to `pca` or to a model's `transform`.

    Variants that are multi-allelic, constant or not on an autosome take no part in a fit.

    Args:
        path: of a PLINK .bed file, with its .bim and .fam beside it; or of a VCF, packed or not.
            A pattern or a list names several files of the same samples, such as `chr*.bed`.
        maf: the least frequency of the rarer allele among the chosen samples.
        samples: their ids, positions or a mask; or a file with an id on each line, after its
            family's if need be. They keep the order that they have in `path`.
        variants: the same for the variants.
        autosomes: how many the species has, where the chromosomes' names do not tell.

    Examples:
        >>> lines = [
        ...     "#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT Ann Bo Cy Di",
        ...     "1 100 rs1 A G . . . GT 0/0 0/1 1/1 1/1",
        ...     "1 200 rs2 C T . . . GT 0/1 0/0 1/1 0/1",
        ...     "2 100 rs3 G A . . . GT 0/0 0/0 0/0 0/1",
        ... ]
        >>> with open("cohort.vcf", "w") as file:
        ...     file.writelines("\t".join(line.split()) + "\n" for line in lines)
        >>> eckart.pca(eckart.genotypes("cohort.vcf", maf=0.2), 1).columns
        ('rs1', 'rs2')
    """
    if not is_paths(path) and not os.path.exists(path) and os.path.isfile(f"{path}.bed"):
        path = f"{path}.bed"
    if isinstance(maf, bool) or not (isinstance(maf, Real) and 0 <= float(maf) <= 0.5):
        raise ValueError(f"{argument('maf')} must be a frequency from 0 to 0.5, not {maf!r}")
    if autosomes is not None and not (isinstance(autosomes, Integral) and autosomes >= 1):
        raise ValueError(f"{argument('autosomes')} must be a count from 1, not {autosomes!r}")
    offered = read_cohort(path, samples=samples, variants=variants)
    kept, remarks = _usable(offered, maf, autosomes)
    return Genotypes.of(offered.with_variants(kept), offered=offered, remarks=remarks)


def open_genotypes(
    stored: Stored, options: ReadOptions, wanted: Names | None, **choices: Any
) -> Genotypes:
    """The opener of the formats. A model of genotypes goes through `matching` instead."""
    if wanted is not None:
        raise ValueError(
            f"{stored} holds genotypes, and only a model that pca fitted to such a file knows "
            "which alleles to count: fit one, or pass the table that eckart.read_table makes of it"
        )
    source = genotypes(stored, **choices)
    if not source.n_columns:
        raise no_variants(source)
    check_kept(source, options)
    for remark in source.remarks:
        log(remark, stored.name)
    return source


def check_kept(source: Genotypes, options: ReadOptions) -> None:
    """Refuse to copy a column to the output that the file does not have."""
    offered = {*source.others, *source.cohort.labels.headings}
    if unknown := [name for name in listed_names(options.keep, offered) if name not in offered]:
        raise ValueError(
            f"{source.cohort.name} has no column {quoted(unknown[0])} to keep: "
            f"give a sample sheet that has it, with {argument('meta')}"
        )


def no_variants(source: Genotypes) -> ValueError:
    return ValueError(" ".join([f"{source.cohort.name} has no variant to use.", *source.remarks]))


def read_cohort(path: PathLike, *, samples: Any = None, variants: Any = None) -> Cohort:
    """The chosen samples and variants, of any kind."""
    stored = rereadable(path)
    # A pattern such as chr* matches each file's lists and indexes too.
    parts = [part for part in stored.parts if not part.name.lower().endswith(COMPANIONS)]
    files = [_read_file(part, len(parts)) for part in parts or stored.parts]
    cohort = files[0] if len(files) == 1 else Cohort.joined(stored.name, files)
    if variants is not None:
        chosen, unknown = _positions(variants, cohort.ids, None, "variants")
        if unknown and chosen.size:
            # One list of variants serves many files, and PLINK too takes what it finds of it.
            template = "{count:,} of the chosen variants are not in the file: {names:3}."
            log(
                Remark("unknown-variants", template, count=len(unknown), names=unknown), cohort.name
            )
        elif unknown:
            raise ValueError(f"{cohort.name} has none of the variants {listed(unknown, 3)}")
        cohort = cohort.with_variants(chosen)
    if samples is not None:
        if getattr(samples, "dtype", None) == np.dtype(bool):
            samples = aligned(samples, cohort.labels, "samples")
        chosen, unknown = _positions(samples, cohort.samples, cohort.families, "samples")
        if unknown:
            raise ValueError(
                f"{cohort.name} lacks {counted(len(unknown), 'sample')} of those in "
                f"{argument('samples')}: {listed(unknown, 3)}"
            )
        cohort = cohort.with_samples(chosen)
    return cohort


def _read_file(stored: Stored, n_files: int) -> Cohort:
    if (entry := format_of(stored)) not in (BED, VCF):
        advice = "give a PLINK .bed file or a VCF" if entry.opener else entry.advice
        raise ValueError(f"{stored} is {entry.name}, which is not read as genotypes: {advice}")
    if entry is BED:
        return read_bed(stored)
    with Progress(stored.name).one_pass() as show:
        return read_vcf(stored, n_files, show)


def _positions(
    wanted: Any, ids: Array, families: Array | None, name: str
) -> tuple[Array, tuple[str, ...]]:
    """The rising positions that the argument `name` chooses, and the ids in it that are unknown."""
    if isinstance(wanted, str | os.PathLike):
        is_file = not isinstance(wanted, str) or os.path.exists(wanted)
        wanted = _ids_in(wanted, families is not None) if is_file else str(wanted).split(",")
    if not isinstance(wanted, Iterable | slice):
        raise ValueError(f"{argument(name)} takes ids, positions, a mask or a file, not {wanted!r}")
    given = np.arange(len(ids))[wanted] if isinstance(wanted, slice) else np.array(list(wanted))
    if given.dtype.kind == "b":
        if given.shape != ids.shape:
            raise ValueError(
                f"{argument(name)} is a mask of {len(given):,}, for {len(ids):,} {name}"
            )
        given = np.flatnonzero(given)
    if not given.size:
        raise ValueError(f"{argument(name)} chooses no {name}")
    if given.dtype.kind in "iu":
        if (outside := given[(given < 0) | (given >= len(ids))]).size:
            raise ValueError(
                f"{argument(name)} has the position {outside[0]}, but there are {len(ids):,} "
                f"{name}: give ids as text"
            )
        return np.unique(given), ()
    texts = dict.fromkeys(
        " ".join(item) if given.ndim > 1 else str(item) for item in given.tolist()
    )
    full = ids if families is None else families + " " + ids
    found = [i for i, pair in enumerate(zip(ids, full, strict=True)) if texts.keys() & pair]
    known = {*ids[found], *full[found]}
    return np.array(found, np.intp), tuple(text for text in texts if text not in known)


def _ids_in(path: PathLike, has_families: bool) -> Sequence[str]:
    """Of several fields the second is the id, as in a .fam, a .bim or a list for PLINK's --keep."""
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        rows = [fields for line in file if (fields := line.split())]
    if rows and rows[0][0] in ("#IID", "IID"):
        return [row[0] for row in rows[1:]]
    rows = rows[1:] if rows and rows[0][0] in ("#FID", "FID") else rows
    if not rows:
        raise ValueError(f"{quoted(path)} has no ids: give it one on each line")
    # A family of 0 is none.
    return [" ".join(row[:2]) if has_families and row[0] != "0" else row[:2][-1] for row in rows]


def _usable(cohort: Cohort, maf: float, autosomes: int | None) -> tuple[Array, tuple[Remark, ...]]:
    """The positions of the variants to fit, and why the others are left out."""
    sites, names = cohort.sites, np.array(cohort.sites.chromosome_names, object)
    elsewhere = ~are_autosomes(sites.chromosome_names, autosomes)[sites.chromosomes]
    places = tuple(names[np.unique(sites.chromosomes[elsewhere])])
    is_guess = autosomes is None and any(name in ("23", "24", "25", "26") for name in places)
    is_list = np.array(["," in name for name in sites.allele_names])
    first, mixed, second = np.delete(cohort.counts, MISSING, axis=1).T
    called = first + mixed + second
    frequency = (2.0 * np.minimum(first, second) + mixed) / (2.0 * np.maximum(called, 1))
    reasons = {
        "not-autosomal-by-number" if is_guess else "not-autosomal": elsewhere,
        "multi-allelic": is_list[sites.alleles[:, 0]],
        "constant-variants": np.maximum.reduce([first, mixed, second]) == called,
        "rare-variants": frequency < maf,
    }
    kept, remarks = np.ones(len(called), bool), []
    for code, applies in reasons.items():
        if count := int(np.count_nonzero(kept & applies)):
            named = places if applies is elsewhere else ()
            remarks.append(Remark(code, LEFT_OUT[code], count=count, names=named, maf=float(maf)))
        kept &= ~applies
    return np.flatnonzero(kept), tuple(remarks)
