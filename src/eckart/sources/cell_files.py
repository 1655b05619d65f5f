"""Files of cells, one or several, in any of their formats."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from eckart.files.cells import annotated, tenx
from eckart.files.cells.stores import Annotations, Cells, GuardedArray, Store
from eckart.files.formats import TENX_LIST, TENX_MATRIX, ZARR_ENTRIES, matrices_of_tenx
from eckart.files.options import ReadOptions
from eckart.files.stored import Stored, rereadable
from eckart.messages import Remark, listed, log, quoted
from eckart.names import listed_names
from eckart.sources.anndata import Chosen, open_anndata, open_cells, stored_values
from eckart.sources.batches import Batches
from eckart.sources.source import Source
from eckart.system.extras import require

FILE = "file"


def cells(data: Any, *, layer: str | None = None, genes: Any = None, ids: bool = False) -> Source:
    """A layer and a choice of genes from single cells, to pass wherever data is taken.

    Args:
        data: an AnnData, in memory or backed; the path of an .h5ad file, a Zarr store, or 10x's
            folder or HDF5 file; or a list or a pattern of such paths, which are matched by gene.
        layer: the layer to take in place of X.
        genes: their names or ids; a mask; the name of a column of `var` that holds one, such as
            "highly_variable"; or one of 10x's feature types or genomes. By default all of them,
            but of 10x's features only "Gene Expression".
        ids: name the genes by `var["gene_ids"]`, in place of their symbols.

    Examples:
        >>> import anndata
        >>> adata = anndata.AnnData(np.random.default_rng(0).poisson(2.0, (50, 4)))
        >>> adata.var_names = ["CD3E", "CD14", "MS4A1", "NKG7"]
        >>> adata.write_h5ad("cells.h5ad")
        >>> chosen = eckart.cells("cells.h5ad", genes=["CD14", "NKG7"])
        >>> eckart.pca(chosen, 1, steps=["log1p"]).columns
        ('CD14', 'NKG7')
    """
    if not hasattr(data, "obs_names"):
        paths = data if isinstance(data, list | tuple) and data else [data]
        if strays := [path for path in paths if not isinstance(path, str | os.PathLike)]:
            kind = type(strays[0]).__name__
            raise ValueError(f"expected an AnnData or the paths of files of cells, not {kind}")
        return open_files(rereadable(data), ReadOptions(), genes, layer, ids)
    return open_anndata(data, genes, layer, ids)


def open_files(
    stored: Stored, options: ReadOptions, wanted: Any, layer: str | None = None, ids: bool = False
) -> Source:
    if options.transpose or options.exclude or options.matrix:
        return _bare_matrix(stored, options, wanted)
    wanted = _chosen_by(options) if wanted is None else wanted
    wanted = wanted if wanted is None or isinstance(wanted, str) else tuple(wanted)
    found = [each for part in stored.parts for each in _read(part, layer, wanted)]
    if not found:
        raise ValueError(f"{stored} matches no matrix of cells: give the folder that holds it")
    if found[0].var is None and options.columns is not None:
        raise ValueError(f"{stored} has no names of columns to choose by: take them all")
    if len(found) == 1:
        source = open_cells(found[0], Chosen.of(found[0], wanted, ids))
    else:
        source = _joined(found, wanted, ids)
    source.layer = layer
    if absent := [
        name for name in listed_names(options.keep, source.others) if name not in source.others
    ]:
        present = listed(list(source.others)) or "none"
        raise ValueError(f"{stored} has no column {quoted(absent[0])} in obs; it has {present}")
    return source


def _chosen_by(options: ReadOptions) -> Any:
    """The genes that the options name. One name alone is that of a mask."""
    if not isinstance(options.columns, str):
        return options.columns
    # A command adds the columns that it keeps, as ranges, in case they are among the numbers.
    kept = {f"{name}:{name}" for name in options.keep}
    names = [name for name in options.columns.split(",") if name not in kept]
    return names[0] if len(names) == 1 else names


def _bare_matrix(stored: Stored, options: ReadOptions, wanted: Any) -> Source:
    """With these options 10x's matrix is a Matrix Market file like any other."""
    from eckart.sources.files import open_matrix_market

    return open_matrix_market(stored, options, wanted)


