"""Summaries as aligned text and as HTML. Users' labels stay text in both."""

from collections.abc import Sequence
from html import escape
from typing import Any

from eckart.results.grid import Grid

MOST_ROWS = 40
MOST_COLUMNS = 8
LONGEST_LABEL = 40


def printable(value: Any) -> str:
    """Text in which control characters are spelled out, so that a terminal cannot obey them."""
    text = str(value)
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else " " if c.isspace() else ascii(c)[1:-1] for c in text)


def as_text(title: str, grids: Sequence[Grid], notes: Sequence[str]) -> str:
    blocks = [printable(title), *map(grid_text, grids)]
    return "\n\n".join(filter(None, [*blocks, "\n".join(map(printable, notes))]))


def grid_text(grid: Grid, most_rows: int = MOST_ROWS, most_columns: int = MOST_COLUMNS) -> str:
    lines, remark = _shown(grid, most_rows, most_columns)
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]

    def aligned(line: list[str]) -> str:
        pads = [" " * (width - _width(cell)) for cell, width in zip(line, widths, strict=True)]
        numbers = (pad + cell for cell, pad in zip(line[1:], pads[1:], strict=True))
        return "  ".join([line[0] + pads[0], *numbers]).rstrip()

    return "\n".join(filter(None, [printable(grid.title), *map(aligned, lines), remark]))


def as_html(title: str, grids: Sequence[Grid], notes: Sequence[str]) -> str:
    parts = [f"<p><strong>{escape(title)}</strong></p>", *map(_grid_html, grids)]
    parts += [f"<p>{escape(note)}</p>" for note in notes]
    # These classes keep a notebook from reading dollar signs in labels as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _grid_html(grid: Grid) -> str:
    (headings, *lines), remark = _shown(grid, MOST_ROWS, MOST_COLUMNS)

    def cells(tag: str, texts: list[str]) -> str:
        return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)

    body = "".join(f"<tr>{cells('th', line[:1])}{cells('td', line[1:])}</tr>" for line in lines)
    return (
        f"<table><caption>{escape(f'{grid.title} {remark}'.strip())}</caption>"
        f"<thead><tr>{cells('th', headings)}</tr></thead><tbody>{body}</tbody></table>"
    )


def _shown(grid: Grid, most_rows: int, most_columns: int) -> tuple[list[list[str]], str]:
    """The lines of cells as text, headings first, and a remark on what was cut."""
    n_rows, n_columns = min(len(grid.rows), most_rows), min(len(grid.columns), most_columns)
    formats = [grid.formats] * n_columns if isinstance(grid.formats, str) else grid.formats
    lines = [[_label(name) for name in (grid.corner, *grid.columns[:n_columns])]]
    for i in range(n_rows):
        cells = (cell_text(grid.cells[i][j], formats[j]) for j in range(n_columns))
        lines.append([_label(grid.rows[i]), *cells])
    cut = [
        f"{shown} of {len(names):,} {what}"
        for shown, names, what in (
            (n_rows, grid.rows, "rows"),
            (n_columns, grid.columns, "columns"),
        )
        if shown < len(names)
    ]
    return lines, f"(the first {' and '.join(cut)})" if cut else ""


def cell_text(value: Any, specification: str) -> str:
    if value is None or isinstance(value, str):
        return _label(value or "")
    if value != value:
        return "-"
    text = format(value, specification)
    return text[1:] if text[0] == "-" and not text.strip("-0.%") else text


def _label(value: Any) -> str:
    text = printable(value)
    return text if len(text) <= LONGEST_LABEL else f"{text[: LONGEST_LABEL - 3]}..."


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)
