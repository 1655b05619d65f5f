"""The rows that a variant for tables is fitted to."""

from typing import Any, NamedTuple

import numpy as np

from eckart.decompose import pca
from eckart.results.model import Model
from eckart.scatter import degrees_of_freedom
from eckart.sources.dense import Dense
from eckart.sources.tables import Rows, open_rows
from eckart.steps.step import Steps, learn


class Training(NamedTuple):
    """A table, and those of its `rows` that take part, after the `steps` learnt from them."""

    table: Rows
    rows: Dense
    steps: Steps

    @classmethod
    def of(cls, data: Any, missing: str, steps: Steps = ()) -> "Training":
        table = open_rows(data, missing=missing)
        steps, rows = learn(steps, table.fitted)
        assert isinstance(rows, Dense)
        degrees_of_freedom(rows.n_rows, 1)
        if missing == "fit" and (empty := np.flatnonzero(np.isnan(rows.values).all(axis=0))).size:
            name = int(empty[0]) if rows.columns is None else rows.columns[empty[0]]
            raise ValueError(f"column {name!r} has no observed value: leave it out")
        return cls(table, rows, steps)

    def filled(self, scale: bool) -> tuple[Dense, Model | None]:
        """With missing="fit", the rows as plain PCA fills them, and the model that does so."""
        rows = self.rows
        if self.table.missing != "fit":
            return rows, None
        if not rows.incomplete().any():
            return rows, pca(rows, 0.99, scale=scale, missing="fit")
        filler = pca(rows, scale=scale, missing="fit")
        return Dense(filler.fill(rows.values), rows.weights, rows.columns), filler

    @property
    def fields(self) -> dict[str, Any]:
        """What a `Model` or a `NonlinearVariant` keeps of its data, to open new rows alike."""
        return {
            "columns": self.rows.columns,
            "n_rows": self.rows.n_rows,
            "missing": self.table.missing,
            "steps": self.steps,
            "input_columns": self.table.columns if self.steps else None,
            "n_inputs": self.table.block.n_columns if self.steps else None,
        }
