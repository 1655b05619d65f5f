"""The report, the explanation and the plots. No peer makes them, so each has a yardstick.

That of a report on a small table is the mere import of matplotlib and pandas.
"""

import io
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import eckart
from benchmarks.data import dense
from benchmarks.harness import Contest, Side, Workload, python
from benchmarks.suites.files import saved, scratch

LARGEST_PAGE = 2e6
IMPORTS = "import matplotlib.pyplot, pandas"


def report(data: str, *options: str, name: str = "report.html") -> float:
    """Run the command, and give the page's size in bytes."""
    page = Path(scratch().name, name)
    python("-m", "eckart", "report", data, "-o", str(page), *options)
    return page.stat().st_size


def too_large(size: float) -> float:
    return float(size > LARGEST_PAGE)


def small_report() -> Contest:
    data = saved((50, 10), "csv")
    ours = [
        Side("eckart report", partial(report, data), too_large),
        Side("eckart report --like spss", partial(report, data, "--like", "spss"), too_large),
        Side("eckart report, to Word", partial(report, data, name="report.docx"), too_large),
        Side("eckart report --method ml", partial(report, data, "--method", "ml"), too_large),
    ]
    return Contest(ours, [Side(IMPORTS, partial(python, "-c", IMPORTS))])


def large_report(shape: tuple[int, int]) -> Contest:
    """The yardstick only fits and draws the scores."""
    data = saved(shape, "parquet")
    program = f"""
import io, sys; {IMPORTS}
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale
scores = PCA(0.85).fit_transform(scale(pandas.read_parquet(sys.argv[1]).to_numpy()))
matplotlib.pyplot.scatter(scores[:, 0], scores[:, 1], s=1)
matplotlib.pyplot.savefig(io.BytesIO())
"""
    peer = Side("pandas, scikit-learn and one scatter plot", partial(python, "-c", program, data))
    return Contest([Side("eckart report", partial(report, data), too_large)], [peer])


def explanation(shape: tuple[int, int], format: str) -> Contest:
    """The yardstick only prints the eigenvalues."""
    data = saved(shape, format)
    program = f"""
import sys, pandas
from sklearn.decomposition import PCA
print(PCA().fit(pandas.read_{format}(sys.argv[1])).explained_variance_)
"""
    ours = Side("eckart explain", partial(python, "-m", "eckart", "explain", data))
    return Contest([ours], [Side("pandas, scikit-learn", partial(python, "-c", program, data))])


def scores_plot(n_rows: int) -> Contest:
    from matplotlib.figure import Figure

    data, groups = dense(n_rows, 10), np.arange(n_rows) % 3
    model = eckart.pca(data, 2)

    def rendered(draw: Any) -> None:
        figure = Figure()
        draw(figure.add_subplot())
        figure.savefig(io.BytesIO(), format="raw")

    def ours(ax: Any) -> None:
        model.plot.scores(data, groups=groups, ax=ax)

    def plain(ax: Any) -> None:
        scores = model.transform(data)
        for group in range(3):
            ax.scatter(*scores[groups == group].T, s=4, linewidths=0, label=str(group))
        ax.legend(loc="upper right")

    peer = Side("matplotlib's scatter", partial(rendered, plain))
    return Contest([Side("plot.scores", partial(rendered, ours))], [peer])


WORKLOADS = [
    Workload("small", "50 x 10", 1 / 3, small_report),
    Workload("large", "1,000,000 x 50", 1, partial(large_report, (1_000_000, 50))),
    Workload("wide", "200 x 20,000", 1, partial(large_report, (200, 20_000))),
    Workload("explain-small", "10 x 2", 2, partial(explanation, (10, 2), "csv")),
    Workload(
        "explain-large", "1,000,000 x 50", 2, partial(explanation, (1_000_000, 50), "parquet")
    ),
    Workload("scores-small", "200 points", 0.7, partial(scores_plot, 200)),
    Workload("scores-large", "1,000,000 points", 2, partial(scores_plot, 1_000_000)),
]
