"""The share of false alarms at a nominal 1%, over many short runs of simulated processes."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.signal import lfilter

import eckart
from eckart.applications.monitoring.limits import (
    autocorrelation,
    fitted_limit,
    jackson_mudholkar,
    memory_of,
)

RUN, NEW = 30, 500


def simulated(rng, p=10, factors=3, noise="normal", memory=0.0, gaps=0.0):
    n = 100 + RUN + NEW
    errors = {
        "normal": 0.4 * rng.standard_normal((n, p)),
        "uneven": rng.uniform(0.05, 1, p) * rng.standard_normal((n, p)),
        "heavy": 0.4 * rng.standard_t(5, (n, p)),
    }[noise]
    rows = rng.standard_normal((n, factors)) @ rng.standard_normal((factors, p)) + errors
    rows = lfilter([1], [1, -memory], rows, axis=0)[100:]
    rows[rng.random(rows.shape) < gaps] = np.nan
    return rows[:RUN], rows[RUN:]


def false_alarms(runs, process, **options):
    rng, rates = np.random.default_rng(0), []
    for _ in range(runs):
        normal, new = simulated(rng, **process)
        chart = eckart.monitor(normal, **options)
        seen = chart.check(new)
        rates.append([np.mean(seen.t2 > chart.t2_limit), np.mean(seen.q > chart.q_limit)])
    return np.mean(rates, axis=0)


CASES = {
    "three factors": (60, {}, {"k": 3}),
    "k by cross-validation": (30, {}, {}),
    "k by share": (60, {}, {"k": 0.9}),
    "more sensors than rows": (40, {"p": 52, "factors": 5}, {"k": 5}),
    "one residual direction": (100, {"p": 5, "factors": 4}, {"k": 4}),
    "no factors": (60, {"factors": 0}, {"k": 2}),
    "too few components": (60, {"p": 20, "factors": 4}, {"k": 2}),
    "uneven noise": (60, {"p": 20, "noise": "uneven"}, {"k": 3}),
    "heavy tails": (60, {"noise": "heavy"}, {"k": 3}),
    "not scaled": (60, {}, {"k": 3, "scale": False}),
    "every direction": (60, {"p": 5}, {"k": None}),
    "a memory but no lags": (60, {"memory": 0.8}, {"k": 3}),
    "a very long memory but no lags": (60, {"memory": 0.95}, {"k": 3}),
    "one lag": (50, {"memory": 0.5}, {"k": 6, "lags": 1}),
    "two lags and a long memory": (50, {"memory": 0.8}, {"k": 4, "lags": 2}),
    "missing readings": (20, {"gaps": 0.1}, {"k": 3, "missing": "fit"}),
}


@pytest.mark.parametrize("case", CASES)
def test_thirty_rows_give_at_most_two_and_a_half_per_cent(case):
    runs, process, options = CASES[case]
    assert false_alarms(runs, process, **options).max() <= 0.025


def test_the_limits_are_not_needlessly_wide_and_the_classical_one_is_too_narrow():
    assert false_alarms(60, {}, k=3).min() > 0.005
    assert false_alarms(20, {"p": 20, "factors": 8}, k=8, q_limit="jackson-mudholkar")[1] > 0.05


def test_many_values_give_the_quantile_of_their_chi_square():
    values = 3 * np.random.default_rng(0).chisquare(7, 200_000)
    found = fitted_limit(values, np.ones(len(values)), len(values), 0.99)
    assert found == pytest.approx(3 * stats.chi2.ppf(0.99, 7), rel=0.01)


def test_the_classical_limit_stays_in_the_upper_tail_under_one_dominant_eigenvalue():
    residuals = np.random.default_rng(0).standard_normal((5000, 101)) * np.r_[3, [0.3] * 100]
    limit = jackson_mudholkar(residuals, np.ones(5000), 0.99)
    assert 0.002 < np.mean((residuals**2).sum(axis=1) > limit) < 0.03


def test_a_short_run_of_alike_rows_is_remarked_on():
    normal, new = simulated(np.random.default_rng(0), memory=0.8)
    assert autocorrelation(new - new.mean(axis=0)) == pytest.approx(0.8, abs=0.05)
    assert "set lags" in str(eckart.monitor(normal, 3))
    assert "set lags" not in str(eckart.monitor(normal, 3, lags=1))


def test_steps_are_learnt_within_the_folds():
    """Sensors that were chosen for their variance have less of it in new rows."""
    rng, ratios = np.random.default_rng(0), []
    for _ in range(10):
        rows = rng.standard_normal((2020, 300))
        chart = eckart.monitor(rows[:20], 1, steps=["top:10"], scale=False)
        ratios.append(chart.q_limit / np.quantile(chart.check(rows[20:]).q, 0.99))
    # Learnt once from all the rows, the step makes the limit about twice too wide.
    assert 0.9 < np.mean(ratios) < 1.5


def test_a_step_that_learns_nothing_leaves_the_limit():
    normal = simulated(np.random.default_rng(0))[0]
    plain, stepped = (
        eckart.monitor(normal, 3, lags=1),
        eckart.monitor(np.exp(normal), 3, lags=1, steps=["log"]),
    )
    assert stepped.q_limit == pytest.approx(plain.q_limit, rel=1e-3)


def test_a_fold_may_hold_out_a_whole_batch():
    frame = pd.DataFrame(simulated(np.random.default_rng(0))[0]).add_prefix("s")
    frame["batch"] = ["a"] * 3 + ["b"] * (RUN - 3)
    assert eckart.monitor(frame, 3, steps=["regress:batch"]).q_limit > 0


def test_a_few_wild_normal_rows_are_named_and_do_not_blind_the_chart():
    rows = simulated(np.random.default_rng(0))[1]
    clean = eckart.monitor(rows, 3)
    rows[[40, 300], [2, 7]] += 30
    chart = eckart.monitor(rows, 3)
    assert chart.remarks[0].values["rows"] == ("41", "301")
    assert chart.q_limit < 1.3 * clean.q_limit


def test_heavy_tails_widen_the_limit_of_t2():
    rng = np.random.default_rng(0)
    factors = rng.standard_normal((21_000, 8)) * np.exp(0.5 * rng.standard_normal((21_000, 1)))
    rows = factors @ rng.standard_normal((8, 20)) + 0.3 * rng.standard_normal((21_000, 20))
    chart = eckart.monitor(rows[:1000], 8)
    assert np.mean(chart.check(rows[1000:]).t2 > chart.t2_limit) < 0.03


@pytest.mark.parametrize("correlation", [0, 0.5, 0.9])
def test_the_memory_of_a_series_is_its_autocorrelation_time(correlation):
    series = lfilter([1], [1, -correlation], np.random.default_rng(0).standard_normal(100_000))
    assert memory_of(series) == pytest.approx((1 + correlation) / (1 - correlation), rel=0.1)


@pytest.mark.parametrize("scale", [True, False])
def test_a_long_run_gets_the_limit_that_refitting_each_fold_gives(scale):
    rng = np.random.default_rng(0)
    rows = lfilter([1], [1, -0.7], rng.standard_normal((1500, 3)) @ rng.random((3, 9)), axis=0)
    rows += 0.2 * rng.standard_normal(rows.shape)
    options = {"scale": scale, "weights": rng.integers(1, 4, 1500), "lags": 1}
    # With a step, even one that changes nothing here, each fold is fitted from its rows.
    refitted = eckart.monitor(np.exp(rows), 3, steps=["log"], **options)
    assert eckart.monitor(rows, 3, **options).q_limit == pytest.approx(refitted.q_limit, rel=1e-3)
