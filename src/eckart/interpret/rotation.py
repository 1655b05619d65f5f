"""Rotation of loadings towards simple structure, and the scores that go with it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Literal, TypeAlias, get_args

import numpy as np

from eckart.arrays import FLOAT64, Array
from eckart.checks import check_choice, warn_unconverged
from eckart.interpret.analysis.contributions import frozen
from eckart.interpret.fitting import ratio
from eckart.names import component_names
from eckart.numerics.signs import SignRule, signs
from eckart.results.model import Model

RotationName: TypeAlias = Literal["varimax", "quartimax", "promax", "oblimin"]
ROTATIONS, OBLIQUE = get_args(RotationName), ("promax", "oblimin")
PROMAX_POWER = 4
MOST_STEPS, ROUGH_STEPS = 20_000, 50
# Every start runs until its gradient's norm is under ROUGH_TOL, and the best goes on to FINE_TOL.
ROUGH_TOL, FINE_TOL = 1e-5, 1e-13
# Fewer starts are tried where one step of them all would pass this many multiplications.
MOST_STARTS, WORK_OF_STARTS = 16, 4e6

# Takes a stack of k x k matrices, and gives each one's loss and its gradient along the constraint.
Criterion: TypeAlias = Callable[[Array], tuple[Array, Array]]


@dataclass(frozen=True, eq=False)
class Rotation:
    """Rotated loadings, in descending order of variance unless they follow SPSS's promax.

    Attributes:
        loadings: (p, k) the pattern: the unrotated loadings times `matrix`.
        matrix: (k, k) orthogonal for varimax and quartimax.
        phi: (k, k) the correlations between the rotated axes.
    """

    method: str
    loadings: Array
    matrix: Array
    phi: Array
    converged: bool

    @property
    def oblique(self) -> bool:
        return self.method in OBLIQUE

    @property
    def pattern(self) -> Array:
        return self.loadings

    @property
    def structure(self) -> Array:
        """(p, k) the variables' covariances with the rotated axes."""
        return self.loadings @ self.phi

    @property
    def variance(self) -> Array:
        """(k,) each axis's part of the common variance; the parts add up to it, if oblique too."""
        return (self.loadings * self.structure).sum(axis=0)

    @property
    def score_matrix(self) -> Array:
        """(k, k) what takes unrotated scores of unit variance to rotated ones."""
        return self.matrix @ self.phi


@dataclass(frozen=True, eq=False, kw_only=True)
class RotatedComponents(Rotation):
    """A `Rotation` of the kept components that have any variance.

    Attributes:
        normalized: whether Kaiser normalisation was used.
        explained: (k,) each rotated component's share of the total variance.
        score_coefficients: (p, k) what standardised rows are multiplied by to give `scores`.
    """

    normalized: bool
    explained: Array
    score_coefficients: Array
    _unrotated_scores: Array | None = field(repr=False)
    _deviations: Array = field(repr=False)

    @property
    def names(self) -> tuple[str, ...]:
        return component_names(len(self.matrix), "RC")

    @cached_property
    def scores(self) -> Array | None:
        """(n, k) with unit variance; None where only a matrix was given."""
        if self._unrotated_scores is None:
            return None
        matrix = self.score_matrix / self._deviations[:, None]
        scores = self._unrotated_scores[:, : len(matrix)]
        return frozen((scores @ matrix).astype(scores.dtype, copy=False))


def score_coefficients(model: Model) -> Array:
    """(p, k) what takes standardised rows to scores of unit variance."""
    return ratio(model.components.T, model.deviations)


def rotate_model(
    model: Model,
    method: str,
    normalize: bool,
    sign: SignRule,
    scores: Array | None = None,
    like: str | None = None,
) -> RotatedComponents:
    count = np.count_nonzero(model.deviations)
    found = rotate(model.loadings[:, :count], method, normalize=normalize, sign=sign, like=like)
    return RotatedComponents(
        **vars(found),
        normalized=normalize,
        explained=frozen(found.variance / model.total_deviation**2),
        score_coefficients=frozen(score_coefficients(model)[:, :count] @ found.score_matrix),
        _unrotated_scores=scores,
        _deviations=model.deviations[:count],
    )


