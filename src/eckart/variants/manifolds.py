"""The curved spaces that `geodesic_pca` knows, and the class that another one derives from."""

from abc import ABC, abstractmethod
from functools import cache
from typing import ClassVar

import numpy as np

from eckart.numerics.arrays import EPS64, Array

# How far from the manifold a point may be: enough for one that was printed to three decimals.
SLACK = 5e-3
SHORT_ROW = 12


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


class Manifold(ABC):
    """A curved space. `log` and `exp` define it; points come as a float64 array (n, ...).

    Tangent vectors are rows of coordinates whose ordinary length is the distance on the manifold.
    The coordinates should change smoothly with the base point.
    """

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

    def pull(self, base: Array, points: Array) -> tuple[Array, float]:
        """The sum of the logarithms, and of their squared lengths."""
        vectors = self.log(base, points)
        return np.ones(len(vectors)) @ vectors, float(np.vdot(vectors, vectors))


def _wrong_shape(shape: tuple[int, ...], wanted: str) -> ValueError:
    return ValueError(f"each point has the shape {shape}, but this manifold needs {wanted}")


def _lengths(rows: Array) -> Array:
    return np.sqrt(np.einsum("ij,ij->i", rows, rows))


class Sphere(Manifold):
    """Unit vectors (n, d). Distances are angles; tangent vectors lie in the same d columns."""

    def dimension(self, shape: tuple[int, ...]) -> int:
        if len(shape) != 1 or shape[0] < 2:
            raise _wrong_shape(shape, "unit vectors (n, d), with d of 2 or more")
        return shape[0] - 1

    def checked(self, points: Array) -> Array:
        # NumPy is slow on short rows, so these are stored column by column.
        points = np.asfortranarray(points) if points.shape[1] < SHORT_ROW else points
        lengths = _lengths(points)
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
        sines = _lengths(vectors)
        angles = np.arctan2(sines, cosines)
        if (opposite := (sines < 1e-12) & (cosines < 0)).any():
            # Every direction leads to the antipode.
            axis = np.abs(base).argmin()
            vectors[opposite] = (np.arange(len(base)) == axis) - base[axis] * base
            sines[opposite] = _lengths(vectors[opposite])
        vectors *= (angles / (sines + 1e-300))[:, None]
        return vectors

    def exp(self, base: Array, vectors: Array) -> Array:
        vectors = vectors - np.outer(vectors @ base, base)
        angles = _lengths(vectors)[:, None]
        points = np.cos(angles) * base + np.sinc(angles / np.pi) * vectors
        return points / _lengths(points)[:, None]

    def pull(self, base: Array, points: Array) -> tuple[Array, float]:
        cosines = points @ base
        if (found := _arcs(cosines)) is None:
            return super().pull(base, points)
        weights, squares = found
        return weights @ points - (weights @ cosines) * base, squares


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

    _sphere: ClassVar[Sphere] = Sphere()

    def dimension(self, shape: tuple[int, ...]) -> int:
        if len(shape) != 2 or shape[0] < 3 or shape[1] != 2:
            raise _wrong_shape(shape, "planar landmarks (n, m, 2), with m of 3 or more")
        return 2 * shape[0] - 4

    def checked(self, points: Array) -> Array:
        landmarks = _complex(points)
        centred = landmarks - landmarks[:, :1]
        centred -= (centred @ np.full(points.shape[1], 1 / points.shape[1] + 0j))[:, None]
        rows = centred.view(np.float64)
        sizes = _lengths(rows)
        if not ((sizes > 1e-100) & (sizes < 1e100)).all():
            peaks = np.abs(rows).max(axis=1)
            refuse(peaks == 0, "has all its landmarks in one place, and so no shape: leave it out")
            rows /= peaks[:, None]
            sizes = _lengths(rows)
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

    def pull(self, base: Array, points: Array) -> tuple[Array, float]:
        turns, cosines = self._turns(base, points)
        if (found := _arcs(cosines)) is None:
            return super().pull(base, points)
        weights, squares = found
        total = (weights * turns) @ _complex(points)
        return total.view(np.float64) - (weights @ cosines) * base.ravel(), squares

    def _turns(self, base: Array, points: Array) -> tuple[Array, Array]:
        """The rotation that makes each shape face the base, and the cosine of their distance."""
        overlaps = _complex(points) @ _complex(base).conj()
        cosines = np.abs(overlaps)
        return np.where(cosines > 0, overlaps.conj() / (cosines + 1e-300), 1), cosines


def _complex(landmarks: Array) -> Array:
    return np.ascontiguousarray(landmarks).view(np.complex128)[..., 0]


