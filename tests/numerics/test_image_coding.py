"""NumPy and the kernels must agree to the bit, even on damaged input."""

import numpy as np
import pytest

from eckart.applications.compression.contexts import BIT_LENGTHS, put_in_place, sorted_by_context
from eckart.applications.compression.integers import STARTS, WIDTHS
from eckart.numerics import image_coding


def both_ways(monkeypatch, work):
    results = []
    for compiled in True, False:
        monkeypatch.setattr(image_coding, "has_kernels", lambda *_, answer=compiled: answer)
        results.append(work())
    for by_kernel, by_numpy in zip(*results, strict=True):
        assert np.array_equal(by_kernel, by_numpy)
    return results[1]


@pytest.mark.parametrize("seed", range(12))
def test_contexts(monkeypatch, seed):
    rng = np.random.default_rng(seed)
    shape = tuple(rng.integers(1, 7, 5))
    coefficients = (rng.standard_cauchy(shape) * 10.0 ** rng.integers(-1, 4)).clip(-1e8, 1e8)
    coefficients = coefficients.astype(np.int32)
    sequences = both_ways(monkeypatch, lambda: sorted_by_context(coefficients))
    joined, lengths = np.concatenate(sequences), np.array([len(own) for own in sequences])
    (back,) = both_ways(monkeypatch, lambda: [put_in_place(joined, lengths, shape)])
    assert np.array_equal(back, coefficients)

    def decode_noise():
        found, cursors = np.full(shape, -(2**31), np.int32), np.arange(17)
        return found, image_coding.walk(found, joined[:9], cursors, BIT_LENGTHS, decoding=True)

    both_ways(monkeypatch, decode_noise)


@pytest.mark.parametrize("seed", range(12))
def test_random_tokens(monkeypatch, seed):
    rng = np.random.default_rng(seed)
    table = rng.integers(0, [3000, 30, 1 + 31 * (seed % 2), 32], (5, 4))
    tokens = rng.integers(0, 256 if seed % 3 else 128, table[:, 1].sum(), np.uint8)
    signs = rng.choice(np.array([-1, 1], np.int8), len(tokens))
    words = rng.integers(0, 2**32, rng.integers(2, 200), np.uint32)
    sequences, _ = both_ways(
        monkeypatch, lambda: image_coding.unfold(tokens, signs, words, table, (STARTS, WIDTHS))
    )
    assert seed % 2 or sequences.any()
