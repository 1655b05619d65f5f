import re
import shlex
import shutil

import numpy as np
import pandas as pd
import pytest
from pages import Report, run_report, sheets_of
from reference import expected, reference_file
from running import WINE, run


@pytest.fixture
def workbook(tmp_path):
    def save(source, *options):
        run_report(source, tmp_path / "report.xlsx", *options)
        return sheets_of(tmp_path / "report.xlsx")

    return save


def numbers(sheet):
    return np.array([row[1:] for row in sheet[1:]], float)


def sentences(sheets):
    return " ".join(row[1] for row in next(iter(sheets.values())))


def test_the_readmes_command(tmp_path):
    run_report(WINE, tmp_path / "report.html")
    report = Report(tmp_path / "report.html")
    assert "The first 6 components hold 85.1% of the variance of the 13 standardised" in report.text
    assert "The groups of cultivar differ most on PC1" in report.text
    assert report.tables["Variance"][1] == ["PC1", "4.706", "36.2%", "36.2%"]
    assert {"A", "B", "C", "flavanoids", "PC2 (19.2%)"} <= set(report.drawn)
    assert not report.tags & {"script", "link", "img", "iframe"}
    assert not re.search(r"https?:|@import|url\((?!#)", report.html)


def test_the_command_that_is_shown_makes_the_same_page_and_names_no_folder(tmp_path, monkeypatch):
    folder = tmp_path / "private"
    folder.mkdir()
    shutil.copy(WINE, folder / "my wine.csv")
    run_report(folder / "my wine.csv", folder / "out.html", "-k", "2", "--exclude", "ash")
    first = Report(folder / "out.html")
    assert "private" not in first.html
    monkeypatch.chdir(folder)
    (folder / "out.html").unlink()
    run(*shlex.split(first.words[-1])[1:])
    assert Report(folder / "out.html").html == first.html


def test_the_decathlon_has_factominers_numbers(workbook):
    options = "--columns", "100m:1500m", "--supplementary", "Rank,Points", "-k", "all"
    sheets = workbook(reference_file("decathlon"), *options, "--ddof", "0", "--sign", "sum")
    truth = expected("decathlon")["pca"]
    np.testing.assert_allclose(numbers(sheets["Variance"])[:, 0], truth["eigenvalues"])
    for title, table in {
        "Variables  cos²": truth["variables"]["cos2"],
        "Variables  contribution (%)": truth["variables"]["contrib"],
        "Rows  cos²": truth["rows"]["cos2"],
        "Rows  contribution (%)": truth["rows"]["contrib"],
    }.items():
        np.testing.assert_allclose(numbers(sheets[title])[:, : len(table[0])], table, atol=1e-8)
    np.testing.assert_allclose(
        numbers(sheets["Loadings"])[:, 1:], truth["variables"]["coord"], 1e-7
    )
    assert [row[0] for row in sheets["Supplementary correlations"][1:]] == ["Rank", "Points"]


def test_like_spss_gives_its_tables_and_defaults(workbook, tmp_path):
    frame = pd.read_csv(WINE)
    frame.loc[0, "ash"] = np.nan
    frame.to_csv(tmp_path / "wine.csv", index=False)
    sheets = workbook(tmp_path / "wine.csv", "--like", "spss", "--lang", "zh")
    data = frame.drop(columns="cultivar").dropna()
    standard = ((data - data.mean()) / data.std()).to_numpy()
    total, scores = numbers(sheets["总方差解释"]), numbers(sheets["成分得分"])[1:]
    np.testing.assert_allclose(total[:, 0], np.linalg.eigvalsh(data.corr())[::-1])
    assert np.isfinite(total[:, 3:]).sum(axis=0).tolist() == [np.sum(total[:, 0] > 1)] * 6
    np.testing.assert_allclose(np.cov(scores.T), np.eye(3), atol=1e-12)
    np.testing.assert_allclose(standard @ numbers(sheets["成分得分系数矩阵"]), scores, atol=1e-12)
    plain, rotated = numbers(sheets["成分矩阵"]), numbers(sheets["旋转后的成分矩阵"])
    np.testing.assert_allclose(standard.T @ scores / 176, rotated, atol=1e-12)
    np.testing.assert_allclose(plain @ numbers(sheets["成分转换矩阵"]), rotated, atol=1e-12)
    np.testing.assert_allclose(total[:3, 6], (rotated**2).sum(axis=0))
    assert (plain.sum(axis=0) > 0).all()


