"""Interpretation, factor analysis and ranking, each for the tables that an analyst reads."""

import io
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import eckart
from benchmarks.data import eigenvalue_error, exact_eigenvalues
from benchmarks.harness import Contest, Side, Workload, python

# The ranking as an analyst's script computes it. Its arguments are a frame and the cost columns.
RANK_SCRIPT = """
import numpy as np, pandas as pd
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler

def rank(frame, cost):
    standardised = StandardScaler().fit_transform(frame * np.where(frame.columns.isin(cost), -1, 1))
    pca = PCA(0.85, svd_solver="covariance_eigh").fit(standardised)
    shares = pca.explained_variance_ / pca.explained_variance_.sum()
    weights = shares * np.sign(pca.components_.sum(axis=1)) @ pca.components_
    score = pd.Series(standardised @ np.maximum(weights, 0), frame.index, name="score")
    return score.to_frame().assign(rank=score.rank(ascending=False, method="min"))
"""


def survey(n: int, p: int, k: int) -> Any:
    """A frame of p indicators in different units, which share k factors."""
    import pandas as pd

    rng = np.random.default_rng(0)
    loadings = rng.uniform(-0.15, 0.25, (k, p))
    loadings[np.arange(p) % k, np.arange(p)] = rng.uniform(0.6, 0.9, p)
    values = rng.standard_normal((n, k)) @ loadings
    values += rng.standard_normal((n, p), np.float32) * np.float32(0.6)
    values *= rng.lognormal(0, 2, p)
    return pd.DataFrame(values, columns=[f"x{j}" for j in range(p)])


def analyze_contest(n: int, p: int, k: int) -> Contest:
    import prince

    frame = survey(n, p, k)
    exact = exact_eigenvalues(frame.to_numpy(), k, scale=True)

    def ours() -> tuple[Any, ...]:
        found = eckart.analyze(frame, k)
        rows, columns = found.rows, found.variables
        tables = rows.cos2, rows.contribution, columns.cosines, columns.cos2, columns.contribution
        return found.eigenvalues, found.scores, *tables

    def theirs(engine: str) -> tuple[Any, ...]:
        pca = prince.PCA(n_components=k, engine=engine, random_state=0).fit(frame)
        rows = (
            pca.row_coordinates(frame),
            pca.row_cosine_similarities(frame),
            pca.row_contributions_,
        )
        columns = (
            pca.column_correlations,
            pca.column_cosine_similarities_,
            pca.column_contributions_,
        )
        return pca.eigenvalues_, *rows, *columns

    def error(tables: tuple[Any, ...]) -> float:
        return eigenvalue_error(tables[0], exact)

    engines = ("sklearn", "scipy") if n < 10**6 else ("sklearn",)
    peers = [Side(f"prince {engine}", partial(theirs, engine), error) for engine in engines]
    return Contest([Side("function", ours, error)], peers)


