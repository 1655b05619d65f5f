"""The step that removes from each column what some covariates predict of it."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Annotated, Any, ClassVar, Self

import numpy as np

from eckart.arrays import FLOAT64, Array, epsilon
from eckart.messages import Remark, listed, log, quoted
from eckart.schema import Saved, booleans, record
from eckart.sources.block import Block, gaps_in
from eckart.sources.errors import BadCellError
from eckart.sources.meta import as_numbers, cell_text
from eckart.steps.columns import ColumnSpread
from eckart.steps.entries import csr_view, dense_rows, stored_matrix
from eckart.steps.step import FittedRows, Step
from eckart.system.memory import require_memory

# Each category takes a dense row of coefficients, so a column of ids is refused.
MOST_CATEGORIES = 1000
# Covariates that are this near to being collinear, in their squares, are taken to be so.
COLLINEAR = 1e-12
GAPS = (
    "Rows that lack {names} for the step regress: {count:,}. A missing number is taken to be the "
    "mean, and missing categories form one of their own."
)


@record
class Covariate(Saved):
    """A column of numbers with its mean and deviation, or one of these sorted `categories`."""

    kind: ClassVar[str] = "covariate"

    name: str
    categories: tuple[str, ...] = ()
    mean: float = 0.0
    std: float = 1.0

    @property
    def width(self) -> int:
        """The columns that it takes in the design matrix."""
        return len(self.categories) or 1

    def learnt(self, parts: list[Array], weights: Array) -> Self:
        if count := sum(int(gaps_in(cells).sum()) for cells in parts):
            log(Remark("covariate-gaps", GAPS, names=(self.name,), count=count))
        if all(cells.dtype.kind == "f" for cells in parts):
            cells = np.concatenate(parts)
            seen = np.isfinite(cells)
            if not seen.any():
                raise ValueError(f"column {self.name!r} has no observed value: leave it out")
            origin = cells[seen][0]
            mean = origin + np.average(cells[seen] - origin, weights=weights[seen])
            std = np.average((cells[seen] - mean) ** 2, weights=weights[seen]) ** 0.5
            return replace(self, categories=(), mean=float(mean), std=float(std) or 1.0)
        categories = np.unique(
            np.concatenate([np.unique(_texts(cells)) for cells in parts])
        ).tolist()
        if len(categories) > min(MOST_CATEGORIES, len(weights) - 1):
            raise ValueError(
                f"column {self.name!r} has {len(categories):,} categories in {len(weights):,} "
                f"rows, such as {listed(categories, 3)}, which are too many for the step regress: "
                "if it is meant to hold numbers, correct the cells that are text"
            )
        return replace(self, categories=tuple(categories))

    def coded(self, cells: Array) -> tuple[Array, Array]:
        """Each row's one entry in the design matrix: its place among the `width`, and its value."""
        if self.categories:
            texts, known = _texts(cells), np.array(self.categories)
            places = np.minimum(known.searchsorted(texts), len(known) - 1)
            advice = f"the step regress was fitted to {listed(self.categories)}"
            is_known = known[places] == texts
            self._refuse(~is_known & ~gaps_in(texts), texts, "the new category", advice)
            # A gap, where the fitted rows had none, is taken to have no effect of its own.
            return places, is_known.astype(FLOAT64)
        if cells.dtype.kind != "f":
            numbers = [as_numbers(cells[i : i + 1]) for i in range(len(cells))]
            is_text = np.array([number.dtype.kind != "f" for number in numbers])
            self._refuse(is_text, cells, "the text", "the step regress was fitted to numbers")
            cells = np.concatenate(numbers)
        self._refuse(np.isinf(cells), cells, "the value", "correct it")
        return np.zeros(len(cells), np.intp), np.nan_to_num((cells - self.mean) / self.std)

    def _refuse(self, is_bad: Array, cells: Array, problem: str, advice: str) -> None:
        for row in np.flatnonzero(is_bad)[:1].tolist():
            error = BadCellError(row, 0, (self.name,), advice)
            error.problem = f"{problem} {quoted(cells[row])}"
            raise error