def test_given_options_win_over_like_spss(workbook):
    sheets = workbook(WINE, "--like", "spss", "-k", "2", "--rotation", "none")
    assert numbers(sheets["Component Matrix"]).shape == (13, 2)
    assert "Rotated Component Matrix" not in sheets
    assert "Pattern Matrix" in workbook(WINE, "--like", "spss", "--rotation", "oblimin")


@pytest.mark.parametrize("like", [[], ["--like", "spss"]])
def test_a_chinese_page_has_no_english_but_the_users_own(tmp_path, like):
    options = "--rotation", "promax", "--intervals", "--supplementary", "hue", "--weights", "ash"
    run_report(WINE, tmp_path / "zh.html", "--lang", "zh", *options, *like)
    words = set(re.findall("[A-Za-z_]{3,}", " ".join(Report(tmp_path / "zh.html").words[:-1])))
    own = re.findall("[A-Za-z_]+", WINE.read_text(encoding="utf-8").partition("\n")[0])
    names = "wine csv xlsx eckart cos KMO FAC Minka Gavish Donoho"
    rules = "kaiser parallel broken stick mle gavish donoho"
    options = "set aside outliers supplementary rows"
    assert words - {*own, *names.split(), *rules.split(), *options.split()} == set()


@pytest.mark.parametrize(
    "options", [["--exclude", "cultivar"], ["--exclude", ":alcohol"], ["--columns", "ash,hue"]]
)
def test_a_column_that_was_left_out_is_not_used_for_groups(workbook, options):
    assert "Mean scores  cultivar" not in workbook(WINE, *options)


def test_weights_count_as_repeated_rows(workbook, tmp_path):
    frame = pd.read_csv(WINE).iloc[:40, 1:5].assign(count=[1, 3] * 20)
    frame.to_csv(tmp_path / "counts.csv", index=False)
    sheets = workbook(tmp_path / "counts.csv", "--weights", "count")
    repeated = frame.loc[frame.index.repeat(frame["count"])].drop(columns="count")
    truth = np.linalg.eigvalsh(repeated.corr())[::-1]
    np.testing.assert_allclose(numbers(sheets["Variance"])[:, 0], truth)
    np.testing.assert_allclose(numbers(sheets["Rows  contribution (%)"]).sum(axis=0), 100)
    assert "count as 80 in all" in sentences(sheets)


def test_categories_take_part_and_are_not_said_to_be_left_out(workbook):
    sheets = workbook(WINE, "--columns", "alcohol:ash", "--categorical", "cultivar")
    assert [row[0] for row in sheets["Links  r² or η²"][1:]][-2:] == ["ash", "cultivar"]
    assert "Left out" not in sentences(sheets)


def test_numbered_groups_and_supplementary_rows(workbook, tmp_path):
    frame = pd.read_csv(WINE)
    frame.assign(cultivar=frame.cultivar.map(ord)).to_csv(tmp_path / "wine.csv", index=False)
    sheets = workbook(tmp_path / "wine.csv", "--groups", "cultivar", "--supplementary-rows", "1,2")
    assert [row[:2] for row in sheets["Mean scores  cultivar"][1:3]] == [["65", 57], ["66", 71]]
    assert "Supplementary rows: 1 and 2." in sentences(sheets)


