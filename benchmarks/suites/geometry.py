"""Elastic maps, principal geodesic analysis and the tensor methods.

The error of a fit is the share of the sum of squares that it leaves, unless a contest says
otherwise. A side is right if it leaves no more than the first peer does, to within `CLOSE`, or no
more than a planted signal does.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import eckart
from benchmarks.data import eigenvalue_error, patches
from benchmarks.harness import Contest, Side, Workload
from eckart.arrays import Array
from eckart.variants.elastic.grid import LONGEST_STRETCH, STRETCH_SHARE
from eckart.variants.manifolds.geodesic import MANIFOLDS

CLOSE = 1e-4


def as_good_as(peer: Side, ours: list[Side], others: tuple[Side, ...] = ()) -> Contest:
    return Contest(ours, [peer, *others], right=peer.error(peer.run()) * (1 + CLOSE))


def elastic_contest(rows: Array, shape: tuple[int, ...]) -> Contest:
    """ElPiGraph gets the same grid on the principal components, and ends at the same stiffness."""
    from elpigraph.src.core import Encode2ElasticMatrix, PrimitiveElasticGraphEmbedment
    from sklearn.decomposition import PCA
    from sklearn.metrics import pairwise_distances_argmin_min

    d, size = len(shape), int(np.prod(shape))
    numbers = np.arange(size).reshape(shape)
    edges = np.vstack(
        [
            np.column_stack([np.delete(numbers, -1, a).ravel(), np.delete(numbers, 0, a).ravel()])
            for a in range(d)
        ]
    )
    stiffness = float(np.exp(np.log(eckart.elastic_map(rows, shape).stiffness).mean()))
    cells = shape[0] - 1

    def elpigraph() -> Array:
        linear = PCA(d).fit(rows)
        ends = np.quantile(linear.transform(rows), [0.005, 0.995], axis=0)
        places = np.indices(shape).reshape(d, -1).T / (np.array(shape) - 1)
        nodes = (ends[0] + places * (ends[1] - ends[0])) @ linear.components_
        centred, stars = rows - linear.mean_, np.bincount(edges.ravel()) > 1
        for reach in np.geomspace(0.2, stiffness, 3) * cells:
            stretch = min(STRETCH_SHARE * reach, LONGEST_STRETCH * cells) ** 2 / size
            # Its stars measure a node against the mean of 2d neighbours.
            moduli = Encode2ElasticMatrix(edges, stretch, stars * (2 * d) ** 2 * reach**4 / size)
            nodes = PrimitiveElasticGraphEmbedment(centred, nodes, moduli, DisplayWarnings=False)[0]
        return nodes + linear.mean_

    def left(nodes: Array) -> float:
        distances = pairwise_distances_argmin_min(rows, nodes.reshape(size, -1))[1]
        return float(np.mean(distances**2) / rows.var(axis=0).sum())

    return as_good_as(
        Side("elpigraph", elpigraph, left),
        [
            Side("function", lambda: eckart.elastic_map(rows, shape).nodes, left),
            Side("estimator", lambda: eckart.ElasticMap(shape).fit(rows).nodes_, left),
        ],
    )


def noisy_arc(n: int) -> Array:
    rng = np.random.default_rng(0)
    angles = rng.uniform(0, np.pi, n)
    return np.column_stack([np.cos(angles), np.sin(angles)]) + rng.normal(0, 0.1, (n, 2))


def cloud(manifold: str, n: int, size: int) -> Array:
    """Points around a base point, whose tangent deviations fall as 1/√i."""
    rng, space = np.random.default_rng(0), MANIFOLDS[manifold]
    base = {
        "sphere": np.full(size, size**-0.5),
        "spd": np.eye(size) + 0.5,
        "rotations": np.eye(3),
        "shapes": MANIFOLDS["shapes"].checked(rng.standard_normal((1, size, 2)))[0],
    }[manifold]
    width = space.log(base, base[None]).shape[1]
    deviations = np.arange(1, width + 1) ** -0.5
    deviations *= (2.0 if manifold == "spd" else 0.5) / np.linalg.norm(deviations)
    points = space.exp(base, rng.standard_normal((n, width)) * deviations)
    if manifold != "shapes":
        return points
    turn, shift = rng.standard_normal((2, n, 1, 2)).view(complex)
    return (points.view(complex) * turn + shift).view(float)


def tangent_pca(manifold: str, points: Array, k: int) -> tuple[str, Callable[[], Any]]:
    """The peer's name, and its fit."""
    if manifold == "spd":
        from pyriemann.tangentspace import TangentSpace
        from sklearn.decomposition import PCA
        from sklearn.pipeline import make_pipeline

        solver = "covariance_eigh" if len(points) > points[0].size / 2 else "full"
        return "pyriemann", partial(
            make_pipeline(TangentSpace(), PCA(k, svd_solver=solver)).fit, points
        )
    vars(np).setdefault("trapz", np.trapezoid)  # geomstats still imports the old name
    from geomstats.geometry.hypersphere import Hypersphere
    from geomstats.geometry.pre_shape import PreShapeSpace
    from geomstats.geometry.special_orthogonal import SpecialOrthogonal
    from geomstats.learning.pca import TangentPCA

    if manifold != "shapes":
        space = Hypersphere(points.shape[1] - 1) if manifold == "sphere" else SpecialOrthogonal(3)
        return "geomstats", lambda: TangentPCA(space, k).fit(points)
    preshapes = PreShapeSpace(points.shape[1], 2)
    preshapes.equip_with_group_action("rotations")
    shapes = preshapes.equip_with_quotient()
    return "geomstats", lambda: TangentPCA(shapes, k).fit(preshapes.projection(points))


