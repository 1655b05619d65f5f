"""AnnData objects and .h5ad files: cells are rows, and genes are columns."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from eckart.arrays import Array, slices
from eckart.files.atomic import PathLike
from eckart.files.options import ReadOptions
from eckart.files.readers.reader import texts
from eckart.files.stored import damage_in, rereadable
from eckart.labels import RowLabels
from eckart.messages import listed, quoted
from eckart.names import Names, listed_names, positions_of
from eckart.numerics.sparse_indices import check_starts, checked_sparse
from eckart.sources.batches import BLOCK_VALUES, Batches, sliced, stacked
from eckart.sources.block import Block
from eckart.sources.containers import numbers
from eckart.sources.dense import Dense
from eckart.sources.errors import check_shape
from eckart.sources.source import Source
from eckart.sources.sparse import Sparse
from eckart.system.extras import require
from eckart.system.memory import available_bytes

# A matrix on disk with up to this many stored values is read once, and held.
HELD_VALUES = 4 * BLOCK_VALUES


def cells(data: Any, *, layer: str | None = None, genes: Any = None) -> Source:
    """One matrix of an AnnData, to pass wherever data is taken.

    Args:
        data: an AnnData, in memory or backed, or the path of an .h5ad file.
        layer: the layer to take in place of X.
        genes: their names, a mask, or the name of a column of `var` that holds one, such as
            "highly_variable". All of them by default.
    """
    if isinstance(data, str | os.PathLike):
        return open_h5ad(rereadable(data), ReadOptions(), genes, layer)
    if not hasattr(data, "obs_names"):
        raise ValueError(f"expected an AnnData or an .h5ad file, not {type(data).__name__}")
    return open_anndata(data, genes, layer)


def open_anndata(data: Any, wanted: Any, layer: str | None = None) -> Source:
    """An AnnData, or a matrix that was taken from one: that of a view, or one on disk."""
    if not hasattr(data, "obs_names"):
        return _open(data, _Chosen(None, None, None))
    matrix = data.X if layer is None else data.layers.get(layer)
    if matrix is None:
        # Newer versions of anndata list X among the layers, as None.
        raise _no_matrix(layer, [name for name in data.layers if name is not None])
    source = _open(matrix, _Chosen.of(data.obs_names, data.var, wanted))
    source.layer, source.others = layer, _Observations(data.obs.columns, data.obs.__getitem__)
    return source


def open_h5ad(
    path: PathLike, options: ReadOptions, wanted: Any, layer: str | None = None
) -> Source:
    """The file stays open for as long as the source needs it."""
    io, h5py = require("anndata.io", "anndata"), require("h5py", "anndata")
    if wanted is None:
        # One name alone is that of a mask in var.
        is_list = isinstance(options.columns, str) and "," in options.columns
        wanted = str(options.columns).split(",") if is_list else options.columns
    with damage_in(path, "an .h5ad file"):
        file = h5py.File(path, "r")
    if not all("encoding-type" in getattr(file.get(key), "attrs", ()) for key in ("obs", "var")):
        raise ValueError(
            f"{path} is an HDF5 file, but not an .h5ad file of AnnData 0.7 or later: "
            "give netCDF to `eckart eof`, or read it in Python and pass the array to eckart.pca"
        )
    stored = file.get("X" if layer is None else f"layers/{layer}")
    if stored is None:
        raise _no_matrix(layer, list(file.get("layers", ())))
    obs, pandas = file["obs"], require("pandas", "anndata")
    with damage_in(path, "an .h5ad file"):
        labels = pandas.Index(io.read_elem(obs[obs.attrs["_index"]]))
        var = io.read_elem(file["var"])
        matrix = stored if isinstance(stored, h5py.Dataset) else io.sparse_dataset(stored)
        if tuple(matrix.shape) != (len(labels), len(var)):
            raise ValueError("the matrix does not match obs and var")
        if matrix is not stored:
            _check_stored(matrix)

    def column(name: str) -> Any:
        with damage_in(path, "an .h5ad file"):
            return io.read_elem(obs[name])

    source = _open(matrix, _Chosen.of(labels, var, wanted))
    source.layer, source.others = layer, _Observations(obs.attrs.get("column-order", ()), column)
    if absent := [
        name for name in listed_names(options.keep, source.others) if name not in source.others
    ]:
        present = listed(list(source.others)) or "none"
        raise ValueError(f"{path} has no column {quoted(absent[0])} in obs; it has {present}")
    return source


class _Observations(Mapping[str, Array]):
    """The columns of `obs`, each read when it is asked for: numbers, or text with "" for a gap."""

    def __init__(self, names: Iterable[str], read: Callable[[str], Any]) -> None:
        self._names, self._read = list(names), read

    def __getitem__(self, name: str) -> Array:
        if name not in self._names:
            raise KeyError(name)
        cells = self._read(name)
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


def _check_stored(matrix: Any) -> None:
    """All but the indices themselves, which are checked as they are read."""
    starts = matrix.group["indptr"][:]
    check_starts(starts)
    lines = matrix.shape[1 if matrix.format == "csc" else 0]
    entries = min(len(matrix.group[part]) for part in ("data", "indices"))
    if len(starts) != lines + 1 or starts[0] or starts[-1] > entries:
        raise ValueError("indptr does not match the matrix")


class _Chosen(NamedTuple):
    """The cells' names, the chosen genes' names, and their positions; None for all in order.

    A bare matrix has none of these.
    """

    labels: Any
    columns: Names | None
    positions: Array | None

    @classmethod
    def of(cls, labels: Any, var: Any, genes: Any) -> "_Chosen":
        names = tuple(var.index.tolist())
        if isinstance(genes, str):
            genes = _mask_named(var, genes)
        genes = names if genes is None else tuple(genes)
        if genes == names:
            return cls(labels, names, None)
        if genes and all(isinstance(gene, bool | np.bool_) for gene in genes):
            if len(genes) != len(names):
                raise ValueError(f"a mask of genes needs {len(names)} entries, not {len(genes)}")
            positions = np.flatnonzero(genes)
        else:
            positions, counts = np.array(positions_of(genes, names), np.intp), Counter(names)
            if twice := [names[j] for j in positions if counts[names[j]] > 1]:
                raise ValueError(
                    f"two genes are named {twice[0]!r}: call var_names_make_unique() first"
                )
        if not len(positions):
            raise ValueError("no gene was chosen: choose at least one")
        return cls(labels, tuple(names[j] for j in positions), positions)

    def genes_of(self, matrix: Any) -> Any:
        if self.positions is None:
            return matrix
        if hasattr(matrix, "tocsr"):
            matrix = checked_sparse(matrix).tocsr()
        return matrix[:, self.positions]

    def block(self, matrix: Any, rows: slice) -> Block:
        """Some cells, from a matrix of their chosen genes."""
        values = Sparse.of(matrix).values if hasattr(matrix, "tocsr") else numbers(matrix)
        labels = None if self.labels is None else RowLabels.of(self.labels[rows])
        kind = Sparse if hasattr(matrix, "tocsr") else Dense
        return kind(values, None, self.columns, labels)

    def wrap_output(self, values: Array, names: Names | None) -> Any:
        """A frame by the cells' names, which `obsm` takes as it is."""
        if self.labels is None:
            return values
        columns = None if names is None else list(names)
        return require("pandas", "anndata").DataFrame(values, self.labels, columns, copy=False)

    def gather(self, results: Iterator[Any], names: Names | None) -> Any:
        return self.wrap_output(stacked(results, names), names)


