"""The results that are frozen for each released format, and the new data that each is asked about.

The data comes from a formula, since a random generator's stream may change between releases.
"""

import numpy as np
import pandas as pd
import xarray

import eckart


def noise(*shape, start=0):
    steps = np.arange(start, start + np.prod(shape), dtype=np.int64)
    return (((steps**2 * 7919 + steps * 104729) % 10007) / 5003.5 - 1).reshape(shape)


ROWS = 3 * noise(30, 2) @ noise(2, 5, start=100) + 0.3 * noise(30, 5, start=200) + np.arange(5)
TABLE = pd.DataFrame(ROWS, [f"row{i}" for i in range(30)], list("abcde"))
GAPPY = TABLE.mask(noise(30, 5, start=400) > 0.85)
MIXED = TABLE.assign(kind=list("xyz") * 10)
CORRUPT = TABLE + 20 * (noise(30, 5, start=600) > 0.94)
TENSOR = np.einsum("ir,jr,kr", noise(12, 2), noise(4, 2, start=50), noise(3, 2, start=70))
TENSOR = TENSOR + 0.01 * noise(12, 4, 3, start=800)
POINTS = np.abs(ROWS) / np.linalg.norm(ROWS, axis=1, keepdims=True)
GRID = {"lat": [0.0, 10, 20, 30], "lon": [0, 5, 10]}
FIELD = xarray.DataArray(TENSOR, {"time": range(12)} | GRID)
MONTHS = {"time": pd.date_range("2000", periods=36, freq="MS")}
MONTHLY = xarray.DataArray(noise(36, 4, 3), MONTHS | GRID).where(noise(4, 3) < 0.8)
PICTURES, PEOPLE = np.abs(TENSOR), np.repeat(list("abc"), 4)
MASS = np.diag(np.arange(2.0, 7)) + 0.2
NEW, NEW_ROWS, NEW_GAPPY = TABLE[:6] * 1.1, ROWS[:6] * 1.1, GAPPY[:6] * 1.1

CASES = {
    "pca": (lambda: eckart.pca(TABLE, 2), NEW),
    "pca-whitened": (lambda: eckart.pca(ROWS.astype("f4"), 3, scale=True, whiten=True), NEW_ROWS),
    "pca-gaps": (lambda: eckart.pca(GAPPY, 2, missing="fit"), NEW_GAPPY),
    "analysis": (lambda: eckart.analyze(TABLE, 2, rotation="varimax"), NEW),
    "mixed": (lambda: eckart.analyze(MIXED, 2, categorical="kind"), MIXED[:6]),
    "factors": (lambda: eckart.factor_analysis(TABLE, 2), NEW),
    "factors-oblique": (
        lambda: eckart.factor_analysis(GAPPY, 2, rotation="promax", missing="fit"),
        NEW_GAPPY,
    ),
    "ranking": (lambda: eckart.rank(TABLE, 2), NEW),
    "ranking-costs": (lambda: eckart.rank(GAPPY, 2, cost="a", ideal={"b": 1}, missing="drop"), NEW),
    "ranking-rotated": (lambda: eckart.rank(TABLE, 2, like="spss"), NEW),
    "sparse": (lambda: eckart.sparse_pca(TABLE, 2, nonzeros=3), NEW),
    "robust": (lambda: eckart.robust_pca(CORRUPT, 2, scale=True), NEW),
    "pursuit": (lambda: eckart.low_rank_plus_sparse(CORRUPT), CORRUPT[:6]),
    "kernel": (lambda: eckart.kernel_pca(TABLE, 2), NEW),
    "kernel-landmarks": (
        lambda: eckart.kernel_pca(GAPPY, 2, landmarks=12, scale=True, missing="fit"),
        NEW_GAPPY,
    ),
    "elastic": (lambda: eckart.elastic_map(TABLE, (3, 3), scale=True), NEW),
    "geodesic": (lambda: eckart.geodesic_pca(POINTS, 2, manifold="sphere"), POINTS[:6]),
    "multilinear": (lambda: eckart.multilinear_pca(TENSOR, (2, 2)), TENSOR[:3]),
    "tucker": (lambda: eckart.tucker(TENSOR, (2, 2, 2)), TENSOR[:3]),
    "parafac": (lambda: eckart.parafac(TENSOR, 2), TENSOR[:3]),
    "chart": (lambda: eckart.monitor(TABLE, 2), CORRUPT[:8]),
    "chart-lags": (lambda: eckart.monitor(GAPPY, 2, lags=1, missing="fit"), CORRUPT[:8]),
    "check": (lambda: eckart.monitor(TABLE, 2).check(CORRUPT[:8]), None),
    "faces": (lambda: eckart.eigenfaces(PICTURES, PEOPLE, 2), PICTURES[::4] * 1.01),
    "matches": (lambda: eckart.eigenfaces(PICTURES, PEOPLE, 2).identify(TENSOR**2), None),
    "eof": (lambda: eckart.eof(FIELD, 2), FIELD[:4]),
    "eof-anomalies": (
        lambda: eckart.eof(MONTHLY, 3, anomalies="month", detrend=True, rotation="varimax"),
        MONTHLY[:4],
    ),
    "pod": (lambda: eckart.pod(ROWS, 2), NEW_ROWS),
    "pod-masses": (lambda: eckart.pod(ROWS, 2, mass=np.arange(1.0, 6)), NEW_ROWS),
    "pod-mass-matrix": (lambda: eckart.pod(ROWS, 2, mass=MASS), NEW_ROWS),
    "spectral": (lambda: eckart.spectral_pca(noise(120, 3), 100.0, segment=16), None),
    "total-least-squares": (
        lambda: eckart.total_least_squares(ROWS[:, :2], ROWS[:, 2], noise=[1.0, 2.0, 0.5]),
        NEW_ROWS,
    ),
}


def plain(value):
    """Numbers, text or arrays as JSON holds them. None for anything else."""
    if isinstance(value, tuple | list):
        items = [plain(item) for item in value]
        return None if any(item is None for item in items) else items
    array = np.asarray(value)
    if array.dtype.kind == "c":
        return [array.real.tolist(), array.imag.tolist()]
    if array.dtype.kind == "O" and array.ndim:
        return plain(array.tolist())
    return array.tolist() if array.dtype.kind in "fiubU" else None
