"""Genotypes, as whole processes, beside PLINK 2 and halkoSVD.

`plink2` must be on the path. PCAone, the program of halkoSVD, is raced as the NumPy
version of its algorithm in `benchmarks/halko.py`.
"""

import shutil
import subprocess
from functools import cache, partial
from pathlib import Path

import numpy as np

from benchmarks import halko
from benchmarks.data import eigenvalue_error
from benchmarks.harness import Contest, Side, Workload, python
from benchmarks.suites.files import scratch
from eckart.arrays import Array, slices

K, MISSING = 10, 0.01
LARGE, SMALL = (5_000, 100_000), (1_000, 14_000)


def simulate(path: Path, n: int, p: int, populations: int) -> None:
    """Populations that have drifted by an Fst from 0.005 to 0.05, with 1% of the calls missing."""
    random, home = np.random.default_rng(0), np.arange(n) % populations
    spread = 1 / np.geomspace(0.005, 0.05, populations) - 1
    with path.open("wb") as file:
        file.write(b"l\x1b\x01")
        for run in slices(0, p, 2**21 // n + 1):
            base = random.uniform(0.05, 0.5, (run.stop - run.start, 1))
            chances = (random.beta(base * spread, (1 - base) * spread) * 2**16).astype("u2")[
                :, home
            ]
            first, second, gap = random.integers(0, 2**16, (3, *chances.shape), "u2")
            copies = (first < chances).astype("u1") + (second < chances)
            codes = np.where(gap < MISSING * 2**16, 1, np.array([3, 2, 0], "u1")[copies])
            file.write(
                (codes.reshape(len(codes), -1, 4) @ np.array([1, 4, 16, 64], "u1")).tobytes()
            )
    variants = (f"{1 + 22 * j // p}\trs{j}\t0\t{100 * j + 1}\tA\tG\n" for j in range(p))
    path.with_suffix(".bim").write_text("".join(variants))
    path.with_suffix(".fam").write_text("".join(f"S{i} S{i} 0 0 0 -9\n" for i in range(n)))


def exact_eigenvalues(path: Path) -> Array:
    """On PLINK's scale, from the whole relationship matrix."""
    from scipy.linalg import eigvalsh

    packed, n = halko.read(path)
    runs = (halko.standardised(packed[run], n) for run in slices(0, len(packed), 4096))
    relationships = sum((rows.T @ rows).astype(float) for rows in runs) / len(packed)
    return eigvalsh(relationships, subset_by_index=(n - K, n - 1))[::-1]


@cache
def cohort(shape: tuple[int, int], populations: int) -> tuple[Path, Array]:
    path = Path(scratch().name, f"{shape[0]}-{populations}.bed")
    simulate(path, *shape, populations)
    return path, exact_eigenvalues(path)


def plink(*arguments: object) -> None:
    subprocess.run(["plink2", *map(str, arguments)], check=True, capture_output=True)


def contest(shape: tuple[int, int], populations: int, format: str) -> Contest:
    if not shutil.which("plink2"):
        raise ModuleNotFoundError("plink2 is not on the path", name="plink2")
    path, exact = cohort(shape, populations)
    out, given = path.with_name("out"), ["--bfile", path.with_suffix("")]
    if format == "vcf.gz":
        plink(*given, "--export", "vcf", "bgz", "id-paste=iid", "--out", path.with_suffix(""))
        path = path.with_suffix(".vcf.gz")
        given = ["--vcf", path]

    def error(_: object) -> float:
        return eigenvalue_error(np.loadtxt(f"{out}.eigenval"), exact)

    def program(name: str, *arguments: object) -> Side:
        return Side(name, partial(python, *map(str, arguments)), error)

    peers = [
        Side(f"plink2 --pca {mode}", partial(plink, *given, "--pca", K, mode, "--out", out), error)
        for mode in ("approx", "meanimpute")
    ]
    if format == "bed":
        peers.append(program("halkoSVD in NumPy", halko.__file__, path, K, out))
    return Contest(
        [program("command", "-m", "eckart", "fit", path, "-o", f"{out}.eigenvec")], peers
    )


def workload(
    name: str, target: float, shape: tuple[int, int], populations: int, format: str
) -> Workload:
    size = f"{shape[0]:,} x {shape[1]:,} {format}, {populations} populations, whole process"
    return Workload(name, size, target, partial(contest, shape, populations, format))


WORKLOADS = [
    workload("genotypes-bed", 8, LARGE, 12, "bed"),
    # Six of the ten components are then noise, whose eigenvalues lie close together.
    workload("genotypes-noise", 8, LARGE, 5, "bed"),
    workload("genotypes-vcf", 2, LARGE, 12, "vcf.gz"),
    workload("genotypes-small", 2, SMALL, 12, "bed"),
]
