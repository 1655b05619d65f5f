"""The look that all plots share, and the safe way to put users' text on them.

Points are drawn by `points.scatter`, and named without overlap by `labels.label_points`.
"""

from collections.abc import Sequence
from functools import cache
from math import ceil
from typing import Any, Literal

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.font_manager import fontManager
from matplotlib.legend import Legend

from eckart.present.language import shortened
from eckart.present.text import printable

# Okabe and Ito's colours, which colour-blind readers can tell apart, with a darker yellow.
PALETTE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#a39a00", "#333333")
BLUE, GREEN, SKY, RED = PALETTE[0], PALETTE[2], PALETTE[4], PALETTE[5]
GREY, PALE = "#7b8591", "#ccd2d9"
MARKERS = "os^Dv"
DIVERGING = LinearSegmentedColormap.from_list("eckart", [RED, "#ffffff", BLUE])
LONGEST_LABEL = 32

CJK_FAMILIES = (
    "Noto Sans CJK SC",
    "Noto Sans SC",
    "Source Han Sans SC",
    "Microsoft YaHei",
    "PingFang SC",
    "Hiragino Sans GB",
    "SimHei",
    "WenQuanYi Zen Hei",
    "WenQuanYi Micro Hei",
    "Noto Sans CJK JP",
    "Arial Unicode MS",
    "Malgun Gothic",
)


def axes_for(ax: Axes | None, size: tuple[float, float] = (6.4, 4.8)) -> Axes:
    """The user's axes, or new ones in a pyplot figure of this many inches."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=size, layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def colour_of(index: int) -> str:
    return PALETTE[index % len(PALETTE)]


def shown(label: Any, longest: int = LONGEST_LABEL) -> str:
    """A label on one line, and no longer than a plot has room for."""
    return shortened(printable(label), longest)


def literal(*texts: str) -> dict[str, Any]:
    """Keywords that make matplotlib draw these texts as typed: `ax.text(x, y, t, **literal(t))`."""
    properties: dict[str, Any] = {"parse_math": False, "usetex": False}
    if any(character > "\u2e7f" for text in texts for character in text):
        properties["fontfamily"] = [*matplotlib.rcParams["font.family"], *_cjk_families()]
    return properties


def set_titles(ax: Axes, *, x: Any = None, y: Any = None, title: Any = None) -> None:
    """Name the axes and the plot, as typed."""
    for setter, value in ((ax.set_xlabel, x), (ax.set_ylabel, y), (ax.set_title, title)):
        if value is not None:
            text = shown(value, 80)
            setter(text, **literal(text))


def set_names(
    ax: Axes, axis: Literal["x", "y"], names: Sequence[Any], *, most: int = 40, first: int = 0
) -> None:
    """Put names, as typed, at first, first + 1, ...; of more than `most`, an even selection."""
    positions = np.arange(0, len(names), -(-len(names) // most) or 1)
    texts = [shown(names[i], 48 if axis == "y" else LONGEST_LABEL) for i in positions.tolist()]
    properties = literal(*texts)
    if axis == "x" and len(texts) * max(map(len, texts), default=0) > 48:
        properties |= {"rotation": 45, "ha": "right", "va": "center", "rotation_mode": "anchor"}
    if len(texts) > 20:
        properties["fontsize"] = "small"
    (ax.xaxis if axis == "x" else ax.yaxis).set_ticks(positions + first, texts, **properties)


def add_legend(
    ax: Axes, handles: Sequence[Artist], names: Sequence[Any], title: Any = None
) -> Legend:
    """A legend of names as typed, where it hides no data: above the axes or, if long, beside."""
    texts = [shown(name) for name in names]
    heading = shown(title or "")
    place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1.01, 1)}
    widths = [len(text.encode()) + 5 for text in texts]
    across = len(texts) if sum(widths) <= 56 else 64 // max(widths)
    if texts and (lines := ceil(len(texts) / max(across, 1))) <= 3:
        place = {
            "loc": "lower left",
            "bbox_to_anchor": (0, 1.01),
            "ncols": ceil(len(texts) / lines),
        }
    # The names go in afterwards, since matplotlib drops one that starts with an underscore.
    legend = ax.legend(
        handles,
        ["name"] * len(texts),
        title=heading or None,
        alignment="left",
        fontsize="small",
        title_fontsize="small",
        frameon=False,
        borderaxespad=0,
        borderpad=0.2,
        handlelength=1.4,
        handletextpad=0.4,
        columnspacing=1.2,
        **place,
    )
    for artist, text in zip(legend.get_texts(), texts, strict=True):
        artist.set(text=text, **literal(text))
    legend.get_title().set(**literal(heading))
    return legend


def draw_origin(ax: Axes, axes: str = "xy") -> None:
    """Faint lines at x = 0, y = 0 or both."""
    for axis in axes:
        (ax.axvline if axis == "x" else ax.axhline)(0, color=PALE, linewidth=0.8, zorder=0)


@cache
def _cjk_families() -> list[str]:
    installed = {font.name for font in fontManager.ttflist}
    return [family for family in CJK_FAMILIES if family in installed][:2]
