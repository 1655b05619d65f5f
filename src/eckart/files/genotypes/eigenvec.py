"""The .eigenvec and .eigenval files that PLINK 2 writes."""

from collections.abc import Sequence
from math import isnan
from pathlib import Path

from eckart.arrays import Array
from eckart.files.atomic import PathLike, replacing
from eckart.files.genotypes.cohort import Cohort


def write_eigenvec(
    path: PathLike, cohort: Cohort, names: Sequence[str], vectors: Array, eigenvalues: Array
) -> None:
    """Write (n, k) `vectors`, and the `eigenvalues` beside them. Both have PLINK's six digits."""
    ids = {"FID": cohort.families, "IID": cohort.samples}
    columns = {heading: cells for heading, cells in ids.items() if cells is not None}
    cells = (["NA" if isnan(x) else f"{x:.6g}" for x in vector] for vector in vectors.T.tolist())
    rows = zip(*columns.values(), *cells, strict=True)
    with replacing(path) as first, replacing(Path(path).with_suffix(".eigenval")) as second:
        with first.open("w", encoding="utf-8", newline="") as file:
            file.write("#" + "\t".join([*columns, *names]) + "\n")
            file.writelines("\t".join(row) + "\n" for row in rows)
        second.write_text("".join(f"{value:.6g}\n" for value in eigenvalues), newline="")
