"""The rules for the number of components by name, and those that need only the eigenvalues."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from eckart.arrays import Array
from eckart.checks import k_name
from eckart.scatter import Moments, unknown_row_count
from eckart.solvers.problem import too_many_components
from eckart.sources.dense import Dense
from eckart.sources.source import Source


def leading_components(model: Any, k: int | float | str | None, data: Source | Moments) -> Any:
    """From the `Model` of all the components, those that a count, a share or a rule keeps."""
    if isinstance(k, str):
        k = max(count_by_rule(k, model, data), 1)
    if isinstance(k, int) and k > model.k:
        raise too_many_components(k, model.k)
    return model if k is None else model.truncate(k)


def count_by_rule(rule: str, model: Any, data: Source | Moments) -> int:
    """How many components a rule keeps, given the `Model` of all the components of `data`."""
    # A constant column would pass for a direction without noise, beside which all is signal.
    n_columns = max(int(np.count_nonzero(model.std)), int(np.count_nonzero(model.explained)), 1)
    shares = model.explained[:n_columns]
    if rule == "kaiser":
        return kaiser(shares, n_columns)
    if rule == "broken-stick":
        # Wide data shares its variance among as many components as it has rows.
        return broken_stick(shares, len(shares))
    if model.n_rows is None:
        raise unknown_row_count(f'the rule "{rule}"')
    if rule in ("mle", "gavish-donoho"):
        return (minka if rule == "mle" else gavish_donoho)(shares, _row_count(model), n_columns)
    from eckart.solvers.choose_k import resampling

    if rule == "parallel":
        return resampling.parallel_analysis(shares, *simulated_table(model))
    if isinstance(data, Moments) or not data.rereadable:
        raise ValueError('the rule "cv" needs the rows themselves: try "parallel" instead')
    if model.steps:
        from eckart.solvers.choose_k.folds import stepped_sample

        return resampling.predictive_rank(*stepped_sample(model, data))
    return resampling.predictive_rank(validation_rows(model, data))


def simulated_table(model: Any) -> tuple[int, int, Array | None]:
    """The rows, the columns and any unequal deviations of the tables of parallel analysis."""
    spread = model.std / model.scale
    is_standardised = model.scaled and np.allclose(spread[spread > 0], 1)
    return _row_count(model), int(np.count_nonzero(spread)), None if is_standardised else spread


def validation_rows(model: Any, data: Source) -> Array:
    """The standardised sample of the data that is cross-validated, with its gaps."""
    from eckart.solvers.choose_k.resampling import RowSample

    sample = Dense(data.reduce(RowSample.of).rows, None, data.columns)
    return replace(model.projection, fill=None).standardised(sample)


def _row_count(model: Any) -> int:
    """Weights count rows, but small ones do not make the rows fewer than they are."""
    return max(round(model.weight), model.n_rows)


def kaiser(shares: Array, n_columns: int) -> int:
    """The eigenvalues above their mean, which is 1 for a correlation matrix."""
    return int(np.sum(shares * n_columns > 1 + 1e-12))


def broken_stick(shares: Array, n_columns: int) -> int:
    """The leading shares that exceed those of a stick broken at random into as many pieces."""
    pieces = np.cumsum(1 / np.arange(n_columns, 0, -1))[::-1] / n_columns
    return int(np.logical_and.accumulate(shares > pieces[: len(shares)]).sum())


def gavish_donoho(shares: Array, n_rows: int, n_columns: int) -> int:
    """The singular values above the best hard threshold for noise of unknown size."""
    aspect = min(n_rows, n_columns) / max(n_rows, n_columns)
    known_noise = 2 * (aspect + 1) + 8 * aspect / (
        aspect + 1 + (aspect**2 + 14 * aspect + 1) ** 0.5
    )
    # The median of the Marchenko-Pastur law, in the angle that makes its density smooth.
    angles = (np.arange(4096) + 0.5) * (np.pi / 4096)
    points = 1 + aspect - 2 * aspect**0.5 * np.cos(angles)
    density = np.sin(angles) ** 2 / points
    median = np.interp(density.sum() / 2, np.cumsum(density) - density / 2, points)
    return int(np.sum(shares > known_noise / median * np.median(np.sqrt(shares)) ** 2))


def minka(shares: Array, n_rows: float, n_columns: int) -> int:
    """The rank with the most evidence under probabilistic PCA, by Laplace's approximation."""
    if n_rows < n_columns:
        raise ValueError(
            f'{k_name()} "mle" needs at least as many rows as columns: '
            'try "gavish-donoho", "parallel" or "cv"'
        )
    rank = int(np.count_nonzero(shares))
    if rank < min(n_columns, n_rows - 1) or rank < 2:
        return rank
    values, p = shares[:rank], rank
    ranks = np.arange(1, p)
    noise = np.cumsum(values[::-1])[::-1][1:] / (p - ranks)
    logs = np.log(values)
    kept_logs = np.cumsum(logs)[:-1]
    likelihood = -n_rows / 2 * (kept_logs + (p - ranks) * np.log(noise))
    halves = (p - ranks + 1) / 2
    prior = np.cumsum([math.lgamma(h) - h * math.log(math.pi) - math.log(2) for h in halves])
    angles = p * ranks - ranks * (ranks + 1) / 2

    def log_gaps(larger: Array | float, smaller: Array | float) -> Array:
        # A sample cannot tell closer eigenvalues apart, and exact ties would give log 0.
        return np.log(np.maximum(larger - smaller, larger / n_rows))

    to_later = np.cumsum([log_gaps(values[i], values[i + 1 :]).sum() for i in range(p - 1)])
    among_kept = np.cumsum(
        [(log_gaps(values[:j], values[j]) - logs[:j] - logs[j]).sum() for j in range(p - 1)]
    )
    to_noise = np.array([log_gaps(values[:k], noise[k - 1]).sum() for k in ranks])
    to_noise = (p - ranks) * (to_noise - kept_logs - ranks * np.log(noise))
    curvature = to_later + among_kept + to_noise + angles * math.log(n_rows)
    volume = (angles + ranks) / 2 * math.log(2 * math.pi) - ranks / 2 * math.log(n_rows)
    return int(ranks[np.argmax(prior + likelihood + volume - curvature / 2)])
