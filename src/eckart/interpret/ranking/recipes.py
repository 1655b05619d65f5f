"""The ways in which components become one weight for each indicator."""

from functools import partial
from typing import Literal, TypeAlias, get_args

import numpy as np

from eckart.arrays import Array
from eckart.interpret.fitting import ratio
from eckart.interpret.rotation import rotate, varimax_near
from eckart.numerics.signs import signs
from eckart.results.model import Model

Recipe: TypeAlias = Literal["repaired", "textbook", "rotated", "first"]
RECIPES = get_args(Recipe)


def signed_weights(
    recipe: str,
    eigenvalues: Array,
    components: Array,
    unit_variance: bool = False,
    near: Array | None = None,
) -> Array:
    """(b, p) weights, for a stack of b fits: eigenvalues (b, k) and components (b, k, p).

    Args:
        unit_variance: scale each component's scores before they are added, as rotated ones are.
        near: rotated loadings that each fit's own will resemble, which saves a search.
    """
    if recipe == "rotated":
        return np.array([*map(partial(_rotated_weights, near), eigenvalues, components)])
    if recipe == "first":
        eigenvalues, components = eigenvalues[:, :1], components[:, :1]
    flips = signs(components.reshape(-1, components.shape[2]), "sum").reshape(eigenvalues.shape)
    shares = ratio(eigenvalues, eigenvalues.sum(axis=1, keepdims=True))
    if unit_variance:
        shares = ratio(shares, np.sqrt(eigenvalues))
    if recipe == "repaired":
        shares = np.where(lacks_direction(components), 0, shares)
    weights = ((flips * shares)[:, None] @ components)[:, 0]
    # Where no component tells better from worse, no indicator counts for more than another.
    weights[~shares.any(axis=1)] = components.shape[2] ** -0.5
    return weights


def model_weights(model: Model, recipe: str, unit_variance: bool) -> Array:
    """(p,) the `signed_weights` of one fit, with 0 for a constant column."""
    weights = signed_weights(recipe, model.eigenvalues[None], model.components[None], unit_variance)
    return np.where(model.std > 0, weights[0], 0.0)


def clipped(recipe: str, weights: Array) -> Array:
    """The recipe "repaired" has no negative weight, which would make a row fall by doing better."""
    return np.maximum(weights, 0) if recipe == "repaired" else weights


def lacks_direction(components: Array) -> Array:
    """Which components sum to zero, so that only the order of the columns could orient them."""
    return abs(components.sum(axis=-1)) <= 1e-6 * abs(components).sum(axis=-1)


def _rotated_weights(near: Array | None, eigenvalues: Array, components: Array) -> Array:
    """Varimax scores of unit variance, added in proportion to the variance that each explains."""
    nonzero = eigenvalues > 1e-12 * eigenvalues[0]
    if not nonzero.any():
        return np.zeros(components.shape[1])
    vectors, deviations = components[nonzero].T, np.sqrt(eigenvalues[nonzero])
    if near is None:
        found = rotate(vectors * deviations, "varimax", sign="sum")
    else:
        # Redrawn rows repeat, so they can span fewer dimensions than were kept.
        count = min(len(deviations), near.shape[1])
        vectors, deviations = vectors[:, :count], deviations[:count]
        found = varimax_near(vectors * deviations, near[:, :count])
    return vectors / deviations @ found.matrix @ found.variance / found.variance.sum()


def ranks_of(scores: Array) -> Array:
    """1 for the highest score along the last axis. Ties share the best of their places."""
    order = np.argsort(-scores, axis=-1)
    ordered = np.take_along_axis(scores, order, axis=-1)
    places = np.ones(scores.shape, np.int64)
    gaps = ordered[..., :-1] - ordered[..., 1:]
    places[..., 1:] = np.where(
        gaps > tie_width(ordered[..., 1:]), np.arange(2, order.shape[-1] + 1), 1
    )
    ranks = np.empty_like(places)
    np.put_along_axis(ranks, order, np.maximum.accumulate(places, axis=-1), axis=-1)
    return ranks


def ranks_within(scores: Array, groups: Array) -> Array:
    """As `ranks_of` for one row of scores, but restarting in each group, which is a number."""
    order = np.argsort(-scores)
    # NumPy sorts the narrowest integers by their digits, in linear time.
    order = order[np.argsort(groups.astype(np.min_scalar_type(groups.max()))[order], kind="stable")]
    ordered, groups, positions = scores[order], groups[order], np.arange(len(order))
    leads, is_apart = np.ones((2, len(order)), bool)
    leads[1:] = groups[1:] != groups[:-1]
    is_apart[1:] = leads[1:] | (ordered[:-1] - ordered[1:] > tie_width(ordered[1:]))
    ranks = np.empty(len(order), np.int64)
    starts = np.maximum.accumulate(positions * leads)
    ranks[order] = np.maximum.accumulate(positions * is_apart) - starts + 1
    return ranks


def tie_width(scores: Array) -> Array:
    """Rounding can tell equal rows apart by this much, for scores in standard deviations."""
    return 1e-12 * (1 + np.abs(scores))


def spearman(scores: Array) -> Array:
    """The rank correlations between the rows of `scores`; 0 with a row that is constant."""
    middle = (ranks_of(scores) - ranks_of(-scores)) / 2
    unit_rows = ratio(middle, np.linalg.norm(middle, axis=1, keepdims=True))
    return np.clip(unit_rows @ unit_rows.T, -1, 1)
