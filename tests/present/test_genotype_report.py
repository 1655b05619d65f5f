import numpy as np
import pytest
from genotype_files import exact, simulated, vcf_text, write_bed
from numpy.testing import assert_allclose
from pages import Report, run_report, sheets_of

from eckart.sources.genotypes.block import Genotypes

N, P = 120, 2200
CALLS = simulated(N, P, groups=2, missing=0.01)
CALLS[:, 720:770] = np.random.default_rng(1).binomial(2, 0.4, (N, 1))
CALLS[1:4] = CALLS[0]


@pytest.fixture
def files(tmp_path, monkeypatch):
    to_numpy = Genotypes.to_numpy

    def of_a_few(block):
        assert block.n_rows * block.n_columns < N * P / 2, "the calls were unpacked"
        return to_numpy(block)

    monkeypatch.setattr(Genotypes, "to_numpy", of_a_few)
    rows = (
        f"{'fm'[i % 3 % 2]},S{i},{('<b>north', 'south')[i % 2]},{20 + i}\n" for i in range(1, N)
    )
    (tmp_path / "sheet.csv").write_text("sex,id,home,age\n" + "".join(rows))
    chromosomes = [*(1 + np.arange(P) // 100), "X"]
    calls = np.column_stack([CALLS, CALLS[:, 0]])
    return write_bed(tmp_path / "c.bed", calls, chromosomes=chromosomes), tmp_path / "sheet.csv"


def test_it_colours_by_the_sheet_and_says_what_is_not_ancestry(files, tmp_path):
    run_report(files[0], tmp_path / "r.html", "--meta", files[1], "-k", 4)
    report = Report(tmp_path / "r.html")
    assert "from one region and not from ancestry: 50 variants on chromosome 8" in report.text
    assert "from position 7,210,000 to 7,700,000" in report.text
    assert "from a few related samples and not from ancestry: S" in report.text
    assert "kinship is up to 0.50" in report.text
    assert "column home accounts for most of PC1." in report.text
    assert "1 variant that no autosome holds" in report.text
    assert {"home", "22"} <= set(report.drawn)
    assert any(text.startswith("<b>north") for text in report.drawn)
    assert "b" not in report.tags


def test_in_chinese(files, tmp_path):
    run_report(files[0], tmp_path / "r.html", "--meta", files[1], "--lang", "zh", "-k", 3)
    text = Report(tmp_path / "r.html").text
    for words in "来自单个区域", "有亲缘关系的样本", "不在常染色体上", "样本信息表中缺少 1 个样本":
        assert words in text
    assert " the " not in text


def test_a_workbook_of_a_vcf_keeps_ten_components(tmp_path):
    calls = simulated(30, 200)
    (tmp_path / "c.vcf").write_bytes(vcf_text(calls))
    run_report(
        tmp_path / "c.vcf", tmp_path / "r.xlsx", "--variants", ",".join(f"rs{j}" for j in range(99))
    )
    sheets = sheets_of(tmp_path / "r.xlsx")
    found = [row[1] for row in sheets["Share of variance"][1:]]
    assert_allclose(found, exact(calls[:, :99], 10)[0], rtol=1e-4)
    assert len(sheets["Scores"]) == 31


def test_options_that_do_not_apply_are_refused(files, tmp_path):
    page = tmp_path / "r.html"
    assert "to genotypes" in run_report(files[0], page, "--rotation", "varimax", status=2).stderr
    assert "to genotypes" in run_report(files[0], page, "--method", "ml", status=2).stderr
    assert "--meta" in run_report(files[0], page, "--groups", "home", status=1).stderr
    assert "for genotypes" in run_report(files[1], page, "--maf", 0.1, status=2).stderr