def rotate(
    loadings: Array,
    method: str = "varimax",
    *,
    normalize: bool = True,
    sign: SignRule = "max",
    like: str | None = None,
) -> Rotation:
    """Rotate loadings until they stop moving, from several seeded starts.

    Args:
        loadings: (p, k), finite, with independent columns.
        method: "varimax" or "quartimax" (orthogonal); "promax" or "oblimin" (oblique).
        normalize: give every variable the same weight (Kaiser normalisation). Without it, promax
            still starts from a normalised varimax, as R's does.
        sign: whether each rotated column's largest entry or its sum is positive.
        like: "spss" for its promax, which normalises the target alone, and keeps the order and
            the signs of varimax.
    """
    check_choice("rotation", method, ROTATIONS)
    loadings = np.asarray(loadings, FLOAT64)
    if method == "promax" and like == "spss":
        varimax = rotate(loadings, "varimax", normalize=normalize, sign=sign)
        rows = _without_zero_rows(varimax.loadings / np.abs(loadings).max())
        matrix = varimax.matrix @ _promax(rows, _unit_length(rows) if normalize else rows)
        return _rotation(loadings, method, matrix, varimax.converged)
    matrix, converged = np.eye(loadings.shape[1]), True
    if len(matrix) > 1:
        matrix, converged = _best_matrix(loadings / np.abs(loadings).max(), method, normalize)
    if not converged:
        warn_unconverged(f"the {method} rotation", f"in {MOST_STEPS:,} steps: keep fewer axes")
    found = _rotation(loadings / (np.abs(loadings).max() or 1), method, matrix, converged)
    order = np.argsort(-found.variance.round(10), kind="stable")
    return _rotation(
        loadings, method, (matrix * signs(found.loadings.T, sign))[:, order], converged
    )


def varimax_near(loadings: Array, target: Array) -> Rotation:
    """A quick, rough varimax for a bootstrap: from one start, the closest to rotated `target`."""
    rows = _without_zero_rows(loadings / np.abs(loadings).max())
    criterion = partial(_orthomax, _unit_length(rows), True)
    start = _nearest_orthogonal(loadings.T @ target)[None]
    (matrix,), converged = _descend(criterion, _nearest_orthogonal, start, ROUGH_TOL, ROUGH_STEPS)
    return _rotation(loadings, "varimax", matrix * signs((loadings @ matrix).T, "sum"), converged)


def _without_zero_rows(loadings: Array) -> Array:
    """A variable without loadings has no direction, and must not count among the others."""
    return loadings[np.linalg.norm(loadings, axis=1) > 1e-12]


def _rotation(loadings: Array, method: str, matrix: Array, converged: bool) -> Rotation:
    oblique = method in OBLIQUE
    phi = np.linalg.inv(matrix.T @ matrix) if oblique else np.eye(len(matrix))
    return Rotation(method, frozen(loadings @ matrix), frozen(matrix), frozen(phi), converged)


def _best_matrix(loadings: Array, method: str, normalize: bool) -> tuple[Array, bool]:
    loadings = _without_zero_rows(loadings)
    unit_rows = _unit_length(loadings)
    rows = unit_rows if normalize else loadings / np.sqrt(np.sum(loadings**2) / len(loadings))
    if method == "oblimin":
        axes, converged = _minimise(partial(_quartimin, rows), _unit_length, rows.shape)
        return np.linalg.inv(axes).T, converged
    criterion = partial(_orthomax, unit_rows if method == "promax" else rows, method != "quartimax")
    matrix, converged = _minimise(criterion, _nearest_orthogonal, rows.shape)
    if method == "promax":
        matrix = matrix @ _promax(rows @ matrix, rows @ matrix)
    return matrix, converged


def _orthomax(rows: Array, centred: bool, matrices: Array) -> tuple[Array, Array]:
    """Minus the variance of the squared loadings (varimax), or their mean square (quartimax)."""
    rotated = rows @ matrices
    squares = rotated * rotated
    if centred:
        squares -= squares.mean(axis=1, keepdims=True)
    inner = matrices.mT @ (rows.T @ (rotated * squares)) / len(rows)
    return -_inner(squares, squares) / (4 * len(rows)), matrices @ (inner.mT - inner) / 2


