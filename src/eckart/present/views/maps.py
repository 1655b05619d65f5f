"""Maps of named points: rows, columns and categories on two dimensions."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from eckart.arrays import Array
from eckart.interpret.ordination.points import Categories, Cloud
from eckart.interpret.ordination.solutions import AnswerSolution, DistanceSolution, Ordination
from eckart.labels import RowLabels, aligned
from eckart.present.language import Wording
from eckart.present.views.bars import largest
from eckart.present.views.components import axis_titles, positions
from eckart.schema import record

MOST_NAMES = 45
# Of more points than this, only a few are named.
CROWD, FEW_NAMES = 150, 10
# Common categories crowd the centre, where their names would hide each other.
MOST_CATEGORIES = 26
MOST_PAIRS = 20_000
# Levels that mean nothing without their question.
_BARE = {"yes", "no", "true", "false", "other", "none", "low", "medium", "high", "(missing)"}


class Layer(NamedTuple):
    """Points of one kind.

    Attributes:
        look: a key of the renderer's `LOOKS`.
        points: (m, 2).
        named: the positions of those whose names are drawn, the most important first.
        groups: a value for each point, to colour it by.
    """

    title: str
    look: str
    points: Array
    names: Sequence[Any]
    named: Array
    groups: Any = None


@record
class MapView:
    """Layers on equal scales. With one title, they are listed along that one dimension."""

    layers: list[Layer]
    titles: list[str]
    group_title: Any = None
    lang: str = "en"


@record
class ShepardView:
    """Each pair's given distance, and its distance on the map."""

    given: Array
    mapped: Array
    titles: tuple[str, str]


def shown_shares(result: Ordination) -> Array:
    """The raw shares of a multiple correspondence analysis understate what its map shows."""
    return result.adjusted_shares if isinstance(result, AnswerSolution) else result.shares


def map_view(
    result: Ordination,
    clouds: Sequence[tuple[str, str, Cloud | None]],
    components: Any,
    *,
    groups: Any = None,
    lang: str = "en",
) -> MapView:
    """A map of clouds, each with its title and look. `groups` colour the fitted rows."""
    chosen, say, layers = positions(components, result.k), Wording(lang), []
    if groups is not None:
        labels = result.rows.labels
        groups = aligned(groups, labels if isinstance(labels, RowLabels) else None, "groups")
        if np.shape(groups) != (len(result.rows),):
            raise ValueError(f"groups needs one value for each of the {len(result.rows):,} rows")
    for title, look, cloud in clouds:
        if cloud is None:
            continue
        fitted, is_placed = cloud.weights > 0, np.isfinite(cloud.distance)
        if cloud is not result.rows:
            layers.append(_layer(title, look, cloud, is_placed, chosen))
            continue
        layer = _layer(title, look, cloud, fitted, chosen)
        if isinstance(result, AnswerSolution) and len(layer.points) > MOST_NAMES:
            layer = layer._replace(named=layer.named[:0])
        layers.append(layer._replace(groups=None if groups is None else np.asarray(groups)[fitted]))
        if (beside := is_placed & ~fitted).any():
            layers.append(_layer(say("Supplementary rows"), "other rows", cloud, beside, chosen))
    titles = axis_titles(chosen, shown_shares(result), result.names)
    return MapView(
        layers=layers, titles=titles, group_title=getattr(groups, "name", None), lang=lang
    )


def variables_view(result: AnswerSolution, components: Any, lang: str) -> MapView:
    """Each variable at its η² with two dimensions, and a column of numbers at its r²."""
    chosen, say = positions(components, result.k), Wording(lang)
    kinds = [(say("Variables"), "columns", result.variables.variables, result.eta2)]
    if (beside := result.supplementary) is not None:
        kinds.append((say("Supplementary"), "other columns", beside.variables, beside.eta2))
    if (numbers := result.supplementary_numbers) is not None:
        kinds.append((say("Numbers (r²)"), "other rows", numbers.names, numbers.cos2))
    layers = []
    for title, look, names, squares in kinds:
        points = squares[:, chosen]
        layers.append(Layer(title, look, points, names, largest(points.sum(axis=1), FEW_NAMES)))
    titles = [say("η² with {name}", name=result.names[j]) for j in chosen]
    return MapView(layers=layers, titles=titles, lang=lang)


def shepard_view(result: DistanceSolution, lang: str) -> ShepardView:
    if (pairs := result.pairs()) is None:
        raise ValueError(f"the distances of {result.n_rows:,} rows were too many to be kept")
    say, every = Wording(lang), len(pairs[0]) // MOST_PAIRS + 1
    titles = say("Given distance"), say("Distance in the dimensions kept")
    return ShepardView(given=pairs[0][::every], mapped=pairs[1][::every], titles=titles)


def short_names(cloud: Cloud) -> Sequence[Any]:
    """A category goes without its variable's name where its own says enough."""
    if not isinstance(cloud, Categories):
        return cloud.names
    seen = Counter(str(level).lower() for levels in cloud.levels for level in levels)

    def is_telling(level: Any) -> bool:
        text = str(level).lower()
        is_word = any(map(str.isalpha, text)) and len(text.encode()) > 3
        return is_word and seen[text] == 1 and text not in _BARE

    return [
        str(level) if level == variable or is_telling(level) else f"{variable}={level}"
        for variable, levels in zip(cloud.variables, cloud.levels, strict=True)
        for level in levels
    ]


def _layer(title: str, look: str, cloud: Cloud, shown: Array, chosen: list[int]) -> Layer:
    points, names = cloud.coordinates[shown][:, chosen], np.fromiter(short_names(cloud), object)
    weights = cloud.weights[shown]
    # Those that shape the map most are named first, or else the farthest.
    sizes = (points**2).sum(axis=1) * (weights if weights.all() else 1)
    count = MOST_NAMES if len(points) <= CROWD else FEW_NAMES
    count = MOST_CATEGORIES if isinstance(cloud, Categories) else count
    return Layer(title, look, points, names[shown].tolist(), largest(sizes, count))
