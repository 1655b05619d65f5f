"""What each method finds. `result.py` adds the plots and the report."""

from functools import cached_property
from typing import Annotated, Any, ClassVar

import numpy as np

from eckart.arrays import FLOAT64, Array
from eckart.checks import Missing
from eckart.interpret.analysis.adequacy import ChiSquareTest
from eckart.interpret.analysis.contributions import frozen
from eckart.interpret.fitting import ratio
from eckart.interpret.ordination.cells import checked_counts, refuse_negative
from eckart.interpret.ordination.dimensions import map_remark
from eckart.interpret.ordination.points import Categories, Cloud, placed
from eckart.messages import Remark
from eckart.names import Names
from eckart.results.decomposition import Fit, or_one_row
from eckart.results.projection import Inputs
from eckart.schema import record
from eckart.sources.block import Block
from eckart.variants.kernel.matrix import doubly_centred, untiled

# Rounding the distances to a few digits makes negative eigenvalues up to this share of the first.
ROUNDING = 1e-4


@record
class Ordination(Fit):
    """n rows in k dimensions.

    Attributes:
        eigenvalues: (k,) descending.
        rows: every row of the table. Those that were not fitted have the weight 0.
        source: the name of the file that was read, or "".
        reader_remarks: what its reader skipped.
    """

    prefix: ClassVar[str] = "Dim"

    eigenvalues: Annotated[Array, "k"]
    rows: Annotated[Cloud, "n k"]
    converged: bool
    remarks: tuple[Remark, ...]
    source: str = ""
    reader_remarks: tuple[Remark, ...] = ()

    @property
    def k(self) -> int:
        return len(self.eigenvalues)

    @property
    def n_rows(self) -> int:
        return int(np.count_nonzero(self.rows.weights))

    @property
    def scores(self) -> Array:
        """(n, k) the rows' principal coordinates."""
        return self.rows.coordinates

    @property
    def supplementary_rows(self) -> Array:
        """The positions of the rows that were placed on the map without shaping it."""
        return np.flatnonzero((self.rows.weights == 0) & np.isfinite(self.rows.distance))

    @property
    def shares(self) -> Array:
        """The share of each dimension whose eigenvalue was found, kept or not."""
        raise NotImplementedError

    @property
    def explained(self) -> Array:
        """(k,) each dimension's share."""
        return self.shares[: self.k]

    @property
    def cumulative(self) -> Array:
        return np.cumsum(self.explained)


@record
class Inertias(Ordination):
    """The part that simple and multiple correspondence analysis share.

    Attributes:
        spectrum: the leading eigenvalues, kept or not: all of them for a small table.
        total_inertia: the sum of all the eigenvalues.
        has_names: whether the table's columns had names of their own.
    """

    spectrum: Annotated[Array, "_"]
    total_inertia: float
    has_names: bool

    def check_loaded(self) -> None:
        if len(self.spectrum) < self.k:
            raise ValueError("fewer eigenvalues than dimensions")

    @property
    def shares(self) -> Array:
        return ratio(self.spectrum, self.total_inertia)


