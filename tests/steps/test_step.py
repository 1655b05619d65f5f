"""The mechanism of steps, on a step of the tests' own."""

from dataclasses import replace
from typing import ClassVar

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from eckart.decompose import Options, fit, prepare
from eckart.schema import record
from eckart.steps.step import Step

ROWS = np.random.default_rng(0).random((60, 4)) * [1, 2, 3, 4]
SHARES = ROWS / ROWS.sum(axis=0)


@record
class ColumnShares(Step):
    name: ClassVar[str] = "shares"

    sums: np.ndarray | None = None

    def learnt(self, source):
        return replace(self, sums=source.reduce(lambda block: block.to_numpy().sum(axis=0)))

    def apply(self, block):
        return block.with_values(block.to_numpy() / self.sums, block.columns)


@record
class LinearShares(ColumnShares):
    def undo(self, rows):
        return rows * self.sums

    def folded(self, matrix, bias):
        return matrix / self.sums[:, None], bias


def fitted(data, step):
    return fit(prepare(data), Options(steps=(step,)))[0]


@pytest.mark.parametrize(
    "data", [ROWS, sparse.csr_array(ROWS), np.split(ROWS, 3), da.from_array(ROWS, (25, 4))]
)
def test_a_step_is_learnt_from_any_source_and_applied_to_new_rows(data):
    model = fitted(data, ColumnShares())
    assert_allclose(model.eigenvalues, np.linalg.eigvalsh(np.cov(SHARES.T))[::-1])
    expected = (SHARES[:5] - SHARES.mean(axis=0)) @ model.components.T
    assert_allclose(model.transform(ROWS[:5]), expected)


def test_a_linear_step_is_undone_and_folded():
    model = fitted(ROWS, LinearShares())
    matrix, bias = model.affine()
    assert_allclose(ROWS @ matrix + bias, model.transform(ROWS), atol=1e-14)
    assert_allclose(model.inverse_transform(model.transform(ROWS)), ROWS)


def test_any_other_step_is_refused_by_name():
    model = fitted(ROWS, ColumnShares())
    with pytest.raises(ValueError, match="shares is not linear"):
        model.affine()
    with pytest.raises(ValueError, match="shares cannot be undone"):
        model.inverse_transform(np.zeros((1, 4)))