def _mask_named(var: Any, name: str) -> Array:
    masks = [column for column in var.columns if var[column].dtype.kind == "b"]
    if name not in masks:
        raise ValueError(
            f"var has no column of True and False named {name!r}: "
            f"choose from {masks}, or give the genes' names as a list"
        )
    # A lazy AnnData has xarray's columns.
    return require("pandas", "anndata").Series(var[name].values).to_numpy(bool, na_value=False)


def _no_matrix(layer: str | None, layers: list[str]) -> ValueError:
    lacking = "matrix X" if layer is None else f"layer {layer!r}"
    return ValueError(f"the data has no {lacking}: its layers are {', '.join(layers) or 'none'}")


def _open(matrix: Any, chosen: _Chosen) -> Source:
    check_shape(matrix.shape)
    n_rows, n_genes = matrix.shape
    if hasattr(matrix, "dask"):
        from eckart.sources.dask import ArrayChunks

        return ArrayChunks(chosen.genes_of(matrix), chosen.columns)
    if hasattr(matrix, "to_memory"):
        starts = matrix.group["indptr"][:]
        if starts[-1] > HELD_VALUES:
            read = _by_rows if matrix.format == "csr" else _by_columns
            return Batches(read(matrix, starts, chosen), chosen.gather, n_rows=n_rows)
        matrix = matrix.to_memory()
    elif not (isinstance(matrix, np.ndarray) or hasattr(matrix, "tocsr")):
        if n_rows * n_genes > HELD_VALUES:
            return sliced(
                lambda rows: chosen.block(chosen.genes_of(matrix[rows]), rows),
                matrix.shape,
                chosen.gather,
                (getattr(matrix, "chunks", None) or (1,))[0],
            )
        matrix = matrix[:]
    block = chosen.block(chosen.genes_of(matrix), slice(None))
    block.wrap_output = chosen.wrap_output
    return block


def _runs(starts: Array, size: int) -> list[slice]:
    """Runs of a compressed matrix's rows or columns, each with about `size` stored values."""
    cuts = np.searchsorted(starts, np.arange(size, starts[-1], size))
    return [slice(*ends) for ends in pairwise(np.unique([0, *cuts, len(starts) - 1]).tolist())]


def _by_rows(matrix: Any, starts: Array, chosen: _Chosen) -> Callable[[], Iterator[Block]]:
    runs = _runs(starts, BLOCK_VALUES)
    return lambda: (chosen.block(chosen.genes_of(matrix[rows]), rows) for rows in runs)


def _by_columns(matrix: Any, starts: Array, chosen: _Chosen) -> Callable[[], Iterator[Block]]:
    """Every run of cells takes a pass over a CSC file, so the runs are as long as memory allows."""
    from scipy.sparse import hstack

    n_rows, strips = matrix.shape[0], _runs(starts, BLOCK_VALUES)
    count = 1 + int(starts[-1]) // max(available_bytes() // 100, HELD_VALUES)

    def run(rows: slice) -> Block:
        parts = [checked_sparse(matrix[:, genes])[rows].tocsr() for genes in strips]
        return chosen.block(chosen.genes_of(hstack(parts, format="csr")), rows)

    if count == 1:
        whole = run(slice(None))
        return lambda: iter([whole])
    return lambda: map(run, slices(0, n_rows, -(-n_rows // count)))