@record
class CountSolution(Inertias):
    """A correspondence analysis of a table of counts.

    Attributes:
        variables: its p columns. Like the rows, they have their totals as weights.
        supplementary: the columns that were placed on the map without shaping it.
        counts: (n, p) the table times its rows' weights, if it is small enough to keep.
        is_whole: whether the table holds whole counts, as the test needs.
    """

    kind: ClassVar[str] = "correspondence"

    variables: Annotated[Cloud, "k"]
    supplementary: Annotated[Cloud | None, "k"]
    counts: Annotated[Array | None, "n p"]
    is_whole: bool
    missing: str

    def check_loaded(self) -> None:
        super().check_loaded()
        if self.counts is not None and self.counts.shape[1] != len(self.variables):
            raise ValueError("the counts are not those of the columns")

    @property
    def columns(self) -> Names | None:
        return self.variables.names if self.has_names else None

    @property
    def total(self) -> float:
        """The sum of the counts that were fitted."""
        return float(self.rows.weights.sum())

    @property
    def shape(self) -> tuple[int, int]:
        """The rows and columns that were fitted."""
        return self.n_rows, int(np.count_nonzero(self.variables.weights))

    @property
    def test(self) -> ChiSquareTest:
        """Pearson's test that the rows and the columns are independent."""
        df = (self.shape[0] - 1) * (self.shape[1] - 1)
        if not self.is_whole:
            return ChiSquareTest(np.nan, df, map_remark("not-counts"))
        return ChiSquareTest(self.total * self.total_inertia, df)

    @property
    def cramers_v(self) -> float:
        """The strength of the association, from 0 to 1."""
        return float(np.sqrt(self.total_inertia / (min(self.shape) - 1)))

    @property
    def thin_share(self) -> float:
        """The share of the cells in which independence expects a count under 5."""
        rows, columns = self.rows.weights, np.sort(self.variables.mass[self.variables.weights > 0])
        return float(np.searchsorted(columns, 5 / rows[rows > 0]).mean()) / len(columns)

    @property
    def expected(self) -> Array:
        """(n, p) the counts that independence would give."""
        return np.outer(self.rows.weights, self.variables.mass)

    @property
    def residuals(self) -> Array | None:
        """(n, p) the adjusted residuals: the counts less those expected, in standard errors."""
        if self.counts is None:
            return None
        expected = self.expected
        variance = expected * np.outer(1 - self.rows.mass, 1 - self.variables.mass)
        return (self.counts - expected) / np.sqrt(np.where(variance > 0, variance, np.nan))

    @or_one_row
    def transform(self, data: Any) -> Any:
        """The scores of new rows of counts, in the same kind of container. Empty rows get NaN."""
        from eckart.interpret.ordination.tables import read_new

        def scores(block: Block) -> Array:
            counts = checked_counts(block, self.missing).counts
            return placed(counts, self.variables, self.eigenvalues)[0]

        source = Inputs(self.columns, len(self.variables)).open(read_new(data, self.columns))
        return source.map_rows(scores, self.names)


@record
class AnswerSolution(Inertias):
    """A multiple correspondence analysis of the answers to some questions.

    Attributes:
        variables: their categories.
        supplementary: the categories of the columns that did not shape the map.
        supplementary_numbers: such columns of numbers. Their coordinates are their correlations
            with the dimensions.
        adjusted_inertia: Greenacre's total: what lies between different variables.
    """

    kind: ClassVar[str] = "multiple correspondence"

    variables: Annotated[Categories, "k"]
    supplementary: Annotated[Categories | None, "k"]
    supplementary_numbers: Annotated[Cloud | None, "k"]
    adjusted_inertia: float
    missing: Missing

    @property
    def columns(self) -> Names | None:
        return self.variables.variables if self.has_names else None

    @property
    def eta2(self) -> Array:
        """(q, k) how closely each variable goes with each dimension, from 0 to 1."""
        return self.variables.eta2

    @property
    def adjusted_shares(self) -> Array:
        """Greenacre's share for each eigenvalue in `spectrum`."""
        return adjusted_shares(self.spectrum, len(self.variables.levels), self.adjusted_inertia)

    @property
    def adjusted_explained(self) -> Array:
        """(k,) each dimension's share of the association between different variables."""
        return self.adjusted_shares[: self.k]

    @or_one_row
    def transform(self, data: Any) -> Any:
        """The scores of new rows of answers, in the same kind of container."""
        from eckart.interpret.ordination.answers import indicators_of_new

        indicators, wrap = indicators_of_new(data, self.variables, self.missing)
        return wrap(placed(indicators, self.variables, self.eigenvalues)[0], self.names)


def adjusted_shares(eigenvalues: Array, n_variables: int, adjusted_inertia: float) -> Array:
    """Unrelated variables give every dimension 1 / `n_variables`, so only the excess counts."""
    excess = (n_variables * eigenvalues - 1) / (n_variables - 1)
    return ratio(np.where(excess > 1e-12, excess, 0) ** 2, adjusted_inertia)


