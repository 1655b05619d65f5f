"""Loadings in the order in which a paper lists them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from eckart.arrays import Array
from eckart.present.language import Wording
from eckart.present.views.bars import largest
from eckart.present.views.variables import HeatmapView

MOST_ROWS, MOST_COLUMNS = 40, 16


def loading_order(loadings: Array) -> Array:
    """The variables' positions: by the axis that each loads most on, then from the strongest."""
    sizes = np.abs(loadings)
    return np.lexsort((-sizes.max(axis=1), sizes.argmax(axis=1)))


def sorted_loadings_view(
    loadings: Array, variables: Sequence[Any], names: Sequence[Any], lang: str
) -> HeatmapView:
    loadings = loadings[:, :MOST_COLUMNS]
    rows = largest(np.abs(loadings).max(axis=1), MOST_ROWS)
    rows, count = rows[loading_order(loadings[rows])], len(loadings)
    phrase = "The {shown} of {count:,} variables that load most"
    return HeatmapView(
        cells=loadings[rows],
        rows=[variables[i] for i in rows],
        columns=names[:MOST_COLUMNS],
        title=Wording(lang)(phrase, shown=len(rows), count=count) if len(rows) < count else None,
    )
