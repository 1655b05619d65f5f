"""Low-rank fits that ignore corrupt cells and shrink nothing: of a matrix, and of new rows."""

import numpy as np

from eckart.arrays import Array
from eckart.decompose import pca
from eckart.numerics.algebra import orthonormal_rows
from eckart.sources.block import scattered
from eckart.system.threads import map_blocks
from eckart.variants.pursuit.low_rank import LowRank, Tracker, fitted_together, weighted_fit
from eckart.variants.pursuit.splitting import EXACT_MARGIN, TOLERANCE, Normalised, Separation
from eckart.variants.robust.medians import NORMAL_MAD, medians

# In deviations of the noise: where a residual is clipped, and where it counts as corrupt.
HUBER, CORRUPT = 1.5, 4.0
# A singular value is signal once it is this many times the largest that noise gives.
CLEAR_OF_NOISE = 1.2
# Moves in one step, in deviations: the largest that ends a stage, and the mean that ends the fit.
STAGE_MOVE, FINAL_MOVE = 0.1, 5e-4
MOST_STEPS = 2000
# The steps that a stage waits, at most, for a row or column that is still on its way.
PATIENCE = 12
# After so many stages the noise's deviations may only fall, so that they cannot cycle.
FREE_STAGES = 6
# The noise is judged from at least this many rows, and this many cells.
PROBED_ROWS, PROBED_CELLS = 400, 20_000
# A fitted row is fitted again if this share of its cells seem corrupt.
DOUBTED_SHARE = 0.25
# A new row's regression ends once no residual moves by this share of their spread.
REGRESSION_STEPS, REGRESSION_TOL = 16, 0.02


