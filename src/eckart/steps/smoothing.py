"""The Savitzky-Golay filter: each cell from a polynomial that is fitted to its neighbours."""

from functools import lru_cache
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.polynomial import legendre

from eckart.arrays import Array
from eckart.schema import record
from eckart.sources.block import Block
from eckart.steps.entries import dense_rows
from eckart.steps.step import Step

# The filter runs as products with a band matrix, each of which gives this many columns. That is
# several times the arithmetic of a convolution, and still far quicker.
TILE = 16
# Past this order a fit to equally spaced points magnifies rounding by millions.
MOST_ORDER = 20


class _Filter(NamedTuple):
    """Linear maps of one window's cells.

    Attributes:
        fit: (window, order + 1) to the coefficients of the polynomial.
        first, last: from those to its derivative at the cells that are too near a row's ends.
        taps: (window,) to its derivative in the middle.
        band: (TILE + window - 1, TILE) the taps, moved down by one in each column.
    """

    fit: Array
    first: Array
    last: Array
    taps: Array
    band: Array


@record
class SavitzkyGolay(Step):
    kind: ClassVar[str] = "savgol"
    name: ClassVar[str] = "savgol"

    window: int
    order: int
    derivative: int = 0

    def __post_init__(self) -> None:
        if not 0 <= self.derivative <= self.order < min(self.window, MOST_ORDER + 1):
            raise ValueError(
                f"the order must be less than the window and at most {MOST_ORDER}, "
                "and the derivative at most the order"
            )

    def __repr__(self) -> str:
        derivative = f",{self.derivative}" if self.derivative else ""
        return f"savgol:{self.window},{self.order}{derivative}"

    def apply(self, block: Block) -> Block:
        if self.window > block.n_columns:
            raise ValueError(
                f"the window of the step {self} is wider than the {block.n_columns} columns: "
                "choose a narrower one"
            )
        rows = dense_rows(block)
        if not np.isnan(rows.min(initial=0)):
            return block.with_values(self._filtered(rows), block.columns)
        gaps = np.isnan(rows)
        filtered = self._filtered(_bridged(rows, gaps))
        filtered[gaps] = np.nan
        return block.with_values(filtered, block.columns)

    def folded(self, matrix: Array, bias: Array) -> tuple[Array, Array]:
        (fit, first, last, taps, _), half, p = self._filter, self.window // 2, len(matrix)
        moved, inner = np.zeros(matrix.shape), matrix[half : p - half]
        for start, tap in enumerate(taps, self._first_tap):
            moved[start : start + len(inner)] += tap * inner
        moved[: self.window] += fit @ (first @ matrix[:half])
        moved[p - self.window :] += fit @ (last @ matrix[p - half :])
        return moved, bias

    @property
    def _first_tap(self) -> int:
        """Where the first inner cell's window starts. An even one reaches further to the right."""
        return 1 - self.window % 2

    @property
    def _filter(self) -> _Filter:
        return _designed(self.window, self.order, self.derivative)

    def _filtered(self, rows: Array) -> Array:
        (n, p), window, half = rows.shape, self.window, self.window // 2
        fit, first, last, _, band = (m.astype(rows.dtype, copy=False) for m in self._filter)
        filtered = np.empty_like(rows)
        filtered[:, :half] = rows[:, :window] @ fit @ first
        filtered[:, p - half :] = rows[:, p - window :] @ fit @ last
        given, inner = rows[:, self._first_tap :], filtered[:, half : p - half]
        count, rest = divmod(inner.shape[1], TILE)
        if count and n:
            windows = sliding_window_view(given, len(band), axis=1)[:, : count * TILE : TILE]
            tiles = inner[:, : count * TILE].reshape(n, count, TILE)
            np.matmul(windows.swapaxes(0, 1), band, out=tiles.swapaxes(0, 1))
        if rest:
            inner[:, -rest:] = given[:, count * TILE :] @ band[: rest + window - 1, :rest]
        return filtered


@lru_cache(maxsize=8)
def _designed(window: int, order: int, derivative: int) -> _Filter:
    # Legendre's polynomials on [-1, 1] keep the fit well conditioned.
    half, spacing = window // 2, 2 / max(window - 1, 1)
    places = (np.arange(window) - (window - 1) / 2) * spacing
    fit = np.linalg.pinv(legendre.legvander(places, order)).T
    derivatives = legendre.legder(np.eye(order + 1), derivative, spacing)
    at_cells, taps = legendre.legval(places, derivatives), fit @ legendre.legval(0.0, derivatives)
    band = np.ascontiguousarray(sliding_window_view(np.pad(taps, TILE - 1), TILE)[:, ::-1])
    return _Filter(fit, at_cells[:, :half], at_cells[:, window - half :], taps, band)


def _bridged(rows: Array, gaps: Array) -> Array:
    """A copy with a straight line across each gap, so that a gap does not spread."""
    rows, places = rows.copy(), np.arange(rows.shape[1])
    for i in np.flatnonzero(gaps.any(axis=1) & ~gaps.all(axis=1)):
        seen = ~gaps[i]
        rows[i] = np.interp(places, places[seen], rows[i, seen])
    return rows
