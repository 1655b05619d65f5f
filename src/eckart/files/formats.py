"""The formats that data is read from. A new one takes an entry in `FORMATS`, and its opener."""

import os
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, TypeAlias

from eckart.files.options import ReadOptions, option
from eckart.files.stored import Stored, natural_order

Recogniser: TypeAlias = Callable[[Stored], bool]

TABLE_OPTIONS = tuple(field.name for field in fields(ReadOptions))
MATRIX_OPTIONS = ("columns", "exclude", "transpose", "matrix")
CELL_OPTIONS = ("columns", "layer", "keep")
# Since version 13 a tag; before it the version, the order of bytes, and a 1.
STATA_START = rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01"
# The fifth byte starts a page's header; a CSV file's first column may be named PAR1.
PARQUET_START = rb"PAR1[\x00-\x08\x0e-\x1f]"
# A file, or a stream, whose first message is a mark and a length.
ARROW_START = rb"(?s)ARROW1\0\0|\xff{4}...\0"
SAFETENSORS_START = rb"(?s).{4}\0{4}\{"
ZARR_ENTRIES = ("zarr.json", ".zarray", ".zgroup")
# Archives such as GEO put a sample's name before the names of 10x's three files.
TENX_MATRIX = r"(.*?)(?:matrix)?\.mtx(?:\.gz)?"
TENX_LIST = r".*(barcodes|features|genes)\.tsv(\.gz)?"
VCF_START = rb"(\xef\xbb\xbf)?(##fileformat=VCF|#CHROM\tPOS\tID\tREF\tALT\tQUAL)"


@dataclass(frozen=True)
class Format:
    """One way of storing data.

    Attributes:
        name: what a message calls such a file.
        recognises: whether a path is of this format. It may look into a folder, or beside a file.
        opener: "module:function" within eckart, which is imported only when it is needed. It is
            called as `(stored, options, say)`, and gives a `Reader` of a table's columns.
        gives_source: whether it is called as `(stored, options, wanted)` instead, and gives a
            `Source` of numbers. `wanted` is None, or the names of the columns to give.
        options: those that apply to it. Any other is refused.
        joins: whether a pattern or a list may name several such files, whose rows are joined.
        advice: for a format that is known but has no opener, what to do instead.
    """

    name: str
    recognises: Recogniser
    opener: str = ""
    gives_source: bool = False
    options: Collection[str] = TABLE_OPTIONS
    joins: bool = False
    advice: str = "save its table as CSV or Parquet"

    def open(self, stored: Stored, options: ReadOptions, last: Any, **own: Any) -> Any:
        """Call the opener. It gets those of the format's `own` options that are not None."""
        if not self.opener:
            raise ValueError(f"{stored} is {self.name}, which is not read here: {self.advice}")
        own = {name: value for name, value in own.items() if value is not None}
        self.check_options(stored, vars(options) | own)
        return resolve_name(f"eckart.{self.opener}")(stored, options, last, **own)

    def check_options(self, stored: Stored, given: dict[str, Any]) -> None:
        for name, value in given.items():
            if value and name not in self.options:
                takers = [entry.name for entry in FORMATS if name in entry.options]
                only = f" (only {takers[0]} takes it)" if len(takers) == 1 else ""
                raise ValueError(
                    f"{stored} is {self.name}, so {option(name)} does not apply{only}: leave it out"
                )


def starts(pattern: bytes) -> Recogniser:
    return lambda stored: bool(re.match(pattern, stored.signature))


def starts_unpacked(pattern: bytes) -> Recogniser:
    return lambda stored: bool(re.match(pattern, stored.unpacked_signature))


def holds(*patterns: str) -> Recogniser:
    """Whether it is a folder with such an entry."""
    return lambda stored: stored.path.is_dir() and any(any(stored.path.glob(p)) for p in patterns)


