"""PCA that resists outlying rows, after ROBPCA (Hubert, Rousseeuw and Vanden Branden)."""

from numbers import Real
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from eckart.arrays import Array
from eckart.checks import Missing, check_confidence, check_k, warn_unconverged
from eckart.decompose import K, Options
from eckart.results.decomposition import or_one_row, spread_out
from eckart.results.model import Model
from eckart.results.result import Grid, Summary, check_shapes
from eckart.schema import record
from eckart.solvers.problem import too_many_components
from eckart.variants.robust.outlyingness import least_outlying, smearing
from eckart.variants.robust.reweighting import GENEROUS, ROUGH_TOL, STRICT, Fit, Refitter, distances
from eckart.variants.tabular import (
    medians,
    model_fields,
    new_rows,
    read_rows,
    resistant_spreads,
    row_names,
)

if TYPE_CHECKING:
    from eckart.present.plots.variants import RobustPlots

# In a sample of this many rows, the share of outliers is within 3 points of the data's.
SAMPLE_ROWS = 2000
ROWS_PER_COLUMN = 10
MOST_LISTED = 10


class Distances(NamedTuple):
    """Where rows lie on the outlier map. The fields are those of `RobustModel`."""

    score_distance: Array
    orthogonal_distance: Array
    outliers: Array


@record
class RobustModel(Model):
    """The `Model` of the regular rows, and where every row lies with respect to it.

    Attributes:
        score_distance: (n,) the distance from the centre within the components' subspace, in
            standard deviations. NaN for a row that was dropped.
        orthogonal_distance: (n,) the distance from that subspace, after any scaling.
        score_cutoff, orthogonal_cutoff: what a regular row stays within, at the `confidence`.
        labels: (n,) the rows' names as text, if the data had any.
        weight: how many of the `n_rows` the components were fitted to.
    """

    kind: ClassVar[str] = "robust"

    score_distance: Array
    orthogonal_distance: Array
    score_cutoff: float
    orthogonal_cutoff: float
    confidence: float
    labels: Array | None
    converged: bool

    @property
    def outliers(self) -> Array:
        """(n,) whether each row passes either cutoff."""
        return self._beyond(self.score_distance, self.orthogonal_distance)

    @property
    def plot(self) -> "RobustPlots":  # type: ignore[override]
        from eckart.present.plots.variants import RobustPlots

        return RobustPlots(self)

    @or_one_row
    def check(self, data: Any) -> Distances:
        """The two distances of new rows, and whether each is an outlier."""
        score, orthogonal = distances(self, new_rows(self, data).values)
        return Distances(score, orthogonal, self._beyond(score, orthogonal))

    def truncate(self, k: int | float) -> Model:
        """A plain model of the first components. The distances hold only for all of them."""
        return Model(**model_fields(self)).truncate(k)

    def summary(self) -> Summary:
        plain = super().summary()
        flagged = np.flatnonzero(self.outliers)
        pairs = np.column_stack([self.score_distance, self.orthogonal_distance])[flagged]
        excess = (pairs / [self.score_cutoff, self.orthogonal_cutoff]).max(axis=1)
        worst = np.argsort(-excess, kind="stable")[:MOST_LISTED]
        names = flagged[worst] if self.labels is None else self.labels[flagged[worst]]
        listed = Grid(
            "Outliers" if len(worst) == len(flagged) else f"The {len(worst)} farthest outliers",
            names.tolist(),
            ["score distance", "orthogonal distance"],
            pairs[worst],
            ".4g",
            "row index" if self.labels is None else "row",
        )
        count = (
            f"Outliers: {len(flagged):,} of {self.n_rows:,} rows pass a {self.confidence * 100:g}% "
            f"cutoff (score distance {self.score_cutoff:.4g}, "
            f"orthogonal distance {self.orthogonal_cutoff:.4g})."
        )
        unsettled = [] if self.converged else ["The set of regular rows did not converge."]
        grids = [*plain.grids, listed] if len(flagged) else plain.grids
        return Summary(f"Robust {plain.title}", grids, [count, *unsettled, *plain.notes])

    def check_loaded(self) -> None:
        super().check_loaded()
        n = len(self.score_distance if self.labels is None else self.labels)
        check_shapes((self.score_distance, (n,)), (self.orthogonal_distance, (n,)))

    def _beyond(self, score: Array, orthogonal: Array) -> Array:
        return (score > self.score_cutoff) | (orthogonal > self.orthogonal_cutoff)


