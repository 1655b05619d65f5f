"""The analysed rows, kept for the statistics that are computed only when they are asked for."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from eckart.arrays import Array
from eckart.interpret.analysis.bootstrap import SAMPLE_ROWS, Sample
from eckart.interpret.analysis.contributions import row_points
from eckart.results.model import Model
from eckart.sources.dense import Dense
from eckart.sources.tables import Rows

# The arguments that the interactive page passes on as they are.
WITHOUT_CONTROL = (
    *("correlation", "normalize", "sign", "ddof", "like"),
    *("supplementary", "categorical", "weights"),
)


class Given(NamedTuple):
    """What `analyze` was given, from which the interactive page fits again.

    Attributes:
        rows: the table before any steps.
        arguments: those that the page has no control for, where they are not the defaults.
    """

    rows: Rows
    k: Any
    scale: Any
    missing: str
    arguments: dict[str, Any]


def holding(table: Rows, values: Array) -> Rows:
    """The table with these numbers, and no tie to the frame that it came in."""
    block = Dense(values, None, table.columns, table.block.labels)
    return Rows(
        block, table.origin, table.given_headings, table.dtype, (), table.weights, table.missing
    )


@dataclass(frozen=True, eq=False)
class HeldRows:
    """A short table is copied. A long one may still be the user's own memory.

    Attributes:
        table: all the rows, after any steps.
        model: the kept components, without the steps.
        distance: (n,) each row's from the centre, which shows whether a long table has changed.
    """

    table: Rows
    model: Model
    distance: Array | None

    @classmethod
    def of(cls, table: Rows, sample: Sample, model: Model, distance: Array) -> Self:
        values, is_copied = table.values, True
        if sample.share == 1 and sample.rows.n_rows == len(values):
            values = sample.rows.values
        elif is_copied := len(values) <= SAMPLE_ROWS:
            values = values.copy()
        return cls(holding(table, values), model, None if is_copied else distance)

    def unchanged(self) -> Rows:
        """The table, after a check that it is still the one that was analysed."""
        if self.distance is not None:
            found = row_points(self.table.block, self.model, None).distance
            if not np.allclose(found, self.distance, rtol=1e-9, atol=0, equal_nan=True):
                raise ValueError(
                    "the table was changed after it was analysed, and is too long to have been "
                    "copied: analyse it again"
                )
        return self.table
