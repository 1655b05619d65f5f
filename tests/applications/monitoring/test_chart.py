import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import expected, reference_file
from scipy import stats

import eckart


def process(n, p=10, factors=3, seed=0):
    rng = np.random.default_rng(seed)
    signal = rng.standard_normal((n, factors)) @ rng.standard_normal((factors, p))
    return (signal + 0.2 * rng.standard_normal((n, p))) * np.geomspace(0.01, 100, p) + 50


def named(rows):
    return pd.DataFrame(rows, columns=[f"s{j}" for j in range(rows.shape[1])])


@pytest.fixture(scope="module")
def tep():
    with np.load(reference_file("tep", "tep.npz")) as arrays:
        runs = {name: arrays[name] for name in arrays.files}
    columns = runs.pop("columns").tolist()
    runs = {name: pd.DataFrame(rows, columns=columns) for name, rows in runs.items()}
    return eckart.monitor(runs["d00"], 11, q_limit="jackson-mudholkar"), runs, expected("tep")


def test_tennessee_eastman_limits_and_false_alarms(tep):
    chart, runs, truth = tep
    assert chart.t2_limit == pytest.approx(truth["limits"]["t2"], rel=1e-9)
    assert chart.q_limit == pytest.approx(truth["limits"]["q"], rel=1e-9)
    seen = chart.check(runs["d00_te"])
    assert_allclose(seen.t2[:10], truth["d00_te_first_10"]["t2"], rtol=1e-8)
    assert_allclose(seen.q[:10], truth["d00_te_first_10"]["q"], rtol=1e-8)
    rates = {"t2": np.mean(seen.t2 > chart.t2_limit), "q": np.mean(seen.q > chart.q_limit)}
    assert rates == pytest.approx(truth["false_alarms"]["d00_te"])


@pytest.mark.parametrize("fault", ["d01_te", "d04_te", "d05_te", "d11_te"])
def test_tennessee_eastman_detection_rates_and_contributors(tep, fault):
    chart, runs, truth = tep
    seen = chart.check(runs[fault][160:])
    rates = {"t2": np.mean(seen.t2 > chart.t2_limit), "q": np.mean(seen.q > chart.q_limit)}
    assert rates == pytest.approx(truth["faults"][fault])
    top = np.argsort(-seen.contributions.mean(axis=0))[:3]
    assert [chart.sensors[j] for j in top] == truth["top_q_contributors"][fault]


def test_the_default_limit_has_fewer_false_alarms_on_tennessee_eastman(tep):
    classical, runs, _ = tep
    chart = eckart.monitor(runs["d00"], 11)
    assert chart.t2_limit == classical.t2_limit
    assert np.mean(chart.check(runs["d00_te"]).q > chart.q_limit) < 0.03
    assert chart.check(runs["d04_te"][160:]).alarm.mean() > 0.97


@pytest.mark.parametrize("lags", [0, 2])
def test_contributions_add_up(lags):
    rows = process(300)
    seen = eckart.monitor(rows[:200], 3, lags=lags).check(rows[200:])
    assert seen.contributions.shape == seen.reconstruction_contributions.shape == (100, 10)
    assert_allclose(seen.contributions.sum(axis=1), seen.q)
    assert_allclose(seen.t2_contributions.sum(axis=1), seen.t2)


def test_a_reconstruction_contribution_is_the_most_that_one_sensor_can_lower_the_index():
    rows = process(201)
    chart = eckart.monitor(rows[:200], 3)
    for j, gain in enumerate(chart.check(rows[200]).reconstruction_contributions[0]):
        steps = np.array([-1, 0, 1])
        seen = chart.check(rows[200] + np.outer(steps * chart.model.std[j], np.eye(10)[j]))
        a, b, _ = np.polyfit(steps, seen.t2 / chart.t2_limit + seen.q / chart.q_limit, 2)
        assert gain == pytest.approx(b * b / (4 * a))


