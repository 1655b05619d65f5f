"""Principal component regression and SIMCA, by their functions and their commands.

A regression is cross-validated in 10 folds for up to 50 components. The peer fits one PCA in each
fold, and sums its slopes to get every smaller count. The error is the largest relative difference
of the curve from one that full SVDs give.

Both sides of SIMCA keep 5 components, set the limit of Q from 10 folds, and check the same rows.
The error is the share of those rows that get a wrong class.
"""

import inspect
import logging
from functools import partial
from typing import Any

import numpy as np

import eckart
from benchmarks.harness import Contest, Side, python
from benchmarks.suites.applications import scratch, workload
from eckart.arrays import Array

FOLDS, COUNT, CLASS_K = 10, 50, 5
PEER_REGRESS = """
table = pd.read_csv(sys.argv[1])
y = table.pop("y").to_numpy()
print(with_scikit_learn(table.to_numpy(), y, sys.argv[2]))
"""
PEER_CLASSIFY = """
table, new = pd.read_csv(sys.argv[1]), pd.read_csv(sys.argv[1]).drop(columns="kind")
labels = table.pop("kind").to_numpy()
pd.Series(simca_by_hand(table.to_numpy(), labels, new.to_numpy(), sys.argv[2])).to_csv(sys.argv[3])
"""


def spectra(n: int, p: int) -> tuple[Array, Array]:
    """Mixtures of 12 bands with noise, and the amount of one."""
    random = np.random.default_rng(0)
    bands = np.exp(-(((np.linspace(0, 1, p) - random.random((12, 1))) / 0.05) ** 2))
    amounts = random.random((n, 12))
    return amounts @ bands + 0.01 * random.standard_normal((n, p)), amounts[:, 0]


def with_scikit_learn(x: Array, y: Array, solver: str) -> Array:
    from sklearn.decomposition import PCA

    squares, folds = np.zeros(COUNT), np.arange(len(y)) % FOLDS
    for fold in range(FOLDS):
        held, pca = folds == fold, PCA(COUNT, svd_solver=solver, random_state=0)
        scores, known = pca.fit_transform(x[~held]), y[~held]
        slopes = (known - known.mean()) @ scores / np.sum(scores**2, axis=0)
        predicted = known.mean() + np.cumsum(pca.transform(x[held]) * slopes, axis=1)
        squares += np.sum((predicted - y[held, None]) ** 2, axis=0)
    return np.sqrt(squares / len(y))


def contest(n: int, p: int, solvers: tuple[str, ...]) -> Contest:
    x, y = spectra(n, p)
    exact = with_scikit_learn(x, y, "full")

    def error(curve: Array) -> float:
        return float(np.abs(curve / exact - 1).max())

    return Contest(
        [Side("function", lambda: eckart.pcr(x, y).rmsecv, error)],
        [Side(f"scikit-learn {s}", partial(with_scikit_learn, x, y, s), error) for s in solvers],
    )


def predict_contest(n: int, p: int) -> Contest:
    """Each new row's prediction, with the T² and Q that say whether to trust it."""
    from sklearn.decomposition import PCA

    logging.getLogger("eckart").addHandler(logging.NullHandler())  # Chance flags a few rows.
    x, y = spectra(n, p)
    fit, pca = eckart.pcr(x[:500], y[:500], 12), PCA(12, svd_solver="full").fit(x[:500])
    slopes = np.linalg.lstsq(pca.transform(x[:500]), y[:500] - y[:500].mean())[0]

    def theirs() -> tuple[Array, ...]:
        return y[:500].mean() + (found := scikit_statistics(pca, x))[0] @ slopes, *found[1:]

    exact = theirs()[0]
    ours = Side("function", partial(fit.predict, x), lambda found: np.abs(found - exact).max())
    return Contest([ours], [Side("scikit-learn", theirs)])


def scikit_statistics(pca: Any, rows: Array) -> tuple[Array, Array, Array]:
    scores = pca.transform(rows)
    residuals = rows - pca.inverse_transform(scores)
    return scores, scores**2 @ (1 / pca.explained_variance_), np.vecdot(residuals, residuals)


