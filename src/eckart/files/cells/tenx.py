"""What 10x Genomics' Cell Ranger writes: an HDF5 file, or a matrix as text beside two lists."""

import csv
import gzip
import re
import tempfile
import weakref
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import cached_property, partial
from io import BytesIO
from itertools import repeat, takewhile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from eckart.arrays import Array
from eckart.files.cells.stores import FEWER_CELLS, NAME_BYTES, Cells, CompressedLines, Lines, Store
from eckart.files.formats import beside_matrix
from eckart.files.stored import Stored, check_inflation, damage_in, using_temporary_folder
from eckart.messages import listed
from eckart.system.extras import require
from eckart.system.lookahead import computed_ahead
from eckart.system.memory import require_memory

GENES, IDS = "Gene Expression", "gene_ids"
TEXT_BYTES, LONGEST_LINE = 2**22, 2**16
BANNER = rb"(?i)%%MatrixMarket +matrix +coordinate +(integer|real|double) +general\s*"


def matrix_groups(root: Any) -> list[str]:
    """Since Cell Ranger 3 there is one, called matrix. Before it, there is one for each genome."""
    parts = {"barcodes", "data", "indices", "indptr", "shape"}
    groups = (key for key in root if hasattr(root[key], "keys"))
    return [key for key in groups if all(part in root[key] for part in parts)]


def read_hdf5(store: Store, genomes: list[str], wanted: Any) -> Cells:
    """Of several genomes, the one that is `wanted` by name, or that has the first wanted gene."""
    found = [_read_group(store, genome) for genome in genomes]
    if len(found) == 1:
        return found[0]
    for genome, cells in zip(genomes, found, strict=True):
        first = wanted if wanted is None or isinstance(wanted, str) else next(iter(wanted), None)
        if first in (genome, *cells.var.index, *cells.var[IDS]):
            return cells
    raise ValueError(
        f"{store.name} has a matrix for each of the genomes {listed(genomes)}: "
        "name one as the choice of genes or columns"
    )


