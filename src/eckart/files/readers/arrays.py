"""Files that hold a bare matrix: NumPy's .npy and .npz, SciPy's .npz and Matrix Market.

Nothing in them is ever unpickled, and the sizes that they claim are checked before they are read.
"""

import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from io import FileIO
from typing import Any, TypeAlias

import numpy as np

from eckart.arrays import Array, slices
from eckart.files.atomic import PathLike
from eckart.files.container import holds_record
from eckart.files.layout.columns import unique_names
from eckart.files.options import ReadOptions, option
from eckart.files.questions import question
from eckart.files.remarks import file_remark
from eckart.files.stored import damage_in
from eckart.files.table import native
from eckart.messages import listed, log, quoted
from eckart.system.memory import require_memory

# An array's shape and type.
_Header: TypeAlias = tuple[tuple[int, ...], np.dtype[Any]]

FEWER_ROWS = "save a sample of its rows, or save it as .npy or Parquet, which are read in parts"


@dataclass(frozen=True)
class MatrixFile:
    """A matrix whose numbers lie in one run. Plain reads fetch it: mapped pages count as memory.

    Attributes:
        shape, dtype: those of the stored items, which begin at the byte `start`.
        decode: makes rows of numbers of stored rows.
        decoded_columns: how many numbers that gives for a row, if not one for each item.
    """

    path: PathLike
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    start: int
    by_column: bool = False
    decode: Callable[[Array], Array] = native
    decoded_columns: int | None = None

    @property
    def n_rows(self) -> int:
        return self.shape[0]

    @property
    def n_columns(self) -> int:
        return self.decoded_columns or self.shape[1]

    def transposed(self) -> "MatrixFile":
        return replace(self, shape=self.shape[::-1], by_column=not self.by_column)

    def blocks(self, step: int) -> Iterator[Array]:
        """Runs of `step` rows. Each is overwritten by the next."""
        width = self.shape[1]
        buffer = np.empty(min(step, self.n_rows) * width, self.dtype)
        with FileIO(self.path) as file:
            for rows in slices(0, self.n_rows, step):
                count = rows.stop - rows.start
                flat = buffer[: count * width]
                if self.by_column:
                    block = flat.reshape(width, count).T
                    for j, column in enumerate(block.T):
                        self._fill(column, file, j * self.n_rows + rows.start)
                else:
                    block = flat.reshape(count, width)
                    self._fill(flat, file, rows.start * width)
                yield self.decode(block)

    def _fill(self, run: Array, file: FileIO, position: int) -> None:
        file.seek(self.start + position * self.dtype.itemsize)
        unfilled = run.view(np.uint8).data
        while unfilled:
            if not (count := file.readinto(unfilled)):
                raise ValueError(f"{self.path} is cut short: save or copy it again")
            unfilled = unfilled[count:]


def npy_file(path: PathLike, options: ReadOptions) -> MatrixFile:
    with damage_in(path, "a NumPy array"):
        # Mapping it checks the header and the length, and reads no more.
        mapped = np.lib.format.open_memmap(os.fspath(path), "r")
    check_matrix(path, mapped.shape, mapped.dtype)
    return MatrixFile(path, mapped.shape, mapped.dtype, mapped.offset, np.isfortran(mapped))


def read_npz(path: PathLike, wanted: str | int | None) -> tuple[Any, tuple[str, ...] | None]:
    """A sparse matrix from `scipy.sparse.save_npz`, or a matrix from `numpy.savez`.

    With the names of its columns, if one array of text beside it has an entry for each.
    """
    import zipfile

    with damage_in(path, "an .npz archive"), zipfile.ZipFile(path) as archive:
        size = sum(entry.file_size for entry in archive.infolist())
        headers = {}
        for name in archive.namelist():
            with archive.open(name) as member:
                headers[name.removesuffix(".npy")] = _header(member)
    if holds_record(path):
        raise ValueError(
            f"{path} is a saved model, not data: give a table or a matrix in its place"
        )
    is_sparse = {"format", "shape", "data"} <= headers.keys()
    chosen = "" if is_sparse else chosen_array(path, headers, wanted)
    require_memory(2 * size, f"reading {path}", FEWER_ROWS)
    names = None
    with damage_in(path, "a matrix of numbers"), open(path, "rb") as file:
        if is_sparse:
            from scipy.sparse import load_npz

            from eckart.numerics.sparse_indices import checked_sparse

            matrix = checked_sparse(load_npz(file))
        else:
            arrays = np.load(file, allow_pickle=False)
            matrix = native(arrays[chosen])
            texts = [
                name
                for name, (shape, dtype) in headers.items()
                if dtype.kind in "US" and shape == matrix.shape[1:]
            ]
            if len(texts) == 1:
                names = tuple(unique_names(arrays[texts[0]].astype(str).tolist()))
    check_matrix(path, matrix.shape, matrix.dtype)
    _require_room(path, matrix.shape, 0)
    return matrix, names


def _header(file: Any) -> _Header:
    npy = np.lib.format
    is_version_1 = npy.read_magic(file) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if is_version_1 else npy.read_array_header_2_0)(
        file
    )
    return shape, dtype


def chosen_array(path: PathLike, headers: Mapping[str, _Header], wanted: str | int | None) -> str:
    """The wanted array, by its name or its number from 1; or else the only matrix."""
    names = list(headers)
    if wanted is not None:
        by_number = {str(number): name for number, name in enumerate(names, 1)}
        if (name := str(wanted) if wanted in headers else by_number.get(str(wanted))) is None:
            raise ValueError(f"{path} has no array {quoted(wanted)}; it has {listed(names, 50)}")
        return name
    matrices = [
        n for n, (shape, dtype) in headers.items() if len(shape) == 2 and dtype.kind in "fiub"
    ] or names
    if len(matrices) != 1:
        raise question(
            f"{path} holds {len(matrices)} arrays ({listed(matrices, 50)}): "
            f"choose one with {option('sheet')}",
            "sheet",
            matrices,
        )
    if len(names) > 1:
        others = [name for name in names if name != matrices[0]]
        log(file_remark("array-chosen", others, sheet=matrices[0]), str(path))
    return matrices[0]


def read_matrix_market(path: PathLike) -> Any:
    """A sparse or dense matrix in Matrix Market's format, packed or not."""
    from scipy.io import mminfo, mmread

    with damage_in(path, "a Matrix Market file"):
        *shape, entries = mminfo(os.fspath(path))[:3]
    check_matrix(path, shape, np.dtype(float))
    _require_room(path, shape, entries)
    with damage_in(path, "a Matrix Market file"):
        matrix = mmread(os.fspath(path), spmatrix=False)
    check_matrix(path, matrix.shape, matrix.dtype)
    return matrix


def _require_room(path: PathLike, shape: Any, entries: int) -> None:
    """However few its entries, a matrix needs a pointer for each row and sums for each column."""
    require_memory(32.0 * (entries + sum(shape)), f"reading {path}", FEWER_ROWS)


def check_matrix(path: PathLike, shape: Any, dtype: np.dtype[Any]) -> None:
    if dtype.kind not in "fiub":
        held = {"V": "records", "U": "text"}.get(dtype.kind, dtype)
        raise ValueError(f"{path} holds {held}, not real numbers: save it as an array of floats")
    if len(shape) != 2:
        raise ValueError(
            f"{path} has the shape {tuple(shape)}, not rows and columns: reshape it to 2-D"
        )
    if min(shape) < 1:
        raise ValueError(f"{path} is empty: it has the shape {tuple(shape)}")
