"""Draw the main workloads' leads: `python -m benchmarks.chart ROWS.json docs/images/leads.png`."""

import json
import sys
from pathlib import Path

from matplotlib.figure import Figure


def main() -> None:
    rows = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))
    rows = [row for row in rows if row["workload"].startswith("arrays/")]
    rows = sorted((row for row in rows if row["interface"] == "function"), key=lambda r: r["ratio"])
    figure = Figure(figsize=(9, 4.6), layout="constrained")
    axes = figure.subplots()
    names = [f"{row['workload'].partition('/')[2]}: {row['size']}" for row in rows]
    bars = axes.barh(names, [row["ratio"] for row in rows], color="#0072b2")
    axes.bar_label(bars, [f"{row['ratio']:.1f}x" for row in rows], padding=3)
    axes.axvline(1, color="#d55e00", linewidth=1)
    axes.set_xlabel("Speed, in multiples of the fastest peer that is right (the line)")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(sys.argv[2], dpi=110)


if __name__ == "__main__":
    main()
