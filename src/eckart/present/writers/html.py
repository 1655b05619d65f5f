"""A page that needs no other file and runs no script. All its text is escaped."""

import io
import re
import threading
import warnings
from itertools import groupby
from typing import Any

import matplotlib
import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

from eckart.files.atomic import PathLike, replacing
from eckart.present.language import Wording
from eckart.present.page import MOST_COLUMNS, MOST_ROWS, Heading, Page, Part, Picture, Shaded
from eckart.present.plots.labels import hover_names
from eckart.present.text import cell_text, printable
from eckart.results.grid import Grid

# Inches around a picture's axes, for its labels and legend.
MARGIN = 3.0
INK = "#1f2933"

DRAWING = {
    # Text stays text, so the page is small, can be searched, and takes its fonts from the browser.
    "svg.fonttype": "none",
    "svg.hashsalt": "eckart",
    "font.size": 10.5,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": "#9aa5b1",
    "xtick.color": "#9aa5b1",
    "ytick.color": "#9aa5b1",
    "xtick.labelcolor": "#3e4c59",
    "ytick.labelcolor": "#3e4c59",
    "xtick.labelsize": 9,
    "ytick.labelsize": 9,
    "axes.labelsize": 10,
}
# Two threads that borrowed matplotlib's global settings at once could leave them changed.
_SETTINGS_LOCK = threading.Lock()


def write(page: Page, path: PathLike) -> None:
    with replacing(path) as temporary:
        temporary.write_text(as_html(page), encoding="utf-8")


def as_html(page: Page) -> str:
    environment = Environment(
        loader=PackageLoader("eckart.present"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    say = Wording(page.lang)
    return environment.get_template("page.html").render(
        page=page,
        say=say,
        runs=lambda parts: groupby(filter(None, parts), _kind),
        table=lambda part: _table(part, say),
        svg=inline_svg,
        printable=printable,
    )


def inline_svg(picture: Picture) -> tuple[Markup, float]:
    """A picture as an <svg> element, whatever matplotlib's settings, and its width in points."""
    settings: Any = {**matplotlib.rcParamsDefault, **DRAWING}
    del settings["backend"]
    size, text, boxes = np.array(picture.size) + 2 * MARGIN, io.StringIO(), []
    names: list[tuple[float, float, Any]] = []
    with _SETTINGS_LOCK, matplotlib.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        figure = Figure(tuple(size), dpi=144, frameon=False)
        canvas = FigureCanvasSVG(figure)
        picture.draw(figure.add_axes((*(MARGIN / size), *(picture.size / size))))
        # Cropping wide margins to the labels needs one drawing, where a layout needs three.
        canvas.mpl_connect("draw_event", lambda event: boxes.append(_extent(figure, event)))
        canvas.mpl_connect("draw_event", lambda event: names.extend(hover_names(figure)))
        canvas.print_svg(text, metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    left, bottom, width, height = boxes[0]
    view = f"{left:.1f} {72 * size[1] - bottom - height:.1f} {width:.1f} {height:.1f}"
    drawing = text.getvalue().partition("<svg ")[2].partition(">")[2].rpartition("</svg>")[0]
    drawing = re.sub(r'(?<=<g) id="[^"]*"|(?<=\n) +', "", drawing)
    opening = Markup('<svg role="img" aria-label="{}" viewBox="{}">')
    spot = Markup('<circle cx="{:.1f}" cy="{:.1f}" r="4"><title>{}</title></circle>')
    spots = Markup().join(spot.format(x, 72 * size[1] - y, printable(name)) for x, y, name in names)
    closing = Markup('<g class="names">{}</g></svg>').format(spots)
    return opening.format(printable(picture.caption), view) + Markup(drawing) + closing, width


def _kind(part: Part) -> str:
    """Pictures and tables flow together in rows; each other kind of part has its own form."""
    return "flow" if isinstance(part, Picture | Grid | Shaded) else type(part).__name__


def _extent(figure: Figure, event: Any) -> Any:
    """The left, bottom, width and height in points of all that was drawn."""
    return 72 * np.array(figure.get_tightbbox(event.renderer).padded(0.06).bounds)


def _table(part: Grid | Shaded, say: Wording) -> dict[str, Any]:
    grid, strengths = part if isinstance(part, Shaded) else (part, None)
    n_rows, n_columns = min(len(grid.cells), MOST_ROWS), min(len(grid.columns), MOST_COLUMNS)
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
