"""Factor analysis: what the columns share, apart from what each has alone."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from eckart.decompose import Options
from eckart.files.remarks import listed
from eckart.interpret.adequacy import ChiSquareTest, dependent_columns
from eckart.interpret.fitting import (
    correlation_of,
    fit_all,
    keep,
    split_weights,
    table_remarks,
    take_census,
)
from eckart.interpret.intake import take_in
from eckart.interpret.likelihood import FLOOR, MOST_STEPS, maximise_likelihood
from eckart.interpret.remarks import Remark, log_skipped, named
from eckart.interpret.rotation import ROTATIONS, Rotation, rotate
from eckart.interpret.summaries import factor_summary
from eckart.model import Model
from eckart.numerics.arrays import Array
from eckart.numerics.signs import SignRule, oriented
from eckart.projection import Projection, open_matching, open_scores
from eckart.result import Result, Summary, check_shapes
from eckart.solvers.checks import Missing, check_choice, check_k, warn_unconverged
from eckart.summary import Moments, Names, column_names, component_names
from eckart.vocabulary import or_one_row

if TYPE_CHECKING:
    from eckart.present.plots.analysis import FactorPlots


@dataclass(frozen=True, eq=False, repr=False)
class FactorModel(Result):
    """k factors of p standardised columns, whose correlations are near `loadings @ structure.T`.

    Attributes:
        loadings: (p, k) after any rotation; the pattern, if that is oblique.
        unrotated: (p, k) the loadings before it.
        phi: (k, k) the correlations between the factors.
        uniquenesses: (p,) the share of each column's variance that is its own; NaN if constant.
        score_coefficients: (p, k) what standardised rows are multiplied by to give scores.
        objective: the misfit that was minimised, 0 for a perfect fit.
        mean, scale: (p,) what standardises a row.
        n_rows, weight: the rows that were used, and their total weight.
        remarks: Heywood cases, and what was done with the table.
    """

    kind: ClassVar[str] = "factors"

    loadings: Array
    unrotated: Array
    phi: Array
    uniquenesses: Array
    score_coefficients: Array
    objective: float
    rotation: str | None
    mean: Array
    scale: Array
    columns: Names | None
    n_rows: int | None
    weight: float
    missing: str
    remarks: tuple[Remark, ...]

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "remarks", tuple(Remark(*parts) for parts in self.remarks))

    @property
    def names(self) -> tuple[str, ...]:
        return component_names(len(self.phi), "F")

    @property
    def components(self) -> Array:
        """(k, p) the loadings, with a factor in each row."""
        return self.loadings.T

    @property
    def structure(self) -> Array:
        """(p, k) the correlations between the columns and the factors."""
        return self.loadings @ self.phi

    @property
    def communalities(self) -> Array:
        return (self.unrotated**2).sum(axis=1)

    @property
    def explained(self) -> Array:
        """(k,) each factor's share of the total variance."""
        return (self.loadings * self.structure).sum(axis=0) / np.isfinite(self.uniquenesses).sum()

    @property
    def cumulative(self) -> Array:
        return np.cumsum(self.explained)

    @property
    def heywood(self) -> Names:
        """The columns whose uniqueness is at its lower bound."""
        return next((remark.names for remark in self.remarks if remark.code == "heywood"), ())

    @property
    def converged(self) -> bool:
        return all(remark.code != "not-converged" for remark in self.remarks)

    @property
    def test(self) -> ChiSquareTest:
        """`chi2`, `df` and `p_value` of the hypothesis that k factors are enough."""
        p, k = int(np.isfinite(self.uniquenesses).sum()), len(self.phi)
        df, factor = _freedom(p, k), self.weight - 1 - (2 * p + 5) / 6 - 2 * k / 3
        if self.n_rows is not None and df and factor > 0:
            return ChiSquareTest(factor * self.objective, df)
        code = "no-row-count" if self.n_rows is None else "light-weights"
        return ChiSquareTest(np.nan, df, Remark(code if df else "no-freedom", part="fit-test"))

    @property
    def plot(self) -> "FactorPlots":
        from eckart.present.plots.analysis import FactorPlots

        return FactorPlots(self)

    @or_one_row
    def transform(self, data: Any) -> Any:
        """The factor scores of any kind of data, in the same kind of container."""
        projection = Projection(
            self.score_coefficients.T, self.mean, self.scale, None, self.missing, self._filled
        )
        source = open_matching(data, self.columns, len(self.mean))
        return source.map_rows(
            lambda rows: projection.scores(rows, projection.matrix()), self.names
        )

    @or_one_row
    def inverse_transform(self, scores: Any) -> Any:
        """The rows that the factors alone would give."""
        projection = Projection(self.components, self.mean, self.scale, None, self.missing)
        return open_scores(scores, self.names).map_rows(projection.rows, self.columns)

    def summary(self) -> Summary:
        return factor_summary(self)

    def check_loaded(self) -> None:
        p, k = len(column_names(self.columns, len(self.mean))), len(self.phi)
        check_shapes(
            *(
                (array, (p, k))
                for array in (self.loadings, self.unrotated, self.score_coefficients)
            ),
            *((array, (p,)) for array in (self.uniquenesses, self.mean, self.scale)),
            (self.phi, (k, k)),
        )

    def _filled(self, rows: Array) -> Array:
        from eckart.solvers.filling import completed
        from eckart.solvers.posterior import Factors

        noise = np.nan_to_num(self.uniquenesses, nan=1.0)
        factors = Factors(np.zeros(len(noise)), self.unrotated, noise)
        return completed((rows - self.mean) / self.scale, factors) * self.scale + self.mean


