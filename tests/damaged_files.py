"""Files of cells and of embeddings with bytes changed at random.

For a longer run than the tests': `ulimit -v 4000000; python tests/damaged_files.py 1000 [NAME...]`.
"""

import logging
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pyarrow as pa
from cell_files import COUNTS, annotated, tenx_folder, tenx_hdf5
from pyarrow import feather
from safetensors.numpy import save_file

import eckart

ROWS = COUNTS[:20, 6:].astype("f4")
TABLE = pa.table({"id": [f"d{i}" for i in range(20)], "emb": list(ROWS), "x": ROWS[:, 0]})
TABLE = TABLE.append_column("kind", pa.array(["a", "b"] * 10).dictionary_encode())


def _stream(path):
    with pa.ipc.new_stream(str(path), TABLE.schema) as writer:
        writer.write_table(TABLE, 8)


WRITERS = {
    "x.npy": lambda path: np.save(path, ROWS),
    "x.fvecs": lambda path: np.insert(ROWS.view("i4"), 0, 6, axis=1).tofile(path),
    "x.safetensors": lambda path: save_file({"emb": ROWS, "ids": np.arange(3)}, path),
    "x.feather": lambda path: feather.write_feather(TABLE, path, chunksize=8),
    "x.arrow": _stream,
    "x.h5": tenx_hdf5,
    "x.h5ad": lambda path: annotated(path, kind_of_cell=["a", "b"] * 30),
    "x.zarr": annotated,
    "packed": tenx_folder,
    "plain": lambda path: tenx_folder(path, packed=False),
}


def damaged(content, random):
    at, kind = random.integers(len(content)), random.integers(4)
    if kind == 0:
        return content[:at]
    if kind == 1:
        word = [b"\xff" * 8, b"\xff\xff\xff\x7f", bytes(8), b"99999999999"][random.integers(4)]
        return content[: at - at % 4] + word + content[at - at % 4 + len(word) :]
    changed = np.frombuffer(content, "u1").copy()
    places = random.integers(len(content), size=random.integers(1, 6))
    changed[places] = random.integers(256, size=len(places))
    return changed.tobytes()


def refusals(folder, name, count):
    """The message for each damaged copy that is refused. Any other error is raised."""
    WRITERS[name](path := folder / name)
    parts = sorted(filter(Path.is_file, path.rglob("*"))) or [path]
    random, messages = np.random.default_rng(0), []
    for _ in range(count):
        part = parts[random.integers(len(parts))]
        whole = part.read_bytes()
        # A new file each time, since HDF5 takes one that is still open for the same.
        part.unlink()
        part.write_bytes(damaged(whole, random))
        try:
            eckart.read_table(path)
        except ValueError as error:
            messages.append(str(error))
        part.unlink()
        part.write_bytes(whole)
    return messages


if __name__ == "__main__":
    logging.disable()
    warnings.simplefilter("ignore")
    for name in sys.argv[2:] or WRITERS:
        with tempfile.TemporaryDirectory() as folder:
            start = time.process_time()
            found = refusals(Path(folder), name, int(sys.argv[1]))
            unnamed = {message for message in found if name not in message or "\n" in message}
            print(name, len(found), f"refused, {time.process_time() - start:.1f} s", *unnamed)
