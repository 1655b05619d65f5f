import numpy as np
import pandas as pd
import pytest
from reference import reference_file
from scipy import sparse

import eckart
from eckart.solvers.choose_k import resampling
from eckart.solvers.choose_k.resampling import parallel_analysis, predictive_rank
from eckart.sources.opening import open_source


def planted(n, p, rank, noise=0.5, seed=0):
    rng = np.random.default_rng(seed)
    axes = np.linalg.qr(rng.standard_normal((p, p if p < 100 else rank + 1)))[0].T[:rank] * p**0.5
    return rng.standard_normal((n, rank)) @ axes + noise * rng.standard_normal((n, p)) + 3


def count(data, rule, **options):
    return len(eckart.pca(data, rule, **options).eigenvalues)


def test_the_decathlon():
    events = pd.read_csv(reference_file("decathlon"), index_col=0).iloc[:, :10]
    assert count(events, "parallel", scale=True) == 2
    assert count(events, "cv", scale=True) == 3


@pytest.mark.parametrize("rule", ["parallel", "cv"])
@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize(("n", "p", "rank"), [(300, 20, 3), (40, 300, 4), (5000, 60, 17)])
def test_planted_ranks_are_found(rule, scale, n, p, rank):
    assert count(planted(n, p, rank), rule, scale=scale) == rank


@pytest.mark.parametrize(("noise", "missing"), [(0.0, 0.0), (0.5, 0.02), (0.5, 0.3)])
def test_cross_validation_takes_exact_data_and_missing_cells(noise, missing):
    rows = planted(300, 20, 3, noise)
    rows[np.random.default_rng(1).random(rows.shape) < missing] = np.nan
    assert predictive_rank(rows - np.nanmean(rows, axis=0)) == 3


def test_cross_validation_finds_nothing_in_noise():
    rows = planted(300, 12, 0)
    assert predictive_rank(rows - rows.mean(axis=0)) == 0


def test_cross_validation_samples_all_the_batches():
    rows = planted(9000, 12, 2)
    rows[:3000] = planted(3000, 12, 0)
    assert count([sparse.csr_array(part) for part in np.split(rows, 3)], "cv") == 2


def test_a_sample_is_bounded_and_even():
    rows = np.arange(50_000.0)[:, None]
    sample = open_source(np.split(rows, [100, 5000, 40_000])).reduce(resampling.RowSample.of).rows
    assert len(sample) == resampling.SAMPLE_ROWS
    assert np.abs(sample[:, 0] - np.linspace(0, 50_000, len(sample))).max() < 2000


def test_noise_seldom_passes_parallel_analysis():
    rng = np.random.default_rng(0)
    limit = resampling._simulated_shares(49, 6, None)[0]
    noise = [np.corrcoef(rng.standard_normal((6, 50))) for _ in range(2000)]
    assert 0.03 < np.mean(np.linalg.eigvalsh(noise)[:, -1] / 6 > limit) < 0.07


@pytest.mark.parametrize(("n", "p"), [(10**9, 1000), (4000, 2000), (500, 50_000)])
def test_large_limits_follow_the_marchenko_pastur_edge(n, p):
    edge = (1 + (p / n) ** 0.5) ** 2 / p
    width = 4 * (p / n) ** 0.5 / p
    limit = resampling._simulated_shares(n - 1, p, None)[0]
    assert edge - 0.003 * width < limit < edge + 0.03 * width


def test_unequal_variances_alone_are_no_component():
    deviations = np.geomspace(100, 1, 8)
    shares = deviations**2 / (deviations**2).sum()
    assert parallel_analysis(shares, 500, 8, deviations) == 0
