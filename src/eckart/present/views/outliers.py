"""The outlier map: each row's T² against its Q."""

from collections.abc import Sequence

from eckart.arrays import Array
from eckart.labels import RowLabels
from eckart.schema import record


@record
class OutliersView:
    """A point for each row, and the limits of regular rows.

    Attributes:
        points: (n, 2) T² and Q. Where no Q is left, the rows' numbers from 1 and T².
        limits: of the two axes; None for the numbers.
        flagged: (n,) which rows are outliers.
        named: those whose names are written, the farthest out first.
        legend: what regular rows and outliers are called.
        ringed: the supplementary rows.
    """

    points: Array
    limits: tuple[float | None, float]
    titles: Sequence[str]
    flagged: Array
    labels: RowLabels
    named: Array
    legend: Sequence[str]
    ringed: Array