@pytest.mark.parametrize(("k", "lags", "gaps"), [(3, 0, 0), (None, 0, 0), (6, 1, 0), (3, 0, 1)])
def test_the_faulty_sensor_is_named(k, lags, gaps):
    rows = named(process(440))
    chart = eckart.monitor(rows[:400], k, lags=lags)
    for j, sensor in enumerate(rows):
        new = rows[400:].copy()
        new[sensor] += 8 * rows[sensor].std()
        if gaps:
            new.iloc[:, j - 1] = np.nan
        seen = chart.check(new)
        assert seen.alarm.all()
        assert set(seen.suspect) == {sensor}
        assert seen.episodes == [(slice(0, 40), sensor)]


def test_new_rows_are_matched_by_name_in_every_form():
    rows = named(process(120))
    chart = eckart.monitor(rows[:100], 3)
    truth = chart.check(rows[100:].to_numpy()).q
    shuffled = rows[100:].iloc[:, ::-1].assign(note="text")
    assert_allclose(chart.check(shuffled).q, truth)
    assert_allclose(chart.check(pl.DataFrame(shuffled.to_dict("list"))).q, truth)
    assert_array_equal(chart.check(shuffled).labels, np.arange(100, 120))
    flat = rows.iloc[100]
    for row in (flat.to_numpy(), flat.tolist(), shuffled.iloc[0], flat[::-1].to_dict()):
        assert_allclose(chart.check(row).q, truth[:1])
    with pytest.raises(ValueError, match="lacks the column 's3'"):
        chart.check(shuffled.drop(columns="s3"))
    with pytest.raises(ValueError, match="expecting 10"):
        chart.check(np.zeros((2, 9)))


def test_missing_readings_are_estimated_and_an_empty_row_is_not_judged():
    rows = process(203)
    chart, new = eckart.monitor(rows[:200], 3), rows[200:].copy()
    whole = chart.check(new)
    new[0, 4] = new[1] = np.nan
    before = new.copy()
    seen = chart.check(new)
    assert_array_equal(new, before)
    assert seen.t2[0] == pytest.approx(whole.t2[0], rel=0.2)
    assert seen.contributions[0, 4] == 0
    assert_allclose(chart.check([None, *new[2, 1:]]).q, chart.check(np.r_[np.nan, new[2, 1:]]).q)
    assert np.isnan([seen.t2[1], seen.q[1]]).all()
    assert not seen.alarm[1]
    assert seen.q[2] == pytest.approx(whole.q[2])
    assert "Not checked" in str(seen)


def test_wild_readings_alarm_and_infinite_ones_are_refused():
    rows = named(process(100))
    chart = eckart.monitor(rows, 3)
    seen = chart.check(np.array([[1e300] * 10, [1e308, -1e308] * 5]))
    assert seen.alarm.all()
    assert "Alarms in 2 of 2" in str(seen)
    with pytest.raises(ValueError, match="'s2' has an infinity"):
        chart.check(rows[:1].assign(s2=np.inf))


def test_with_every_direction_kept_it_is_hotellings_test():
    rows = process(90, p=4)
    chart = eckart.monitor(rows[:40], None)
    seen, centred = chart.check(rows[40:]), rows[40:] - rows[:40].mean(axis=0)
    assert_allclose(seen.t2, np.vecdot(centred @ np.linalg.inv(np.cov(rows[:40].T)), centred))
    assert chart.t2_limit == pytest.approx(4 * 41 * 39 / (40 * 36) * stats.f.ppf(0.99, 4, 36))
    assert chart.q_limit == 0
    assert not seen.q.any()
    assert "Q is empty" in str(chart)


@pytest.mark.parametrize("k", [3, None])
@pytest.mark.parametrize(("value", "move"), [(0.0, 1e-4), (0.1, 1e-3), (5000.0, -1.0)])
def test_a_constant_sensor_is_quiet_until_it_moves(k, value, move, caplog):
    rows = named(process(400, p=6)).assign(valve=value)
    chart = eckart.monitor(rows[:100], k)
    assert "valve" in caplog.text
    assert chart.check(rows[100:].astype("float32")).alarm.mean() < 0.06
    seen = chart.check(rows[100:].assign(valve=value + move))
    assert (seen.q > chart.q_limit).all()
    assert (seen.contributions.argmax(axis=1) == 6).all()
    assert np.mean(seen.suspect == "valve") > 0.95


