"""Every public function, estimator and command at one size and at ten times as many rows.

Run `python -m benchmarks.growth [NAME...]`. Memory is the peak that Python and NumPy allocate
beyond the input; polars and Arrow keep their own, which `benchmarks.large_file` sees.
"""

import contextlib
import io
import logging
import sys
import tempfile
import time
import tracemalloc
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

import eckart
from benchmarks.data import dense, log_counts, patches
from benchmarks.suites import files, formats, genotypes
from benchmarks.suites.ordination import abundances, answers
from benchmarks.suites.steps import counts
from eckart.arrays import Array
from eckart.cli.main import main as eckart_command

Job = Callable[[], Any]
STEPS = "log log1p sqrt total unit clr snv msc savgol:11,2,1 top:50 hvg:50 clip:3"


def table(n: int, p: int = 24) -> Array:
    """Five factors in noise."""
    rng = np.random.default_rng(0)
    axes = rng.standard_normal((5, p)) * np.array([[5], [4], [3], [2], [1]])
    return rng.standard_normal((n, 5)) @ axes + rng.standard_normal((n, p))


def with_gaps(n: int) -> Array:
    return np.where(np.random.default_rng(1).random((n, 24)) < 0.1, np.nan, table(n))


def on_sphere(n: int) -> Array:
    points = table(n) + 30
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def pictures(n: int) -> Array:
    return (patches(n, 64) * 255).astype(np.uint8).reshape(n, 64, 64)


def tensor(n: int) -> Array:
    rng = np.random.default_rng(0)
    factors = [rng.standard_normal((size, 4)) for size in (n, 30, 40)]
    return np.einsum("ir,jr,kr->ijk", *factors, optimize=True) + rng.standard_normal((n, 30, 40))


def field(n: int) -> Any:
    import xarray

    days = np.datetime64("2000-01-01", "ns") + np.arange(n) * np.timedelta64(1, "D")
    axes = {"time": days, "lat": np.linspace(-60, 60, 30), "lon": np.arange(40.0)}
    return xarray.DataArray(tensor(n), axes, name="field")


def positive(n: int) -> Array:
    return np.exp(table(n, 200) / 20)


def distances(n: int) -> Array:
    from scipy.spatial.distance import pdist, squareform

    return squareform(pdist(table(n), "cityblock"))


def panel(n: int) -> Any:
    import pandas as pd

    region, year = np.divmod(np.arange(n), 20)
    frame = pd.DataFrame(table(n)).add_prefix("x")
    return frame.assign(region=np.char.add("R", region.astype(str)), year=2000 + year)


def annotated(n: int) -> Any:
    import anndata

    return anndata.AnnData(counts(n))


def regressed(n: int) -> Job:
    meta = pd.DataFrame({"batch": np.arange(n) % 4})
    return partial(eckart.pca, positive(n), 5, steps=["regress:batch"], meta=meta)


def written(
    name: str, write: Callable[[Path, Any], None], make: Callable[[int], Any], n: int
) -> Path:
    path = Path(tempfile.mkdtemp(dir=files.scratch().name), name)
    write(path, make(n))
    return path


def cohort(name: str, n: int) -> Path:
    """Of `n` variants, as a .bed file or as the VCF that PLINK 2 makes of it."""
    stem = Path(tempfile.mkdtemp(dir=files.scratch().name), "cohort")
    genotypes.simulate(stem.with_suffix(".bed"), 2000, n, populations=12)
    if name == "vcf.gz":
        genotypes.run("plink2", "--bfile", stem, "--export", "vcf", "bgz", "--out", stem)
    return stem.with_suffix(f".{name}")


def applied(fit: Callable[[Any], Any], method: str, data: Any) -> Job:
    """A method of a result that was fitted to the first rows."""
    return partial(getattr(fit(data[:500]), method), data)


