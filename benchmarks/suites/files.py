"""The commands on files, as whole processes: starting, reading, fitting and writing."""

import json
import tempfile
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

import eckart
from benchmarks.data import dense, eigenvalue_error, exact_eigenvalues
from benchmarks.harness import Contest, Side, Workload, python
from eckart.arrays import Array

SMALL, LARGE, K = (150, 4), (700_000, 64), 10
SHEET, SURVEY = (20_000, 30), (100_000, 40)

# Each peer is a program that is given the data's path, then the model's and the output's.
READERS = {
    "pandas": "import pandas; X = pandas.read_{format}(sys.argv[1]).to_numpy()",
    "polars": "import polars; X = polars.read_{format}(sys.argv[1]).to_numpy()",
    "calamine": "import pandas; X = pandas.read_excel(sys.argv[1], engine='calamine').to_numpy()",
    "pyreadstat": "import pyreadstat; X = pyreadstat.read_{format}(sys.argv[1])[0].to_numpy()",
    "NumPy": "import numpy; X = numpy.load(sys.argv[1], mmap_mode='r')",
}
FIT = """
from sklearn.decomposition import PCA
print(PCA({k}).fit(X).explained_variance_.tolist())
"""
TRANSFORM = """
import pickle, polars
with open(sys.argv[2], "rb") as file:
    scores = pickle.load(file).transform(X)
polars.DataFrame(scores).write_{format}(sys.argv[3])
"""
FUNCTION = "import sys, eckart; print(eckart.pca(sys.argv[1], {k}).eigenvalues.tolist())"


@cache
def scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="eckart-benchmark-")


@cache
def rows(shape: tuple[int, int]) -> Array:
    return dense(*shape).round(6)


@cache
def saved(shape: tuple[int, int], format: str) -> str:
    import polars as pl

    path = Path(scratch().name, f"{shape[0]}.{format}")
    frame = pl.DataFrame(rows(shape), [f"x{j}" for j in range(shape[1])])
    if format == "npy":
        np.save(path, rows(shape))
    elif format == "xlsx":
        eckart.write_table(path, frame)
    elif format == "stata":
        frame.to_pandas().to_stata(path, write_index=False)
    elif format == "sav":
        import pyreadstat

        pyreadstat.write_sav(frame.to_pandas(), path)
    else:
        getattr(frame, f"write_{format}")(path)
    return str(path)


def fit_contest(shape: tuple[int, int], format: str, readers: list[str]) -> Contest:
    path, k = saved(shape, format), min(K, shape[1] // 2)
    exact = exact_eigenvalues(rows(shape), k)

    def error(printed: str) -> float:
        found = json.loads(printed)
        return eigenvalue_error(found["eigenvalues"] if isinstance(found, dict) else found, exact)

    def side(name: str, *arguments: str) -> Side:
        return Side(name, partial(python, *arguments), error)

    def peer(reader: str) -> Side:
        program = f"import sys; {READERS[reader]}{FIT}".format(format=format, k=k)
        return side(f"{reader} + scikit-learn", "-c", program, path)

    ours = [
        side("command", "-m", "eckart", "fit", path, "-k", str(k), "--json"),
        side("function", "-c", FUNCTION.format(k=k), path),
    ]
    return Contest(ours, [peer(reader) for reader in readers])


def transform_contest(shape: tuple[int, int], format: str) -> Contest:
    import pickle

    import polars as pl
    from sklearn.decomposition import PCA

    path, k = saved(shape, format), min(K, shape[1] // 2)
    ours, theirs, output = (
        Path(scratch().name, name) for name in ("m.npz", "m.pkl", f"s.{format}")
    )
    eckart.pca(path, k).save(ours)
    peer = PCA(k).fit(rows(shape))
    theirs.write_bytes(pickle.dumps(peer))
    exact = (rows(shape) - peer.mean_) @ peer.components_.T

    def side(name: str, *arguments: object) -> Side:
        def error(printed: str) -> float:
            scores = getattr(pl, f"read_{format}")(output).to_numpy()
            return np.abs(scores - exact).max() / exact[:, 0].std()

        return Side(name, partial(python, *map(str, arguments)), error)

    program = f"import sys; {READERS['polars']}{TRANSFORM}".format(format=format)
    return Contest(
        [side("command", "-m", "eckart", "transform", ours, path, "-o", output)],
        [side("polars + scikit-learn", "-c", program, path, theirs, output)],
    )


def workload(
    name: str, target: float, contest: Any, shape: tuple[int, int], *rest: Any
) -> Workload:
    size = f"{shape[0]:,} x {shape[1]} {rest[0]}, whole process"
    return Workload(name, size, target, partial(contest, shape, *rest))


WORKLOADS = [
    workload("small-file", 3, fit_contest, SMALL, "csv", ["pandas", "polars"]),
    workload("large-csv", 2, fit_contest, LARGE, "csv", ["polars"]),
    workload("parquet", 3, fit_contest, LARGE, "parquet", ["polars"]),
    workload("npy", 2, fit_contest, LARGE, "npy", ["NumPy"]),
    workload("workbook-small", 2, fit_contest, SMALL, "xlsx", ["calamine"]),
    workload("workbook", 2, fit_contest, SHEET, "xlsx", ["calamine"]),
    workload("spss-small", 2, fit_contest, SMALL, "sav", ["pyreadstat"]),
    workload("spss", 2, fit_contest, SURVEY, "sav", ["pyreadstat"]),
    workload("stata-small", 2, fit_contest, SMALL, "stata", ["pandas"]),
    workload("stata", 2, fit_contest, SURVEY, "stata", ["pandas"]),
    workload("transform-small", 2, transform_contest, SMALL, "csv"),
    workload("transform-csv", 2, transform_contest, LARGE, "csv"),
    workload("transform-parquet", 2, transform_contest, LARGE, "parquet"),
]
