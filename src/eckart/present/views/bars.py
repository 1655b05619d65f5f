"""Named values, from the largest down."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from eckart.arrays import Array
from eckart.labels import RowLabels
from eckart.present.language import Wording
from eckart.schema import record

MOST_BARS = 20


@record
class BarsView:
    """A bar for each name. Those short of the `reference`, a named value, are grey."""

    values: Array
    names: Sequence[Any]
    title: str
    reference: tuple[str, float] | None = None


def contributions_view(
    shares: Array, names: Sequence[Any] | RowLabels, name: str, lang: str
) -> BarsView:
    """The largest of (n,) contributions in per cent to the component `name`."""
    say, rows = Wording(lang), largest(shares, MOST_BARS)
    return BarsView(
        values=shares[rows],
        names=names[rows].texts if isinstance(names, RowLabels) else [names[i] for i in rows],
        title=say("Contribution to {name} (%)", name=name),
        reference=(say("Equal share"), 100 / np.count_nonzero(np.isfinite(shares))),
    )


def largest(values: Array, count: int) -> Array:
    """The positions of the largest values, descending. NaN comes last."""
    if len(values) <= count:
        return np.argsort(-values, kind="stable")
    chosen = np.sort(np.argpartition(-values, count)[:count])
    return chosen[np.argsort(-values[chosen], kind="stable")]
