"""What any result tells its plots about its components, and the views that follow from that."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from eckart.arrays import Array
from eckart.checks import check_choice
from eckart.names import Names, column_names, component_names
from eckart.present.language import Wording
from eckart.present.views.bars import MOST_BARS, BarsView, contributions_view, largest
from eckart.present.views.scores import ScoresView, scores_view
from eckart.present.views.spectra import is_curve
from eckart.present.views.variables import (
    MOST_ARROWS,
    CircleView,
    HeatmapView,
    LinesView,
    heatmap_view,
    lines_view,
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
            names=names,
        )

    def is_curve(self) -> bool:
        """Whether the variables are samples along one scale, as those of a spectrum are."""
        return is_curve(self.columns, self.loadings, self.explained)

    def loadings_view(
        self,
        kind: str | None = None,
        lang: str = "en",
        *,
        components: Sequence[int] | None = None,
        unit: str | None = None,
    ) -> HeatmapView | LinesView:
        """The loadings on some `components`, by default the first.

        Args:
            kind: "heatmap", which of many variables shows those that load most; or "lines", which
                spectra get by default.
            unit: of the scale that lines run over, if the columns' names do not give it.
        """
        kind = kind or ("lines" if self.is_curve() else "heatmap")
        check_choice("kind", kind, ("heatmap", "lines"))
        chosen = list(range(len(self.names)))
        if components is not None:
            chosen = [positions(j, len(self.names))[0] for j in np.atleast_1d(components)]
        loadings, names = self.loadings[:, chosen], [self.names[j] for j in chosen]
        if kind == "lines":
            return lines_view(loadings, self.columns, names, unit=unit, lang=lang)
        return heatmap_view(loadings, self.variables, names, lang)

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
    if explained is None:
        return [str(names[j]) for j in chosen]
    return [f"{names[j]} ({explained[j]:{share_format(explained[j])}})" for j in chosen]


def share_format(share: float) -> str:
    """Per cent to one decimal, or to as many more as show a small share."""
    return f".{1 if not 1e-9 < share < 1e-3 else -1 - int(np.floor(np.log10(share)))}%"
