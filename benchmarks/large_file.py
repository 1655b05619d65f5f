"""Fit and transform a file of several gigabytes by command, and show the memory and time.

The file is measured at a quarter of its length and at all of it, and is then deleted.
It needs a system with os.wait4, which reports a process's peak memory.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

# A child's peak memory counts what its parent held, so NumPy and polars stay in a child too.
WRITE_BLOCK = """
import json, sys, polars
from benchmarks.data import dense, exact_eigenvalues
rows = dense({rows}, {columns}).round(6)
names = polars.Series("name", [f"row {{i}}" for i in range({rows})])
polars.DataFrame(rows).insert_column(0, names).write_csv(sys.argv[1])
print(json.dumps(exact_eigenvalues(rows, {k}).tolist()))
"""
BLOCK_ROWS, COLUMNS, K = 20_000, 64, 10
MOST_MEMORY = 500e6


class Run(NamedTuple):
    printed: str
    seconds: float
    cpu_seconds: float
    peak_bytes: int


def python(*arguments: object) -> Run:
    began = time.perf_counter()
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as process:
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(command)} failed")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Run(printed, time.perf_counter() - began, usage.ru_utime + usage.ru_stime, peak)


def measure(folder: Path, size: float) -> bool:
    """Print a line for each run, and tell whether all stayed within the memory."""
    data, model, scores = folder / "data.csv", folder / "model.npz", folder / "scores.csv"
    program = WRITE_BLOCK.format(rows=BLOCK_ROWS, columns=COLUMNS, k=K)
    block_eigenvalues = json.loads(python("-c", program, data).printed)
    block, n_rows, peak = data.read_bytes().partition(b"\n")[2], BLOCK_ROWS, 0
    print("job            GB        rows  peak MB  seconds  CPU seconds  CPU s/GB")
    for length in (size / 4, size):
        with data.open("ab") as file:
            while file.tell() < length:
                file.write(block)
                n_rows += BLOCK_ROWS
        gigabytes = data.stat().st_size / 1e9
        runs = {
            "fit": python("-m", "eckart", "fit", data, "-k", K, "--model", model, "--json"),
            "transform": python("-m", "eckart", "transform", model, data, "-o", scores),
        }
        for job, run in runs.items():
            peak = max(peak, run.peak_bytes)
            print(
                f"{job:<10}{gigabytes:>7.2f}{n_rows:>12,}{run.peak_bytes / 1e6:>9.0f}"
                f"{run.seconds:>9.1f}{run.cpu_seconds:>13.1f}{run.cpu_seconds / gigabytes:>10.2f}"
            )
        # Repeating a block leaves its variances, but for the divisor.
        factor = (1 - 1 / BLOCK_ROWS) / (1 - 1 / n_rows)
        found = zip(json.loads(runs["fit"].printed)["eigenvalues"], block_eigenvalues, strict=True)
        error = max(abs(ours / (exact * factor) - 1) for ours, exact in found)
        with scores.open("rb") as file:
            written = sum(1 for _ in file) - 1
        print(f"error of the eigenvalues {error:.1e}; {written:,} rows of scores", flush=True)
    return peak < MOST_MEMORY


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.large_file", description=__doc__)
    parser.add_argument("--gigabytes", type=float, default=5.0, help="the file's full size")
    parser.add_argument("--folder", type=Path, help="where to write it; it needs 1.4 times that")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
        if not measure(Path(folder), arguments.gigabytes * 1e9):
            sys.exit(f"a run took over {MOST_MEMORY / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
