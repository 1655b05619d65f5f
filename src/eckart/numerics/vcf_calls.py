"""From the samples' fields of a VCF to packed calls of the allele ALT.

A call is one allele or two, each 0, 1 or a dot. One alone counts twice, as in PLINK, and a call
with any dot is missing. A mark of phase may come first, and further fields follow a colon.
"""

import numpy as np

from eckart.arrays import Array
from eckart.numerics.kernels.runtime import run_kernel, wants_kernels
from eckart.numerics.packed_calls import pack, width_of

_TAB = ord("\t")
_NO_ALLELE = 8
_ALLELES = np.full(256, _NO_ALLELE, np.uint8)
_ALLELES[list(b"01.")] = 0, 1, 3
_IS_MARK = np.isin(np.arange(256), list(b"/|"))
_IS_END = np.isin(np.arange(256), list(b"\t:"))
_CODE_BY_COPIES = np.array([3, 2, 0, 1], np.uint8)


def parse_calls(text: Array, starts: Array, stops: Array, n_samples: int) -> tuple[Array, Array]:
    """The packed calls of the lines whose fields lie between `starts` and `stops` in `text`, and
    whether each line has a field that is no call, or too few or too many.
    """
    if not ((starts >= 0) & (starts <= stops) & (stops <= len(text))).all():
        raise ValueError("the lines do not lie within the text")
    packed = np.zeros((len(starts), width_of(n_samples)), np.uint8)
    faulty = np.ones(len(starts), np.uint8)
    if wants_kernels("genotypes", 16 * len(starts) * n_samples):
        run_kernel("genotypes.parse_calls", text, starts, stops, n_samples, packed, faulty)
        return packed, faulty > 0
    text = np.append(text, np.full(5, _TAB, np.uint8))
    text[stops] = _TAB
    tabs = np.flatnonzero(text == _TAB)
    first = np.searchsorted(tabs, starts)
    whole = np.searchsorted(tabs, stops) - first == n_samples - 1
    at = tabs[first[whole, None] + np.arange(-1, n_samples - 1)] + 1
    at[:, 0] = starts[whole]
    at = np.where(_IS_MARK[text[at]], at + 1, at)
    last = np.where(_IS_MARK[text[at + 1]], at + 2, at)
    copies = _ALLELES[text[at]] + _ALLELES[text[last]]
    packed[whole] = pack(_CODE_BY_COPIES.take(copies, mode="clip"))
    faulty[whole] = ((copies >= _NO_ALLELE) | ~_IS_END[text[last + 1]]).any(axis=1)
    return packed, faulty > 0
