import io
import json
import re

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal
from surveys import panel

import eckart
from eckart.cli.main import main


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    values = rng.standard_normal((45, 2)) @ np.kron(np.eye(2), [2, 2, 1]) + rng.normal(size=(45, 6))
    index = pd.Index([f"地区{i}" for i in range(45)], name="地区")
    return pd.DataFrame(values, index, ["产值", "b", "debt", "d", "e", "pH"])


@pytest.fixture
def run(frame, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def invoke(*options, status=0, table=frame):
        table.to_csv("table.csv")
        result = CliRunner().invoke(main, ["rank", "table.csv", *options], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return invoke


def test_prints_every_row_from_the_best_and_the_weights(run, frame):
    ranking = eckart.rank(frame, cost="debt")
    lines = run("--cost", "debt").stdout.splitlines()
    assert [line.split()[0] for line in lines[4:49]] == list(frame.index[ranking.order])
    assert any(line.split()[::3] == ["debt", "less"] for line in lines)
    assert "standardised" in lines[0]


def test_json_and_output_follow_the_rows_of_the_file(run, frame):
    ranking = eckart.rank(frame, 3, cost=["debt", "e"], ideal={"pH": -1})
    options = "-k", "3", "--cost", "debt,e", "--ideal", "pH=-1", "--json", "-o", "out.csv"
    found, written = json.loads(run(*options).stdout), pd.read_csv("out.csv", index_col=0)
    assert found["labels"] == list(written.index) == list(frame.index)
    assert_allclose(found["weights"], ranking.weights)
    for name in ("score", "rank"):
        assert_allclose(found[name], getattr(ranking, name))
        assert_allclose(written[name], getattr(ranking, name))
    assert_array_equal(found["rank_interval"], ranking.rank_interval)
    assert_array_equal(written[["rank_best", "rank_worst"]], ranking.rank_interval)


def test_like_spss(run, frame):
    frame.iloc[3, 1] = np.nan
    ranking = eckart.rank(frame, "kaiser", like="spss", missing="drop")
    result = run("--like", "spss", "-o", "out.xlsx")
    for title in ("总方差解释", "旋转后的成分矩阵", "成分得分系数矩阵", "KMO"):
        assert title in result.stdout
    assert "missing cells: 1" in result.stderr
    written = pd.read_excel("out.xlsx", index_col=0)
    assert_allclose(written["score"], ranking.score)
    assert_allclose(written[["RC1", "RC2"]].std(), 1)
    found = json.loads(run("--like", "spss", "-k", "3", "--missing", "fit", "--json").stdout)
    assert (found["k"], None in found["rank"]) == (3, False)


def test_keeps_ids_and_a_rank_that_the_file_had(run, frame):
    table = frame.assign(rank=np.arange(45) % 7, firm_id=[f"{i:04}" for i in range(45)])
    options = "--exclude", "rank", "--keep", "rank", "--no-intervals", "-o", "-"
    written = pd.read_csv(io.StringIO(run(*options, table=table).stdout), dtype=str)
    assert list(written) == ["地区", "rank (input)", "firm_id", "score", "rank"]
    assert written["firm_id"][1] == "0001"


def test_a_saved_ranking_places_new_rows(run, frame):
    run("--cost", "debt", "--model", "ranking.npz")
    result = CliRunner().invoke(main, ["transform", "ranking.npz", "table.csv", "-o", "-"])
    placed = pd.read_csv(io.StringIO(result.stdout))
    assert_array_equal(placed["rank"], eckart.rank(frame, cost="debt").rank)


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (["--cost", "price"], 1, "table.csv: --cost names the column 'price'"),
        (["--cost", "pH", "--ideal", "pH=7"], 1, "choose one"),
        (["-k", "9"], 1, "at most 6"),
        (["--lang", "zh"], 2, "give --report too"),
        (["--report", "page.pdf"], 2, ".html"),
        (["--within", "year"], 1, "--within names the column 'year'"),
        (["--ideal", "pH"], 2, "as in pH=7.0"),
        (["--recipe", "best"], 2, "textbook"),
        (["--json", "-o", "-"], 2, "cannot share"),
        (["-o", "table.csv"], 2, "also an input"),
    ],
)
def test_failures(run, options, status, message):
    assert message in run(*options, status=status).stderr


def test_a_panel_keeps_its_regions_and_years_in_every_output(run):
    table = panel().assign(备注="无", wave=[3, 1, 2] * 10).set_index("地区")
    wanted = eckart.rank(panel(), within="年份")
    options = "--no-intervals", "--columns", "产值:能耗"
    printed = run(*options, "--keep", "备注,wave", "-o", "out.csv", table=table).stdout
    assert list(pd.read_csv("out.csv")) == ["地区", "年份", "备注", "wave", "score", "rank"]
    assert re.search(r"北京 202\d", printed)
    for within in "年份", "wave":
        found = json.loads(run(*options, "--within", within, "--json", table=table).stdout)
        assert (found["within"], found["rank"]) == (within, list(wanted.rank))
        assert found["labels"][0][0] == "北京"


def test_weights_from_a_column_or_from_a_sheet(run, frame):
    counts = pd.Series(1 + np.arange(45) % 3, frame.index, name="people")
    counts[::-1].to_csv("sheet.csv")
    repeated = eckart.rank(frame.loc[frame.index.repeat(counts)]).weights
    options = "--weights", "people", "--json", "--no-intervals"
    for result in (
        run(*options, "--meta", "sheet.csv"),
        run(*options, "--columns", "产值:pH", table=frame.join(counts)),
    ):
        assert_allclose(json.loads(result.stdout)["weights"], repeated)
