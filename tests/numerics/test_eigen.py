"""The compiled eigensolver, against prescribed spectra and known formulas."""

import subprocess
import sys

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from eckart.arrays import EPS64
from eckart.numerics.kernels.eigen import solver
from eckart.numerics.kernels.eigen.solver import leading_eigenpairs
from eckart.numerics.rounding import eigensolver_error

SPECTRA = {
    "even": lambda n, rng: np.linspace(1, 2, n),
    "steep": lambda n, rng: np.geomspace(1, 1e-20, n),
    "close": lambda n, rng: 1 + 3e-8 * np.arange(n),
    "close pairs": lambda n, rng: 1.0 + np.arange(n) // 2 * (1 + 1e-7 * (np.arange(n) % 2)),
    "tied": lambda n, rng: rng.choice([1.0, 2.0, 5.0], n),
    "rank three": lambda n, rng: np.r_[3.0, 2.0, 1.0, np.zeros(n - 3)],
    "a floor of noise": lambda n, rng: np.r_[1.0, 1e-9 * rng.uniform(1, 2, n - 1)],
    "indefinite": lambda n, rng: rng.standard_normal(n),
    "negative": lambda n, rng: -rng.uniform(1, 9, n),
}


def with_spectrum(values, rng):
    axes = np.linalg.qr(rng.standard_normal((len(values), len(values))))[0]
    matrix = axes * values @ axes.T
    return (matrix + matrix.T) / 2


def check(matrix, truth, count=None):
    truth = np.sort(truth)[::-1]
    count, norm = count or len(truth), np.abs(truth).max() or 1e-300
    before = matrix.copy()
    values, vectors = leading_eigenpairs(matrix, count)
    allowed = eigensolver_error(1.0, len(truth))
    assert vectors.shape == (count, len(truth))
    assert np.abs((values - truth[:count]) / norm).max() <= allowed
    assert np.abs(vectors @ (matrix / norm) - (values / norm)[:, None] * vectors).max() <= allowed
    assert np.abs(vectors @ vectors.T - np.eye(count)).max() < 2e-13
    assert np.array_equal(matrix, before)


@pytest.mark.parametrize("spectrum", SPECTRA)
@pytest.mark.parametrize(("size", "count"), [(9, 9), (128, 128), (131, 17), (263, 200), (420, 33)])
def test_prescribed_spectra(spectrum, size, count):
    rng = np.random.default_rng(size)
    values = SPECTRA[spectrum](size, rng)
    check(with_spectrum(values, rng), values, count)


@pytest.mark.parametrize("unit", [1e-300, 1e-150, 1e150, 1e300])
def test_any_unit(unit):
    values = np.linspace(0.5, 1, 130)
    check(with_spectrum(values, np.random.default_rng(0)) * unit, values * unit)


def test_a_chain_of_springs():
    size = 201
    beside = np.eye(size, k=1) + np.eye(size, k=-1)
    waves = 2 * np.cos(np.arange(1, size + 1) * np.pi / (size + 1))
    check(beside, waves)
    check(2 * np.eye(size) - beside, 2 - waves)


def test_matrices_that_are_already_diagonal_or_nearly_empty():
    entries = np.random.default_rng(0).permutation(150) * 1.0
    check(np.diag(entries), entries)
    check(np.eye(150), np.ones(150))
    check(np.zeros((150, 150)), np.zeros(150))
    check(np.ones((150, 150)), np.r_[150.0, np.zeros(149)])


def test_columns_of_zeros_among_the_others():
    rng = np.random.default_rng(1)
    values, live = rng.uniform(1, 9, 100), np.sort(rng.permutation(180)[:100])
    matrix = np.zeros((180, 180))
    matrix[np.ix_(live, live)] = with_spectrum(values, rng)
    check(matrix, np.r_[values, np.zeros(80)])


@pytest.mark.parametrize("entry", [1e-17, 1e-120, 1.2e-153, 1e-200, 5e-324])
def test_a_diagonal_far_smaller_than_the_other_entries(entry):
    matrix = np.ones((150, 150))
    np.fill_diagonal(matrix, entry)
    check(matrix, np.r_[149.0, np.full(149, -1.0)])


