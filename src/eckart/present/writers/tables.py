"""A table as a page shows it: cut to size, with its numbers as text."""

from itertools import groupby
from typing import Any

from eckart.present.language import Wording
from eckart.present.page import MOST_COLUMNS, MOST_ROWS, Heading, Shaded
from eckart.present.text import cell_text, printable
from eckart.results.grid import Grid


def shown_table(part: Grid | Shaded, say: Wording, most_rows: int = MOST_ROWS) -> dict[str, Any]:
    """Each row is a label and cells. A cell is its text, whether that is words, and a tint."""
    grid, strengths = part if isinstance(part, Shaded) else (part, None)
    n_rows, n_columns = min(len(grid.cells), most_rows), min(len(grid.columns), MOST_COLUMNS)
    formats = [grid.formats] * n_columns if isinstance(grid.formats, str) else grid.formats

    def cell(i: int, j: int) -> tuple[str, bool, str]:
        value = grid.cells[i][j]
        if isinstance(value, str):
            return printable(value), True, ""
        return (
            cell_text(value, "d" if type(value) is int and "f" in formats[j] else formats[j]),
            False,
            "" if strengths is None else _tint(strengths[i][j]),
        )

    rows = [(grid.rows[i], [cell(i, j) for j in range(n_columns)]) for i in range(n_rows)]
    cuts = (
        ("The first {shown:,} of {count:,} rows are shown.", n_rows, len(grid.rows)),
        ("The first {shown:,} of {count:,} columns are shown.", n_columns, len(grid.columns)),
    )
    remarks = (
        say(phrase, shown=shown, count=count) for phrase, shown, count in cuts if shown < count
    )
    worded = [all(cells[j][1] for _, cells in rows) for j in range(n_columns)]
    headings = [h if isinstance(h, Heading) else Heading("", h) for h in grid.columns[:n_columns]]
    spans = [(group, len(list(run))) for group, run in groupby(h.group for h in headings)]
    return {
        "title": grid.title,
        "spans": spans if any(group for group, _ in spans) else [],
        "corner": grid.corner,
        "headings": list(zip((heading.name for heading in headings), worded, strict=True)),
        "upright": n_columns > 9 and sum(len(str(h.name)) for h in headings) > 8 * n_columns,
        "rows": rows,
        "remark": say.paragraph(remarks),
    }


def _tint(strength: float) -> str:
    """A background that grows with the square of the strength, so that weak cells stay quiet."""
    if not abs(strength) >= 0.2:
        return ""
    return f"{'#0072b2' if strength > 0 else '#d55e00'}{round(130 * min(strength**2, 1)):02x}"
