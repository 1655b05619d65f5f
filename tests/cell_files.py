"""Counts in each format of cells, written by the formats' descriptions."""

import gzip

import anndata
import h5py
import numpy as np
import pandas as pd
from scipy import sparse

COUNTS = np.random.default_rng(0).poisson(np.linspace(0.3, 3, 12), (60, 12))
BARCODES = [f"AC{i:03}-1" for i in range(60)]
IDS = [f"ENSG{j}" for j in range(12)]
SYMBOLS = ["A", "B", "A", "A-1", *"CDEFGH", "CD3", "B"]
NAMES = ("A", "B", "A-2", "A-1", *"CDEFGH", "CD3", "B-1")
KINDS = ["Gene Expression"] * 10 + ["Antibody Capture"] * 2


def tenx_folder(path, counts=COUNTS, *, prefix="", old=False, packed=True, shuffled=False):
    path.mkdir(parents=True, exist_ok=True)
    entries = [f"{j + 1} {i + 1} {counts[i, j]}" for i, j in np.argwhere(counts)]
    if shuffled:
        np.random.default_rng(0).shuffle(entries)
    header = ["%%MatrixMarket matrix coordinate integer general", "%", f"12 60 {len(entries)}"]
    lists = (IDS, SYMBOLS) if old else (IDS, SYMBOLS, KINDS)
    files = {
        "matrix.mtx": [*header, *entries],
        "barcodes.tsv": BARCODES,
        "genes.tsv" if old else "features.tsv": list(map("\t".join, zip(*lists, strict=True))),
    }
    for name, lines in files.items():
        text = "\n".join([*lines, ""]).encode()
        if packed:
            name, text = f"{name}.gz", gzip.compress(text, mtime=0)
        (path / f"{prefix}{name}").write_bytes(text)
    return path


def tenx_hdf5(path, counts=COUNTS, *, genomes=(), ids=IDS, symbols=SYMBOLS):
    """With `genomes` it is of version 2. A cell's genes are listed backwards, as 10x lists them."""
    matrix = sparse.csr_array(counts[:, ::-1])
    with h5py.File(path, "w") as file:
        for name in genomes or ["matrix"]:
            group = file.create_group(name)
            group.create_dataset("data", data=matrix.data.astype("i4"), compression="gzip")
            group["indices"] = 11 - matrix.indices.astype("i8")
            group["indptr"], group["shape"] = matrix.indptr.astype("u4"), [12, 60]
            group["barcodes"] = np.array(BARCODES, "S")
            lists = {"features/id": ids, "features/name": symbols, "features/feature_type": KINDS}
            if genomes:
                prefix = f"{name}_" if len(genomes) > 1 else ""
                lists = {"genes": ids, "gene_names": [prefix + symbol for symbol in symbols]}
            for key, cells in lists.items():
                group[key] = np.array(cells, "S")
    return path


def annotated(path, counts=COUNTS, genes=NAMES, cells=BARCODES, kind=sparse.csr_matrix, **obs):
    frames = pd.DataFrame(obs, list(cells)), pd.DataFrame(index=list(genes))
    data = anndata.AnnData(kind(counts.astype(float)), *frames)
    (data.write_zarr if path.suffix == ".zarr" else data.write_h5ad)(path)
    return path