def geodesic_contest(manifold: str, n: int, size: int, k: int) -> Contest:
    """The error is in the eigenvalues, against those after 100 plain steps towards the mean."""
    points, space = cloud(manifold, n, size), MANIFOLDS[manifold]
    clean = space.checked(points)
    mean = clean[0]
    for _ in range(100):
        vectors = space.log(mean, clean)
        if np.linalg.norm(vectors.mean(axis=0)) < 1e-11:
            break
        mean = space.exp(mean, vectors.mean(axis=0)[None])[0]
    error = partial(eigenvalue_error, exact=np.linalg.eigvalsh(np.cov(vectors.T))[::-1][:k])
    ours = Side(
        "function", lambda: eckart.geodesic_pca(points, k, manifold=manifold).eigenvalues, error
    )

    def peer_error(fit: Any) -> float:
        # geomstats measures rotations by Frobenius's norm, whose squares are twice the angles'.
        factor = 0.5 if manifold == "rotations" else 1
        return error((fit[-1] if manifold == "spd" else fit).explained_variance_ * factor)

    return Contest([ours], [Side(*tangent_pca(manifold, points, k), peer_error)])


def multilinear_contest(n: int, width: int, peer: str) -> Contest:
    """Every side gets the ranks that pykale picks to keep 90% of the variance along each axis."""
    samples = patches(n, width).reshape(n, width, width)
    centred = samples - samples.mean(axis=0)
    spectra = (np.linalg.eigvalsh(np.tensordot(centred, centred, ([0, a], [0, a]))) for a in (2, 1))
    ranks = [int(np.searchsorted(np.cumsum(s[::-1]) / s.sum(), 0.9)) + 1 for s in spectra]

    def left(factors: list[Array]) -> float:
        return 1 - np.square(factors[0].T @ centred @ factors[1]).sum() / np.vdot(centred, centred)

    ours = [Side("function", lambda: eckart.multilinear_pca(samples, ranks).factors, left)]
    if peer == "pykale":
        from kale.embed.factorization import MPCA

        side = Side(peer, lambda: [m.T for m in MPCA(0.9).fit(samples).proj_mats], left)
        return as_good_as(side, ours)
    from tensorly.decomposition import partial_tucker

    def tensorly(**options: Any) -> list[Array]:
        rows = samples - samples.mean(axis=0)
        return partial_tucker(rows, ranks, [1, 2], random_state=0, **options)[0][1]

    sides = [
        Side(f"tensorly, {svd}", partial(tensorly, init="random", svd=svd), left)
        for svd in ("truncated_svd", "randomized_svd")
    ]
    return as_good_as(sides[0], ours, (sides[1],))


def noisy(signal: Array, missing: float) -> tuple[Array, Callable[[Array], float]]:
    """A signal with 10% noise and some NaN, and the share of it that a fitted tensor leaves."""
    rng = np.random.default_rng(1)
    tensor = signal + rng.normal(0, 0.1 * signal.std(), signal.shape)
    tensor[rng.random(signal.shape) < missing] = np.nan
    return tensor, lambda fitted: np.nansum((tensor - fitted) ** 2) / np.nansum(tensor**2)


def tensorly_side(name: str, tensor: Array, left: Callable[[Array], float], **options: Any) -> Side:
    from tensorly import decomposition

    method, seen = getattr(decomposition, name), ~np.isnan(tensor)
    mask = {} if seen.all() else {"mask": seen.astype(float)}
    words = options.get("svd", "random start") + ", line search" * ("linesearch" in options)
    fit = partial(method, np.nan_to_num(tensor), random_state=0, **mask, **options)
    return Side(f"tensorly, {words}", fit, lambda result: left(result.to_tensor()))


