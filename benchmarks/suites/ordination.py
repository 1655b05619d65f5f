"""Correspondence analysis, simple and multiple, and principal coordinates, in three dimensions.

Each side gives the eigenvalues and the rows' coordinates. The error is the largest relative one of
the eigenvalues, against a full decomposition. prince runs with the fewest iterations that are
right, too, and scikit-bio gets a `DistanceMatrix` that is already checked.
"""

import io
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import eigh
from scipy.spatial.distance import pdist, squareform

import eckart
from benchmarks.harness import Contest, Side, Workload, python
from eckart.arrays import Array

K = 3
# An analyst's way from a file to the rows' coordinates. Its arguments are the method and the file.
SCRIPT = """
import sys, pandas as pd
method, table = sys.argv[1], pd.read_csv(sys.argv[2], index_col=0)
if method == "pcoa":
    from skbio import DistanceMatrix
    from skbio.stats.ordination import pcoa
    scores = pcoa(DistanceMatrix(table.to_numpy().copy(), table.index), "fsvd", 3, seed=0).samples
else:
    import prince
    scores = getattr(prince, method.upper())(3, random_state=0).fit(table).row_coordinates(table)
scores.to_csv(sys.stdout)
"""


def abundances(n: int, p: int) -> Array:
    """Counts that follow five gradients of falling strength."""
    random = np.random.default_rng(0)
    sites = random.standard_normal((n, 5)) * [0.5, 0.4, 0.3, 0.2, 0.1]
    return random.poisson(5 * np.exp(sites @ random.standard_normal((5, p))))


def leading(matrix: Array) -> Array:
    return eigh(matrix, eigvals_only=True, subset_by_index=(len(matrix) - K, len(matrix) - 1))[::-1]


def error(exact: Array, found: tuple[Any, Any]) -> float:
    return float(np.abs(np.asarray(found[0])[:K] / exact - 1).max())


def with_eckart(method: Any, data: Any) -> tuple[Array, Array]:
    result = method(data, K)
    return result.eigenvalues, result.scores


def with_prince(kind: Any, table: Any, iterations: int) -> tuple[Any, Any]:
    fitted = kind(n_components=K, n_iter=iterations, random_state=0).fit(table)
    return fitted.eigenvalues_, fitted.row_coordinates(table)


def against_prince(method: Any, kind: Any, table: Any, counts: Array) -> Contest:
    shares = counts / counts.sum()
    expected = np.outer(shares.sum(axis=1), shares.sum(axis=0))
    residuals = (shares - expected) / np.sqrt(expected)
    wrong = partial(error, leading(residuals.T @ residuals))
    return Contest(
        [Side("function", partial(with_eckart, method, table), wrong)],
        [
            Side(f"prince n_iter={i}", partial(with_prince, kind, table, i), wrong)
            for i in (1, 3, 10)
        ],
    )


def simple(n: int, p: int) -> Contest:
    import prince

    counts = abundances(n, p)
    return against_prince(eckart.correspondence, prince.CA, pd.DataFrame(counts), counts)


def answers(n: int, q: int) -> Any:
    words = np.array(["never", "seldom", "often", "always"], object)
    return pd.DataFrame(words[np.digitize(abundances(n, q), [3, 5, 8])]).add_prefix("q")


def multiple(n: int, q: int) -> Contest:
    import prince

    table = answers(n, q)
    indicators = pd.get_dummies(table).to_numpy(float)
    return against_prince(eckart.multiple_correspondence, prince.MCA, table, indicators)


def coordinates(n: int) -> Contest:
    from skbio import DistanceMatrix
    from skbio.stats.ordination import pcoa

    distances = squareform(pdist(abundances(n, 40), "braycurtis"))
    centred = distances**2 / -2
    centred -= centred.mean(axis=0)
    wrong = partial(error, leading(centred - centred.mean(axis=1)[:, None]))
    checked = DistanceMatrix(distances)

    def with_scikit_bio(method: str, count: int) -> tuple[Any, Any]:
        found = pcoa(checked, method, count, seed=0)
        return found.eigvals, found.samples

    settings = [("fsvd", K), ("fsvd", 10), ("eigh", K)]
    return Contest(
        [Side("function", partial(with_eckart, eckart.principal_coordinates, distances), wrong)],
        [Side(f"scikit-bio {m} {c}", partial(with_scikit_bio, m, c), wrong) for m, c in settings],
    )


def command(method: str, n: int) -> Contest:
    """Whole processes. eckart writes its report as a workbook, and the script only coordinates.

    The error is the largest difference in size from the script's coordinates, over the largest.
    """
    folder, names = tempfile.TemporaryDirectory(), [f"site{i}" for i in range(n)]
    if method == "pcoa":
        table = pd.DataFrame(squareform(pdist(abundances(n, 40), "braycurtis")), columns=names)
    else:
        table = (
            pd.DataFrame(abundances(n, 20)).add_prefix("c") if method == "ca" else answers(n, 20)
        )

    def path(name: str) -> str:
        return str(Path(folder.name, name))

    table.set_axis(names).rename_axis("site").to_csv(path("table.csv"))
    script = partial(python, "-c", SCRIPT, method, path("table.csv"))
    theirs = pd.read_csv(io.StringIO(script()), index_col=0).abs().to_numpy()

    def wrong(_: str) -> float:
        return float(abs(abs(eckart.load(path("map.npz")).scores) - theirs).max() / theirs.max())

    options = "--method", method, "-k", str(K), "-o", path("map.xlsx"), "--model", path("map.npz")
    report = partial(python, "-m", "eckart", "report", path("table.csv"), *options)
    return Contest([Side("command", report, wrong)], [Side("pandas script", script)], right=2e-2)


WORKLOADS = [
    Workload("ca-small", "14 × 5 counts", 5, partial(simple, 14, 5)),
    Workload("ca-large", "20,000 × 300 counts", 5, partial(simple, 20_000, 300)),
    Workload("mca-small", "300 × 18 answers", 5, partial(multiple, 300, 18)),
    Workload("mca-large", "50,000 × 20 answers", 5, partial(multiple, 50_000, 20)),
    Workload("pcoa-small", "21 rows", 2, partial(coordinates, 21)),
    Workload("pcoa-middle", "500 rows", 2, partial(coordinates, 500)),
    Workload("pcoa-large", "3,000 rows", 2, partial(coordinates, 3000)),
    Workload("ca-command", "200 × 20 counts, to a workbook", 2, partial(command, "ca", 200)),
    Workload("mca-command", "2,000 × 20 answers, to a workbook", 2, partial(command, "mca", 2000)),
    Workload("pcoa-command", "300 rows, to a workbook", 2, partial(command, "pcoa", 300)),
]
