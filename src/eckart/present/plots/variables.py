"""What the components are made of: loadings, the correlation circle and contributions."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Circle

from eckart.arrays import Array
from eckart.checks import check_choice
from eckart.names import column_names, component_names
from eckart.present.language import Wording
from eckart.present.plots.bars import draw_bars, largest
from eckart.present.plots.labels import keep_clear, label_points
from eckart.present.plots.points import scatter
from eckart.present.plots.style import (
    BLUE,
    DIVERGING,
    GREY,
    PALE,
    RED,
    add_legend,
    axes_for,
    colour_of,
    draw_origin,
    set_names,
    set_titles,
)
from eckart.present.text import cell_text

MOST_MAP_ROWS = 40
MOST_MAP_COLUMNS = 12
MOST_LINES = 4
TICKS = (-1, -0.5, 0, 0.5, 1)
# Of more variables than the first count, only the long arrows are drawn; of more long ones than
# the second, only a few that point apart.
MOST_ARROWS = 16
MOST_LONG_ARROWS = 24
FEW_ARROWS = 12
MOST_BARS = 20
NUMBERED = re.compile(r"(?P<before>\D*?)(?P<number>-?\d+(?:[.,]\d+)?)(?P<after>\D*(?:-1)?)")


def draw_loadings(
    loadings: Array,
    columns: Sequence[Any] | None = None,
    *,
    names: Sequence[Any] | None = None,
    kind: str | None = None,
    ax: Axes | None = None,
    lang: str = "en",
) -> Axes:
    """The loadings as a heat map, or as a line for each of the first components.

    Args:
        loadings: (p, k).
        columns: the variables' names.
        names: the components' names; PC1, PC2, ... by default.
        kind: "heatmap", which of many variables shows those that load most; or "lines", the
            default for many columns that are unnamed or named by a scale, such as wavelengths.
    """
    names = component_names(loadings.shape[1]) if names is None else names
    kind = kind or ("lines" if is_curve(columns, len(loadings)) else "heatmap")
    check_choice("kind", kind, ("heatmap", "lines"))
    if kind == "lines":
        return _draw_lines(axes_for(ax, (7.2, 4.0)), loadings, columns, names, Wording(lang))
    loadings = loadings[:, :MOST_MAP_COLUMNS]
    rows = np.sort(largest(np.abs(loadings).max(axis=1), MOST_MAP_ROWS))
    labels = column_names(None, len(loadings)) if columns is None else columns
    ax = axes_for(ax, (2.6 + 0.55 * loadings.shape[1], 1.0 + 0.25 * len(rows)))
    _draw_heatmap(ax, loadings[rows], [labels[i] for i in rows], names[:MOST_MAP_COLUMNS])
    if len(rows) < len(loadings):
        phrase = "The {shown} of {count:,} variables that load most"
        set_titles(ax, y=Wording(lang)(phrase, shown=len(rows), count=len(loadings)))
    return ax


def is_curve(columns: Sequence[Any] | None, count: int) -> bool:
    """Whether the variables are many samples along one scale, as those of a spectrum are."""
    if columns is None:
        return count > MOST_MAP_ROWS
    return count > MOST_MAP_ROWS // 2 and scale_of(columns) is not None


def scale_of(columns: Sequence[Any]) -> Array | None:
    """The numbers that name the columns, such as 900 in "900" or "900 nm", if they run one way.

    A few other columns, such as a response beside the spectra, get NaN. Names such as x1, x2, ...
    only count the columns, and are a scale only where they are too many to list.
    """
    parts = [NUMBERED.fullmatch(str(name)) for name in columns]
    forms = [part and (part["before"], part["after"]) for part in parts]
    form, count = Counter(forms).most_common(1)[0]
    if form is None or count < 0.9 * len(columns) or (form[0] and count <= MOST_MAP_ROWS):
        return None
    numbers = np.full(len(columns), np.nan)
    for j, part in enumerate(parts):
        if part and forms[j] == form:
            numbers[j] = float(part["number"].replace(",", "."))
    steps = np.diff(numbers[np.isfinite(numbers)])
    return numbers if (steps > 0).all() or (steps < 0).all() else None


def draw_circle(
    correlations: Array,
    columns: Sequence[Any],
    titles: Sequence[str],
    *,
    ax: Axes | None = None,
    lang: str = "en",
) -> Axes:
    """Each variable as an arrow to its (p, 2) correlations with two components; (p, 1) as bars."""
    if correlations.shape[1] == 1:
        rows = largest(np.abs(correlations[:, 0]), MOST_BARS)
        ax = draw_bars(correlations[rows, 0], [columns[i] for i in rows], BLUE, ax)
        draw_origin(ax, "x")
        ax.set(xlim=(-1, 1), xticks=TICKS)
        set_titles(ax, x=Wording(lang)("Correlation with {name}", name=titles[0]))
        return ax
    ax = axes_for(ax, (5.6, 5.6))
    ax.add_patch(Circle((0, 0), 1, fill=False, color=GREY, linewidth=0.8))
    draw_origin(ax)
    if len(correlations) > MOST_ARROWS:
        scatter(ax, correlations[:, 0], correlations[:, 1], colour=PALE)
    draw_arrows(ax, correlations, columns, BLUE)
    ax.set(xlim=(-1.25, 1.25), ylim=(-1.15, 1.15), xticks=TICKS, yticks=TICKS, aspect="equal")
    set_titles(ax, x=titles[0], y=titles[1])
    return ax


def draw_arrows(ax: Axes, tips: Array, names: Sequence[Any], colour: str) -> None:
    """Named arrows from the origin to (p, 2) tips. Of many, only the longest."""
    lengths = np.nan_to_num(np.hypot(tips[:, 0], tips[:, 1]))
    rows = largest(lengths, int(np.count_nonzero(lengths)))
    if len(rows) > MOST_ARROWS:
        rows = rows[lengths[rows] >= 0.6 * lengths.max()]
    if len(rows) > MOST_LONG_ARROWS:
        sectors = np.arctan2(tips[rows, 1], tips[rows, 0]) // (np.pi / FEW_ARROWS)
        rows = rows[np.sort(np.unique(sectors, return_index=True)[1])[:FEW_ARROWS]]
    if not len(rows):
        return
    tips, origin = tips[rows], np.zeros(len(rows))
    look: dict[str, Any] = {
        "units": "inches",
        "width": 0.013,
        "headwidth": 5,
        "headlength": 7,
        "headaxislength": 6,
    }
    ax.quiver(
        origin,
        origin,
        *tips.T,
        angles="xy",
        scale_units="xy",
        scale=1,
        color=colour,
        zorder=3,
        **look,
    )
    ax.update_datalim(tips * 1.15)
    ax.autoscale_view()
    keep_clear(ax, (np.linspace(0.2, 0.95, 8)[:, None, None] * tips).reshape(-1, 2))
    label_points(ax, tips, [names[i] for i in rows], colour=colour, outward=True)


def draw_contributions(
    contributions: Array,
    labels: Sequence[Any],
    name: str,
    *,
    ax: Axes | None = None,
    lang: str = "en",
) -> Axes:
    """The largest of (n,) contributions in per cent to the component `name`, as bars."""
    say, rows = Wording(lang), largest(contributions, MOST_BARS)
    equal = 100 / np.count_nonzero(np.isfinite(contributions))
    colours = [BLUE if share >= equal else PALE for share in contributions[rows]]
    ax = draw_bars(contributions[rows], [labels[i] for i in rows], colours, ax)
    line = ax.axvline(equal, color=RED, linewidth=1, linestyle="--")
    add_legend(ax, [line], [say("Equal share")])
    set_titles(ax, x=say("Contribution to {name} (%)", name=name))
    return ax


def _draw_lines(
    ax: Axes, loadings: Array, columns: Sequence[Any] | None, names: Sequence[Any], say: Wording
) -> Axes:
    scale = None if columns is None else scale_of(columns)
    names_along = () if columns is None else columns
    along = np.arange(1, len(loadings) + 1) if scale is None else scale
    lines = [
        ax.plot(along, curve, color=colour_of(j), linewidth=1.3, zorder=3 - j / 10)[0]
        for j, curve in enumerate(loadings.T[:MOST_LINES])
    ]
    if columns is not None and scale is None:
        set_names(ax, "x", columns, most=20, first=1)
    draw_origin(ax, "y")
    ax.margins(x=0.01)
    add_legend(ax, lines, names[:MOST_LINES])
    title = say("Variable")
    if others := [name for name, x in zip(names_along, along, strict=False) if np.isnan(x)]:
        title = say("Variable (without {names})", names=say.listed(others, 3))
    set_titles(ax, x=title, y=say("Loading"))
    return ax


def _draw_heatmap(ax: Axes, cells: Array, rows: Sequence[Any], columns: Sequence[Any]) -> None:
    limit = float(np.abs(cells).max()) or 1.0
    ax.imshow(cells, DIVERGING, vmin=-limit, vmax=limit, aspect="auto", interpolation="none")
    specification = ".2f" if 0.1 <= limit < 100 else ".2g"
    for (i, j), value in np.ndenumerate(cells):
        colour = "white" if abs(value) > 0.75 * limit else "black"
        text = cell_text(value, specification)
        ax.text(j, i, text, color=colour, ha="center", va="center", size="small", in_layout=False)
    set_names(ax, "x", columns)
    set_names(ax, "y", rows)
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
