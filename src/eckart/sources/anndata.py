"""AnnData objects, and matrices of cells on disk: cells are rows, and genes are columns."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, Self

import numpy as np

from eckart.arrays import Array, slices
from eckart.files.cells.annotated import no_matrix
from eckart.files.cells.stores import Annotations, Cells, CompressedLines, Lines
from eckart.files.cells.tenx import IDS, distinct
from eckart.labels import RowLabels
from eckart.messages import Remark, log
from eckart.names import Names, positions_of
from eckart.numerics.sparse_indices import checked_sparse
from eckart.sources.batches import BLOCK_VALUES, Batches, Read, sliced, stacked
from eckart.sources.block import Block
from eckart.sources.containers import numbers
from eckart.sources.dense import Dense
from eckart.sources.errors import check_shape
from eckart.sources.file_progress import Progress
from eckart.sources.source import Source
from eckart.sources.sparse import Sparse
from eckart.system.extras import require
from eckart.system.memory import available_bytes
from eckart.system.threads import Pool

# A matrix on disk with up to this many stored values is read once, and held.
HELD_VALUES = 4 * BLOCK_VALUES
# A cell's name takes about as much memory as this many stored values.
LABEL_VALUES = 8


def open_anndata(data: Any, wanted: Any, layer: str | None = None, ids: bool = False) -> Source:
    """An AnnData, or a matrix that was taken from one: that of a view, or one on disk."""
    if not hasattr(data, "obs_names"):
        return open_cells(Cells(_as_lines(data)), Chosen())
    matrix = data.X if layer is None else data.layers.get(layer)
    if matrix is None:
        # Newer versions of anndata list X among the layers, as None.
        raise no_matrix(layer, [name for name in data.layers if name is not None])
    obs = Annotations(data.obs.columns, data.obs.__getitem__)
    cells = Cells(_as_lines(matrix), data.obs_names.__getitem__, data.var, obs)
    source = open_cells(cells, Chosen.of(cells, wanted, ids))
    source.layer = layer
    return source


def _as_lines(matrix: Any) -> Any:
    is_backed = hasattr(matrix, "to_memory")
    return CompressedLines(matrix.group, matrix.shape, matrix.format) if is_backed else matrix


@dataclass(frozen=True)
class Chosen:
    """The chosen genes: their rows of `var`, and their positions; None for all in order.

    A bare matrix has neither.
    """

    var: Any = None
    positions: Array | None = None
    is_mask: bool = False

    @classmethod
    def of(cls, cells: Cells, genes: Any, ids: bool = False) -> Self:
        var = cells.var
        if var is None:
            return cls()
        # A lazy AnnData has a data set of xarray in place of a frame.
        var = var.to_memory() if hasattr(var, "to_memory") else var
        if genes is None and cells.usual is not None:
            genes = cells.masks[cells.usual]
            _say_left_out(cells, var["feature_types"][~genes])
        if isinstance(genes, str):
            genes = _mask_named(cells, var, genes)
        genes = None if genes is None else tuple(genes)
        if ids or _are_ids(genes, var):
            var = _by_id(var)
        names = tuple(var.index.tolist())
        if genes is None or genes == names:
            return cls(var)
        is_mask = bool(genes) and all(isinstance(gene, bool | np.bool_) for gene in genes)
        if is_mask and len(genes) != len(names):
            raise ValueError(f"a mask of genes needs {len(names)} entries, not {len(genes)}")
        positions = np.flatnonzero(genes) if is_mask else _positions(genes, names)
        if not len(positions):
            raise ValueError("no gene was chosen: choose at least one")
        return replace(cls.at(var.iloc[positions], positions, len(names)), is_mask=is_mask)

    @classmethod
    def at(cls, var: Any, positions: Any, n_genes: int) -> Self:
        is_all = np.array_equal(positions, np.arange(n_genes))
        return cls(var, None if is_all else np.array(positions, np.intp))

    @cached_property
    def columns(self) -> Names | None:
        return None if self.var is None else tuple(self.var.index.tolist())

    @property
    def all_positions(self) -> Array:
        return np.arange(len(self.var)) if self.positions is None else self.positions

    def genes_of(self, matrix: Any) -> Any:
        if self.positions is None:
            return matrix
        if hasattr(matrix, "tocsr"):
            matrix = checked_sparse(matrix).tocsr()
        return matrix[:, self.positions]


def _say_left_out(cells: Cells, kinds: Any) -> None:
    if len(kinds):
        template = "left out {count: feature} of the type {names}; choose it by name to take them"
        names = tuple(kinds.unique())
        log(Remark("features-left-out", template, count=len(kinds), names=names), cells.name)


def _are_ids(genes: Names | None, var: Any) -> bool:
    """Whether more of them are among the genes' ids than among their names."""
    if genes is None or IDS not in var:
        return False
    return len(set(genes).intersection(var[IDS])) > len(set(genes).intersection(var.index))


def _by_id(var: Any) -> Any:
    if IDS not in var:
        raise ValueError(f"the data has no ids of genes, which would be in var[{IDS!r}]")
    return var.assign(gene_symbols=var.index).set_axis(distinct(var[IDS].tolist()))


def _positions(genes: Names, names: Names) -> Array:
    positions, counts = np.array(positions_of(genes, names), np.intp), Counter(names)
    if twice := [names[j] for j in positions if counts[names[j]] > 1]:
        raise ValueError(f"two genes are named {twice[0]!r}: call var_names_make_unique() first")
    return positions


