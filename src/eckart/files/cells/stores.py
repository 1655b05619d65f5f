"""What a file of cells holds, and the arrays of HDF5 and Zarr, which are checked before reading."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from eckart.arrays import Array, precision_of
from eckart.files.readers.reader import texts
from eckart.files.stored import FREE_INFLATED_BYTES, Stored, damage_in
from eckart.system.extras import require
from eckart.system.memory import require_memory

Guard: TypeAlias = Callable[[], AbstractContextManager[None]]

# Zeros alone pack about this well.
MOST_INFLATION = 1000
# A name takes so much memory. No two are alike, so each takes some of the file too.
NAME_BYTES, FREE_NAMES, MOST_NAMES_PER_BYTE = 100, 1_000_000, 20
FEWER_CELLS = "split it into files of fewer cells"
_NO_COLUMNS: Mapping[str, Any] = {}


class Annotations(Mapping[str, Array]):
    """The columns of `obs`, each read when it is asked for: numbers, or text with "" for a gap.

    Attributes:
        read: gives a column in its own type, such as a pandas Categorical.
        identifying: the columns that go with the cells' names wherever those are written.
        var: the frame that describes the chosen genes, if there is one.
    """

    def __init__(
        self, names: Iterable[str] = (), read: Callable[[str], Any] = _NO_COLUMNS.get
    ) -> None:
        self._names, self.read = list(names), read
        self.identifying: tuple[str, ...] = ()
        self.var: Any = None

    def __getitem__(self, name: str) -> Array:
        if name not in self._names:
            raise KeyError(name)
        cells = self.read(name)
        # A lazy AnnData has xarray's columns.
        cells = require("pandas", "anndata").Series(getattr(cells, "values", cells))
        if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "fiu":
            return cells.to_numpy()
        return texts(cells.astype(object).where(cells.notna(), None).tolist())

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


@dataclass(frozen=True)
class Cells:
    """A matrix with a row for each cell, and what describes its rows and columns.

    Attributes:
        matrix: an array of any kind, a SciPy matrix, or `Lines`.
        labels: gives the names of a run of cells, as a pandas index.
        var: a frame by the genes' names.
        masks: choices of genes that have a name, beside those in `var`.
        usual: the one of the `masks` to take where no genes are named.
    """

    matrix: Any
    labels: Callable[[slice], Any] | None = None
    var: Any = None
    obs: Annotations = field(default_factory=Annotations)
    name: str = ""
    masks: Mapping[str, Array] = field(default_factory=dict)
    usual: str | None = None


class Lines:
    """A sparse matrix on disk, which is read by runs of its rows if "csr", or of its columns.

    Attributes:
        starts: where each line starts among the stored values, and where the last one ends.
    """

    shape: tuple[int, int]
    starts: Array
    format = "csr"

    def lines(self, run: slice) -> Any:
        """A CSR matrix with a row for each of these lines, whose indices have been checked."""
        raise NotImplementedError


class CompressedLines(Lines):
    """From a group with `data`, `indices` and `indptr`."""

    def __init__(self, group: Any, shape: Any, format: str, guard: Guard = nullcontext) -> None:
        from eckart.numerics.sparse_indices import check_starts

        n_rows, n_columns = map(int, shape)
        self.shape, self.format, self._guard = (n_rows, n_columns), format, guard
        self._data, self._indices, starts = group["data"], group["indices"], group["indptr"]
        count, self._width = self.shape if format == "csr" else self.shape[::-1]
        kinds = {self._indices.dtype.kind, starts.dtype.kind}
        if not kinds <= set("iu") or self._data.dtype.kind not in "fiub":
            raise ValueError("the matrix does not hold numbers")
        if starts.shape != (count + 1,):
            raise ValueError("indptr does not match the matrix")
        self.starts = starts[:].astype(np.int64, copy=False)
        check_starts(self.starts)
        (n_values,), (n_indices,) = self._data.shape, self._indices.shape
        if self.starts[0] or self.starts[-1] > min(n_values, n_indices):
            raise ValueError("indptr does not match the matrix")
        require_memory(32.0 * np.diff(self.starts).max(initial=0), "one line", FEWER_CELLS)

    def lines(self, run: slice) -> Any:
        from scipy.sparse import csr_array

        from eckart.numerics.sparse_indices import checked_sparse

        starts = self.starts[run.start : run.stop + 1]
        entries, shape = slice(int(starts[0]), int(starts[-1])), (len(starts) - 1, self._width)
        with self._guard():
            indices = self._indices[entries]
            if len(indices) and not 0 <= indices.min() <= indices.max() < self._width:
                raise ValueError("an index is outside the matrix")
            narrow = np.int32 if max(len(indices), self._width) < 2**31 else np.int64
            indices = indices.astype(narrow, copy=False)
            data = self._data[entries].astype(precision_of(self._data.dtype), copy=False)
            matrix = checked_sparse(
                csr_array((data, indices, (starts - starts[0]).astype(narrow)), shape)
            )
            # Cell Ranger lists genes backwards. Sorting them here spares a copy later.
            matrix.sum_duplicates()
        return matrix


@dataclass(frozen=True)
class GuardedArray:
    """A dense array on disk, whose errors name its file."""

    array: Any
    guard: Guard

    @property
    def shape(self) -> tuple[int, ...]:
        return self.array.shape

    @property
    def chunks(self) -> tuple[int, ...] | None:
        return self.array.chunks

    def __getitem__(self, rows: slice) -> Array:
        with self.guard():
            return self.array[rows]


class Store:
    """An HDF5 file or a Zarr folder. It stays open for as long as its arrays are in use."""

    def __init__(self, stored: Stored) -> None:
        self.name, is_zarr = stored.name, stored.is_many
        expected = "a Zarr store" if is_zarr else "an .h5ad or 10x HDF5 file"
        self.guard: Guard = partial(damage_in, stored, expected)
        library = require("zarr" if is_zarr else "h5py", "anndata")
        self._size = sum(p.stat().st_size for p in stored.members()) if is_zarr else stored.size
        with self.guard():
            self.root = (library.open if is_zarr else library.File)(stored.path, mode="r")

    def checked(self, node: Any, depth: int = 3) -> Any:
        """An array, or a group of them, once nothing in it claims more than the file can hold."""
        if hasattr(node.attrs, "get_id"):
            _check_types([node, *map(node.attrs.get_id, node.attrs)])
        if not hasattr(node, "dtype"):
            if not depth:
                raise ValueError("its groups are nested too deep")
            for key in node:
                self.checked(node[key], depth - 1)
            return node
        # Either would let a file reach beyond itself: to other files, or to code.
        codecs = repr([getattr(node, kind, ()) for kind in ("filters", "compressors")])
        if getattr(node, "external", None) or "Pickle" in codecs:
            raise ValueError("it has pickled or external data")
        most = max(FREE_INFLATED_BYTES, MOST_INFLATION * self._size)
        for shape in node.shape or (), node.chunks or ():
            if math.prod(shape) * node.dtype.itemsize > most:
                raise ValueError("an array claims more than it holds")
        chunk = math.prod(node.chunks or ()) * node.dtype.itemsize
        require_memory(2 * chunk, f"a chunk of {self.name}", "save it in smaller chunks")
        return node

    def check_names(self, count: int) -> None:
        """Before so many names are read."""
        if count > max(FREE_NAMES, MOST_NAMES_PER_BYTE * self._size):
            raise ValueError("it claims more names than it holds")
        require_memory(NAME_BYTES * count, f"naming the cells of {self.name}", FEWER_CELLS)


def _check_types(items: Iterable[Any]) -> None:
    """HDF5 crashes on reading text whose type is damaged, which then looks like one of lists."""
    for dtype in (item.dtype for item in items if hasattr(item, "dtype")):
        if dtype.hasobject and (dtype.metadata or {}).get("vlen") not in (str, bytes):
            raise ValueError("it has values that are neither numbers nor text")
