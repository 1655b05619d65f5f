"""Numbers and categories together: factor analysis of mixed data (FAMD).

Each category becomes a column of zeros and ones, divided by the root of its frequency. A
categorical column then gives a component at most the variance that a standardised number can.
"""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from eckart.decompose import Options
from eckart.interpret.fitting import fit_all
from eckart.interpret.intake import Intake, find_columns, take_in
from eckart.interpret.remarks import listed
from eckart.interpret.supplementary import MISSING, categorise, category_of
from eckart.model import Model
from eckart.numerics.arrays import Array
from eckart.numerics.memory import require_memory
from eckart.sources.dense import Dense
from eckart.summary import Names, degrees_of_freedom


class Links(NamedTuple):
    """The table's own columns, numbers first.

    Attributes:
        coordinates: (q, k) a number's squared correlation with each component, or a
            categorical column's eta2.
        contribution: (q, k) in per cent.
    """

    names: Names
    coordinates: Array
    contribution: Array


@dataclass(frozen=True, eq=False)
class Coding:
    """The numeric columns, and the categories of each categorical one."""

    numeric: Names
    categories: dict[Hashable, tuple[str | float, ...]]

    @classmethod
    def of(cls, intake: Intake, names: Names, weights: Array | None, missing: str) -> "Coding":
        """The categories that the rows to be fitted have."""
        counted = np.ones(len(intake.values), bool) if weights is None else weights > 0
        if missing == "drop":
            counted &= ~np.isnan(intake.values).any(axis=1)
            for name in names:
                counted &= [category_of(cell) != MISSING for cell in intake.column(name).tolist()]
        found = {name: categorise(name, intake.column(name), counted)[0] for name in names}
        if missing != "fit":
            found = {name: tuple(c for c in kinds if c != MISSING) for name, kinds in found.items()}
        if not all(found.values()):
            raise ValueError('no row is complete: pass missing="fit" to use every observed cell')
        return cls(intake.names, found)

    @property
    def columns(self) -> Names:
        pairs = ((name, kind) for name, kinds in self.categories.items() for kind in kinds)
        return (*self.numeric, *(f"{name}={kind}" for name, kind in pairs))

    @property
    def spans(self) -> dict[Hashable, slice]:
        """Where each categorical column's indicators stand among `columns`."""
        ends = np.cumsum([len(self.numeric), *map(len, self.categories.values())]).tolist()
        return dict(zip(self.categories, map(slice, ends, ends[1:]), strict=True))

    def dimensions(self, model: Model) -> int:
        """How many directions can vary: each column's indicators add up to 1."""
        varying = np.count_nonzero(model.std[: len(self.numeric)])
        return int(varying) + sum(len(kinds) - 1 for kinds in self.categories.values())

    def encode(self, intake: Intake, missing: str) -> Intake:
        """The table of `columns`. A category that the fit never saw has zeros throughout."""
        shape = len(intake.values), len(self.columns)
        job = f"a table with {shape[1]:,} columns for its categories"
        require_memory(16.0 * shape[0] * shape[1], job, "merge the rare categories")
        values = np.empty(shape)
        for j, name in enumerate(find_columns(self.numeric, intake.headings, "the analysis")):
            values[:, j] = intake.column(name)
        for name, span in self.spans.items():
            cells = intake.column(*find_columns([str(name)], intake.headings, "the analysis"))
            values[:, span] = _indicators(name, cells, self.categories[name], missing)
        return replace(intake, values=values, columns=self.columns)

    def divisors(self, mean: Array, std: Array, freedom_share: Array | float) -> Array:
        """What each centred column is divided by. `freedom_share` is (n - ddof) / n."""
        indicator = np.arange(mean.shape[-1]) >= len(self.numeric)
        divisors = np.where(indicator, np.sqrt(np.abs(mean) / freedom_share), std)
        return np.where(std > 0, divisors, 1.0)

    def fit(self, rows: Dense, options: Options) -> Model:
        """All the components, as a model of the encoded table."""
        weights = np.ones(rows.n_rows) if rows.weights is None else rows.weights
        if options.missing == "refuse":
            rows.check_cells()
        present = ~np.isnan(rows.values) * weights[:, None]
        totals = present.sum(axis=0)
        mean = np.nansum(present * rows.values, axis=0) / np.where(totals > 0, totals, 1)
        squares = np.nansum(present * (rows.values - mean) ** 2, axis=0)
        varies = np.fmax.reduce(rows.values) > np.fmin.reduce(rows.values)
        share = degrees_of_freedom(rows.weight, options.ddof) / rows.weight
        std = np.sqrt(squares / np.where(totals > 0, totals, 1) / share) * varies
        scale = self.divisors(mean, std, share)
        scaled = Dense(rows.values / scale, rows.weights, rows.columns)
        model = fit_all(scaled, options._replace(scale=False))[0]
        model = replace(
            model, mean=model.mean * scale, scale=scale, std=model.std * scale, scaled=True
        )
        return model.truncate(min(self.dimensions(model), len(model.components)))

    def transform(self, data: Any, model: Model) -> Any:
        intake = take_in(data)[0]
        if not isinstance(intake, Intake):
            raise ValueError("a matrix has no rows to score: pass a table")
        for name, kinds in self.categories.items():
            cells = intake.column(*find_columns([str(name)], intake.headings, "the analysis"))
            for unseen in {*map(category_of, cells.tolist())} - {*kinds, MISSING}:
                raise ValueError(
                    f"column {name!r} has the category {unseen!r}, which the analysis never saw: "
                    f"use one of {listed(kinds)}"
                )
        scores = model.transform(self.encode(intake, model.missing).values)
        return intake.dress(scores, model.names)

    def links(self, model: Model) -> Links:
        starts = [*range(len(self.numeric)), *(span.start for span in self.spans.values())]
        parts = np.add.reduceat(model.components.T**2, starts) * (model.deviations > 0)
        return Links((*self.numeric, *self.categories), parts * model.eigenvalues, 100 * parts)


def _indicators(
    name: Hashable, cells: Array, kinds: tuple[str | float, ...], missing: str
) -> Array:
    place = {kind: i for i, kind in enumerate(kinds)}
    place.setdefault(MISSING, -2)
    codes = np.array([place.get(category_of(cell), -1) for cell in cells.tolist()], np.intp)
    absent = codes == -2
    if missing == "refuse" and absent.any():
        raise ValueError(
            f"column {name!r} has a missing value at row index {absent.argmax()}: pass "
            'missing="drop" to leave out incomplete rows, or missing="fit" to make it a category'
        )
    return np.where(absent[:, None], np.nan, codes[:, None] == np.arange(len(kinds)))
