"""Files that are no tables get one line of error, and nothing else."""

import gzip
import io
import sys
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from eckart.files import stored
from eckart.files.layout import rows
from eckart.files.readers import parquet
from eckart.files.reading import read_table
from eckart.files.text import streams

NOISE = np.random.default_rng(0).bytes(5000)


def xlsx(far_away=None):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        for index, row in enumerate([["a", "b"], [1, 5], [3, 2], [4, 4]]):
            sheet.write_row(index, 0, row)
        if far_away:
            sheet.write(far_away, "x")
    return file.getvalue()


def zipped(name, data):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, data)
    return file.getvalue()


def parquet_of(column):
    file = io.BytesIO()
    pq.write_table(pa.table({"a": column, "b": column}), file)
    return file.getvalue()


FILES = {
    "empty": (lambda: b"", "is empty"),
    "blank": (lambda: b"\xef\xbb\xbf\n \n,,\n", "is empty"),
    "noise": (lambda: NOISE, "not a table"),
    "zeros": (lambda: bytes(5000), "not a table"),
    "web page": (lambda: b"<html><body><table><tr><td>1</td><td>2</td>", "is a web page"),
    "json": (lambda: b"[\n[1,2,3],\n[4,5,7]\n]", "not a table"),
    "cut gzip": (lambda: gzip.compress(b"1,2\n3,5\n" * 100)[:-9], "cut short"),
    "cut utf-16": (lambda: "a,b\n1,2\n".encode("utf-16")[:-1], "encoding="),
    "cut xlsx": (lambda: xlsx()[:2000], "cut short"),
    "cut xls": (lambda: b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + NOISE, "cut short|more memory"),
    "cut sav": (lambda: b"$FL2" + NOISE, "cut short|more memory"),
    "cut parquet": (lambda: parquet_of([1.5, 2])[:-20], "cut short"),
    "archive": (lambda: zipped("t.csv", "1,2"), "unpack it"),
    "gzip bomb": (lambda: gzip.compress(b"1,2\n" * 500_000), "unpacks to over"),
    "zip bomb": (lambda: zipped("xl/workbook.xml", b" " * 2_000_000), "unpacks to over"),
    "parquet bomb": (lambda: parquet_of(np.zeros(1_000_000)), "cells for each"),
    "endless line": (lambda: b"a,b\n" + b"1," * 600_000, "line 2: it is over"),
    "endless gap": (lambda: b"a,b\n1,2\n" + b"\n" * 2000, "line 3: over"),
}


@pytest.mark.parametrize("name", FILES)
def test_refused_in_one_line(name, tmp_path, monkeypatch, caplog, capfd):
    monkeypatch.setattr(streams, "LONGEST_LINE", 1_000_000)
    monkeypatch.setattr(stored, "FREE_INFLATED_BYTES", 1_000_000)
    monkeypatch.setattr(parquet, "FREE_CELLS", 1000)
    monkeypatch.setattr(parquet, "MOST_CELLS_PER_BYTE", 100)
    monkeypatch.setattr(rows, "LONGEST_GAP", 1000)
    make, message = FILES[name]
    (tmp_path / "t.csv").write_bytes(make())
    with pytest.raises(ValueError, match=rf"\A[^\n]*t\.csv[^\n]*({message})[^\n]*\Z"):
        read_table(tmp_path / "t.csv")
    assert (caplog.messages, capfd.readouterr().err) == ([], "")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap on memory")
@pytest.mark.parametrize("cell", ["XFD1048576", "CV1000000"])
def test_one_far_away_cell(tmp_path, cell):
    (tmp_path / "t.xlsx").write_bytes(xlsx(cell))
    with pytest.raises(ValueError, match="delete stray cells"):
        read_table(tmp_path / "t.xlsx")


@pytest.mark.parametrize("options", [{"decimal": ";"}, {"encoding": "zip"}, {"encoding": "nope"}])
def test_bad_options(options):
    with pytest.raises(ValueError, match=repr(*options.values())):
        read_table("unread.csv", **options)