def test_one_blip_in_a_quiet_sensor_does_not_tie_the_limit_to_its_units():
    rows, blip = process(60), np.eye(60)[:, 7:8]
    limits = [eckart.monitor(np.hstack([rows, blip * unit]), 3).q_limit for unit in (1e-6, 1e6)]
    assert limits[0] == pytest.approx(limits[1], rel=1e-3)


@pytest.mark.parametrize("q_limit", ["cv", "jackson-mudholkar"])
def test_an_exact_balance_is_watched_without_alarms_from_rounding(q_limit):
    flows = np.random.default_rng(0).normal(100, 3, (2000, 3))
    rows = np.column_stack([flows, flows.sum(axis=1)])
    chart = eckart.monitor(rows[:100], None, q_limit=q_limit)
    assert chart.k == 3
    assert (chart.check(rows).q <= chart.q_limit).all()
    assert chart.check(rows + np.array([0, 0, 0, 1e-3])).alarm.all()


def test_lags_catch_a_jump_that_the_level_hides():
    steps = np.random.default_rng(0).standard_normal((3000, 3))
    rows = pd.DataFrame(steps).ewm(alpha=0.03, adjust=False).mean().to_numpy()[500:]
    new = rows[2000:2010].copy()
    new[5, 1] -= 2 * np.sign(new[5, 1]) * rows[:, 1].std()
    assert not eckart.monitor(rows[:2000], None).check(new).alarm[5]
    seen = eckart.monitor(rows[:2000], 3, lags=1).check(new)
    assert seen.alarm[5]
    assert seen.suspect[5] == "V2"


def test_watching_row_by_row_equals_checking_at_once():
    rows = process(130)
    chart = eckart.monitor(rows[:100], 5, lags=2)
    whole = chart.check(rows[100:])
    assert_allclose([seen.q[0] for seen in chart.watch(rows[100:])], whole.q)
    assert_allclose(chart.check(rows[110:], before=rows[100:110]).t2, whole.t2[10:])


def test_weights_count_rows_and_incomplete_rows_can_be_dropped():
    rows, counts = process(60), np.arange(60) % 3
    weighted = eckart.monitor(rows, 3, weights=counts, q_limit="jackson-mudholkar")
    repeated = eckart.monitor(rows.repeat(counts, axis=0), 3, q_limit="jackson-mudholkar")
    assert (weighted.t2_limit, weighted.q_limit) == pytest.approx(
        (repeated.t2_limit, repeated.q_limit)
    )
    gappy = rows.copy()
    gappy[0, 0] = np.nan
    dropped = eckart.monitor(gappy, 3, missing="drop")
    assert dropped.q_limit == pytest.approx(eckart.monitor(rows[1:], 3).q_limit)


@pytest.mark.parametrize("k", ["cv", 3])
def test_a_sensor_that_was_read_only_briefly_can_be_learnt(k):
    rows = process(100)
    gappy = rows.copy()
    gappy[8:, 2] = np.nan
    chart = eckart.monitor(gappy, k, missing="fit")
    assert 0 < chart.q_limit < np.inf


def test_an_outlier_among_the_normal_rows_is_pointed_out():
    rows = process(100)
    rows[17] += 8 * (rows[17] - rows.mean(axis=0))
    chart = eckart.monitor(rows, 3)
    assert 17 in chart.unusual_rows
    assert chart.training_t2_limit == pytest.approx(99**2 / 100 * stats.beta.ppf(0.99, 1.5, 48))


def test_a_saved_chart_checks_alike(tmp_path):
    rows = named(process(150))
    chart = eckart.monitor(rows[:100], lags=1)
    chart.save(tmp_path / "chart.npz")
    loaded = eckart.load(tmp_path / "chart.npz")
    assert_array_equal(loaded.check(rows[100:]).q, chart.check(rows[100:]).q)
    assert str(loaded) == str(chart)
    chart.check(rows).save(tmp_path / "seen.npz")
    assert str(eckart.load(tmp_path / "seen.npz")) == str(chart.check(rows))


