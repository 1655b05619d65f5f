"""PLINK's binary files: the calls in a .bed, the variants in a .bim, and the samples in a .fam."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from eckart.files.genotypes.cohort import Cohort, SiteCollector
from eckart.files.genotypes.stores import RowsOnDisk
from eckart.files.stored import Stored
from eckart.messages import counted
from eckart.numerics.packed_calls import width_of

SIGNATURE = b"l\x1b\x01"
BATCH_BYTES = 2**20
CHECKED_ROWS = 64


def read_bed(stored: Stored) -> Cohort:
    """The calls themselves are read when they are needed."""
    if not stored.signature.startswith(SIGNATURE):
        raise ValueError(
            f"{stored} is damaged, or is not a .bed file with a row for each variant: "
            "copy it again, or convert it with `plink2 --make-bed`"
        )
    bim, fam = _beside(stored, ".bim"), _beside(stored, ".fam")
    families, samples = [], []
    for columns in _batches(fam):
        families += columns[0]
        samples += columns[1]
    if not samples:
        raise ValueError(f"{fam} has no samples")
    sites = SiteCollector(str(bim))
    for chromosomes, ids, _, positions, first, second in _batches(bim):
        sites.add(
            chromosomes=chromosomes, positions=positions, ids=ids, counted=first, others=second
        )
    width = width_of(len(samples))
    if stored.size != (size := len(SIGNATURE) + len(sites.ids) * width):
        raise ValueError(
            f"{stored} has {stored.size:,} bytes, but the {counted(len(sites.ids), 'variant')} of "
            f"{bim.name} and the {counted(len(samples), 'sample')} of {fam.name} take {size:,}: "
            "one of the three files is cut short, or they do not belong together"
        )
    store = RowsOnDisk(stored, width, offset=len(SIGNATURE))
    if sites.ids and _has_more_samples(store, len(sites.ids), len(samples)):
        raise ValueError(
            f"{stored} has calls for more than the {counted(len(samples), 'sample')} of "
            f"{fam.name}: a line of that is lost, or the two do not belong together"
        )
    return sites.cohort(stored.name, store, np.array(samples, object), np.array(families, object))


def _has_more_samples(store: RowsOnDisk, n_variants: int, n_samples: int) -> bool:
    """The size cannot tell up to three more. But the spare bits of a row hold zeros, or at least
    the same in every row, where a sample's calls would vary.
    """
    if n_samples % 4 == 0:
        return False
    rows = store[np.arange(0, n_variants, n_variants // CHECKED_ROWS + 1)]
    return bool(np.ptp(rows[:, -1] >> 2 * (n_samples % 4)))


def _beside(stored: Stored, suffix: str) -> Path:
    path = Path(stored.name)
    path = path.with_suffix(suffix.upper() if path.suffix.isupper() else suffix)
    if not path.is_file():
        raise ValueError(f"{stored} is a PLINK file, which needs {path.name} beside it")
    return path


def _batches(path: Path) -> Iterator[list[list[str]]]:
    """The six columns of a .bim or a .fam. Further ones, such as more phenotypes, are ignored."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        done = 0
        while lines := file.readlines(BATCH_BYTES):
            # Splitting a whole batch is quickest. A mark at each line's end shows if it has six.
            fields = " \0 ".join([*lines, ""]).split()
            if len(fields) == 7 * len(lines) and set(fields[6::7]) == {"\0"}:
                yield [fields[column::7] for column in range(6)]
            else:
                rows = [line.split() for line in lines]
                for number, row in enumerate(rows, done + 1):
                    if 0 < len(row) < 6:
                        raise ValueError(
                            f"{path}, line {number:,}: it has {counted(len(row), 'field')}, where "
                            "PLINK writes 6, so the file is damaged or cut short"
                        )
                yield [[row[column] for row in rows if row] for column in range(6)]
            done += len(lines)
