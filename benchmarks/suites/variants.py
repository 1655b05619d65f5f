"""Sparse, robust and kernel PCA. Each contest's docstring says what its error measures."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import eckart
from benchmarks.data import eigenvalue_error, patches
from benchmarks.harness import Contest, Side, Workload
from eckart.arrays import Array


def sparse_objective(root: Array, components: Array, alpha: float) -> float:
    """scikit-learn's objective at these components, with the best scores and lengths for them."""
    components = components[components.any(axis=1)]
    overlaps, images = components @ components.T, components @ root.T
    lengths, costs = np.linalg.norm(images, axis=1), alpha * np.abs(components).sum(axis=1)
    scores = images / lengths[:, None]
    for j in list(range(len(components))) * 300:
        wanted = images[j] - (overlaps[j] * lengths) @ scores + lengths[j] * scores[j]
        scores[j] = wanted / np.linalg.norm(wanted)
        lengths[j] = max(np.linalg.norm(wanted) - costs[j], 0)
    return np.square(root - (scores.T * lengths) @ components).sum() / 2 + costs @ lengths


def sparse_contest(make: Callable[[], Array], k: int, alpha: float) -> Contest:
    """How far the objective lies above the one that scikit-learn reaches."""
    from sklearn.decomposition import SparsePCA

    data = make()
    root = np.linalg.qr(data - data.mean(axis=0), mode="r")
    peer = SparsePCA(k, alpha=alpha, method="cd", random_state=0)
    lowest = sparse_objective(root, peer.fit(data).components_, alpha)

    def error(fitted: Any) -> float:
        components = getattr(fitted, "components", getattr(fitted, "components_", None))
        return sparse_objective(root, components, alpha) / lowest - 1

    ours = [
        Side("function", partial(eckart.sparse_pca, data, k, alpha=alpha), error),
        Side("estimator", partial(eckart.SparsePCA(k, alpha=alpha).fit, data), error),
    ]
    return Contest(ours, [Side("scikit-learn cd", partial(peer.fit, data), error)], right=1e-2)


def corrupted(n: int, p: int, rank: int, noise: float = 0.0) -> tuple[Array, Array]:
    """A matrix with a tenth of its cells corrupt, and its low-rank part."""
    rng = np.random.default_rng(0)
    truth = rng.standard_normal((n, rank)) @ rng.standard_normal((rank, p))
    data = truth + (rng.random((n, p)) < 0.1) * rng.uniform(-50, 50, (n, p))
    return data + noise * rng.standard_normal((n, p)), truth


def pursuit_contest(n: int, p: int, rank: int, noise: float = 0.0) -> Contest:
    """The relative error of the low-rank part."""
    from pyrpca import rpca_pcp_ialm

    data, truth = corrupted(n, p, rank, noise)

    def error(low_rank: Array) -> float:
        return np.linalg.norm(low_rank - truth) / np.linalg.norm(truth)

    ours = [
        Side("function", lambda: eckart.low_rank_plus_sparse(data).low_rank, error),
        Side("estimator", lambda: eckart.LowRankPlusSparse().fit(data).low_rank_, error),
    ]
    peer = Side("pyrpca", lambda: rpca_pcp_ialm(data, max(n, p) ** -0.5, verbose=False)[0], error)
    return Contest(ours, [peer], right=1e-5 + noise)


def robpca(k: int, final_step: bool) -> Any:
    from robpy.covariance.base import RobustCovariance
    from robpy.pca import ROBPCA
    from sklearn.utils.validation import validate_data

    # robpy calls a method that scikit-learn has since made a function.
    RobustCovariance._validate_data = validate_data
    return ROBPCA(n_components=k, final_MCD_step=final_step)


