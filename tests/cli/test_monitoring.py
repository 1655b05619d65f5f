import io
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose
from reference import reference_file

import eckart
from eckart.cli.main import main
from eckart.files.options import ReadOptions
from eckart.files.text.live_pipe import arriving_tables

SENSORS = ["flow", "level", "heat", "speed"]


@pytest.fixture
def plant(tmp_path, monkeypatch):
    """normal.csv, and new.csv with its columns reversed and a fault in `heat` from row 11."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    values = rng.standard_normal((220, 1)) + 0.1 * rng.standard_normal((220, 4))
    values[210:, 2] += 3
    rows = pd.DataFrame(values, pd.Index([f"t{i}" for i in range(220)], name="at"), SENSORS)
    rows[:200].to_csv("normal.csv")
    rows[200:].iloc[:, ::-1].to_csv("new.csv")
    return rows[:200], rows[200:]


def run(*arguments, **options):
    return CliRunner().invoke(main, ["monitor", *arguments], **options)


def test_it_writes_what_the_library_finds(plant, tmp_path):
    result = run("normal.csv", "new.csv", "-k", "1", "-o", "out.csv", "--report", "out.html")
    assert result.exit_code == 0
    assert "heat" in result.stdout
    table, seen = pd.read_csv("out.csv"), eckart.monitor(plant[0], 1).check(plant[1])
    assert list(table) == ["at", "t2", "q", "alarm", "suspect"]
    assert_allclose(table[["t2", "q"]].T, [seen.t2, seen.q])
    assert table["alarm"][10:].all()
    assert set(table["suspect"][10:]) == {"heat"}
    assert (tmp_path / "out.html").read_text(encoding="utf-8").count("<svg") == 5


def test_a_saved_chart_stands_in_for_the_normal_rows(plant):
    assert run("normal.csv", "--lags", "1", "--exclude", "speed", "--model", "chart").exit_code == 0
    direct = run("normal.csv", "new.csv", "--lags", "1", "--exclude", "speed", "-o", "-")
    assert run("chart", "new.csv", "-o", "-").stdout == direct.stdout
    assert direct.stdout.count("\n") == 21
    refused = run("chart", "new.csv", "-k", "2")
    assert refused.exit_code == 2
    assert "-k cannot change a saved chart" in refused.stderr


def test_bad_input_gets_one_line_that_names_the_file(plant):
    plant[1].drop(columns="heat").to_csv("short.csv")
    plant[1].assign(heat=[np.nan, *range(19)]).to_csv("gap.csv")
    eckart.pca(plant[0]).save("model.npz")
    for arguments, words in (
        (["normal.csv", "short.csv"], ["short.csv", "'heat'"]),
        (["normal.csv", "gap.csv", "--missing", "refuse"], ["gap.csv", "--missing fit"]),
        (["model.npz", "new.csv"], ["model.npz", "not a chart"]),
    ):
        result = run(*arguments)
        assert result.exit_code == 1
        assert all(word in result.stderr.splitlines()[-1] for word in words)
    assert run("normal.csv", "gap.csv").exit_code == 0
    assert run("normal.csv", "new.csv", "-o", "new.csv").exit_code == 2


@pytest.mark.parametrize("ending", ["close", "interrupt", "bad row"])
def test_each_row_on_a_pipe_is_answered_before_the_next_is_sent(plant, tmp_path, ending):
    if ending == "interrupt" and os.name == "nt":
        pytest.skip("Windows cannot send this signal to one process")
    chart = eckart.monitor(plant[0], 2, lags=1)
    chart.save("chart.npz")
    header, *lines = (tmp_path / "new.csv").read_bytes().splitlines(keepends=True)
    command = [sys.executable, "-m", "eckart", "monitor", "chart.npz", "-", "-o", "out.csv"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    settings = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    with ThreadPoolExecutor() as pool, subprocess.Popen(command, env=settings, **pipes) as child:

        def answer(sent):
            child.stdin.write(sent)
            child.stdin.flush()
            return pool.submit(child.stdout.readline).result(timeout=300)

        try:
            answers = [answer(header + lines[0]), answer(b""), *map(answer, lines[1:])]
            if ending == "interrupt":
                child.terminate()
                child.wait(300)
            errors = child.communicate(b"t9,1,2,oops,4\n" if ending == "bad row" else None, 300)[1]
        finally:
            child.kill()
    printed = pd.read_csv(io.BytesIO(b"".join(answers)))
    assert_allclose(printed["q"], chart.check(plant[1]).q)
    if ending == "bad row":
        assert not (tmp_path / "out.csv").exists()
    else:
        pd.testing.assert_frame_equal(pd.read_csv("out.csv"), printed)
    assert child.returncode == {"close": 0, "interrupt": 128 + signal.SIGTERM, "bad row": 1}[ending]
    assert (b"line 22, column 'level': 'oops'" in errors) == (ending == "bad row")


class Trickle(io.RawIOBase):
    """A pipe that gives one piece at each read."""

    def __init__(self, pieces):
        self.pieces = list(pieces)

    def readable(self):
        return True

    def readinto(self, buffer):
        piece = self.pieces.pop(0) if self.pieces else b""
        buffer[: len(piece)] = piece
        return len(piece)


@pytest.mark.parametrize(
    "text",
    [
        "a,b\n1.5,2\n3,NA\n5,6\n",
        "\ufeffb;a\r\n2;1,5\r\n;3\r\n6;5",
        "Plant 7\n\nwhen\ta\tb\nMon\t1.5\t2\n\n# cleaned\nTue\t3\t\nWed\t5\t6\n",
        "1.5 2\n3 ?\n5 6\n",
        'note,a,b\n"two\nlines",1.5,2\n,3,\nx,5,6\n',
    ],
)
@pytest.mark.parametrize("size", [None, 3])
def test_arriving_rows_follow_the_rules_for_files(text, size):
    data = text.encode()
    pieces = (
        [data[i : i + size] for i in range(0, len(data), size)] if size else data.splitlines(True)
    )
    tables = list(arriving_tables(io.BufferedReader(Trickle(pieces)), ["a", "b"], ReadOptions()))
    assert [table.columns for table in tables] == [("a", "b")] * 3
    assert_allclose(np.vstack(tables), [[1.5, 2], [3, np.nan], [5, 6]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("a,b\n", "no rows"),
        ("a,c\n1,2\n", "no column 'b'"),
        ("a,b\n1,2\n3,4,5\n", "line 3: the row has 3 fields"),
        ("1.5,2.5,3.5\n", "3 columns"),
    ],
)
def test_arriving_rows_that_do_not_fit_are_refused(text, message):
    pipe = io.BufferedReader(Trickle(text.encode().splitlines(True)))
    with pytest.raises(ValueError, match=message):
        list(arriving_tables(pipe, ["a", "b"], ReadOptions()))


TIMES = pd.date_range("2024-10-27", periods=220, freq="15min")
LAYOUTS = {
    "date and time": {"Date": TIMES.strftime("%Y-%m-%d"), "Time": TIMES.strftime("%H:%M")},
    "repeated hour": {"Timestamp": TIMES.floor("h").strftime("%Y-%m-%d %H:%M")},
    "name and time": {"Sample": [f"S{i}" for i in range(220)], "Taken": TIMES.astype(str)},
    "elapsed time": {"Time": 0.25 * np.arange(220)},
    "time last": {"Taken": TIMES.astype(str)},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_checked_rows_keep_their_times_from_files_and_frames(plant, layout):
    labels = pd.DataFrame(LAYOUTS[layout])
    parts = [labels, pd.concat(plant, ignore_index=True)]
    rows = pd.concat(parts[::-1] if layout == "time last" else parts, axis=1)
    normal, new = rows[:200], rows[200:].reset_index(drop=True)
    normal.to_csv("normal.csv", index=False)
    new.to_csv("new.csv", index=False)
    assert run("normal.csv", "new.csv", "-k", "1", "-o", "out.csv").exit_code == 0
    pd.testing.assert_frame_equal(pd.read_csv("out.csv").iloc[:, :-4], new[list(labels)])
    chart = eckart.monitor(normal, 1)
    assert chart.sensors == tuple(SENSORS)
    for given in new, pl.DataFrame(new.to_dict("list")).lazy(), "new.csv":
        seen = chart.check(given)
        assert seen.row_name(seen.onset) == " ".join(map(str, labels.iloc[210]))


def test_tennessee_eastman_goes_from_its_file_to_a_page(tmp_path):
    file, page = str(reference_file("tep", "tep.npz")), tmp_path / "page.html"
    run(file, file, "--sheet", "d00", "--new-sheet", "d06_te", "--report", str(page))
    assert "begins at row 161, where the suspect is &#39;XMEAS_1" in page.read_text("utf-8")


def test_steps_are_saved_with_the_chart_and_act_on_a_pipe(plant):
    steps = ["--step", "snv", "--step", "top:3", "--scale-by", "pareto"]
    assert run("normal.csv", "-k", "1", *steps, "--model", "chart").exit_code == 0
    truth = eckart.monitor(plant[0], 1, steps=["snv", "top:3"], scale="pareto").check(plant[1])
    for result in run("chart", "new.csv", "-o", "-"), run("chart", "-", input=plant[1].to_csv()):
        assert_allclose(pd.read_csv(io.StringIO(result.stdout))["q"], truth.q)
    assert "cannot change a saved chart" in run("chart", "new.csv", *steps[-2:]).stderr