def ends(*endings: str) -> Recogniser:
    """An archive or a packed file could hold a table as well, so there the name decides."""
    return lambda stored: not stored.is_many and stored.name.lower().endswith(endings)


def _is_bed(stored: Stored) -> bool:
    """One whose first bytes are damaged is known by its .bim. A .bed may also list intervals."""
    has_bim = ends(".bed")(stored) and stored.path.with_suffix(".bim").is_file()
    return has_bim or starts(rb"l\x1b[\x00\x01]")(stored)


def _is_vcf(stored: Stored) -> bool:
    return starts_unpacked(VCF_START)(stored) or ends(".vcf", ".vcf.gz", ".vcf.bgz")(stored)


def beside_matrix(matrix: Path, *lists: str) -> Path | None:
    """The first of these lists of 10x's that stands beside a matrix, under the same prefix."""
    if not (named := re.fullmatch(TENX_MATRIX, matrix.name)):
        return None
    names = (f"{named[1]}{name}.tsv{packed}" for name in lists for packed in (".gz", ""))
    return next(filter(Path.is_file, map(matrix.with_name, names)), None)


def matrices_of_tenx(stored: Stored) -> list[Path]:
    """A folder's matrix for each prefix, whether it is there packed, unpacked, or both."""
    paths = sorted(stored.path.iterdir(), key=natural_order) if stored.path.is_dir() else []
    named = ((re.fullmatch(TENX_MATRIX, path.name), path) for path in paths)
    # macOS leaves its notes in files whose names start with a dot.
    by_prefix = {name[1]: path for name, path in named if name and path.name[0] != "."}
    return [by_prefix[""]] if "" in by_prefix else list(by_prefix.values())


def _is_tenx_matrix(stored: Stored) -> bool:
    lists = ("barcodes",), ("features", "genes")
    return not stored.is_many and all(beside_matrix(stored.path, *names) for names in lists)


_matrix = partial(Format, gives_source=True, options=MATRIX_OPTIONS)
_matrix_market = partial(_matrix, "a Matrix Market file", opener="sources.files:open_matrix_market")
_netcdf = partial(Format, "a netCDF file", advice="analyse its field with `eckart eof`")
_to_bed = partial(Format, advice="convert it with `plink2 --make-bed`")
_genotypes = partial(
    Format,
    opener="sources.genotypes.opening:open_genotypes",
    gives_source=True,
    options=("maf", "samples", "variants", "autosomes", "keep"),
    joins=True,
)
_cells = partial(_matrix, opener="sources.cell_files:open_files", options=CELL_OPTIONS, joins=True)
_arrow = partial(Format, opener="files.readers.arrow_files:open_arrow")
_safetensors = partial(
    _matrix,
    "a safetensors file",
    opener="sources.files:open_safetensors",
    options=(*MATRIX_OPTIONS, "sheet"),
    joins=True,
)
_parquet = partial(Format, "Parquet", opener="files.readers.parquet_files:open_parquet")
BED, VCF = _genotypes("a PLINK file", _is_bed), _genotypes("a VCF file", _is_vcf)

