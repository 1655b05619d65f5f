"""The regression on a model's scores, and its error on rows that were held out, for every k."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate, count
from typing import NamedTuple

import numpy as np

from eckart.arrays import Array
from eckart.decompose import Options, fit
from eckart.numerics.algebra import eigenpairs
from eckart.numerics.gram import cross_products
from eckart.results.model import Model
from eckart.scatter import Moments
from eckart.sources.dense import Dense
from eckart.sources.file_progress import Progress
from eckart.sources.source import Method
from eckart.steps.applying import Chain
from eckart.steps.step import Step
from eckart.system.blas import single_threaded_blas

# More components are not worth this share of the squared error, however surely they gain it.
NEGLIGIBLE = 0.04
# A Gram matrix gives six digits of an eigenvalue that is this share of the largest.
LEAST_EIGENVALUE = 1e-10


class Fold(NamedTuple):
    """The held rows' (m, k) scores and (m,) Q, and the fit's (k,) variances and slopes."""

    scores: Array
    q: Array
    variances: Array
    slopes: Array


class HeldOut(NamedTuple):
    """Rows as fits that never saw them judge them.

    Attributes:
        predictions: (n, k) of the response, by the first 1, 2, ..., k components.
        folds: the positions of each fold's rows, and what its fit makes of them.
    """

    predictions: Array
    folds: list[tuple[Array, Fold]]

    def statistics(self, k: int) -> tuple[Array, Array]:
        """(n,) T² and Q under the first k components."""
        t2, q = np.empty((2, len(self.predictions)))
        for held, fold in self.folds:
            kept, rest, variances = fold.scores[:, :k], fold.scores[:, k:], fold.variances[:k]
            t2[held] = kept**2 @ (1 / np.where(variances > 0, variances, np.inf))
            q[held] = fold.q + np.vecdot(rest, rest)
        return t2, q


def regressed(rows: Dense, response: Array, options: Options) -> tuple[Model, Array]:
    """The model of some rows, and the slopes of the response on its scores.

    Scores are uncorrelated, so each slope is the same whichever other components are kept.
    """
    model = fit(rows, options)[0]
    scores = model.scores_of(rows)
    weighted = scores if rows.weights is None else scores * rows.weights[:, None]
    # Not the eigenvalues: where cells were filled, those exceed the scores' own variances.
    squares = np.einsum("ij,ij->j", weighted, scores)
    products = (response - np.average(response, weights=rows.weights)) @ weighted
    return model, products / np.where(model.deviations > 0, squares, np.inf)


def cross_validated(rows: Dense, response: Array, folds: Array, options: Options) -> HeldOut:
    """Each row under the fit of the other folds. `options.k` is the most components to try."""
    members = [np.flatnonzero(folds == fold) for fold in range(folds.max() + 1)]
    weights = np.ones(rows.n_rows) if rows.weights is None else rows.weights
    total, weight = weights @ response, weights.sum()
    assert isinstance(options.k, int)
    found = HeldOut(np.empty((rows.n_rows, options.k)), [])
    done = zip(members, _folds(rows, response, members, options), strict=True)
    for held, fold in Progress("the folds", count(0, 1 / len(members)).__next__).through(done):
        mean = (total - weights[held] @ response[held]) / (weight - weights[held].sum())
        found.predictions[held] = mean + np.cumsum(fold.scores * fold.slopes, axis=1)
        found.folds.append((held, fold))
    return found


def fewest_adequate(squared_errors: Array, weights: Array) -> int:
    """The fewest components whose error is within one standard error of the least.

    The least itself follows noise, and tends to keep too many. Each row's errors are paired.
    """
    shares = weights / weights.sum()
    means = shares @ squared_errors
    excess = means - means.min()
    spread = shares @ (squared_errors - squared_errors[:, [means.argmin()]] - excess) ** 2
    margin = np.maximum(np.sqrt(spread / (len(shares) - 1)), NEGLIGIBLE * means.min())
    return int(np.argmax(excess <= margin)) + 1


def _folds(rows: Dense, response: Array, members: list[Array], options: Options) -> Iterator[Fold]:
    """The folds by the cheapest of three routes that give the same answers."""
    if all(type(step).learnt is Step.learnt for step in options.steps):
        # Steps that learn nothing from the rows are the same in every fold.
        stepped = Chain(options.steps, options.missing).applied(rows)
        assert isinstance(stepped, Dense)
        rows, options = stepped, options._replace(steps=())
    if options.steps or (options.missing == "fit" and rows.incomplete().any()):
        return _from_rows(rows, response, members, options)
    if options.scale is False and rows.n_columns > rows.n_rows and rows.weights is None:
        return _from_gram(rows, response, members, options)
    # Merging the folds' summaries needs one pass in all, but keeps a p x p matrix for each fold.
    is_tall = rows.n_columns * max(len(members), 40) <= 10 * rows.n_rows
    return (_from_moments if is_tall else _from_rows)(rows, response, members, options)


def _from_rows(
    rows: Dense, response: Array, members: list[Array], options: Options
) -> Iterator[Fold]:
    for held in members:
        others = np.delete(np.arange(rows.n_rows), held)
        model, slopes = regressed(rows.take(others), response[others], options)
        yield Fold(*model.projection.distances(rows.take(held)), model.eigenvalues, slopes)


def _from_gram(
    rows: Dense, response: Array, members: list[Array], options: Options
) -> Iterator[Fold]:
    """For wide rows: every fold's fit follows from the products of all the rows with each other."""
    assert isinstance(options.k, int)
    gram = cross_products(rows.values.T, rows.values.mean(axis=0)[:, None], "float64").gram
    for done, held in enumerate(members):
        others = np.delete(np.arange(rows.n_rows), held)
        # The products about the mean of the fitted rows alone.
        means = gram[others].mean(axis=0)
        level = means[others].mean()
        products = gram[:, others] - means[:, None] - (means[others] - level)
        values, vectors = (part[: options.k] for part in eigenpairs(products[others], options.k))
        if not values[-1] > LEAST_EIGENVALUE * np.trace(gram):
            # Turning all the rows alike changes no fold's scores, and leaves only n columns.
            turned = Dense(fit(rows, options._replace(k=None))[0].scores_of(rows))
            yield from _from_rows(turned, response, members[done:], options)
            return
        axes = vectors.T / np.sqrt(values)
        with single_threaded_blas():
            scores = products[held] @ axes
        q = gram[held, held] - 2 * means[held] + level - np.vecdot(scores, scores)
        slopes = (response[others] - response[others].mean()) @ axes
        yield Fold(scores, np.maximum(q, 0), values / (len(others) - 1), slopes)


def _from_moments(
    rows: Dense, response: Array, members: list[Array], options: Options
) -> Iterator[Fold]:
    def summary(held: Array, method: Method) -> Moments:
        part = rows.take(held)
        return Dense(np.column_stack([part.values, response[held]]), part.weights).moments(method)

    with single_threaded_blas():
        parts = [summary(held, "stable") for held in members[:2]]
    # Each fit has one of these. If Gram matrices kept their digits, the rest need no check.
    method: Method = "float64" if all(part.gram is not None for part in parts) else "stable"
    parts += [summary(held, method) for held in members[2:]]
    before, after = [None, *accumulate(parts[:-1])], [*accumulate(parts[:0:-1])][::-1]
    for held, *pair in zip(members, before, [*after, None], strict=True):
        others: Moments = sum(part for part in pair if part is not None)  # type: ignore[assignment]
        variables = replace(others.select(list(range(rows.n_columns))), columns=rows.columns)
        model = fit(variables, options)[0]
        covariances = others.covariance[-1, :-1] @ model.projection.matrix
        slopes = covariances / np.where(model.deviations > 0, model.eigenvalues, np.inf)
        yield Fold(*model.projection.distances(rows.take(held)), model.eigenvalues, slopes)
