"""Which chromosomes are autosomes, in any species' names."""

import re
from collections.abc import Sequence

import numpy as np

from eckart.arrays import Array

PREFIX = re.compile(r"^CHR(OM(OSOME)?)?[_.-]?")
# Sex chromosomes, organelles, and RefSeq's human X, Y and mitochondria; with their loose pieces.
NO_AUTOSOME = re.compile(
    r"([XYZW]|XY|PAR[12]|M|MT|MTDNA|MITO\w*|PT|PLTD|CP|CHLORO\w*"
    r"|NC_(00002[34]|012920)(\.\d+)?)(_.*)?"
)
# PLINK writes the human X, Y, their shared part and the mitochondria as the next four numbers.
HUMAN_AUTOSOMES, HUMAN_CODES = 22, 26


def are_autosomes(names: Sequence[str], autosomes: int | None) -> Array:
    """For each of a file's chromosomes. Scaffolds, and 0 for an unknown place, count as autosomes.

    Args:
        autosomes: the highest number that an autosome has. By default the names tell.
    """
    bare = [PREFIX.sub("", name.upper()) for name in names]
    numbers = np.array([int(name) if re.fullmatch("[0-9]{1,9}", name) else 0 for name in bare])
    # Among Roman numerals, X is the tenth.
    is_roman = "IX" in bare or "XI" in bare
    by_name = [
        bool(NO_AUTOSOME.fullmatch(name)) and not (is_roman and name == "X") for name in bare
    ]
    if autosomes is None:
        has_letters = not {"X", "Y", "Z", "W"}.isdisjoint(bare)
        is_human = not has_letters and numbers.max() <= HUMAN_CODES
        autosomes = HUMAN_AUTOSOMES if is_human else numbers.max()
    return ~np.array(by_name) & (numbers <= autosomes)
