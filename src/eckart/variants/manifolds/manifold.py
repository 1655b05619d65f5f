"""What `geodesic_pca` needs of a curved space: the class that each one derives from."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np

from eckart.arrays import Array

# How far from the manifold a point may be: enough for one that was printed to three decimals.
SLACK = 5e-3


class OffManifoldError(ValueError):
    """A point, counted from 0, that does not lie on the manifold."""

    def __init__(self, index: int, problem: str) -> None:
        super().__init__(index, problem)
        self.index, self.problem = index, problem

    def __str__(self) -> str:
        return f"the point at index {self.index} {self.problem}"


def refuse(off: Array, problem: str) -> None:
    """Raise an error for the first point that the mask `off` marks."""
    if off.any():
        raise OffManifoldError(int(off.argmax()), problem)


class LogSums(NamedTuple):
    """The sums of some logarithms and of their squared lengths; and the logarithms, if formed."""

    total: Array
    squares: float
    vectors: Array | None = None


class Manifold(ABC):
    """The base of a curved space of your own, for `geodesic_pca`.

    `log` and `exp` define it. Points come as a float64 array (n, ...).
    Tangent vectors are rows of coordinates whose ordinary length is the distance on the manifold.
    The coordinates should change smoothly with the base point.

    Examples:
        >>> class Hours(eckart.Manifold):
        ...     def log(self, base, points):
        ...         return (points - base + 12) % 24 - 12
        ...
        ...     def exp(self, base, vectors):
        ...         return (base + vectors) % 24
        >>> eckart.geodesic_pca([[23.0], [1.0], [3.0]], manifold=Hours()).mean.round(6).tolist()
        [1.0]
    """

    # With no more values than this, `log` is done sooner than a second thread could start.
    few_values: ClassVar[int] = 2**14

    @abstractmethod
    def log(self, base: Array, points: Array) -> Array:
        """(n, q) the tangent vectors at `base` that lead to the points by the shortest way."""

    @abstractmethod
    def exp(self, base: Array, vectors: Array) -> Array:
        """The points that (n, q) tangent vectors at `base` lead to."""

    def checked(self, points: Array) -> Array:
        """The points, rid of their rounding. Call `refuse` for those that are off the manifold."""
        return points

    def guess(self, points: Array) -> Array:
        """A point from which to search for the mean."""
        return points[0]

    def dimension(self, shape: tuple[int, ...]) -> int | None:
        """Of the manifold whose points have this shape; None if it is q. Refuse a wrong shape."""
        return None

    def log_sums(self, base: Array, points: Array) -> LogSums:
        vectors = self.log(base, points)
        return LogSums(np.ones(len(vectors)) @ vectors, float(np.vdot(vectors, vectors)), vectors)

    def scores(self, base: Array, points: Array, axes: Array) -> Array:
        """(n, k) the logarithms times (k, q) axes."""
        return self.log(base, points) @ axes.T


def wrong_shape(shape: tuple[int, ...], wanted: str) -> ValueError:
    return ValueError(f"each point has the shape {shape}, but this manifold needs {wanted}")
