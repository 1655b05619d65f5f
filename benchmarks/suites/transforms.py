"""`transform` of the variants and the tensor methods, on rows that the fit has not seen.

The error is the largest difference from the peer's answer, or from a planted truth, over the
largest value. A peer that has no `transform` is given our fitted axes, and its own routine.
pyrpca has no such routine and must fit anew, so the leads of `pursuit` say little.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import eckart
from benchmarks.data import patches
from benchmarks.harness import Contest, Side, Workload
from benchmarks.suites.geometry import cloud, noisy, tangent_pca
from benchmarks.suites.variants import corrupted, noise_and_factors, robpca
from eckart.arrays import Array

FITTED_ROWS = 500


def difference(found: Array, exact: Array) -> float:
    return float(np.abs(found - exact).max() / np.abs(exact).max())


def contest(
    rows: Array,
    ours: dict[str, Any],
    peers: dict[str, Callable[[Array], Any]],
    error: Callable[[Array], float] | None = None,
    right: float = 1e-3,
) -> Contest:
    """Our fitted interfaces, and the peers' maps. By default the first peer's answer is exact."""
    error = error or partial(difference, exact=next(iter(peers.values()))(rows))
    return Contest(
        [Side(name, partial(fit.transform, rows), error) for name, fit in ours.items()],
        [Side(name, partial(run, rows), error) for name, run in peers.items()],
        right,
    )


def sparse(n: int) -> Contest:
    from sklearn.decomposition import SparsePCA

    rows = noise_and_factors(FITTED_ROWS + n, 50)
    ours = eckart.SparsePCA(5, alpha=3).fit(rows[:FITTED_ROWS])
    theirs = SparsePCA(5, max_iter=1).fit(rows[:FITTED_ROWS])
    theirs.components_ = ours.components_
    return contest(rows[FITTED_ROWS:], {"estimator": ours}, {"scikit-learn": theirs.transform})


def robust(n: int) -> Contest:
    fitted, rows = np.split(noise_and_factors(FITTED_ROWS + n, 50), [FITTED_ROWS])
    ours, theirs = eckart.RobustPCA(5).fit(fitted), robpca(5, False).fit(fitted)
    theirs.components_, theirs.location_ = ours.components_.T, ours.mean_
    return contest(rows, {"function": ours.model_, "estimator": ours}, {"robpy": theirs.transform})


def pursuit(n: int) -> Contest:
    """pyrpca repairs new rows by splitting them together with the old."""
    from pyrpca import rpca_pcp_ialm

    data, truth = corrupted(FITTED_ROWS + n, 100, 4)
    ours = eckart.LowRankPlusSparse().fit(data[:FITTED_ROWS])

    def scores(low_rank: Array) -> Array:
        return (low_rank[FITTED_ROWS:] - ours.mean_) @ ours.components_.T

    peer = {"pyrpca": lambda _: scores(rpca_pcp_ialm(data, len(data) ** -0.5, verbose=False)[0])}
    sides = {"function": ours.model_, "estimator": ours}
    return contest(data[FITTED_ROWS:], sides, peer, partial(difference, exact=scores(truth)))


def kernel(n: int) -> Contest:
    from sklearn.decomposition import KernelPCA

    fitted = patches(3000, 8)
    ours = eckart.KernelPCA(10, kernel="rbf").fit(fitted)
    theirs = KernelPCA(10, kernel="rbf", eigen_solver="arpack", random_state=0).fit(fitted)
    sides = {"function": ours.model_, "estimator": ours}
    return contest(patches(n, 8, seed=1), sides, {"scikit-learn": theirs.transform})


def elastic(n: int) -> Contest:
    """The share of the variance that is left. ElPiGraph finds the nearest point of an edge."""
    from elpigraph.src.reporting import project_point_onto_graph

    rows, ours = patches(n, 5, seed=1), eckart.ElasticMap(30).fit(patches(FITTED_ROWS, 5))
    edges = np.column_stack([np.arange(29), np.arange(1, 30)])

    def elpigraph(rows: Array) -> Array:
        found = project_point_onto_graph(rows, ours.nodes_, edges)
        return (found["EdgeID"] + np.clip(found["ProjectionValues"], 0, 1))[:, None]

    def left(places: Array) -> float:
        return np.square(ours.inverse_transform(places) - rows).sum() / rows.var(axis=0).sum() / n

    sides = {"function": ours.model_, "estimator": ours}
    return contest(rows, sides, {"elpigraph": elpigraph}, left, left(elpigraph(rows)) * 1.001)


def geodesic(manifold: str, size: int, n: int) -> Contest:
    """Scores are compared in size, since the peers choose other signs."""
    fitted, rows = np.split(cloud(manifold, FITTED_ROWS + n, size), [FITTED_ROWS])
    name, fit = tangent_pca(manifold, fitted, 3)
    theirs, ours = fit(), eckart.geodesic_pca(fitted, 3, manifold=manifold)
    if name == "geomstats":
        # Its own search for the mean stops early.
        theirs.fit(fitted, base_point=ours.mean)
    exact = np.abs(theirs.transform(rows))
    peer = {name: theirs.transform}
    return contest(rows, {"function": ours}, peer, lambda s: difference(abs(s), exact))


def multilinear(n: int) -> Contest:
    from tensorly.tenalg import multi_mode_dot

    fitted, rows = np.split(patches(FITTED_ROWS + n, 32).reshape(-1, 32, 32), [FITTED_ROWS])
    ours = eckart.multilinear_pca(fitted, 6)
    peer = {"tensorly": lambda x: multi_mode_dot(x - ours.mean, ours.factors, [1, 2], None, True)}
    return contest(rows, {"function": ours}, peer)


def multiway(method: str, missing: float, n: int) -> Contest:
    """tensorly has no `transform`, so the peer is least squares in NumPy."""
    rng = np.random.default_rng(0)
    signal = np.einsum("ir,jr,kr", *(rng.random((size, 4)) for size in (100 + n, 30, 40)))
    ours, rows = getattr(eckart, method)(signal[:100], 4), noisy(signal[100:], missing)[0]
    patterns = ours.components.reshape(4, -1).T

    def numpy(rows: Array) -> Array:
        flat = rows.reshape(n, -1)
        if not missing:
            return flat @ np.linalg.pinv(patterns).T
        return np.array([np.linalg.lstsq(patterns[x == x], x[x == x])[0] for x in flat])

    return contest(rows, {"function": ours}, {"NumPy": numpy})


WORKLOADS = [
    Workload(name + suffix, f"{n:,} new, {size}", 2, partial(build, n))
    for name, size, build, large in [
        ("sparse", "50 columns, k 5", sparse, 200_000),
        ("robust", "50 columns, k 5", robust, 200_000),
        ("pursuit", "100 columns, rank 4", pursuit, 3_000),
        ("kernel", "on P(3000, 8), k 10", kernel, 10_000),
        ("elastic", "25 columns, 30 nodes", elastic, 50_000),
        ("sphere", "size 50, k 3", partial(geodesic, "sphere", 50), 20_000),
        ("spd", "size 16, k 3", partial(geodesic, "spd", 16), 2_000),
        ("mpca", "32 x 32, rank 6", multilinear, 5_000),
        ("tucker", "30 x 40, rank 4", partial(multiway, "tucker", 0), 5_000),
        ("parafac", "30 x 40, rank 4, 30% missing", partial(multiway, "parafac", 0.3), 2_000),
    ]
    for suffix, n in [("", large), ("-small", 50)]
]
