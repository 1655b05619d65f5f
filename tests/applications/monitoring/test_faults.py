"""When a fault began, which sensor showed it, and what is only chance."""

import re

import numpy as np
import pandas as pd
import pytest
from drawing import new_axes
from numpy.testing import assert_allclose
from reference import expected, reference_file
from running import refusal, run
from scipy.signal import lfilter

import eckart


def plant(n, seed=0, memory=0.0):
    rng, mixing = np.random.default_rng(seed), np.random.default_rng(9).standard_normal((2, 6))
    readings = rng.standard_normal((n, 2)) @ mixing + 0.2 * rng.standard_normal((n, 6))
    return pd.DataFrame(lfilter([1], [1, -memory], readings, axis=0), columns=list("abcdef"))


CHART = eckart.monitor(plant(500, 100), 2)


def codes(seen):
    return [remark.code for remark in seen.remarks]


def words(seen, folder):
    seen.save_report(folder / "page.html")
    page = (folder / "page.html").read_text(encoding="utf-8").partition("<main>")[2]
    return " ".join(re.sub("<[^>]*>", " ", page).replace("&#39;", "'").split())


@pytest.fixture(scope="module")
def tep():
    with np.load(reference_file("tep", "tep.npz")) as arrays:
        columns = arrays["columns"].tolist()
        runs = {n: pd.DataFrame(arrays[n], columns=columns) for n in arrays.files if n != "columns"}
    return eckart.monitor(runs["d00"]), runs


@pytest.mark.parametrize(
    ("fault", "suspects"),
    [
        ("d01_te", None),
        ("d02_te", None),
        ("d04_te", {"XMV_10"}),  # the reactor's cooling water, whose temperature steps
        ("d05_te", {"XMEAS_11", "XMEAS_22", "XMV_11"}),  # the condenser's, and the separator
        ("d06_te", {"XMEAS_1"}),  # the feed of A, which is lost
        ("d11_te", {"XMV_10"}),
        ("d14_te", {"XMEAS_9", "XMEAS_21", "XMV_10"}),  # the reactor's cooling valve sticks
    ],
)
def test_each_tennessee_eastman_fault_is_one_episode_from_its_start(tep, fault, suspects):
    chart, runs = tep
    seen = chart.check(runs[fault])
    assert 0 <= seen.onset + 1 - expected("tep")["fault_start_row_1based"] <= 11
    assert len(seen.faults) == 1
    assert seen.faults[0] in seen.episodes
    assert suspects is None or seen.onset_suspect in suspects


def test_the_healthy_tennessee_eastman_run_has_no_fault(tep):
    seen = tep[0].check(tep[1]["d00_te"])
    assert (seen.onset, seen.onset_suspect, codes(seen)) == (None, None, ["chance-alarms"])


@pytest.mark.parametrize(("memory", "confidence"), [(0, 0.99), (0, 0.9), (0.8, 0.99)])
def test_long_healthy_runs_raise_only_chance_alarms(memory, confidence):
    chart = eckart.monitor(plant(2000, 1, memory), 2, confidence=confidence)
    seen = chart.check(plant(20_000, 2, memory))
    assert seen.onset is None
    assert "chance-alarms" in codes(seen)


@pytest.mark.parametrize("seed", range(20))
def test_a_sudden_fault_is_dated_to_its_row(seed):
    new = plant(300, seed)
    new.loc[100 + seed :, "abcdef"[seed % 6]] += 8
    seen = CHART.check(new)
    assert 0 <= 100 + seed - seen.onset <= 1
    assert seen.onset_suspect == "abcdef"[seed % 6]


def test_quiet_and_empty_rows_split_no_fault_but_a_recovery_does():
    new = plant(900)
    new.loc[100:300:2, "b"] += 5
    new.loc[150:249] = np.nan
    new.loc[600:, "e"] -= 5
    seen = CHART.check(new)
    assert seen.faults == [(slice(100, 301), "b"), (slice(600, 900), "e")]
    assert sum(seen.alarm[rows].sum() for rows, _ in seen.episodes) == seen.alarm.sum()


def test_a_spike_is_neither_a_lasting_fault_nor_chance():
    new = plant(400)
    new.loc[50:52, "d"] += [9, 20, 9]
    seen = CHART.check(new)
    assert seen.onset is None
    assert seen.remarks[-1].values == {"count": 3, "place": "row 51", "suspect": "d"}


def test_scattered_alarms_beyond_the_rate_of_chance_are_not_called_chance():
    new = plant(2000)
    new.loc[::12, "c"] += 2.4
    assert "many-alarms" in codes(CHART.check(new))


