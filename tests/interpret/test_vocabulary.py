import numpy as np
import pytest
from numpy.testing import assert_allclose
from running import run

import eckart

RNG = np.random.default_rng(8)
ROWS = RNG.standard_normal((70, 2)) @ RNG.standard_normal((2, 6)) + RNG.normal(0, 0.5, (70, 6))
METHODS = {
    "factors": lambda rows: eckart.factor_analysis(rows, 2),
    "rank": eckart.rank,
    "kernel": eckart.kernel_pca,
    "elastic": lambda rows: eckart.elastic_map(rows, 5),
}


@pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)
def test_a_flat_row_is_one_row_and_keeps_its_mask(method):
    result = method(ROWS)
    assert_allclose(result.transform(data=ROWS[3]), result.transform(ROWS)[3])
    with pytest.raises(ValueError, match="column 1 has a missing value"):
        result.transform(np.ma.array(ROWS[3], mask=np.arange(6) == 1))


@pytest.mark.parametrize("method", [eckart.analyze, eckart.rank, eckart.monitor])
def test_the_tools_that_interpret_show_their_components_alike(method):
    result, truth = method(ROWS, 2), np.linalg.eigvalsh(np.corrcoef(ROWS.T))[::-1][:2]
    assert_allclose(result.eigenvalues, truth)
    assert_allclose(result.cumulative, truth.cumsum() / 6)
    assert (result.components.shape, result.n_rows) == ((2, 6), 70)


def test_a_bare_matrix_in_a_file_is_a_table_too(tmp_path):
    np.save(path := tmp_path / "rows.npy", ROWS)
    assert_allclose(eckart.analyze(path, 2).scores, eckart.analyze(ROWS, 2).scores)
    assert "n = 70 rows and p = 6 columns" in run("explain", path).stdout

    run("rank", path, "--cost", "V2", "--no-intervals", "-o", tmp_path / "ranks.npy")
    assert_allclose(np.load(tmp_path / "ranks.npy")[:, 0], eckart.rank(ROWS, cost=1).score)
    run("report", path, "-o", tmp_path / "report.xlsx")
    assert (tmp_path / "report.xlsx").stat().st_size


def test_the_command_takes_a_gamma_that_follows_the_unit(tmp_path):
    np.save(path := tmp_path / "rows.npy", ROWS)
    printed = run("fit", path, "--method", "kernel", "--gamma", "scale").stdout
    assert f"gamma {1 / ROWS.var(axis=0, ddof=1).sum():.4g}" in printed
    run("fit", path, "--method", "kernel", "--gamma", "0", status=2)


@pytest.mark.parametrize(
    "method",
    [
        eckart.monitor,
        eckart.robust_pca,
        eckart.total_least_squares,
        lambda rows: eckart.spectral_pca(rows, 1),
        lambda rows: eckart.pod(rows, mass=np.ones(6)),
    ],
)
def test_a_method_that_needs_rows_says_so_of_a_summary(method):
    with pytest.raises(ValueError, match="needs the rows themselves"):
        method(eckart.moments(ROWS))
