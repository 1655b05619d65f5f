"""Factor analysis: what the columns share, apart from what each has alone."""

from typing import Any

import numpy as np

from eckart.arrays import Array
from eckart.checks import Missing, check_choice, check_k, warn_unconverged
from eckart.decompose import Options
from eckart.interpret.analysis.adequacy import dependent_columns
from eckart.interpret.factors.likelihood import LOG_FLOOR, MOST_STEPS, maximise_likelihood
from eckart.interpret.factors.result import FactorModel, degrees_of_freedom
from eckart.interpret.fitting import constant_remarks, correlation_of, fit_all, keep
from eckart.interpret.rotation import ROTATIONS, Rotation, RotationName, rotate
from eckart.messages import argument, listed
from eckart.names import column_names
from eckart.numerics.signs import SignRule, oriented
from eckart.remarks import log_skipped, named, remark
from eckart.results.decomposition import spread_out
from eckart.results.model import Model
from eckart.scatter import Moments
from eckart.sources.tables import Rows, open_rows_or_matrix


def factor_analysis(
    data: Any,
    k: int | str,
    *,
    rotation: RotationName | None = None,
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
    options = Options(check_k(k), scale=True, missing=missing, ddof=ddof, sign=sign)
    if not isinstance(options.k, int | str):
        raise ValueError(
            f'k cannot be {k!r}: give a count of factors, or a rule such as "parallel"'
        )
    given = open_rows_or_matrix(data, weights=weights, missing=missing, interpret=True)[0]
    spectrum, correlation, count = _correlations(given, options)
    varies = spectrum.std > 0
    names = column_names(spectrum.columns, len(varies))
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

    remarks = [*(given.remarks if isinstance(given, Rows) else ()), *constant_remarks(spectrum)]
    if (heywood := profile.logs <= LOG_FLOOR).any():
        remarks.append(remark("heywood", named(named(names, varies), heywood)))
    if not converged:
        warn_unconverged("factor analysis", f"in {MOST_STEPS} steps: try fewer factors")
    if not (converged and rotated.converged):
        remarks.append(remark("not-converged", (rotation if converged else "ML",)))
    log_skipped(remarks)
    matrices = np.zeros((3, len(varies), count))
    matrices[:, varies] = rotated.loadings, coefficients, unrotated
    return FactorModel(
        # As the components of `pca` do, these two give scores and rows the data's precision.
        loadings=matrices[0].astype(given.dtype),
        score_coefficients=matrices[1].astype(given.dtype),
        unrotated=matrices[2],
        phi=rotated.phi,
        uniquenesses=spread_out(uniquenesses, varies),
        objective=max(profile.discrepancy, 0.0),
        rotation=rotation,
        mean=spectrum.mean,
        scale=spectrum.scale,
        columns=spectrum.columns,
        n_rows=spectrum.n_rows,
        weight=spectrum.weight,
        missing=missing,
        remarks=tuple(remarks),
    )


def _correlations(given: Rows | Moments, options: Options) -> tuple[Model, Array, int]:
    """The components, the correlations of the columns that vary, and the count of factors."""
    rows = given if isinstance(given, Moments) else given.fitted
    spectrum, moments = fit_all(rows, options)
    varies = spectrum.std > 0
    p = int(varies.sum())
    if spectrum.n_rows is not None and spectrum.n_rows <= p:
        raise ValueError(
            f"factor analysis needs more rows than columns, and the data has {spectrum.n_rows:,} "
            f"rows and {p:,} columns: use fewer columns, or call analyze"
        )
    k = options.k if isinstance(options.k, int) else keep(spectrum, options.k, rows).k
    _check_count(p, k)
    names = named(column_names(spectrum.columns, len(varies)), varies)
    if dependent := dependent_columns(spectrum.eigenvalues, spectrum.components[:, varies], names):
        raise ValueError(
            f"the correlation matrix is singular, since {listed(dependent)} depend linearly on "
            "each other: leave out those that the rest determine, or call analyze"
        )
    return spectrum, correlation_of(spectrum, moments)[varies][:, varies], k


def _check_count(p: int, k: int) -> None:
    if k >= p or degrees_of_freedom(p, k) < 0:
        most = sum(degrees_of_freedom(p, count) >= 0 for count in range(1, p))
        asked = argument("k", k)
        cure = f"ask for {most} or fewer" if most else "factor analysis needs at least 3"
        raise ValueError(f"{asked} is too many factors for {p} columns that vary: {cure}")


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
