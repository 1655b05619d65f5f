import datetime
import decimal
import json
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from table_files import force_small_batches, readings

from eckart.files.options import ReadOptions
from eckart.files.readers import parquet_batches
from eckart.files.reading import open_table, read_table


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    force_small_batches(monkeypatch)


def written(path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path, row_group_size=7)
    return path


@pytest.mark.parametrize(
    "kind", [pa.list_(pa.float32()), pa.large_list(pa.float32()), pa.list_(pa.float32(), 5)]
)
def test_embeddings_keep_their_precision_and_their_ids(tmp_path, kind):
    vectors = np.random.default_rng(0).normal(size=(60, 5)).astype(np.float32)
    ids = np.arange(60) + 2**62 + 1
    path = written(tmp_path / "t.dat", id=ids, doc_id=ids, emb=pa.array(list(vectors), kind))
    file = open_table(path)
    assert len(list(file.batches())) > 3
    table = file.read()
    assert (table.values.dtype, file.columns[:2], file.fraction_read) == (
        np.float32,
        ("emb_0", "emb_1"),
        1,
    )
    np.testing.assert_array_equal(table.values, vectors)
    assert table.labels.tolist() == list(map(str, ids))
    assert table.others["doc_id"].tolist() == ids.tolist()
    np.testing.assert_array_equal(read_table(path, columns="emb").values, vectors)
    np.testing.assert_array_equal(
        read_table(path, columns=["emb_3", "emb_1"]).values, vectors[:, [3, 1]]
    )


def test_kinds_of_column(tmp_path):
    path = written(
        tmp_path / "t.parquet",
        town=pa.array(["x", None, "x"]).dictionary_encode(),
        count=[1, None, 3],
        price=[decimal.Decimal("1.25"), None, decimal.Decimal("2.50")],
        emb=[None, [1, 2], [3, None]],
        user_id=[2**62 + 1, None, 5],
        day=[datetime.date(2020, 1, 31)] * 3,
        tags=[["a"], [], None],
        nothing=pa.array([None] * 3, pa.float64()),
    )
    table = open_table(path, ReadOptions(keep=["price"])).read()
    nan = np.nan
    np.testing.assert_array_equal(
        table.values, [[1, 1.25, nan, nan], [nan, nan, 1, 2], [3, 2.5, 3, nan]]
    )
    firsts = {name: cells[0] for name, cells in table.others.items()}
    assert firsts == {
        "town": "x",
        "price": "1.25",
        "user_id": str(2**62 + 1),
        "day": "2020-01-31",
        "tags": "['a']",
    }
    assert "1 empty column: 'nothing'" in "".join(table.remarks)


def test_a_pandas_index_names_the_rows(tmp_path):
    import pandas as pd

    pd.DataFrame({"a": [1.5, 2, 7], "b": [3, 1, 2]}, index=[10, 30, 25]).to_parquet(
        tmp_path / "t.pq"
    )
    table = read_table(tmp_path / "t.pq")
    assert (table.columns, list(table.labels), table.label_name) == (
        ("a", "b"),
        ["10", "30", "25"],
        "",
    )


def test_a_counter_is_left_out_only_if_it_counts_to_the_end(tmp_path):
    counter = np.arange(1100)
    path = written(tmp_path / "t.parquet", x=counter / 3, n=counter, t=counter % 1050)
    assert open_table(path).columns == ("x", "t")


def test_many_columns_are_never_open_together(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet_batches, "OPEN_COLUMNS", 4)
    monkeypatch.setattr(parquet_batches, "OPEN_BYTES", 0)
    opened, iter_batches = [], pq.ParquetFile.iter_batches

    def watched(file, rows, row_groups=None, columns=None):
        opened.append(len(columns))
        return iter_batches(file, rows, row_groups, columns)

    monkeypatch.setattr(pq.ParquetFile, "iter_batches", watched)
    values = np.random.default_rng(0).normal(size=(100, 11))
    values[50, 3] = np.nan
    columns = {f"x{j}": pa.array(values[:, j], from_pandas=True) for j in range(9)}
    towns = [f"town {i // 30}" for i in range(100)]
    columns |= {"town": pa.array(towns).dictionary_encode(), "emb": values[:, 9:].tolist()}
    pq.write_table(pa.table(columns), tmp_path / "t.parquet", row_group_size=70)
    table = read_table(tmp_path / "t.parquet")
    np.testing.assert_array_equal(table.values, values)
    assert (table.others["town"].tolist(), max(opened)) == (towns, 2)


@pytest.mark.parametrize("kind", [pa.int8(), pa.int32(), pa.uint64(), pa.float16(), pa.float32()])
def test_columns_of_one_type(tmp_path, kind):
    largest = {pa.int32(): 2**31 - 1, pa.uint64(): 2**63 + 1}.get(kind, 127)
    source = pa.uint64() if pa.types.is_integer(kind) else pa.float32()
    a, b = (pa.array(cells, source).cast(kind) for cells in ([5, None, largest], [3, 1, 2]))
    table = read_table(written(tmp_path / "t.parquet", a=a, b=b))
    np.testing.assert_array_equal(table.values, [[5, 3], [np.nan, 1], [float(largest), 2]])


def test_a_long_column_of_nulls_is_empty(tmp_path):
    nulls, zeros = pa.nulls(5000, pa.float64()), np.zeros(5000)
    pq.write_table(pa.table({"x": np.arange(5000) / 3, "no": nulls, "0": zeros}), tmp_path / "t.pq")
    assert open_table(tmp_path / "t.pq").columns == ("x", "0")


