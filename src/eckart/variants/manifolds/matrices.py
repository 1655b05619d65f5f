"""The manifolds of rotations and of positive definite matrices."""

from functools import cache

import numpy as np

from eckart.arrays import EPS64, Array
from eckart.variants.manifolds.manifold import SLACK, Manifold, refuse, wrong_shape
from eckart.variants.vectors import lengths_of


class Rotations(Manifold):
    """Rotation matrices (n, 3, 3). A tangent vector is an axis in the base's own frame, times an
    angle in radians.
    """

    few_values = 2**16

    def dimension(self, shape: tuple[int, ...]) -> int:
        if shape != (3, 3):
            raise wrong_shape(shape, "rotation matrices (n, 3, 3)")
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
        sines = lengths_of(axes.T)
        angles = np.copysign(2 * np.arctan2(sines, np.abs(cosines)), cosines)
        return (axes * (angles / (sines + 1e-300))).T

    def exp(self, base: Array, vectors: Array) -> Array:
        """By Rodrigues's formula."""
        angles = lengths_of(vectors)[:, None, None] / np.pi
        skew = np.cross(np.eye(3), vectors[:, None])
        return base @ (
            np.eye(3) + np.sinc(angles) * skew + np.sinc(angles / 2) ** 2 / 2 * skew @ skew
        )


class PositiveDefinite(Manifold):
    """Symmetric positive definite matrices (n, d, d), with the affine-invariant metric.

    With base = LLᵀ, a tangent vector is the upper triangle of log(L⁻¹ X L⁻ᵀ), with √2 on the
    entries off the diagonal. Cholesky's L makes it the same in any units of the d variables.
    """

    few_values = 2**12

    def dimension(self, shape: tuple[int, ...]) -> int:
        if len(shape) != 2 or shape[0] != shape[1]:
            raise wrong_shape(shape, "square matrices (n, d, d)")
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