def _mask_named(cells: Cells, var: Any, name: str) -> Array:
    if name in cells.masks:
        return cells.masks[name]
    masks = [column for column in var.columns if var[column].dtype.kind == "b"]
    if name not in masks:
        raise ValueError(
            f"var has no column of True and False named {name!r}: choose from "
            f"{[*masks, *filter(None, cells.masks)]}, or give the genes' names as a list"
        )
    return var[name].to_numpy(bool, na_value=False)


def stored_values(matrix: Any) -> int:
    """How many numbers it takes to hold a matrix that is on disk."""
    n_rows, n_genes = matrix.shape
    if isinstance(matrix, Lines):
        return int(matrix.starts[-1]) + LABEL_VALUES * n_rows
    return n_rows * n_genes


def open_cells(cells: Cells, chosen: Chosen, total: int | None = None) -> Source:
    """The chosen genes of all the cells.

    Args:
        total: the `stored_values` of all the files that are read together, if there are several.
    """
    source = _open(cells, chosen, total)
    source.others, cells.obs.var = cells.obs, chosen.var
    return source


def _open(cells: Cells, chosen: Chosen, total: int | None) -> Source:
    matrix, block = cells.matrix, partial(_block, cells, chosen)
    check_shape(matrix.shape)
    n_rows = matrix.shape[0]

    def wrap_output(values: Array, names: Names | None) -> Any:
        """A frame by the cells' names, which `obsm` takes as it is."""
        if cells.labels is None:
            return values
        index, columns = cells.labels(slice(None)), None if names is None else list(names)
        return require("pandas", "anndata").DataFrame(values, index, columns, copy=False)

    def gather(results: Iterator[Any], names: Names | None) -> Any:
        return wrap_output(stacked(results, names), names)

    if hasattr(matrix, "dask"):
        from eckart.sources.dask import ArrayChunks

        return ArrayChunks(chosen.genes_of(matrix), chosen.columns)
    if not (isinstance(matrix, np.ndarray) or hasattr(matrix, "tocsr")):
        is_held = (total or stored_values(matrix)) <= HELD_VALUES
        if isinstance(matrix, Lines):
            if not is_held:
                read = _by_rows if matrix.format == "csr" else _by_columns
                return _unbegun(
                    Batches(read(matrix, block, cells.name), gather, n_rows=n_rows), total
                )
            whole = matrix.lines(slice(0, len(matrix.starts) - 1))
            matrix = whole if matrix.format == "csr" else whole.T
        elif is_held:
            matrix = matrix[:]
        else:
            stored_rows = (getattr(matrix, "chunks", None) or (1,))[0]
            source = sliced(
                lambda rows: block(matrix[rows], rows), matrix.shape, gather, stored_rows
            )
            return _unbegun(source, total)
    held = block(matrix, slice(None))
    held.wrap_output = wrap_output
    return held


def _unbegun(source: Batches, total: int | None) -> Batches:
    """Of many files, each would otherwise hold its first block until its turn."""
    if total is not None:
        next(source.blocks())
    return source


def _block(cells: Cells, chosen: Chosen, matrix: Any, rows: slice) -> Block:
    """Some cells, from a matrix of all their genes."""
    matrix = chosen.genes_of(matrix)
    labels = None if cells.labels is None else RowLabels.of(cells.labels(rows))
    if hasattr(matrix, "tocsr"):
        return Sparse(Sparse.of(matrix).values, None, chosen.columns, labels)
    return Dense(numbers(matrix), None, chosen.columns, labels)


def _runs(starts: Array) -> list[slice]:
    """Runs of a compressed matrix's rows or columns, each with about a block of stored values."""
    count = len(starts) - 1
    cuts = np.searchsorted(starts, np.arange(BLOCK_VALUES, starts[-1], BLOCK_VALUES))
    # Most barcodes of a raw matrix have no counts, but each has a name.
    ends = np.unique([*range(0, count, BLOCK_VALUES // LABEL_VALUES), *cuts, count])
    return [slice(*pair) for pair in pairwise(ends.tolist())]


def _passes(cut: Callable[[slice], Block], runs: list[slice], name: str) -> Read:
    """Another thread reads the next run while one is used. A pass may be dropped at any point."""
    progress, reader = Progress(name or "the cells"), Pool(1)

    def read() -> Iterator[Block]:
        with progress.one_pass() as show:
            coming = reader.submit(cut, runs[0])
            for done in range(1, len(runs) + 1):
                block = coming.result()
                if done < len(runs):
                    coming = reader.submit(cut, runs[done])
                show(done / len(runs))
                yield block

    return read


def _by_rows(matrix: Lines, block: Callable[[Any, slice], Block], name: str) -> Read:
    return _passes(lambda rows: block(matrix.lines(rows), rows), _runs(matrix.starts), name)


def _by_columns(matrix: Lines, block: Callable[[Any, slice], Block], name: str) -> Read:
    """Every run of cells takes a pass over a CSC file, so the runs are as long as memory allows."""
    from scipy.sparse import hstack

    n_rows, strips = matrix.shape[0], _runs(matrix.starts)
    count = 1 + int(matrix.starts[-1]) // max(available_bytes() // 100, HELD_VALUES)

    def run(rows: slice) -> Block:
        parts = [matrix.lines(genes).T[rows].tocsr() for genes in strips]
        return block(hstack(parts, format="csr"), rows)

    if count == 1:
        whole = run(slice(None))
        return lambda: iter([whole])
    # The next run is read while one is used, so each takes half of the room.
    return _passes(run, slices(0, n_rows, -(-n_rows // (2 * count))), name)