def command(line: str, n: int) -> Job:
    """A command line in this process, in a folder that holds what it names."""
    folder = tempfile.TemporaryDirectory()
    with contextlib.chdir(folder.name):
        if "in.csv" in line:
            eckart.write_table("in.csv", table(n).round(4))
            eckart.pca("in.csv", 3).save("model.npz")
        elif "known.csv" in line:
            panel(n).drop(columns="region").to_csv("known.csv", index=False, float_format="%.4f")
        elif "in.nc" in line:
            field(n).to_netcdf("in.nc")
        else:
            for i, picture in enumerate(pictures(n)):
                Path("in", str(i // 5)).mkdir(parents=True, exist_ok=True)
                Image.fromarray(picture).save(f"in/{i // 5}/{i}.png")
            line = line.replace("PICTURES", " ".join(map(str, Path().glob("in/*/*"))))
            Path("in.eckart").write_bytes(eckart.compress(pictures(n)))

    def run() -> None:
        with tempfile.TemporaryDirectory() as out, contextlib.chdir(folder.name):
            arguments = [word.replace("OUT", out) for word in line.split()]
            with (
                contextlib.redirect_stdout(io.StringIO()),
                contextlib.redirect_stderr(io.StringIO()),
            ):
                eckart_command(arguments, standalone_mode=False)

    return run


def fitted(estimator: str, *arguments: Any) -> Callable[[Any], Any]:
    return lambda data: getattr(eckart, estimator)(*arguments).fit(data)


def on(
    make: Callable[[int], Any], function: Callable[..., Any], **options: Any
) -> Callable[[int], Job]:
    return lambda n: partial(function, make(n), **options)


# name: the smaller number of rows, and the job for a number of rows
JOBS: dict[str, tuple[int, Callable[[int], Job]]] = {
    "pca": (200_000, on(table, eckart.pca, k=5)),
    "pca, wide": (300, on(partial(dense, p=12_000), eckart.pca, k=10)),
    "pca, sparse": (5_000, on(lambda n: log_counts(n, 5_000, 100 * n), eckart.pca, k=20)),
    "pca, missing cells": (10_000, on(with_gaps, eckart.pca, k=5, missing="fit")),
    "moments": (200_000, on(table, eckart.moments)),
    "Model.transform": (200_000, lambda n: applied(eckart.pca, "transform", table(n))),
    "Model.fill": (
        20_000,
        lambda n: applied(partial(eckart.pca, k=5, missing="fit"), "fill", with_gaps(n)),
    ),
    "analyze": (100_000, on(table, eckart.analyze)),
    "factor_analysis": (100_000, on(table, eckart.factor_analysis, k=5)),
    "rank": (100_000, on(table, eckart.rank)),
    "monitor": (20_000, on(table, eckart.monitor)),
    "Chart.check": (50_000, lambda n: applied(eckart.monitor, "check", table(n))),
    "eigenfaces": (300, lambda n: partial(eckart.eigenfaces, pictures(n), np.arange(n) // 5, 40)),
    "compress": (20, on(pictures, eckart.compress)),
    "decompress": (20, on(lambda n: eckart.compress(pictures(n)), eckart.decompress)),
    "eof": (1_000, on(field, eckart.eof, k=4)),
    "pod": (100_000, on(table, eckart.pod, k=5, mass=np.arange(1.0, 25))),
    "spectral_pca": (50_000, on(table, eckart.spectral_pca, rate=100)),
    "total_least_squares": (
        100_000,
        lambda n: partial(eckart.total_least_squares, *np.hsplit(table(n), [23])),
    ),
    "sparse_pca": (100_000, on(table, eckart.sparse_pca, k=4)),
    "robust_pca": (10_000, on(table, eckart.robust_pca)),
    "low_rank_plus_sparse": (2_000, on(table, eckart.low_rank_plus_sparse)),
    "kernel_pca, exact": (500, on(table, eckart.kernel_pca, k=5, gamma=1e-3)),
    "kernel_pca, landmarks": (10_000, on(table, eckart.kernel_pca, k=5, gamma=1e-3, landmarks=200)),
    "elastic_map": (10_000, on(table, eckart.elastic_map)),
    "geodesic_pca": (20_000, on(on_sphere, eckart.geodesic_pca, k=3, manifold="sphere")),
    "multilinear_pca": (500, on(tensor, eckart.multilinear_pca, ranks=(4, 4))),
    "tucker": (500, on(tensor, eckart.tucker, ranks=(4, 4, 4))),
    "parafac": (500, on(tensor, eckart.parafac, rank=4)),
    "correspondence": (5_000, on(partial(abundances, p=100), eckart.correspondence, k=5)),
    "multiple_correspondence": (
        20_000,
        on(partial(answers, q=20), eckart.multiple_correspondence, k=5),
    ),
    "principal_coordinates": (400, on(distances, eckart.principal_coordinates, k=3)),
    "factor_analysis, polychoric": (
        20_000,
        on(
            lambda n: abundances(n, 24).clip(2, 8), eckart.factor_analysis, correlation="polychoric"
        ),
    ),
    "reliability": (100_000, on(table, eckart.reliability)),
    "rank, a panel": (20_000, on(panel, eckart.rank, within="year")),
    "pcr": (20_000, lambda n: partial(eckart.pcr, *np.hsplit(table(n), [23]))),
    "simca": (20_000, lambda n: partial(eckart.simca, table(n), np.arange(n) % 4)),
    "pp.pca": (3_000, on(annotated, eckart.pp.pca, steps=formats.STEPS)),
    **{
        f"step {step}": (10_000, on(positive, eckart.pca, k=5, steps=[step]))
        for step in STEPS.split()
    },
    "step regress": (10_000, regressed),
    **{
        f"format {name}": (n, on(lambda n, name=name: files.saved((n, 40), name), eckart.pca, k=5))
        for name, n in {"parquet": 50_000, "xlsx": 2_000, "sav": 10_000, "stata": 10_000}.items()
    },
    **{
        f"format {name}": (
            1_000,
            on(partial(written, file, write, counts), eckart.pca, k=50, steps=formats.STEPS),
        )
        for name, (file, write, _) in formats.CELLS.items()
    },
    **{
        f"format {name}": (
            40_000,
            on(partial(written, file, write, partial(dense, p=384, dtype="f4")), eckart.pca, k=64),
        )
        for name, (file, write, _) in formats.EMBEDDINGS.items()
    },
    **{
        f"format {name}, by variants": (10_000, on(partial(cohort, name), eckart.pca, k=10))
        for name in ("bed", "vcf.gz")
    },
    "PCA": (200_000, on(table, fitted("PCA", 5))),
    "SparsePCA": (10_000, on(table, fitted("SparsePCA", 4))),
    "RobustPCA": (10_000, on(table, fitted("RobustPCA"))),
    "LowRankPlusSparse": (2_000, on(table, fitted("LowRankPlusSparse"))),
    "KernelPCA": (500, on(table, fitted("KernelPCA", 5))),
    "ElasticMap": (10_000, on(table, fitted("ElasticMap"))),
    **{
        f"eckart {line.split()[0]}": (n, partial(command, line))
        for line, n in {
            "fit in.csv": 30_000,
            "transform model.npz in.csv -o OUT/scores.csv": 30_000,
            "explain in.csv": 30_000,
            "report in.csv -o OUT/report.html": 30_000,
            "rank in.csv -o OUT/ranks.csv": 30_000,
            "monitor in.csv in.csv -o OUT/checks.csv": 30_000,
            "regress known.csv --response x0 --exclude year -o OUT/predicted.csv": 30_000,
            "classify known.csv known.csv --classes year -o OUT/classes.csv": 30_000,
            "explore in.csv --scores OUT/scores.csv": 30_000,
            "eof in.nc -k 4 -o OUT/modes.nc": 1_000,
            "faces in in/0/0.png": 100,
            "compress PICTURES -o OUT/packed": 20,
            "decompress in.eckart -o OUT": 20,
        }.items()
    },
}


def measured(job: Job) -> tuple[float, float]:
    """Milliseconds and megabytes, after a run that loads and compiles."""
    job()
    began = time.perf_counter()
    job()
    milliseconds = (time.perf_counter() - began) * 1e3
    tracemalloc.start()
    job()
    megabytes = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    return milliseconds, megabytes


def main() -> None:
    logging.getLogger("eckart").setLevel(logging.ERROR)
    warnings.simplefilter("ignore")
    print("| Job | Rows | ms | ms at 10x | MB | MB at 10x |\n| --- | --: | --: | --: | --: | --: |")
    for name in sys.argv[1:] or JOBS:
        n, job = JOBS[name]
        (time_1, size_1), (time_10, size_10) = measured(job(n)), measured(job(10 * n))
        cells = " | ".join(f"{value:,.1f}" for value in (time_1, time_10, size_1, size_10))
        print(f"| {name} | {n:,} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
