"""Data in batches, on a cluster, on a GPU, and with missing cells."""

import atexit
import importlib.util
import shutil
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np

import eckart
from benchmarks.data import dense, eigenvalue_error, exact_eigenvalues, patches
from benchmarks.harness import Contest, Side, Workload
from eckart.arrays import Array

K = 10


def eigenvalue_sides(exact: Array, **runs: Callable[[], Any]) -> list[Side]:
    """Each run gives eigenvalues."""
    error = partial(eigenvalue_error, exact=exact)
    return [Side(name.replace("_", " "), run, error) for name, run in runs.items()]


def batches_contest(n: int, p: int, count: int) -> Contest:
    from sklearn.decomposition import IncrementalPCA

    data = dense(n, p)
    batches, exact = np.split(data, count), exact_eigenvalues(data, K)

    def incrementally(estimator: Any) -> Array:
        for batch in batches:
            estimator.partial_fit(batch)
        return estimator.explained_variance_[:K]

    ours = eigenvalue_sides(
        exact,
        function=lambda: eckart.pca(iter(batches), K).eigenvalues,
        partial_fit=lambda: incrementally(eckart.PCA(K)),
    )
    # It is right only when it keeps every component.
    peers = eigenvalue_sides(
        exact,
        IncrementalPCA=lambda: incrementally(IncrementalPCA(K)),
        IncrementalPCA_of_all=lambda: incrementally(IncrementalPCA(p)),
    )
    return Contest(ours, peers, operations=n * p * p, bytes_read=data.nbytes)


@cache
def two_workers() -> Any:
    from distributed import Client, LocalCluster

    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    client = Client(cluster, set_as_default=False)
    atexit.register(cluster.close)
    atexit.register(client.close)
    return client


def cluster_contest(n: int, p: int, count: int) -> Contest:
    import dask
    import dask.array as da

    data, client = dense(n, p), two_workers()
    chunks = client.scatter(np.split(data, count))
    array = da.concatenate([da.from_delayed(c, (n // count, p), data.dtype) for c in chunks])

    def on_cluster(run: Callable[[], Any]) -> Any:
        with dask.config.set(scheduler=client):
            return run()

    def by_svd() -> Array:
        _, singular, vectors = da.linalg.svd(array - array.mean(axis=0))
        return dask.compute(singular, vectors)[0][:K] ** 2 / (n - 1)

    exact = exact_eigenvalues(data, K)
    ours = eigenvalue_sides(
        exact,
        function=partial(on_cluster, lambda: eckart.pca(array, K).eigenvalues),
        estimator=partial(on_cluster, lambda: eckart.PCA(K).fit(array).explained_variance_),
    )
    return Contest(ours, eigenvalue_sides(exact, dask_svd=partial(on_cluster, by_svd)))


def missing_contest(make: Callable[[], Array], share: float, k: int) -> Contest:
    """The error is that of the eigenvalues, beside those of the complete data."""
    from pyppca import ppca

    data = make()
    holed = np.where(np.random.default_rng(1).random(data.shape) < share, np.nan, data)

    def by_pyppca() -> Array:
        np.random.seed(0)  # noqa: NPY002  # it draws its start from the global generator
        return ppca(holed, k, False)[3].var(axis=0, ddof=1)

    exact = exact_eigenvalues(data, k)
    ours = eigenvalue_sides(
        exact,
        function=lambda: eckart.pca(holed, k, missing="fit").eigenvalues,
        estimator=lambda: eckart.PCA(k, missing="fit").fit(holed).explained_variance_,
    )
    # The missing cells leave every method some way from the complete data's answer.
    return Contest(ours, eigenvalue_sides(exact, pyppca=by_pyppca), right=0.25)


def gpu_contest(n: int, p: int, k: int, device: str = "cuda") -> Contest:
    import sklearn
    import torch
    from sklearn.decomposition import PCA

    data = dense(n, p, np.float32)
    tensor, exact = torch.asarray(data, device=device), exact_eigenvalues(data, k)

    def variances(singular: Any) -> Array:
        return singular[:k].cpu().numpy() ** 2 / (n - 1)

    def by_sklearn() -> Array:
        with sklearn.config_context(array_api_dispatch=True):
            fitted = PCA(k, svd_solver="covariance_eigh").fit(tensor)
        return fitted.explained_variance_.cpu().numpy()

    peers = eigenvalue_sides(
        exact,
        pca_lowrank=lambda: variances(torch.pca_lowrank(tensor, 2 * k + 16, niter=6)[1]),
        torch_svd=lambda: variances(torch.linalg.svd(tensor - tensor.mean(0), False)[1]),
        sklearn=by_sklearn,
    )
    return Contest(
        eigenvalue_sides(exact, function=lambda: eckart.pca(tensor, k).eigenvalues), peers
    )


def has_cuda() -> bool:
    # PyTorch is slow to import, so it is asked only where there is a driver.
    if not (shutil.which("nvidia-smi") and importlib.util.find_spec("torch")):
        return False
    return importlib.import_module("torch").cuda.is_available()


MISSING = {
    "missing": ("5,000 x 144, 30%, k 10", 2.3, partial(patches, 5000, 12), 0.3, 10),
    "missing-small": ("300 x 25, 10%, k 3", 2, partial(patches, 300, 5), 0.1, 3),
    "missing-medium": ("2,000 x 64, 10%, k 5", 2, partial(patches, 2000, 8), 0.1, 5),
    "missing-tall": ("10,000 x 50, 10%, k 5", 2, partial(dense, 10_000, 50), 0.1, 5),
    "missing-wide": ("200 x 2,000, 10%, k 5", 2, partial(dense, 200, 2000), 0.1, 5),
}
WORKLOADS = [
    Workload(
        "batches", "700,000 x 64 in 140, k 10", 10, partial(batches_contest, 700_000, 64, 140)
    ),
    Workload("batches-small", "4,000 x 20 in 20, k 10", 2, partial(batches_contest, 4000, 20, 20)),
    *(
        Workload(name, size, target, partial(missing_contest, make, share, k))
        for name, (size, target, make, share, k) in MISSING.items()
    ),
    Workload("cluster", "700,000 x 64, two workers", 4, partial(cluster_contest, 700_000, 64, 14)),
]
if has_cuda():
    # scikit-learn's array API mode needs SCIPY_ARRAY_API=1 in the environment.
    WORKLOADS += [
        Workload("gpu", "2,000,000 x 768, k 64", 2, partial(gpu_contest, 2_000_000, 768, 64)),
        Workload("gpu-square", "50,000 x 4,000, k 50", 2, partial(gpu_contest, 50_000, 4000, 50)),
    ]
