"""A sparse matrix plus a term of low rank answers as its dense form does."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from stepped import counts, eigenvalues

import eckart
from eckart.sources.dense import Dense
from eckart.sources.low_rank import as_low_rank_sum
from eckart.sources.source import Centring
from eckart.sources.sparse import Sparse


def both(n, p, rank, weights=None):
    random = np.random.default_rng(n)
    rows, left, right = counts(n, p), random.random((n, rank)), random.standard_normal((rank, p))
    rows[:, 0] += 1000
    constant = random.standard_normal(p)
    block = as_low_rank_sum(Sparse(sparse.csr_array(rows), weights)).plus(constant=constant)
    if rank:
        block = block.plus(factors=(sparse.csr_array(left), right))
    return block, Dense(rows + left @ right + constant, weights)


@pytest.mark.parametrize("rank", [0, 3])
@pytest.mark.parametrize("weights", [None, np.linspace(0.5, 3, 50)])
def test_its_arithmetic_is_that_of_dense_rows(rank, weights):
    block, dense = both(50, 20, rank, weights)
    random = np.random.default_rng(0)
    centring = Centring(dense.values[0], random.random(20), random.uniform(1, 2, 20))
    vectors, coefficients = random.random((4, 20)), random.random((2, 50))
    for ask in (
        lambda rows: rows.to_numpy(),
        lambda rows: rows.select([1, 4]).take(np.array([7, 2])).to_numpy(),
        lambda rows: rows.spread().squares,
        lambda rows: rows.moments("float64").covariance,
        lambda rows: rows.moments("stable").mean,
        lambda rows: rows.product(vectors, centring),
        lambda rows: rows.project(vectors.T, centring.origin, centring.offset),
        lambda rows: rows.combine_rows(coefficients, centring),
    ):
        assert_allclose(ask(block), ask(dense), rtol=1e-9, atol=1e-9)


def test_lanczos_runs_on_it_and_its_error_estimate_holds():
    block, dense = both(700, 900, 2)
    model = eckart.pca(block, 4)
    assert "Lanczos" in model.solver
    assert (abs(model.eigenvalues / eigenvalues(dense.values, 4) - 1) <= model.error + 1e-14).all()
    assert model.error.max() <= 1e-8
