import re

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from numpy.testing import assert_allclose
from pages import Report, run_report, sheets_of
from reference import expected, reference_file
from surveys import AGREEMENT, in_words, survey

import eckart

ITEMS = survey(1000)
MODEL = eckart.factor_analysis(ITEMS, rotation="varimax", sign="sum")


@pytest.fixture
def path(tmp_path):
    ITEMS.to_csv(tmp_path / "items.csv", index=False)
    return tmp_path / "items.csv"


def sheet(path, name):
    return pd.read_excel(path, sheet_name=name, index_col=0)


def test_one_command_gives_findings_on_the_rotated_factors(path):
    run_report(path, out := path.with_suffix(".html"), "--method", "ml")
    report, scale = Report(out), MODEL.scales["F1"]
    assert re.search(r"F1 \(\d+\.\d%\) is measured by a1, a2, a\d, a\d and x\.", report.text)
    assert f"With a4 reversed, α = {scale.alpha:.2f} and ω = {scale.omega:.2f}." in report.text
    assert "No loading reaches 0.3 for z." in report.text
    assert "on more than one factor for x." in report.text
    assert f"RMSEA = {MODEL.test.rmsea:.3f} and TLI = {MODEL.test.tli:.3f}" in report.text
    assert "eckart report items.csv -o items.html --method ml" in report.text
    _, *rows = report.tables["Rotated Factor Matrix"]
    assert "".join(row[0][0] for row in rows if row[0] != "z") == "aaaaxbbbb"
    assert rows[0] == ["a1", f"{MODEL.loadings[0, 0]:.3f}", ""]
    assert [name for name in report.drawn if name in ITEMS] == [row[0] for row in rows]


def test_a_workbook_has_every_number_and_the_scores(path):
    options = "--method", "minres", "--rotation", "oblimin", "--correlation", "spearman", "-k", 2
    run_report(path, out := path.with_suffix(".xlsx"), *options)
    model = eckart.factor_analysis(
        ITEMS, 2, method="minres", rotation="oblimin", correlation="spearman", sign="sum"
    )
    assert_allclose(sheet(out, "Pattern Matrix").loc[list(ITEMS)], model.loadings)
    assert_allclose(sheet(out, "Structure Matrix").loc[list(ITEMS)], model.structure)
    assert_allclose(sheet(out, "Correlation Matrix"), ITEMS.corr("spearman"), atol=1e-12)
    assert_allclose(sheet(out, "Factor Scores"), model.transform(ITEMS))
    initial = 1 - 1 / np.linalg.inv(ITEMS.corr("spearman")).diagonal()
    assert_allclose(sheet(out, "Communalities"), np.c_[initial, model.communalities])


def test_like_spss_gives_its_tables_from_a_matrix(tmp_path):
    wanted, out = expected("spss27")["IDS_2"], tmp_path / "spss.xlsx"
    options = "--method", "paf", "--like", "spss", "--rotation", "promax", "--rows", 1991, "-k", 5
    matrix = pd.read_csv(reference_file("spss27", "IDS_2.csv"), index_col=0)
    matrix.set_axis(matrix.columns).to_csv(tmp_path / "matrix.csv")
    run_report(tmp_path / "matrix.csv", out, *options)
    assert_allclose(sheet(out, "Factor Matrix"), wanted["paf"], atol=1e-7)
    assert_allclose(sheet(out, "Pattern Matrix"), wanted["promax"], atol=2e-4)
    assert_allclose(sheet(out, "Factor Correlation Matrix"), wanted["promax_phi"], atol=2e-4)


def test_chinese_has_no_english_sentence(path):
    ITEMS.mask(np.eye(1000, 10, dtype=bool)).assign(same=1).to_csv(path, index=False)
    options = "--method", "paf", "--correlation", "polychoric", "--missing", "pairwise", "-k", 4
    run_report(path, out := path.with_suffix(".html"), *options, "--lang", "zh")
    report = Report(out)
    assert {"旋转后的因子矩阵", "各量表的信度", "KMO 和巴特利特检验"} <= set(report.tables)
    assert "10 个缺失值采用成对删除" in report.text
    prose = [text for text in report.words if not text.startswith("eckart report")]
    assert [text for text in prose if re.search(r"[a-z]{2,} [a-z]{2,} [a-z]", text)] == []


