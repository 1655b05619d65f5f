"""Clouds of points, however many, coloured by group or by a number."""

from numbers import Real
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_rgba_array
from matplotlib.lines import Line2D

from eckart.arrays import Array
from eckart.present.language import Wording
from eckart.present.plots.labels import keep_clear
from eckart.present.plots.style import (
    BLUE,
    MARKERS,
    PALE,
    add_legend,
    colour_of,
    literal,
    shown,
)

# More points than this are pixels in a vector file, and more than the next a density image.
MOST_VECTOR_POINTS = 1_500
MOST_MARKERS = 20_000
CELLS = 240
LEVELS = 32
MOST_GROUPS = 16


class Groups(NamedTuple):
    """Each row's position in `names`. The first `distinct` are real groups; any after are grey."""

    codes: Array
    names: list[str]
    distinct: int

    def colour(self, code: int) -> str:
        return colour_of(code) if code < self.distinct else PALE

    def marker(self, code: int) -> str:
        return MARKERS[code % len(MARKERS)] if code < self.distinct else "o"


def scatter(
    ax: Axes,
    x: Array,
    y: Array,
    groups: Any = None,
    *,
    colour: str = BLUE,
    title: Any = None,
    lang: str = "en",
) -> Groups | None:
    """Draw points, with a legend if they have groups, and return the groups as they were drawn.

    Args:
        groups: a value for each point. Numbers of many different values become a colour scale.
        colour: of points without groups.
        title: of the legend or the colour scale.
    """
    x, y = np.asarray(x, float), np.asarray(y, float)
    if len(x) <= MOST_VECTOR_POINTS:
        keep_clear(ax, np.column_stack([x, y]))
    if groups is None:
        _draw(ax, x, y, np.zeros(len(x), np.intp), [colour], ["o"])
        return None
    values = np.asarray(groups)
    if values.shape != x.shape:
        raise ValueError(f"groups has the shape {values.shape}: give one for each of {len(x)} rows")
    if is_measurement(values):
        _draw_scale(ax, x, y, values.astype(float), shown(title or ""))
        return None
    found = grouped(values, Wording(lang))
    colours = [found.colour(code) for code in range(len(found.names))]
    markers = [
        found.marker(code) if len(x) <= MOST_MARKERS else "o" for code in range(len(colours))
    ]
    _draw(ax, x, y, found.codes, colours, markers)
    handles = [
        Line2D([], [], color=colour, marker=marker, markersize=5, linestyle="")
        for colour, marker in zip(colours, markers, strict=True)
    ]
    add_legend(ax, handles, found.names, title)
    return found


def grouped(values: Array, say: Wording) -> Groups:
    """Groups in sorted order. The smallest of very many are merged, and the missing come last."""
    codes, seen = _numbered(values)
    counts = np.bincount(codes)
    present = [value for value in seen if str(value) not in ("", "None", "nan", "NaT", "<NA>")]
    kept = present
    if len(present) > MOST_GROUPS:
        kept = sorted(present, key=lambda value: -counts[seen[value]])[: MOST_GROUPS - 1]
    numeric = all(isinstance(value, Real) for value in kept)
    kept = sorted(kept, key=float if numeric else str)
    names = [f"{value:.10g}" if isinstance(value, float) else str(value) for value in kept]
    if len(kept) < len(present):
        names.append(say("{count:,} others", count=len(present) - len(kept)))
    position = np.full(len(seen), len(names))
    position[[seen[value] for value in present]] = len(kept)
    position[[seen[value] for value in kept]] = range(len(kept))
    if len(present) < len(seen):
        names.append(say("(missing)"))
    return Groups(position[codes], names, len(kept))


def is_measurement(values: Array) -> bool:
    """Whether these are numbers of too many different values to be groups."""
    return values.dtype.kind in "fiu" and any(
        len(np.unique(part)) > MOST_GROUPS for part in (values[:1000], values)
    )


