"""The schedule by which a stiff grid is softened onto the rows."""

import numpy as np

from eckart.arrays import Array
from eckart.numerics.algebra import eigenpairs
from eckart.sources.block import scattered
from eckart.variants.elastic.grid import Net, State
from eckart.variants.elastic.starts import Paths, paths_through, unit_places

# Reaches as shares of a side: where a flat start begins, and the most at which a curve ends.
STIFFEST = 0.2
SUPPLE = 0.1
# A map whose reach is under 0.71 deviations of the scatter about it zigzags through the noise.
DEVIATIONS_IN_REACH = 2.0
# Nor does it reach less far than this many times the gap between rows.
GAPS_IN_REACH = 0.6
# Below this many cells, the nodes of a surface slide past each other and crease it.
CREASING_REACH = 0.5
# The energy's relative fall in one step at which a stage ends, and at which the last does.
STAGE_TOL = 1e-2
FINAL_TOL = 1e-3
# Both starts are tried on this many rows, or on four for each node if that is more.
TRIAL_ROWS = 2000
TRIAL_COMPONENTS = 12
MOST_STAGES = 16
# The unrolled start must do this much better, since the flat one is easier to read.
CLEARLY = 0.7
# A distortion of the paths that is hardly worse than none.
SLIGHT = 0.05
# One that shows the rows to lie on no curve or sheet.
NO_SHEET = 0.15


def softened(
    grid: Net, scores: Array, stiffness: float | None, weights: Array | None
) -> tuple[State, str]:
    """The grid at rest among principal component scores, and which start won."""
    n, d = len(scores), len(grid.shape)
    count = max(TRIAL_ROWS, 4 * grid.size)
    rows = scores if n <= count else scores[scattered(n, count)]
    if weights is not None:
        # The starts are tried on a sample in which each row occurs as often as it should count.
        weights = weights / weights.mean()
        marks = (np.arange(len(rows)) + 0.5) * (n / len(rows))
        rows = scores[np.searchsorted(np.cumsum(weights), marks)]
    trial = np.ascontiguousarray(rows[:, :TRIAL_COMPONENTS])
    # The axis with the most nodes takes the longest direction.
    order = np.argsort(np.argsort(-grid.cells, kind="stable"))
    stiff = max(STIFFEST, stiffness or 0) * grid.cells
    flat = grid.laid_over(trial, unit_places(trial, d)[:, order], stiff)
    best, name = _through_stages(grid, trial, flat, stiffness), "a flat"
    if (stiffness or 0) < STIFFEST and len(trial) > 4 * d and trial.shape[1] > 1:
        paths, places, distortion = paths_through(trial, d)
        if distortion < NO_SHEET:
            unrolled = _smoothed(grid, trial, unit_places(places, d)[:, order], stiffness)
            unrolled = _through_stages(grid, trial, unrolled, stiffness)
            if _badness(grid, paths, unrolled) < CLEARLY * _badness(grid, paths, best):
                best, name = unrolled, "an unrolled"
    best = grid.in_other_columns(best, [rows])._replace(weights=weights)
    return grid.relaxed(scores, best, best.reach, FINAL_TOL), name


def _smoothed(grid: Net, rows: Array, places: Array, stiffness: float | None) -> State:
    """Paths wander about within the noise, so a grid on them is stiffened while that pays."""
    state = grid.laid_over(rows, places, _least_reach(grid, len(rows), stiffness) + 0.5)
    while (2 * state.reach <= SUPPLE * grid.cells).all():
        stiffer = grid.laid_over(rows, places, 2 * state.reach)
        if _occupied_volume(grid, rows, stiffer) >= _occupied_volume(grid, rows, state):
            break
        state = stiffer
    return state


def _through_stages(grid: Net, rows: Array, state: State, stiffness: float | None) -> State:
    """Halve the reach at each stage, down to what the rows can bear."""
    least = _least_reach(grid, len(rows), stiffness)
    for _ in range(MOST_STAGES):
        goal = least
        if stiffness is None:
            spacings = grid.spacings(state) + 1e-30
            bearable = DEVIATIONS_IN_REACH * _scatter(rows, state) / spacings
            goal = np.maximum(np.minimum(bearable, SUPPLE / len(grid.shape) * grid.cells), least)
        arrived = bool((np.abs(np.log(goal / state.reach)) < 0.2).all())
        state = grid.relaxed(rows, state, np.maximum(goal, state.reach / 2), STAGE_TOL)
        if arrived:
            break
    return state


def _least_reach(grid: Net, n_rows: int, stiffness: float | None) -> Array:
    if stiffness is not None:
        return stiffness * grid.cells
    d = len(grid.shape)
    reach = GAPS_IN_REACH * n_rows ** (-1 / d) * grid.cells
    return reach if d == 1 else np.maximum(reach, CREASING_REACH)


def _scatter(rows: Array, state: State) -> float:
    """The deviation of the rows from their nodes, in the direction in which it is largest."""
    residuals = rows - state.nodes.take(state.owners, axis=0)
    return float(max(eigenpairs(residuals.T @ residuals, 1)[0][0], 0) / len(rows)) ** 0.5


def _occupied_volume(grid: Net, rows: Array, state: State) -> float:
    """The scatter times the map's size. Folds that only fill the noise gain nothing here."""
    return _scatter(rows, state) * float(grid.spacings(state).prod())


def _badness(grid: Net, paths: Paths, state: State) -> float:
    """A map that takes short cuts may lie close to the rows, but distorts the paths among them."""
    places = np.column_stack(np.unravel_index(state.owners, grid.shape))
    distortion = paths.distortion(places * grid.spacings(state))
    return _occupied_volume(grid, paths.rows, state) * (distortion + SLIGHT)
