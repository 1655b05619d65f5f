"""Each component's share of the variance. A click on a bar keeps that many."""

import numpy as np

from eckart.present.explore.plots.scene import Scene
from eckart.present.explore.shown import Shown
from eckart.present.plots.style import BLUE, GREY, SKY
from eckart.present.views.scree import ScreeView, scree_view


def scree_record(shown: Shown) -> ScreeView:
    """For a rotation, the components before it, among which k is chosen."""
    result = shown.fitted.result
    whole = result.spectrum if shown.fitted.settings.method == "pca" else result
    return scree_view(whole.explained, kept=result.k, lang=shown.lang)


def scree_scene(shown: Shown) -> Scene:
    view = scree_record(shown)
    count = len(view.shares)
    drawn = () if shown.fitted.analysis.rotated else shown.axes
    kept = [BLUE if j in drawn else SKY for j in range(view.kept)]
    return Scene(
        subject="components",
        title=shown.say("Scree plot"),
        titles=[view.noun, shown.say("Share of the variance (%)")],
        points=np.column_stack([np.arange(1.0, count + 1), 100 * view.shares]),
        limits=np.array([[0.3, 0], [count + 0.7, 108 * view.shares.max()]]),
        colours=[BLUE],
        size=0,
        bars=[*kept, *[GREY] * (count - view.kept)],
        ticks=[{j: str(j) for j in range(1, count + 1, count // 14 + 1)}, None],
        by_x=True,
    )