def test_a_matrix_with_its_count_of_rows_gets_bartletts_test(workbook, tmp_path):
    (tmp_path / "r.csv").write_text("a,b\n1,0.6\n0.6,1\n", encoding="utf-8")
    assert "with --rows" in sentences(workbook(tmp_path / "r.csv", "--intervals"))
    text = sentences(workbook(tmp_path / "r.csv", "--rows", "20"))
    assert f"χ² = {-17.5 * np.log(0.64):.2f} on 1 degree" in text
    assert "r.csv holds a summary of 2 variables" in text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--groups", "grape"], "no column 'grape'"),
        (["--supplementary-rows", "179"], "numbers from 1 to 178"),
        (["-k", "14"], "13"),
        (["--weights", "cultivar"], "weights"),
        (["--rows", "20"], "--matrix"),
    ],
)
def test_bad_options_leave_an_older_report_whole(tmp_path, options, message):
    (tmp_path / "old.html").write_text("old", encoding="utf-8")
    result = run_report(WINE, tmp_path / "old.html", *options, status=1)
    assert message in result.stderr.splitlines()[-1]
    assert (tmp_path / "old.html").read_text(encoding="utf-8") == "old"


def test_the_octane_spectra_name_their_six_outliers_and_can_set_them_aside(workbook, tmp_path):
    run_report(reference_file("octane"), tmp_path / "page.html")
    report = Report(tmp_path / "page.html")
    published = set(map(str, expected("octane")["published"]["outliers_1based"]))
    assert "The rows 25, 26, 36, 37, 38 and 39 are outliers." in report.text
    assert published <= set(report.drawn)
    assert "--set-aside-outliers" in report.words
    text = sentences(workbook(reference_file("octane"), "--set-aside-outliers"))
    set_aside = set(re.findall(r"\d+", re.search("Supplementary rows: [^.]*", text)[0]))
    assert published <= set_aside
    assert len(set_aside) <= 7
    assert f"39 rows, of which {39 - len(set_aside)} shape" in text


def test_raw_counts_with_a_sample_sheet_are_said_to_show_their_depth(workbook):
    counts, samples = (reference_file("airway", name) for name in ("counts.csv", "samples.csv"))
    sheets = workbook(counts, "--transpose", "--meta", samples)
    assert "PC1 is mostly their depth" in sentences(sheets)
    assert "--step total:10000 --step log1p --no-scale" in sentences(sheets)
    assert [row[0] for row in sheets["Associations  p"][1:]] == ["dex", "celltype", "geo_id"]


def test_axes_chooses_the_plane_and_each_point_is_named_on_hover(tmp_path):
    run_report(WINE, tmp_path / "page.html", "-k", "2", "--axes", "1,3")
    report = Report(tmp_path / "page.html")
    assert "PC3 (11.1%)" in report.drawn
    assert "PC2 (19.2%)" not in report.drawn
    first = report.html.split("</svg>")[0].split("<svg")[1]
    assert sorted(map(int, re.findall(r"<title>(\d+)</title>", first))) == [*range(1, 179)]
    assert (
        "two components"
        in run_report(WINE, tmp_path / "page.html", "--axes", "0,1", status=2).stderr
    )


def test_the_groups_of_cells_come_from_obs(workbook, tmp_path):
    anndata = pytest.importorskip("anndata")
    frame = pd.read_csv(WINE).rename(index=str)
    cells = anndata.AnnData(frame.drop(columns="cultivar"), obs=frame[["cultivar"]])
    cells.write_h5ad(tmp_path / "cells.h5ad")
    sheets = workbook(tmp_path / "cells.h5ad", "--groups", "cultivar")
    assert [row[:2] for row in sheets["Mean scores  cultivar"][1:3]] == [["A", 59], ["B", 71]]


def test_with_the_steps_that_it_gives_the_treatment_separates(workbook):
    counts, samples = (reference_file("airway", name) for name in ("counts.csv", "samples.csv"))
    steps = "--step", "total:10000", "--step", "log1p", "--no-scale"
    sheets = workbook(counts, "--transpose", "--meta", samples, *steps)
    assert "The groups of dex differ most on PC1" in sentences(sheets)
    assert "depth" not in sentences(sheets)
    # SAMHD1 and GPX3 weigh most, though some genes with few reads follow PC1 more closely.
    assert "with ENSG00000101347, ENSG00000211445" in sentences(sheets)
    first = {row[0]: row[1] for row in sheets["Scores"][1:]}
    signs = (
        pd.read_csv(samples).groupby("dex").id.agg(lambda ids: sum(np.sign(first[i]) for i in ids))
    )
    assert sorted(signs) == [-4, 4]
