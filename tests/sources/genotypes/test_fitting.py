import tracemalloc

import numpy as np
import pytest
from genotype_files import exact, signed_like, simulated, standardised, vcf_text, write_bed
from numpy.testing import assert_allclose, assert_array_equal
from reference import expected, reference_file

import eckart
from eckart.sources.genotypes.chromosomes import are_autosomes


def counts(model):
    return {remark.code: remark.values["count"] for remark in model.remarks}


@pytest.mark.parametrize("name", ["hapmap3", "thousand"])
def test_plinks_answers(name):
    path, truth = reference_file("genotypes", f"{name}.bed"), expected("genotypes")[name]
    model = eckart.pca(path, 10)
    plinks = model.eigenvalues * (model.n_rows - 1) / len(model.columns)
    assert_allclose(plinks, truth["eigenval"], rtol=1e-4)
    scores = np.asarray(model.transform(path))[:, :4]
    vectors = signed_like(scores / np.linalg.norm(scores, axis=0), truth["eigenvec"])
    assert_allclose(vectors, truth["eigenvec"], atol=2e-5)


@pytest.mark.parametrize(
    ("n", "p", "k", "tol", "route"),
    [
        (41, 300, None, None, "dual Gram"),
        (41, 300, 0.5, 1e-10, "dual Gram"),
        (301, 40, 3, None, "Gram"),
        (301, 40, None, 0, ""),
        (1030, 3000, 3, None, "dual"),
        (1030, 3000, 3, 1e-10, "dual"),
        (2500, 1100, 3, None, ""),
    ],
)
def test_every_route_meets_its_tolerance(tmp_path, n, p, k, tol, route):
    calls = simulated(n, p, missing=0.03)
    path = write_bed(tmp_path / "c.bed", calls)
    model = eckart.pca(path, k, tol=tol)
    assert route in model.solver
    live = min(model.k, n - 1)
    values, scores = exact(calls, live)
    errors = np.abs(model.eigenvalues[:live] / values - 1)
    assert (errors <= model.error[:live] + 1e-14).all()
    assert model.error.max() <= (1e-4 if tol is None else max(tol, 1e-11))
    assert_allclose(model.explained[:live], values / standardised(calls).var(0, ddof=1).sum(), 1e-4)
    found = np.asarray(model.transform(path))[:, :3]
    assert_allclose(signed_like(found, scores[:, :3]), scores[:, :3], atol=0.02)
    assert_allclose(model.mean, np.nanmean(calls, axis=0))


def test_weights_count_as_repeated_samples(tmp_path):
    calls, weights = simulated(60, 300, missing=0.02), np.arange(60) % 3
    model = eckart.pca(write_bed(tmp_path / "c.bed", calls), 3, weights=weights)
    assert_allclose(model.eigenvalues, exact(np.repeat(calls, weights, axis=0), 3)[0], rtol=1e-4)


def test_incomplete_samples_can_be_dropped(tmp_path):
    calls = simulated(60, 300)
    calls[:5, 7] = np.nan
    model = eckart.pca(write_bed(tmp_path / "c.bed", calls), 3, missing="drop")
    assert_allclose(model.eigenvalues, exact(calls[5:], 3)[0], rtol=1e-4)


def test_a_fit_never_holds_the_calls(tmp_path):
    """They take 12 MB packed."""
    n, p, random = 4000, 12_000, np.random.default_rng(0)
    path = write_bed(tmp_path / "c.bed", simulated(n, 300))
    rows = np.frombuffer(path.read_bytes()[3:], np.uint8).reshape(300, -1)
    path.write_bytes(b"l\x1b\x01" + rows[random.integers(300, size=p)].tobytes())
    path.with_suffix(".bim").write_text("".join(f"1 v{j} 0 {j} A G\n" for j in range(p)))
    eckart.pca(eckart.genotypes(path, variants=slice(2000)), 3)
    tracemalloc.start()
    model = eckart.pca(path, 3)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "Lanczos" in model.solver
    assert peak < n * p


