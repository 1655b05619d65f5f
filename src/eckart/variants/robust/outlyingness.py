"""The search for a clean majority of rows: how far out each lies, along the worst direction for it.

ROBPCA looks along lines through two rows (after Stahel and Donoho). Those run mostly along the
main components, and miss a cluster that stands out in a quiet direction. So a second round turns
directions towards whatever sticks out, in coordinates where the rows have no main components.
"""

import numpy as np

from eckart.arrays import Array
from eckart.decompose import pca
from eckart.variants.robust.medians import medians, typical_departures

DIRECTIONS = 250
TURNED_DIRECTIONS = 48
TURNS = 4
# The second round looks within this many components, and needs so many rows for each.
MOST_AXES = 30
ROWS_PER_AXIS = 8
# Their eigenvalues need be no more exact than this.
TOL = 1e-3
# A cell this many typical distances away is as outlying as any farther one.
FARTHEST = 1e6


def least_outlying(centred: Array, count: int, random: np.random.Generator) -> Array:
    """A mask of the `count` least outlying of some complete rows, given from their medians."""
    rows = _in_typical_distances(centred)
    axes = min(MOST_AXES, rows.shape[1], max(len(rows) // ROWS_PER_AXIS, 1))
    first, second = _pairs(len(rows), DIRECTIONS, random)
    lines = np.vstack([rows[first] - rows[second], pca(rows, axes, tol=TOL).components])
    standardised = _standardised(lines @ rows.T, count)
    # Among many columns, any row stands out along a line through itself.
    standardised[np.arange(DIRECTIONS), [first, second]] = 0
    worst = standardised.max(axis=0)
    inner = pca(rows[smallest(worst, count)], axes, whiten=True, tol=TOL)
    turned = _turned(inner.transform(rows), count, random)
    return smallest(np.maximum(worst, _standardised(turned, count).max(axis=0)), count)


def jitter(centred: Array, random: np.random.Generator) -> Array | None:
    """Noise that spreads each discrete column over its steps, or None if there are none.

    Without it, the rows that share a common value would seem a perfect fit, and all others wrong.
    """
    gaps = np.diff(np.sort(np.ascontiguousarray(centred.T)))
    tied = np.count_nonzero(gaps, axis=1) < len(centred) / 2
    tied &= gaps.any(axis=1)
    if not tied.any():
        return None
    sizes = np.abs(centred[:, tied])
    steps = gaps[tied].min(axis=1, where=gaps[tied] > 0, initial=np.inf)
    steps = np.where(medians(sizes) > 0, steps, typical_departures(sizes))
    # A step far beyond the rows' usual distances marks outliers, and must stay visible.
    usual = np.median(np.hypot.reduce(centred, axis=1))
    noise = np.zeros_like(centred)
    noise[:, tied] = random.uniform(-0.5, 0.5, sizes.shape) * np.minimum(steps, usual)
    return noise


def smallest(values: Array, count: int) -> Array:
    """A mask of the `count` smallest values."""
    mask = np.zeros(len(values), bool)
    mask[np.argpartition(values, count - 1)[:count]] = True
    return mask


def _in_typical_distances(centred: Array) -> Array:
    unit = typical_departures(np.abs(centred).max(axis=1, keepdims=True))[0] or 1.0
    return np.clip(centred, -FARTHEST * unit, FARTHEST * unit) / unit


def _pairs(n_rows: int, count: int, random: np.random.Generator) -> tuple[Array, Array]:
    first = random.integers(n_rows, size=count)
    return first, (first + random.integers(1, n_rows, count)) % n_rows


def _turned(scores: Array, count: int, random: np.random.Generator) -> Array:
    """Projections on directions that have each been turned to part a tail from the other rows."""
    # Gross outliers are known by now. Pulled in, they cannot draw every direction to themselves.
    lengths, reach = np.linalg.norm(scores, axis=1), scores.shape[1] ** 0.5 + 3
    near = scores * (reach / np.maximum(lengths, reach))[:, None]
    near -= near.mean(axis=0)
    axes = np.eye(scores.shape[1])
    first, second = _pairs(len(near), TURNED_DIRECTIONS, random)
    lines = np.vstack([axes, -axes, near[first] - near[second]])
    # The tail starts where a normal sample's last third does.
    for _ in range(TURNS):
        projections = lines @ near.T
        lines = (projections > 0.45 * projections.std(axis=1, keepdims=True)) @ near
    return lines @ scores.T


def _standardised(projections: Array, count: int) -> Array:
    """Each projection's distance from the bulk of its direction, in the bulk's deviations."""
    ordered = np.sort(projections)
    lows, highs = ordered[:, : ordered.shape[1] - count + 1], ordered[:, count - 1 :]
    shortest = np.arange(len(ordered)), np.argmin(highs - lows, axis=1)
    low, high = lows[shortest][:, None], highs[shortest][:, None]
    offsets = projections - (low + high) / 2
    # The shortest range of `count` values is wider the more outliers there are. Those within
    # a fixed multiple of it are the clean ones in either case.
    bulk = np.abs(offsets) <= high - low
    sizes = np.count_nonzero(bulk, axis=1)[:, None]
    offsets -= np.einsum("ij,ij->i", offsets, bulk)[:, None] / sizes
    spread = np.sqrt(np.einsum("ij,ij,ij->i", offsets, offsets, bulk)[:, None] / sizes)
    return np.abs(offsets, out=offsets) / np.maximum(spread, 1e-12)
