"""The rows that a variant for tables is fitted to."""

from typing import Any, NamedTuple

import numpy as np

from eckart.arrays import Array
from eckart.decompose import open_for_steps, parse_steps, pca
from eckart.messages import Remark, argument
from eckart.names import column_names
from eckart.remarks import named, remark
from eckart.results.model import Model
from eckart.scatter import degrees_of_freedom
from eckart.sources.covariates import rows_beside
from eckart.sources.dense import Dense
from eckart.sources.opening import in_memory
from eckart.sources.tables import Rows, open_rows
from eckart.steps.divisors import Scale, name_of, rule_for
from eckart.steps.learning import learn_in_memory
from eckart.steps.spectrum import spectrum_rows
from eckart.steps.step import Steps, covariates_of


class Training(NamedTuple):
    """A table, and those of its `rows` that take part, after the `steps` learnt from them.

    Attributes:
        scale: True, False, "pareto", or the (p,) divisors that were given.
    """

    table: Rows
    rows: Dense
    steps: Steps
    scale: Any

    @classmethod
    def of(
        cls,
        data: Any,
        missing: str,
        weights: Any = None,
        *,
        steps: Any = (),
        meta: Any = None,
        scale: Scale = False,
    ) -> "Training":
        steps, covariates = parse_steps(steps), {}
        data = open_for_steps(data, steps, meta)
        if covariates_of(steps):
            data = in_memory(data)
            covariates = dict(data.covariates)
        table = rows_beside(open_rows(data, weights=weights, missing=missing), covariates)
        table = spectrum_rows(table, steps)
        steps, rows = learn_in_memory(steps, table)
        degrees_of_freedom(rows.weight, 1)
        if missing == "fit" and (empty := np.flatnonzero(np.isnan(rows.values).all(axis=0))).size:
            name = int(empty[0]) if rows.columns is None else rows.columns[empty[0]]
            raise ValueError(f"column {name!r} has no observed value: leave it out")
        return cls(table, rows, steps, rule_for(scale, rows, table.block))

    def remarks(self, std: Array, filler: Model | None = None) -> tuple[Remark, ...]:
        """What was done with the table, given its columns' deviations and what filled its cells."""
        found = list(self.table.remarks)
        if not std.all():
            names = column_names(self.rows.columns, len(std))
            found.append(remark("constant", named(names, std == 0)))
        if filler is not None and not filler.converged:
            found.append(remark("cells-not-converged"))
        return tuple(found)

    def filled(self) -> tuple[Dense, Model | None]:
        """With missing="fit", the rows as plain PCA fills them, and the model that does so."""
        rows, scale = self.rows, self.scale
        if self.table.missing != "fit":
            return rows, None
        if not rows.incomplete().any():
            return rows, pca(rows, 0.99, scale=scale, missing="fit")
        filler = pca(rows, scale=scale, missing="fit")
        return Dense(filler.fill(rows.values), rows.weights, rows.columns), filler

    @property
    def scaling(self) -> dict[str, Any]:
        """What a result keeps of `scale`, beside the divisors."""
        return {"scaled": self.scale is not False, "scaled_by": name_of(self.scale)}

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
            "layer": self.table.block.layer,
        }


def refuse_weights(weights: Any, function: str) -> None:
    if weights is not None:
        raise ValueError(
            f"{function} takes no {argument('weights')}: it decides itself what to trust, by a "
            "majority in which each row counts once. Leave rows out, or repeat them"
        )
