import numpy as np
import pandas as pd
import pytest
from genotype_files import exact, signed_like, simulated, vcf_text, write_bed
from numpy.testing import assert_allclose
from reference import expected, reference_file
from running import WINE, fitted, misuse, refusal, run

import eckart

CALLS = simulated(100, 900, missing=0.02, drift=0.05)


@pytest.fixture
def bed(tmp_path):
    return write_bed(tmp_path / "c.bed", CALLS[:60])


def test_plinks_files(tmp_path):
    truth = expected("genotypes")["hapmap3"]
    run("fit", reference_file("genotypes", "hapmap3.bed"), "-o", tmp_path / "a.b.eigenvec")
    assert_allclose(np.loadtxt(tmp_path / "a.b.eigenval"), truth["eigenval"], rtol=1e-4)
    table = pd.read_csv(tmp_path / "a.b.eigenvec", sep="\t", dtype={"#FID": str})
    assert list(table.columns) == ["#FID", "IID", *(f"PC{j}" for j in range(1, 11))]
    assert list(table.iloc[0, :2]) == ["2431", "NA19916"]
    assert_allclose(
        signed_like(table.iloc[:, 2:6], truth["eigenvec"]), truth["eigenvec"], atol=2e-5
    )


@pytest.mark.parametrize("options", [[], ["--whiten"]])
def test_a_vcf_has_no_families_and_may_have_few_samples(tmp_path, options):
    calls = simulated(8, 300, missing=0.02)
    calls = calls[:, np.nanstd(calls, axis=0) > 0]
    run("fit", "-", "-o", tmp_path / "o.eigenvec", *options, stdin=vcf_text(calls))
    table = pd.read_csv(tmp_path / "o.eigenvec", sep="\t", index_col="#IID")
    values, scores = exact(calls, 7)
    assert_allclose(np.loadtxt(tmp_path / "o.eigenval"), values * 7 / calls.shape[1], rtol=1e-4)
    vectors = scores / np.linalg.norm(scores, axis=0)
    assert_allclose(signed_like(table, vectors), vectors, atol=1e-3)


def test_samples_variants_and_a_frequency_are_chosen(bed, tmp_path):
    (tmp_path / "ids").write_text("".join(f"rs{j}\n" for j in range(400)))
    samples = ",".join(f"S{i}" for i in range(30))
    found = fitted(bed, "-k", 2, "--samples", samples, "--variants", tmp_path / "ids", "--maf", 0.3)
    calls = CALLS[:30, :400]
    common = np.abs(np.nanmean(calls, axis=0) / 2 - 0.5) <= 0.2 + 1e-9
    assert_allclose(found["eigenvalues"], exact(calls[:, common], 2)[0], rtol=1e-4)
    assert len(fitted(bed, "-k", "all")["eigenvalues"]) == 60
    assert run("fit", bed, "-k", 1, "--keep", "FID", "-o", "-").stdout.startswith(
        "IID,FID,PC1\nS0,F0,"
    )


def test_what_does_not_apply_is_refused(bed, tmp_path):
    assert "--maf is for genotypes" in misuse("fit", WINE, "--maf", 0.1)
    assert "is for genotypes" in misuse("fit", WINE, "-o", tmp_path / "o.eigenvec")
    assert "plain components" in misuse(
        "fit", bed, "--method", "robust", "-o", tmp_path / "o.eigenvec"
    )
    assert "--transpose does not apply" in refusal("fit", bed, "--transpose")
    bed.write_bytes(bed.read_bytes()[:-1])
    assert "cut short" in refusal("fit", bed)


def test_projecting_says_when_scores_shrink(bed, tmp_path):
    model, out = tmp_path / "m.npz", tmp_path / "o.csv"
    run("fit", bed, "-k", 3, "--model", model, "-o", tmp_path / "own.eigenvec")
    new = write_bed(tmp_path / "n.bed", CALLS[40:])
    assert "--unshrink" in run("transform", model, new, "-o", out).stderr
    assert run("transform", model, new, "-o", out, "--unshrink").stderr == ""
    truth = eckart.load(model).transform(CALLS[40:], unshrink=True)
    assert_allclose(pd.read_csv(out, index_col="IID"), truth, atol=1e-4)
    assert run("transform", model, bed, "-o", tmp_path / "again.eigenvec").stderr == ""
    assert (tmp_path / "again.eigenvec").read_text() == (tmp_path / "own.eigenvec").read_text()
    assert "the fitted rows" in run("transform", model, bed, "-o", out, "--unshrink").stderr
    fewer = write_bed(tmp_path / "n.bed", CALLS[60:, :500])
    assert "--absent fit" in refusal("transform", model, fewer, "-o", out)
    run("transform", model, fewer, "-o", out, "--absent", "fit", "--samples", "S1,S2")
    assert list(pd.read_csv(out).IID) == ["S1", "S2"]


def test_a_table_may_lack_columns(tmp_path):
    model, new, out = tmp_path / "m.npz", tmp_path / "new.csv", tmp_path / "o.csv"
    run("fit", WINE, "-k", 2, "--scale", "--model", model)
    table = pd.read_csv(WINE)
    lacking = list(eckart.load(model).columns[2:4])
    table.drop(columns=lacking).to_csv(new, index=False)
    assert "has no column" in refusal("transform", model, new, "-o", out)
    said = run("transform", model, new, "-o", out, "--absent", "fit").stderr
    assert "counted as missing 2 columns" in said
    assert "shrink" not in said
    truth = eckart.load(model).transform(table.assign(**dict.fromkeys(lacking, np.nan)))
    assert_allclose(pd.read_csv(out)[["PC1", "PC2"]], truth)
    assert "does not apply to --inverse" in misuse(
        "transform", model, out, "-o", new, "--inverse", "--unshrink"
    )


def test_a_sheets_columns_can_be_kept(bed, tmp_path):
    model, sheet = tmp_path / "m.npz", tmp_path / "sheet.csv"
    sheet.write_text("id,home\n" + "".join(f"S{i},h{i % 4}\n" for i in reversed(range(60))))
    for command in ("fit", bed, "-k", 1, "--model", model), ("transform", model, bed):
        written = run(*command, "--meta", sheet, "--keep", "home", "-o", "-").stdout
        assert written.startswith("IID,home,PC1\nS0,h0,")
        assert "no column 'home' to keep" in refusal(*command, "--keep", "home", "-o", "-")