def tensor_contest(name: str, rank: Any, signal: Array, missing: float, peers: Any) -> Contest:
    tensor, left = noisy(signal, missing)
    ours = Side(
        "function", partial(getattr(eckart, name), tensor, rank), lambda m: left(m.to_array())
    )
    sides = [tensorly_side(name, tensor, left, rank=rank, **options) for options in peers]
    return Contest([ours], sides, right=left(signal))


def tucker_contest(shape: tuple[int, ...], rank: int, missing: float = 0.0) -> Contest:
    """Right is a fit at least as close as the planted signal is."""
    rng = np.random.default_rng(0)
    signal = rng.standard_normal((rank,) * len(shape))
    for size in shape:
        signal = np.tensordot(signal, rng.standard_normal((rank, size)), (0, 0))
    peers = [{"init": "random"}, {"svd": "randomized_svd"}]
    return tensor_contest("tucker", [rank] * len(shape), signal, missing, peers)


def parafac_contest(shape: tuple[int, ...], rank: int, missing: float = 0.0) -> Contest:
    """Right is a fit at least as close as the planted signal, whose factors are positive."""
    rng = np.random.default_rng(0)
    factors = [item for a, size in enumerate(shape) for item in (rng.random((size, rank)), [a, 9])]
    signal = np.einsum(*factors, range(len(shape)))
    common = {"linesearch": True, "n_iter_max": 1000}
    peers = [{"init": "random", **common}, {"svd": "randomized_svd", **common}]
    return tensor_contest("parafac", rank, signal, missing, peers)


def _times(shape: tuple[int, ...]) -> str:
    return " x ".join(map(str, shape))


WORKLOADS = [
    Workload(
        "elastic",
        "5,000 x 25, 20 x 20 nodes",
        8,
        lambda: elastic_contest(patches(5000, 5), (20, 20)),
    ),
    Workload(
        "elastic-small",
        "200 x 9, 10 x 10 nodes",
        2,
        lambda: elastic_contest(patches(200, 3), (10, 10)),
    ),
    Workload(
        "elastic-curve",
        "200,000 x 2, 50 nodes",
        2,
        lambda: elastic_contest(noisy_arc(200_000), (50,)),
    ),
    Workload(
        "elastic-curve-small",
        "3,000 x 2, 30 nodes",
        2,
        lambda: elastic_contest(noisy_arc(3000), (30,)),
    ),
    *(
        Workload(
            name,
            f"{n:,} points, size {size}, k {k}",
            target,
            partial(geodesic_contest, name.split("-")[0], n, size, k),
        )
        for name, n, size, k, target in [
            ("sphere", 20_000, 50, 5, 5),
            ("sphere-globe", 200_000, 3, 2, 5),
            ("sphere-small", 100, 3, 2, 2),
            ("shapes", 5_000, 30, 5, 8),
            ("shapes-small", 50, 8, 2, 2),
            ("spd", 2_000, 16, 5, 1.2),
            ("spd-small", 50, 3, 2, 1.2),
            ("rotations", 500, 3, 2, 2),
            ("rotations-small", 50, 3, 2, 2),
        ]
    ),
    *(
        Workload(
            name, f"{n:,} x {width} x {width}", target, partial(multilinear_contest, n, width, peer)
        )
        for name, n, width, peer, target in [
            ("mpca-pykale", 3000, 64, "pykale", 18.5),
            ("mpca", 3000, 64, "tensorly", 2),
            ("mpca-small", 100, 12, "tensorly", 2),
        ]
    ),
    *(
        Workload(
            name,
            f"{_times(shape)}, rank {rank}" + f", {missing:.0%} missing" * (missing > 0),
            target,
            partial(contest, shape, rank, missing),
        )
        for name, contest, shape, rank, missing, target in [
            ("tucker", tucker_contest, (200, 200, 250), 20, 0, 2),
            ("tucker-small", tucker_contest, (10, 20, 15), 3, 0, 2),
            ("tucker-four", tucker_contest, (600, 12, 30, 20), 5, 0, 2),
            ("tucker-missing", tucker_contest, (60, 60, 60), 5, 0.3, 2),
            ("parafac", parafac_contest, (120, 120, 120), 10, 0, 18.5),
            ("parafac-small", parafac_contest, (10, 20, 15), 3, 0, 2),
            ("parafac-four", parafac_contest, (200, 12, 20, 10), 5, 0, 2),
            ("parafac-missing", parafac_contest, (40, 40, 40), 4, 0.3, 2),
        ]
    ),
]
