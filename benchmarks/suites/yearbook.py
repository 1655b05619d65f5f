"""A panel from a workbook with a sheet for each indicator, to its ranks, as whole processes."""

import io
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Contest, Side, Workload, python
from benchmarks.suites.interpretation import RANK_SCRIPT, misplaced, survey

YEARS = [f"{year}年" for year in range(2004, 2024)]
SCRIPT = f"""import sys{RANK_SCRIPT}
sheets = pd.read_excel(sys.argv[1], sheet_name=None, index_col=0, engine="calamine")
scores = rank(pd.DataFrame({{name: sheet.stack() for name, sheet in sheets.items()}}), [])["score"]
scores.groupby(level=1).rank(ascending=False, method="min").rename("rank").to_csv(sys.stdout)
"""


def contest(n_regions: int, n_indicators: int) -> Contest:
    folder, regions = tempfile.TemporaryDirectory(), [f"地区{i}" for i in range(n_regions)]
    with pd.ExcelWriter(Path(folder.name, "book.xlsx")) as book:
        for name, cells in survey(n_regions * len(YEARS), n_indicators, 3).items():
            table = pd.DataFrame(np.reshape(cells.to_numpy(), (n_regions, -1)), regions, YEARS)
            table.rename_axis("地区").to_excel(book, sheet_name=name)

    def ranks(*arguments: str) -> pd.Series:
        printed = python(*arguments, str(Path(folder.name, "book.xlsx")))
        return pd.read_csv(io.StringIO(printed))["rank"]

    script = partial(ranks, "-c", SCRIPT)
    command = partial(
        ranks, "-m", "eckart", "rank", "--within", "year", "--no-intervals", "-o", "-"
    )
    error = partial(misplaced, script())
    return Contest(
        [Side("command", command, error)], [Side("pandas and scikit-learn", script, error)]
    )


WORKLOADS = [
    Workload("provinces", "31 regions, 20 years, 8 indicators", 2, partial(contest, 31, 8)),
    Workload("cities", "300 regions, 20 years, 20 indicators", 2, partial(contest, 300, 20)),
]
