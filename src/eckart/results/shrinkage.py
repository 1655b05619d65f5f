"""How much nearer to zero new rows score than fitted ones, where columns outnumber rows."""

import numpy as np

from eckart.arrays import Array
from eckart.messages import Remark, for_caller

# A smaller factor is worth saying.
NOTICEABLE = 0.9


def shrinkage_factors(explained: Array, unexplained: float, n_rows: int, n_columns: int) -> Array:
    """By the spiked model of Lee, Zou and Wright (2010), from the components' shares."""
    signal = _count_above_noise(explained, unexplained, n_rows, n_columns)
    noise = unexplained + float(explained[signal:].sum())
    if signal >= n_columns or noise <= 0:
        return np.ones(len(explained))
    aspect = n_columns / n_rows
    ratios = np.maximum(explained * ((n_columns - signal) / noise), 1.0)
    edge = (1 + aspect**0.5) ** 2
    # The true variance, in units of the noise, is the larger root of d² - (x + 1 - γ)d + x.
    clear = np.maximum(ratios, edge)
    half = (clear + 1 - aspect) / 2
    true = half * (1 + np.sqrt(np.maximum(1 - clear / half / half, 0)))
    # Along a component that is within the noise, new rows vary only as the noise does.
    is_signal = (ratios > edge) & (np.arange(len(ratios)) < signal)
    return np.where(is_signal, (true - 1) / (true + aspect - 1), ratios**-0.5)


def _count_above_noise(explained: Array, unexplained: float, n_rows: int, n_columns: int) -> int:
    """The leading components that each exceed what noise would give in the rest of the data.

    Any later ones count as noise, so that keeping more does not make the noise seem less.
    """
    before = np.arange(min(len(explained), n_rows - 1, n_columns))
    rest = (unexplained + np.cumsum(explained[::-1])[::-1])[before]
    rows, columns = np.sqrt(n_rows - 1 - before), np.sqrt(n_columns - before)
    # The largest share in noise, and twice the scale on which it varies (Johnstone, 2001).
    largest = (1 / rows + 1 / columns) ** 2
    margin = 2 * np.cbrt(1 / rows + 1 / columns) / (rows + columns)
    return int(np.logical_and.accumulate(explained[before] > largest * (1 + margin) * rest).sum())


def shrinkage_remarks(factors: Array, names: tuple[str, ...]) -> list[Remark]:
    """One remark if new rows shrink noticeably, and otherwise none."""
    if not (shrunk := np.flatnonzero(factors < NOTICEABLE)).size:
        return []
    template = (
        "With more columns than rows, new rows' scores shrink towards zero, beside the fitted "
        "rows': by a factor of {factors}. To undo that, use {cure}."
    )
    ends = dict.fromkeys(shrunk[[0, -1]].tolist())
    shown = " down to ".join(f"{factors[j]:.2f} on {names[j]}" for j in ends)
    cure = for_caller(python="transform(new, unshrink=True)", command="`transform --unshrink`")
    return [Remark("shrinkage", template, factors=shown, cure=cure)]
