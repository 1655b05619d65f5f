import numpy as np
import pandas as pd
import pytest
from pages import Report, run_report, sheets_of
from reference import reference_file
from running import misuse, refusal
from saved_results import ANSWERS, COUNTS, DISTANCES, RESULTS

import eckart
from eckart.interpret.ordination.dimensions import ENGLISH
from eckart.present.language import catalogue

KINDS = ["correspondence", "multiple correspondence", "principal coordinates"]


def report(tmp_path, source, *options):
    run_report(source, tmp_path / "out.html", "--method", *options)
    return Report(tmp_path / "out.html")


def test_counts_from_a_file_to_a_page(tmp_path):
    page = report(tmp_path, reference_file("children"), "ca")
    assert "are associated: χ² = 98.80 on 52 degrees of freedom" in page.text
    assert "Dim1 holds 57.0% of the inertia" in page.text
    assert {"unemployment", "university", "Dim2 (21.1%)"} <= set(page.drawn)
    assert page.tables["Counts"][1][:3] == ["money", "51", "64"]


def test_answers_from_a_file_to_a_page(tmp_path):
    options = "--exclude", "breakfast:always", "--supplementary", "sugar", "--groups", "where"
    page = report(tmp_path, reference_file("tea"), "mca", *options, "--supplementary-rows", "2")
    assert "indicator matrix of 10 variables, with 28 categories, in 299 rows" in page.text
    assert {"unpackaged", "No.sugar", "tea shop"} <= set(page.drawn)
    assert [line[0] for line in page.tables["Supplementary: η²"][1:]] == ["sugar", "where"]


def test_distances_from_a_file_to_a_page(tmp_path):
    cities = pd.read_csv(reference_file("eurodist"))[["city"]]
    cities.assign(half=["early"] * 10 + ["late"] * 11)[::-1].to_csv(tmp_path / "m.csv", index=False)
    page = report(tmp_path, reference_file("eurodist"), "pcoa", "--meta", tmp_path / "m.csv")
    assert "Negative eigenvalues make up 13.2% of all by size" in page.text
    assert {"Athens", "Stockholm", "early", "late"} <= set(page.drawn)


@pytest.mark.parametrize("kind", KINDS)
def test_a_loaded_result_writes_every_format(tmp_path, kind):
    RESULTS[kind][0]().save(tmp_path / "saved")
    result = eckart.load(tmp_path / "saved")
    result.save_report(tmp_path / "out.xlsx")
    assert sheets_of(tmp_path / "out.xlsx")["Eigenvalues"][1][1] == pytest.approx(
        result.eigenvalues[0]
    )
    result.save_report(tmp_path / "out.docx", lang="zh")
    assert (tmp_path / "out.docx").read_bytes()[:2] == b"PK"


@pytest.mark.parametrize(
    "fit",
    [
        lambda: eckart.correspondence(COUNTS.iloc[:8, :2]),
        lambda: eckart.correspondence(np.outer([1, 2, 3], [4, 5, 6.5])),
        lambda: eckart.multiple_correspondence(pd.concat([ANSWERS, ANSWERS]), 1),
        lambda: eckart.principal_coordinates(DISTANCES[:2, :2]),
    ],
)
def test_one_dimension_in_chinese(tmp_path, fit):
    fit().save_report(tmp_path / "out.html", lang="zh")
    text = Report(tmp_path / "out.html").text
    assert "各点在这一维度上的位置" in text
    assert " the " not in text


def test_names_stay_text(tmp_path):
    table = COUNTS[:4].set_axis(["<b>x</b>", "$a^$", "{0}", "=1+1"])
    eckart.correspondence(table, 2).save_report(tmp_path / "out.html")
    page = Report(tmp_path / "out.html")
    assert set(table.index) <= set(page.drawn)
    assert "<b>x" not in page.html


def test_every_remark_is_translated():
    assert ENGLISH.keys() <= catalogue("zh", "codes").keys()


def test_faults_and_options_that_do_not_apply(tmp_path):
    (tmp_path / "t.csv").write_text("who,a,b,c\nx,1,,3\ny,4,5,6\nz,9,2,1\n")
    command = "report", tmp_path / "t.csv", "-o", tmp_path / "out.html", "--method"
    assert "--missing zero" in refusal(*command, "ca")
    assert "does not apply to --method pcoa" in misuse(*command, "pcoa", "--rotation", "varimax")
    assert (
        "counts of zero: 1" in report(tmp_path, tmp_path / "t.csv", "ca", "--missing", "zero").text
    )
