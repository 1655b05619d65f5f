"""Put measured rows in the manual: `python -m benchmarks.publish ROWS.json...`.

It writes the first table and the picture of docs/benchmarks.md, and all of docs/timings.md.
"""

import importlib
import json
import re
import sys
from itertools import groupby
from pathlib import Path
from statistics import geometric_mean

from matplotlib.figure import Figure

from benchmarks.tables import Row, shown, table

DOCS = Path(__file__).parents[1] / "docs"
LEADING = {
    "arrays/tall": "A tall table: 1,000,000 × 100",
    "arrays/embeddings": "Embeddings: 200,000 × 768 float32",
    "arrays/square": "Large both ways: 8,000 × 5,000",
    "arrays/wide": "A wide table: 1,500 × 30,000 float32",
    "arrays/share": "90% of the variance of 8,000 × 2,000",
    "arrays/cells": "Sparse: 80,000 × 3,000",
    "arrays/transform": "Scoring 1,000,000 rows",
    "scale/missing": "5,000 × 144, with 30% missing",
    "scale/batches": "700,000 × 64 in batches",
    "files/small-file": "A small CSV file, whole process",
    "files/large-csv": "A CSV file of 700,000 × 64, whole process",
    "steps/counts": "50,000 cells from raw counts",
    "genotypes/genotypes-bed": "Genotypes: 5,000 × 100,000, whole process",
    "steps/spectra": "20,000 spectra, with SNV and smoothing",
    "calibration/tall": "Cross-validated regression: 20,000 × 300",
    "interpretation/analyze-medium": "A full analysis of 20,000 × 40",
    "interpretation/factors-medium": "Factor analysis of 5,000 × 120",
    "ordination/mca-large": "MCA of 50,000 × 20 answers",
    "applications/eof": "EOFs of 1,000 maps of 180 × 360",
    "variants/robust": "Robust PCA",
    "variants/kernel": "Kernel PCA",
}
INTRODUCTION = """# All timings

[The benchmarks](benchmarks.md) give the method and the main workloads, and these are the rest.
Each row is the slowest of eckart's interfaces, and each table has its worst row first. The error is
that of the eigenvalues for PCA, and each other method's own measure of quality.
`python -m benchmarks.publish` writes this page.
"""


def slowest(paths: list[str]) -> dict[str, Row]:
    """One row for each workload. A later file's workloads replace an earlier one's."""
    found: dict[str, Row] = {}
    for path in paths:
        rows = json.loads(Path(path).read_text("utf-8"))
        found |= {row["workload"]: row for row in sorted(rows, key=lambda row: row["seconds"])}
    return found


def leading_table(rows: dict[str, Row]) -> str:
    lines = [
        "| Job | eckart | Fastest right peer | Its time | Lead |",
        "| --- | --: | --- | --: | --: |",
    ]
    for name, job in LEADING.items():
        row = rows[name]
        times = f"{shown(row['seconds'])} | {row['peer']} | {shown(row['peer_seconds'])}"
        lines.append(f"| {job} | {times} | {row['ratio']:.1f}x |")
    return "\n".join(lines) + "\n"


def timings_page(rows: dict[str, Row]) -> str:
    sections = [INTRODUCTION]
    for suite, names in groupby(sorted(rows.keys() - LEADING), lambda name: name.split("/")[0]):
        members = [{**rows[name], "workload": name.partition("/")[2]} for name in names]
        about = importlib.import_module(f"benchmarks.suites.{suite}").__doc__.strip()
        mean = geometric_mean(row["ratio"] for row in members)
        sections.append(
            f"## {suite}\n\n{about}\n\nThe geometric mean of these leads is {mean:.2f}.\n\n"
            f"{table(members)}\n"
        )
    return "\n".join(sections)


def draw(rows: dict[str, Row], path: Path) -> None:
    leads, jobs = zip(*sorted((rows[n]["ratio"], job) for n, job in LEADING.items()), strict=True)
    figure = Figure(figsize=(8, 5.6), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh(jobs, [lead - 1 for lead in leads], left=1, color="#0072b2")
    axes.bar_label(bars, [f"{lead:.1f}x" for lead in leads], padding=3)
    axes.set_xscale("log")
    axes.set_xticks([1, 2, 5, 10, 20, 50], ["1", "2", "5", "10", "20", "50"])
    axes.set_xlabel("Times as fast as the fastest peer that is right")
    axes.margins(x=0.1, y=0.01)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=100)


def main() -> None:
    rows, page = slowest(sys.argv[1:]), DOCS / "benchmarks.md"
    text = re.sub(r"(?m)(^\|.*\n)+", leading_table(rows), page.read_text("utf-8"), count=1)
    page.write_text(text, "utf-8")
    (DOCS / "timings.md").write_text(timings_page(rows), "utf-8")
    draw(rows, DOCS / "images" / "leads.png")


if __name__ == "__main__":
    main()