def test_the_page_gives_the_time_of_the_onset_and_its_suspect(tmp_path):
    new = plant(200).assign(when=pd.date_range("2024-03-01", periods=200, freq="h"))
    new.loc[60:, "c"] += 5
    seen = CHART.check(new[["when", *"abcdef"]])
    assert re.search(
        r"begins at 2024-03-03.12:00\S*, where the suspect is 'c'", words(seen, tmp_path)
    )
    drawn = seen.plot.sensor("c", ax=new_axes()).lines[0].get_ydata()
    assert_allclose(drawn, (new["c"] - CHART.model.mean[2]) / CHART.model.std[2])


def test_the_page_names_what_was_not_seen(tmp_path):
    new = 0.1 * plant(100)
    new.loc[70:, "e"] = new.loc[5:6, "a"] = new.loc[20:29] = np.nan
    page = words(CHART.check(new), tmp_path)
    assert "No reading from 'e' in the last 30 rows, from row 70 on" in page
    assert "for want of any reading: 10 of the rows" in page
    assert "from the other sensors: 2 (in 'a')" in page
    assert "Every row" not in page
    assert "within the limits" not in words(CHART.check(new[20:30]), tmp_path)


def test_the_page_says_that_the_fit_did_not_converge(tmp_path, monkeypatch):
    monkeypatch.setattr("eckart.solvers.missing.em.MOST_STEPS", 1)
    normal = plant(100).mask(np.random.default_rng(0).random((100, 6)) < 0.3)
    with pytest.warns(RuntimeWarning, match="converge"):
        chart = eckart.monitor(normal, 2, missing="fit")
    assert not chart.converged
    assert "did not converge" in words(chart.check(plant(20)), tmp_path).partition("Control")[0]


def test_a_slow_healthy_process_seldom_seems_to_have_a_fault():
    """As a historian records it: the process drifts over hundreds of rows, the noise does not."""
    found = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        drifts = lfilter([0.14], [1, -0.99], rng.standard_normal((4000, 4)), axis=0)[1000:]
        rows = drifts @ rng.standard_normal((4, 12)) + 0.4 * rng.standard_normal((3000, 12))
        chart = eckart.monitor(rows[:2000], 4, scale=False)
        found += chart.check(rows[2000:]).onset is not None
        # The noise is quick, so a sensor that slips a little is still found at once.
        rows[2000:, 5] += 3
        assert chart.check(rows[2000:2040]).onset is not None
    assert found <= 2


def test_a_sensor_that_rests_at_zero_raises_no_alarm_until_it_moves():
    normal = plant(300).assign(valve=0.0)[["a", "valve", *"bcdef"]]
    normal.loc[::30, "c"] = np.nan
    chart = eckart.monitor(normal, 3, missing="fit")
    assert chart.check(normal).alarm.mean() < 0.05
    assert chart.check(normal.assign(valve=1e-9)).onset_suspect == "valve"


def test_the_command_learns_from_the_first_rows_of_one_file(tmp_path):
    rows = plant(400)
    rows.loc[330:, "d"] += 5
    rows.to_csv(tmp_path / "plant.csv", index=False)
    options = "--first", "300", "-k", "2", "-o", tmp_path / "out.csv"
    assert "begins at row 331," in run("monitor", tmp_path / "plant.csv", *options).stdout
    wanted = eckart.monitor(rows[:300], 2).check(rows[300:])
    assert_allclose(pd.read_csv(tmp_path / "out.csv")["q"], wanted.q)
    assert "none of its 400 rows" in refusal("monitor", tmp_path / "plant.csv", "--first", "400")


def test_a_sample_sheet_gives_the_batches_of_normal_and_new_rows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = plant(200).rename(index="r{}".format).rename_axis("run")
    sheet = pd.DataFrame({"shift": ["day", "night"] * 100}, rows.index)
    rows.loc[sheet["shift"] == "night", "a"] += 9
    steps = ["regress:shift"]
    wanted = eckart.monitor(rows.join(sheet)[:150], 2, steps=steps).check(rows.join(sheet)[150:])
    chart = eckart.monitor(rows[:150], 2, steps=steps, meta=sheet)
    assert_allclose(chart.check(rows[150:], meta=sheet).q, wanted.q)
    for name, frame in ("a", rows[:150]), ("b", rows[150:]), ("sheet", sheet):
        frame.to_csv(f"{name}.csv")
    options = "-k", "2", "--step", *steps, "--meta", "sheet.csv", "-o", "out.csv"
    run("monitor", "a.csv", "b.csv", *options)
    assert_allclose(pd.read_csv("out.csv")["q"], wanted.q)
