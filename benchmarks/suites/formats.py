"""Files of cells and of embeddings, beside each format's own library with scanpy or scikit-learn.

A small file is timed within this process. A large one is timed as whole processes, with imports.
"""

import gzip
import json
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

import eckart
from benchmarks.data import dense, eigenvalue_error, exact_eigenvalues
from benchmarks.harness import Contest, Side, Workload, python
from benchmarks.suites.files import scratch
from benchmarks.suites.steps import counts
from eckart.arrays import Array

STEPS = ["total", "log1p", "hvg:2000"]
CELL_K, EMBEDDING_K, WIDTH = 50, 64, 384

# A peer is a program that turns `path` into `found`, the eigenvalues.
SCANPY = """
import anndata, scanpy as sc
cells = {}
sc.pp.normalize_total(cells)
sc.pp.log1p(cells)
sc.pp.highly_variable_genes(cells, n_top_genes=2000, subset=True)
sc.pp.pca(cells, 50, svd_solver="{}")
found = cells.uns["pca"]["variance"]
"""
SCIKIT_LEARN = """
import numpy as np
from sklearn.decomposition import PCA
{}
found = PCA(64, svd_solver="covariance_eigh").fit(X).explained_variance_
"""
FROM_LISTS = "X = table['emb'].combine_chunks().flatten().to_numpy().reshape(len(table), -1)"


def write_tenx_hdf5(path: Path, matrix: Any) -> None:
    """Packed with gzip, as Cell Ranger's are."""
    import h5py

    (n, p), packed = matrix.shape, {"compression": 1, "shuffle": True, "chunks": (2**16,)}
    genes = np.char.add("G", np.arange(p).astype(str)).astype("S")
    lists = {"id": genes, "name": genes, "feature_type": [b"Gene Expression"] * p}
    with h5py.File(path, "w") as file:
        group = file.create_group("matrix")
        group.create_dataset("data", data=matrix.data.astype("i4"), **packed)
        group.create_dataset("indices", data=matrix.indices.astype("i8"), **packed)
        group["indptr"], group["shape"] = matrix.indptr.astype("i8"), [p, n]
        group["barcodes"] = np.char.add("C", np.arange(n).astype(str)).astype("S")
        for name, cells in {**lists, "genome": [b"none"] * p}.items():
            group[f"features/{name}"] = np.array(cells, "S")


def write_tenx_folder(path: Path, matrix: Any) -> None:
    from scipy.io import mmwrite

    path.mkdir()
    with gzip.open(path / "matrix.mtx.gz", "wb", 1) as file:
        mmwrite(file, matrix.T.astype(int))
    lists = {
        "barcodes": (f"C{i}\n" for i in range(matrix.shape[0])),
        "features": (f"G{j}\tG{j}\tGene Expression\n" for j in range(matrix.shape[1])),
    }
    for name, lines in lists.items():
        (path / f"{name}.tsv.gz").write_bytes(gzip.compress("".join(lines).encode()))


def write_anndata(path: Path, matrix: Any) -> None:
    import anndata

    getattr(anndata.AnnData(matrix), f"write_{path.suffix[1:]}")(path)


def write_safetensors(path: Path, rows: Array) -> None:
    from safetensors.numpy import save_file

    save_file({"emb": rows}, path)


def write_fvecs(path: Path, rows: Array) -> None:
    np.insert(rows.view("i4"), 0, WIDTH, axis=1).tofile(path)


def write_shards(path: Path, rows: Array) -> None:
    for i, part in enumerate(np.array_split(rows, 8)):
        np.save(str(path).replace("*", str(i)), part)


def as_table(rows: Array) -> Any:
    import pyarrow as pa

    return pa.table({"emb": pa.FixedSizeListArray.from_arrays(rows.ravel(), WIDTH)})


def write_arrow(path: Path, rows: Array) -> None:
    from pyarrow import feather

    feather.write_feather(as_table(rows), path, "uncompressed", chunksize=10_000)


# For each format: its file's name, its writer, and how its own library reads it.
CELLS = {
    "10x-folder": ("run", write_tenx_folder, "sc.read_10x_mtx(path)"),
    "10x-hdf5": ("run.h5", write_tenx_hdf5, "sc.read_10x_h5(path)"),
    "h5ad": ("run.h5ad", write_anndata, "anndata.read_h5ad(path)"),
    "zarr": ("run.zarr", write_anndata, "anndata.read_zarr(path)"),
}
EMBEDDINGS = {
    "safetensors": (
        "emb.safetensors",
        write_safetensors,
        "from safetensors.numpy import load_file; X = load_file(path)['emb']",
    ),
    "fvecs": (
        "emb.fvecs",
        write_fvecs,
        f"X = np.fromfile(path, 'f4').reshape(-1, {WIDTH + 1})[:, 1:]",
    ),
    "arrow": (
        "emb.arrow",
        write_arrow,
        f"from pyarrow import feather; table = feather.read_table(path); {FROM_LISTS}",
    ),
    "shards": (
        "emb-*.npy",
        write_shards,
        "from glob import glob; X = np.concatenate([np.load(f, 'r') for f in sorted(glob(path))])",
    ),
}


