"""The regression on a model's scores, and its error on rows that were held out, for every k."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate

import numpy as np

from eckart.arrays import Array
from eckart.decompose import Options, fit
from eckart.results.model import Model
from eckart.scatter import Moments
from eckart.sources.dense import Dense
from eckart.steps.applying import Chain
from eckart.steps.step import Step

# More components are not worth this share of the squared error, however surely they gain it.
NEGLIGIBLE = 0.04


def score_slopes(model: Model, covariances: Array, variances: Array) -> Array:
    """(k,) the slope on each score, given its variance and its covariance with the response.

    Scores are uncorrelated, so each slope is the same whichever other components are kept.
    """
    return covariances / np.where(model.deviations > 0, variances, np.inf)


def regressed(rows: Dense, response: Array, options: Options) -> tuple[Model, Array]:
    """The model of some rows, and the slopes of the response on its scores."""
    model = fit(rows, options)[0]
    scores = model.scores_of(rows)
    # Not the eigenvalues: where cells were filled, those exceed the scores' own variances.
    squares = np.einsum("ij,ij->j", scores, scores) / (len(scores) - 1)
    covariances = (response - response.mean()) @ scores / (len(scores) - 1)
    return model, score_slopes(model, covariances, squares)


def held_out_predictions(rows: Dense, response: Array, folds: Array, options: Options) -> Array:
    """(n, k) each row's prediction by the first 1, 2, ..., k components of the other folds."""
    if all(type(step).learnt is Step.learnt for step in options.steps):
        # Steps that learn nothing from the rows are the same in every fold.
        stepped = Chain(options.steps, options.missing).applied(rows)
        assert isinstance(stepped, Dense)
        rows, options = stepped, options._replace(steps=())
    plain = not options.steps and not (options.missing == "fit" and rows.incomplete().any())
    if plain and options.scale is False and rows.n_columns > rows.n_rows:
        # Turning all the rows alike changes no fold's scores, and leaves only n columns.
        rows = Dense(fit(rows, options._replace(k=None))[0].scores_of(rows))
    members = [np.flatnonzero(folds == fold) for fold in range(folds.max() + 1)]
    # Merging the folds' summaries needs one pass in all, which repays it for tall data. It keeps
    # a p x p matrix for each fold.
    merging = plain and rows.n_columns * max(len(members), 40) <= 10 * rows.n_rows
    fits = _from_moments if merging else _from_rows
    assert isinstance(options.k, int)
    predictions = np.empty((rows.n_rows, options.k))
    for held, (model, slopes) in zip(members, fits(rows, response, members, options), strict=True):
        mean = (response.sum() - response[held].sum()) / (len(response) - len(held))
        predictions[held] = mean + np.cumsum(model.scores_of(rows.take(held)) * slopes, axis=1)
    return predictions


def _from_rows(
    rows: Dense, response: Array, members: list[Array], options: Options
) -> Iterator[tuple[Model, Array]]:
    for held in members:
        others = np.delete(np.arange(rows.n_rows), held)
        yield regressed(rows.take(others), response[others], options)


def _from_moments(
    rows: Dense, response: Array, members: list[Array], options: Options
) -> Iterator[tuple[Model, Array]]:
    def summary(held: Array) -> Moments:
        return Dense(np.column_stack([rows.values[held], response[held]])).moments("stable")

    parts = list(map(summary, members))
    before, after = [None, *accumulate(parts[:-1])], [*accumulate(parts[:0:-1])][::-1]
    for pair in zip(before, [*after, None], strict=True):
        others: Moments = sum(part for part in pair if part is not None)  # type: ignore[assignment]
        variables = replace(others.select(list(range(rows.n_columns))), columns=rows.columns)
        model = fit(variables, options)[0]
        covariances = others.covariance[-1, :-1] @ model.projection.matrix
        yield model, score_slopes(model, covariances, model.eigenvalues)


def fewest_adequate(squared_errors: Array) -> int:
    """The fewest components whose error is within one standard error of the least.

    The least itself follows noise, and tends to keep too many. Each row's errors are paired.
    """
    excess = squared_errors - squared_errors[:, [squared_errors.mean(axis=0).argmin()]]
    margin = excess.std(axis=0, ddof=1) / np.sqrt(len(excess))
    margin = np.maximum(margin, NEGLIGIBLE * squared_errors.mean(axis=0).min())
    return int(np.argmax(excess.mean(axis=0) <= margin)) + 1