def _numbered(values: Array) -> tuple[Array, dict[Any, int]]:
    """A number for each cell, and the number of each distinct value."""
    if values.dtype.kind in "fiub":
        distinct = np.unique(values)
        return np.searchsorted(distinct, values), {v: i for i, v in enumerate(distinct.tolist())}
    cells = values.astype(str).tolist() if values.dtype.kind in "Mm" else values.tolist()
    seen = {cell: i for i, cell in enumerate(dict.fromkeys(cells))}
    return np.fromiter(map(seen.__getitem__, cells), np.intp, len(cells)), seen


def _draw(
    ax: Axes, x: Array, y: Array, codes: Array, colours: list[str], markers: list[str]
) -> None:
    if len(x) > MOST_MARKERS:
        _draw_density(ax, x, y, codes, to_rgba_array(colours))
        return
    for code, (colour, marker) in enumerate(zip(colours, markers, strict=True)):
        rows, order = codes == code, 1.9 if colour == PALE else 2
        ax.scatter(x[rows], y[rows], color=colour, marker=marker, zorder=order, **_look(len(x)))


def _draw_scale(ax: Axes, x: Array, y: Array, values: Array, title: str) -> None:
    finite = values[np.isfinite(values)]
    viridis = matplotlib.colormaps["viridis"].with_extremes(bad=PALE)
    scale = ScalarMappable(Normalize(finite.min(), finite.max()), viridis)
    if len(x) > MOST_MARKERS:
        levels = np.linspace(finite.min(), finite.max(), LEVELS)
        codes = np.nan_to_num(np.rint(np.interp(values, levels, np.arange(LEVELS))), nan=LEVELS)
        colours = scale.to_rgba(np.append(levels, np.nan))
        _draw_density(ax, x, y, codes.astype(np.intp), colours)
    else:
        ax.scatter(x, y, color=scale.to_rgba(values), zorder=2, **_look(len(x)))
    bar = ax.figure.colorbar(scale, ax=ax, fraction=0.04, pad=0.02, aspect=30)
    bar.set_label(title, **literal(title))
    bar.outline.set_visible(False)


def _look(count: int) -> dict[str, Any]:
    return {
        "s": float(np.clip(300 / max(count, 1) ** 0.5, 3, 24)),
        "alpha": 0.85 if count <= MOST_VECTOR_POINTS else 0.5,
        "linewidths": 0,
        "rasterized": count > MOST_VECTOR_POINTS,
    }


def _draw_density(ax: Axes, x: Array, y: Array, codes: Array, colours: Array) -> None:
    """An image whose cells have their points' mean colour, the more opaque the more they hold."""
    finite = np.isfinite(x) & np.isfinite(y)
    if not finite.any():
        return
    if not finite.all():
        x, y, codes = x[finite], y[finite], codes[finite]
    (column, left, right), (row, bottom, top) = _binned(x), _binned(y)
    tallies = np.bincount((codes * CELLS + row) * CELLS + column, minlength=len(colours) * CELLS**2)
    tallies = tallies.reshape(len(colours), -1)
    counts, sums = tallies.sum(axis=0), colours[:, :3].T @ tallies
    # A lone point must still show, since it may be the outlier that the reader is looking for.
    opacity = 0.3 + 0.7 * np.log(np.maximum(counts, 1)) / np.log(max(counts.max(), 2))
    pixels = np.column_stack([*(sums / np.maximum(counts, 1)), opacity * (counts > 0)])
    image = ax.imshow(
        np.round(255 * pixels).astype(np.uint8).reshape(CELLS, CELLS, 4),
        extent=(left, right, bottom, top),
        origin="lower",
        aspect=ax.get_aspect(),
        interpolation="none",
        zorder=1,
    )
    image.sticky_edges.x[:] = image.sticky_edges.y[:] = []
    ax.autoscale_view()


def _binned(values: Array) -> tuple[Array, float, float]:
    low, high = float(values.min()), float(values.max())
    if low == high:
        low, high = low - 1, high + 1
    return (
        np.minimum(((values - low) * (CELLS / (high - low))).astype(np.intp), CELLS - 1),
        low,
        high,
    )
