"""Monitoring, fields, vibration and total least squares."""

import atexit
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import eckart
from benchmarks.data import dense, eigenvalue_error, exact_eigenvalues
from benchmarks.harness import Contest, Side, Workload, python

PEER_MONITOR = """
import sys, numpy as np, pandas as pd
from scipy.stats import f
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler
normal, new = map(pd.read_csv, sys.argv[1:3])
scaler = StandardScaler().fit(normal)
pca = PCA(10).fit(scaler.transform(normal))
rows = scaler.transform(new)
scores = pca.transform(rows)
t2 = (scores**2 / pca.explained_variance_).sum(axis=1)
q = ((rows - pca.inverse_transform(scores)) ** 2).sum(axis=1)
pd.DataFrame({"t2": t2, "q": q, "alarm": t2 > 10 * f.ppf(0.99, 10, 490)}).to_csv(sys.argv[3])
"""
PEER_EOF = """
import sys, numpy as np, xarray as xr
field = xr.open_dataarray(sys.argv[1]).load()
if sys.argv[3] == "xeofs":
    import xeofs
    model = xeofs.single.EOF(10, use_coslat=True, random_state=0).fit(field, "time")
    maps, series = model.components(), model.scores()
else:
    from eofs.xarray import Eof
    model = Eof(field, np.sqrt(np.cos(np.deg2rad(field.lat.values)))[:, None])
    maps, series = model.eofs(neofs=10), model.pcs(npcs=10)
xr.Dataset({"patterns": maps, "series": series}).drop_attrs().to_netcdf(sys.argv[2])
"""


def scratch() -> Path:
    folder = tempfile.TemporaryDirectory()
    atexit.register(folder.cleanup)
    return Path(folder.name)


def scikit_statistics(pca: Any, rows: Any) -> tuple[Any, Any]:
    scores = pca.transform(rows)
    residuals = rows - pca.inverse_transform(scores)
    return (scores**2 / pca.explained_variance_).sum(axis=1), np.vecdot(residuals, residuals)


def check_row_contest(p: int, k: int) -> Contest:
    """T², Q and the alarm of one row, beside scikit-learn's scores alone."""
    from sklearn.decomposition import PCA

    normal = dense(2000, p)
    chart, pca, row = eckart.monitor(normal, k), PCA(k).fit(normal), normal[:1]
    return Contest(
        [Side("function", partial(chart.check, row))],
        [Side("scikit-learn transform", partial(pca.transform, row))],
    )


def check_contest(n: int, p: int, k: int) -> Contest:
    from sklearn.decomposition import PCA

    rows = dense(n, p)
    chart, pca = eckart.monitor(rows[:2000], k, scale=False), PCA(k).fit(rows[:2000])
    exact = scikit_statistics(pca, rows)[1]
    return Contest(
        [
            Side(
                "function", partial(chart.check, rows), lambda seen: eigenvalue_error(seen.q, exact)
            )
        ],
        [Side("scikit-learn", partial(scikit_statistics, pca, rows))],
        bytes_read=rows.nbytes,
    )


def learn_contest(n: int, p: int, k: int) -> Contest:
    """A chart with a cross-validated limit of Q, on as many folds for both sides."""
    from scipy.stats import chi2
    from sklearn.decomposition import PCA
    from sklearn.model_selection import KFold
    from sklearn.preprocessing import StandardScaler

    from eckart.applications.monitoring.limits import fold_count

    normal = dense(n, p)

    def fitted(rows: Any) -> tuple[Any, Any]:
        scaler = StandardScaler()
        return scaler, PCA(k, svd_solver="covariance_eigh").fit(scaler.fit_transform(rows))

    def theirs() -> tuple[Any, float]:
        q = np.empty(n)
        for training, held in KFold(fold_count(n)).split(normal):
            scaler, pca = fitted(normal[training])
            q[held] = scikit_statistics(pca, scaler.transform(normal[held]))[1]
        return fitted(normal), q.var() / q.mean() / 2 * chi2.ppf(0.99, 2 * q.mean() ** 2 / q.var())

    return Contest(
        [Side("function", lambda: eckart.monitor(normal, k))], [Side("scikit-learn", theirs)]
    )


def monitor_command_contest(n: int) -> Contest:
    folder, rows = scratch(), dense(500 + n, 52)
    files = [str(folder / name) for name in ("normal.csv", "new.csv", "out.csv")]
    eckart.write_table(files[0], rows[:500].round(5))
    eckart.write_table(files[1], rows[500:].round(5))
    ours = partial(python, "-m", "eckart", "monitor", *files[:2], "-k", "10", "-o", files[2])
    theirs = partial(python, "-c", PEER_MONITOR, *files)
    return Contest([Side("command", ours)], [Side("pandas + scikit-learn", theirs)])


