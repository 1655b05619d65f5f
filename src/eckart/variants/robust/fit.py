"""PCA that resists outlying rows, after ROBPCA (Hubert, Rousseeuw and Vanden Branden)."""

from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from eckart.arrays import Array
from eckart.checks import (
    Missing,
    check_confidence,
    check_k,
    warn_unconverged,
)
from eckart.decompose import K, Options
from eckart.labels import naming
from eckart.messages import argument
from eckart.numerics.signs import SignRule
from eckart.results.decomposition import spread_out
from eckart.solvers.problem import too_many_components
from eckart.steps.divisors import Scale, divisors_by
from eckart.variants.robust.medians import medians, resistant_spreads
from eckart.variants.robust.outlyingness import jitter, least_outlying
from eckart.variants.robust.result import RobustModel
from eckart.variants.robust.reweighting import GENEROUS, ROUGH_TOL, STRICT, Refitter, SubsetFit
from eckart.variants.training import Training, refuse_weights

# In a sample of this many rows, the share of outliers is within 3 points of the data's.
SAMPLE_ROWS = 2000
ROWS_PER_COLUMN = 10


def robust_pca(
    data: Any,
    k: K = 0.85,
    *,
    coverage: float = 0.65,
    confidence: float = 0.99,
    steps: Any = (),
    meta: Any = None,
    scale: Scale = False,
    weights: Any = None,
    missing: Missing = "refuse",
    sign: SignRule = "max",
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
        steps: what is done to the rows first, as for `pca`.
        meta: a sample sheet with the columns that the step regress names, as for `pca`.
        scale: divide each column by its standard deviation among the regular rows.
            It may also be "pareto", or a divisor for each column.
        weights: refused, since each row counts once in the majority that the fit trusts.
        missing: "refuse" missing cells, "drop" their rows, or "fit" every observed cell.
        sign: "max" makes each component's largest entry positive, and "sum" its sum.
        seed: picks the directions, and the sample of many rows, in which outliers are sought.

    Examples:
        >>> model = eckart.robust_pca("examples/states.csv", 2, scale=True)
        >>> model.labels[model.outliers].tolist()
        ['Alaska', 'District of Columbia']
    """
    if not (isinstance(coverage, Real) and 0.5 <= coverage <= 1):
        raise ValueError(f"{argument('coverage')} cannot be {coverage!r}: give from 0.5 to 1")
    check_confidence(confidence)
    refuse_weights(weights, "robust_pca")
    k = check_k(k)
    training = Training.of(data, missing, steps=steps, meta=meta, scale=scale)
    table, rows = training.table, training.rows.values
    if isinstance(k, int) and k > min(rows.shape):
        raise too_many_components(k, min(rows.shape))
    options = Options(k, scale=training.scale, missing=missing, sign=sign)
    found, converged = _fit(rows, options, coverage, np.random.default_rng(seed))
    if not converged:
        warn_unconverged("the set of regular rows")
    score_cutoff, orthogonal_cutoff = found.cutoffs(confidence)
    solver = f"ROBPCA on {found.model.n_rows:,} regular rows; {found.model.solver}"
    used, labels = table.selection.active, naming(table.block.labels)
    return RobustModel(
        model=replace(found.model, **training.fields, solver=solver),
        score_distance=spread_out(found.score, used),
        orthogonal_distance=spread_out(found.orthogonal, used),
        score_cutoff=score_cutoff,
        orthogonal_cutoff=orthogonal_cutoff,
        confidence=float(confidence),
        labels=None if labels is None else np.array(labels.texts),
        solver=solver,
        converged=converged and found.model.converged,
        fit_remarks=training.remarks(found.model.std, found.model),
    )


def _fit(
    rows: Array, options: Options, coverage: float, random: np.random.Generator
) -> tuple[SubsetFit, bool]:
    n, p = rows.shape
    count = max(SAMPLE_ROWS, ROWS_PER_COLUMN * (options.k if isinstance(options.k, int) else p))
    sample = rows if n <= 2 * count else rows[np.sort(random.choice(n, count, replace=False))]
    centred = sample - medians(sample)
    spreads = resistant_spreads(centred) if options.scale is not False else np.ones(p)
    spreads = divisors_by(options.scale, np.where(spreads > 0, spreads, 1.0))
    refitter = Refitter(options, coverage, spreads)
    if refitter.majority(n) == n:
        return refitter.fit(rows, np.ones(n, bool), 1.0, trial=rows), True
    incomplete = np.isnan(centred)
    centred[incomplete] = 0.0
    centred /= spreads
    sampled, noise = sample is not rows, jitter(centred, random)
    if noise is not None:
        centred, sample = centred + noise, sample + noise * spreads
    compact = refitter.compact(sample, centred)
    searched = centred if compact is sample else compact
    chosen = least_outlying(searched, refitter.majority(len(sample)), random)
    if isinstance(options.k, str) or (incomplete.any() and not isinstance(options.k, int)):
        # Resampling to choose k is too slow to repeat in every round.
        k = len(refitter.fit(sample, chosen, STRICT).model.components)
        refitter = refitter._replace(options=options._replace(k=k))
    rough = refitter._replace(options=refitter.options._replace(tol=ROUGH_TOL))
    chosen, converged = rough.grown(compact, chosen)
    found = rough.fit(compact, chosen, STRICT, trial=compact)
    if sampled:
        chosen = refitter.regular(found.of(rows), GENEROUS)
        return refitter.fit(rows, chosen, GENEROUS, trial=rows), converged
    # Among few rows, the first generous fit may admit some that the strict one could not.
    for _ in range(2):
        chosen = refitter.regular(found, GENEROUS)
        found = refitter.fit(rows, chosen, GENEROUS, trial=compact if noise is None else rows)
        if not (refitter.regular(found, GENEROUS) & ~chosen).any():
            break
    return found, converged
