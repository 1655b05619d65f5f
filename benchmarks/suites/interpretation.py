"""Interpretation, factor analysis and ranking, each for the tables that an analyst reads."""

import io
import shutil
import subprocess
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
# For each line that it is sent, it prints the polychoric correlations on one line.
POLYCHORIC_SCRIPT = """
items <- read.csv(commandArgs(TRUE)); requests <- file("stdin", "r")
while (length(readLines(requests, 1))) {
  cat(psych::polychoric(items, correct = 0, progress = FALSE)$rho, "\\n"); flush(stdout())
}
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


def minres_contest(n: int, p: int, k: int) -> Contest:
    from statsmodels.multivariate.factor import Factor

    data = survey(n, p, k).to_numpy()
    correlation = np.corrcoef(data.T)

    def error(loadings: Any) -> float:
        """The gradient of the squared residuals off the diagonal, which is 0 at the solution."""
        residuals = (correlation - loadings @ loadings.T) * (1 - np.eye(p))
        return float(abs(residuals @ loadings).max())

    def statsmodels() -> Any:
        return Factor(data, k, method="pa").fit(tol=1e-3).loadings

    ours = Side("function", lambda: eckart.factor_analysis(data, k, method="paf").loadings, error)
    return Contest([ours], [Side("statsmodels", statsmodels, error)])


def answers(n: int, p: int, k: int) -> Any:
    """Items with six answers each."""
    frame = survey(n, p, k)
    return (frame / frame.std()).apply(np.digitize, bins=[-1.4, -0.7, -0.1, 0.5, 1.2]) + 1


def polychoric_contest(n: int, p: int, k: int) -> Contest:
    """This needs R and psych, whose answer is the truth. R's start is not timed."""
    frame, folder = answers(n, p, k), tempfile.TemporaryDirectory()
    frame.to_csv(path := str(Path(folder.name, "items.csv")), index=False)
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    session: Any = subprocess.Popen(["Rscript", "-e", POLYCHORIC_SCRIPT, path], **pipes)

    def psych() -> Any:
        print(file=session.stdin, flush=True)
        return np.array(session.stdout.readline().split(), float).reshape(p, p)

    def ours() -> Any:
        return eckart.factor_analysis(frame, k, correlation="polychoric").correlation

    with folder:
        truth = psych()
    side = Side("function", ours, lambda found: float(abs(found - truth).max()))
    return Contest([side], [Side("R psych", psych)])


def spearman_contest(n: int, p: int, k: int) -> Contest:
    frame = answers(n, p, k).mask(np.random.default_rng(0).random((n, p)) < 0.02)
    truth = frame.corr("spearman").to_numpy()

    def ours() -> Any:
        model = eckart.factor_analysis(frame, k, correlation="spearman", missing="pairwise")
        return model.correlation

    side = Side("function", ours, lambda found: float(abs(found - truth).max()))
    return Contest([side], [Side("pandas, the matrix alone", partial(frame.corr, "spearman"))])


def reliability_contest(n: int, p: int, k: int) -> Contest:
    frame = answers(n, p, k)

    def alpha(covariance: Any) -> float:
        return len(covariance) / (len(covariance) - 1) * (1 - covariance.trace() / covariance.sum())

    def script() -> Any:
        covariance, others = frame.cov().to_numpy(), ~np.eye(p, dtype=bool)
        frame.sum(axis=1)
        return [alpha(covariance), *(alpha(covariance[kept][:, kept]) for kept in others)]

    def ours() -> Any:
        found = eckart.reliability(frame)
        return [found.alpha, *found.alpha_if_dropped]

    truth = np.array(script())
    side = Side("function", ours, lambda found: float(abs(found - truth).max()))
    return Contest([side], [Side("pandas", script)])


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


def panel_contest(n: int, p: int, k: int) -> Contest:
    indicators, script = survey(n, p, k), script_ranking()
    frame = indicators.assign(
        region=[f"r{i // 20}" for i in range(n)], year=2000 + np.arange(n) % 20
    )

    def theirs() -> Any:
        scores = script(frame.drop(columns=["region", "year"]), [])["score"]
        return scores.groupby(frame["year"]).rank(ascending=False, method="min")

    error = partial(misplaced, theirs())
    ours = Side("function", lambda: eckart.rank(frame, within="year").rank, error)
    return Contest([ours], [Side("pandas and scikit-learn", theirs, error)])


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
    "principal-axes": (minres_contest, 2_500, 25, 5),
    "principal-axes-medium": (minres_contest, 5_000, 120, 8),
    "principal-axes-large": (minres_contest, 200_000, 50, 5),
    "reliability-small": (reliability_contest, 300, 8, 1),
    "reliability-large": (reliability_contest, 500_000, 20, 1),
    "polychoric": (polychoric_contest, 2_500, 25, 5),
    "spearman-pairwise": (spearman_contest, 2_500, 25, 5),
    "panel-small": (panel_contest, 620, 12, 3),
    "panel-large": (panel_contest, 200_000, 20, 5),
    "rank-small": (rank_contest, 50, 10, 3),
    "rank-large": (rank_contest, 1_000_000, 50, 5),
    "rank-command-small": (rank_command_contest, 50, 10, 3),
    "rank-command-large": (rank_command_contest, 200_000, 20, 5),
}
TARGETS = {"polychoric": 20}
WORKLOADS = [
    Workload(name, f"{n:,} x {p:,}, {k} factors", TARGETS.get(name, 2), partial(contest, n, p, k))
    for name, (contest, n, p, k) in CONTESTS.items()
    if name != "polychoric" or shutil.which("Rscript")
]
