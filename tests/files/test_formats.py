import gzip

import numpy as np
import pandas as pd
import pytest
from table_files import as_csv, beside, readings

import eckart
from eckart.files.options import ReadOptions
from eckart.files.reading import read_file

VCF = b"##fileformat=VCFv4.3\n#CHROM\tPOS\tQUAL\n1\t100\t30\n1\t250\t90\n2\t70\t45\n"


@pytest.mark.parametrize(
    ("name", "content", "named"),
    [
        ("t.txt", VCF, "a VCF file"),
        ("t.gz", gzip.compress(VCF), "a VCF file"),
        ("t.bed", b"l\x1b\x01\xff\x0b", "a PLINK file"),
        ("t.pgen", b"l\x1b\x10\xff\x0b", "a PLINK 2 file"),
        ("t.bcf", gzip.compress(b"BCF\x02\x02"), "a BCF file"),
        ("t.bim", b"1 rs1 0 100 A G\n1 rs2 0 250 C T\n", "a list of variants"),
        ("t", b"CDF\x01\0\0\0\x18", "a netCDF file.*eckart eof"),
        ("t.nc", b"\x89HDF\r\n\x1a\n", "a netCDF file.*eckart eof"),
        ("t.png", b"\x89PNG\r\n\x1a\n", "a picture.*eckart compress"),
        ("t.rds", gzip.compress(b"X\n\0\0\0\x03\0\x04"), "R's own files"),
        ("t.feather", b"FEA1\0\0", "Feather file of version 1"),
        ("t/hg19/matrix.mtx.gz", b"\x1f\x8b", "one of the folders in it"),
        ("t/metadata/v1.metadata.json", b"{}", "Iceberg"),
    ],
)
def test_a_known_format_is_refused_by_name(tmp_path, name, content, named):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_bytes(content)
    for opener in eckart.pca, eckart.read_table:
        with pytest.raises(ValueError, match=named):
            opener(tmp_path / name.split("/")[0])


@pytest.mark.parametrize("version", [114, 118])
def test_stata(tmp_path, version):
    frame = pd.DataFrame({"town": list("xyz"), "n": np.int16([4, 9, 2]), "a": [1.5, np.nan, 2]})
    frame.to_stata(tmp_path / "t.dta", version=version, write_index=False)
    table = eckart.read_table(tmp_path / "t.dta")
    np.testing.assert_array_equal(table.values, frame[["n", "a"]])
    assert list(table.labels) == list("xyz")


def test_an_array_of_an_archive_with_its_names(tmp_path):
    path, values = tmp_path / "t.npz", readings(9, 3)
    np.savez(path, normal=values, fault=values + 1, columns=["p", "q", "r"])
    table = eckart.read_table(path, sheet="fault", exclude="q")
    assert (table.columns, table.values.tolist()) == (("p", "r"), (values + 1)[:, ::2].tolist())
    with pytest.raises(ValueError, match="no array 'x'; it has 'normal'"):
        eckart.read_table(path, sheet="x")
    model = eckart.pca(pd.DataFrame(values[:, ::-1], columns=["r", "q", "p"]))
    np.savez(path, x=values, names=["p", "q", "r"])
    np.testing.assert_allclose(model.transform(path), model.transform(values[:, ::-1]))


def test_a_table_without_numbers_gives_the_columns_that_are_kept(tmp_path):
    (path := tmp_path / "t.csv").write_text(
        "A survey\ndrink,place\ntea,home\ntea,work\nmilk,home\n"
    )
    table = read_file(path, ReadOptions(keep=["drink", "place"]))
    assert (table.values.shape, list(table.others["drink"])) == ((3, 0), ["tea", "tea", "milk"])


def test_a_sample_sheet_keeps_every_column_as_text(tmp_path):
    rows = beside([(7, "a"), (3, "b"), (5, "")], [["1.50"], ["ND"], ["2"]])
    (path := tmp_path / "t.csv").write_text(as_csv(["vial", "arm", "age"], *rows))
    table = read_file(path, ReadOptions(as_text=True))
    assert list(table.labels) == ["7", "3", "5"]
    assert {name: list(cells) for name, cells in table.others.items()} == {
        "arm": ["a", "b", ""],
        "age": ["1.50", "ND", "2"],
    }


@pytest.mark.parametrize("content", [b"a,b\n1,2\n", b"PK\x03\x04", None])
def test_a_result_replaces_only_a_saved_result(tmp_path, content):
    path, model = tmp_path / "t.npz", eckart.pca(readings(9, 3))
    path.write_bytes(content) if content else np.savez(path, header=np.arange(3))
    before = path.read_bytes()
    with pytest.raises(FileExistsError, match="would be lost"):
        model.save(path)
    assert path.read_bytes() == before
    path.write_bytes(b"")
    model.save(path)
    model.truncate(1).save(path)
    assert eckart.load(path).k == 1
