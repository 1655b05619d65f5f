"""Kernels, in forms that keep their digits.

Centring in feature space removes every term that depends on one of the two rows alone. So each
kernel here may differ from its textbook form by such terms, and leaves out the large ones that
would swamp the rest: a column offset of 1e8, or the 1 in exp(-1e-16).
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from eckart.arrays import FLOAT64, Array, slices
from eckart.variants.vectors import directions

KERNELS = ("rbf", "linear", "poly", "sigmoid", "cosine", "laplacian", "precomputed")
# Squared distances come from products while that costs the exponent less than about 1e-11.
EXPANDED_EXPONENT = 1e5
# A polynomial's value at the origin hides the data once it is this many times their spread.
SWAMPING = 1e3

Matrix: TypeAlias = Callable[[Array, Array], Array]


class Kernel(NamedTuple):
    """A kernel on points, which are rows in coordinates that suit it.

    Attributes:
        name: one of KERNELS, or "callable".
        origin: what is subtracted from a row to make it a point.
    """

    name: str
    gamma: float
    degree: float
    coef0: float
    origin: Array
    function: Matrix | None = None

    def points(self, rows: Array) -> Array:
        return np.subtract(directions(rows) if self.name == "cosine" else rows, self.origin)

    def against(self, second: Array) -> Callable[[Array], Array]:
        """The map from some points to a new array of their kernels with each of these."""
        if self.name != "rbf":
            return partial(self._between, second=second)
        return Exponents(second, self.gamma).expm1

    def diagonal(self, points: Array) -> Array:
        """Each point's kernel with itself."""
        if self.name in ("rbf", "laplacian"):
            return np.zeros(len(points))
        few = (points[part] for part in slices(0, len(points), 32))
        return np.concatenate([self._between(some, some).diagonal() for some in few])

    def _between(self, first: Array, second: Array) -> Array:
        if self.function is not None:
            return self.function(first, second)
        if self.name == "poly":
            return self._polynomial(first, second)
        if self.name == "sigmoid":
            products = self._products(first, second)
            return np.tanh(products, out=products)
        if self.name == "laplacian":
            return np.expm1(_distances(first, second, "cityblock") * -self.gamma)
        return first @ second.T

    def _products(self, first: Array, second: Array) -> Array:
        products = (self.gamma * (first + self.origin)) @ (second + self.origin).T
        products += self.coef0
        return products

    def _polynomial(self, first: Array, second: Array) -> Array:
        products = self._products(first, second)
        if not self.origin.any():
            return _power(products, self.degree)
        # With t = base + row + column + cross, this is t^d - (base + row)^d - (base + column)^d
        # + base^d, built up one degree at a time so that the large terms never appear.
        base = self.gamma * self.origin @ self.origin + self.coef0
        row = self.gamma * (first @ self.origin)[:, None]
        column = self.gamma * (second @ self.origin)
        cross = (self.gamma * first) @ second.T
        mixed, row_gain, column_gain = cross, row, column
        for power in range(1, int(self.degree)):
            mixed = products * mixed + cross * (row_gain + column_gain + base**power)
            mixed += column * row_gain + row * column_gain
            row_gain = (base + row) * row_gain + row * base**power
            column_gain = (base + column) * column_gain + column * base**power
        return mixed


def kernel_for(
    rows: Array, kernel: Any, mean: Array, *, gamma: float, degree: float, coef0: float
) -> Kernel:
    """A named or callable kernel, with the origin that suits it for rows of this mean."""
    nowhere = np.zeros(rows.shape[1])
    if callable(kernel):
        return Kernel("callable", gamma, degree, coef0, nowhere, _on_blocks(kernel, rows))
    if kernel == "cosine":
        mean = directions(rows).mean(axis=0)
    if kernel == "poly":
        base, spread = gamma * mean @ mean + coef0, gamma * np.var(rows, axis=0).sum()
        whole = degree >= 1 and degree == int(degree)
        if not (whole and abs(base) > SWAMPING * spread):
            mean = nowhere
    return Kernel(kernel, gamma, degree, coef0, mean)


class Exponents:
    """The map from points x to -gamma |x - y|² for each of some points y, as one product."""

    def __init__(self, second: Array, gamma: float) -> None:
        self.second, self.gamma = second, gamma
        own = -gamma * np.vecdot(second, second)
        self.right = np.empty((len(second), second.shape[1] + 2)).T
        np.multiply(second.T, 2 * gamma, out=self.right[:-2])
        self.right[-2], self.right[-1] = 1, own
        self.has_far_points = own.min() < -EXPANDED_EXPONENT

    def __call__(self, first: Array) -> Array:
        own = -self.gamma * np.vecdot(first, first)
        # Only two far points can be near each other and lose their distance to cancellation.
        if self.has_far_points and (own < -EXPANDED_EXPONENT / 4).any():
            return _distances(first, self.second, "sqeuclidean") * -self.gamma
        return np.column_stack([first, own, np.ones(len(first))]) @ self.right

    def expm1(self, first: Array) -> Array:
        exponents = self(first)
        return np.expm1(exponents, out=exponents)


def _distances(first: Array, second: Array, metric: str) -> Array:
    from scipy.spatial.distance import cdist

    return cdist(first, second, metric)


def _power(values: Array, degree: float) -> Array:
    if degree not in (2, 3, 4, 5):
        return np.power(values, degree, out=values)
    # A general power takes as long as many products.
    result = values * values
    for _ in range(2, int(degree)):
        result *= values
    return result


def _on_blocks(function: Callable[[Array, Array], Any], rows: Array) -> Matrix:
    """A user's kernel of two blocks of rows, or of two single rows, as the former."""
    # With as many rows as columns, the product x @ y of a kernel on single rows would pass.
    count = 4 if rows.shape[1] == 3 else 3
    trial = np.take(rows, range(count), axis=0, mode="wrap").astype(FLOAT64)
    try:
        takes_blocks = np.shape(function(trial[:2], trial)) == (2, count)
    except (ValueError, TypeError, IndexError):
        takes_blocks = False
    return partial(_of_blocks if takes_blocks else _of_pairs, function)


def _of_blocks(function: Matrix, first: Array, second: Array) -> Array:
    return np.array(function(first, second), FLOAT64)


def _of_pairs(function: Matrix, first: Array, second: Array) -> Array:
    values = np.array([[function(x, y) for y in second] for x in first], FLOAT64)
    if values.size != len(first) * len(second):
        raise ValueError(
            "a callable kernel must give one number for two rows, or a matrix with one for "
            f"each pair in two blocks of rows; for two rows it gave shape {values.shape[2:]}"
        )
    return values.reshape(len(first), len(second))
