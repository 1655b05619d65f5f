"""How the variance is shared among components."""

import numpy as np

from eckart.arrays import Array
from eckart.present.language import Wording
from eckart.schema import record


@record
class ScreeView:
    """Each component's share of the variance.

    Attributes:
        shares: (m,) as fractions. A long tail of those that are not kept is cut off.
        intervals: (m, 2) lower and upper bounds of the shares.
        chance: the shares that components must pass in parallel analysis.
        q2: the share that 1, 2, ... components predict of cells that were left out.
        noun: what the bars stand for.
    """

    shares: Array
    kept: int
    intervals: Array | None
    noun: str
    say: Wording
    chance: Array | None = None
    q2: Array | None = None


def scree_view(
    explained: Array,
    *,
    kept: int | None = None,
    intervals: Array | None = None,
    noun: str = "Component",
    lang: str = "en",
) -> ScreeView:
    kept = len(explained) if kept is None else kept
    shown, say = slice(max(20, kept + kept // 4)), Wording(lang)
    return ScreeView(
        shares=np.asarray(explained, float)[shown],
        kept=kept,
        intervals=None if intervals is None else intervals[shown],
        noun=say(noun),
        say=say,
    )