def robust_pca(
    data: Any,
    k: K = 0.85,
    *,
    coverage: float = 0.65,
    confidence: float = 0.99,
    scale: bool = False,
    missing: Missing = "refuse",
    seed: int = 0,
) -> RobustModel:
    """The principal components of the regular rows, and which rows are outliers.

    Args:
        data: rows, of any kind that `pca` takes but a summary.
        k: as for `pca`. A share is one of the regular rows' variance.
        coverage: the least share of the rows that is regular, from 0.5 to 1. The default resists
            30% of outliers with room to spare, and 1 gives plain PCA.
        confidence: the share of normal rows that stays within each of the two cutoffs. The
            published method has 0.975, which flags one clean row in twenty.
        scale: divide each column by its standard deviation among the regular rows.
        missing: "refuse" missing cells, "drop" their rows, or "fit" every observed cell.
        seed: picks the directions, and the sample of many rows, in which outliers are sought.
    """
    if not (isinstance(coverage, Real) and 0.5 <= coverage <= 1):
        raise ValueError(f"coverage cannot be {coverage!r}: give a share from 0.5 to 1")
    check_confidence(confidence)
    k = check_k(k)
    table, used_rows, used = read_rows(data, missing)
    rows = used_rows.values
    if isinstance(k, int) and k > min(rows.shape):
        raise too_many_components(k, min(rows.shape))
    options = Options(k, scale, missing=missing)
    found, converged = _fit(rows, options, coverage, np.random.default_rng(seed))
    if not converged:
        warn_unconverged("the set of regular rows")
    score_cutoff, orthogonal_cutoff = found.cutoffs(confidence)
    solver = f"ROBPCA on {found.model.n_rows:,} regular rows; {found.model.solver}"
    names = row_names(table)
    return RobustModel(
        **model_fields(found.model, columns=table.columns, n_rows=len(rows), solver=solver),
        score_distance=spread_out(found.score, used),
        orthogonal_distance=spread_out(found.orthogonal, used),
        score_cutoff=score_cutoff,
        orthogonal_cutoff=orthogonal_cutoff,
        confidence=float(confidence),
        labels=None if names is None else np.array([str(name) for name in names]),
        converged=converged,
    )


def _fit(
    rows: Array, options: Options, coverage: float, random: np.random.Generator
) -> tuple[Fit, bool]:
    n, p = rows.shape
    count = max(SAMPLE_ROWS, ROWS_PER_COLUMN * (options.k if isinstance(options.k, int) else p))
    sample = rows if n <= 2 * count else rows[np.sort(random.choice(n, count, replace=False))]
    centred = sample - medians(sample)
    spreads = resistant_spreads(centred) if options.scale else np.ones(p)
    spreads[spreads == 0] = 1.0
    refitter = Refitter(options, coverage, spreads)
    if refitter.majority(n) == n:
        return refitter.fit(rows, np.ones(n, bool), 1.0, trial=rows), True
    incomplete = np.isnan(centred)
    centred[incomplete] = 0.0
    centred /= spreads
    sampled, noise = sample is not rows, smearing(centred, random)
    if noise is not None:
        centred, sample = centred + noise, sample + noise * spreads
    compact = refitter.compact(sample, centred)
    searched = centred if compact is sample else compact
    chosen = least_outlying(searched, refitter.majority(len(sample)), random)
    if isinstance(options.k, str) or (incomplete.any() and not isinstance(options.k, int)):
        # Resampling to choose k is too dear to repeat in every round.
        k = len(refitter.fit(sample, chosen, STRICT).model.components)
        refitter = refitter._replace(options=options._replace(k=k))
    rough = refitter._replace(options=refitter.options._replace(tol=ROUGH_TOL))
    chosen, converged = rough.grown(compact, chosen)
    found = rough.fit(compact, chosen, STRICT, trial=compact)
    if sampled:
        chosen = refitter.regular(found.of(rows), GENEROUS)
        return refitter.fit(rows, chosen, GENEROUS, trial=rows), converged
    # Among few rows, the first generous fit may vouch for some that the strict one could not.
    for _ in range(2):
        chosen = refitter.regular(found, GENEROUS)
        found = refitter.fit(rows, chosen, GENEROUS, trial=compact if noise is None else rows)
        if not (refitter.regular(found, GENEROUS) & ~chosen).any():
            break
    return found, converged
