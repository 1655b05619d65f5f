"""What any result tells its plots about its components, and the views that follow from that."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from eckart.arrays import Array
from eckart.files.table import Table
from eckart.names import Names, column_names, component_names
from eckart.present.language import Wording
from eckart.present.views.bars import MOST_BARS, BarsView, contributions_view, largest
from eckart.present.views.scores import ScoresView, scores_view
from eckart.present.views.variables import (
    MOST_ARROWS,
    CircleView,
    HeatmapView,
    LinesView,
    loadings_view,
    longest_arrows,
)
from eckart.schema import record


@record
class Components:
    """k components. The methods count them from 1, as they are named.

    Attributes:
        explained: (k,) their shares of the variance.
        noun: what they are called.
        columns: the names of the p variables, if they have any.
        loadings: (p, k), for components that weigh the variables.
        correlations: (p, k) with the variables; None without centring.
        supplementary: the names of other variables, and their (q, k) correlations.
    """

    names: Sequence[str]
    explained: Array
    noun: str = "Component"
    columns: Names | None = None
    loadings: Any = None
    correlations: Any = None
    supplementary: tuple[Names, Array] | None = None

    @property
    def variables(self) -> Names:
        return column_names(self.columns, len(self.loadings))

    def scores_view(self, scores: Array, *, components: Any = None, **options: Any) -> ScoresView:
        """(n, k) scores on one or two `components`. The options are those of `scores_view`."""
        chosen = positions(components, len(self.names))
        titles = axis_titles(chosen, self.explained, self.names)
        return scores_view(np.asarray(scores)[:, chosen], titles, **options)

    def with_arrows(self, view: ScoresView, components: Any = None) -> ScoresView:
        """A biplot: the scores, with the loadings all stretched by one factor to fill them."""
        if view.layout != "plane":
            raise ValueError(
                "a biplot needs two components: fit with k=2 or more, or draw the scores"
            )
        loadings = self.loadings[:, positions(components, len(self.names))]
        reach, longest = np.fmax.reduce(np.abs(view.points)), np.abs(loadings).max(axis=0)
        stretch = 0.85 * min(reach[longest > 0] / longest[longest > 0], default=1.0)
        return replace(view, arrows=longest_arrows(stretch * loadings, self.variables))

    def circle_view(self, components: Any = None, lang: str = "en") -> CircleView | BarsView:
        """Each variable's correlations with two components; with one, the strongest as bars."""
        if self.correlations is None:
            raise ValueError("correlations need a centred model: use plot.loadings() instead")
        chosen, names = positions(components, len(self.names)), self.variables
        titles, tips = axis_titles(chosen, self.explained, self.names), self.correlations[:, chosen]
        if len(chosen) == 1:
            rows = largest(np.abs(tips[:, 0]), MOST_BARS)
            title = Wording(lang)("Correlation with {name}", name=titles[0])
            return BarsView(values=tips[rows, 0], names=[names[i] for i in rows], title=title)
        beside = self.supplementary
        return CircleView(
            arrows=longest_arrows(tips, names),
            dots=tips if len(tips) > MOST_ARROWS else None,
            supplementary=beside and longest_arrows(beside[1][:, chosen], beside[0]),
            titles=titles,
        )

    def loadings_view(self, kind: str | None = None, lang: str = "en") -> HeatmapView | LinesView:
        return loadings_view(self.loadings, self.columns, self.names, kind=kind, lang=lang)

    def contributions_view(self, component: int = 1, lang: str = "en") -> BarsView:
        (j,) = positions([component], len(self.names))
        weights = self.loadings[:, j] / (np.hypot.reduce(self.loadings[:, j]) or 1)
        return contributions_view(100 * weights**2, self.variables, self.names[j], lang)


def positions(components: Sequence[int] | int | None, count: int) -> list[int]:
    """The indices of one or two components that are counted from 1; by default the first."""
    if components is None:
        return list(range(min(count, 2)))
    numbers = np.atleast_1d(components).tolist()
    valid = all(isinstance(number, Integral) and 1 <= int(number) <= count for number in numbers)
    if not valid or len(numbers) not in (1, 2):
        raise ValueError(
            f"cannot draw components={components!r}: choose one or two from 1 to {count}, "
            "or fit again with a larger k"
        )
    return [number - 1 for number in numbers]


def axis_titles(
    chosen: Sequence[int], explained: Array | None, names: Sequence[Any] | None = None
) -> list[str]:
    """Such as "PC1 (36.2%)", for the components at these indices."""
    names = component_names(max(chosen) + 1) if names is None else names
    return [f"{names[j]}" + ("" if explained is None else f" ({explained[j]:.1%})") for j in chosen]


def with_named_groups(options: dict[str, Any], data: Any) -> dict[str, Any]:
    """The options of `scores_view`, with a column of `data` in place of its name as `groups`."""
    name = options.get("groups")
    if not isinstance(name, str):
        return options
    if isinstance(data, str) or hasattr(data, "__fspath__"):
        from eckart.files.reading import read_table

        data = read_table(data)
    if isinstance(data, Table):
        data = {**dict(zip(data.columns, data.values.T, strict=True)), **data.others}
    try:
        return {"group_name": name, **options, "groups": np.asarray(data[name])}
    except (LookupError, TypeError, ValueError):
        raise ValueError(
            f"the data has no column {name!r}: name one of its columns, or pass each row's group"
        ) from None
