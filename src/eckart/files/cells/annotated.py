"""AnnData on disk, as an .h5ad file or a Zarr store."""

from typing import Any

from eckart.files.cells.stores import Annotations, Cells, CompressedLines, GuardedArray, Store
from eckart.system.extras import require

# So few stored values may all be zero by chance.
FEW_VALUES = 8


def is_annotated(root: Any) -> bool:
    frames = (root.get(key) for key in ("obs", "var"))
    return all("encoding-type" in getattr(frame, "attrs", ()) for frame in frames)


def read_annotated(store: Store, layer: str | None) -> Cells:
    io, pandas, root = require("anndata.io", "anndata"), require("pandas", "anndata"), store.root
    with store.guard():
        stored = root.get("X" if layer is None else f"layers/{layer}")
        layers = list(root.get("layers", ())) if stored is None else []
    if stored is None:
        raise no_matrix(layer, layers, store.name)
    with store.guard():
        obs, var = store.checked(root["obs"]), store.checked(root["var"])
        is_dense = hasattr(store.checked(stored), "dtype")
        n_cells, n_genes = map(int, stored.shape if is_dense else stored.attrs["shape"])
        store.check_names(n_cells + n_genes)
        _check_lengths(obs, n_cells)
        _check_lengths(var, n_genes)
        labels, var = pandas.Index(io.read_elem(obs[obs.attrs["_index"]])), io.read_elem(var)
        if (len(labels), len(var)) != (n_cells, n_genes):
            raise ValueError("the matrix does not match obs and var")
        matrix: Any = GuardedArray(stored, store.guard)
        if not is_dense:
            kind = {"csr_matrix": "csr", "csc_matrix": "csc"}[stored.attrs["encoding-type"]]
            matrix = CompressedLines(stored, (n_cells, n_genes), kind, store.guard)
            _check_chunks(stored["data"], stored["indices"])
        names = list(obs.attrs.get("column-order", ()))

    def column(name: str) -> Any:
        with store.guard():
            return io.read_elem(obs[name])

    return Cells(matrix, labels.__getitem__, var, Annotations(names, column), store.name)


def no_matrix(layer: str | None, layers: list[str], name: str = "the data") -> ValueError:
    lacking = "matrix X" if layer is None else f"layer {layer!r}"
    return ValueError(f"{name} has no {lacking}: its layers are {', '.join(layers) or 'none'}")


def _check_lengths(frame: Any, count: int) -> None:
    for key in frame:
        node = frame[key]
        if not hasattr(node, "dtype"):
            # A column of categories, or one with a mask of its gaps.
            node = node.get("codes", node.get("values"))
        if node is not None and node.shape != (count,):
            raise ValueError("the matrix does not match obs and var")


def _check_chunks(*arrays: Any) -> None:
    """Zarr reads a chunk that was lost as zeros, of which a sparse matrix stores no long runs."""
    for array in arrays:
        if hasattr(array, "nchunks_initialized") and array.nchunks:
            last = array.shape[0] - (array.nchunks - 1) * array.chunks[0]
            if array.nchunks - array.nchunks_initialized > (1 if last <= FEW_VALUES else 0):
                raise ValueError("some of its chunks are missing")
