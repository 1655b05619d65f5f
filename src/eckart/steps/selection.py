"""The steps that keep some of the columns."""

from dataclasses import field, replace
from functools import cached_property
from typing import Annotated, ClassVar, NamedTuple, Self

import numpy as np

from eckart.arrays import Array
from eckart.names import Names
from eckart.numerics.sparse_parts import scaled_sums, selected
from eckart.schema import floats, integers, record
from eckart.sources.block import Block
from eckart.steps.columns import ColumnSpread
from eckart.steps.entries import csr_view, entries, is_sparse, refuse_cell, with_entries
from eckart.steps.expression import Expression
from eckart.steps.rows import RowDivision, Total, divided
from eckart.steps.step import FittedRows, Step

# Genes are compared with those in the same of this many equal ranges of mean expression.
MEAN_BINS = 20
# No count has a larger logarithm than this.
LARGEST_LOGARITHM = 40


@record
class Keep(Step):
    """The columns at these rising `positions`, of `width`. Nameless ones are named V1, V2, ..."""

    kind: ClassVar[str] = "keep"
    name: ClassVar[str] = "mask"
    acts_on: ClassVar[str] = "column"

    positions: Annotated[Array, "_", integers] = field(default_factory=lambda: np.empty(0, int))
    width: int = 0

    def check_loaded(self) -> None:
        if (np.diff(self.positions, prepend=-1, append=self.width) <= 0).any():
            raise ValueError("the positions must rise, within the width")

    def apply(self, block: Block) -> Block:
        if block.n_columns != self.width:
            raise ValueError(f"the step {self} takes {self.width} columns, not {block.n_columns}")
        names = self._names(block.columns)
        if is_sparse(block):
            kept = csr_view(*selected(block.values, self._places), len(self.positions))
            return block.with_values(kept, names)
        return block.with_values(block.values_in(self.positions), names)

    def folded(self, matrix: Array, bias: Array) -> tuple[Array, Array]:
        widened = np.zeros((self.width, matrix.shape[1]))
        widened[self.positions] = matrix
        return widened, bias

    def served(self, rows: Expression) -> Expression:
        return rows.select(self.positions)

    def _names(self, columns: Names | None) -> Names:
        # Every part of the data has the same tuple, and naming genes takes as long as picking them.
        known = self.__dict__.get("_named")
        if known is None or known[0] is not columns:
            names = [columns[j] if columns else f"V{j + 1}" for j in self.positions.tolist()]
            known = self.__dict__["_named"] = columns, tuple(names)
        return known[1]

    @cached_property
    def _places(self) -> Array:
        places = np.full(self.width, -1, np.int32)
        places[self.positions] = np.arange(len(self.positions))
        return places


@record
class Top(Keep):
    kind: ClassVar[str] = "top"
    name: ClassVar[str] = "top"

    count: int

    def __repr__(self) -> str:
        return f"top:{self.count}"

    def learnt(self, rows: FittedRows) -> Self:
        order = np.argsort(-rows.reduce(ColumnSpread.of).variance, kind="stable")
        return replace(self, positions=np.sort(order[: self.count]), width=rows.n_columns)


@record
class VariableGenes(Keep):
    """The genes whose dispersion is furthest above that of genes with a like mean (Satija, 2015).

    Attributes:
        means, dispersions, normalised: for every gene, as scanpy names the first two.
    """

    kind: ClassVar[str] = "hvg"
    name: ClassVar[str] = "hvg"

    count: int
    means: Annotated[Array | None, "genes", floats] = None
    dispersions: Annotated[Array | None, "genes", floats] = None
    normalised: Annotated[Array | None, "genes", floats] = None

    def __repr__(self) -> str:
        return f"hvg:{self.count}"

    def learnt(self, rows: FittedRows) -> Self:
        return self._chosen(rows.reduce(lambda block: _spread_of_counts(_counts(block))))

    def learnt_from_counts(self, rows: FittedRows) -> Self:
        """The same from the rows before `log1p`, so that no logarithm need be undone."""
        return self._chosen(rows.reduce(_spread_of_counts))

    def learnt_with(self, division: RowDivision, rows: FittedRows) -> tuple[RowDivision, Self]:
        """A division that comes before `log1p`, and this step, from one pass over the counts.

        The median that `total` learns only multiplies every count by one number.
        """
        learns = isinstance(division, Total) and division.given is None
        tried = Total(given=1.0) if learns else division

        def survey(block: Block) -> _Survey:
            divisors = tried.divisors(block)
            return _Survey(_spread_of_counts(block, divisors), [(divisors, block.weights)])

        spread, sums = rows.reduce(survey)
        if learns:
            division = total = Total.of_sums(sums)
            mean, squares = spread.mean * total.median, spread.squares * total.median**2
            spread = ColumnSpread(spread.weight, mean, squares)
        return division, self._chosen(spread)

    def _chosen(self, spread: ColumnSpread) -> Self:
        with np.errstate(all="ignore"):
            means = np.log1p(spread.mean)
            ratios = spread.variance / spread.mean
            dispersions = np.log(np.where(ratios > 0, ratios, np.nan))
            normalised = _within_bins(dispersions, means)
        ranked = np.sort(normalised[~np.isnan(normalised)])
        if not len(ranked):
            raise ValueError(
                "the step hvg finds no column that varies about a positive mean: "
                "it is for counts, after total and log1p, so use top for other data"
            )
        return replace(
            self,
            # Genes that tie with the last are kept too.
            positions=np.flatnonzero(normalised >= ranked[-self.count :][0]),
            width=len(means),
            means=means,
            dispersions=dispersions,
            normalised=normalised,
        )


class _Survey(NamedTuple):
    """The spread of divided counts, and each block's divisors and weights."""

    spread: ColumnSpread
    divisors: list[tuple[Array, Array | None]]

    def __add__(self, other: "_Survey") -> "_Survey":  # type: ignore[override]
        return _Survey(self.spread + other.spread, self.divisors + other.divisors)


def _counts(block: Block) -> Block:
    values = entries(block)
    if (is_large := values > LARGEST_LOGARITHM).any():
        why = "which is too large for the logarithm that the step hvg expects"
        refuse_cell(block, is_large, why, "put the steps total and log1p before it")
    return with_entries(block, np.expm1(values))


def _spread_of_counts(block: Block, divisors: Array | None = None) -> ColumnSpread:
    """Counts vary about as much as they are large, so plain sums lose none of their digits."""
    divisors = np.ones(block.n_rows, block.dtype) if divisors is None else divisors
    if is_sparse(block):
        factors = 1 / np.where(divisors > 0, divisors, 1).astype(float)
        sums, squares = scaled_sums(block.values, factors, block.weights)
        if not np.isnan(sums).any():
            mean, weight = sums / block.weight, np.full(len(sums), float(block.weight))
            return ColumnSpread(weight, mean, np.maximum(squares - sums * mean, 0))
    return ColumnSpread.of(divided(block, divisors))


def _within_bins(dispersions: Array, means: Array) -> Array:
    """Each dispersion as a standard score in its bin of means. One that is alone there gets 1."""
    edges = np.linspace(np.nanmin(means), np.nanmax(means), MEAN_BINS + 1)
    bins = np.searchsorted(edges[1:-1], means)
    normalised = np.full(len(means), np.nan)
    for number in range(MEAN_BINS):
        own = dispersions[genes := np.flatnonzero((bins == number) & ~np.isnan(dispersions))]
        normalised[genes] = (own - own.mean()) / own.std(ddof=1) if len(own) > 1 else 1
    return normalised
