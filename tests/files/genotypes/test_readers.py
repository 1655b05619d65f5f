import os

import numpy as np
import pytest
from genotype_files import PACKINGS, bgzip_blocks, exact, simulated, vcf_text, write_bed
from numpy.testing import assert_allclose, assert_array_equal

import eckart
from eckart.files.genotypes import plink, stores, vcf

CALLS = simulated(23, 60, missing=0.05)
# For a longer run: ECKART_FUZZ_ROUNDS=20000 pytest tests/files/genotypes -k damage
ROUNDS = int(os.environ.get("ECKART_FUZZ_ROUNDS", 150))


@pytest.fixture
def bed(tmp_path):
    return write_bed(tmp_path / "c.bed", CALLS)


@pytest.fixture
def written(tmp_path):
    def write(content, name="c.vcf"):
        (tmp_path / name).write_bytes(content)
        return tmp_path / name

    return write


def refused(path, match):
    with pytest.raises(ValueError, match=match) as caught:
        eckart.pca(path, 2)
    assert "\n" not in str(caught.value)


def test_a_bed_gives_the_copies_of_its_first_allele(bed):
    table = eckart.read_table(bed)
    assert_array_equal(table.values, CALLS)
    assert (table.columns[:2], list(table.labels[:2])) == (("rs0", "rs1"), ["S0", "S1"])
    assert eckart.genotypes(bed.with_suffix("")).n_rows == 23


def test_a_bim_and_a_fam_as_editors_leave_them(bed, monkeypatch):
    monkeypatch.setattr(plink, "BATCH_BYTES", 200)
    bim, fam = bed.with_suffix(".bim"), bed.with_suffix(".fam")
    bim.write_bytes(b"\xef\xbb\xbf" + bim.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
    fam.write_text(fam.read_text().replace("-9\n", "-9  1.5\n").rstrip())
    assert_array_equal(eckart.read_table(bed).values, CALLS)


@pytest.mark.parametrize("packing", PACKINGS)
@pytest.mark.parametrize(
    ("keys", "fields"),
    [
        ("GT", ("0/0", "0/1", "1/1", "./.")),
        ("GT", ("0|0", "1|0", "1|1", ".|.")),
        ("GT", ("0", "|0|1", "1", "./1")),
        ("GT:AD:DP", ("0/0:9,0:9", "0|1:4,5", "1:0,7:7", ".")),
    ],
)
def test_a_vcf_gives_the_copies_of_alt(written, monkeypatch, packing, keys, fields):
    monkeypatch.setattr(vcf, "BATCH_BYTES", 1000)
    text = vcf_text(CALLS, lambda copies: fields[3 if np.isnan(copies) else int(copies)], keys)
    path = written(PACKINGS[packing](text), "named otherwise")
    assert_array_equal(eckart.read_table(path).values, CALLS)


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: text.rstrip(),
        lambda text: b"\xef\xbb\xbf" + text + b"\n\n",
        lambda text: text.partition(b"\n")[2],
    ],
)
def test_a_vcf_as_editors_leave_it(written, edit):
    assert_array_equal(eckart.read_table(written(edit(vcf_text(CALLS)))).values, CALLS)


def test_many_calls_go_to_a_temporary_file_that_is_removed(written, monkeypatch):
    monkeypatch.setattr(stores, "HELD_BYTES", 50)
    monkeypatch.setattr(vcf, "BATCH_BYTES", 1000)
    source = eckart.genotypes(written(vcf_text(CALLS)))
    path = source.cohort.store.path
    assert_array_equal(source.to_numpy(), CALLS)
    del source
    assert not os.path.exists(path)


def test_scattered_variants_are_read_one_by_one(bed, monkeypatch):
    monkeypatch.setattr(stores, "SKIPPED_BYTES", 1)
    assert_array_equal(eckart.genotypes(bed, variants=[3, 40]).to_numpy(), CALLS[:, [3, 40]])


@pytest.mark.parametrize(
    ("suffix", "edit", "match"),
    [
        (".bed", lambda whole: whole[:-1], "362 bytes, but the 60 variants .* 23 samples .* 363"),
        (".bed", lambda whole: whole + bytes(6), "do not belong together"),
        (".bed", lambda whole: b"l\x1b\x00" + whole[3:], "--make-bed"),
        (".bed", lambda whole: b"xyz" + whole[3:], "damaged"),
        (".bim", lambda whole: whole[: whole.rindex(b"22")], "the 59 variants"),
        (".bim", lambda whole: whole[:-5], "line 60: it has 4 fields"),
        (".bim", lambda whole: whole.replace(b"\t20000\t", b"\tx\t"), "variant 2 has the position"),
        (".fam", lambda whole: whole * 2, "46 samples"),
        (".fam", lambda _: b"", "has no samples"),
    ],
)
def test_files_that_disagree_get_one_line(bed, suffix, edit, match):
    path = bed.with_suffix(suffix)
    path.write_bytes(edit(path.read_bytes()))
    refused(bed, match)


def test_a_fam_that_lacks_a_sample_of_the_last_byte_is_noticed(bed):
    fam = bed.with_suffix(".fam")
    fam.write_text("".join(fam.read_text().splitlines(keepends=True)[1:]))
    refused(bed, "has calls for more than the 22 samples")


