"""Numbers and categories together: factor analysis of mixed data (FAMD).

Each category becomes a column of zeros and ones, divided by the root of its frequency. A
categorical column then gives a component at most the variance that a standardised number can.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from eckart.arrays import Array
from eckart.decompose import Options
from eckart.interpret.fitting import fit_all
from eckart.messages import listed
from eckart.names import Names, find_columns
from eckart.numerics.signs import oriented
from eckart.results.decomposition import OnModel, variance_grid
from eckart.results.model import Model
from eckart.results.result import Summary
from eckart.sources.categories import MISSING, Categorical, Category
from eckart.sources.dense import Dense
from eckart.sources.tables import Rows, open_rows
from eckart.system.memory import require_memory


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
    categories: dict[Hashable, tuple[Category, ...]]

    @classmethod
    def of(
        cls, table: Rows, columns: Sequence[Categorical], weights: Array | None, missing: str
    ) -> "Coding":
        """The categories that the rows to be fitted have."""
        counted = np.ones(len(table.values), bool) if weights is None else weights > 0
        if missing == "drop":
            counted &= ~np.isnan(table.values).any(axis=1)
        if missing != "fit":
            counted &= ~np.any([column.is_missing for column in columns], axis=0)
        return cls(table.names, {c.name: c.among(counted).categories for c in columns})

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

    def encode(self, table: Rows, columns: Sequence[Categorical], missing: str) -> Rows:
        """The table of `columns`. A category that the fit never saw has zeros throughout."""
        if not all(self.categories.values()):
            raise ValueError('no row is complete: pass missing="fit" to use every observed cell')
        shape = len(table.values), len(self.columns)
        job = f"a table with {shape[1]:,} columns for its categories"
        require_memory(24.0 * shape[0] * shape[1], job, "merge the rare categories")
        values = np.empty(shape, order="F")
        for j, name in enumerate(_matched(self.numeric, table)):
            values[:, j] = table.column(name)
        for column, (name, span) in zip(columns, self.spans.items(), strict=True):
            kinds = self.categories[name]
            values[:, span].T[:] = np.arange(len(kinds))[:, None] == column.recoded(kinds).codes
            if MISSING in column.categories and MISSING not in kinds:
                if missing == "refuse":
                    raise _missing_category(column)
                values[column.is_missing, span] = np.nan
        return table.with_values(values, self.columns)

    def divisors(self, mean: Array, std: Array, freedom_share: float) -> Array:
        """What each centred column is divided by. `freedom_share` is (n - ddof) / n."""
        indicator = np.arange(mean.shape[-1]) >= len(self.numeric)
        divisors = np.where(indicator, np.sqrt(np.abs(mean) / freedom_share), std)
        return np.where(std > 0, divisors, 1.0)

    def fit(self, rows: Dense, options: Options) -> Model:
        """All the components, as a model of the encoded table.

        The m indicators of a column span the same m - 1 dimensions as that many uncorrelated
        columns of unit variance. With those in their place, this is a PCA of correlations.
        """
        q, spans = len(self.numeric), list(self.spans.values())
        weights = np.ones(rows.n_rows) if rows.weights is None else rows.weights
        shares = [weights @ rows.values[:, span] / rows.weight for span in spans]
        bases = [_at_right_angles_to(np.sqrt(share)) for share in shares]
        contrasts = [
            basis / np.sqrt(share) @ rows.values[:, span].T
            for basis, share, span in zip(bases, shares, spans, strict=True)
        ]
        values = np.vstack([rows.values[:, :q].T, *contrasts]).T
        if not values.size:
            raise ValueError("no column varies, so there is nothing to analyse")
        names = (*self.numeric, *range(q, values.shape[1]))
        count = min(options.k, *values.shape) if isinstance(options.k, int) else None
        found = fit_all(Dense(values, rows.weights, names), options._replace(k=count))[0]

        ends = np.cumsum([q, *map(len, bases)])
        own, *parts = np.split(found.components, ends[:-1], axis=1)
        components = np.hstack([own, *map(np.matmul, parts, bases)])
        share, freedom_share = np.concatenate(shares), 1 - found.ddof / found.weight
        varies = np.concatenate([np.full(len(part), len(part) > 1) for part in shares])
        mean = np.r_[found.mean[:q], share]
        std = np.r_[found.std[:q], np.sqrt(varies * share * (1 - share) / freedom_share)]
        return replace(
            found,
            components=oriented(components, options.sign),
            mean=mean,
            scale=self.divisors(mean, std, freedom_share),
            std=std,
            columns=self.columns,
        )

    def links(self, model: Model) -> Links:
        starts = [*range(len(self.numeric)), *(span.start for span in self.spans.values())]
        parts = np.add.reduceat(model.components.T**2, starts) * (model.deviations > 0)
        return Links((*self.numeric, *self.categories), parts * model.eigenvalues, 100 * parts)


@dataclass(frozen=True, eq=False, repr=False)
class MixedModel(OnModel):
    """The components of mixed data, with what it takes to score new rows.

    Attributes:
        model: the components, with a column for each number and for each category.
        numeric: the names of the numeric columns.
        categories: each categorical column's name, and its categories.
    """

    kind: ClassVar[str] = "mixed"

    model: Model
    numeric: Names
    categories: tuple[tuple[Hashable, tuple[Category, ...]], ...]

    @classmethod
    def of(cls, model: Model, coding: Coding) -> "MixedModel":
        return cls(model, coding.numeric, tuple(coding.categories.items()))

    def transform(self, data: Any) -> Any:
        """The scores of a table's rows, in the kind of container that they came in."""
        table, coding = open_rows(data, interpret=True), self._coding
        columns = [Categorical.of(n, table.column(n)) for n in _matched(coding.categories, table)]
        for column, kinds in zip(columns, coding.categories.values(), strict=True):
            if unseen := [kind for kind in column.categories if kind not in (*kinds, MISSING)]:
                raise ValueError(
                    f"column {column.name!r} has the category {unseen[0]!r}, which the analysis "
                    f"never saw: use one of {listed(kinds)}"
                )
        scores = self.model.transform(coding.encode(table, columns, self.model.missing).values)
        dtype = np.promote_types(table.dtype, self.model.components.dtype)
        return table.block.wrap_output(scores.astype(dtype, copy=False), self.model.names)

    def inverse_transform(self, scores: Any) -> Any:
        """The numbers that these scores stand for, and a share for each category."""
        return self.model.inverse_transform(scores)

    def summary(self) -> Summary:
        title = (
            f"PCA of mixed data (columns standardised): {len(self.numeric):,} numeric and "
            f"{len(self.categories):,} categorical columns, {len(self.explained):,} kept"
        )
        grid = variance_grid("Variance", self.model.names, self.eigenvalues, self.explained)
        return Summary(title, [grid])

    def check_loaded(self) -> None:
        if [*map(str, self._coding.columns)] != [*map(str, self.model.columns or ())]:
            raise ValueError("categories that are not those of the model")

    @property
    def _coding(self) -> Coding:
        return Coding(self.numeric, dict(self.categories))


def _matched(names: Any, table: Rows) -> Names:
    return find_columns(map(str, names), table.headings, "the analysis")


def _at_right_angles_to(vector: Array) -> Array:
    """Orthonormal rows that complete a vector to a basis."""
    return np.linalg.qr(vector[:, None], mode="complete")[0].T[1:]


def _missing_category(column: Categorical) -> ValueError:
    return ValueError(
        f"column {column.name!r} has a missing value at row index {column.is_missing.argmax()}: "
        'pass missing="drop" to leave out incomplete rows, or missing="fit" to make it a category'
    )
