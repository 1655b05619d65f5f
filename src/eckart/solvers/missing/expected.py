"""The spectrum of the scatter that complete data is expected to have, given a model of its rows.

Each missing cell counts with its conditional mean and covariance: the mean alone would leave the
eigenvalues too small.
"""

import numpy as np

from eckart.arrays import EPS64
from eckart.numerics.lanczos import Ritz
from eckart.scatter import Moments, keeps_small_eigenvalues
from eckart.solvers.missing.em_step import LEAST_VARIANCE, Completion
from eckart.solvers.missing.units import ColumnUnits
from eckart.solvers.plan import Solution, solve
from eckart.solvers.problem import Request, Spectrum, checked_spectrum, standardise
from eckart.solvers.svd import semidefinite_root
from eckart.sources.dense import Dense

# The expected scatter is a sum of squares, which errs by this share of its columns' variance.
SCATTER_ROUNDING = 64 * EPS64


def in_root_form(moments: Moments) -> Moments:
    """The same summary as rows, if its Gram matrix is nearly singular.

    The core could then not keep the eigenvalues of columns in small units.
    """
    gram, rounding = moments.gram, moments.rounding
    if gram is None or rounding is None or keeps_small_eigenvalues(gram, rounding):
        return moments
    return Moments(moments.spread, roots=(semidefinite_root(gram)[0],))


def wide_solution(
    filled: Dense, completion: Completion, units: ColumnUnits, request: Request
) -> Solution:
    """The spectrum for no more rows than columns."""
    n, spread = filled.n_rows, filled.spread()
    ratio = units.unit / spread.units
    cov_root = units.padded(completion.root) * ratio
    noise = units.padded(completion.noise) * ratio**2
    squares = spread.squares + (cov_root**2).sum(axis=0) + noise
    z = standardise(spread._replace(squares=squares), request)
    if z.factor is not None:
        cov_root, noise = cov_root * z.factor, noise * z.factor**2
    centring = z.centring
    centred = centring.divided(filled.values - centring.origin - centring.offset)
    exact = Request(k=None, center=False, tol=request.tol / 2)
    # Told that the rows are centred, the solver need not prove their last eigenvalue zero.
    rows = solve(Dense(centred, filled.weights), exact._replace(center=request.center)).spectrum
    rank = min(int(np.count_nonzero(rows.values > rows.errors)), z.rank)
    values, vectors, errors = np.zeros(n), rows.vectors[:n].copy(), np.zeros(n)
    if rank:
        # The uncertainty joins the filled rows within their span.
        basis = rows.vectors[:rank]
        root = [np.diag(rows.values[:rank] ** 0.5), cov_root @ basis.T, (basis * noise**0.5).T]
        within = solve(Dense(np.vstack(root)), exact).spectrum
        outside = noise @ np.maximum(1 - (basis**2).sum(axis=0), 0)
        outside += np.sum((cov_root - root[1] @ basis) ** 2)
        # Complete rows would span no more directions, so what lies outside is shared among these,
        # but for the model's own: they have gathered such noise already, by being fitted.
        fitted = min(len(cov_root), rank - 1)
        shared = within.values + np.where(np.arange(rank) < fitted, 0, outside / (rank - fitted))
        order = np.argsort(-shared, kind="stable")
        values[:rank], vectors[:rank] = shared[order], within.vectors[order] @ basis
        errors[:rank] = (within.errors + rows.errors[:rank])[order] + 8 * EPS64 * noise.sum()
    found = checked_spectrum(Ritz(values, vectors, errors, residuals=errors), rows.route, z)
    return Solution(found, float(values[found.count :].sum()), found.route)


def with_em_error(spectrum: Spectrum, error: float, floor: float) -> Spectrum:
    """The spectrum with EM's relative `error` added to its own.

    An eigenvalue below the share `floor` of its columns' variance counts as zero.
    """
    z, count = spectrum.standardised, spectrum.count
    squares = z.spread.squares if z.factor is None else z.spread.squares * z.factor**2
    values, vectors = spectrum.values[:count], spectrum.vectors[:count]
    level = vectors**2 @ squares
    live = values > max(floor, SCATTER_ROUNDING) * level
    slack = error * (values + LEAST_VARIANCE * level) + SCATTER_ROUNDING * level
    relative = np.minimum(spectrum.relative + slack / np.where(live, values, 1), 1)
    order = np.argsort(~live, kind="stable")
    return spectrum._replace(
        values=np.where(live, values, 0)[order],
        vectors=vectors[order],
        errors=spectrum.errors[order],
        next_value=spectrum.first_left_out * (1 + error),
        angles=None if spectrum.angles is None else spectrum.angles[order],
        relative=np.where(live, relative, 0)[order],
    )