class _Refit:
    """A low-rank fit, in which each column counts in deviations of its noise."""

    def __init__(self, cells: Normalised, start: LowRank, deviations: Array) -> None:
        (n, p), count = cells.values.shape, cells.count
        self.cells, self.low, self.fitted = cells, start, start.rows()
        self.deviations, self.steps = deviations, 0
        self.tracker = Tracker(p, start.right[1:])
        # The largest singular value of unit noise in the observed cells.
        self.edge = (count / p) ** 0.5 + (count / n) ** 0.5

    def step(self, rejecting: bool) -> Array:
        """Add the clipped residuals to the fit, and give how far each column and row moved."""
        target, before = self.cells.residual(self.fitted), self.fitted / self.deviations
        target /= self.deviations
        if rejecting:
            target *= np.abs(target) <= CORRUPT
        else:
            target.clip(-HUBER, HUBER, out=target)
        target += before
        most, least = max(min(target.shape) // 2, 1), CLEAR_OF_NOISE * self.edge
        left, right = self.tracker.above(target, least, shrink=False, most=most)
        self.low, self.fitted = LowRank(left, right * self.deviations), left @ right
        squares = np.square(np.subtract(self.fitted, before, out=before), out=before)
        self.fitted *= self.deviations
        self.steps += 1
        return np.sqrt(np.concatenate([squares.mean(axis=0), squares.mean(axis=1)]))

    def reweigh(self, deviations: Array) -> None:
        self.tracker.axes = self.tracker.axes * (self.deviations / deviations)
        self.deviations = deviations

    def start_from_correlations(self, floor: float) -> bool:
        """Give a fit of rank 0 its first component, if the columns are clearly correlated.

        At rank 0 all the variance counts as noise. Among few columns, even a strong component
        cannot stand clear of so much, so here it is compared with the noise that it would leave.
        """
        residual = self.cells.residual(self.fitted)
        residual *= np.abs(residual) <= CORRUPT * self.deviations
        sizes, (n, p) = np.sqrt(np.square(residual).mean(axis=0)), residual.shape
        varying = np.count_nonzero(sizes > floor)
        if min(n - 1, varying) < 2:
            return False
        residual /= np.where(sizes > floor, sizes, np.inf)
        first = pca(residual, 1, ddof=0, tol=1e-3)
        noise_variance = first.unexplained * varying / (varying - 1)
        edge = (1 + (varying / n) ** 0.5) * noise_variance**0.5
        if first.deviations[0] <= CLEAR_OF_NOISE * edge:
            return False
        self.low = LowRank.of(
            self.low.right[0], first.transform(residual), first.components * sizes
        )
        self.fitted = self.low.rows()
        self.deviations = np.maximum(self.noise_levels(), floor)
        self.tracker = Tracker(p, self.low.right[1:] / self.deviations)
        return True

    def noise_levels(self) -> Array:
        """Each column's deviation: the usual one, unless its own is clearly larger."""
        (n, p), rank = self.fitted.shape, self.low.rank
        count = max(PROBED_ROWS, PROBED_CELLS // p)
        rows = scattered(n, count) if n > 2 * count else slice(None)
        sizes = np.abs(self.cells.values[rows] - self.fitted[rows])
        if self.cells.observed is not None:
            sizes[~self.cells.observed[rows]] = np.nan
        far, seen = sizes > CORRUPT * self.deviations, np.count_nonzero(sizes == sizes, axis=0)
        sizes[far & (2 * far.sum(axis=0) < seen)] = np.nan
        kept = np.mean(sizes == sizes)
        free = max(1 - self.low.n_parameters / (n * p * kept), 0.2)
        # A noisy column draws the fit to itself. Its leverage shows how much that hides.
        leverages = np.square(orthonormal_rows(self.low.right[1:] / self.deviations)).sum(axis=0)
        hidden = (1 - rank / p) / np.maximum(1 - leverages, 1e-3)
        own = medians(sizes) / NORMAL_MAD / free**0.5 * hidden
        return np.maximum(np.median(own), own / (1 + 2 / np.sqrt(np.maximum(seen, 1))))


def refitted_split(cells: Normalised, start: Separation, noise: float | None) -> Separation:
    """The components that stand clear of the noise, fitted to the cells that are not corrupt.

    Residuals are first clipped, as by Huber's loss, while the noise's deviations come down
    in stages to their estimates, or to what was given. Then cells far out are ignored.
    """
    floor = max(TOLERANCE, cells.rounding)
    fit = _Refit(cells, start.low_rank, np.maximum(8 * start.limit, max(noise or 0, 0.03)))
    _through_stages(fit, noise, floor)
    if not fit.low.rank and noise is None and fit.start_from_correlations(floor):
        _through_stages(fit, noise, floor)
    converged = any(fit.step(rejecting=True).mean() <= FINAL_MOVE for _ in range(MOST_STEPS))
    noisy = fit.deviations > floor
    limit = np.where(noisy, CORRUPT * fit.deviations, EXACT_MARGIN * floor)
    low = _with_rows_refitted(cells, fit.low, limit) if fit.low.rank else fit.low
    return Separation(low, fit.deviations * noisy, limit, fit.steps, converged)


def _with_rows_refitted(cells: Normalised, low: LowRank, limit: Array) -> LowRank:
    """Fit each row with many corrupt cells again, as a new row is, and keep whichever blames fewer.

    A short row can settle on its corrupt cells early on, and then blames its sound ones.
    """
    blamed = np.count_nonzero(np.abs(cells.residual(low.rows())) > limit, axis=1)
    doubted = np.flatnonzero(blamed >= DOUBTED_SHARE * len(limit))
    if not doubted.size:
        return low
    mean, axes = low.right[0], orthonormal_rows(low.right[1:])
    rows, scores = cells.values[doubted] - mean, low.left[:, 1:] @ (low.right[1:] @ axes.T)
    if cells.observed is not None:
        rows[~cells.observed[doubted]] = np.nan
    again = resistant_scores(rows, axes, limit)
    is_better = np.count_nonzero(np.abs(rows - again @ axes) > limit, axis=1) <= blamed[doubted]
    scores[doubted[is_better]] = again[is_better]
    return LowRank.of(mean, scores, axes)


def _through_stages(fit: _Refit, noise: float | None, floor: float) -> None:
    for stage in range(MOST_STEPS // PATIENCE):
        for _ in range(PATIENCE):
            if fit.step(rejecting=False).max() <= STAGE_MOVE:
                break
        before = fit.deviations
        wanted = np.maximum(np.maximum(noise or fit.noise_levels(), floor), 0.4 * before)
        fit.reweigh(wanted if stage < FREE_STAGES else np.minimum(wanted, before))
        if np.abs(np.log(fit.deviations / before)).max() < 0.03:
            break


def resistant_scores(rows: Array, axes: Array, limit: Array) -> Array:
    """Each centred row's regression on the axes, without its corrupt and missing cells.

    Cauchy's weights tighten with the row's median residual. The last fit is least squares on the
    cells that are within their column's `limit`, or no further off than most of their row.
    """
    rows, basis = rows * (CORRUPT / limit), orthonormal_rows(axes * (limit.min() / limit))

    def regress(share: slice) -> Array:
        part = spoilt[share]
        observed, residual = ~np.isnan(part), np.abs(part)
        cells, spread = np.where(observed, part, 0.0), np.full((len(part), 1), np.inf)
        moving = np.arange(len(part))
        for _ in range(REGRESSION_STEPS):
            before = residual[moving]
            tighter = np.clip(medians(before.T)[:, None] / NORMAL_MAD, 1.0, spread[moving])
            # A missing cell's weight is NaN, which `fmax` makes zero.
            weights = np.fmax(1 / (1 + np.square(before / (2 * tighter))), 0.0)
            after = np.abs(part[moving] - weighted_fit(cells[moving], weights, basis) @ basis)
            residual[moving], spread[moving] = after, tighter
            moving = moving[(np.abs(after - before) > REGRESSION_TOL * tighter).any(axis=1)]
            if not moving.size:
                break
        return weighted_fit(cells, residual <= CORRUPT * spread, basis)

    scores = rows @ basis.T
    clean = (np.abs(rows - scores @ basis) <= CORRUPT).all(axis=1)
    spoilt = rows[~clean]
    if len(spoilt):
        with np.errstate(over="ignore"):
            parts = map_blocks(regress, len(spoilt), fitted_together(*basis.shape))
        scores[~clean] = np.concatenate(parts)
    return scores @ (basis * (limit / CORRUPT) @ axes.T)