def _quartimin(rows: Array, axes: Array) -> tuple[Array, Array]:
    """Direct oblimin with delta 0: the products of a variable's squared loadings on two axes."""
    inverse = np.linalg.inv(axes).mT
    pattern = rows @ inverse
    squares = pattern * pattern
    elsewhere = squares @ (1 - np.eye(rows.shape[1]))
    gradient = -inverse @ ((pattern * elsewhere).mT @ pattern) / len(rows)
    along = (axes * gradient).sum(axis=1, keepdims=True)
    return _inner(squares, elsewhere) / (4 * len(rows)), gradient - axes * along


def _promax(varimax: Array, base: Array) -> Array:
    """The map of `varimax` that comes closest to a power of `base`, for axes of unit variance."""
    target = base * np.abs(base) ** (PROMAX_POWER - 1)
    matrix = np.linalg.lstsq(varimax, target / np.abs(target).max(axis=0))[0]
    return matrix * np.linalg.norm(np.linalg.inv(matrix), axis=1)


def _nearest_orthogonal(matrices: Array) -> Array:
    left, _, right = np.linalg.svd(matrices)
    return left @ right


def _unit_length(matrices: Array) -> Array:
    """Scales the rows of a matrix, or the columns of each matrix in a stack."""
    return matrices / np.linalg.norm(matrices, axis=1, keepdims=True)


def _minimise(
    criterion: Criterion, constrain: Callable[[Array], Array], shape: tuple[int, ...]
) -> tuple[Array, bool]:
    p, k = shape
    # No rotation at all can be a stationary point, so there is always a random start beside it.
    count = int(np.clip(WORK_OF_STARTS / (p * k * k), 2, MOST_STARTS))
    starts = np.linalg.qr(np.random.default_rng(0).standard_normal((count, k, k)))[0]
    starts[0] = np.eye(k)
    ends, _ = _descend(criterion, constrain, starts, ROUGH_TOL, MOST_STEPS)
    best = np.argmin(criterion(ends)[0])
    ends, converged = _descend(criterion, constrain, ends[best, None], FINE_TOL, MOST_STEPS)
    return ends[0], converged


def _descend(
    criterion: Criterion,
    constrain: Callable[[Array], Array],
    points: Array,
    tolerance: float,
    most_steps: int,
) -> tuple[Array, bool]:
    """Jennrich's gradient projection, with Barzilai and Borwein's steps, on a stack of starts."""
    moving: Array = np.arange(len(points))
    steps: Array = np.ones(len(points))
    ends = points.copy()
    reference, gradients = criterion(points)
    for turn in range(most_steps):
        slopes = _inner(gradients, gradients)
        if not (going := slopes > tolerance**2).all():
            ends[moving] = points
            if not going.any():
                return ends, True
            state = moving, points, gradients, reference, steps, slopes
            moving, points, gradients, reference, steps, slopes = (part[going] for part in state)
        steps = np.minimum(steps, 0.5 / np.sqrt(slopes))
        trials = constrain(points - steps[:, None, None] * gradients)
        losses, new_gradients = criterion(trials)
        # A step need only stay under a running mean of past losses (Zhang and Hager).
        good = losses <= reference - 1e-4 * steps * slopes + 1e-14 * (1 + abs(reference))
        move, change = trials - points, new_gradients - gradients
        bend = abs(_inner(move, change)) + 1e-100
        # Their long and short steps, by turns.
        secant = _inner(move, move) / bend if turn % 2 else bend / (_inner(change, change) + 1e-100)
        steps = np.where(good, np.maximum(secant, 1e-10), steps / 4)
        reference = np.where(good, 0.85 * reference + 0.15 * losses, reference)
        points = np.where(good[:, None, None], trials, points)
        gradients = np.where(good[:, None, None], new_gradients, gradients)
    ends[moving] = points
    return ends, False


def _inner(first: Array, second: Array) -> Array:
    return np.vecdot(first.reshape(len(first), -1), second.reshape(len(first), -1))