def test_sums_of_equal_entries_drift_by_less_than_the_bound_on_average():
    size, step, errors = 700, 2.0**-12, []
    for entry in np.arange(1, 20) / 20:
        truth = np.r_[size * entry + step, np.full(size - 1, step)]
        with threadpool_limits(1):
            values = leading_eigenpairs(entry + step * np.eye(size), size)[0]
        errors.append(np.abs(values - truth).max() / eigensolver_error(truth[0], size))
    assert np.mean(errors) < 1


def test_an_eigenvalue_that_the_shift_all_but_cancels():
    size = 100
    rng = np.random.default_rng(6)
    # The least eigenvector dies away in the last rows, so no pivot shows how small its value is.
    diagonal, beside = np.r_[np.zeros(5), 2, 4, 8, 16, 32] * 1e-12, rng.uniform(3e-13, 4e-13, 9)
    corner = np.diag(diagonal) + np.diag(beside, 1) + np.diag(beside, -1)
    corner -= (np.linalg.eigvalsh(corner)[0] + EPS64 * (1 - 1e-4)) * np.eye(10)
    matrix = np.diag(np.linspace(0.5, 1, size))
    matrix[:10, :10] = corner
    check(matrix, np.linalg.eigvalsh(matrix))


@pytest.mark.parametrize("count", [1, 2], ids=["past the cut", "across the cut"])
def test_a_tie_among_the_values_that_were_not_asked_for(count):
    rng = np.random.default_rng(7)
    for _ in range(100):
        entries, place = rng.random(100), rng.integers(1, 97)
        entries[0], entries[place : place + rng.integers(2, 4)] = 3, 1 + rng.random()
        check(np.diag(entries), entries, count)


def test_any_layout():
    values = np.linspace(1, 3, 140)
    matrix = with_spectrum(values, np.random.default_rng(2))
    for laid_out in np.asfortranarray(matrix), matrix[::-1, ::-1], np.pad(matrix, 3)[3:-3, 3:-3]:
        check(laid_out, values)


@pytest.mark.parametrize("bound", [299.5, 250.5, 30.5, -1])
def test_a_rule_is_asked_until_it_has_enough(bound):
    matrix = with_spectrum(np.arange(1.0, 301), np.random.default_rng(3))
    values, vectors = leading_eigenpairs(matrix, lambda leading: int((leading > bound).sum()) + 1)
    assert values == pytest.approx(np.arange(300.0, max(bound - 1, 0), -1))
    assert np.abs(vectors @ matrix - values[:, None] * vectors).max() < 1e-11


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("place", [(0, 0), (1, 0), (129, 3), (129, 129)])
def test_a_matrix_that_is_not_finite_is_refused(bad, place):
    matrix = np.eye(130)
    matrix[place] = matrix[place[::-1]] = bad
    with pytest.raises(np.linalg.LinAlgError, match="NaN or an infinity"):
        leading_eigenpairs(matrix, 3)


def test_the_answer_is_the_same_when_the_other_threads_never_come(monkeypatch):
    matrix = with_spectrum(np.linspace(1, 2, 850), np.random.default_rng(4))
    together = solver._reduce(matrix, 1.0, 3)
    monkeypatch.setattr(solver, "map_threads", lambda work, jobs: list(map(work, jobs)))
    for mine, theirs in zip(solver._reduce(matrix, 1.0, 3), together, strict=True):
        assert np.array_equal(mine, theirs)


def test_a_long_job_is_cut_into_calls_that_give_the_same_answer(monkeypatch):
    matrix = with_spectrum(np.linspace(1, 2, 200), np.random.default_rng(5))
    with threadpool_limits(1):
        whole = leading_eigenpairs(matrix, 200)
        monkeypatch.setattr(solver, "_MOST_PRODUCTS", 10**6)
        for mine, theirs in zip(leading_eigenpairs(matrix, 200), whole, strict=True):
            assert np.array_equal(mine, theirs)


def test_tied_eigenvalues_give_the_same_vectors_before_and_after_scipy_is_loaded():
    program = """
import numpy as np
from eckart.numerics.kernels.eigen.solver import leading_eigenpairs
rows = np.random.default_rng(0).standard_normal((700, 451))
matrix = np.kron(np.eye(2), rows.T @ rows)
print(np.array_equal(*(leading_eigenpairs(matrix, 902)[1] for _ in range(2))))
"""
    assert subprocess.check_output([sys.executable, "-c", program]).strip() == b"True"
