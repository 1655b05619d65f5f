import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from eckart.numerics import vcf_calls
from eckart.numerics.packed_calls import COPIES, codes_of

GOOD = ["0/0", "0|1", "1/0", "1|1", "./.", ".", "0", "1", "./1", "|0|1", "/1", "0/1:3,4:.", "1:9"]
BAD = ["", "2/0", "0/", "0/1/1", "10", "0/10", "0-1", "//0", ":3", "x", "0/1x", "\xff/0", "0/3"]


def copies_in(field):
    """By the specification's grammar; None for what is no call."""
    call = re.fullmatch(r"[/|]?([01.])(?:[/|]([01.]))?(:.*)?", field)
    if call is None:
        return None
    alleles = call[1] + (call[2] or call[1])
    return np.nan if "." in alleles else alleles.count("1")


@pytest.mark.parametrize("by_kernel", [True, False])
@pytest.mark.parametrize("n", [1, 2, 4, 7])
def test_lines_are_parsed_as_the_grammar_says(monkeypatch, n, by_kernel):
    if by_kernel and not vcf_calls.wants_kernels("genotypes", 10**6):
        pytest.skip("the kernels are off")
    monkeypatch.setattr(vcf_calls, "wants_kernels", lambda *_: by_kernel)
    random = np.random.default_rng(n)
    lines = [
        random.choice(GOOD * 6 + BAD, max(n + random.choice([0, 0, 0, 0, 1, -1]), 1)).tolist()
        for _ in range(600)
    ]
    # What follows a line would pass for more calls, if it were read.
    text, spans = "", []
    for line in lines:
        text += "0/1\t0/1\t"
        spans.append((len(text), len(text := text + "\t".join(line))))
        text += "/"
    starts, stops = np.array(spans).T.copy()
    letters = np.frombuffer(text[:-1].encode("latin-1"), np.uint8)
    packed, faulty = vcf_calls.parse_calls(letters, starts, stops, n)
    truth = [list(map(copies_in, line)) for line in lines]
    assert_array_equal(faulty, [len(line) != n or None in line for line in truth])
    good = [line for line, is_faulty in zip(truth, faulty, strict=True) if not is_faulty]
    assert_array_equal(COPIES[codes_of(packed[~faulty], np.arange(n))], good)


def test_lines_outside_the_text_never_reach_a_kernel():
    with pytest.raises(ValueError, match="within the text"):
        vcf_calls.parse_calls(np.zeros(8, np.uint8), np.array([0]), np.array([9]), 10**6)
