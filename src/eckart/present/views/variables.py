"""What the components are made of: the loadings and the correlation circle."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from eckart.arrays import Array
from eckart.names import Names
from eckart.present.language import Wording
from eckart.present.views.bars import largest
from eckart.present.views.spectra import UNITS, scale_of
from eckart.schema import record

MOST_MAP_ROWS = 40
MOST_MAP_COLUMNS = 12
MOST_LINES = 4
# Of more variables than the first count, only the long arrows are drawn; of more long ones than
# the second, only a few that point apart.
MOST_ARROWS = 16
MOST_LONG_ARROWS = 24
FEW_ARROWS = 12


class Arrows(NamedTuple):
    """Named arrows from the origin to (m, 2) tips."""

    tips: Array
    names: list[Any]


@record
class CircleView:
    """Correlations with two components. `dots` has every variable where only some are arrows."""

    arrows: Arrows
    dots: Array | None
    supplementary: Arrows | None
    titles: Sequence[str]
    names: Sequence[Any]


@record
class HeatmapView:
    """A table of numbers, coloured by their sign and size.

    Attributes:
        title: says which rows it shows.
        notes: a second line for each cell.
        limit: the size that has the full colour; by default the largest.
    """

    cells: Array
    rows: Sequence[Any]
    columns: Sequence[Any]
    title: str | None = None
    notes: Sequence[Sequence[str]] | None = None
    limit: float | None = None


@record
class LinesView:
    """A line of (p, m) loadings for each name, over `along`, which has NaN at each break.

    Attributes:
        ticks: the names of the places 1, 2, ..., p, for columns that lie on no scale.
    """

    along: Array
    loadings: Array
    names: Sequence[Any]
    ticks: Sequence[Any] | None
    titles: Sequence[str]


def longest_arrows(tips: Array, names: Sequence[Any]) -> Arrows:
    """Those of (p, 2) arrows that there is room for."""
    lengths = np.nan_to_num(np.hypot(tips[:, 0], tips[:, 1]))
    rows = largest(lengths, int(np.count_nonzero(lengths)))
    if len(rows) > MOST_ARROWS:
        rows = rows[lengths[rows] >= 0.6 * lengths.max()]
    if len(rows) > MOST_LONG_ARROWS:
        sectors = np.arctan2(tips[rows, 1], tips[rows, 0]) // (np.pi / FEW_ARROWS)
        rows = rows[np.sort(np.unique(sectors, return_index=True)[1])[:FEW_ARROWS]]
    return Arrows(tips[rows], [names[i] for i in rows])


def heatmap_view(loadings: Array, columns: Names, names: Sequence[Any], lang: str) -> HeatmapView:
    loadings, count = loadings[:, :MOST_MAP_COLUMNS], len(loadings)
    rows = np.sort(largest(np.abs(loadings).max(axis=1), MOST_MAP_ROWS))
    phrase = "The {shown} of {count:,} variables that load most"
    return HeatmapView(
        cells=loadings[rows],
        rows=[columns[i] for i in rows],
        columns=names[:MOST_MAP_COLUMNS],
        title=Wording(lang)(phrase, shown=len(rows), count=count) if len(rows) < count else None,
    )


def lines_view(
    curves: Array, columns: Names | None, names: Sequence[Any], *, unit: str | None, lang: str
) -> LinesView:
    """The first few of (p, m) curves over the scale that names the columns, if one does."""
    say, scale, curves = Wording(lang), scale_of(columns), curves[:, :MOST_LINES]
    along, unit = np.arange(1.0, len(curves) + 1), unit or (scale.unit if scale else "")
    quantity, unit = UNITS.get(unit.lower(), ("Variable", unit))
    title = f"{say(quantity)} ({unit})" if unit else say(quantity)
    if scale is not None and columns is not None:
        if others := [columns[j] for j in np.flatnonzero(np.isnan(scale.numbers))]:
            title = say("{title} (without {names})", title=title, names=say.listed(others, 3))
        along, curves = (np.insert(x, scale.breaks, np.nan, 0) for x in (scale.numbers, curves))
    return LinesView(
        along=along,
        loadings=curves,
        names=names[:MOST_LINES],
        ticks=columns if scale is None else None,
        titles=(title, say("Loading")),
    )
