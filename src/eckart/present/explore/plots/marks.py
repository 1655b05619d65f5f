"""The colours and markers of rows, which the scores and the outlier map share, and their legend."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex

from eckart.arrays import Array
from eckart.present.explore.shown import Shown
from eckart.present.plots.style import BLUE, GREY, PALETTE, colour_of
from eckart.present.views.groups import Grouping

# Each marker, and the character that stands for it in a legend.
MARKERS = {
    "circle": "●",
    "square": "■",
    "triangle": "▲",
    "diamond": "◆",
    "inverted_triangle": "▼",
    "plus": "✚",
    "star": "★",
    "hex": "⬢",
}
# Viridis, less the ends that would vanish on a dark or a light page.
SCALE = [to_hex(colour) for colour in colormaps["viridis"](np.linspace(0.15, 0.95, 32))]


class Key(NamedTuple):
    """One entry of a legend."""

    name: str
    colour: str
    symbol: str


def row_marks(shown: Shown) -> dict[str, Any]:
    """The fields of a `Scene` whose points are the rows."""
    data, look = shown.fitted.data, shown.look
    colours, shapes = data.colours(look.colour, shown.lang), data.shapes(look.shape, shown.lang)
    marks: dict[str, Any] = {"colours": [BLUE], "markers": list(MARKERS)}
    if isinstance(colours, Grouping):
        marks |= {"colours": _group_colours(colours), "colour_codes": colours.codes}
        # Colours repeat after eight groups, where the marker tells them apart.
        marks["marker_codes"] = colours.codes // len(PALETTE)
    elif colours is not None:
        low, high = scale_ends(colours)
        steps = np.clip((colours - low) / (high - low or 1), 0, 1) * (len(SCALE) - 1)
        codes = np.nan_to_num(steps.round(), nan=len(SCALE)).astype(int)
        marks |= {"colours": [*SCALE, GREY], "colour_codes": codes}
    if shapes is not None:
        marks["marker_codes"] = shapes.codes
    return marks | {
        "subject": "rows",
        "hollow": shown.fitted.is_left_out,
        "selected": shown.rows,
        "names": lambda rows: data.labels[rows].texts,
        "size": float(np.interp(np.log10(data.n_rows), [1.5, 2.5, 4], [9, 7, 3.5])),
    }


def scale_ends(values: Array) -> tuple[float, float]:
    finite = values[np.isfinite(values)]
    return float(finite.min()), float(finite.max())


def colour_keys(groups: Grouping) -> list[Key]:
    symbols = list(MARKERS.values())
    pairs = enumerate(zip(groups.names, _group_colours(groups), strict=True))
    return [Key(name, colour, symbols[code // len(PALETTE)]) for code, (name, colour) in pairs]


def shape_keys(groups: Grouping) -> list[Key]:
    pairs = zip(groups.names, MARKERS.values(), strict=False)
    return [Key(name, GREY, symbol) for name, symbol in pairs]


def _group_colours(groups: Grouping) -> list[str]:
    return [colour_of(i) if i < groups.distinct else GREY for i in range(len(groups.names))]
