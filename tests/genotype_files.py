"""Simulated genotypes, written call by call as the specifications say, and their exact PCA."""

import gzip
import struct
import zlib

import numpy as np


def simulated(n, p, *, groups=4, missing=0.0, seed=0, drift=0.1):
    """(n, p) copies of an allele, with NaN for a missing call. Sample i is in group i % groups."""
    random = np.random.default_rng(seed)
    base, spread = random.uniform(0.25, 0.75, p), 1 / drift - 1
    frequencies = random.beta(base * spread, (1 - base) * spread, (groups, p))
    calls = random.binomial(2, frequencies[np.arange(n) % groups]).astype(float)
    return np.where(random.random((n, p)) < missing, np.nan, calls)


def variant_rows(p, chromosomes=None, ids=None, alleles=None, positions=None):
    chromosomes = [1 + 22 * j // p for j in range(p)] if chromosomes is None else chromosomes
    ids = [f"rs{j}" for j in range(p)] if ids is None else ids
    positions = range(10_000, 10_000 * (p + 1), 10_000) if positions is None else positions
    alleles = [("A", "G")] * p if alleles is None else alleles
    return zip(chromosomes, ids, positions, alleles, strict=True)


def write_bed(path, calls, samples=None, **variants):
    """`calls` count the first of each pair of `alleles`."""
    n, p = calls.shape
    codes = np.zeros((p, n + -n % 4), int)
    codes[:, :n] = np.select([calls.T == 2, calls.T == 1, calls.T == 0], [0b00, 0b10, 0b11], 0b01)
    packed = codes.reshape(p, -1, 4) @ [1, 4, 16, 64]
    path.write_bytes(bytes([0x6C, 0x1B, 0x01]) + packed.astype(np.uint8).tobytes())
    lines = (f"{c}\t{i}\t0\t{at}\t{a}\t{b}\n" for c, i, at, (a, b) in variant_rows(p, **variants))
    path.with_suffix(".bim").write_text("".join(lines))
    samples = [f"F{i // 2} S{i}" for i in range(n)] if samples is None else samples
    path.with_suffix(".fam").write_text("".join(f"{sample} 0 0 0 -9\n" for sample in samples))
    return path


def vcf_text(calls, spelt=None, keys="GT", **variants):
    """`calls` count ALT, the first of each pair of `alleles`. `spelt` gives a call's field."""
    spelt = spelt or (lambda copies: {0: "0/0", 1: "0/1", 2: "1/1"}.get(copies, "./."))
    heading = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT"]
    lines = [["##fileformat=VCFv4.3"], heading + [f"S{i}" for i in range(len(calls))]]
    rows = variant_rows(calls.shape[1], **variants)
    for (chromosome, id, at, (alt, ref)), column in zip(rows, calls.T.tolist(), strict=True):
        lines.append([chromosome, at, id, ref, alt, 30, "PASS", "AC=1", keys, *map(spelt, column)])
    return "".join("\t".join(map(str, line)) + "\n" for line in lines).encode()


def bgzip_blocks(text, size=4000):
    """The blocks that bgzip would write, the last of which is empty."""
    blocks = []
    for part in [*(text[at : at + size] for at in range(0, len(text), size)), b""]:
        packed = zlib.compress(part, wbits=-15)
        head = b"\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0" + struct.pack("<H", len(packed) + 25)
        blocks.append(head + packed + struct.pack("<II", zlib.crc32(part), len(part)))
    return blocks


PACKINGS = {
    "plain": bytes,
    "gzip": gzip.compress,
    "bgzip": lambda text: b"".join(bgzip_blocks(text)),
}


def standardised(calls, fitted=None):
    """By the allele frequencies of the `fitted` calls, which are by default these."""
    frequency = np.nanmean(calls if fitted is None else fitted, axis=0) / 2
    return np.nan_to_num((calls - 2 * frequency) / np.sqrt(2 * frequency * (1 - frequency)))


def exact(calls, k):
    """The eigenvalues, and the scores."""
    left, singular, _ = np.linalg.svd(standardised(calls), full_matrices=False)
    return singular[:k] ** 2 / (len(calls) - 1), left[:, :k] * singular[:k]


def signed_like(scores, truth):
    scores = np.asarray(scores)
    return scores * np.sign(np.sum(scores * truth, axis=0))