def _read(stored: Stored, layer: str | None, wanted: Any) -> Iterator[Cells]:
    is_zarr = any((stored.path / entry).exists() for entry in ZARR_ENTRIES)
    name = stored.path.name
    if not (is_zarr or stored.signature.startswith(b"\x89HDF")):
        matrices = [stored.path] if re.fullmatch(TENX_MATRIX, name) else matrices_of_tenx(stored)
        # A pattern of a prefix matches the lists too.
        if not (matrices or re.fullmatch(TENX_LIST, name)):
            raise ValueError(
                f"{stored} is damaged, or is not an .h5ad file, a Zarr store, or 10x's folder or "
                "HDF5 file: give only those"
            )
        if matrices and layer is not None:
            raise annotated.no_matrix(layer, [], stored.name)
        yield from map(tenx.read_text, matrices)
        return
    store = Store(stored)
    with store.guard():
        is_array = hasattr(store.root, "dtype")
        is_annotated = not is_array and annotated.is_annotated(store.root)
        genomes = [] if is_zarr or is_annotated else tenx.matrix_groups(store.root)
        array = store.checked(store.root) if is_array else None
        is_old = not (is_array or is_annotated) and all(key in store.root for key in ("obs", "var"))
    if is_old:
        raise ValueError(
            f"{stored} is damaged, or is from AnnData before 0.7: open it with anndata.read_h5ad, "
            "and save it again with write_h5ad"
        )
    if is_annotated:
        yield annotated.read_annotated(store, layer)
    elif not (is_array or genomes):
        raise ValueError(
            f"{stored} is {'a Zarr store' if is_zarr else 'an HDF5 file'}, but not an .h5ad file "
            "or a 10x matrix: give netCDF to `eckart eof`, or read it in Python and pass the array "
            "to eckart.pca"
        )
    elif layer is not None and not is_array:
        raise annotated.no_matrix(layer, [], stored.name)
    elif is_array:
        yield Cells(GuardedArray(array, store.guard), name=stored.name)
    else:
        yield tenx.read_hdf5(store, genomes, wanted)


def _joined(files: Sequence[Cells], wanted: Any, ids: bool) -> Source:
    """The cells of each file in turn, with the genes that all of them have."""
    names = _short_names([file.name for file in files])
    choices = _shared_genes(files, wanted, ids)
    if _labels_repeat(files):
        template = "some cells of different files have one name, so each name ends in its file's"
        log(Remark("cells-renamed", template))
        files = [_with_suffix(file, name) for file, name in zip(files, names, strict=True)]
    # Each file has its share of what may be held in memory.
    total = sum(stored_values(file.matrix) for file in files)
    pairs = zip(files, choices, strict=True)
    sources = [open_cells(file, chosen, total) for file, chosen in pairs]
    counts = [file.matrix.shape[0] for file in files]

    def blocks() -> Iterator[Any]:
        for source in sources:
            yield from source.blocks() if isinstance(source, Batches) else [source]

    def gather(results: Iterator[Any], names: Any) -> Any:
        pandas = require("pandas", "anndata")
        values = np.concatenate(list(map(np.asarray, results)))
        index = pandas.Index(np.concatenate([_labels(file) for file in files]))
        return pandas.DataFrame(values, index, None if names is None else list(names), copy=False)

    is_held = not any(isinstance(source, Batches) for source in sources)
    joined = Batches(blocks, gather, n_rows=sum(counts), read_cost=0 if is_held else 200)
    joined.others = obs = _joined_annotations([file.obs for file in files], names, counts)
    obs.var = choices[0].var
    return joined