class Rotations(Manifold):
    """Rotation matrices (n, 3, 3). A tangent vector is an axis in the base's own frame, times an
    angle in radians.
    """

    def dimension(self, shape: tuple[int, ...]) -> int:
        if shape != (3, 3):
            raise _wrong_shape(shape, "rotation matrices (n, 3, 3)")
        return 3

    def checked(self, points: Array) -> Array:
        # With the points along the last axis, each operation runs over long rows.
        cells = np.ascontiguousarray(points.transpose(1, 2, 0))
        errors = np.einsum("kin,kjn->ijn", cells, cells) - np.eye(3)[..., None]
        sizes = np.abs(errors).max(axis=(0, 1))
        refuse(~(sizes <= SLACK), "is not a rotation: its columns must be orthogonal unit vectors")
        volumes = np.einsum("in,in->n", cells[0], np.cross(cells[1], cells[2], axis=0))
        refuse(volumes < 0, "is a reflection, not a rotation: negate one of its columns")
        # Each of Newton and Schulz's steps squares the error.
        worst = sizes.max()
        while worst > 1e-14:
            points, worst = 1.5 * points - points @ points.mT @ points / 2, 3 * worst**2
        return points

    def guess(self, points: Array) -> Array:
        """The rotation nearest to the mean matrix."""
        left, _, right = np.linalg.svd(points.mean(axis=0))
        left[:, -1] *= np.sign(np.linalg.det(left @ right))
        return left @ right

    def log(self, base: Array, points: Array) -> Array:
        turns = (np.kron(base.T, np.eye(3)) @ points.reshape(-1, 9).T).reshape(3, 3, -1)
        trace = np.einsum("iin->n", turns)
        # Each line of this matrix is a multiple of the quaternion. The longest is accurate at any
        # angle, where the skew part alone vanishes at a half turn.
        lines = np.empty((4, 4, len(points)))
        lines[0, 0] = 1 + trace
        lines[0, 1:] = lines[1:, 0] = turns[[2, 0, 1], [1, 2, 0]] - turns[[1, 2, 0], [2, 0, 1]]
        np.add(turns, turns.transpose(1, 0, 2), out=lines[1:, 1:])
        diagonal = np.einsum("iin->in", lines)
        diagonal[1:] += 1 - trace
        quaternions = lines[0]
        if (far := np.flatnonzero(trace < 0)).size:
            quaternions[:, far] = lines[diagonal[:, far].argmax(axis=0), :, far].T
        cosines, axes = quaternions[0], quaternions[1:]
        sines = _lengths(axes.T)
        angles = np.copysign(2 * np.arctan2(sines, np.abs(cosines)), cosines)
        return (axes * (angles / (sines + 1e-300))).T

    def exp(self, base: Array, vectors: Array) -> Array:
        """By Rodrigues's formula."""
        angles = _lengths(vectors)[:, None, None] / np.pi
        skew = np.cross(np.eye(3), vectors[:, None])
        return base @ (
            np.eye(3) + np.sinc(angles) * skew + np.sinc(angles / 2) ** 2 / 2 * skew @ skew
        )


class PositiveDefinite(Manifold):
    """Symmetric positive definite matrices (n, d, d), with the affine-invariant metric.

    With base = LLᵀ, a tangent vector is the upper triangle of log(L⁻¹ X L⁻ᵀ), with √2 on the
    entries off the diagonal. Cholesky's L makes it the same in any units of the d variables.
    """

    def dimension(self, shape: tuple[int, ...]) -> int:
        if len(shape) != 2 or shape[0] != shape[1]:
            raise _wrong_shape(shape, "square matrices (n, d, d)")
        return shape[0] * (shape[0] + 1) // 2

    def checked(self, points: Array) -> Array:
        problem = "is not positive definite: if it is a singular covariance matrix, shrink it first"
        diagonals, d = np.einsum("nii->ni", points), points.shape[1]
        refuse((diagonals <= 0).any(axis=1), problem)
        roots = np.sqrt(diagonals)
        scaled = points / (roots[:, None] * roots[..., None])
        if (skew := np.abs(scaled - scaled.mT)).max() > 0:
            refuse((skew > SLACK).any(axis=(1, 2)), "is not a symmetric matrix: correct it")
            points, scaled = (points + points.mT) / 2, (scaled + scaled.mT) / 2
        margin = 8 * d * EPS64
        try:
            np.linalg.cholesky(scaled - margin * np.eye(d))
        except np.linalg.LinAlgError:
            refuse(np.linalg.eigvalsh(scaled)[:, 0] < 4 * margin, problem)
        return points

    def guess(self, points: Array) -> Array:
        """The plain mean of the matrices at one size, so that the largest do not rule it."""
        logs = np.log(np.einsum("nii->ni", points)).mean(axis=1)
        return np.tensordot(np.exp(logs.mean() - logs), points, 1) / len(points)

    def log(self, base: Array, points: Array) -> Array:
        roots = np.sqrt(base.diagonal())
        whitener = np.linalg.inv(np.linalg.cholesky(base / roots / roots[:, None])) / roots
        values, vectors = np.linalg.eigh(whitener @ points @ whitener.T)
        refuse(values[:, 0] <= 0, "is too near a singular matrix, beside the others: shrink it")
        rows, columns, weights = _triangle(len(base))
        logs = (vectors * np.log(values)[:, None]) @ vectors.mT
        return logs[:, rows, columns] * weights

    def exp(self, base: Array, vectors: Array) -> Array:
        rows, columns, weights = _triangle(len(base))
        logs = np.zeros((len(vectors), *base.shape))
        logs[:, rows, columns] = vectors / weights
        values, axes = np.linalg.eigh(logs, "U")
        halves = np.linalg.cholesky(base) @ (axes * np.exp(values / 2)[:, None])
        return halves @ halves.mT


@cache
def _triangle(d: int) -> tuple[Array, Array, Array]:
    rows, columns = np.triu_indices(d)
    return rows, columns, np.where(rows == columns, 1, 2**0.5)


MANIFOLDS: dict[str, Manifold] = {
    "sphere": Sphere(),
    "spd": PositiveDefinite(),
    "rotations": Rotations(),
    "shapes": Shapes(),
}
