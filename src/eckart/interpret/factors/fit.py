"""Factor analysis: what the columns share, apart from what each has alone."""

from typing import Any

import numpy as np

from eckart.arrays import Array
from eckart.checks import Missing, check_choice, check_k, warn_unconverged
from eckart.decompose import Options
from eckart.interpret.analysis.adequacy import dependent_columns
from eckart.interpret.factors.likelihood import FLOOR, MOST_STEPS, maximise_likelihood
from eckart.interpret.factors.result import FactorModel, freedom
from eckart.interpret.fitting import (
    correlation_of,
    fit_all,
    keep,
)
from eckart.interpret.rotation import ROTATIONS, Rotation, rotate
from eckart.messages import Remark, listed
from eckart.names import column_names
from eckart.numerics.signs import SignRule, oriented
from eckart.remarks import log_skipped, named, remark
from eckart.results.model import Model
from eckart.scatter import Moments
from eckart.sources.tables import Rows, open_rows_or_matrix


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
    options = Options(check_k(k), True, missing=missing, ddof=ddof, sign=sign)
    if not isinstance(options.k, int | str):
        raise ValueError(
            f'k cannot be {k!r}: give a count of factors, or a rule such as "parallel"'
        )
    given = open_rows_or_matrix(data, weights=weights, missing=missing, interpret=True)[0]
    spectrum, correlation, count, remarks = _correlations(given, options)
    live = spectrum.std > 0
    names = column_names(spectrum.columns, len(live))
    inverse = np.linalg.inv(correlation)
    profile, converged = maximise_likelihood(correlation, inverse, count)
    unrotated = oriented(profile.loadings(count).T, sign).T
    unrotated = unrotated[:, np.argsort(-(unrotated**2).sum(axis=0), kind="stable")]
    rotated = _rotated(unrotated, profile.rank, rotation, normalize, sign)
    uniquenesses = np.exp(profile.logs)
    if scores == "regression":
        coefficients = inverse @ rotated.structure
    else:
        weighted = rotated.loadings / uniquenesses[:, None]
        coefficients = weighted @ np.linalg.pinv(rotated.loadings.T @ weighted)

    if not live.all():
        remarks.append(remark("constant", named(names, ~live)))
    if (heywood := profile.logs <= FLOOR).any():
        remarks.append(remark("heywood", named(named(names, live), heywood)))
    if not converged:
        warn_unconverged("factor analysis", f"in {MOST_STEPS} steps: try fewer factors")
    if not (converged and rotated.converged):
        remarks.append(remark("not-converged", (rotation if converged else "ML",)))
    log_skipped(remarks)

    def widened(values: Array, filler: float = 0.0) -> Array:
        if len(values) == len(live):
            return values
        whole = np.full((len(live), *values.shape[1:]), filler)
        whole[live] = values
        return whole

    return FactorModel(
        # As the components of `pca` do, these two give scores and rows the data's precision.
        widened(rotated.loadings).astype(given.dtype),
        widened(unrotated),
        rotated.phi,
        widened(uniquenesses, np.nan),
        widened(coefficients).astype(given.dtype),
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
    given: Rows | Moments, options: Options
) -> tuple[Model, Array, int, list[Remark]]:
    """The components, the correlations of the columns that vary, and the count of factors."""
    remarks = []
    if isinstance(given, Moments):
        rows: Any = given
    else:
        rows, remarks = given.fitted, list(given.remarks)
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
    correlation = correlation_of(spectrum, moments)
    return spectrum, correlation if p == len(live) else correlation[live][:, live], k, remarks


def _check_count(p: int, k: int) -> None:
    if k >= p or freedom(p, k) < 0:
        most = sum(freedom(p, count) >= 0 for count in range(1, p))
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