def _shared_genes(files: Sequence[Cells], wanted: Any, ids: bool) -> list[Chosen]:
    """Genes are matched by id if every file has ids, since symbols repeat and change."""
    if bare := [file.name for file in files if file.var is None]:
        raise ValueError(f"{bare[0]} has no names of genes to be matched by: give it alone")
    files = [replace(f, var=f.var.set_axis(tenx.distinct(f.var.index.tolist()))) for f in files]
    by_id = all(tenx.IDS in file.var and file.var[tenx.IDS].is_unique for file in files)
    keys = [file.var[tenx.IDS].tolist() if by_id else file.var.index.tolist() for file in files]
    first = Chosen.of(files[0], wanted, ids)
    chosen = [keys[0][j] for j in first.all_positions]
    places = [{key: j for j, key in enumerate(own)} for own in keys]
    kept = [j for j, key in enumerate(chosen) if all(key in own for own in places)]
    if len(kept) < len(chosen) and isinstance(wanted, tuple) and not first.is_mask:
        # Genes that were named are all needed: this gives the error for those that a file lacks.
        return [Chosen.of(file, wanted, ids) for file in files]
    if not kept:
        raise ValueError(
            f"{listed([file.name for file in files], 3)} have no gene in common: "
            "name the genes alike in each, by symbol or by id"
        )
    shared = {chosen[j] for j in kept}
    for file, own in zip(files, keys, strict=True):
        if file is files[0] or wanted is None:
            offered = (first if file is files[0] else Chosen.of(file, None)).all_positions
            if lost := tuple(file.var.index[j] for j in offered if own[j] not in shared):
                template = "left out {count: gene} that not all the files have: {names:3}"
                log(Remark("genes-not-shared", template, count=len(lost), names=lost), file.name)
    var = first.var.iloc[kept]
    return [
        Chosen.at(var, [own[chosen[j]] for j in kept], len(key))
        for own, key in zip(places, keys, strict=True)
    ]


def _short_names(paths: Sequence[str]) -> list[str]:
    """The paths without the folders that they all start with, or the parts that they end with."""
    parts = [Path(path).resolve().parts for path in paths]
    if len(set(parts)) < len(parts):
        twice = next(path for path, own in zip(paths, parts, strict=True) if parts.count(own) > 1)
        raise ValueError(f"{twice} is given twice: give each file once")
    parts = [Path(os.path.abspath(path)).parts for path in paths]
    start = len(os.path.commonprefix(parts))  # noqa: RUF071
    parts = [(*own[start:-1], re.sub(TENX_MATRIX, r"\1", own[-1]).rstrip("_.-")) for own in parts]
    while min(map(len, parts)) > 1 and len({own[-1] for own in parts}) == 1:
        parts = [own[:-1] for own in parts]
    return ["/".join(filter(None, own)) or "matrix" for own in parts]


def _labels(file: Cells, rows: slice = slice(None)) -> Any:
    assert file.labels is not None
    return file.labels(rows)


def _labels_repeat(files: Sequence[Cells]) -> bool:
    """By their hashes, which take a tenth of the memory that the names do."""
    hashes = [np.unique(np.fromiter(map(hash, _labels(file)), np.int64)) for file in files]
    return len(np.unique(np.concatenate(hashes))) < sum(map(len, hashes))


def _with_suffix(file: Cells, name: str) -> Cells:
    return replace(file, labels=lambda rows: _labels(file, rows).astype(str) + f"-{name}")


def _joined_annotations(
    parts: Sequence[Annotations], names: Sequence[str], counts: Sequence[int]
) -> Annotations:
    """Each cell's file, and every column of any file, with gaps for the files that lack it."""
    pandas, headings = require("pandas", "anndata"), list(dict.fromkeys(chain(*parts)))
    heading = tenx.distinct([*headings, FILE])[-1]

    def read(name: str) -> Any:
        if name == heading:
            return pandas.Categorical(np.repeat(np.array(names, object), counts))
        ends = np.cumsum(counts)
        columns = [
            pandas.Series(part.read(name), range(end - count, end))
            for part, count, end in zip(parts, counts, ends, strict=True)
            if name in part
        ]
        return pandas.concat(columns).reindex(range(ends[-1]))

    joined = Annotations([heading, *headings], read)
    joined.identifying = (heading,)
    return joined