@record
class DistanceSolution(Ordination):
    """Principal coordinates. The eigenvalues are the sums of squares of the scores.

    Attributes:
        columns: the names of the p fitted rows, which `transform` needs the distances to.
        coefficients, bias: a row's scores are its squared distances @ coefficients + bias.
        tiles: -d²/2 for each pair, as a `Triangle` holds it, unless the rows are too many.
        trace: the sum of all the eigenvalues.
        found: the leading eigenvalues that the fit found: all of them for a few rows.
        lowest_found: an upper bound on the lowest eigenvalue.
    """

    kind: ClassVar[str] = "principal coordinates"
    prefix: ClassVar[str] = "PCo"

    columns: Annotated[Names | None, "p"]
    coefficients: Annotated[Array, "p k"]
    bias: Annotated[Array, "k"]
    tiles: Annotated[Array | None, "_ side side"]
    trace: float
    found: Annotated[Array, "_"]
    lowest_found: float

    def check_loaded(self) -> None:
        if len(self.found) < self.k or self.n_rows != len(self.coefficients):
            raise ValueError("the eigenvalues or the coefficients are not those of the rows")
        if self.tiles is not None:
            bands = -(-self.n_rows // max(self.tiles.shape[1], 1))
            if not self.tiles.size or len(self.tiles) != bands * (bands + 1) // 2:
                raise ValueError("the distances are not those of the rows")

    @property
    def has_all_eigenvalues(self) -> bool:
        return self.tiles is not None or len(self.found) == self.n_rows

    @cached_property
    def spectrum(self) -> Array:
        """All the eigenvalues, negative ones too; only the leading ones for very many rows."""
        if self.tiles is None or len(self.found) == self.n_rows:
            return self.found
        weights = self.rows.weights[self.rows.weights > 0]
        values = np.linalg.eigvalsh(doubly_centred(untiled(self.tiles, self.n_rows), weights))[::-1]
        return frozen(np.where(abs(values) > 1e-13 * values[0], values, 0))

    @property
    def shares(self) -> Array:
        """Of the sum of the positive eigenvalues, or of the `trace` if not all are known."""
        positive = np.maximum(self.spectrum, 0)
        return ratio(positive, positive.sum() if self.has_all_eigenvalues else self.trace)

    @property
    def lowest_eigenvalue(self) -> float:
        """For very many rows this is an estimate, which errs towards zero."""
        return float(self.spectrum[-1]) if self.has_all_eigenvalues else self.lowest_found

    @property
    def negative_share(self) -> float:
        """The negative eigenvalues' share of the sum of all their sizes; NaN for very many rows."""
        if not self.has_all_eigenvalues:
            return np.nan
        return float(np.maximum(-self.spectrum, 0).sum() / abs(self.spectrum).sum())

    @property
    def is_euclidean(self) -> bool:
        """Whether points in some space have these distances, to within their rounding."""
        return bool(-self.lowest_eigenvalue <= ROUNDING * self.eigenvalues[0])

    def pairs(self) -> tuple[Array, Array] | None:
        """Each pair's given distance and its distance in the k dimensions, in condensed order."""
        from scipy.spatial.distance import pdist, squareform

        if self.tiles is None:
            return None
        given = np.sqrt(-2 * squareform(untiled(self.tiles, self.n_rows), checks=False))
        return given, pdist(self.scores[self.rows.weights > 0])

    @cached_property
    def stress(self) -> float:
        """The root mean square error of the map's distances, over that of the distances."""
        from scipy.spatial.distance import squareform

        if (pairs := self.pairs()) is None:
            return np.nan
        (given, mapped), mass = pairs, self.rows.mass[self.rows.weights > 0]
        weights = squareform(np.outer(mass, mass), checks=False)
        return float(np.sqrt(weights @ (given - mapped) ** 2 / (weights @ given**2)))

    @or_one_row
    def transform(self, distances: Any) -> Any:
        """The scores of new rows, from a column of their distances to each of the fitted rows."""
        from eckart.interpret.ordination.tables import read_new

        def scores(block: Block) -> Array:
            block.check_cells()
            values = np.asarray(block.to_numpy(), FLOAT64)
            refuse_negative(block, values, "distance")
            return values**2 @ self.coefficients + self.bias

        inputs = Inputs(self.columns, len(self.coefficients))
        return inputs.open(read_new(distances, self.columns)).map_rows(scores, self.names)
