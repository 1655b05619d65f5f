"""The manifolds of unit vectors, and of planar shapes, which are unit vectors but for a turn."""

from typing import ClassVar

import numpy as np

from eckart.arrays import EPS64, Array
from eckart.variants.manifolds.manifold import SLACK, LogSums, Manifold, refuse, wrong_shape
from eckart.variants.vectors import lengths_of

SHORT_ROW = 12


class Sphere(Manifold):
    """Unit vectors (n, d). Distances are angles; tangent vectors lie in the same d columns."""

    few_values = 2**18

    def dimension(self, shape: tuple[int, ...]) -> int:
        if len(shape) != 1 or shape[0] < 2:
            raise wrong_shape(shape, "unit vectors (n, d), with d of 2 or more")
        return shape[0] - 1

    def checked(self, points: Array) -> Array:
        # NumPy is slow on short rows, so these are stored column by column.
        points = np.asfortranarray(points) if points.shape[1] < SHORT_ROW else points
        lengths = lengths_of(points)
        errors = np.abs(lengths - 1)
        refuse(errors > SLACK, "is not a unit vector: divide each row by its length")
        return points / lengths[:, None] if errors.max() > 8 * EPS64 else points

    def guess(self, points: Array) -> Array:
        mean = np.ones(len(points)) @ points / len(points)
        # Where the points balance, a direction at random avoids the saddles of their symmetry.
        if mean @ mean < 1e-16:
            mean = np.random.default_rng(0).standard_normal(len(mean))
        return mean / np.linalg.norm(mean)

    def log(self, base: Array, points: Array) -> Array:
        cosines = points @ base
        vectors = np.multiply(cosines[:, None], -base, out=np.empty_like(points))
        vectors += points
        sines = lengths_of(vectors)
        angles = np.arctan2(sines, cosines)
        if (opposite := (sines < 1e-12) & (cosines < 0)).any():
            # Every direction leads to the antipode.
            axis = np.abs(base).argmin()
            vectors[opposite] = (np.arange(len(base)) == axis) - base[axis] * base
            sines[opposite] = lengths_of(vectors[opposite])
        vectors *= (angles / (sines + 1e-300))[:, None]
        return vectors

    def exp(self, base: Array, vectors: Array) -> Array:
        vectors = vectors - vectors.dot(base)[:, None] * base
        angles = lengths_of(vectors)[:, None] + 1e-300
        points = np.cos(angles) * base + np.sin(angles) / angles * vectors
        return points / lengths_of(points)[:, None]

    def log_sums(self, base: Array, points: Array) -> LogSums:
        cosines = points @ base
        if (found := _arcs(cosines)) is None:
            return super().log_sums(base, points)
        weights, squares = found
        return LogSums(weights @ points - (weights @ cosines) * base, squares)

    def scores(self, base: Array, points: Array, axes: Array) -> Array:
        """A point's part beside the base only needs stretching, so one product serves."""
        products = np.concatenate([base[None], axes]) @ points.T
        if (found := _arcs(products[0])) is None:
            return super().scores(base, points, axes)
        return ((products[1:] - axes.dot(base)[:, None] * products[0]) * found[0]).T


def _arcs(cosines: Array) -> tuple[Array, float] | None:
    """Each angle over its sine, and the sum of the squared angles.

    None where cosines alone lose them: when the points are all very near, or one is opposite.
    """
    if not -0.9999 < cosines.min() < 0.9999:
        return None
    cosines = np.minimum(cosines, 1 - EPS64)
    angles = np.arccos(cosines)
    return angles / np.sqrt((1 - cosines) * (1 + cosines)), float(angles @ angles)


class Shapes(Manifold):
    """Kendall's space of planar landmarks (n, m, 2), whatever their place, size and rotation.

    A shape is a centred point of the sphere in 2m columns, turned to face the base point.
    """

    few_values = 2**17
    _sphere: ClassVar[Sphere] = Sphere()

    def dimension(self, shape: tuple[int, ...]) -> int:
        if len(shape) != 2 or shape[0] < 3 or shape[1] != 2:
            raise wrong_shape(shape, "planar landmarks (n, m, 2), with m of 3 or more")
        return 2 * shape[0] - 4

    def checked(self, points: Array) -> Array:
        landmarks = _complex(points)
        centred = landmarks - landmarks[:, :1]
        centred -= (centred @ np.full(points.shape[1], 1 / points.shape[1] + 0j))[:, None]
        rows = centred.view(np.float64)
        sizes = lengths_of(rows)
        if not ((sizes > 1e-100) & (sizes < 1e100)).all():
            peaks = np.abs(rows).max(axis=1)
            refuse(peaks == 0, "has all its landmarks in one place, and so no shape: leave it out")
            rows /= peaks[:, None]
            sizes = lengths_of(rows)
        rows *= (1 / sizes)[:, None]
        return rows.reshape(points.shape)

    def guess(self, points: Array) -> Array:
        """Near the full Procrustes mean, by the power method."""
        landmarks = _complex(points)
        mean = landmarks[0]
        for _ in range(3):
            mean = (landmarks @ mean.conj()).conj() @ landmarks
            mean /= np.linalg.norm(mean)
        return mean.view(np.float64).reshape(-1, 2)

    def log(self, base: Array, points: Array) -> Array:
        facing = _complex(points) * self._turns(base, points)[0][:, None]
        return self._sphere.log(base.ravel(), facing.view(np.float64))

    def exp(self, base: Array, vectors: Array) -> Array:
        return self._sphere.exp(base.ravel(), vectors).reshape(-1, *base.shape)

    def log_sums(self, base: Array, points: Array) -> LogSums:
        turns, cosines = self._turns(base, points)
        if (found := _arcs(cosines)) is None:
            return super().log_sums(base, points)
        weights, squares = found
        total = (weights * turns) @ _complex(points)
        return LogSums(total.view(np.float64) - (weights @ cosines) * base.ravel(), squares)

    def _turns(self, base: Array, points: Array) -> tuple[Array, Array]:
        """The rotation that makes each shape face the base, and the cosine of their distance."""
        overlaps = _complex(points) @ _complex(base).conj()
        cosines = np.abs(overlaps)
        return np.where(cosines > 0, overlaps.conj() / (cosines + 1e-300), 1), cosines


def _complex(landmarks: Array) -> Array:
    return np.ascontiguousarray(landmarks).view(np.complex128)[..., 0]