def gridded(n: int, rows: int, columns: int, dtype: str, land: bool) -> Any:
    import xarray as xr

    values = dense(n, rows * columns, dtype).reshape(n, rows, columns)
    if land:
        values[:, rows // 4 : 3 * rows // 4, : columns // 2] = np.nan
    axes = {
        "time": xr.date_range("1940-01-01", periods=n, freq="MS"),
        "lat": (np.arange(rows) + 0.5) * 180 / rows - 90,
        "lon": np.arange(columns) * 360 / columns,
    }
    return xr.DataArray(values, axes, name="field")


def eof_contest(n: int, rows: int, columns: int, dtype: str, land: bool = False) -> Contest:
    """The patterns and series of ten modes."""
    import xeofs
    from eofs.xarray import Eof

    field = gridded(n, rows, columns, dtype, land)
    roots = np.sqrt(np.cos(np.deg2rad(field.lat.values)))[:, None].astype(dtype)
    exact = exact_eigenvalues(np.nan_to_num(field.values * roots).reshape(n, -1), 10)

    def ours() -> Any:
        modes = eckart.eof(field)
        return modes.eigenvalues, modes.patterns, modes.series

    def by_xeofs() -> Any:
        model = xeofs.single.EOF(10, use_coslat=True, random_state=0).fit(field, "time")
        return model.explained_variance(), model.components(), model.scores()

    def by_eofs() -> Any:
        model = Eof(field, roots)
        return model.eigenvalues(10), model.eofs(neofs=10), model.pcs(npcs=10)

    def side(name: str, run: Any) -> Side:
        return Side(name, run, lambda found: eigenvalue_error(found[0], exact))

    peers = [side("xeofs", by_xeofs), side("eofs", by_eofs)]
    return Contest([side("function", ours)], peers, bytes_read=field.nbytes)


def extended_eof_contest(n: int, rows: int, columns: int, variables: int, lags: int) -> Contest:
    """Ten modes of several standardised variables, or of one with lags."""
    import xeofs

    whole = gridded(n, rows, columns * variables, "float64", land=False)
    fields = [whole[:, :, i * columns : (i + 1) * columns].copy() for i in range(variables)]
    scale = variables > 1
    standard = whole / whole.std("time", ddof=1) if scale else whole
    flat = (standard * np.cos(np.deg2rad(whole.lat)) ** 0.5).values.reshape(n, -1)
    exact = exact_eigenvalues(np.hstack([flat[i : n - lags + i] for i in range(lags + 1)]), 10)

    def ours() -> Any:
        modes = eckart.eof(fields, scale=scale, lags=lags)
        return modes.eigenvalues, modes.patterns, modes.series

    def by_xeofs() -> Any:
        options = {"use_coslat": True, "standardize": scale, "random_state": 0}
        # With its default of 7 iterations, the last eigenvalues are off by more than 1e-3.
        options["solver_kwargs"] = {"n_iter": 14}
        if lags:
            model = xeofs.single.ExtendedEOF(10, 1, lags + 1, **options).fit(fields[0], "time")
        else:
            model = xeofs.single.EOF(10, **options).fit(fields, "time")
        # It standardises by the divisor n.
        values = model.explained_variance().values * ((n - 1) / n if scale else 1)
        return values, model.components(), model.scores()

    def side(name: str, run: Any) -> Side:
        return Side(name, run, lambda found: eigenvalue_error(found[0], exact))

    return Contest([side("function", ours)], [side("xeofs", by_xeofs)])


def eof_command_contest(n: int, rows: int, columns: int) -> Contest:
    folder = scratch()
    source, output = str(folder / "field.nc"), str(folder / "out.nc")
    gridded(n, rows, columns, "float32", land=True).to_netcdf(source)
    return Contest(
        [Side("command", partial(python, "-m", "eckart", "eof", source, "-o", output))],
        [
            Side(name, partial(python, "-c", PEER_EOF, source, output, name))
            for name in ("xeofs", "eofs")
        ],
    )


def pod_contest(n: int, p: int) -> Contest:
    """Ten modes under a finite-element mass matrix."""
    from scipy import sparse

    snapshots = dense(n, p)
    mass = sparse.diags_array([1.0, 4.0, 1.0], offsets=[-1, 0, 1], shape=(p, p), format="csr")

    def by_hand() -> Any:
        centred = snapshots - snapshots.mean(axis=0)
        values, vectors = np.linalg.eigh(centred @ (mass @ centred.T))
        return values[:-11:-1] / (n - 1), (vectors[:, -10:] / np.sqrt(values[-10:])).T @ centred

    exact = by_hand()[0]
    ours = Side(
        "function",
        lambda: eckart.pod(snapshots, 10, mass=mass),
        lambda modes: eigenvalue_error(modes.eigenvalues, exact),
    )
    return Contest([ours], [Side("NumPy, method of snapshots", by_hand)], operations=n * n * p)


def spectral_contest(n: int, p: int, segment: int) -> Contest:
    from scipy.signal import spectrogram

    signals = dense(n, p)

    def by_hand() -> Any:
        """Several times faster than scipy.signal.csd on every pair of channels."""
        settings = {"nperseg": segment, "noverlap": segment // 2, "mode": "complex", "axis": 0}
        transforms = np.ascontiguousarray(spectrogram(signals, 1.0, "hann", **settings)[2])
        return np.linalg.eigh(transforms @ transforms.conj().mT * (2 / transforms.shape[2]))

    exact = by_hand()[0][1:-1, -1]
    ours = Side(
        "function",
        lambda: eckart.spectral_pca(signals, 1.0, segment=segment),
        lambda modes: eigenvalue_error(modes.eigenvalues[1:-1, 0], exact),
    )
    return Contest([ours], [Side("SciPy and NumPy", by_hand)])


def plane_contest(n: int, p: int) -> Contest:
    from sklearn.decomposition import PCA

    x = dense(n, p)
    y = x.sum(axis=1) + np.random.default_rng(1).standard_normal(n)

    def by_svd() -> Any:
        points = np.column_stack([x, y])
        normal = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)[2][-1]
        return -normal[:-1] / normal[-1]

    def by_scikit() -> Any:
        normal = PCA().fit(np.column_stack([x, y])).components_[-1]
        return -normal[:-1] / normal[-1]

    error = partial(eigenvalue_error, exact=by_svd())
    ours = Side("function", lambda: eckart.total_least_squares(x, y).coef, error)
    return Contest([ours], [Side("scikit-learn", by_scikit, error), Side("NumPy", by_svd, error)])


def workload(name: str, size: str, target: float, contest: Any, *arguments: Any) -> Workload:
    return Workload(name, size, target, partial(contest, *arguments))


WORKLOADS = [
    workload("check-row", "1 x 52, k 11", 5, check_row_contest, 52, 11),
    workload("check", "500,000 x 52, k 11", 2, check_contest, 500_000, 52, 11),
    workload("monitor-small", "500 x 52, k 11", 2, learn_contest, 500, 52, 11),
    workload("monitor-large", "100,000 x 100, k 20", 2, learn_contest, 100_000, 100, 20),
    workload("monitor-command-small", "960 x 52", 2, monitor_command_contest, 960),
    workload("monitor-command-large", "200,000 x 52", 2, monitor_command_contest, 200_000),
    workload("eof-small", "50 x 18 x 30, land", 2, eof_contest, 50, 18, 30, "float64", True),
    workload("eof-long", "10,000 x 30 x 60, land", 2, eof_contest, 10_000, 30, 60, "float64", True),
    workload("eof", "1,000 x 180 x 360 float32", 2, eof_contest, 1000, 180, 360, "float32"),
    workload(
        "eof-several", "3 of 600 x 60 x 120, scaled", 2, extended_eof_contest, 600, 60, 120, 3, 0
    ),
    workload("eof-lags", "600 x 30 x 60, 11 lags", 2, extended_eof_contest, 600, 30, 60, 1, 11),
    workload("eof-command-small", "50 x 18 x 30", 1, eof_command_contest, 50, 18, 30),
    workload("eof-command-large", "600 x 180 x 360", 2, eof_command_contest, 600, 180, 360),
    workload("pod-small", "50 x 1,000, k 10", 1, pod_contest, 50, 1000),
    workload("pod-long", "30 x 200,000, k 10", 1, pod_contest, 30, 200_000),
    workload("pod-large", "400 x 100,000, k 10", 2, pod_contest, 400, 100_000),
    workload("spectral-small", "8,192 x 4", 1, spectral_contest, 8192, 4, 256),
    workload("spectral-large", "500,000 x 16", 2, spectral_contest, 500_000, 16, 2048),
    workload("line", "100 x 1", 1, plane_contest, 100, 1),
    workload("plane", "2,000,000 x 5", 2, plane_contest, 2_000_000, 5),
]