def test_unusable_variants_are_left_out_and_counted(tmp_path, caplog):
    calls = simulated(40, 50)
    calls[:, 0], calls[:, 1], calls[:, 2], calls[:, 3] = 0, 1, np.nan, [2, np.nan] * 20
    calls[:, 4] = np.arange(40) == 0
    chromosomes, alleles = ["chr1"] * 47 + ["chrX", "chrX", "chrM"], [("A", "G")] * 50
    alleles[5] = alleles[6] = "A,T", "G"
    path = tmp_path / "c.vcf"
    text = vcf_text(calls, chromosomes=chromosomes, alleles=alleles).split(b"\n")
    text[7] = text[7].replace(b"0/1", b"1/2")
    path.write_bytes(b"\n".join(text))
    model = eckart.pca(path, 2)
    assert counts(model) == {"not-autosomal": 3, "multi-allelic": 2, "constant-variants": 4}
    assert "3 variants that no autosome holds, on 'chrX', 'chrM'" in caplog.text
    assert_allclose(model.eigenvalues, exact(calls[:, [4, *range(7, 47)]], 2)[0], rtol=1e-4)
    assert counts(eckart.pca(eckart.genotypes(path, maf=0.02), 2))["rare-variants"] == 1
    assert "rs4" in eckart.genotypes(path, maf=1 / 80).columns


@pytest.mark.parametrize(
    ("names", "autosomes", "left_out"),
    [
        ("1 22 23 24 25 26", None, "23 24 25 26"),
        (
            "0 1 X Y XY PAR1 MT chrX_random NC_000023.11",
            None,
            "X Y XY PAR1 MT chrX_random NC_000023.11",
        ),
        ("1 23 26 29", None, ""),
        ("1 23 26 X", None, "X"),
        ("1 23 25", 25, ""),
        ("1 29 30", 29, "30"),
        ("chr1 chr28 chrZ chrW", None, "chrZ chrW"),
        ("2L 3R 4 X", None, "X"),
        ("I V X MtDNA", None, "X MtDNA"),
        ("chrIX chrX chrXI chrM", None, "chrM"),
        ("Chr1 Pt Mt scaffold_23 NC_037328.1 1A LG5", None, "Pt Mt"),
    ],
)
def test_autosomes_of_any_species(names, autosomes, left_out):
    names = np.array(names.split())
    assert names[~are_autosomes(names.tolist(), autosomes)].tolist() == left_out.split()


def test_samples_and_variants_are_chosen_in_many_ways(tmp_path):
    calls = simulated(30, 40, missing=0.02)
    path, rows = write_bed(tmp_path / "c.bed", calls), np.arange(30) % 3 > 0
    ids = [f"S{i}" for i in np.flatnonzero(rows)]
    (tmp_path / "keep").write_text("#FID IID\n" + "".join(f"F{int(i[1:]) // 2} {i}\n" for i in ids))
    (tmp_path / "ids").write_text("\n".join(ids))
    (tmp_path / "prune.in").write_text("rs5\nrs2\nelsewhere\nrs9\n")
    for samples in rows, np.flatnonzero(rows), ids[::-1], ",".join(ids), *tmp_path.glob("[ki]*"):
        for variants in ["rs2", "rs5", "rs9"], [2, 5, 9], str(tmp_path / "prune.in"):
            source = eckart.genotypes(path, samples=samples, variants=variants)
            assert_array_equal(source.to_numpy(), calls[rows][:, [2, 5, 9]])
            assert source.labels.texts == ids
    model = eckart.pca(eckart.genotypes(path, samples=rows), 2)
    assert_allclose(model.eigenvalues, exact(calls[rows], 2)[0], rtol=1e-4)


@pytest.mark.parametrize(
    ("choice", "match"),
    [
        ({"samples": ["S1", "nobody"]}, "lacks 1 sample .* 'nobody'"),
        ({"samples": [True, False]}, "a mask of 2, for 30 samples"),
        ({"samples": []}, "chooses no samples"),
        ({"samples": ["S1"]}, "no variant to use.* constant"),
        ({"samples": 3}, "ids, positions"),
        ({"variants": [40]}, "position 40"),
        ({"variants": "no.such.file"}, "none of the variants"),
        ({"maf": 0.6}, "from 0 to 0.5"),
        ({"autosomes": 0}, "a count from 1"),
    ],
)
def test_a_bad_choice_is_named(tmp_path, choice, match):
    path = write_bed(tmp_path / "c.bed", simulated(30, 40))
    with pytest.raises(ValueError, match=match):
        eckart.pca(eckart.genotypes(path, **choice), 1)


@pytest.mark.parametrize("option", [{"steps": "log"}, {"scale": "pareto"}, {"center": False}])
def test_another_scaling_is_refused(tmp_path, option):
    with pytest.raises(ValueError, match="scaled by their allele frequencies"):
        eckart.pca(write_bed(tmp_path / "c.bed", simulated(30, 40)), 1, **option)


def test_samples_that_share_an_id_are_named_with_their_families(tmp_path):
    samples = [f"F{i // 3} {i % 3}" for i in range(30)]
    path = write_bed(tmp_path / "c.bed", simulated(30, 40), samples)
    assert eckart.pca(path, 2).transform(path).row_labels.texts == samples
