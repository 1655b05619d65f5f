"""Whole processes that fit and transform with a newly installed wheel.

A cold process has a new, empty cache each time, and a warm one has the same cache throughout.
"""

import tempfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from benchmarks.data import dense, eigenvalue_error, exact_eigenvalues, log_counts
from benchmarks.harness import Contest, Side, Workload, python
from eckart.arrays import Array

K = 10
FITS = {
    "function": "import eckart; model = eckart.pca(data, K, missing=missing); "
    "model.transform(data); print(*model.eigenvalues)",
    "estimator": "import eckart; model = eckart.PCA(K, missing=missing); "
    "model.fit_transform(data); print(*model.explained_variance_)",
}
PEER = "from sklearn.decomposition import PCA; model = PCA(K); "
PEER_FIT = PEER + "model.fit_transform(data); print(*model.explained_variance_)"
# scikit-learn can only fill gaps with means, which is a smaller job with a worse answer.
PEER_FILL = "from sklearn.impute import SimpleImputer; data = SimpleImputer().fit_transform(data); "
IMAGE = "import eckart; eckart.decompress(eckart.compress(data))"
PEER_IMAGE = (
    PEER + "blocks = data.reshape(len(data) // 8, 8, -1, 8, 3).swapaxes(1, 2).reshape(-1, 192); "
    "model.inverse_transform(model.fit_transform(blocks))"
)


@cache
def installed() -> tempfile.TemporaryDirectory[str]:
    folder, root = tempfile.TemporaryDirectory(), Path(__file__).parents[2]
    python("-m", "pip", "install", "--no-deps", "--target", f"{folder.name}/site", str(root))
    return folder


def contest(name: str, make: Callable[[], Any]) -> Contest:
    data, folder = make(), Path(installed().name)
    if sparse.issparse(data):
        sparse.save_npz(path := folder / f"{name}.npz", data, compressed=False)
        load = "from scipy.sparse import load_npz as load"
    else:
        np.save(path := folder / f"{name}.npy", data)
        load = "from numpy import load"
    missing = "fit" if name == "missing" else "refuse"
    start = f"{load}; data, K, missing = load({str(path)!r}), {K}, {missing!r}; "
    exact = None if name in ("missing", "image") else exact_eigenvalues(data, K)

    def run(program: str, is_cold: bool) -> list[str]:
        cache = tempfile.mkdtemp(dir=folder) if is_cold else str(folder)
        variables = {"PYTHONPATH": str(folder / "site"), "NUMBA_CACHE_DIR": cache}
        return python("-c", start + program, ECKART_KERNELS="", **variables).split()

    error = None if exact is None else partial(eigenvalue_error, exact=exact)
    ours = [
        Side(f"{interface}, {state}", partial(run, program, state == "cold"), error)
        for interface, program in ({"function": IMAGE} if name == "image" else FITS).items()
        for state in ("cold", "warm")
    ]
    peer = {"missing": PEER_FILL + PEER_FIT, "image": PEER_IMAGE}.get(name, PEER_FIT)
    return Contest(ours, [Side("scikit-learn", partial(run, peer, False), error)])


def gapped() -> Array:
    data = dense(5000, 100)
    return np.where(np.random.default_rng(0).random(data.shape) < 0.1, np.nan, data)


def photograph() -> Array:
    from sklearn.datasets import load_sample_image

    return load_sample_image("china.jpg")[:424]


WORKLOADS = [
    Workload(name, size, 1, partial(contest, name, make))
    for name, size, make in [
        ("small", "1,000 x 200", partial(dense, 1000, 200)),
        ("dense", "20,000 x 784", partial(dense, 20_000, 784)),
        ("odd", "300 x 9,000 int16, F order", lambda: np.asfortranarray(dense(300, 9000, "i2"))),
        ("sparse", "20,000 x 5,000, 1M nonzeros", partial(log_counts, 20_000, 5000, 10**6)),
        ("missing", "5,000 x 100, 10% missing", gapped),
        ("image", "424 x 640 pixels, there and back", photograph),
    ]
]