def simca_by_hand(x: Array, labels: Array, new: Array, solver: str) -> Array:
    from scipy.special import chdtri, fdtri
    from sklearn.decomposition import PCA

    def statistics(known: Array, rows: Array) -> tuple[Array, ...]:
        mean, std = known.mean(axis=0), known.std(axis=0, ddof=1)
        pca = PCA(CLASS_K, svd_solver=solver, random_state=0).fit((known - mean) / std)
        return scikit_statistics(pca, (rows - mean) / std)[1:]

    classes, distances = np.unique(labels), []
    for own in (x[labels == name] for name in classes):
        n, folds = len(own), np.arange(len(own)) % FOLDS
        held = np.hstack([statistics(own[folds != i], own[folds == i])[1] for i in range(FOLDS)])
        q_limit = held.var() / held.mean() / 2 * chdtri(2 * held.mean() ** 2 / held.var(), 0.005)
        t2_limit = CLASS_K * (n * n - 1) / (n * (n - CLASS_K)) * fdtri(CLASS_K, n - CLASS_K, 0.995)
        t2, q = statistics(own, new)
        distances.append(np.maximum(t2 / t2_limit, q / q_limit))
    return np.where(np.min(distances, axis=0) <= 1, classes[np.argmin(distances, axis=0)], None)


def classed(n: int, p: int) -> tuple[Array, Array]:
    """Four classes, each with a centre and five factors of its own."""
    random, codes = np.random.default_rng(0), np.arange(n) % 4
    x = 0.3 * random.standard_normal((n, p)) + 2 * random.standard_normal((4, p))[codes]
    for code in range(4):
        x[code::4] += random.standard_normal((n // 4, 5)) @ random.standard_normal((5, p))
    return x, np.array(list("ABCD"))[codes]


def simca_contest(n: int, p: int, solvers: tuple[str, ...]) -> Contest:
    x, labels = classed(n, p)

    def error(found: Array) -> float:
        return float(np.mean(found != labels))

    return Contest(
        [Side("function", lambda: eckart.simca(x, labels, CLASS_K).check(x).label, error)],
        [
            Side(f"scikit-learn {s}", partial(simca_by_hand, x, labels, x, s), error)
            for s in solvers
        ],
        right=0.02,
    )


def peer_script(main: str) -> str:
    start = "import sys, numpy as np, pandas as pd\nAny = Array = np.ndarray\n"
    constants = f"FOLDS, COUNT, CLASS_K = {FOLDS, COUNT, CLASS_K}\n"
    functions = map(inspect.getsource, (with_scikit_learn, scikit_statistics, simca_by_hand))
    return "".join([start, constants, *functions, main])


def command_contest(command: str, n: int, p: int, solver: str) -> Contest:
    import pandas as pd

    folder = scratch()
    table, output = str(folder / "x.csv"), str(folder / "out.csv")
    x, y = spectra(n, p) if command == "regress" else classed(n, p)
    frame = pd.DataFrame(x.round(5)).add_prefix("band ")
    frame.assign(**{"y" if command == "regress" else "kind": y}).to_csv(table, index=False)
    options, script = ("--response", "y"), PEER_REGRESS
    if command == "classify":
        options = (table, "--classes", "kind", "-k", str(CLASS_K), "-o", output)
        script = PEER_CLASSIFY
    theirs = partial(python, "-c", peer_script(script), table, solver, output)
    return Contest(
        [Side("command", partial(python, "-m", "eckart", command, table, *options))],
        [Side("pandas + scikit-learn", theirs)],
    )


WIDE, TALL = ("full", "randomized"), ("covariance_eigh",)
WORKLOADS = [
    workload("small", "60 × 401", 3, contest, 60, 401, WIDE),
    workload("wide", "400 × 2,000", 3, contest, 400, 2000, WIDE),
    workload("tall", "20,000 × 300", 3, contest, 20_000, 300, TALL),
    workload("predict", "50,000 × 400", 2, predict_contest, 50_000, 400),
    workload("regress-small", "60 × 401", 2, command_contest, "regress", 60, 401, "full"),
    workload("regress-large", "10,000 × 200", 2, command_contest, "regress", 10_000, 200, *TALL),
    workload("simca-small", "4 of 40 × 20", 2, simca_contest, 160, 20, ("full", *TALL)),
    workload("simca-wide", "4 of 50 × 1,000", 2, simca_contest, 200, 1000, (*WIDE, "arpack")),
    workload("simca-tall", "4 of 5,000 × 200", 2, simca_contest, 20_000, 200, TALL),
    workload("classify-small", "160 × 20", 2, command_contest, "classify", 160, 20, "full"),
    workload("classify-large", "20,000 × 100", 2, command_contest, "classify", 20_000, 100, *TALL),
]
