"""The calls of a VCF, plain or packed with gzip or bgzip, read once and packed as PLINK does."""

import gzip
import os
import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import repeat, takewhile
from typing import Any

import numpy as np

from eckart.arrays import Array
from eckart.files.genotypes.cohort import Cohort, SiteCollector
from eckart.files.genotypes.stores import stored_rows
from eckart.files.stored import LONGEST_LINE, Stored, damage_in
from eckart.messages import counted, quoted
from eckart.numerics.packed_calls import ALL_MISSING, width_of
from eckart.numerics.vcf_calls import parse_calls
from eckart.system.lookahead import computed_ahead

BATCH_BYTES = 2**22
# Beyond the longest line of a table, a line may have this much for each sample.
FIELD_BYTES = 1000
# CHROM, POS, ID, REF and ALT; then, after QUAL, FILTER and INFO, the keys in FORMAT.
FIXED_FIELDS = re.compile(rb"([^\t]*)\t" * 5 + rb"[^\t]*\t" * 3 + rb"([^\t]*)\t")
BGZIP_START = re.compile(rb"\x1f\x8b\x08\x04.{8}BC", re.DOTALL)
# bgzip ends a file with a block that holds nothing.
BGZIP_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")


def read_vcf(stored: Stored, n_files: int, show: Callable[[float], None]) -> Cohort:
    """One of `n_files` that are read together. `show` is told the share that has been read."""
    is_packed = stored.signature.startswith(b"\x1f\x8b")
    if BGZIP_START.match(stored.signature):
        with stored.path.open("rb") as whole:
            whole.seek(-min(len(BGZIP_END), stored.size), os.SEEK_END)
            if whole.read() != BGZIP_END:
                raise ValueError(f"{stored} is cut short, as it lacks bgzip's end: copy it again")
    with (
        damage_in(stored, "a VCF file", (EOFError, zlib.error, gzip.BadGzipFile)),
        stored.path.open("rb") as raw,
        gzip.open(raw) if is_packed else raw as file,
    ):
        reader = _Reader(stored.name, file, lambda: show(raw.tell() / stored.size))
        with closing(reader.packed_runs()) as runs:
            store = stored_rows(runs, width_of(len(reader.samples)), n_files)
    return reader.sites.cohort(stored.name, store, np.array(reader.samples, object), None)


class _Reader:
    """An open VCF. `line` counts the lines that have been read."""

    def __init__(self, name: str, file: Any, on_batch: Callable[[], None]) -> None:
        self.name, self.file, self.on_batch, self.line = name, file, on_batch, 0
        self.sites = SiteCollector(name)
        self.samples = self._header()

    def _header(self) -> list[str]:
        line = "##"
        while line.startswith("##") or line.isspace():
            self.line += 1
            line = self.file.readline(LONGEST_LINE).decode("utf-8-sig", "replace")
        if not (line.startswith("#CHROM\t") and line.endswith("\n")):
            raise self._fault(self.line, "it is not the heading #CHROM, with tabs between fields")
        if not (samples := line.rstrip().split("\t")[9:]):
            raise ValueError(f"{self.name} is a VCF file of sites alone, without any samples")
        name, times = Counter(samples).most_common(1)[0]
        if times > 1:
            raise ValueError(f"{self.name} has the sample {quoted(name)} twice: rename one")
        return samples

    def packed_runs(self) -> Any:
        # Another thread unpacks the next batch meanwhile.
        batches: Any = computed_ahead(self._batch, repeat(None), 1)
        with closing(batches):
            yield from map(self._packed, takewhile(bool, batches))

    def _batch(self, _: None) -> bytes:
        """Whole lines, unless the file ends without a line's end."""
        longest = LONGEST_LINE + FIELD_BYTES * len(self.samples)
        text, rest = self.file.read(BATCH_BYTES), self.file.readline(longest)
        if len(rest) == longest:
            raise ValueError(f"{self.name} is damaged: a line is over {longest / 1e6:,.0f} MB long")
        self.on_batch()
        return text + rest

    def _packed(self, text: bytes) -> Array:
        sites: list[bytes] = []
        spans = []
        for start, stop in self._lines(text):
            if (fixed := FIXED_FIELDS.match(text, start, stop)) is None:
                raise self._fault(self.line, self._problem(text[start:stop]))
            # The calls of a variant with several ALT alleles are not used, and so stay missing.
            if b"," not in fixed[5] and b"GT" in (keys := fixed[6].split(b":")):
                if keys[0] != b"GT":
                    raise self._fault(self.line, "GT is not the first key of its FORMAT")
                spans.append((len(sites), self.line, start, fixed.end(), stop))
            elif text.count(b"\t", fixed.end(), stop) != len(self.samples) - 1:
                raise self._fault(self.line, self._problem(text[start:stop]))
            sites.append(b"\t".join(fixed.group(1, 2, 3, 4, 5)))
        rows, lines, heads, starts, stops = np.array(spans, np.int64).reshape(-1, 5).T.copy()
        calls, faulty = parse_calls(np.frombuffer(text, np.uint8), starts, stops, len(self.samples))
        for i in np.flatnonzero(faulty)[:1]:
            raise self._fault(lines[i], self._problem(text[heads[i] : stops[i]]))
        # What is left of a call that was cut can look like a haploid one.
        if not text.endswith(b"\n") and re.search(rb"\t[/|]?[\d.]\Z", text[-3:]):
            raise self._fault(self.line, "it ends within its last call")
        packed = np.full((len(sites), calls.shape[1]), ALL_MISSING, np.uint8)
        packed[rows] = calls
        if sites:
            fields = b"\t".join(sites).decode(errors="replace").split("\t")
            chromosomes, positions, ids, refs, alts = (fields[column::5] for column in range(5))
            self.sites.add(
                chromosomes=chromosomes, positions=positions, ids=ids, counted=alts, others=refs
            )
        return packed

    def _lines(self, text: bytes) -> Iterator[tuple[int, int]]:
        """Where each line that is not blank starts and stops, without any space at its end."""
        start = 0
        while start < len(text):
            if (end := text.find(b"\n", start)) < 0:
                end = len(text)
            self.line += 1
            stop = end
            while stop > start and text[stop - 1] in b"\r\t ":
                stop -= 1
            if stop > start:
                yield start, stop
            start = end + 1

    def _problem(self, line: bytes) -> str:
        fields, expected = line.decode(errors="replace").split("\t"), 9 + len(self.samples)
        if len(fields) != expected:
            return f"it has {counted(len(fields), 'field')}, where the heading has {expected:,}"
        calls = (field.partition(":")[0] for field in fields[9:])
        sample, call = next(
            (sample, call)
            for sample, call in zip(self.samples, calls, strict=True)
            if not re.fullmatch(r"[/|]?[01.]([/|][01.])?", call)
        )
        if re.fullmatch(r"[/|]?[\d.]([/|][\d.]){2,}", call):
            raise ValueError(
                f"{self.name}: {quoted(sample)} has the polyploid call {quoted(call)}, and only "
                "haploid and diploid calls are read: give the dosages as a table"
            )
        return f"{quoted(sample)} has {quoted(call)}, which is no call of REF and ALT"

    def _fault(self, line: int, problem: str) -> ValueError:
        return ValueError(
            f"{self.name}, line {line:,}: {problem}, so the file is damaged or cut short"
        )