def test_a_folder_or_a_glob(tmp_path):
    for part in 10, 2, 1:
        columns = {"a": [part + 0.5], "b": [part]}
        written(
            tmp_path / "d" / "year=2020" / f"part.{part}.parquet",
            **dict(sorted(columns.items(), reverse=part == 2)),
        )
    (tmp_path / "d" / "_SUCCESS").touch()
    (tmp_path / "d" / "README").write_text("words", encoding="utf-8")
    for where in tmp_path / "d", tmp_path / "d" / "*" / "*.parquet":
        table = read_table(where)
        assert table.values.tolist() == [[1.5, 1], [2.5, 2], [10.5, 10]]
        assert list(table.others["year"]) == ["2020"] * 3
    written(tmp_path / "d" / "year=2021" / "odd.parquet", a=[1.0], c=[2.0])
    with pytest.raises(ValueError, match=r"odd\.parquet and .* differ in the column 'b'"):
        read_table(tmp_path / "d")


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([[1.0, 2.0]] * 20 + [[1.0]], "row 21, column 'x': the list has 1 numbers"),
        ([1.5] * 20 + [np.inf], "row 21, column 'x': it is infinite"),
        (["1.5"] * 20 + ["oops"], "row 21, column 'x': 'oops' is not a number"),
    ],
)
def test_a_bad_cell_is_placed(tmp_path, cells, message):
    with pytest.raises(ValueError, match=message):
        read_table(written(tmp_path / "t.parquet", x=cells), columns="x")


def test_tensors_far_dates_and_elapsed_time(tmp_path):
    tensors = np.random.default_rng(0).normal(size=(8, 2, 2)).astype(np.float32)
    path = written(
        tmp_path / "t.parquet",
        time=np.arange(8) / 4,
        until=pa.array([19_000] * 7 + [2**31 - 1], pa.date32()),
        patch=pa.FixedShapeTensorArray.from_numpy_ndarray(tensors),
    )
    table = read_table(path)
    np.testing.assert_array_equal(table.values, tensors.reshape(8, 4), strict=True)
    assert (table.labels[1], table.others["until"][0]) == ("0.25", "2022-01-08")


def test_every_kind_of_pandas_index_names_the_rows(tmp_path):
    import pandas as pd

    indexes = [
        pd.RangeIndex(2001, 2061, 2, name="year"),
        pd.period_range("1969-11", periods=30, freq="M"),
        pd.period_range("2001Q1", periods=30, freq="Q", name="quarter"),
        pd.MultiIndex.from_product([list("pqr"), range(10, 20)], names=["plot", "tree"]),
    ]
    for index in indexes:
        pd.DataFrame(readings(30, 2), index, ["a", "b"]).to_parquet(tmp_path / "t.pq")
        table = read_table(tmp_path / "t.pq")
        expected = [" ".join(map(str, row)) for row in index.to_frame().itertuples(index=False)]
        assert (table.columns, table.row_labels.texts) == (("a", "b"), expected)


def test_a_null_partition_is_an_empty_cell(tmp_path):
    pq.write_to_dataset(pa.table({"a": [1.5, 2], "b": [7, 3], "g": ["x", None]}), tmp_path, ["g"])
    assert set(read_table(tmp_path).others["g"]) == {"x", ""}


def test_a_delta_table_is_read_by_its_log(tmp_path):
    def commit(version, *actions):
        (log / f"{version:020}.json").write_text("\n".join(map(json.dumps, actions)))

    for number in range(4):
        written(tmp_path / "g=a b" / f"{number}.parquet", a=[number + 0.5], b=[7])
    (log := tmp_path / "_delta_log").mkdir()
    files = [{"path": f"g=a%20b/{number}.parquet"} for number in range(4)]
    commit(0, {"add": files[0]}, {"add": files[1]})
    commit(1, {"remove": files[0]}, {"add": files[2]})
    for where in tmp_path, tmp_path / "g=a b", tmp_path / "*" / "*.parquet":
        assert read_table(where).values[:, 0].tolist() == [1.5, 2.5]
    (log / f"{0:020}.json").unlink()
    with pytest.raises((ValueError, FileNotFoundError), match="_delta_log"):
        read_table(tmp_path)
    written(log / f"{1:020}.checkpoint.parquet", add=[files[1], None, files[2]])
    commit(2, {"remove": files[1]}, {"add": files[3]})
    assert read_table(tmp_path).values[:, 0].tolist() == [2.5, 3.5]
    commit(3, {"add": files[3] | {"deletionVector": {"cardinality": 1}}}, {"remove": files[3]})
    with pytest.raises(ValueError, match="deletes rows"):
        read_table(tmp_path)


@pytest.mark.parametrize("arguments", [["t.parquet"], ["t.csv", "--model", "m", "-o", "s.parquet"]])
def test_without_pyarrow_one_line_names_the_extra_before_any_work(tmp_path, arguments):
    written(tmp_path / "t.parquet", a=[1.5, 2, 4], b=[3.5, 1, 2])
    (tmp_path / "t.csv").write_text("a,b\n1.5,3.5\n2,1\n4,2\n")
    script = "import sys; sys.modules['pyarrow'] = None; from eckart.cli.main import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", script, "fit", *arguments],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "extra 'parquet'" in done.stderr
    assert not (tmp_path / "m").exists()
