import json

import ml_dtypes
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import feather
from safetensors.numpy import save_file

import eckart
from eckart.files import reading
from eckart.files.readers import arrow_files, parquet_batches
from eckart.sources import files
from eckart.sources.batches import Batches

ROWS = (np.random.default_rng(0).integers(0, 100, (200, 6)) // np.arange(1, 7)).astype("f4")
TABLE = pa.table({"id": [f"d{i}" for i in range(200)], "emb": list(ROWS)})


def vectors(path, rows=ROWS):
    path.write_bytes(b"".join(np.int32(len(row)).tobytes() + row.tobytes() for row in rows))


def stream(path, table=TABLE, **options):
    with pa.ipc.new_stream(str(path), table.schema, options=pa.ipc.IpcWriteOptions(**options)) as f:
        f.write_table(table, 30)


def tensors(dtype):
    return lambda path, rows: save_file({"emb": rows.astype(dtype), "ids": np.arange(3)}, path)


def listed(rows):
    return pa.table({"emb": list(rows)})


WRITERS = {
    "x.npy": np.save,
    "x.fvecs": vectors,
    "x.ivecs": lambda path, rows: vectors(path, rows.astype("i4")),
    "x.bvecs": lambda path, rows: vectors(path, rows.astype("u1")),
    "f32.safetensors": tensors("f4"),
    "f16.safetensors": tensors("f2"),
    "bf16.bin": tensors(ml_dtypes.bfloat16),
    "x.feather": lambda path, rows: feather.write_feather(listed(rows), path, chunksize=70),
    "polars.ipc": lambda path, rows: pl.DataFrame({"emb": rows}).write_ipc(path),
    "x.arrow": lambda path, rows: stream(path, listed(rows)),
    "zstd.arrows": lambda path, rows: stream(path, listed(rows), compression="zstd"),
}


@pytest.mark.parametrize("is_streamed", [False, True])
@pytest.mark.parametrize("name", WRITERS)
def test_one_file_and_shards(name, is_streamed, tmp_path, monkeypatch):
    if is_streamed:
        monkeypatch.setattr(files, "BLOCK_VALUES", 200)
        monkeypatch.setattr(reading, "SMALLEST_BATCH_BYTES", 1)
        monkeypatch.setattr(parquet_batches, "BATCH_BYTES", 600)
        monkeypatch.setattr(arrow_files, "ALWAYS_THERE", 1000)
    WRITERS[name](tmp_path / name, ROWS)
    shards = [tmp_path / f"part{i}-{name}" for i in (2, 10)]
    for path, rows in zip(shards, np.split(ROWS, [130]), strict=True):
        WRITERS[name](path, rows)
    for path in tmp_path / name, tmp_path / "part*", shards:
        assert isinstance(files.open_file(path), Batches) == is_streamed
        np.testing.assert_array_equal(eckart.read_table(path).values, ROWS)
        truth = np.linalg.eigvalsh(np.cov(ROWS.T))[::-1]
        np.testing.assert_allclose(eckart.pca(path).eigenvalues, truth, 1e-4)


def test_a_choice_of_tensors(tmp_path):
    save_file({"a": ROWS, "b": ROWS[:9], "c": ROWS.reshape(2, 100, 6)}, path := tmp_path / "t")
    with pytest.raises(ValueError, match=r"2 arrays \('a', 'b'\).*sheet"):
        eckart.pca(path)
    table = eckart.read_table(path, sheet="b", transpose=True)
    np.testing.assert_array_equal(table.values, ROWS[:9].T)
    with pytest.raises(ValueError, match="not rows and columns"):
        eckart.read_table(path, sheet="c")


def test_shards_of_different_widths(tmp_path):
    np.save(tmp_path / "a.npy", ROWS)
    np.save(tmp_path / "b.npy", ROWS[:, :2])
    with pytest.raises(ValueError, match=r"b\.npy has 2 columns where .*a\.npy has 6"):
        eckart.pca(tmp_path / "*.npy")


def test_a_frame_reads_from_feather_as_from_parquet(tmp_path):
    frame = pd.DataFrame(ROWS, [f"r{i}" for i in range(200)], list("abcdef"))
    frame = frame.assign(kind=pd.Categorical(["x", "y"] * 100), empty=np.nan, row=range(200))
    feather.write_feather(frame, tmp_path / "t.feather", chunksize=7)
    frame.to_parquet(tmp_path / "t.parquet")
    a, b = (eckart.read_table(tmp_path / name) for name in ("t.feather", "t.parquet"))
    assert (a.columns, a.remarks, list(a.labels)) == (tuple("abcdef"), b.remarks, list(frame.index))
    assert list(a.others["kind"]) == list(frame["kind"])


def test_a_data_set_is_read_by_its_list_of_files(tmp_path):
    for name in "data-00000-of-00001.arrow", "data-00001-of-00002.arrow", "cache-1f.arrow":
        stream(tmp_path / name)
    state = {"_data_files": [{"filename": "data-00000-of-00001.arrow"}]}
    (tmp_path / "state.json").write_text(json.dumps(state))
    table = eckart.read_table(tmp_path)
    assert (table.values.shape, table.columns[0], table.labels[-1]) == ((200, 6), "emb_0", "d199")


@pytest.mark.parametrize(
    "tensor",
    [
        {"shape": [10**9, 10**9], "data_offsets": [0, 8]},
        {"shape": [10**9, 1], "data_offsets": [0, 4 * 10**9]},
        {"shape": [-1, -2], "data_offsets": [0, 8]},
        {"shape": [3, 1], "data_offsets": [-4, 8]},
        {"shape": "ab", "data_offsets": [0, 8]},
    ],
)
def test_a_false_header_of_tensors(tensor, tmp_path):
    header = json.dumps({"x": {"dtype": "F32", **tensor}}).encode()
    (tmp_path / "t").write_bytes(len(header).to_bytes(8, "little") + header + bytes(8))
    with pytest.raises(ValueError, match="not a safetensors file"):
        eckart.pca(tmp_path / "t")


def test_vectors_of_different_lengths(tmp_path):
    vectors(tmp_path / "x.fvecs", [ROWS[0], ROWS[1, :2], ROWS[2, :3]])
    with pytest.raises(ValueError, match="differ in length"):
        eckart.pca(tmp_path / "x.fvecs")


def test_an_arrow_bomb_is_refused_before_it_is_unpacked(tmp_path):
    stream(path := tmp_path / "x.arrow", pa.table({"x": np.ones(30)}), compression="zstd")
    claim = (240).to_bytes(8, "little") + b"\x28\xb5\x2f\xfd"
    path.write_bytes(path.read_bytes().replace(claim, (10**11).to_bytes(8, "little") + claim[8:]))
    with pytest.raises(ValueError, match="unpacks to over"):
        eckart.pca(path)
