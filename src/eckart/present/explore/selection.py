"""What the page says of a point: under the mouse, clicked, or selected with others."""

from typing import Any, NamedTuple

import numpy as np

from eckart.arrays import Array
from eckart.interpret.analysis.statistics import without_steps
from eckart.interpret.fitting import ratio
from eckart.present.explore.shown import Shown
from eckart.present.views.bars import largest
from eckart.present.views.groups import Grouping

MOST_BARS, MOST_CELLS = 7, 12


class Tip(NamedTuple):
    """A name over pairs of a heading and a value."""

    name: str
    cells: list[tuple[Any, str]]


class Bar(NamedTuple):
    """`length` is from -1 to 1."""

    name: Any
    length: float
    value: str
    note: str


class Profile(NamedTuple):
    """(p,) `values` for the variables, and the largest of them as bars under three headings."""

    title: str
    values: Array
    bars: list[Bar]
    measure: str
    note: str


def tip(shown: Shown, subject: str, at: int) -> Tip:
    """Of the point at this position in a scene."""
    fitted, say = shown.fitted, shown.say
    names = [fitted.components.names[j] for j in shown.axes]
    if subject == "variables":
        loadings = map(cell_text, fitted.components.loadings[at, shown.axes])
        return Tip(str(fitted.variables[at]), list(zip(names, loadings, strict=True)))
    if subject == "components":
        is_plain = fitted.settings.method == "pca"
        shares = (fitted.result.spectrum if is_plain else fitted.result).explained[: at + 1]
        cells = [(say("Share"), f"{shares[-1]:.1%}"), (say("Cumulative"), f"{shares.sum():.1%}")]
        return Tip(say("Click to keep {k:,}", k=at + 1), cells)
    data = fitted.data
    marking = (name for name in (shown.look.colour, shown.look.shape) if name is not None)
    columns = list(dict.fromkeys([*marking, *data.others, *fitted.settings.variables_out]))
    beside = [(name, cell_text(data.rows.column(name)[at])) for name in columns[:MOST_CELLS]]
    scores = zip(names, map(cell_text, fitted.scores[at, shown.axes]), strict=True)
    return Tip(row_name(shown, at), [*beside, *scores])


def row_name(shown: Shown, row: int) -> str:
    data, say = shown.fitted.data, shown.say
    name = data.labels[row : row + 1].texts[0]
    name = name if data.rows.origin.row_labels else say("Row {number}", number=name)
    return say("{name} (left out)", name=name) if shown.fitted.is_left_out[row] else name


def cell_text(cell: Any) -> str:
    if not isinstance(cell, float | np.floating):
        return "–" if cell is None else str(cell)
    if np.isnan(cell):
        return "–"
    return f"{cell:.0f}" if 1e4 <= abs(float(cell)) < 1e15 else f"{cell:.4g}"


def profiles(shown: Shown) -> list[Profile]:
    """What put the selected row where it is, or how the selected rows differ from the rest."""
    fitted, rows, say = shown.fitted, shown.rows, shown.say
    if len(rows) != 1 or fitted.weights is None or np.isnan(fitted.scores[rows]).any():
        return _comparison(shown)
    notes = _beside(fitted.stepped.values[rows[0]], fitted.analysis.model.mean)
    note = say("Its value, and the mean")
    title = say("What puts it there")
    found = [_profile(shown, title, position_parts(shown), notes, say("Part (%)"), note)]
    points = fitted.analysis.rows
    if points is not None and points.outlier[rows[0]]:
        parts = np.abs(points.diagnostics.contributions(rows)[0])
        parts = np.pad(parts, (0, len(fitted.variables) - len(parts)))
        title = say("What makes it an outlier")
        found.append(_profile(shown, title, parts, notes, say("Part (%)"), note))
    return found


def position_parts(shown: Shown) -> Array:
    """(p,) how much of the way from the origin to the selected row each variable gives, in %.

    They add up to 100. A negative part pulls the row back towards the origin.
    """
    fitted, row = shown.fitted, shown.rows[:1]
    assert fitted.weights is not None
    model = fitted.analysis.model if fitted.settings.method == "pca" else fitted.result.model
    # The rows that an analysis holds have been through the steps already.
    model = without_steps(model)
    standardised = model.projection.standardised(fitted.stepped.block.take(row))[0]
    moves = standardised[:, None] * fitted.weights[:, shown.axes]
    position = moves.sum(axis=0)
    return 100 * ratio(moves @ position, position @ position)


def _comparison(shown: Shown) -> list[Profile]:
    fitted, say = shown.fitted, shown.say
    is_selected, is_rest = _sides(shown)
    if not (is_selected.any() and is_rest.any()):
        return []
    selected, rest = _means(fitted.stepped.values, np.array([is_selected, is_rest]))
    differences = np.nan_to_num(ratio(selected - rest, fitted.analysis.model.std))
    title, measure = say("Compared with the rest"), say("Difference (SD)")
    notes = _beside(selected, rest)
    return [_profile(shown, title, differences, notes, measure, say("Means: these, and the rest"))]


def group_sentence(shown: Shown) -> str:
    """The colour's group that most of the selected rows are in."""
    groups = shown.fitted.data.colours(shown.look.colour, shown.lang)
    is_selected, is_rest = _sides(shown)
    if not isinstance(groups, Grouping) or len(shown.rows) < 2 or not is_rest.any():
        return ""
    code = np.bincount(groups.codes[is_selected]).argmax()
    return shown.say(
        "{column} is {group} in {these:.0%} of these rows, and in {rest:.0%} of the rest.",
        column=shown.look.colour,
        group=groups.names[code],
        these=np.mean(groups.codes[is_selected] == code),
        rest=np.mean(groups.codes[is_rest] == code),
    )


def _sides(shown: Shown) -> tuple[Array, Array]:
    """Masks of the selected rows, and of the other fitted ones."""
    is_selected = np.zeros(shown.fitted.data.n_rows, bool)
    is_selected[shown.rows] = True
    return is_selected, shown.fitted.is_fitted & ~is_selected


def _means(values: Array, masks: Array) -> Array:
    """Each column's mean over the observed cells of each mask's rows."""
    sums, counts = masks.astype(float) @ values, masks.sum(axis=1, keepdims=True)
    if np.isnan(sums).any():
        sums, counts = masks @ np.nan_to_num(values), masks @ np.isfinite(values).astype(float)
    return sums / np.where(counts > 0, counts, np.nan)


def _beside(own: Array, usual: Array) -> list[str]:
    signs = np.select([own > usual, own < usual], [">", "<"], "·")
    return [f"{cell_text(a)} {s} {cell_text(b)}" for a, s, b in zip(own, signs, usual, strict=True)]


def _profile(
    shown: Shown, title: str, values: Array, notes: list[str], measure: str, note: str
) -> Profile:
    lengths, names = ratio(values, np.abs(values).max()), shown.fitted.variables
    bars = [
        Bar(names[j], lengths[j], f"{values[j]:.{1 if abs(values[j]) < 10 else 0}f}", notes[j])
        for j in largest(np.abs(values), MOST_BARS)
    ]
    return Profile(title, values, bars, measure, note)