def test_no_new_rows_give_no_alarms():
    seen = eckart.monitor(process(50), 3, lags=1).check(np.empty((0, 10)))
    assert seen.contributions.shape == (0, 10)
    assert "0 of 0" in str(seen)


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (process(4), {}, "at least 5 usable"),
        (process(12), {"lags": 3}, "fewer lags"),
        (process(8), {"k": 7}, "too few for k=7"),
        (process(50), {"confidence": 99}, "confidence"),
        (process(50), {"q_limit": "box"}, "q_limit"),
        (process(50), {"lags": -1}, "lags"),
        (np.ones((50, 3)), {}, "no sensor varies"),
        (eckart.moments(process(50)), {}, "rows themselves"),
        (
            np.where(np.eye(50, 10, -3), np.nan, process(50)),
            {"lags": 1},
            "0 has a missing.*index 3",
        ),
    ],
)
def test_bad_arguments_are_named(rows, options, message):
    with pytest.raises(ValueError, match=message):
        eckart.monitor(rows, **options)


def test_weights_are_named_or_matched_by_label_and_excuse_gaps():
    rows = named(process(60)).set_axis(np.arange(60) + 5)
    weights = pd.Series(np.arange(60) % 3, rows.index)
    truth = eckart.monitor(rows, 3, weights=weights.to_numpy())
    rows.iloc[0, 0] = np.nan
    for data, given in (rows, weights[::-1]), (rows.assign(count=weights), "count"):
        chart = eckart.monitor(data, 3, weights=given)
        assert (chart.sensors, chart.q_limit) == (truth.sensors, pytest.approx(truth.q_limit))


def test_checked_rows_keep_all_their_labels(tmp_path):
    rows = named(process(100))
    chart = eckart.monitor(rows, 3)
    rows.index = pd.MultiIndex.from_product(
        [["north", "south"], range(50)], names=["line", "batch"]
    )
    chart.check(rows).save(tmp_path / "seen")
    seen = eckart.load(tmp_path / "seen")
    assert (seen.labels[51], seen.row_name(51)) == (("south", 1), "south 1")
    assert chart.check(rows.iloc[51]).row_name(0) == "south 1"


def test_the_sensors_can_be_chosen():
    rows = process(100)
    truth = eckart.monitor(rows[:, [4, 0, 7]], 1).check(rows[:, [4, 0, 7]]).q
    for data, columns in (rows, [4, 0, 7]), (named(rows), ["s4", "s0", "s7"]):
        assert_allclose(eckart.monitor(data, 1, columns=columns).check(data).q, truth)


@pytest.mark.parametrize("lags", [0, 1])
def test_steps_equal_the_same_work_done_beforehand(lags, tmp_path):
    rows = named(np.exp(process(160) / 100))
    logs = np.log(rows).iloc[:, 5:]
    weights = np.arange(100) != 40
    rows.iloc[40] = 0  # a shutdown, which has no logarithm and no weight
    rows.iloc[120, 6] = logs.iloc[120, 1] = np.nan
    options = {"lags": lags, "weights": weights}
    eckart.monitor(rows[:100], 2, steps=["log", "top:5"], **options).save(tmp_path / "chart")
    chart, truth = eckart.load(tmp_path / "chart"), eckart.monitor(logs[:100], 2, **options)
    assert (chart.sensors, chart.q_limit) == (truth.sensors, pytest.approx(truth.q_limit))
    seen = chart.check(rows[100:].iloc[:, ::-1])
    assert_allclose(seen.q, truth.check(logs[100:]).q)
    assert_array_equal(seen.labels, np.arange(100, 160))
    assert_allclose([each.q[0] for each in chart.watch(rows[100:].to_numpy())], seen.q)
    assert "Steps: log, then top:5." in str(chart)


def test_given_divisors_serve_every_lag():
    rows, divisors = named(process(150)), np.geomspace(0.01, 100, 10)
    by_name = dict(zip(rows.columns[::-1], divisors[::-1], strict=True))
    chart = eckart.monitor(rows[:100], 3, lags=1, scale=by_name)
    truth = eckart.monitor(rows[:100] / divisors, 3, lags=1, scale=False)
    assert chart.q_limit == pytest.approx(truth.q_limit)
    assert_allclose(chart.check(rows).q, truth.check(rows / divisors).q)
    assert "divided as given" in str(chart.check(rows))
