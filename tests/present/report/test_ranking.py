import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pages import Report
from running import run
from surveys import panel

import eckart
from eckart.interpret.ranking.recipes import RECIPES

FRAME = panel()
ONE_YEAR = FRAME.iloc[:, 2:].rename(index="place {}".format)


def formulas(report):
    """Each formula's terms, as a reader would copy them."""
    found = {}
    for name, right in re.findall(r"^(F|[PR]C\d) = (.*)$", "\n".join(report.words), re.MULTILINE):
        terms = re.findall(r"(−?) ?(\d+\.\d+) (\w+)", right)
        found.setdefault(name, []).append(
            {t: -float(n) if minus else float(n) for minus, n, t in terms}
        )
    return found


@pytest.mark.parametrize(
    ("recipe", "like"), [*((name, None) for name in RECIPES), ("textbook", "spss")]
)
def test_the_printed_formulas_give_the_scores(recipe, like, tmp_path):
    ranking = eckart.rank(ONE_YEAR, 3, cost="能耗", ideal={"消费": 70}, recipe=recipe, like=like)
    ranking.save_report(tmp_path / "page.html", intervals=False)
    report = Report(tmp_path / "page.html")
    known = {}
    for name, symbol, direction, mean, std in report.tables["Indicators"][1:]:
        cells = abs(ONE_YEAR[name] - 70) if direction == "Best at 70" else ONE_YEAR[name]
        known[symbol] = (cells - float(mean)) / float(std) * (1 if "More" in direction else -1)
    written = formulas(report)
    by_components, by_indicators = written.pop("F")
    for name, (terms,) in written.items():
        known[name] = sum(factor * known[symbol] for symbol, factor in terms.items())
    is_repaired = "weights-zeroed" in [remark.code for remark in ranking.remarks]
    for terms in [by_indicators] if is_repaired else [by_indicators, by_components]:
        score = sum(factor * known[symbol] for symbol, factor in terms.items())
        assert_allclose(score, ranking.score, atol=0.01)
    headings, first, *_ = report.tables["Scores and ranks"]
    assert (first[0], first[-1], headings[-1]) == (ranking.labels[ranking.order[0]], "1", "Rank")
    assert float(first[1]) == pytest.approx(known[headings[1]][first[0]], abs=0.01)


def test_a_repair_is_said_beside_the_formulas(tmp_path):
    eckart.rank(ONE_YEAR, 1).save_report(tmp_path / "page.html")
    report = Report(tmp_path / "page.html")
    assert "The negative ones are set to zero" in report.text
    assert "Z5" not in formulas(report)["F"][1]


def test_a_chinese_panel_goes_from_its_sheets_to_a_report_by_one_command(tmp_path):
    with pd.ExcelWriter(book := tmp_path / "面板.xlsx") as writer:
        for year, part in FRAME.groupby("年份"):
            part.drop(columns="年份").to_excel(writer, sheet_name=str(year), index=False)
    options = "--within", "年份", "--cost", "能耗", "--lang", "zh", "-o", tmp_path / "ranks.csv"
    run("rank", book, *options, "--report", tmp_path / "page.html")
    report, wanted = Report(tmp_path / "page.html"), eckart.rank(FRAME, within="年份", cost="能耗")
    headings, *rows = report.tables["各期名次"]
    assert headings == ["地区", "2020", "2021", "2022"]
    assert [row[0] for row in rows] == wanted.panel.units
    assert_array_equal([[*map(int, row[1:])] for row in rows], wanted.panel.rank)
    assert {"KMO 和巴特利特检验", "总方差解释", "成分矩阵", "成分得分系数矩阵", "指标权重"} <= set(
        report.tables
    )
    assert f"{wanted.panel.units[wanted.panel.gains.argmax()]}上升最多" in report.text
    assert str(tmp_path) not in report.html
    prose = [text for text in report.words if not text.startswith("eckart rank")]
    assert [text for text in prose if re.search(r"[a-z]{2,} [a-z]{2,}", text)] == []
    written = pd.read_csv(tmp_path / "ranks.csv").set_index(["地区", "年份"])
    assert_array_equal(written.loc[list(wanted.labels), "rank"], wanted.rank)


def test_a_workbook_has_every_row_with_its_interval(tmp_path):
    ranking = eckart.rank(FRAME, within="年份", cost="能耗", like="spss")
    ranking.save_report(tmp_path / "book.xlsx")
    found = pd.read_excel(tmp_path / "book.xlsx", sheet_name="Scores and ranks")
    assert found.iloc[:, :2].astype(str).values.tolist() == [
        [r, str(y)] for r, y in ranking.labels[ranking.order]
    ]
    wanted = np.c_[ranking.rotated.scores, ranking.score, ranking.rank, ranking.rank_interval]
    assert_allclose(found.iloc[:, 2:], wanted[ranking.order], atol=1e-12)


@pytest.mark.parametrize(
    "make",
    [
        lambda: eckart.rank(ONE_YEAR[["产值"]]),
        lambda: eckart.rank(ONE_YEAR[["产值", "能耗"]], 1),
        lambda: eckart.rank(ONE_YEAR[:3], None, recipe="rotated"),
        lambda: eckart.rank(ONE_YEAR.assign(same=1.0) * 1e-7, scale=False, recipe="rotated"),
        lambda: eckart.rank(ONE_YEAR.mask(np.eye(30, 5, dtype=bool)).to_numpy(), missing="drop"),
        lambda: eckart.rank(ONE_YEAR.to_numpy(), within=FRAME["年份"]),
        lambda: eckart.rank(FRAME[FRAME["年份"] == 2020], within="年份"),
    ],
)
def test_odd_rankings_have_a_report_once_loaded(make, tmp_path):
    make().save(tmp_path / "ranking")
    eckart.load(tmp_path / "ranking").save_report(tmp_path / "page.html")
    report = Report(tmp_path / "page.html")
    assert "the ranking is led by" in report.text.lower()
    assert not re.search(r"\bnan\b", report.text)
