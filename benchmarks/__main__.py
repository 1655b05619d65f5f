"""Time eckart beside its peers: every side's time and error, then the ratios, worst first."""

import argparse
import importlib
import json
import os
import pkgutil
import sys
from collections.abc import Iterator
from fnmatch import fnmatch
from itertools import groupby
from pathlib import Path
from statistics import geometric_mean

# Some machines pin an old kernel here, which slows every side's BLAS. NumPy reads it on import.
for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(variable, None)
if "--avx2" in sys.argv:
    os.environ.update(
        NUMBA_CPU_NAME="haswell",
        NUMBA_CPU_FEATURES="+avx,+avx2,+fma",
        OPENBLAS_CORETYPE="Haswell",
        MKL_ENABLE_INSTRUCTIONS="AVX2",
        ATEN_CPU_CAPABILITY="avx2",
    )
# In a checkout that was never built, time the kernels all the same.
os.environ.setdefault("ECKART_KERNELS", "wait")

from benchmarks import suites  # noqa: E402
from benchmarks.hardware import Hardware  # noqa: E402
from benchmarks.harness import Workload, race  # noqa: E402
from benchmarks.tables import Row, shown, shown_error, table  # noqa: E402
from eckart.numerics.kernels import FAMILIES  # noqa: E402
from eckart.numerics.kernels.runtime import has_kernels  # noqa: E402


def workloads(patterns: list[str]) -> Iterator[tuple[str, Workload]]:
    for module in pkgutil.iter_modules(suites.__path__):
        mine = [
            p.partition("/")[2] or "*" for p in patterns if fnmatch(module.name, p.split("/")[0])
        ]
        if mine:
            for workload in importlib.import_module(f"{suites.__name__}.{module.name}").WORKLOADS:
                if any(fnmatch(workload.name, pattern) for pattern in mine):
                    yield f"{module.name}/{workload.name}", workload


def measure(name: str, workload: Workload, hardware: Hardware, patience: float) -> list[Row]:
    """One row for each of our interfaces."""
    contest = workload.build()
    timings = race([*contest.ours, *contest.peers], patience * contest.patience)
    ours, peers = timings[: len(contest.ours)], timings[len(contest.ours) :]
    limit = hardware.limit(contest.operations, contest.bytes_read)
    print(
        f"\n{name}: {workload.size}"
        + (f"; the hardware's limit is {shown(limit)}" if limit else "")
    )
    for timing in timings:
        verdict = "  wrong" if timing.is_wrong(contest.right) else ""
        error = shown_error(timing.error)
        print(f"  {timing.name:<44}{shown(timing.seconds):>10}  error {error}{verdict}", flush=True)
    right = [peer for peer in peers if not peer.is_wrong(contest.right)]
    best = min(right or peers, key=lambda peer: peer.seconds)
    return [
        {
            "workload": name,
            "size": workload.size,
            "interface": side.name,
            "seconds": side.seconds,
            "error": side.error,
            "peer": best.name + ("" if right else " (wrong)"),
            "peer_seconds": best.seconds,
            "peer_error": best.error,
            "ratio": best.seconds / side.seconds,
            "target": workload.target,
            "limit": limit,
            "met": not side.is_wrong(contest.right)
            and best.seconds >= workload.target * side.seconds,
        }
        for side in ours
    ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "patterns", nargs="*", default=["*"], help="SUITE or SUITE/WORKLOAD, with *"
    )
    parser.add_argument(
        "--patience", type=float, default=0.4, help="seconds to repeat each side for"
    )
    parser.add_argument("--json", type=Path, help="also write the rows to this file")
    parser.add_argument("--avx2", action="store_true", help="hold every side to AVX2")
    arguments = parser.parse_args()
    for family in FAMILIES:
        has_kernels(family, 0)
    hardware = Hardware.measure()
    print(hardware)
    rows = []
    for name, workload in workloads(arguments.patterns):
        try:
            rows += measure(name, workload, hardware, arguments.patience)
        except ModuleNotFoundError as error:
            print(f"\n{name}: not run, since {error.name} is not installed")
        if arguments.json:
            arguments.json.write_text(json.dumps(rows, indent=1), encoding="utf-8")
    print(f"\n{table(rows)}\n")
    for suite, members in groupby(rows, lambda row: row["workload"].partition("/")[0]):
        print(f"{suite}: geometric mean {geometric_mean(row['ratio'] for row in members):.2f}x")


if __name__ == "__main__":
    main()