@record
class Regress(Step):
    """Each column less its least-squares fit on the covariates and a constant.

    Attributes:
        coefficients: those of the covariates' columns in the design matrix.
        is_explained: the columns of which only rounding would be left, and which become zero.
    """

    kind: ClassVar[str] = "regress"
    name: ClassVar[str] = "regress"
    acts_on: ClassVar[str] = "column"

    terms: tuple[Covariate, ...]
    intercept: Annotated[Array, "p"] = field(default_factory=lambda: np.empty(0))
    coefficients: Annotated[Array, "_ p"] = field(default_factory=lambda: np.empty((0, 0)))
    is_explained: Annotated[Array | None, "p", booleans] = None

    @classmethod
    def on(cls, names: list[str]) -> Self:
        return cls(terms=tuple(Covariate(name=name) for name in dict.fromkeys(names)))

    def __repr__(self) -> str:
        return f"regress:{','.join(self.covariates)}"

    @property
    def covariates(self) -> tuple[str, ...]:
        return tuple(term.name for term in self.terms)

    def check_loaded(self) -> None:
        if not self.terms or len(self.coefficients) != sum(term.width for term in self.terms):
            raise ValueError("the coefficients do not match the covariates")

    def learnt(self, rows: FittedRows) -> Self:
        survey = rows.reduce(_Survey.of)
        spread, weights = survey.spread.observed(rows), np.concatenate(survey.weights)
        terms = [t.learnt([part[t.name] for part in survey.cells], weights) for t in self.terms]
        step = replace(self, terms=tuple(terms), is_explained=None)
        sums = rows.reduce(partial(_NormalEquations.of, step, spread.mean))
        solved = sums.solved()
        step = replace(step, intercept=spread.mean + solved[-1], coefficients=solved[:-1])
        # The subtraction cannot tell a small remainder from none, so that takes another pass.
        if (spread.squares * (1 - 1e-9) < np.sum(solved * sums.right, axis=0)).any():
            left = rows.reduce(step._squares_left)
            sizes = spread.squares + spread.weight * spread.mean**2
            step = replace(step, is_explained=left <= (32 * epsilon(survey.dtype)) ** 2 * sizes)
        return step

    def apply(self, block: Block) -> Block:
        design = self.design(block)
        if stored_matrix(block) is None:
            residuals = dense_rows(block) - self.intercept
            residuals -= design @ self.coefficients
            if self.is_explained is not None:
                residuals *= ~self.is_explained
            return block.with_values(residuals.astype(block.dtype, copy=False), block.columns)
        from eckart.sources.low_rank import as_low_rank_sum

        factors = design, -self.coefficients
        rest = as_low_rank_sum(block).plus(factors=factors, constant=-self.intercept)
        return rest if self.is_explained is None else rest.times(1.0 - self.is_explained)

    def folded(self, matrix: Array, bias: Array) -> tuple[Array, Array]:
        raise ValueError(
            "the step regress needs covariates beside the rows, so no matrix gives the scores: "
            "use transform"
        )

    def design(self, block: Block) -> Any:
        """(n, r) a sparse matrix: standard scores of numbers, and indicators of categories."""
        n, count = block.n_rows, len(self.terms)
        places, values, start = np.empty((n, count), np.int32), np.empty((n, count)), 0
        for position, term in enumerate(self.terms):
            if n and term.name not in block.covariates:
                raise ValueError(f"the step regress needs the column {term.name!r} with the rows")
            own, values[:, position] = term.coded(block.covariates.get(term.name, np.empty(0)))
            places[:, position], start = start + own, start + term.width
        return csr_view(values.ravel(), places.ravel(), count * np.arange(n + 1), start)

    def _squares_left(self, block: Block) -> Array:
        squares = np.zeros(block.n_columns)
        for part in block.parts(block.n_columns):
            left = self.apply(part.with_values(part.to_numpy().astype(FLOAT64), None)).values
            squares += _weights(part) @ np.nan_to_num(left) ** 2
        return squares


@dataclass(frozen=True)
class _Survey:
    """The first pass: the columns' means, and each block's covariates and weights."""

    spread: ColumnSpread
    cells: list[Any]
    weights: list[Array]
    dtype: np.dtype[Any]

    @classmethod
    def of(cls, block: Block) -> "_Survey":
        cells = {name: column.copy() for name, column in block.covariates.items()}
        return cls(ColumnSpread.of(block), [cells], [_weights(block)], block.dtype)

    def __add__(self, other: "_Survey") -> "_Survey":
        spread, cells = self.spread + other.spread, self.cells + other.cells
        return _Survey(spread, cells, self.weights + other.weights, self.dtype)


@dataclass(frozen=True)
class _NormalEquations:
    """The second pass: DᵀWD and DᵀW(X - mean), for the design D with a last column of ones.

    Attributes:
        lost: (p, r, r) what each column's missing cells take from DᵀWD; 0 if there are none.
    """

    left: Array
    right: Array
    lost: Any

    @classmethod
    def of(cls, step: Regress, mean: Array, block: Block) -> "_NormalEquations":
        from scipy import sparse

        design = sparse.hstack([step.design(block), np.ones((block.n_rows, 1))], "csr")
        weighted = sparse.csr_array(design.multiply(_weights(block)[:, None]))
        left = (weighted.T @ design).toarray()
        if block.incomplete().any():
            return cls(left, *_with_gaps(block, mean, design))
        if stored_matrix(block) is None:
            return cls(left, weighted.T @ (dense_rows(block) - mean), 0)
        from eckart.sources.low_rank import as_low_rank_sum

        return cls(left, as_low_rank_sum(block).plus(constant=-mean).combined(weighted.T), 0)

    def __add__(self, other: "_NormalEquations") -> "_NormalEquations":
        left, right = self.left + other.left, self.right + other.right
        return _NormalEquations(left, right, self.lost + other.lost)

    def solved(self) -> Array:
        """(r, p). Categories are collinear with the ones, so these are the least solutions."""
        inverse = np.linalg.pinv(self.left - self.lost, rtol=COLLINEAR, hermitian=True)
        return inverse @ self.right if inverse.ndim == 2 else np.matvec(inverse, self.right.T).T


def _with_gaps(block: Block, mean: Array, design: Any) -> tuple[Array, Array]:
    """The sums `right` and `lost` of rows that have missing cells."""
    width, p = design.shape[1], block.n_columns
    job = f"regressing {p:,} columns that have missing cells on {width:,} terms"
    require_memory(64.0 * p * width * width, job, "drop the incomplete rows")
    right, lost, start = np.zeros((width, p)), np.zeros((p, width, width)), 0
    for part in block.parts(p):
        own = design[start : start + part.n_rows].toarray()
        weighted, rows = own * _weights(part)[:, None], dense_rows(part) - mean
        gaps = np.isnan(rows)
        right += weighted.T @ np.where(gaps, 0, rows)
        for column in np.flatnonzero(gaps.any(axis=0)):
            lost[column] += weighted[gaps[:, column]].T @ own[gaps[:, column]]
        start += part.n_rows
    return right, lost


def _weights(block: Block) -> Array:
    return np.ones(block.n_rows) if block.weights is None else block.weights


def _texts(cells: Array) -> Array:
    """Categories, which a file may have given as numbers."""
    if cells.dtype.kind != "f":
        return cells
    return np.array(["" if np.isnan(cell) else cell_text(cell) for cell in cells.tolist()], str)
