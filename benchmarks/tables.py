"""Measured rows as text."""

from typing import Any

Row = dict[str, Any]


def shown(seconds: float) -> str:
    if seconds < 0.9995e-3:
        return f"{seconds * 1e6:.3g} us"
    return f"{seconds * 1e3:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def shown_error(error: float | None) -> str:
    return "not checked" if error is None else f"{error:.0e}"


def table(rows: list[Row]) -> str:
    lines = [
        "| Workload | Input | Through | eckart | Error | Fastest right peer | Its time | Lead | "
        "Aim |",
        "| --- | --- | --- | --: | --: | --- | --: | --: | --: |",
    ]
    for row in sorted(rows, key=lambda row: row["ratio"]):
        cells = [
            row["workload"],
            row["size"],
            row["interface"],
            shown(row["seconds"]),
            shown_error(row["error"]),
            row["peer"],
            shown(row["peer_seconds"]),
            f"{row['ratio']:.2f}",
            f"{row['target']:.3g}" + ("" if row["met"] else ", missed"),
        ]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)