def test_a_bed_needs_its_other_files_and_must_not_change(bed):
    source = eckart.genotypes(bed)
    bed.write_bytes(bed.read_bytes()[:100])
    refused(source, "changed after it was opened")
    bed.with_suffix(".fam").unlink()
    refused(bed, "needs c.fam beside it")


def test_a_vcf_that_is_cut_anywhere_within_a_line_is_refused(written):
    text = vcf_text(CALLS)
    for stop in range(text.rindex(b"\n", 0, -1) + 2, len(text) - 1):
        refused(written(text[:stop]), "line 62: .* cut short")
    refused(written(text[:60]), "cut short")
    refused(written(text[: text.index(b"\n1\t") + 1]), "has no variants")


def test_a_packed_vcf_that_is_cut_is_refused_even_between_lines(written):
    text = vcf_text(CALLS)
    lines = b"".join(text.splitlines(keepends=True)[:30])
    refused(written(b"".join(bgzip_blocks(lines)[:-1]), "c.vcf.gz"), "cut short")
    for stop in 12, 400, -3:
        refused(written(PACKINGS["gzip"](text)[:stop], "c.vcf.gz"), "cut short")


@pytest.mark.parametrize(
    ("old", "new", "match"),
    [
        (b"\t0/1\t", b"\t0/1/1\t", "polyploid call '0/1/1'"),
        (b"\t0/1\t", b"\t0/2\t", "line 3: 'S\\d+' has '0/2'"),
        (b"\tGT\t", b"\tDP:GT\t", "GT is not the first"),
        (b"\tS1\t", b"\tS0\t", "the sample 'S0' twice"),
        (b"\tFORMAT\t", b"\n", "without any samples"),
    ],
)
def test_what_a_vcf_cannot_be_read_with_is_named(written, old, new, match):
    refused(written(vcf_text(CALLS).replace(old, new, 1)), match)


def damaged(content, random):
    at, other = sorted(random.integers(0, len(content), 2))
    noise = bytes(random.choice(list(b"\t\n\r /|.:,012AX#\0\xff"), random.integers(1, 4)).tolist())
    return [
        content[:at],
        content[:at] + noise + content[at:],
        content[:at] + noise + content[at + len(noise) :],
        content[:at] + content[other:],
        content[:other] + content[at:],
    ][random.integers(5)]


@pytest.mark.parametrize("kind", [".bed", ".bim", ".fam", *PACKINGS, "within gzip"])
def test_damage_gives_a_fit_or_one_line(tmp_path, kind):
    random, calls = np.random.default_rng(0), simulated(90, 100, missing=0.02)
    if kind.startswith("."):
        path = write_bed(tmp_path / "c.bed", calls)
        target = path.with_suffix(kind)
        whole = target.read_bytes()
    else:
        path = target = tmp_path / "c.vcf"
        whole = PACKINGS.get(kind, bytes)(vcf_text(calls))
    errors = []
    for _ in range(ROUNDS):
        content = damaged(whole, random)
        target.write_bytes(PACKINGS["gzip"](content, 1) if kind == "within gzip" else content)
        try:
            assert np.isfinite(eckart.pca(path, 1).eigenvalues).all()
        except ValueError as error:
            errors.append(str(error))
    assert errors
    assert all(str(tmp_path) in error and "\n" not in error for error in errors)


@pytest.mark.parametrize("pattern", ["chr*.bed", "chr*.vcf", "chr*.[bf]*"])
def test_a_file_for_each_chromosome_gives_the_whole_cohort(tmp_path, pattern):
    alleles = [("A", "G")] * 20 + [("T", "C")] * 40
    for chromosome, part in (2, slice(20)), (10, slice(20, 50)), ("X", slice(50, 60)):
        calls, ids = CALLS[:, part], [f"rs{j}" for j in range(60)][part]
        variants = {"chromosomes": [chromosome] * len(ids), "ids": ids, "alleles": alleles[part]}
        write_bed(tmp_path / f"chr{chromosome}.bed", calls, **variants)
        (tmp_path / f"chr{chromosome}.vcf").write_bytes(vcf_text(calls, **variants))
    assert_array_equal(eckart.read_table(tmp_path / pattern).values, CALLS[:, :50])
    model = eckart.pca(tmp_path / pattern, 2)
    assert_allclose(model.eigenvalues, exact(CALLS[:, :50], 2)[0], rtol=1e-4)
    assert [model.sites.allele_names[i] for i in model.sites.alleles[[0, 20], 0]] == ["A", "T"]
    backwards = [tmp_path / "chr10.vcf", tmp_path / "chr2.vcf"]
    assert_allclose(model.transform(backwards), model.transform(tmp_path / pattern), atol=1e-5)


def test_files_of_other_samples_or_of_the_same_variants_are_not_joined(bed):
    write_bed(bed.with_name("c2.bed"), CALLS[:, :30])
    refused(bed.with_name("c*.bed"), "c2.bed has only variants that the other files have")
    write_bed(bed.with_name("c2.bed"), CALLS[:20])
    refused(bed.with_name("c*.bed"), "differ in their samples")
