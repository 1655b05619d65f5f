"""An .h5ad file whose matrix is written a block of cells at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from eckart.arrays import Array
from eckart.files.atomic import PathLike, replacing
from eckart.system.extras import require

CHUNK_VALUES = 2**16


@contextmanager
def writing_h5ad(path: PathLike) -> Iterator["H5adWriter"]:
    h5py = require("h5py", "anndata")
    # Through Python's own file, a full disk is an OSError like any other.
    with replacing(path) as temporary, temporary.open("wb+") as raw, h5py.File(raw, "w") as file:
        file.attrs.update({"encoding-type": "anndata", "encoding-version": "0.1.0"})
        yield H5adWriter(file)


class H5adWriter:
    def __init__(self, file: Any) -> None:
        self._file, self._io = file, require("anndata.io", "anndata")
        self._n_rows = 0

    def write(self, key: str, element: Any) -> None:
        self._io.write_elem(self._file, key, element)

    def add_rows(self, rows: Any) -> None:
        """To X, which is sparse if its first rows are."""
        from scipy.sparse import csr_array

        is_sparse = hasattr(rows, "tocsr")
        if "X" in self._file:
            is_sparse = not hasattr(self._file["X"], "dtype")
        self._n_rows += rows.shape[0]
        if not is_sparse:
            self.append("X", rows.toarray() if hasattr(rows, "tocsr") else rows)
            return
        if "X" not in self._file:
            attributes = {"encoding-type": "csr_matrix", "encoding-version": "0.1.0"}
            self._file.create_group("X").attrs.update(attributes)
            self.append("X/indptr", np.zeros(1, np.int64))
        rows, group = csr_array(rows), self._file["X"]
        self.append("X/indptr", rows.indptr[1:].astype(np.int64) + group["indptr"][-1])
        self.append("X/indices", rows.indices.astype(np.int32, copy=False))
        self.append("X/data", rows.data)
        group.attrs["shape"] = self._n_rows, rows.shape[1]

    def append(self, key: str, rows: Array) -> None:
        """Lengthen an array, which takes a wider type if these rows need one."""
        if key not in self._file:
            self._create(key, rows[:0])
        elif not np.can_cast(rows.dtype, (old := self._file[key]).dtype):
            del self._file[key]
            self._create(key, rows[:0].astype(np.promote_types(old.dtype, rows.dtype)))
            for start in range(0, len(old), step := 64 * old.chunks[0]):
                self.append(key, old[start : start + step])
        array = self._file[key]
        array.resize(len(array) + len(rows), axis=0)
        array[len(array) - len(rows) :] = rows

    def _create(self, key: str, empty: Array) -> None:
        width = empty.shape[1:]
        chunks = (max(CHUNK_VALUES // int(np.prod(width)), 1), *width)
        array = self._file.create_dataset(key, data=empty, maxshape=(None, *width), chunks=chunks)
        array.attrs.update({"encoding-type": "array", "encoding-version": "0.2.0"})
