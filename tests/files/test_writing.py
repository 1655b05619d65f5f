import codecs
import csv
import io

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from eckart import Table, read_table, write_table
from eckart.files.writers import text as writing_text
from eckart.files.writers.columns import columns_of
from eckart.files.writers.table import write_batches, write_workbook
from eckart.results.result import Grid

TABLES = [".csv", ".tsv", ".parquet", ".xlsx"]
FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", "＝1+1", '=HYPERLINK("a","b")']
HARMLESS = ["-5", "+3.2e-4", "-", "a=b", "007", "北京", 'say "hi"; a,b', "two\nlines", "<r>&</r>"]


def text(*cells):
    return np.array(cells, object)


def awkward_numbers(n, p, dtype=np.float64):
    rng = np.random.default_rng(0)
    values = (rng.normal(size=(n, p)) * 10.0 ** rng.integers(-30, 30, (n, p))).astype(dtype)
    values[1, 1], values[2, 0] = np.nan, 3
    return values


def cells_of(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


@pytest.fixture(params=["python", "polars"])
def either_text_writer(request, monkeypatch):
    monkeypatch.setattr(writing_text, "MANY_CELLS", 0 if request.param == "polars" else 10**9)


@pytest.mark.usefixtures("either_text_writer")
@pytest.mark.parametrize("extension", TABLES)
def test_a_table_is_read_back_exactly(tmp_path, extension):
    labels, groups = text(*(f"城市 {i}, a" for i in range(30))), text(*"ab" * 15)
    table = Table(awkward_numbers(30, 3), ("食品", "b;c", "ID card"), labels, "地区", {"g": groups})
    write_table(path := tmp_path / f"t{extension}", table)
    back = read_table(path)
    assert (back.columns, back.label_name, list(back.others)) == (table.columns, "地区", ["g"])
    assert_array_equal(back.values, table.values)
    assert_array_equal(back.labels, labels)
    assert_array_equal(back.others["g"], groups)


@pytest.mark.usefixtures("either_text_writer")
@pytest.mark.parametrize("extension", [*TABLES, ".npy"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_batches_make_one_table(tmp_path, extension, dtype):
    values, buffer = awkward_numbers(120, 3, dtype), np.empty((50, 3), dtype, order="F")

    def batches():
        for part in (values[:50], values[:0], values[50:100], values[100:]):
            buffer[: len(part)] = part
            yield buffer[: len(part)]

    write_batches(path := tmp_path / f"t{extension}", batches())
    back = np.load(path) if extension == ".npy" else read_table(path).values
    assert_array_equal(back.astype(dtype), values)


@pytest.mark.usefixtures("either_text_writer")
@pytest.mark.parametrize("label", FORMULAS + HARMLESS)
def test_no_label_is_a_formula_in_csv(tmp_path, label):
    write_table(tmp_path / "t.csv", Table(np.array([[-1.5], [2]]), (label,), text("a", label), "x"))
    safe = f"'{label}" if label in FORMULAS else label
    assert cells_of(tmp_path / "t.csv") == [["x", safe], ["a", "-1.5"], [safe, "2.0"]]


def test_labels_are_unaltered_text_in_a_workbook(tmp_path):
    labels = [*FORMULAS, *HARMLESS, "{=A1}", "http://example.org", "TRUE"]
    write_table(tmp_path / "t.xlsx", {"=x": labels, "y": np.full(len(labels), -1.5)})
    sheet = openpyxl.load_workbook(tmp_path / "t.xlsx").active
    assert [(cell.value, cell.data_type) for cell in sheet["A"]] == [
        (label, "s") for label in ["=x", *labels]
    ]
    assert sheet["B2"].value == -1.5


@pytest.mark.parametrize("labels", [["北", "b", "c"], ["a", "b", "北"], ["a", "b", "c"]])
def test_excel_is_told_of_utf8_exactly_when_it_matters(tmp_path, monkeypatch, labels):
    monkeypatch.setattr(writing_text, "MOVED_BYTES", 4)
    write_batches(tmp_path / "t.csv", ({"x": [label], "y": [1]} for label in labels))
    lines = "x,y\n" + "".join(f"{label},1\n" for label in labels)
    assert (tmp_path / "t.csv").read_bytes() == codecs.BOM_UTF8 * ("北" in labels) + lines.encode()


@pytest.mark.usefixtures("either_text_writer")
@pytest.mark.parametrize("kind", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_columns_keep_their_types(tmp_path, kind):
    columns = {"ID": ["a", None], "rank": [2**60, 1], "alarm": [True, False], "q": [0.5, np.nan]}
    write_table(tmp_path / "t.csv", kind(columns))
    lines = f'"ID",rank,alarm,q\na,{2**60},true,0.5\n,1,false,NaN\n'
    assert (tmp_path / "t.csv").read_bytes().decode() == lines
    write_table(tmp_path / "t.parquet", kind(columns))
    assert pl.read_parquet(tmp_path / "t.parquet").to_dict(as_series=False) == columns | {
        "q": [0.5, None]
    }


@pytest.mark.parametrize(
    ("index", "labels"),
    [
        (None, [[], [], []]),
        (pd.Index([7, 3], name="n"), [["n"], ["7"], ["3"]]),
        (
            pd.MultiIndex.from_arrays([["a", "b"], [1, 2]]),
            [["", "level_1"], ["a", "1"], ["b", "2"]],
        ),
    ],
)
def test_a_pandas_index_gives_the_labels(tmp_path, index, labels):
    frame = pd.DataFrame({"x": [1.5, 2.5]}, index)
    write_table(tmp_path / "t.csv", frame)
    write_table(tmp_path / "t.npy", frame)
    assert [row[:-1] for row in cells_of(tmp_path / "t.csv")] == labels
    assert_array_equal(np.load(tmp_path / "t.npy"), [[1.5], [2.5]])


def test_a_workbook_of_grids(tmp_path):
    title = "Total variance explained: before/after rotation"
    grids = [
        Grid(title, ["=a", "b"], ["x", "y"], [[0.1 + 0.2, None], [np.nan, "yes"]], corner="row"),
        Grid(title, [1], ["z"], np.array([[np.inf]])),
    ]
    write_workbook(tmp_path / "t.xlsx", grids)
    first, second = openpyxl.load_workbook(tmp_path / "t.xlsx")
    assert list(first.values) == [("row", "x", "y"), ("=a", 0.1 + 0.2, None), ("b", None, "yes")]
    assert list(second.values) == [(None, "z"), (1, "inf")]
    assert first.title != second.title


@pytest.mark.parametrize(
    ("name", "table", "expected"),
    [
        ("t.xlsx", np.zeros((2**20, 1)), "t.xlsx: an Excel sheet holds at most 1,048,576 rows"),
        ("t.xlsx", np.zeros((1, 2**14 + 1)), "at most 16,384 columns"),
        ("t.xlsx", {"x": ["a" * 2**15]}, "row 2, column 1 has 32,768 characters"),
        ("t.json", np.eye(2), "end its name in one of .csv"),
        ("t.csv", np.zeros((2, 2, 2)), "2-D"),
        ("t.csv", {"x": [1], "y": [1, 2]}, "differ in length"),
        ("t.csv", Table(np.eye(2), ("x", "y"), text("a", "b"), "x"), "named 'x'"),
        ("t.npy", {"x": ["a"]}, "no numbers"),
    ],
)
def test_what_cannot_be_written_is_refused(tmp_path, name, table, expected):
    with pytest.raises(ValueError, match=expected):
        write_table(tmp_path / name, table)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("extension", [*TABLES, ".npy"])
def test_a_late_failure_arrives_as_itself_and_keeps_the_old_file(tmp_path, extension):
    def batches():
        yield np.eye(2)
        raise KeyboardInterrupt

    (path := tmp_path / f"t{extension}").write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt):
        write_batches(path, batches())
    with pytest.raises(ValueError, match="different columns"):
        write_batches(path, [np.eye(2), np.eye(3)])
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_whole_numbers_with_gaps_stay_whole(tmp_path, library):
    import pyarrow.parquet as pq

    ids = [2**60 + 1, None, 3]
    cells = pytest.importorskip("pandas").array(ids, "Int64") if library == "pandas" else ids
    frame = pytest.importorskip(library).DataFrame(
        {"id": cells, "a": [1.5, 2, 4]}, **({} if library == "pandas" else {"strict": False})
    )
    for extension in ".csv", ".parquet", ".xlsx", ".npy":
        write_table(tmp_path / f"t{extension}", frame)
    assert (tmp_path / "t.csv").read_text() == f"id,a\n{ids[0]},1.5\n,2.0\n3,4.0\n"
    assert pq.read_table(tmp_path / "t.parquet")["id"].to_pylist() == ids
    sheet = openpyxl.load_workbook(tmp_path / "t.xlsx").active
    assert [row[0] for row in sheet.values] == ["id", str(ids[0]), None, 3]
    np.testing.assert_array_equal(np.load(tmp_path / "t.npy")[1:, 0], [np.nan, 3])


def test_a_title_is_cut_as_excel_counts(tmp_path):
    write_table(path := tmp_path / ("\N{GRAPES}" * 20 + ".xlsx"), np.eye(2))
    assert openpyxl.load_workbook(path).sheetnames == ["\N{GRAPES}" * 15]


@pytest.mark.parametrize("is_terminal", [False, True])
def test_a_terminal_is_sent_no_codes(is_terminal):
    screen = io.BytesIO()
    screen.isatty = lambda: is_terminal
    writing_text.stream_text(screen, [columns_of({"na\x07me": ["\x1b[2J\x9bé"]})])
    shown = r"na\x07me|\x1b[2J\x9bé|" if is_terminal else "na\x07me|\x1b[2J\x9bé|"
    assert screen.getvalue().decode() == shown.replace("|", "\n")
