import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from truth import assert_fits, graded

import eckart

DATA = graded(900, 8, 1e-6)


@pytest.mark.parametrize("rows", [1, 7, 400])
def test_one_pass_keeps_small_eigenvalues_even_from_a_reused_buffer(rows):
    def batches():
        buffer = np.empty((rows, 8))
        for start in range(0, len(DATA), rows):
            count = len(DATA[start : start + rows])
            buffer[:count] = DATA[start : start + rows]
            yield buffer[:count]
        buffer[:] = np.nan

    assert_fits(eckart.pca(batches()), DATA)
    assert_fits(eckart.pca(batches), DATA)


def test_empty_batches_and_reordered_columns_are_harmless():
    frame = pd.DataFrame(DATA, columns=list("abcdefgh"))
    parts = [frame[:0], frame[:500], frame[:0], frame[500:].iloc[:, ::-1]]
    model = eckart.pca(iter(parts))
    assert_fits(model, DATA)
    assert_allclose(pd.concat(model.transform(parts)), model.transform(DATA), atol=1e-14)


def test_an_iterator_is_transformed_lazily():
    def batches():
        yield DATA[:10]
        raise AssertionError("read too far")

    assert next(eckart.pca(DATA, 2).transform(batches())).shape == (10, 2)


def test_refusals_count_rows_from_the_start():
    spoiled = DATA.copy()
    spoiled[777, 1] = np.nan
    with pytest.raises(ValueError, match=r"column 1 .* row index 777"):
        eckart.pca(np.split(spoiled, 9))
    with pytest.raises(ValueError, match="3 features"):
        eckart.pca([DATA, DATA[:, :3]])
    with pytest.raises(ValueError, match="empty"):
        eckart.pca(iter([]))
    with pytest.raises(ValueError, match="1000 weights for 900 rows"):
        eckart.pca(np.split(DATA, 9), weights=np.ones(1000))


class Loader:
    """Looks as if it could be read again, and cannot."""

    def __init__(self):
        self.batches = iter(np.split(DATA, 3))

    def __iter__(self):
        return self.batches


def test_a_second_pass_that_differs_is_never_used():
    with pytest.raises(ValueError, match="changed while it was read"):
        eckart.pca(Loader())