def found_by(program: str, **names: Any) -> Array:
    exec(program, names)
    return names["found"]


def file_contest(
    path: Path, k: int, steps: list[str], peers: dict[str, str], exact: Array, is_large: bool
) -> Contest:
    error = partial(eigenvalue_error, exact=exact)
    function = f"import eckart; found = eckart.pca(path, {k}, steps={steps}).eigenvalues"

    def printed_error(printed: str) -> float:
        found = json.loads(printed)
        return error(found["eigenvalues"] if isinstance(found, dict) else found)

    def side(name: str, program: str) -> Side:
        if not is_large:
            return Side(name, partial(found_by, program, path=str(path)), error)
        script = f"path = {str(path)!r}\n{program}\nprint(found.tolist())"
        return Side(name, partial(python, "-c", script), printed_error)

    ours = [side("function", function)]
    if is_large:
        summary = path.with_name("summary.csv")
        command = ["-m", "eckart", "fit", str(path), "-k", str(k), "--summary", str(summary)]
        run = partial(python, *command, *(f"--step={step}" for step in steps))
        column = partial(np.loadtxt, summary, delimiter=",", skiprows=1, usecols=1)
        ours.append(Side("command", run, lambda _: error(column())))
    return Contest(ours, [side(name, program) for name, program in peers.items()])


@cache
def exact_of_cells(n: int) -> Array:
    program = SCANPY.format("anndata.AnnData(counts.astype(float))", "covariance_eigh")
    return found_by(program, counts=counts(n))


def cells(format: str, n: int, is_large: bool) -> Contest:
    name, write, read = CELLS[format]
    write(path := Path(scratch().name, f"{n}-{name}"), counts(n))
    peers = {"scanpy": SCANPY.format(read, "covariance_eigh" if is_large else "arpack")}
    return file_contest(path, CELL_K, STEPS, peers, exact_of_cells(n), is_large)


@cache
def embedded(n: int) -> tuple[Array, Array]:
    rows = dense(n, WIDTH, np.float32)
    return rows, exact_eigenvalues(rows, EMBEDDING_K)


def embeddings(format: str, n: int, is_large: bool) -> Contest:
    (name, write, read), (rows, exact) = EMBEDDINGS[format], embedded(n)
    write(path := Path(scratch().name, f"{n}-{name}"), rows)
    peers = {"its library + scikit-learn": SCIKIT_LEARN.format(read)}
    return file_contest(path, EMBEDDING_K, [], peers, exact, is_large)


def in_memory(format: str, n: int, is_large: bool) -> Contest:
    """A polars frame with a column of vectors, or a DuckDB query that gives one."""
    rows, exact = embedded(n)
    if format == "list-column":
        import polars as pl

        data, read = pl.DataFrame({"emb": rows}), "X = data['emb'].to_numpy()"
    else:
        import duckdb

        data = duckdb.from_arrow(as_table(rows)).select("emb")
        read = f"table = data.to_arrow_table(); {FROM_LISTS}"
    error = partial(eigenvalue_error, exact=exact)
    peer = partial(found_by, SCIKIT_LEARN.format(read), data=data)
    return Contest(
        [Side("function", lambda: eckart.pca(data, EMBEDDING_K).eigenvalues, error)],
        [Side("its library + scikit-learn", peer, error)],
    )


def pair(
    build: Callable[..., Contest], format: str, width: int, small: int, large: int
) -> list[Workload]:
    how = "" if build is in_memory else ", whole process"
    return [
        Workload(
            f"{format}-small", f"{small:,} x {width:,}", 2, partial(build, format, small, False)
        ),
        Workload(format, f"{large:,} x {width:,}{how}", 2, partial(build, format, large, True)),
    ]


WORKLOADS = [
    # Text is slow to write and to read, so the folder has fewer cells.
    *(w for f in CELLS for w in pair(cells, f, 20_000, 1000, 3000 if "folder" in f else 12_000)),
    *(w for f in EMBEDDINGS for w in pair(embeddings, f, WIDTH, 5000, 200_000)),
    *(w for f in ("list-column", "duckdb") for w in pair(in_memory, f, WIDTH, 5000, 200_000)),
]