@pytest.mark.parametrize("method", ["ml", "pca"])
def test_answers_in_words_heed_the_choice_of_columns(path, method):
    in_words(ITEMS).to_csv(path, index=False)
    out = path.with_suffix(".xlsx")
    assert "--answers" in run_report(path, out, "--method", method, status=1).stderr
    options = "--method", method, "--answers", ",".join(AGREEMENT), "--like", "spss"
    for choice in ("--columns", "a1:b4"), ("--exclude", "x,z"):
        assert "left out" not in run_report(path, out, *options, *choice).stderr
        assert_allclose(sheet(out, "Correlation Matrix"), ITEMS.iloc[:, :8].corr(), atol=1e-12)


@pytest.mark.parametrize(
    ("write", "name"), [(pyreadstat.write_sav, "q.sav"), (pyreadstat.write_dta, "q.dta")]
)
def test_the_labels_of_spss_and_stata_files_are_used_as_text(write, name, tmp_path):
    labels = {"a1": "I <b>like</b> $maths$", "b1": "=SUM(1)"}
    values = {item: dict(enumerate([*AGREEMENT, "never given"], 1)) for item in ITEMS}
    write(ITEMS, tmp_path / name, column_labels=labels, variable_value_labels=values)
    model = eckart.factor_analysis(tmp_path / name, rotation="varimax")
    model.save_report(tmp_path / "q.html")
    report = Report(tmp_path / "q.html")
    assert report.tables["Rotated Factor Matrix"][1][0] == f"a1: {labels['a1']}"
    assert f"a1: {labels['a1']}" in report.drawn
    assert "b" not in report.tags
    assert "1 = strongly disagree, 2 = disagree" in report.text
    assert "never given" not in report.text
    for result in model, eckart.analyze(tmp_path / name), eckart.rank(tmp_path / name):
        result.save_report(tmp_path / "q.xlsx")
        assert dict(sheets_of(tmp_path / "q.xlsx")["Variable labels"][1:]) == labels


def test_groups_are_named_by_their_value_labels(tmp_path):
    labels = {"sex": {1: "woman", 2: "man"}}
    table = ITEMS[:90].assign(sex=[1, 2, np.nan] * 30)
    pyreadstat.write_sav(table, tmp_path / "q.sav", variable_value_labels=labels)
    run_report(tmp_path / "q.sav", tmp_path / "q.xlsx", "--groups", "sex")
    means = next(
        rows for name, rows in sheets_of(tmp_path / "q.xlsx").items() if "Mean scores" in name
    )
    assert [row[0] for row in means[1:4]] == ["man", "woman", "(missing)"]


def test_weights_are_mentioned(tmp_path):
    for method in eckart.factor_analysis, eckart.rank:
        method(ITEMS, 2, weights=np.full(1000, 2)).save_report(tmp_path / "book.xlsx")
        assert "count as 2,000 in all" in str(sheets_of(tmp_path / "book.xlsx")["Summary"])


def test_a_loaded_model_and_one_without_a_count_of_rows(tmp_path):
    eckart.factor_analysis(eckart.from_matrix(ITEMS.corr()), 1).save(tmp_path / "model")
    eckart.load(tmp_path / "model").save_report(tmp_path / "page.html")
    report = Report(tmp_path / "page.html")
    assert "The test of fit is not available: the number of rows" in report.text
    assert "nan" not in report.words


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (["-k", "0.85"], 1, "give a count of factors"),
        (["-k", "all"], 1, "give a count of factors"),
        (["-k", "7"], 1, "-k 7 is too many factors"),
        (["--no-scale"], 2, "does not apply to --method ml"),
        (["--answers", "no,yes"], 1, "no column of text holds the answers"),
    ],
)
def test_refusals(path, options, status, message):
    out = path.with_suffix(".html")
    assert message in run_report(path, out, "--method", "ml", *options, status=status).stderr
    assert not out.exists()


def test_the_plots_of_factors_and_of_a_scale():
    from drawing import new_axes

    cells = MODEL.plot.sorted_loadings(ax=new_axes()).images[0].get_array()
    assert sorted(map(tuple, cells)) == sorted(map(tuple, MODEL.loadings))
    bars = MODEL.scales["F1"].plot.items(ax=new_axes()).patches
    assert_allclose([bar.get_width() for bar in bars], MODEL.scales["F1"].item_rest)
