"""What the components are made of: the loadings and the correlation circle."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from eckart.arrays import Array
from eckart.checks import check_choice
from eckart.names import column_names
from eckart.present.language import Wording
from eckart.present.views.bars import largest
from eckart.schema import record

MOST_MAP_ROWS = 40
MOST_MAP_COLUMNS = 12
MOST_LINES = 4
# Of more variables than the first count, only the long arrows are drawn; of more long ones than
# the second, only a few that point apart.
MOST_ARROWS = 16
MOST_LONG_ARROWS = 24
FEW_ARROWS = 12
NUMBERED = re.compile(r"(?P<before>\D*?)(?P<number>-?\d+(?:[.,]\d+)?)(?P<after>\D*(?:-1)?)")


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


@record
class HeatmapView:
    """A table of numbers, coloured by their sign and size. `title` says which rows it shows."""

    cells: Array
    rows: Sequence[Any]
    columns: Sequence[Any]
    title: str | None = None


@record
class LinesView:
    """A line of (p, m) loadings for each name, over `along`. `ticks` name places 1, 2, ..., p."""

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


def loadings_view(
    loadings: Array, columns: Any, names: Sequence[Any], *, kind: str | None, lang: str
) -> HeatmapView | LinesView:
    """(p, k) loadings of these `columns`, which may be None, on the components `names`.

    Args:
        kind: "heatmap", which of many variables shows those that load most; or "lines", the
            default for many columns that are unnamed or named by a scale, such as wavelengths.
    """
    say, count = Wording(lang), len(loadings)
    kind = kind or ("lines" if is_curve(columns, count) else "heatmap")
    check_choice("kind", kind, ("heatmap", "lines"))
    if kind == "lines":
        return _lines(loadings, columns, names, say)
    loadings, labels = loadings[:, :MOST_MAP_COLUMNS], column_names(columns, count)
    rows = np.sort(largest(np.abs(loadings).max(axis=1), MOST_MAP_ROWS))
    phrase = "The {shown} of {count:,} variables that load most"
    return HeatmapView(
        cells=loadings[rows],
        rows=[labels[i] for i in rows],
        columns=names[:MOST_MAP_COLUMNS],
        title=say(phrase, shown=len(rows), count=count) if len(rows) < count else None,
    )


def _lines(loadings: Array, columns: Any, names: Sequence[Any], say: Wording) -> LinesView:
    scale, title = None if columns is None else scale_of(columns), say("Variable")
    if scale is not None and (others := [columns[j] for j in np.flatnonzero(np.isnan(scale))]):
        title = say("Variable (without {names})", names=say.listed(others, 3))
    return LinesView(
        along=np.arange(1, len(loadings) + 1) if scale is None else scale,
        loadings=loadings[:, :MOST_LINES],
        names=names[:MOST_LINES],
        ticks=columns if scale is None else None,
        titles=(title, say("Loading")),
    )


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