def factor_analysis(
    data: Any,
    k: int | str,
    *,
    rotation: str | None = None,
    normalize: bool = True,
    scores: str = "regression",
    weights: Any = None,
    missing: Missing = "refuse",
    sign: SignRule = "max",
    ddof: float = 1,
) -> FactorModel:
    """Common factors by maximum likelihood, on the correlation scale, as R's `factanal` finds them.

    Args:
        data: a frame, an array, a `Table`, a file's path, or `Moments`. Text columns are left out.
        k: how many factors: a count, or a rule such as "parallel".
        rotation: "varimax", "quartimax", "promax" or "oblimin".
        normalize: rotate with Kaiser normalisation.
        scores: how `transform` estimates the factors: "regression" has the least error, and
            "bartlett" has no bias.
        weights: a count for each row, or the name of the column that holds them.
        missing, sign, ddof: as for `pca`.
    """
    check_choice("rotation", rotation, (None, *ROTATIONS))
    check_choice("scores", scores, ("regression", "bartlett"))
    if not isinstance(check_k(k), int | str):
        raise ValueError(
            f'k cannot be {k!r}: give a count of factors, or a rule such as "parallel"'
        )
    options = Options(check_k(k), True, missing=missing, ddof=ddof, sign=sign)
    spectrum, correlation, count, remarks = _correlations(data, weights, options)
    live = spectrum.std > 0
    names = column_names(spectrum.columns, len(live))
    profile, converged = maximise_likelihood(correlation, count)
    unrotated = oriented(profile.loadings(count).T, sign).T
    unrotated = unrotated[:, np.argsort(-(unrotated**2).sum(axis=0), kind="stable")]
    rotated = _rotated(unrotated, profile.rank, rotation, normalize, sign)
    uniquenesses = np.exp(profile.logs)
    if scores == "regression":
        coefficients = np.linalg.solve(correlation, rotated.structure)
    else:
        weighted = rotated.loadings / uniquenesses[:, None]
        coefficients = weighted @ np.linalg.pinv(rotated.loadings.T @ weighted)

    if not live.all():
        remarks.append(Remark("constant", named(names, ~live)))
    if heywood := named(named(names, live), profile.logs <= FLOOR):
        remarks.append(Remark("heywood", heywood))
    if not converged:
        warn_unconverged("factor analysis", f"in {MOST_STEPS} steps: try fewer factors")
    if not (converged and rotated.converged):
        remarks.append(Remark("not-converged", (rotation if converged else "ML",)))
    log_skipped(remarks)

    def widened(values: Array, filler: float = 0.0) -> Array:
        whole = np.full((len(live), *values.shape[1:]), filler)
        whole[live] = values
        return whole

    return FactorModel(
        widened(rotated.loadings),
        widened(unrotated),
        rotated.phi,
        widened(uniquenesses, np.nan),
        widened(coefficients),
        max(profile.misfit, 0.0),
        rotation,
        spectrum.mean,
        spectrum.scale,
        spectrum.columns,
        spectrum.n_rows,
        spectrum.weight,
        missing,
        tuple(remarks),
    )


def _correlations(
    data: Any, weights: Any, options: Options
) -> tuple[Model, Array, int, list[Remark]]:
    """The components, the correlations of the columns that vary, and the count of factors."""
    given, remarks = take_in(data)[0], []
    if isinstance(given, Moments):
        if weights is not None:
            raise ValueError("a summary has no rows to weigh: pass the weights to moments()")
        rows: Any = given
    else:
        given, weights = split_weights(given, weights)
        census = take_census(given, weights, options.missing)
        rows, remarks = census.fitted_rows(given), table_remarks(given, census)
    spectrum, moments = fit_all(rows, options)
    live = spectrum.std > 0
    p = int(live.sum())
    if spectrum.n_rows is not None and spectrum.n_rows <= p:
        raise ValueError(
            f"factor analysis needs more rows than columns, and the data has {spectrum.n_rows:,} "
            f"rows and {p:,} columns: use fewer columns, or call analyze"
        )
    k = options.k if isinstance(options.k, int) else len(keep(spectrum, options.k, rows).explained)
    _check_count(p, k)
    names = named(column_names(spectrum.columns, len(live)), live)
    if dependent := dependent_columns(spectrum.eigenvalues, spectrum.components[:, live], names):
        raise ValueError(
            f"the correlation matrix is singular, since {listed(dependent)} depend linearly on "
            "each other: leave out those that the rest determine, or call analyze"
        )
    return spectrum, correlation_of(spectrum, moments)[live][:, live], k, remarks


def _freedom(p: int, k: int) -> int:
    """How many more correlations there are than the model has parameters."""
    return ((p - k) ** 2 - p - k) // 2


def _check_count(p: int, k: int) -> None:
    most = sum(_freedom(p, count) >= 0 for count in range(1, p))
    if k > most:
        cure = f"ask for {most} or fewer" if most else "factor analysis needs at least 3"
        raise ValueError(f"k={k} is too many factors for {p} columns that vary: {cure}")


def _rotated(
    loadings: Array, rank: int, method: str | None, normalize: bool, sign: SignRule
) -> Rotation:
    """Only the first `rank` factors have loadings to rotate."""
    matrix, phi = np.eye(loadings.shape[1]), np.eye(loadings.shape[1])
    if method is None or not rank:
        return Rotation("", loadings, matrix, phi, True)
    found = rotate(loadings[:, :rank], method, normalize=normalize, sign=sign)
    matrix[:rank, :rank], phi[:rank, :rank] = found.matrix, found.phi
    return Rotation(method, loadings @ matrix, matrix, phi, found.converged)
