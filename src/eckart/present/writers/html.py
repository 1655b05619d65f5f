"""A page that needs no other file and runs no script. All its text is escaped."""

import io
import re
from itertools import groupby
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

from eckart.files.atomic import PathLike, replacing
from eckart.present.language import Wording
from eckart.present.page import Page, Part, Picture, Shaded
from eckart.present.plots.labels import hover_names
from eckart.present.text import printable
from eckart.present.writers.figures import drawn
from eckart.present.writers.tables import shown_table
from eckart.results.grid import Grid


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
        table=lambda part: shown_table(part, say),
        svg=inline_svg,
        printable=printable,
    )


def inline_svg(picture: Picture) -> tuple[Markup, float]:
    """A picture as an <svg> element, and its width in points."""
    text, boxes = io.StringIO(), []
    names: list[tuple[float, float, Any]] = []
    with drawn(picture) as figure:
        canvas, size = FigureCanvasSVG(figure), figure.get_size_inches()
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