def _read_group(store: Store, key: str) -> Cells:
    def names(array: Any, rows: slice = slice(None)) -> list[str]:
        with store.guard():
            return array.asstr("utf-8")[rows].tolist()

    with store.guard():
        group = store.checked(store.root[key])
        if group["shape"].shape != (2,):
            raise ValueError("the matrix has no shape")
        n_genes, n_cells = map(int, group["shape"][:])
        if "features" in group:
            features = group["features"]
            lists = [features.get(name) for name in ("id", "name", "feature_type", "genome")]
        else:
            lists = [group["genes"], group["gene_names"], None, None]
        barcodes = group["barcodes"]
        shapes = {array.shape for array in lists if array is not None}
        if None in lists[:2] or shapes != {(n_genes,)} or barcodes.shape != (n_cells,):
            raise ValueError("the matrix does not match its lists")
        # The barcodes are read with their cells.
        store.check_names(n_genes + n_cells // 4)
        # It is stored by the columns of genes x cells, which are the rows of cells x genes.
        matrix = CompressedLines(group, (n_cells, n_genes), "csr", store.guard)
    ids, symbols, kinds, genomes = ([] if array is None else names(array) for array in lists)
    genomes = genomes if "features" in group else [key] * n_genes
    var = _var(ids, symbols, feature_types=kinds, genome=genomes)
    return _cells(store.name, matrix, partial(names, barcodes), var)


def read_text(path: Path) -> Cells:
    """From the path of matrix.mtx, whose name may have a prefix and .gz."""
    found = beside_matrix(path, "barcodes"), beside_matrix(path, "features", "genes")
    if found[0] is None or found[1] is None:
        lacking = "barcodes.tsv" if found[0] is None else "features.tsv or genes.tsv"
        raise ValueError(f"{path} has no {lacking} beside it: copy all three files of the run")
    matrix = TextLines(Stored(path))
    barcodes = np.array([line.partition(b"\t")[0] for line in _lines(found[0], matrix.shape[0])])
    with damage_in(found[1], "a list of genes", (UnicodeError, csv.Error)):
        lines = (line.decode() for line in _lines(found[1], matrix.shape[1]))
        rows = list(csv.reader(lines, delimiter="\t", strict=True))
        # Other programs write only a name, or only an id and a name.
        width = min(map(len, rows))
        if len(rows) != matrix.shape[1] or not width:
            raise csv.Error("a quotation mark is not closed")
    ids, symbols, kinds = ([row[min(j, width - 1)] for row in rows] for j in range(3))
    var = _var(ids if width > 1 else [], symbols, feature_types=kinds if width > 2 else [])

    def names(rows: slice) -> list[str]:
        return [code.decode(errors="replace").strip('"') for code in barcodes[rows].tolist()]

    return _cells(str(path), matrix, names, var)


def distinct(names: Sequence[str]) -> list[str]:
    """A repeated x becomes x-1, x-2, as in AnnData, so that a model suits scanpy's data too."""
    taken, repeats, renamed = set(names), Counter[str](), []
    for stem in names:
        name = stem
        while stem in repeats and name in taken:
            repeats[stem] += 1
            name = f"{stem}-{repeats[stem]}"
        repeats.setdefault(stem, 0)
        taken.add(name)
        renamed.append(name)
    return renamed


def _var(ids: list[str], symbols: list[str], **more: list[str]) -> Any:
    columns = {name: cells for name, cells in {IDS: ids, **more}.items() if cells}
    return require("pandas", "anndata").DataFrame(columns, distinct(symbols))


def _cells(name: str, matrix: Lines, names: Any, var: Any) -> Cells:
    masks: dict[str, Array] = {}
    for heading in "genome", "feature_types":
        # A column with as many kinds as that is not what its name says.
        if heading in var and var[heading].nunique() <= 100:
            masks |= {kind: (var[heading] == kind).to_numpy() for kind in var[heading].unique()}
    index = require("pandas", "anndata").Index
    usual = GENES if GENES in masks else None
    return Cells(matrix, lambda rows: index(names(rows)), var, name=name, masks=masks, usual=usual)


def _pieces(stored: Stored) -> Iterator[bytes]:
    """A text file, packed or not, some whole lines at a time."""
    opener: Any = gzip.open if stored.signature.startswith(b"\x1f\x8b") else open
    size = 0
    with opener(stored.path, "rb") as file:
        while True:
            with damage_in(stored, "a 10x text file"):
                piece, rest = file.read(TEXT_BYTES), file.readline(LONGEST_LINE)
                if len(rest) == LONGEST_LINE or b"\0" in piece or b"\0" in rest:
                    raise ValueError("it is not lines of text")
            if not piece:
                return
            check_inflation(stored.name, stored.size, size := size + len(piece))
            yield piece + rest


def _lines(path: Path, count: int) -> Iterator[bytes]:
    """The lines of a list that must have so many."""
    seen = 0
    for piece in _pieces(Stored(path)):
        # What is cut off after the expected lines is one more, and so too many.
        lines = piece.removeprefix(b"\xef\xbb\xbf").strip().split(b"\n", count - seen)
        seen += len(lines := [line for line in map(bytes.strip, lines) if line])
        if seen > count:
            break
        longest = max(map(len, lines), default=0)
        require_memory((NAME_BYTES + longest) * seen, f"reading {path}", FEWER_CELLS)
        yield from lines
    if seen != count:
        raise ValueError(
            f"{path} has {'more' if seen > count else f'{seen:,}'} lines where the matrix needs "
            f"{count:,}: give the files of one run, without headings, and with a row for each gene"
        )


class _Part(NamedTuple):
    """Entries in order of their cells, stored as all their cells, then genes, then values."""

    offset: int
    size: int
    first_cell: int
    last_cell: int


class TextLines(Lines):
    """Parsing is slow and the entries may be in any order, so they go once to a temporary file."""

    def __init__(self, stored: Stored) -> None:
        self._stored, start = stored, BytesIO(next(_pieces(stored), b""))
        with damage_in(stored, "a 10x matrix"):
            if not re.fullmatch(BANNER, start.readline()):
                raise ValueError("its first line is not Matrix Market's")
            sizes = next(line for line in start if line.strip() and not line.startswith(b"%"))
            n_genes, n_cells, self._count = map(int, sizes.split())
            if not 0 < min(n_genes, n_cells) <= max(n_genes, n_cells) < 2**31:
                raise ValueError("its shape is impossible")
        self.shape = n_cells, n_genes
        self._header_bytes = start.tell()

    @cached_property
    def starts(self) -> Array:  # type: ignore[override]
        counts = np.zeros(self.shape[0] + 1, np.int64)
        self._parts: list[_Part] = []
        # Another thread unpacks the next piece while one is parsed.
        pieces: Any = computed_ahead(partial(next, _pieces(self._stored)), repeat(b""), 1)
        with closing(pieces), using_temporary_folder(f"the counts of {self._stored}"):
            self._scratch = tempfile.TemporaryFile(prefix="eckart-")  # noqa: SIM115
            weakref.finalize(self, self._scratch.close)
            for cells, genes, values in self._entries(pieces):
                order = np.argsort(cells, kind="stable")
                first, last = int(cells[order[0]]), int(cells[order[-1]])
                self._parts.append(_Part(self._scratch.tell(), len(cells), first, last))
                counts[first + 1 : last + 2] += np.bincount(cells - first)
                for array in cells, genes, values:
                    self._scratch.write(array[order].data)
            self._scratch.flush()
        with damage_in(self._stored, "a 10x matrix"):
            if counts.sum() != self._count:
                raise ValueError(f"{counts.sum():,} of {self._count:,} entries")
        require_memory(64.0 * counts.max(), f"one cell of {self._stored}", "save it again")
        return np.cumsum(counts)

    def lines(self, run: slice) -> Any:
        from scipy.sparse import csr_array

        size = int(self.starts[run.stop] - self.starts[run.start])
        cells, genes, values = np.empty(size, np.int32), np.empty(size, np.int32), np.empty(size)
        end = 0
        for part in self._parts:
            if part.first_cell < run.stop and run.start <= part.last_cell:
                # Mapped anew each time, since mapped pages count as memory.
                own = np.memmap(self._scratch, np.int32, "r", part.offset, (4, part.size))
                taken = slice(*np.searchsorted(own[0], np.array([run.start, run.stop], np.int32)))
                filled = slice(end, end := end + taken.stop - taken.start)
                cells[filled], genes[filled] = own[0, taken] - run.start, own[1, taken]
                values[filled] = own[2:].ravel().view(np.float64)[taken]
        return csr_array((values, (cells, genes)), (run.stop - run.start, self.shape[1]))

    def _entries(self, pieces: Iterator[bytes]) -> Iterator[tuple[Array, Array, Array]]:
        """SciPy parses each piece as a file of its own, and checks its indices."""
        from scipy.io import mmread

        skipped = self._header_bytes
        for piece in takewhile(bool, pieces):
            text, skipped = re.sub(rb"\n\s*\n", b"\n", piece[skipped:].strip()), 0
            if text:
                sizes = *self.shape[::-1], text.count(b"\n") + 1
                header = b"%%%%MatrixMarket matrix coordinate real general\n%d %d %d\n" % sizes
                with damage_in(self._stored, "a 10x matrix"):
                    if sizes[2] > len(text) // 5:
                        raise ValueError("its lines are too short for entries")
                    entries = mmread(BytesIO(b"".join([header, text, b"\n"])), spmatrix=False)
                genes, cells = (places.astype(np.int32, copy=False) for places in entries.coords)
                yield cells, genes, entries.data