# The first that recognises a path opens it.
FORMATS = (
    _matrix("a NumPy array", starts(rb"\x93NUMPY"), "sources.files:open_npy", joins=True),
    _matrix(
        "a file of vectors",
        ends(".fvecs", ".ivecs", ".bvecs"),
        "sources.files:open_vectors",
        options=("columns", "exclude"),
        joins=True,
    ),
    _safetensors(ends(".safetensors")),
    _safetensors(starts(SAFETENSORS_START)),
    _cells("a 10x matrix", _is_tenx_matrix, options=(*CELL_OPTIONS, *MATRIX_OPTIONS)),
    _matrix_market(starts(rb"%%MatrixMarket")),
    _netcdf(starts(rb"CDF[\x01\x02\x05]")),
    _netcdf(ends(".nc", ".nc4")),
    _matrix_market(ends(".mtx.gz", ".mtx.bz2")),
    _cells(".h5ad or 10x HDF5 data", starts(rb"\x89HDF\r\n")),
    _cells(".h5ad or 10x HDF5 data", ends(".h5ad", ".h5")),
    _matrix(
        "an .npz archive",
        ends(".npz"),
        "sources.files:open_npz",
        options=(*MATRIX_OPTIONS, "sheet"),
    ),
    Format(
        "a workbook",
        starts(rb"PK\x03\x04|\xd0\xcf\x11\xe0"),
        "files.readers.workbooks:open_workbook",
    ),
    Format("an SPSS file", starts(rb"\$FL[23]"), "files.readers.workbooks:open_spss"),
    Format("a Stata file", starts(STATA_START), "files.readers.workbooks:open_stata"),
    _parquet(starts(PARQUET_START)),
    BED,
    VCF,
    _to_bed("a BCF file", starts_unpacked(rb"BCF\x02")),
    _to_bed("a PLINK 2 file", starts(rb"l\x1b[\x02-\x11]")),
    Format("a list of variants", ends(".bim", ".pvar"), advice="give the .bed file of their calls"),
    Format(
        "a VCF file that is packed otherwise than with gzip",
        ends(".vcf.bz2", ".vcf.xz", ".vcf.zst"),
        advice="unpack it",
    ),
    Format(
        "a picture",
        starts(rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*"),
        advice="give it to `eckart compress` or `eckart faces`",
    ),
    Format(
        "a GRIB file", starts(rb"GRIB...[\x01\x02]"), advice="convert it to netCDF for `eckart eof`"
    ),
    _arrow("an Arrow or Feather file", starts(ARROW_START), joins=True),
    Format("a Feather file of version 1", starts(rb"FEA1\0"), advice="save it as version 2"),
    _arrow("an Arrow or Feather file", ends(".arrow", ".arrows", ".feather"), joins=True),
    Format("a SAS file", starts(rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}")),
    Format("one of R's own files", starts_unpacked(rb"(RDX[23]\n)?X\n\0\0\0[\x02\x03]")),
    Format("an SPSS portable file", ends(".por"), advice="save it as .sav"),
    Format(
        "a web page or an XML file, whatever its name",
        starts(rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html|table|\?xml)\b"),
        advice="open it in a spreadsheet, and save it as .xlsx or CSV",
    ),
    Format("an SQLite database", starts(rb"SQLite format 3\0")),
    Format("an Iceberg or Hudi table", holds("metadata/*.metadata.json", ".hoodie")),
    Format(
        "a MATLAB file",
        starts(rb"MATLAB \d\.\d MAT-file"),
        advice="open it in Python, and pass the array to eckart.pca",
    ),
    _cells("a Zarr store", holds(*ZARR_ENTRIES)),
    _cells("a 10x folder", holds("*matrix.mtx", "*matrix.mtx.gz")),
    _arrow("a Hugging Face data set", holds("data-*-of-*.arrow")),
    Format(
        "a folder of matrices or of splits",
        holds("*/matrix.mtx", "*/matrix.mtx.gz", "dataset_dict.json"),
        advice="give one of the folders in it, or a pattern that matches several",
    ),
    _parquet(lambda stored: stored.is_many),
    Format("a text file", lambda _: True, "files.layout.grid:open_text"),
)


def format_of(stored: Stored) -> Format:
    """A pattern or a list has the format of its first match, unless Parquet files are in it."""
    filled = (path for path in stored.matches if path.is_dir() or os.path.getsize(path))
    parts = (Stored(path) for path in filled if not re.fullmatch(TENX_LIST, path.name))
    first = next(map(format_of, parts), None)
    if first is not None and first.joins and not any(map(starts(PARQUET_START), parts)):
        return first
    return next(entry for entry in FORMATS if entry.recognises(stored))


def holds_genotypes(stored: Stored) -> bool:
    return format_of(stored) in (BED, VCF)
