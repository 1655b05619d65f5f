"""Projecting new samples on a model of genotypes."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from genotype_files import simulated, standardised, vcf_text, write_bed
from numpy.testing import assert_allclose, assert_array_equal
from reference import reference_file

import eckart

P = 1500
CALLS = simulated(160, P)
FITTED, NEW = CALLS[:120], CALLS[120:]
IDS = np.array([f"rs{j}" for j in range(P)])
# Every tenth variant reads the same on both strands.
ALLELES = [("A", "T") if j % 10 == 0 else ("A", "G") for j in range(P)]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reference")
    eckart.pca(write_bed(folder / "c.bed", FITTED, alleles=ALLELES), 3).save(folder / "model")
    return eckart.load(folder / "model")


@pytest.fixture
def new(tmp_path):
    return lambda calls, **variants: write_bed(
        tmp_path / "n.bed", calls, **{"alleles": ALLELES} | variants
    )


def by_least_squares(model, calls):
    rows, axes = standardised(calls, FITTED), model.components.T.astype(float)
    seen = ~np.isnan(calls)
    return [np.linalg.lstsq(axes[s], row[s])[0] for row, s in zip(rows, seen, strict=True)]


def agree(scores, truth):
    assert_allclose(np.asarray(scores), truth, atol=2e-4)


def test_variants_match_by_id_and_alleles_by_name(model, new, tmp_path, caplog):
    random = np.random.default_rng(0)
    order, swapped = random.permutation(P), random.random(P) < 0.5
    alleles = [ALLELES[j][::-1] if swapped[j] else ALLELES[j] for j in order] + [("c", "t")]
    calls = np.column_stack([np.where(swapped, 2 - NEW, NEW)[:, order], NEW[:, 0]])
    variants = {"ids": [*IDS[order], "extra"], "alleles": alleles}
    (tmp_path / "n.vcf").write_bytes(vcf_text(calls, **variants))
    rows = standardised(NEW, FITTED)
    truth = rows @ model.components.T
    for data in new(calls, **variants), tmp_path / "n.vcf", NEW, pd.DataFrame(NEW, columns=IDS):
        agree(model.transform(data), truth)
    agree(pickle.loads(pickle.dumps(model)).transform(tmp_path / "n.vcf"), truth)
    distances = np.square(rows - truth @ model.components).sum(axis=1)
    assert_allclose(model.reconstruction_error(tmp_path / "n.vcf"), distances, rtol=1e-5)
    assert not caplog.text


def test_one_sample_keeps_its_variants_though_none_varies(model, new):
    truth = standardised(NEW[3:4], FITTED) @ model.components.T
    agree(model.transform(eckart.genotypes(new(NEW), samples="S3")), truth)
    # PLINK writes 0 for an allele that it never saw.
    alleles = [
        {0: ("0", b), 1: (a, b), 2: (a, "0")}[g] for g, (a, b) in zip(NEW[3], ALLELES, strict=True)
    ]
    agree(model.transform(new(NEW[3:4], alleles=alleles)), truth)


def test_variants_without_ids_match_by_place_and_shared_ids_by_alleles(tmp_path):
    ids, alleles = ["."] * 40 + ["rs1", "rs1"], [("A", "G")] * 41 + [("T", "G")]
    variants = {"ids": ids, "alleles": alleles, "chromosomes": [1] * 42}
    model = eckart.pca(write_bed(tmp_path / "a.bed", FITTED[:, :42], **variants), 2)
    variants = {
        "ids": ids[::-1],
        "alleles": [pair[::-1] for pair in alleles[::-1]],
        "chromosomes": ["chr1"] * 42,
        "positions": range(420_000, 0, -10_000),
    }
    path = write_bed(tmp_path / "b.bed", 2 - NEW[:, 41::-1], **variants)
    agree(model.transform(path), model.transform(NEW[:, :42]))


def test_absent_variants_are_refused_unless_they_are_to_be_fitted(model, new, caplog):
    path = new(NEW[:, ::3], ids=IDS[::3], alleles=ALLELES[::3])
    with pytest.raises(ValueError, match=r'lacks 1,000 of the .* 1,500 variants.*absent="fit"'):
        model.transform(path)
    truth = by_least_squares(model, np.where(np.arange(P) % 3, np.nan, NEW))
    agree(model.transform(path, absent="fit"), truth)
    assert "missing 1,000 variants" in caplog.text
    agree(model.transform(pd.DataFrame(NEW[:, ::3], columns=IDS[::3]), absent="fit"), truth)
    with pytest.raises(ValueError, match="none of the model's variants"):
        model.transform(new(NEW, ids=np.char.add("x", IDS)), absent="fit")


def test_other_alleles_are_left_out_and_said(model, new, caplog):
    wrong = np.arange(P) % 10 == 1
    alleles = [
        ("A", "C") if is_wrong else pair for is_wrong, pair in zip(wrong, ALLELES, strict=True)
    ]
    agree(
        model.transform(new(NEW, alleles=alleles)),
        by_least_squares(model, np.where(wrong, np.nan, NEW)),
    )
    assert "150 variants whose alleles are not the model's: 'rs1'" in caplog.text


def test_where_strands_differ_the_variants_that_cannot_show_it_are_left_out(model, new, caplog):
    flipped, opposite = np.arange(P) % 4 == 0, str.maketrans("ACGT", "TGCA")
    alleles = ["".join(pair) for pair in ALLELES]
    alleles = np.where(flipped, np.char.translate(alleles, opposite), alleles)
    unusable = flipped | (np.arange(P) % 10 == 0)
    truth = by_least_squares(model, np.where(unusable, np.nan, NEW))
    agree(model.transform(new(NEW, alleles=alleles)), truth)
    assert "300 variants whose alleles are those of the other strand" in caplog.text
    assert "150 variants with the alleles A/T or C/G" in caplog.text
    with pytest.raises(ValueError, match=r"no variant that matches.*other strand"):
        model.transform(new(NEW, alleles=["TA" if pair[1] == "T" else "TC" for pair in ALLELES]))


@pytest.mark.parametrize("whiten", [False, True])
def test_samples_with_few_calls_do_not_drift_to_the_centre(tmp_path, new, whiten, caplog):
    model = eckart.pca(write_bed(tmp_path / "c.bed", FITTED, alleles=ALLELES), 3, whiten=whiten)
    lacking = np.linspace(0.1, 0.9, len(NEW))[:, None]
    sparse = np.where(np.random.default_rng(0).random(NEW.shape) < lacking, np.nan, NEW)
    scores, whole = np.asarray(model.transform(new(sparse))), model.transform(NEW)
    agree(scores, by_least_squares(model, sparse) / (model.deviations if whiten else np.ones(3)))
    agree(model.transform(sparse), scores)
    assert np.vdot(scores[20:], whole[20:]) / np.vdot(whole[20:], whole[20:]) == pytest.approx(
        1, abs=0.06
    )
    sparse[1] = np.nan
    assert_array_equal(np.isnan(model.transform(new(sparse))).any(axis=1), np.arange(len(NEW)) == 1)
    assert "No scores for 1 sample" in caplog.text


def test_a_fitted_sample_with_few_calls_is_named_and_placed(new):
    calls = FITTED.copy()
    calls[0, 300:] = np.nan
    model = eckart.pca(path := new(calls), 3)
    assert [(remark.code, remark.names) for remark in model.remarks] == [
        ("sparse-samples", ("S0",))
    ]
    scores = np.asarray(model.transform(path))
    centre = scores[4::4].mean(axis=0)
    assert np.linalg.norm(scores[0] - centre) < 0.3 * np.linalg.norm(centre)


def test_a_model_that_knows_no_alleles_takes_no_genotypes(new):
    with pytest.raises(ValueError, match="which alleles to count"):
        eckart.pca(pd.DataFrame(FITTED, columns=IDS), 2).transform(new(NEW))


def test_the_1000_genomes_samples_fall_where_hapmap_has_them():
    """564 people were typed in both projects, on different builds of the genome."""
    hapmap, thousand = (reference_file("genotypes", f"{n}.bed") for n in ("hapmap3", "thousand"))
    model = eckart.pca(hapmap, 4)
    own, projected = (model.transform(path) for path in (hapmap, thousand))
    both, first, second = np.intersect1d(own.labels, projected.labels, return_indices=True)
    assert len(both) == 564
    errors = (own.values[first] - projected.values[second]) / model.deviations
    assert np.sqrt(np.mean(errors**2, axis=0)).max() < 0.05


def test_a_saved_model_whose_alleles_have_no_names_is_damaged(model, tmp_path):
    replace(model, sites=replace(model.sites, allele_names=("A",))).save(tmp_path / "model")
    with pytest.raises(ValueError, match="damaged"):
        eckart.load(tmp_path / "model")