def robust_contest(n: int, p: int, k: int) -> Contest:
    """The sine of the largest angle to the true subspace, with a fifth of the rows in a cluster."""
    rng = np.random.default_rng(0)
    axes = np.linalg.qr(rng.standard_normal((p, k + 1)))[0].T
    data = (rng.standard_normal((n, k)) * np.linspace(20, 10, k)) @ axes[:k]
    data += rng.standard_normal((n, p))
    data[: n // 5] += 100 * axes[k]

    def error(components: Array) -> float:
        return np.linalg.norm(components - components @ axes[:k].T @ axes[:k], 2)

    def peer(final_step: bool) -> Array:
        return robpca(k, final_step).fit(data).components_.T

    ours = [
        Side("function", lambda: eckart.robust_pca(data, k).components, error),
        Side("estimator", lambda: eckart.RobustPCA(k).fit(data).components_, error),
    ]
    peers = [
        Side("robpy", partial(peer, True), error),
        Side("robpy without its MCD step", partial(peer, False), error),
    ]
    return Contest(ours, peers, right=2 * error(eckart.pca(data[n // 5 :], k).components))


def kernel_contest(n: int, k: int, dtype: str = "float64") -> Contest:
    """The relative error of the eigenvalues, against ARPACK's in float64."""
    from sklearn.decomposition import KernelPCA

    data = patches(n, 8).astype(dtype)

    def estimator(kind: Any, solver: str) -> Callable[..., Array]:
        made = kind(k, kernel="rbf", eigen_solver=solver, random_state=0)
        return lambda rows=data: made.fit(rows).eigenvalues_ / (n - 1)

    error = partial(eigenvalue_error, exact=estimator(KernelPCA, "arpack")(data.astype(float)))
    ours = [
        Side("function", lambda: eckart.kernel_pca(data, k, gamma=None).eigenvalues, error),
        Side("estimator", estimator(eckart.KernelPCA, "auto"), error),
    ]
    solvers = ["arpack", "randomized"] + ["dense"] * (n <= 1000)
    peers = [Side(f"scikit-learn {name}", estimator(KernelPCA, name), error) for name in solvers]
    return Contest(ours, peers)


def landmark_contest(n: int, landmarks: int, k: int) -> Contest:
    """The eigenvalues' relative error, against scikit-learn's from three times the landmarks."""
    from sklearn.decomposition import PCA
    from sklearn.kernel_approximation import Nystroem
    from sklearn.pipeline import make_pipeline

    data = patches(n, 8)
    finer = make_pipeline(Nystroem(n_components=3 * landmarks, random_state=1), PCA(k)).fit(data)
    error = partial(eigenvalue_error, exact=finer[-1].explained_variance_)
    estimator = eckart.KernelPCA(k, kernel="rbf", landmarks=landmarks)
    peer = make_pipeline(Nystroem(n_components=landmarks, random_state=0), PCA(k))
    ours = [
        Side(
            "function",
            lambda: eckart.kernel_pca(data, k, gamma=None, landmarks=landmarks).eigenvalues,
            error,
        ),
        Side("estimator", lambda: estimator.fit(data).model_.eigenvalues, error),
    ]
    theirs = Side("Nystroem + PCA", lambda: peer.fit(data)[-1].explained_variance_, error)
    return Contest(ours, [theirs], right=0.05)


def noise_and_factors(n: int, p: int) -> Array:
    rng = np.random.default_rng(0)
    weights = rng.standard_normal((5, p)) * (rng.random((5, p)) < 0.2)
    return rng.standard_normal((n, 5)) @ weights + rng.standard_normal((n, p))


WORKLOADS = [
    Workload(name, size, target, partial(*contest))
    for name, size, target, *contest in [
        (
            "sparse",
            "P(2000, 16), k 10, alpha 1",
            15,
            sparse_contest,
            partial(patches, 2000, 16),
            10,
            1,
        ),
        (
            "sparse-small",
            "150 x 12, k 3, alpha 1",
            2,
            sparse_contest,
            partial(noise_and_factors, 150, 12),
            3,
            1,
        ),
        (
            "sparse-wide",
            "100 x 2,000, k 5, alpha 3",
            2,
            sparse_contest,
            partial(noise_and_factors, 100, 2000),
            5,
            3,
        ),
        ("pursuit", "2,000 x 500, rank 10", 7, pursuit_contest, 2000, 500, 10),
        ("pursuit-small", "100 x 60, rank 2", 2, pursuit_contest, 100, 60, 2),
        ("pursuit-noisy", "200 x 3,000, rank 5, noise 0.1", 2, pursuit_contest, 200, 3000, 5, 0.1),
        ("robust", "50,000 x 200, k 5", 2.1, robust_contest, 50_000, 200, 5),
        ("robust-small", "100 x 6, k 2", 2, robust_contest, 100, 6, 2),
        ("robust-wide", "200 x 5,000, k 3", 2, robust_contest, 200, 5000, 3),
        ("kernel", "P(10000, 8), k 10", 2, kernel_contest, 10_000, 10),
        ("kernel-float32", "P(4000, 8) float32, k 30", 2, kernel_contest, 4000, 30, "float32"),
        ("kernel-small", "P(300, 8), k 2", 2, kernel_contest, 300, 2),
        ("landmarks", "P(50000, 8), 1,000 landmarks, k 10", 2, landmark_contest, 50_000, 1000, 10),
        ("landmarks-small", "P(5000, 8), 100 landmarks, k 5", 2, landmark_contest, 5000, 100, 5),
    ]
]
