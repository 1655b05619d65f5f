"""A small result of each kind that can be saved, and a way to edit its file."""

import json

import numpy as np
import pandas as pd
import xarray

import eckart

RNG = np.random.default_rng(0)
ROWS = RNG.standard_normal((40, 2)) @ RNG.standard_normal((2, 5)) + 0.3 * RNG.random((40, 5))
TABLE = pd.DataFrame(ROWS, [f"row{i}" for i in range(40)], list("abcde"))
MIXED = TABLE.assign(kind=list("wxyz") * 10)
TENSOR = np.einsum("ir,jr,kr", *(RNG.standard_normal((size, 2)) for size in (12, 4, 3)))
POINTS = np.abs(ROWS) / np.linalg.norm(ROWS, axis=1, keepdims=True)
FIELD = xarray.DataArray(TENSOR, {"time": range(12), "lat": [0.0, 10, 20, 30], "lon": [0, 5, 10]})
COUNTS = (10 * TABLE.abs()).round()
ANSWERS = np.sign(TABLE).assign(e=TABLE["e"])
DISTANCES = np.abs(ROWS[:, None] - ROWS).sum(axis=2)
PEOPLE = np.repeat(list("abc"), 4)

# Each kind's maker, and the data that its `transform`, `check` or `identify` takes.
RESULTS = {
    "pca": (lambda: eckart.pca(TABLE, 2), TABLE),
    "factors": (lambda: eckart.factor_analysis(TABLE, 2), TABLE),
    "mixed": (lambda: eckart.analyze(MIXED, 2, categorical="kind"), MIXED),
    "rotated": (lambda: eckart.analyze(TABLE, 2, rotation="promax"), TABLE),
    "ranking": (lambda: eckart.rank(TABLE, 2), TABLE),
    "reliability": (lambda: eckart.reliability(TABLE), None),
    "correspondence": (
        lambda: eckart.correspondence(COUNTS, 2, supplementary="e"),
        COUNTS,
    ),
    "multiple correspondence": (
        lambda: eckart.multiple_correspondence(ANSWERS, 2, supplementary=["d", "e"]),
        ANSWERS,
    ),
    "principal coordinates": (lambda: eckart.principal_coordinates(DISTANCES, 2), DISTANCES),
    "sparse": (lambda: eckart.sparse_pca(TABLE, 2), TABLE),
    "robust": (lambda: eckart.robust_pca(TABLE, 2), TABLE),
    "low rank plus sparse": (lambda: eckart.low_rank_plus_sparse(TABLE), TABLE),
    "kernel": (lambda: eckart.kernel_pca(TABLE, 2), TABLE),
    "elastic": (lambda: eckart.elastic_map(TABLE, (3, 3)), TABLE),
    "geodesic": (lambda: eckart.geodesic_pca(POINTS, 2, manifold="sphere"), POINTS),
    "multilinear": (lambda: eckart.multilinear_pca(TENSOR, (2, 2)), TENSOR),
    "tucker": (lambda: eckart.tucker(TENSOR, (2, 2, 2)), TENSOR),
    "parafac": (lambda: eckart.parafac(TENSOR, 2), TENSOR),
    "chart": (lambda: eckart.monitor(TABLE, 2), TABLE),
    "check": (lambda: eckart.monitor(TABLE, 2).check(TABLE), TABLE),
    "pcr": (lambda: eckart.pcr(TABLE, ROWS[:, 0] ** 2, 2), TABLE),
    "simca": (lambda: eckart.simca(TABLE, list("xy") * 20, 2), TABLE),
    "membership": (lambda: eckart.simca(TABLE, list("xy") * 20, 2).check(TABLE), None),
    "faces": (lambda: eckart.eigenfaces(np.abs(TENSOR), PEOPLE, 2), np.abs(TENSOR)),
    "matches": (lambda: eckart.eigenfaces(np.abs(TENSOR), PEOPLE, 2).identify(TENSOR**2), None),
    "eof": (lambda: eckart.eof(FIELD, 2), FIELD),
    "pod": (lambda: eckart.pod(ROWS, 2, mass=np.arange(1.0, 6)), ROWS),
    "spectral": (lambda: eckart.spectral_pca(np.tile(ROWS, (8, 1)), 100.0), ROWS),
    "total least squares": (lambda: eckart.total_least_squares(ROWS[:, :2], ROWS[:, 2]), None),
}


def use(result, data):
    """Print a result, and apply it to data."""
    str(result)
    for name in "transform", "check", "identify":
        if data is not None and hasattr(result, name):
            getattr(result, name)(data)


def read_parts(path):
    with np.load(path) as archive:
        arrays = dict(archive)
    return json.loads(arrays.pop("header").tobytes()), arrays


def write_parts(path, header, arrays):
    with open(path, "wb") as file:
        np.savez(file, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)
