"""Genotypes, as whole processes, beside PLINK 2 and halkoSVD.

`plink2` must be on the path, and linked to an optimised BLAS. Debian's takes the system's, which
is many times slower unless a package such as libopenblas0 is installed.
"""

import os
import shutil
import subprocess
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import numpy as np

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
        for part in slices(0, p, 2**21 // n + 1):
            base = random.uniform(0.05, 0.5, (part.stop - part.start, 1))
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


def exact_eigenvalues(path: Path, n: int) -> Array:
    """On PLINK's scale, from the whole relationship matrix."""
    from scipy.linalg import eigvalsh

    packed = np.fromfile(path, np.uint8, offset=3).reshape(-1, n // 4)
    copies = np.array([2, np.nan, 1, 0])[np.arange(256)[:, None] >> np.arange(0, 8, 2) & 3]
    relationships, used = np.zeros((n, n)), 0
    for part in slices(0, len(packed), 4096):
        calls = copies[packed[part]].reshape(-1, n)
        calls = calls[np.nanstd(calls, axis=1) > 0]
        mean = np.nanmean(calls, axis=1, keepdims=True)
        rows = np.nan_to_num((calls - mean) / np.sqrt(mean * (1 - mean / 2)))
        relationships, used = relationships + rows.T @ rows, used + len(rows)
    return eigvalsh(relationships / used, subset_by_index=(n - K, n - 1))[::-1]


@cache
def cohort(shape: tuple[int, int], populations: int) -> tuple[Path, Array]:
    path = Path(scratch().name, f"{shape[0]}-{populations}.bed")
    simulate(path, *shape, populations)
    return path, exact_eigenvalues(path, shape[0])


def run(*command: object) -> None:
    subprocess.run(list(map(str, command)), check=True, capture_output=True)


def contest(shape: tuple[int, int], populations: int, format: str) -> Contest:
    for program in "plink2", "halkoSVD":
        if not shutil.which(program):
            raise ModuleNotFoundError(f"{program} is not on the path", name=program)
    path, exact = cohort(shape, populations)
    stem, out = path.with_suffix(""), path.with_name("out")
    plink = partial(run, "plink2", "--bfile", stem)
    if format == "vcf.gz":
        plink("--export", "vcf", "bgz", "id-paste=iid", "--out", stem)
        path = path.with_suffix(".vcf.gz")
        plink = partial(run, "plink2", "--vcf", path)

    def side(name: str, job: Callable[[], object], written: str = "eigenval") -> Side:
        return Side(name, job, lambda _: eigenvalue_error(np.loadtxt(f"{out}.{written}"), exact))

    peers = [
        side(f"plink2 --pca {mode}", partial(plink, "--pca", K, mode, "--out", out))
        for mode in ("approx", "meanimpute")
    ]
    halko = partial(run, "halkoSVD", "-b", stem, "-e", K, "-t", os.cpu_count(), "-o", out)
    for power in (11, 3, 2) if format == "bed" else ():
        job = partial(halko, "--power", power)
        peers.append(side(f"halkoSVD --power {power}", job, "eigenvals"))
    ours = partial(python, "-m", "eckart", "fit", str(path), "-o", f"{out}.eigenvec")
    return Contest([side("command", ours)], peers)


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
