"""The first call in a new process, and a machine whose cores are all taken."""

import atexit
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from scipy import sparse

import eckart
from benchmarks.data import dense, eigenvalue_error, exact_eigenvalues, log_counts
from benchmarks.harness import Contest, Side, Workload, python
from benchmarks.suites.arrays import DENSE, SPARSE

FITS = {
    "function": "import eckart; values = eckart.pca(data, k).eigenvalues",
    "estimator": "import eckart; values = eckart.PCA(k).fit(data).explained_variance_",
    "scikit-learn": "from sklearn.decomposition import PCA; "
    "values = PCA(k, svd_solver=solver, tol=0.1).fit(data).explained_variance_",
}
SPINNER = "import time\nend = time.process_time() + 60\nwhile time.process_time() < end: pass"


def first_call_contest(name: str) -> Contest:
    """Whole processes. Each side also pays for reading the array."""
    folder = tempfile.TemporaryDirectory()
    if name in SPARSE:
        *shape, k, _ = SPARSE[name]
        data, path = log_counts(*shape), Path(folder.name, "data.npz")
        sparse.save_npz(path, data, compressed=False)
        load = "from scipy.sparse import load_npz as load"
    else:
        *shape, k, _ = DENSE[name]
        data, path = dense(*shape), Path(folder.name, "data.npy")
        np.save(path, data)
        load = "from numpy import load"
    exact = exact_eigenvalues(data, k if isinstance(k, int) else None)

    def side(interface: str, solver: str = "") -> Side:
        start = f"{load}; import sys; data, k, solver = load(sys.argv[1]), {k!r}, {solver!r}"
        program = f"{start}; {FITS[interface]}; print(*values)"
        return Side(
            f"{interface} {solver}".strip(),
            lambda: python("-c", program, os.path.join(folder.name, path.name)),
            lambda printed: eigenvalue_error(printed.split(), exact),
        )

    solver = "arpack" if name in ("square", "wide", *SPARSE) else "auto"
    solver = "covariance_eigh" if name == "share" else solver
    return Contest(
        [side("function"), side("estimator")],
        [side("scikit-learn", solver)],
        patience=12 if name == "small" else 4,
    )


def busy_contest() -> Contest:
    n, p, dtype, k = DENSE["tall"][:4]
    data = dense(n, p, dtype)
    spinners = []
    for _ in range(os.cpu_count() or 1):
        child = subprocess.Popen([sys.executable, "-c", SPINNER])
        atexit.register(child.kill)
        spinners.append(psutil.Process(child.pid))
        spinners[-1].suspend()

    def while_busy(fit: Any) -> None:
        for spinner in spinners:
            spinner.resume()
        # A mean over several fits, since the scheduler favours whichever has just woken.
        repeated(fit)
        for spinner in spinners:
            spinner.suspend()

    def repeated(fit: Any) -> None:
        for _ in range(5):
            fit(data)

    function, estimator = partial(eckart.pca, k=k), eckart.PCA(k).fit
    ours = [
        Side("function", partial(while_busy, function)),
        Side("estimator", partial(while_busy, estimator)),
    ]
    return Contest(ours, [Side("itself, on a quiet machine", partial(repeated, function))])


WORKLOADS = [
    *(
        Workload(f"first-{name}", "a new process", 1, partial(first_call_contest, name))
        for name in (*DENSE, *SPARSE)
    ),
    Workload("busy", "five tall fits, every core taken", 1 / 3, busy_contest),
]