def mixed_contest(n: int, p: int, k: int) -> Contest:
    import pandas as pd
    import prince

    frame = survey(n, p, k)
    names = list(frame.columns[: p // 3])
    frame = frame.assign(**{c: pd.qcut(frame[c], 4, list("abcd")).astype(str) for c in names})
    indicators = pd.get_dummies(frame[names], dtype=float)
    numbers = frame.drop(columns=names)
    coded = np.hstack([numbers / numbers.std(ddof=0), indicators / np.sqrt(indicators.mean())])
    exact = exact_eigenvalues(coded, k) * (n - 1) / n

    def ours() -> tuple[Any, ...]:
        found = eckart.analyze(frame, k, categorical=names)
        return found.eigenvalues, found.scores, found.rows.contribution, found.links

    def theirs() -> tuple[Any, ...]:
        famd = prince.FAMD(n_components=k, engine="scipy").fit(frame)
        tables = famd.row_coordinates(frame), famd.row_contributions_, famd.column_contributions_
        return famd.eigenvalues_, *tables

    def error(tables: tuple[Any, ...]) -> float:
        return eigenvalue_error(tables[0], exact)

    return Contest([Side("function", ours, error)], [Side("prince", theirs, error)])


def factor_contest(n: int, p: int, k: int) -> Contest:
    from sklearn.decomposition import FactorAnalysis
    from statsmodels.multivariate.factor import Factor

    data = survey(n, p, k).to_numpy()
    correlation = np.corrcoef(data.T)

    def error(fitted: tuple[Any, Any]) -> float:
        """How far the likelihood equations are from holding."""
        loadings, uniquenesses = fitted
        implied = loadings @ loadings.T + np.diag(uniquenesses)
        on_loadings = (correlation - implied) @ np.linalg.solve(implied, loadings)
        return float(max(abs(on_loadings).max(), abs(implied.diagonal() - 1).max()))

    def ours() -> tuple[Any, Any]:
        model = eckart.factor_analysis(data, k)
        return model.loadings, model.uniquenesses

    def statsmodels() -> tuple[Any, Any]:
        result = Factor(data, k, method="ml").fit()
        return result.loadings, result.uniqueness

    def scikit_learn() -> tuple[Any, Any]:
        model = FactorAnalysis(k, svd_method="lapack").fit((data - data.mean(0)) / data.std(0))
        return model.components_.T, model.noise_variance_

    peers = [Side("statsmodels", statsmodels, error)]
    if n < 10**6:
        peers.append(Side("scikit-learn", scikit_learn, error))
    return Contest([Side("function", ours, error)], peers)


def script_ranking() -> Any:
    namespace: dict[str, Any] = {}
    exec(RANK_SCRIPT, namespace)
    return namespace["rank"]


def misplaced(exact: Any, ranks: Any) -> float:
    return float(np.mean(np.asarray(ranks) != np.asarray(exact)))


def rank_contest(n: int, p: int, k: int) -> Contest:
    frame, script = survey(n, p, k), script_ranking()
    frame["x0"] *= -1
    error = partial(misplaced, script(frame, ["x0"])["rank"])
    return Contest(
        [Side("function", lambda: eckart.rank(frame, cost="x0").rank, error)],
        [Side("pandas and scikit-learn", lambda: script(frame, ["x0"])["rank"], error)],
    )


def rank_command_contest(n: int, p: int, k: int) -> Contest:
    import pandas as pd

    folder = tempfile.TemporaryDirectory()
    frame = survey(n, p, k)
    frame["x0"] *= -1
    exact = script_ranking()(frame, ["x0"])["rank"]
    eckart.write_table(Path(folder.name, "table.csv"), frame)

    def run(*arguments: str) -> str:
        return python(*arguments, str(Path(folder.name, "table.csv")))

    def error(text: str) -> float:
        return misplaced(exact, pd.read_csv(io.StringIO(text))["rank"])

    command = "-m", "eckart", "rank", "--cost", "x0", "--no-intervals", "-o", "-"
    script = f"import sys{RANK_SCRIPT}rank(pd.read_csv(sys.argv[1]), ['x0']).to_csv(sys.stdout)"
    return Contest(
        [Side("command", partial(run, *command), error)],
        [Side("pandas and scikit-learn", partial(run, "-c", script), error)],
    )


CONTESTS = {
    "analyze-small": (analyze_contest, 50, 10, 4),
    "analyze-medium": (analyze_contest, 20_000, 40, 5),
    "analyze-wide": (analyze_contest, 200, 5_000, 5),
    "analyze-large": (analyze_contest, 1_000_000, 50, 5),
    "mixed-small": (mixed_contest, 200, 9, 3),
    "mixed-large": (mixed_contest, 100_000, 18, 5),
    "factors-small": (factor_contest, 150, 24, 4),
    "factors-medium": (factor_contest, 5_000, 120, 8),
    "factors-large": (factor_contest, 1_000_000, 50, 5),
    "rank-small": (rank_contest, 50, 10, 3),
    "rank-large": (rank_contest, 1_000_000, 50, 5),
    "rank-command-small": (rank_command_contest, 50, 10, 3),
    "rank-command-large": (rank_command_contest, 200_000, 20, 5),
}
WORKLOADS = [
    Workload(name, f"{n:,} x {p:,}, {k} factors", 2, partial(contest, n, p, k))
    for name, (contest, n, p, k) in CONTESTS.items()
]
